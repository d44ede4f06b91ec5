//! The inputs of a run, and what they all share: the options, the puzzle and any one output.

mod columns;
mod file;
mod judging;
mod listing;
pub(crate) mod partitions;
mod sizes;
pub(crate) mod splits;
mod task;

use std::collections::HashMap;
use std::sync::Mutex;

use super::{Destination, Files, Settings};
use crate::formats::columns::Columns;
use crate::formats::reading::{InputTable, KeySurvey};
use crate::formats::{Access, ColumnTypes, Format, JsonType, Layout, Quoting, ReadOptions};
use crate::puzzles::{NO_LIMIT, PuzzleChoice, Puzzles};
use crate::runtime::{Error, ErrorKind, Result, Runtime, lock};
pub(crate) use columns::Projection;
use columns::{SharedOutput, mirrored_columns};
pub(crate) use file::{InputFile, detect_format};
pub(crate) use listing::Listing;
pub(crate) use sizes::SizeColumns;
use splits::InputSplits;
pub(crate) use task::{FileTask, PreparedTask, SplitPolicy};

/// A run whose inputs are listed, and whose columns are known.
pub struct Run<'a> {
    pub runtime: &'a Runtime,
    pub files: &'a Files,
    pub task: &'a dyn FileTask,
    pub puzzles: Puzzles,
    pub listing: Listing,
    pub destination: Destination<'a>,
    pub splits: InputSplits,
    /// `None` if each input has a result of its own.
    pub shared_output: Option<SharedOutput>,
    /// `None` only while it is being looked for.
    first: Option<FirstInput>,
    /// `None` if each result has the format that its input's name or content gives.
    output_format: Option<Format>,
    /// Whether a bad input may be another shard's, so that this one goes on without its columns.
    may_pass_over: bool,
    /// Inputs that were opened for their columns, and wait to be read.
    waiting: Mutex<HashMap<usize, InputTable>>,
    /// What it took a pass over a whole file to find.
    surveys: Mutex<HashMap<usize, KeySurvey>>,
}

/// The first input that has a header or a row.
pub struct FirstInput {
    pub columns: Columns,
    mirrored_columns: Columns,
    /// Whether it has neither, because no input has.
    pub is_empty: bool,
    pub format: Format,
    pub access: Access,
    /// Every input gets the columns that this adds, and its puzzle if it has no board to go by.
    pub task: PreparedTask,
    /// What was detected, under the names of the options that would say the same.
    pub detected: Settings,
}

impl<'a> Run<'a> {
    pub fn new(
        runtime: &'a Runtime,
        files: &'a Files,
        task: &'a dyn FileTask,
        puzzles: Puzzles,
        listing: Listing,
        destination: Destination<'a>,
    ) -> Result<Self> {
        let given = files.write.format;
        let mut run = Self {
            output_format: match destination {
                Destination::Table { file_type, .. } => Some(file_type.format),
                Destination::Parts { .. } => given.or_else(|| common_format(&listing.files)),
                Destination::Mirrored(_) => listing.result_type.map(|all| all.format).or(given),
            },
            // One table with a narrower header than the other shards' would pass for whole. A folder
            // gets no `_SUCCESS` until the shard that has the bad input has run.
            may_pass_over: files.shard.is_some()
                && destination.folder().is_some()
                && !listing.names_one_file
                && listing.has_no_pipe(),
            runtime,
            files,
            task,
            puzzles,
            listing,
            destination,
            splits: InputSplits::default(),
            shared_output: None,
            first: None,
            waiting: Mutex::default(),
            surveys: Mutex::default(),
        };
        run.first = Some(run.find_first()?);
        run.splits = InputSplits::find(task, &run.listing)?;
        run.check_added_columns()?;
        run.shared_output = run.join_inputs()?;
        Ok(run)
    }

    pub fn first(&self) -> &FirstInput {
        self.first.as_ref().expect("the constructor has found it")
    }

    fn find_first(&self) -> Result<FirstInput> {
        let (mut empty, mut faults) = (None, Vec::new());
        for input in 0..self.listing.files.len() {
            match self.inspect(input) {
                Ok(found) if !found.is_empty => return Ok(found),
                Ok(found) => empty = empty.or(Some(found)),
                Err(error) if self.listing.goes_on_after(&error) => faults.push(error),
                Err(error) if self.passes_over(&error) => faults.push(error),
                Err(error) => return Err(error),
            }
        }
        empty.ok_or_else(|| self.listing.failure(self.runtime, faults))
    }

    fn passes_over(&self, error: &Error) -> bool {
        self.may_pass_over && error.kind() == ErrorKind::Input
    }

    fn inspect(&self, input: usize) -> Result<FirstInput> {
        let table = self.open(input)?;
        let (layout, task) = (&table.layout, PreparedTask::new(self, input, &table)?);
        let first = FirstInput {
            columns: layout.columns.clone(),
            mirrored_columns: mirrored_columns(layout),
            is_empty: layout.is_empty(),
            format: layout.format,
            access: layout.access,
            detected: self.detected_settings(layout, &task),
            task,
        };
        self.close(input, table, !first.is_empty);
        Ok(first)
    }

    /// Opens an input with all its columns: late keys and partitions too.
    pub fn open(&self, input: usize) -> Result<InputTable> {
        if let Some(table) = lock(&self.waiting).remove(&input) {
            return Ok(table);
        }
        let file = &self.listing.files[input];
        let mut table = file.open(self.runtime, &self.files.read, &self.puzzles)?;
        let InputTable { opened, layout, reader } = &mut table;
        let output = self.output_format.or_else(|| Format::of_name(&file.relative));
        let has_types = output.is_some_and(|format| !format.is_text());
        let mut types = Vec::new();
        if self.needs_all_keys(layout, output) {
            let known = lock(&self.surveys).get(&input).cloned();
            let survey = match known {
                Some(survey) => survey,
                None => reader.survey_keys(self.runtime, opened, layout, has_types)?,
            };
            survey.late_keys.iter().for_each(|key| layout.add_late_column(key.clone()));
            types.clone_from(&survey.types);
            lock(&self.surveys).insert(input, survey);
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

    /// Closes an input that has yet to be read, unless it `is_next` or cannot be opened again.
    fn close(&self, input: usize, table: InputTable, is_next: bool) {
        if is_next || self.listing.files[input].version.is_none() {
            lock(&self.waiting).insert(input, table);
        }
    }

    /// Whether all of the input's keys must be known before its first row: because its output has
    /// fixed columns, or because a flag names a key that the first rows lack.
    fn needs_all_keys(&self, layout: &Layout, output: Option<Format>) -> bool {
        let ReadOptions { size_column, solution_column, moves_column, .. } = &self.files.read;
        let mut named = [size_column, solution_column, moves_column].into_iter().flatten();
        layout.format.has_keys_in_rows()
            && !layout.access.is_line_buffered
            && (output.is_some_and(|format| !format.has_keys_in_rows())
                || named.any(|selector| layout.columns.find(selector).is_err()))
    }

    /// The options that were given, as far as they shape the rows.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::of(self.files);
        settings.extend(Settings::of(self.task));
        settings.set("operation", self.task.stage());
        settings.set("report", self.files.reports().next().is_some());
        if let Some(shared) = &self.shared_output {
            settings.set("format", shared.file_type.format);
        }
        settings
    }

    fn detected_settings(&self, layout: &Layout, task: &PreparedTask) -> Settings {
        let mut settings = Settings::default();
        settings.set("puzzle", task.choice);
        match self.task.max_moves().resolve(task.puzzle.default_limit()) {
            // Each of them may have a limit of its own.
            _ if task.choice == PuzzleChoice::Mixed => {}
            NO_LIMIT => settings.set("max_moves", "none"),
            limit => settings.set("max_moves", limit),
        }
        settings.set("column", &layout.board);
        settings.set("delimiter", layout.delimiter.as_slice().escape_ascii());
        settings.set("no_header", !layout.has_header);
        settings.set("skip_lines", layout.lines_before);
        if let Some(quoting) = layout.quoting.filter(|&quoting| quoting != Quoting::Csv) {
            settings.set("quoting", quoting);
        }
        for (claim, column) in task.claims().iter() {
            settings.set(&format!("{claim}_column"), column);
        }
        if let Some(judging) = &task.judging {
            settings.set("extract", judging.options.extract);
            settings.set("samples", judging.options.samples);
        }
        settings
    }
}

/// The format that the inputs' names give, or the default if they differ.
fn common_format(files: &[InputFile]) -> Option<Format> {
    let mut named = files.iter().filter_map(|file| Format::of_name(&file.relative));
    let format = named.next()?;
    Some(if named.all(|other| other == format) { format } else { Format::default() })
}
