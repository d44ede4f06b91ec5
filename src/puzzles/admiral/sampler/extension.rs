//! Draws boards a little past the near table by walking on from boards of 20 moves.
//!
//! The printed solution of a board of `d` moves reaches a board of 20 moves after `d - 20` steps.
//! Played backwards, those steps are a walk that never steps back, and that does not start with that
//! board's first printed move. So every board of `d` moves belongs to exactly one pair of a board of
//! 20 moves and such a walk. A pair is drawn uniformly, and kept if it is the pair of the walk's end.

use std::sync::LazyLock;

use itertools::izip;

use super::lists::{LAST_EXTENDED, LAYERS, Lists, boards_within};
use crate::puzzles::admiral::grid::reverse;
use crate::puzzles::admiral::{
    Admiral, Board, CELLS, Detail, Direction, Lookup, NEIGHBOURS, NOWHERE, Path, Position, REACH,
};
use crate::puzzles::{CountRange, NO_LIMIT, Random};
use crate::runtime::Result;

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
pub(super) fn draw_all<'r>(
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
