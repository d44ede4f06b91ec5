//! The bytes of a file, the pages of a column chunk, and how those are shared out among slices of
//! its rows.
//!
//! A page is decompressed once, by whoever needs it first, and freed with the last slice that has it.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::encodings::{HybridDecoder, Thrift, bit_width, encode_hybrid};
use super::entries::Values;
use super::panics::catch_decoder_panic;
use super::{ParquetError, Result, malformed, over_limit};
use crate::platform::files::read_exact_at;
use crate::platform::text::printable;
use crate::runtime::{Error, lock};

/// Enough for a page header, unless it has long statistics.
const HEADER_BYTES: usize = 256;
/// A value is held in its page, in the output's dictionary, and before and after compression.
const COPIES_OF_A_VALUE: usize = 4;

// `PageType` in `parquet.thrift`.
const DATA_PAGE: i64 = 0;
const DICTIONARY_PAGE: i64 = 2;
const DATA_PAGE_V2: i64 = 3;

/// A file that many threads read by position. The crate's own reader shares one file offset.
#[derive(Clone)]
pub struct SharedFile {
    pub name: Arc<str>,
    pub length: u64,
    pub file: Arc<File>,
}

impl SharedFile {
    pub fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        if offset.saturating_add(length as u64) > self.length {
            return Err(malformed("a page lies beyond the end of the file"));
        }
        let mut bytes = vec![0; length];
        read_exact_at(&self.file, &mut bytes, offset)?;
        Ok(bytes)
    }

    pub fn damaged(&self, cause: &str) -> Error {
        let (name, why) = (&self.name, printable(cause));
        let problem = format!("{name} is a truncated, damaged or unsupported Parquet file ({why})");
        Error::input(problem).with_cure("fetch or write the file again")
    }

    /// Runs a step of the decoder, which may panic on damaged data, and names the file if it fails.
    pub fn decode<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T, Error> {
        let cause = match catch_decoder_panic(step) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(ParquetError::External(cause))) => cause,
            Some(Err(ParquetError::General(cause))) => cause.into(),
            Some(Err(error)) => error.into(),
            None => "the decoder gave up".into(),
        };
        // Decompressors report damage as `io::Error`s too, but those have no code.
        if let Some(code) = cause.downcast_ref().and_then(io::Error::raw_os_error) {
            let error = io::Error::from_raw_os_error(code);
            return Err(Error::io(format!("cannot read {}", self.name), error));
        }
        Err(match cause.downcast::<Error>() {
            Ok(limit) => limit.at(&self.name),
            Err(cause) => self.damaged(&cause.to_string()),
        })
    }
}

/// A page in the file, as its header describes it.
#[derive(Default)]
pub struct StoredPage {
    /// With its header.
    place: Range<u64>,
    kind: i64,
    uncompressed_bytes: usize,
    compressed_bytes: usize,
    /// Values and nulls.
    entries: usize,
    /// Only version 2 pages tell.
    rows: Option<usize>,
    decoded: Mutex<Option<DataPage>>,
}

/// A decompressed data page, divided into its parts.
#[derive(Clone)]
pub struct DataPage {
    pub entries: usize,
    pub repetitions: HybridDecoder,
    pub definitions: HybridDecoder,
    pub encoding: Encoding,
    pub values: Bytes,
}

/// What the slices of a column chunk share.
pub struct ColumnChunk {
    pub column: ColumnDescPtr,
    file: SharedFile,
    codec: CompressionCodec,
    dictionary_page: Option<StoredPage>,
    dictionary: Mutex<Option<Arc<Values>>>,
}

/// Some pages of a column chunk.
pub struct Pages {
    pub chunk: Arc<ColumnChunk>,
    pub pages: VecDeque<Arc<StoredPage>>,
    /// How many rows that start in the first page belong to earlier slices. `None` at the start.
    pub rows_before: Option<usize>,
}

impl StoredPage {
    /// The page that starts these bytes of the file.
    fn at(file: &SharedFile, rest: Range<u64>) -> Result<Self> {
        let (mut length, most) = (HEADER_BYTES, (rest.end - rest.start) as usize);
        loop {
            let bytes = file.read(rest.start, length.min(most))?;
            let (mut thrift, mut page) = (Thrift(&bytes), Self::default());
            if page.parse_header(&mut thrift).is_some() {
                let stored = bytes.len() - thrift.0.len() + page.compressed_bytes;
                if stored > most {
                    return Err(malformed("a page lies beyond the end of its column"));
                }
                return Ok(Self { place: rest.start..rest.start + stored as u64, ..page });
            }
            // Its statistics may have two whole values.
            if length >= most || length >= 64 << 20 {
                return Err(malformed("a page's header cannot be read"));
            }
            length *= 8;
        }
    }

    /// Reads `PageHeader` of `parquet.thrift`.
    fn parse_header(&mut self, thrift: &mut Thrift<'_>) -> Option<()> {
        let count = |value: &mut Thrift<'_>| i32::try_from(value.integer()?).ok()?.try_into().ok();
        thrift.fields(|thrift, field, kind| match field {
            1 => thrift.integer().map(|kind| self.kind = kind),
            2 => count(thrift).map(|bytes| self.uncompressed_bytes = bytes),
            3 => count(thrift).map(|bytes| self.compressed_bytes = bytes),
            // The headers of version 1 pages, of dictionaries, and of version 2 pages.
            5 | 7 | 8 => thrift.fields(|thrift, inner, kind| match (field, inner) {
                (_, 1) => count(thrift).map(|entries| self.entries = entries),
                (8, 3) => count(thrift).map(|rows| self.rows = Some(rows)),
                _ => thrift.skip(kind),
            }),
            _ => thrift.skip(kind),
        })
    }

    /// About how much memory it takes to read it and to write one of its values.
    fn memory(&self) -> usize {
        let value_bytes = self.uncompressed_bytes / self.entries.max(1);
        self.uncompressed_bytes + (COPIES_OF_A_VALUE - 1) * value_bytes
    }
}

impl ColumnChunk {
    /// The crate is shown the page as a whole column chunk.
    fn decompress(&self, page: &StoredPage) -> Result<Page> {
        check_memory(page.memory().max(page.uncompressed_bytes + page.compressed_bytes))?;
        let length = page.place.end - page.place.start;
        let stored = Bytes::from(self.file.read(page.place.start, length as usize)?);
        let alone = ColumnChunkMetaData::builder(self.column.clone())
            .set_compression_codec(self.codec)
            .set_total_compressed_size(length as i64);
        let mut reader = SerializedPageReader::new(stored.into(), &alone.build()?, 0, None)?;
        reader.get_next_page()?.ok_or_else(|| malformed("a page is missing"))
    }

    pub fn dictionary(&self) -> Result<Option<Arc<Values>>> {
        let mut dictionary = lock(&self.dictionary);
        if let (None, Some(page)) = (&*dictionary, &self.dictionary_page) {
            let (page, mut values) = (self.decompress(page)?, Values::new(&self.column));
            if !matches!(page.encoding(), Encoding::PLAIN | Encoding::PLAIN_DICTIONARY) {
                return Err(malformed("a dictionary has an unknown encoding"));
            }
            values.extend_plain(&mut page.buffer().clone(), page.num_values() as usize)?;
            *dictionary = Some(Arc::new(values));
        }
        Ok(dictionary.clone())
    }

    pub fn data(&self, page: &StoredPage) -> Result<DataPage> {
        let mut decoded = lock(&page.decoded);
        let data = decoded.take().map_or_else(|| self.divide(self.decompress(page)?), Ok)?;
        Ok(decoded.insert(data).clone())
    }

    fn divide(&self, page: Page) -> Result<DataPage> {
        let (mut values, entries) = (page.buffer().clone(), page.num_values() as usize);
        let widths = [self.column.max_rep_level(), self.column.max_def_level()];
        let [repetition_bits, definition_bits] = widths.map(|max| bit_width(max as u32));
        let [repetitions, definitions] = match page {
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => [
                v1_levels(&mut values, rep_level_encoding, repetition_bits, entries)?,
                v1_levels(&mut values, def_level_encoding, definition_bits, entries)?,
            ],
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => [
                split_off(&mut values, rep_levels_byte_len as usize)?,
                split_off(&mut values, def_levels_byte_len as usize)?,
            ],
            Page::DictionaryPage { .. } => return Err(malformed("a column has two dictionaries")),
        };
        let repetitions = HybridDecoder::new(repetitions, repetition_bits);
        let definitions = HybridDecoder::new(definitions, definition_bits);
        Ok(DataPage { entries, repetitions, definitions, encoding: page.encoding(), values })
    }

    /// How many rows start in a page. Only its levels tell that of a version 1 page of lists.
    fn rows_in(&self, page: &StoredPage) -> Result<usize> {
        match page.rows {
            _ if self.column.max_rep_level() == 0 => Ok(page.entries),
            Some(rows) => Ok(rows),
            None => self.data(page)?.repetitions.count(page.entries, 0),
        }
    }
}

/// Fails if so many bytes cannot be had, since the crate's decoders would abort.
pub fn check_memory(bytes: usize) -> Result<()> {
    const ALWAYS_THERE: usize = 16 << 20;
    let mut probe = Vec::<u8>::new();
    let fits = bytes <= ALWAYS_THERE || probe.try_reserve_exact(bytes).is_ok();
    // Otherwise the compiler may leave the allocation out.
    std::hint::black_box(probe);
    let size = bytes >> 20;
    let problem = || format!("its pages need {size} MiB at once, and are too large for the memory");
    let cure = "drop its largest columns, write it with smaller pages, or allow more memory";
    if fits { Ok(()) } else { Err(over_limit(problem(), cure)) }
}

fn split_off(bytes: &mut Bytes, length: usize) -> Result<Bytes> {
    let front = (length <= bytes.len()).then(|| bytes.split_to(length));
    front.ok_or_else(|| malformed("a page is shorter than its levels"))
}

/// Takes the levels off the start of a version 1 page, in the hybrid encoding.
fn v1_levels(page: &mut Bytes, encoding: Encoding, bits: u32, count: usize) -> Result<Bytes> {
    match encoding {
        _ if bits == 0 => Ok(Bytes::new()),
        Encoding::RLE => {
            let length = split_off(page, size_of::<u32>())?.get_u32_le();
            split_off(page, length as usize)
        }
        #[expect(deprecated, reason = "old files have it")]
        Encoding::BIT_PACKED => {
            // Unlike the hybrid, this packs from the highest bit down.
            let (width, mut hybrid) = (bits as usize, Vec::new());
            let packed = split_off(page, (count * width).div_ceil(8))?;
            let bit = |place: usize| packed[place / 8] >> (7 - place % 8) & 1;
            let level =
                |index| (0..width).fold(0, |level, own| level << 1 | bit(index * width + own));
            encode_hybrid(&Vec::from_iter((0..count).map(level)), bits, &mut hybrid);
            Ok(hybrid.into())
        }
        _ => Err(malformed("a page's levels have an unknown encoding")),
    }
}

impl Pages {
    /// The pages of a column chunk, from its row `first_row` on. Mostly just their headers are read.
    pub fn open(file: &SharedFile, metadata: &ColumnChunkMetaData, first_row: u64) -> Result<Self> {
        let mut rest = byte_range(metadata)?;
        let (mut pages, mut dictionary_page) = (VecDeque::new(), None);
        while !rest.is_empty() {
            let page = StoredPage::at(file, rest.clone())?;
            rest.start = page.place.end;
            match page.kind {
                DICTIONARY_PAGE if dictionary_page.is_none() => dictionary_page = Some(page),
                DATA_PAGE | DATA_PAGE_V2 | DICTIONARY_PAGE => pages.push_back(Arc::new(page)),
                _ => {}
            }
        }
        let (column, codec) = (metadata.column_descr_ptr(), metadata.compression_codec());
        let (file, dictionary) = (file.clone(), Mutex::default());
        let chunk = Arc::new(ColumnChunk { column, file, codec, dictionary_page, dictionary });
        let mut pages = Self { chunk, pages, rows_before: None };
        if first_row > 0 {
            pages.pass_over(first_row as usize, drop)?;
        }
        Ok(pages)
    }

    /// Takes off the pages of the next `rows` rows. A page that has later rows too is in both.
    pub fn split_off(&mut self, rows: usize) -> Result<Self> {
        let (rows_before, mut pages) = (self.rows_before, VecDeque::new());
        self.pass_over(rows, |page| pages.push_back(page))?;
        // A list may go on in the next page, even if no more of these rows start there.
        if self.rows_before > Some(0) || self.chunk.column.max_rep_level() > 0 {
            pages.extend(self.pages.front().cloned());
        }
        Ok(Self { chunk: Arc::clone(&self.chunk), pages, rows_before })
    }

    /// Hands to `take` each page before the one in which the row after `rows` rows starts.
    fn pass_over(&mut self, rows: usize, mut take: impl FnMut(Arc<StoredPage>)) -> Result<()> {
        let left = self.rows_before.get_or_insert(0);
        *left += rows;
        while let Some(page) = self.pages.front()
            && let Some(after) = left.checked_sub(self.chunk.rows_in(page)?)
        {
            self.pages.pop_front().map(&mut take);
            *left = after;
        }
        Ok(())
    }

    /// About how much memory a reader of them takes at once, beyond what earlier slices do.
    pub fn memory(&self) -> usize {
        let own = self.pages.iter().skip(usize::from(self.rows_before > Some(0)));
        let largest = own.map(|page| page.memory()).max().unwrap_or(0);
        let dictionary = self.chunk.dictionary_page.as_ref().map_or(0, StoredPage::memory);
        if self.rows_before.is_none() { largest + dictionary } else { largest }
    }
}

/// Where a column chunk is in its file.
pub fn byte_range(chunk: &ColumnChunkMetaData) -> Result<Range<u64>> {
    let start = u64::try_from(chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()))?;
    Ok(start..start + u64::try_from(chunk.compressed_size())?)
}

/// A version 1 data page, whose levels are in the hybrid encoding if it has any.
pub fn data_page(buf: Bytes, num_values: u32, encoding: Encoding) -> Page {
    let (def_level_encoding, rep_level_encoding, statistics) = (Encoding::RLE, Encoding::RLE, None);
    Page::DataPage { buf, num_values, encoding, def_level_encoding, rep_level_encoding, statistics }
}
