//! What is kept of a symmetry class, where there may be many millions of them.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};

/// A hash of a canonical spelling. Two classes share one at odds of 2^-128.
pub(crate) type Fingerprint = u128;
pub(crate) type FingerprintSet = HashSet<Fingerprint, BuildHasherDefault<LowBits>>;
pub(crate) type FingerprintMap<T> = HashMap<Fingerprint, T, BuildHasherDefault<LowBits>>;

#[inline]
pub(crate) fn fingerprint(canonical: &[u8]) -> Fingerprint {
    twox_hash::XxHash3_128::oneshot(canonical)
}

/// A fingerprint needs no further hashing.
#[derive(Default)]
pub(crate) struct LowBits(u64);

impl Hasher for LowBits {
    fn write(&mut self, _bytes: &[u8]) {
        unreachable!("only fingerprints are hashed");
    }

    fn write_u128(&mut self, fingerprint: Fingerprint) {
        self.0 = fingerprint as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
