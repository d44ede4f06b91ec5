//! Decodes the rows of a row group, a bounded number of bytes at a time.

use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{self as types, AsBytes, ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::arrow_hints::is_categorical;
use super::file::ParquetFile;
use super::plain_reader::PlainReader;
use super::schema::Field;

/// The most rows that are decoded before their size is looked at again.
const MAX_STEP_ROWS: usize = 256;
/// What each value or null is taken to need beside its own bytes.
pub const ENTRY_BYTES: usize = 8;
/// The size of the length before each value of no fixed width.
pub const LENGTH_BYTES: usize = 4;

/// Some consecutive rows, leaf column by leaf column.
pub struct Batch {
    pub leaves: Vec<Leaf>,
    pub rows: usize,
    /// Their size once every value is written out.
    pub bytes: usize,
}

/// The entries of one leaf column. An entry is a value, or a null or an empty list at some level.
#[derive(Default)]
pub struct Leaf {
    /// May be empty if nothing is null.
    definitions: Vec<i16>,
    /// Empty outside lists.
    repetitions: Vec<i16>,
    max_definition: i16,
    pub values: Values,
    /// Where each row starts, then the end. Empty if each row is one value.
    row_starts: Vec<Position>,
    /// The dictionary of a column of categories.
    pub categories: Option<Arc<[ByteArray]>>,
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub entry: usize,
    pub value: usize,
}

/// Values as the PLAIN encoding has them, except that a boolean is a byte.
pub enum Values {
    Fixed {
        width: usize,
        bytes: Vec<u8>,
    },
    /// Slices of pages, so a value that a dictionary repeats is in memory once.
    Shared(Vec<ByteArray>),
    /// Each value after its length.
    Plain {
        bytes: Vec<u8>,
        ends: Vec<usize>,
    },
}

impl Default for Values {
    fn default() -> Self {
        Self::Shared(Vec::new())
    }
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Fixed { width, bytes } => bytes.len() / width,
            Self::Shared(values) => values.len(),
            Self::Plain { ends, .. } => ends.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u8] {
        let (onward, length) = self.get_onward(index);
        &onward[..length]
    }

    /// A value with any bytes that follow it, and its length.
    #[inline(always)]
    pub fn get_onward(&self, index: usize) -> (&[u8], usize) {
        match self {
            Self::Fixed { width, bytes } => (&bytes[index * width..], *width),
            Self::Shared(values) => (values[index].data(), values[index].len()),
            Self::Plain { bytes, ends } => {
                let start = index.checked_sub(1).map_or(0, |before| ends[before]) + LENGTH_BYTES;
                (&bytes[start..], ends[index] - start)
            }
        }
    }

    fn bytes(&self, range: Range<usize>) -> usize {
        match self {
            Self::Fixed { width, .. } => width * range.len(),
            Self::Shared(values) => values[range].iter().map(ByteArray::len).sum(),
            Self::Plain { .. } => range.map(|index| self.get(index).len()).sum(),
        }
    }
}

impl Leaf {
    pub fn new(values: Values, max_definition: i16, categories: Option<Arc<[ByteArray]>>) -> Self {
        Self { values, max_definition, categories, ..Self::default() }
    }

    /// Whether each row is one value.
    pub fn is_dense(&self) -> bool {
        self.row_starts.is_empty()
    }

    #[inline(always)]
    pub fn row_start(&self, row: usize) -> Position {
        if self.is_dense() { Position { entry: row, value: row } } else { self.row_starts[row] }
    }

    /// Which value a row has, in a column that is not nested.
    #[inline(always)]
    pub fn value_index(&self, row: usize) -> Option<usize> {
        if self.is_dense() {
            return Some(row);
        }
        let index = self.row_starts[row].value;
        (index < self.row_starts[row + 1].value).then_some(index)
    }

    pub fn definition(&self, entry: usize) -> i16 {
        self.definitions.get(entry).copied().unwrap_or(self.max_definition)
    }

    pub fn repetition(&self, entry: usize) -> i16 {
        self.repetitions.get(entry).copied().unwrap_or(0)
    }

    /// The value of the entry at `position`, if it is one. Moves on to the next.
    #[inline(always)]
    pub fn take(&self, position: &mut Position) -> Option<&[u8]> {
        let is_value = self.definition(position.entry) == self.max_definition
            && position.value < self.values.len();
        let value = is_value.then(|| self.values.get(position.value));
        *position =
            Position { entry: position.entry + 1, value: position.value + usize::from(is_value) };
        value
    }

    fn find_rows(&mut self, rows: usize) -> Result<()> {
        if self.values.len() == rows
            && self.definitions.len() <= rows
            && self.repetitions.is_empty()
        {
            return Ok(());
        }
        let mut next = Position::default();
        for &definition in &self.definitions {
            if self.repetition(next.entry) == 0 {
                self.row_starts.push(next);
            }
            next.entry += 1;
            next.value += usize::from(definition == self.max_definition);
        }
        self.row_starts.push(next);
        let is_sound = self.row_starts.len() == rows + 1
            && self.row_starts[0].entry == 0
            && self.definitions.iter().all(|level| (0..=self.max_definition).contains(level));
        if is_sound { Ok(()) } else { Err(wrong_row_count()) }
    }
}

impl Batch {
    /// The size of one row once its values are written out.
    pub fn row_bytes(&self, row: usize) -> usize {
        let bytes = |leaf: &Leaf| {
            let (start, end) = (leaf.row_start(row), leaf.row_start(row + 1));
            ENTRY_BYTES * (end.entry - start.entry) + leaf.values.bytes(start.value..end.value)
        };
        self.leaves.iter().map(bytes).sum()
    }
}

pub fn wrong_row_count() -> ParquetError {
    ParquetError::General("a row group has the wrong number of rows".into())
}

/// How large a batch may be. It ends with the first step that reaches either limit.
#[derive(Clone, Copy)]
pub struct BatchLimits {
    pub rows: usize,
    pub bytes: usize,
}

/// Reads some rows of one row group.
pub struct BatchReader {
    file: ParquetFile,
    readers: Vec<Box<dyn LeafReader>>,
    /// The rows that are left, counted from the start of the file.
    rows: Range<u64>,
    ends_group: bool,
    /// How many rows to decode next. Metadata cannot tell how large they are, so it starts small.
    step: usize,
}

impl BatchReader {
    pub fn new(file: &ParquetFile, rows: Range<u64>) -> Result<Self> {
        let group = file.group_of(rows.start);
        let all_rows = file.group_rows(group);
        let leaves = file.schema.columns.iter().flat_map(Field::leaves);
        let mut readers = Vec::new();
        for (chunk, field) in file.group(group).columns().iter().zip(leaves) {
            let pages = || {
                SerializedPageReader::new(
                    Arc::new(file.file.clone()),
                    chunk,
                    (all_rows.end - all_rows.start) as usize,
                    None,
                )
            };
            let has_categories =
                is_categorical(field) && chunk.column_type() == Physical::BYTE_ARRAY;
            let categories = if has_categories { categories(pages()?)? } else { None };
            let mut reader = leaf_reader(chunk, Box::new(pages()?), categories);
            reader.skip((rows.start - all_rows.start) as usize)?;
            readers.push(reader);
        }
        Ok(Self {
            file: file.clone(),
            readers,
            ends_group: rows.end == all_rows.end,
            rows,
            step: 1,
        })
    }

    pub fn next(&mut self, limits: BatchLimits) -> Result<Option<Batch>> {
        let most_rows = limits.rows.min((self.rows.end - self.rows.start) as usize);
        if most_rows == 0 {
            for reader in self.readers.iter_mut().filter(|_| self.ends_group) {
                if reader.read(1, &mut reader.empty_leaf(0))?.0 > 0 {
                    return Err(wrong_row_count());
                }
            }
            return Ok(None);
        }
        let expected_rows = most_rows.min(limits.bytes / (ENTRY_BYTES * self.readers.len()));
        let leaves = self.readers.iter().map(|reader| reader.empty_leaf(expected_rows)).collect();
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
            batch
                .leaves
                .push(Leaf { values: Values::Fixed { width: 8, bytes }, ..Leaf::default() });
        }
        Ok(Some(batch))
    }
}

/// The values of a chunk's dictionary page, in their order.
fn categories(mut pages: impl PageReader) -> Result<Option<Arc<[ByteArray]>>> {
    let Some(Page::DictionaryPage {
        mut buf,
        encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY,
        ..
    }) = pages.get_next_page()?
    else {
        return Ok(None);
    };
    let values = std::iter::from_fn(|| {
        let length = u32::from_le_bytes(*buf.first_chunk()?) as usize;
        (length <= buf.len() - 4).then(|| buf.split_to(4 + length).slice(4..).into())
    });
    Ok(Some(values.collect()))
}

/// A reader of a column chunk, whatever its physical type.
pub trait LeafReader: Send {
    fn empty_leaf(&self, capacity: usize) -> Leaf;

    fn skip(&mut self, rows: usize) -> Result<()>;

    /// Adds up to `rows` rows to `leaf`. Returns their number and their size.
    fn read(&mut self, rows: usize, leaf: &mut Leaf) -> Result<(usize, usize)>;
}

fn leaf_reader(
    chunk: &ColumnChunkMetaData,
    pages: Box<dyn PageReader>,
    categories: Option<Arc<[ByteArray]>>,
) -> Box<dyn LeafReader> {
    fn copy<T: AsBytes>(decoded: &mut Vec<T>, values: &mut Values) {
        if let Values::Fixed { bytes, .. } = values {
            let (start, width) = (bytes.len(), size_of::<T>());
            bytes.resize(start + width * decoded.len(), 0);
            for (place, value) in bytes[start..].chunks_exact_mut(width).zip(decoded.drain(..)) {
                place.copy_from_slice(value.as_bytes());
            }
        }
    }
    fn share<T: Into<ByteArray>>(decoded: &mut Vec<T>, values: &mut Values) {
        if let Values::Shared(values) = values {
            values.extend(decoded.drain(..).map(Into::into));
        }
    }
    macro_rules! reader {
        ($physical:ident, $width:expr, $store:expr) => {
            Box::new(TypedReader::<types::$physical> {
                reader: ColumnReaderImpl::new(chunk.column_descr_ptr(), pages),
                max_definition: chunk.column_descr().max_def_level(),
                width: $width,
                categories,
                decoded: Vec::new(),
                store: $store,
            })
        };
    }
    match chunk.column_type() {
        Physical::BOOLEAN => reader!(BoolType, Some(1), copy),
        Physical::INT32 => reader!(Int32Type, Some(4), copy),
        Physical::INT64 => reader!(Int64Type, Some(8), copy),
        Physical::INT96 => reader!(Int96Type, Some(12), copy),
        Physical::FLOAT => reader!(FloatType, Some(4), copy),
        Physical::DOUBLE => reader!(DoubleType, Some(8), copy),
        Physical::BYTE_ARRAY if PlainReader::can_read(chunk) => {
            Box::new(PlainReader::new(chunk, pages))
        }
        Physical::BYTE_ARRAY => reader!(ByteArrayType, None, share),
        Physical::FIXED_LEN_BYTE_ARRAY => reader!(FixedLenByteArrayType, None, share),
    }
}

/// The crate's reader.
struct TypedReader<T: DataType> {
    reader: ColumnReaderImpl<T>,
    max_definition: i16,
    /// `None` for values that are shared.
    width: Option<usize>,
    categories: Option<Arc<[ByteArray]>>,
    decoded: Vec<T::T>,
    /// Moves the decoded values into a leaf.
    store: fn(&mut Vec<T::T>, &mut Values),
}

impl<T: DataType> LeafReader for TypedReader<T> {
    fn empty_leaf(&self, capacity: usize) -> Leaf {
        let values = match self.width {
            Some(width) => Values::Fixed { width, bytes: Vec::with_capacity(width * capacity) },
            None => Values::Shared(Vec::with_capacity(capacity)),
        };
        Leaf::new(values, self.max_definition, self.categories.clone())
    }

    fn skip(&mut self, rows: usize) -> Result<()> {
        if self.reader.skip_records(rows)? == rows { Ok(()) } else { Err(wrong_row_count()) }
    }

    fn read(&mut self, rows: usize, leaf: &mut Leaf) -> Result<(usize, usize)> {
        let (definitions, repetitions) = (Some(&mut leaf.definitions), Some(&mut leaf.repetitions));
        let (rows, _, entries) =
            self.reader.read_records(rows, definitions, repetitions, &mut self.decoded)?;
        let start = leaf.values.len();
        (self.store)(&mut self.decoded, &mut leaf.values);
        Ok((rows, ENTRY_BYTES * entries + leaf.values.bytes(start..leaf.values.len())))
    }
}
