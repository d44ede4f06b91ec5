//! The inputs of a run: finding them, detecting their layouts, and setting each up for the workers.

mod claims;
mod detected;
mod listing;
mod matching;
mod prepared;
mod setup;

pub(super) use claims::ClaimSource;
#[cfg(feature = "cli")]
pub(crate) use detected::detect_format;
pub(super) use detected::{Body, Detected};
pub(super) use listing::{InputFile, Listing};
pub(super) use prepared::{PreparedInput, Splitter};
pub(super) use setup::Setup;
