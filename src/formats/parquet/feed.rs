//! Where each leaf column of an output gets its entries: from a leaf of a Parquet input, from
//! cells of text, or from a column that Muster adds.

use std::ops::Range;

use super::batch::Leaf;
use super::chunk_encoder::ChunkEncoder;
use super::joining::places_by_name;
use super::schema::{Field, Shape};
use super::value_text::ValueWriter;
use super::value_type::{Meaning, ValueType};
use super::widening::{CellParser, convert};
use crate::formats::Rows;
use crate::formats::rows::{CellKind, CellSpan, RecordForm, Span};
use crate::ops::{Column, NULL};
use crate::platform::buffer::Buffer;
use crate::platform::text::{decode, excerpt};

/// A value that would change in the output's type, as a message shows it.
pub struct Misfit(pub String);

/// How the entries of an input's leaf become those of an output's leaf.
///
/// If the input lacks the output's field, any leaf of the struct around it shows where the nulls go.
#[derive(Clone)]
pub struct LeafFeed {
    pub leaf: usize,
    /// The output's definition level for each of the input's; the last is for all higher ones too.
    /// `None` where the output cannot have such an entry.
    definitions: Vec<Option<u8>>,
    /// Entries with a higher repetition level are in lists that the output's leaf is not in.
    max_repetition: i16,
    /// The input's leaf, if it has the values.
    source: Option<Field>,
}

/// The feeds of all the leaves of a column. Gives `None` if `input` was not joined into `output`.
pub fn leaf_feeds(output: &Field, input: &Field) -> Option<Vec<LeafFeed>> {
    let mut feeds = Vec::new();
    add_feeds(output, input, Vec::new(), &mut feeds).map(|()| feeds)
}

/// `definitions` has the levels of the entries that end above these fields.
fn add_feeds(
    output: &Field,
    input: &Field,
    mut definitions: Vec<Option<u8>>,
    feeds: &mut Vec<LeafFeed>,
) -> Option<()> {
    let null_level = |field: &Field| field.is_optional.then(|| field.definition as u8 - 1);
    if input.is_optional {
        definitions.push(null_level(output));
    }
    let feed = |last: Option<u8>, source: Option<&Field>| LeafFeed {
        leaf: input.leaves.start,
        definitions: [&definitions[..], &[last]].concat(),
        max_repetition: input.repetition,
        source: source.cloned(),
    };
    match (&output.shape, &input.shape) {
        (Shape::Leaf(_), Shape::Leaf(_)) => {
            feeds.push(feed(Some(output.definition as u8), Some(input)))
        }
        (_, Shape::Leaf(_)) => feeds.extend(output.leaves.clone().map(|_| feed(None, None))),
        (Shape::List { element, .. }, Shape::List { element: own, .. }) => {
            definitions.push(Some(output.definition as u8));
            add_feeds(element, own, definitions, feeds)?;
        }
        (Shape::Struct(fields, _), Shape::Struct(own, _)) => {
            for (field, place) in fields.iter().zip(places_by_name(fields, own)?) {
                match place {
                    Some(place) => add_feeds(field, &own[place], definitions.clone(), feeds)?,
                    None => {
                        feeds.extend(field.leaves.clone().map(|_| feed(null_level(field), None)))
                    }
                }
            }
        }
        _ => return None,
    }
    Some(())
}

impl LeafFeed {
    /// Adds these rows of `leaf` to a column of the type `to`.
    pub fn write(
        &self,
        leaf: &Leaf,
        rows: &[usize],
        to: &ValueType,
        chunk: &mut ChunkEncoder,
    ) -> Result<(), Misfit> {
        let source = self.source.as_ref().and_then(|field| Some((field, field.value_type()?)));
        let keeps_type = source.is_some_and(|(_, from)| from == to);
        let last = self.definitions[self.definitions.len() - 1];
        if keeps_type && let Some(categories) = &leaf.categories {
            chunk.set_categories(categories.iter());
        }
        if keeps_type
            && leaf.is_dense()
            && let Some(definition) = last
        {
            chunk.push_rows(definition, rows.len());
            chunk.push_values(rows.iter().map(|&row| leaf.values.get_onward(row)));
            return Ok(());
        }
        let mut converted = Vec::new();
        for &row in rows {
            let (mut position, end) = (leaf.row_start(row), leaf.row_start(row + 1));
            while position.entry < end.entry {
                let (definition, repetition) =
                    (leaf.definition(position.entry), leaf.repetition(position.entry));
                let value = leaf.take(&mut position);
                if repetition > self.max_repetition {
                    continue;
                }
                let definition = self.definitions.get(definition as usize).copied().unwrap_or(last);
                let misfit = || Misfit(if value.is_some() { "a value" } else { "a null" }.into());
                chunk.push_levels(definition.ok_or_else(misfit)?, repetition as u8);
                match value.zip(source) {
                    None => {}
                    Some((value, _)) if keeps_type => chunk.push_value(value),
                    Some((value, (field, from))) => {
                        converted.clear();
                        convert(value, from, to, &mut converted)
                            .ok_or_else(|| shown(value, field, from))?;
                        chunk.push_value(&converted);
                    }
                }
            }
        }
        Ok(())
    }
}

fn shown(value: &[u8], field: &Field, value_type: &ValueType) -> Misfit {
    let mut text = Buffer::default();
    match ValueWriter::new(field, value_type, Default::default()).write(value, &mut text) {
        Ok(()) => Misfit(format!("the value {}", excerpt(text.bytes()))),
        Err(_) => Misfit("a value".into()),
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
    pub fn write(
        &self,
        rows: &[usize],
        to: &Field,
        chunk: &mut ChunkEncoder,
    ) -> Result<(), Misfit> {
        let is_text =
            to.is_plain() && to.value_type().is_some_and(|to| to.meaning == Meaning::Text);
        let (bytes, mut converted) = (self.rows.text.bytes(), Vec::new());
        // An empty cell without quotes is null, as Polars and DuckDB read it.
        let cell = |&row: &usize| match self.rows.span(row, self.column) {
            CellSpan { kind: CellKind::Missing | CellKind::Null, .. } => None,
            CellSpan { kind: CellKind::Bare, text } if text.start == text.end => None,
            CellSpan { text, .. } => Some(text),
        };
        let cells: Vec<_> = rows.iter().map(cell).collect();
        chunk.push_presence(cells.iter().map(Option::is_some));
        if is_text && self.is_ascii {
            let texts = cells.iter().flatten().map(|text| text.range());
            chunk.push_values(texts.map(|text| (&bytes[text.start..], text.len())));
            return Ok(());
        }
        if to.is_plain()
            && to.value_type() == Some(&ValueType::INTEGER)
            && let Some(counts) = self.counts(rows, &cells)
        {
            chunk.push_values(counts.iter().map(|count| (&count[..], count.len())));
            return Ok(());
        }
        let mut parser = CellParser::new(to);
        for (&row, text) in rows.iter().zip(cells) {
            let Some(text) = text.map(|text| decode(&bytes[text.range()])) else { continue };
            if is_text {
                chunk.push_value(text.as_bytes());
                continue;
            }
            let is_json = self.column < self.rows.width
                && matches!(
                    self.rows.records[row].form,
                    RecordForm::Object | RecordForm::LooseObject
                );
            let json_kind = is_json.then(|| self.rows.span(row, self.column).kind);
            converted.clear();
            if parser
                .as_mut()
                .and_then(|parser| parser.parse(&text, json_kind, &mut converted))
                .is_none()
            {
                let shown = excerpt(text.as_bytes());
                return Err(Misfit(match json_kind {
                    Some(CellKind::Json) => format!("the value {shown}"),
                    _ => format!("the text \"{shown}\""),
                }));
            }
            chunk.push_value(&converted);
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
            chunk.push_presence(values[rows.clone()].iter().map(|&value| value != NULL));
            let values = values[rows].iter().filter(|&&value| value != NULL);
            chunk.push_keyed_values(values.map(|&value| (value as usize, value.to_le_bytes())));
        }
        Column::Float(values) => {
            chunk.push_presence(values[rows.clone()].iter().map(|value| !value.is_nan()));
            for value in values[rows].iter().filter(|value| !value.is_nan()) {
                chunk.push_value(&value.to_le_bytes());
            }
        }
        Column::Category { names, codes } => {
            chunk.push_rows(1, rows.len());
            let codes = codes[rows].iter().map(|&code| usize::from(code));
            chunk.push_keyed_values(codes.map(|code| (code, names[code])));
        }
        Column::Notation(texts) => {
            chunk.push_rows(1, rows.len());
            chunk.push_values(rows.map(|row| texts.get_onward(row)));
        }
        Column::Text(texts) => {
            chunk.push_rows(1, rows.len());
            rows.for_each(|row| chunk.push_value(decode(texts.get(row)).as_bytes()));
        }
    }
}
