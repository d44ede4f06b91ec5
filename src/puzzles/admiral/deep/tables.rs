//! What each file holds, and so how it is built and how it answers.

use std::sync::Arc;

use itertools::Itertools;

use super::bit_table::BitTable;
use super::builder::{Build, Sink};
use super::exact::{self, ExactTable};
use super::file::{TableFile, size_with_checksums};
use super::index::{Merge, Pattern};
use super::{DeepTask, Detail, LISTED_FROM, Part, Tier, bounded};
use crate::puzzles::admiral::Board;
use crate::runtime::{Result, Runtime};

/// What building a part takes, in bytes.
pub(crate) struct Needs {
    /// The size of the file: exact for a bounded part, and a little rounded up for the other.
    pub disk: u64,
    pub memory: u64,
}

impl Part {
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
    pub(super) fn build(self, runtime: &Runtime, sink: Sink<'_>) -> Result<()> {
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
    pub(super) files: Vec<Arc<TableFile>>,
    contents: Contents,
}

enum Contents {
    Bounded(Vec<BitTable>),
    Exact(Box<ExactTable>),
}

impl OpenTier {
    pub(super) fn new(own: TableFile, shared: Option<TableFile>) -> Result<Self> {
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
    pub(in crate::puzzles::admiral) fn solve(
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
