//! The king's surcharge for one gathering square, on a board of any size.
//!
//! Few pickup squares need trying. Moving the pickup by one jump lengthens the knight's way by at
//! most 2 moves, and from nearly every square some jump shortens the king's walk by 2. The
//! exceptions are the squares next to him, those two steps away in his row or column, and his
//! diagonals. Up to five steps away these are 29 squares, so one vector tries them all. Only a
//! larger surcharge, or a narrow board, needs a search of the rows around him.

use std::sync::OnceLock;

use fearless_simd::prelude::*;
use fearless_simd::{i8x32, u8x32};

use super::distances::{self, COLUMNS, DistanceMap, Distances, ROW_LANES, Row};
use super::{Size, Square};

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
            distances::endless_distance(
                rows.abs_diff(ROW_OFFSETS as isize / 2),
                columns.abs_diff(COLUMN_OFFSETS as isize / 2),
            )
        };
        Box::new(std::array::from_fn(|column| std::array::from_fn(|lane| distance(column, lane))))
    }
}

/// What the surcharges need to know of one knight.
pub(super) struct Knight<'a> {
    /// The distances to [`NEAR_PICKUPS`]; junk on a narrow board.
    to_near_pickups: Row,
    pub distances: DistanceMap<'a>,
}

/// What the surcharges of one board have in common.
pub(super) struct King<'a, S: Simd> {
    simd: S,
    distances: Distances<'a>,
    pickup_table: &'a PickupTable,
    square: Square,
    /// The row and the column of each of [`NEAR_PICKUPS`].
    pickup_rows: u8x32<S>,
    pickup_columns: u8x32<S>,
    /// His walk to each of them; 255 for those off the board.
    walks: u8x32<S>,
}

impl<'a, S: Simd> King<'a, S> {
    #[inline(always)]
    pub fn new(
        simd: S,
        distances: Distances<'a>,
        pickup_table: &'a PickupTable,
        square: Square,
    ) -> Self {
        let [rows, columns] = NEAR_PICKUPS;
        let (rows, columns) = (i8x32::load_array(simd, rows), i8x32::load_array(simd, columns));
        // A square before the first row or column wraps around to one far past the last.
        let pickup_rows = rows.cast_unsigned() + square.row;
        let pickup_columns = columns.cast_unsigned() + square.column;
        let size = distances.size;
        let is_on_board = pickup_rows.simd_lt(size.rows) & pickup_columns.simd_lt(size.columns);
        let walks = rows.unsigned_abs().max(columns.unsigned_abs());
        let walks = is_on_board.select(walks, u8x32::splat(simd, u8::MAX));
        Self { simd, distances, pickup_table, square, pickup_rows, pickup_columns, walks }
    }

    #[inline(always)]
    pub fn knight(&self, square: Square) -> Knight<'a> {
        let to_near_pickups = self.to_near_pickups(square).to_array();
        Knight { to_near_pickups, distances: self.distances.map(square) }
    }

    /// The surcharge for gathering on `target`, or `to_beat` if that is less.
    #[inline(always)]
    pub fn surcharge(&self, knights: &[Knight<'_>], target: Square, to_beat: u8) -> u8 {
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
        let endless = u8x32::load_array_ref(self.simd, self.pickup_table.get(self.square, from));
        let Some(partner) = distances::corner_partner(self.distances.size, from) else {
            return endless;
        };
        let is_partner =
            self.pickup_rows.simd_eq(partner.row) & self.pickup_columns.simd_eq(partner.column);
        is_partner.select(u8x32::splat(self.simd, distances::CORNER_DISTANCE), endless)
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
        let columns_away = columns_away | distances::margin(simd, size);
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
