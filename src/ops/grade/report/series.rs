//! The figures of one group of rows, such as a model's: overall and by optimum.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value, json};

use super::figures::{BoardResult, Figures};
use crate::ops::grade::scores::{Difficulty, Samples};
use crate::ops::grade::{Scores, Verdict};

/// Papers quote pass@k for these, besides the powers of two.
const CUSTOMARY_K: [u64; 3] = [5, 10, 100];

#[derive(Debug)]
pub(crate) struct Series {
    pub overall: Figures,
    pub(super) by_difficulty: BTreeMap<Difficulty, Figures>,
    /// The rising values of k for which pass@k is given, which are none if no board repeats. It is
    /// `None` for the rows of several groups, since those are not samples of one model.
    pub(super) k_values: Option<Vec<u64>>,
}

impl Series {
    pub(super) fn new(scores: &Scores) -> Self {
        let figures = |counts| Figures { counts, results: BTreeMap::new() };
        let mut overall = figures(scores.overall);
        let mut by_difficulty: BTreeMap<_, _> =
            scores.by_difficulty().iter().map(|&(key, counts)| (key, figures(counts))).collect();
        for samples in boards(scores).values() {
            let result = BoardResult { rows: samples.rows, correct: samples.correct };
            *overall.results.entry(result).or_default() += 1;
            if let Some(figures) = by_difficulty.get_mut(&samples.difficulty) {
                *figures.results.entry(result).or_default() += 1;
            }
        }
        Self { k_values: Some(k_values(&overall)), overall, by_difficulty }
    }

    /// The largest k above 1 for which all its rows together have a pass@k.
    pub fn headline_k(&self) -> Option<u64> {
        Some(self.overall.fewest_samples()).filter(|&k| k > 1 && self.k_values.is_some())
    }

    /// Its rows in at most `most` equal ranges of the optima of `all`, then those without an
    /// optimum. Each comes with its name, such as `8-11` or `unsolvable`, and may have no rows.
    pub fn ranges(&self, most: u32, all: &Self) -> Vec<(String, Figures)> {
        let optima = || all.by_difficulty.keys().filter_map(|difficulty| difficulty.optimum());
        let mut ranges = Vec::new();
        if let (Some(least), Some(greatest)) = (optima().min(), optima().max()) {
            let width = (greatest - least + 1).div_ceil(most);
            for first in (least..=greatest).step_by(width as usize) {
                let last = greatest.min(first + width - 1);
                let mut sum = Figures::default();
                let range = Difficulty::Optimum(first)..=Difficulty::Optimum(last);
                self.by_difficulty.range(range).for_each(|(_, figures)| sum.add(figures));
                let name =
                    if first == last { first.to_string() } else { format!("{first}-{last}") };
                ranges.push((name, sum));
            }
        }
        for (difficulty, _) in all.by_difficulty.range(Difficulty::TooDifficult..) {
            let figures = self.by_difficulty.get(difficulty).cloned().unwrap_or_default();
            ranges.push((difficulty.to_string(), figures));
        }
        ranges
    }

    /// Adds the keys `overall` and `by_optimum`.
    pub(super) fn add_to_json(&self, mut object: Value) -> Value {
        let entry = |(difficulty, figures): (&Difficulty, &Figures)| {
            let optimum = difficulty.optimum();
            let status = optimum.map_or_else(|| difficulty.to_string(), |_| "solved".into());
            self.with_figures(json!({"optimum": optimum, "status": status}), figures)
        };
        object["overall"] = self.with_figures(json!({}), &self.overall);
        object["by_optimum"] = self.by_difficulty.iter().map(entry).collect();
        object
    }

    fn with_figures(&self, mut object: Value, figures: &Figures) -> Value {
        object["rows"] = figures.rows().into();
        object["boards"] = figures.boards().into();
        for verdict in Verdict::of_valid_boards() {
            object[verdict.name()] = figures.counts.count(verdict).into();
        }
        object["failed"] = figures.counts.failed.into();
        object["cut_off"] = figures.counts.cut_off.into();
        object["accuracy"] = figures.share(Verdict::Correct).into();
        object["interval"] = json!(figures.interval());
        object["mean_reward"] = figures.counts.mean_reward().into();
        let pass_at = |&k: &u64| Some((k.to_string(), figures.pass_at(k)?.into()));
        let by_k = |k_values: &Vec<u64>| k_values.iter().filter_map(pass_at).collect::<Map<_, _>>();
        object["pass_at_k"] = self.k_values.as_ref().map(by_k).into();
        object
    }
}

/// The samples of each board, over all groups.
fn boards(scores: &Scores) -> HashMap<&str, Samples> {
    let mut boards = HashMap::new();
    let all = scores.by_group.values().chain([scores]).flat_map(|scores| &scores.by_board);
    for (board, samples) in all {
        boards.entry(&**board).and_modify(|sum: &mut Samples| sum.add(samples)).or_insert(*samples);
    }
    boards
}

/// The usual values of k, up to the number of rows that the median board has.
fn k_values(overall: &Figures) -> Vec<u64> {
    let boards = overall.boards();
    let mut boards_so_far = 0;
    let median = overall.results.iter().find(|&(_, count)| {
        boards_so_far += count;
        2 * boards_so_far > boards
    });
    let Some((median, _)) = median.filter(|_| boards < overall.rows()) else { return Vec::new() };
    let largest = median.rows.max(2);
    let powers = (0..u64::BITS).map(|exponent| 1 << exponent);
    let candidates = powers.chain(CUSTOMARY_K).chain([overall.fewest_samples(), largest]);
    let mut values: Vec<_> = candidates.filter(|&k| k <= largest).collect();
    values.sort_unstable();
    values.dedup();
    values
}
