//! The operations: options and boards in, typed columns out. Nothing here knows of files.

mod column;
pub mod encode;
pub mod environment;
pub mod generate;
pub mod grade;
mod in_memory;
mod labels;
mod operation;
pub(crate) mod positions;
pub(crate) mod resources;
pub mod row_size;
pub mod schema;
pub mod show;
pub mod solve;
pub mod steps;
mod table;
mod tally;
mod task;
#[cfg(test)]
mod tests;

pub(crate) use column::{Column, NULL};
pub use in_memory::TextColumn;
pub(crate) use labels::LabelColumns;
pub(crate) use operation::{Cell, Claims, Input, Labelled, MoreRows, Operation, OutputRows};
pub use schema::{DataType, Field};
pub use table::{ColumnValues, Table, Value};
pub(crate) use tally::{Status, Tally};
pub(crate) use task::Task;
