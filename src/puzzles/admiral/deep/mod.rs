//! Boards beyond 20 moves: the tables, their builder, and the cache that keeps them.
//!
//! A tier is one of two kinds. A [`bounded`] tier has the depths of simpler puzzles, which guide
//! a search. The [`exact`] tier has the depths of the puzzle itself, and needs no search.

mod bit_table;
mod bounded;
mod builder;
mod cache;
mod error;
mod exact;
mod file;
mod index;
mod part;
mod pattern;
#[cfg(test)]
mod tests;
mod tier;
mod tier_choice;

use std::sync::Arc;

pub(crate) use cache::TableCache;
pub(crate) use exact::{DEEPEST, LISTED_FROM};
pub(crate) use part::Part;
pub use tier::Tier;
pub(super) use tier_choice::RunTables;

use super::grid::Position;
use super::near::REACH;
use super::path::Path;
use crate::runtime::{Result, Runtime};
use bounded::BoundedTables;
use exact::ExactTable;
use file::TableFile;
use part::Method;

/// A position beyond the near table, and what the tables have found out about it.
pub(super) struct DeepTask {
    /// The caller's number for the position.
    pub index: usize,
    pub start: Position,
    /// A lower bound on the depth, with the same parity.
    pub min_depth: u8,
    /// A search may give up beyond this depth.
    pub max_depth: u8,
    /// The fewest moves; `None` until they are found, or if the search gave up.
    pub depth: Option<u8>,
    /// With [`Detail::Path`], the start of the first optimal solution. It ends in the near table.
    pub path_to_near_table: Path,
}

impl DeepTask {
    pub fn new(index: usize, start: Position, min_depth: u8, max_depth: u8) -> Self {
        let path_to_near_table = Path::default();
        Self { index, start, min_depth, max_depth, depth: None, path_to_near_table }
    }

    /// Records an optimal path that ends exactly [`REACH`] moves from the goal.
    fn solved_by(&mut self, path: Path) {
        self.depth = Some(path.len() + REACH);
        self.path_to_near_table = path;
    }
}

/// What the caller needs of each [`DeepTask`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    Depth,
    Path,
}

/// An open tier.
pub(crate) struct OpenTier {
    /// The tier's own file, and then the shared one if it is in use.
    files: Vec<Arc<TableFile>>,
    contents: Contents,
}

enum Contents {
    Bounded(BoundedTables),
    Exact(Box<ExactTable>),
}

impl OpenTier {
    fn new(own: TableFile, shared: Option<TableFile>) -> Result<Self> {
        let files: Vec<_> = std::iter::once(own).chain(shared).map(Arc::new).collect();
        let mut tables = BoundedTables::default();
        for file in &files {
            let Method::Bounded(merges) = file.part().method() else {
                let contents = Contents::Exact(ExactTable::open(file)?.into());
                return Ok(Self { files, contents });
            };
            tables.add(file, merges)?;
        }
        Ok(Self { files, contents: Contents::Bounded(tables) })
    }

    fn tier(&self) -> Tier {
        self.files[0].part().tier()
    }

    /// Whether a new run can use this rather than open the files again.
    fn is_current(&self) -> bool {
        self.files.iter().all(|file| file.is_current())
    }

    /// Returns what `read` works out, given the tier's own file, unless a file has changed since it
    /// was opened: a page is verified only once, so the result could then be wrong.
    fn read<T>(&self, read: impl FnOnce(&TableFile) -> Result<T>) -> Result<T> {
        let check_unchanged = || self.files.iter().try_for_each(|file| file.check_unchanged());
        check_unchanged()?;
        let result = read(&self.files[0]);
        check_unchanged()?;
        result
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
        self.read(|file| match &self.contents {
            Contents::Bounded(tables) => {
                let nodes = tables.solve(tasks, detail, runtime, on_progress);
                nodes.map(|nodes| runtime.forecast.spend(nodes))
            }
            Contents::Exact(table) => table.solve(file, tasks, detail, runtime),
        })
    }

    /// How many boards have each depth. Only the exact tier knows.
    pub fn layers(&self) -> Result<Option<Vec<u64>>> {
        let Contents::Exact(table) = &self.contents else { return Ok(None) };
        self.read(|file| table.layers(file)).map(Some)
    }

    /// The boards of a depth from [`LISTED_FROM`] to [`DEEPEST`], sorted. Only the exact tier knows.
    fn deepest_boards(&self, depth: u8, runtime: &Runtime) -> Result<Option<Vec<super::Board>>> {
        let Contents::Exact(table) = &self.contents else { return Ok(None) };
        self.read(|file| table.deepest_boards(file, depth, runtime)).map(Some)
    }
}

/// Runs `work` where its parallel iterators use the runtime's threads.
fn on_pool<T: Send>(runtime: &Runtime, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    runtime.pool.install(work)
}
