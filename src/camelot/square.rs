//! Squares, board sizes, and how kings and knights move between squares.

use std::fmt;
use std::str::FromStr;

use super::ParseError;
use crate::platform::text::{excerpt, leading_number, skip};

/// A knight's jumps as (rows, columns), in the order of the squares that they reach.
pub(crate) const JUMPS: [(i8, i8); 8] =
    [(-2, -1), (-2, 1), (-1, -2), (-1, 2), (1, -2), (1, 2), (2, -1), (2, 1)];

/// A square, written as its column letter and row number. Squares are ordered A1, B1, ... A2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Square {
    pub(crate) row: u8,
    pub(crate) column: u8,
}

impl Square {
    /// The row, counting from 0.
    pub fn row(self) -> usize {
        self.row.into()
    }

    /// The column, counting from 0.
    pub fn column(self) -> usize {
        self.column.into()
    }

    /// Reads the square that `text` starts with, if it has the form of one. The inner `None` is a
    /// square that is not on a board of `size`.
    #[inline]
    pub(crate) fn leading(text: &[u8], size: Size) -> Option<(Option<Self>, &[u8])> {
        let (letter, digits) =
            text.split_first().filter(|(letter, _)| letter.is_ascii_alphabetic())?;
        let (number, rest) = leading_number(digits)?;
        let (row, column) = (number.wrapping_sub(1), (letter | 0x20) - b'a');
        let on_board = row < size.rows.into() && column < size.columns;
        Some((on_board.then_some(Self { row: row as u8, column }), rest))
    }

    #[inline]
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        let (letter, number) = (b'A' + self.column, self.row + 1);
        if number < 10 {
            out.extend_from_slice(&[letter, b'0' + number]);
        } else {
            out.extend_from_slice(&[letter, b'0' + number / 10, b'0' + number % 10]);
        }
    }

    /// The square at this offset, which may be off any board.
    #[inline]
    pub(crate) fn offset(self, (rows, columns): (i8, i8)) -> Self {
        Self {
            row: self.row.wrapping_add_signed(rows),
            column: self.column.wrapping_add_signed(columns),
        }
    }

    #[inline]
    pub(crate) fn king_distance(self, other: Self) -> u8 {
        self.row.abs_diff(other.row).max(self.column.abs_diff(other.column))
    }

    #[inline]
    pub(crate) fn is_jump_from(self, other: Self) -> bool {
        u32::from(self.row.abs_diff(other.row)) * u32::from(self.column.abs_diff(other.column)) == 2
    }
}

impl fmt::Display for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", char::from(b'A' + self.column), self.row + 1)
    }
}

/// The size of a board, written as rows by columns: `30x26`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Size {
    pub(crate) rows: u8,
    pub(crate) columns: u8,
}

impl Size {
    /// The chessboard, which a board has unless it gives another size.
    pub const STANDARD: Self = Self { rows: 8, columns: 8 };
    pub(crate) const LARGEST: Self = Self { rows: 99, columns: 26 };

    /// The number of rows, from 1 to 99.
    pub fn rows(self) -> usize {
        self.rows.into()
    }

    /// The number of columns, from 1 to 26.
    pub fn columns(self) -> usize {
        self.columns.into()
    }

    pub(crate) fn new(rows: u32, columns: u32) -> Option<Self> {
        let fits =
            |count: u32, most: u8| u8::try_from(count).ok().filter(|n| (1..=most).contains(n));
        Some(Self {
            rows: fits(rows, Self::LARGEST.rows)?,
            columns: fits(columns, Self::LARGEST.columns)?,
        })
    }

    #[inline]
    pub(crate) fn parse(text: &[u8]) -> Result<Self, ParseError> {
        let read = || {
            let (rows, rest) = leading_number(skip(text, b""))?;
            let (columns, rest) = match skip(rest, b"") {
                [b'x' | b'X' | 0xD7, rest @ ..] | [0xC3, 0x97, rest @ ..] => {
                    leading_number(skip(rest, b""))?
                }
                _ => return None,
            };
            Self::new(rows, columns).filter(|_| skip(rest, b"").is_empty())
        };
        read().ok_or_else(|| ParseError::Size(excerpt(text)))
    }

    #[inline]
    pub(crate) fn area(self) -> usize {
        self.rows() * self.columns()
    }

    #[inline]
    pub(crate) fn contains(self, square: Square) -> bool {
        square.row < self.rows && square.column < self.columns
    }

    #[inline]
    pub(crate) fn index(self, square: Square) -> usize {
        square.row() * self.columns() + square.column()
    }

    #[inline]
    pub(crate) fn square(self, index: usize) -> Square {
        Square { row: (index / self.columns()) as u8, column: (index % self.columns()) as u8 }
    }

    pub(crate) fn squares(self) -> impl Iterator<Item = Square> {
        (0..self.rows)
            .flat_map(move |row| (0..self.columns).map(move |column| Square { row, column }))
    }
}

impl FromStr for Size {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text.as_bytes())
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.rows, self.columns)
    }
}

impl serde::Serialize for Size {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
