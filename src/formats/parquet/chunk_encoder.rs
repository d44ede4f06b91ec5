//! Encodes one leaf column of one row group into compressed pages.
//!
//! The crate's own writers need a copy of each value in their types, try a dictionary for a whole
//! megabyte, and compare every text for statistics. This one copies each value once.

use std::io::Write;

use bytes::Bytes;
use hashbrown::HashTable;
use parquet::basic::{Compression as Codec, Encoding, Type as Physical};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use twox_hash::XxHash3_64;

use super::encodings::{bit_width, encode_hybrid, pack};
use super::pages::data_page;
use super::{Meaning, Result, ValueType};
use crate::formats::Compression;
use crate::platform::buffer::Buffer;
use crate::puzzles::TextList;

/// A page ends after this many bytes or entries.
const PAGE_BYTES: usize = 1 << 20;
const PAGE_ENTRIES: usize = 1 << 15;
/// Snappy looks back only 64 KiB, so its pages may as well fit the cache.
const SNAPPY_PAGE_BYTES: usize = 96 << 10;
/// A dictionary is given up if almost none of this many values is a repeat.
const TRIAL_VALUES: usize = 1 << 13;
/// A larger dictionary is kept only while it halves the values, and never beyond the second size.
const USUAL_DICTIONARY_BYTES: usize = 1 << 20;
const MAX_DICTIONARY_BYTES: usize = 16 << 20;
/// Longer texts are not worth their room in the footer.
const MAX_STATISTIC_BYTES: usize = 64;

/// The pages of a column chunk, with offsets that count from their start.
pub struct EncodedChunk {
    pub bytes: Vec<u8>,
    pub metadata: ColumnChunkMetaData,
}

/// Is given each entry's levels and each value, in any order between two calls of `end_rows`.
pub struct ChunkEncoder {
    column: ColumnDescPtr,
    pub value_type: ValueType,
    pages: WrittenPages,
    page: OpenPage,
    dictionary: Dictionary,
    // The counts of the whole chunk.
    values: usize,
    /// How much memory a reader needs for the values.
    pub value_bytes: usize,
}

/// The page that is being filled. Its values are either `indices` or `plain`.
#[derive(Default)]
struct OpenPage {
    definitions: Vec<u8>,
    repetitions: Vec<u8>,
    indices: Vec<u32>,
    plain: Buffer,
}

impl ChunkEncoder {
    pub fn new(
        column: ColumnDescPtr,
        value_type: &ValueType,
        compression: Option<Compression>,
        spare_buffer: Vec<u8>,
    ) -> Self {
        let (value_type, page) = (value_type.clone(), OpenPage::default());
        let pages = WrittenPages { compression, bytes: spare_buffer, ..WrittenPages::default() };
        let is_open = value_type.physical != Physical::BOOLEAN;
        let dictionary = Dictionary { is_open, ..Dictionary::default() };
        Self { column, value_type, pages, page, dictionary, values: 0, value_bytes: 0 }
    }

    /// Adds entries that start a row each, by their definition levels. In an optional column that is
    /// not nested, that is whether the row has a value.
    pub fn push_rows(&mut self, definitions: impl Iterator<Item = impl Into<u8>>) {
        self.page.definitions.extend(definitions.map(Into::into));
        if self.column.max_rep_level() > 0 {
            self.page.repetitions.resize(self.page.definitions.len(), 0);
        }
    }

    #[inline(always)]
    pub fn push_levels(&mut self, definition: u8, repetition: u8) {
        self.page.definitions.push(definition);
        if self.column.max_rep_level() > 0 {
            self.page.repetitions.push(repetition);
        }
    }

    pub fn push_value(&mut self, value: &[u8]) {
        self.push_values([(value, value.len())].into_iter());
    }

    /// Adds the values `source[..length]`, which is quicker where `source` goes on after them.
    #[inline(always)]
    pub fn push_values<'a>(&mut self, values: impl Iterator<Item = (&'a [u8], usize)>) {
        // Locals can stay in registers while the bytes are stored.
        let (mut count, mut bytes, mut plain) = (0, 0, std::mem::take(&mut self.page.plain));
        let (is_indexed, has_lengths) = (self.dictionary.is_open, self.value_type.width.is_none());
        for (source, length) in values {
            (count, bytes) = (count + 1, bytes + length);
            if is_indexed {
                self.page.indices.push(self.dictionary.insert(&source[..length]));
            } else {
                push_plain(has_lengths, source, length, &mut plain);
            }
        }
        (self.values, self.value_bytes) = (self.values + count, self.value_bytes + bytes);
        self.page.plain = plain;
    }

    /// Adds values that each have a number of their own. Small numbers spare the dictionary's hash.
    pub fn push_keyed_values(&mut self, values: impl Iterator<Item = (usize, impl AsRef<[u8]>)>) {
        let (mut known, mut count, mut bytes) = ([None; 256], 0, 0);
        for (key, value) in values {
            if let Some(&Some(index)) = known.get(key) {
                (count, bytes) = (count + 1, bytes + value.as_ref().len());
                self.page.indices.push(index);
                continue;
            }
            self.push_value(value.as_ref());
            if let Some(index) = known.get_mut(key) {
                *index = self.page.indices.last().copied();
            }
        }
        (self.values, self.value_bytes) = (self.values + count, self.value_bytes + bytes);
    }

    /// Starts the dictionary with these values, whether or not any row has them.
    pub fn set_categories<'a>(&mut self, categories: impl Iterator<Item = &'a [u8]>) {
        if self.values == 0 && !self.dictionary.has_categories {
            self.dictionary.add_categories(categories);
        }
    }

    /// Whether all its values are still at hand, so that another encoder can take them over.
    pub fn can_be_joined(&self) -> bool {
        self.pages.bytes.is_empty() && (self.dictionary.is_open || self.value_type.width.is_some())
    }

    /// Adds the rows of an encoder of the same column, which [can be joined](Self::can_be_joined).
    pub fn extend(&mut self, other: &Self) -> Result<()> {
        let (page, entries) = (&other.page, &other.dictionary.values);
        self.page.definitions.extend(&page.definitions);
        self.page.repetitions.extend(&page.repetitions);
        if other.dictionary.has_categories {
            self.dictionary.add_categories(entries.iter());
        }
        let indexed = page.indices.iter().map(|&index| entries.get(index as usize));
        self.push_values(indexed.chain(other.plain_values()).map(|value| (value, value.len())));
        self.end_rows()
    }

    /// The plain values of the open page, if they have a fixed width.
    fn plain_values(&self) -> impl Iterator<Item = &[u8]> {
        self.page.plain.bytes().chunks_exact(self.value_type.width.unwrap_or(1).max(1))
    }

    /// About how much memory it takes.
    pub fn memory(&self) -> usize {
        let OpenPage { definitions, indices, plain, .. } = &self.page;
        let dictionary = self.dictionary.bytes() + 16 * self.dictionary.values.len();
        definitions.len() + 4 * indices.len() + plain.len() + self.pages.bytes.len() + dictionary
    }

    /// To be called between rows, where a page may end, after a few thousand of them.
    pub fn end_rows(&mut self) -> Result<()> {
        self.review_dictionary(self.values >= TRIAL_VALUES)?;
        let most = if self.pages.compression.is_none() { SNAPPY_PAGE_BYTES } else { PAGE_BYTES };
        let is_full = self.page.definitions.len() >= PAGE_ENTRIES || self.page.plain.len() >= most;
        if is_full { self.end_page() } else { Ok(()) }
    }

    /// Closes the dictionary unless it pays. Later values are then plain. So are those so far, if no
    /// page needs the dictionary yet and it has not halved them.
    fn review_dictionary(&mut self, is_trial_over: bool) -> Result<()> {
        let distinct = self.dictionary.values.len();
        let most = (self.value_bytes / 2).clamp(USUAL_DICTIONARY_BYTES, MAX_DICTIONARY_BYTES);
        let fits = self.dictionary.bytes() + 4 * distinct <= most;
        let has_repeats = distinct < self.values - self.values / 64;
        let pays = if is_trial_over { fits && has_repeats } else { fits || distinct == 1 };
        if pays || self.dictionary.has_categories || !self.dictionary.is_open {
            return Ok(());
        }
        if self.pages.bytes.is_empty() && self.value_bytes <= 2 * self.dictionary.bytes() {
            let (entries, page) = (std::mem::take(&mut self.dictionary).values, &mut self.page);
            for value in page.indices.drain(..).map(|index| entries.get(index as usize)) {
                push_plain(self.value_type.width.is_none(), value, value.len(), &mut page.plain);
            }
        } else {
            self.end_page()?;
        }
        self.dictionary.is_open = false;
        Ok(())
    }

    fn end_page(&mut self) -> Result<()> {
        let OpenPage { definitions, repetitions, indices, plain } = &self.page;
        let entries @ 1.. = definitions.len() else { return Ok(()) };
        let mut bytes = Vec::with_capacity(plain.len() + entries);
        write_levels(repetitions, self.column.max_rep_level(), &mut bytes);
        write_levels(definitions, self.column.max_def_level(), &mut bytes);
        let (distinct, mut encoding) = (self.dictionary.values.len() as u32, Encoding::PLAIN);
        if self.dictionary.is_open && distinct > 0 {
            encoding = Encoding::RLE_DICTIONARY;
            let width = bit_width(distinct - 1).max(1);
            bytes.push(width as u8);
            encode_hybrid(indices, width, &mut bytes);
        } else if self.value_type.physical == Physical::BOOLEAN {
            pack(plain.bytes(), 1, &mut bytes);
        } else {
            bytes.extend(plain.bytes());
            self.pages.integer_range = self.with_integers(self.plain_values());
        }
        self.pages.has_plain_values |= !plain.is_empty();
        self.pages.entries += entries;
        self.page.definitions.clear();
        self.page.repetitions.clear();
        self.page.indices.clear();
        self.page.plain.clear();
        if bytes.len() > 2 * PAGE_BYTES {
            self.page.plain = Buffer::default();
        }
        self.pages.write(bytes, |compressed| data_page(compressed, entries as u32, encoding))
    }

    /// The range of the integers so far and of these values, if they are integers.
    fn with_integers<'a>(&self, values: impl Iterator<Item = &'a [u8]>) -> Option<(i128, i128)> {
        if !matches!(self.value_type.physical, Physical::INT32 | Physical::INT64) {
            return None;
        }
        let integers = values.filter_map(|value| self.value_type.integer(value));
        integers.fold(self.pages.integer_range, |range, new| {
            Some(range.map_or((new, new), |(min, max)| (new.min(min), new.max(max))))
        })
    }

    /// The least and the greatest value, where they are cheap: for integers and dates, and for text
    /// in a dictionary.
    fn bounds(&self) -> Option<[Vec<u8>; 2]> {
        let entries = &self.dictionary.values;
        if self.value_type.meaning != Meaning::Text {
            let ((min, max), width) = (self.with_integers(entries.iter())?, self.value_type.width?);
            return Some([min, max].map(|bound| bound.to_le_bytes()[..width].to_vec()));
        }
        if self.pages.has_plain_values || self.dictionary.has_categories {
            return None;
        }
        let (min, max) = entries.iter().min().zip(entries.iter().max())?;
        (min.len().max(max.len()) <= MAX_STATISTIC_BYTES).then(|| [min.into(), max.into()])
    }

    pub fn finish(mut self) -> Result<EncodedChunk> {
        self.review_dictionary(true)?;
        self.end_page()?;
        let nulls = (self.pages.entries - self.values) as u64;
        let has_lengths = self.value_type.width.is_none();
        let codec = match self.pages.compression {
            None => Codec::SNAPPY,
            Some(Compression::Gzip) => Codec::GZIP(Default::default()),
            Some(Compression::Zstd) => Codec::ZSTD(Default::default()),
        };
        let mut metadata = ColumnChunkMetaData::builder(self.column.clone())
            .set_compression(codec)
            .set_num_values(self.pages.entries as i64)
            .set_statistics(statistics(self.bounds(), Some(nulls)))
            .set_unencoded_byte_array_data_bytes(has_lengths.then_some(self.value_bytes as i64))
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE]);
        let (mut pages, mut plain) = (self.pages, self.page.plain);
        if let num_values @ 1.. = self.dictionary.values.len() as u32 {
            for value in self.dictionary.values.iter() {
                push_plain(has_lengths, value, value.len(), &mut plain);
            }
            let (data_pages, encoding) = (std::mem::take(&mut pages.bytes), Encoding::PLAIN);
            let page = |buf| Page::DictionaryPage { buf, num_values, encoding, is_sorted: false };
            pages.write(plain.bytes(), page)?;
            metadata = metadata
                .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
                .set_dictionary_page_offset(Some(0))
                .set_data_page_offset(pages.bytes.len() as i64);
            pages.bytes.extend(data_pages);
        }
        let metadata = metadata
            .set_total_compressed_size(pages.bytes.len() as i64)
            .set_total_uncompressed_size(pages.uncompressed_bytes as i64);
        Ok(EncodedChunk { metadata: metadata.build()?, bytes: pages.bytes })
    }
}

#[inline(always)]
fn push_plain(has_length: bool, source: &[u8], length: usize, out: &mut Buffer) {
    if has_length {
        out.extend(&(length as u32).to_le_bytes());
    }
    out.extend_short(source, length);
}

/// Appends levels after their length, unless the column has only level 0.
fn write_levels(levels: &[u8], max_level: i16, page: &mut Vec<u8>) {
    if max_level > 0 {
        let start = page.len() + size_of::<u32>();
        page.resize(start, 0);
        encode_hybrid(levels, bit_width(max_level as u32), page);
        let length = ((page.len() - start) as u32).to_le_bytes();
        page[start - length.len()..start].copy_from_slice(&length);
    }
}

/// Statistics for a footer, which has bounds as plain bytes whatever the column's type.
pub fn statistics(bounds: Option<[Vec<u8>; 2]>, nulls: Option<u64>) -> Statistics {
    let (min, max) = bounds.map(|[min, max]| (min.into(), max.into())).unzip();
    Statistics::byte_array(min, max, None, nulls, false)
}

/// The distinct values of a column chunk, in the order in which they came.
#[derive(Default)]
struct Dictionary {
    values: TextList,
    /// The index of each value.
    table: HashTable<u32>,
    /// Whether new values still go into it.
    is_open: bool,
    /// Whether it is a list of categories, which readers take from it.
    has_categories: bool,
}

impl Dictionary {
    /// The size of its values.
    fn bytes(&self) -> usize {
        self.values.as_parts().0.len()
    }

    /// The index of a value, which is added if it is new.
    fn insert(&mut self, new: &[u8]) -> u32 {
        let hash = XxHash3_64::oneshot(new);
        let value = |&index: &u32| self.values.get(index as usize);
        if let Some(&index) = self.table.find(hash, |index| value(index) == new) {
            return index;
        }
        let index = self.values.len() as u32;
        self.table.insert_unique(hash, index, |index| XxHash3_64::oneshot(value(index)));
        self.values.push(new);
        index
    }

    fn add_categories<'a>(&mut self, categories: impl Iterator<Item = &'a [u8]>) {
        self.has_categories = true;
        for category in categories {
            self.insert(category);
        }
    }
}

/// Compressed pages, each after its header.
#[derive(Default)]
struct WrittenPages {
    /// `None` stands for Snappy.
    compression: Option<Compression>,
    bytes: Vec<u8>,
    uncompressed_bytes: usize,
    entries: usize,
    has_plain_values: bool,
    /// The least and the greatest of the plain values, if they are integers.
    integer_range: Option<(i128, i128)>,
}

impl WrittenPages {
    fn write(&mut self, content: impl AsRef<[u8]>, page: impl Fn(Bytes) -> Page) -> Result<()> {
        let bytes = content.as_ref();
        let compressed = match self.compression {
            None => snap::raw::Encoder::new().compress_vec(bytes)?,
            Some(Compression::Zstd) => zstd::bulk::compress(bytes, 1)?,
            Some(Compression::Gzip) => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                encoder.write_all(bytes)?;
                encoder.finish()?
            }
        };
        let mut out = TrackedWrite::new(&mut self.bytes);
        let page = CompressedPage::new(page(compressed.into()), bytes.len());
        // A huge value should not be in memory three times.
        drop(content);
        let written = SerializedPageWriter::new(&mut out).write_page(page)?;
        self.uncompressed_bytes += written.uncompressed_size;
        Ok(out.flush()?)
    }
}
