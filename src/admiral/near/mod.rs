//! Every core position within 20 moves, with its depth and its first move: one look-up answers
//! the contest's question. `build.rs` makes the table, and the program carries it.

mod layout;

use layout::{BUCKETS, KEY_SHIFT, SLOTS, WAYS_DOWN};

pub(crate) use layout::REACH;

use super::grid::{self, Direction, Position};
use super::moves::Path;
use crate::platform::memory::prefetch;

#[repr(align(64))]
struct Aligned<T>(T);

static PILOT_BYTES: &Aligned<[u8; 2 * BUCKETS]> =
    &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/near-pilots")));
static SLOT_BYTES: &Aligned<[u8; 8 * SLOTS]> =
    &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/near-slots")));

/// How many look-ups to have under way at once.
pub(super) const BATCH: usize = 64;

/// A look-up whose slot is on its way into the cache.
#[derive(Clone, Copy)]
pub(super) struct Lookup {
    key: u64,
    slot: &'static [u8; 8],
}

impl Lookup {
    pub const MISS: Self = Self { key: 0, slot: &[u8::MAX; 8] };

    #[inline(always)]
    pub fn start(cells: u64) -> Self {
        let key = layout::key(cells);
        let hash = layout::hash(key);
        let pilot = u16::from_le_bytes(PILOT_BYTES.0.as_chunks().0[layout::bucket(hash)]);
        let slot = &SLOT_BYTES.0.as_chunks().0[layout::slot(hash, pilot)];
        prefetch(slot);
        Self { key, slot }
    }

    /// The fewest moves, if they are at most [`REACH`].
    #[inline(always)]
    pub fn depth(self) -> Option<u8> {
        (u64::from_le_bytes(*self.slot) >> KEY_SHIFT == self.key).then_some(self.payload() / 6)
    }

    /// The first move that brings `cells`, which was found, closer to the goal.
    #[inline(always)]
    fn way_down(self, cells: u64) -> Direction {
        WAYS_DOWN[usize::from(self.payload() % 6)][usize::from(cells != self.key)]
    }

    #[inline(always)]
    fn payload(self) -> u8 {
        self.slot[0] % (1 << KEY_SHIFT)
    }
}

/// Extends each path, which has led to a position in the table, to the goal.
pub(super) fn finish<'a>(mut walks: impl Iterator<Item = (Position, &'a mut Path)>) {
    let mut active = Vec::with_capacity(BATCH);
    loop {
        let room = BATCH - active.len();
        active.extend(
            walks.by_ref().take(room).map(|(at, path)| (at, Lookup::start(at.cells), path)),
        );
        if active.is_empty() {
            return;
        }
        let mut index = 0;
        while let Some((at, lookup, path)) = active.get_mut(index) {
            if *at == Position::CORE_GOAL {
                active.swap_remove(index);
                continue;
            }
            let direction = lookup.way_down(at.cells);
            path.push(direction);
            *at = at.step(direction);
            *lookup = Lookup::start(at.cells);
            index += 1;
        }
    }
}

/// Every position in the table with its depth, mirror images included, in no useful order.
pub(super) fn positions() -> impl Iterator<Item = (Position, u8)> {
    SLOT_BYTES.0.as_chunks().0.iter().filter(|slot| *slot != Lookup::MISS.slot).flat_map(|slot| {
        let key = u64::from_le_bytes(*slot) >> KEY_SHIFT;
        let depth = Lookup { key, slot }.payload() / 6;
        let twin = Some(grid::mirror(key)).filter(|&twin| twin != key);
        std::iter::once(key).chain(twin).map(move |cells| (Position::new(cells), depth))
    })
}
