//! Typed rows as cells of text. Nested values become JSON.

use std::ops::Range;

use super::batch::{Leaf, Position, Values};
use super::schema::{Field, Shape};
use super::slices::TypedRows;
use super::value_text::{NOT_UTF8, Unwritable, ValueWriter, write_integer};
use super::value_type::ValueType;
use crate::formats::escaping::{FORMULA_MARKS, json_string};
use crate::formats::rows::{CellKind, CellSpan, Record, RecordForm, Span};
use crate::formats::{Format, LineError, Rows};
use crate::platform::buffer::{Buffer, copy_short};
use crate::platform::text::excerpt;
use crate::runtime::Error;

/// The most text that the rows of one batch may take. Only a single huge row comes near it.
const MAX_TEXT_BYTES: usize = 64 << 20;
const TOO_LONG: Unwritable = "the row would take more than 64 MiB";
const NULL: CellSpan = CellSpan { text: Span { start: 0, end: 0 }, kind: CellKind::Null };

pub struct Request {
    /// Which columns are needed as cells. The others are left null.
    pub as_text: Vec<bool>,
    /// The format that the cells are written in. With none, a value that has no text is left out.
    pub output: Option<Format>,
}

/// Makes the cells of `rows`, a column at a time.
pub fn fill(typed: &TypedRows, request: &Request, rows: &mut Rows) -> Result<(), LineError> {
    let (columns, count) = (&typed.file.schema.columns, typed.rows.len());
    rows.text.clear();
    rows.begin(columns.len());
    rows.cells.resize(count * columns.len(), NULL);
    (rows.may_have_formulas, rows.may_have_sizes) = (false, false);
    let (mut is_plain, mut faults) = (request.output.is_some(), Vec::new());
    for (place, field) in columns.iter().enumerate() {
        if !request.as_text[place] {
            continue;
        }
        let (mut writer, start) = (ColumnWriter::new(typed, field, request), rows.text.len());
        let cells = rows.cells.chunks_exact_mut(columns.len()).map(|row| &mut row[place]);
        if let Err((row, cause)) = writer.write(typed.rows.clone(), cells, &mut rows.text) {
            faults.push(unwritable(field, row - typed.rows.start, cause));
        }
        // One quick look at a column's text spares the output a look at each cell.
        let (text, is_nested) = (&rows.text.bytes()[start..], field.value_type().is_none());
        if is_nested || writer.writers[0].is_text() {
            rows.may_have_sizes |= !text.is_ascii() || has_any(text, b"xX");
            let Some(format) = request.output else { continue };
            is_plain &= match format {
                Format::Jsonl => is_nested || !(has_any(text, b"\"\\") || has_controls(text)),
                _ => !has_any(text, &[format.delimiter(), b'"', b'\r', b'\n']),
            };
            rows.may_have_formulas |= has_any(text, &FORMULA_MARKS);
        }
    }
    if let Some(first) = faults.into_iter().min_by_key(|fault| fault.line) {
        return Err(first);
    }
    let form = if is_plain { RecordForm::PlainCells } else { RecordForm::Cells };
    rows.records.resize(count, Record { text: Span::default(), form, is_plain });
    rows.lines = count as u64;
    rows.finish()
}

fn has_any(text: &[u8], wanted: &[u8]) -> bool {
    wanted.chunks(2).any(|pair| memchr::memchr2(pair[0], pair[pair.len() - 1], text).is_some())
}

fn has_controls(text: &[u8]) -> bool {
    text.iter().fold(u8::MAX, |least, &byte| least.min(byte)) < b' '
}

#[cold]
fn unwritable(field: &Field, row: usize, cause: Unwritable) -> LineError {
    let name = excerpt(field.name.as_bytes());
    let error = Error::input(format!("the column \"{name}\" cannot be written as text: {cause}"));
    LineError::new(row as u64, error.with_cure("write Parquet, which keeps its values as they are"))
}

#[inline(never)]
fn write_texts<'c>(
    leaf: &Leaf,
    rows: Range<usize>,
    cells: impl Iterator<Item = &'c mut CellSpan>,
    out: &mut Buffer,
) {
    let values = leaf.row_start(rows.start).value..leaf.row_start(rows.end).value;
    let (start, mut end) = (out.len(), 0);
    let room = out.room(leaf.values.bytes(values) + Buffer::VECTOR);
    for (row, cell) in rows.zip(cells) {
        let Some(index) = leaf.value_index(row) else { continue };
        let (onward, length) = leaf.values.get_onward(index);
        copy_short(onward, length, &mut room[end..]);
        *cell =
            CellSpan { text: Span::new(start + end, start + end + length), kind: CellKind::String };
        end += length;
    }
    out.advance(end);
}

#[inline(never)]
fn write_integers<'c>(
    leaf: &Leaf,
    rows: Range<usize>,
    cells: impl Iterator<Item = &'c mut CellSpan>,
    out: &mut Buffer,
) {
    const LONGEST: usize = "-9223372036854775808".len();
    let Values::Fixed { bytes, .. } = &leaf.values else {
        unreachable!("an integer has a fixed width")
    };
    let values = bytes.as_chunks().0;
    let (start, mut end) = (out.len(), 0);
    let room = out.room(LONGEST * rows.len());
    for (row, cell) in rows.zip(cells) {
        let Some(index) = leaf.value_index(row) else { continue };
        let length = write_integer(i64::from_le_bytes(values[index]), &mut room[end..]);
        *cell =
            CellSpan { text: Span::new(start + end, start + end + length), kind: CellKind::Json };
        end += length;
    }
    out.advance(end);
}

/// Writes the cells of one column.
struct ColumnWriter<'a> {
    field: &'a Field,
    // These three have an item for each of the column's leaves.
    leaves: &'a [Leaf],
    writers: Vec<ValueWriter<'a>>,
    positions: Vec<Position>,
    scratch: Buffer,
    is_written: bool,
}

impl<'a> ColumnWriter<'a> {
    fn new(typed: &'a TypedRows, field: &'a Field, request: &Request) -> Self {
        let (leaves, calendar) =
            (&typed.batch.leaves[field.leaves.clone()], typed.file.schema.calendar);
        let writer = |leaf: &'a Field| Some(ValueWriter::new(leaf, leaf.value_type()?, calendar));
        let writers = field.leaves().into_iter().filter_map(writer).collect();
        let (positions, scratch) = Default::default();
        Self { field, leaves, writers, positions, scratch, is_written: request.output.is_some() }
    }

    /// Sets the cell of each row that is not null. Fails with the row of a value that has no text.
    fn write<'c>(
        &mut self,
        mut rows: Range<usize>,
        cells: impl Iterator<Item = &'c mut CellSpan>,
        out: &mut Buffer,
    ) -> Result<(), (usize, Unwritable)> {
        let (leaf, start) = (&self.leaves[0], out.len());
        match self.field.value_type() {
            Some(_) if self.writers[0].is_text() => {
                write_texts(leaf, rows.clone(), cells, out);
                let is_broken = |&row: &usize| {
                    leaf.value_index(row)
                        .is_some_and(|index| str::from_utf8(leaf.values.get(index)).is_err())
                };
                if self.is_written
                    && !out.bytes()[start..].is_ascii()
                    && let Some(row) = rows.find(is_broken)
                {
                    return Err((row, NOT_UTF8));
                }
            }
            Some(value_type) if *value_type == ValueType::INTEGER => {
                write_integers(leaf, rows, cells, out)
            }
            _ => {
                for (row, cell) in rows.zip(cells) {
                    let start = out.len();
                    match self.cell(row, out) {
                        Ok(Some(kind)) => {
                            *cell = CellSpan { text: Span::new(start, out.len()), kind }
                        }
                        Err(cause) if self.is_written => return Err((row, cause)),
                        _ => out.truncate(start),
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives `None` for null.
    fn cell(&mut self, row: usize, out: &mut Buffer) -> Result<Option<CellKind>, Unwritable> {
        if self.field.value_type().is_some() {
            let Some(index) = self.leaves[0].value_index(row) else { return Ok(None) };
            let value = self.leaves[0].values.get(index);
            return self.writers[0].write(value, out).map(|()| Some(self.writers[0].kind()));
        }
        self.positions.clear();
        self.positions.extend(self.leaves.iter().map(|leaf| leaf.row_start(row)));
        if self.definition(self.field) < self.field.definition {
            return Ok(None);
        }
        self.json(self.field, out).map(|()| Some(CellKind::Json))
    }

    /// The places of a field's leaves among those of the column.
    fn places(&self, field: &Field) -> Range<usize> {
        field.leaves.start - self.field.leaves.start..field.leaves.end - self.field.leaves.start
    }

    /// The definition level of the field's next entry. Any of its leaves would tell the same.
    fn definition(&self, field: &Field) -> i16 {
        let first = self.places(field).start;
        self.leaves[first].definition(self.positions[first].entry)
    }

    /// Passes over the one entry that a null or an empty list has in each leaf.
    fn pass_over(&mut self, field: &Field, text: &[u8], out: &mut Buffer) {
        for place in self.places(field) {
            self.leaves[place].take(&mut self.positions[place]);
        }
        out.extend(text);
    }

    /// Writes the field's next value.
    fn json(&mut self, field: &Field, out: &mut Buffer) -> Result<(), Unwritable> {
        let (definition, first) = (self.definition(field), self.places(field).start);
        if out.len() > MAX_TEXT_BYTES {
            return Err(TOO_LONG);
        }
        match &field.shape {
            _ if definition < field.definition => self.pass_over(field, b"null", out),
            Shape::Leaf(_) => {
                let value = self.leaves[first]
                    .take(&mut self.positions[first])
                    .ok_or("the file is damaged")?;
                let writer = &self.writers[first];
                self.scratch.clear();
                match (writer.write(value, &mut self.scratch), writer.kind()) {
                    (Err(cause), _) if self.is_written => return Err(cause),
                    (Ok(()), CellKind::String) => json_string(self.scratch.bytes(), out),
                    (Ok(()), CellKind::Json) => out.extend(self.scratch.bytes()),
                    _ => out.extend(b"null"),
                }
            }
            Shape::Struct(_, Some(_)) if self.is_written => {
                return Err("Muster does not decode its type");
            }
            Shape::Struct(fields, _) => {
                for (place, field) in fields.iter().enumerate() {
                    out.push(if place == 0 { b'{' } else { b',' });
                    json_string(field.name.as_bytes(), out);
                    out.push(b':');
                    self.json(field, out)?;
                }
                out.push(b'}');
            }
            Shape::List { is_map, .. } if definition == field.definition => {
                self.pass_over(field, if *is_map { b"{}" } else { b"[]" }, out);
            }
            Shape::List { element, is_map } => {
                out.push(if *is_map { b'{' } else { b'[' });
                loop {
                    match element.children() {
                        [key, value] if *is_map => self.member(key, value, out)?,
                        _ => self.json(element, out)?,
                    }
                    if self.leaves[first].repetition(self.positions[first].entry)
                        != element.repetition
                    {
                        break;
                    }
                    out.push(b',');
                }
                out.push(if *is_map { b'}' } else { b']' });
            }
        }
        Ok(())
    }

    /// Writes a map's entry. JSON's keys are strings, so any other key becomes one.
    fn member(&mut self, key: &Field, value: &Field, out: &mut Buffer) -> Result<(), Unwritable> {
        let start = out.len();
        self.json(key, out)?;
        if out.bytes()[start] != b'"' {
            let text = out.bytes()[start..].to_vec();
            out.truncate(start);
            json_string(&text, out);
        }
        out.push(b':');
        self.json(value, out)
    }
}
