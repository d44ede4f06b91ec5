//! The result of an operation in memory.

use super::{Column, Field, Labelled, NULL, Tally};

/// The columns that an operation has made.
#[derive(Clone, Debug)]
pub struct Table {
    fields: Vec<Field>,
    /// The columns of each chunk of rows.
    chunks: Vec<Vec<Column>>,
    /// The row at which each chunk ends.
    ends: Vec<usize>,
    tally: Tally,
}

/// One cell of a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// No value, such as the `moves` of an unsolvable board.
    Null,
    /// A count.
    Integer(u64),
    /// A fraction.
    Float(f64),
    /// Text.
    Text(&'a str),
}

impl Table {
    pub(crate) fn new(fields: Vec<Field>, labelled: Vec<Labelled>) -> Self {
        let mut table =
            Self { fields, chunks: Vec::new(), ends: Vec::new(), tally: Tally::default() };
        for Labelled { columns, tally, .. } in labelled {
            table.ends.push(table.rows() + columns.first().map_or(0, Column::len));
            table.chunks.push(columns);
            table.tally.add(&tally);
        }
        table
    }

    /// The names and types of the columns, in order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The value in a row and a column, or `None` if the table has no such cell.
    pub fn get(&self, row: usize, column: &str) -> Option<Value<'_>> {
        let column = self.fields.iter().position(|field| field.name == column)?;
        let chunk = self.ends.partition_point(|&end| end <= row);
        let row = row - chunk.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        Some(match &self.chunks.get(chunk)?[column] {
            Column::Integer(values) if values[row] == NULL => Value::Null,
            Column::Integer(values) => Value::Integer(values[row] as u64),
            Column::Float(values) if values[row].is_nan() => Value::Null,
            Column::Float(values) => Value::Float(values[row]),
            Column::Category { names, codes } => Value::Text(names[usize::from(codes[row])]),
            Column::Notation(texts) | Column::Text(texts) => {
                Value::Text(std::str::from_utf8(texts.get(row)).ok()?)
            }
        })
    }
}
