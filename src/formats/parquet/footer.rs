//! A file's footer, which is kept as bytes and decoded or encoded a row group at a time.
//!
//! The `parquet` crate takes ten times the room for a column chunk, and a file has one for each
//! column of each row group.

use std::ops::Range;

use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetMetaDataWriter, RowGroupMetaData,
};

use super::encodings::{LIST, STRUCT, Thrift, write_varint};
use super::{ParquetError, SharedFile, malformed};
use crate::runtime::{Error, Result};

/// The most leaf columns of an input or an output. Each takes memory in every thread.
pub const MAX_COLUMNS: usize = 1 << 14;
/// How many levels a schema may have. A struct takes one, and a list or a map two. The crate
/// recurses once for each, and its memory grows with their square.
const MAX_DEPTH: usize = 128;
/// The longest footer.
const MAX_BYTES: usize = 256 << 20;
pub const MAGIC: &[u8] = b"PAR1";
/// The footer's length and the magic number, which end a file.
const TAIL_BYTES: usize = 8;
const UNEXPECTED_LAYOUT: &str = "the footer is not laid out as expected";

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
    /// Where each row group is in `bytes`.
    pub groups: Vec<Range<usize>>,
}

impl Footer {
    pub fn read(file: &SharedFile) -> Result<Self> {
        let name = &file.name;
        let encrypted = || {
            Error::input(format!("{name} is encrypted Parquet, which Muster does not read"))
                .with_cure("write a decrypted copy with the program that has its keys")
        };
        let tail_start = file.length.saturating_sub(TAIL_BYTES as u64);
        let tail = file.decode(|| file.read(tail_start, TAIL_BYTES))?;
        let length = match tail[..] {
            [a, b, c, d, b'P', b'A', b'R', b'1'] => u32::from_le_bytes([a, b, c, d]) as usize,
            [.., b'P', b'A', b'R', b'E'] => return Err(encrypted()),
            _ => return Err(file.damaged("it does not end with a footer")),
        };
        let unreadable = || file.damaged("its footer cannot be read");
        let start = tail_start.checked_sub(length as u64).ok_or_else(unreadable)?;
        check_length(name, length, "write it again with larger row groups, or as several files")?;
        let mut bytes = file.decode(|| file.read(start, length))?;
        let outline = Outline::of(&bytes).ok_or_else(unreadable)?;
        if outline.is_encrypted {
            return Err(encrypted());
        }
        if outline.depth > MAX_DEPTH {
            let depth = format!("{} levels deep, and the limit is {MAX_DEPTH}", outline.depth);
            let error = Error::input(format!("{name} has a column that is nested {depth}"));
            return Err(error.with_cure("drop that column, or store it as JSON text"));
        }
        check_columns(name, outline.leaves, "drop some, or store them as one list")?;
        for &header in &outline.dremio_fields {
            // The longest step from the field before gives it a number that the crate passes over.
            bytes[header] |= 0xF0;
        }
        let list = outline.group_list;
        let without_groups = [&bytes[..list.start], &[STRUCT], &bytes[list.end..]].concat();
        let metadata = file.decode(|| ParquetMetaDataReader::decode_metadata(&without_groups))?;
        Ok(Self { file: metadata.file_metadata().clone(), bytes, groups: outline.groups })
    }

    pub fn group(&self, index: usize) -> Result<RowGroupMetaData, ParquetError> {
        // The start of a footer: version 1, no schema, no rows, and a list of one row group.
        const START: [u8; 6] = [0x15, 2, 0x26, 0, 0x10 | LIST, 0x10 | STRUCT];
        let footer = [&START, &self.bytes[self.groups[index].clone()], &[0]].concat();
        let options = ParquetMetaDataOptions::new().with_schema(self.file.schema_descr_ptr());
        let read = ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options))?;
        let mut group = read.into_builder().take_row_groups().remove(0);
        for chunk in group.columns_mut() {
            // Dremio's parquet-mr gives offset 0 to a dictionary that does not exist (ARROW-5322).
            // The `parquet` crate would look for pages at the start of the file.
            if chunk.dictionary_page_offset() == Some(0) {
                *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
            }
        }
        Ok(group)
    }
}

/// Fails if the table `name` has too many leaf columns.
pub fn check_columns(name: &str, columns: usize, cure: &'static str) -> Result<()> {
    let problem =
        || format!("{name} has {columns} columns, and the limit for Parquet is {MAX_COLUMNS}");
    if columns <= MAX_COLUMNS { Ok(()) } else { Err(Error::input(problem()).with_cure(cure)) }
}

pub fn check_length(name: &str, bytes: usize, cure: &'static str) -> Result<()> {
    let problem = || format!("the footer of {name} is over the limit of {} MiB", MAX_BYTES >> 20);
    if bytes <= MAX_BYTES { Ok(()) } else { Err(Error::input(problem()).with_cure(cure)) }
}

/// The footer of an output.
pub struct FooterWriter {
    pub file: FileMetaData,
    /// The row groups so far, encoded.
    pub bytes: Vec<u8>,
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
        let (footer, outline) = encode(ParquetMetaData::new(bare, vec![group]))?;
        self.bytes.extend(&footer[outline.groups[0].clone()]);
        Ok(())
    }

    /// The end of the file.
    pub fn finish(self) -> Result<Vec<u8>, ParquetError> {
        let columns = self.file.schema_descr().num_columns();
        let (mut empty, outline) = encode(ParquetMetaData::new(self.file, Vec::new()))?;
        use_type_defined_orders(&mut empty, columns).ok_or_else(|| malformed(UNEXPECTED_LAYOUT))?;
        let mut start = empty[..outline.rows.start].to_vec();
        write_varint(self.rows << 1, &mut start);
        start.extend(&empty[outline.rows.end..outline.group_list.start]);
        // A list's header has its length, or else 15 and the length after it.
        start.push((self.groups.min(15) as u8) << 4 | STRUCT);
        if self.groups >= 15 {
            write_varint(self.groups, &mut start);
        }
        let end = &empty[outline.group_list.end..];
        let length = (start.len() + self.bytes.len() + end.len()) as u32;
        Ok([&start, &self.bytes, end, &length.to_le_bytes(), MAGIC].concat())
    }
}

fn encode(footer: ParquetMetaData) -> Result<(Vec<u8>, Outline), ParquetError> {
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &footer).finish()?;
    bytes.truncate(bytes.len() - TAIL_BYTES);
    let outline = Outline::of(&bytes).ok_or_else(|| malformed(UNEXPECTED_LAYOUT))?;
    Ok((bytes, outline))
}

/// Gives every column the sort order `TYPE_ORDER`. The `parquet` crate writes
/// `IEEE_754_TOTAL_ORDER` for floats and `INT96_TIMESTAMP_ORDER` for INT96. A reader that is older
/// than those may refuse the file, as Polars 1.41 does: "ColumnOrder union has no variant set".
fn use_type_defined_orders(footer: &mut [u8], columns: usize) -> Option<()> {
    // The orders are the footer's last field. Each is a union that holds an empty struct.
    const TYPE_DEFINED: u8 = 0x10 | STRUCT;
    let orders_end = footer.len() - 1;
    for order in footer[orders_end.checked_sub(3 * columns)?..orders_end].chunks_exact_mut(3) {
        let [kind @ (TYPE_DEFINED | 0x2C | 0x3C), 0, 0] = order else { return None };
        *kind = TYPE_DEFINED;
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
    /// Where the headers are of a field that Dremio 3.2 adds to a column chunk's metadata, as in
    /// parquet-testing's `dict-page-offset-zero.parquet`. It is a list, with the number that the
    /// standard has since given to the integer `bloom_filter_length`. The `parquet` crate fails on it.
    dremio_fields: Vec<usize>,
}

impl Outline {
    fn of(footer: &[u8]) -> Option<Self> {
        let mut outline = Self::default();
        let place = |thrift: &Thrift<'_>| footer.len() - thrift.0.len();
        Thrift(footer).fields(|thrift, field, kind| {
            let start = place(thrift);
            match field {
                SCHEMA => outline.measure_schema(thrift)?,
                NUM_ROWS => outline.rows = thrift.skip(kind).map(|()| start..place(thrift))?,
                ROW_GROUPS if !outline.group_list.is_empty() => return None,
                ROW_GROUPS => {
                    thrift.items(|group| outline.add_group(group, footer.len()))?;
                    outline.group_list = start..place(thrift);
                }
                _ => thrift.skip(kind)?,
            }
            outline.is_encrypted |= field == ENCRYPTION_ALGORITHM;
            Some(())
        })?;
        Some(outline)
    }

    /// Passes over a row group of a footer that has `length` bytes.
    fn add_group(&mut self, group: &mut Thrift<'_>, length: usize) -> Option<()> {
        let start = length - group.0.len();
        let mut chunk_metadata = |metadata: &mut Thrift<'_>, _| {
            metadata.field(BLOOM_FILTER_LENGTH, |value, kind| {
                self.dremio_fields.extend((kind == LIST).then(|| length - value.0.len() - 1));
                value.skip(kind)
            })
        };
        group.field(COLUMNS, |chunks, _| {
            chunks.items(|chunk| chunk.field(META_DATA, &mut chunk_metadata))
        })?;
        self.groups.push(start..length - group.0.len());
        Some(())
    }

    /// A schema is its tree's nodes in depth-first order, each with its number of children.
    fn measure_schema(&mut self, thrift: &mut Thrift<'_>) -> Option<()> {
        let mut children_left = Vec::<i64>::new();
        thrift.items(|node| {
            let mut children = 0;
            node.field(NUM_CHILDREN, |value, _| value.integer().map(|count| children = count))?;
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
