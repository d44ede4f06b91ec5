//! Divides a section of text into chunks. A stream is read here, in order. The chunks of a plain
//! file only get their places, and the workers read them at the same time.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::{Dialect, Source};
use crate::formats::LineError;
use crate::formats::reading::{AnySlot, Chunk, ChunkSize, ChunkStart, Chunker, RowPosition};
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
