//! An input as a stream of plain bytes: decompressed, UTF-8 if it was UTF-16, without a byte-order mark.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use encoding_rs::{Decoder, DecoderResult};

use super::Dialect;
use super::records::{self, RECORD_LIMIT, count_lines, last_record_end, past_line_feed};
use crate::formats::signature::{self, BYTE_ORDER_MARK};
use crate::formats::{Compression, LineError, Opened, read_error};
use crate::platform::buffer::Buffer;
use crate::platform::files;
use crate::runtime::{Error, Result, Runtime};

pub(crate) struct Source {
    pub name: String,
    reader: Box<dyn Read + Send>,
    runtime: Runtime,
    /// Bytes that have been read but not consumed.
    pending: Buffer,
    /// How many plain bytes have been consumed.
    offset: u64,
    has_ended: bool,
    /// Whether to hand over each line as it arrives, instead of waiting for a full chunk.
    is_line_buffered: bool,
    /// Whether the last chunk ended with a CR whose LF may be yet to come.
    follows_return: bool,
    compression: Option<Compression>,
    is_seekable: bool,
    mark_length: u64,
    stored_length: Option<u64>,
    stored_read: Arc<AtomicU64>,
}

impl Source {
    pub fn open(runtime: &Runtime, input: &Opened, is_line_buffered: bool) -> Result<Self> {
        let stored_read = Arc::new(AtomicU64::new(0));
        let stored = Stored {
            file: Arc::clone(&input.file),
            may_block: input.version.is_none(),
            runtime: runtime.clone(),
            bytes_read: Arc::clone(&stored_read),
        };
        let source = Self::from_reader(runtime, input.name.clone(), stored, is_line_buffered)?;
        Ok(Self {
            stored_length: input.version.map(|version| version.length),
            stored_read,
            ..source
        })
    }

    pub fn from_reader(
        runtime: &Runtime,
        name: String,
        reader: impl Read + Send + 'static,
        is_line_buffered: bool,
    ) -> Result<Self> {
        let mut source = Self {
            name,
            reader: Box::new(reader),
            runtime: runtime.clone(),
            pending: Buffer::default(),
            offset: 0,
            has_ended: false,
            is_line_buffered,
            follows_return: false,
            compression: None,
            is_seekable: false,
            mark_length: 0,
            stored_length: None,
            stored_read: Arc::default(),
        };
        source.add_decoders().map_err(|error| error.locate(&source.name, 0))?;
        Ok(source)
    }

    fn add_decoders(&mut self) -> Result<(), LineError> {
        // Twice, since pipelines do compress what is compressed already.
        for _ in 0..2 {
            let Some(compression) = signature::compression(self.head()?) else { break };
            self.compression = Some(compression);
            let stored = self.take_reader();
            self.reader =
                compression.decompress(stored).map_err(|error| read_error(&self.name, error))?;
        }
        if let Some((format, cure)) = signature::unreadable_format(self.head()?) {
            return Err(Error::input(format!("{} is {format}", self.name)).with_cure(cure).into());
        }
        if let Some(encoding) = signature::utf16(self.pending.bytes()) {
            let (stored, decoder) = (BufReader::new(self.take_reader()), encoding.new_decoder());
            self.reader = Box::new(Utf16 { stored, decoder, state: Utf16State::Reading });
            return Ok(());
        }
        let has_mark = self.pending.bytes().starts_with(BYTE_ORDER_MARK);
        let mark_length = if has_mark { BYTE_ORDER_MARK.len() } else { 0 };
        self.pending.skip(mark_length);
        self.mark_length = mark_length as u64;
        self.is_seekable = self.compression.is_none();
        Ok(())
    }

    /// The first bytes, or on a line-buffered input those that have come.
    fn head(&mut self) -> Result<&[u8], LineError> {
        self.peek(if self.is_line_buffered { 1 } else { signature::LENGTH })
    }

    /// All the bytes not yet consumed, for a decoder to read.
    fn take_reader(&mut self) -> impl Read + Send + use<> {
        let head = Cursor::new(self.pending.bytes().to_vec());
        self.pending.clear();
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        head.chain(rest.take(if std::mem::take(&mut self.has_ended) { 0 } else { u64::MAX }))
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn is_line_buffered(&self) -> bool {
        self.is_line_buffered
    }

    /// Whether the stored bytes are the plain ones, so that a file can be read by position.
    pub fn is_seekable(&self) -> bool {
        self.is_seekable
    }

    /// The length of the byte-order mark, which offsets do not count.
    pub fn mark_length(&self) -> u64 {
        self.mark_length
    }

    /// The length of the rest, once all of it is in memory.
    pub fn remaining(&self) -> Option<usize> {
        self.has_ended.then(|| self.pending.len())
    }

    /// How many bytes of the file have been read, before any decompression.
    pub fn stored_bytes_read(&self) -> u64 {
        self.stored_read.load(Relaxed)
    }

    /// The number of plain bytes in all: for an archive, an estimate that improves as it is read.
    pub fn expected_length(&self) -> Option<u64> {
        let decoded = self.offset + self.pending.len() as u64;
        let ratio = decoded as f64 / self.stored_bytes_read().max(1) as f64;
        let estimate = self.stored_length.map(|stored| (stored as f64 * ratio) as u64);
        if self.has_ended { Some(decoded) } else { estimate }
    }

    /// Reads once, asking for `wanted` bytes. An error's line counts from the first pending byte.
    fn read_some(&mut self, wanted: usize) -> Result<(), LineError> {
        let result = self.reader.read(self.pending.room(wanted.clamp(1 << 12, 1 << 20)));
        self.runtime.check_cancelled()?;
        match (result, self.compression) {
            (Ok(0), _) => self.has_ended = true,
            (Ok(count), _) => self.pending.advance(count),
            (Err(error), _) if error.kind() == io::ErrorKind::Interrupted => {}
            (Err(error), _)
                if error.get_ref().is_some_and(|error| error.is::<BrokenCharacter>()) =>
            {
                let error =
                    Error::input(error.to_string()).with_cure("fetch or save the file again");
                return Err(LineError::new(count_lines(self.pending.bytes()), error));
            }
            // An error from the system passes through a decompressor, and says nothing of the data.
            (Err(error), Some(compression)) if error.raw_os_error().is_none() => {
                let error = Error::input(format!(
                    "the {compression} data is truncated or damaged ({error})"
                ))
                .with_cure("fetch or compress the file again");
                return Err(LineError::new(count_lines(self.pending.bytes()), error));
            }
            (Err(error), _) => return Err(read_error(&self.name, error).into()),
        }
        Ok(())
    }

    /// The next bytes, which stay unconsumed: at least `length` of them, unless the input ends.
    pub fn peek(&mut self, length: usize) -> Result<&[u8], LineError> {
        while self.pending.len() < length && !self.has_ended {
            self.read_some(length - self.pending.len())?;
        }
        Ok(self.pending.bytes())
    }

    /// Consumes bytes that have been peeked at.
    pub fn consume(&mut self, count: usize) {
        self.follows_return = self.pending.len() == count && self.pending.bytes().ends_with(b"\r");
        self.pending.skip(count);
        self.offset += count as u64;
    }

    /// Goes forward to `offset`, or to the end if that comes first.
    pub fn skip_to(&mut self, offset: u64) -> Result<()> {
        while self.offset < offset {
            let wanted = (offset - self.offset).min(1 << 18) as usize;
            let found = self.peek(wanted).map(<[u8]>::len);
            let found = found.map_err(|LineError { line, error }| match line {
                Some(_) => error.at(&self.name),
                None => error,
            })?;
            if found == 0 {
                break;
            }
            self.consume(found.min(wanted));
        }
        Ok(())
    }

    /// Replaces `chunk` with the next whole records, or empties it at the end. They take at most
    /// `size` bytes, unless the first is longer, and none ends beyond the offset `stop`.
    ///
    /// Where a chunk ends depends only on where it starts, so a resumed run repeats an unbroken
    /// one even in its compressed bytes.
    pub fn next_chunk(
        &mut self,
        dialect: Dialect,
        size: usize,
        stop: u64,
        chunk: &mut Buffer,
    ) -> Result<(), LineError> {
        let room = usize::try_from(stop.saturating_sub(self.offset)).unwrap_or(usize::MAX);
        let length = if self.is_line_buffered {
            self.arrived_length(dialect)?
        } else {
            self.chunk_length(dialect, size, room)?
        };
        chunk.clear();
        if self.pending.len() > 2 * length || self.is_line_buffered {
            chunk.extend(&self.pending.bytes()[..length]);
            self.consume(length);
        } else {
            // It is quicker to hand over the buffer and copy back the rest.
            std::mem::swap(chunk, &mut self.pending);
            self.pending.extend(&chunk.bytes()[length..]);
            chunk.truncate(length);
            self.offset += length as u64;
        }
        Ok(())
    }

    /// Replaces `line` with the next line and its line break, or empties it at the end.
    pub fn next_line(&mut self, line: &mut Buffer) -> Result<(), LineError> {
        let length = self.chunk_length(Dialect::LINES, 1, usize::MAX)?;
        line.clear();
        line.extend(&self.pending.bytes()[..length]);
        self.consume(length);
        Ok(())
    }

    fn chunk_length(
        &mut self,
        dialect: Dialect,
        size: usize,
        room: usize,
    ) -> Result<usize, LineError> {
        let mut window = size.min(room);
        loop {
            // One byte more tells the end of the input, and a CR from a CRLF.
            let bytes = self.peek(window + 1)?;
            let seen = &bytes[..window.min(bytes.len())];
            let end = if window > size {
                records::record_ends(seen, dialect).next()
            } else {
                last_record_end(seen, dialect).filter(|_| bytes.len() > window)
            };
            match end {
                Some(end) => return Ok(past_line_feed(bytes, end)),
                None if bytes.len() <= window => return Ok(bytes.len()),
                None if window == room => return Ok(0),
                None if window > RECORD_LIMIT => return Err(records::record_too_long()),
                None => window = (2 * window).min(RECORD_LIMIT + 1).min(room),
            }
        }
    }

    /// The length of the whole records that have arrived, waiting only if there is none.
    fn arrived_length(&mut self, dialect: Dialect) -> Result<usize, LineError> {
        if self.follows_return && self.peek(1)?.starts_with(b"\n") {
            self.consume(1);
        }
        loop {
            match last_record_end(self.pending.bytes(), dialect) {
                Some(end) => return Ok(end),
                None if self.has_ended => return Ok(self.pending.len()),
                None if self.pending.len() > RECORD_LIMIT => return Err(records::record_too_long()),
                None => self.read_some(1 << 16)?,
            }
        }
    }
}

/// UTF-16 as UTF-8. A read needs room for a whole character.
struct Utf16<R> {
    stored: BufReader<R>,
    decoder: Decoder,
    state: Utf16State,
}

#[derive(PartialEq)]
enum Utf16State {
    Reading,
    Ended,
    /// The text before the fault is handed over first, so that the fault's line can be told.
    Broken,
}

#[derive(Debug, thiserror::Error)]
#[error("the UTF-16 text has half a character, so it is cut off or damaged")]
struct BrokenCharacter;

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.state == Utf16State::Reading {
            let stored = self.stored.fill_buf()?;
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(stored, buffer, stored.is_empty());
            self.stored.consume(read);
            match result {
                DecoderResult::Malformed(..) => self.state = Utf16State::Broken,
                DecoderResult::InputEmpty if read == 0 => self.state = Utf16State::Ended,
                _ => {}
            }
            if written > 0 {
                return Ok(written);
            }
        }
        if self.state == Utf16State::Broken {
            Err(io::Error::other(BrokenCharacter))
        } else {
            Ok(0)
        }
    }
}

/// The bytes of the file or pipe itself.
struct Stored {
    file: Arc<File>,
    may_block: bool,
    runtime: Runtime,
    bytes_read: Arc<AtomicU64>,
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A silent pipe must not keep a cancelled run alive.
        while self.may_block && !files::wait_until_readable(&self.file, Duration::from_millis(50)) {
            self.runtime.check_cancelled().map_err(io::Error::other)?;
        }
        let count = (&*self.file).read(buffer)?;
        self.bytes_read.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
