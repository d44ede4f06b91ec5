//! The tiers that hold lower bounds, and solve a board by searching.
//!
//! The data of a file is one [`BitTable`] for each merged puzzle.

mod search;

use std::sync::Arc;

use rayon::prelude::*;

use super::bit_table::{self, BitTable, WalkEnd};
use super::builder::Build;
use super::file::TableFile;
use super::part::Needs;
use super::pattern::{Merge, Pattern};
use super::{DeepTask, Detail, Result, on_pool};
use crate::admiral::path::Path;
use crate::runtime::Runtime;

pub(super) const FORMAT: u64 = 1;
/// The most merged puzzles that a tier has.
const MAX_TABLES: usize = 4;
/// Bounds are worked out for this many tasks at a time.
const TASKS_PER_PIECE: usize = 256;
/// One thread takes up to this many searches, and interleaves them. A search on its own would fill
/// each round with nodes that may lie beyond its solution.
const MAX_GROUP: usize = 32;

/// A position's depth in each merged puzzle.
type Bounds = [u8; MAX_TABLES];

pub(super) fn needs(merges: &[Merge]) -> Needs {
    const WORKING_MEMORY: u64 = 80 << 20;
    let sizes: Vec<_> = merges.iter().map(|&merge| Pattern::new(merge).bytes() as u64).collect();
    // A table is built beside its visited bits, and is written out before the next one starts.
    let largest = sizes.iter().copied().max().unwrap_or(0);
    Needs { disk: sizes.iter().sum(), memory: 2 * largest + WORKING_MEMORY }
}

pub(super) fn build(merges: &[Merge], build: &mut Build<'_>) -> Result<()> {
    let patterns: Vec<_> = merges.iter().copied().map(Pattern::new).collect();
    build.expect_searches(&patterns);
    for pattern in &patterns {
        let table = bit_table::build(pattern, build, &|_| {})?;
        build.write(&table)?;
    }
    Ok(())
}

/// The table of one merged puzzle, and the file that it is in.
struct Table {
    bits: BitTable,
    file: Arc<TableFile>,
}

#[derive(Default)]
pub(super) struct BoundedTables(Vec<Table>);

impl BoundedTables {
    /// Adds the tables of a file that was built from `merges`.
    pub fn add(&mut self, file: &Arc<TableFile>, merges: &[Merge]) -> Result<()> {
        let mut offset = 0;
        for pattern in merges.iter().copied().map(Pattern::new) {
            let bytes = pattern.bytes();
            self.0.push(Table { bits: BitTable::new(pattern, offset), file: Arc::clone(file) });
            offset += bytes;
        }
        file.require_length(offset)
    }

    /// Solves `tasks` in parallel, since a single search can take a good part of a second. Returns
    /// the number of nodes that it took.
    pub fn solve(
        &self,
        tasks: &mut [DeepTask],
        detail: Detail,
        runtime: &Runtime,
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> Result<u64> {
        let search = |(tasks, bounds): (&mut [DeepTask], &[Bounds])| {
            runtime.check_cancelled()?;
            let nodes = search::search(&self.0, tasks, bounds, detail, runtime)?;
            on_progress(tasks.len());
            Ok(nodes)
        };
        if let [_] = tasks {
            let bounds = self.bounds(tasks, runtime)?;
            return search((tasks, &bounds));
        }
        let solve_piece = |tasks: &mut [DeepTask]| -> Result<u64> {
            let bounds = self.bounds(tasks, runtime)?;
            let size = tasks.len().div_ceil(runtime.pool.threads()).min(MAX_GROUP);
            let groups = tasks.par_chunks_mut(size).zip(bounds.par_chunks(size));
            groups.with_max_len(1).map(search).sum()
        };
        on_pool(runtime, || tasks.par_chunks_mut(TASKS_PER_PIECE).map(solve_piece).sum())
    }

    /// Each bound takes a walk to the goal. So a task that one table puts past its limit is spared
    /// the others, whose bounds stay 0.
    fn bounds(&self, tasks: &[DeepTask], runtime: &Runtime) -> Result<Vec<Bounds>> {
        let mut bounds = vec![Bounds::default(); tasks.len()];
        let mut within_limit: Vec<_> = (0..tasks.len()).collect();
        for (number, Table { bits, file }) in self.0.iter().enumerate() {
            let starts: Vec<_> = within_limit.iter().map(|&task| tasks[task].start).collect();
            let arrived = |walk: usize, path: Path| bounds[within_limit[walk]][number] = path.len();
            bits.descend(file, &starts, WalkEnd::Goal, runtime.kernel, arrived)?;
            within_limit.retain(|&task| bounds[task][number] <= tasks[task].max_depth);
        }
        Ok(bounds)
    }
}
