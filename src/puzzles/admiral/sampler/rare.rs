//! Draws boards that are too rare to find by chance: from complete lists, or by extension.
//!
//! Extension draws boards a little past the near table by walking on from listed ones of 20 moves.
//! The printed solution of a board of `d` moves reaches a board of 20 moves after `d - 20` steps.
//! Played backwards, those steps are a walk that never steps back, and that does not start with that
//! board's first printed move. So every board of `d` moves belongs to exactly one pair of a board of
//! 20 moves and such a walk. A pair is drawn uniformly, and kept if it is the pair of the walk's end.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::izip;
use rayon::prelude::*;

use crate::puzzles::admiral::grid::reverse;
use crate::puzzles::admiral::{
    Admiral, Board, CELLS, DEEPEST, Detail, Direction, LISTED_FROM, Lookup, NEIGHBOURS, NOWHERE,
    Path, Position, REACH, near,
};
use crate::puzzles::{CountRange, NO_LIMIT, Random, Request};
use crate::runtime::{Error, Result};

/// Deeper than this, extension keeps so few of its draws that rejection from all boards is as quick.
const LAST_EXTENDED: u8 = 33;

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

/// The solver overlaps the table reads of this many boards.
const GOOD_BATCH: usize = 32;

/// For each length, cell and barred first direction, the number of walks that never step back.
static WALKS: LazyLock<Vec<[[usize; 4]; CELLS.len()]>> = LazyLock::new(|| {
    let mut walks = vec![[[1; 4]; CELLS.len()]];
    for length in 0..usize::from(LAST_EXTENDED - REACH) {
        let shorter = |(next, back): (u8, u8)| walks[length][usize::from(next)][usize::from(back)];
        let count = |cell: usize, barred| onward(cell as u8, barred).map(shorter).sum();
        walks.push(std::array::from_fn(|cell| [0, 1, 2, 3].map(|barred| count(cell, barred))));
    }
    walks
});

/// Each cell that the flagship can go to without taking `barred`, and the direction that leads back.
fn onward(cell: u8, barred: Direction) -> impl Iterator<Item = (u8, Direction)> {
    let steps = NEIGHBOURS[usize::from(cell)].into_iter().zip(0..);
    let steps = steps.filter(move |&(next, direction)| next != NOWHERE && direction != barred);
    steps.map(|(next, direction)| (next, reverse(direction)))
}

fn walks(length: usize, cell: u8, barred: Direction) -> usize {
    WALKS[length][usize::from(cell)][usize::from(barred)]
}

/// A board for each request. The candidates of all are solved together, but each takes the first of
/// its own that fits, so its board does not depend on the others.
pub(super) fn extend_all<'r>(
    admiral: &Admiral,
    lists: &Lists,
    requests: impl IntoIterator<Item = (CountRange, &'r mut Random)>,
) -> Result<Vec<Board>> {
    let begin = |(moves, random)| Search::new(lists, moves, random);
    let mut searches: Vec<_> = requests.into_iter().map(begin).collect();
    let mut open: Vec<_> = searches.iter_mut().filter(|search| search.found.is_none()).collect();
    while !open.is_empty() {
        admiral.runtime.check_cancelled()?;
        let share = GOOD_BATCH.div_ceil(open.len());
        let (mut candidates, mut origins) = (Vec::new(), Vec::new());
        for (number, search) in open.iter_mut().enumerate() {
            for _ in 0..share.min(search.useful_candidates()) {
                let (board, way_back) = search.propose(lists);
                candidates.push(board);
                origins.push((number, way_back));
            }
        }
        let solutions = admiral.solve_all(&candidates, NO_LIMIT, Detail::Path)?.paths;
        for (board, solution, (number, way_back)) in izip!(candidates, solutions, origins) {
            let length = solution.len().saturating_sub(REACH);
            if solution.directions().take(length.into()).eq(way_back.directions()) {
                open[number].found.get_or_insert(board);
            }
        }
        open.retain(|search| search.found.is_none());
    }
    Ok(searches.iter().filter_map(|search| search.found).collect())
}

/// The search for one board.
struct Search<'a> {
    random: &'a mut Random,
    /// The length of its walks.
    length: usize,
    /// The most walks of that length that any board has.
    most_walks: usize,
    found: Option<Board>,
}

impl<'a> Search<'a> {
    /// Draws the depth of a uniform board within `moves`, and the board too if it is listed.
    fn new(lists: &Lists, moves: CountRange, random: &'a mut Random) -> Self {
        // The depths that are drawn by extension have fewer than 2^32 boards.
        let mut place = random.below(boards_within(moves) as usize) as u64;
        let mut depth = moves.least;
        while let Some(rest) = place.checked_sub(LAYERS[depth as usize]) {
            (place, depth) = (rest, depth + 1);
        }
        let length = depth.saturating_sub(REACH.into()) as usize;
        let found = (length == 0).then(|| *lists.pick(CountRange::exactly(depth), random));
        let most_walks = WALKS[length].as_flattened().iter().copied().fold(1, usize::max);
        Self { random, length, most_walks, found }
    }

    /// How many candidates to solve at once, so that few are solved after the one that fits.
    fn useful_candidates(&self) -> usize {
        let most_pairs = LAYERS[usize::from(REACH)] * self.most_walks as u64;
        (most_pairs / LAYERS[usize::from(REACH) + self.length] / 8).max(1) as usize
    }

    /// Draws a pair uniformly, by rejecting the numbers that a board has no walk for. Returns the
    /// end of its walk, and the moves that retrace it.
    fn propose(&mut self, lists: &Lists) -> (Board, Path) {
        loop {
            let start = *lists.pick(CountRange::exactly(REACH.into()), self.random);
            let (core, forced) = start.core().expect("a listed board is solvable");
            let first_move =
                forced.unwrap_or_else(|| Lookup::start(core.cells).solution() as u8 & 3);
            let (position, number) = (Position::new(start.0), self.random.below(self.most_walks));
            if number < walks(self.length, position.flagship, first_move) {
                return walk(position, first_move, self.length, number);
            }
        }
    }
}

/// Takes the walk of this `number` among those that [`walks`] counts.
fn walk(
    mut position: Position,
    mut barred: Direction,
    length: usize,
    mut number: usize,
) -> (Board, Path) {
    let mut way_back = 0;
    for steps_left in (0..length).rev() {
        for (next, back) in onward(position.flagship, barred) {
            if number < walks(steps_left, next, back) {
                (position, barred) = (position.move_to(next), back);
                break;
            }
            number -= walks(steps_left, next, back);
        }
        way_back = way_back << 2 | u64::from(barred);
    }
    (Board(position.cells), Path::short(way_back, length as u8))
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

    #[test]
    fn each_number_is_another_walk_that_its_way_back_retraces() {
        use crate::admiral::grid::GOAL;

        let (start, length) = (Position::new(GOAL).step(2).step(3), 7);
        let mut ways = std::collections::HashSet::new();
        for number in 0..walks(length, start.flagship, 0) {
            let (board, way_back) = walk(start, 0, length, number);
            let way = Vec::from_iter(way_back.directions());
            assert_eq!(way.iter().copied().fold(Position::new(board.0), Position::step), start);
            assert!(way.windows(2).all(|pair| pair[1] != reverse(pair[0])));
            assert_ne!(way[length - 1], reverse(0));
            assert!(ways.insert(way));
        }
        fn count(position: Position, barred: Direction, length: usize) -> usize {
            let is_open = |&way: &Direction| {
                way != barred
                    && NEIGHBOURS[usize::from(position.flagship)][usize::from(way)] != NOWHERE
            };
            let onward = |way| count(position.step(way), reverse(way), length - 1);
            if length == 0 { 1 } else { (0..4).filter(is_open).map(onward).sum() }
        }
        assert_eq!(ways.len(), count(start, 0, length));
    }
}
