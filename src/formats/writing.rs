//! What a format implements in order to be written.
//!
//! Workers turn carried cells and typed columns into blocks of bytes at the same time, through an
//! [`Encoder`]. A [`TableWriter`] then has only to append the blocks in order.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::{ColumnTypes, Columns, Escaping, Format, Rows, UsedNames, folded};
use crate::ops::{Column, DataType, Field};
use crate::platform::buffer::Buffer;
use crate::platform::text::decode;
use crate::runtime::Result;
use crate::storage::Output;

pub(crate) trait Encoder: Send + Sync {
    fn chunk_hints(&self) -> ChunkHints;

    /// Empties `block` for new rows.
    fn begin(&self, block: &mut Block);

    /// Adds rows to `block`.
    fn append(
        &self,
        carried: Option<Carried<'_>>,
        columns: &[Column],
        block: &mut Block,
    ) -> Result<Appended>;

    /// Makes `block` ready to be written, as one compressed member or one row group.
    fn seal(&self, block: &mut Block) -> Result<()>;

    /// Starts a table, or goes on with what `output` already has.
    fn writer(&self, output: Output) -> Result<Box<dyn TableWriter>>;
}

pub(crate) trait TableWriter: Send {
    /// Appends a sealed block.
    fn write(&mut self, block: &mut Block) -> Result<()>;

    /// The length from which another run could go on, if the format allows that.
    fn resumable_length(&self) -> Option<u64>;

    /// Ends the table. The output has still to be finished.
    fn close(self: Box<Self>) -> Result<Output>;
}

/// Encoded rows on their way to a writer. It is reused, for outputs of either kind.
#[derive(Default)]
pub(crate) struct Block {
    pub text: Buffer,
    #[cfg(feature = "parquet")]
    pub(super) group: super::parquet::RowGroup,
}

/// What an encoder wants of the chunks that it is given.
#[derive(Clone, Copy, Default)]
pub(crate) struct ChunkHints {
    pub format: Format,
    /// Whether a block is a row group, and so should have many thousand rows.
    pub has_row_groups: bool,
    /// Whether it copies the input's row groups, so that each chunk must be a whole one.
    pub copies_row_groups: bool,
    /// How many columns it carries.
    pub carried_columns: usize,
    /// The bytes that it adds to even an empty row, such as JSON's keys.
    pub row_overhead: usize,
}

impl ChunkHints {
    /// About how much memory a chunk of text takes together with its block.
    pub fn memory(self, text_bytes: usize) -> usize {
        // A row group has a page in the making for each column, and is written once it is large.
        const COLUMN_BYTES: usize = 32 << 10;
        const GROUP_BYTES: usize = 48 << 20;
        if !self.has_row_groups {
            return text_bytes;
        }
        2 * text_bytes + GROUP_BYTES.min(COLUMN_BYTES * self.carried_columns)
    }
}

/// What [`Encoder::append`] has to report.
#[derive(Default)]
pub(crate) struct Appended {
    /// Whether the block is now so large that it should be written.
    pub is_full: bool,
    pub escaped_formulas: u64,
}

/// The columns of an output: those carried from the inputs, then those that Muster adds.
pub(crate) struct TableSchema<'a> {
    pub carried: &'a Columns,
    /// The inputs that they come from, if the format has types.
    pub sources: &'a [CarriedSource],
    /// Whether the output has all the rows of its only source, in order and each once.
    pub has_same_rows: bool,
    /// Whether a chunk may be a whole row group, however many rows that has.
    pub allows_large_chunks: bool,
    pub added: Vec<(String, DataType)>,
    /// Whether the added columns may be many times as long as the board, as a solution is.
    pub adds_long_text: bool,
    pub escaping: Escaping,
}

/// An input of an output.
pub(crate) struct CarriedSource {
    /// Its name in messages.
    pub name: String,
    /// Columns beyond the file's own are text from the names of its folders.
    pub types: ColumnTypes,
    /// For each of its own columns, the place among the carried columns of the output.
    pub places: Vec<usize>,
}

impl CarriedSource {
    /// Equal for two inputs that add the same to an output's schema, so that one can stand for both.
    pub fn fingerprint(&self) -> u128 {
        let types = match &self.types {
            ColumnTypes::Text => String::new(),
            ColumnTypes::Json(types) => format!("{types:?}"),
            #[cfg(feature = "parquet")]
            ColumnTypes::Parquet(schema) => schema.describe_types(),
        };
        twox_hash::XxHash3_128::oneshot(format!("{:?}{types}", self.places).as_bytes())
    }
}

impl<'a> TableSchema<'a> {
    /// A schema of which nothing is known but the names.
    pub fn new(carried: &'a Columns, added: Vec<(String, DataType)>) -> Self {
        Self {
            carried,
            sources: &[],
            has_same_rows: false,
            allows_large_chunks: false,
            added,
            adds_long_text: true,
            escaping: Escaping::None,
        }
    }

    /// The schema of rows that carry nothing.
    pub fn of_fields(fields: &[Field]) -> Self {
        static NONE: LazyLock<Columns> = LazyLock::new(|| Columns::named(Vec::new()));
        Self::new(&NONE, Self::added_columns(fields))
    }

    pub fn added_columns(fields: &[Field]) -> Vec<(String, DataType)> {
        fields.iter().map(|field| (field.name.into(), field.data_type)).collect()
    }

    /// The names of the carried columns, if they have any. Muster's columns keep their own names,
    /// so one that is in their way becomes `input_NAME`.
    pub fn carried_names(&self) -> Option<Vec<Vec<u8>>> {
        let names = self.carried.names.as_ref()?;
        let added: Vec<_> = self.added.iter().map(|(name, _)| folded(name.as_bytes())).collect();
        let mut used = self.used_names(names);
        let mut names = names.clone();
        for name in names.iter_mut().filter(|name| added.contains(&folded(name))) {
            *name = used.claim_for_displaced(name).into_bytes();
        }
        Some(names)
    }

    /// The names of all the columns in JSON or Parquet, where each needs one of its own.
    pub(super) fn distinct_names(&self) -> Vec<String> {
        let carried = self.carried_names().unwrap_or_default();
        let (mut used, mut seen) = (self.used_names(&carried), HashSet::new());
        let name = |column: usize| match carried.get(column).filter(|name| !name.is_empty()) {
            Some(name) if seen.insert(name) => decode(name).into_owned(),
            Some(name) => used.claim(&decode(name)),
            None => used.claim(&format!("column_{}", column + 1)),
        };
        let added = self.added.iter().map(|(name, _)| name.clone());
        (0..self.carried.width).map(name).chain(added).collect()
    }

    fn used_names(&self, carried: &[Vec<u8>]) -> UsedNames {
        let added = self.added.iter().map(|(name, _)| name.as_bytes());
        let carried = carried.iter().chain(&self.carried.partition_keys);
        UsedNames::new(carried.map(Vec::as_slice).chain(added))
    }
}

/// The input's part of some output rows.
#[derive(Clone, Copy)]
pub(crate) struct Carried<'a> {
    pub rows: &'a Rows,
    /// For each carried column of the output, the input's column, if it has one.
    pub projection: &'a [Option<usize>],
    /// For each output row, its input row. `None` if they are the same.
    pub source_rows: Option<&'a [usize]>,
}
