//! Operations from files to files: inputs, outputs, parts and checkpoints.

mod corpus;
mod checkpoint;
mod destination;
mod files;
pub(crate) mod findings;
mod input;
mod run;
mod tasks;
mod folder;
mod output;
mod ownership;
pub(crate) mod paths;
mod shard;
mod summary;
mod table_writer;

pub use corpus::{CorpusFiles, generate_files};
pub use destination::WriteOptions;
pub(crate) use destination::{Destination, FileType};
pub(crate) use folder::Folder;
pub(crate) use output::{Output, open_locked};
pub use files::Files;
pub use tasks::{solve_files, verify_files};
pub use shard::Shard;
pub use summary::Summary;
pub(crate) use table_writer::TableWriter;
