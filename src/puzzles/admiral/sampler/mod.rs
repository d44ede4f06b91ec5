//! Random Admiral boards, uniform among those of the depths wanted.
//!
//! Boards within 20 moves and boards of 69 or more are picked from sorted lists. A range that
//! ends a little past 20 moves is drawn by extension. The others are drawn uniformly from all
//! solvable boards until one has the right depth. Which way is taken depends on the depths alone,
//! so every tier gives the same boards.

mod rare;

use std::sync::Arc;

use itertools::Itertools;

use super::batch::row_distance;
use super::{
    Admiral, Board, CELLS, CORE_CELLS, DEEPEST, Detail, GOAL, NEIGHBOURS, NOWHERE, Position, REACH,
    grid, near,
};
use crate::platform::memory::prefetch;
use crate::puzzles::{
    BoardId, BoardKind, CountRange, Draw, Drawn, EdgeCase, EdgeCaseLimits, GaveUp, Outcome, Random,
    Request, Sampler, TextList,
};
use crate::runtime::{Message, Result};
use rare::{LAYERS, Lists, boards_within, depths, extend_all, is_extended, is_listed};

/// The ships other than the flagship. The last two are the 5s that a solvable board has in its corners.
const FLEET: [u8; 20] = [1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5];

/// Shallow boards have few near misses, and nobody has counted them. This is about a second's worth.
const PATIENCE_FOR_NEAR_MISSES: u64 = 200_000;

/// The shallowest boards have no exact match for a near miss. After this many, the closest is taken.
const MOST_BOARDS_TRIED: usize = 64;

const PICKS_AT_ONCE: usize = 64;

/// Boards on which typical wrong solvers fail: the optimum, whether the flagship is in a corner,
/// and the purpose.
const SOLVABLE_EDGE_CASES: [(u8, bool, &str); 6] = [
    (0, false, "already solved, so the answer is 0"),
    (1, false, "one move from the goal"),
    (5, true, "the flagship in a corner, where it has one move"),
    (19, false, "one move within the limit of 20, an odd depth for a search from both ends"),
    (20, false, "exactly at the limit of 20 moves"),
    (21, true, "one move past the limit of 20"),
];

const UNSOLVABLE_EDGE_CASES: [(&str, &str); 2] = [
    ("0/11/222/3333/54444/455555", "unsolvable, though nearly sorted: a 4 is stuck in a corner"),
    (
        "1/12/223/3334/44454/555550",
        "unsolvable: leaving the corner, the flagship strands a 4 there",
    ),
];

pub(crate) struct AdmiralSampler {
    admiral: Arc<Admiral>,
    request: Request,
    lists: Lists,
}

impl AdmiralSampler {
    pub fn new(admiral: Arc<Admiral>, request: Request) -> Result<Self> {
        Ok(Self { lists: Lists::new(&admiral, request)?, admiral, request })
    }

    #[inline]
    fn solvable_within(&self, moves: CountRange, random: &mut Random) -> Result<Board> {
        if depths(moves).len() == LAYERS.len() {
            Ok(any_solvable(random))
        } else if is_listed(moves) {
            Ok(*self.lists.pick(moves, random))
        } else if is_extended(moves) {
            Ok(extend_all(&self.admiral, &self.lists, [(moves, random)])?[0])
        } else {
            self.draw_until_fit(moves, random)
        }
    }

    /// An unsolvable board that looks no more scrambled than the solvable boards beside it.
    ///
    /// The smallest change that makes a board unsolvable is one swap, which takes a 5 out of a
    /// corner. A swap within the bottom row leaves every ship in its row, but most shallow boards
    /// have only 5s there, and any other swap adds disorder. So the first board that is drawn only
    /// sets the disorder to aim at, and further boards are tried until a swap gives just that much.
    fn near_miss(&self, random: &mut Random) -> Result<Board> {
        let moves = self.request.moves_of_original(random);
        let original = self.solvable_within(moves, random)?;
        let target = Disorder::of(original);
        let mismatch = |board: &Board| Disorder::of(*board).distance(target);
        let mut best = gentlest_swap(original, random);
        for _ in 1..MOST_BOARDS_TRIED {
            if mismatch(&best) == 0 {
                break;
            }
            let other = self.solvable_within(moves, random)?;
            best = std::cmp::min_by_key(best, gentlest_swap(other, random), mismatch);
        }
        Ok(best)
    }

    /// Rejection sampling. The candidates are solved in batches, but the first that fits is
    /// taken, so the size of a batch does not change the board.
    fn draw_until_fit(&self, moves: CountRange, random: &mut Random) -> Result<Board> {
        let thousands = |moves| LAYERS[depths(moves)].iter().map(|count| count / 1000).sum::<u64>();
        let expected_draws = thousands(CountRange::ANY) / thousands(moves);
        let batch = (expected_draws / 8).clamp(1, 4096);
        // The row distance is a lower bound on the optimum, and has its parity.
        let might_fit = |board: &Board| {
            board.core().is_some_and(|(core, forced)| {
                let least = u32::from(row_distance(core)) + u32::from(forced.is_some());
                least <= moves.most && (moves.len() > 1 || least % 2 == moves.most % 2)
            })
        };
        loop {
            self.admiral.runtime.check_cancelled()?;
            let drawn = (0..batch).map(|_| any_solvable(random));
            let boards: Vec<_> = drawn.filter(might_fit).collect();
            let outcomes = self.admiral.solve_all(&boards, moves.most, Detail::Depth)?.outcomes;
            let fits = |outcome: &Outcome| BoardKind::Moves(moves).matches(outcome.moves());
            if let Some(index) = outcomes.iter().flatten().position(fits) {
                return Ok(boards[index]);
            }
        }
    }
}

/// The first `N` ships of the fleet in uniform order, with the flagship in the cell `flagship`.
#[inline]
fn arrange<const N: usize>(random: &mut Random, flagship: usize) -> u64 {
    let mut ships: [u8; N] = std::array::from_fn(|index| FLEET[index]);
    random.choose(&mut ships, N - 1);
    let cell = |index: usize| index + usize::from(index >= flagship);
    (0..N).map(|index| u64::from(ships[index]) << (3 * cell(index))).sum()
}

/// A corner's only neighbour. [`NOWHERE`] is greater than any cell.
#[inline]
fn above_corner(corner: usize) -> u8 {
    NEIGHBOURS[corner].into_iter().fold(NOWHERE, u8::min)
}

/// Each of the flagship's 21 cells has as many solvable boards. A corner's are those of the cell
/// above it, one move on.
#[inline]
fn any_solvable(random: &mut Random) -> Board {
    let cell = random.below(CELLS.len());
    let is_corner = cell >= CORE_CELLS;
    let flagship = if is_corner { above_corner(cell) } else { cell as u8 };
    let core = Position { cells: arrange::<{ CORE_CELLS - 1 }>(random, flagship.into()), flagship };
    Board::with_core(core, is_corner).expect("a corner is below that cell")
}

fn any_unsolvable(random: &mut Random) -> Board {
    loop {
        let flagship = random.below(CELLS.len());
        let board = Board(arrange::<{ FLEET.len() }>(random, flagship));
        if board.core().is_none() {
            return board;
        }
    }
}

/// Of the boards of this depth, the one whose text sorts first.
fn first_board(depth: u8, in_corner: bool) -> String {
    let cores = near::positions().filter(|&(_, moves)| moves + u8::from(in_corner) == depth);
    let boards = cores.filter_map(|(core, _)| Board::with_core(core, in_corner));
    boards.min_by_key(|board| board.written()).expect("every depth has boards").to_string()
}

impl Sampler for AdmiralSampler {
    fn impossible(&self, kind: BoardKind) -> Option<Message> {
        kind.beyond(DEEPEST.into())
    }

    fn classes(&self, kind: BoardKind) -> Option<u64> {
        let BoardKind::Moves(moves) = kind else { return None };
        if !is_listed(moves) {
            return Some(boards_within(moves) / 2);
        }
        let is_first_of_class = |board: &&Board| board.0 <= board.mirrored().0;
        Some(self.lists.boards(moves).iter().filter(is_first_of_class).count() as u64)
    }

    fn most_boards(&self, kind: BoardKind) -> u64 {
        let BoardKind::Moves(moves) = kind else { return u64::MAX };
        boards_within(moves)
    }

    fn patience(&self, kind: BoardKind) -> u64 {
        let is_near_miss = kind == BoardKind::Unsolvable && self.request.near_misses;
        if is_near_miss { PATIENCE_FOR_NEAR_MISSES } else { u64::MAX }
    }

    fn is_slow(&self) -> bool {
        self.request.moves.most > REACH.into()
    }

    fn rules_and_notation(&self) -> &'static str {
        "A triangle of six centred rows holds one 0 (the flagship), two 1s, three 2s, four 3s, five 4s and six 5s. A move\n\
         swaps the 0 with a number that touches it in the row above or below. The goal is to put every number in its own\n\
         row, from the 0 at the top to the 5s at the bottom, in the fewest moves. Some boards cannot be solved.\n\n\
         A board lists its rows from the top: `1/20/212/3333/44444/555555`. A move says where the 0 goes: `UL`, `UR`, `DL`\n\
         or `DR`, for up or down and left or right. Moves have spaces between them."
    }

    fn edge_cases(&self, limits: EdgeCaseLimits) -> Vec<EdgeCase> {
        let solvable = SOLVABLE_EDGE_CASES
            .map(|(depth, in_corner, purpose)| (first_board(depth, in_corner), purpose));
        let unsolvable = if limits.unsolvable { &UNSOLVABLE_EDGE_CASES[..] } else { &[] };
        let unsolvable = unsolvable.iter().map(|&(board, purpose)| (board.into(), purpose));
        let case = |(board, purpose)| EdgeCase { board, purpose, replaces_drawn_board: false };
        solvable.into_iter().chain(unsolvable).map(case).collect()
    }

    fn drawer(&self) -> Box<dyn Draw + '_> {
        Box::new(self)
    }
}

impl Draw for &AdmiralSampler {
    #[inline]
    fn draw(&mut self, kind: BoardKind, random: &mut Random, out: &mut Vec<u8>) -> Result<Drawn> {
        let board = match kind {
            BoardKind::Moves(moves) => self.solvable_within(moves, random)?,
            BoardKind::Unsolvable if self.request.near_misses => self.near_miss(random)?,
            BoardKind::Unsolvable => any_unsolvable(random),
        };
        out.extend_from_slice(&board.written());
        Ok(Drawn::After(1))
    }

    /// A pick from a list misses the cache, so many picks are started before any is read.
    /// Likewise, many boards are extended at once.
    fn draw_all(
        &mut self,
        seed: u64,
        ids: &[BoardId],
        out: &mut TextList,
    ) -> Result<Option<GaveUp>> {
        let stream = |id: &BoardId| Random::new(seed, id.kind, id.number);
        let to_extend = |id: &BoardId| match id.kind {
            BoardKind::Moves(moves) if is_extended(moves) => Some((moves, stream(id))),
            _ => None,
        };
        let mut requests: Vec<_> = ids.iter().filter_map(to_extend).collect();
        let requests = requests.iter_mut().map(|(moves, random)| (*moves, random));
        let mut extended = extend_all(&self.admiral, &self.lists, requests)?.into_iter();
        for ids in ids.chunks(PICKS_AT_ONCE) {
            let mut picks = [None; PICKS_AT_ONCE];
            for (pick, id) in picks.iter_mut().zip(ids) {
                if let BoardKind::Moves(moves) = id.kind
                    && is_listed(moves)
                {
                    prefetch(*pick.insert(self.lists.pick(moves, &mut stream(id))));
                }
            }
            for (pick, id) in picks.iter().zip(ids) {
                match (pick, id.kind) {
                    (Some(board), _) => out.push(&board.written()),
                    (None, BoardKind::Moves(moves)) if is_extended(moves) => {
                        out.push(&extended.next().expect("it was drawn above").written());
                    }
                    _ => _ = out.push_with(|out| self.draw(id.kind, &mut stream(id), out))?,
                }
            }
        }
        // This sampler never gives up.
        Ok(None)
    }
}

impl Board {
    /// The end of a random walk from the goal, which steps back only out of a corner. That is a
    /// biased draw, which suits a benchmark of the near table and no corpus.
    pub(crate) fn scrambled(random: &mut Random, steps: usize) -> Self {
        let (mut board, mut previous) = (Self(GOAL), Self(GOAL));
        for _ in 0..steps {
            let onward = || board.successors().filter(|&(_, next)| next != previous);
            let choice = onward().nth(random.below(onward().count().max(1)));
            (previous, board) = (board, choice.map_or(previous, |(_, next)| next));
        }
        board
    }
}

/// How scrambled a board looks.
#[derive(Clone, Copy)]
struct Disorder {
    /// The ships that are not in their rows, the flagship included.
    misplaced: u8,
    /// The rows between each ship and its own, in all.
    rows_off: u8,
}

impl Disorder {
    fn of(board: Board) -> Self {
        let rows = (0..CELLS.len()).map(|cell| grid::ship(board.0, cell).abs_diff(CELLS[cell].0));
        let misplaced = rows.clone().filter(|&rows| rows > 0).count() as u8;
        Self { misplaced, rows_off: rows.sum() }
    }

    fn distance(self, other: Self) -> u8 {
        self.misplaced.abs_diff(other.misplaced) + self.rows_off.abs_diff(other.rows_off)
    }
}

/// A uniform choice among the swaps that make `board` unsolvable and change its disorder least.
fn gentlest_swap(board: Board, random: &mut Random) -> Board {
    let before = Disorder::of(board);
    let mut swaps = Vec::new();
    for corner in CORE_CELLS..CELLS.len() {
        // When the flagship leaves a corner, the ship above takes its place for good.
        let stuck =
            if grid::ship(board.0, corner) == 0 { above_corner(corner).into() } else { corner };
        for cell in 0..CELLS.len() {
            let ship = u64::from(grid::ship(board.0, cell));
            let swapped = Board(board.0 ^ (ship ^ 5) << (3 * cell) ^ (ship ^ 5) << (3 * stuck));
            if ship != 0 && swapped.core().is_none() {
                swaps.push(swapped);
            }
        }
    }
    let gentlest = swaps.into_iter().min_set_by_key(|&swap| Disorder::of(swap).distance(before));
    gentlest[random.below(gentlest.len())]
}
