//! What a run has counted.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Outcome;

/// The values of the `status` column.
pub const STATUSES: [&str; 4] = ["solved", "too_difficult", "unsolvable", "invalid"];
pub const TOO_DIFFICULT: usize = 1;
pub const INVALID: usize = 3;

pub fn is_status(cell: &[u8]) -> bool {
    STATUSES.iter().any(|status| status.as_bytes() == cell)
}

/// The outcome's place in [`STATUSES`]. `None` is an invalid board.
#[inline(always)]
pub fn status(outcome: Option<Outcome>) -> usize {
    match outcome {
        Some(Outcome::Solved(_)) => 0,
        Some(Outcome::TooDifficult) => TOO_DIFFICULT,
        Some(Outcome::Unsolvable) => 2,
        None => INVALID,
    }
}

/// Checkpoints store this, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Rows written.
    pub rows: u64,
    /// Empty rows left out.
    pub skipped: u64,
    pub statuses: [u64; STATUSES.len()],
    /// Solved boards by their number of moves.
    pub moves: Vec<u64>,
    /// Rows by verdict, where claims are judged.
    pub verdicts: Vec<u64>,
    /// The sum of the rewards, in millionths.
    pub reward: u64,
    /// Cures for the invalid rows.
    pub hints: BTreeSet<String>,
}

impl Tally {
    /// Counts rows with these outcomes.
    pub fn count(&mut self, outcomes: &[Option<Outcome>]) {
        self.rows += outcomes.len() as u64;
        let mut unsolved = 0;
        for &outcome in outcomes {
            if let Some(Outcome::Solved(moves)) = outcome {
                increase(&mut self.moves, moves as usize, 1);
            } else {
                self.statuses[status(outcome)] += 1;
                unsolved += 1;
            }
        }
        self.statuses[0] += outcomes.len() as u64 - unsolved;
    }

    /// Adds `other`, and leaves that empty.
    pub fn absorb(&mut self, other: &mut Self) {
        let Self { rows, skipped, statuses, moves, verdicts, reward, hints } =
            std::mem::take(other);
        (self.rows, self.skipped, self.reward) =
            (self.rows + rows, self.skipped + skipped, self.reward + reward);
        self.statuses.iter_mut().zip(statuses).for_each(|(sum, count)| *sum += count);
        for (sums, counts) in [(&mut self.moves, moves), (&mut self.verdicts, verdicts)] {
            counts.into_iter().enumerate().for_each(|(index, count)| increase(sums, index, count));
        }
        self.hints.extend(hints);
    }

    pub fn statuses_as_json(&self) -> Value {
        STATUSES.into_iter().zip(self.statuses).collect()
    }

    pub fn moves_as_json(&self) -> Value {
        self.histogram().map(|(moves, count)| (moves.to_string(), count)).collect()
    }

    /// The numbers of moves that occur, in order, with how often.
    pub fn histogram(&self) -> impl Iterator<Item = (usize, u64)> {
        self.moves.iter().copied().enumerate().filter(|&(_, count)| count > 0)
    }
}

#[inline(always)]
pub fn increase(counts: &mut Vec<u64>, index: usize, by: u64) {
    if counts.len() <= index {
        counts.resize(index + 1, 0);
    }
    counts[index] += by;
}
