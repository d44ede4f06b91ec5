//! The data of format 2: the lines, the number of boards of each depth, and the list.
//!
//! Only the positions with the flagship in a *stored* cell have their depths there. A block of such
//! a cell has one [`Line`] for each of its words.
//!
//! Every cycle of the board crosses a stored cell, so the other cells form small trees, and a
//! flagship that never steps back reaches a stored cell within four moves. An optimal solution
//! never steps back. So unless the goal comes first, the depth of a position is the least, over its
//! routes, of the route's length plus the stored depth at its end.
//!
//! The list has positions with their depths: the exceptions, which are too deep for their lines,
//! and the positions of the deepest boards. It is sorted, and stored as little-endian 32-bit
//! numbers. First comes the index of each block's first entry, and the number of entries. Then come
//! the entries, each `bit_in_block << 8 | depth`.

use std::sync::LazyLock;

use rayon::prelude::*;

use crate::puzzles::admiral::deep::file::TableFile;
use crate::puzzles::admiral::deep::index::{BITS_USED, INDEX, Pattern, Word};
use crate::puzzles::admiral::{CELLS, CORE_CELLS, DEEPEST, Direction, NEIGHBOURS, Position, grid};
use crate::runtime::{Result, Runtime};

/// The number of depths.
pub const LAYERS: usize = DEEPEST as usize + 1;
/// The largest offset that four bits hold.
pub const MAX_OFFSET: u8 = 15;
const POSITION_BITS: u128 = (1 << BITS_USED) - 1;

/// The size of all the lines of `pattern`.
pub fn lines_size(pattern: &Pattern) -> usize {
    let blocks = INDEX.blocks.iter().filter(|block| is_stored(block.flagship));
    blocks.count() * pattern.words_per_block * size_of::<Line>()
}

/// The depths of 126 positions in one cache line.
///
/// Four bit planes, which give each position an offset. Its depth, which is even, is
/// `2 * (base + offset)`. An offset of 0 means that the line does not have the depth.
///
/// The six bits of the base are the two spare bits at the top of each of the first three planes.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Line([Word; 4]);

impl Line {
    /// The depth of the position numbered `bit`, if the line has it.
    #[inline(always)]
    pub fn depth(&self, bit: usize) -> Option<u8> {
        let plane_bit = |plane: usize| (self.0[plane][bit / 8] >> (bit % 8) & 1) << plane;
        let offset = plane_bit(0) | plane_bit(1) | plane_bit(2) | plane_bit(3);
        (offset != 0).then(|| 2 * (self.base() + offset))
    }

    #[inline(always)]
    fn base(&self) -> u8 {
        let spare_bits = |plane: usize| self.0[plane][15] >> 6 << (2 * plane);
        spare_bits(0) | spare_bits(1) | spare_bits(2)
    }

    /// One bit for each position whose depth the line has.
    #[inline(always)]
    pub fn positions(&self) -> u128 {
        let plane = |plane: usize| u128::from_le_bytes(self.0[plane]);
        (plane(0) | plane(1) | plane(2) | plane(3)) & POSITION_BITS
    }

    /// Gives `positions` this depth, which is no less than any before it. Returns false, and
    /// changes nothing, if that would take an offset above `max_offset`.
    #[inline(always)]
    pub fn insert(&mut self, positions: u128, depth: u8, max_offset: u8) -> bool {
        let base = if self.positions() == 0 { depth / 2 - 1 } else { self.base() };
        let offset = depth / 2 - base;
        if offset > max_offset {
            return false;
        }
        for (number, plane) in self.0.iter_mut().enumerate() {
            let offset_bits = if offset >> number & 1 == 1 { positions } else { 0 };
            let base_bits = u128::from(base >> (2 * number) & 3) << BITS_USED;
            *plane = (u128::from_le_bytes(*plane) | offset_bits | base_bits).to_le_bytes();
        }
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListEntry {
    pub block: u32,
    pub bit_in_block: u32,
    pub depth: u8,
}

/// The stored form of `entries`, which may be in any order and may repeat.
pub fn encode_list(mut entries: Vec<ListEntry>, runtime: &Runtime) -> Result<Vec<u8>> {
    runtime.pool.install(|| {
        entries.par_sort_unstable();
        Ok(())
    })?;
    entries.dedup();
    let firsts = (0..=INDEX.blocks.len() as u32)
        .map(|block| entries.partition_point(|entry| entry.block < block) as u32);
    let packed = entries.iter().map(|entry| entry.bit_in_block << 8 | u32::from(entry.depth));
    Ok(firsts.chain(packed).flat_map(u32::to_le_bytes).collect())
}

/// The entries of one block, in the list that starts `offset` bytes into `file`.
pub fn list_entries(file: &TableFile, offset: usize, block: u32) -> Result<&[[u8; 4]]> {
    let numbers = |first: usize, count: usize| {
        file.bytes(offset + 4 * first, 4 * count).map(|bytes| bytes.as_chunks().0)
    };
    let limits = numbers(block as usize, 2)?;
    let [first, end] = [limits[0], limits[1]].map(|bytes| u32::from_le_bytes(bytes) as usize);
    numbers(INDEX.blocks.len() + 1 + first, end.saturating_sub(first))
}

/// The bit in its block and the depth of a stored entry.
pub fn unpack(entry: &[u8; 4]) -> (u32, u8) {
    (u32::from_le_bytes(*entry) >> 8, entry[0])
}

/// The most moves in a route.
const MAX_LENGTH: usize = 4;

/// Some of a cell's routes, one bit for each. No cell has more than twelve.
pub type RouteSet = u16;

/// For each cell of the core, its routes.
pub static ROUTES: LazyLock<[CellRoutes; CORE_CELLS]> =
    LazyLock::new(|| std::array::from_fn(|cell| routes_from(cell as u8)));

/// Whether the table has the depths of positions with the flagship in `cell`: all of row 2, and
/// row 4 but for its ends. Those rows are even, and so are the depths.
pub fn is_stored(cell: u8) -> bool {
    matches!(CELLS[usize::from(cell)], (2, _) | (4, 1..=3))
}

pub struct CellRoutes {
    /// Every way to the next stored cell without a step back, in the order of the moves.
    pub onward: Vec<Route>,
    /// The routes that give the cell's depth: one of no moves for a stored cell, else `onward`.
    pub exits: Vec<Route>,
}

fn routes_from(cell: u8) -> CellRoutes {
    let onward: Vec<_> = ways(cell, &[]).iter().map(|moves| Route::new(cell, moves)).collect();
    let exits = if is_stored(cell) { vec![Route::new(cell, &[])] } else { onward.clone() };
    CellRoutes { onward, exits }
}

#[derive(Clone, Copy)]
pub struct Route {
    pub length: u8,
    /// The cell of the flagship after each move. The last one repeats, to fill the array.
    cells: [u8; MAX_LENGTH],
    /// Two bits for each move, the first lowest.
    pub moves: u8,
    /// By number of moves: the routes from the same cell that start with as many of these moves.
    same_start: [RouteSet; MAX_LENGTH + 1],
    /// The routes from the end of this one that do not start by stepping back.
    pub continuations: RouteSet,
}

impl Route {
    fn new(start: u8, moves: &[Direction]) -> Self {
        let cell_after = |count: usize| moves.iter().take(count).fold(start, neighbour);
        let shares = |way: &[Direction], count| way.iter().take(count).eq(moves.iter().take(count));
        let back = moves.last().map(|&last| grid::reverse(last));
        Self {
            length: moves.len() as u8,
            cells: std::array::from_fn(|step| cell_after(step + 1)),
            moves: moves.iter().rev().fold(0, |bits, direction| bits << 2 | direction),
            same_start: std::array::from_fn(|count| select(start, |way| shares(way, count))),
            continuations: select(cell_after(moves.len()), |way| Some(way[0]) != back),
        }
    }

    /// The position at the end of the route. Moving to the same cell changes nothing, so every
    /// route takes the same steps, and there is no branch to mispredict.
    #[inline(always)]
    pub fn follow(&self, from: Position) -> Position {
        self.cells.into_iter().fold(from, Position::move_to)
    }

    /// The routes that cannot be optimal, given that `wasted` of this one's moves lead away from
    /// the goal, from 1 to all of them.
    ///
    /// At most `length - wasted` moves lead down, so the first `length - wasted + 1` are not all
    /// optimal, and neither is any route that starts with them.
    #[inline(always)]
    pub fn ruled_out(&self, wasted: u8) -> Option<RouteSet> {
        let optimal_at_most = self.length.checked_sub(wasted)?;
        self.same_start.get(usize::from(optimal_at_most) + 1).copied()
    }
}

fn neighbour(cell: u8, direction: &Direction) -> u8 {
    NEIGHBOURS[usize::from(cell)][usize::from(*direction)]
}

/// The routes from `cell` whose moves pass `test`.
fn select(cell: u8, test: impl Fn(&[Direction]) -> bool) -> RouteSet {
    let ways = ways(cell, &[]).into_iter().enumerate();
    ways.map(|(number, way)| RouteSet::from(test(&way)) << number).sum()
}

/// In order, the moves of each route that starts with `moves`, which have led to `cell`.
fn ways(cell: u8, moves: &[Direction]) -> Vec<Vec<Direction>> {
    let mut found = Vec::new();
    for direction in 0..4 {
        let next = neighbour(cell, &direction);
        if usize::from(next) < CORE_CELLS && moves.last() != Some(&grid::reverse(direction)) {
            let moves = [moves, &[direction]].concat();
            found.extend(if is_stored(next) { vec![moves] } else { ways(next, &moves) });
        }
    }
    found
}
