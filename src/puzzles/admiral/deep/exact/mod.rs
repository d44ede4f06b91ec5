//! The tier that holds the depths of the puzzle itself.
//!
//! In format 2, the depth of any position takes at most four reads, which do not depend on each
//! other; [`layout`] explains why.
//!
//! Format 1 is read but no longer built, since even a count takes a whole walk. Its data is a
//! [`BitTable`], then little-endian words: the number of boards of each depth, and the boards from
//! depth [`LISTED_FROM`] on, by depth and sorted.

mod build;
mod layout;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::bit_table::BitTable;
use super::file::TableFile;
use super::index::{INDEX, Index, Pattern, WORD_BITS};
use super::{DEEPEST, DeepTask, Detail, LISTED_FROM};
use crate::puzzles::admiral::{Board, CORE_CELLS, Position, REACH, grid};
use crate::runtime::{Result, Runtime};
pub(super) use build::{build, needs};
pub(super) use layout::MAX_OFFSET;
use layout::{CellRoutes, LAYERS, Line, ROUTES, Route, RouteSet, lines_size, list_entries, unpack};

/// The run can be cancelled after this many tasks, which is a few milliseconds.
const TASKS_PER_PIECE: usize = 1024;
/// How many tasks have their reads under way together.
const TASKS_AT_ONCE: usize = 64;

pub(super) struct ExactTable {
    file: Arc<TableFile>,
    /// Where the depths end, and the number of boards of each depth follows.
    layers_offset: usize,
    depths: Depths,
}

enum Depths {
    Format1(BitTable),
    Format2(DepthTable),
}

impl ExactTable {
    pub fn open(file: &Arc<TableFile>, pattern: Pattern) -> Result<Self> {
        let (layers_offset, depths) = match file.format {
            1 => (pattern.bytes(), Depths::Format1(BitTable::open(file, 0, pattern)?)),
            _ => (lines_size(&pattern), Depths::Format2(DepthTable::open(file, pattern)?)),
        };
        Ok(Self { file: Arc::clone(file), layers_offset, depths })
    }

    /// Solves `tasks` on this thread: each takes microseconds, and callers come in parallel.
    pub fn solve(&self, tasks: &mut [DeepTask], detail: Detail, runtime: &Runtime) -> Result<()> {
        let level = runtime.kernel.level;
        for tasks in tasks.chunks_mut(TASKS_PER_PIECE) {
            runtime.check_cancelled()?;
            match &self.depths {
                Depths::Format1(table) => {
                    let starts: Vec<_> = tasks.iter().map(|task| task.start).collect();
                    let arrived = |index: usize, path| tasks[index].solved_by(path);
                    dispatch!(level, _simd => table.descend(&starts, arrived))?;
                }
                Depths::Format2(table) => {
                    dispatch!(level, _simd => table.find_depths(tasks))?;
                    if detail == Detail::Path {
                        dispatch!(level, _simd => table.find_paths(tasks, REACH))?;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn layers(&self) -> Result<Vec<u64>> {
        self.words(0, LAYERS)
    }

    pub fn deepest_boards(&self, depth: u8, runtime: &Runtime) -> Result<Vec<Board>> {
        if let Depths::Format2(table) = &self.depths {
            return table.deepest_boards(depth, runtime);
        }
        let layers = self.layers()?;
        let listed_before: u64 = layers[LISTED_FROM.into()..depth.into()].iter().sum();
        let boards =
            self.words(LAYERS + listed_before as usize, layers[usize::from(depth)] as usize)?;
        Ok(boards.into_iter().map(Board).collect())
    }

    /// Some of the little-endian words that follow the depths.
    fn words(&self, first: usize, count: usize) -> Result<Vec<u64>> {
        let bytes = self.file.bytes(self.layers_offset + 8 * first, 8 * count)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }
}

/// Whole depths, for the positions with the flagship in a stored cell.
struct DepthTable {
    file: Arc<TableFile>,
    pattern: Pattern,
    /// For each stored cell, how many blocks before its own have no lines.
    skipped_blocks: [u32; CORE_CELLS],
    list_offset: usize,
}

/// Where the depth of a position is.
#[derive(Clone, Copy, Default)]
struct DepthAddress {
    line_offset: usize,
    block: u32,
    bit_in_block: u32,
}

impl DepthTable {
    fn open(file: &Arc<TableFile>, pattern: Pattern) -> Result<Self> {
        let (mut skipped_blocks, mut skipped) = ([0; CORE_CELLS], 0);
        for blocks in INDEX.blocks.chunk_by(|a, b| a.flagship == b.flagship) {
            let cell = blocks[0].flagship;
            skipped_blocks[usize::from(cell)] = skipped;
            skipped_blocks[usize::from(grid::mirror_cell(cell))] = skipped;
            if !layout::is_stored(cell) {
                skipped += blocks.len() as u32;
            }
        }
        let list_offset = lines_size(&pattern) + 8 * LAYERS;
        file.require_length(list_offset)?;
        Ok(Self { file: Arc::clone(file), pattern, skipped_blocks, list_offset })
    }

    /// `position` must have its flagship in a stored cell.
    #[inline(always)]
    fn probe(&self, index: &Index, position: Position) -> DepthAddress {
        let at = index.locate(position);
        let bit_in_block = self.pattern.bit_in_block(at);
        let stored_block = at.block - self.skipped_blocks[usize::from(position.flagship)];
        let line = stored_block as usize * self.pattern.words_per_block
            + bit_in_block as usize / WORD_BITS;
        DepthAddress { line_offset: line * size_of::<Line>(), block: at.block, bit_in_block }
    }

    #[inline(always)]
    fn read(&self, probe: DepthAddress) -> Result<u8> {
        let line: &Line = bytemuck::cast_ref(self.file.cache_line(probe.line_offset)?);
        match line.depth(probe.bit_in_block as usize % WORD_BITS) {
            Some(depth) => Ok(depth),
            None => self.read_exception(probe),
        }
    }

    #[cold]
    fn read_exception(&self, probe: DepthAddress) -> Result<u8> {
        let entries = list_entries(&self.file, self.list_offset, probe.block)?;
        let found = entries.binary_search_by_key(&probe.bit_in_block, |entry| unpack(entry).0);
        match found.map(|index| unpack(&entries[index])) {
            Ok((_, depth @ ..=DEEPEST)) => Ok(depth),
            _ => Err(self.file.damaged("it lacks the depth of a position")),
        }
    }

    /// Sets the depth of each task. None may be within one move of the goal.
    #[inline(always)]
    fn find_depths(&self, tasks: &mut [DeepTask]) -> Result<()> {
        struct Exit {
            task: usize,
            moves: u8,
            probe: DepthAddress,
        }
        let (index, routes) = (&*INDEX, &*ROUTES);
        let mut exits = Vec::with_capacity(4 * TASKS_AT_ONCE.min(tasks.len()));
        for tasks in tasks.chunks_mut(TASKS_AT_ONCE) {
            exits.clear();
            for (task, &DeepTask { start, .. }) in tasks.iter().enumerate() {
                for route in &routes[usize::from(start.flagship)].exits {
                    let probe = self.probe(index, route.follow(start));
                    exits.push(Exit { task, moves: route.length, probe });
                }
            }
            self.file.prefetch(exits.iter().map(|exit| exit.probe.line_offset));
            let mut depths = [u8::MAX; TASKS_AT_ONCE];
            for exit in &exits {
                let depth = exit.moves + self.read(exit.probe)?;
                depths[exit.task] = depths[exit.task].min(depth);
            }
            for (task, depth) in tasks.iter_mut().zip(depths) {
                if depth > DEEPEST {
                    return Err(self.file.damaged("it gives a position an impossible depth"));
                }
                task.depth = Some(depth);
            }
        }
        Ok(())
    }

    /// Gives each task that is within its limit the first optimal path to a position of at most
    /// `end_depth`, which is at least 4. The tasks must have their depths.
    ///
    /// Many walks go in rounds: all ask for the end of their next route, and then all read it.
    #[inline(always)]
    fn find_paths(&self, tasks: &mut [DeepTask], end_depth: u8) -> Result<()> {
        let (index, routes) = (&*INDEX, &*ROUTES);
        let mut waiting = tasks.iter_mut().filter_map(|task| Walk::new(task, routes, end_depth));
        let mut walks = Vec::with_capacity(TASKS_AT_ONCE);
        loop {
            walks.extend(waiting.by_ref().take(TASKS_AT_ONCE - walks.len()));
            if walks.is_empty() {
                return Ok(());
            }
            for walk in &mut walks {
                walk.route_end = walk.route(routes).follow(walk.at);
                walk.probe = self.probe(index, walk.route_end);
            }
            self.file.prefetch(walks.iter().map(|walk| walk.probe.line_offset));
            for walk in &mut walks {
                walk.advance(routes, self.read(walk.probe)?, end_depth).ok_or_else(|| {
                    self.file.damaged("a walk through it does not reach the goal")
                })?;
            }
            walks.retain(|walk| walk.depth > end_depth);
        }
    }

    /// The boards of a depth that the build listed, sorted.
    fn deepest_boards(&self, depth: u8, runtime: &Runtime) -> Result<Vec<Board>> {
        let mut boards = Vec::new();
        for (number, &block) in (0..).zip(&INDEX.blocks) {
            runtime.check_cancelled()?;
            for entry in list_entries(&self.file, self.list_offset, number)? {
                let (bit, core_depth) = unpack(entry);
                let Some(forced_moves @ (0 | 1)) = depth.checked_sub(core_depth) else { continue };
                let core = self.pattern.position(block, bit);
                let core =
                    core.ok_or_else(|| self.file.damaged("it lists an impossible position"))?;
                if let Some(board) = Board::with_core(core, forced_moves == 1) {
                    boards.push(board);
                    boards.extend((!block.is_symmetric()).then(|| board.mirrored()));
                }
            }
        }
        runtime.pool.install(|| {
            boards.par_sort_unstable_by_key(|board| board.0);
            Ok(boards)
        })
    }
}

/// A task on its way down, one route at a time.
struct Walk<'a> {
    task: &'a mut DeepTask,
    at: Position,
    depth: u8,
    /// The routes from `at` that may be optimal. The first is being probed.
    untried: RouteSet,
    route_end: Position,
    probe: DepthAddress,
}

impl<'a> Walk<'a> {
    /// `None` if the task needs no path.
    #[inline(always)]
    fn new(task: &'a mut DeepTask, routes: &[CellRoutes], end_depth: u8) -> Option<Self> {
        let depth = task.depth.filter(|&depth| end_depth < depth && depth <= task.max_depth)?;
        let at = task.start;
        let untried = (1 << routes[usize::from(at.flagship)].onward.len()) - 1;
        Some(Self { task, at, depth, untried, route_end: at, probe: DepthAddress::default() })
    }

    #[inline(always)]
    fn route<'r>(&self, routes: &'r [CellRoutes]) -> &'r Route {
        &routes[usize::from(self.at.flagship)].onward[self.untried.trailing_zeros() as usize]
    }

    /// Goes as far as the depth at the end of the probed route allows. `None` if that depth
    /// contradicts the earlier ones.
    #[inline(always)]
    fn advance(&mut self, routes: &[CellRoutes], probed_depth: u8, end_depth: u8) -> Option<()> {
        let route = self.route(routes);
        match (probed_depth + route.length).checked_sub(self.depth)? / 2 {
            0 => self.take(route, self.route_end),
            wasted => self.untried &= !route.ruled_out(wasted)?,
        }
        // Some route is optimal, so the last one left needs no probe.
        while self.untried.is_power_of_two() && self.depth > end_depth {
            let route = self.route(routes);
            self.take(route, route.follow(self.at));
        }
        (self.untried != 0).then_some(())
    }

    #[inline(always)]
    fn take(&mut self, route: &Route, route_end: Position) {
        self.task.path.append(route.moves.into(), route.length);
        self.at = route_end;
        self.depth -= route.length;
        self.untried = route.continuations;
    }
}
