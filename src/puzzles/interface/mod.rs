//! What a puzzle is to the engine: a notation, rules, a solver, pictures and a sampler.
//!
//! Boards cross this boundary as text, a chunk at a time. A puzzle can therefore fuse parsing with
//! solving and overlap its table look-ups, and the engine needs no type of any puzzle.

mod encoding;
pub mod outcome;
pub mod picture;
mod prompt;
pub mod rules;
pub mod sampler;
mod texts;

use crate::runtime::Result;
pub(crate) use encoding::{Encoding, play_action};
pub use outcome::MoveLimit;
pub(crate) use outcome::{Answers, Query};
pub(crate) use picture::Depict;
pub(crate) use prompt::{Describe, Prompt, PromptWriter, Wording};
pub use prompt::{PromptStyle, PromptTemplate};
pub(crate) use rules::{Position, SolutionError, Visit};
pub(crate) use texts::TextList;

/// What answers for a column of boards, with its tables and options: one puzzle, or a mix of all.
pub(crate) trait BulkPuzzle: Send + Sync {
    /// The puzzle that `board` belongs to.
    fn for_board(&self, board: &[u8]) -> &dyn SinglePuzzle;

    /// Answers each of `boards`. It fails only for reasons such as a damaged table.
    fn solve(&self, boards: &[&[u8]], query: Query<'_>) -> Result<Answers>;

    /// Whether a board may take milliseconds under this limit, to judge by the first ones.
    fn is_slow(&self, limit: MoveLimit, first_boards: &[&[u8]]) -> bool;

    /// The move limit of the contest that set the puzzle, which [`MoveLimit::Contest`] stands for.
    fn default_limit(&self) -> u32 {
        outcome::NO_LIMIT
    }

    /// `limit` as a number of moves for `board`.
    fn limit_for(&self, board: &[u8], limit: MoveLimit) -> u32 {
        limit.resolve(self.for_board(board).default_limit())
    }

    /// Why `board` is not a board, or `None` if it is one.
    fn check(&self, board: &[u8]) -> Option<InvalidBoard>;

    /// Whether `word` is a move, legal or not.
    fn is_move(&self, word: &[u8]) -> bool;

    /// Appends the spelling that `board` shares with its symmetric twins; nothing if it is invalid.
    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>);

    /// Whether `board` looks like the start of a longer board that goes on in `next_cell`.
    fn continues_in(&self, _board: &[u8], _next_cell: &[u8]) -> bool {
        false
    }

    /// Whether boards come in several sizes, which another column may give.
    fn has_sizes(&self) -> bool {
        false
    }

    /// Whether `text` is a board size.
    fn is_size(&self, _text: &[u8]) -> bool {
        false
    }

    /// Appends `board` with `size` as its size, unless it has its own.
    fn write_with_size(&self, board: &[u8], _size: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(board);
    }
}

/// One puzzle, with all that can be done to one of its boards. [`rules`] has a function for each
/// method that plays moves.
pub(crate) trait SinglePuzzle: BulkPuzzle + Depict + Describe {
    /// How surely `text` is meant as a board, even if it is not a valid one.
    fn likeness(&self, text: &[u8]) -> Likeness;

    /// Whether `text` is made of this notation's characters. When no text is like any puzzle's
    /// board, this picks the puzzle whose error message will make the most sense.
    fn resembles(&self, text: &[u8]) -> bool;

    /// Plays `solution` on `board` and returns its length.
    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, SolutionError>;

    /// Visits `board`, then the position after each move of `solution`, which must be legal and
    /// spelled as `solve` prints it. Visits nothing if the board is invalid.
    fn follow(&self, board: &[u8], solution: &[u8], visit: Visit<'_>);

    /// Appends the position after the first `moves` moves of `solution`, which must be legal.
    fn advance(&self, board: &[u8], solution: &[u8], moves: u32, out: &mut Vec<u8>);

    /// Appends `board` in the spelling that Muster prints; nothing if it is invalid.
    fn write_normalized(&self, board: &[u8], out: &mut Vec<u8>) {
        self.advance(board, b"", 0, out);
    }
}

/// How much a text looks like a board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    #[default]
    None,
    /// It is a board, but could as well be an id, a column's name or part of a larger board.
    Weak,
    /// It can hardly be anything else.
    Strong,
}

/// Why a row has no valid board.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InvalidBoard {
    pub reason: String,
    /// A cure that the summary gives once for all such rows. Options stand in braces: `{size}`.
    pub hint: Option<&'static str>,
}
