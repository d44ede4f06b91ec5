//! One of several consecutive parts of a job.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::runtime::options::option_type;
use crate::runtime::{Error, Result};

/// The I-th of N consecutive parts of a job, written `I/N`, with I from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shard {
    number: u64,
    count: u64,
}

impl Shard {
    /// All of a job.
    pub(crate) const WHOLE: Self = Self { number: 1, count: 1 };

    /// Fails unless `number` is from 1 to `count`.
    pub fn new(number: u64, count: u64) -> Result<Self> {
        if (1..=count).contains(&number) { Ok(Self { number, count }) } else { Err(bad_shard()) }
    }

    /// I, from 1.
    pub fn number(self) -> u64 {
        self.number
    }

    /// N.
    pub fn count(self) -> u64 {
        self.count
    }

    /// This shard's part of `whole`.
    pub(crate) fn of(self, whole: Range<u64>) -> Range<u64> {
        scale(self.number - 1..self.number, self.count, whole)
    }

    /// The numbers of the inputs that it reads, given the number of each one's shard.
    pub(crate) fn inputs(self, shards: &[u64]) -> Vec<usize> {
        (0..shards.len()).filter(|&input| shards[input] == self.number).collect()
    }

    /// Divides this shard into `parts`, which are numbered among the parts of all the shards.
    pub(crate) fn split(self, parts: u32) -> Result<Vec<Self>> {
        let parts = u64::from(parts);
        let count = self.count.checked_mul(parts).ok_or_else(|| {
            Error::options("there are too many parts").with_cure("lower {shard} or {parts}")
        })?;
        let before = (self.number - 1) * parts;
        Ok((1..=parts).map(|part| Self { number: before + part, count }).collect())
    }
}

fn bad_shard() -> Error {
    Error::options("expected I/N with I from 1 to N, such as 2/8")
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (number, count) = text.split_once('/').ok_or_else(bad_shard)?;
        Self::new(number.parse().map_err(|_| bad_shard())?, count.parse().map_err(|_| bad_shard())?)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

option_type!(Shard, Text);

impl Serialize for Shard {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The share of `whole` that `part` is of `0..out_of`, rounded down.
pub(super) fn scale(part: Range<u64>, out_of: u64, whole: Range<u64>) -> Range<u64> {
    let length = u128::from(whole.end.saturating_sub(whole.start));
    let place = |at: u64| whole.start + (length * u128::from(at) / u128::from(out_of)) as u64;
    place(part.start)..place(part.end)
}
