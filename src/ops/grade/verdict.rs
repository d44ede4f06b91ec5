//! What a row claims about its board in its `solution`, `moves` and `status` cells, and the verdict
//! and the reward that this earns.

use serde::Serialize;
use strum::{Display, EnumString, VariantArray};

use crate::ops::{Cell, Claims, Difficulty, Verdict};
use crate::platform::text::{excerpt, leading_number, trim};
use crate::puzzles::{BulkPuzzle, Outcome, SolutionError};

/// What the plain prompt asks for on a board that is already solved.
const NO_MOVES: &[u8] = b"no moves";

/// How R, pandas, databases, spreadsheets and Julia write a missing value, in any case.
const MISSING_VALUES: [&str; 10] =
    ["NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "\\N", "None", "nil", "missing"];

/// How `verify` turns a verdict into a reward. Under each, `correct` earns 1.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Display, EnumString, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum RewardKind {
    /// A longer solution earns `optimum / length`, and anything else 0.
    Ratio,
    /// Anything but `correct` earns 0.
    #[default]
    Binary,
    /// A longer solution earns `(1 + 1 / (1 + extra moves)) / 2`. An illegal or unfinished one
    /// earns `max(0, optimum - remaining) / optimum / 2`, and anything else 0.
    Progress,
}

impl RewardKind {
    /// The reward for a judgement, apart from any credit for getting closer to the goal.
    #[inline]
    pub(super) fn score(self, (verdict, reason): Judgement<'_>) -> f64 {
        let Reason::Longer { length, optimum } = reason else {
            return f64::from(verdict == Verdict::Correct);
        };
        match self {
            Self::Binary => 0.0,
            Self::Ratio => f64::from(optimum) / f64::from(length),
            Self::Progress => (1.0 + 1.0 / f64::from(1 + length - optimum)) / 2.0,
        }
    }
}

pub(super) type Judgement<'a> = (Verdict, Reason<'a>);

/// Why a verdict was given. `Display` words it for the `detail` column.
#[derive(Clone, Copy, Debug, Display)]
pub(super) enum Reason<'a> {
    #[strum(to_string = "{length} moves, and the optimum is {optimum}")]
    Longer { length: u32, optimum: u32 },
    #[strum(to_string = "the optimum is {optimum}")]
    OtherOptimum { optimum: u32 },
    #[strum(to_string = "the board is solvable, in more than {limit} moves")]
    PastLimit { limit: u32 },
    #[strum(to_string = "the board is unsolvable")]
    Unsolvable,
    /// One that does not depend on the optimum.
    #[strum(to_string = "{0}")]
    Other(&'a str),
}

/// What one cell says.
#[derive(Debug, PartialEq)]
enum Claim {
    /// The board is too difficult, or unsolvable.
    NoSolution(Difficulty),
    /// The status `solved`.
    Solved,
    /// The optimum is this.
    Count(u32),
    /// A legal solution of this length, which reaches the goal.
    Solution(u32),
    /// Something that is false or unreadable whatever the optimum is.
    Rejected(Verdict, Box<str>),
}

impl Claim {
    #[cold]
    fn rejected(verdict: Verdict, reason: impl ToString) -> Self {
        Self::Rejected(verdict, reason.to_string().into())
    }

    #[inline(always)]
    fn judge(&self, truth: Outcome, limit: u32) -> Judgement<'_> {
        let is_true = match *self {
            Self::Rejected(verdict, ref reason) => return (verdict, Reason::Other(reason)),
            Self::NoSolution(said) => said == Difficulty::of(truth, limit),
            Self::Solved => truth.moves().is_some(),
            Self::Count(moves) | Self::Solution(moves) => truth == Outcome::Solved(moves),
        };
        match (self, truth) {
            _ if is_true => (Verdict::Correct, Reason::Other("")),
            (&Self::Solution(length), Outcome::Solved(optimum)) if length > optimum => {
                (Verdict::Longer, Reason::Longer { length, optimum })
            }
            (_, Outcome::Solved(optimum)) => (Verdict::Wrong, Reason::OtherOptimum { optimum }),
            (_, Outcome::TooDifficult) => (Verdict::Wrong, Reason::PastLimit { limit }),
            (_, Outcome::Unsolvable) => (Verdict::Wrong, Reason::Unsolvable),
        }
    }
}

/// A sequence of moves that was played on a board.
#[derive(Clone, Copy, Debug)]
pub(super) struct Attempt {
    /// The number of legal moves before any illegal one.
    pub legal_moves: u32,
    pub has_illegal_move: bool,
}

/// The claims of one row.
pub(super) struct RowClaims {
    solution: Option<Claim>,
    moves: Option<Claim>,
    status: Option<Claim>,
    /// What came of playing the solution, if the row has one that is written in moves.
    pub attempt: Option<Attempt>,
}

impl RowClaims {
    /// Reads the cells of the judged columns, and plays the solution on `board`.
    #[inline(always)]
    pub fn read(puzzle: &dyn BulkPuzzle, board: &[u8], cells: Claims<Cell<'_>>) -> Self {
        let moves = cells.moves.flatten().and_then(read_count);
        let status = cells.status.flatten().and_then(read_status);
        let mut row = Self { solution: None, moves, status, attempt: None };
        let lacks_count = cells.moves.is_some() && row.moves.is_none();
        if let Some(cell) = cells.solution {
            row.read_solution(puzzle, board, cell);
        } else if lacks_count && row.status == Some(Claim::Solved) {
            // The status alone must not earn the reward for a count that was left out.
            let reason = "expected a number of moves, found \"\"";
            row.moves = Some(Claim::rejected(Verdict::Unreadable, reason));
        }
        row
    }

    #[inline(always)]
    fn read_solution(&mut self, puzzle: &dyn BulkPuzzle, board: &[u8], cell: Cell<'_>) {
        let Some(text) = cell else { return self.lacks_solution() };
        // Most cells hold a whole solution, so anything else is looked for afterwards.
        match puzzle.for_board(board).replay(board, text) {
            Ok(length @ 1..) => self.played(Claim::Solution(length), length),
            Err(_) if trim(text).eq_ignore_ascii_case(NO_MOVES) => {
                self.read_other_solution(b"", puzzle.for_board(board).replay(board, b""));
            }
            replayed => self.read_other_solution(text, replayed),
        }
    }

    #[inline(never)]
    fn read_other_solution(&mut self, text: &[u8], replayed: Result<u32, SolutionError>) {
        match replayed {
            Ok(0) | Err(SolutionError::Unfinished(0)) if self.denies_solution() => {}
            Ok(length) => self.played(Claim::Solution(length), length),
            Err(error @ SolutionError::Unfinished(length)) => {
                self.played(Claim::rejected(Verdict::Unfinished, error), length);
            }
            Err(SolutionError::Illegal(illegal)) => {
                let legal_moves = illegal.number() as u32 - 1;
                self.played(Claim::rejected(Verdict::Illegal, illegal), legal_moves);
            }
            Err(_) if is_missing(trim(text)) => self.lacks_solution(),
            Err(error) => {
                let unreadable = || Some(Claim::rejected(Verdict::Unreadable, error));
                self.solution = read_no_solution(trim(text)).or_else(unreadable);
            }
        }
    }

    #[inline(always)]
    fn played(&mut self, claim: Claim, legal_moves: u32) {
        let has_illegal_move = matches!(claim, Claim::Rejected(Verdict::Illegal, _));
        self.attempt = Some(Attempt { legal_moves, has_illegal_move });
        self.solution = Some(claim);
    }

    /// Handles a missing solution. The other cells must not earn its reward, unless they say that
    /// there are no moves to give.
    fn lacks_solution(&mut self) {
        if !self.denies_solution() && self.moves != Some(Claim::Count(0)) {
            self.solution = Some(Claim::rejected(Verdict::Unreadable, "there is no answer"));
        }
    }

    fn denies_solution(&self) -> bool {
        self.iter().any(|claim| matches!(claim, Claim::NoSolution(_)))
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = &Claim> {
        [&self.solution, &self.moves, &self.status].map(Option::as_ref).into_iter().flatten()
    }

    /// Whether a count or a solution has more than `limit` moves.
    pub fn exceed(&self, limit: u32) -> bool {
        self.iter().any(|claim| matches!(*claim, Claim::Count(n) | Claim::Solution(n) if n > limit))
    }

    /// Judges each claim, and returns the last of the worst judgements.
    ///
    /// If a claim exceeds `limit`, then `truth` must have been found without that limit.
    #[inline(always)]
    pub fn judge(&self, truth: Outcome, limit: u32) -> Judgement<'_> {
        let mut worst = (Verdict::Unreadable, Reason::Other("the row claims nothing"));
        let mut worst_verdict = Verdict::Correct;
        for (verdict, reason) in self.iter().map(|claim| claim.judge(truth, limit)) {
            if verdict >= worst_verdict {
                (worst, worst_verdict) = ((verdict, reason), verdict);
            }
        }
        worst
    }
}

pub(super) fn is_missing(text: &[u8]) -> bool {
    text.is_empty() || MISSING_VALUES.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

fn read_no_solution(text: &[u8]) -> Option<Claim> {
    if text.eq_ignore_ascii_case(b"too_difficult") || text.eq_ignore_ascii_case(b"too difficult") {
        return Some(Claim::NoSolution(Difficulty::TooDifficult));
    }
    text.eq_ignore_ascii_case(b"unsolvable").then_some(Claim::NoSolution(Difficulty::Unsolvable))
}

#[inline(always)]
fn read_count(cell: &[u8]) -> Option<Claim> {
    match leading_number(cell) {
        Some((count, [])) => Some(Claim::Count(count)),
        _ => read_unusual_count(cell),
    }
}

#[cold]
fn read_unusual_count(cell: &[u8]) -> Option<Claim> {
    let text = trim(cell);
    whole_number(text).map(Claim::Count).or_else(|| read_other(text, "a number of moves"))
}

#[inline(always)]
fn read_status(cell: &[u8]) -> Option<Claim> {
    if cell == b"solved" { Some(Claim::Solved) } else { read_unusual_status(cell) }
}

#[cold]
fn read_unusual_status(cell: &[u8]) -> Option<Claim> {
    match trim(cell) {
        text if text.eq_ignore_ascii_case(b"solved") => Some(Claim::Solved),
        text if text.eq_ignore_ascii_case(b"invalid") => {
            Some(Claim::rejected(Verdict::Wrong, "the board is valid"))
        }
        text => read_other(text, "solved, unsolvable or too_difficult"),
    }
}

/// Reads a cell that is not what its column is `expected` to hold. A missing value is no claim.
fn read_other(text: &[u8], expected: &str) -> Option<Claim> {
    let reason = || format!("expected {expected}, found \"{}\"", excerpt(text));
    let unreadable = || Claim::rejected(Verdict::Unreadable, reason());
    (!is_missing(text)).then(|| read_no_solution(text).unwrap_or_else(unreadable))
}

/// Reads a count that may be written as a float, such as `4.00` or `4e+00`. A number too large
/// for a `u32` becomes `u32::MAX`.
fn whole_number(text: &[u8]) -> Option<u32> {
    let text = std::str::from_utf8(text).ok()?;
    let value: f64 = text.parse().ok()?;
    // The digits decide whether it is whole, because parsing rounds 4.00000000000000001 to 4.
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits_from_last = integer.bytes().chain(fraction.bytes()).rev();
    let trailing_zeros = digits_from_last.take_while(|&digit| digit == b'0').count();
    let decimal_places = fraction.len() as i64 - trailing_zeros as i64;
    let is_whole = decimal_places <= exponent.parse().ok()?;
    (is_whole && value.is_finite() && value >= 0.0).then_some(value as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_may_be_written_as_a_float() {
        for text in ["4", " 4 ", "+4", "4.", "4.00", "4e+00", "4.000000E+00", "0.4e1", "40e-1"] {
            assert_eq!(read_count(text.as_bytes()), Some(Claim::Count(4)), "{text}");
        }
        assert_eq!(read_count(b"0.000e+00"), Some(Claim::Count(0)));
        assert_eq!(read_count(b"1.2e1"), Some(Claim::Count(12)));
        for text in ["4.5", "4.00000000000000001", "41e-1", "1e-400", "-4", "inf", "4e", "4,0", "."]
        {
            assert_eq!(whole_number(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn a_missing_value_is_no_claim() {
        for text in ["", " ", "NA", "null", "NULL", "\\N", "nan", "<NA>", " None "] {
            assert_eq!(read_count(text.as_bytes()), None, "{text}");
            assert_eq!(read_status(text.as_bytes()), None, "{text}");
        }
    }
}
