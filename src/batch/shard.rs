//! One of several consecutive parts of a job.

use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Result};

use super::Source;

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 1.
    number: u64,
    count: u64,
}

impl Shard {
    /// This shard's part of `whole`.
    pub fn of(self, whole: Range<u64>) -> Range<u64> {
        let length = u128::from(whole.end.saturating_sub(whole.start));
        let edge =
            |parts: u64| whole.start + (length * u128::from(parts) / u128::from(self.count)) as u64;
        edge(self.number - 1)..edge(self.number)
    }

    /// This shard's part of the rest of `source`. It takes the records that end within that.
    pub(super) fn of_bytes(self, source: &Source) -> Result<Range<u64>> {
        let path = source
            .path
            .as_deref()
            .context("--shard needs a file as input, since the parts depend on its length")?;
        let mut whole = Source::open(Some(path))?;
        whole.skip_to(u64::MAX)?;
        Ok(self.of(source.offset()..whole.offset()))
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(number, count)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N with I from 1 to N, such as 2/8")
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}
