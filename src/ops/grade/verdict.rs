//! Verdicts, and how a claim gets one.

use std::fmt;

use super::claims::{Claim, RowClaims};
use crate::Outcome;

/// The values of the `verdict` column, from best to worst. Checkpoints store counts in this order.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::EnumCount,
    strum::VariantArray,
    strum::VariantNames,
)]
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
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// All verdicts but `Invalid`, from best to worst.
    pub fn of_valid_boards() -> impl DoubleEndedIterator<Item = Self> {
        let all = <Self as strum::VariantArray>::VARIANTS.iter().copied();
        all.filter(|&verdict| verdict != Self::Invalid)
    }
}

/// A verdict with its reason, which `Display` words for the `detail` column.
#[derive(Clone, Copy, Debug)]
pub(super) enum Judgement<'a> {
    Correct,
    /// A legal solution that is not the shortest.
    Longer {
        length: u32,
        optimum: u32,
    },
    /// A claim that the truth about the board contradicts.
    Wrong {
        truth: Outcome,
        limit: u32,
    },
    /// A claim that fails whatever the optimum is.
    Rejected {
        verdict: Verdict,
        reason: &'a str,
    },
}

impl<'a> Judgement<'a> {
    /// Judges each of a row's claims, and returns the worst judgement.
    ///
    /// If a claim exceeds `limit`, then `truth` must have been found without that limit.
    #[inline(always)]
    pub fn of_row(claims: &'a RowClaims, truth: Outcome, limit: u32) -> Self {
        let mut worst =
            Self::Rejected { verdict: Verdict::Unreadable, reason: "the row claims nothing" };
        let mut worst_verdict = Verdict::Correct;
        for claim in claims.each().into_iter().flatten() {
            let judgement = Self::of_claim(claim, truth, limit);
            if judgement.verdict() >= worst_verdict {
                (worst, worst_verdict) = (judgement, judgement.verdict());
            }
        }
        worst
    }

    #[inline(always)]
    fn of_claim(claim: &'a Claim, truth: Outcome, limit: u32) -> Self {
        let optimum = truth.moves();
        let is_true = match *claim {
            Claim::Rejected { verdict, ref reason } => return Self::Rejected { verdict, reason },
            Claim::NoSolution(claimed) => claimed == under_limit(truth, limit),
            Claim::Solved => optimum.is_some(),
            Claim::Count(moves) | Claim::Solution(moves) => optimum == Some(moves),
        };
        match (claim, optimum) {
            _ if is_true => Self::Correct,
            (&Claim::Solution(length), Some(optimum)) if length > optimum => {
                Self::Longer { length, optimum }
            }
            _ => Self::Wrong { truth, limit },
        }
    }

    #[inline]
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Correct => Verdict::Correct,
            Self::Longer { .. } => Verdict::Longer,
            Self::Wrong { .. } => Verdict::Wrong,
            Self::Rejected { verdict, .. } => *verdict,
        }
    }
}

/// What `solve` would say of the board under `limit`.
#[inline]
pub(super) fn under_limit(truth: Outcome, limit: u32) -> Outcome {
    truth.moves().map_or(truth, |optimum| Outcome::within(optimum, limit))
}

impl fmt::Display for Judgement<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Correct => Ok(()),
            Self::Longer { length, optimum } => {
                write!(f, "{length} moves, and the optimum is {optimum}")
            }
            Self::Wrong { truth, limit } => match truth {
                Outcome::Solved(optimum) => write!(f, "the optimum is {optimum}"),
                Outcome::TooDifficult => {
                    write!(f, "the board is solvable, in more than {limit} moves")
                }
                Outcome::Unsolvable => f.write_str("the board is unsolvable"),
            },
            Self::Rejected { reason, .. } => f.write_str(reason),
        }
    }
}
