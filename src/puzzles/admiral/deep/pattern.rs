//! A smaller puzzle in which some ship types count as one, and the numbering of its positions.
//!
//! Whatever solves a board also solves it with ships merged, so the merged depth is a lower bound.
//!
//! A block is a run of 128-bit words. The 126 orders of the heavy ships select the bit, and the
//! order of the light ones selects the word. Where the heavy ships are all merged, the places of
//! the 3s among the light ones select the bit instead, and the order of the rest selects the word.
//!
//! A merge cannot join a light ship to a heavy one. But the core has as many 5s as 3s, so to merge
//! the 3s with the 4s, the 3s and the 5s exchange their numbers, in the goal too.

use std::collections::{HashMap, HashSet};

use super::index::{Block, Coordinates, INDEX, Order};
use crate::admiral::grid::Position;

pub(super) type Word = [u8; 16];
pub(super) const WORD_BITS: usize = 128;
/// The number of bits of a word that stand for positions.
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
}

impl Axis {
    fn new(orders: impl Iterator<Item = Order>, selects_bits_and_words: bool) -> Self {
        let mut seen = HashSet::new();
        let mut orders: Vec<_> = orders.filter(|&order| seen.insert(order)).collect();
        if selects_bits_and_words {
            orders.sort_by_cached_key(|order| {
                let rest: Vec<_> = order.iter().copied().filter(|&ship| ship != 3).collect();
                (rest, order.map(|ship| ship == 3))
            });
        }
        let rank = orders.iter().copied().zip(0..).collect();
        Self { orders, rank }
    }
}

pub(super) struct Pattern {
    pub light: Axis,
    pub heavy: Axis,
    /// What each unmerged order adds to the number of a bit within its block.
    light_bits: Vec<u32>,
    heavy_bits: Vec<u32>,
    pub words_per_block: usize,
    /// Whether the 3s and the 5s exchange their numbers.
    pub is_relabelled: bool,
}

impl Pattern {
    pub fn new(Merge(counts_as): Merge) -> Self {
        let is_relabelled = counts_as[3] == counts_as[4];
        let label = |ship: u8| if is_relabelled { relabelled(ship.into()) as u8 } else { ship };
        let merged = |order: &Order| order.map(|ship| label(counts_as[usize::from(label(ship))]));
        let heavy = Axis::new(INDEX.heavy_orders.iter().map(merged), false);
        let light = Axis::new(INDEX.light_orders.iter().map(merged), heavy.orders.len() == 1);
        assert!(
            heavy.orders.len() == BITS_USED || light.orders.len().is_multiple_of(BITS_USED),
            "the orders must fill whole words"
        );
        let bits = |axis: &Axis, unmerged: &[Order], stride: usize| {
            let numbers =
                unmerged.iter().map(|order| usize::from(axis.rank[&merged(order)]) * stride);
            numbers
                .map(|number| (number / BITS_USED * WORD_BITS + number % BITS_USED) as u32)
                .collect()
        };
        Self {
            light_bits: bits(&light, &INDEX.light_orders, heavy.orders.len()),
            heavy_bits: bits(&heavy, &INDEX.heavy_orders, 1),
            words_per_block: light.orders.len() * heavy.orders.len() / BITS_USED,
            light,
            heavy,
            is_relabelled,
        }
    }

    /// The coordinates under which this pattern keeps a position.
    #[inline(always)]
    pub fn locate(&self, at: Position) -> Coordinates {
        let cells = if self.is_relabelled { relabelled(at.cells) } else { at.cells };
        INDEX.locate(Position { cells, ..at })
    }

    /// The size of a table with one bit for each position.
    pub fn bytes(&self) -> usize {
        INDEX.blocks.len() * self.words_per_block * size_of::<Word>()
    }

    /// The number of a position's bit within its block.
    #[inline(always)]
    pub fn bit_in_block(&self, at: Coordinates) -> u32 {
        self.light_bits[usize::from(at.light)] + self.heavy_bits[usize::from(at.heavy)]
    }

    /// The number of a position's bit among all blocks.
    #[inline(always)]
    pub fn bit(&self, at: Coordinates) -> u64 {
        let block_bits = (self.words_per_block * WORD_BITS) as u64;
        u64::from(at.block) * block_bits + u64::from(self.bit_in_block(at))
    }

    /// The position, with its ships relabelled and merged, that a bit of `block` stands for.
    pub fn position(&self, block: Block, bit_in_block: u32) -> Option<Position> {
        let (word, bit) = (bit_in_block as usize / WORD_BITS, bit_in_block as usize % WORD_BITS);
        let (number, heavies) = (word * BITS_USED + bit, self.heavy.orders.len());
        let light = self.light.orders.get(number / heavies)?;
        Some(block.position(light, &self.heavy.orders[number % heavies]))
    }
}

/// Turns each 3 into a 5 and each 5 into a 3: the odd ships whose two upper bits differ.
#[inline(always)]
fn relabelled(cells: u64) -> u64 {
    let threes_and_fives = cells & (cells >> 1 ^ cells >> 2) & 0o111_111_111_111_111_111_111;
    cells ^ (threes_and_fives * 0b110)
}
