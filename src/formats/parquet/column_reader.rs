//! Decodes the pages of one leaf column.
//!
//! Nearly all pages are plain or have indices into a dictionary. Those are decoded here, because
//! the crate's reader counts a reference to the page for each value, which costs more than solving
//! a small board. The crate decodes the values of any other page.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{self as types, AsBytes, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::batch::{ENTRY_BYTES, Leaf, Values};
use super::file::malformed;
use super::pages::{DataPage, Pages, check_memory};
use super::rle;
use crate::runtime::Error;

/// The most values and nulls that one row may have in a leaf column.
const MAX_ROW_ENTRIES: usize = 1 << 22;
/// How many repetition levels are decoded at once, to find where rows end.
const LOOK_AHEAD: usize = 1 << 10;

pub struct ColumnReader {
    pages: Pages,
    /// The dictionary of a column of categories.
    categories: Option<Arc<Values>>,
    // The place in the current page.
    entries_left: usize,
    repetitions: rle::Decoder,
    definitions: rle::Decoder,
    values: ValueDecoder,
    /// The repetition levels of the next entries, from `next_ahead` on.
    ahead: Vec<u8>,
    next_ahead: usize,
}

enum ValueDecoder {
    Plain(Bytes),
    Dictionary { dictionary: Arc<Values>, decoder: rle::Decoder, indices: Vec<u32> },
    Other(OtherDecoder),
}

/// Appends a number of values.
type OtherDecoder = Box<dyn FnMut(usize, &mut Values) -> Result<()> + Send>;

impl ColumnReader {
    pub fn new(pages: Pages, is_categorical: bool) -> Result<Self> {
        let has_categories =
            is_categorical && pages.chunk.column.physical_type() == Physical::BYTE_ARRAY;
        let mut reader = Self {
            categories: if has_categories { pages.chunk.dictionary()? } else { None },
            pages,
            entries_left: 0,
            repetitions: rle::Decoder::default(),
            definitions: rle::Decoder::default(),
            values: ValueDecoder::Plain(Bytes::new()),
            ahead: Vec::new(),
            next_ahead: 0,
        };
        if let Some(rows) = reader.pages.rows_before {
            reader.skip(rows)?;
        }
        Ok(reader)
    }

    /// Even with no rows, this passes over the end of a list that began in an earlier page.
    fn skip(&mut self, mut rows: usize) -> Result<()> {
        loop {
            let step = rows.min(LOOK_AHEAD);
            if self.read(step, &mut self.empty_leaf())?.0 != step {
                return Err(wrong_row_count());
            }
            rows -= step;
            if rows == 0 {
                return Ok(());
            }
        }
    }

    pub fn empty_leaf(&self) -> Leaf {
        let column = &self.pages.chunk.column;
        Leaf::new(Values::new(column), column.max_def_level(), self.categories.clone())
    }

    /// Adds up to `rows` rows to `leaf`. Returns their number and their size.
    pub fn read(&mut self, rows: usize, leaf: &mut Leaf) -> Result<(usize, usize)> {
        let is_in_list = self.pages.chunk.column.max_rep_level() > 0;
        let (mut found, mut entries, mut row_entries, first_value) = (0, 0, 0, leaf.values.len());
        while (found < rows || is_in_list) && self.has_entries()? {
            let mut count = self.entries_left.min(rows - found);
            if is_in_list {
                count = self.read_repetitions(rows, &mut found, &mut row_entries, leaf)?;
            } else {
                found += count;
            }
            if count == 0 {
                break;
            }
            self.read_entries(count, leaf)?;
            entries += count;
        }
        Ok((found, ENTRY_BYTES * entries + leaf.values.bytes(first_value..leaf.values.len())))
    }

    /// Adds some of the levels that come before row `rows` starts, and returns their number.
    fn read_repetitions(
        &mut self,
        rows: usize,
        found: &mut usize,
        row_entries: &mut usize,
        leaf: &mut Leaf,
    ) -> Result<usize> {
        if self.next_ahead == self.ahead.len() {
            self.ahead.clear();
            self.next_ahead = 0;
            self.repetitions
                .read(self.entries_left.min(LOOK_AHEAD), &mut self.ahead, |level| level as u8)?;
        }
        let (ahead, mut count) = (&self.ahead[self.next_ahead..], 0);
        for &level in ahead {
            if level == 0 && *found == rows {
                break;
            } else if level == 0 {
                (*found, *row_entries) = (*found + 1, 0);
            }
            (count, *row_entries) = (count + 1, *row_entries + 1);
        }
        if *row_entries > MAX_ROW_ENTRIES {
            let name = self.pages.chunk.column.path();
            let problem = format!(
                "a row has more than {MAX_ROW_ENTRIES} values in {name}, which is the limit"
            );
            let error = Error::input(problem).with_cure("drop that column, or shorten its lists");
            return Err(ParquetError::External(Box::new(error)));
        }
        if leaf.repetitions.capacity() - leaf.repetitions.len() < count {
            // All the leaf's vectors are about to double.
            check_memory(4 * ENTRY_BYTES * leaf.repetitions.len())?;
        }
        leaf.repetitions.extend(&ahead[..count]);
        self.next_ahead += count;
        Ok(count)
    }

    fn read_entries(&mut self, count: usize, leaf: &mut Leaf) -> Result<()> {
        let (max_definition, mut values) = (self.pages.chunk.column.max_def_level() as u8, count);
        if max_definition > 0 {
            let start = leaf.definitions.len();
            self.definitions.read(count, &mut leaf.definitions, |level| level as u8)?;
            values =
                leaf.definitions[start..].iter().filter(|&&level| level == max_definition).count();
        }
        self.entries_left -= count;
        match &mut self.values {
            _ if values == 0 => Ok(()),
            ValueDecoder::Plain(bytes) => leaf.values.extend_plain(bytes, values),
            ValueDecoder::Dictionary { dictionary, decoder, indices } => {
                indices.clear();
                decoder.read(values, indices, |index| index)?;
                leaf.values.extend_from(dictionary, indices)
            }
            ValueDecoder::Other(decode) => decode(values, &mut leaf.values),
        }
    }

    /// Goes on to the next page if need be. Returns false after the last.
    fn has_entries(&mut self) -> Result<bool> {
        while self.entries_left == 0 {
            // The last page is freed before the next is decompressed.
            self.values = ValueDecoder::Plain(Bytes::new());
            (self.repetitions, self.definitions) = Default::default();
            let Some(page) = self.pages.pages.pop_front() else { return Ok(false) };
            let page = self.pages.chunk.data(&page)?;
            self.values = self.value_decoder(&page)?;
            self.entries_left = page.entries;
            (self.repetitions, self.definitions) = (page.repetitions, page.definitions);
        }
        Ok(true)
    }

    fn value_decoder(&self, page: &DataPage) -> Result<ValueDecoder> {
        let (column, mut bytes) = (&self.pages.chunk.column, page.values.clone());
        let count_values = || match column.max_def_level() {
            0 => Ok(page.entries),
            max => page.definitions.clone().count(page.entries, max as u32),
        };
        let is_plain = match column.physical_type() {
            _ if page.encoding != Encoding::PLAIN => false,
            Physical::BOOLEAN => false,
            // Old versions of the crate put a length before each.
            Physical::FIXED_LEN_BYTE_ARRAY => {
                bytes.len() == count_values()? * column.type_length() as usize
            }
            _ => true,
        };
        if is_plain || bytes.is_empty() {
            return Ok(ValueDecoder::Plain(bytes));
        }
        if !matches!(page.encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY) {
            return other_decoder(column, page, count_values()?).map(ValueDecoder::Other);
        }
        let width = u32::from(bytes.get_u8());
        if width > u32::BITS {
            return Err(malformed("a page's indices are too wide"));
        }
        // A page of nulls needs no dictionary.
        let dictionary =
            self.pages.chunk.dictionary()?.unwrap_or_else(|| Arc::new(Values::new(column)));
        Ok(ValueDecoder::Dictionary {
            dictionary,
            decoder: rle::Decoder::new(bytes, width),
            indices: Vec::new(),
        })
    }
}

pub fn wrong_row_count() -> ParquetError {
    malformed("a row group has the wrong number of rows")
}

/// The crate's decoder. It is shown the page's `count` values as a column that has no levels.
fn other_decoder(column: &ColumnDescPtr, page: &DataPage, count: usize) -> Result<OtherDecoder> {
    fn decoder<T: DataType>(column: ColumnDescriptor, page: Page) -> OtherDecoder {
        let mut reader =
            ColumnReaderImpl::<T>::new(Arc::new(column), Box::new(OnePage(Some(page))));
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
    let page = Page::DataPage {
        buf: page.values.clone(),
        num_values: count as u32,
        encoding: page.encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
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
