//! A board and its notation.

use std::fmt;
use std::str::FromStr;

use super::{Size, Square};
use crate::platform::text::{decode, excerpt, leading_number, skip};

pub(crate) const MAX_KNIGHTS: usize = 4096;

/// What may stand between squares, besides spaces.
pub(super) const SEPARATORS: &[u8] = b",;";

/// A king and up to 4,096 knights on a board of up to 99 rows and 26 columns.
///
/// It is written king first, `D4A3A8H1H8`, after the size unless that is 8x8: `30x26:K12A1Z30`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Board {
    pub(crate) size: Size,
    pub(crate) king: Square,
    pub(crate) knights: Vec<Square>,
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
        let symmetries = Symmetry::all().filter(|symmetry| symmetry.resize(self.size) == size);
        let king_under = |symmetry: Symmetry| symmetry.apply(self.size, self.king);
        let knights_under = |symmetry: Symmetry| {
            let images = self.knights.iter().map(|&knight| symmetry.apply(self.size, knight));
            let mut knights: Vec<_> = images.collect();
            knights.sort_unstable_by_key(|knight| knight.sort_key());
            knights
        };
        let king = symmetries.clone().map(king_under).min().unwrap_or_default();
        let ties = symmetries.filter(|&symmetry| king_under(symmetry) == king);
        Self { size, king, knights: ties.map(knights_under).min().unwrap_or_default() }
    }

    pub(crate) fn lone_king(size: Size) -> Self {
        Self { size, king: Square::default(), knights: Vec::new() }
    }

    /// A board that `text` can be read into without another allocation.
    pub(super) fn with_room_for(text: &[u8]) -> Self {
        let knights = Vec::with_capacity((text.len() / 2).min(MAX_KNIGHTS));
        Self { knights, ..Self::lone_king(Size::STANDARD) }
    }

    /// Reads a board, which has `default_size` unless it gives its own.
    pub(crate) fn parse(text: &[u8], default_size: Size) -> Result<Self, ParseError> {
        let mut board = Self::with_room_for(text);
        board.read(text, default_size)?;
        Ok(board)
    }

    /// [`Self::parse`] into an existing board, which saves an allocation.
    pub(crate) fn read(&mut self, text: &[u8], default_size: Size) -> Result<(), ParseError> {
        let rest = self.read_size_and_king(text, default_size)?;
        self.read_knights(rest)
    }

    /// Reads the start of a board, and returns the rest of the text.
    #[inline]
    pub(super) fn read_size_and_king<'a>(
        &mut self,
        text: &'a [u8],
        default_size: Size,
    ) -> Result<&'a [u8], ParseError> {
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
        Ok(text)
    }

    #[inline]
    pub(super) fn read_knights(&mut self, mut text: &[u8]) -> Result<(), ParseError> {
        self.knights.clear();
        if self.size.rows < 10 && self.read_packed_knights(text) {
            return Ok(());
        }
        while !text.is_empty() {
            if self.knights.len() == MAX_KNIGHTS {
                return Err(ParseError::TooManyKnights);
            }
            self.knights.push(take_square(&mut text, self.size)?);
        }
        Ok(())
    }

    /// A fast path for squares of two bytes each with nothing between them, on up to nine rows.
    /// It reads nothing and returns false for any other text.
    #[inline(always)]
    fn read_packed_knights(&mut self, text: &[u8]) -> bool {
        let (pairs, []) = text.as_chunks() else { return false };
        if pairs.len() > MAX_KNIGHTS {
            return false;
        }
        let (size, mut are_squares) = (self.size, true);
        self.knights.extend(pairs.iter().map(|&[letter, digit]: &[u8; 2]| {
            let (row, column) = (digit.wrapping_sub(b'1'), (letter | 0x20).wrapping_sub(b'a'));
            are_squares &= size.contains(Square { row, column });
            Square { row, column }
        }));
        if !are_squares {
            self.knights.clear();
        }
        are_squares
    }

    #[inline]
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        self.write_size_and_king(out);
        self.knights.iter().for_each(|knight| knight.write(out));
    }

    #[inline(always)]
    pub(super) fn write_size_and_king(&self, out: &mut Vec<u8>) {
        if self.size != Size::STANDARD {
            self.size.write_prefix(out);
        }
        self.king.write(out);
    }

    /// The king's square, then the knights'.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Square> {
        std::iter::once(self.king).chain(self.knights.iter().copied())
    }
}

/// Takes a square, and any separators after it, off the front of `text`.
#[inline(always)]
fn take_square(text: &mut &[u8], size: Size) -> Result<Square, ParseError> {
    let (square, rest) = Square::leading(text, size).ok_or_else(|| why_no_square(text, size))?;
    *text = skip(rest, SEPARATORS);
    Ok(square)
}

#[cold]
fn why_no_square(text: &[u8], size: Size) -> ParseError {
    if let [b'A'..=b'Z' | b'a'..=b'z', digits @ ..] = text
        && let Some((_, rest)) = leading_number(digits)
    {
        let square = &text[..text.len() - rest.len()];
        return ParseError::OffBoard(excerpt(square).to_uppercase(), size);
    }
    ParseError::Square(excerpt(text))
}

/// A rotation or a mirror image: up to two flips, and then perhaps a swap of rows with columns.
#[derive(Clone, Copy)]
struct Symmetry {
    flips_rows: bool,
    flips_columns: bool,
    transposes: bool,
}

impl Symmetry {
    fn all() -> impl Iterator<Item = Self> + Clone {
        (0..8).map(|bits: u8| Self {
            flips_rows: bits & 1 != 0,
            flips_columns: bits & 2 != 0,
            transposes: bits & 4 != 0,
        })
    }

    /// The size of the image of a board of `size`.
    fn resize(self, size: Size) -> Size {
        if self.transposes { Size { rows: size.columns, columns: size.rows } } else { size }
    }

    /// The image of a square on a board of `size`.
    fn apply(self, size: Size, Square { row, column }: Square) -> Square {
        let row = if self.flips_rows { size.rows - 1 - row } else { row };
        let column = if self.flips_columns { size.columns - 1 - column } else { column };
        if self.transposes { Square { row: column, column: row } } else { Square { row, column } }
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
