//! A smaller puzzle in which some ship types count as one, and the layout of its table.
//!
//! Whatever solves a board also solves it with ships merged, so the merged depth is a lower bound.
//! A table keeps bit 1 of each depth. Neighbours differ by exactly one move, and their parity is
//! known, so that bit tells whether a move leads up or down.
//!
//! A block is a run of 128-bit words. The 126 orders of one kind of ship select the bit, and the
//! orders of the other kind select the word.

use std::collections::HashMap;

use super::index::{Coordinates, INDEX, Order};

pub(super) type Word = [u8; 16];
pub(super) const BITS_USED: usize = 126;

/// For each ship from 0 to 5, the ship that it counts as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Merge(pub [u8; 6]);

impl Merge {
    pub const NOTHING: Self = Self([0, 1, 2, 3, 4, 5]);
}

/// The distinct orders of the light or the heavy ships after merging.
pub(super) struct Axis {
    pub orders: Vec<Order>,
    pub rank: HashMap<Order, u16>,
    /// The rank here of each unmerged order.
    merged: Vec<u16>,
}

impl Axis {
    fn new(merge: Merge, unmerged: &[Order]) -> Self {
        let (mut orders, mut rank) = (Vec::new(), HashMap::new());
        let merged = unmerged.iter().map(|order| {
            *rank.entry(order.map(|ship| merge.0[usize::from(ship)])).or_insert_with_key(|order| {
                orders.push(*order);
                orders.len() as u16 - 1
            })
        });
        let merged = merged.collect();
        Self { orders, rank, merged }
    }
}

pub(super) struct Pattern {
    pub light: Axis,
    pub heavy: Axis,
    /// Whether the heavy ships select the bit. Merged into one type, they have only one order.
    pub heavy_in_bits: bool,
    /// Bit numbers within a block, by unmerged order.
    light_bits: Vec<u32>,
    heavy_bits: Vec<u32>,
    pub words_per_block: usize,
}

impl Pattern {
    pub fn new(merge: Merge) -> Self {
        let (light, heavy) =
            (Axis::new(merge, &INDEX.light_orders), Axis::new(merge, &INDEX.heavy_orders));
        let heavy_in_bits = heavy.orders.len() == BITS_USED;
        assert!(
            heavy_in_bits || light.orders.len() == BITS_USED,
            "one kind of ship must fill a word"
        );
        let bits = |axis: &Axis, in_bits| {
            axis.merged
                .iter()
                .map(|&rank| u32::from(rank) * if in_bits { 1 } else { 128 })
                .collect()
        };
        Self {
            light_bits: bits(&light, !heavy_in_bits),
            heavy_bits: bits(&heavy, heavy_in_bits),
            words_per_block: light.orders.len() * heavy.orders.len() / BITS_USED,
            light,
            heavy,
            heavy_in_bits,
        }
    }

    pub fn bytes(&self) -> usize {
        INDEX.blocks.len() * self.words_per_block * size_of::<Word>()
    }

    /// The number of a position's bit in the table.
    #[inline(always)]
    pub fn bit(&self, at: Coordinates) -> u64 {
        u64::from(at.block) * self.words_per_block as u64 * 128
            + u64::from(
                self.light_bits[usize::from(at.light)] + self.heavy_bits[usize::from(at.heavy)],
            )
    }
}
