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

use super::records::{RECORD_LIMIT, last_record_end, past_line_feed, record_too_long};
use super::{Dialect, Source};
use crate::formats::reading::{AnySlot, Chunk, ChunkSize, ChunkStart, Chunker, RowPosition};
use crate::formats::{LineError, read_error};
use crate::platform::buffer::Buffer;
use crate::platform::files::read_exact_at;
use crate::runtime::lock;

/// What one part of a compressed input leaves to the next, so that it is not decompressed again.
#[derive(Default)]
pub struct Handover {
    /// The input's length once decoded.
    pub length: Option<u64>,
    pub source: Option<Source>,
}

impl Handover {
    pub fn with<T>(shared: &Mutex<AnySlot>, step: impl FnOnce(&mut Self) -> T) -> T {
        step(lock(shared).get())
    }
}

pub struct InOrder {
    /// `None` once it has been handed over.
    pub source: Option<Source>,
    pub dialect: Dialect,
    pub chunk_bytes: usize,
    /// No record of the section ends beyond this offset.
    pub stop: u64,
    pub handover: Arc<Mutex<AnySlot>>,
}

impl Chunker for InOrder {
    fn next(&mut self, chunk: &mut Chunk) -> Result<ChunkSize, LineError> {
        let source = self.source.as_mut().expect("it is handed over after the last chunk");
        let (offset, text) = (source.offset(), &mut chunk.rows.text);
        chunk.start = ChunkStart::Confirmed(offset);
        source.next_chunk(self.dialect, self.chunk_bytes, self.stop, text)?;
        chunk.nominal = offset..source.offset();
        let is_last = text.is_empty() || source.remaining() == Some(0);
        if is_last && self.stop != u64::MAX {
            Handover::with(&self.handover, |handover| handover.source = self.source.take());
        }
        Ok(ChunkSize { memory: text.len(), is_last })
    }

    fn end_offset(&self) -> Option<u64> {
        self.source.as_ref()?.expected_length()
    }
}

/// Chunks end at every `chunk_bytes` from the section's start, wherever the run was resumed, so
/// that compressed output is the same.
pub struct ByPosition {
    origin: u64,
    rest: Range<u64>,
    next_start: ChunkStart,
    chunk_bytes: usize,
    end_of_file: u64,
}

impl ByPosition {
    pub fn new(
        section: Range<u64>,
        start: Option<RowPosition>,
        chunk_bytes: usize,
        end_of_file: u64,
    ) -> Self {
        let Range { start: origin, end } = section;
        Self {
            origin,
            rest: start.map_or(origin, |start| start.offset.clamp(origin, end))..end,
            next_start: start
                .map_or(ChunkStart::CarefulGuess, |start| ChunkStart::Confirmed(start.offset)),
            chunk_bytes,
            end_of_file,
        }
    }
}

impl Chunker for ByPosition {
    fn next(&mut self, chunk: &mut Chunk) -> Result<ChunkSize, LineError> {
        let (rest, size) = (&mut self.rest, self.chunk_bytes as u64);
        chunk.nominal =
            rest.start..rest.end.min(rest.start + size - (rest.start - self.origin) % size);
        chunk.start = std::mem::replace(&mut self.next_start, ChunkStart::Guess);
        rest.start = chunk.nominal.end;
        Ok(ChunkSize { memory: self.chunk_bytes, is_last: rest.is_empty() })
    }

    fn end_offset(&self) -> Option<u64> {
        Some(self.end_of_file)
    }
}

const FIRST_LOOK_BACK: usize = 1 << 10;
const MAX_LOOK_BACK: usize = 256 << 10;

/// An uncompressed file that is read by position. Offsets count from after any byte-order mark.
pub(crate) struct PlainFile {
    name: String,
    file: Arc<File>,
    mark_length: u64,
    /// From the first row to the end of the file.
    pub rows: Range<u64>,
    dialect: Dialect,
    /// How far back a guess looks. A closing quote in that stretch makes the guess certain.
    look_back: AtomicUsize,
}

impl PlainFile {
    pub fn new(
        name: String,
        file: Arc<File>,
        mark_length: u64,
        rows: Range<u64>,
        dialect: Dialect,
    ) -> Self {
        Self { name, file, mark_length, rows, dialect, look_back: FIRST_LOOK_BACK.into() }
    }

    #[cfg(any(test, fuzzing))]
    pub fn set_look_back(&self, bytes: usize) {
        self.look_back.store(bytes, Relaxed);
    }

    /// Where `offset` is in the file, counting any byte-order mark.
    pub fn stored_offset(&self, offset: u64) -> u64 {
        self.mark_length + offset
    }

    /// Makes later guesses more careful.
    pub fn note_wrong_guess(&self) {
        self.look_back.store((4 * self.look_back.load(Relaxed)).min(MAX_LOOK_BACK), Relaxed);
    }

    /// Fills `chunk` with the records from `start` to the boundary of `nominal.end`, and returns
    /// their offsets. Returns `None` if `nominal` has no line break, and so certainly no record end.
    pub fn read_chunk(
        &self,
        start: ChunkStart,
        nominal: Range<u64>,
        chunk: &mut Buffer,
    ) -> Result<Option<Range<u64>>, LineError> {
        let start = match start {
            ChunkStart::Confirmed(start)
                if nominal.start.saturating_sub(start) > RECORD_LIMIT as u64 =>
            {
                return Err(record_too_long());
            }
            ChunkStart::Confirmed(start) => {
                self.read(start..nominal.end, chunk).map(|()| Some(start))
            }
            ChunkStart::Guess => self.guess_start(&nominal, self.look_back.load(Relaxed), chunk),
            ChunkStart::CarefulGuess => self.guess_start(&nominal, MAX_LOOK_BACK, chunk),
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
