//! The difference between two groups' accuracies, on the boards that both answered.

use super::figures::Z_95;
use crate::ops::grade::Scores;

/// The first group's share of correct answers to a board less the second's, averaged over boards.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(crate) struct Difference {
    pub boards: u64,
    pub estimate: f64,
    /// Its 95% interval.
    pub interval: (f64, f64),
}

impl Difference {
    /// `None` if the groups share no board.
    pub(super) fn between(first: &Scores, second: &Scores) -> Option<Self> {
        let on_shared = first.by_board.iter().filter_map(|(board, samples)| {
            Some(samples.share_correct() - second.by_board.get(board)?.share_correct())
        });
        let mut differences: Vec<_> = on_shared.collect();
        // The sums must not depend on the order of a hash map.
        differences.sort_by(f64::total_cmp);
        Self::of(&differences)
    }

    /// The interval is Bonett and Price's for paired proportions: the normal one, after adding a
    /// board that each group wins. Without those it would have no width where the groups agree.
    pub(super) fn of(differences: &[f64]) -> Option<Self> {
        let (boards, sum) = (differences.len() as f64, differences.iter().sum::<f64>());
        let squares = differences.iter().map(|difference| difference * difference).sum::<f64>();
        let centre = sum / (boards + 2.0);
        let variance = (squares + 2.0) / (boards + 2.0) - centre * centre;
        let radius = Z_95 * (variance / (boards + 2.0)).sqrt();
        (!differences.is_empty()).then(|| Self {
            boards: differences.len() as u64,
            estimate: sum / boards,
            interval: ((centre - radius).max(-1.0), (centre + radius).min(1.0)),
        })
    }

    /// Like `+4.2 points (95% interval -1.0 to +9.3) on 240 shared boards`.
    pub fn describe(&self) -> String {
        let [estimate, low, high] =
            [self.estimate, self.interval.0, self.interval.1].map(|share| 100.0 * share);
        let boards = crate::report::counted(self.boards, "shared board");
        format!("{estimate:+.1} points (95% interval {low:+.1} to {high:+.1}) on {boards}")
    }
}
