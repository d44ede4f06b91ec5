//! The kernel for 8x8 boards, where one 64-byte vector holds a value for every square.
//!
//! The king's surcharge is tabulated for every king, knight and gathering square (256 KiB), so a
//! knight costs one addition and one minimum. Sums saturate at 255; a least total below that has
//! not saturated and is exact, and any other board is left to the general kernel.

use std::sync::{Arc, LazyLock};

use fearless_simd::{prelude::*, u8x64};

use super::distances::Distances;
use super::route::Gathering;
use super::{Board, Size};
use crate::platform::kernel::Lanes;

pub(super) static TABLES: LazyLock<Tables> = LazyLock::new(Tables::new);

pub(super) struct Tables {
    pub distances: Arc<Distances>,
    /// `knight[k]`: the distances from square k.
    knight: [Lanes; 64],
    /// `surcharge[king][k]`: the surcharges if the knight on k fetches the king, or he walks.
    surcharge: Box<[[Lanes; 64]; 64]>,
}

impl Tables {
    fn new() -> Self {
        let size = Size::STANDARD;
        let distances = Arc::new(Distances::new(size));
        let knight: [Lanes; 64] = std::array::from_fn(|k| distances.to(size.square(k))[0]);
        let fetching = |king: usize, k: usize| {
            let mut total = [u8::MAX; 64];
            for (pickup, onward) in knight.iter().enumerate() {
                let to_meet =
                    size.square(king).king_distance(size.square(pickup)) + knight[k].0[pickup];
                for (total, onward) in total.iter_mut().zip(onward.0) {
                    *total = (*total).min(to_meet + onward);
                }
            }
            Lanes(std::array::from_fn(|g| total[g] - knight[k].0[g]))
        };
        let surcharge: Box<[[Lanes; 64]]> =
            (0..64).map(|king| std::array::from_fn(|k| fetching(king, k))).collect();
        Self {
            distances,
            knight,
            surcharge: surcharge.try_into().expect("one table for each of 64 squares"),
        }
    }

    /// The knight sums and the king's surcharges for every gathering square.
    #[inline(always)]
    fn costs<S: Simd>(
        &self,
        simd: S,
        king: usize,
        knights: impl Iterator<Item = usize>,
    ) -> [u8x64<S>; 2] {
        let surcharges = &self.surcharge[king % 64];
        let (mut sum, mut surcharge) = (u8x64::splat(simd, 0), u8x64::splat(simd, u8::MAX));
        for knight in knights {
            sum = sum.saturating_add(self.knight[knight % 64].load(simd));
            surcharge = surcharge.min(surcharges[knight % 64].load(simd));
        }
        [sum, surcharge]
    }

    /// The best gathering on the first square, unless the sums saturate.
    #[inline(always)]
    pub fn gather<S: Simd>(&self, simd: S, board: &Board) -> Option<Gathering> {
        let index = |&square| Size::STANDARD.index(square);
        let [sum, surcharge] =
            self.costs(simd, index(&board.king), board.knights.iter().map(index));
        let total = sum.saturating_add(surcharge);
        let moves = total.reduce_min();
        let first = total.simd_eq(moves).to_bitmask().trailing_zeros() as usize;
        (moves < u8::MAX).then(|| Gathering {
            square: Size::STANDARD.square(first),
            moves: moves.into(),
            surcharge: surcharge.as_array()[first],
        })
    }

    /// The answer straight from text such as `D4A3A8`. `None` leaves the text to the full parser.
    #[inline(always)]
    pub fn solve_packed<S: Simd>(&self, simd: S, text: &[u8]) -> Option<u32> {
        let ([king, knights @ ..], []) = text.as_chunks::<2>() else { return None };
        if knights.is_empty() || knights.len() > super::board::MAX_KNIGHTS {
            return None;
        }
        // After the subtraction a square has its column in bits 0-2, its row in bits 8-10, and
        // nothing else, so one test at the end validates them all.
        let mut stray_bits = 0;
        let mut index = |pair: &[u8; 2]| {
            let offsets =
                (u16::from_le_bytes(*pair) | 0x20).wrapping_sub(u16::from_le_bytes(*b"a1"));
            stray_bits |= offsets;
            usize::from(offsets | offsets >> 5)
        };
        let [sum, surcharge] = self.costs(simd, index(king), knights.iter().map(index));
        let moves = sum.saturating_add(surcharge).reduce_min();
        (stray_bits & !0x0707 == 0 && moves < u8::MAX).then_some(moves.into())
    }
}
