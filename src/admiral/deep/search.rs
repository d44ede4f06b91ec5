//! Iterative-deepening A* over a tier's merged puzzles, down to the rim of the near table.
//!
//! To overlap its waits for memory, the search expands several nodes from the top of its stack at
//! once. The stack stays in the order of the paths, deepest first, so the nodes of one depth are
//! still made in that order. Hence the first solution found is the first of the shortest, and a
//! position that comes up again at no smaller depth can be dropped.

use std::cell::RefCell;

use super::index::INDEX;
use super::tier::MOST_TABLES;
use super::{DEEPEST, TableError, Tables, Task};
use crate::admiral::grid::Position;
use crate::admiral::moves::Path;
use crate::admiral::near::{Lookup, REACH};
use crate::kernel::set_bits;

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

#[derive(Default)]
struct Scratch {
    stack: Vec<Node>,
    children: Vec<(Node, [u64; MOST_TABLES])>,
    /// Recent positions, each with its `round - depth`.
    seen: Vec<(u64, u64)>,
    /// Grows with every pass, by more than any depth, which outdates all of `seen`.
    round: u64,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

/// The moves from the task's position to the near table, if the whole way is short enough.
pub(super) fn search(tables: &Tables, task: &Task) -> Result<Option<Path>, TableError> {
    let Position { cells, flagship } = task.start;
    let root = Node {
        path: 0,
        cells,
        flagship,
        depth: 0,
        onward: task.start.directions(),
        bounds: task.bounds,
    };
    let least = task.bounds.into_iter().fold(task.least, u8::max);
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.seen.resize(1 << SEEN_BITS, (0, 0));
        for moves in (least..=task.most).step_by(2) {
            if moves > DEEPEST {
                return Err(tables.file.damaged("a search through it does not reach the goal"));
            }
            let found = fearless_simd::dispatch!(tables.kernel.level, _simd => match tables.tables.len() {
                2 => scratch.pass::<2>(tables, root, moves),
                _ => scratch.pass::<MOST_TABLES>(tables, root, moves),
            })?;
            if let Some(node) = found {
                let mut path = Path::default();
                (0..node.depth).rev().for_each(|step| path.push((node.path >> (2 * step)) as u8 & 3));
                return Ok(Some(path));
            }
        }
        Ok(None)
    })
}

impl Scratch {
    /// Looks for a solution of exactly `moves`, given that none is shorter.
    #[inline(always)]
    fn pass<const TABLES: usize>(
        &mut self,
        tables: &Tables,
        root: Node,
        moves: u8,
    ) -> Result<Option<Node>, TableError> {
        let nodes_at_once = tables.tier.nodes_at_once();
        let (index, file, tables) = (&*INDEX, &tables.file, &tables.tables[..TABLES]);
        self.round += 256;
        self.stack.clear();
        self.stack.push(root);
        while !self.stack.is_empty() {
            self.children.clear();
            let rest = self.stack.len().saturating_sub(nodes_at_once);
            for parent in self.stack.drain(rest..).rev() {
                let from = Position { cells: parent.cells, flagship: parent.flagship };
                for direction in set_bits(parent.onward.into()) {
                    let (at, depth) = (from.step(direction as u8), parent.depth + 1);
                    let seen = &mut self.seen[(at.cells.wrapping_mul(0x9E37_79B9_7F4A_7C15)
                        >> (64 - SEEN_BITS))
                        as usize];
                    let stamp = self.round - u64::from(depth);
                    if seen.0 == at.cells && seen.1 >= stamp {
                        continue;
                    }
                    *seen = (at.cells, stamp);
                    let (path, onward) = (
                        parent.path << 2 | direction as u128,
                        at.directions() & !(1 << (direction ^ 3)),
                    );
                    let child = Node {
                        path,
                        cells: at.cells,
                        flagship: at.flagship,
                        depth,
                        onward,
                        bounds: parent.bounds,
                    };
                    if moves - depth == REACH {
                        if Lookup::start(at.cells).depth().is_some() {
                            return Ok(Some(child));
                        }
                        continue;
                    }
                    let (coordinates, mut probes) = (index.locate(at), [0; MOST_TABLES]);
                    for (probe, table) in probes.iter_mut().zip(tables) {
                        *probe = table.bit(coordinates);
                    }
                    self.children.push((child, probes));
                }
            }
            file.prefetch(
                self.children.iter().rev().flat_map(|(_, probes)| &probes[..TABLES]).copied(),
            );
            for (child, probes) in self.children.iter_mut().rev() {
                let mut highest = 0;
                for (bound, &probe) in child.bounds.iter_mut().zip(&probes[..TABLES]) {
                    let climbs = file.bit(probe)? == (bound.wrapping_add(1) & 2 != 0);
                    *bound = if climbs { bound.wrapping_add(1) } else { bound.wrapping_sub(1) };
                    highest = highest.max(*bound);
                }
                // Whether a child survives is a coin toss, so decide it without a branch.
                self.stack.push(*child);
                self.stack.truncate(self.stack.len() - usize::from(highest > moves - child.depth));
            }
        }
        Ok(None)
    }
}
