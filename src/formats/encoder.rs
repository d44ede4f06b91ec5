//! Turns carried cells and typed columns into the bytes of any output format, on the workers.

use super::columns::Columns;
use super::names::UsedNames;
use super::parquet::{ParquetEncoder, ParquetFile, RecordBatch, RowGroup};
use super::text_encoder::TextEncoder;
use super::{Compression, Format, Rows};
use crate::ops::{Column, DataType, Field};
use crate::platform::buffer::Buffer;
use crate::runtime::{Error, Result};

/// The columns of an output: those carried from the input, then those that Muster adds.
pub(crate) struct TableSchema<'a> {
    pub carried: &'a Columns,
    /// The file whose types the carried columns keep, if it is Parquet.
    pub types_from: Option<&'a ParquetFile>,
    /// Whether every input row group is carried whole, from files with that very schema.
    pub copies_row_groups: bool,
    /// The wanted names, which get a suffix if they are taken.
    pub added: Vec<(String, DataType)>,
    pub escapes_formulas: bool,
}

impl TableSchema<'_> {
    pub fn added_columns(fields: &[Field]) -> Vec<(String, DataType)> {
        fields.iter().map(|field| (field.name.into(), field.data_type)).collect()
    }

    /// The final names of the added columns.
    pub(super) fn added_names(&self) -> Vec<String> {
        let mut used = UsedNames::new(self.carried.names.iter().flatten().map(Vec::as_slice));
        self.added.iter().map(|(name, _)| used.claim(name)).collect()
    }

    /// A distinct name for every carried column and every added one.
    pub(super) fn distinct_names(&self) -> Vec<String> {
        let added = self.added_names();
        let carried = self.carried.names.as_deref().unwrap_or_default();
        let all = carried.iter().map(Vec::as_slice).chain(added.iter().map(String::as_bytes));
        let mut names = UsedNames::new(all).distinct(carried, self.carried.width);
        names.extend(added);
        names
    }
}

/// The input's part of some output rows.
#[derive(Clone, Copy)]
pub(crate) struct Carried<'a> {
    pub rows: &'a Rows,
    /// The same rows with their types, if they come from Parquet.
    pub typed: Option<&'a RecordBatch>,
    /// For each carried column of the output, the input's column, if it has one.
    pub projection: &'a [Option<usize>],
    /// Whether the input's records are laid out as the output's, so that bare ones can be copied.
    pub is_verbatim: bool,
    /// For each output row, its input row. `None` if they are the same.
    pub source_rows: Option<&'a [usize]>,
}

/// Encoded rows on their way to a writer. Its buffers are reused.
#[derive(Default)]
pub(crate) struct Encoded {
    pub text: Buffer,
    pub row_group: Option<RowGroup>,
}

impl Encoded {
    pub fn clear(&mut self) {
        self.text.clear();
        self.row_group = None;
    }
}

pub(crate) enum Encoder {
    Text(TextEncoder, Option<Compression>),
    Parquet(ParquetEncoder),
}

impl Encoder {
    pub fn new(
        format: Format,
        compression: Option<Compression>,
        schema: &TableSchema<'_>,
    ) -> Result<Self> {
        Ok(match format {
            Format::Parquet => Self::Parquet(ParquetEncoder::new(schema, compression)?),
            _ => Self::Text(TextEncoder::new(format, schema), compression),
        })
    }

    /// An encoder for rows that carry nothing.
    pub fn of_fields(
        format: Format,
        compression: Option<Compression>,
        fields: &[Field],
    ) -> Result<Self> {
        let schema = TableSchema {
            carried: &Columns::named(Vec::new(), false),
            types_from: None,
            copies_row_groups: false,
            added: TableSchema::added_columns(fields),
            escapes_formulas: false,
        };
        Self::new(format, compression, &schema)
    }

    /// What a text file starts with. It is empty for Parquet, and if the output has no header.
    pub fn header(&self) -> Result<Encoded> {
        let mut encoded = Encoded::default();
        if let Self::Text(encoder, compression) = self {
            encoded.text.extend(encoder.header());
            // Even an empty header, since an empty file is not a valid archive.
            compression.map(|kind| compress(kind, &mut encoded.text)).transpose()?;
        }
        Ok(encoded)
    }

    /// Adds rows to `encoded`. It may be called several times before [`Self::seal`].
    pub fn append(
        &self,
        carried: Option<Carried<'_>>,
        columns: &[Column],
        encoded: &mut Encoded,
    ) -> Result<()> {
        match self {
            Self::Text(encoder, _) => encoder.append(carried, columns, &mut encoded.text),
            Self::Parquet(encoder) => encoder.append(carried, columns, &mut encoded.row_group)?,
        }
        Ok(())
    }

    /// Makes `encoded` one compressed member or one row group, ready to be written.
    pub fn seal(&self, encoded: &mut Encoded) -> Result<()> {
        match (self, &mut encoded.row_group) {
            (Self::Text(_, Some(kind)), _) if !encoded.text.is_empty() => {
                compress(*kind, &mut encoded.text)
            }
            (_, Some(row_group)) => row_group.seal(),
            _ => Ok(()),
        }
    }
}

fn compress(kind: Compression, bytes: &mut Buffer) -> Result<()> {
    kind.compress(bytes).map_err(|error| Error::io("cannot compress the output", error))
}
