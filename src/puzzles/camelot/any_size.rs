//! The kernel for boards of any size, where one vector holds a value for each square of a row.
//!
//! The king's surcharge is never negative, so a square whose knight sum alone reaches the best
//! total so far cannot beat it. The kernel sums all squares, takes the total of the square with
//! the least sum, and works out the surcharges of only the few squares that could do better.
//!
//! Few pickup squares need trying. Moving the pickup by one jump lengthens the knight's way by at
//! most 2 moves, and from nearly every square some jump shortens the king's walk by 2. The
//! exceptions are the squares next to him, those two steps away in his row or column, and his
//! diagonals. Up to five steps away these are 29 squares, so one vector tries them all. Only a
//! larger surcharge, or a narrow board, needs a search of the rows around him.

use std::sync::OnceLock;

use fearless_simd::prelude::*;
use fearless_simd::{i8x32, u8x32, u8x64, u16x32};

use super::distances::{
    BAND_ROWS, COLUMNS, CORNER_DISTANCE, DistanceMap, Distances, ROW_LANES, Row, corner_partner,
    endless_distance, margin,
};
use super::route::Gathering;
use super::{Board, Size, Square};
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
    pub fn fewest_moves<S: Simd>(&mut self, king: &King<'a, S>, board: &Board) -> Option<u32> {
        let simd = king.simd;
        if !king.distances.can_meet(&board.knights) {
            return None;
        }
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
        king: &King<'a, S>,
        board: &Board,
        found: &mut Vec<Gathering>,
    ) -> Option<u32> {
        let moves = self.fewest_moves(king, board)?;
        let best = (moves - self.base) as u8;
        self.find_sums_below(king.simd, best + 1);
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

/// The king's longest walk to one of [`NEAR_PICKUPS`].
const NEAR: u8 = 5;

/// The squares worth trying as offsets from the king: a vector of rows, and one of columns.
#[rustfmt::skip]
const NEAR_PICKUPS: [[i8; ROW_LANES]; 2] = [
    [
         0,  0,  0,  0,                          // his row
        -2, -1,  1,  2,                          // his column
        -5, -4, -3, -2, -1,  1,  2,  3,  4,  5,  // one diagonal
         5,  4,  3,  2,  1, -1, -2, -3, -4, -5,  // the other
         0,  0,  0,  0,                          // his own square
    ],
    [
        -2, -1,  1,  2,
         0,  0,  0,  0,
        -5, -4, -3, -2, -1,  1,  2,  3,  4,  5,
        -5, -4, -3, -2, -1,  1,  2,  3,  4,  5,
         0,  0,  0,  0,
    ],
];

const ROW_OFFSETS: usize = 2 * Size::LARGEST.rows as usize - 1;
const COLUMN_OFFSETS: usize = 2 * Size::LARGEST.columns as usize - 1;

/// For each offset of the king from a square, the distances on an endless board from that square
/// to [`NEAR_PICKUPS`]. Each row offset's part is built on first use.
pub(super) struct PickupTable([OnceLock<Box<[Row; COLUMN_OFFSETS]>>; ROW_OFFSETS]);

impl Default for PickupTable {
    fn default() -> Self {
        Self([const { OnceLock::new() }; ROW_OFFSETS])
    }
}

impl PickupTable {
    #[inline(always)]
    fn get(&self, king: Square, from: Square) -> &Row {
        let row = king.row() + ROW_OFFSETS / 2 - from.row();
        let column = king.column() + COLUMN_OFFSETS / 2 - from.column();
        &self.0[row].get_or_init(|| Self::build(row))[column]
    }

    #[cold]
    fn build(row: usize) -> Box<[Row; COLUMN_OFFSETS]> {
        let distance = |column: usize, lane: usize| {
            let rows = row as isize + isize::from(NEAR_PICKUPS[0][lane]);
            let columns = column as isize + isize::from(NEAR_PICKUPS[1][lane]);
            endless_distance(
                rows.abs_diff(ROW_OFFSETS as isize / 2),
                columns.abs_diff(COLUMN_OFFSETS as isize / 2),
            )
        };
        Box::new(std::array::from_fn(|column| std::array::from_fn(|lane| distance(column, lane))))
    }
}

/// What the surcharges need to know of one knight.
struct Knight<'a> {
    /// The distances to [`NEAR_PICKUPS`]; junk on a narrow board.
    to_near_pickups: Row,
    distances: DistanceMap<'a>,
}

/// What the surcharges of one board have in common.
pub(super) struct King<'a, S: Simd> {
    simd: S,
    distances: Distances<'a>,
    table: &'a PickupTable,
    square: Square,
    /// The row and the column of each of [`NEAR_PICKUPS`].
    pickup_rows: u8x32<S>,
    pickup_columns: u8x32<S>,
    /// His walk to each of them; 255 for those off the board.
    walks: u8x32<S>,
}

impl<'a, S: Simd> King<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, distances: Distances<'a>, table: &'a PickupTable, square: Square) -> Self {
        let [rows, columns] = NEAR_PICKUPS;
        let (rows, columns) = (i8x32::load_array(simd, rows), i8x32::load_array(simd, columns));
        // A square before the first row or column wraps around to one far past the last.
        let pickup_rows = rows.cast_unsigned() + square.row;
        let pickup_columns = columns.cast_unsigned() + square.column;
        let size = distances.size;
        let is_on_board = pickup_rows.simd_lt(size.rows) & pickup_columns.simd_lt(size.columns);
        let walks = rows.unsigned_abs().max(columns.unsigned_abs());
        let walks = is_on_board.select(walks, u8x32::splat(simd, u8::MAX));
        Self { simd, distances, table, square, pickup_rows, pickup_columns, walks }
    }

    #[inline(always)]
    fn knight(&self, square: Square) -> Knight<'a> {
        let to_near_pickups = self.to_near_pickups(square).to_array();
        Knight { to_near_pickups, distances: self.distances.map(square) }
    }

    /// The surcharge for gathering on `target`, or `to_beat` if that is less.
    #[inline(always)]
    fn surcharge(&self, knights: &[Knight<'_>], target: Square, to_beat: u8) -> u8 {
        let mut least = to_beat.min(self.square.king_distance(target));
        if !self.distances.is_narrow() {
            least = least.min(self.by_near_pickups(knights, target));
            // Any other pickup that is worth trying costs this much in walking alone.
            if least <= NEAR + 1 {
                return least;
            }
        }
        self.by_any_pickup(knights, target, least)
    }

    #[inline(always)]
    fn to_near_pickups(&self, from: Square) -> u8x32<S> {
        let endless = u8x32::load_array_ref(self.simd, self.table.get(self.square, from));
        let Some(partner) = corner_partner(self.distances.size, from) else {
            return endless;
        };
        let is_partner =
            self.pickup_rows.simd_eq(partner.row) & self.pickup_columns.simd_eq(partner.column);
        is_partner.select(u8x32::splat(self.simd, CORNER_DISTANCE), endless)
    }

    #[inline(always)]
    fn by_near_pickups(&self, knights: &[Knight<'_>], target: Square) -> u8 {
        let onward = self.to_near_pickups(target);
        let mut detours = u8x32::splat(self.simd, u8::MAX);
        for knight in knights {
            let outward = u8x32::load_array_ref(self.simd, &knight.to_near_pickups);
            detours = detours.min(outward + onward - knight.distances.at(target));
        }
        detours.saturating_add(self.walks).reduce_min()
    }

    /// Tries all squares of the rows that are nearer to the king than `to_beat`.
    #[inline(always)]
    fn by_any_pickup(&self, knights: &[Knight<'_>], target: Square, to_beat: u8) -> u8 {
        let (simd, king, size) = (self.simd, self.square, self.distances.size);
        let columns = u8x32::load_array(simd, COLUMNS);
        let columns_away = columns.max(king.column) - columns.min(king.column);
        let columns_away = columns_away | margin(simd, size);
        let from_target = self.distances.map(target);
        let mut least = u8x32::splat(simd, to_beat);
        for row in (king.row + 1).saturating_sub(to_beat)..size.rows.min(king.row + to_beat) {
            let onward = from_target.row(simd, row.into());
            let mut detours = u8x32::splat(simd, u8::MAX);
            for Knight { distances, .. } in knights {
                let by_pickup = distances.row(simd, row.into()).saturating_add(onward);
                detours = detours.min(by_pickup.saturating_sub(distances.at(target)));
            }
            let walks = columns_away.max(row.abs_diff(king.row));
            least = least.min(detours.saturating_add(walks));
        }
        least.reduce_min()
    }
}
