//! Encodes one leaf column of one row group into compressed pages.
//!
//! The crate's own writers need a copy of each value in their types, try a dictionary for a whole
//! megabyte, and compare every text for statistics. This one copies each value once.

use std::io::Write;

use bytes::Bytes;
use parquet::basic::{Compression as Codec, Encoding, Type as Physical};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::dictionary::Dictionary;
use super::rle;
use super::value_type::{Meaning, ValueType};
use crate::formats::Compression;
use crate::platform::buffer::Buffer;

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
    value_type: ValueType,
    pages: Pages,
    // The page that is being filled. Its values are either `indices` or `plain`.
    definitions: Vec<u8>,
    repetitions: Vec<u8>,
    indices: Vec<u32>,
    plain: Buffer,
    dictionary: Dictionary,
    uses_dictionary: bool,
    /// Whether the dictionary is a list of categories, which readers take from it.
    has_categories: bool,
    has_plain_pages: bool,
    // The counts of the whole chunk.
    entries: usize,
    values: usize,
    value_bytes: usize,
    /// The least and the greatest integer in the plain pages.
    integer_range: Option<(i128, i128)>,
}

impl ChunkEncoder {
    pub fn new(
        column: ColumnDescPtr,
        value_type: &ValueType,
        compression: Option<Compression>,
        spare_buffer: Vec<u8>,
    ) -> Self {
        Self {
            column,
            value_type: value_type.clone(),
            pages: Pages { compression, bytes: spare_buffer, uncompressed_bytes: 0 },
            definitions: Vec::new(),
            repetitions: Vec::new(),
            indices: Vec::new(),
            plain: Buffer::default(),
            dictionary: Dictionary::default(),
            uses_dictionary: value_type.physical != Physical::BOOLEAN,
            has_categories: false,
            has_plain_pages: false,
            entries: 0,
            values: 0,
            value_bytes: 0,
            integer_range: None,
        }
    }

    /// Adds `count` entries that start a row each.
    pub fn push_rows(&mut self, definition: u8, count: usize) {
        self.definitions.resize(self.definitions.len() + count, definition);
        self.end_flat_rows();
    }

    /// Gives the entries that have no repetition level yet the one that starts a row.
    fn end_flat_rows(&mut self) {
        if self.column.max_rep_level() > 0 {
            self.repetitions.resize(self.definitions.len(), 0);
        }
    }

    /// Adds rows to an optional column. Only one that is not nested may have any present.
    pub fn push_presence(&mut self, is_present: impl Iterator<Item = bool>) {
        self.definitions.extend(is_present.map(u8::from));
        self.end_flat_rows();
    }

    #[inline(always)]
    pub fn push_levels(&mut self, definition: u8, repetition: u8) {
        self.definitions.push(definition);
        if self.column.max_rep_level() > 0 {
            self.repetitions.push(repetition);
        }
    }

    pub fn push_value(&mut self, value: &[u8]) {
        self.push_values([(value, value.len())].into_iter());
    }

    /// Adds the values `source[..length]`, which is quicker where `source` goes on after them.
    #[inline(always)]
    pub fn push_values<'a>(&mut self, values: impl Iterator<Item = (&'a [u8], usize)>) {
        // Locals can stay in registers while the bytes are stored.
        let (mut count, mut bytes, mut plain) = (0, 0, std::mem::take(&mut self.plain));
        let (uses_dictionary, has_lengths) =
            (self.uses_dictionary, self.value_type.width.is_none());
        for (source, length) in values {
            (count, bytes) = (count + 1, bytes + length);
            if uses_dictionary {
                self.indices.push(self.dictionary.insert(&source[..length]));
            } else {
                push_plain(has_lengths, source, length, &mut plain);
            }
        }
        (self.values, self.value_bytes, self.plain) =
            (self.values + count, self.value_bytes + bytes, plain);
    }

    /// Adds values that each have a number of their own. Small numbers spare the dictionary's hash.
    pub fn push_keyed_values(&mut self, values: impl Iterator<Item = (usize, impl AsRef<[u8]>)>) {
        let (mut known, mut count, mut bytes) = ([None; 256], 0, 0);
        for (key, value) in values {
            if let Some(&Some(index)) = known.get(key) {
                (count, bytes) = (count + 1, bytes + value.as_ref().len());
                self.indices.push(index);
                continue;
            }
            self.push_value(value.as_ref());
            if let Some(index) = known.get_mut(key) {
                *index = self.indices.last().copied();
            }
        }
        (self.values, self.value_bytes) = (self.values + count, self.value_bytes + bytes);
    }

    /// Starts the dictionary with these values, whether or not any row has them.
    pub fn set_categories<'a>(&mut self, categories: impl Iterator<Item = &'a [u8]>) {
        if self.values == 0 && !self.has_categories {
            self.add_categories(categories);
        }
    }

    fn add_categories<'a>(&mut self, categories: impl Iterator<Item = &'a [u8]>) {
        self.has_categories = true;
        for category in categories {
            self.dictionary.insert(category);
        }
    }

    /// Whether all its values are still at hand, so that another encoder can take them over.
    pub fn can_be_joined(&self) -> bool {
        self.pages.bytes.is_empty() && (self.uses_dictionary || self.value_type.width.is_some())
    }

    /// Adds the rows of an encoder of the same column, which [can be joined](Self::can_be_joined).
    pub fn extend(&mut self, other: &Self) -> Result<()> {
        self.definitions.extend(&other.definitions);
        self.repetitions.extend(&other.repetitions);
        if other.has_categories {
            self.add_categories(other.dictionary.values());
        }
        let indexed = other.indices.iter().map(|&index| other.dictionary.get(index));
        let plain = other.plain.bytes().chunks_exact(other.value_type.width.unwrap_or(1).max(1));
        self.push_values(indexed.chain(plain).map(|value| (value, value.len())));
        self.end_rows()
    }

    /// About how much memory it takes.
    pub fn memory(&self) -> usize {
        let page = self.definitions.len() + 4 * self.indices.len() + self.plain.len();
        page + self.pages.bytes.len() + self.dictionary.bytes() + 16 * self.dictionary.len()
    }

    /// How much memory a reader needs for its values.
    pub fn value_bytes(&self) -> usize {
        self.value_bytes
    }

    /// To be called between rows, where a page may end, after a few thousand of them.
    pub fn end_rows(&mut self) -> Result<()> {
        if self.uses_dictionary
            && !self.has_categories
            && !self.dictionary_pays(self.values >= TRIAL_VALUES)
        {
            self.give_up_dictionary()?;
        }
        let page_bytes =
            if self.pages.compression.is_none() { SNAPPY_PAGE_BYTES } else { PAGE_BYTES };
        if self.definitions.len() >= PAGE_ENTRIES || self.plain.len() >= page_bytes {
            self.end_page()?;
        }
        Ok(())
    }

    fn dictionary_pays(&self, is_trial_over: bool) -> bool {
        let bytes = self.dictionary.bytes() + 4 * self.dictionary.len();
        if self.dictionary.len() == 1 && !is_trial_over {
            return true;
        }
        if is_trial_over && self.dictionary.len() >= self.values - self.values / 64 {
            return false;
        }
        bytes <= USUAL_DICTIONARY_BYTES || bytes <= MAX_DICTIONARY_BYTES.min(self.value_bytes / 2)
    }

    fn give_up_dictionary(&mut self) -> Result<()> {
        if self.pages.bytes.is_empty() && self.value_bytes <= 2 * self.dictionary.bytes() {
            let dictionary = std::mem::take(&mut self.dictionary);
            for value in self.indices.drain(..).map(|index| dictionary.get(index)) {
                push_plain(self.value_type.width.is_none(), value, value.len(), &mut self.plain);
            }
        } else {
            self.end_page()?;
        }
        self.uses_dictionary = false;
        Ok(())
    }

    fn end_page(&mut self) -> Result<()> {
        if self.definitions.is_empty() {
            return Ok(());
        }
        let mut page = Vec::with_capacity(self.plain.len() + self.definitions.len());
        let levels = [
            (&self.repetitions, self.column.max_rep_level()),
            (&self.definitions, self.column.max_def_level()),
        ];
        for (levels, max) in levels.into_iter().filter(|(_, max)| *max > 0) {
            let start = page.len();
            page.extend([0; 4]);
            rle::encode(levels, rle::bit_width(max as u32), &mut page);
            let length = (page.len() - start - 4) as u32;
            page[start..start + 4].copy_from_slice(&length.to_le_bytes());
        }
        let mut encoding = Encoding::PLAIN;
        if self.uses_dictionary && self.dictionary.len() > 0 {
            encoding = Encoding::RLE_DICTIONARY;
            let width = rle::bit_width(self.dictionary.len() as u32 - 1).max(1);
            page.push(width as u8);
            rle::encode(&self.indices, width, &mut page);
        } else if self.value_type.physical == Physical::BOOLEAN {
            rle::pack(self.plain.bytes(), 1, &mut page);
        } else {
            page.extend(self.plain.bytes());
            self.integer_range = self.with_integers(
                self.plain.bytes().chunks_exact(self.value_type.width.unwrap_or(1).max(1)),
            );
        }
        self.has_plain_pages |= !self.plain.is_empty();
        let num_values = self.definitions.len() as u32;
        self.entries += self.definitions.len();
        self.definitions.clear();
        self.repetitions.clear();
        self.indices.clear();
        self.plain.clear();
        if page.len() > 2 * PAGE_BYTES {
            self.plain = Buffer::default();
        }
        self.pages.write(page, |buf| Page::DataPage {
            buf,
            num_values,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })
    }

    /// The range of the integers so far and of these values, if they are integers.
    fn with_integers<'a>(&self, values: impl Iterator<Item = &'a [u8]>) -> Option<(i128, i128)> {
        if !matches!(self.value_type.physical, Physical::INT32 | Physical::INT64) {
            return None;
        }
        let integers = values.filter_map(|value| self.value_type.integer(value));
        integers.fold(self.integer_range, |range, new| {
            Some(range.map_or((new, new), |(min, max)| (new.min(min), new.max(max))))
        })
    }

    /// Bounds are given where they are cheap: for integers and dates, and for text in a dictionary.
    fn statistics(&self) -> Statistics {
        let nulls = Some((self.entries - self.values) as u64);
        let (min, max) = self.with_integers(self.dictionary.values()).unzip();
        match self.value_type.physical {
            Physical::INT32 => Statistics::int32(
                min.map(|min| min as i32),
                max.map(|max| max as i32),
                None,
                nulls,
                false,
            ),
            Physical::INT64 => Statistics::int64(
                min.map(|min| min as i64),
                max.map(|max| max as i64),
                None,
                nulls,
                false,
            ),
            Physical::BYTE_ARRAY
                if self.value_type.meaning == Meaning::Text
                    && !self.has_plain_pages
                    && !self.has_categories =>
            {
                let texts = self.dictionary.values();
                let bounds = texts.clone().min().zip(texts.max());
                let (min, max) = bounds
                    .filter(|(min, max)| min.len().max(max.len()) <= MAX_STATISTIC_BYTES)
                    .unzip();
                Statistics::byte_array(min.map(Into::into), max.map(Into::into), None, nulls, false)
            }
            physical => only_null_count(physical, nulls),
        }
    }

    pub fn finish(mut self) -> Result<EncodedChunk> {
        if self.uses_dictionary && !self.has_categories && !self.dictionary_pays(true) {
            self.give_up_dictionary()?;
        }
        self.end_page()?;
        let mut metadata = ColumnChunkMetaData::builder(self.column.clone())
            .set_compression(self.pages.codec())
            .set_num_values(self.entries as i64)
            .set_statistics(self.statistics())
            .set_unencoded_byte_array_data_bytes(
                self.value_type.width.is_none().then_some(self.value_bytes as i64),
            )
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
            .set_data_page_offset(0);
        if self.dictionary.len() > 0 {
            for value in self.dictionary.values() {
                push_plain(self.value_type.width.is_none(), value, value.len(), &mut self.plain);
            }
            let (data_pages, num_values) =
                (std::mem::take(&mut self.pages.bytes), self.dictionary.len() as u32);
            self.pages.write(self.plain.bytes(), |buf| Page::DictionaryPage {
                buf,
                num_values,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            })?;
            metadata = metadata
                .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
                .set_dictionary_page_offset(Some(0))
                .set_data_page_offset(self.pages.bytes.len() as i64);
            self.pages.bytes.extend(data_pages);
        }
        let metadata = metadata
            .set_total_compressed_size(self.pages.bytes.len() as i64)
            .set_total_uncompressed_size(self.pages.uncompressed_bytes as i64);
        Ok(EncodedChunk { metadata: metadata.build()?, bytes: self.pages.bytes })
    }
}

#[inline(always)]
fn push_plain(has_length: bool, source: &[u8], length: usize, out: &mut Buffer) {
    if has_length {
        out.extend(&(length as u32).to_le_bytes());
    }
    out.extend_short(source, length);
}

/// Statistics without bounds.
pub fn only_null_count(physical: Physical, nulls: Option<u64>) -> Statistics {
    match physical {
        Physical::BOOLEAN => Statistics::boolean(None, None, None, nulls, false),
        Physical::INT32 => Statistics::int32(None, None, None, nulls, false),
        Physical::INT64 => Statistics::int64(None, None, None, nulls, false),
        Physical::INT96 => Statistics::int96(None, None, None, nulls, false),
        Physical::FLOAT => Statistics::float(None, None, None, nulls, false),
        Physical::DOUBLE => Statistics::double(None, None, None, nulls, false),
        Physical::BYTE_ARRAY => Statistics::byte_array(None, None, None, nulls, false),
        Physical::FIXED_LEN_BYTE_ARRAY => {
            Statistics::fixed_len_byte_array(None, None, None, nulls, false)
        }
    }
}

/// Compressed pages, each after its header.
struct Pages {
    /// `None` stands for Snappy.
    compression: Option<Compression>,
    bytes: Vec<u8>,
    uncompressed_bytes: usize,
}

impl Pages {
    fn codec(&self) -> Codec {
        match self.compression {
            None => Codec::SNAPPY,
            Some(Compression::Gzip) => Codec::GZIP(Default::default()),
            Some(Compression::Zstd) => Codec::ZSTD(Default::default()),
        }
    }

    fn write(
        &mut self,
        uncompressed: impl AsRef<[u8]>,
        page: impl FnOnce(Bytes) -> Page,
    ) -> Result<()> {
        let content = uncompressed.as_ref();
        let compressed = match self.compression {
            None => {
                snap::raw::Encoder::new().compress_vec(content).map_err(std::io::Error::from)?
            }
            Some(Compression::Zstd) => zstd::bulk::compress(content, 1)?,
            Some(Compression::Gzip) => {
                let mut encoder =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(content)?;
                encoder.finish()?
            }
        };
        let mut out = TrackedWrite::new(&mut self.bytes);
        let page = CompressedPage::new(page(compressed.into()), content.len());
        // A huge value should not be in memory three times.
        drop(uncompressed);
        self.uncompressed_bytes +=
            SerializedPageWriter::new(&mut out).write_page(page)?.uncompressed_size;
        Ok(out.flush()?)
    }
}
