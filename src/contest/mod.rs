//! Programming contests: the judges' formats, and running other people's solvers.

#[cfg(feature = "cli")]
pub(crate) mod external;
pub(crate) mod formats;

pub use formats::Judge;
