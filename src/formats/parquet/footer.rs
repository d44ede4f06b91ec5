//! A file's footer, which is kept as bytes and decoded or encoded a row group at a time.
//!
//! The `parquet` crate takes ten times the room for a column chunk, and a file has one for each
//! column of each row group.

use std::ops::Range;

use parquet::errors::ParquetError;
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::reader::{ChunkReader, Length};

use super::file::SharedFile;
use super::thrift::{LIST, STRUCT, Thrift, write_varint};
use crate::runtime::{Error, Result};

/// The most leaf columns of an input or an output. Each takes memory in every thread.
pub const MAX_COLUMNS: usize = 1 << 14;
/// How many levels a schema may have. A struct takes one, and a list or a map two. The crate
/// recurses once for each, and its memory grows with their square.
const MAX_DEPTH: usize = 128;
const MAX_FOOTER_BYTES: usize = 256 << 20;
pub const MAGIC: &[u8] = b"PAR1";
/// The footer's length and the magic number, which end a file.
const TAIL_BYTES: usize = 8;

// The numbers of fields in `parquet.thrift`.
const SCHEMA: i64 = 2;
const NUM_ROWS: i64 = 3;
const ROW_GROUPS: i64 = 4;
const ENCRYPTION_ALGORITHM: i64 = 8;
const COLUMNS: i64 = 1;
const META_DATA: i64 = 3;
const BLOOM_FILTER_LENGTH: i64 = 15;
const NUM_CHILDREN: i64 = 5;

/// The footer of an input.
pub struct Footer {
    /// All but the row groups.
    pub file: FileMetaData,
    bytes: Vec<u8>,
    groups: Vec<Range<usize>>,
}

impl Footer {
    pub fn read(file: &SharedFile) -> Result<Self> {
        let name = &file.name;
        let encrypted = || {
            Error::input(format!("{name} is encrypted Parquet, which Muster does not read"))
                .with_cure("write a decrypted copy with the program that has its keys")
        };
        let tail_start = file.len().saturating_sub(TAIL_BYTES as u64);
        let tail = file.decode(|| file.get_bytes(tail_start, TAIL_BYTES))?;
        let length = match tail[..] {
            [a, b, c, d, b'P', b'A', b'R', b'1'] => u32::from_le_bytes([a, b, c, d]) as usize,
            [.., b'P', b'A', b'R', b'E'] => return Err(encrypted()),
            _ => return Err(file.damaged("it does not end with a footer")),
        };
        let unreadable = || file.damaged("its footer cannot be read");
        let start = tail_start.checked_sub(length as u64).ok_or_else(unreadable)?;
        check_length(name, length, "write it again with larger row groups, or as several files")?;
        let mut bytes = Vec::from(file.decode(|| file.get_bytes(start, length))?);
        let outline = Outline::of(&bytes).ok_or_else(unreadable)?;
        if outline.is_encrypted {
            return Err(encrypted());
        }
        if outline.depth > MAX_DEPTH {
            let problem = format!(
                "{name} has a column that is nested {} levels deep, and the limit is {MAX_DEPTH}",
                outline.depth
            );
            return Err(
                Error::input(problem).with_cure("drop that column, or store it as JSON text")
            );
        }
        check_columns(name, outline.leaves, "drop some, or store them as one list")?;
        for &header in &outline.foreign_fields {
            // The longest step from the field before gives it a number that the crate passes over.
            bytes[header] |= 0xF0;
        }
        let list = outline.group_list;
        let without_groups = [&bytes[..list.start], &[STRUCT], &bytes[list.end..]].concat();
        let metadata = file.decode(|| ParquetMetaDataReader::decode_metadata(&without_groups))?;
        Ok(Self { file: metadata.file_metadata().clone(), bytes, groups: outline.groups })
    }

    pub fn groups(&self) -> impl Iterator<Item = Result<RowGroupMetaData, ParquetError>> {
        (0..self.groups.len()).map(|index| self.group(index))
    }

    pub fn group(&self, index: usize) -> Result<RowGroupMetaData, ParquetError> {
        // The start of a footer: version 1, no schema, no rows, and a list of one row group.
        const START: [u8; 6] = [0x15, 2, 0x26, 0, 0x10 | LIST, 0x10 | STRUCT];
        let footer = [&START, &self.bytes[self.groups[index].clone()], &[0]].concat();
        let options = ParquetMetaDataOptions::new().with_schema(self.file.schema_descr_ptr());
        let metadata =
            ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options))?;
        let mut group = metadata.into_builder().take_row_groups().remove(0);
        for chunk in group.columns_mut() {
            // For parquet-mr, offset 0 means no dictionary. The crate would read pages from there.
            if chunk.dictionary_page_offset() == Some(0) {
                *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
            }
        }
        Ok(group)
    }
}

/// Fails if the table `name` has too many leaf columns.
pub fn check_columns(name: &str, columns: usize, cure: &'static str) -> Result<()> {
    if columns <= MAX_COLUMNS {
        return Ok(());
    }
    let problem =
        format!("{name} has {columns} columns, and the limit for Parquet is {MAX_COLUMNS}");
    Err(Error::input(problem).with_cure(cure))
}

fn check_length(name: &str, bytes: usize, cure: &'static str) -> Result<()> {
    if bytes <= MAX_FOOTER_BYTES {
        return Ok(());
    }
    let limit = MAX_FOOTER_BYTES >> 20;
    Err(Error::input(format!("the footer of {name} is over the limit of {limit} MiB"))
        .with_cure(cure))
}

/// The footer of an output.
pub struct FooterWriter {
    file: FileMetaData,
    /// The row groups so far, encoded.
    bytes: Vec<u8>,
    groups: u64,
    rows: u64,
}

impl FooterWriter {
    pub fn new(file: FileMetaData) -> Self {
        Self { file, bytes: Vec::new(), groups: 0, rows: 0 }
    }

    pub fn add(&mut self, group: RowGroupMetaData) -> Result<(), ParquetError> {
        self.groups += 1;
        self.rows += group.num_rows() as u64;
        let bare = FileMetaData::new(1, 0, None, None, group.schema_descr_ptr(), None);
        let (footer, outline) = encode(bare, vec![group])?;
        self.bytes.extend(&footer[outline.groups[0].clone()]);
        Ok(())
    }

    pub fn check_length(&self, name: &str) -> Result<()> {
        check_length(name, self.bytes.len(), "write several files with {parts}")
    }

    /// The end of the file.
    pub fn finish(self) -> Result<Vec<u8>, ParquetError> {
        let columns = self.file.schema_descr().num_columns();
        let (mut empty, Outline { rows, group_list, .. }) = encode(self.file, Vec::new())?;
        use_type_defined_orders(&mut empty, columns).ok_or_else(unexpected_layout)?;
        let mut start = empty[..rows.start].to_vec();
        write_varint(self.rows << 1, &mut start);
        start.extend(&empty[rows.end..group_list.start]);
        if self.groups < 15 {
            start.push((self.groups as u8) << 4 | STRUCT);
        } else {
            start.push(0xF0 | STRUCT);
            write_varint(self.groups, &mut start);
        }
        let end = &empty[group_list.end..];
        let length = (start.len() + self.bytes.len() + end.len()) as u32;
        Ok([&start, &self.bytes, end, &length.to_le_bytes(), MAGIC].concat())
    }
}

fn encode(
    file: FileMetaData,
    groups: Vec<RowGroupMetaData>,
) -> Result<(Vec<u8>, Outline), ParquetError> {
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(file, groups)).finish()?;
    bytes.truncate(bytes.len() - TAIL_BYTES);
    let outline = Outline::of(&bytes).ok_or_else(unexpected_layout)?;
    Ok((bytes, outline))
}

fn unexpected_layout() -> ParquetError {
    ParquetError::General("the footer is not laid out as expected".into())
}

/// Gives every column the sort order `TYPE_ORDER`. For floats and INT96 the crate names newer
/// ones, and a reader whose `parquet.thrift` is older than those may refuse the file.
fn use_type_defined_orders(footer: &mut [u8], columns: usize) -> Option<()> {
    // The orders are the footer's last field. Each is a union that holds an empty struct.
    const TYPE_DEFINED: u8 = 0x10 | STRUCT;
    let orders_end = footer.len() - 1;
    for order in footer[orders_end.checked_sub(3 * columns)?..orders_end].chunks_exact_mut(3) {
        match order {
            [kind @ (TYPE_DEFINED | 0x2C | 0x3C), 0, 0] => *kind = TYPE_DEFINED,
            _ => return None,
        }
    }
    Some(())
}

/// What has to be known of a footer before the crate decodes it, and where its parts are.
#[derive(Default)]
struct Outline {
    depth: usize,
    leaves: usize,
    is_encrypted: bool,
    rows: Range<usize>,
    group_list: Range<usize>,
    groups: Vec<Range<usize>>,
    /// The headers of lists that have the number which the standard has since given to
    /// `bloom_filter_length`, as in parquet-testing's `dict-page-offset-zero.parquet`. The crate
    /// fails on their type.
    foreign_fields: Vec<usize>,
}

impl Outline {
    fn of(footer: &[u8]) -> Option<Self> {
        let mut outline = Self::default();
        let place = |thrift: &Thrift<'_>| footer.len() - thrift.0.len();
        Thrift(footer).fields(|thrift, field, kind| {
            let start = place(thrift);
            match field {
                SCHEMA => outline.measure_schema(thrift)?,
                ROW_GROUPS => thrift.items(|thrift| {
                    let start = place(thrift);
                    foreign_fields(thrift, |after| outline.foreign_fields.push(place(after) - 1))?;
                    outline.groups.push(start..place(thrift));
                    Some(())
                })?,
                _ => thrift.skip(kind)?,
            }
            match field {
                NUM_ROWS => outline.rows = start..place(thrift),
                ROW_GROUPS if outline.group_list.is_empty() => {
                    outline.group_list = start..place(thrift)
                }
                ROW_GROUPS => return None,
                ENCRYPTION_ALGORITHM => outline.is_encrypted = true,
                _ => {}
            }
            Some(())
        })?;
        Some(outline)
    }

    /// A schema is its tree's nodes in depth-first order, each with its number of children.
    fn measure_schema(&mut self, thrift: &mut Thrift<'_>) -> Option<()> {
        let mut children_left = Vec::<i64>::new();
        thrift.items(|thrift| {
            let mut children = 0;
            thrift
                .field(NUM_CHILDREN, |thrift, _| thrift.integer().map(|count| children = count))?;
            while children_left.pop_if(|left| *left == 0).is_some() {}
            if let Some(left) = children_left.last_mut() {
                *left -= 1;
            }
            self.depth = self.depth.max(children_left.len());
            self.leaves += usize::from(children == 0);
            children_left.push(children);
            (children >= 0).then_some(())
        })?;
        children_left.iter().all(|&left| left == 0).then_some(())
    }
}

/// Passes over a row group, and calls `found` after the header of each foreign field.
fn foreign_fields(group: &mut Thrift<'_>, mut found: impl FnMut(&Thrift<'_>)) -> Option<()> {
    let mut chunk_metadata = |metadata: &mut Thrift<'_>, _| {
        metadata.field(BLOOM_FILTER_LENGTH, |thrift, kind| {
            if kind == LIST {
                found(thrift);
            }
            thrift.skip(kind)
        })
    };
    group.field(COLUMNS, |chunks, _| {
        chunks.items(|chunk| chunk.field(META_DATA, &mut chunk_metadata))
    })
}
