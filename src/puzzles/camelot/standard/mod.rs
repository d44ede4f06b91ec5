//! The kernel for 8x8 boards, where one 64-byte vector holds a value for every square.
//!
//! The king's surcharge is tabulated for every king, knight and gathering square (256 KiB), so a
//! knight costs one addition and one minimum. Sums saturate at 255. A least total below that is
//! exact, and the kernel declines any other board, which the general kernel then solves.

mod best_moves;
#[cfg(test)]
mod tests;
pub(super) mod text;

use std::sync::OnceLock;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::distances::Distances;
use super::route::{Leg, Route};
use super::{Board, JUMPS, MAX_KNIGHTS, Piece, STEPS, Size, Square};
use crate::platform::kernel::Lanes;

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

/// For one king and each knight, the moves that lower the cost if that knight fetches him.
struct FetchTable {
    jumps: SquareTable,
    steps: SquareTable,
}

/// The legs that end on one square, by their piece and then by their first square.
struct LegTexts {
    /// The moves, each followed by a space. The longest, a king's seven steps, take 56 bytes.
    texts: [[Lanes; 64]; 3],
    /// Apart from the texts, so that the next leg can be written while one is still being fetched.
    lengths: [[u8; 64]; 3],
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
            closer_jumps: std::array::from_fn(|from| lowering(from, JUMPS, |at| jumps[at].0)),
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

    #[cold]
    fn tabulate_fetches(&self, king: usize) -> Box<FetchTable> {
        let by_knight = self.surcharges(king);
        let with_king = |knight: usize| {
            std::array::from_fn(|target| self.jumps[knight].0[target] + by_knight[knight].0[target])
        };
        Box::new(FetchTable {
            jumps: std::array::from_fn(|knight| lowering(knight, JUMPS, with_king)),
            steps: std::array::from_fn(|knight| {
                lowering(king, STEPS, |square| self.surcharges(square)[knight].0)
            }),
        })
    }

    /// The total and the surcharge for gathering on each square. The pieces' squares are indices,
    /// of which only the low six bits count.
    #[inline(always)]
    fn costs<S: Simd>(
        &self,
        simd: S,
        king: usize,
        knights: impl Iterator<Item = usize>,
    ) -> (u8x64<S>, u8x64<S>) {
        let by_knight = self.surcharges(king % 64);
        let mut sums = u8x64::splat(simd, 0);
        let mut surcharges = u8x64::splat(simd, u8::MAX);
        for knight in knights {
            sums = sums.saturating_add(self.jumps[knight % 64].load(simd));
            surcharges = surcharges.min(by_knight[knight % 64].load(simd));
        }
        (sums.saturating_add(surcharges), surcharges)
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
        let mirror = text::mirror_for(king);
        let (totals, _) = self.costs(simd, king ^ mirror, knights.map(|knight| knight ^ mirror));
        least_total(totals)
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
        let last: &[u8; 2] = last.try_into().ok()?;
        if !has_equal_gaps || knights.len() >= MAX_KNIGHTS {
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
        if text::are_squares(stray_bits) { moves } else { None }
    }

    /// What [`Route::new`] gives for the first optimal gathering, unless the kernel declines.
    #[inline(always)]
    pub fn route<S: Simd>(&self, simd: S, board: &Board) -> Option<Route> {
        let king = SIZE.index(board.king);
        let knights = board.knights.iter().map(|&knight| SIZE.index(knight));
        let (totals, surcharges) = self.costs(simd, king, knights);
        let moves = least_total(totals)?;
        let target = first_lane(totals, moves as u8);
        let surcharge = surcharges.as_array()[target];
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

/// The least of `totals`, unless it has saturated. It has on a board without knights.
#[inline(always)]
fn least_total<S: Simd>(totals: u8x64<S>) -> Option<u32> {
    let moves = totals.reduce_min();
    (moves < u8::MAX).then_some(moves.into())
}

/// For each gathering square, a bit for each of `offsets` that leads from the square `from` to one
/// where `cost`, of a square and a gathering square, is lower.
#[inline(always)]
fn lowering(from: usize, offsets: [(i8, i8); 8], cost: impl Fn(usize) -> [u8; 64]) -> Lanes {
    let (before, mut bits) = (cost(from), [0; 64]);
    for (direction, offset) in offsets.into_iter().enumerate() {
        let to = SIZE.square(from).offset(offset);
        if SIZE.contains(to) {
            let after = cost(SIZE.index(to));
            for target in 0..64 {
                bits[target] |= u8::from(after[target] < before[target]) << direction;
            }
        }
    }
    Lanes(bits)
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
