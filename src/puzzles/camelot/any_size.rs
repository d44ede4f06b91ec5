//! The kernel for boards of any size, where one vector holds a value for each square of a row.
//!
//! The king's surcharge is never negative, so a square whose knight sum alone reaches the best
//! total so far cannot beat it. The kernel sums all squares, takes the total of the square with
//! the least sum, and works out the surcharges of only the few squares that could do better.

use fearless_simd::prelude::*;
use fearless_simd::{u8x32, u8x64, u16x32};

use super::distances::{BAND_ROWS, ROW_LANES, Row, margin};
use super::route::Gathering;
use super::surcharge::Knight;
use super::{Board, Square, TableCache};
use crate::platform::kernel::{Lanes, set_bits};

/// The search of one board after another, with the buffers that it reuses.
#[derive(Default)]
pub(super) struct Search<'a> {
    knights: Vec<Knight<'a>>,
    /// Each square's knight sum less `base`, two rows to a block. It is 255 off the board, and
    /// wherever the sum is too large to matter.
    sums: Vec<Lanes>,
    base: u32,
    /// The exact sums, for boards on which they do not fit in a byte.
    wide_sums: Vec<[u32; ROW_LANES]>,
    /// The blocks of `sums` that have squares worth trying, each with a bit for those squares.
    candidates: Vec<(usize, u64)>,
}

impl<'a> Search<'a> {
    /// The fewest moves for a board that has knights, or `None` if they cannot meet.
    #[inline(always)]
    pub fn fewest_moves<S: Simd>(
        &mut self,
        simd: S,
        tables: &'a TableCache,
        board: &Board,
    ) -> Option<u32> {
        if !tables.distances(board.size).can_meet(&board.knights) {
            return None;
        }
        let king = tables.king(simd, board);
        self.knights.clear();
        for &square in &board.knights {
            self.knights.push(king.knight(square));
        }
        let least_sum = self.sum_knights(simd, board);

        self.find_sums_below(simd, least_sum + 1);
        let (block, squares) = self.candidates[0];
        let first_guess = square_at(block, squares.trailing_zeros() as usize);
        let mut best = least_sum + king.surcharge(&self.knights, first_guess, u8::MAX);
        if best > least_sum {
            self.find_sums_below(simd, best);
            for &(block, squares) in &self.candidates {
                for lane in set_bits(squares) {
                    let (square, sum) = (square_at(block, lane), self.sums[block].0[lane]);
                    if sum < best && square != first_guess {
                        best = sum + king.surcharge(&self.knights, square, best - sum);
                    }
                }
            }
        }
        Some(self.base + u32::from(best))
    }

    /// Appends every optimal gathering of `board`, in the order of their squares.
    #[inline(always)]
    pub fn gatherings<S: Simd>(
        &mut self,
        simd: S,
        tables: &'a TableCache,
        board: &Board,
        found: &mut Vec<Gathering>,
    ) -> Option<u32> {
        let moves = self.fewest_moves(simd, tables, board)?;
        let king = tables.king(simd, board);
        let best = (moves - self.base) as u8;
        self.find_sums_below(simd, best + 1);
        for &(block, squares) in &self.candidates {
            for lane in set_bits(squares) {
                let (square, surcharge) = (square_at(block, lane), best - self.sums[block].0[lane]);
                if king.surcharge(&self.knights, square, surcharge + 1) == surcharge {
                    found.push(Gathering { square, surcharge });
                }
            }
        }
        Some(moves)
    }

    /// Fills `sums` and `base`, and returns the least of `sums`.
    #[inline(always)]
    fn sum_knights<S: Simd>(&mut self, simd: S, board: &Board) -> u8 {
        let size = board.size;
        self.sums.resize(size.rows().next_multiple_of(BAND_ROWS) / 2, Lanes([0; 64]));
        self.base = 0;
        // Only sums within one king's walk of the least matter, and those must not have saturated.
        let largest_exact = u8::MAX - 1 - size.rows.max(size.columns);
        let least = self.sum_in_bytes(simd, board);
        if least <= largest_exact {
            return least;
        }
        self.sum_exactly(simd, board);
        0
    }

    /// Sums with saturation, a band of rows at a time so that the sums stay in registers.
    #[inline(always)]
    fn sum_in_bytes<S: Simd>(&mut self, simd: S, board: &Board) -> u8 {
        let margin = margin(simd, board.size);
        let mut least = u8x32::splat(simd, u8::MAX);
        let bands: &mut [[Row; BAND_ROWS]] = bytemuck::cast_slice_mut(&mut self.sums);
        for (index, out) in bands.iter_mut().enumerate() {
            let first_row = index * BAND_ROWS;
            let mut sums = [margin; BAND_ROWS];
            for knight in &self.knights {
                let band = knight.distances.band(first_row);
                for (row, sum) in sums.iter_mut().enumerate() {
                    *sum = sum.saturating_add(band.row(simd, row));
                }
            }
            for (row, (sum, out)) in sums.into_iter().zip(out).enumerate() {
                let sum = sum | if first_row + row < board.size.rows() { 0 } else { u8::MAX };
                sum.store_array(out);
                least = least.min(sum);
            }
        }
        least.reduce_min()
    }

    /// Sums in lanes that cannot overflow, and takes the least sum as `base`. The sum of a square
    /// that the knights cannot reach exceeds it by far more than any king's walk.
    #[inline(always)]
    fn sum_exactly<S: Simd>(&mut self, simd: S, board: &Board) {
        // This many bytes add up within 16 bits.
        const GROUP: usize = 256;
        self.wide_sums.clear();
        for row in 0..board.size.rows() {
            let mut totals = [0; ROW_LANES];
            for group in self.knights.chunks(GROUP) {
                let mut sums = u16x32::splat(simd, 0);
                for knight in group {
                    let (low, high) = knight.distances.row(simd, row).widen();
                    sums += low.combine(high);
                }
                for (total, sum) in totals.iter_mut().zip(sums.to_array()) {
                    *total += u32::from(sum);
                }
            }
            totals[board.size.columns()..].fill(u32::MAX);
            self.wide_sums.push(totals);
        }
        let totals = self.wide_sums.as_flattened();
        self.base = totals.iter().copied().min().unwrap_or(0);
        let sums: &mut [u8] = bytemuck::cast_slice_mut(&mut self.sums);
        for (sum, total) in sums.iter_mut().zip(totals) {
            *sum = (total - self.base).min(u8::MAX.into()) as u8;
        }
    }

    /// Fills `candidates` with the squares whose sum is below `bound`.
    #[inline(always)]
    fn find_sums_below<S: Simd>(&mut self, simd: S, bound: u8) {
        let bound = u8x64::splat(simd, bound);
        self.candidates.resize(self.sums.len(), (0, 0));
        let mut count = 0;
        for (block, sums) in self.sums.iter().enumerate() {
            // An empty block is overwritten by the next, which is faster than a branch.
            let squares = sums.load(simd).simd_lt(bound).to_bitmask();
            self.candidates[count] = (block, squares);
            count += usize::from(squares != 0);
        }
        self.candidates.truncate(count);
    }
}

#[inline(always)]
fn square_at(block: usize, lane: usize) -> Square {
    Square { row: (2 * block + lane / ROW_LANES) as u8, column: (lane % ROW_LANES) as u8 }
}
