//! The operations: options and boards in, typed columns out. Nothing here knows of files.

pub mod encode;
pub mod environment;
pub mod generate;
pub mod grade;
mod in_memory;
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
#[cfg(test)]
mod tests;

pub use in_memory::TextColumn;
pub(crate) use operation::{Cell, Claims, Input, Labelled, Operation, OutputRows, Task};
pub use schema::{DataType, Field};
pub(crate) use table::{Column, NULL};
pub use table::{ColumnValues, Table, Value};
pub(crate) use tally::{Status, Tally};
