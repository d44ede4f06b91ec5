//! What solving a board comes to, and what can be wrong with a claimed solution.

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

/// A move that the rules do not allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("move {number} ({text}): {reason}")]
pub struct IllegalMove {
    pub(crate) number: usize,
    pub(crate) text: String,
    pub(crate) reason: &'static str,
}

impl IllegalMove {
    /// Which move of the sequence it was, counting from 1.
    pub fn number(&self) -> usize {
        self.number
    }
}

/// Text that is not a move.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a move such as {example}, found \"{found}\"")]
pub struct ParseMoveError {
    found: String,
    example: &'static str,
}

impl ParseMoveError {
    pub(crate) fn new(found: &[u8], example: &'static str) -> Self {
        Self { found: crate::platform::text::excerpt(found), example }
    }
}
