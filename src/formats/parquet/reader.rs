//! Opens a Parquet input, and gives the pipeline its slices as chunks.

use super::cells::{self, Request};
use super::file::ParquetFile;
use super::slices::{BatchLimits, Slices, Slicing};
use crate::formats::columns::{ColumnTypes, Columns};
use crate::formats::detection::{find_boards, lacks_boards};
use crate::formats::layout::SampleRow;
use crate::formats::reading::{
    Chunk, ChunkSize, ChunkStart, Chunker, Decoder, DetectContext, InputTable, ReadRequest, Reader,
    Reading, RowPosition, SectionStart,
};
use crate::formats::{Format, Layout, Line, LineError, Opened, Rows, SAMPLE_ROWS};
use crate::runtime::{Error, Result};

/// How many rows are labelled at once.
const BATCH: BatchLimits = BatchLimits { rows: 4096, bytes: 256 << 10 };
const SLOW_BATCH: BatchLimits = BatchLimits { rows: 512, bytes: 64 << 10 };
/// How much smaller the slices of a slow operation are.
const SLOW_DIVISOR: u64 = 32;
/// How many rows and bytes are looked at; and how many if those have no board.
const SAMPLE: (usize, usize) = (SAMPLE_ROWS, 4 << 20);
const LONG_SAMPLE: (usize, usize) = (50_000, 32 << 20);
/// The most that the output may add to the rows of a batch.
const ADDED_BYTES: usize = 4 << 20;

pub fn open(opened: Opened, detect_context: &DetectContext<'_>) -> Result<InputTable> {
    let file = ParquetFile::open(&opened)?;
    let names = file.schema.columns.iter().map(|column| column.name.as_bytes().into()).collect();
    let columns =
        Columns { types: ColumnTypes::Parquet(file.schema.clone()), ..Columns::named(names) };
    let detect = |(rows, bytes)| -> Result<_> {
        let sample = sample(&file, &opened, detect_context, rows, bytes)?;
        Ok(find_boards(Format::Parquet, columns.clone(), sample, detect_context))
    };
    let mut layout = detect(SAMPLE)?;
    if lacks_boards(&layout) {
        layout = detect(LONG_SAMPLE)?;
    }
    let layout = layout.map_err(|undetected| Error::from(undetected).at(&opened.name))?;
    Ok(InputTable { opened, layout, reader: Box::new(file) })
}

/// The first rows, however they are divided into row groups.
fn sample(
    file: &ParquetFile,
    opened: &Opened,
    detect_context: &DetectContext<'_>,
    most_rows: usize,
    most_bytes: usize,
) -> Result<Vec<SampleRow>> {
    let request = Request { as_text: vec![true; file.schema.columns.len()], output: None };
    let mut slices = Slices::new(file, 0..file.rows().min(most_rows as u64), Slicing::WHOLE_GROUPS);
    let (mut sample, mut rows, mut bytes) = (Vec::new(), Rows::default(), 0);
    while let Some(mut slice) = slices.next()? {
        while let Some(typed) = slice.next(BatchLimits { rows: SAMPLE_ROWS, ..BATCH })? {
            let first = Line { index: sample.len() as u64, is_row: true };
            cells::fill(&typed, &request, &mut rows)
                .map_err(|error| opened.locate(error, first))?;
            for row in 0..rows.len() {
                let cells = (0..rows.width).map(|column| rows.text(row, column));
                sample.push(SampleRow::new(0..0, cells, detect_context.likeness));
                bytes += typed.batch.row_bytes(typed.rows.start + row);
                if bytes >= most_bytes {
                    return Ok(sample);
                }
            }
        }
    }
    Ok(sample)
}

impl Reader for ParquetFile {
    fn start(
        self: Box<Self>,
        _: &Opened,
        _: &Layout,
        request: &ReadRequest<'_>,
    ) -> Result<Reading> {
        let mut rest = request.share.map_or(0..self.rows(), |share| share(0..self.rows()));
        if let SectionStart::At(position) = request.start {
            rest.start = position.offset;
        }
        let slicing = Slicing {
            keeps_groups_whole: request.output.copies_row_groups,
            divisor: if request.is_slow { SLOW_DIVISOR } else { 1 },
            // The columns that only other inputs have take room too.
            added_row_bytes: (request.added_row_bytes
                + request.output.row_overhead
                + request.output.carried_columns) as u64,
        };
        let mut limits = if request.is_slow { SLOW_BATCH } else { BATCH };
        limits.rows = limits.rows.min(ADDED_BYTES / slicing.added_row_bytes.max(1) as usize).max(1);
        let format = request.output.format;
        let cells = Request {
            as_text: request.is_read.clone(),
            output: format.is_text().then_some(format),
        };
        Ok(Reading {
            start: Some(RowPosition { offset: rest.start, lines: rest.start }),
            chunker: Box::new(Slices::new(&self, rest, slicing)),
            decoder: Box::new(SliceDecoder { cells, limits }),
        })
    }
}

impl Chunker for Slices {
    fn next(&mut self, chunk: &mut Chunk) -> Result<ChunkSize, LineError> {
        let start = self.rest.start;
        chunk.start = ChunkStart::Confirmed(start);
        let slice = Slices::next(self)?;
        let memory = slice.as_ref().map_or(0, |slice| slice.memory);
        chunk.nominal = start..self.rest.start;
        chunk.slice = slice;
        Ok(ChunkSize { memory, is_last: self.rest.is_empty() })
    }

    fn end_offset(&self) -> Option<u64> {
        Some(self.file.rows())
    }
}

struct SliceDecoder {
    cells: Request,
    limits: BatchLimits,
}

impl Decoder for SliceDecoder {
    fn load(&self, chunk: &mut Chunk) -> Result<(), LineError> {
        chunk.found = Some(chunk.nominal.clone());
        Ok(())
    }

    fn next_rows(&self, chunk: &mut Chunk) -> Result<Option<u64>, LineError> {
        chunk.rows.typed = None;
        let slice = &mut chunk.slice;
        let Some(typed) =
            slice.as_mut().map(|slice| slice.next(self.limits)).transpose()?.flatten()
        else {
            // An idle chunk must not keep its file open.
            *slice = None;
            return Ok(None);
        };
        cells::fill(&typed, &self.cells, &mut chunk.rows)?;
        if self.cells.output.is_none() {
            chunk.rows.typed_bytes = typed.bytes;
            chunk.rows.typed = Some(typed);
        }
        Ok(Some(chunk.rows.len() as u64))
    }
}
