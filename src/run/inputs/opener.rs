//! Opens the inputs of a run, each with all its columns: late keys and partitions too.

use std::collections::HashMap;
use std::sync::Mutex;

use super::{InputFile, partitions};
use crate::formats::reading::{InputTable, KeySurvey};
use crate::formats::{ColumnTypes, Format, JsonType, Layout, ReadOptions};
use crate::puzzles::Puzzles;
use crate::runtime::{Result, Runtime, lock};

pub struct Opener<'a> {
    runtime: &'a Runtime,
    options: &'a ReadOptions,
    puzzles: Puzzles,
    /// `None` if each result has the format that its input's name or content gives.
    output: Option<Format>,
    /// Inputs that were opened for their columns, and wait to be read.
    waiting: Mutex<HashMap<usize, InputTable>>,
    /// What it took a pass over a whole file to find.
    surveys: Mutex<HashMap<usize, KeySurvey>>,
}

impl<'a> Opener<'a> {
    pub fn new(
        runtime: &'a Runtime,
        options: &'a ReadOptions,
        puzzles: Puzzles,
        output: Option<Format>,
    ) -> Self {
        let (waiting, surveys) = Default::default();
        Self { runtime, options, puzzles, output, waiting, surveys }
    }

    pub fn open(&self, number: usize, file: &InputFile) -> Result<InputTable> {
        if let Some(table) = lock(&self.waiting).remove(&number) {
            return Ok(table);
        }
        let mut table = file.open(self.runtime, self.options, &self.puzzles)?;
        let InputTable { opened, layout, reader } = &mut table;
        let output = self.output.or_else(|| Format::of_name(&file.relative));
        let has_types = output.is_some_and(|format| !format.is_text());
        let mut types = Vec::new();
        if self.needs_all_keys(layout, output) {
            let known = lock(&self.surveys).get(&number).cloned();
            let survey = match known {
                Some(survey) => survey,
                None => reader.survey_keys(self.runtime, opened, layout, has_types)?,
            };
            survey.late_keys.iter().for_each(|key| layout.add_late_column(key.clone()));
            types.clone_from(&survey.types);
            lock(&self.surveys).insert(number, survey);
        }
        if !layout.is_empty() {
            for partition in partitions::of(file) {
                layout.add_partition(partition.key, partition.value);
            }
        }
        if has_types && !types.is_empty() {
            // A line that is no object leaves its text in the board column.
            types[layout.board.index] = JsonType::Text;
            layout.defaults.iter().for_each(|&(column, _)| types[column] = JsonType::Text);
            layout.columns.types = ColumnTypes::Json(types);
        }
        Ok(table)
    }

    /// Keeps an open input for the next call of [`Self::open`].
    pub fn put_back(&self, number: usize, table: InputTable) {
        lock(&self.waiting).insert(number, table);
    }

    /// Whether all of the input's keys must be known before its first row: because its output has
    /// fixed columns, or because a flag names a key that the first rows lack.
    fn needs_all_keys(&self, layout: &Layout, output: Option<Format>) -> bool {
        let ReadOptions { size_column, solution_column, moves_column, .. } = self.options;
        let mut named = [size_column, solution_column, moves_column].into_iter().flatten();
        layout.format.has_keys_in_rows()
            && !layout.access.is_line_buffered
            && (output.is_some_and(|format| !format.has_keys_in_rows())
                || named.any(|selector| layout.columns.find(selector).is_err()))
    }
}
