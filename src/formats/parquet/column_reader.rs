//! Decodes the pages of one leaf column.
//!
//! Nearly all pages are plain or have indices into a dictionary. Those are decoded here, because
//! the crate's reader counts a reference to the page for each value, which costs more than solving
//! a small board. The crate decodes the values of any other page.

use std::iter::repeat_n;
use std::sync::Arc;

use bytes::Buf;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{self as types, AsBytes, DataType};
use parquet::schema::types::ColumnDescriptor;

use super::encodings::HybridDecoder;
use super::entries::{ENTRY_BYTES, Entries, Values, WRONG_ROW_COUNT};
use super::pages::{DataPage, check_memory, data_page};
use super::{Pages, Result, malformed, over_limit};

/// The most values and nulls that one row may have in a leaf column.
const MAX_ROW_ENTRIES: usize = 1 << 22;
/// How many repetition levels are decoded at once, to find where rows end.
const LOOK_AHEAD: usize = 1 << 10;

pub struct ColumnReader {
    pages: Pages,
    /// The dictionary of a column of categories.
    categories: Option<Arc<Values>>,
    page: OpenPage,
    /// How many entries the current row has had so far.
    row_entries: usize,
}

/// What is left of the page that is being read.
#[derive(Default)]
struct OpenPage {
    entries: usize,
    repetitions: HybridDecoder,
    definitions: HybridDecoder,
    /// `None` between pages.
    values: Option<ValueDecoder>,
    /// The repetition levels of the next entries, from `next_ahead` on.
    ahead: Vec<u8>,
    next_ahead: usize,
}

/// Appends a number of a page's values.
type ValueDecoder = Box<dyn FnMut(usize, &mut Values) -> Result<()> + Send>;

impl ColumnReader {
    pub fn new(pages: Pages, is_categorical: bool) -> Result<Self> {
        let is_text = pages.chunk.column.physical_type() == Physical::BYTE_ARRAY;
        let categories = if is_categorical && is_text { pages.chunk.dictionary()? } else { None };
        let mut reader = Self { pages, categories, page: OpenPage::default(), row_entries: 0 };
        // Even with no rows to skip, this passes over the end of a list that began in an earlier page.
        if let Some(rows) = reader.pages.rows_before {
            for step in repeat_n(LOOK_AHEAD, rows / LOOK_AHEAD).chain([rows % LOOK_AHEAD]) {
                reader.read(step, &mut reader.empty_leaf())?;
            }
        }
        Ok(reader)
    }

    pub fn empty_leaf(&self) -> Entries {
        let column = &self.pages.chunk.column;
        Entries::new(Values::new(column), column.max_def_level(), self.categories.clone())
    }

    /// Adds the next `rows` rows to `leaf`, and returns their size.
    pub fn read(&mut self, rows: usize, leaf: &mut Entries) -> Result<usize> {
        let is_in_list = self.pages.chunk.column.max_rep_level() > 0;
        let (mut left, mut entries, first_value) = (rows, 0, leaf.values.len());
        while (left > 0 || is_in_list) && self.has_entries()? {
            let mut count = self.page.entries.min(left);
            if is_in_list {
                count = self.read_repetitions(&mut left, leaf)?;
            } else {
                left -= count;
            }
            if count == 0 {
                break;
            }
            self.read_entries(count, leaf)?;
            entries += count;
        }
        let bytes = ENTRY_BYTES * entries + leaf.values.bytes(first_value..leaf.values.len());
        if left == 0 { Ok(bytes) } else { Err(malformed(WRONG_ROW_COUNT)) }
    }

    /// Adds some of the levels of the current row and of the `rows_left` after it, and returns their
    /// number.
    fn read_repetitions(&mut self, rows_left: &mut usize, leaf: &mut Entries) -> Result<usize> {
        let Self { page, row_entries, .. } = self;
        if page.next_ahead == page.ahead.len() {
            page.ahead.clear();
            page.next_ahead = 0;
            let count = page.entries.min(LOOK_AHEAD);
            page.repetitions.read(count, &mut page.ahead, |level| level as u8)?;
        }
        let (ahead, mut count) = (&page.ahead[page.next_ahead..], 0);
        for &level in ahead {
            if level == 0 {
                let Some(after) = rows_left.checked_sub(1) else { break };
                (*rows_left, *row_entries) = (after, 0);
            }
            (count, *row_entries) = (count + 1, *row_entries + 1);
        }
        if *row_entries > MAX_ROW_ENTRIES {
            let (name, max) = (self.pages.chunk.column.path(), MAX_ROW_ENTRIES);
            let problem = format!("a row has more than {max} values in {name}, which is the limit");
            return Err(over_limit(problem, "drop that column, or shorten its lists"));
        }
        if leaf.repetitions.capacity() - leaf.repetitions.len() < count {
            // All the leaf's vectors are about to double.
            check_memory(4 * ENTRY_BYTES * leaf.repetitions.len())?;
        }
        leaf.repetitions.extend(&ahead[..count]);
        page.next_ahead += count;
        Ok(count)
    }

    fn read_entries(&mut self, count: usize, leaf: &mut Entries) -> Result<()> {
        let (max_level, mut values) = (self.pages.chunk.column.max_def_level() as u8, count);
        if max_level > 0 {
            let start = leaf.definitions.len();
            self.page.definitions.read(count, &mut leaf.definitions, |level| level as u8)?;
            values = leaf.definitions[start..].iter().filter(|&&level| level == max_level).count();
        }
        self.page.entries -= count;
        let Some(decode) = &mut self.page.values else { return Ok(()) };
        if values > 0 { decode(values, &mut leaf.values) } else { Ok(()) }
    }

    /// Goes on to the next page if need be. Returns false after the last.
    pub fn has_entries(&mut self) -> Result<bool> {
        while self.page.entries == 0 {
            // The last page is freed before the next is decompressed.
            self.page = OpenPage::default();
            let Some(page) = self.pages.pages.pop_front() else { return Ok(false) };
            let page = self.pages.chunk.data(&page)?;
            self.page.values = Some(self.value_decoder(&page)?);
            self.page.entries = page.entries;
            (self.page.repetitions, self.page.definitions) = (page.repetitions, page.definitions);
        }
        Ok(true)
    }

    fn value_decoder(&self, page: &DataPage) -> Result<ValueDecoder> {
        let (column, mut bytes) = (&self.pages.chunk.column, page.values.clone());
        let count_values = || match column.max_def_level() {
            0 => Ok(page.entries),
            max => page.definitions.clone().count(page.entries, max as u32),
        };
        let physical = column.physical_type();
        let mut is_plain = page.encoding == Encoding::PLAIN && physical != Physical::BOOLEAN;
        if is_plain && physical == Physical::FIXED_LEN_BYTE_ARRAY {
            // Old versions of the crate put a length before each value.
            is_plain = bytes.len() == count_values()? * column.type_length() as usize;
        }
        if is_plain || bytes.is_empty() {
            return Ok(Box::new(move |count, values| values.extend_plain(&mut bytes, count)));
        }
        if !matches!(page.encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY) {
            return other_decoder(column, page, count_values()?);
        }
        let width = u32::from(bytes.get_u8());
        if width > u32::BITS {
            return Err(malformed("a page's indices are too wide"));
        }
        // A page of nulls needs no dictionary.
        let dictionary = self.pages.chunk.dictionary()?.unwrap_or(Values::new(column).into());
        let (mut decoder, mut indices) = (HybridDecoder::new(bytes, width), Vec::new());
        Ok(Box::new(move |count, values| {
            indices.clear();
            decoder.read(count, &mut indices, |index| index)?;
            values.extend_from(&dictionary, &indices)
        }))
    }
}

/// The crate's decoder. It is shown the page's `count` values as a column that has no levels.
fn other_decoder(column: &ColumnDescriptor, page: &DataPage, count: usize) -> Result<ValueDecoder> {
    fn decoder<T: DataType>(column: ColumnDescriptor, page: OnePage) -> ValueDecoder {
        let mut reader = ColumnReaderImpl::<T>::new(Arc::new(column), Box::new(page));
        let mut decoded = Vec::new();
        Box::new(move |count, values| {
            decoded.clear();
            if reader.read_records(count, None, None, &mut decoded)?.1 != count {
                return Err(malformed("a page has too few values"));
            }
            values.extend_copied(decoded.iter().map(AsBytes::as_bytes))
        })
    }
    if matches!(page.encoding, Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY) {
        // The crate decodes all the lengths at once.
        check_memory(ENTRY_BYTES * count)?;
    }
    let decoder = match column.physical_type() {
        Physical::BOOLEAN => decoder::<types::BoolType>,
        Physical::INT32 => decoder::<types::Int32Type>,
        Physical::INT64 => decoder::<types::Int64Type>,
        Physical::INT96 => decoder::<types::Int96Type>,
        Physical::FLOAT => decoder::<types::FloatType>,
        Physical::DOUBLE => decoder::<types::DoubleType>,
        Physical::BYTE_ARRAY => decoder::<types::ByteArrayType>,
        Physical::FIXED_LEN_BYTE_ARRAY => decoder::<types::FixedLenByteArrayType>,
    };
    let page = OnePage(Some(data_page(page.values.clone(), count as u32, page.encoding)));
    Ok(decoder(ColumnDescriptor::new(column.self_type_ptr(), 0, 0, column.path().clone()), page))
}

struct OnePage(Option<Page>);

impl Iterator for OnePage {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageReader for OnePage {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        Ok(self.0.take())
    }

    // The crate needs these two only for lists, and to skip rows.
    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        Ok(None)
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.get_next_page().map(drop)
    }
}
