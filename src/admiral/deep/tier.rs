//! The sets of tables that a user can choose between.

use super::builder::Build;
use super::pattern::{Merge, Pattern};
use super::{Result, bounded, exact, file};

/// A set of tables for boards beyond 20 moves. All give the same answers; larger ones are faster.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Tier {
    /// 0.3 GiB, built in seconds
    Small,
    /// 1.2 GiB, built within a minute
    Large,
    /// 11 GiB, built in minutes with 18 GiB of memory
    Complete,
}

/// How a tier answers.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// By a search, with lower bounds from these merged puzzles, in the order of the file.
    Bounded(&'static [Merge]),
    /// From the depths of the puzzle itself.
    Exact,
}

/// What building a tier takes, in bytes.
pub(crate) struct Needs {
    /// The size of the file: exact for a bounded tier, and a little rounded up for the other.
    pub disk: u64,
    pub memory: u64,
}

impl Tier {
    pub(crate) const ALL: [Self; 3] = [Self::Small, Self::Large, Self::Complete];

    pub(super) fn kind(self) -> Kind {
        const TWOS_AS_ONES: Merge = Merge([0, 1, 1, 3, 4, 5]);
        const THREES_AS_TWOS: Merge = Merge([0, 1, 2, 2, 4, 5]);
        const FIVES_AS_FOURS: Merge = Merge([0, 1, 2, 3, 4, 4]);
        match self {
            Self::Small => Kind::Bounded(&[THREES_AS_TWOS, FIVES_AS_FOURS]),
            Self::Large => Kind::Bounded(&[TWOS_AS_ONES, THREES_AS_TWOS, FIVES_AS_FOURS]),
            Self::Complete => Kind::Exact,
        }
    }

    /// The format version that a build writes. Every earlier one can still be read.
    pub(super) fn format(self) -> u64 {
        match self.kind() {
            Kind::Bounded(_) => bounded::FORMAT,
            Kind::Exact => exact::FORMAT,
        }
    }

    pub(crate) fn needs(self) -> Needs {
        let data = match self.kind() {
            Kind::Bounded(merges) => bounded::needs(merges),
            Kind::Exact => exact::needs(),
        };
        Needs { disk: file::size_with_checksums(data.disk), ..data }
    }

    /// Builds the data of the tier's file.
    pub(super) fn build(self, build: &mut Build<'_>) -> Result<()> {
        match self.kind() {
            Kind::Bounded(merges) => bounded::build(merges, build),
            Kind::Exact => {
                exact::build(&Pattern::new(Merge::NOTHING), exact::Settings::STANDARD, build)
            }
        }
    }
}
