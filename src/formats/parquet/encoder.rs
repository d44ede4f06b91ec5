//! Encodes row groups on the workers, so that the writer has only to append them.
//!
//! Where the output has just the rows of one Parquet file, its column chunks are copied as they
//! are, and only the added columns are encoded. Any other leaf column gets its entries from a leaf
//! of a Parquet input, from cells of text, or from a column that Muster adds.

use std::iter::{repeat, repeat_n};
use std::ops::Range;
use std::sync::Arc;

use itertools::{Itertools, izip};
use parquet::file::metadata::{FileMetaData, KeyValue};
use parquet::file::properties::DEFAULT_CREATED_BY;
use parquet::schema::types::{SchemaDescriptor, Type};

use super::chunk_encoder::ChunkEncoder;
use super::footer::check_columns;
use super::joining::{self, JoinedInput, LeafSource, StoredLeaf, store_indexes, stored_leaves};
use super::value_text::{CellParser, ValueWriter};
use super::writer::ParquetWriter;
use super::{FileSchema, Meaning, Node, Pairs, RowGroup, ValueType, encoding_error, schema};
use crate::formats::{
    Appended, Block, Carried, CellKind, CellSpan, ChunkHints, Compression, Encoder, Format,
    RecordForm, Rows, TableSchema, TableWriter,
};
use crate::ops::{Column, DataType, NULL};
use crate::platform::buffer::Buffer;
use crate::platform::text::{decode, excerpt};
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
        let same_rows = table.has_same_rows;
        let index_column = if same_rows { None } else { store_indexes(&mut inputs, &mut names) };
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
        let encoded = columns[copied_columns..].iter().map(Node::to_parquet);
        encoded.process_results(|encoded| fields.extend(encoded)).map_err(encoding_error)?;
        let root = Type::group_type_builder("schema").with_fields(fields).build();
        let schema = Arc::new(SchemaDescriptor::new(Arc::new(root.map_err(encoding_error)?)));

        let pairs = joining::joined_metadata(&columns, &inputs, same_rows)?;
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
                Some(input) => sources.extend(stored_leaves(output, input, Vec::new())?),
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
        let column = format!("the column \"{}\"", excerpt(column.name.as_bytes()));
        let held = part.describe(part.annotations.keys().next());
        let misfit = format!("{value} does not fit that type");
        if !self.has_parquet_input {
            let problem = format!("the first rows have {held} in {column}, and {misfit}");
            let cure = "give a file in place of a pipe, so that all the rows decide the type";
            return Error::input(problem).with_cure(cure);
        }
        let origins = part.origins.iter().filter_map(|&input| self.input_names.get(input));
        let need = format!("the output needs {held} for {}", origins.dedup().join(" and "));
        let problem = format!("the inputs' types differ in {column}: {need}, and {misfit}");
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
            let ended = group.encoders.iter_mut().try_for_each(ChunkEncoder::end_rows);
            ended.map_err(encoding_error)?;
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

/// A value that would change in the output's type, as a message shows it.
type Misfit = String;

/// Some rows of an input, in the order of the output's rows that carry them.
struct CarriedRows<'a> {
    input: &'a Rows,
    picked: Vec<usize>,
    /// Whether all the input's text is known to be valid UTF-8.
    is_ascii: bool,
}

impl CarriedRows<'_> {
    fn write_stored(&self, source: &StoredLeaf, out: &mut ChunkEncoder) -> Result<(), Misfit> {
        let typed = self.input.typed.as_ref().expect("only a Parquet input has stored leaves");
        let rows = self.picked.iter().map(|row| typed.rows.start + row);
        let from = source.node.as_deref().and_then(|node| Some((node, node.value_type()?)));
        let keeps_type = from.is_some_and(|(_, from)| *from == out.value_type);
        let (leaf, last) = (&typed.leaves[source.leaf], source.last_definition);
        if keeps_type && let Some(categories) = &leaf.categories {
            out.set_categories(categories.iter());
        }
        let is_copied = keeps_type && leaf.is_dense();
        if is_copied && let Some(definition) = last {
            out.push_rows(repeat_n(definition, rows.len()));
            out.push_values(rows.map(|row| leaf.values.get_onward(row)));
            return Ok(());
        }
        let mut converted = Vec::new();
        for row in rows {
            let (mut cursor, end) = (leaf.row_start(row), leaf.row_start(row + 1));
            for entry in cursor.entry..end.entry {
                let (value, repetition) = (leaf.take(&mut cursor), leaf.repetition(entry));
                if repetition > source.max_repetition {
                    continue;
                }
                let definition = source.definitions.get(leaf.definition(entry) as usize);
                let misfit = if value.is_some() { "a value" } else { "a null" };
                out.push_levels(definition.unwrap_or(&last).ok_or(misfit)?, repetition as u8);
                let Some((mut value, (node, from))) = value.zip(from) else { continue };
                if !keeps_type {
                    converted.clear();
                    let fits = from.convert(value, &out.value_type, &mut converted);
                    fits.ok_or_else(|| shown(value, node, from))?;
                    value = &converted;
                }
                out.push_value(value);
            }
        }
        Ok(())
    }

    /// Adds the cells of the input's column `own` to a leaf of the optional column `to`.
    fn write_cells(&self, own: usize, to: &Node, out: &mut ChunkEncoder) -> Result<(), Misfit> {
        let (input, bytes) = (self.input, self.input.text.bytes());
        // An empty cell without quotes is null, as Polars and DuckDB read it.
        let cell = |&row: &usize| match input.span(row, own) {
            CellSpan { kind: CellKind::Missing | CellKind::Null, .. } => None,
            CellSpan { kind: CellKind::Bare, text } if text.start == text.end => None,
            cell => Some(cell),
        };
        let cells: Vec<_> = self.picked.iter().map(cell).collect();
        out.push_rows(cells.iter().map(Option::is_some));
        if to.is_plain() && to.meaning() == Some(Meaning::Text) && self.is_ascii {
            let texts = cells.iter().flatten().map(|cell| cell.text.range());
            out.push_values(texts.map(|text| (&bytes[text.start..], text.len())));
            return Ok(());
        }
        let is_integer = to.is_plain() && to.value_type() == Some(&ValueType::INTEGER);
        if is_integer && let Some(counts) = counts(bytes, &cells) {
            out.push_values(counts.iter().map(|count| (&count[..], count.len())));
            return Ok(());
        }
        let mut parser = CellParser::new(to);
        for (&row, cell) in self.picked.iter().zip(cells) {
            let Some(CellSpan { text, kind }) = cell else { continue };
            let (text, form) = (decode(&bytes[text.range()]), input.records[row].form);
            let is_object = matches!(form, RecordForm::Object | RecordForm::LooseObject);
            let json_kind = (is_object && own < input.width).then_some(kind);
            let value = parser.as_mut().and_then(|parser| parser.parse(&text, json_kind));
            out.push_value(value.ok_or_else(|| match json_kind {
                Some(CellKind::Json) => format!("the value {}", excerpt(text.as_bytes())),
                _ => format!("the text \"{}\"", excerpt(text.as_bytes())),
            })?);
        }
        Ok(())
    }
}

fn shown(value: &[u8], leaf: &Node, value_type: &ValueType) -> Misfit {
    let mut text = Buffer::default();
    let written = ValueWriter::new(leaf, value_type, &Pairs::new()).write(value, &mut text);
    if written.is_ok() { format!("the value {}", excerpt(text.bytes())) } else { "a value".into() }
}

/// The quick way for ids and counts: their values, if all the cells are just a few digits.
fn counts(bytes: &[u8], cells: &[Option<CellSpan>]) -> Option<Vec<[u8; 8]>> {
    let mut counts = Vec::with_capacity(cells.len());
    for cell in cells.iter().flatten() {
        let digits = &bytes[cell.text.range()];
        let is_count = matches!(digits, [b'0'] | [b'1'..=b'9', ..])
            && digits.len() <= i64::MAX.ilog10() as usize
            && digits.iter().all(u8::is_ascii_digit);
        if !is_count || cell.kind == CellKind::String {
            return None;
        }
        let count = digits.iter().fold(0, |count, digit| 10 * count + i64::from(digit - b'0'));
        counts.push(count.to_le_bytes());
    }
    Some(counts)
}

/// Adds these rows of one of Muster's own columns.
fn write_added(column: &Column, rows: Range<usize>, chunk: &mut ChunkEncoder) {
    // Only numbers can be null.
    if !matches!(column, Column::Integer(_) | Column::Float(_)) {
        chunk.push_rows(repeat_n(true, rows.len()));
    }
    match column {
        Column::Integer(values) => {
            chunk.push_rows(values[rows.clone()].iter().map(|&value| value != NULL));
            let values = values[rows].iter().filter(|&&value| value != NULL);
            chunk.push_keyed_values(values.map(|&value| (value as usize, value.to_le_bytes())));
        }
        Column::Float(values) => {
            chunk.push_rows(values[rows.clone()].iter().map(|value| !value.is_nan()));
            let values = values[rows].iter().filter(|value| !value.is_nan());
            values.for_each(|value| chunk.push_value(&value.to_le_bytes()));
        }
        Column::Category { names, codes } => {
            let codes = codes[rows].iter().map(|&code| usize::from(code));
            chunk.push_keyed_values(codes.map(|code| (code, names[code])));
        }
        Column::Notation(texts) => chunk.push_values(rows.map(|row| texts.get_onward(row))),
        Column::Text(all) => rows.for_each(|row| chunk.push_value(decode(all.get(row)).as_bytes())),
    }
}
