//! What the engine asks of a puzzle's solver, and what it gets back.

use serde::Serialize;

use super::TextList;
use crate::runtime::options::option_type;
use crate::runtime::{Error, Result};

/// The answer for one board.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// The fewest moves that solve the board.
    Solved(u32),
    /// The board can be solved, but not within the move limit.
    TooDifficult,
    /// No sequence of moves solves the board.
    Unsolvable,
}

impl Outcome {
    /// The fewest moves, if the board was solved.
    pub fn moves(self) -> Option<u32> {
        match self {
            Self::Solved(moves) => Some(moves),
            Self::TooDifficult | Self::Unsolvable => None,
        }
    }

    /// The outcome of a solvable board whose optimum is known.
    #[inline]
    pub(crate) fn within(moves: u32, limit: u32) -> Self {
        if moves <= limit { Self::Solved(moves) } else { Self::TooDifficult }
    }
}

/// The move limit that allows everything.
pub(crate) const NO_LIMIT: u32 = u32::MAX;

/// The most moves that a solution may have. Boards that need more are too difficult.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MoveLimit {
    /// Every solvable board is solved.
    #[default]
    None,
    /// The limit of the contest that set the puzzle: 20 for Admiral, and none for Camelot.
    Contest,
    /// This many moves.
    #[serde(untagged)]
    AtMost(u32),
}

option_type!(MoveLimit, Limit, MoveLimit::parse, |limit: &MoveLimit| match limit {
    MoveLimit::None => "none".into(),
    MoveLimit::Contest => "contest".into(),
    MoveLimit::AtMost(moves) => moves.to_string(),
});

impl MoveLimit {
    /// Reads a number of moves, or `none`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self::None);
        }
        let expected = |_| Error::options("expected a number of moves, or none");
        text.parse().map(Self::AtMost).map_err(expected)
    }

    /// The limit as a number, for a puzzle whose contest has the limit `contest`.
    pub(crate) fn resolve(self, contest: u32) -> u32 {
        match self {
            Self::None => NO_LIMIT,
            Self::Contest => contest,
            Self::AtMost(moves) => moves,
        }
    }
}

/// What to find out about each board.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub limit: MoveLimit,
    pub solutions: bool,
    pub best_moves: bool,
    /// Called with the number of slow boards just finished, ahead of the rest of their chunk.
    pub on_progress: &'a (dyn Fn(usize) + Sync),
}

impl Query<'_> {
    /// Asks for move counts only.
    pub fn moves(limit: MoveLimit) -> Self {
        Self { limit, solutions: false, best_moves: false, on_progress: &|_| {} }
    }
}

/// The answers for a chunk of boards.
#[derive(Default)]
pub(crate) struct Answers {
    /// One for each board; `None` where the text is not a board.
    pub outcomes: Vec<Option<Outcome>>,
    /// If asked for, one for each board: an optimal solution, or empty unless it was solved.
    pub solutions: TextList,
    /// If asked for, one for each board: every first move of an optimal solution, with spaces
    /// between them, in the order of `Position::legal_moves`.
    pub best_moves: TextList,
}
