//! Draws boards a little past the near table by walking on from boards of 20 moves.
//!
//! The printed solution of a board of `d` moves reaches a board of 20 moves after `d - 20` steps.
//! Played backwards, those steps are a walk that never steps back, and that does not start with that
//! board's first printed move. So every board of `d` moves belongs to exactly one pair of a board of
//! 20 moves and such a walk. A pair is drawn uniformly, and kept if it is the pair of the walk's end.

use super::layers::{LAYERS, draw_depth};
use super::lists::Lists;
use crate::Outcome;
use crate::admiral::grid::{CELLS, Direction, NEIGHBOURS, NOWHERE, Position, reverse};
use crate::admiral::near::{Lookup, REACH};
use crate::admiral::path::Path;
use crate::admiral::{Admiral, Board};
use crate::puzzles::interface::sampler::{CountRange, Random};
use crate::puzzles::interface::{BulkPuzzle, MoveLimit, Query};
use crate::runtime::{Result, Runtime};

/// The depth that the walks start from.
pub(super) const START: u32 = REACH as u32;
/// Deeper than this, so few pairs are kept that rejection from all boards is as quick.
const LAST: u32 = 33;
const LONGEST_WALK: usize = (LAST - START) as usize;
/// The solver overlaps the table reads of this many boards.
const GOOD_BATCH: usize = 32;

/// Whether boards within `moves` are drawn by extension.
pub(super) fn is_extended(moves: CountRange) -> bool {
    (START + 1..=LAST).contains(&moves.most)
}

/// For each length, cell and barred first direction, the number of walks that never step back.
static WALKS: [[[usize; 4]; CELLS.len()]; LONGEST_WALK + 1] = {
    let mut walks = [[[0; 4]; CELLS.len()]; LONGEST_WALK + 1];
    walks[0] = [[1; 4]; CELLS.len()];
    let mut length = 1;
    while length <= LONGEST_WALK {
        let mut index = 0;
        while index < 16 * CELLS.len() {
            let (cell, barred, first) = (index / 16, index / 4 % 4, index % 4);
            let next = NEIGHBOURS[cell][first];
            if first != barred && next != NOWHERE {
                let back = reverse(first as Direction) as usize;
                walks[length][cell][barred] += walks[length - 1][next as usize][back];
            }
            index += 1;
        }
        length += 1;
    }
    walks
};

fn walks(length: usize, cell: u8, barred: Direction) -> usize {
    WALKS[length][usize::from(cell)][usize::from(barred)]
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

/// The end of a walk, and the moves that retrace it.
struct Candidate {
    search: usize,
    board: Board,
    way_back: Path,
}

pub(super) struct Extender<'a> {
    pub runtime: &'a Runtime,
    pub admiral: &'a Admiral,
    pub lists: &'a Lists,
}

impl Extender<'_> {
    /// A board for each request. The candidates of all are solved together, but each takes the
    /// first of its own that fits, so its board does not depend on the others.
    pub fn draw_all<'r>(
        &self,
        requests: impl IntoIterator<Item = (CountRange, &'r mut Random)>,
    ) -> Result<Vec<Board>> {
        let begin = |(moves, random)| self.begin(moves, random);
        let mut searches: Vec<_> = requests.into_iter().map(begin).collect();
        let mut open: Vec<_> = (0..searches.len()).collect();
        loop {
            open.retain(|&search| searches[search].found.is_none());
            if open.is_empty() {
                return Ok(searches.iter().filter_map(|search| search.found).collect());
            }
            self.runtime.check_cancelled()?;
            let mut candidates = Vec::new();
            for &number in &open {
                let search = &mut searches[number];
                for _ in 0..GOOD_BATCH.div_ceil(open.len()).min(search.useful_candidates()) {
                    let (board, way_back) = self.propose(search);
                    candidates.push(Candidate { search: number, board, way_back });
                }
            }
            self.keep_fitting(&candidates, &mut searches)?;
        }
    }

    fn begin<'r>(&self, moves: CountRange, random: &'r mut Random) -> Search<'r> {
        let depth = draw_depth(moves, random);
        let found = (depth <= START).then(|| *self.lists.pick(CountRange::exactly(depth), random));
        let length = depth.saturating_sub(START) as usize;
        let most_walks = WALKS[length].as_flattened().iter().copied().fold(1, usize::max);
        Search { random, length, most_walks, found }
    }

    /// Draws a pair uniformly, by rejecting the numbers that a board has no walk for.
    fn propose(&self, search: &mut Search<'_>) -> (Board, Path) {
        loop {
            let start = *self.lists.pick(CountRange::exactly(START), search.random);
            let (position, barred) = (Position::new(start.0), first_printed_move(start));
            let number = search.random.below(search.most_walks);
            if number < walks(search.length, position.flagship, barred) {
                return walk(position, barred, search.length, number);
            }
        }
    }

    fn keep_fitting(&self, candidates: &[Candidate], searches: &mut [Search<'_>]) -> Result<()> {
        let texts: Vec<_> = candidates.iter().map(|candidate| candidate.board.written()).collect();
        let boards: Vec<_> = texts.iter().map(|text| &text[..]).collect();
        let query = Query { solutions: true, ..Query::moves(MoveLimit::None) };
        let answers = self.admiral.solve(&boards, query)?;
        let mut way_back = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            let search = &mut searches[candidate.search];
            way_back.clear();
            candidate.way_back.write(&mut way_back);
            if answers.outcomes[index] == Some(Outcome::Solved(START + search.length as u32))
                && answers.solutions.get(index).starts_with(&way_back)
            {
                search.found.get_or_insert(candidate.board);
            }
        }
        Ok(())
    }
}

impl Search<'_> {
    /// How many candidates to solve at once, so that few are solved after the one that fits.
    fn useful_candidates(&self) -> usize {
        let most_pairs = LAYERS[START as usize] * self.most_walks as u64;
        (most_pairs / LAYERS[START as usize + self.length] / 8).max(1) as usize
    }
}

fn first_printed_move(board: Board) -> Direction {
    let (core, forced) = board.core().expect("a listed board is solvable");
    forced.unwrap_or_else(|| Lookup::start(core.cells).solution() as Direction & 3)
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
        for (direction, next) in (0..).zip(NEIGHBOURS[usize::from(position.flagship)]) {
            if direction == barred || next == NOWHERE {
                continue;
            }
            match number.checked_sub(walks(steps_left, next, reverse(direction))) {
                Some(rest) => number = rest,
                None => {
                    (position, barred) = (position.move_to(next), reverse(direction));
                    break;
                }
            }
        }
        way_back = way_back << 2 | u64::from(barred);
    }
    (Board(position.cells), Path::short(way_back, length as u8))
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
            way != barred && NEIGHBOURS[usize::from(position.flagship)][usize::from(way)] != NOWHERE
        };
        let onward = |way| count(position.step(way), reverse(way), length - 1);
        if length == 0 { 1 } else { (0..4).filter(is_open).map(onward).sum() }
    }
    assert_eq!(ways.len(), count(start, 0, length));
}
