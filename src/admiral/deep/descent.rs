//! Finds depths in one table by walking downhill, many boards at once.
//!
//! Each step waits for main memory, so the walks go in rounds: all read the bits that they asked
//! for, and then all ask for their next.

use super::file::TableFile;
use super::index::INDEX;
use super::{DEEPEST, Table, TableError};
use crate::admiral::grid::{CELLS, Direction, Position};
use crate::admiral::moves::Path;
use crate::admiral::near::{Lookup, REACH};

const WALKS_AT_ONCE: usize = 64;

struct Walk {
    task: usize,
    at: Position,
    /// The depth of `at`, modulo 4.
    phase: u8,
    /// The directions that may lead down. The first is being probed; with none, `at` itself is.
    untried: u8,
    probe: u64,
    /// Whether `at` has to be looked up in the near table, and the last such look-up.
    may_be_on_rim: bool,
    rim: Lookup,
    path: Path,
}

/// Calls `arrived` with each start's number and its path down, which always takes the first
/// direction that descends. In an exact table the path ends on the near table's rim.
#[inline(always)]
pub(super) fn descend(
    file: &TableFile,
    table: &Table,
    starts: &[Position],
    mut arrived: impl FnMut(usize, &Path),
) -> Result<(), TableError> {
    let mut waiting = starts.iter().enumerate().map(|(task, &at)| {
        let probe = table.bit(INDEX.locate(at));
        Walk {
            task,
            at,
            phase: 0,
            untried: 0,
            probe,
            may_be_on_rim: false,
            rim: Lookup::MISS,
            path: Path::default(),
        }
    });
    let mut walks = Vec::with_capacity(WALKS_AT_ONCE);
    loop {
        walks.extend(waiting.by_ref().take(WALKS_AT_ONCE - walks.len()));
        if walks.is_empty() {
            return Ok(());
        }
        file.prefetch(walks.iter().map(|walk| walk.probe));
        let (mut index, mut to_look_up, mut count) = (0, [0; WALKS_AT_ONCE], 0);
        while let Some(walk) = walks.get_mut(index) {
            if walk.rim.depth().is_some() || walk.advance(table, file.bit(walk.probe)?) {
                arrived(walk.task, &walk.path);
                walks.swap_remove(index);
            } else if walk.untried == 0 || walk.path.moves().len() > DEEPEST.into() {
                return Err(file.damaged("a walk through it does not reach the goal"));
            } else {
                walk.probe = table.bit(INDEX.locate(walk.at.step(walk.direction())));
                to_look_up[count] = index;
                count += usize::from(std::mem::take(&mut walk.may_be_on_rim));
                index += 1;
            }
        }
        // Each look-up starts with a cache miss of its own, and these overlap only side by side.
        for &index in &to_look_up[..count] {
            walks[index].rim = Lookup::start(walks[index].at.cells);
        }
    }
}

impl Walk {
    #[inline(always)]
    fn direction(&self) -> Direction {
        self.untried.trailing_zeros() as Direction
    }

    /// Goes as far as the probed `bit` allows, and tells whether that is to the goal.
    #[inline(always)]
    fn advance(&mut self, table: &Table, bit: bool) -> bool {
        let mut has_moved = true;
        if self.untried == 0 {
            self.phase = u8::from(bit) << 1 | (CELLS[usize::from(self.at.flagship)].0 % 2);
            self.untried = self.at.directions();
        } else if bit == (self.phase.wrapping_sub(1) & 2 != 0) {
            self.step();
        } else {
            (self.untried, has_moved) = (self.untried & (self.untried - 1), false);
        }
        loop {
            const { assert!(REACH.is_multiple_of(4)) };
            if has_moved && self.phase == 0 {
                if table.is_exact {
                    self.may_be_on_rim = true;
                    return false;
                }
                if self.at.flagship == Position::CORE_GOAL.flagship
                    && table.bit(INDEX.locate(self.at)) == table.goal
                {
                    return true;
                }
            }
            // Some direction leads down, so the last one left needs no probe.
            if !self.untried.is_power_of_two() {
                return false;
            }
            self.step();
            has_moved = true;
        }
    }

    #[inline(always)]
    fn step(&mut self) {
        let direction = self.direction();
        self.path.push(direction);
        self.at = self.at.step(direction);
        self.phase = self.phase.wrapping_sub(1) % 4;
        self.untried = self.at.directions() & !(1 << (direction ^ 3));
    }
}
