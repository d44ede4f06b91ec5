//! The files that the tiers are made of: what each holds, and so how it is built.

use super::builder::Build;
use super::pattern::{Merge, Pattern};
use super::{Result, Tier, bounded, exact, file};

/// One file of the cache. Each tier has one of its own name. The file stores the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Part {
    Small = 0,
    Large = 1,
    Complete = 2,
    /// One more table for both the small and the large tier, which are slower without it.
    Shared = 3,
}

/// How a part answers.
#[derive(Clone, Copy)]
pub(super) enum Method {
    /// By a search, with lower bounds from these merged puzzles, in the order of the file.
    Bounded(&'static [Merge]),
    /// From the depths of the puzzle itself.
    Exact,
}

/// What building a part takes, in bytes.
pub(crate) struct Needs {
    /// The size of the file: exact for a bounded part, and a little rounded up for the other.
    pub disk: u64,
    pub memory: u64,
}

impl From<Tier> for Part {
    fn from(tier: Tier) -> Self {
        match tier {
            Tier::Small => Self::Small,
            Tier::Large => Self::Large,
            Tier::Complete => Self::Complete,
        }
    }
}

impl Tier {
    /// [`Part::Shared`], if the tier uses it.
    pub(super) fn shared_part(self) -> Option<Part> {
        (self != Self::Complete).then_some(Part::Shared)
    }
}

impl Part {
    /// The smallest tier that has this part.
    pub fn tier(self) -> Tier {
        match self {
            Self::Small | Self::Shared => Tier::Small,
            Self::Large => Tier::Large,
            Self::Complete => Tier::Complete,
        }
    }

    pub(super) fn method(self) -> Method {
        const TWOS_AS_ONES: Merge = Merge([0, 1, 1, 3, 4, 5]);
        const THREES_AS_TWOS: Merge = Merge([0, 1, 2, 2, 4, 5]);
        const THREES_AS_FOURS: Merge = Merge([0, 1, 2, 4, 4, 5]);
        const FIVES_AS_FOURS: Merge = Merge([0, 1, 2, 3, 4, 4]);
        match self {
            Self::Small => Method::Bounded(&[THREES_AS_TWOS, FIVES_AS_FOURS]),
            Self::Large => Method::Bounded(&[TWOS_AS_ONES, THREES_AS_TWOS, FIVES_AS_FOURS]),
            Self::Shared => Method::Bounded(&[THREES_AS_FOURS]),
            Self::Complete => Method::Exact,
        }
    }

    /// The format version that a build writes. Every earlier one can still be read.
    pub fn format(self) -> u64 {
        match self.method() {
            Method::Bounded(_) => bounded::FORMAT,
            Method::Exact => exact::FORMAT,
        }
    }

    pub fn needs(self) -> Needs {
        let data = match self.method() {
            Method::Bounded(merges) => bounded::needs(merges),
            Method::Exact => exact::needs(),
        };
        Needs { disk: file::size_with_checksums(data.disk), ..data }
    }

    /// Builds the data of the file.
    pub(super) fn build(self, build: &mut Build<'_>) -> Result<()> {
        match self.method() {
            Method::Bounded(merges) => bounded::build(merges, build),
            Method::Exact => {
                exact::build(&Pattern::new(Merge::NOTHING), exact::Settings::STANDARD, build)
            }
        }
    }
}
