//! What the complete search learns on its way: how many boards have each depth, and which boards
//! are the deepest. Those are too rare to find by chance.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::builder::Found;
use super::index::INDEX;
use crate::admiral::Board;
use crate::platform::kernel::set_bits;

/// No board needs more moves.
pub(crate) const DEEPEST: u8 = 75;
/// The boards of this depth and more are listed.
pub(crate) const LISTED_FROM: u8 = 69;
pub(super) const LAYERS: usize = DEEPEST as usize + 1;

pub(super) struct Census {
    counts: Vec<AtomicU64>,
    listed: Vec<Mutex<Vec<u64>>>,
}

impl Census {
    pub fn new() -> Self {
        Self {
            counts: (0..LAYERS).map(|_| AtomicU64::new(0)).collect(),
            listed: (0..LAYERS).map(|_| Mutex::default()).collect(),
        }
    }

    /// Takes in positions of the puzzle with nothing merged.
    pub fn record(&self, found: &Found<'_>) {
        let position = |word: usize, bit: usize| {
            found.block.position(&INDEX.light_orders[word], &INDEX.heavy_orders[bit])
        };
        let images = if found.block.is_symmetric() { 1 } else { 2 };
        for (_, forced) in Board::with_core(position(0, 0)) {
            self.counts[usize::from(found.depth + forced)]
                .fetch_add(u64::from(found.count) * images as u64, Relaxed);
        }
        if found.depth + 1 < LISTED_FROM {
            return;
        }
        for (index, half) in found.words.as_flattened().as_chunks().0.iter().enumerate() {
            let positions = set_bits(u64::from_le_bytes(*half))
                .map(|bit| position(index / 2, index % 2 * 64 + bit));
            for (board, forced) in positions
                .flat_map(Board::with_core)
                .filter(|(_, forced)| found.depth + forced >= LISTED_FROM)
            {
                let mut listed = self.listed[usize::from(found.depth + forced)]
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner);
                listed.extend(&[board.0, board.mirrored().0][..images]);
            }
        }
    }

    /// The counts by depth, then the listed boards by depth and in order, as little-endian words.
    pub fn into_bytes(self) -> Vec<u8> {
        let lists = self.listed.into_iter().flat_map(|boards| {
            let mut boards = boards.into_inner().unwrap_or_else(PoisonError::into_inner);
            boards.par_sort_unstable();
            boards
        });
        self.counts
            .into_iter()
            .map(AtomicU64::into_inner)
            .chain(lists)
            .flat_map(u64::to_le_bytes)
            .collect()
    }
}
