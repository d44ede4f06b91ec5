//! Where each leaf column of an output gets its entries: from a leaf of a Parquet input, from
//! cells of text, or from a column that Muster adds.

use std::iter::repeat_n;
use std::ops::Range;

use super::chunk_encoder::ChunkEncoder;
use super::joining::places_by_name;
use super::schema::{Node, Pairs, Shape};
use super::value_text::{CellParser, ValueWriter};
use super::value_type::{Meaning, ValueType};
use crate::formats::Rows;
use crate::formats::rows::{CellKind, CellSpan, RecordForm};
use crate::ops::{Column, NULL};
use crate::platform::buffer::Buffer;
use crate::platform::text::{decode, excerpt};

/// A value that would change in the output's type, as a message shows it.
pub type Misfit = String;

/// Where a leaf of a carried column gets its entries in one input.
#[derive(Clone)]
pub enum LeafSource {
    Nulls,
    /// The cells of the input's column that has this number.
    Cells(usize),
    Stored(StoredLeaf),
}

/// How the entries of an input's leaf become those of an output's leaf.
///
/// If the input lacks the output's node, any leaf of the struct around it shows where the nulls go.
#[derive(Clone)]
pub struct StoredLeaf {
    /// Its number among the input's leaves.
    leaf: usize,
    /// The output's definition level for each of the input's lower ones, and for all the others.
    /// `None` where the output cannot have such an entry.
    definitions: Vec<Option<u8>>,
    last_definition: Option<u8>,
    /// Entries with a higher repetition level are in lists that the output's leaf is not in.
    max_repetition: i16,
    /// The input's leaf, if it has the values.
    node: Option<Box<Node>>,
}

/// Adds the sources of all the leaves of `output`, or gives `None` if `input` was not joined into
/// it. `definitions` has the levels of the entries that end above these nodes.
pub fn add_stored_leaves(
    output: &Node,
    input: &Node,
    mut definitions: Vec<Option<u8>>,
    sources: &mut Vec<LeafSource>,
) -> Option<()> {
    let null_level = |node: &Node| node.is_optional.then(|| node.definition as u8 - 1);
    let level = Some(output.definition as u8);
    definitions.extend(input.is_optional.then(|| null_level(output)));
    definitions.extend(input.is_list().then_some(level));
    let source = |last_definition, node| {
        let (leaf, max_repetition) = (input.leaves.start, input.repetition);
        let definitions = definitions.clone();
        LeafSource::Stored(StoredLeaf { leaf, definitions, last_definition, max_repetition, node })
    };
    match (&output.shape, &input.shape) {
        (Shape::Leaf(_), Shape::Leaf(_)) => sources.push(source(level, Some(input.clone().into()))),
        (_, Shape::Leaf(_)) => sources.extend(repeat_n(source(None, None), output.leaves.len())),
        (shape, own) if shape != own => return None,
        _ => {
            let places = places_by_name(&output.children, &input.children)?;
            for (child, place) in output.children.iter().zip(places) {
                let nulls = || repeat_n(source(null_level(child), None), child.leaves.len());
                match place.map(|place| &input.children[place]) {
                    Some(own) => add_stored_leaves(child, own, definitions.clone(), sources)?,
                    None => sources.extend(nulls()),
                }
            }
        }
    }
    Some(())
}

/// Some rows of an input, in the order of the output's rows that carry them.
pub struct CarriedRows<'a> {
    pub input: &'a Rows,
    pub picked: Vec<usize>,
    /// Whether all the input's text is known to be valid UTF-8.
    pub is_ascii: bool,
}

impl CarriedRows<'_> {
    pub fn write_stored(&self, source: &StoredLeaf, out: &mut ChunkEncoder) -> Result<(), Misfit> {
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
    pub fn write_cells(&self, own: usize, to: &Node, out: &mut ChunkEncoder) -> Result<(), Misfit> {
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
pub fn write_added(column: &Column, rows: Range<usize>, chunk: &mut ChunkEncoder) {
    match column {
        Column::Integer(values) => {
            chunk.push_rows(values[rows.clone()].iter().map(|&value| value != NULL));
            let values = values[rows].iter().filter(|&&value| value != NULL);
            chunk.push_keyed_values(values.map(|&value| (value as usize, value.to_le_bytes())));
        }
        Column::Float(values) => {
            chunk.push_rows(values[rows.clone()].iter().map(|value| !value.is_nan()));
            for value in values[rows].iter().filter(|value| !value.is_nan()) {
                chunk.push_value(&value.to_le_bytes());
            }
        }
        Column::Category { names, codes } => {
            chunk.push_rows(repeat_n(true, rows.len()));
            let codes = codes[rows].iter().map(|&code| usize::from(code));
            chunk.push_keyed_values(codes.map(|code| (code, names[code])));
        }
        Column::Notation(texts) => {
            chunk.push_rows(repeat_n(true, rows.len()));
            chunk.push_values(rows.map(|row| texts.get_onward(row)));
        }
        Column::Text(texts) => {
            chunk.push_rows(repeat_n(true, rows.len()));
            rows.for_each(|row| chunk.push_value(decode(texts.get(row)).as_bytes()));
        }
    }
}
