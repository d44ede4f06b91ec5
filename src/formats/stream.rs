//! An open input, and its text as a stream of plain bytes: decompressed, UTF-8 if it was UTF-16,
//! and without a byte-order mark.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use encoding_rs::{Decoder, DecoderResult, UTF_16BE, UTF_16LE};

use super::format::{ByteReader, Compression, SIGNATURE_LENGTH, is_parquet, unreadable_format};
use super::records::{self, BYTE_ORDER_MARK, Dialect, Line, LineError, LineResult, RECORD_LIMIT};
use crate::platform::buffer::Buffer;
use crate::platform::files;
use crate::platform::text::printable;
use crate::runtime::{Error, Result, Runtime};
use crate::storage::FileVersion;

/// An open input, before anything is read from it.
pub(crate) struct Opened {
    /// The input's name in messages.
    pub name: String,
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub file: Arc<File>,
    /// `None` for a pipe or a device.
    pub version: Option<FileVersion>,
}

impl Opened {
    /// Opens a file, or standard input for `None`.
    pub fn new(path: Option<&Path>) -> Result<Self> {
        let name = path.map_or("standard input".into(), |path| printable(&path.to_string_lossy()));
        let open = || {
            let file = path.map_or_else(files::standard_input, File::open)?;
            let metadata = files::has_metadata(&file).then(|| file.metadata()).transpose()?;
            // The files of /proc claim to be empty, so those that do are read like pipes.
            let version =
                metadata.as_ref().and_then(FileVersion::of).filter(|version| version.length > 0);
            Ok((Arc::new(file), version))
        };
        let (file, version) =
            open().map_err(|error| Error::io(format!("cannot open {name}"), error))?;
        Ok(Self { name, path: path.map(PathBuf::from), file, version })
    }

    /// Whether it is a regular file that starts as Parquet does.
    pub(super) fn is_parquet(&self) -> bool {
        let Some(version) = self.version else { return false };
        let head = &mut [0; 8][..version.length.min(8) as usize];
        files::peek_at(&self.file, head, 0).is_ok() && is_parquet(head)
    }

    /// What to tell a user whose input is the keyboard.
    pub fn terminal_note() -> String {
        let end_key = if cfg!(windows) { "Ctrl-Z" } else { "Ctrl-D" };
        format!("reading from the terminal; end with {end_key}, or give a file")
    }

    /// Fails if the file is not as it was when it was opened.
    pub fn check_unchanged(&self) -> Result<()> {
        let Some(version) = self.version else { return Ok(()) };
        let metadata = self.file.metadata().map_err(|error| read_error(&self.name, error))?;
        if FileVersion::of(&metadata) == Some(version) { Ok(()) } else { Err(self.changed()) }
    }

    /// The error with its place, in the chunk that starts at the line `first`.
    pub fn locate(&self, error: LineError, first: Line) -> Error {
        // A file that was cut in the middle of a record is not at fault itself.
        self.check_unchanged().err().unwrap_or_else(|| error.locate_from(&self.name, first))
    }

    pub fn changed(&self) -> Error {
        changed(&self.name)
    }
}

fn changed(name: &str) -> Error {
    Error::input(format!("{name} was cut or changed while it was being read"))
        .with_cure("run again once nothing is writing to it")
}

/// The error for a failed read of a file whose length is known.
pub(crate) fn read_error(name: &str, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => changed(name),
        _ => Error::io(format!("cannot read {name}"), error),
    }
}

pub(crate) struct TextStream {
    pub name: String,
    /// Whether to hand over each line as it arrives, instead of waiting for a full chunk.
    pub is_line_buffered: bool,
    /// Where the text starts in the file, if it is stored as it is and so can be read by position.
    pub(super) stored_start: Option<u64>,
    reader: ByteReader,
    pub(super) runtime: Runtime,
    /// Bytes that have been read but not consumed.
    pending: Buffer,
    /// How many plain bytes have been consumed.
    offset: u64,
    has_ended: bool,
    /// Whether the last chunk ended with a CR whose LF may be yet to come.
    follows_return: bool,
    compression: Option<Compression>,
    /// The file with its length, unless it is a pipe.
    stored: Option<(Arc<File>, u64)>,
}

impl TextStream {
    pub fn open(runtime: &Runtime, input: &Opened, is_line_buffered: bool) -> Result<Self> {
        let reader: ByteReader = match input.version {
            Some(_) => Box::new(Arc::clone(&input.file)),
            None => Box::new(Pipe { file: Arc::clone(&input.file), runtime: runtime.clone() }),
        };
        let stored = input.version.map(|version| (Arc::clone(&input.file), version.length));
        Self { is_line_buffered, stored, ..Self::new(runtime, &input.name, reader) }.decoded()
    }

    /// The bytes of `reader` as they are.
    pub fn new(runtime: &Runtime, name: &str, reader: ByteReader) -> Self {
        Self {
            name: name.into(),
            is_line_buffered: false,
            stored_start: None,
            reader,
            runtime: runtime.clone(),
            pending: Buffer::default(),
            offset: 0,
            has_ended: false,
            follows_return: false,
            compression: None,
            stored: None,
        }
    }

    /// Adds the decoders that its first bytes call for.
    pub fn decoded(mut self) -> Result<Self> {
        // A line-buffered input is judged by the bytes that have come.
        let head_length = if self.is_line_buffered { 1 } else { SIGNATURE_LENGTH };
        // Twice, since pipelines do compress what is compressed already.
        for _ in 0..2 {
            let Some(compression) = Compression::of_head(self.head(head_length)?) else { break };
            self.compression = Some(compression);
            let plain = compression.decompress(self.take_reader());
            self.reader = plain.map_err(|error| read_error(&self.name, error))?;
        }
        if let Some((format, cure)) = unreadable_format(self.head(head_length)?) {
            return Err(Error::input(format!("{} is {format}", self.name)).with_cure(cure));
        }
        let utf16 = match self.pending.bytes() {
            [0xFF, 0xFE, ..] | [1..0x80, 0, 1..0x80, 0, ..] => UTF_16LE,
            [0xFE, 0xFF, ..] | [0, 1..0x80, 0, 1..0x80, ..] => UTF_16BE,
            head => {
                let mark = head.strip_prefix(BYTE_ORDER_MARK).map_or(0, |_| BYTE_ORDER_MARK.len());
                self.pending.skip(mark);
                self.stored_start = self.compression.is_none().then_some(mark as u64);
                return Ok(self);
            }
        };
        let (stored, decoder) = (BufReader::new(self.take_reader()), utf16.new_decoder());
        self.reader = Box::new(Utf16 { stored, decoder, end: None });
        Ok(self)
    }

    /// All the bytes not yet consumed, for a decoder to read.
    fn take_reader(&mut self) -> ByteReader {
        let head = Cursor::new(self.pending.bytes().to_vec());
        self.pending.clear();
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        let has_ended = std::mem::take(&mut self.has_ended);
        if has_ended { Box::new(head) } else { Box::new(head.chain(rest)) }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The length of the rest, once all of it is in memory.
    pub fn remaining(&self) -> Option<usize> {
        self.has_ended.then(|| self.pending.len())
    }

    /// The number of plain bytes in all: for an archive, an estimate that improves as it is read.
    pub fn expected_length(&self) -> Option<u64> {
        let decoded = self.offset + self.pending.len() as u64;
        if self.has_ended {
            return Some(decoded);
        }
        let (file, length) = self.stored.as_ref()?;
        let ratio = decoded as f64 / (&**file).stream_position().ok()?.max(1) as f64;
        Some((*length as f64 * ratio) as u64)
    }

    /// Reads once, asking for `wanted` bytes. An error's line counts from the first pending byte.
    fn read_some(&mut self, wanted: usize) -> LineResult {
        let result = self.reader.read(self.pending.room(wanted.clamp(1 << 12, 1 << 20)));
        self.runtime.check_cancelled()?;
        match result {
            Ok(0) => self.has_ended = true,
            Ok(count) => self.pending.advance(count),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(self.explain(error)),
        }
        Ok(())
    }

    fn explain(&self, error: io::Error) -> LineError {
        let fault = match self.compression {
            _ if error.get_ref().is_some_and(|error| error.is::<BrokenCharacter>()) => {
                Error::input(error.to_string()).with_cure("fetch or save the file again")
            }
            // An error from the system passes through a decompressor, and says nothing of the data.
            Some(compression) if error.raw_os_error().is_none() => {
                Error::input(format!("the {compression} data is truncated or damaged ({error})"))
                    .with_cure("fetch or compress the file again")
            }
            _ => return read_error(&self.name, error).into(),
        };
        LineError::new(records::count_lines(self.pending.bytes()), fault)
    }

    /// The next bytes, which stay unconsumed: at least `length` of them, unless the input ends.
    pub fn peek(&mut self, length: usize) -> LineResult<&[u8]> {
        while self.pending.len() < length && !self.has_ended {
            self.read_some(length - self.pending.len())?;
        }
        Ok(self.pending.bytes())
    }

    /// [`Self::peek`] at the start of the input, where the line of a fault is known.
    pub fn head(&mut self, length: usize) -> Result<&[u8]> {
        self.peek(length).map(drop).map_err(|error| error.locate(&self.name, 0))?;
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
    ) -> LineResult {
        let room = usize::try_from(stop.saturating_sub(self.offset)).unwrap_or(usize::MAX);
        let length = if self.is_line_buffered {
            self.arrived_length(dialect)?
        } else {
            self.chunk_length(dialect, size, room)?
        };
        chunk.clear();
        chunk.extend(&self.pending.bytes()[..length]);
        self.consume(length);
        Ok(())
    }

    /// Consumes `count` lines, or all if there are fewer, and returns how many that was.
    pub fn skip_lines(&mut self, count: u64) -> Result<u64> {
        for skipped in 0..count {
            let length = self.chunk_length(Dialect::LINES, 1, usize::MAX);
            match length.map_err(|error| error.locate(&self.name, skipped))? {
                0 => return Ok(skipped),
                length => self.consume(length),
            }
        }
        Ok(count)
    }

    fn chunk_length(&mut self, dialect: Dialect, size: usize, room: usize) -> LineResult<usize> {
        let mut window = size.min(room);
        loop {
            // One byte more tells the end of the input, and a CR from a CRLF.
            let bytes = self.peek(window + 1)?;
            let seen = &bytes[..window.min(bytes.len())];
            let end = if window > size {
                records::record_ends(seen, dialect).next()
            } else {
                records::last_record_end(seen, dialect).filter(|_| bytes.len() > window)
            };
            match end {
                Some(end) => return Ok(records::past_line_feed(bytes, end)),
                None if bytes.len() <= window => return Ok(bytes.len()),
                None if window == room => return Ok(0),
                None if window > RECORD_LIMIT => return Err(records::record_too_long()),
                None => window = (2 * window).min(RECORD_LIMIT + 1).min(room),
            }
        }
    }

    /// The length of the whole records that have arrived, waiting only if there is none.
    fn arrived_length(&mut self, dialect: Dialect) -> LineResult<usize> {
        if self.follows_return && self.peek(1)?.starts_with(b"\n") {
            self.consume(1);
        }
        loop {
            match records::last_record_end(self.pending.bytes(), dialect) {
                Some(end) => return Ok(end),
                None if self.has_ended => return Ok(self.pending.len()),
                None if self.pending.len() > RECORD_LIMIT => return Err(records::record_too_long()),
                None => self.read_some(1 << 16)?,
            }
        }
    }
}

/// UTF-16 as UTF-8. A read needs room for a whole character.
struct Utf16 {
    stored: BufReader<ByteReader>,
    decoder: Decoder,
    /// How it has ended. The text before a fault is handed over first, so that its line can be told.
    end: Option<Result<(), BrokenCharacter>>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the UTF-16 text has half a character, so it is cut off or damaged")]
struct BrokenCharacter;

impl Read for Utf16 {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(end) = self.end {
                return end.map(|()| 0).map_err(io::Error::other);
            }
            let stored = self.stored.fill_buf()?;
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(stored, buffer, stored.is_empty());
            self.stored.consume(read);
            match result {
                DecoderResult::Malformed(..) => self.end = Some(Err(BrokenCharacter)),
                DecoderResult::InputEmpty if read == 0 => self.end = Some(Ok(())),
                _ => {}
            }
            if written > 0 {
                return Ok(written);
            }
        }
    }
}

/// A pipe or a device, whose silence must not keep a cancelled run alive.
struct Pipe {
    file: Arc<File>,
    runtime: Runtime,
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !files::wait_until_readable(&self.file, Duration::from_millis(50)) {
            self.runtime.check_cancelled().map_err(io::Error::other)?;
        }
        self.file.read(buffer)
    }
}
