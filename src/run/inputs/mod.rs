//! The inputs of a run: finding them, detecting their layouts, and setting each up for the workers.

mod boards;
mod classify;
mod judging;
mod labelling;
mod listing;
mod mapping;
mod matching;
mod opening;
pub(crate) mod partitions;
mod setup;
mod sizes;
pub(crate) mod splits;
mod tables;

pub(crate) use labelling::InputOperation;
pub(crate) use listing::Listing;
pub(crate) use mapping::OutputMapping;
pub(crate) use opening::InputFile;
#[cfg(feature = "cli")]
pub(crate) use opening::detect_format;
pub(crate) use setup::Setup;
