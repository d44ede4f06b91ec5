//! A user's own puzzle: the public trait, and the checks that hold a puzzle to its rules.

mod adapter;
mod table;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::fmt::Display;
use std::hash::Hash;
use std::str::FromStr;
use std::time::{Duration, Instant};

use crate::platform::text::{printable, trim, words};
use crate::puzzles::{BoardKind, CountRange, Random};
use crate::runtime::{Error, ErrorKind, Result, Runtime};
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

/// The sample is this many random walks, and as many again from the boards of a table.
const WALKS: u64 = 256;
const WALK_LENGTH: usize = 8;
/// With a slow `distance`, no walk starts after this long.
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// Moves, each with the board that it leads to.
type Moves<P> = Vec<(<P as Puzzle>::Move, <P as Puzzle>::Board)>;

/// The error for a board on which the puzzle breaks a rule.
#[cold]
fn fault(board: &impl Display, rule: impl Display) -> Error {
    let cause = format!("the puzzle breaks a rule on the board \"{board}\": {rule}");
    Error::new(ErrorKind::Puzzle, printable(&cause))
}

/// The puzzle's distance, which must be within the limit.
#[inline]
fn distance<P: Puzzle>(puzzle: &P, board: &P::Board) -> Result<Option<u32>> {
    match puzzle.distance(board) {
        Some(moves) if moves > MAX_DISTANCE => {
            Err(fault(board, format!("its distance is {moves}, and the limit is {MAX_DISTANCE}"))
                .with_cure("`distance` must give None for an unsolvable board"))
        }
        distance => Ok(distance),
    }
}

/// The first `most` optimal moves from a board that is `moves` from a goal. Unless it is a goal,
/// there is at least one.
fn best_moves<P: Puzzle>(
    puzzle: &P,
    board: &P::Board,
    moves: u32,
    most: usize,
) -> Result<Moves<P>> {
    const CURE: &str = "`distance` must be the exact number of moves, and not an estimate";
    let mut best = Vec::new();
    for (step, next) in puzzle.moves(board) {
        match distance(puzzle, &next)? {
            Some(left) if left + 1 == moves => best.push((step, next)),
            Some(left) if left < moves => {
                let rule = format!(
                    "no move may lower the distance by more than one, but {step} lowers it from \
                     {moves} to {left}, on \"{next}\""
                );
                return Err(fault(board, rule).with_cure(CURE));
            }
            _ => {}
        }
        if best.len() == most {
            break;
        }
    }
    if best.is_empty() && moves > 0 {
        let rule = format!("some move must lower the distance by one, but none does from {moves}");
        return Err(fault(board, rule).with_cure(CURE));
    }
    Ok(best)
}

/// `onward` are the moves from `next`.
fn check_undoable<M: Display, B: Display + Eq>(
    board: &B,
    step: &M,
    next: &B,
    onward: &[(M, B)],
) -> Result<()> {
    if onward.iter().any(|(_, back)| back == board) {
        return Ok(());
    }
    let rule = format!("the move {step} cannot be undone: no move leads back from \"{next}\"");
    Err(fault(board, rule).with_cure("a table needs that, so compute `distance` without one"))
}

/// Checks boards from all over the puzzle.
fn check_sample<P: Puzzle>(runtime: &Runtime, puzzle: &P) -> Result<()> {
    let started = Instant::now();
    for number in 0..WALKS {
        let stream = || Random::new(0, BoardKind::Moves(CountRange::ANY), number);
        let random = &mut stream();
        let board = puzzle.random_board(random);
        if puzzle.random_board(&mut stream()) != board {
            return Err(fault(&board, "the same random numbers gave it once, and then another")
                .with_cure("`random_board` must use no other source of chance"));
        }
        let listed = puzzle.table().map(|table| {
            let depth = random.below(table.greatest_distance() as usize + 1) as u32;
            let layer = table.within(CountRange::exactly(depth));
            layer[random.below(layer.len())].clone()
        });
        for mut board in listed.into_iter().chain([board]) {
            for _ in 0..WALK_LENGTH {
                runtime.check_cancelled()?;
                let mut moves = check_board(puzzle, &board)?;
                if moves.is_empty() {
                    break;
                }
                board = moves.swap_remove(random.below(moves.len())).1;
            }
        }
        if started.elapsed() > TIME_LIMIT {
            break;
        }
    }
    Ok(())
}

/// Checks one board with its moves, and returns those.
fn check_board<P: Puzzle>(puzzle: &P, board: &P::Board) -> Result<Moves<P>> {
    let moves = puzzle.moves(board);
    if puzzle.moves(board) != moves {
        return Err(fault(board, "`moves` must give the same moves in the same order each time"));
    }
    check_notation::<P>(board, &moves)?;

    let own_distance = distance(puzzle, board)?;
    if let Some(table) = puzzle.table() {
        if table.distance(board) != own_distance {
            return Err(fault(board, "`distance` and `table` must give it the same distance"));
        }
        for (step, next) in &moves {
            check_undoable(board, step, next, &puzzle.moves(next))?;
        }
    }
    if let Some(own_distance) = own_distance {
        best_moves(puzzle, board, own_distance, usize::MAX)?;
    } else if let Some((step, next)) = moves.iter().find(|(_, to)| puzzle.distance(to).is_some()) {
        let rule = "no move may lead from an unsolvable board to a solvable one";
        return Err(fault(board, format!("{rule}, but {step} leads to \"{next}\"")));
    }

    let twin = puzzle.canonical(board);
    let is_sound = || puzzle.distance(&twin) == own_distance && puzzle.canonical(&twin) == twin;
    if twin != *board && !is_sound() {
        let rule = "must have the same distance, and be its own canonical twin";
        return Err(fault(board, format!("its canonical twin \"{twin}\" {rule}")));
    }
    Ok(moves)
}

fn check_notation<P: Puzzle>(board: &P::Board, moves: &[(P::Move, P::Board)]) -> Result<()> {
    let text = board.to_string();
    if !is_cell(&text) {
        let rule =
            "a board must print as one line, with no space at either end and no = at the start";
        return Err(fault(board, rule).with_cure("lines of text belong in `picture`"));
    }
    let misread = |how| fault(board, format!("a board must read back as printed, but {how}"));
    let read =
        P::Board::from_str(&text).map_err(|why| misread(format!("parsing it fails: {why}")))?;
    if read != *board {
        return Err(misread(format!("it reads as another, which prints as \"{read}\"")));
    }
    let mut seen = HashSet::new();
    for (step, _) in moves {
        let word = step.to_string();
        let rule = if !is_cell(&word) || !words(word.as_bytes(), b",").eq([word.as_bytes()]) {
            "must print as one word, with no comma, and no = at the start"
        } else if P::Move::from_str(&word).ok().as_ref() != Some(step) {
            "must read back as printed"
        } else if !seen.insert(word) {
            "may be listed only once"
        } else {
            continue;
        };
        return Err(fault(board, format!("the move \"{step}\" {rule}")));
    }
    Ok(())
}

/// Whether `text` comes back from a table as it is, and no spreadsheet would run it.
fn is_cell(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('=')
        && !text.contains(char::is_control)
        && trim(text.as_bytes()) == text.as_bytes()
}
