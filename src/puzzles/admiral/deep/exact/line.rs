//! The depths of 126 positions in one cache line.

use crate::admiral::deep::pattern::{BITS_USED, Word};

/// The largest offset that four bits hold.
pub(super) const MAX_OFFSET: u8 = 15;
const POSITION_BITS: u128 = (1 << BITS_USED) - 1;

/// Four bit planes, which give each position an offset. Its depth, which is even, is
/// `2 * (base + offset)`. An offset of 0 means that the line does not have the depth.
///
/// The six bits of the base are the two spare bits at the top of each of the first three planes.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct Line([Word; 4]);

impl Line {
    /// The depth of the position numbered `bit`, if the line has it.
    #[inline(always)]
    pub fn depth(&self, bit: usize) -> Option<u8> {
        let plane_bit = |plane: usize| (self.0[plane][bit / 8] >> (bit % 8) & 1) << plane;
        let offset = plane_bit(0) | plane_bit(1) | plane_bit(2) | plane_bit(3);
        (offset != 0).then(|| 2 * (self.base() + offset))
    }

    #[inline(always)]
    fn base(&self) -> u8 {
        let spare_bits = |plane: usize| self.0[plane][15] >> 6 << (2 * plane);
        spare_bits(0) | spare_bits(1) | spare_bits(2)
    }

    /// One bit for each position whose depth the line has.
    #[inline(always)]
    pub fn positions(&self) -> u128 {
        let plane = |plane: usize| u128::from_le_bytes(self.0[plane]);
        (plane(0) | plane(1) | plane(2) | plane(3)) & POSITION_BITS
    }

    /// Gives `positions` this depth, which is no less than any before it. Returns false, and
    /// changes nothing, if that would take an offset above `max_offset`.
    #[inline(always)]
    pub fn insert(&mut self, positions: u128, depth: u8, max_offset: u8) -> bool {
        let base = if self.positions() == 0 { depth / 2 - 1 } else { self.base() };
        let offset = depth / 2 - base;
        if offset > max_offset {
            return false;
        }
        for (number, plane) in self.0.iter_mut().enumerate() {
            let offset_bits = if offset >> number & 1 == 1 { positions } else { 0 };
            let base_bits = u128::from(base >> (2 * number) & 3) << BITS_USED;
            *plane = (u128::from_le_bytes(*plane) | offset_bits | base_bits).to_le_bytes();
        }
        true
    }
}
