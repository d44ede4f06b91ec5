//! The values of one column, for one chunk of rows. Operations fill these, and formats write them.

use crate::puzzles::interface::TextList;

/// A missing value in an integer column. Every integer that Muster writes is a count.
pub(crate) const NULL: i64 = -1;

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
