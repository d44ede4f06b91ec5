//! Boards beyond 20 moves: the tables, their builder, and the cache that keeps them.
//!
//! A tier is one of two kinds. A [`bounded`] tier has the depths of simpler puzzles, which guide
//! a search. The [`exact`] tier has the depths of the puzzle itself, and needs no search.

mod bit_table;
mod bounded;
mod builder;
mod cache;
mod exact;
mod file;
mod folder;
mod index;
mod shuffle;
mod tables;
#[cfg(test)]
pub(super) mod tests;

use strum::{Display, EnumString, VariantArray};

use super::{Direction, Path, Position, REACH};
pub(crate) use cache::TableCache;
pub(super) use tables::OpenTier;

/// No board needs more moves.
pub(super) const DEEPEST: u8 = 75;
/// The exact tier lists the boards of this depth and more, which are too rare to find by chance.
pub(super) const LISTED_FROM: u8 = 69;

/// A set of tables for boards beyond 20 moves. All give the same answers; larger ones are faster.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, VariantArray,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Tier {
    /// 0.4 GiB, built in seconds
    Small,
    /// 1.3 GiB, built within a minute
    Large,
    /// 11 GiB, built in minutes with 18 GiB of memory
    Complete,
}

impl Tier {
    pub(crate) const ALL: [Self; 3] = [Self::Small, Self::Large, Self::Complete];

    /// [`Part::Shared`], if the tier uses it.
    fn shared_part(self) -> Option<Part> {
        (self != Self::Complete).then_some(Part::Shared)
    }
}

/// One file of the cache. Each tier has one of its own name. The file stores the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Part {
    Small = 0,
    Large = 1,
    Complete = 2,
    /// One more table for both the small and the large tier, which are slower without it.
    Shared = 3,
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

impl Part {
    /// The smallest tier that has this part.
    pub fn tier(self) -> Tier {
        match self {
            Self::Small | Self::Shared => Tier::Small,
            Self::Large => Tier::Large,
            Self::Complete => Tier::Complete,
        }
    }

    /// The format version that a build writes. Every earlier one can still be read.
    pub fn format(self) -> u64 {
        if self == Self::Complete { 2 } else { 1 }
    }
}

/// A position beyond the near table, and what the tables have found out about it.
pub(super) struct DeepTask {
    /// The caller's number for the position.
    pub index: usize,
    /// The move that led to `start`, if the flagship was in a corner.
    pub forced: Option<Direction>,
    pub start: Position,
    /// A lower bound on the depth, with the same parity.
    pub min_depth: u8,
    /// A search may give up beyond this depth.
    pub max_depth: u8,
    /// The fewest moves; `None` until they are found, or if the search gave up.
    pub depth: Option<u8>,
    /// With [`Detail::Path`], the start of the first optimal solution. It ends in the near table.
    pub path: Path,
}

impl DeepTask {
    /// Records an optimal path that ends exactly [`REACH`] moves from the goal.
    fn solved_by(&mut self, path: Path) {
        self.depth = Some(path.len() + REACH);
        self.path = path;
    }
}

/// What the caller needs of each [`DeepTask`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    Depth,
    Path,
}
