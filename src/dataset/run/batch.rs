//! A chunk of input on its way through the pipeline, and the workers' part of that way.

use std::ops::Range;
use std::sync::Arc;

use super::labeller::{ChunkReport, Labeller};
use super::progress::Cursor;
use crate::dataset::input::{PreparedInput, Setup, Splitter};
use crate::formats::parquet::Slice;
use crate::formats::records::{last_record_end, past_line_feed, record_ends};
use crate::formats::{ChunkStart, Dialect, Encoded, Encoder, LineError, Rows};
use crate::runtime::{ErrorKind, Result};

/// How many rows of Parquet are labelled at once.
const PARQUET_ROWS: usize = 8192;
const SLOW_PARQUET_ROWS: usize = 512;

#[derive(Default)]
pub enum Chunk {
    /// No record ends here.
    #[default]
    Empty,
    /// The records at these offsets are in the batch.
    Read(Range<u64>),
    /// The records that end within `nominal` have yet to be read.
    AtPosition {
        start: ChunkStart,
        nominal: Range<u64>,
    },
    Slice(Slice),
}

#[derive(Default)]
pub struct Batch {
    pub input: Option<Arc<PreparedInput>>,
    pub chunk: Chunk,
    /// Whether it is the first that is read of its section, and whether the last.
    pub is_first: bool,
    pub is_last: bool,
    /// Whether another part has the rows before its section, and so reports on the input's layout.
    pub follows_other_part: bool,
    /// Where its section starts, unless that is guessed.
    pub section_start: Option<Cursor>,
    /// Its share of the progress bar.
    pub work: u64,
    /// Whether it is being done again, after a wrong guess.
    pub is_repeated: bool,

    pub rows: Rows,
    pub encoded: Encoded,
    /// The offsets of the records that it has turned out to have.
    pub offsets: Option<Range<u64>>,
    pub report: ChunkReport,
    /// A fault in the input. It may only be that of a wrong guess, which the writer will find out.
    pub error: Option<LineError>,
}

impl Batch {
    /// Reads the chunk if need be, then labels and encodes its rows.
    pub fn work(&mut self, setup: &Setup<'_>, input: &PreparedInput) -> Result<()> {
        self.encoded.clear();
        self.report = ChunkReport::default();
        self.offsets = None;
        if self.error.is_none() {
            self.error = self.label(setup, input).err();
        }
        self.error
            .take_if(|error| error.error.kind() != ErrorKind::Input)
            .map_or(Ok(()), |error| Err(error.error))
    }

    fn label(&mut self, setup: &Setup<'_>, input: &PreparedInput) -> Result<(), LineError> {
        self.offsets = match (&self.chunk, &input.plain) {
            (Chunk::Read(offsets), _) => Some(offsets.clone()),
            (Chunk::AtPosition { start, nominal }, Some(plain)) => {
                plain.read_chunk(*start, nominal.clone(), &mut self.rows.text)?
            }
            (Chunk::Slice(slice), _) => Some(slice.rows.clone()),
            _ => None,
        };
        let length = self.offsets.as_ref().map_or(0, |offsets| offsets.end - offsets.start);
        // The bar has already been moved for a chunk that is done again.
        let work = if self.is_repeated { 0 } else { self.work };
        let mut labeller = Labeller {
            setup,
            input,
            report: &mut self.report,
            encoded: &mut self.encoded,
            work,
            length,
        };
        match (&self.chunk, &input.splitter) {
            _ if length == 0 => labeller.advance(work, 0),
            (Chunk::Slice(slice), Splitter::Parquet { file, as_text }) => {
                let max_rows =
                    if input.operation.is_slow() { SLOW_PARQUET_ROWS } else { PARQUET_ROWS };
                for typed in file.read(slice, max_rows)? {
                    let typed = typed?;
                    file.fill_rows(&typed, as_text, &mut self.rows)?;
                    labeller.label(&self.rows, Some(&typed), self.rows.len() as u64)?;
                }
                if let (Encoder::Parquet(encoder), Some(group)) =
                    (&*input.encoder, &mut self.encoded.row_group)
                    && encoder.copies_row_groups()
                {
                    group.copy_from(file, slice);
                }
            }
            _ if input.chunk_bytes == input.piece_bytes => {
                labeller.split_and_label(&mut self.rows)?
            }
            _ => {
                let mut piece = Rows::default();
                let mut rest = self.rows.text.bytes();
                while !rest.is_empty() {
                    let (text, after) =
                        rest.split_at(piece_length(rest, input.layout.dialect, input.piece_bytes));
                    piece.text.clear();
                    piece.text.extend(text);
                    labeller.split_and_label(&mut piece)?;
                    rest = after;
                }
            }
        }
        Ok(input.encoder.seal(&mut self.encoded)?)
    }

    /// Frees the buffers after a huge record, or every batch would end up that large.
    pub fn shrink(&mut self, chunk_bytes: usize) {
        if self.rows.text.len() > 4 * chunk_bytes.max(1 << 17) {
            *self = Self::default();
        }
    }
}

/// The length of the first records of `text`: at most `size` bytes, unless the first is longer.
fn piece_length(text: &[u8], dialect: Dialect, size: usize) -> usize {
    let Some(window) = text.get(..size) else { return text.len() };
    let end = last_record_end(window, dialect).or_else(|| record_ends(text, dialect).next());
    end.map_or(text.len(), |end| past_line_feed(text, end))
}
