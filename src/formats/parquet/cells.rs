//! Decoded rows, and their cells of text. Nested values become JSON.

use std::ops::Range;
use std::sync::Arc;

use parquet::file::metadata::RowGroupMetaData;

use super::entries::{Cursor, Entries, Values};
use super::value_text::{NOT_UTF8, Unwritable, ValueWriter, write_integer};
use super::{Meaning, Node, ParquetFile, Shape, ValueType};
use crate::formats::escaping::{FORMULA_MARKS, json_string};
use crate::formats::{CellKind, CellSpan, Format, LineError, Record, RecordForm, Rows, Span};
use crate::platform::buffer::{Buffer, copy_short};
use crate::platform::text::excerpt;
use crate::runtime::Error;

/// The most text that the rows of one batch may take. Only a single huge row comes near it.
const MAX_TEXT_BYTES: usize = 64 << 20;
const UNKNOWN_TYPE: Unwritable = "Muster does not decode its type";
const NULL: CellSpan = CellSpan { text: Span { start: 0, end: 0 }, kind: CellKind::Null };

/// Some consecutive rows of a row group, leaf column by leaf column.
#[derive(Clone)]
pub(crate) struct TypedRows {
    pub(super) file: ParquetFile,
    pub(super) group: Arc<RowGroupMetaData>,
    pub(super) leaves: Arc<[Entries]>,
    /// Which of the rows in `leaves` they are.
    pub(super) rows: Range<usize>,
    /// Their size once every value is written out.
    pub(super) bytes: usize,
}

pub struct CellRequest {
    /// Which columns are needed as cells. The others are left null.
    pub as_text: Vec<bool>,
    /// The format that the cells are written in. With none, a value that has no text is left out.
    pub output: Option<Format>,
}

impl TypedRows {
    pub(super) fn row_bytes(&self, row: usize) -> usize {
        self.leaves.iter().map(|leaf| leaf.row_bytes(row)).sum()
    }

    /// Makes the cells of `rows`, a column at a time.
    pub(super) fn fill(&self, request: &CellRequest, rows: &mut Rows) -> Result<(), LineError> {
        let (columns, count) = (&self.file.schema.columns, self.rows.len());
        rows.text.clear();
        rows.begin(columns.len());
        rows.cells.resize(count * columns.len(), NULL);
        (rows.may_have_formulas, rows.may_have_sizes) = (false, false);
        let (mut is_plain, mut faults) = (request.output.is_some(), Vec::new());
        for (place, column) in columns.iter().enumerate().filter(|&(at, _)| request.as_text[at]) {
            let (mut writer, start) = (ColumnWriter::new(self, column, request), rows.text.len());
            let cells = rows.cells.chunks_exact_mut(columns.len()).map(|row| &mut row[place]);
            if let Err((row, cause)) = writer.write(self.rows.clone(), cells, &mut rows.text) {
                faults.push((row - self.rows.start, excerpt(column.name.as_bytes()), cause));
            }
            // One quick look at a column's text spares the output a look at each cell.
            let (text, is_nested) = (&rows.text.bytes()[start..], column.value_type().is_none());
            if column.meaning().is_none_or(Meaning::is_text) {
                rows.may_have_sizes |= !text.is_ascii() || has_any(text, b"xX");
                let Some(format) = request.output else { continue };
                is_plain &= match format {
                    Format::Jsonl => is_nested || !(has_any(text, b"\"\\") || has_controls(text)),
                    _ => !has_any(text, &[format.delimiter(), b'"', b'\r', b'\n']),
                };
                rows.may_have_formulas |= has_any(text, &FORMULA_MARKS);
            }
        }
        if let Some((row, name, cause)) = faults.into_iter().min_by_key(|&(row, ..)| row) {
            let problem = format!("the column \"{name}\" cannot be written as text: {cause}");
            let cure = "write Parquet, which keeps its values as they are";
            return Err(LineError::new(row as u64, Error::input(problem).with_cure(cure)));
        }
        let form = if is_plain { RecordForm::PlainCells } else { RecordForm::Cells };
        rows.records.resize(count, Record { text: Span::default(), form, is_plain });
        rows.lines = count as u64;
        rows.finish()
    }
}

fn has_any(text: &[u8], wanted: &[u8]) -> bool {
    wanted.chunks(2).any(|pair| memchr::memchr2(pair[0], pair[pair.len() - 1], text).is_some())
}

fn has_controls(text: &[u8]) -> bool {
    text.iter().fold(u8::MAX, |least, &byte| least.min(byte)) < b' '
}

/// The quick way for a column that is not nested, and whose text is known to fit `room`. `write`
/// is given the index of a value and the room for it, and returns the length of its text.
#[inline(never)]
fn write_flat<'c>(
    leaf: &Entries,
    cells: impl Iterator<Item = (usize, &'c mut CellSpan)>,
    (kind, room): (CellKind, usize),
    out: &mut Buffer,
    write: impl Fn(usize, &mut [u8]) -> usize,
) {
    let (start, mut end, room) = (out.len(), 0, out.room(room));
    for (row, cell) in cells {
        let Some(index) = leaf.value_index(row) else { continue };
        let length = write(index, &mut room[end..]);
        *cell = CellSpan { text: Span::new(start + end, start + end + length), kind };
        end += length;
    }
    out.advance(end);
}

/// Writes the cells of one column.
struct ColumnWriter<'a> {
    column: &'a Node,
    // These three have an item for each of the column's leaves.
    leaves: &'a [Entries],
    writers: Vec<ValueWriter<'a>>,
    cursors: Vec<Cursor>,
    scratch: Buffer,
    is_written: bool,
}

impl<'a> ColumnWriter<'a> {
    fn new(typed: &'a TypedRows, column: &'a Node, request: &CellRequest) -> Self {
        let (leaves, file) = (&typed.leaves[column.leaves.clone()], &typed.file.schema);
        let writer = |(leaf, value_type)| ValueWriter::new(leaf, value_type, &file.metadata);
        let writers = column.leaves().into_iter().map(writer).collect();
        let (cursors, scratch) = Default::default();
        Self { column, leaves, writers, cursors, scratch, is_written: request.output.is_some() }
    }

    /// Sets the cell of each row that is not null. Fails with the row of a value that has no text.
    fn write<'c>(
        &mut self,
        mut rows: Range<usize>,
        cells: impl Iterator<Item = &'c mut CellSpan>,
        out: &mut Buffer,
    ) -> Result<(), (usize, Unwritable)> {
        let (leaf, start, cells) = (&self.leaves[0], out.len(), rows.clone().zip(cells));
        match (self.column.value_type(), &leaf.values) {
            (Some(own), values) if own.meaning.is_text() => {
                let indices = leaf.row_start(rows.start).value..leaf.row_start(rows.end).value;
                let room = values.bytes(indices) + Buffer::VECTOR;
                write_flat(leaf, cells, (CellKind::String, room), out, |index, room| {
                    let (onward, length) = values.get_onward(index);
                    copy_short(onward, length, room);
                    length
                });
                let is_broken = |index| str::from_utf8(values.get(index)).is_err();
                if self.is_written && !out.bytes()[start..].is_ascii() {
                    let broken = rows.find(|&row| leaf.value_index(row).is_some_and(is_broken));
                    return broken.map_or(Ok(()), |row| Err((row, NOT_UTF8)));
                }
            }
            (Some(own), Values::Fixed { bytes, .. }) if *own == ValueType::INTEGER => {
                const LONGEST: usize = "-9223372036854775808".len();
                let (values, room) = (bytes.as_chunks().0, LONGEST * rows.len());
                write_flat(leaf, cells, (CellKind::Json, room), out, |index, room| {
                    write_integer(i64::from_le_bytes(values[index]), room)
                });
            }
            _ => {
                for (row, cell) in cells {
                    let start = out.len();
                    match self.cell(row, out) {
                        Ok(kind) => *cell = CellSpan { text: Span::new(start, out.len()), kind },
                        Err(cause) if self.is_written => return Err((row, cause)),
                        Err(_) => out.truncate(start),
                    }
                }
            }
        }
        Ok(())
    }

    /// Writes the text of a row's cell, which is empty for null.
    fn cell(&mut self, row: usize, out: &mut Buffer) -> Result<CellKind, Unwritable> {
        if self.column.value_type().is_some() {
            let Some(index) = self.leaves[0].value_index(row) else { return Ok(CellKind::Null) };
            let value = self.leaves[0].values.get(index);
            return self.writers[0].write(value, out).map(|()| self.writers[0].kind());
        }
        self.cursors.clear();
        self.cursors.extend(self.leaves.iter().map(|leaf| leaf.row_start(row)));
        if self.leaves[0].definition(self.cursors[0].entry) < self.column.definition {
            return Ok(CellKind::Null);
        }
        self.json(self.column, out).map(|()| CellKind::Json)
    }

    /// Writes the node's next value.
    fn json(&mut self, node: &Node, out: &mut Buffer) -> Result<(), Unwritable> {
        if out.len() > MAX_TEXT_BYTES {
            return Err("the row would take more than 64 MiB");
        }
        // Any of the node's leaves would tell the same of it.
        let first = node.leaves.start - self.column.leaves.start;
        let (leaf, is_map) = (&self.leaves[first], matches!(node.shape, Shape::Map));
        let definition = leaf.definition(self.cursors[first].entry);
        let brackets = if is_map { b"{}" } else { b"[]" };
        if definition < node.definition + i16::from(node.is_list()) {
            // A null or an empty list has one entry in each leaf.
            for place in first..first + node.leaves.len() {
                self.leaves[place].take(&mut self.cursors[place]);
            }
            out.extend(if definition < node.definition { b"null" } else { brackets });
            return Ok(());
        }
        match &node.shape {
            Shape::Leaf(_) => {
                let value = leaf.take(&mut self.cursors[first]).ok_or("the file is damaged")?;
                let writer = &self.writers[first];
                self.scratch.clear();
                match (writer.write(value, &mut self.scratch), writer.kind()) {
                    (Err(cause), _) if self.is_written => return Err(cause),
                    (Ok(()), CellKind::String) => json_string(self.scratch.bytes(), out),
                    (Ok(()), CellKind::Json) => out.extend(self.scratch.bytes()),
                    _ => out.extend(b"null"),
                }
            }
            Shape::Struct(Some(_)) if self.is_written => return Err(UNKNOWN_TYPE),
            Shape::Struct(_) => {
                for (place, child) in node.children.iter().enumerate() {
                    out.push(if place == 0 { b'{' } else { b',' });
                    json_string(child.name.as_bytes(), out);
                    out.push(b':');
                    self.json(child, out)?;
                }
                out.push(b'}');
            }
            Shape::List | Shape::Map => {
                let item = &node.children[0];
                out.push(brackets[0]);
                loop {
                    match &item.children[..] {
                        [key, value] if is_map => self.member(key, value, out)?,
                        _ => self.json(item, out)?,
                    }
                    if leaf.repetition(self.cursors[first].entry) != item.repetition {
                        break;
                    }
                    out.push(b',');
                }
                out.push(brackets[1]);
            }
        }
        Ok(())
    }

    /// Writes a map's entry. JSON's keys are strings, so any other key becomes one.
    fn member(&mut self, key: &Node, value: &Node, out: &mut Buffer) -> Result<(), Unwritable> {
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
