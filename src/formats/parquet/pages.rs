//! The pages of a column chunk, and how they are shared out among slices of its rows.
//!
//! A page is decompressed once, by whoever needs it first, and freed with the last slice that has it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::{Page, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::batch::Values;
use super::file::{HEADER_BYTES, SharedFile, malformed};
use super::rle;
use super::thrift::Thrift;
use crate::runtime::{Error, lock};

/// A value is held in its page, in the output's dictionary, and before and after compression.
const COPIES_OF_A_VALUE: usize = 4;

/// A page in the file.
pub struct StoredPage {
    /// With its header.
    place: Range<u64>,
    header: Header,
    decoded: Mutex<Option<DataPage>>,
}

#[derive(Default)]
struct Header {
    kind: i64,
    uncompressed_bytes: usize,
    compressed_bytes: usize,
    /// Values and nulls.
    entries: usize,
    /// Only version 2 pages tell.
    rows: Option<usize>,
}

/// A decompressed data page, divided into its parts.
#[derive(Clone)]
pub struct DataPage {
    pub entries: usize,
    pub repetitions: rle::Decoder,
    pub definitions: rle::Decoder,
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

impl Header {
    const DATA: i64 = 0;
    const DICTIONARY: i64 = 2;
    const DATA_V2: i64 = 3;

    /// Reads `PageHeader` of `parquet.thrift`.
    fn parse(thrift: &mut Thrift<'_>) -> Option<Self> {
        let count =
            |thrift: &mut Thrift<'_>| usize::try_from(i32::try_from(thrift.integer()?).ok()?).ok();
        let mut header = Self::default();
        thrift.fields(|thrift, field, kind| {
            match field {
                1 => header.kind = thrift.integer()?,
                2 => header.uncompressed_bytes = count(thrift)?,
                3 => header.compressed_bytes = count(thrift)?,
                // The headers of version 1 pages, of dictionaries, and of version 2 pages.
                5 | 7 | 8 => thrift.fields(|thrift, inner, kind| {
                    match (field, inner) {
                        (_, 1) => header.entries = count(thrift)?,
                        (8, 3) => header.rows = Some(count(thrift)?),
                        _ => thrift.skip(kind)?,
                    }
                    Some(())
                })?,
                _ => thrift.skip(kind)?,
            }
            Some(())
        })?;
        Some(header)
    }
}

impl StoredPage {
    /// The page that starts these bytes of the file.
    fn at(file: &SharedFile, rest: Range<u64>) -> Result<Self> {
        let (mut length, most) = (HEADER_BYTES, (rest.end - rest.start) as usize);
        loop {
            let bytes = file.get_bytes(rest.start, length.min(most))?;
            let mut thrift = Thrift(&bytes);
            if let Some(header) = Header::parse(&mut thrift) {
                let stored = bytes.len() - thrift.0.len() + header.compressed_bytes;
                if stored > most {
                    return Err(malformed("a page lies beyond the end of its column"));
                }
                let place = rest.start..rest.start + stored as u64;
                return Ok(Self { place, header, decoded: Mutex::default() });
            }
            // Its statistics may have two whole values.
            if length >= most || length >= 64 << 20 {
                return Err(malformed("a page's header cannot be read"));
            }
            length *= 8;
        }
    }

    /// About how much memory it takes to read it and to write one of its values.
    fn memory(&self) -> usize {
        let Header { uncompressed_bytes, entries, .. } = self.header;
        uncompressed_bytes + (COPIES_OF_A_VALUE - 1) * (uncompressed_bytes / entries.max(1))
    }
}

impl ColumnChunk {
    fn decompress(&self, page: &StoredPage) -> Result<Page> {
        check_memory(
            page.memory().max(page.header.uncompressed_bytes + page.header.compressed_bytes),
        )?;
        let alone = ColumnChunkMetaData::builder(self.column.clone())
            .set_compression_codec(self.codec)
            .set_data_page_offset(page.place.start as i64)
            .set_total_compressed_size((page.place.end - page.place.start) as i64);
        let mut reader =
            SerializedPageReader::new(Arc::new(self.file.clone()), &alone.build()?, 0, None)?;
        reader.get_next_page()?.ok_or_else(|| malformed("a page is missing"))
    }

    pub fn dictionary(&self) -> Result<Option<Arc<Values>>> {
        let mut dictionary = lock(&self.dictionary);
        if let (None, Some(page)) = (&*dictionary, &self.dictionary_page) {
            let Page::DictionaryPage {
                mut buf,
                num_values,
                encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY,
                ..
            } = self.decompress(page)?
            else {
                return Err(malformed("a dictionary has an unknown encoding"));
            };
            let mut values = Values::new(&self.column);
            values.extend_plain(&mut buf, num_values as usize)?;
            *dictionary = Some(Arc::new(values));
        }
        Ok(dictionary.clone())
    }

    pub fn data(&self, page: &StoredPage) -> Result<DataPage> {
        let mut decoded = lock(&page.decoded);
        match &*decoded {
            Some(data) => Ok(data.clone()),
            None => Ok(decoded.insert(self.divide(self.decompress(page)?)?).clone()),
        }
    }

    fn divide(&self, page: Page) -> Result<DataPage> {
        let (mut values, entries) = (page.buffer().clone(), page.num_values() as usize);
        let widths = [self.column.max_rep_level(), self.column.max_def_level()];
        let [repetition_bits, definition_bits] = widths.map(|max| rle::bit_width(max as u32));
        let [repetitions, definitions] = match page {
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => [
                version_1_levels(&mut values, rep_level_encoding, repetition_bits, entries)?,
                version_1_levels(&mut values, def_level_encoding, definition_bits, entries)?,
            ],
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => [
                split_off(&mut values, rep_levels_byte_len as usize)?,
                split_off(&mut values, def_levels_byte_len as usize)?,
            ],
            Page::DictionaryPage { .. } => return Err(malformed("a column has two dictionaries")),
        };
        Ok(DataPage {
            entries,
            repetitions: rle::Decoder::new(repetitions, repetition_bits),
            definitions: rle::Decoder::new(definitions, definition_bits),
            encoding: page.encoding(),
            values,
        })
    }

    /// How many rows start in a page. Only its levels tell that of a version 1 page of lists.
    fn rows_in(&self, page: &StoredPage) -> Result<usize> {
        match page.header.rows {
            _ if self.column.max_rep_level() == 0 => Ok(page.header.entries),
            Some(rows) => Ok(rows),
            None => self.data(page)?.repetitions.count(page.header.entries, 0),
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
    if fits {
        return Ok(());
    }
    let error = Error::input(format!(
        "its pages need {} MiB at once, and are too large for the memory",
        bytes >> 20
    ));
    let cure = "drop its largest columns, write it with smaller pages, or allow more memory";
    Err(ParquetError::External(Box::new(error.with_cure(cure))))
}

fn split_off(bytes: &mut Bytes, length: usize) -> Result<Bytes> {
    if length > bytes.len() {
        return Err(malformed("a page is shorter than its levels"));
    }
    Ok(bytes.split_to(length))
}

/// Takes the levels off the start of a version 1 page, in the hybrid encoding.
fn version_1_levels(
    page: &mut Bytes,
    encoding: Encoding,
    bits: u32,
    count: usize,
) -> Result<Bytes> {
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
            rle::encode(&Vec::from_iter((0..count).map(level)), bits, &mut hybrid);
            Ok(hybrid.into())
        }
        _ => Err(malformed("a page's levels have an unknown encoding")),
    }
}

impl Pages {
    /// All the pages of a column chunk. Only their headers are read.
    pub fn open(file: &SharedFile, metadata: &ColumnChunkMetaData) -> Result<Self> {
        let mut rest = byte_range(metadata)?;
        let (mut pages, mut dictionary_page) = (VecDeque::new(), None);
        while !rest.is_empty() {
            let page = StoredPage::at(file, rest.clone())?;
            rest.start = page.place.end;
            match page.header.kind {
                Header::DICTIONARY if dictionary_page.is_none() => dictionary_page = Some(page),
                Header::DATA | Header::DATA_V2 | Header::DICTIONARY => {
                    pages.push_back(Arc::new(page))
                }
                _ => {}
            }
        }
        let chunk = ColumnChunk {
            column: metadata.column_descr_ptr(),
            file: file.clone(),
            codec: metadata.compression_codec(),
            dictionary_page,
            dictionary: Mutex::default(),
        };
        Ok(Self { chunk: Arc::new(chunk), pages, rows_before: None })
    }

    /// Takes off the pages of the next `rows` rows. A page that has later rows too is in both.
    pub fn split_off(&mut self, rows: usize) -> Result<Self> {
        let (rows_before, mut pages) = (self.rows_before, VecDeque::new());
        let rows_taken = self.pass_over(rows, |page| pages.push_back(page))?;
        // A list may go on in the next page, even if no more of these rows start there.
        if rows_taken > 0 || self.chunk.column.max_rep_level() > 0 {
            pages.extend(self.pages.front().cloned());
        }
        Ok(Self { chunk: Arc::clone(&self.chunk), pages, rows_before })
    }

    /// Hands to `take` each page before the one in which the row after `rows` rows starts. Returns
    /// how many rows start before it in that page.
    pub fn pass_over(
        &mut self,
        rows: usize,
        mut take: impl FnMut(Arc<StoredPage>),
    ) -> Result<usize> {
        let mut left = self.rows_before.unwrap_or(0) + rows;
        while let Some(page) = self.pages.front() {
            let Some(after) = left.checked_sub(self.chunk.rows_in(page)?) else { break };
            self.pages.pop_front().map(&mut take);
            left = after;
        }
        self.rows_before = Some(left);
        Ok(left)
    }

    /// About how much memory a reader of them takes at once, beyond what earlier slices do.
    pub fn memory(&self) -> usize {
        let is_first = self.rows_before.is_none();
        let own = self.pages.iter().skip(usize::from(self.rows_before > Some(0)));
        let largest = own.map(|page| page.memory()).max().unwrap_or(0);
        match &self.chunk.dictionary_page {
            Some(dictionary) if is_first => largest + dictionary.memory(),
            _ => largest,
        }
    }
}

/// Where a column chunk is in its file.
pub fn byte_range(chunk: &ColumnChunkMetaData) -> Result<Range<u64>> {
    let start = u64::try_from(chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()))?;
    Ok(start..start + u64::try_from(chunk.compressed_size())?)
}
