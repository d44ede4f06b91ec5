//! The sets of tables that a user can choose between.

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
    /// 0.4 GiB, built in seconds
    Small,
    /// 1.3 GiB, built within a minute
    Large,
    /// 11 GiB, built in minutes with 18 GiB of memory
    Complete,
}

impl Tier {
    pub(crate) const ALL: [Self; 3] = [Self::Small, Self::Large, Self::Complete];
}
