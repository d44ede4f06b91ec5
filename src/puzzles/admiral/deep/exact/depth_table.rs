//! Format 2 of the exact tier: whole depths, for the positions with the flagship in a stored cell.
//!
//! A block of a stored cell has one [`Line`] for each of its words. The depth of any position takes
//! at most four reads, which do not depend on each other; [`routes`] explains why.

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::census::LAYERS;
use super::line::Line;
use super::list::PositionList;
use super::routes::{self, CellRoutes, ROUTES, Route, RouteSet};
use crate::admiral::Board;
use crate::admiral::deep::file::TableFile;
use crate::admiral::deep::index::{INDEX, Index};
use crate::admiral::deep::pattern::{Pattern, WORD_BITS};
use crate::admiral::deep::{DEEPEST, DeepTask, Result, on_pool};
use crate::admiral::grid::{self, CORE_CELLS, Position};
use crate::platform::kernel::Kernel;
use crate::runtime::Runtime;

/// How many tasks have their reads under way together.
const TASKS_AT_ONCE: usize = 64;

pub(in crate::puzzles::admiral::deep) struct DepthTable {
    pattern: Pattern,
    /// For each stored cell, how many blocks before its own have no lines.
    skipped_blocks: [u32; CORE_CELLS],
    layers_offset: usize,
    list: PositionList,
}

/// Where the depth of a position is.
#[derive(Clone, Copy, Default)]
struct DepthAddress {
    line_offset: usize,
    block: u32,
    bit_in_block: u32,
}

/// The size of all the lines of `pattern`.
pub(super) fn lines_size(pattern: &Pattern) -> usize {
    let blocks = INDEX.blocks.iter().filter(|block| routes::is_stored(block.flagship));
    blocks.count() * pattern.words_per_block * size_of::<Line>()
}

impl DepthTable {
    pub fn open(file: &TableFile, pattern: Pattern) -> Result<Self> {
        let (mut skipped_blocks, mut skipped) = ([0; CORE_CELLS], 0);
        for blocks in INDEX.blocks.chunk_by(|a, b| a.flagship == b.flagship) {
            let cell = blocks[0].flagship;
            skipped_blocks[usize::from(cell)] = skipped;
            skipped_blocks[usize::from(grid::mirror_cell(cell))] = skipped;
            if !routes::is_stored(cell) {
                skipped += blocks.len() as u32;
            }
        }
        let layers_offset = lines_size(&pattern);
        let list = PositionList { offset: layers_offset + 8 * LAYERS };
        file.require_length(list.offset)?;
        Ok(Self { pattern, skipped_blocks, layers_offset, list })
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
    fn read(&self, file: &TableFile, probe: DepthAddress) -> Result<u8> {
        let line: &Line = bytemuck::cast_ref(file.cache_line(probe.line_offset)?);
        match line.depth(probe.bit_in_block as usize % WORD_BITS) {
            Some(depth) => Ok(depth),
            None => self.read_exception(file, probe),
        }
    }

    #[cold]
    fn read_exception(&self, file: &TableFile, probe: DepthAddress) -> Result<u8> {
        let depth = self.list.depth(file, probe.block, probe.bit_in_block)?;
        let depth = depth.filter(|&depth| depth <= DEEPEST);
        depth.ok_or_else(|| file.damaged("it lacks the depth of a position"))
    }

    /// Sets the depth of each task. None may be within one move of the goal.
    pub fn find_depths(
        &self,
        file: &TableFile,
        tasks: &mut [DeepTask],
        kernel: Kernel,
    ) -> Result<()> {
        dispatch!(kernel.level, _simd => self.read_exits(file, tasks))
    }

    #[inline(always)]
    fn read_exits(&self, file: &TableFile, tasks: &mut [DeepTask]) -> Result<()> {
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
            file.prefetch(exits.iter().map(|exit| exit.probe.line_offset));
            let mut depths = [u8::MAX; TASKS_AT_ONCE];
            for exit in &exits {
                let depth = exit.moves + self.read(file, exit.probe)?;
                depths[exit.task] = depths[exit.task].min(depth);
            }
            for (task, depth) in tasks.iter_mut().zip(depths) {
                if depth > DEEPEST {
                    return Err(file.damaged("it gives a position an impossible depth"));
                }
                task.depth = Some(depth);
            }
        }
        Ok(())
    }

    /// Gives each task that is within its limit the first optimal path to a position of at most
    /// `end_depth`, which is at least 4. The tasks must have their depths.
    pub fn find_paths(
        &self,
        file: &TableFile,
        tasks: &mut [DeepTask],
        end_depth: u8,
        kernel: Kernel,
    ) -> Result<()> {
        dispatch!(kernel.level, _simd => self.walk(file, tasks, end_depth))
    }

    /// Many walks go in rounds: all ask for the end of their next route, and then all read it.
    #[inline(always)]
    fn walk(&self, file: &TableFile, tasks: &mut [DeepTask], end_depth: u8) -> Result<()> {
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
            file.prefetch(walks.iter().map(|walk| walk.probe.line_offset));
            for walk in &mut walks {
                walk.advance(routes, self.read(file, walk.probe)?, end_depth)
                    .ok_or_else(|| file.damaged("a walk through it does not reach the goal"))?;
            }
            walks.retain(|walk| walk.depth > end_depth);
        }
    }

    pub fn layers(&self, file: &TableFile) -> Result<Vec<u64>> {
        Ok(file.words(self.layers_offset, LAYERS)?.collect())
    }

    /// The boards of a depth that the build listed, sorted.
    pub fn deepest_boards(
        &self,
        file: &TableFile,
        depth: u8,
        runtime: &Runtime,
    ) -> Result<Vec<Board>> {
        let mut boards = Vec::new();
        for (number, &block) in (0..).zip(&INDEX.blocks) {
            runtime.check_cancelled()?;
            for entry in self.list.entries(file, number)? {
                let Some(forced_moves @ (0 | 1)) = depth.checked_sub(entry.depth) else { continue };
                let core = self.pattern.position(block, entry.bit_in_block);
                let core = core.ok_or_else(|| file.damaged("it lists an impossible position"))?;
                if let Some((board, _)) = Board::with_core(core).nth(forced_moves.into()) {
                    boards.push(board);
                    boards.extend((!block.is_symmetric()).then(|| board.mirrored()));
                }
            }
        }
        on_pool(runtime, || {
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
        let untried = routes[usize::from(at.flagship)].all();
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
        route.append_to(&mut self.task.path_to_near_table);
        self.at = route_end;
        self.depth -= route.length;
        self.untried = route.continuations;
    }
}
