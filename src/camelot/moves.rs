//! Moves, their notation, and the rules for playing them.

use std::fmt;
use std::str::FromStr;

use super::{Board, Size, Square};
use crate::platform::text::decode;
use crate::{IllegalMove, ParseMoveError};

/// What makes a move.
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
            rest.is_empty().then_some(Self { piece, from: from?, to: to? })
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

impl Board {
    /// Plays `moves` by the rules and returns where the pieces end up.
    pub fn replay(&self, moves: &[Move]) -> Result<Self, IllegalMove> {
        self.clone().play(moves)
    }

    pub(crate) fn play(mut self, moves: &[Move]) -> Result<Self, IllegalMove> {
        let mut steed = None;
        for (number, &step) in (1..).zip(moves) {
            self.step(step, &mut steed).map_err(|reason| IllegalMove {
                number,
                text: step.to_string(),
                reason,
            })?;
        }
        Ok(self)
    }

    /// `steed` is the knight that the king has mounted, if any.
    fn step(
        &mut self,
        Move { piece, from, to }: Move,
        steed: &mut Option<usize>,
    ) -> Result<(), &'static str> {
        let require = |rule: bool, reason| if rule { Ok(()) } else { Err(reason) };
        require(self.size.contains(from) && self.size.contains(to), "that is off the board")?;
        require(piece == Piece::Knight || from == self.king, "the king is not there")?;
        if piece == Piece::King {
            require(steed.is_none(), "the king has mounted and cannot get off")?;
            require(from.king_distance(to) == 1, "a king moves one square")?;
        } else {
            require(to.is_jump_from(from), "that is not a knight's move")?;
            let free = (0..self.knights.len())
                .find(|&knight| self.knights[knight] == from && Some(knight) != *steed);
            let knight = match (piece, *steed, free) {
                (Piece::Mounted, Some(knight), _) | (_, _, Some(knight)) => knight,
                (_, Some(_), None) if from == self.king => {
                    return Err("that knight carries the king, so write KN");
                }
                _ => return Err("no knight is there"),
            };
            self.knights[knight] = to;
            if piece == Piece::Mounted {
                *steed = Some(knight);
            }
        }
        if piece != Piece::Knight {
            self.king = to;
        }
        Ok(())
    }
}

/// A board, and the knight that the king has mounted, if any.
#[derive(Clone)]
pub(super) struct Position {
    board: Board,
    steed: Option<usize>,
}

impl From<Board> for Position {
    fn from(board: Board) -> Self {
        Self { board, steed: None }
    }
}

impl crate::puzzle::Position for Position {
    type Move = Move;

    fn parse_move(word: &[u8]) -> Result<Move, ParseMoveError> {
        Move::parse(word)
    }

    fn legal_moves(&self) -> Vec<Move> {
        let mut origins: Vec<_> = self.board.pieces().collect();
        origins.sort_unstable();
        origins.dedup();
        let mut moves = Vec::new();
        for piece in [Piece::King, Piece::Knight, Piece::Mounted] {
            for &from in &origins {
                let targets = self.board.size.squares().filter(|to| to.king_distance(from) <= 2);
                let steps = targets.map(|to| Move { piece, from, to });
                moves.extend(steps.filter(|&step| self.clone().play(step).is_ok()));
            }
        }
        moves
    }

    fn play(&mut self, step: Move) -> Result<(), &'static str> {
        self.board.step(step, &mut self.steed)
    }

    fn is_goal(&self) -> bool {
        self.board.is_solved()
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.board.write(out);
    }
}
