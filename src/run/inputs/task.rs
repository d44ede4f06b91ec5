//! How each operation prepares itself for an input, from that input's layout.

use std::sync::Arc;

use super::Run;
use super::judging::Judging;
use crate::formats::reading::InputTable;
use crate::formats::{ColumnRef, Layout};
use crate::ops::grade::VerifyOptions;
use crate::ops::solve::SolveOptions;
use crate::ops::steps::StepsOptions;
use crate::ops::{Claims, Column, Input, Operation, Task};
use crate::puzzles::{BulkPuzzle, PuzzleChoice};
use crate::runtime::Result;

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
        let (run, file) = (input.run, &input.run.listing.files[input.number]);
        let mut judging = Judging::new(self, run.files, (file, input.layout), &*input.puzzle)?;
        if let Some(first) = run.first.as_ref().and_then(|first| first.task.judging.as_ref()) {
            judging.follow(&first.options)?;
        }
        Ok((judging.options.operation(input.puzzle), Some(judging)))
    }
}

impl FileTask for StepsOptions {
    fn prepare(&self, input: TaskInput<'_>) -> Result<(Box<dyn Operation>, Option<Judging>)> {
        Ok(match input.run.splits.later_split(input.number) {
            Some(split) => (self.operation_on(input.puzzle, split), None),
            None => (self.operation(input.puzzle), None),
        })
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
