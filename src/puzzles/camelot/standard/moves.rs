//! Solutions on the 8x8 board, from the kernel's tables.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::{SIZE, StandardTables};
use crate::camelot::distances::Distances;
use crate::camelot::route::{Leg, Route};
use crate::camelot::{Board, Piece, Square};
use crate::platform::kernel::Lanes;

/// The legs that end on one square, by their piece and then by their first square.
pub(super) struct LegTexts {
    /// The moves, each followed by a space. The longest, a king's seven steps, take 56 bytes.
    texts: [[Lanes; 64]; 3],
    /// Apart from the texts, so that the next leg can be written while one is still being fetched.
    lengths: [[u8; 64]; 3],
}

impl StandardTables {
    /// What [`Route::new`] gives for the first optimal gathering, unless the kernel declines.
    #[inline(always)]
    pub fn route<S: Simd>(&self, simd: S, board: &Board) -> Option<Route> {
        let costs = self.costs_of(simd, board);
        let moves = costs.least()?;
        let target = first_lane(costs.totals, moves as u8);
        let surcharge = costs.surcharges.as_array()[target];
        let king = SIZE.index(board.king);
        let square = SIZE.square(target);
        if self.walks[king].0[target] == surcharge {
            return Some(Route { moves, target: square, pickup: square, carrier: None });
        }

        // Backwards, because a search that stops at the first match has an unpredictable branch.
        let (by_knight, mut carrier) = (self.surcharges(king), 0);
        for (index, &knight) in board.knights.iter().enumerate().rev() {
            let can_fetch = by_knight[SIZE.index(knight)].0[target] == surcharge;
            carrier = std::hint::select_unpredictable(can_fetch, index, carrier);
        }
        let outward = &self.jumps[SIZE.index(board.knights[carrier])];
        let by_pickup =
            self.walks[king].load(simd) + outward.load(simd) + self.jumps[target].load(simd);
        let pickup = SIZE.square(first_lane(by_pickup, outward.0[target] + surcharge));
        Some(Route { moves, target: square, pickup, carrier: Some(carrier) })
    }

    /// Appends the moves of `leg`, each followed by a space.
    #[inline(always)]
    pub fn write_leg(&self, leg: Leg, out: &mut Vec<u8>) {
        let legs = self.leg_texts[SIZE.index(leg.to)].get_or_init(|| spell_legs(leg.to));
        let (piece, from) = (leg.piece as usize, SIZE.index(leg.from));
        // A copy of a fixed size is faster than one of the exact length.
        let end = out.len() + usize::from(legs.lengths[piece][from]);
        out.extend_from_slice(&legs.texts[piece][from].0);
        out.truncate(end);
    }
}

/// The first of `lanes` that has `value`, which one of them must have.
#[inline(always)]
fn first_lane<S: Simd>(lanes: u8x64<S>, value: u8) -> usize {
    lanes.simd_eq(value).to_bitmask().trailing_zeros() as usize
}

/// The texts of all legs that end on `to`.
#[cold]
fn spell_legs(to: Square) -> Box<LegTexts> {
    let mut legs = Box::new(LegTexts { texts: [[Lanes([0; 64]); 64]; 3], lengths: [[0; 64]; 3] });
    let mut text = Vec::new();
    for piece in [Piece::King, Piece::Knight, Piece::Mounted] {
        for from in 0..64 {
            text.clear();
            Leg { piece, from: SIZE.square(from), to }.write(Distances::STANDARD, &mut text);
            legs.texts[piece as usize][from].0[..text.len()].copy_from_slice(&text);
            legs.lengths[piece as usize][from] = text.len() as u8;
        }
    }
    legs
}
