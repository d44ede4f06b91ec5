//! The kernel for 8x8 boards, where one 64-byte vector holds a value for every square.
//!
//! The king's surcharge is tabulated for every king, knight and gathering square (256 KiB), so a
//! knight costs one addition and one minimum. Sums saturate at 255. A least total below that is
//! exact, and the kernel declines any other board, which the general kernel then solves.

mod best_moves;
mod moves;
pub(super) mod positions;
pub(super) mod text;

use std::sync::OnceLock;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::board::MAX_KNIGHTS;
use super::distances::Distances;
use super::{Board, Size, Square};
use crate::platform::kernel::Lanes;
use best_moves::{FetchTable, closer_jumps};
use moves::LegTexts;

const SIZE: Size = Size::STANDARD;

/// For each of the 64 squares, a value for every square.
type SquareTable = [Lanes; 64];

pub(super) struct StandardTables {
    jumps: SquareTable,
    walks: SquareTable,
    /// `surcharges[king][knight]`: the surcharge for each gathering square if this knight fetches
    /// the king, or he walks. A king's table is built on first use, so one board costs little.
    surcharges: [OnceLock<Box<SquareTable>>; 64],
    /// The text of every leg, by the square that it ends on. These too are built on first use.
    leg_texts: [OnceLock<Box<LegTexts>>; 64],
    /// `closer_jumps[knight]`: for each gathering square, a bit for each jump that leads towards it.
    closer_jumps: SquareTable,
    /// For each king, the best moves when a knight fetches him. These too are built on first use.
    fetches: [OnceLock<Box<FetchTable>>; 64],
}

/// What gathering on each square costs.
struct Costs<S: Simd> {
    totals: u8x64<S>,
    surcharges: u8x64<S>,
}

impl StandardTables {
    pub fn new() -> Self {
        let table = |distance: fn(Square, Square) -> u8| {
            std::array::from_fn(|from| {
                Lanes(std::array::from_fn(|to| distance(SIZE.square(from), SIZE.square(to))))
            })
        };
        let jumps: SquareTable = table(|from, to| Distances::STANDARD.map(from).at(to));
        Self {
            closer_jumps: closer_jumps(&jumps),
            fetches: [const { OnceLock::new() }; 64],
            jumps,
            walks: table(Square::king_distance),
            surcharges: [const { OnceLock::new() }; 64],
            leg_texts: [const { OnceLock::new() }; 64],
        }
    }

    #[inline(always)]
    fn surcharges(&self, king: usize) -> &SquareTable {
        self.surcharges[king].get_or_init(|| self.tabulate_surcharges(king))
    }

    #[cold]
    fn tabulate_surcharges(&self, king: usize) -> Box<SquareTable> {
        Box::new(self.jumps.map(|Lanes(direct)| {
            let mut with_king = [u8::MAX; 64];
            for (pickup, onward) in self.jumps.iter().enumerate() {
                let to_meet = self.walks[king].0[pickup] + direct[pickup];
                for (total, onward) in with_king.iter_mut().zip(onward.0) {
                    *total = (*total).min(to_meet + onward);
                }
            }
            Lanes(std::array::from_fn(|target| with_king[target] - direct[target]))
        }))
    }

    /// The squares are indices, of which only the low six bits count.
    #[inline(always)]
    fn costs<S: Simd>(
        &self,
        simd: S,
        king: usize,
        knights: impl Iterator<Item = usize>,
    ) -> Costs<S> {
        let by_knight = self.surcharges(king % 64);
        let mut sums = u8x64::splat(simd, 0);
        let mut surcharges = u8x64::splat(simd, u8::MAX);
        for knight in knights {
            sums = sums.saturating_add(self.jumps[knight % 64].load(simd));
            surcharges = surcharges.min(by_knight[knight % 64].load(simd));
        }
        Costs { totals: sums.saturating_add(surcharges), surcharges }
    }

    #[inline(always)]
    fn costs_of<S: Simd>(&self, simd: S, board: &Board) -> Costs<S> {
        let knights = board.knights.iter().map(|&knight| SIZE.index(knight));
        self.costs(simd, SIZE.index(board.king), knights)
    }

    /// The fewest moves, unless the kernel declines.
    #[inline(always)]
    pub fn fewest_moves<S: Simd>(&self, simd: S, board: &Board) -> Option<u32> {
        let knights = board.knights.iter().map(|&knight| SIZE.index(knight));
        self.least(simd, SIZE.index(board.king), knights)
    }

    /// Mirroring a board does not change its fewest moves. So the king is mirrored into the quarter
    /// from A1 to D4, and only a quarter of the surcharges have to stay in the processor's cache.
    #[inline(always)]
    fn least<S: Simd>(
        &self,
        simd: S,
        king: usize,
        knights: impl Iterator<Item = usize>,
    ) -> Option<u32> {
        // An index has the row and the column as octal digits. XOR with 7 mirrors one of them.
        let mirror = (king >> 2 & 0o11) * 7;
        self.costs(simd, king ^ mirror, knights.map(|knight| knight ^ mirror)).least()
    }

    /// The fewest moves straight from packed text such as `D4A3A8`. It declines any other spelling.
    #[inline(always)]
    pub fn solve_packed<S: Simd>(&self, simd: S, text: &[u8]) -> Option<u32> {
        let ([king, knights @ ..], []) = text.as_chunks::<2>() else { return None };
        // A separator sorts before the letters. Declining it here saves solving such text in vain.
        if knights.len() > MAX_KNIGHTS || knights.first().is_some_and(|name| name[0] < b'A') {
            return None;
        }
        self.solve_names(simd, king, knights.iter())
    }

    /// The same for text whose squares are evenly spaced: `8x8:D4A3`, `D4 A3` or `D4, A3`.
    #[inline(always)]
    pub fn solve_spaced<S: Simd>(&self, simd: S, text: &[u8]) -> Option<u32> {
        let text = text.strip_prefix(b"8x8:").unwrap_or(text);
        match text::first_gap(text) {
            0 => self.solve_packed(simd, text),
            1 => self.solve_with_stride::<3, S>(simd, text),
            2 => self.solve_with_stride::<4, S>(simd, text),
            _ => None,
        }
    }

    /// Each square but the last takes `STRIDE` bytes, and must have the king's separators after it.
    #[inline(always)]
    fn solve_with_stride<const STRIDE: usize, S: Simd>(&self, simd: S, text: &[u8]) -> Option<u32> {
        let ([king, knights @ ..], last) = text.as_chunks::<STRIDE>() else { return None };
        let has_equal_gaps = knights.iter().all(|knight| knight[2..] == king[2..]);
        let last: &[u8; 2] = last.try_into().ok().filter(|_| has_equal_gaps)?;
        if knights.len() >= MAX_KNIGHTS {
            return None;
        }
        let names = knights.iter().filter_map(|knight| knight.first_chunk());
        self.solve_names(simd, king.first_chunk()?, names.chain([last]))
    }

    /// Declines unless every name is that of a square.
    #[inline(always)]
    fn solve_names<'a, S: Simd>(
        &self,
        simd: S,
        king: &[u8; 2],
        knights: impl Iterator<Item = &'a [u8; 2]>,
    ) -> Option<u32> {
        // One test at the end validates all the squares.
        let mut stray_bits = 0;
        let mut index = |pair: &[u8; 2]| {
            stray_bits |= text::offsets(pair);
            text::index(pair)
        };
        let moves = self.least(simd, index(king), knights.map(index));
        moves.filter(|_| text::are_squares(stray_bits))
    }
}

impl<S: Simd> Costs<S> {
    /// The least total, unless it has saturated. It has on a board without knights.
    #[inline(always)]
    fn least(&self) -> Option<u32> {
        let moves = self.totals.reduce_min();
        (moves < u8::MAX).then_some(moves.into())
    }
}
