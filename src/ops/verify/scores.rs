//! What `verify` has counted.

use serde::{Deserialize, Serialize};

use super::verdict::{VERDICTS, Verdict};
use crate::ops::tally::increase;

/// Checkpoints store this, so a field keeps its name and a new one needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Scores {
    /// Rows by [`Verdict`].
    verdicts: Vec<u64>,
    /// The sum of the rewards in millionths, which unlike a float is the same in any order.
    reward: u64,
}

impl Scores {
    pub(super) fn count(&mut self, verdict: Verdict, reward: f64) {
        increase(&mut self.verdicts, verdict as usize, 1);
        self.reward += (reward * 1e6).round() as u64;
    }

    pub fn add(&mut self, other: &Self) {
        for (verdict, &count) in other.verdicts.iter().enumerate() {
            increase(&mut self.verdicts, verdict, count);
        }
        self.reward += other.reward;
    }

    /// Each verdict by name, with its count.
    pub fn verdict_counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        VERDICTS.into_iter().zip(self.verdicts.iter().copied().chain(std::iter::repeat(0)))
    }

    pub fn correct(&self) -> u64 {
        self.verdicts.get(Verdict::Correct as usize).copied().unwrap_or(0)
    }

    /// Over the rows whose boards are valid.
    pub fn mean_reward(&self) -> Option<f64> {
        let judged: u64 = self.verdicts.iter().take(Verdict::Invalid as usize).sum();
        (judged > 0).then(|| self.reward as f64 / 1e6 / judged as f64)
    }
}
