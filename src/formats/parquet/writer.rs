//! Appends row groups to a Parquet file. Those that are too small to stand alone are joined.

use std::sync::Arc;

use itertools::Itertools;
use parquet::basic::{ColumnOrder, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, RowGroupMetaData};

use super::chunk_encoder::{ChunkEncoder, EncodedChunk, statistics};
use super::footer::{FooterWriter, MAGIC, check_length};
use super::joining::LeafSource;
use super::pages::byte_range;
use super::{ParquetError, ParquetFile, encoding_error};
use crate::formats::{Block, TableWriter};
use crate::runtime::{Error, Result};
use crate::storage::Output;

/// A row group is written before its chunk goes on if it takes this much memory here, or would
/// take that much in a reader.
const FULL_GROUP_BYTES: usize = 32 << 20;
const FULL_GROUP_VALUE_BYTES: usize = 256 << 20;
/// With less than this in each column, a row group is not worth its room in the footer.
const SMALL_COLUMN_BYTES: usize = 4 << 10;
/// Small row groups are joined up to this many rows.
const JOINED_ROWS: usize = 1 << 17;
/// Bytes go to the output in pieces of about this size.
const PIECE_BYTES: usize = 1 << 18;

/// A row group that is being encoded, or is ready to be written.
#[derive(Default)]
pub(crate) struct RowGroup {
    /// The input row group whose column chunks come first.
    pub(super) copied: Option<(ParquetFile, Arc<RowGroupMetaData>)>,
    pub(super) rows: usize,
    /// One for each of the first encoders, which are those of the carried columns.
    pub(super) sources: Vec<LeafSource>,
    /// They become `chunks`, unless the row group is small.
    pub(super) encoders: Vec<ChunkEncoder>,
    chunks: Vec<EncodedChunk>,
    /// The emptied buffers of the last chunks, the first column's last. Fresh memory is slow.
    pub(super) spare_buffers: Vec<Vec<u8>>,
}

impl RowGroup {
    pub(super) fn clear(&mut self) {
        const MAX_SPARE_BYTES: usize = 8 << 20;
        let mut spare_buffers = std::mem::take(&mut self.spare_buffers);
        spare_buffers.extend(self.chunks.drain(..).rev().map(|chunk| chunk.bytes));
        spare_buffers.iter_mut().for_each(Vec::clear);
        if spare_buffers.iter().map(Vec::capacity).sum::<usize>() > MAX_SPARE_BYTES {
            spare_buffers.clear();
        }
        *self = Self { spare_buffers, ..Self::default() };
    }

    fn total(&self, size: fn(&ChunkEncoder) -> usize) -> usize {
        self.encoders.iter().map(size).sum()
    }

    pub(super) fn is_full(&self) -> bool {
        let is_large = self.total(ChunkEncoder::memory) >= FULL_GROUP_BYTES
            || self.total(|encoder| encoder.value_bytes) >= FULL_GROUP_VALUE_BYTES;
        is_large && self.copied.is_none()
    }

    /// Whether the writer should join it with its neighbours.
    pub(super) fn is_small(&self) -> bool {
        self.copied.is_none()
            && self.encoders.iter().all(ChunkEncoder::can_be_joined)
            && self.total(ChunkEncoder::memory) < SMALL_COLUMN_BYTES * self.encoders.len()
    }

    pub(super) fn finish_chunks(&mut self) -> Result<()> {
        let chunks = self.encoders.drain(..).map(ChunkEncoder::finish);
        chunks.process_results(|chunks| self.chunks.extend(chunks)).map_err(encoding_error)
    }

    /// Adds the rows of a small row group.
    fn join(&mut self, small: &mut Self) -> Result<()> {
        self.rows += small.rows;
        if self.encoders.is_empty() {
            self.encoders = std::mem::take(&mut small.encoders);
        }
        let mut pairs = self.encoders.iter_mut().zip(&small.encoders);
        pairs.try_for_each(|(own, other)| own.extend(other)).map_err(encoding_error)
    }
}

pub struct ParquetWriter {
    output: Output,
    /// The bytes that are yet to go to `output`.
    piece: Vec<u8>,
    footer: FooterWriter,
    /// The small row groups since the last one that was written.
    joined: RowGroup,
}

impl ParquetWriter {
    pub fn new(file: FileMetaData, output: Output) -> Result<Self> {
        if output.is_terminal() {
            return Err(Error::options("Parquet is not written to a terminal")
                .with_cure("name a file, as in {output=results.parquet}"));
        }
        let footer = FooterWriter::new(file);
        Ok(Self { output, piece: MAGIC.into(), footer, joined: RowGroup::default() })
    }

    fn offset(&self) -> i64 {
        self.output.length() as i64 + self.piece.len() as i64
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        if self.piece.len() + bytes.len() < PIECE_BYTES {
            self.piece.extend(bytes);
            return Ok(());
        }
        self.output.write(&self.piece)?;
        self.piece.clear();
        self.output.write(bytes)
    }

    /// Writes a row group whose chunks are finished.
    fn append(&mut self, group: &RowGroup) -> Result<()> {
        let (start, mut chunks) = (self.offset(), Vec::new());
        if let Some((ParquetFile { bytes, footer, .. }, copied)) = &group.copied {
            for (leaf, chunk) in copied.columns().iter().enumerate() {
                let (order, offset) = (footer.file.column_order(leaf), self.offset());
                let has_type_order = matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_));
                let place = bytes.decode(|| byte_range(chunk))?;
                chunks.push(bytes.decode(|| moved(chunk, offset, has_type_order))?);
                for offset in place.clone().step_by(PIECE_BYTES) {
                    let length = (place.end - offset).min(PIECE_BYTES as u64) as usize;
                    self.put(&bytes.decode(|| bytes.read(offset, length))?)?;
                }
            }
        }
        for EncodedChunk { bytes, metadata } in &group.chunks {
            chunks.push(moved(metadata, self.offset(), true).map_err(encoding_error)?);
            self.put(bytes)?;
        }
        let sizes = chunks.iter().map(ColumnChunkMetaData::uncompressed_size);
        let metadata = RowGroupMetaData::builder(self.footer.file.schema_descr_ptr())
            .set_num_rows(group.rows as i64)
            .set_total_byte_size(sizes.fold(0, i64::saturating_add))
            .set_file_offset(start)
            .set_column_metadata(chunks);
        metadata.build().and_then(|metadata| self.footer.add(metadata)).map_err(encoding_error)?;
        check_length(&self.output.name, self.footer.bytes.len(), "write several files with {parts}")
    }

    fn append_joined(&mut self) -> Result<()> {
        let mut joined = std::mem::take(&mut self.joined);
        joined.finish_chunks()?;
        if joined.rows == 0 { Ok(()) } else { self.append(&joined) }
    }
}

/// The metadata of a chunk that now starts at `offset`, without the indexes that stay behind. It
/// keeps its bounds only if they are in the order that the output declares: that of their type.
fn moved(
    chunk: &ColumnChunkMetaData,
    offset: i64,
    has_type_order: bool,
) -> Result<ColumnChunkMetaData, ParquetError> {
    let dictionary = chunk.dictionary_page_offset();
    let dictionary_bytes = dictionary.map_or(0, |start| chunk.data_page_offset() - start);
    let mut moved = ColumnChunkMetaData::builder(chunk.column_descr_ptr())
        .set_compression_codec(chunk.compression_codec())
        .set_encodings_mask(*chunk.encodings_mask())
        .set_num_values(chunk.num_values())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_unencoded_byte_array_data_bytes(chunk.unencoded_byte_array_data_bytes())
        .set_dictionary_page_offset(dictionary.and(Some(offset)))
        .set_data_page_offset(offset + dictionary_bytes);
    if let Some(own) = chunk.statistics() {
        let is_int96 = chunk.column_type() == Physical::INT96;
        let is_sound = has_type_order && !is_int96 && !own.is_min_max_deprecated();
        let kept = if is_sound { own.clone() } else { statistics(None, own.null_count_opt()) };
        moved = moved.set_statistics(kept);
    }
    if let Some(statistics) = chunk.geo_statistics() {
        moved = moved.set_geo_statistics(Box::new(statistics.clone()));
    }
    moved.build()
}

impl TableWriter for ParquetWriter {
    fn write(&mut self, block: &mut Block) -> Result<()> {
        let group = &mut block.group;
        if group.chunks.is_empty() {
            self.joined.join(group)?;
            if self.joined.rows >= JOINED_ROWS || self.joined.is_full() {
                self.append_joined()?;
            }
        } else {
            self.append_joined()?;
            self.append(group)?;
        }
        group.clear();
        Ok(())
    }

    fn resumable_length(&self) -> Option<u64> {
        None
    }

    fn close(mut self: Box<Self>) -> Result<Output> {
        self.append_joined()?;
        self.output.write(&self.piece)?;
        self.output.write(&self.footer.finish().map_err(encoding_error)?)?;
        Ok(self.output)
    }
}
