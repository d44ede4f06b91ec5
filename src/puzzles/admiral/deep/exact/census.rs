//! What the build learns on its way: how many boards have each depth, and which boards are the
//! deepest. Those are too rare to find by chance.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use super::list::ListEntry;
use crate::admiral::deep::builder::Found;
use crate::admiral::deep::index::INDEX;
use crate::admiral::grid;
use crate::platform::kernel::set_bits;
use crate::runtime::lock;

/// No board needs more moves.
pub(crate) const DEEPEST: u8 = 75;
/// The boards of this depth and more are listed.
pub(crate) const LISTED_FROM: u8 = 69;
/// The number of depths.
pub(super) const LAYERS: usize = DEEPEST as usize + 1;

pub(super) struct Census {
    listed_from: u8,
    layers: [AtomicU64; LAYERS],
    deepest: Mutex<Vec<ListEntry>>,
}

impl Census {
    pub fn new(listed_from: u8) -> Self {
        Self {
            listed_from,
            layers: [const { AtomicU64::new(0) }; LAYERS],
            deepest: Mutex::default(),
        }
    }

    pub fn record(&self, found: &Found<'_>) {
        let block = INDEX.blocks[found.block];
        let images = if block.is_symmetric() { 1 } else { 2 };
        // Above a corner, a position is also the core of a board that is one move deeper.
        let is_above_corner = grid::direction_to_corner(block.flagship).is_some();
        let deepest = found.depth + u8::from(is_above_corner);
        for depth in found.depth..=deepest {
            self.layers[usize::from(depth)].fetch_add(u64::from(found.count) * images, Relaxed);
        }
        if deepest >= self.listed_from {
            let mut entries = lock(&self.deepest);
            for (index, &bits) in found.positions.as_flattened().as_chunks().0.iter().enumerate() {
                entries.extend(set_bits(u64::from_le_bytes(bits)).map(|bit| ListEntry {
                    block: found.block as u32,
                    bit_in_block: (64 * index + bit) as u32,
                    depth: found.depth,
                }));
            }
        }
    }

    /// The number of boards of each depth, and the positions of the listed boards.
    pub fn finish(self) -> ([u64; LAYERS], Vec<ListEntry>) {
        let deepest = self.deepest.into_inner().unwrap_or_else(PoisonError::into_inner);
        (self.layers.map(AtomicU64::into_inner), deepest)
    }
}
