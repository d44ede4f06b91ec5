//! How many boards have each depth, and complete lists of those that are too rare to find by chance.

use std::ops::Range;

use rayon::prelude::*;

use crate::puzzles::admiral::{Admiral, Board, DEEPEST, LISTED_FROM, REACH, near};
use crate::puzzles::{CountRange, Random, Request};
use crate::runtime::{Error, Result};

/// Deeper than this, extension keeps so few of its draws that rejection from all boards is as quick.
pub(super) const LAST_EXTENDED: u8 = 33;

/// The number of boards of each depth. No label comes from these counts.
#[rustfmt::skip]
pub(super) const LAYERS: [u64; DEEPEST as usize + 1] = [
    1, 2, 4, 10, 26, 66, 109, 266, 474, 1_120, 1_956, 4_488, 7_543, 16_908, 27_421, 60_316, 94_822,
    203_736, 311_017, 653_434, 964_367, 1_978_488, 2_823_802, 5_656_492, 7_797_931, 15_236_298,
    20_254_069, 38_565_084, 49_375_367, 91_567_942, 112_793_735, 203_631_458, 241_135_244,
    423_681_050, 482_036_394, 824_233_768, 900_542_077, 1_498_261_046, 1_570_729_786, 2_541_781_648,
    2_553_901_852, 4_016_953_488, 3_861_455_862, 5_897_661_338, 5_411_261_778, 8_015_042_818,
    6_997_677_545, 10_035_445_188, 8_306_413_978, 11_511_661_768, 8_991_653_843, 12_012_142_654,
    8_800_845_377, 11_295_075_788, 7_700_392_175, 9_449_878_854, 5_928_972_615, 6_913_260_460,
    3_932_358_140, 4_319_653_628, 2_183_750_075, 2_235_762_088, 978_343_293, 920_754_024,
    336_492_518, 286_182_766, 83_133_235, 62_545_748, 13_395_328, 8_696_852, 1_209_401, 661_550,
    47_188, 21_604, 452, 164,
];

/// The depths within `moves` that some board has.
pub(super) fn depths(moves: CountRange) -> Range<usize> {
    let count = LAYERS.len();
    count.min(moves.least as usize)..(count - 1).min(moves.most as usize) + 1
}

pub(super) fn boards_within(moves: CountRange) -> u64 {
    LAYERS[depths(moves)].iter().sum()
}

/// Whether boards within `moves` are picked from a list.
pub(super) fn is_listed(moves: CountRange) -> bool {
    moves.most <= REACH.into() || moves.least >= LISTED_FROM.into()
}

/// Whether they are drawn by extension, from the listed boards of [`REACH`] moves.
pub(super) fn is_extended(moves: CountRange) -> bool {
    moves.most > REACH.into() && moves.most <= LAST_EXTENDED.into()
}

/// The boards of the listed depths that a request can ask for. A seed picks them by their place,
/// so their order must never change: by depth, and then by their packed cells.
pub(super) struct Lists {
    boards: Vec<Board>,
    /// Where each depth starts, and where the last one ends.
    starts: Vec<usize>,
}

impl Lists {
    pub fn new(admiral: &Admiral, request: Request) -> Result<Self> {
        let reach = usize::from(REACH);
        let mut is_wanted = [false; LAYERS.len()];
        for depth in depths(request.moves) {
            let moves =
                if request.balanced { CountRange::exactly(depth as u32) } else { request.moves };
            is_wanted[depth] |= is_listed(moves) || is_extended(moves);
            is_wanted[reach] |= is_extended(moves);
        }
        let mut layers = vec![Vec::new(); LAYERS.len()];
        if is_wanted[..=reach].contains(&true) {
            for (core, core_depth) in near::positions() {
                for in_corner in [false, true] {
                    let depth = usize::from(core_depth) + usize::from(in_corner);
                    if is_wanted[depth] && depth <= reach {
                        layers[depth].extend(Board::with_core(core, in_corner));
                    }
                }
            }
            admiral.runtime.pool.install(|| {
                layers.par_iter_mut().for_each(|layer| layer.sort_unstable_by_key(|board| board.0));
                Ok(())
            })?;
        }
        for depth in (LISTED_FROM..=DEEPEST).filter(|&depth| is_wanted[usize::from(depth)]) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counts_are_those_of_the_complete_tables() {
        let lines = include_str!("../../../../data/admiral-layers.csv").lines().skip(1);
        assert!(
            lines.eq(LAYERS.iter().enumerate().map(|(depth, count)| format!("{depth},{count}")))
        );
    }
}
