//! Reads what a row claims about its board, from its `solution`, `moves` and `status` cells.

use super::extract::NO_MOVES;
use super::verdict::Verdict;
use crate::Outcome;
use crate::ops::{Cell, Claims};
use crate::platform::text::{excerpt, leading_number, trim};
use crate::puzzles::interface::{BulkPuzzle, SolutionError};

/// How R, pandas, databases, spreadsheets and Julia write a missing value, in any case.
const MISSING_VALUES: [&str; 10] =
    ["NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "\\N", "None", "nil", "missing"];

/// What one cell says.
#[derive(Debug, PartialEq)]
pub(super) enum Claim {
    /// The board is too difficult, or unsolvable.
    NoSolution(Outcome),
    /// The status `solved`.
    Solved,
    /// The optimum is this.
    Count(u32),
    /// A legal solution of this length, which reaches the goal.
    Solution(u32),
    /// Something that is false or unreadable whatever the optimum is.
    Rejected { verdict: Verdict, reason: Box<str> },
}

impl Claim {
    #[cold]
    fn rejected(verdict: Verdict, reason: impl Into<Box<str>>) -> Self {
        Self::Rejected { verdict, reason: reason.into() }
    }

    #[cold]
    fn unreadable(expected: &str, cell: &[u8]) -> Self {
        let reason = format!("expected {expected}, found \"{}\"", excerpt(cell));
        Self::rejected(Verdict::Unreadable, reason)
    }
}

/// The claims of one row.
pub(super) struct RowClaims {
    claims: Claims<Claim>,
    /// What came of playing the solution, if the row has one that is written in moves.
    pub attempt: Option<Attempt>,
}

/// A sequence of moves that was played on a board.
#[derive(Clone, Copy, Debug)]
pub(super) struct Attempt {
    /// The number of legal moves before any illegal one.
    pub legal_moves: u32,
    pub ending: Ending,
}

/// Why an [`Attempt`] stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Goal,
    IllegalMove,
    OutOfMoves,
}

impl RowClaims {
    /// Reads the cells of the judged columns, and plays the solution on `board`.
    #[inline(always)]
    pub fn read(puzzle: &dyn BulkPuzzle, board: &[u8], cells: Claims<Cell<'_>>) -> Self {
        let claims = Claims {
            solution: None,
            moves: cells.moves.flatten().and_then(read_count),
            status: cells.status.flatten().and_then(read_status),
        };
        let mut row = Self { claims, attempt: None };
        if let Some(cell) = cells.solution {
            row.read_solution(puzzle, board, cell);
        } else if cells.moves.is_some()
            && row.claims.moves.is_none()
            && row.claims.status == Some(Claim::Solved)
        {
            // The status alone must not earn the reward for a count that was left out.
            row.claims.moves = Some(Claim::unreadable("a number of moves", b""));
        }
        row
    }

    #[inline(always)]
    fn read_solution(&mut self, puzzle: &dyn BulkPuzzle, board: &[u8], cell: Cell<'_>) {
        let Some(text) = cell else { return self.lacks_solution() };
        // Most cells hold a whole solution, so anything else is looked for afterwards.
        match puzzle.for_board(board).replay(board, text) {
            Ok(length @ 1..) => {
                self.claims.solution = Some(Claim::Solution(length));
                self.attempt = Some(Attempt { legal_moves: length, ending: Ending::Goal });
            }
            Err(_) if trim(text).eq_ignore_ascii_case(NO_MOVES.as_bytes()) => {
                self.read_other_solution(b"", puzzle.for_board(board).replay(board, b""));
            }
            replayed => self.read_other_solution(text, replayed),
        }
    }

    #[inline(never)]
    fn read_other_solution(&mut self, text: &[u8], replayed: Result<u32, SolutionError>) {
        let played = |legal_moves, ending| Some(Attempt { legal_moves, ending });
        let (claim, attempt) = match replayed {
            Ok(0) | Err(SolutionError::Unfinished(0)) if self.denies_solution() => return,
            Ok(length) => (Claim::Solution(length), played(length, Ending::Goal)),
            Err(error @ SolutionError::Unfinished(length)) => (
                Claim::rejected(Verdict::Unfinished, error.to_string()),
                played(length, Ending::OutOfMoves),
            ),
            Err(SolutionError::Illegal(illegal)) => (
                Claim::rejected(Verdict::Illegal, illegal.to_string()),
                played(illegal.number() as u32 - 1, Ending::IllegalMove),
            ),
            Err(_) if is_missing(trim(text)) => return self.lacks_solution(),
            Err(error) => {
                let unreadable = || Claim::rejected(Verdict::Unreadable, error.to_string());
                (read_no_solution(trim(text)).unwrap_or_else(unreadable), None)
            }
        };
        self.claims.solution = Some(claim);
        self.attempt = attempt;
    }

    /// Handles a missing solution. The other cells must not earn its reward, unless they say that
    /// there are no moves to give.
    fn lacks_solution(&mut self) {
        if !self.denies_solution() && self.claims.moves != Some(Claim::Count(0)) {
            self.claims.solution = Some(Claim::rejected(Verdict::Unreadable, "there is no answer"));
        }
    }

    fn denies_solution(&self) -> bool {
        self.iter().any(|claim| matches!(claim, Claim::NoSolution(_)))
    }

    /// The claims of the solution, the count and the status.
    #[inline(always)]
    pub fn each(&self) -> [Option<&Claim>; 3] {
        [&self.claims.solution, &self.claims.moves, &self.claims.status].map(Option::as_ref)
    }

    fn iter(&self) -> impl Iterator<Item = &Claim> {
        self.each().into_iter().flatten()
    }

    /// Whether a count or a solution has more than `limit` moves.
    pub fn exceed(&self, limit: u32) -> bool {
        self.iter().any(|claim| match claim {
            Claim::Count(moves) | Claim::Solution(moves) => *moves > limit,
            _ => false,
        })
    }
}

pub(super) fn is_missing(text: &[u8]) -> bool {
    text.is_empty() || MISSING_VALUES.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

fn read_no_solution(text: &[u8]) -> Option<Claim> {
    let is = |word: &[u8]| text.eq_ignore_ascii_case(word);
    if is(b"too_difficult") || is(b"too difficult") {
        Some(Claim::NoSolution(Outcome::TooDifficult))
    } else {
        is(b"unsolvable").then_some(Claim::NoSolution(Outcome::Unsolvable))
    }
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
    if is_missing(text) {
        return None;
    }
    let claim = whole_number(text).map(Claim::Count).or_else(|| read_no_solution(text));
    Some(claim.unwrap_or_else(|| Claim::unreadable("a number of moves", text)))
}

#[inline(always)]
fn read_status(cell: &[u8]) -> Option<Claim> {
    if cell == b"solved" { Some(Claim::Solved) } else { read_unusual_status(cell) }
}

#[cold]
fn read_unusual_status(cell: &[u8]) -> Option<Claim> {
    Some(match trim(cell) {
        text if is_missing(text) => return None,
        text if text.eq_ignore_ascii_case(b"solved") => Claim::Solved,
        text if text.eq_ignore_ascii_case(b"invalid") => {
            Claim::rejected(Verdict::Wrong, "the board is valid")
        }
        text => read_no_solution(text)
            .unwrap_or_else(|| Claim::unreadable("solved, unsolvable or too_difficult", text)),
    })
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
