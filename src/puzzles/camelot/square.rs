//! Squares, board sizes, and how kings and knights move between squares.

use std::fmt;
use std::str::FromStr;

use super::ParseError;
use crate::platform::text::{excerpt, leading_number, skip};

/// A knight's jumps as (rows, columns), in the order of the squares that they reach.
pub(crate) const JUMPS: [(i8, i8); 8] =
    [(-2, -1), (-2, 1), (-1, -2), (-1, 2), (1, -2), (1, 2), (2, -1), (2, 1)];

/// A king's steps as (rows, columns), in the order of the squares that they reach.
pub(super) const STEPS: [(i8, i8); 8] =
    [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)];

/// A square, written as its column letter and row number. Squares are ordered A1, B1, ... A2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Square {
    pub(crate) row: u8,
    pub(crate) column: u8,
}

impl Square {
    /// The square in this row and column, both counting from 0, or `None` if no board has it.
    pub fn new(row: usize, column: usize) -> Option<Self> {
        let square = Self { row: row.try_into().ok()?, column: column.try_into().ok()? };
        Size::LARGEST.contains(square).then_some(square)
    }

    /// The row, counting from 0.
    pub fn row(self) -> usize {
        self.row.into()
    }

    /// The column, counting from 0.
    pub fn column(self) -> usize {
        self.column.into()
    }

    /// Splits off the square that `text` starts with, if it is on a board of `size`.
    #[inline(always)]
    pub(crate) fn leading(text: &[u8], size: Size) -> Option<(Self, &[u8])> {
        let (letter, digits) = text.split_first()?;
        let column = (letter | 0x20).wrapping_sub(b'a');
        let (number, rest) = row_number(digits)?;
        let row = number.wrapping_sub(1);
        let is_on_board = row < size.rows.into() && column < size.columns;
        is_on_board.then_some((Self { row: row as u8, column }, rest))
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

    /// A number that sorts as the square does, and is faster to compare.
    #[inline]
    pub(super) fn sort_key(self) -> u16 {
        u16::from_be_bytes([self.row, self.column])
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

/// Like [`leading_number`]. Whether a row has one digit or two is unpredictable, so those two
/// cases share a path without a branch.
#[inline(always)]
fn row_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let digit = |index: usize| text.get(index).map_or(u8::MAX, |byte| byte.wrapping_sub(b'0'));
    let (first, second, third) = (u32::from(digit(0)), u32::from(digit(1)), u32::from(digit(2)));
    if first > 9 || second.max(third) <= 9 {
        return leading_number(text);
    }
    let has_two_digits = second <= 9;
    let number = std::hint::select_unpredictable(has_two_digits, 10 * first + second, first);
    Some((number, &text[1 + usize::from(has_two_digits)..]))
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

    /// The size with 1 to 99 rows and 1 to 26 columns, or `None` outside those limits.
    pub fn new(rows: usize, columns: usize) -> Option<Self> {
        let last = Square::new(rows.checked_sub(1)?, columns.checked_sub(1)?)?;
        Some(Self { rows: last.row + 1, columns: last.column + 1 })
    }

    /// The number of rows, from 1 to 99.
    pub fn rows(self) -> usize {
        self.rows.into()
    }

    /// The number of columns, from 1 to 26.
    pub fn columns(self) -> usize {
        self.columns.into()
    }

    #[inline]
    pub(crate) fn parse(text: &[u8]) -> Result<Self, ParseError> {
        let read = || {
            let (rows, rest) = leading_number(skip(text, b""))?;
            let (columns, rest) = match skip(rest, b"") {
                // The multiplication sign counts too, in Latin-1 or in UTF-8.
                [b'x' | b'X' | 0xD7, rest @ ..] | [0xC3, 0x97, rest @ ..] => {
                    leading_number(skip(rest, b""))?
                }
                _ => return None,
            };
            Self::new(rows as usize, columns as usize).filter(|_| skip(rest, b"").is_empty())
        };
        read().ok_or_else(|| ParseError::Size(excerpt(text)))
    }

    /// Appends the size as it stands before a board: `30x26:`.
    pub(super) fn write_prefix(self, out: &mut Vec<u8>) {
        for (count, ending) in [(self.rows, b'x'), (self.columns, b':')] {
            out.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
            out.push(ending);
        }
    }

    #[inline]
    pub(crate) fn area(self) -> usize {
        self.rows() * self.columns()
    }

    #[inline]
    pub(crate) fn contains(self, square: Square) -> bool {
        square.row < self.rows && square.column < self.columns
    }

    /// The place of `square` in the order A1, B1, ... A2.
    #[inline]
    pub(crate) fn index(self, square: Square) -> usize {
        square.row() * self.columns() + square.column()
    }

    /// The inverse of [`Self::index`].
    #[inline]
    pub(crate) fn square(self, index: usize) -> Square {
        Square { row: (index / self.columns()) as u8, column: (index % self.columns()) as u8 }
    }

    pub(crate) fn squares(self) -> impl Iterator<Item = Square> {
        (0..self.rows)
            .flat_map(move |row| (0..self.columns).map(move |column| Square { row, column }))
    }

    /// The squares within `radius` king's steps of `centre`, in order.
    #[inline]
    pub(super) fn squares_around(self, centre: Square, radius: u8) -> impl Iterator<Item = Square> {
        let near = move |middle: u8, count: u8| {
            middle.saturating_sub(radius)..count.min(middle + radius + 1)
        };
        near(centre.row, self.rows).flat_map(move |row| {
            near(centre.column, self.columns).map(move |column| Square { row, column })
        })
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
