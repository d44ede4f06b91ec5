//! The statistics of a set of judged rows.

use std::collections::BTreeMap;

use crate::ops::grade::Verdict;
use crate::ops::grade::scores::VerdictCounts;

/// 95% of a normal distribution lies within this many standard deviations of its mean.
pub(super) const Z_95: f64 = 1.959_963_984_540_054;

/// How one board fared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BoardResult {
    pub rows: u64,
    pub correct: u64,
}

/// Some rows with valid boards, such as those of one optimum.
#[derive(Clone, Debug, Default)]
pub(crate) struct Figures {
    pub(super) counts: VerdictCounts,
    /// The number of boards with each result. It is empty if the run did not count boards.
    pub(super) results: BTreeMap<BoardResult, u64>,
}

impl Figures {
    pub(super) fn add(&mut self, other: &Self) {
        self.counts.add(&other.counts);
        for (&result, boards) in &other.results {
            *self.results.entry(result).or_default() += boards;
        }
    }

    pub fn rows(&self) -> u64 {
        self.counts.judged()
    }

    /// The number of distinct boards.
    pub(super) fn boards(&self) -> u64 {
        self.results.values().sum()
    }

    /// The share of the rows that have this verdict; `None` if there are no rows.
    pub fn share(&self, verdict: Verdict) -> Option<f64> {
        (self.rows() > 0).then(|| self.counts.count(verdict) as f64 / self.rows() as f64)
    }

    /// Sums a function of each board's rows and correct rows.
    fn sum_over_boards(&self, value: impl Fn(f64, f64) -> f64) -> f64 {
        let term = |(result, &boards): (&BoardResult, &u64)| {
            boards as f64 * value(result.rows as f64, result.correct as f64)
        };
        self.results.iter().map(term).sum()
    }

    /// The ends of Wilson's 95% interval for the share correct. It is `None` unless the run counted
    /// boards, because it would be too narrow if they repeat.
    pub fn interval(&self) -> Option<(f64, f64)> {
        let share = self.share(Verdict::Correct).filter(|_| !self.results.is_empty())?;
        let weight = Z_95 * Z_95 / self.effective_rows(share);
        let centre = (share + weight / 2.0) / (1.0 + weight);
        let radius = (weight * (share * (1.0 - share) + weight / 4.0)).sqrt() / (1.0 + weight);
        let low = if share == 0.0 { 0.0 } else { centre - radius };
        let high = if share == 1.0 { 1.0 } else { centre + radius };
        Some((low, high))
    }

    /// The number of independent rows that would measure `share` as well as these do. Answers to
    /// one board tend to be right or wrong together, so the variance is taken between boards.
    fn effective_rows(&self, share: f64) -> f64 {
        let (rows, boards) = (self.rows() as f64, self.boards() as f64);
        let if_answers_agree = rows * rows / self.sum_over_boards(|rows, _| rows * rows);
        if boards == 1.0 || share == 0.0 || share == 1.0 {
            return if_answers_agree;
        }
        let squares = self.sum_over_boards(|rows, correct| (correct - share * rows).powi(2));
        let variance = squares / (rows * rows) * boards / (boards - 1.0);
        (share * (1.0 - share) / variance).max(if_answers_agree).min(rows)
    }

    /// The fewest rows that any board has.
    pub(super) fn fewest_samples(&self) -> u64 {
        self.results.first_key_value().map_or(0, |(result, _)| result.rows)
    }

    /// The chance that one or more of `k` answers to a board are correct, averaged over the boards.
    /// It is `None` if some board has fewer rows, since leaving that board out would bias it.
    ///
    /// With `c` correct rows out of `n`, the unbiased estimate is `1 - C(n - c, k) / C(n, k)`.
    pub fn pass_at(&self, k: u64) -> Option<f64> {
        let estimate = |rows: f64, correct: f64| {
            let chance_of_miss = |drawn: u64| (1.0 - correct / (rows - drawn as f64)).max(0.0);
            1.0 - (0..k).map(chance_of_miss).product::<f64>()
        };
        (k <= self.fewest_samples()).then(|| self.sum_over_boards(estimate) / self.boards() as f64)
    }
}
