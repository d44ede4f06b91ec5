//! An input as a stream of plain bytes: decompressed, UTF-8 if it was UTF-16, without a byte-order mark.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::sync::Arc;
use std::time::Duration;

use encoding_rs::{Decoder, DecoderResult, UTF_16BE, UTF_16LE};

use super::format::{ByteReader, Compression, SIGNATURE_LENGTH, unreadable_format};
use super::opened::{LineError, Opened, read_error};
use super::records::{self, BYTE_ORDER_MARK, Dialect, RECORD_LIMIT, last_record_end};
use crate::platform::buffer::Buffer;
use crate::platform::files;
use crate::runtime::{Error, Result, Runtime};

pub(crate) struct TextStream {
    pub name: String,
    /// Whether to hand over each line as it arrives, instead of waiting for a full chunk.
    pub is_line_buffered: bool,
    /// Where the text starts in the file, if it is stored as it is and so can be read by position.
    pub(super) stored_start: Option<u64>,
    reader: ByteReader,
    runtime: Runtime,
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
        Ok(Self { stored, ..Self::new(runtime, &input.name, reader, is_line_buffered)? })
    }

    pub fn new(
        runtime: &Runtime,
        name: &str,
        reader: ByteReader,
        is_line_buffered: bool,
    ) -> Result<Self> {
        let mut stream = Self {
            name: name.into(),
            is_line_buffered,
            stored_start: None,
            reader,
            runtime: runtime.clone(),
            pending: Buffer::default(),
            offset: 0,
            has_ended: false,
            follows_return: false,
            compression: None,
            stored: None,
        };
        stream.add_decoders().map_err(|error| error.locate(name, 0))?;
        Ok(stream)
    }

    fn add_decoders(&mut self) -> Result<(), LineError> {
        // A line-buffered input is judged by the bytes that have come.
        let head_length = if self.is_line_buffered { 1 } else { SIGNATURE_LENGTH };
        // Twice, since pipelines do compress what is compressed already.
        for _ in 0..2 {
            let Some(compression) = Compression::of_head(self.peek(head_length)?) else { break };
            self.compression = Some(compression);
            let plain = compression.decompress(self.take_reader());
            self.reader = plain.map_err(|error| read_error(&self.name, error))?;
        }
        if let Some((format, cure)) = unreadable_format(self.peek(head_length)?) {
            return Err(Error::input(format!("{} is {format}", self.name)).with_cure(cure).into());
        }
        let utf16 = match self.pending.bytes() {
            [0xFF, 0xFE, ..] | [1..0x80, 0, 1..0x80, 0, ..] => UTF_16LE,
            [0xFE, 0xFF, ..] | [0, 1..0x80, 0, 1..0x80, ..] => UTF_16BE,
            head => {
                let mark =
                    if head.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
                self.pending.skip(mark);
                self.stored_start = self.compression.is_none().then_some(mark as u64);
                return Ok(());
            }
        };
        let (stored, decoder) = (BufReader::new(self.take_reader()), utf16.new_decoder());
        self.reader = Box::new(Utf16 { stored, decoder, state: Utf16State::Reading });
        Ok(())
    }

    /// All the bytes not yet consumed, for a decoder to read.
    fn take_reader(&mut self) -> ByteReader {
        let head = Cursor::new(self.pending.bytes().to_vec());
        self.pending.clear();
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        if std::mem::take(&mut self.has_ended) {
            Box::new(head)
        } else {
            Box::new(head.chain(rest))
        }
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
    fn read_some(&mut self, wanted: usize) -> Result<(), LineError> {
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
                Some(end) => return Ok(records::past_line_feed(bytes, end)),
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
struct Utf16 {
    stored: BufReader<ByteReader>,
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

impl Read for Utf16 {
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
        match self.state {
            Utf16State::Broken => Err(io::Error::other(BrokenCharacter)),
            _ => Ok(0),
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
