//! The sets of tables that a user can choose between, and how each is built.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::builder::{self, Found};
use super::census::Census;
use super::file::TableWriter;
use super::links::Links;
use super::pattern::{Merge, Pattern};
use crate::platform::kernel::Kernel;

/// A set of tables for boards beyond 20 moves. All give the same answers; larger ones are faster.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Tier {
    /// 0.3 GiB, built in seconds
    Small,
    /// 1.2 GiB, built within a minute
    Large,
    /// 8.8 GiB, built in minutes with 18 GiB of memory
    Complete,
}

/// The most tables that a tier has.
pub(super) const MOST_TABLES: usize = 3;

impl Tier {
    pub(crate) const ALL: [Self; 3] = [Self::Small, Self::Large, Self::Complete];

    /// The tier's merged puzzles, in the order of its file.
    pub(super) fn patterns(self) -> Vec<Pattern> {
        const TWOS_AS_ONES: Merge = Merge([0, 1, 1, 3, 4, 5]);
        const THREES_AS_TWOS: Merge = Merge([0, 1, 2, 2, 4, 5]);
        const FIVES_AS_FOURS: Merge = Merge([0, 1, 2, 3, 4, 4]);
        let merges: &[Merge] = match self {
            Self::Small => &[THREES_AS_TWOS, FIVES_AS_FOURS],
            Self::Large => &[TWOS_AS_ONES, THREES_AS_TWOS, FIVES_AS_FOURS],
            Self::Complete => &[Merge::NOTHING],
        };
        merges.iter().copied().map(Pattern::new).collect()
    }

    /// The size of the file and the memory that building it takes, a little rounded up.
    pub(crate) fn needs(self) -> (u64, u64) {
        let sizes: Vec<u64> =
            self.patterns().iter().map(|pattern| pattern.bytes() as u64).collect();
        let extras = if self == Self::Complete { 96 << 20 } else { 1 << 20 };
        (
            sizes.iter().sum::<u64>() + extras,
            2 * sizes.iter().max().unwrap_or(&0) + 2 * extras + (64 << 20),
        )
    }

    /// Builds the tables on the current thread pool, telling `on_progress` the thousandths done.
    pub(super) fn build(
        self,
        kernel: Kernel,
        out: &mut TableWriter<impl io::Write>,
        on_progress: &(dyn Fn(u64) + Sync),
    ) -> io::Result<()> {
        on_progress(0);
        let (patterns, links) = (self.patterns(), Links::new());
        let census = (self == Self::Complete).then(Census::new);
        // A block costs the same at every level that finds something in it, and about so many do.
        const BUSY_LEVELS: u64 = 16;
        let total: u64 = patterns.iter().map(|pattern| pattern.bytes() as u64 * BUSY_LEVELS).sum();
        let done = AtomicU64::new(0);
        let on_found = |found: Found<'_>| {
            census.iter().for_each(|census| census.record(&found));
            let work = size_of_val(found.words) as u64;
            let before = done.fetch_add(work, Relaxed);
            let [before, after] =
                [before, before + work].map(|done| (1000 * done / total).min(990));
            if after > before {
                on_progress(after);
            }
        };
        for pattern in &patterns {
            out.append(&builder::build(pattern, &links, kernel, &on_found)?)?;
        }
        census.map_or(Ok(()), |census| out.append(&census.into_bytes()))
    }
}
