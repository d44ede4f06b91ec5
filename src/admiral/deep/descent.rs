//! Finds depths in one table by walking downhill, many boards at once.
//!
//! Each step waits for main memory, so the walks take turns: one reads the bit that it asked for
//! on its last turn and asks for the next.

use super::file::TableFile;
use super::index::INDEX;
use super::{Table, TableError};
use crate::admiral::grid::{CELLS, Direction, Position};
use crate::admiral::moves::Path;
use crate::admiral::near::{Lookup, REACH};

const WALKS_AT_ONCE: usize = 32;

struct Walk {
    task: usize,
    at: Position,
    /// The depth of `at`, modulo 4.
    phase: u8,
    /// The directions that may lead down. The first is being probed; with none, `at` itself is.
    untried: u8,
    probe: u64,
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
    let goal = table.bit(INDEX.locate(Position::CORE_GOAL));
    let mut waiting = starts.iter().copied().enumerate();
    let mut walks = Vec::with_capacity(WALKS_AT_ONCE);
    loop {
        for (task, at) in waiting.by_ref().take(WALKS_AT_ONCE - walks.len()) {
            let probe = table.bit(INDEX.locate(at));
            file.prefetch(probe);
            walks.push(Walk { task, at, phase: 0, untried: 0, probe, path: Path::default() });
        }
        if walks.is_empty() {
            return Ok(());
        }
        let mut index = 0;
        while let Some(walk) = walks.get_mut(index) {
            let bit = u8::from(file.bit(walk.probe)?) << 1;
            let moved = if walk.untried == 0 {
                (walk.phase, walk.untried) =
                    (bit | (CELLS[usize::from(walk.at.flagship)].0 % 2), walk.at.directions());
                true
            } else {
                walk.take_or_drop(bit == walk.phase.wrapping_sub(1) & 2)
            };
            const { assert!(REACH.is_multiple_of(4)) };
            let has_arrived = moved
                && walk.phase == 0
                && if table.is_exact {
                    Lookup::start(walk.at.cells).depth().is_some()
                } else {
                    walk.probe == goal
                };
            if has_arrived {
                arrived(walk.task, &walk.path);
                walks.swap_remove(index);
                continue;
            }
            if walk.untried == 0 || walk.path.moves().len() > super::DEEPEST.into() {
                return Err(file.damaged("a walk through it does not reach the goal"));
            }
            walk.probe = table.bit(INDEX.locate(walk.at.step(walk.direction())));
            file.prefetch(walk.probe);
            index += 1;
        }
    }
}

impl Walk {
    #[inline(always)]
    fn direction(&self) -> Direction {
        self.untried.trailing_zeros() as Direction
    }

    /// Takes the probed direction if it descends, and otherwise strikes it off.
    #[inline(always)]
    fn take_or_drop(&mut self, descends: bool) -> bool {
        let direction = self.direction();
        if descends {
            self.path.push(direction);
            self.at = self.at.step(direction);
            self.phase = self.phase.wrapping_sub(1) % 4;
            self.untried = self.at.directions() & !(1 << (direction ^ 3));
        } else {
            self.untried &= self.untried - 1;
        }
        descends
    }
}
