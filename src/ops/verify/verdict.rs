//! Judges what a row claims about its board.

use std::borrow::Cow;

use crate::Outcome;
use crate::platform::text::{excerpt, leading_number, trim};
use crate::puzzle::{Puzzle, SolutionError};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Correct,
    Longer,
    Wrong,
    Illegal,
    Unfinished,
    Unreadable,
    Invalid,
}

/// The values of the `verdict` column, in the order of [`Verdict`].
pub const VERDICTS: [&str; 7] =
    ["correct", "longer", "wrong", "illegal", "unfinished", "unreadable", "invalid"];

pub struct Judgement {
    pub verdict: Verdict,
    pub reward: f64,
    pub detail: Cow<'static, str>,
}

impl Judgement {
    const CORRECT: Self =
        Self { verdict: Verdict::Correct, reward: 1.0, detail: Cow::Borrowed("") };

    pub fn failed(verdict: Verdict, detail: impl Into<Cow<'static, str>>) -> Self {
        Self { verdict, reward: 0.0, detail: detail.into() }
    }
}

/// What one cell says.
enum Claim {
    /// The board is too difficult, or unsolvable.
    NoSolution(Outcome),
    /// The status `solved`.
    Solvable,
    /// The optimum.
    Count(u32),
    /// A legal solution of this length.
    Solution(u32),
    /// Something that is false or unreadable whatever the optimum.
    Flawed(Verdict, String),
}

/// A row's claims, from its `solution`, `moves` and `status` cells.
pub struct RowClaims([Option<Claim>; 3]);

fn no_solution(cell: &[u8]) -> Option<Claim> {
    let is = |word: &[u8]| cell.eq_ignore_ascii_case(word);
    let too_difficult =
        (is(b"too_difficult") || is(b"too difficult")).then_some(Outcome::TooDifficult);
    too_difficult.or(is(b"unsolvable").then_some(Outcome::Unsolvable)).map(Claim::NoSolution)
}

impl RowClaims {
    /// Reads the cells of the columns that are judged, and replays the solution.
    pub fn read(puzzle: &dyn Puzzle, board: &[u8], cells: [Option<&[u8]>; 3]) -> Self {
        let [solution, moves, status] = cells.map(|cell| cell.map(trim));
        let unreadable = |expected: &str, cell| {
            Claim::Flawed(
                Verdict::Unreadable,
                format!("expected {expected}, found \"{}\"", excerpt(cell)),
            )
        };
        let count = moves.filter(|cell| !cell.is_empty()).map(|cell| match leading_number(cell) {
            // Tools that pad a column of counts with NaN write them as 10.0.
            Some((count, [] | b".0")) => Claim::Count(count),
            _ => no_solution(cell).unwrap_or_else(|| unreadable("a number of moves", cell)),
        });
        let status = status.filter(|cell| !cell.is_empty()).map(|cell| match cell {
            _ if cell.eq_ignore_ascii_case(b"solved")
                && solution.is_none()
                && moves.is_some()
                && count.is_none() =>
            {
                unreadable("a number of moves", b"")
            }
            _ if cell.eq_ignore_ascii_case(b"solved") => Claim::Solvable,
            _ if cell.eq_ignore_ascii_case(b"invalid") => {
                Claim::Flawed(Verdict::Wrong, "the board is valid".into())
            }
            _ => no_solution(cell)
                .unwrap_or_else(|| unreadable("solved, unsolvable or too_difficult", cell)),
        });
        let says_none =
            [&count, &status].into_iter().any(|claim| matches!(claim, Some(Claim::NoSolution(_))));
        let solution = solution.filter(|cell| !(cell.is_empty() && says_none)).map(|cell| {
            no_solution(cell).unwrap_or_else(|| match puzzle.replay(board, cell) {
                Ok(length) => Claim::Solution(length),
                Err(flaw @ SolutionError::Illegal(_)) => {
                    Claim::Flawed(Verdict::Illegal, flaw.to_string())
                }
                Err(flaw @ SolutionError::Unfinished(_)) => {
                    Claim::Flawed(Verdict::Unfinished, flaw.to_string())
                }
                Err(flaw @ (SolutionError::Unreadable(_) | SolutionError::InvalidBoard)) => {
                    Claim::Flawed(Verdict::Unreadable, flaw.to_string())
                }
            })
        });
        Self([solution, count, status])
    }

    /// Whether judging them takes the optimum of a board that is known to be past `limit`.
    pub fn reach_past(&self, limit: u32) -> bool {
        self.0.iter().any(|claim| matches!(claim, Some(Claim::Count(moves) | Claim::Solution(moves)) if *moves > limit))
    }

    /// The worst of the claims' judgements. `truth` is exact wherever [`Self::reach_past`] asks.
    pub fn judge(self, truth: Outcome, limit: u32) -> Judgement {
        let wrong = || {
            let fact = match truth {
                Outcome::Solved(optimum) => format!("the optimum is {optimum}"),
                Outcome::TooDifficult => {
                    format!("the board is solvable, in more than {limit} moves")
                }
                Outcome::Unsolvable => "the board is unsolvable".into(),
            };
            Judgement::failed(Verdict::Wrong, fact)
        };
        let under_limit = truth.moves().map_or(truth, |optimum| Outcome::within(optimum, limit));
        let judge = |claim| match (claim, truth) {
            (Claim::Flawed(verdict, detail), _) => Judgement::failed(verdict, detail),
            (Claim::NoSolution(claimed), _) if claimed == under_limit => Judgement::CORRECT,
            (Claim::Solvable, Outcome::Solved(_)) => Judgement::CORRECT,
            (Claim::Count(moves) | Claim::Solution(moves), Outcome::Solved(optimum))
                if moves == optimum =>
            {
                Judgement::CORRECT
            }
            (Claim::Solution(length), Outcome::Solved(optimum)) if length > optimum => Judgement {
                verdict: Verdict::Longer,
                reward: f64::from(optimum) / f64::from(length),
                detail: format!("{length} moves, and the optimum is {optimum}").into(),
            },
            _ => wrong(),
        };
        let worst =
            self.0.into_iter().flatten().map(judge).max_by_key(|judgement| judgement.verdict);
        worst.unwrap_or(Judgement::failed(Verdict::Unreadable, "the row claims nothing"))
    }
}
