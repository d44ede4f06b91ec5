//! The inputs of a run: finding them, detecting their layouts, and setting each up for the workers.

mod boards;
mod classify;
mod judging;
mod labelling;
mod listing;
mod mapping;
mod matching;
mod opening;
pub(super) mod partitions;
mod setup;
mod sizes;
mod splits;
mod tables;

pub(super) use labelling::InputOperation;
pub(super) use listing::Listing;
pub(super) use mapping::OutputMapping;
pub(super) use opening::InputFile;
#[cfg(feature = "cli")]
pub(crate) use opening::detect_format;
pub(super) use setup::{Setup, SharedOutput};
pub(super) use splits::corpora_of;
