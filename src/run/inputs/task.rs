//! How each operation prepares itself for an input, from that input's layout.

use std::sync::Arc;

use super::InputFile;
use super::judging::Judging;
use crate::formats::{ColumnRef, Layout};
use crate::ops::grade::VerifyOptions;
use crate::ops::solve::SolveOptions;
use crate::ops::steps::{LaterSplit, StepsOptions};
use crate::ops::{Claims, Column, Input, Operation, Task};
use crate::puzzles::PuzzleChoice;
use crate::puzzles::interface::BulkPuzzle;
use crate::run::Files;
use crate::runtime::Result;

/// A task that runs on files.
pub trait FileTask: Task {
    fn prepare(&self, input: TaskInput<'_>) -> Result<PreparedTask> {
        Ok(PreparedTask::new(self.operation(Arc::clone(&input.puzzle)), input))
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
    pub files: &'a Files,
    pub file: &'a InputFile,
    pub layout: &'a Layout,
    pub choice: PuzzleChoice,
    pub puzzle: Arc<dyn BulkPuzzle>,
    /// How the run's first input is judged, once that is settled.
    pub first: Option<&'a Judging>,
    pub later_split: Option<LaterSplit>,
}

/// What is done to the rows of one input.
pub struct PreparedTask {
    pub choice: PuzzleChoice,
    pub puzzle: Arc<dyn BulkPuzzle>,
    pub operation: Box<dyn Operation + Send>,
    /// [`Operation::is_slow`] for the first boards.
    pub is_slow: bool,
    /// `None` unless the operation judges what the rows claim.
    pub judging: Option<Judging>,
}

impl FileTask for SolveOptions {}

impl FileTask for VerifyOptions {
    fn prepare(&self, input: TaskInput<'_>) -> Result<PreparedTask> {
        let mut judging =
            Judging::new(self, input.files, (input.file, input.layout), &*input.puzzle)?;
        if let Some(first) = input.first {
            judging.follow(&first.options)?;
        }
        let operation = judging.options.operation(Arc::clone(&input.puzzle));
        Ok(PreparedTask { judging: Some(judging), ..PreparedTask::new(operation, input) })
    }
}

impl FileTask for StepsOptions {
    fn prepare(&self, mut input: TaskInput<'_>) -> Result<PreparedTask> {
        let operation = match input.later_split.take() {
            Some(split) => self.operation_on(Arc::clone(&input.puzzle), split),
            None => self.operation(Arc::clone(&input.puzzle)),
        };
        Ok(PreparedTask::new(operation, input))
    }

    fn split_policy(&self) -> SplitPolicy {
        if self.overlap { SplitPolicy::Overlap } else { SplitPolicy::Separate }
    }
}

impl PreparedTask {
    fn new(operation: Box<dyn Operation + Send>, input: TaskInput<'_>) -> Self {
        let is_slow = input.layout.with_first_boards(|boards| operation.is_slow(boards));
        Self { choice: input.choice, puzzle: input.puzzle, operation, is_slow, judging: None }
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
