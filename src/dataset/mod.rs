//! Operations from files to files: inputs, outputs, parts and checkpoints.

mod corpus;
mod destination;
pub(crate) mod findings;
mod folder;
mod input;
mod manifest;
mod options;
mod run;
mod settings;
mod shard;
mod summary;
mod tasks;

pub use corpus::generate_files;
pub(crate) use destination::Destination;
#[cfg(feature = "cli")]
pub(crate) use input::detect_format;
pub use options::{CorpusFiles, Files, WriteOptions};
pub use shard::Shard;
pub use summary::Summary;
pub use tasks::{solve_files, steps_files, verify_files};
