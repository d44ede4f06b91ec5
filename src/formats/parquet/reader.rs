//! Opens a Parquet input, and divides it into slices of rows, which are the pipeline's chunks.
//! Workers decode slices at the same time, a few thousand rows at once.

use std::ops::Range;
use std::sync::Arc;

use parquet::file::metadata::RowGroupMetaData;

use super::cells::CellRequest;
use super::column_reader::ColumnReader;
use super::entries::{ENTRY_BYTES, WRONG_ROW_COUNT};
use super::pages::check_memory;
use super::{Node, Pages, ParquetError, ParquetFile, TypedRows, malformed};
use crate::formats::detection::board_column::{find_boards, lacks_boards};
use crate::formats::{
    Chunk, ChunkSize, ChunkStart, Chunker, ColumnTypes, Columns, Decoder, DetectContext, Format,
    InputTable, Line, LineError, Opened, ReadRequest, Reader, Reading, RowPosition, Rows,
    SAMPLE_ROWS, SampleRow, SectionStart,
};
use crate::runtime::{Error, Result};

/// How many rows are decoded and labelled at once.
const LIMITS: Limits = Limits { rows: 4096, bytes: 256 << 10 };
const SLOW_LIMITS: Limits = Limits { rows: 512, bytes: 64 << 10 };
/// The most that the output may add to the rows of a batch.
const ADDED_BYTES: usize = 4 << 20;
/// A batch may have this much of each leaf column, so that even wide rows come several at a time.
const BATCH_COLUMN_BYTES: usize = 128;
/// The most rows that are decoded before their size is looked at again.
const MAX_STEP_ROWS: usize = 512;
/// How much is looked at to find the layout; and how much if that has no board.
const SAMPLE: Limits = Limits { rows: SAMPLE_ROWS, bytes: 4 << 20 };
const LONG_SAMPLE: Limits = Limits { rows: 50_000, bytes: 32 << 20 };
/// A slice has at most this many rows, and its output about this many bytes.
const SLICE_ROWS: u64 = 1 << 17;
const SLICE_BYTES: u64 = 16 << 20;
/// How much smaller the slices of a slow operation are.
const SLOW_DIVISOR: u64 = 32;
/// About what the reader of a leaf column takes, with its part of a batch.
const READER_BYTES: usize = 2 << 10;

/// Rows are taken until either is reached.
#[derive(Clone, Copy)]
pub struct Limits {
    pub rows: usize,
    pub bytes: usize,
}

pub fn open(opened: Opened, context: &DetectContext<'_>) -> Result<InputTable> {
    let file = ParquetFile::open(&opened)?;
    let names = file.schema.columns.iter().map(|column| column.name.as_bytes().into()).collect();
    let types = ColumnTypes::Parquet(file.schema.clone());
    let columns = Columns { types, ..Columns::named(names) };
    let detect = |most| {
        let sample = sample(&file, &opened, context, most);
        sample.map(|sample| find_boards(Format::Parquet, columns.clone(), sample, context))
    };
    let layout = detect(SAMPLE)?;
    let layout = if lacks_boards(&layout) { detect(LONG_SAMPLE)? } else { layout };
    let layout = layout.map_err(|undetected| Error::from(undetected).at(&opened.name))?;
    Ok(InputTable { opened, layout, reader: Box::new(file) })
}

/// The first rows, however they are divided into row groups.
fn sample(
    file: &ParquetFile,
    opened: &Opened,
    context: &DetectContext<'_>,
    most: Limits,
) -> Result<Vec<SampleRow>> {
    let request = CellRequest { as_text: vec![true; file.schema.columns.len()], output: None };
    let mut slices = Slices::new(file, 0..file.rows().min(most.rows as u64));
    let (mut sample, mut rows, mut bytes) = (Vec::new(), Rows::default(), 0);
    while let Some(mut slice) = slices.next()? {
        while let Some(typed) = slice.next(Limits { rows: SAMPLE_ROWS, ..LIMITS })? {
            let first = Line { index: sample.len() as u64, is_row: true };
            typed.fill(&request, &mut rows).map_err(|error| opened.locate(error, first))?;
            for row in 0..rows.len() {
                let cells = (0..rows.width).map(|column| rows.text(row, column));
                sample.push(SampleRow::new(0..0, cells.collect(), context.likeness));
                bytes += typed.row_bytes(typed.rows.start + row);
                if bytes >= most.bytes {
                    return Ok(sample);
                }
            }
        }
    }
    Ok(sample)
}

impl Reader for ParquetFile {
    fn start(self: Box<Self>, request: &ReadRequest<'_>) -> Result<Reading> {
        let mut rest = request.share.map_or(0..self.rows(), |share| share(0..self.rows()));
        if let SectionStart::At(position) = request.start {
            rest.start = position.offset;
        }
        let start = Some(RowPosition { offset: rest.start, lines: rest.start });
        let (mut slices, mut limits, output) = (Slices::new(&self, rest), LIMITS, request.output);
        if request.is_slow {
            (slices.divisor, limits) = (SLOW_DIVISOR, SLOW_LIMITS);
        }
        // The columns that only other inputs have take room too.
        let added = request.added_row_bytes + output.row_overhead + output.carried_columns;
        limits.rows = limits.rows.min(ADDED_BYTES / added.max(1)).max(1);
        (slices.divides_groups, slices.added_row_bytes) = (!output.copies_row_groups, added as u64);
        let output = output.format.is_text().then_some(output.format);
        let cells = CellRequest { as_text: request.is_read.clone(), output };
        let decoder = Box::new(SliceDecoder { cells, limits });
        Ok(Reading { start, chunker: Box::new(slices), decoder })
    }
}

/// Hands out the slices of some rows, in order.
pub struct Slices {
    file: ParquetFile,
    rest: Range<u64>,
    pub divides_groups: bool,
    /// How many times smaller than usual the slices are.
    pub divisor: u64,
    /// About how many bytes the output adds to a row.
    added_row_bytes: u64,
    /// The row group of the next slice, if an earlier slice was in it too, and the pages that are
    /// left of each leaf column.
    open_group: Option<(Arc<RowGroupMetaData>, Vec<Pages>)>,
}

impl Slices {
    /// Each is a whole row group, as far as the rows go.
    pub fn new(file: &ParquetFile, rest: Range<u64>) -> Self {
        let file = file.clone();
        Self { file, rest, divides_groups: false, divisor: 1, added_row_bytes: 0, open_group: None }
    }

    pub fn next(&mut self) -> Result<Option<Slice>> {
        let file = self.file.bytes.clone();
        if self.rest.is_empty() { Ok(None) } else { file.decode(|| self.cut()).map(Some) }
    }

    fn cut(&mut self) -> Result<Slice, ParquetError> {
        let (file, start) = (self.file.clone(), self.rest.start);
        let (index, group_rows) = file.group_of(start);
        let (group, mut pages) = match self.open_group.take() {
            Some(open) => open,
            None => {
                let group = Arc::new(file.footer.group(index)?);
                let open = |chunk| Pages::open(&file.bytes, chunk, start - group_rows.start);
                (Arc::clone(&group), group.columns().iter().map(open).collect::<Result<_, _>>()?)
            }
        };
        let row_bytes = row_bytes(&group).saturating_add(self.added_row_bytes);
        let most = (SLICE_ROWS.min(SLICE_BYTES / row_bytes) / self.divisor).max(1);
        let left = self.rest.end.min(group_rows.end) - start;
        let length = if self.divides_groups { left.div_ceil(left.div_ceil(most)) } else { left };
        self.rest.start += length;
        if length < left {
            let own = pages.iter_mut().map(|column| column.split_off(length as usize));
            let own = own.collect::<Result<_, _>>()?;
            self.open_group = Some((Arc::clone(&group), std::mem::replace(&mut pages, own)));
        }
        let page_bytes = pages.iter().map(|pages| READER_BYTES + pages.memory()).sum();
        check_memory(page_bytes)?;
        // If this is far too little, the output is written in several blocks.
        let output_bytes = length.saturating_mul(row_bytes).saturating_mul(self.divisor);
        Ok(Slice {
            memory: page_bytes + output_bytes.min(SLICE_BYTES) as usize,
            decoded: TypedRows { file, group, leaves: Arc::default(), rows: 0..0, bytes: 0 },
            rest: start..start + length,
            ends_group: start + length == group_rows.end,
            pages,
            readers: Vec::new(),
            step: 1,
        })
    }
}

/// The likely size of a row's values. A dictionary hides it, unless the writer recorded it.
fn row_bytes(group: &RowGroupMetaData) -> u64 {
    let bytes = group.columns().iter().map(|column| {
        column.unencoded_byte_array_data_bytes().unwrap_or(0).max(column.uncompressed_size()) as u64
    });
    let entries = (ENTRY_BYTES * group.num_columns()) as u64;
    (bytes.fold(0, u64::saturating_add) / group.num_rows().max(1) as u64).max(entries).max(1)
}

impl Chunker for Slices {
    fn next(&mut self, chunk: &mut Chunk) -> Result<ChunkSize, LineError> {
        let start = self.rest.start;
        chunk.start = ChunkStart::Confirmed(start);
        chunk.slice = Slices::next(self)?;
        chunk.nominal = start..self.rest.start;
        let memory = chunk.slice.as_ref().map_or(0, |slice| slice.memory);
        Ok(ChunkSize { memory, is_last: self.rest.is_empty() })
    }

    fn end_offset(&self) -> Option<u64> {
        Some(self.file.rows())
    }
}

/// Some rows of one row group. Columns that will only be copied are decoded too, so that damage
/// to them is noticed.
pub struct Slice {
    /// About how much memory it takes to decode and write them.
    memory: usize,
    /// The rows that are decoded, but have not been handed out.
    decoded: TypedRows,
    /// The rows after those, counted from the start of the file.
    rest: Range<u64>,
    ends_group: bool,
    /// They go to `readers` once a worker has the slice.
    pages: Vec<Pages>,
    readers: Vec<ColumnReader>,
    /// How many rows to decode next. Metadata cannot tell how large they are, so it starts small.
    step: usize,
}

impl Slice {
    pub fn next(&mut self, mut limits: Limits) -> Result<Option<TypedRows>> {
        limits.bytes = limits.bytes.max(BATCH_COLUMN_BYTES * self.decoded.group.num_columns());
        if self.decoded.rows.is_empty() {
            self.decoded.file.bytes.clone().decode(|| self.decode(limits))?;
        }
        let mut typed = self.decoded.clone();
        // The rows have grown suddenly, as they can where a dictionary holds long values.
        if typed.bytes > 4 * limits.bytes {
            (typed.rows.end, typed.bytes) = (typed.rows.start, 0);
            while typed.rows.end < self.decoded.rows.end && typed.bytes < limits.bytes {
                typed.bytes += typed.row_bytes(typed.rows.end);
                typed.rows.end += 1;
            }
        }
        self.decoded.rows.start = typed.rows.end;
        if self.decoded.rows.is_empty() {
            // The values are freed with the last rows that have them.
            self.decoded.leaves = Arc::default();
        }
        Ok(Some(typed).filter(|typed| !typed.rows.is_empty()))
    }

    /// Decodes the next rows, if there are any, up to the first step that reaches either limit.
    fn decode(&mut self, limits: Limits) -> Result<(), ParquetError> {
        let schema = &self.decoded.file.schema;
        let nodes = schema.columns.iter().flat_map(Node::leaves);
        for (pages, (leaf, _)) in self.pages.drain(..).zip(nodes) {
            self.readers.push(ColumnReader::new(pages, leaf.is_categorical())?);
        }
        if self.rest.is_empty() {
            // A column may have more rows than its row group.
            for reader in &mut self.readers {
                if self.ends_group && reader.has_entries()? {
                    return Err(malformed(WRONG_ROW_COUNT));
                }
            }
            return Ok(());
        }
        let most_rows = (self.rest.end - self.rest.start).min(limits.rows as u64) as usize;
        let mut leaves: Vec<_> = self.readers.iter().map(ColumnReader::empty_leaf).collect();
        let (mut rows, mut bytes) = (0, 0);
        while rows < most_rows && bytes < limits.bytes {
            let (step, mut step_bytes) = (self.step.min(most_rows - rows), 0);
            for (reader, leaf) in self.readers.iter_mut().zip(&mut leaves) {
                step_bytes += reader.read(step, leaf)?;
            }
            (rows, bytes) = (rows + step, bytes + step_bytes);
            let fitting = step * limits.bytes / step_bytes.max(1);
            self.step = fitting.clamp(1, MAX_STEP_ROWS.min(2 * self.step));
        }
        leaves.iter_mut().try_for_each(|leaf| leaf.find_rows(rows))?;
        if let Some(index) = &schema.index {
            leaves.push(index.entries(self.rest.start..self.rest.start + rows as u64));
        }
        self.rest.start += rows as u64;
        self.decoded.leaves = leaves.into();
        (self.decoded.rows, self.decoded.bytes) = (0..rows, bytes);
        Ok(())
    }
}

struct SliceDecoder {
    cells: CellRequest,
    limits: Limits,
}

impl Decoder for SliceDecoder {
    fn load(&self, chunk: &mut Chunk) -> Result<(), LineError> {
        chunk.found = Some(chunk.nominal.clone());
        Ok(())
    }

    fn next_rows(&self, chunk: &mut Chunk) -> Result<Option<u64>, LineError> {
        chunk.rows.typed = None;
        let slice = &mut chunk.slice;
        let Some(typed) = slice.as_mut().map_or(Ok(None), |slice| slice.next(self.limits))? else {
            // An idle chunk must not keep its file open.
            *slice = None;
            return Ok(None);
        };
        typed.fill(&self.cells, &mut chunk.rows)?;
        if self.cells.output.is_none() {
            chunk.rows.typed_bytes = typed.bytes;
            chunk.rows.typed = Some(typed);
        }
        Ok(Some(chunk.rows.len() as u64))
    }
}
