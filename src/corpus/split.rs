//! Assigns boards to splits by a hash of their canonical spelling, and by nothing else.

use std::fmt;
use std::str::FromStr;

use super::plan::WHOLE;

/// Names and shares. They are sorted by name, so the order in which they were given is no matter.
#[derive(Clone, Debug)]
pub struct Splits(Vec<(String, u64)>);

impl Splits {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| &name[..])
    }

    /// The number of the split that takes this canonical board.
    pub fn assign(&self, canonical: &[u8]) -> usize {
        let mut point =
            ((u128::from(xxhash_rust::xxh3::xxh3_64(canonical)) * u128::from(WHOLE)) >> 64) as u64;
        let holds_point = |(_, share): &(String, u64)| {
            point.checked_sub(*share).map(|beyond| point = beyond).is_none()
        };
        self.0.iter().position(holds_point).unwrap_or(self.0.len() - 1)
    }
}

/// Reads a fraction from 0 to 1 as billionths.
pub fn parse_share(text: &str) -> Result<u64, String> {
    let fraction =
        text.trim().parse::<f64>().ok().filter(|fraction| (0.0..=1.0).contains(fraction));
    fraction
        .map(|fraction| (fraction * WHOLE as f64).round() as u64)
        .ok_or(format!("expected a fraction from 0 to 1, such as 0.1, found {text:?}"))
}

pub fn fraction(share: u64) -> f64 {
    share as f64 / WHOLE as f64
}

impl FromStr for Splits {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let split = |part: &str| {
            let (name, share) = part
                .trim()
                .split_once('=')
                .ok_or("expected names and shares such as train=0.9,test=0.1")?;
            if name.is_empty()
                || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            {
                return Err(format!(
                    "a split's name has letters, digits and underscores only, unlike {name:?}"
                ));
            }
            Ok((name.to_string(), parse_share(share)?))
        };
        let mut splits = text.split(',').map(split).collect::<Result<Vec<_>, String>>()?;
        splits.sort_by_key(|(name, _)| name.to_ascii_lowercase());
        if let Some(pair) =
            splits.windows(2).find(|pair| pair[0].0.eq_ignore_ascii_case(&pair[1].0))
        {
            return Err(format!("the split {} is named twice", pair[1].0));
        }
        let total: u64 = splits.iter().map(|(_, share)| share).sum();
        if total.abs_diff(WHOLE) > WHOLE / 100_000 {
            return Err(format!("the shares add up to {}, and must add up to 1", fraction(total)));
        }
        Ok(Self(splits))
    }
}

impl fmt::Display for Splits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> =
            self.0.iter().map(|(name, share)| format!("{name}={}", fraction(*share))).collect();
        f.write_str(&parts.join(","))
    }
}
