//! Moves, their notation, and the rules for playing them.

use std::fmt;
use std::str::FromStr;

use super::Board;
use super::grid::{Direction, NEIGHBOURS, NOWHERE, Position};
use crate::{IllegalMove, ParseMoveError};

/// Where the flagship goes: to a cell that touches it in the row above or below.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Move {
    /// Written `UL`.
    UpLeft,
    /// Written `UR`.
    UpRight,
    /// Written `DL`.
    DownLeft,
    /// Written `DR`.
    DownRight,
}

impl Move {
    /// In the order of [`Direction`].
    pub(crate) const ALL: [Self; 4] =
        [Self::UpLeft, Self::UpRight, Self::DownLeft, Self::DownRight];

    pub(super) fn name(self) -> &'static str {
        ["UL", "UR", "DL", "DR"][self as usize]
    }

    #[inline]
    pub(super) fn parse(word: &[u8]) -> Result<Self, ParseMoveError> {
        if let &[first, second] = word {
            let (down, right) = (first | 0x20 == b'd', second | 0x20 == b'r');
            if (down | (first | 0x20 == b'u')) & (right | (second | 0x20 == b'l')) {
                return Ok(Self::ALL[2 * usize::from(down) + usize::from(right)]);
            }
        }
        Err(ParseMoveError::new(word, "UL, UR, DL or DR"))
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
        f.pad(self.name())
    }
}

impl Board {
    /// Plays `moves` by the rules and returns where the ships end up.
    pub fn replay(&self, moves: &[Move]) -> Result<Self, IllegalMove> {
        let mut position = Position::new(self.0);
        for (number, &step) in (1..).zip(moves) {
            if NEIGHBOURS[usize::from(position.flagship)][step as usize] == NOWHERE {
                return Err(IllegalMove {
                    number,
                    text: step.to_string(),
                    reason: "the flagship would leave the board",
                });
            }
            position = position.step(step as Direction);
        }
        Ok(Self(position.cells))
    }
}

impl crate::puzzle::Position for Board {
    type Move = Move;

    fn parse_move(word: &[u8]) -> Result<Move, ParseMoveError> {
        Move::parse(word)
    }

    fn legal_moves(&self) -> Vec<Move> {
        Move::ALL.into_iter().filter(|&step| self.replay(&[step]).is_ok()).collect()
    }

    fn play(&mut self, step: Move) -> Result<(), &'static str> {
        *self = self.replay(&[step]).map_err(|error| error.reason)?;
        Ok(())
    }

    fn is_goal(&self) -> bool {
        self.is_solved()
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.written());
    }
}

/// Up to 96 moves, two bits each, without an allocation. No board needs more than 75.
#[derive(Clone, Copy, Default)]
pub(super) struct Path {
    bits: [u64; 3],
    len: u8,
}

impl Path {
    pub const CAPACITY: usize = 96;

    #[inline(always)]
    pub fn push(&mut self, direction: Direction) {
        self.bits[usize::from(self.len / 32)] |= u64::from(direction) << (self.len % 32 * 2);
        self.len += 1;
    }

    #[inline(always)]
    pub fn moves(&self) -> impl ExactSizeIterator<Item = Move> {
        (0..usize::from(self.len))
            .map(|index| Move::ALL[(self.bits[index / 32] >> (index % 32 * 2)) as usize & 3])
    }
}
