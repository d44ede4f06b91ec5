//! The tiers that hold lower bounds, and solve a board by searching.
//!
//! The data of a file is one [`BitTable`] for each merged puzzle.
//!
//! The search is iterative-deepening A* over those puzzles, until it reaches the near table.
//!
//! To overlap its waits for memory, each round expands several nodes from the top of each of
//! several boards' stacks. It takes them all through one step before the next, and few steps branch
//! on what they find. A position that comes up again at no smaller depth is dropped.
//!
//! If the path is wanted, a stack stays in the order of the paths, deepest first, so the nodes of
//! one depth are still made in that order. Hence the first solution found is the first of the
//! shortest. For the depth alone any solution will do, so the most promising nodes go on top.

use std::cell::RefCell;
use std::hint::select_unpredictable;
use std::sync::Arc;

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::bit_table::{self, BitTable};
use super::builder::Build;
use super::file::TableFile;
use super::index::{Coordinates, INDEX, Pattern};
use super::{DEEPEST, DeepTask, Detail};
use crate::puzzles::admiral::{Direction, Lookup, Path, Position, REACH, grid};
use crate::runtime::{Result, Runtime};

/// The most merged puzzles that a tier has.
const MAX_TABLES: usize = 4;
/// Bounds are worked out for this many tasks at a time.
const TASKS_PER_PIECE: usize = 256;
/// One thread takes up to this many searches, and interleaves them. A search on its own would fill
/// each round with nodes that may lie beyond its solution.
const MAX_GROUP: usize = 32;
const NODES_PER_ROUND: usize = 16;
const MAX_CHILDREN: usize = 4 * NODES_PER_ROUND;
/// A round takes a few microseconds, so the search can be stopped every few milliseconds.
const ROUNDS_PER_CHECK: u32 = 2048;
/// The table of recently seen positions has 2 to this power entries.
const SEEN_BITS: u32 = 12;

/// A position's depth in each merged puzzle.
type Bounds = [u8; MAX_TABLES];

/// The bytes of data in a file of `patterns`, and those of memory that its build takes.
pub(super) fn needs(patterns: &[Pattern]) -> (usize, usize) {
    const WORKING_MEMORY: usize = 80 << 20;
    // A table is built beside its visited bits, and is written out before the next one starts.
    let largest = patterns.iter().map(Pattern::bytes).max().unwrap_or(0);
    (patterns.iter().map(Pattern::bytes).sum(), 2 * largest + WORKING_MEMORY)
}

pub(super) fn build(patterns: &[Pattern], build: &mut Build<'_>) -> Result<()> {
    patterns.iter().try_for_each(|pattern| build.write(&bit_table::build(pattern, build, &|_| {})?))
}

/// The tables of a file that was built from `patterns`.
pub(super) fn open(file: &Arc<TableFile>, patterns: Vec<Pattern>) -> Result<Vec<BitTable>> {
    let mut end = 0;
    let table = |pattern: Pattern| {
        end += pattern.bytes();
        BitTable::open(file, end - pattern.bytes(), pattern)
    };
    patterns.into_iter().map(table).collect()
}

/// Solves each task that is within its `max_depth`, and returns the number of nodes that it took.
/// It works in parallel, since a single search can take a good part of a second.
pub(super) fn solve(
    tables: &[BitTable],
    tasks: &mut [DeepTask],
    detail: Detail,
    runtime: &Runtime,
    on_progress: &(dyn Fn(usize) + Sync),
) -> Result<u64> {
    let search = |(tasks, bounds): (&mut [DeepTask], &[Bounds])| {
        runtime.check_cancelled()?;
        let searches =
            tasks.iter_mut().zip(bounds).map(|(task, &bounds)| Search::new(task, bounds));
        let nodes = HISTORY.with_borrow_mut(|history| {
            history.seen.resize(1 << SEEN_BITS, Seen::default());
            dispatch!(runtime.kernel.level, _simd => run(tables, searches, detail, history, runtime))
        })?;
        on_progress(tasks.len());
        Ok(nodes)
    };
    if let [_] = tasks {
        let bounds = bounds(tables, tasks, runtime)?;
        return search((tasks, &bounds));
    }
    let solve_piece = |tasks: &mut [DeepTask]| -> Result<u64> {
        let bounds = bounds(tables, tasks, runtime)?;
        let size = tasks.len().div_ceil(runtime.pool.threads()).min(MAX_GROUP);
        tasks.par_chunks_mut(size).zip(bounds.par_chunks(size)).with_max_len(1).map(search).sum()
    };
    runtime.pool.install(|| tasks.par_chunks_mut(TASKS_PER_PIECE).map(solve_piece).sum())
}

/// Each bound takes a walk to the goal. So a task that one table puts past its limit is spared
/// the others, whose bounds stay 0.
fn bounds(tables: &[BitTable], tasks: &[DeepTask], runtime: &Runtime) -> Result<Vec<Bounds>> {
    let mut bounds = vec![Bounds::default(); tasks.len()];
    let mut within_limit: Vec<_> = (0..tasks.len()).collect();
    for (number, table) in tables.iter().enumerate() {
        let starts: Vec<_> = within_limit.iter().map(|&task| tasks[task].start).collect();
        let arrived = |walk: usize, path: Path| bounds[within_limit[walk]][number] = path.len();
        dispatch!(runtime.kernel.level, _simd => table.descend(&starts, arrived))?;
        within_limit.retain(|&task| bounds[task][number] <= tasks[task].max_depth);
    }
    Ok(bounds)
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// Two bits a move, the last move lowest.
    path: u128,
    cells: u64,
    flagship: u8,
    depth: u8,
    /// The directions that do not undo the last move.
    onward: u8,
    /// The position's depth in each merged puzzle.
    bounds: Bounds,
    /// Which of the round's searches it belongs to.
    search: u8,
}

/// A child that no table has ruled out so far.
#[derive(Clone, Copy, Default)]
struct Candidate {
    /// Its place among the round's children.
    child: u8,
    moves_left: u8,
    coordinates: Coordinates,
    /// The bit of the current table that tells whether the child's bound goes up or down.
    probe: u64,
}

/// One board's search.
struct Search<'a> {
    task: &'a mut DeepTask,
    start_bounds: Bounds,
    /// The current pass looks for a solution of exactly this many moves.
    moves: u8,
    /// Marks the current pass's entries in `seen`. Stamps are further apart than any depth.
    stamp: u64,
    stack: Vec<Node>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    cells: u64,
    /// The stamp of the pass that saw the position, plus the depth at which it did.
    stamped_depth: u64,
}

/// The positions that a thread has met lately. It keeps them, because clearing them would
/// take longer than many searches.
#[derive(Default)]
struct History {
    seen: Vec<Seen>,
    last_stamp: u64,
}

thread_local!(static HISTORY: RefCell<History> = RefCell::default());

/// Takes the searches to their ends, and returns the number of nodes that were looked up.
#[inline(always)]
fn run<'a>(
    tables: &[BitTable],
    mut waiting: impl Iterator<Item = Search<'a>>,
    detail: Detail,
    history: &mut History,
    runtime: &Runtime,
) -> Result<u64> {
    let mut active: Vec<Search<'_>> = Vec::new();
    let mut children = [Node::default(); MAX_CHILDREN];
    let mut candidates = [Candidate::default(); MAX_CHILDREN];
    let (mut round, mut nodes) = (0u32, 0);
    loop {
        let mut index = 0;
        while index < NODES_PER_ROUND {
            if index == active.len() {
                let Some(search) = waiting.next() else { break };
                active.push(search);
            }
            if active[index].goes_on(history, &tables[0].file)? {
                index += 1;
            } else {
                active.swap_remove(index);
            }
        }
        if active.is_empty() {
            return Ok(nodes);
        }
        round = round.wrapping_add(1);
        if round.is_multiple_of(ROUNDS_PER_CHECK) {
            runtime.check_cancelled()?;
            // The bounds from a file that was cut could keep a search going for hours.
            tables.iter().try_for_each(|table| table.file.check_unchanged())?;
        }

        let children = expand(&mut active, history, &mut children);
        nodes += children.len() as u64;
        let mut candidates = &mut candidates[..children.len()];
        for ((candidate, node), child) in candidates.iter_mut().zip(&*children).zip(0..) {
            let moves_left = active[usize::from(node.search)].moves - node.depth;
            let coordinates = INDEX.locate(node.position());
            *candidate = Candidate { child, moves_left, coordinates, probe: 0 };
        }
        for (number, table) in tables.iter().enumerate() {
            candidates = prune(candidates, children, table, number)?;
        }
        for candidate in candidates.iter().rev() {
            let child = children[usize::from(candidate.child)];
            let search = &mut active[usize::from(child.search)];
            match detail {
                Detail::Path => search.stack.push(child),
                Detail::Depth => search.push_by_promise(child, tables.len()),
            }
        }
    }
}

/// Takes nodes off each stack, and returns their children, which still have their parents' bounds.
/// A child that is a solution solves its task.
#[inline(always)]
fn expand<'a>(
    active: &mut [Search<'_>],
    history: &mut History,
    children: &'a mut [Node; MAX_CHILDREN],
) -> &'a mut [Node] {
    let nodes_each = NODES_PER_ROUND / active.len();
    let (mut moves, mut move_count) = ([(0, 0); MAX_CHILDREN], 0);
    let (mut parents, mut parent_count) = ([Node::default(); NODES_PER_ROUND], 0);
    for (search, number) in active.iter_mut().zip(0..) {
        for parent in std::iter::from_fn(|| search.stack.pop()).take(nodes_each) {
            for direction in 0..4 {
                moves[move_count] = (parent_count as u8, direction);
                move_count += usize::from(parent.onward >> direction & 1);
            }
            parents[parent_count] = parent;
            parents[parent_count].search = number;
            parent_count += 1;
        }
    }

    let mut count = 0;
    for &(parent, direction) in &moves[..move_count] {
        let child = parents[usize::from(parent)].child(direction);
        let search = &mut active[usize::from(child.search)];
        if search.moves - child.depth > REACH {
            children[count] = child;
            count += usize::from(history.is_new(&child, search.stamp));
        } else if search.task.depth.is_none() && Lookup::start(child.cells).depth().is_some() {
            search.task.solved_by(child.to_path());
        }
    }
    &mut children[..count]
}

/// Gives each candidate its own bound from `table`, and returns those that may still lead to a
/// solution. So the later tables are spared half their look-ups.
#[inline(always)]
fn prune<'a>(
    candidates: &'a mut [Candidate],
    children: &mut [Node],
    table: &BitTable,
    table_number: usize,
) -> Result<&'a mut [Candidate]> {
    let file = &*table.file;
    for Candidate { child, coordinates, probe, .. } in candidates.iter_mut() {
        *probe = table.bit_of_located(children[usize::from(*child)].position(), *coordinates);
    }
    file.prefetch(candidates.iter().map(|candidate| (candidate.probe / 8) as usize));
    let mut kept = 0;
    for index in 0..candidates.len() {
        let candidate = candidates[index];
        let bound = &mut children[usize::from(candidate.child)].bounds[table_number];
        let (higher, lower) = (bound.wrapping_add(1), bound.wrapping_sub(1));
        let is_higher = file.bit(candidate.probe)? == BitTable::bit_for(higher);
        *bound = select_unpredictable(is_higher, higher, lower);
        candidates[kept] = candidate;
        kept += usize::from(*bound <= candidate.moves_left);
    }
    Ok(&mut candidates[..kept])
}

impl History {
    /// Records a node of the pass with this `stamp`. Returns false if the pass is known to have met
    /// its position before, at no greater depth.
    #[inline(always)]
    fn is_new(&mut self, node: &Node, stamp: u64) -> bool {
        let hash = node.cells.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SEEN_BITS);
        let seen = &mut self.seen[hash as usize];
        let (depth, seen_depth) = (node.depth.into(), seen.stamped_depth.wrapping_sub(stamp));
        let is_new = (seen.cells != node.cells) | (seen_depth > depth);
        let least_depth = select_unpredictable(is_new, depth, seen_depth);
        *seen = Seen { cells: node.cells, stamped_depth: stamp + least_depth };
        is_new
    }
}

impl<'a> Search<'a> {
    /// A search whose first pass will be at the highest of its lower bounds.
    fn new(task: &'a mut DeepTask, start_bounds: Bounds) -> Self {
        let moves = start_bounds.into_iter().fold(task.min_depth, u8::max) - 2;
        Self { task, start_bounds, moves, stamp: 0, stack: Vec::with_capacity(128) }
    }

    /// Whether there are nodes to expand. If a pass has failed, this starts the next, two moves
    /// deeper, unless that is past the task's limit.
    #[inline(always)]
    fn goes_on(&mut self, history: &mut History, file: &TableFile) -> Result<bool> {
        if self.task.depth.is_some() || !self.stack.is_empty() {
            return Ok(self.task.depth.is_none());
        }
        self.moves += 2;
        if self.moves > self.task.max_depth {
            return Ok(false);
        }
        if self.moves > DEEPEST {
            return Err(file.damaged("a search through it does not reach the goal"));
        }
        history.last_stamp += 256;
        self.stamp = history.last_stamp;
        let start @ Position { cells, flagship } = self.task.start;
        let (onward, bounds) = (start.directions(), self.start_bounds);
        self.stack.push(Node { cells, flagship, onward, bounds, ..Node::default() });
        Ok(true)
    }

    /// Puts `node` below those at the top of the stack that are more likely to lead to a solution.
    #[inline(always)]
    fn push_by_promise(&mut self, node: Node, tables: usize) {
        /// Sorting further down would cost more time than it saves.
        const MOST_PASSED: usize = 32;
        // Only a move that lowers every bound lowers this.
        let cost = |node: &Node| {
            let bounds: usize = node.bounds.into_iter().map(usize::from).sum();
            bounds + (tables - 1) * usize::from(node.depth)
        };
        let top = self.stack.iter().rev().take(MOST_PASSED);
        let better = top.take_while(|other| cost(other) < cost(&node)).count();
        self.stack.insert(self.stack.len() - better, node);
    }
}

impl Node {
    #[inline(always)]
    fn position(&self) -> Position {
        Position { cells: self.cells, flagship: self.flagship }
    }

    #[inline(always)]
    fn child(&self, direction: Direction) -> Self {
        let at = self.position().step(direction);
        Self {
            path: self.path << 2 | u128::from(direction),
            cells: at.cells,
            flagship: at.flagship,
            depth: self.depth + 1,
            onward: at.directions() & !(1 << grid::reverse(direction)),
            ..*self
        }
    }

    fn to_path(self) -> Path {
        (0..self.depth).rev().map(|step| (self.path >> (2 * step)) as Direction & 3).collect()
    }
}
