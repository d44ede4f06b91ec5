//! Which board goes in which row of a generated corpus.

use std::ops::Range;

use anyhow::{Result, anyhow, bail};

use crate::puzzle::TextList;
use crate::puzzle::sampler::{Between, Random, Sampler, Want};

/// A share is kept in billionths, so that the rows do not depend on floating point.
pub const WHOLE: u64 = 1_000_000_000;

pub struct Plan<'a> {
    pub sampler: &'a dyn Sampler,
    pub seed: u64,
    pub rows: u64,
    pub moves: Between,
    /// Whether the depths take turns.
    pub balanced: bool,
    /// The share of unsolvable boards among the drawn ones.
    pub unsolvable: u64,
    /// The first rows' boards, which count towards `rows`.
    pub leading: Vec<String>,
}

/// The boards of a corpus, any of which can be had without the others.
pub trait Boards: Sync {
    /// Appends the boards of `rows`, counted from 0.
    fn fill(&self, rows: Range<u64>, boards: &mut TextList) -> Result<()>;
}

impl Plan<'_> {
    pub fn drawn_rows(&self) -> u64 {
        self.rows.saturating_sub(self.leading.len() as u64)
    }

    /// How many of the first `drawn` boards are unsolvable. They are spread evenly.
    pub fn unsolvable_among(&self, drawn: u64) -> u64 {
        ((u128::from(drawn) * u128::from(self.unsolvable) + u128::from(WHOLE / 2))
            / u128::from(WHOLE)) as u64
    }

    /// The kinds of solvable board that take turns.
    pub fn strata(&self) -> impl Iterator<Item = Want> {
        (0..self.turns()).map(|turn| self.stratum(turn))
    }

    fn turns(&self) -> u64 {
        if self.balanced { self.moves.len() } else { 1 }
    }

    fn stratum(&self, turn: u64) -> Want {
        Want::Moves(if self.balanced {
            Between::exactly(self.moves.least + turn as u32)
        } else {
            self.moves
        })
    }

    /// Refuses what can be proved impossible. With `gaps`, some depths may have no boards.
    pub fn check(&self, gaps: bool) -> Result<()> {
        let shallowest = (!gaps).then(|| self.stratum(0));
        let solvable =
            [Some(Want::Moves(self.moves)), shallowest, Some(self.stratum(self.turns() - 1))];
        let solvable = solvable.into_iter().flatten().filter(|_| self.unsolvable < WHOLE);
        for want in solvable.chain((self.unsolvable > 0).then_some(Want::Unsolvable)) {
            if let Some(reason) = self.sampler.impossible(want) {
                bail!("there are no {want}: {reason}");
            }
        }
        Ok(())
    }

    /// The kind of the board in this row of the drawn ones, and its number among its kind.
    fn slot(&self, row: u64) -> (Want, u64) {
        let before = if self.unsolvable == 0 { 0 } else { self.unsolvable_among(row) };
        if self.unsolvable > 0 && self.unsolvable_among(row + 1) > before {
            return (Want::Unsolvable, before);
        }
        (self.stratum((row - before) % self.turns()), (row - before) / self.turns())
    }
}

impl Boards for Plan<'_> {
    fn fill(&self, rows: Range<u64>, boards: &mut TextList) -> Result<()> {
        let mut drawer = self.sampler.drawer();
        for row in rows {
            let Some(drawn) = row.checked_sub(self.leading.len() as u64) else {
                boards
                    .push_with(|out| out.extend_from_slice(self.leading[row as usize].as_bytes()));
                continue;
            };
            let (want, number) = self.slot(drawn);
            let draws = boards
                .push_with(|out| drawer.draw(want, &mut Random::new(self.seed, want, number), out));
            draws?.ok_or_else(|| {
                let cure = "change --knights, --size or --moves to make them likelier";
                anyhow!("gave up on {want} after {} fruitless draws: they are too rare or do not exist; {cure}", self.sampler.patience(want))
            })?;
        }
        Ok(())
    }
}
