//! Where each leaf column of an output gets its entries: from a leaf of a Parquet input, from
//! cells of text, or from a column that Muster adds.

use std::iter::repeat_n;
use std::ops::Range;

use super::chunk_encoder::ChunkEncoder;
use super::entries::Entries;
use super::joining::places_by_name;
use super::schema::{Node, Shape};
use super::value_text::{CellParser, ValueWriter};
use super::value_type::{Meaning, ValueType};
use crate::formats::Rows;
use crate::formats::rows::{CellKind, CellSpan, RecordForm, Span};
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
    /// The output's definition level for each of the input's; the last is for all higher ones too.
    /// `None` where the output cannot have such an entry.
    definitions: Vec<Option<u8>>,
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
    let source = |last: Option<u8>, node: Option<Box<Node>>| {
        let definitions = [&definitions[..], &[last]].concat();
        let (leaf, max_repetition) = (input.leaves.start, input.repetition);
        LeafSource::Stored(StoredLeaf { leaf, definitions, max_repetition, node })
    };
    match (&output.shape, &input.shape) {
        (Shape::Leaf(_), Shape::Leaf(_)) => sources.push(source(level, Some(input.clone().into()))),
        (_, Shape::Leaf(_)) => sources.extend(repeat_n(source(None, None), output.leaves.len())),
        (shape, own) if shape != own => return None,
        _ => {
            let places = places_by_name(&output.children, &input.children)?;
            for (child, place) in output.children.iter().zip(places) {
                match place.map(|place| &input.children[place]) {
                    Some(own) => add_stored_leaves(child, own, definitions.clone(), sources)?,
                    None => sources
                        .extend(repeat_n(source(null_level(child), None), child.leaves.len())),
                }
            }
        }
    }
    Some(())
}

impl StoredLeaf {
    /// Adds these rows of the input's `leaves` to a chunk.
    pub fn write(
        &self,
        leaves: &[Entries],
        rows: &[usize],
        chunk: &mut ChunkEncoder,
    ) -> Result<(), Misfit> {
        let source = self.node.as_deref().and_then(|node| Some((node, node.value_type()?)));
        let keeps_type = source.is_some_and(|(_, from)| *from == chunk.value_type);
        let (leaf, last) = (&leaves[self.leaf], self.definitions[self.definitions.len() - 1]);
        if keeps_type && let Some(categories) = &leaf.categories {
            chunk.set_categories(categories.iter());
        }
        if let Some(definition) = last
            && keeps_type
            && leaf.is_dense()
        {
            chunk.push_rows(repeat_n(definition, rows.len()));
            chunk.push_values(rows.iter().map(|&row| leaf.values.get_onward(row)));
            return Ok(());
        }
        let mut converted = Vec::new();
        for &row in rows {
            let (mut cursor, end) = (leaf.row_start(row), leaf.row_start(row + 1));
            while cursor.entry < end.entry {
                let (level, repetition) =
                    (leaf.definition(cursor.entry), leaf.repetition(cursor.entry));
                let value = leaf.take(&mut cursor);
                if repetition > self.max_repetition {
                    continue;
                }
                let definition = self.definitions.get(level as usize).copied().unwrap_or(last);
                let misfit = if value.is_some() { "a value" } else { "a null" };
                chunk.push_levels(definition.ok_or(misfit)?, repetition as u8);
                let Some((mut value, (node, from))) = value.zip(source) else { continue };
                if !keeps_type {
                    converted.clear();
                    let fits = from.convert(value, &chunk.value_type, &mut converted);
                    fits.ok_or_else(|| shown(value, node, from))?;
                    value = &converted;
                }
                chunk.push_value(value);
            }
        }
        Ok(())
    }
}

fn shown(value: &[u8], leaf: &Node, value_type: &ValueType) -> Misfit {
    let mut text = Buffer::default();
    match ValueWriter::new(leaf, value_type, Default::default()).write(value, &mut text) {
        Ok(()) => format!("the value {}", excerpt(text.bytes())),
        Err(_) => "a value".into(),
    }
}

/// A column of cells of text.
pub struct Cells<'a> {
    pub rows: &'a Rows,
    pub column: usize,
    /// Whether all the text is known to be valid UTF-8.
    pub is_ascii: bool,
}

impl Cells<'_> {
    /// Adds these rows to a leaf of the optional column `to`.
    pub fn write(&self, rows: &[usize], to: &Node, chunk: &mut ChunkEncoder) -> Result<(), Misfit> {
        let bytes = self.rows.text.bytes();
        // An empty cell without quotes is null, as Polars and DuckDB read it.
        let cell = |&row: &usize| match self.rows.span(row, self.column) {
            CellSpan { kind: CellKind::Missing | CellKind::Null, .. } => None,
            CellSpan { kind: CellKind::Bare, text } if text.start == text.end => None,
            CellSpan { text, .. } => Some(text),
        };
        let cells: Vec<_> = rows.iter().map(cell).collect();
        chunk.push_rows(cells.iter().map(Option::is_some));
        if to.is_plain() && to.meaning() == Some(Meaning::Text) && self.is_ascii {
            let texts = cells.iter().flatten().map(|text| text.range());
            chunk.push_values(texts.map(|text| (&bytes[text.start..], text.len())));
            return Ok(());
        }
        let is_integer = to.is_plain() && to.value_type() == Some(&ValueType::INTEGER);
        if is_integer && let Some(counts) = self.counts(rows, &cells) {
            chunk.push_values(counts.iter().map(|count| (&count[..], count.len())));
            return Ok(());
        }
        let mut parser = CellParser::new(to);
        for (&row, text) in rows.iter().zip(cells) {
            let Some(text) = text.map(|text| decode(&bytes[text.range()])) else { continue };
            let is_object =
                matches!(self.rows.records[row].form, RecordForm::Object | RecordForm::LooseObject);
            let is_json = is_object && self.column < self.rows.width;
            let json_kind = is_json.then(|| self.rows.span(row, self.column).kind);
            match parser.as_mut().and_then(|parser| parser.parse(&text, json_kind)) {
                Some(value) => chunk.push_value(value),
                None if json_kind == Some(CellKind::Json) => {
                    return Err(format!("the value {}", excerpt(text.as_bytes())));
                }
                None => return Err(format!("the text \"{}\"", excerpt(text.as_bytes()))),
            }
        }
        Ok(())
    }

    /// The quick way for ids and counts: their values, if all the cells are just a few digits.
    fn counts(&self, rows: &[usize], cells: &[Option<Span>]) -> Option<Vec<[u8; 8]>> {
        let (bytes, mut counts) = (self.rows.text.bytes(), Vec::with_capacity(rows.len()));
        for (&row, text) in rows.iter().zip(cells) {
            let Some(digits) = text.map(|text| &bytes[text.range()]) else { continue };
            let is_count = matches!(digits, [b'0'] | [b'1'..=b'9', ..])
                && digits.len() <= i64::MAX.ilog10() as usize
                && digits.iter().all(u8::is_ascii_digit);
            if !is_count || self.rows.span(row, self.column).kind == CellKind::String {
                return None;
            }
            let count = digits.iter().fold(0, |count, digit| 10 * count + i64::from(digit - b'0'));
            counts.push(count.to_le_bytes());
        }
        Some(counts)
    }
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
