//! The tier that holds the depths of the puzzle itself.
//!
//! The data of format 2 is the lines of a [`DepthTable`], the number of boards of each depth, and
//! a [`PositionList`]. Format 1 is described in [`format_1`].

mod build;
mod census;
mod depth_table;
mod format_1;
mod line;
mod list;
mod routes;
#[cfg(test)]
mod tests;

pub(super) use build::{Settings, build, needs};
pub(crate) use census::{DEEPEST, LISTED_FROM};

use super::file::TableFile;
use super::pattern::{Merge, Pattern};
use super::{DeepTask, Detail, Result};
use crate::admiral::Board;
use crate::admiral::near::REACH;
use crate::runtime::Runtime;
use depth_table::DepthTable;
use format_1::Format1Table;
#[cfg(doc)]
use list::PositionList;

pub(super) const FORMAT: u64 = 2;
/// The run can be cancelled after this many tasks, which is a few milliseconds.
const TASKS_PER_PIECE: usize = 1024;

pub(super) enum ExactTable {
    Format1(Format1Table),
    Format2(DepthTable),
}

impl ExactTable {
    pub fn open(file: &TableFile) -> Result<Self> {
        let pattern = Pattern::new(Merge::NOTHING);
        match file.format() {
            1 => Format1Table::open(file, pattern).map(Self::Format1),
            _ => DepthTable::open(file, pattern).map(Self::Format2),
        }
    }

    /// Solves `tasks` on this thread: each takes microseconds, and callers come in parallel.
    pub fn solve(
        &self,
        file: &TableFile,
        tasks: &mut [DeepTask],
        detail: Detail,
        runtime: &Runtime,
    ) -> Result<()> {
        for tasks in tasks.chunks_mut(TASKS_PER_PIECE) {
            runtime.check_cancelled()?;
            match self {
                Self::Format1(table) => table.solve(file, tasks, runtime.kernel)?,
                Self::Format2(table) => {
                    table.find_depths(file, tasks, runtime.kernel)?;
                    if detail == Detail::Path {
                        table.find_paths(file, tasks, REACH, runtime.kernel)?;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn layers(&self, file: &TableFile) -> Result<Vec<u64>> {
        match self {
            Self::Format1(table) => table.layers(file),
            Self::Format2(table) => table.layers(file),
        }
    }

    pub fn deepest_boards(
        &self,
        file: &TableFile,
        depth: u8,
        runtime: &Runtime,
    ) -> Result<Vec<Board>> {
        match self {
            Self::Format1(table) => table.deepest_boards(file, depth),
            Self::Format2(table) => table.deepest_boards(file, depth, runtime),
        }
    }
}
