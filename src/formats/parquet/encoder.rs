//! Encodes row groups on the workers, so that the writer has only to append them.
//!
//! Where the output has just the rows of one Parquet file, its column chunks are copied as they
//! are, and only the added columns are encoded.

use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, KeyValue};
use parquet::file::properties::DEFAULT_CREATED_BY;
use parquet::schema::types::{SchemaDescriptor, Type};

use super::chunk_encoder::ChunkEncoder;
use super::feed::{self, Cells, LeafFeed, Misfit};
use super::joining::{self, Source};
use super::schema::{self, Field, FileSchema, Shape};
use super::slices::TypedRows;
use super::value_type::ValueType;
use super::writer::{ParquetWriter, RowGroup};
use super::{arrow_hints, footer, metadata, pandas};
use crate::formats::writing::{
    Appended, Block, Carried, ChunkHints, Encoder, TableSchema, TableWriter,
};
use crate::formats::{Compression, Format};
use crate::ops::{Column, DataType};
use crate::platform::text::excerpt;
use crate::runtime::{Error, Result};
use crate::storage::Output;

/// Larger row groups are divided and encoded again, so that all workers have some.
const MAX_COPIED_GROUP_ROWS: u64 = 1 << 21;
/// How many rows are added to a column between the places where a page may end.
const RUN_ROWS: usize = 2048;

pub(crate) struct ParquetEncoder {
    /// The carried columns, then the added ones.
    columns: Vec<Field>,
    carried_columns: usize,
    /// How many of the first columns are copied.
    copied_columns: usize,
    /// The column for the indexes that pandas has stored as ranges.
    index_column: Option<usize>,
    /// What the footer has beside the row groups.
    file: FileMetaData,
    compression: Option<Compression>,
    source_names: Vec<String>,
    has_parquet_source: bool,
}

/// Where a carried column gets its rows in one input.
pub enum Feed {
    Nulls,
    Cells(usize),
    Leaves(Vec<LeafFeed>),
}

pub fn encoding_error(error: ParquetError) -> Error {
    Error::input(format!("cannot encode the rows as Parquet: {error}"))
}

impl ParquetEncoder {
    pub fn new(table: &TableSchema<'_>, compression: Option<Compression>) -> Result<Self> {
        let check_columns = |columns| {
            footer::check_columns(
                "the result",
                columns,
                "drop some, or write text with {format=csv}",
            )
        };
        check_columns(table.carried.width + table.added.len())?;
        let mut sources: Vec<_> = table.sources.iter().map(Source::new).collect();
        let mut names = table.distinct_names();
        let added_names = names.split_off(table.carried.width);
        let mut index_column = None;
        if !table.has_same_rows {
            index_column = pandas::store_hidden_indexes(&mut sources, &mut names);
        }
        let carried = names
            .iter()
            .enumerate()
            .map(|(place, name)| joining::joined_column(name, place, &sources));
        let mut columns = carried.collect::<Result<Vec<_>>>()?;
        for (name, (_, data_type)) in added_names.iter().zip(&table.added) {
            let value_type = match data_type {
                DataType::Integer => ValueType::INTEGER,
                DataType::Float => ValueType::DOUBLE,
                DataType::Text => ValueType::TEXT,
            };
            columns.push(Field::new(name, true, Shape::Leaf(value_type)));
        }
        check_columns(schema::number(&mut columns))?;

        let copied =
            if compression.is_none() { copied_source(table, &sources, &names) } else { None };
        let mut fields = copied.map_or(Vec::new(), |file| file.root.get_fields().to_vec());
        let copied_columns = fields.len();
        for column in &columns[copied_columns..] {
            fields.push(column.to_parquet().map_err(encoding_error)?);
        }
        let root = Type::group_type_builder("schema")
            .with_fields(fields)
            .build()
            .map_err(encoding_error)?;
        let schema = Arc::new(SchemaDescriptor::new(Arc::new(root)));

        let mut pairs = metadata::for_output(&columns, names.len(), &sources, table.has_same_rows)?;
        arrow_hints::store(&columns, &mut pairs);
        let pairs: Vec<_> =
            pairs.into_iter().map(|(key, value)| KeyValue::new(key, value)).collect();
        let pairs = Some(pairs).filter(|pairs| !pairs.is_empty());
        Ok(Self {
            columns,
            carried_columns: names.len(),
            copied_columns,
            index_column,
            file: FileMetaData::new(1, 0, Some(DEFAULT_CREATED_BY.into()), pairs, schema, None),
            has_parquet_source: sources.iter().any(|source| source.schema.is_some()),
            compression,
            source_names: sources.iter().map(|source| source.name.into()).collect(),
        })
    }

    /// The feeds of the carried columns that are not copied.
    fn feeds(
        &self,
        projection: &[Option<usize>],
        schema: Option<&FileSchema>,
    ) -> Result<Vec<Feed>> {
        let changed = || {
            Error::input("its columns were changed during the run")
                .with_cure("run again once nothing is writing to it")
        };
        let feed = |place: usize| {
            let (output, column) = (&self.columns[place], projection.get(place).copied().flatten());
            let index = schema
                .and_then(|schema| schema.index.as_ref())
                .filter(|index| !index.is_column && self.index_column == Some(place));
            let input = match column {
                Some(column) => schema.and_then(|schema| schema.columns.get(column)),
                None => index.map(|index| &index.field),
            };
            match input {
                Some(input) => feed::leaf_feeds(output, input).map(Feed::Leaves),
                None => output.is_optional.then(|| column.map_or(Feed::Nulls, Feed::Cells)),
            }
        };
        (self.copied_columns..self.carried_columns)
            .map(feed)
            .collect::<Option<_>>()
            .ok_or_else(changed)
    }

    /// Adds the carried part of these input rows.
    fn carry(
        &self,
        carried: Carried<'_>,
        rows: &[usize],
        is_ascii: bool,
        group: &mut RowGroup,
    ) -> Result<()> {
        let typed = typed_rows(carried);
        let batch_rows: Vec<_> = typed
            .map_or(Vec::new(), |typed| rows.iter().map(|row| typed.rows.start + row).collect());
        let mut chunks = group.encoders.iter_mut();
        for (column, feed) in self.columns[self.copied_columns..].iter().zip(&group.feeds) {
            for ((place, leaf), chunk) in column.leaves().into_iter().enumerate().zip(&mut chunks) {
                let written = match (feed, typed, leaf.value_type()) {
                    (Feed::Leaves(feeds), Some(typed), Some(to)) => feeds[place].write(
                        &typed.batch.leaves[feeds[place].leaf],
                        &batch_rows,
                        to,
                        chunk,
                    ),
                    (&Feed::Cells(own), ..) => Cells { rows: carried.rows, column: own, is_ascii }
                        .write(rows, column, chunk),
                    _ => {
                        chunk.push_rows(0, rows.len());
                        Ok(())
                    }
                };
                let field = if matches!(feed, Feed::Cells(_)) { column } else { leaf };
                written.map_err(|misfit| self.misfit_error(column, field, misfit))?;
            }
        }
        Ok(())
    }

    fn misfit_error(&self, column: &Field, part: &Field, Misfit(value): Misfit) -> Error {
        let name = excerpt(column.name.as_bytes());
        if !self.has_parquet_source {
            let problem = format!(
                "the first rows have {} in the column \"{name}\", and {value} does not fit that type",
                part.shape
            );
            return Error::input(problem)
                .with_cure("give a file in place of a pipe, so that all the rows decide the type");
        }
        let mut origins: Vec<_> = part
            .origins
            .iter()
            .filter_map(|&source| self.source_names.get(source).cloned())
            .collect();
        origins.dedup();
        Error::input(format!(
            "the inputs' types differ in the column \"{name}\": the output needs {} for {}, and {value} does not fit that type",
            part.describe(part.annotations.keys().next()),
            origins.join(" and "),
        ))
        .with_cure(joining::CURE)
    }
}

/// The input whose row groups can be copied, if there is one.
fn copied_source<'a>(
    table: &TableSchema<'_>,
    sources: &[Source<'a>],
    names: &[String],
) -> Option<&'a FileSchema> {
    let [Source { schema: Some(file), .. }] = sources else { return None };
    let stored = file.root.get_fields();
    let is_copied = table.has_same_rows
        && table.allows_large_chunks
        && !table.adds_long_text
        && file.largest_group <= MAX_COPIED_GROUP_ROWS
        && file.can_be_copied
        && names.iter().take(stored.len()).eq(stored.iter().map(|field| field.name()));
    is_copied.then_some(*file)
}

fn typed_rows(carried: Carried<'_>) -> Option<&TypedRows> {
    carried.rows.typed.as_ref()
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
        // All the rows of a block come from one input.
        if group.rows == 0 {
            let leaves = self.columns[self.copied_columns..].iter().flat_map(Field::leaves);
            let encoder = |leaf: &Field| {
                Some(ChunkEncoder::new(
                    self.file.schema_descr().column(leaf.leaves.start),
                    leaf.value_type()?,
                    self.compression,
                    group.spare_buffers.pop().unwrap_or_default(),
                ))
            };
            group.encoders = leaves.filter_map(encoder).collect();
            let typed = carried.and_then(typed_rows);
            group.feeds = self.feeds(
                carried.map_or(&[], |carried| carried.projection),
                typed.map(|typed| &*typed.file.schema),
            )?;
            if self.copied_columns > 0 {
                group.copied = typed.map(|typed| (typed.file.clone(), Arc::clone(&typed.group)));
            }
        }
        group.rows += rows;
        let has_cells = group.feeds.iter().any(|feed| matches!(feed, Feed::Cells(_)));
        let is_ascii =
            has_cells && carried.is_some_and(|carried| carried.rows.text.bytes().is_ascii());
        for run in (0..rows).step_by(RUN_ROWS).map(|start| start..rows.min(start + RUN_ROWS)) {
            if !group.feeds.is_empty()
                && let Some(carried) = carried
            {
                let sources = carried
                    .source_rows
                    .map_or_else(|| run.clone().collect(), |sources| sources[run.clone()].to_vec());
                self.carry(carried, &sources, is_ascii, group)?;
            }
            for (column, chunk) in columns.iter().rev().zip(group.encoders.iter_mut().rev()) {
                feed::write_added(column, run.clone(), chunk);
            }
            group
                .encoders
                .iter_mut()
                .try_for_each(ChunkEncoder::end_rows)
                .map_err(encoding_error)?;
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
