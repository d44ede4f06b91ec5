//! Assigns boards to splits by a hash of their canonical spelling, and by nothing else.

use std::fmt;
use std::str::FromStr;

use crate::runtime::{Error, Result};

/// A fraction from 0 to 1, kept in billionths so that no row depends on floating point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Share(u64);

impl Share {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(1_000_000_000);

    pub fn from_fraction(fraction: f64) -> Option<Self> {
        (0.0..=1.0)
            .contains(&fraction)
            .then(|| Self((fraction * Self::ALL.0 as f64).round() as u64))
    }

    /// This share of `count`, rounded to the nearest.
    pub fn of(self, count: u64) -> u64 {
        let whole = u128::from(Self::ALL.0);
        ((u128::from(count) * u128::from(self.0) + whole / 2) / whole) as u64
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.0 as f64 / Self::ALL.0 as f64).fmt(f)
    }
}

/// The names and shares of a corpus's splits, written as `train=0.9,test=0.1`.
///
/// A board's split depends on its symmetry class, the names and the shares, but not on their
/// order. Each split's boards stay off the solutions of the splits named before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splits {
    splits: Vec<(String, Share)>,
    /// In the order of the names, each split's number and the end of its interval of hashes.
    intervals: Vec<(usize, u64)>,
}

impl Splits {
    /// Splits with these names and shares. The shares must add up to 1.
    pub fn new<S: Into<String>>(shares: impl IntoIterator<Item = (S, f64)>) -> Result<Self> {
        let mut splits: Vec<(String, Share)> = Vec::new();
        for (name, fraction) in shares {
            let name = name.into();
            check_name(&name)?;
            if splits.iter().any(|(other, _)| other.eq_ignore_ascii_case(&name)) {
                return Err(Error::options(format!("the split {name} is named twice")));
            }
            splits
                .push((name, Share::from_fraction(fraction).ok_or_else(|| not_a_share(fraction))?));
        }
        let mut by_name: Vec<_> = (0..splits.len()).collect();
        by_name.sort_by_key(|&split| splits[split].0.to_ascii_lowercase());
        let (mut intervals, mut total) = (Vec::new(), 0);
        for split in by_name {
            let (_, Share(share)) = splits[split];
            total += share;
            intervals.push((split, total));
        }
        // Thirds may be written as 0.333333.
        if total.abs_diff(Share::ALL.0) > Share::ALL.0 / 100_000 {
            return Err(Error::options(format!(
                "the shares add up to {}, and must add up to 1",
                Share(total)
            )));
        }
        Ok(Self { splits, intervals })
    }

    /// The names, in the order in which they were given.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.splits.iter().map(|(name, _)| &name[..])
    }

    pub(crate) fn name(&self, split: usize) -> &str {
        &self.splits[split].0
    }

    /// The same splits, in the order of their `ranks`.
    pub(super) fn sorted_by(&self, ranks: &[usize]) -> Self {
        let mut order: Vec<_> = (0..ranks.len()).collect();
        order.sort_by_key(|&split| ranks[split]);
        let place = |split| order.iter().take_while(|&&other| other != split).count();
        Self {
            splits: order.iter().map(|&split| self.splits[split].clone()).collect(),
            intervals: self.intervals.iter().map(|&(split, end)| (place(split), end)).collect(),
        }
    }

    /// The number of the split that takes this canonical board.
    pub(super) fn assign(&self, canonical: &[u8]) -> usize {
        let hash = twox_hash::XxHash3_64::oneshot(canonical);
        let point = ((u128::from(hash) * u128::from(Share::ALL.0)) >> 64) as u64;
        let interval = self.intervals.partition_point(|&(_, end)| end <= point);
        let (split, _) = self.intervals[interval.min(self.intervals.len() - 1)];
        split
    }
}

fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        Err(Error::options(format!(
            "a split's name has letters, digits and underscores only, unlike {name:?}"
        )))
    } else if name.eq_ignore_ascii_case("all") {
        Err(Error::options(format!(
            "the datasets library reserves the name {name} for all splits together"
        ))
        .with_cure("choose another, such as train"))
    } else {
        Ok(())
    }
}

fn not_a_share(found: impl fmt::Debug) -> Error {
    Error::options(format!("expected a fraction from 0 to 1, such as 0.1, found {found:?}"))
}

impl FromStr for Splits {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut shares = Vec::new();
        for item in text.split(',') {
            let Some((name, share)) = item.trim().split_once('=') else {
                return Err(Error::options("expected names and shares such as train=0.9,test=0.1"));
            };
            shares.push((name, share.trim().parse().map_err(|_| not_a_share(share))?));
        }
        Self::new(shares)
    }
}

impl fmt::Display for Splits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items: Vec<_> =
            self.splits.iter().map(|(name, share)| format!("{name}={share}")).collect();
        f.pad(&items.join(","))
    }
}
