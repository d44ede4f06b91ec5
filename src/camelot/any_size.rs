//! The kernel for boards of any size.
//!
//! The king's surcharge is never negative, so a square whose knight sum alone reaches the best
//! total so far cannot beat it. The kernel sums all squares at once, then visits them from the
//! smallest sum upward until that happens. The surcharge is at least the king's walk to the pickup
//! square, so only pickups nearer to him than the amount to beat need looking at.

use fearless_simd::{prelude::*, u8x64};
use smallvec::SmallVec;

use super::distances::{Distances, UNREACHABLE};
use super::route::Gathering;
use super::{Board, Square};
use crate::platform::kernel::{Lanes, set_bits};

/// Buffers that are reused from board to board.
#[derive(Default)]
pub(super) struct Scratch {
    sums: Vec<Lanes>,
    wide_sums: Vec<[u32; 64]>,
}

/// Finds a best gathering of a board that has knights: with `first`, the one on the first square.
#[inline(always)]
pub(super) fn gather<S: Simd>(
    simd: S,
    distances: &Distances,
    board: &Board,
    first: bool,
    scratch: &mut Scratch,
) -> Option<Gathering> {
    let size = board.size;
    let from_first_knight = distances.bytes_to(board.knights[0]);
    let mut knights = SmallVec::<[&[Lanes]; 32]>::with_capacity(board.knights.len());
    for &knight in &board.knights {
        if from_first_knight[size.index(knight)] == UNREACHABLE {
            return None;
        }
        knights.push(distances.to(knight));
    }

    // Only sums within one king's walk of the least matter, and those must not have saturated.
    let longest_walk = size.rows.max(size.columns);
    let (mut least, mut base) = (byte_sums(simd, &knights, &mut scratch.sums), 0);
    if least >= u8::MAX - longest_walk {
        (least, base) = (0, sums_above_least(&knights, scratch));
    }

    let (mut best, mut best_index, mut best_sum) = (u8::MAX, 0, 0);
    let mut sum = least;
    while sum < best || (first && sum == best) {
        for (block, sums) in scratch.sums.iter().enumerate() {
            for lane in set_bits(sums.load(simd).simd_eq(sum).to_bitmask()) {
                let index = block * 64 + lane;
                let to_beat = (best - sum).saturating_add(u8::from(first && index < best_index));
                let surcharge = surcharge(simd, distances, board.king, &knights, index, to_beat);
                if surcharge < to_beat {
                    (best, best_index, best_sum) = (sum + surcharge, index, sum);
                }
            }
        }
        sum += 1;
    }
    Some(Gathering {
        square: size.square(best_index),
        moves: base + u32::from(best),
        surcharge: best - best_sum,
    })
}

/// Sums the knights' distances in saturating bytes and returns the least sum.
#[inline(always)]
fn byte_sums<S: Simd>(simd: S, knights: &[&[Lanes]], sums: &mut Vec<Lanes>) -> u8 {
    sums.resize(knights[0].len(), Lanes([0; 64]));
    let mut least = u8x64::splat(simd, u8::MAX);
    for (block, out) in sums.iter_mut().enumerate() {
        let mut sum = u8x64::splat(simd, 0);
        for knight in knights {
            sum = sum.saturating_add(knight[block].load(simd));
        }
        sum.store_array(&mut out.0);
        least = least.min(sum);
    }
    least.reduce_min()
}

/// Sums in lanes that cannot overflow, returns the least sum, and leaves each square's excess over
/// it in `scratch.sums`. An unreachable square's excess is far beyond any king's walk.
#[inline(always)]
fn sums_above_least(knights: &[&[Lanes]], scratch: &mut Scratch) -> u32 {
    scratch.wide_sums.clear();
    for block in 0..scratch.sums.len() {
        let mut total = [0u32; 64];
        for group in knights.chunks(256) {
            let mut sum = [0u16; 64];
            for knight in group {
                for (sum, &distance) in sum.iter_mut().zip(&knight[block].0) {
                    *sum += u16::from(distance);
                }
            }
            for (total, sum) in total.iter_mut().zip(sum) {
                *total += u32::from(sum);
            }
        }
        scratch.wide_sums.push(total);
    }
    let totals = scratch.wide_sums.as_flattened();
    let least = totals.iter().copied().min().unwrap_or(0);
    for (excess, total) in
        bytemuck::cast_slice_mut::<_, u8>(&mut scratch.sums).iter_mut().zip(totals)
    {
        *excess = (total - least).min(u8::MAX.into()) as u8;
    }
    least
}

/// The king's surcharge for gathering on square `index`: exact if below `to_beat`, else no lower.
#[inline(always)]
fn surcharge<S: Simd>(
    simd: S,
    distances: &Distances,
    king: Square,
    knights: &[&[Lanes]],
    index: usize,
    to_beat: u8,
) -> u8 {
    let size = distances.size;
    let [rows, columns] = &distances.coordinates[index / 64];
    let target = Square { row: rows.0[index % 64], column: columns.0[index % 64] };
    let on_foot = king.king_distance(target);
    let Some(reach) = on_foot.min(to_beat).checked_sub(1) else { return on_foot };
    let nearest =
        Square { row: king.row.saturating_sub(reach), column: king.column.saturating_sub(reach) };
    let farthest = Square {
        row: (king.row + reach).min(size.rows - 1),
        column: (king.column + reach).min(size.columns - 1),
    };

    let to_target = distances.to(target);
    let mut least = u8x64::splat(simd, on_foot);
    for block in size.index(nearest) / 64..size.index(farthest) / 64 + 1 {
        let onward = to_target[block].load(simd);
        let mut detour = u8x64::splat(simd, u8::MAX);
        for knight in knights {
            let direct = knight[index / 64].0[index % 64];
            detour =
                detour.min(knight[block].load(simd).saturating_add(onward).saturating_sub(direct));
        }
        let [rows, columns] = &distances.coordinates[block];
        let walk =
            difference(rows.load(simd), king.row).max(difference(columns.load(simd), king.column));
        least = least.min(detour.saturating_add(walk));
    }
    least.reduce_min()
}

#[inline(always)]
fn difference<S: Simd>(lanes: u8x64<S>, value: u8) -> u8x64<S> {
    lanes.max(value) - lanes.min(value)
}
