//! The verdicts of `verify`, and its counts of them. Checkpoints store all of this, so a field keeps
//! its stored name and a new one needs a default.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Deserializer, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator, VariantNames};

use crate::puzzles::Outcome;
use crate::runtime::{Error, Result};

/// Rewards are summed as whole numbers of this many to 1, so that their order does not matter.
const REWARD_UNITS: f64 = 1e6;

/// The reasons for stopping are counted only for this many words: the first in alphabetical order,
/// which are the same in whatever order the rows come.
const MAX_REASONS: usize = 32;

/// The values of the `verdict` column, from best to worst. Checkpoints store counts in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Verdict {
    Correct,
    Longer,
    Wrong,
    Illegal,
    Unfinished,
    Unreadable,
    Invalid,
}

impl Verdict {
    pub const NAMES: &[&str] = Self::VARIANTS;

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// All verdicts but `Invalid`, from best to worst.
    pub fn of_valid_boards() -> impl DoubleEndedIterator<Item = Self> {
        Self::iter().filter(|&verdict| verdict != Self::Invalid)
    }
}

/// What `solve` says of a valid board. Results are broken down by this, and checkpoints store it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Difficulty {
    #[strum(to_string = "{0}")]
    Optimum(u32),
    TooDifficult,
    Unsolvable,
}

impl Difficulty {
    /// What `solve` would say of the board under `limit`.
    #[inline]
    pub(super) fn of(truth: Outcome, limit: u32) -> Self {
        match truth {
            Outcome::Solved(optimum) if optimum <= limit => Self::Optimum(optimum),
            Outcome::Solved(_) | Outcome::TooDifficult => Self::TooDifficult,
            Outcome::Unsolvable => Self::Unsolvable,
        }
    }

    pub fn optimum(self) -> Option<u32> {
        if let Self::Optimum(optimum) = self { Some(optimum) } else { None }
    }
}

/// Why a reply is not whole. `Display` words it for the `detail` column.
#[derive(Clone, Debug, PartialEq, Display)]
pub enum Ending {
    /// With the API's message.
    #[strum(to_string = "the request failed: {0}")]
    Failed(String),
    /// With the API's reason for stopping.
    #[strum(to_string = "the reply was cut off: {0}")]
    CutOff(String),
}

/// The verdicts and rewards of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Scores {
    #[serde(flatten)]
    pub overall: VerdictCounts,
    /// The rows with valid boards, sorted by difficulty. Checkpoints of format 1 lack these.
    pub(super) by_difficulty: Vec<(Difficulty, VerdictCounts)>,
    /// Each distinct board, but only in a run with a report, since this grows with the input. The
    /// boards of a group are in that group alone.
    pub(super) by_board: HashMap<Box<str>, Samples>,
    /// The scores of each group, such as a model. Checkpoints of formats 1 and 2 lack these.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) by_group: BTreeMap<String, Scores>,
    /// How many replies were cut off for each reason. Checkpoints before format 4 lack these.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub cut_off_reasons: BTreeMap<String, u64>,
}

/// What one row has earned.
#[derive(Clone, Copy)]
pub(super) struct Grade {
    /// `None` if its board is invalid.
    pub difficulty: Option<Difficulty>,
    pub verdict: Verdict,
    pub reward: f64,
}

/// The rows of one board.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Samples {
    pub difficulty: Difficulty,
    pub rows: u64,
    pub correct: u64,
}

impl Samples {
    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.correct += other.correct;
    }
}

type ByVerdict = [u64; Verdict::NAMES.len()];

/// The verdicts and rewards of some rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct VerdictCounts {
    #[serde(deserialize_with = "pad_with_zeros")]
    verdicts: ByVerdict,
    #[serde(rename = "reward")]
    reward_units: u64,
    /// The unreadable rows whose request failed.
    pub failed: u64,
    /// The unreadable rows whose reply was cut off.
    pub cut_off: u64,
}

/// Checkpoints of format 1 leave off the last verdicts if no row had them.
fn pad_with_zeros<'de, D: Deserializer<'de>>(from: D) -> Result<ByVerdict, D::Error> {
    let stored = Vec::<u64>::deserialize(from)?;
    Ok(std::array::from_fn(|verdict| stored.get(verdict).copied().unwrap_or(0)))
}

impl VerdictCounts {
    pub fn add(&mut self, other: &Self) {
        self.verdicts.iter_mut().zip(other.verdicts).for_each(|(sum, count)| *sum += count);
        self.reward_units += other.reward_units;
        self.failed += other.failed;
        self.cut_off += other.cut_off;
    }

    pub fn count(&self, verdict: Verdict) -> u64 {
        self.verdicts[verdict as usize]
    }

    /// Each verdict by name, with its count.
    pub fn by_name(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        Verdict::NAMES.iter().copied().zip(self.verdicts)
    }

    /// The number of rows whose boards are valid.
    pub fn judged(&self) -> u64 {
        self.verdicts.iter().sum::<u64>() - self.count(Verdict::Invalid)
    }

    /// Over the rows whose boards are valid.
    pub fn mean_reward(&self) -> Option<f64> {
        let judged = self.judged();
        (judged > 0).then(|| self.reward_units as f64 / REWARD_UNITS / judged as f64)
    }
}

impl Scores {
    pub(super) fn of(grades: impl Iterator<Item = Grade>) -> Self {
        let mut scores = Self::default();
        // Indexing by the optimum is much quicker than a search for each row.
        let mut by_optimum: Vec<VerdictCounts> = Vec::new();
        for Grade { difficulty, verdict, reward } in grades {
            let counts = match difficulty {
                Some(Difficulty::Optimum(optimum)) => {
                    if by_optimum.len() <= optimum as usize {
                        by_optimum.resize(optimum as usize + 1, VerdictCounts::default());
                    }
                    &mut by_optimum[optimum as usize]
                }
                Some(other) => scores.counts_of(other),
                None => &mut scores.overall,
            };
            counts.verdicts[verdict as usize] += 1;
            // The reward of an invalid board is NaN, which becomes 0.
            counts.reward_units += (reward * REWARD_UNITS + 0.5) as u64;
        }
        for (optimum, counts) in (0..).zip(by_optimum).filter(|(_, counts)| counts.judged() > 0) {
            *scores.counts_of(Difficulty::Optimum(optimum)) = counts;
        }
        scores.by_difficulty.iter().for_each(|(_, counts)| scores.overall.add(counts));
        scores
    }

    fn counts_of(&mut self, difficulty: Difficulty) -> &mut VerdictCounts {
        let groups = &mut self.by_difficulty;
        let index = groups.partition_point(|(other, _)| *other < difficulty);
        if groups.get(index).is_none_or(|(other, _)| *other != difficulty) {
            groups.insert(index, (difficulty, VerdictCounts::default()));
        }
        &mut groups[index].1
    }

    pub(super) fn add_samples(&mut self, board: &str, samples: Samples) {
        if let Some(sum) = self.by_board.get_mut(board) {
            sum.add(samples);
        } else {
            self.by_board.insert(board.into(), samples);
        }
    }

    fn count_reason(&mut self, reason: &str, count: u64) {
        *self.cut_off_reasons.entry(reason.into()).or_default() += count;
        if self.cut_off_reasons.len() > MAX_REASONS {
            self.cut_off_reasons.pop_last();
        }
    }

    /// Notes why a row that was counted as unreadable was not judged.
    pub(super) fn count_ending(&mut self, difficulty: Difficulty, ending: &Ending) {
        let mut counts = VerdictCounts::default();
        match ending {
            Ending::Failed(_) => counts.failed = 1,
            Ending::CutOff(reason) => {
                counts.cut_off = 1;
                self.count_reason(reason, 1);
            }
        }
        self.overall.add(&counts);
        self.counts_of(difficulty).add(&counts);
    }

    fn add_counts(&mut self, other: &Self) {
        self.overall.add(&other.overall);
        for (difficulty, counts) in &other.by_difficulty {
            self.counts_of(*difficulty).add(counts);
        }
        other.cut_off_reasons.iter().for_each(|(reason, &count)| self.count_reason(reason, count));
    }

    pub fn add(&mut self, other: &Self) {
        self.add_counts(other);
        other.by_board.iter().for_each(|(board, &samples)| self.add_samples(board, samples));
        for (name, group) in &other.by_group {
            self.by_group.entry(name.clone()).or_default().add(group);
        }
    }

    /// Adds rows that are all of one group.
    pub(super) fn add_group(&mut self, name: String, group: Self) {
        self.add_counts(&group);
        self.by_group.entry(name).and_modify(|sum| sum.add(&group)).or_insert(group);
    }

    /// Fails if a column has given too many groups. Each of the `inputs` may be one too.
    #[cfg(feature = "files")]
    pub fn check_groups(&self, inputs: usize) -> Result<()> {
        /// Each group has counts for each difficulty, in memory and in a report.
        const MAX_GROUPS: usize = 10_000;
        if self.by_group.len() <= MAX_GROUPS + inputs {
            return Ok(());
        }
        let cause = format!("the rows are in more than {MAX_GROUPS} groups, which is the limit");
        Err(Error::input(cause).with_cure("count them together with {group_by=none}"))
    }
}
