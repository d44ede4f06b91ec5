//! What a run has counted.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::{Column, Scores};
use crate::puzzles::Outcome;
use crate::runtime::Message;

/// The values of the `status` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Status {
    Solved,
    TooDifficult,
    Unsolvable,
    Invalid,
}

impl Status {
    /// `None` is an invalid board.
    #[inline(always)]
    pub fn of(outcome: Option<Outcome>) -> Self {
        match outcome {
            Some(Outcome::Solved(_)) => Self::Solved,
            Some(Outcome::TooDifficult) => Self::TooDifficult,
            Some(Outcome::Unsolvable) => Self::Unsolvable,
            None => Self::Invalid,
        }
    }

    pub fn column(outcomes: &[Option<Outcome>]) -> Column {
        let codes = outcomes.iter().map(|&outcome| Self::of(outcome) as u8).collect();
        Column::Category { names: Self::VARIANTS, codes }
    }

    pub fn is_name(text: &[u8]) -> bool {
        Self::VARIANTS.iter().any(|name| name.as_bytes() == text)
    }
}

/// Checkpoints store this, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tally {
    /// Input rows that were answered.
    pub rows: u64,
    /// Output rows beyond one for each input row.
    pub extra_rows: u64,
    /// Positions that `steps` left out, since an earlier split of their corpus has them.
    pub left_out: u64,
    /// Empty rows that were left out.
    pub skipped: u64,
    /// Repeats of the header that were left out.
    pub repeated_headers: u64,
    /// Rows that had too few cells.
    pub padded_rows: u64,
    /// Carried cells that a spreadsheet would have run.
    pub escaped_formulas: u64,
    /// Rows by [`Status`].
    pub statuses: [u64; 4],
    /// Solved boards by their number of moves.
    pub moves: Vec<u64>,
    /// Cures for the invalid rows.
    pub cures: BTreeSet<Message>,
    /// What `verify` has counted.
    #[serde(flatten)]
    pub scores: Scores,
}

impl Tally {
    pub fn of(outcomes: &[Option<Outcome>]) -> Self {
        let mut tally = Self { rows: outcomes.len() as u64, ..Self::default() };
        for &outcome in outcomes {
            match outcome {
                Some(Outcome::Solved(moves)) => increase(&mut tally.moves, moves as usize, 1),
                _ => tally.statuses[Status::of(outcome) as usize] += 1,
            }
        }
        tally.statuses[Status::Solved as usize] = tally.moves.iter().sum();
        tally
    }

    pub fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.extra_rows += other.extra_rows;
        self.left_out += other.left_out;
        self.skipped += other.skipped;
        self.repeated_headers += other.repeated_headers;
        self.padded_rows += other.padded_rows;
        self.escaped_formulas += other.escaped_formulas;
        self.statuses.iter_mut().zip(other.statuses).for_each(|(sum, count)| *sum += count);
        for (moves, count) in other.histogram() {
            increase(&mut self.moves, moves, count);
        }
        self.cures.extend(other.cures.iter().cloned());
        self.scores.add(&other.scores);
    }

    pub fn count(&self, status: Status) -> u64 {
        self.statuses[status as usize]
    }

    /// Each status by name, with its count.
    pub fn status_counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Status::VARIANTS.iter().copied().zip(self.statuses)
    }

    /// The numbers of moves that occur, in order, with how often.
    pub fn histogram(&self) -> impl Iterator<Item = (usize, u64)> {
        self.moves.iter().copied().enumerate().filter(|&(_, count)| count > 0)
    }
}

impl<'a> std::iter::Sum<&'a Self> for Tally {
    fn sum<I: Iterator<Item = &'a Self>>(tallies: I) -> Self {
        let mut total = Self::default();
        tallies.for_each(|tally| total.add(tally));
        total
    }
}

/// Adds to a count in a list that grows as needed.
#[inline(always)]
pub(super) fn increase(counts: &mut Vec<u64>, index: usize, by: u64) {
    if counts.len() <= index {
        counts.resize(index + 1, 0);
    }
    counts[index] += by;
}
