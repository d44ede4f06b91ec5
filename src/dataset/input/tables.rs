//! Opens the inputs of a run, each with all its columns: late keys and partitions too.

use std::collections::HashMap;
use std::sync::Mutex;

use super::{InputFile, partitions};
use crate::builtin::Puzzles;
use crate::formats::reading::InputTable;
use crate::formats::{Format, ReadOptions};
use crate::runtime::{Result, Runtime, lock};

#[derive(Default)]
pub struct InputTables {
    /// Inputs that were opened for their columns, and wait to be read.
    waiting: Mutex<HashMap<usize, InputTable>>,
    /// The columns that it took a pass over a whole file to find.
    late_columns: Mutex<HashMap<usize, Vec<Vec<u8>>>>,
}

/// What an input is opened with.
#[derive(Clone, Copy)]
pub struct Opener<'a> {
    pub runtime: &'a Runtime,
    pub options: &'a ReadOptions,
    pub puzzles: &'a Puzzles,
    /// `None` if each result has the format that its input's name or content gives.
    pub output: Option<Format>,
}

impl Opener<'_> {
    /// Whether the file's output has fixed columns, so that all must be known before the first row.
    fn needs_all_columns(&self, file: &InputFile) -> bool {
        let output = self.output.or_else(|| Format::of_name(&file.relative));
        !self.options.line_buffered && output.is_some_and(|format| !format.has_keys_in_rows())
    }
}

impl InputTables {
    pub fn open(&self, number: usize, file: &InputFile, opener: Opener<'_>) -> Result<InputTable> {
        if let Some(table) = lock(&self.waiting).remove(&number) {
            return Ok(table);
        }
        let mut table = file.open(opener.runtime, opener.options, opener.puzzles)?;
        if opener.needs_all_columns(file) {
            let known = lock(&self.late_columns).get(&number).cloned();
            let late = known.map_or_else(
                || table.reader.late_columns(opener.runtime, &table.opened, &table.layout),
                Ok,
            )?;
            late.iter().for_each(|name| table.layout.add_late_column(name.clone()));
            lock(&self.late_columns).insert(number, late);
        }
        for partition in partitions::of(file) {
            // Some programs write the column into the files too.
            let name = String::from_utf8_lossy(&partition.key);
            if !table.layout.is_empty() && table.layout.columns.called(&name).is_empty() {
                table.layout.add_constant(partition.key, partition.value);
            }
        }
        Ok(table)
    }

    /// Keeps an open input for the next call of [`Self::open`].
    pub fn put_back(&self, number: usize, table: InputTable) {
        lock(&self.waiting).insert(number, table);
    }
}
