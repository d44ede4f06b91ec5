//! Operations from files to files: inputs, outputs, parts and checkpoints.

pub(crate) mod destination;
pub(crate) mod findings;
pub(crate) mod folder;
mod generate;
pub(crate) mod inputs;
mod job;
mod options;
pub(crate) mod settings;
mod shard;
mod summary;
mod tasks;

pub(crate) use destination::Destination;
pub use generate::generate_files;
#[cfg(feature = "cli")]
pub(crate) use inputs::detect_format;
pub use options::{CorpusFiles, Files, WriteOptions};
pub use shard::Shard;
pub use summary::Summary;
pub use tasks::{solve_files, steps_files, verify_files};
