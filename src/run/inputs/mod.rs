//! The inputs of a run, and what they all share: the options, the puzzle and any one output.
//! Each operation prepares itself for an input from that input's layout.

mod columns;
mod file;
mod judging;
mod listing;
pub(crate) mod partitions;
mod sizes;
pub(crate) mod splits;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Destination, Files, Settings};
use crate::formats::{
    ColumnRef, ColumnTypes, Format, InputTable, JsonType, KeySurvey, Layout, Quoting, ReadOptions,
};
use crate::ops::grade::VerifyOptions;
use crate::ops::solve::SolveOptions;
use crate::ops::steps::{Stepper, StepsOptions};
use crate::ops::{Claims, Column, Input, Operation, Task};
use crate::puzzles::{BulkPuzzle, NO_LIMIT, PuzzleChoice, Puzzles};
use crate::runtime::{Error, ErrorKind, Result, Runtime, lock};
pub(crate) use columns::Projection;
use columns::SharedOutput;
pub(crate) use file::InputFile;
use judging::Judging;
pub(crate) use listing::Listing;
pub(crate) use sizes::SizeColumns;
use splits::InputSplits;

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
    /// Inputs that were opened for their columns, and wait to be read.
    waiting: Mutex<HashMap<usize, InputTable>>,
    /// What it took a pass over a whole file to find.
    surveys: Mutex<HashMap<usize, KeySurvey>>,
}

/// The first input that has a header or a row.
pub struct FirstInput {
    /// Without its sample.
    pub layout: Layout,
    /// Whether it has neither, because no input has.
    pub is_empty: bool,
    /// Every input gets the columns that this adds, and its puzzle if it has no board to go by.
    pub task: PreparedTask,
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

    /// Whether a bad input may be another shard's, so that this one goes on without its columns.
    fn passes_over(&self, error: &Error) -> bool {
        // One table with a narrower header than the other shards' would pass for whole. A folder
        // gets no `_SUCCESS` until the shard that has the bad input has run.
        let shares_folder = self.files.shard.is_some() && self.destination.folder().is_some();
        let has_whole_files = !self.listing.names_one_file && !self.listing.has_pipe;
        shares_folder && has_whole_files && error.kind() == ErrorKind::Input
    }

    fn inspect(&self, input: usize) -> Result<FirstInput> {
        let table = self.open(input)?;
        let (task, is_empty) = (PreparedTask::new(self, input, &table)?, table.layout.is_empty());
        let mut layout = table.layout.clone();
        layout.sample = Vec::new();
        self.close(input, table, !is_empty);
        Ok(FirstInput { layout, is_empty, task })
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
        let mut types = Vec::<JsonType>::new();
        if self.needs_all_keys(layout, output) {
            let known = lock(&self.surveys).get(&input).cloned();
            let read = || reader.survey_keys(opened, layout, has_types);
            let survey = known.map_or_else(read, Ok)?;
            survey.late.keys().for_each(|key| layout.add_late_column(key.clone()));
            types.extend(survey.types.iter().chain(survey.late.values()));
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

    /// What was detected in the first input, under the names of the options that would say the same.
    pub fn detected_settings(&self) -> Settings {
        let (FirstInput { layout, task, .. }, mut settings) = (self.first(), Settings::default());
        settings.set("puzzle", task.choice);
        match self.task.max_moves().resolve(task.puzzle.contest_limit()) {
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

/// A task that runs on files.
pub trait FileTask: Task {
    /// The operation on one input and, if it judges claims, how it does.
    fn prepare(&self, input: TaskInput<'_>) -> Result<(Box<dyn Operation>, Option<Judging>)> {
        Ok((self.operation(input.puzzle), None))
    }

    fn split_policy(&self) -> SplitPolicy {
        SplitPolicy::Ignore
    }
}

/// What a task does with inputs that are the splits of a corpus.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SplitPolicy {
    /// They are files like any other.
    Ignore,
    /// Their results become one data set.
    Overlap,
    /// The same, and each split leaves out the positions that an earlier one has.
    Separate,
}

/// What a task is shown of one input.
pub struct TaskInput<'a> {
    run: &'a Run<'a>,
    number: usize,
    layout: &'a Layout,
    puzzle: Arc<dyn BulkPuzzle>,
}

impl FileTask for SolveOptions {}

impl FileTask for VerifyOptions {
    fn prepare(&self, input: TaskInput<'_>) -> Result<(Box<dyn Operation>, Option<Judging>)> {
        let mut judging = Judging::new(self, &input)?;
        if let Some(first) = input.run.first.as_ref().and_then(|first| first.task.judging.as_ref())
        {
            judging.follow(&first.options)?;
        }
        Ok((judging.options.operation(input.puzzle), Some(judging)))
    }
}

impl FileTask for StepsOptions {
    fn prepare(&self, input: TaskInput<'_>) -> Result<(Box<dyn Operation>, Option<Judging>)> {
        let later_split = input.run.splits.later_split(input.number);
        Ok((Box::new(Stepper { puzzle: input.puzzle, limit: self.max_moves, later_split }), None))
    }

    fn split_policy(&self) -> SplitPolicy {
        if self.overlap { SplitPolicy::Overlap } else { SplitPolicy::Separate }
    }
}

/// What is done to the rows of one input.
pub struct PreparedTask {
    pub choice: PuzzleChoice,
    /// Whether an option or the input's own boards gave that choice.
    pub is_detected: bool,
    pub puzzle: Arc<dyn BulkPuzzle>,
    pub operation: Box<dyn Operation>,
    /// [`Operation::is_slow`] for the first boards.
    pub is_slow: bool,
    /// `None` unless the operation judges what the rows claim.
    pub judging: Option<Judging>,
}

impl PreparedTask {
    pub fn new(run: &Run<'_>, number: usize, table: &InputTable) -> Result<Self> {
        let (layout, puzzles) = (&table.layout, &run.puzzles);
        let detected = layout.with_first_boards(|boards| puzzles.detect(boards));
        let known = detected.or(run.first.as_ref().map(|first| first.task.choice));
        let guess = || layout.with_first_boards(|boards| puzzles.choose(boards));
        let choice = known.unwrap_or_else(guess);
        let puzzle = puzzles.get(choice);
        let input = TaskInput { run, number, layout, puzzle: Arc::clone(&puzzle) };
        let prepared = run.task.prepare(input);
        let (operation, judging) = prepared.map_err(|error| error.at(&table.opened.name))?;
        let is_slow = layout.with_first_boards(|boards| operation.is_slow(boards));
        Ok(Self { choice, is_detected: detected.is_some(), puzzle, operation, is_slow, judging })
    }

    /// The columns that are judged.
    pub fn claims(&self) -> &Claims<ColumnRef> {
        self.judging.as_ref().map_or(&Claims::NONE, |judging| &judging.claims)
    }

    /// The columns that `verify` reads but does not judge.
    pub fn other_columns(&self) -> impl Iterator<Item = usize> {
        let others = self.judging.iter().flat_map(|judging| &judging.options.plan.others);
        others.map(|other| other.index)
    }

    /// The column whose values are counted apart.
    pub fn group(&self) -> Option<&ColumnRef> {
        self.judging.as_ref()?.group.as_ref()
    }

    /// The columns whose cells it reads, besides the boards.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let named = self.claims().iter().map(|(_, column)| column).chain(self.group());
        named.map(|column| column.index).chain(self.other_columns())
    }

    pub fn adds_long_text(&self) -> bool {
        self.operation.fields().iter().any(|field| field.may_be_long())
    }

    /// About how many bytes the operation adds to a row, if these are the first boards.
    pub fn added_row_bytes(&self, boards: &[&[u8]]) -> Result<usize> {
        if self.is_slow || !self.adds_long_text() {
            return Ok(0);
        }
        let columns = self.operation.apply(&Input::of_boards(boards))?.columns;
        Ok(columns.iter().map(Column::bytes).sum::<usize>() / boards.len().max(1))
    }
}
