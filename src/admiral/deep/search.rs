//! Iterative-deepening A* over a tier's merged puzzles, down to the rim of the near table.
//!
//! To overlap its waits for memory, each round expands several nodes: one for each of several
//! boards, or several from the top of one board's stack. A stack stays in the order of the paths,
//! deepest first, so the nodes of one depth are still made in that order. Hence the first solution
//! found is the first of the shortest, and a position that comes up again at no smaller depth can
//! be dropped.

use std::cell::RefCell;

use super::file::TableFile;
use super::index::INDEX;
use super::tier::MOST_TABLES;
use super::{DEEPEST, Table, TableError, Tables, Task};
use crate::admiral::grid::Position;
use crate::admiral::moves::Path;
use crate::admiral::near::{Lookup, REACH};
use crate::platform::kernel::set_bits;

const NODES_AT_ONCE: usize = 8;
const SEEN_BITS: u32 = 12;

#[derive(Clone, Copy)]
struct Node {
    /// Two bits a move, the last move lowest.
    path: u128,
    cells: u64,
    flagship: u8,
    depth: u8,
    /// The directions that do not undo the last move.
    onward: u8,
    /// The position's depth in each merged puzzle.
    bounds: [u8; MOST_TABLES],
}

/// A node with its parent's bounds, and the bits that will tell its own.
type Child = (Node, [u64; MOST_TABLES]);

/// One board's search, in a pass that looks for a solution of exactly `moves`.
struct Search<'a> {
    task: &'a mut Task,
    moves: u8,
    /// Marks this pass's entries in `seen`. Stamps are further apart than any depth.
    stamp: u64,
    stack: Vec<Node>,
    /// Its part of the round's children.
    children: std::ops::Range<usize>,
}

#[derive(Default)]
struct Scratch {
    children: Vec<Child>,
    /// Recent positions, each with its `stamp + depth`.
    seen: Vec<(u64, u64)>,
    last_stamp: u64,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

/// Finds the lead of every task whose whole way is short enough.
pub(super) fn search(tables: &Tables, tasks: &mut [Task]) -> Result<(), TableError> {
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.seen.resize(1 << SEEN_BITS, (0, 0));
        fearless_simd::dispatch!(tables.kernel.level, _simd => match tables.tables.len() {
            2 => scratch.run::<2>(tables, tasks),
            _ => scratch.run::<MOST_TABLES>(tables, tasks),
        })
    })
}

impl Scratch {
    #[inline(always)]
    fn run<const TABLES: usize>(
        &mut self,
        tables: &Tables,
        tasks: &mut [Task],
    ) -> Result<(), TableError> {
        let (file, tables) = (&tables.file, &tables.tables[..TABLES]);
        let (mut waiting, mut searches) = (tasks.iter_mut().map(Search::new), Vec::new());
        loop {
            searches.extend(waiting.by_ref().take(NODES_AT_ONCE - searches.len()));
            let Some(width) = NODES_AT_ONCE.checked_div(searches.len()) else { return Ok(()) };
            self.children.clear();
            let mut index = 0;
            while let Some(search) = searches.get_mut(index) {
                let goes_on = !search.stack.is_empty() || self.deepen(search, file)?;
                if goes_on && self.expand(search, width, tables) {
                    index += 1;
                } else {
                    searches.swap_remove(index);
                }
            }
            file.prefetch(
                self.children.iter().rev().flat_map(|(_, probes)| &probes[..TABLES]).copied(),
            );
            for search in searches.iter_mut().rev() {
                search
                    .stack_survivors::<TABLES>(&mut self.children[search.children.clone()], file)?;
            }
        }
    }

    /// Starts the next pass, unless it would go past the limit.
    fn deepen(&mut self, search: &mut Search<'_>, file: &TableFile) -> Result<bool, TableError> {
        let Task { start, most, bounds, .. } = *search.task;
        search.moves += 2;
        if search.moves > most {
            return Ok(false);
        }
        if search.moves > DEEPEST {
            return Err(file.damaged("a search through it does not reach the goal"));
        }
        self.last_stamp += 256;
        search.stamp = self.last_stamp;
        let Position { cells, flagship } = start;
        search.stack.push(Node {
            path: 0,
            cells,
            flagship,
            depth: 0,
            onward: start.directions(),
            bounds,
        });
        Ok(true)
    }

    /// Makes the children of the top `width` nodes, and returns false if one is the solution.
    #[inline(always)]
    fn expand(&mut self, search: &mut Search<'_>, width: usize, tables: &[Table]) -> bool {
        let (index, first_child) = (&*INDEX, self.children.len());
        let rest = search.stack.len().saturating_sub(width);
        for parent in search.stack.drain(rest..).rev() {
            let from = Position { cells: parent.cells, flagship: parent.flagship };
            for direction in set_bits(parent.onward.into()) {
                let (at, depth) = (from.step(direction as u8), parent.depth + 1);
                let hash = at.cells.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SEEN_BITS);
                let seen = &mut self.seen[hash as usize];
                if seen.0 == at.cells && seen.1.wrapping_sub(search.stamp) <= depth.into() {
                    continue;
                }
                *seen = (at.cells, search.stamp + u64::from(depth));
                let child = Node {
                    path: parent.path << 2 | direction as u128,
                    cells: at.cells,
                    flagship: at.flagship,
                    depth,
                    onward: at.directions() & !(1 << (direction ^ 3)),
                    bounds: parent.bounds,
                };
                if search.moves - depth > REACH {
                    let (coordinates, mut probes) = (index.locate(at), [0; MOST_TABLES]);
                    for (probe, table) in probes.iter_mut().zip(tables) {
                        *probe = table.bit(coordinates);
                    }
                    self.children.push((child, probes));
                } else if Lookup::start(at.cells).depth().is_some() {
                    search.task.lead = Some(child.moves());
                    return false;
                }
            }
        }
        search.children = first_child..self.children.len();
        true
    }
}

impl<'a> Search<'a> {
    /// A search that has ruled out all that is below the task's bounds.
    fn new(task: &'a mut Task) -> Self {
        let moves = task.bounds.into_iter().fold(task.least, u8::max) - 2;
        Self { task, moves, stamp: 0, stack: Vec::with_capacity(128), children: 0..0 }
    }

    #[inline(always)]
    fn stack_survivors<const TABLES: usize>(
        &mut self,
        children: &mut [Child],
        file: &TableFile,
    ) -> Result<(), TableError> {
        for (child, probes) in children.iter_mut().rev() {
            let mut highest = 0;
            for (bound, &probe) in child.bounds.iter_mut().zip(&probes[..TABLES]) {
                let climbs = file.bit(probe)? == (bound.wrapping_add(1) & 2 != 0);
                *bound = if climbs { bound.wrapping_add(1) } else { bound.wrapping_sub(1) };
                highest = highest.max(*bound);
            }
            // Whether a child survives is a coin toss, so decide it without a branch.
            self.stack.push(*child);
            self.stack.truncate(self.stack.len() - usize::from(highest > self.moves - child.depth));
        }
        Ok(())
    }
}

impl Node {
    fn moves(self) -> Path {
        let mut path = Path::default();
        (0..self.depth).rev().for_each(|step| path.push((self.path >> (2 * step)) as u8 & 3));
        path
    }
}
