//! Unsolvable boards that look no more scrambled than the solvable boards beside them.
//!
//! The smallest change that makes a board unsolvable is one swap, which takes a 5 out of a corner.
//! A swap within the bottom row leaves every ship in its row, but most shallow boards have only 5s
//! there, and any other swap adds disorder. So the first board that is drawn only sets the
//! disorder to aim at, and further boards are tried until a swap gives just that much.

use itertools::Itertools;

use crate::puzzles::Random;
use crate::puzzles::admiral::Board;
use crate::puzzles::admiral::grid::{self, CELLS, CORE_CELLS, NEIGHBOURS, NOWHERE};
use crate::runtime::Result;

/// The shallowest boards have no exact match. After this many, the closest is taken.
const MOST_BOARDS_TRIED: usize = 64;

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

/// An unsolvable board that is one swap from a board of `draw_solvable`.
pub(super) fn draw(
    random: &mut Random,
    draw_solvable: impl Fn(&mut Random) -> Result<Board>,
) -> Result<Board> {
    let original = draw_solvable(random)?;
    let target = Disorder::of(original);
    let mismatch = |board: &Board| Disorder::of(*board).distance(target);
    let mut best = gentlest_swap(original, random);
    for _ in 1..MOST_BOARDS_TRIED {
        if mismatch(&best) == 0 {
            break;
        }
        let other = draw_solvable(random)?;
        best = std::cmp::min_by_key(best, gentlest_swap(other, random), mismatch);
    }
    Ok(best)
}

/// A uniform choice among the swaps that make `board` unsolvable and change its disorder least.
fn gentlest_swap(board: Board, random: &mut Random) -> Board {
    let before = Disorder::of(board);
    let mut swaps = Vec::new();
    for (corner, neighbours) in NEIGHBOURS.into_iter().enumerate().skip(CORE_CELLS) {
        // When the flagship leaves a corner, the ship above takes its place for good.
        let above = usize::from(neighbours.into_iter().fold(NOWHERE, u8::min));
        let stuck = if grid::ship(board.0, corner) == 0 { above } else { corner };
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
