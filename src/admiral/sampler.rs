//! Random Admiral boards, uniform among those of the depths wanted.
//!
//! Boards within 20 moves and boards of 69 or more are picked from sorted lists. The others are
//! drawn uniformly from all solvable boards until one has the right depth. Which way is taken
//! depends on the depths alone, so every tier gives the same boards.

use rayon::prelude::*;

use super::deep::{DEEPEST, LISTED_FROM};
use super::grid::{CELLS, CORE_CELLS, NEIGHBOURS, Position};
use super::near::{self, REACH};
use super::solver::row_distance;
use super::{Admiral, Board, Move, Solver, Tier};
use crate::puzzle::sampler::{Between, Draw, Random, Sampler, Want};
use crate::runtime::{Error, Result};

/// How many boards have each depth, in thousands and rounded down. They size the batches of draws
/// and bound `--unique`; no label comes from them.
#[rustfmt::skip]
pub(super) const THOUSANDS: [u64; DEEPEST as usize + 1] = [
    0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 4, 7, 16, 27, 60, 94, 203, 311, 653, 964, 1_978, 2_823, 5_656,
    7_797, 15_236, 20_254, 38_565, 49_375, 91_567, 112_793, 203_631, 241_135, 423_681, 482_036,
    824_233, 900_542, 1_498_261, 1_570_729, 2_541_781, 2_553_901, 4_016_953, 3_861_455, 5_897_661,
    5_411_261, 8_015_042, 6_997_677, 10_035_445, 8_306_413, 11_511_661, 8_991_653, 12_012_142,
    8_800_845, 11_295_075, 7_700_392, 9_449_878, 5_928_972, 6_913_260, 3_932_358, 4_319_653,
    2_183_750, 2_235_762, 978_343, 920_754, 336_492, 286_182, 83_133, 62_545, 13_395, 8_696, 1_209,
    661, 47, 21, 0, 0,
];

const FLEET: [u8; 20] = [1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5];

pub(crate) struct AdmiralSampler<'a> {
    solver: &'a Solver,
    moves: Between,
    /// The listed boards that may be asked for, by depth, and where each depth starts.
    listed: Vec<Board>,
    starts: Vec<usize>,
}

fn is_listed(moves: Between) -> bool {
    moves.most <= REACH.into() || moves.least >= LISTED_FROM.into()
}

impl<'a> AdmiralSampler<'a> {
    /// Prepares to draw from the range `moves`, or from each of its depths `apart`.
    pub fn new(admiral: &'a Admiral, moves: Between, apart: bool) -> Result<Self> {
        let solver = &admiral.0;
        let is_wanted = |depth: u8| {
            moves.contains(depth.into())
                && is_listed(if apart { Between::exactly(depth.into()) } else { moves })
        };
        let mut layers = vec![Vec::new(); THOUSANDS.len()];
        if (0..=REACH).any(is_wanted) {
            for (core, depth) in near::positions() {
                let boards = Board::with_core(core).map(|(board, forced)| (board, depth + forced));
                boards
                    .filter(|&(_, depth)| is_wanted(depth) && depth <= REACH)
                    .for_each(|(board, depth)| layers[usize::from(depth)].push(board));
            }
            layers.par_iter_mut().for_each(|layer| layer.sort_unstable_by_key(|board| board.0));
        }
        for depth in (LISTED_FROM..=DEEPEST).filter(|&depth| is_wanted(depth)) {
            if solver.chosen_tier() != Tier::Complete {
                return Err(Error::options(format!("boards of {LISTED_FROM} moves or more are too rare to find without the complete tables")).with_cure("pass {tables=complete}"));
            }
            layers[usize::from(depth)] = solver.tables()?.deepest_boards(depth)?;
        }
        let starts =
            (0..=layers.len()).map(|depth| layers[..depth].iter().map(Vec::len).sum()).collect();
        Ok(Self { solver, moves, listed: layers.concat(), starts })
    }

    fn list(&self, moves: Between) -> &[Board] {
        let depths = depths(moves);
        &self.listed[self.starts[depths.start]..self.starts[depths.end]]
    }

    /// Draws until a board fits. The candidates are solved in batches, but the first that fits
    /// is taken, so the size of a batch changes nothing.
    fn reject(&self, moves: Between, random: &mut Random) -> Result<Board> {
        let thousands = |moves| THOUSANDS[depths(moves)].iter().sum::<u64>();
        let batch = (thousands(Between::ANY) / thousands(moves) / 8).clamp(1, 4096);
        let might_fit = |board: &Board| {
            board.core().is_some_and(|(core, forced)| {
                let least = u32::from(row_distance(core)) + u32::from(forced.is_some());
                least <= moves.most && (moves.len() > 1 || least % 2 == moves.most % 2)
            })
        };
        loop {
            let boards: Vec<_> =
                (0..batch).map(|_| solvable(random)).filter(might_fit).map(Some).collect();
            let mut outcomes = vec![None; boards.len()];
            self.solver.solve_chunk(&boards, moves.most, &mut outcomes, None, &|_| {})?;
            let mut solved = boards
                .into_iter()
                .zip(outcomes)
                .filter_map(|(board, outcome)| Some((board?, outcome?.moves()?)));
            if let Some((board, _)) = solved.find(|&(_, optimum)| moves.contains(optimum)) {
                return Ok(board);
            }
        }
    }
}

fn depths(moves: Between) -> std::ops::Range<usize> {
    moves.least.min(THOUSANDS.len() as u32) as usize..moves.most.min(DEEPEST.into()) as usize + 1
}

/// The first `N` ships of the fleet in uniform order, with the flagship among them at `flagship`.
#[inline]
fn arrange<const N: usize>(random: &mut Random, flagship: usize) -> u64 {
    let mut ships: [u8; N] = std::array::from_fn(|index| FLEET[index]);
    random.choose(&mut ships, N - 1);
    (0..N)
        .map(|index| u64::from(ships[index]) << (3 * (index + usize::from(index >= flagship))))
        .sum()
}

/// Each of the flagship's 21 cells has as many solvable boards. A corner's are those of the cell
/// above it, one move on.
#[inline]
fn solvable(random: &mut Random) -> Board {
    let cell = random.below(CELLS.len());
    let in_core = if cell < CORE_CELLS {
        cell as u8
    } else {
        NEIGHBOURS[cell].into_iter().fold(u8::MAX, u8::min)
    };
    let core = Position {
        cells: arrange::<{ CORE_CELLS - 1 }>(random, in_core.into()),
        flagship: in_core,
    };
    Board::with_core(core)
        .nth(usize::from(cell >= CORE_CELLS))
        .expect("a corner is below that cell")
        .0
}

fn unsolvable(random: &mut Random) -> Board {
    loop {
        let flagship = random.below(CELLS.len());
        let board = Board(arrange::<{ FLEET.len() }>(random, flagship));
        if board.core().is_none() {
            return board;
        }
    }
}

impl Sampler for AdmiralSampler<'_> {
    fn impossible(&self, want: Want) -> Option<String> {
        matches!(want, Want::Moves(moves) if moves.least > DEEPEST.into())
            .then(|| format!("no board needs more than {DEEPEST} moves"))
    }

    fn classes(&self, want: Want) -> Option<u64> {
        Some(match want {
            Want::Moves(moves) if is_listed(moves) => {
                self.list(moves).iter().filter(|board| board.0 <= board.mirrored().0).count() as u64
            }
            Want::Moves(moves) => THOUSANDS[depths(moves)].iter().sum::<u64>() * 1000 / 2,
            Want::Unsolvable => u64::MAX,
        })
    }

    fn patience(&self, _want: Want) -> u64 {
        u64::MAX
    }

    fn is_slow(&self) -> bool {
        self.moves.most > REACH.into()
    }

    fn edge_cases(&self) -> Vec<String> {
        let first = |wanted: u8, forced_moves: u8| {
            let boards = near::positions()
                .filter(|&(_, depth)| depth + forced_moves == wanted)
                .flat_map(|(core, _)| Board::with_core(core).nth(forced_moves.into()));
            boards.map(|(board, _)| board.to_string()).min()
        };
        // The limit from both sides, with the flagship in a corner and out of one.
        let by_depth = [(0, 0), (1, 0), (5, 1), (19, 0), (20, 0), (21, 1)]
            .into_iter()
            .filter_map(|(depth, forced)| first(depth, forced));
        // A ship stranded in a corner, though the rows are nearly right; and a corner flagship below a 4.
        let stranded = ["0/11/222/3333/54444/455555", "1/12/223/3334/44454/555550"];
        by_depth.chain(stranded.map(String::from)).collect()
    }

    fn drawer(&self) -> Box<dyn Draw + '_> {
        Box::new(self)
    }
}

impl Draw for &AdmiralSampler<'_> {
    fn draw(&mut self, want: Want, random: &mut Random, out: &mut Vec<u8>) -> Result<Option<u64>> {
        let board = match want {
            Want::Unsolvable => unsolvable(random),
            Want::Moves(moves) if depths(moves).len() == THOUSANDS.len() => solvable(random),
            Want::Moves(moves) if is_listed(moves) => {
                self.list(moves)[random.below(self.list(moves).len())]
            }
            Want::Moves(moves) => self.reject(moves, random)?,
        };
        out.extend_from_slice(&board.written());
        Ok(Some(1))
    }
}

impl Board {
    /// The end of a random walk from the goal, which steps back only out of a corner. That is a
    /// biased draw, which suits a benchmark of the near table and no corpus.
    pub(crate) fn scrambled(random: &mut Random, steps: usize) -> Self {
        let (mut at, mut back) = (Position::new(super::grid::GOAL), None);
        for _ in 0..steps {
            let (mut ways, mut count) = ([back.unwrap_or(0); Move::ALL.len()], 0);
            for way in (0..4).filter(|&way| {
                usize::from(NEIGHBOURS[usize::from(at.flagship)][usize::from(way)]) < CELLS.len()
                    && Some(way) != back
            }) {
                (ways[count], count) = (way, count + 1);
            }
            let way = ways[random.below(count.max(1))];
            (at, back) = (at.step(way), Some(way ^ 3));
        }
        Self(at.cells)
    }
}
