//! Divides a section of text into chunks. A stream is read here, in order. The chunks of a plain
//! file only get their places, and the workers read them at the same time.
//!
//! The *boundary* of a byte offset is the last record end at or before it. A chunk runs from the
//! boundary of one offset to that of the next. Only the file's start shows for certain whether a
//! line break is inside quotes, so a worker guesses where its chunk starts. The caller must confirm
//! each guess against where the chunk before really ended, and read the chunk again if they differ.

use std::fs::File;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use memchr::memchr2;

use crate::formats::opened::{LineError, read_error};
use crate::formats::reading::{Chunk, ChunkSize, ChunkStart, Chunker, Handover};
use crate::formats::records::{
    Dialect, RECORD_LIMIT, last_record_end, past_line_feed, record_too_long,
};
use crate::formats::stream::TextStream;
use crate::platform::buffer::Buffer;
use crate::platform::files::read_exact_at;
use crate::runtime::lock;

pub struct InOrder {
    /// `None` once it has been handed over.
    pub stream: Option<TextStream>,
    pub dialect: Dialect,
    pub chunk_bytes: usize,
    /// No record of the section ends beyond this offset. `None` if it runs to the input's end.
    pub stop: Option<u64>,
    pub handover: Arc<Mutex<Handover>>,
}

impl Chunker for InOrder {
    fn next(&mut self, chunk: &mut Chunk) -> Result<ChunkSize, LineError> {
        let stream = self.stream.as_mut().expect("it is handed over after the last chunk");
        let (offset, text) = (stream.offset(), &mut chunk.rows.text);
        chunk.start = ChunkStart::Confirmed(offset);
        stream.next_chunk(self.dialect, self.chunk_bytes, self.stop.unwrap_or(u64::MAX), text)?;
        chunk.nominal = offset..stream.offset();
        let is_last = text.is_empty() || stream.remaining() == Some(0);
        if is_last && self.stop.is_some() {
            lock(&self.handover).stream = self.stream.take();
        }
        Ok(ChunkSize { memory: text.len(), is_last })
    }

    fn end_offset(&self) -> Option<u64> {
        self.stream.as_ref()?.expected_length()
    }
}

/// Chunks end at every `chunk_bytes` from the section's start, wherever the run was resumed, so
/// that compressed output is the same.
pub struct ByPosition {
    pub section: Range<u64>,
    pub next_start: ChunkStart,
    /// Where the next chunk starts, nominally.
    pub offset: u64,
    pub chunk_bytes: usize,
    pub end_of_file: u64,
}

impl Chunker for ByPosition {
    fn next(&mut self, chunk: &mut Chunk) -> Result<ChunkSize, LineError> {
        let (Range { start, end }, size) = (self.section.clone(), self.chunk_bytes as u64);
        chunk.nominal = self.offset..end.min(self.offset + size - (self.offset - start) % size);
        chunk.start = std::mem::replace(&mut self.next_start, ChunkStart::Guess);
        self.offset = chunk.nominal.end;
        Ok(ChunkSize { memory: self.chunk_bytes, is_last: self.offset >= end })
    }

    fn end_offset(&self) -> Option<u64> {
        Some(self.end_of_file)
    }
}

pub const FIRST_LOOK_BACK: usize = 1 << 10;
const MAX_LOOK_BACK: usize = 256 << 10;

/// An uncompressed file that is read by position. Offsets count from after any byte-order mark.
pub(crate) struct PlainFile {
    pub name: String,
    pub file: Arc<File>,
    pub mark_length: u64,
    /// From the first row to the end of the file.
    pub rows: Range<u64>,
    pub dialect: Dialect,
    /// How far back a guess looks. A closing quote in that stretch makes the guess certain.
    pub look_back: AtomicUsize,
}

impl PlainFile {
    /// Makes later guesses more careful.
    pub fn note_wrong_guess(&self) {
        self.look_back.store((4 * self.look_back.load(Relaxed)).min(MAX_LOOK_BACK), Relaxed);
    }

    /// Fills `chunk` with the records from `start` to the boundary of `nominal.end`, and returns
    /// their offsets. Returns `None` if `nominal` has no line break, and so certainly no record end.
    pub fn read_chunk(
        &self,
        start: ChunkStart,
        nominal: &Range<u64>,
        chunk: &mut Buffer,
    ) -> Result<Option<Range<u64>>, LineError> {
        let start = match start {
            ChunkStart::Confirmed(start) if nominal.start > start + RECORD_LIMIT as u64 => {
                Err(record_too_long())
            }
            ChunkStart::Confirmed(at) => self.read(at..nominal.end, chunk).map(|()| Some(at)),
            ChunkStart::Guess => self.guess_start(nominal, self.look_back.load(Relaxed), chunk),
            ChunkStart::CarefulGuess => self.guess_start(nominal, MAX_LOOK_BACK, chunk),
        };
        let Some(start) = start? else { return Ok(None) };
        if nominal.end < self.rows.end {
            let window = &chunk.bytes()[..nominal.end.saturating_sub(start) as usize];
            let end = last_record_end(window, self.dialect).unwrap_or(0);
            chunk.truncate(past_line_feed(chunk.bytes(), end));
        }
        Ok(Some(start..start + chunk.len() as u64))
    }

    /// Reads `range` and one byte more, which tells a CR from a CRLF.
    fn read(&self, range: Range<u64>, chunk: &mut Buffer) -> Result<(), LineError> {
        let length = (range.end + 1).min(self.rows.end).saturating_sub(range.start) as usize;
        chunk.clear();
        read_exact_at(&self.file, chunk.room(length), self.mark_length + range.start)
            .map_err(|error| read_error(&self.name, error))?;
        chunk.advance(length);
        Ok(())
    }

    /// Leaves `chunk` with the bytes from the guessed start on.
    fn guess_start(
        &self,
        nominal: &Range<u64>,
        mut look_back: usize,
        chunk: &mut Buffer,
    ) -> Result<Option<u64>, LineError> {
        let line_end = |bytes: &[u8]| memchr2(b'\n', b'\r', bytes).map(|at| at + 1);
        loop {
            let from = nominal.start.saturating_sub(look_back as u64).max(self.rows.start);
            self.read(from..nominal.end, chunk)?;
            let (before, own) = chunk.bytes().split_at((nominal.start - from) as usize);
            if nominal.end < self.rows.end && line_end(&own[..own.len() - 1]).is_none() {
                chunk.clear();
                return Ok(None);
            }
            // The guess is that the first line break in sight is outside quotes.
            let anchor = if from == self.rows.start { Some(0) } else { line_end(before) };
            if let Some(anchor) = anchor {
                let start = anchor + last_record_end(&before[anchor..], self.dialect).unwrap_or(0);
                let start = past_line_feed(chunk.bytes(), start);
                chunk.skip(start);
                return Ok(Some(from + start as u64));
            }
            if look_back > RECORD_LIMIT {
                return Err(record_too_long());
            }
            look_back = (8 * look_back).min(RECORD_LIMIT + 1);
        }
    }
}
