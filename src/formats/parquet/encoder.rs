//! Encodes row groups on the workers, so that the writer has only to append them.
//!
//! Where the output has just the rows of one Parquet file, its column chunks are copied as they
//! are, and only the added columns are encoded.

use std::iter::{repeat, repeat_n};
use std::sync::Arc;

use itertools::{Itertools, izip};
use parquet::file::metadata::{FileMetaData, KeyValue};
use parquet::file::properties::DEFAULT_CREATED_BY;
use parquet::schema::types::{SchemaDescriptor, Type};

use super::chunk_encoder::ChunkEncoder;
use super::footer::check_columns;
use super::input::FileSchema;
use super::joining::{self, JoinedInput};
use super::leaf_source::{CarriedRows, LeafSource, Misfit, add_stored_leaves, write_added};
use super::schema::{self, Node};
use super::value_type::ValueType;
use super::writer::{ParquetWriter, RowGroup, encoding_error};
use crate::formats::writing::{
    Appended, Block, Carried, ChunkHints, Encoder, TableSchema, TableWriter,
};
use crate::formats::{Compression, Format};
use crate::ops::{Column, DataType};
use crate::platform::text::excerpt;
use crate::runtime::{Error, Result};
use crate::storage::Output;

/// How many rows are added to a column between the places where a page may end.
const RUN_ROWS: usize = 2048;

pub(crate) struct ParquetEncoder {
    /// The carried columns, then the added ones.
    columns: Vec<Node>,
    carried_columns: usize,
    /// How many of the first columns are copied.
    copied_columns: usize,
    /// The column for the indexes that pandas has stored as ranges.
    index_column: Option<usize>,
    /// What the footer has beside the row groups.
    file: FileMetaData,
    compression: Option<Compression>,
    input_names: Vec<String>,
    has_parquet_input: bool,
}

impl ParquetEncoder {
    pub fn new(table: &TableSchema<'_>, compression: Option<Compression>) -> Result<Self> {
        let cure = "drop some, or write text with {format=csv}";
        check_columns("the result", table.carried.width + table.added.len(), cure)?;
        let mut inputs: Vec<_> = table.sources.iter().map(JoinedInput::new).collect();
        let mut names = table.distinct_names();
        names.truncate(table.carried.width);
        let mut index_column = None;
        if !table.has_same_rows {
            index_column = joining::store_indexes(&mut inputs, &mut names);
        }
        let carried = |(place, name): (_, &String)| joining::joined_column(name, place, &inputs);
        let mut columns: Vec<_> = names.iter().enumerate().map(carried).try_collect()?;
        columns.extend(table.added.iter().map(|(name, data_type)| match data_type {
            DataType::Integer => Node::leaf(name, true, ValueType::INTEGER),
            DataType::Float => Node::leaf(name, true, ValueType::DOUBLE),
            DataType::Text => Node::leaf(name, true, ValueType::TEXT),
        }));
        check_columns("the result", schema::number(&mut columns), cure)?;

        let mut fields = Vec::new();
        if let ([JoinedInput { schema: Some(file), .. }], None) = (&inputs[..], compression)
            && can_copy(file, table, &names)
        {
            fields = file.root.get_fields().to_vec();
        }
        let copied_columns = fields.len();
        for column in &columns[copied_columns..] {
            fields.push(column.to_parquet().map_err(encoding_error)?);
        }
        let root = Type::group_type_builder("schema").with_fields(fields).build();
        let schema = Arc::new(SchemaDescriptor::new(Arc::new(root.map_err(encoding_error)?)));

        let pairs = joining::joined_metadata(&columns, &inputs, table.has_same_rows)?;
        let pairs = pairs.into_iter().map(|(key, value)| KeyValue::new(key, value)).collect_vec();
        let pairs = Some(pairs).filter(|pairs| !pairs.is_empty());
        Ok(Self {
            columns,
            carried_columns: names.len(),
            copied_columns,
            index_column,
            file: FileMetaData::new(1, 0, Some(DEFAULT_CREATED_BY.into()), pairs, schema, None),
            compression,
            input_names: inputs.iter().map(|input| input.name.into()).collect(),
            has_parquet_input: inputs.iter().any(|input| input.schema.is_some()),
        })
    }

    /// The leaves that are not copied, each after its column.
    fn encoded_leaves(&self) -> impl Iterator<Item = (&Node, (&Node, &ValueType))> {
        let columns = self.columns[self.copied_columns..].iter();
        columns.flat_map(|column| repeat(column).zip(column.leaves()))
    }

    /// Prepares an empty row group for its rows, which all come from one input. Gives `None` if that
    /// no longer has the columns which were joined.
    fn start_group(&self, carried: Option<Carried<'_>>, group: &mut RowGroup) -> Option<()> {
        for (_, (leaf, value_type)) in self.encoded_leaves() {
            let column = self.file.schema_descr().column(leaf.leaves.start);
            let buffer = group.spare_buffers.pop().unwrap_or_default();
            group.encoders.push(ChunkEncoder::new(column, value_type, self.compression, buffer));
        }
        let typed = carried.and_then(|carried| carried.rows.typed.as_ref());
        if self.copied_columns > 0 {
            group.copied = typed.map(|typed| (typed.file.clone(), Arc::clone(&typed.group)));
        }
        for place in self.copied_columns..self.carried_columns {
            let column = carried.and_then(|carried| *carried.projection.get(place)?);
            let input = typed.map(|typed| &typed.file.schema).and_then(|file| match column {
                Some(column) => file.columns.get(column),
                None if self.index_column == Some(place) => Some(&file.hidden_index()?.node),
                None => None,
            });
            let (output, sources) = (&self.columns[place], &mut group.sources);
            let source = column.map_or(LeafSource::Nulls, LeafSource::Cells);
            match input {
                Some(input) => add_stored_leaves(output, input, Vec::new(), sources)?,
                None if output.is_optional => sources.extend(repeat_n(source, output.leaves.len())),
                None => return None,
            }
        }
        Some(())
    }

    fn carry(&self, rows: &CarriedRows<'_>, group: &mut RowGroup) -> Result<()> {
        let leaves = izip!(&group.sources, &mut group.encoders, self.encoded_leaves());
        for (source, chunk, (column, (leaf, _))) in leaves {
            let misfit = |part| move |value| self.misfit_error(column, part, value);
            match source {
                LeafSource::Stored(own) => rows.write_stored(own, chunk).map_err(misfit(leaf))?,
                &LeafSource::Cells(own) => {
                    rows.write_cells(own, column, chunk).map_err(misfit(column))?
                }
                LeafSource::Nulls => chunk.push_rows(repeat_n(false, rows.picked.len())),
            }
        }
        Ok(())
    }

    fn misfit_error(&self, column: &Node, part: &Node, value: Misfit) -> Error {
        let name = excerpt(column.name.as_bytes());
        let held = part.describe(part.annotations.keys().next());
        if !self.has_parquet_input {
            let problem = format!(
                "the first rows have {held} in the column \"{name}\", and {value} does not fit that type"
            );
            let cure = "give a file in place of a pipe, so that all the rows decide the type";
            return Error::input(problem).with_cure(cure);
        }
        let origins = part.origins.iter().filter_map(|&input| self.input_names.get(input));
        let origins = origins.dedup().join(" and ");
        let problem = format!(
            "the inputs' types differ in the column \"{name}\": the output needs {held} for {origins}, and {value} does not fit that type"
        );
        Error::input(problem).with_cure(joining::CURE)
    }
}

/// Whether the row groups of an output's only input can be copied, as the columns `names`.
fn can_copy(file: &FileSchema, table: &TableSchema<'_>, names: &[String]) -> bool {
    // A whole row group is then one chunk, and its added columns are in memory at once.
    let has_room = table.allows_large_chunks && !table.adds_long_text;
    let stored = file.root.get_fields();
    let keeps_names = names.iter().take(stored.len()).eq(stored.iter().map(|field| field.name()));
    file.can_be_copied && table.has_same_rows && has_room && keeps_names
}

impl Encoder for ParquetEncoder {
    fn chunk_hints(&self) -> ChunkHints {
        ChunkHints {
            format: Format::Parquet,
            has_row_groups: true,
            copies_row_groups: self.copied_columns > 0,
            carried_columns: self.carried_columns,
            row_overhead: 0,
        }
    }

    fn begin(&self, block: &mut Block) {
        block.group.clear();
    }

    fn append(
        &self,
        carried: Option<Carried<'_>>,
        columns: &[Column],
        block: &mut Block,
    ) -> Result<Appended> {
        let (group, rows) = (&mut block.group, columns.first().map_or(0, Column::len));
        if rows == 0 {
            return Ok(Appended::default());
        }
        if group.rows == 0 && self.start_group(carried, group).is_none() {
            let cure = "run again once nothing is writing to it";
            return Err(Error::input("its columns were changed during the run").with_cure(cure));
        }
        group.rows += rows;
        let has_cells = group.sources.iter().any(|source| matches!(source, LeafSource::Cells(_)));
        let is_ascii = has_cells && carried.is_some_and(|own| own.rows.text.bytes().is_ascii());
        let carries = !group.sources.is_empty();
        for run in (0..rows).step_by(RUN_ROWS).map(|start| start..rows.min(start + RUN_ROWS)) {
            if carries && let Some(Carried { rows: input, source_rows, .. }) = carried {
                let picked = run.clone().map(|row| source_rows.map_or(row, |rows| rows[row]));
                self.carry(&CarriedRows { input, picked: picked.collect(), is_ascii }, group)?;
            }
            for (column, chunk) in columns.iter().rev().zip(group.encoders.iter_mut().rev()) {
                write_added(column, run.clone(), chunk);
            }
            for chunk in &mut group.encoders {
                chunk.end_rows().map_err(encoding_error)?;
            }
        }
        Ok(Appended { is_full: group.is_full(), escaped_formulas: 0 })
    }

    fn seal(&self, block: &mut Block) -> Result<()> {
        let group = &mut block.group;
        if group.is_small() { Ok(()) } else { group.finish_chunks() }
    }

    fn writer(&self, output: Output) -> Result<Box<dyn TableWriter>> {
        Ok(Box::new(ParquetWriter::new(self.file.clone(), output)?))
    }
}
