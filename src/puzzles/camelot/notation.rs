//! Squares, board sizes and moves, and how each is written.

use std::fmt;
use std::str::FromStr;

use crate::platform::text::{decode, excerpt, leading_number, skip};
use crate::puzzles::ParseMoveError;

pub(crate) const MAX_KNIGHTS: usize = 4096;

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
    #[inline]
    pub fn row(self) -> usize {
        self.row.into()
    }

    /// The column, counting from 0.
    #[inline]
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
        let Self { row, column } = self;
        Self { row: row.wrapping_add_signed(rows), column: column.wrapping_add_signed(columns) }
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
    #[inline]
    pub fn rows(self) -> usize {
        self.rows.into()
    }

    /// The number of columns, from 1 to 26.
    #[inline]
    pub fn columns(self) -> usize {
        self.columns.into()
    }

    #[inline]
    pub(crate) fn parse(text: &[u8]) -> Result<Self, ParseError> {
        let read = || {
            let (rows, rest) = leading_number(skip(text, b""))?;
            // The multiplication sign counts too, in Latin-1 or in UTF-8.
            let ([b'x' | b'X' | 0xD7, rest @ ..] | [0xC3, 0x97, rest @ ..]) = skip(rest, b"")
            else {
                return None;
            };
            let (columns, rest) = leading_number(skip(rest, b""))?;
            let size = Self::new(rows as usize, columns as usize)?;
            skip(rest, b"").is_empty().then_some(size)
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

/// The piece that makes a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    /// The king on foot, written `K`.
    King,
    /// A knight alone, written `N`.
    Knight,
    /// A knight with the king, written `KN`. The first such move mounts him.
    Mounted,
}

/// One move, written `K:A1-B1`, `N:B1-C3` or `KN:B1-C3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    /// What moves.
    pub piece: Piece,
    /// The square that it leaves.
    pub from: Square,
    /// The square that it reaches.
    pub to: Square,
}

impl Move {
    #[inline]
    pub(crate) fn parse(word: &[u8]) -> Result<Self, ParseMoveError> {
        let read = || {
            let (piece, rest) = match word {
                [b'K' | b'k', b':', rest @ ..] => (Piece::King, rest),
                [b'N' | b'n', b':', rest @ ..] => (Piece::Knight, rest),
                [b'K' | b'k', b'N' | b'n', b':', rest @ ..] => (Piece::Mounted, rest),
                _ => return None,
            };
            let (from, rest) = Square::leading(rest, Size::LARGEST)?;
            let (to, rest) = Square::leading(rest.strip_prefix(b"-")?, Size::LARGEST)?;
            rest.is_empty().then_some(Self { piece, from, to })
        };
        read().ok_or_else(|| ParseMoveError::new(word, Some("N:B1-C3")))
    }

    #[inline]
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        match self.piece {
            Piece::King => out.extend_from_slice(b"K:"),
            Piece::Knight => out.extend_from_slice(b"N:"),
            Piece::Mounted => out.extend_from_slice(b"KN:"),
        }
        self.from.write(out);
        out.push(b'-');
        self.to.write(out);
    }

    /// Appends the move and a space.
    #[inline]
    pub(super) fn write_word(self, out: &mut Vec<u8>) {
        self.write(out);
        out.push(b' ');
    }
}

impl FromStr for Move {
    type Err = ParseMoveError;

    fn from_str(text: &str) -> Result<Self, ParseMoveError> {
        Self::parse(text.as_bytes())
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(f, |out| self.write(out))
    }
}

/// Displays what `write` appends.
pub(super) fn display(f: &mut fmt::Formatter<'_>, write: impl FnOnce(&mut Vec<u8>)) -> fmt::Result {
    let mut text = Vec::new();
    write(&mut text);
    f.pad(&decode(&text))
}

/// Why a text, or a list of pieces, is not a Camelot board.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    /// There is no square, not even the king's.
    #[error("no board: expected squares such as D4A3A8, the king first")]
    Empty,
    /// This text stands where a square should.
    #[error("expected a square such as D4, found \"{0}\"")]
    Square(String),
    /// This text stands where a size should, or gives one past the limits.
    #[error("expected a size from 1x1 to 99x26 (rows x columns), found \"{0}\"")]
    Size(String),
    /// This square is not on a board of this size.
    #[error("{0} is off the {1} board")]
    OffBoard(String, Size),
    /// There are more than 4,096 knights.
    #[error("more than {MAX_KNIGHTS} knights, which is the limit")]
    TooManyKnights,
    /// The king on this square is said to have mounted, but his knight is not there.
    #[error("a mounted king needs his knight on the same square, listed first: {0}+{0}")]
    NoMount(Square),
}
