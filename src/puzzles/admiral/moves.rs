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
    /// The four moves in their documented order. `step as usize` is a move's index here.
    pub const ALL: [Self; 4] = [Self::UpLeft, Self::UpRight, Self::DownLeft, Self::DownRight];

    #[inline(always)]
    fn is_legal_at(self, position: Position) -> bool {
        NEIGHBOURS[usize::from(position.flagship)][self as usize] != NOWHERE
    }

    pub(super) const fn name(self) -> &'static str {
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

/// The only rule that a move can break.
const OFF_THE_BOARD: &str = "the flagship would leave the board";

impl Board {
    /// The moves that keep the flagship on the board, in the order of [`Move::ALL`].
    ///
    /// ```
    /// use muster::admiral::{Board, Move};
    ///
    /// let board: Board = "1/01/222/3333/44444/555555".parse()?;
    /// let moves: Vec<Move> = board.legal_moves().collect();
    /// assert_eq!(moves, [Move::UpRight, Move::DownLeft, Move::DownRight]);
    /// assert!(board.play(Move::UpRight)?.is_solved());
    /// assert!(board.play(Move::UpLeft).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn legal_moves(&self) -> impl Iterator<Item = Move> + use<> {
        let position = Position::new(self.0);
        Move::ALL.into_iter().filter(move |&step| step.is_legal_at(position))
    }

    /// The board after one move.
    #[inline]
    pub fn play(&self, step: Move) -> Result<Self, IllegalMove> {
        self.replay(&[step])
    }

    /// Plays `moves` by the rules and returns where the ships end up.
    #[inline]
    pub fn replay(&self, moves: &[Move]) -> Result<Self, IllegalMove> {
        let mut position = Position::new(self.0);
        for (number, &step) in (1..).zip(moves) {
            if !step.is_legal_at(position) {
                return Err(IllegalMove {
                    number,
                    text: step.name().into(),
                    reason: OFF_THE_BOARD,
                });
            }
            position = position.step(step as Direction);
        }
        Ok(Self(position.cells))
    }

    /// Each legal move with the board that it leads to.
    #[inline]
    pub(super) fn successors(self) -> impl Iterator<Item = (Move, Self)> {
        let position = Position::new(self.0);
        self.legal_moves().map(move |step| (step, Self(position.step(step as Direction).cells)))
    }
}
