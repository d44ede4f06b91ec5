//! Turns a chunk of text into rows, on a worker.

use std::sync::Arc;

use super::Dialect;
use super::chunker::PlainFile;
use super::csv::{CsvSplitter, suspicions};
use super::jsonl::JsonSplitter;
use super::records::{last_record_end, past_line_feed, record_ends};
use crate::formats::reading::{Chunk, Decoder};
use crate::formats::{LineError, Rows};
use crate::platform::buffer::Buffer;
use crate::puzzles::interface::BulkPuzzle;

pub struct TextDecoder {
    /// `None` if the chunker reads the text.
    pub plain: Option<PlainFile>,
    pub dialect: Dialect,
    pub splitter: Splitter,
    /// How much text is split at once, if that is less than a chunk.
    pub piece_bytes: Option<usize>,
    /// A piece has at least this many records, if the chunk does.
    pub piece_records: usize,
    pub board_column: usize,
    pub may_spill: bool,
    /// `None` if the user gave the quoting.
    pub detected_quoting: Option<suspicions::DetectedQuoting>,
    pub puzzle: Arc<dyn BulkPuzzle>,
}

pub enum Splitter {
    Csv(CsvSplitter),
    Json(JsonSplitter),
}

/// The decoder's place in a chunk.
#[derive(Default)]
struct Pieces {
    /// The chunk's text, if it is split a piece at a time. Otherwise that stays in the rows.
    text: Buffer,
    length: usize,
    done: usize,
}

impl Decoder for TextDecoder {
    fn load(&self, chunk: &mut Chunk) -> Result<(), LineError> {
        let text = &mut chunk.rows.text;
        chunk.found = match &self.plain {
            Some(plain) => plain.read_chunk(chunk.start, chunk.nominal.clone(), text)?,
            None => Some(chunk.nominal.clone()),
        };
        let pieces = chunk.state.get::<Pieces>();
        (pieces.length, pieces.done) = (text.len(), 0);
        if self.piece_bytes.is_some() {
            std::mem::swap(text, &mut pieces.text);
        }
        Ok(())
    }

    fn next_rows(&self, Chunk { rows, state, .. }: &mut Chunk) -> Result<Option<u64>, LineError> {
        let pieces = state.get::<Pieces>();
        if pieces.done == pieces.length {
            return Ok(None);
        }
        if let Some(size) = self.piece_bytes {
            let rest = &pieces.text.bytes()[pieces.done..];
            rows.text.clear();
            rows.text.extend(&rest[..piece_length(rest, self.dialect, size, self.piece_records)]);
        }
        let length = rows.text.len();
        pieces.done += length;
        self.split(rows)?;
        Ok(Some(length as u64))
    }

    fn stored_bytes<'c>(&self, chunk: &'c Chunk) -> Option<(u64, &'c [u8])> {
        let pieces = chunk.state.peek::<Pieces>()?;
        let text = if self.piece_bytes.is_some() { &pieces.text } else { &chunk.rows.text };
        let offset = self.plain.as_ref()?.stored_offset(chunk.found.as_ref()?.start);
        Some((offset, &text.bytes()[..pieces.length]))
    }

    fn note_wrong_guess(&self) {
        if let Some(plain) = &self.plain {
            plain.note_wrong_guess();
        }
    }
}

impl TextDecoder {
    fn split(&self, rows: &mut Rows) -> Result<(), LineError> {
        let splitter = match &self.splitter {
            Splitter::Json(splitter) => return splitter.split(rows),
            Splitter::Csv(splitter) => splitter,
        };
        match (splitter.split(rows), self.detected_quoting) {
            (Err(LineError { line, error }), Some(detected)) => {
                let error = error.with_cure(detected.cure("close it", rows));
                return Err(LineError { line, error });
            }
            (split, _) => split?,
        }
        if self.may_spill {
            suspicions::mark_spilled_boards(rows, self.board_column, &*self.puzzle);
        }
        self.detected_quoting
            .map_or(Ok(()), |detected| detected.check(rows, self.board_column, &*self.puzzle))
    }
}

/// The length of the first records of `text`: at most `size` bytes, unless `records` take more.
fn piece_length(text: &[u8], dialect: Dialect, size: usize, records: usize) -> usize {
    let Some(window) = text.get(..size) else { return text.len() };
    let least = record_ends(text, dialect).nth(records - 1);
    let end = least.max(least.and_then(|_| last_record_end(window, dialect)));
    end.map_or(text.len(), |end| past_line_feed(text, end))
}
