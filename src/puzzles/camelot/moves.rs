//! Moves and their notation.

use std::fmt;
use std::str::FromStr;

use super::{Size, Square};
use crate::ParseMoveError;
use crate::platform::text::decode;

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
        read().ok_or_else(|| ParseMoveError::new(word, "N:B1-C3"))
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
        let mut text = Vec::new();
        self.write(&mut text);
        f.pad(&decode(&text))
    }
}
