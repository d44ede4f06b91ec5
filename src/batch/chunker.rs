//! Cuts the input at true record ends, so that workers can read the chunks apart.
//!
//! Where a chunk ends depends only on where it starts, which is why a resumed run repeats an
//! unbroken one even in its compressed bytes.

use memchr::{memchr_iter, memrchr, memrchr2};

use super::{InputError, Source, Syntax};

/// The longest record.
pub const RECORD_LIMIT: usize = 16 << 20;

pub struct Chunker<'a> {
    pub source: &'a mut Source,
    pub syntax: Syntax,
    /// A chunk is at most this long, unless its first record is longer.
    pub size: usize,
    /// Records that end beyond this offset are left unread.
    pub stop: u64,
}

impl<'a> Chunker<'a> {
    /// Cuts at any line break, whatever quotes the lines have, just as JSON Lines are cut.
    pub fn of_lines(source: &'a mut Source) -> Self {
        Self { source, syntax: Syntax::Json, size: 1 << 16, stop: u64::MAX }
    }

    /// Replaces `chunk` with the next whole records, or empties it at the end.
    pub fn next(&mut self, chunk: &mut Vec<u8>) -> Result<(), InputError> {
        chunk.clear();
        let room =
            usize::try_from(self.stop.saturating_sub(self.source.offset())).unwrap_or(usize::MAX);
        let mut window = self.size.min(room);
        let end = loop {
            // One byte more tells the end of the input, and a CR from a CRLF.
            self.source.fill(chunk, window + 1)?;
            if chunk.len() <= window {
                break chunk.len();
            }
            match last_record_end(&chunk[..window], self.syntax) {
                Some(end) => break end + usize::from(chunk[end - 1..=end] == *b"\r\n"),
                None if window == room => break 0,
                None if window > RECORD_LIMIT => return Err(InputError::record_too_long()),
                None => window = (2 * window).min(RECORD_LIMIT + 1).min(room),
            }
        };
        self.source.unread(&chunk[end..]);
        chunk.truncate(end);
        Ok(())
    }
}

/// The place after the last line break outside quotes, in bytes that start with a record.
///
/// Only a run of an odd number of quotes matters. After a delimiter or a line break it opens a
/// quoted field, or closes one. After anything else it closes one or is plain text, and either way
/// what follows is outside quotes. So it is enough to read on from the last such run.
fn last_record_end(mut bytes: &[u8], syntax: Syntax) -> Option<usize> {
    let line_end = |from: usize, text: &[u8]| memrchr2(b'\n', b'\r', text).map(|at| from + at + 1);
    let Some(delimiter) = syntax.delimiter() else { return line_end(0, bytes) };
    let mut toggles = Vec::new();
    loop {
        let (mut before, mut outside_from) = (bytes.len(), 0);
        toggles.clear();
        while let Some(last) = memrchr(b'"', &bytes[..before]) {
            before = bytes[..last].iter().rposition(|&byte| byte != b'"').map_or(0, |at| at + 1);
            if (last - before).is_multiple_of(2) {
                if before > 0 && ![delimiter, b'\n', b'\r'].contains(&bytes[before - 1]) {
                    outside_from = before;
                    break;
                }
                toggles.push(before);
            }
        }
        // The stretches between toggles are outside and inside in turn, and are listed last first.
        toggles.push(outside_from);
        let mut end = bytes.len();
        for (earlier, &start) in (0..toggles.len()).rev().zip(&toggles) {
            if let Some(found) = line_end(start, &bytes[start..end]).filter(|_| earlier % 2 == 0) {
                return Some(found);
            }
            end = start;
        }
        if outside_from == 0 {
            return None;
        }
        bytes = &bytes[..outside_from];
    }
}

/// Counts line breaks: LF, CRLF and CR.
pub fn count_lines(bytes: &[u8]) -> u64 {
    let lone_returns =
        memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n')).count();
    (memchr_iter(b'\n', bytes).count() + lone_returns) as u64
}
