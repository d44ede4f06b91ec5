//! Complete lists of the boards of the depths that are too rare to find by chance.

use rayon::prelude::*;

use super::extension::{self, is_extended};
use super::layers::depths;
use crate::admiral::deep::{DEEPEST, LISTED_FROM};
use crate::admiral::near::{self, REACH};
use crate::admiral::{Admiral, Board};
use crate::puzzles::interface::sampler::{CountRange, Random, Request};
use crate::runtime::{Error, Result, Runtime};

/// Whether boards within `moves` are picked from a list.
pub(super) fn is_listed(moves: CountRange) -> bool {
    moves.most <= REACH.into() || moves.least >= LISTED_FROM.into()
}

/// The boards of the listed depths that a request can ask for. A seed picks them by their place,
/// so their order must never change: by depth, and then by their packed cells.
pub(super) struct Lists {
    boards: Vec<Board>,
    /// Where each depth starts, and where the last one ends.
    starts: Vec<usize>,
}

impl Lists {
    pub fn new(runtime: &Runtime, admiral: &Admiral, request: Request) -> Result<Self> {
        let is_drawn = |depth: u8, way: fn(CountRange) -> bool| {
            let drawn_from =
                if request.balanced { CountRange::exactly(depth.into()) } else { request.moves };
            request.moves.contains(depth.into()) && way(drawn_from)
        };
        let extends = (0..=DEEPEST).any(|depth| is_drawn(depth, is_extended));
        let is_wanted = |depth: u8| {
            is_drawn(depth, is_listed)
                || is_drawn(depth, is_extended)
                || (extends && u32::from(depth) == extension::START)
        };
        let mut layers = vec![Vec::new(); usize::from(DEEPEST) + 1];
        if (0..=REACH).any(is_wanted) {
            let wanted: Vec<_> =
                (0..=REACH + 1).map(|depth| depth <= REACH && is_wanted(depth)).collect();
            for (core, core_depth) in near::positions() {
                for (board, forced_moves) in Board::with_core(core) {
                    let depth = usize::from(core_depth + forced_moves);
                    if wanted[depth] {
                        layers[depth].push(board);
                    }
                }
            }
            runtime.pool.install(|| {
                layers.par_iter_mut().for_each(|layer| layer.sort_unstable_by_key(|board| board.0));
                Ok(())
            })?;
        }
        for depth in (LISTED_FROM..=DEEPEST).filter(|&depth| is_wanted(depth)) {
            layers[usize::from(depth)] = admiral.deepest_boards(depth)?.ok_or_else(|| {
                Error::options(format!(
                    "boards of {LISTED_FROM} moves or more are too rare to find without the complete tables"
                ))
                .with_cure("pass {tables=complete}")
            })?;
        }
        let starts =
            (0..=layers.len()).map(|depth| layers[..depth].iter().map(Vec::len).sum()).collect();
        Ok(Self { boards: layers.concat(), starts })
    }

    #[inline]
    pub fn pick(&self, moves: CountRange, random: &mut Random) -> &Board {
        let boards = self.boards(moves);
        &boards[random.below(boards.len())]
    }

    #[inline]
    pub fn boards(&self, moves: CountRange) -> &[Board] {
        let depths = depths(moves);
        &self.boards[self.starts[depths.start]..self.starts[depths.end]]
    }
}
