//! Boards beyond 20 moves: tables of merged puzzles, their builder, and the search over them.

mod builder;
mod cache;
mod census;
mod descent;
mod error;
mod file;
mod index;
mod links;
mod pattern;
mod search;
mod shuffle;
#[cfg(test)]
mod tests;
mod tier;

use rayon::prelude::*;

pub(crate) use cache::Cache;
pub(crate) use census::DEEPEST;
pub use error::TableError;
pub use tier::Tier;
pub(crate) use {cache::Event, census::LISTED_FROM, file::FORMAT_VERSION};

use super::grid::Position;
use super::moves::Path;
use crate::platform::kernel::Kernel;
use file::TableFile;
use index::Coordinates;
use pattern::Pattern;
use tier::MOST_TABLES;

/// A position beyond the near table, to be solved.
pub(super) struct Task {
    /// The caller's number for it.
    pub index: usize,
    start: Position,
    /// The moves are at least `least` and have its parity. More than `most` are of no interest.
    least: u8,
    most: u8,
    bounds: [u8; MOST_TABLES],
    /// The first of the shortest ways to the rim of the near table, once found.
    pub lead: Option<Path>,
}

impl Task {
    pub fn new(index: usize, start: Position, least: u8, most: u8) -> Self {
        Self { index, start, least, most, bounds: [0; MOST_TABLES], lead: None }
    }
}

/// One merged puzzle's part of a file.
struct Table {
    pattern: Pattern,
    first_bit: u64,
    /// The goal's bit.
    goal: u64,
    /// Whether nothing is merged.
    is_exact: bool,
}

impl Table {
    #[inline(always)]
    fn bit(&self, at: Coordinates) -> u64 {
        self.first_bit + self.pattern.bit(at)
    }
}

/// An open tier.
pub(crate) struct Tables {
    pub tier: Tier,
    file: TableFile,
    tables: Vec<Table>,
    kernel: Kernel,
}

impl Tables {
    fn new(tier: Tier, file: TableFile, kernel: Kernel) -> Result<Self, TableError> {
        let (mut tables, mut end) = (Vec::new(), 0);
        for pattern in tier.patterns() {
            let first_bit = 8 * end as u64;
            end += pattern.bytes();
            let goal = first_bit + pattern.bit(index::INDEX.locate(Position::CORE_GOAL));
            tables.push(Table { pattern, first_bit, goal, is_exact: tier == Tier::Complete });
        }
        file.bytes(end..end)?;
        Ok(Self { tier, file, tables, kernel })
    }

    /// Solves `tasks` in parallel, in pieces small enough to keep every thread busy.
    pub(super) fn solve(
        &self,
        tasks: &mut [Task],
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> Result<(), TableError> {
        tasks.par_chunks_mut(256).try_for_each(|tasks| {
            let starts: Vec<_> = tasks.iter().map(|task| task.start).collect();
            for (number, table) in self.tables.iter().enumerate() {
                let arrived = |task: usize, path: &Path| {
                    tasks[task].bounds[number] = path.moves().len() as u8;
                    tasks[task].lead = table.is_exact.then_some(*path);
                };
                fearless_simd::dispatch!(self.kernel.level, _simd => descent::descend(&self.file, table, &starts, arrived))?;
            }
            if self.tier == Tier::Complete {
                return Ok(());
            }
            // A board that is searched alone expands nodes beyond its solution. Only the large
            // tier's searches are so short that this counts, and short enough to share a thread.
            let share = tasks.len().div_ceil(rayon::current_num_threads());
            let together = if self.tier == Tier::Large { share.min(32) } else { 1 };
            tasks.par_chunks_mut(together).with_max_len(1).try_for_each(|tasks| {
                search::search(self, tasks).map(|()| on_progress(tasks.len()))
            })
        })
    }
}

impl Tables {
    /// Verifies every page, telling `on_progress` of the bytes just done.
    pub fn check(&self, on_progress: &(dyn Fn(usize) + Sync)) -> Result<(), TableError> {
        const STRIDE: usize = 16 << 20;
        (0..self.file.length).into_par_iter().step_by(STRIDE).try_for_each(|start| {
            self.file
                .bytes(start..self.file.length.min(start + STRIDE))
                .map(|bytes| on_progress(bytes.len()))
        })
    }

    /// How many boards have each depth. Only the complete tier knows.
    pub fn layers(&self) -> Result<Vec<u64>, TableError> {
        self.census_words(0, census::LAYERS)
    }

    /// The boards of a depth from [`LISTED_FROM`] on, in a fixed order. Only the complete tier knows.
    pub(super) fn deepest_boards(&self, depth: u8) -> Result<Vec<super::Board>, TableError> {
        let counts = self.layers()?;
        let before: u64 = counts[LISTED_FROM.into()..depth.into()].iter().sum();
        let words = self
            .census_words(census::LAYERS + before as usize, counts[usize::from(depth)] as usize)?;
        Ok(words.into_iter().map(super::Board).collect())
    }

    fn census_words(&self, first: usize, count: usize) -> Result<Vec<u64>, TableError> {
        let start =
            self.tables.iter().map(|table| table.pattern.bytes()).sum::<usize>() + 8 * first;
        let bytes = self.file.bytes(start..start + 8 * count)?;
        Ok((0..count).map(|index| file::word(bytes, 8 * index)).collect())
    }
}
