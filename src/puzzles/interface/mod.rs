//! What a puzzle is to the engine: a notation, rules, a solver, pictures and a sampler.
//!
//! Boards cross this boundary as text, a chunk at a time. A puzzle can therefore fuse parsing with
//! solving and overlap its table look-ups, and solving or grading needs none of its types.

pub mod prompt;
pub mod rules;
pub mod sampler;
pub mod texts;

use std::fmt;

use serde::Serialize;

use crate::runtime::options::option_type;
use crate::runtime::{Error, Result};
use prompt::Describe;
use rules::Replay;
use texts::TextList;

/// What answers for a column of boards, with its tables and options: one puzzle, or a mix of all.
pub(crate) trait BulkPuzzle: Send + Sync {
    /// The puzzle that `board` belongs to.
    fn for_board(&self, board: &[u8]) -> &dyn SinglePuzzle;

    /// Answers each of `boards`. It fails only for reasons such as a damaged table.
    fn solve(&self, boards: &[&[u8]], query: Query<'_>) -> Result<Answers>;

    /// Whether a board may take milliseconds under this limit, to judge by the first ones.
    fn is_slow(&self, limit: MoveLimit, first_boards: &[&[u8]]) -> bool;

    /// The move limit of the contest that set the puzzle, which [`MoveLimit::Contest`] stands for.
    fn contest_limit(&self) -> u32 {
        NO_LIMIT
    }

    /// `limit` as a number of moves for `board`.
    fn limit_for(&self, board: &[u8], limit: MoveLimit) -> u32 {
        limit.resolve(self.for_board(board).contest_limit())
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

/// One puzzle, with all that can be done to one of its boards.
pub(crate) trait SinglePuzzle: BulkPuzzle + Replay + Depict + Describe {
    /// How surely `text` is meant as a board, even if it is not a valid one.
    fn likeness(&self, text: &[u8]) -> Likeness;

    /// Whether `text` is made of this notation's characters. When no text is like any puzzle's
    /// board, this picks the puzzle whose error message will make the most sense.
    fn resembles(&self, text: &[u8]) -> bool;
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

    /// The same for any board. An unsolvable one has no optimum.
    #[inline(always)]
    pub(crate) fn of(optimum: Option<u32>, limit: u32) -> Self {
        optimum.map_or(Self::Unsolvable, |moves| Self::within(moves, limit))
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
    /// between them, in the order of the puzzle's legal moves.
    pub best_moves: TextList,
}

/// Where each action leads from one board. At first no flag is set, and each child is a copy of it.
pub(crate) struct Children<'a> {
    /// The arrays of all actions, one after another.
    pub cells: &'a mut [i16],
    pub legal: &'a mut [bool],
    pub solved: &'a mut [bool],
}

/// Boards as arrays of numbers, and moves as numbered actions, for neural networks.
pub(crate) trait Encoding: Send + Sync {
    /// The shape of one position's array.
    fn shape(&self) -> Vec<usize>;

    /// No cell is larger than this, or negative.
    fn max_cell(&self) -> i16;

    /// Fills the zeroed `cells` with `board`, or says why that is no board of this shape.
    fn encode(&self, board: &[u8], cells: &mut [i16]) -> Result<(), String>;

    /// Appends the board that `cells` hold, or says why they hold none.
    fn decode(&self, cells: &[i16], board: &mut Vec<u8>) -> Result<(), String>;

    fn action_count(&self) -> usize;

    /// The move that each action stands for.
    fn action_names(&self) -> Vec<String>;

    /// Fills in the child of each action that is legal on the board in `cells`. It fails as
    /// [`Self::decode`] does.
    fn expand(&self, cells: &[i16], children: Children<'_>) -> Result<(), String>;

    /// The action of a move in the notation.
    fn action(&self, word: &[u8]) -> Option<usize>;

    /// Sets the entries of `mask` for the actions that are legal on `board`.
    fn mark_legal(&self, board: &[u8], mask: &mut [bool]);

    /// Appends the position after `action`, and returns whether it was legal. If it was not, the
    /// position stays as it is.
    fn play(&self, board: &[u8], action: usize, next: &mut Vec<u8>) -> bool;
}

/// How a puzzle shows a board: as lines of text, and as SVG. Every method takes a valid board, and
/// moves that are legal on it.
pub trait Depict {
    /// The board after the first `played` moves of `solution`, with the last one marked. It may
    /// leave out parts of the board that the solution does not use.
    fn diagram(&self, board: &[u8], solution: &[&[u8]], played: usize) -> Diagram;

    /// The one panel that is drawn if there is no room for all the steps.
    fn overview(&self, board: &[u8], solution: &[&[u8]]) -> Diagram {
        self.diagram(board, solution, 0)
    }

    /// The lines that explain the steps, or the overview.
    fn legend(&self, _board: &[u8], _solution: &[&[u8]], _is_overview: bool) -> Vec<String> {
        Vec::new()
    }

    /// The board and its solution.
    fn svg(&self, board: &[u8], moves: &[&[u8]], title: &str) -> String;
}

/// What a part of a diagram shows, which decides its colour in a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ink {
    /// Labels and empty squares.
    Faint,
    /// The king or the flagship.
    Leader,
    /// Any other piece.
    Piece,
    /// A piece that is where it belongs.
    Home,
    /// A place that the last move has changed.
    Changed,
}

/// Lines of text, each made of pieces that have one ink.
pub struct Diagram(pub Vec<Vec<(Ink, String)>>);

impl fmt::Display for Diagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| {
            writeln!(f, "{}", line.iter().map(|(_, text)| &text[..]).collect::<String>())
        })
    }
}
