//! Typed rows as cells of text. Nested values become JSON.

use std::ops::Range;

use lexical_write_integer::{FormattedSize, ToLexical};

use super::batch::{Leaf, Position, Values};
use super::schema::{Field, Shape};
use super::slices::TypedRows;
use super::value_text::{Unwritable, ValueWriter};
use super::value_type::ValueType;
use crate::formats::rows::{CellKind, CellSpan, Record, RecordForm, Span};
use crate::formats::text::{FORMULA_MARKS, json_string};
use crate::formats::{LineError, Rows};
use crate::platform::buffer::Buffer;
use crate::platform::text::excerpt;
use crate::runtime::Error;

/// The most text that the rows of one batch may take. Only a single huge row comes near it.
const MAX_TEXT_BYTES: usize = 64 << 20;
const TOO_LONG: Unwritable = "the row would take more than 64 MiB";

pub struct Request {
    /// Which columns are needed as cells. The others are left null.
    pub as_text: Vec<bool>,
    /// Whether the cells go into the output. If not, a value that has no text is left out.
    pub is_written: bool,
    /// The output's delimiter, if it has one.
    pub delimiter: Option<u8>,
}

/// Writes each row as a record of delimited text. If no cell needs quotes, the output copies that,
/// which is far quicker than writing its cells one by one.
pub fn fill(typed: &TypedRows, request: &Request, rows: &mut Rows) -> Result<(), LineError> {
    let start = write_records(typed, request, false, rows)?;
    if request.is_written {
        if str::from_utf8(&rows.text.bytes()[start..]).is_err() {
            write_records(typed, request, true, rows)?;
        }
        // One quick look at all the text spares the writer a look at each cell.
        let text = &rows.text.bytes()[start..];
        rows.may_have_formulas = count_any(text, FORMULA_MARKS) > 0;
        if count_any(text, *b",\t\"\r\n") > rows.cells.len() {
            for record in &mut rows.records {
                (record.form, record.is_plain) = (RecordForm::Cells, false);
            }
        }
    }
    rows.lines = rows.len() as u64;
    rows.finish()
}

/// How many bytes of `text` are among `wanted`.
#[inline(always)]
fn count_any<const N: usize>(text: &[u8], wanted: [u8; N]) -> usize {
    let is_wanted = |byte: u8| wanted.iter().fold(false, |any, &one| any | (byte == one));
    // Counts that fit in a byte can be kept in vector lanes.
    let count = |piece: &[u8]| piece.iter().map(|&byte| u8::from(is_wanted(byte))).sum::<u8>();
    text.chunks(224).map(|piece| usize::from(count(piece))).sum()
}

/// Starts `rows` anew, and puts a delimiter after every cell. Returns where the text starts.
fn write_records(
    typed: &TypedRows,
    request: &Request,
    checks_utf8: bool,
    rows: &mut Rows,
) -> Result<usize, LineError> {
    let schema = &typed.file.schema;
    rows.text.clear();
    rows.begin(schema.columns.len());
    let Rows { text, cells, records, .. } = rows;
    let (start, delimiter) = (text.len(), request.delimiter.unwrap_or(b','));
    let writer =
        |(field, &is_wanted)| ColumnWriter::new(typed, field, request, is_wanted, checks_utf8);
    let mut writers: Vec<_> = schema.columns.iter().zip(&request.as_text).map(writer).collect();
    for row in typed.rows.clone() {
        let (record_start, mut can_be_copied) = (text.len(), request.delimiter.is_some());
        for writer in &mut writers {
            let cell_start = text.len();
            let kind = writer
                .write(row, text)
                .map_err(|cause| unwritable(writer.field, row - typed.rows.start, cause))?;
            // An empty string needs quotes, which tell it from null.
            can_be_copied &= text.len() > cell_start || kind != CellKind::String;
            cells.push(CellSpan { text: Span::new(cell_start, text.len()), kind });
            text.push(delimiter);
        }
        records.push(Record {
            text: Span::new(record_start, text.len() - 1),
            form: if can_be_copied { RecordForm::Delimited } else { RecordForm::Cells },
            is_plain: true,
        });
    }
    Ok(start)
}

#[cold]
fn unwritable(field: &Field, row: usize, cause: Unwritable) -> LineError {
    let name = excerpt(field.name.as_bytes());
    let error = Error::input(format!("the column \"{name}\" cannot be written as text: {cause}"));
    LineError::new(row as u64, error.with_cure("write Parquet, which keeps its values as they are"))
}

/// How the cells of a column are made. The usual columns have quicker ways than the general one.
#[derive(Clone, Copy)]
enum Method<'a> {
    /// They are not needed, and are left null.
    Skip,
    /// Text is copied unchecked.
    Copy(&'a Leaf),
    /// 64-bit integers, none of which is null.
    Integers(&'a [[u8; 8]]),
    General,
}

/// Writes the cells of one column.
struct ColumnWriter<'a> {
    field: &'a Field,
    method: Method<'a>,
    // These three have an item for each of the column's leaves.
    leaves: &'a [Leaf],
    writers: Vec<ValueWriter<'a>>,
    positions: Vec<Position>,
    scratch: Buffer,
    is_written: bool,
}

impl<'a> ColumnWriter<'a> {
    fn new(
        typed: &'a TypedRows,
        field: &'a Field,
        request: &Request,
        is_wanted: bool,
        checks_utf8: bool,
    ) -> Self {
        let (leaves, calendar) =
            (&typed.batch.leaves[field.leaves.clone()], typed.file.schema.calendar);
        let writer = |leaf: &'a Field| Some(ValueWriter::new(leaf, leaf.value_type()?, calendar));
        let writers: Vec<_> =
            field.leaves().into_iter().filter(|_| is_wanted).filter_map(writer).collect();
        let method = match (field.value_type(), &leaves[0].values) {
            _ if !is_wanted => Method::Skip,
            (Some(_), _) if writers[0].is_text() && !checks_utf8 => Method::Copy(&leaves[0]),
            (Some(value_type), Values::Fixed { bytes, .. })
                if *value_type == ValueType::INTEGER && leaves[0].is_dense() =>
            {
                Method::Integers(bytes.as_chunks().0)
            }
            _ => Method::General,
        };
        let (positions, scratch) = Default::default();
        Self { field, method, leaves, writers, positions, scratch, is_written: request.is_written }
    }

    #[inline(always)]
    fn write(&mut self, row: usize, out: &mut Buffer) -> Result<CellKind, Unwritable> {
        match self.method {
            Method::Skip => Ok(CellKind::Null),
            Method::Copy(leaf) => {
                let Some(index) = leaf.value_index(row) else { return Ok(CellKind::Null) };
                let (onward, length) = leaf.values.get_onward(index);
                out.extend_short(onward, length);
                Ok(CellKind::String)
            }
            Method::Integers(values) => {
                let room = out.room(i64::FORMATTED_SIZE_DECIMAL);
                let length = i64::from_le_bytes(values[row]).to_lexical(room).len();
                out.advance(length);
                Ok(CellKind::Json)
            }
            Method::General => {
                let start = out.len();
                let kind = self.cell(row, out).or_else(|cause| {
                    out.truncate(start);
                    if self.is_written { Err(cause) } else { Ok(None) }
                });
                Ok(kind?.unwrap_or(CellKind::Null))
            }
        }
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
