//! Every core position within 20 moves, with its depth and its solution: one look-up answers the
//! contest's question. `build.rs` makes the table, and the program carries it.

mod layout;

use layout::{BUCKETS, FREE_SLOT, KEY_SHIFT, SLOTS, SOLUTION_BYTES};

pub(crate) use layout::REACH;

use super::{Position, grid};
use crate::platform::memory::prefetch;

#[repr(align(64))]
struct Aligned<T>(T);

static PILOT_BYTES: &Aligned<[u8; 2 * BUCKETS]> =
    &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/near-pilots")));
static SLOT_BYTES: &Aligned<[u8; 8 * SLOTS]> =
    &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/near-slots")));
/// Apart from the slots, so that a run that wants only counts never loads them.
static SOLUTIONS: &[u8; 2 * SOLUTION_BYTES * SLOTS] =
    include_bytes!(concat!(env!("OUT_DIR"), "/near-solutions"));

/// How many look-ups to have under way at once.
pub(super) const BATCH: usize = 64;

/// A look-up whose slot is on its way into the cache.
#[derive(Clone, Copy)]
pub(super) struct Lookup {
    key: u64,
    slot: u32,
    /// Whether the position is the mirror image of its key.
    is_mirrored: bool,
}

impl Lookup {
    /// A look-up that finds nothing, since no position has the key 0.
    pub const MISS: Self = Self { key: 0, slot: 0, is_mirrored: false };

    pub fn start(cells: u64) -> Self {
        let mut lookup = Self::fetch_pilot(cells);
        lookup.fetch_slot();
        lookup
    }

    /// The first half of [`Self::start`]. A batch does it for all its boards before the second.
    #[inline(always)]
    pub fn fetch_pilot(cells: u64) -> Self {
        let key = layout::key(cells);
        prefetch(pilot(layout::hash(key)));
        Self { key, slot: 0, is_mirrored: key != cells }
    }

    #[inline(always)]
    pub fn fetch_slot(&mut self) {
        let hash = layout::hash(self.key);
        let slot = layout::slot(hash, u16::from_le_bytes(*pilot(hash)));
        prefetch(&slots()[slot]);
        self.slot = slot as u32;
    }

    /// The fewest moves, if they are at most [`REACH`].
    #[inline(always)]
    pub fn depth(self) -> Option<u8> {
        let (key, depth) = unpack(slots()[self.slot as usize]);
        (key == self.key).then_some(depth)
    }

    #[inline(always)]
    pub fn prefetch_solution(self) {
        prefetch(self.solution_bytes());
    }

    /// The first optimal solution of a position that was found: two bits a move, the first lowest.
    #[inline(always)]
    pub fn solution(self) -> u64 {
        let mut bytes = [0; 8];
        bytes[..SOLUTION_BYTES].copy_from_slice(self.solution_bytes());
        u64::from_le_bytes(bytes)
    }

    #[inline(always)]
    fn solution_bytes(self) -> &'static [u8; SOLUTION_BYTES] {
        &SOLUTIONS.as_chunks().0[2 * self.slot as usize + usize::from(self.is_mirrored)]
    }
}

#[inline(always)]
fn pilot(hash: u64) -> &'static [u8; 2] {
    &PILOT_BYTES.0.as_chunks().0[layout::bucket(hash)]
}

#[inline(always)]
fn slots() -> &'static [[u8; 8]] {
    SLOT_BYTES.0.as_chunks().0
}

/// The key and the depth in a slot.
#[inline(always)]
fn unpack(slot: [u8; 8]) -> (u64, u8) {
    let slot = u64::from_le_bytes(slot);
    (slot >> KEY_SHIFT, (slot % (1 << KEY_SHIFT)) as u8)
}

/// Every position in the table with its depth, mirror images included, in no useful order.
pub(super) fn positions() -> impl Iterator<Item = (Position, u8)> {
    slots().iter().filter(|&&slot| slot != FREE_SLOT).flat_map(|&slot| {
        let (key, depth) = unpack(slot);
        let mirror_image = Some(grid::mirror(key)).filter(|&image| image != key);
        std::iter::once(key).chain(mirror_image).map(move |cells| (Position::new(cells), depth))
    })
}
