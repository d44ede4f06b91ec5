//! The operations: options and boards in, typed columns out. Nothing here knows of files.

pub mod encode;
pub mod environment;
pub mod generate;
pub mod grade;
mod in_memory;
mod operation;
mod positions;
mod resources;
pub mod row_size;
pub mod schema;
mod scores;
pub mod show;
pub mod solve;
pub mod steps;
mod table;
mod tally;
#[cfg(test)]
mod tests;

pub(crate) use generate::{CorpusPlan, GenerateOptions, Generator};
pub use in_memory::TextColumn;
pub(crate) use operation::{Author, Cell, Claims, Input, Labelled, Operation, OutputRows, Task};
pub(crate) use positions::{Class, PositionMap, Scope, canonical_forms, classes_along, walk};
pub(crate) use resources::{ensure_memory, in_chunks, in_parallel};
pub use schema::{DataType, Field};
pub(crate) use scores::{Difficulty, Ending, Scores, Verdict};
pub(crate) use table::{Column, NULL};
pub use table::{ColumnValues, Table, Value};
pub(crate) use tally::{Status, Tally};
