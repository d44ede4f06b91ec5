//! The names, order and sizes of splits. A hash of a board's canonical spelling decides its split.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use itertools::Itertools;

use crate::runtime::{Error, Result};

/// The greatest whole number that a share may be.
const MAX_WEIGHT: f64 = 1e12;

/// A fraction from 0 to 1, kept in billionths so that no row depends on floating point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Share(u64);

impl Share {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(1_000_000_000);

    pub fn from_fraction(fraction: f64) -> Option<Self> {
        let billionths = (fraction * Self::ALL.0 as f64).round() as u64;
        (0.0..=1.0).contains(&fraction).then_some(Self(billionths))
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

/// Whether the split of this name is the earliest, wherever it is named.
pub(crate) fn is_training(name: &str) -> bool {
    name.eq_ignore_ascii_case("train")
}

/// The names and shares of a corpus's splits: fractions as in `train=0.9,test=0.1`, whole numbers as
/// in `train=80,test=20`, or a single name.
///
/// A board's split depends on its symmetry class, the names and the shares, but not on their
/// order. No solution of a split passes through a board of a later one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splits {
    splits: Vec<Split>,
    /// What the weights are parts of: their sum, or a billion if they were given as fractions.
    whole: u64,
    /// Whether the first split takes all the rows. It still takes only the boards of its share.
    pub(crate) fills_first_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Split {
    name: String,
    /// The hashes that it takes, out of the whole. These follow one another in the order of the names.
    hashes: Range<u64>,
    weight: u64,
}

impl Splits {
    /// Splits with these names and shares: fractions that add up to 1, or any whole numbers.
    pub fn new<S: Into<String>>(shares: impl IntoIterator<Item = (S, f64)>) -> Result<Self> {
        let shares: Vec<_> = shares.into_iter().map(|(name, share)| (name.into(), share)).collect();
        let are_whole = shares.iter().all(|(_, share)| share.fract() == 0.0);
        let mut splits: Vec<Split> = Vec::new();
        for (name, share) in shares {
            check_name(&name)?;
            if splits.iter().any(|other| other.name.eq_ignore_ascii_case(&name)) {
                return Err(Error::options(format!("the split {name} is named twice")));
            }
            let weight = match Share::from_fraction(share) {
                _ if are_whole && (0.0..=MAX_WEIGHT).contains(&share) => share as u64,
                Some(Share(billionths)) => billionths,
                None => return Err(not_a_share(share)),
            };
            splits.push(Split { name, hashes: 0..0, weight });
        }
        splits.sort_by_key(|split| !is_training(&split.name));

        let mut by_name: Vec<_> = splits.iter_mut().filter(|split| split.weight > 0).collect();
        by_name.sort_by_key(|split| split.name.to_ascii_lowercase());
        let mut total = 0;
        for split in &mut by_name {
            split.hashes = total..total + split.weight;
            total += split.weight;
        }
        let whole = if are_whole { total } else { Share::ALL.0 };
        // Thirds may be written as 0.333333.
        if total == 0 || total.abs_diff(whole) > whole / 100_000 {
            let rule = "must add up to 1 or be whole numbers above 0";
            let cause = format!("the shares add up to {}, and {rule}", Share(total));
            return Err(Error::options(cause));
        }
        by_name.last_mut().expect("the total is not 0").hashes.end = u64::MAX;
        Ok(Self { splits, whole, fills_first_only: false })
    }

    /// The names in the order in which they were given, but with `train` first.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        let count = if self.fills_first_only { 1 } else { self.splits.len() };
        self.splits[..count].iter().map(|split| &split.name[..])
    }

    /// These shares, with all the rows for the split of this name. `None` if that has no share.
    pub(crate) fn filling_only(mut self, name: &str) -> Option<Self> {
        let is_named = |split: &Split| split.name.eq_ignore_ascii_case(name) && split.weight > 0;
        let place = self.splits.iter().position(is_named)?;
        self.splits[..=place].rotate_right(1);
        Some(Self { fills_first_only: true, ..self })
    }

    /// Puts the splits in the order of their `rank`. Those of equal rank keep their order, and one
    /// that takes all the rows stays first.
    pub(super) fn sort(&mut self, rank: impl Fn(&str) -> u64) {
        self.splits[usize::from(self.fills_first_only)..].sort_by_key(|split| rank(&split.name));
    }

    /// How many of `rows` each split gets. The odd rows go to the largest remainders.
    pub(super) fn sizes(&self, rows: u64) -> Vec<u64> {
        let splits = &self.splits[..self.names().len()];
        let total = u128::from(splits.iter().map(|split| split.weight).sum::<u64>());
        let exact = |split: usize| u128::from(rows) * u128::from(splits[split].weight);
        let mut order: Vec<_> = (0..splits.len()).collect();
        let mut sizes: Vec<_> = order.iter().map(|&split| (exact(split) / total) as u64).collect();
        order.sort_by_key(|&split| std::cmp::Reverse(exact(split) % total));
        let odd_rows = rows - sizes.iter().sum::<u64>();
        order[..odd_rows as usize].iter().for_each(|&split| sizes[split] += 1);
        sizes
    }

    /// How many different boards are expected to have `count` of this split among them.
    pub(super) fn draws_for(&self, split: usize, count: u64) -> u64 {
        let weight = u128::from(self.splits[split].weight.max(1));
        (u128::from(count) * u128::from(self.whole) / weight).try_into().unwrap_or(u64::MAX)
    }

    /// The number of the split that takes this canonical board.
    #[inline]
    pub(super) fn assign(&self, canonical: &[u8]) -> usize {
        let hash = twox_hash::XxHash3_64::oneshot(canonical);
        let point = ((u128::from(hash) * u128::from(self.whole)) >> 64) as u64;
        let split = self.splits.iter().position(|split| split.hashes.contains(&point));
        split.expect("the last interval has no end")
    }
}

fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        let rule = "a split's name has letters, digits and underscores only";
        return Err(Error::options(format!("{rule}, unlike {name:?}")));
    }
    if name.eq_ignore_ascii_case("all") {
        let cause =
            format!("the datasets library reserves the name {name} for all splits together");
        return Err(Error::options(cause).with_cure("choose another, such as train"));
    }
    Ok(())
}

fn not_a_share(found: impl fmt::Debug) -> Error {
    let shares = "fractions such as 0.9 and 0.1, or whole numbers such as 80 and 20";
    Error::options(format!("expected {shares}, found {found:?}"))
}

impl FromStr for Splits {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if !text.contains([',', '=']) {
            return Self::new([(text.trim(), 1.0)]);
        }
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
        let are_fractions = self.whole == Share::ALL.0
            && self.splits.iter().any(|split| split.weight % Share::ALL.0 > 0);
        let item = |Split { name, weight, .. }: &Split| {
            let share: &dyn fmt::Display = if are_fractions { &Share(*weight) } else { weight };
            format!("{name}={share}")
        };
        f.pad(&self.splits.iter().map(item).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_give_exact_sizes_and_the_same_boards_however_they_are_written() {
        let splits = |text: &str| text.parse::<Splits>().unwrap();
        for (text, rows, sizes) in [
            ("test=1,train=1000000", 1_000_001, &[1_000_000, 1][..]),
            ("a=0.333333,b=0.333333,c=0.333333", 3_000_001, &[1_000_001, 1_000_000, 1_000_000]),
            ("train=0.9,none=0,test=0.1", 16, &[14, 0, 2]),
            ("hard", 7, &[7]),
        ] {
            assert_eq!(splits(text).sizes(rows), sizes);
            assert_eq!(splits(&splits(text).to_string()), splits(text));
        }
        let (whole, fractions) = (splits("test=20,train=80"), splits("train=0.8,test=0.2"));
        let boards = (0..1000u32).map(u32::to_le_bytes);
        assert!(boards.into_iter().all(|board| whole.assign(&board) == fractions.assign(&board)));
        for wrong in ["a=0", "a=8,b=0.5", "a=-1,b=2", "a,b", "a=nan", "a=inf", ""] {
            assert!(wrong.parse::<Splits>().is_err(), "{wrong}");
        }
    }
}
