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
#[cfg(test)]
pub(super) mod tests;

use std::sync::Arc;

use itertools::Itertools;
use strum::{Display, EnumString, VariantArray};

use super::{Board, Direction, Path, Position, REACH};
use crate::runtime::{Result, Runtime};
use bit_table::BitTable;
use builder::{Build, Sink};
pub(crate) use cache::TableCache;
use exact::ExactTable;
use file::{TableFile, size_with_checksums};
use index::{Merge, Pattern};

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

/// What building a part takes, in bytes.
pub(crate) struct Needs {
    /// The size of the file: exact for a bounded part, and a little rounded up for the other.
    pub disk: u64,
    pub memory: u64,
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

    /// The puzzles whose depths the file has, in its order.
    fn patterns(self) -> Vec<Pattern> {
        const TWOS_AS_ONES: Merge = Merge([0, 1, 1, 3, 4, 5]);
        const THREES_AS_TWOS: Merge = Merge([0, 1, 2, 2, 4, 5]);
        const THREES_AS_FOURS: Merge = Merge([0, 1, 2, 4, 4, 5]);
        const FIVES_AS_FOURS: Merge = Merge([0, 1, 2, 3, 4, 4]);
        let merges: &[Merge] = match self {
            Self::Small => &[THREES_AS_TWOS, FIVES_AS_FOURS],
            Self::Large => &[TWOS_AS_ONES, THREES_AS_TWOS, FIVES_AS_FOURS],
            Self::Shared => &[THREES_AS_FOURS],
            Self::Complete => &[Merge::NOTHING],
        };
        merges.iter().copied().map(Pattern::new).collect()
    }

    pub fn needs(self) -> Needs {
        let (data, memory) = match self {
            Self::Complete => exact::needs(&self.patterns()[0]),
            _ => bounded::needs(&self.patterns()),
        };
        Needs { disk: size_with_checksums(data as u64), memory: memory as u64 }
    }

    /// Gives `sink` the whole file.
    fn build(self, runtime: &Runtime, sink: Sink<'_>) -> Result<()> {
        let patterns = self.patterns();
        let mut build = Build::new(runtime, self, &patterns, sink);
        if self == Self::Complete {
            exact::build(&patterns[0], exact::MAX_OFFSET, LISTED_FROM, &mut build)?;
        } else {
            bounded::build(&patterns, &mut build)?;
        }
        build.finish()
    }
}

/// The tables of a tier, ready for use.
pub(crate) struct OpenTier {
    /// The tier's own file, and then the shared one if it is in use.
    files: Vec<Arc<TableFile>>,
    contents: Contents,
}

enum Contents {
    Bounded(Vec<BitTable>),
    Exact(Box<ExactTable>),
}

impl OpenTier {
    fn new(own: TableFile, shared: Option<TableFile>) -> Result<Self> {
        let files: Vec<_> = std::iter::once(own).chain(shared).map(Arc::new).collect();
        let contents = if files[0].part == Part::Complete {
            Contents::Exact(ExactTable::open(&files[0], Pattern::new(Merge::NOTHING))?.into())
        } else {
            let tables = files.iter().map(|file| bounded::open(file, file.part.patterns()));
            Contents::Bounded(tables.flatten_ok().collect::<Result<_>>()?)
        };
        Ok(Self { files, contents })
    }

    pub fn tier(&self) -> Tier {
        self.files[0].part.tier()
    }

    /// Returns what `read` works out, unless a file has changed since it was opened: a page is
    /// verified only once, so the result could then be wrong.
    fn read<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let check_unchanged = || self.files.iter().try_for_each(|file| file.check_unchanged());
        check_unchanged()?;
        let result = read();
        check_unchanged().and(result)
    }

    /// Solves `tasks`. A slow search tells `on_progress` how many it has just finished, and adds
    /// its nodes to the run's forecast.
    pub(super) fn solve(
        &self,
        tasks: &mut [DeepTask],
        detail: Detail,
        runtime: &Runtime,
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> Result<()> {
        self.read(|| match &self.contents {
            Contents::Bounded(tables) => {
                bounded::solve(tables, tasks, detail, runtime, on_progress)
                    .map(|nodes| runtime.forecast.spend(nodes))
            }
            Contents::Exact(table) => table.solve(tasks, detail, runtime),
        })
    }

    /// How many boards have each depth. Only the exact tier knows.
    pub fn layers(&self) -> Result<Option<Vec<u64>>> {
        let Contents::Exact(table) = &self.contents else { return Ok(None) };
        self.read(|| table.layers()).map(Some)
    }

    /// The boards of a depth of [`LISTED_FROM`] or more, sorted. Only the exact tier knows.
    pub fn deepest_boards(&self, depth: u8, runtime: &Runtime) -> Result<Option<Vec<Board>>> {
        let Contents::Exact(table) = &self.contents else { return Ok(None) };
        self.read(|| table.deepest_boards(depth, runtime)).map(Some)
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
