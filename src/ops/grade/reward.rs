//! The formulas of the `reward` column.

use serde::Serialize;

use super::verdict::Judgement;

/// How `verify` turns a verdict into a reward. Under each, `correct` earns 1.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum RewardKind {
    /// A longer solution earns `optimum / length`, and anything else 0.
    Ratio,
    /// Anything but `correct` earns 0.
    #[default]
    Binary,
    /// A longer solution earns `(1 + 1 / (1 + extra moves)) / 2`. An illegal or unfinished one
    /// earns `max(0, optimum - remaining) / optimum / 2`, and anything else 0.
    Progress,
}

impl RewardKind {
    /// The reward for a judgement, apart from any [`partial_credit`].
    #[inline]
    pub(super) fn score(self, judgement: Judgement<'_>) -> f64 {
        match (judgement, self) {
            (Judgement::Correct, _) => 1.0,
            (Judgement::Longer { length, optimum }, Self::Ratio) => {
                f64::from(optimum) / f64::from(length)
            }
            (Judgement::Longer { length, optimum }, Self::Progress) => {
                (1.0 + 1.0 / f64::from(1 + length - optimum)) / 2.0
            }
            _ => 0.0,
        }
    }
}

/// The `progress` reward for legal moves that end `remaining` moves from the goal.
pub(super) fn partial_credit(optimum: u32, remaining: u32) -> f64 {
    if remaining < optimum {
        f64::from(optimum - remaining) / f64::from(optimum) / 2.0
    } else {
        0.0
    }
}
