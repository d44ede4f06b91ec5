//! A table with one bit for each position: bit 1 of its depth.
//!
//! Neighbours differ by exactly one move, and the parity of a depth is that of the flagship's row.
//! So the bit tells whether a move leads up or down, and a depth is the length of the walk down.
//!
//! Each step of a walk waits for main memory. Many walks therefore go in rounds: all read the bits
//! that they asked for, and then all ask for their next.

use std::sync::Arc;

use memmap2::MmapMut;

use super::builder::{self, BlockRecord, Build, OnFound};
use super::file::TableFile;
use super::index::{Coordinates, Pattern, Word};
use super::{DEEPEST, Part};
use crate::puzzles::admiral::{CELLS, Direction, Lookup, Path, Position, REACH, grid};
use crate::runtime::Result;

const WALKS_AT_ONCE: usize = 64;

pub(super) struct BitTable {
    pub file: Arc<TableFile>,
    pattern: Pattern,
    /// Where the table starts in its file.
    first_bit: u64,
    /// The bit at which a walk ends. If no ships are merged there is none, since the near table has
    /// the rest of the way.
    goal_bit: Option<u64>,
}

impl BitTable {
    /// The table that starts `offset` bytes into `file`.
    pub fn open(file: &Arc<TableFile>, offset: usize, pattern: Pattern) -> Result<Self> {
        file.require_length(offset + pattern.bytes())?;
        let first_bit = 8 * offset as u64;
        let goal = pattern.locate(Position::CORE_GOAL);
        let goal_bit = (file.part != Part::Complete).then(|| first_bit + pattern.bit(goal));
        Ok(Self { file: Arc::clone(file), pattern, first_bit, goal_bit })
    }

    /// What a table holds for a position of this depth.
    #[inline(always)]
    pub fn bit_for(depth: u8) -> bool {
        depth & 2 != 0
    }

    /// The number of a position's bit in the file.
    #[inline(always)]
    pub fn bit(&self, at: Position) -> u64 {
        self.first_bit + self.pattern.bit(self.pattern.locate(at))
    }

    /// The same for a position that is `located` already, which saves most tables the work.
    #[inline(always)]
    pub fn bit_of_located(&self, at: Position, located: Coordinates) -> u64 {
        if self.pattern.is_relabelled {
            return self.bit(at);
        }
        self.first_bit + self.pattern.bit(located)
    }

    /// Calls `arrived` with the index of each start and its path to the goal or to the near table.
    /// The path always takes the first direction that leads down. Callers dispatch to their kernel.
    #[inline(always)]
    pub fn descend(&self, starts: &[Position], mut arrived: impl FnMut(usize, Path)) -> Result<()> {
        let file = &*self.file;
        let mut waiting = starts.iter().enumerate().map(|(index, &at)| Walk::new(self, index, at));
        let mut walks = Vec::with_capacity(WALKS_AT_ONCE);
        loop {
            walks.extend(waiting.by_ref().take(WALKS_AT_ONCE - walks.len()));
            if walks.is_empty() {
                return Ok(());
            }
            file.prefetch(walks.iter().map(|walk| (walk.probe / 8) as usize));
            let (mut to_look_up, mut lookups) = ([0; WALKS_AT_ONCE], 0);
            let mut index = 0;
            while let Some(walk) = walks.get_mut(index) {
                let is_near = walk.near_lookup.depth().is_some();
                if is_near || walk.advance(self, file.bit(walk.probe)?) {
                    arrived(walk.start_index, walk.path);
                    walks.swap_remove(index);
                } else if walk.untried == 0 || walk.path.len() > DEEPEST {
                    return Err(file.damaged("a walk through it does not reach the goal"));
                } else {
                    walk.probe = self.bit(walk.at.step(walk.direction()));
                    to_look_up[lookups] = index;
                    lookups += usize::from(std::mem::take(&mut walk.may_be_near));
                    index += 1;
                }
            }
            // Each look-up starts with a cache miss, and those overlap only in a tight loop.
            for &index in &to_look_up[..lookups] {
                walks[index].near_lookup = Lookup::start(walks[index].at.cells);
            }
        }
    }
}

struct Walk {
    start_index: usize,
    at: Position,
    depth_mod_4: u8,
    /// The directions that may lead down. The first is being probed; with none, `at` itself is.
    untried: u8,
    /// The bit to read next.
    probe: u64,
    /// Whether `at` has yet to be looked up in the near table.
    may_be_near: bool,
    near_lookup: Lookup,
    path: Path,
}

impl Walk {
    #[inline(always)]
    fn new(table: &BitTable, start_index: usize, at: Position) -> Self {
        Self {
            start_index,
            at,
            depth_mod_4: 0,
            untried: 0,
            probe: table.bit(at),
            may_be_near: false,
            near_lookup: Lookup::MISS,
            path: Path::default(),
        }
    }

    #[inline(always)]
    fn direction(&self) -> Direction {
        self.untried.trailing_zeros() as Direction
    }

    /// Goes as far as the probed `bit` allows. Returns true at the goal.
    #[inline(always)]
    fn advance(&mut self, table: &BitTable, bit: bool) -> bool {
        let mut is_new_position = true;
        if self.untried == 0 {
            let parity = CELLS[usize::from(self.at.flagship)].0 % 2;
            self.depth_mod_4 = u8::from(bit) << 1 | parity;
            self.untried = self.at.directions();
        } else if bit == BitTable::bit_for(self.depth_mod_4.wrapping_sub(1)) {
            self.step();
        } else {
            self.untried &= self.untried - 1;
            is_new_position = false;
        }
        loop {
            // A walk ends at a depth that is a multiple of 4.
            const { assert!(REACH.is_multiple_of(4)) };
            if is_new_position && self.depth_mod_4 == 0 {
                let Some(goal_bit) = table.goal_bit else {
                    self.may_be_near = true;
                    return false;
                };
                if self.at.flagship == Position::CORE_GOAL.flagship
                    && table.bit(self.at) == goal_bit
                {
                    return true;
                }
            }
            // Some direction leads down, so the last one left needs no probe.
            if !self.untried.is_power_of_two() {
                return false;
            }
            self.step();
            is_new_position = true;
        }
    }

    #[inline(always)]
    fn step(&mut self) {
        let direction = self.direction();
        self.path.push(direction);
        self.at = self.at.step(direction);
        self.depth_mod_4 = self.depth_mod_4.wrapping_sub(1) % 4;
        self.untried = self.at.directions() & !(1 << grid::reverse(direction));
    }
}

/// Returns the table of `pattern`, and tells `on_found` of every position as it goes.
pub(super) fn build(
    pattern: &Pattern,
    build: &Build<'_>,
    on_found: OnFound<'_>,
) -> Result<MmapMut> {
    let mut table = builder::allocate(pattern.bytes())?;
    let mut visited = builder::allocate(pattern.bytes())?;
    let width = pattern.words_per_block;
    let bits = table.as_chunks_mut().0.chunks_mut(width);
    let blocks = bits.zip(visited.as_chunks_mut().0.chunks_mut(width));
    let mut blocks: Vec<_> = blocks.map(|(bits, visited)| BitBlock { bits, visited }).collect();
    build.search(pattern, &mut blocks, on_found)?;
    Ok(table)
}

/// One block of a table that is being built.
struct BitBlock<'a> {
    bits: &'a mut [Word],
    visited: &'a mut [Word],
}

impl BlockRecord for BitBlock<'_> {
    #[inline(always)]
    fn visited<'a>(&'a self, _buffer: &'a mut [Word]) -> &'a [Word] {
        builder::prefetched(self.visited)
    }

    #[inline(always)]
    fn visit(&mut self, candidates: &mut [Word], depth: u8) -> u32 {
        let count = builder::mark_visited(candidates, self.visited);
        if count > 0 && BitTable::bit_for(depth) {
            let bits = self.bits.as_flattened_mut().iter_mut();
            bits.zip(candidates.as_flattened()).for_each(|(bits, new)| *bits |= new);
        }
        count
    }
}
