//! The typed columns that operations fill and formats write, and the table that they make in memory.

use super::Field;
use crate::puzzles::TextList;
use crate::runtime::Message;

/// A missing value in an integer column. Every integer that Muster writes is a count.
pub(crate) const NULL: i64 = -1;

/// The values of one column, for one chunk of rows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Column {
    /// Counts, or [`NULL`].
    Integer(Vec<i64>),
    /// NaN is a missing value.
    Float(Vec<f64>),
    /// Words from a fixed list, of at most 14 letters and underscores each.
    Category { names: &'static [&'static str], codes: Vec<u8> },
    /// Boards and moves as Muster writes them, in UTF-8 and without control characters.
    Notation(TextList),
    /// Any UTF-8 text.
    Text(TextList),
}

impl Column {
    pub fn integers(counts: impl Iterator<Item = Option<u32>>) -> Self {
        Self::Integer(counts.map(|count| count.map_or(NULL, i64::from)).collect())
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Integer(values) => values.len(),
            Self::Float(values) => values.len(),
            Self::Category { codes, .. } => codes.len(),
            Self::Notation(texts) | Self::Text(texts) => texts.len(),
        }
    }

    /// The memory that the values take.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Integer(_) | Self::Float(_) => 8 * self.len(),
            Self::Category { codes, .. } => codes.len(),
            Self::Notation(texts) | Self::Text(texts) => texts.as_parts().0.len() + 8 * self.len(),
        }
    }

    /// The values of `rows`, in that order.
    pub fn take(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row]).collect()
        }
        let pick_texts = |texts: &TextList| rows.iter().map(|&row| texts.get(row)).collect();
        match self {
            Self::Integer(values) => Self::Integer(pick(values, rows)),
            Self::Float(values) => Self::Float(pick(values, rows)),
            Self::Category { names, codes } => Self::Category { names, codes: pick(codes, rows) },
            Self::Notation(texts) => Self::Notation(pick_texts(texts)),
            Self::Text(texts) => Self::Text(pick_texts(texts)),
        }
    }
}

/// The columns that an operation has made.
#[derive(Clone, Debug)]
pub struct Table {
    fields: Vec<Field>,
    /// The columns of each chunk of rows.
    chunks: Vec<Vec<Column>>,
    /// The row at which each chunk ends.
    ends: Vec<usize>,
    /// The input row of the first invalid board, and what is wrong with it.
    pub(super) first_invalid: Option<(usize, Message)>,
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

/// The values of one column in one chunk of a [`Table`], laid out so that the buffers can become
/// an Arrow or NumPy array without a copy.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ColumnValues {
    /// Counts. A negative value is a null.
    Integer(Vec<i64>),
    /// Fractions. NaN is a null.
    Float(Vec<f64>),
    /// Text from a short list of words, such as a status.
    Category {
        /// The words.
        names: &'static [&'static str],
        /// For each row, the index of its word.
        codes: Vec<u8>,
    },
    /// Any text.
    Text {
        /// The rows' texts, joined. Each is valid UTF-8.
        bytes: Vec<u8>,
        /// Row `i` is `bytes[offsets[i]..offsets[i + 1]]`, as in Arrow's large strings.
        offsets: Vec<i64>,
    },
}

impl From<Column> for ColumnValues {
    fn from(column: Column) -> Self {
        match column {
            Column::Integer(values) => Self::Integer(values),
            Column::Float(values) => Self::Float(values),
            Column::Category { names, codes } => Self::Category { names, codes },
            Column::Notation(texts) | Column::Text(texts) => {
                let (bytes, ends) = texts.into_parts();
                let offsets = std::iter::once(0).chain(ends).map(|end| end as i64).collect();
                Self::Text { bytes, offsets }
            }
        }
    }
}

impl Table {
    pub(crate) fn new(fields: Vec<Field>, chunks: Vec<Vec<Column>>) -> Self {
        let mut rows = 0;
        let end = |columns: &Vec<Column>| {
            rows += columns.first().map_or(0, Column::len);
            rows
        };
        Self { ends: chunks.iter().map(end).collect(), fields, chunks, first_invalid: None }
    }

    /// The names and types of the columns, in order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The index among the boards of the first one that is invalid, and what is wrong with it.
    ///
    /// ```
    /// let table = muster::solve(&muster::Context::new(), &["A1B2", "A1B2?"], &Default::default())?;
    /// let (index, why) = table.first_invalid().unwrap();
    /// assert_eq!((index, why.text()), (1, "expected a square such as D4, found \"?\""));
    /// # Ok::<(), muster::Error>(())
    /// ```
    pub fn first_invalid(&self) -> Option<(usize, &Message)> {
        self.first_invalid.as_ref().map(|(index, why)| (*index, why))
    }

    /// Takes the table apart into consecutive chunks of rows. Each has the values of every column,
    /// in the order of [`Table::fields`].
    ///
    /// ```
    /// use muster::{ColumnValues, Context};
    ///
    /// let table = muster::solve(&Context::new(), &["A1B1C3", "2x2:A1A2B2"], &Default::default())?;
    /// let columns = table.into_chunks().next().unwrap();
    /// let bytes = b"A1B1C32x2:A1A2B2".to_vec();
    /// assert_eq!(columns[0], ColumnValues::Text { bytes, offsets: vec![0, 6, 16] });
    /// assert_eq!(columns[1], ColumnValues::Integer(vec![2, -1]));
    /// # Ok::<(), muster::Error>(())
    /// ```
    pub fn into_chunks(self) -> impl ExactSizeIterator<Item = Vec<ColumnValues>> {
        self.chunks.into_iter().map(|columns| columns.into_iter().map(Into::into).collect())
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
