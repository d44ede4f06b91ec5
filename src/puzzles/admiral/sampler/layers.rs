//! How many boards have each depth. No label comes from these counts.

use std::ops::Range;

use crate::admiral::deep::DEEPEST;
use crate::puzzles::interface::sampler::{CountRange, Random};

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

/// The depth of a uniform board within `moves`, which must have fewer than 2^32 boards.
pub(super) fn draw_depth(moves: CountRange, random: &mut Random) -> u32 {
    let mut place = random.below(boards_within(moves) as usize) as u64;
    let mut depth = moves.least;
    while let Some(rest) = place.checked_sub(LAYERS[depth as usize]) {
        (place, depth) = (rest, depth + 1);
    }
    depth
}

#[test]
fn the_counts_are_those_of_the_complete_tables() {
    let lines = include_str!("../../../../data/admiral-layers.csv").lines().skip(1);
    assert!(lines.eq(LAYERS.iter().enumerate().map(|(depth, count)| format!("{depth},{count}"))));
}
