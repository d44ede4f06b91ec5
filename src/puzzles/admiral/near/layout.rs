//! Where the table keeps a position, and what it keeps. The build script shares this file.
//!
//! The table is a perfect hash. A key's bucket has a 16-bit pilot, chosen at build time to send
//! the bucket's keys to slots of their own. A look-up therefore reads one slot and never branches.

use super::grid::mirror;

/// The depth of the table, which is the contest's limit.
pub const REACH: u8 = 20;
pub const BUCKETS: usize = 1 << 18;
pub const SLOTS: usize = 19 << 16;

/// A position and its mirror image share one key.
#[inline(always)]
pub fn key(cells: u64) -> u64 {
    cells.min(mirror(cells))
}

#[inline(always)]
pub fn hash(key: u64) -> u64 {
    let product = u128::from(key) * 0x9E37_79B9_7F4A_7C15;
    (product >> 64) as u64 ^ product as u64
}

#[inline(always)]
pub fn bucket(hash: u64) -> usize {
    (hash >> 32) as usize % BUCKETS
}

#[inline(always)]
pub fn slot(hash: u64, pilot: u16) -> usize {
    let mixed = (hash ^ u64::from(pilot)).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    (((mixed >> 32) * SLOTS as u64) >> 32) as usize
}

/// A slot holds a 57-bit key above 7 bits of depth.
pub const KEY_SHIFT: u32 = 7;
/// No position has all its bits set.
pub const FREE_SLOT: [u8; 8] = [u8::MAX; 8];
/// A solution takes two bits a move. Each slot has two: that of its key, then that of the mirror
/// image, whose first solution in the order of the moves need not be the same one mirrored.
pub const SOLUTION_BYTES: usize = 5;
