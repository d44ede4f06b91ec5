//! A user's own puzzle: the public trait, and its adapter onto the engine's interface.

mod adapter;
mod checks;
mod sampler;
mod table;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::hash::Hash;
use std::str::FromStr;

use crate::puzzles::Random;
pub(crate) use adapter::CustomPuzzle;
pub use table::DistanceTable;
pub(crate) use table::MAX_TABLE_BOARDS;

/// No board may need more moves than this, so that every walk to a goal ends.
const MAX_DISTANCE: u32 = 100_000;

/// A puzzle of your own. [`Context::with_puzzle`](crate::Context::with_puzzle) gives it the
/// library's functions, and `run_puzzle` the command line.
///
/// Muster derives the rest: statuses, optimal solutions, best moves, replaying, prompts, draws by
/// optimum and splits. It first checks the methods against each other on a sample of boards.
/// Beyond that it trusts [`distance`](Self::distance).
///
/// ```
/// use muster::{Context, Puzzle, Random, SolveOptions, Value};
///
/// struct Countdown;
///
/// impl Puzzle for Countdown {
///     const NAME: &str = "countdown";
///     const RULES: &str = "Bring the number to 0 in the fewest moves. A move takes away 1, 2 or 3.";
///     const NOTATION: &str = "Write a move as the number that it takes away.";
///     type Board = u8;
///     type Move = u8;
///
///     fn moves(&self, &number: &u8) -> Vec<(u8, u8)> {
///         (1..=number.min(3)).map(|taken| (taken, number - taken)).collect()
///     }
///
///     fn distance(&self, number: &u8) -> Option<u32> {
///         Some(number.div_ceil(3).into())
///     }
///
///     fn random_board(&self, random: &mut Random) -> u8 {
///         random.below(100) as u8
///     }
/// }
///
/// let context = Context::new().with_puzzle(Countdown)?;
/// let table = muster::solve(&context, &["7"], &SolveOptions::default())?;
/// assert_eq!(table.get(0, "moves"), Some(Value::Integer(3)));
/// # Ok::<(), muster::Error>(())
/// ```
pub trait Puzzle: Send + Sync + 'static {
    /// The name in summaries and manifests: lower-case letters, digits, `-` and `_`.
    const NAME: &'static str;

    /// The goal, the rules and how to read a board, in words. Prompts start with this.
    const RULES: &'static str;

    /// How a move is written, in a sentence or two for prompts.
    const NOTATION: &'static str;

    /// All that decides which moves are legal. It prints on one line, and parses from that. A text
    /// that does not parse is an invalid row, and the error is its reason.
    type Board: Clone + Eq + Hash + Display + FromStr<Err: Display> + Send + Sync;

    /// It prints as one word without a comma, and parses from that.
    type Move: Clone + PartialEq + Display + FromStr;

    /// Each legal move with the board that it leads to, always in the same order. A printed
    /// solution takes the first move that is optimal.
    fn moves(&self, board: &Self::Board) -> Vec<(Self::Move, Self::Board)>;

    /// The exact number of moves to the nearest goal, at most 100,000: 0 for a goal, and `None`
    /// if there is no way. A small puzzle can look it up in a [`DistanceTable`].
    fn distance(&self, board: &Self::Board) -> Option<u32>;

    /// A board that depends on `random` alone. It may be unsolvable, and some must be if a corpus
    /// is to have such boards.
    fn random_board(&self, random: &mut Random) -> Self::Board;

    /// The table of all solvable boards, if the puzzle has one. Corpora then draw those boards
    /// from it, uniformly and at once however rare their optimum is.
    fn table(&self) -> Option<&DistanceTable<Self::Board>> {
        None
    }

    /// The one board that stands for `board` and all its symmetric twins, such as the least of
    /// them. Twins count as one board in splits and among unique boards.
    fn canonical(&self, board: &Self::Board) -> Self::Board {
        board.clone()
    }

    /// The board as lines of text, for prompts and `show`.
    fn picture(&self, board: &Self::Board) -> String {
        board.to_string()
    }
}
