//! Divides a file into slices of rows, which workers decode at the same time, a batch at a time.

use std::ops::Range;
use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;

use super::arrow_hints::is_categorical;
use super::batch::{Batch, ENTRY_BYTES, Leaf, Values};
use super::column_reader::{ColumnReader, wrong_row_count};
use super::file::ParquetFile;
use super::pages::{Pages, check_memory};
use super::schema::Field;
use crate::runtime::Result;

/// A slice has at most this many rows, and its output about this many bytes.
const SLICE_ROWS: u64 = 1 << 17;
const SLICE_BYTES: u64 = 16 << 20;
/// The most rows that are decoded before their size is looked at again.
const MAX_STEP_ROWS: usize = 512;
/// About what the reader of a leaf column takes, with its part of a batch.
const READER_BYTES: usize = 2 << 10;
/// A batch may have this much of each leaf column, so that even wide rows come several at a time.
const BATCH_COLUMN_BYTES: usize = 128;

/// How a file is to be divided.
#[derive(Clone, Copy)]
pub struct Slicing {
    pub keeps_groups_whole: bool,
    /// How many times smaller than usual the slices are.
    pub divisor: u64,
    /// About how many bytes the output adds to a row.
    pub added_row_bytes: u64,
}

impl Slicing {
    pub const WHOLE_GROUPS: Self =
        Self { keeps_groups_whole: true, divisor: 1, added_row_bytes: 0 };
}

/// Hands out the slices of some rows, in order.
pub struct Slices {
    pub file: ParquetFile,
    pub rest: Range<u64>,
    slicing: Slicing,
    /// The row group of the next slice, if an earlier slice was in it too.
    group: Option<OpenGroup>,
}

struct OpenGroup {
    metadata: Arc<RowGroupMetaData>,
    /// The pages that are left of each leaf column.
    columns: Vec<Pages>,
}

impl Slices {
    pub fn new(file: &ParquetFile, rows: Range<u64>, slicing: Slicing) -> Self {
        Self { file: file.clone(), rest: rows, slicing, group: None }
    }

    pub fn next(&mut self) -> Result<Option<Slice>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        self.file.bytes.clone().decode(|| self.cut()).map(Some)
    }

    fn cut(&mut self) -> Result<Slice, ParquetError> {
        let (index, slicing) = (self.file.group_of(self.rest.start), self.slicing);
        let mut group = self.group.take().map_or_else(|| self.open_group(index), Ok)?;
        let group_end = self.file.group_rows(index).end;
        let row_bytes = row_bytes(&group.metadata).saturating_add(slicing.added_row_bytes);
        let most = (SLICE_ROWS.min(SLICE_BYTES / row_bytes) / slicing.divisor).max(1);
        let left = self.rest.end.min(group_end) - self.rest.start;
        let length =
            if slicing.keeps_groups_whole { left } else { left.div_ceil(left.div_ceil(most)) };
        let rows = self.rest.start..self.rest.start + length;
        self.rest.start = rows.end;

        let metadata = Arc::clone(&group.metadata);
        let mut pages = Vec::new();
        if rows.end == group_end || self.rest.is_empty() {
            pages = group.columns;
        } else {
            for column in &mut group.columns {
                pages.push(column.split_off(length as usize)?);
            }
            self.group = Some(group);
        }
        let page_bytes = pages.iter().map(|pages| READER_BYTES + pages.memory()).sum();
        check_memory(page_bytes)?;
        // If this is far too little, the output is written in several blocks.
        let output_bytes = length.saturating_mul(row_bytes).saturating_mul(slicing.divisor);
        Ok(Slice {
            memory: page_bytes + output_bytes.min(SLICE_BYTES) as usize,
            file: self.file.clone(),
            group: metadata,
            ends_group: rows.end == group_end,
            rows,
            pages,
            readers: Vec::new(),
            step: 1,
            unfinished: None,
        })
    }

    /// A row group's pages from the next row on.
    fn open_group(&self, index: usize) -> Result<OpenGroup, ParquetError> {
        let (metadata, mut columns) = (self.file.footer.group(index)?, Vec::new());
        let rows_before = self.rest.start - self.file.group_rows(index).start;
        for chunk in metadata.columns() {
            let mut pages = Pages::open(&self.file.bytes, chunk)?;
            if rows_before > 0 {
                pages.pass_over(rows_before as usize, drop)?;
            }
            columns.push(pages);
        }
        Ok(OpenGroup { metadata: Arc::new(metadata), columns })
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

/// How large a batch may be. It ends with the first step that reaches either limit.
#[derive(Clone, Copy)]
pub struct BatchLimits {
    pub rows: usize,
    pub bytes: usize,
}

/// Some rows of a batch with their types.
pub struct TypedRows {
    pub file: ParquetFile,
    pub group: Arc<RowGroupMetaData>,
    pub batch: Arc<Batch>,
    pub rows: Range<usize>,
    /// Their size once every value is written out.
    pub bytes: usize,
}

/// Some rows of one row group. Columns that will only be copied are decoded too, so that damage
/// to them is noticed.
pub struct Slice {
    /// About how much memory it takes to decode and write them.
    pub memory: usize,
    file: ParquetFile,
    group: Arc<RowGroupMetaData>,
    /// The rows that are left, counted from the start of the file.
    rows: Range<u64>,
    ends_group: bool,
    /// They go to `readers` once a worker has the slice.
    pages: Vec<Pages>,
    readers: Vec<ColumnReader>,
    /// How many rows to decode next. Metadata cannot tell how large they are, so it starts small.
    step: usize,
    /// A batch that is handed out in parts, and the first row that is left of it.
    unfinished: Option<(Arc<Batch>, usize)>,
}

impl Slice {
    pub fn next(&mut self, mut limits: BatchLimits) -> Result<Option<TypedRows>> {
        limits.bytes = limits.bytes.max(BATCH_COLUMN_BYTES * self.group.num_columns());
        let (batch, start) = match self.unfinished.take() {
            Some(unfinished) => unfinished,
            None => match self.file.bytes.clone().decode(|| self.decode(limits))? {
                Some(batch) => (Arc::new(batch), 0),
                None => return Ok(None),
            },
        };
        let (mut rows, mut bytes) = (0..batch.rows, batch.bytes);
        // Its rows have grown suddenly, as they can where a dictionary holds long values.
        if batch.bytes > 4 * limits.bytes {
            (rows, bytes) = (start..start, 0);
            while rows.end < batch.rows && bytes < limits.bytes {
                bytes += batch.row_bytes(rows.end);
                rows.end += 1;
            }
            self.unfinished = (rows.end < batch.rows).then(|| (Arc::clone(&batch), rows.end));
        }
        Ok(Some(TypedRows {
            file: self.file.clone(),
            group: Arc::clone(&self.group),
            batch,
            rows,
            bytes,
        }))
    }

    fn decode(&mut self, limits: BatchLimits) -> Result<Option<Batch>, ParquetError> {
        let fields = self.file.schema.columns.iter().flat_map(Field::leaves);
        for (pages, field) in self.pages.drain(..).zip(fields) {
            self.readers.push(ColumnReader::new(pages, is_categorical(field))?);
        }
        let most_rows = (self.rows.end - self.rows.start).min(limits.rows as u64) as usize;
        if most_rows == 0 {
            return self.check_end().map(|()| None);
        }
        let leaves = self.readers.iter().map(ColumnReader::empty_leaf).collect();
        let mut batch = Batch { leaves, rows: 0, bytes: 0 };
        while batch.rows < most_rows && batch.bytes < limits.bytes {
            let (step, mut step_bytes) = (self.step.min(most_rows - batch.rows), 0);
            for (reader, leaf) in self.readers.iter_mut().zip(&mut batch.leaves) {
                let (rows, bytes) = reader.read(step, leaf)?;
                if rows != step {
                    return Err(wrong_row_count());
                }
                step_bytes += bytes;
            }
            (batch.rows, batch.bytes) = (batch.rows + step, batch.bytes + step_bytes);
            self.step = (step * limits.bytes / step_bytes.max(1))
                .clamp(1, MAX_STEP_ROWS.min(2 * self.step));
        }
        batch.leaves.iter_mut().try_for_each(|leaf| leaf.find_rows(batch.rows))?;
        let rows = self.rows.start..self.rows.start + batch.rows as u64;
        self.rows.start = rows.end;
        if let Some(index) = &self.file.schema.index {
            let bytes = index.values(rows).flat_map(i64::to_le_bytes).collect();
            batch.leaves.push(Leaf::new(Values::Fixed { width: 8, bytes }, 0, None));
        }
        Ok(Some(batch))
    }

    /// Fails if a column has more rows than its row group.
    fn check_end(&mut self) -> Result<(), ParquetError> {
        for reader in &mut self.readers {
            if self.ends_group && reader.read(1, &mut reader.empty_leaf())?.0 > 0 {
                return Err(wrong_row_count());
            }
        }
        Ok(())
    }
}
