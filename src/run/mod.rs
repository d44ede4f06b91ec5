//! Operations from files to files: inputs, outputs, parts and checkpoints.

pub(crate) mod destination;
pub(crate) mod findings;
pub(crate) mod folder;
pub(crate) mod inputs;
mod job;
mod options;
pub(crate) mod settings;
mod shard;
mod summary;
mod tasks;

pub use crate::corpus::generate_files;
pub(crate) use destination::Destination;
#[cfg(feature = "cli")]
pub(crate) use inputs::detect_format;
pub use options::{CorpusFiles, Files, WriteOptions};
pub use shard::Shard;
pub use summary::Summary;
pub use tasks::{solve_files, steps_files, verify_files};
