//! A board and its notation.

use std::fmt;
use std::io::Write;
use std::str::FromStr;

use super::{Size, Square};
use crate::platform::text::{decode, excerpt, skip};

pub(crate) const MAX_KNIGHTS: usize = 4096;
const SEPARATORS: &[u8] = b",;";

/// A king and up to 4,096 knights on a board of up to 99 rows and 26 columns.
///
/// It is written king first, `D4A3A8H1H8`, after the size unless that is 8x8: `30x26:K12A1Z30`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Board {
    pub(crate) size: Size,
    pub(crate) king: Square,
    pub(crate) knights: Vec<Square>,
}

/// Why a text is not a Camelot board.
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
}

impl Board {
    /// The size of the board.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Where the king stands.
    pub fn king(&self) -> Square {
        self.king
    }

    /// Where the knights stand.
    pub fn knights(&self) -> &[Square] {
        &self.knights
    }

    /// Whether all pieces are on one square.
    pub fn is_solved(&self) -> bool {
        self.knights.iter().all(|&knight| knight == self.king)
    }

    /// The one board that stands for this one, its rotations and its mirror images, whatever the
    /// order of their knights.
    pub fn canonical(&self) -> Self {
        let Size { rows, columns } = self.size;
        let size = Size { rows: rows.max(columns), columns: rows.min(columns) };
        let image = |symmetry: u8, square: Square| {
            let row = if symmetry & 1 == 0 { square.row } else { rows - 1 - square.row };
            let column =
                if symmetry & 2 == 0 { square.column } else { columns - 1 - square.column };
            if symmetry & 4 == 0 {
                Square { row, column }
            } else {
                Square { row: column, column: row }
            }
        };
        // Symmetries 4 to 7 swap rows with columns; the image has no more columns than rows.
        let symmetries = if rows >= columns { 0 } else { 4 }..if rows <= columns { 8 } else { 4 };
        let king =
            symmetries.clone().map(|symmetry| image(symmetry, self.king)).min().unwrap_or_default();
        let knights =
            symmetries.filter(|&symmetry| image(symmetry, self.king) == king).map(|symmetry| {
                let mut knights: Vec<_> =
                    self.knights.iter().map(|&knight| image(symmetry, knight)).collect();
                knights
                    .sort_unstable_by_key(|knight| u16::from_be_bytes([knight.row, knight.column]));
                knights
            });
        Self { size, king, knights: knights.min().unwrap_or_default() }
    }

    pub(crate) fn lone_king(size: Size) -> Self {
        Self { size, king: Square::default(), knights: Vec::new() }
    }

    /// Reads a board, which has `default_size` unless it gives its own.
    pub(crate) fn parse(text: &[u8], default_size: Size) -> Result<Self, ParseError> {
        let mut board = Self::lone_king(default_size);
        board.knights.reserve((text.len() / 2).min(MAX_KNIGHTS));
        board.read(text, default_size)?;
        Ok(board)
    }

    /// [`Self::parse`] into an existing board, which saves an allocation.
    pub(crate) fn read(&mut self, text: &[u8], default_size: Size) -> Result<(), ParseError> {
        let mut text = skip(text, SEPARATORS);
        self.size = default_size;
        if text.first().is_some_and(u8::is_ascii_digit)
            && let Some(colon) = text.iter().position(|&byte| byte == b':')
        {
            self.size = Size::parse(&text[..colon])?;
            text = skip(&text[colon + 1..], SEPARATORS);
        }
        if text.is_empty() {
            return Err(ParseError::Empty);
        }
        self.king = take_square(&mut text, self.size)?;
        self.knights.clear();
        while !text.is_empty() {
            if self.knights.len() == MAX_KNIGHTS {
                return Err(ParseError::TooManyKnights);
            }
            self.knights.push(take_square(&mut text, self.size)?);
        }
        Ok(())
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        if self.size != Size::STANDARD {
            let _ = write!(out, "{}:", self.size);
        }
        self.pieces().for_each(|square| square.write(out));
    }

    /// The king's square, then the knights'.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Square> {
        std::iter::once(self.king).chain(self.knights.iter().copied())
    }
}

#[inline(always)]
fn take_square(text: &mut &[u8], size: Size) -> Result<Square, ParseError> {
    match Square::leading(text, size) {
        Some((Some(square), rest)) => {
            *text = skip(rest, SEPARATORS);
            Ok(square)
        }
        Some((None, rest)) => Err(ParseError::OffBoard(
            excerpt(&text[..text.len() - rest.len()]).to_uppercase(),
            size,
        )),
        None => Err(ParseError::Square(excerpt(text))),
    }
}

impl FromStr for Board {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text.as_bytes(), Size::STANDARD)
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write(&mut text);
        f.pad(&decode(&text))
    }
}
