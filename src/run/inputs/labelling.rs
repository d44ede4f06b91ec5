//! What is done to the rows of one input: its puzzle, the operation, and the columns that it reads.

use std::sync::Arc;

use super::Setup;
use super::judging::Judging;
use super::sizes::SizeColumns;
use crate::formats::{ColumnRef, Layout};
use crate::ops::{Claims, Column, Input, Operation, Task};
use crate::puzzles::PuzzleChoice;
use crate::puzzles::interface::BulkPuzzle;
use crate::runtime::{Message, Result};

pub struct InputOperation {
    pub choice: PuzzleChoice,
    pub puzzle: Arc<dyn BulkPuzzle>,
    pub operation: Box<dyn Operation + Send>,
    pub board: ColumnRef,
    pub size: Option<SizeColumns>,
    pub claims: Claims<ColumnRef>,
    /// The other columns that `verify` reads.
    pub others: Vec<ColumnRef>,
    pub group: Option<ColumnRef>,
    /// What to tell the user about these choices.
    pub note: Option<Message>,
}

impl InputOperation {
    pub fn new(setup: &Setup<'_>, input: usize, layout: &Layout) -> Result<Self> {
        let file = &setup.listing.files[input];
        let options = &setup.files.read;
        let detected = layout.with_first_boards(|boards| setup.puzzles.detect(boards));
        let choice = detected.unwrap_or(setup.first.puzzle);
        let puzzle = setup.puzzles.get(choice);
        let (mut claims, mut others, mut group) = (Claims::NONE, Vec::new(), None);
        let operation =
            if let Some((given, first)) = setup.task.as_verify().zip(setup.first.verify.as_ref()) {
                let mut judging = Judging::new(given, setup.files, (file, layout), &*puzzle)?;
                judging.follow(first)?;
                others.extend(
                    judging.options.plan.others.iter().map(|other| ColumnRef::whole(other.index)),
                );
                (claims, group) = (judging.claims, judging.group);
                judging.options.operation(Arc::clone(&puzzle))
            } else if let Some((steps, split)) =
                setup.task.as_steps().zip(setup.splits.later_split(input))
            {
                steps.operation_on(Arc::clone(&puzzle), split)
            } else {
                setup.task.operation(Arc::clone(&puzzle))
            };
        let has_default_size = setup.task.boards().size.is_some();
        let size =
            SizeColumns::find(layout, options.size_column.as_ref(), has_default_size, &*puzzle)?;
        let note = (detected.is_none() && !layout.sample.is_empty()).then(|| {
            Message::new(format!(
                "the first rows have no boards, so the puzzle is taken to be {choice}"
            ))
            .with_cure("{puzzle} sets it")
        });
        Ok(Self {
            choice,
            operation,
            puzzle,
            board: layout.board.clone(),
            size,
            claims,
            others,
            group,
            note,
        })
    }

    /// The columns whose cells are read.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let claims = self.claims.iter().map(|(_, column)| column.index);
        let others = self.others.iter().chain(&self.group).map(|column| column.index);
        claims
            .chain(others)
            .chain(self.size.iter().flat_map(SizeColumns::indices))
            .chain([self.board.index])
    }

    /// About how many bytes the operation adds to a row, if these are the first boards.
    pub fn added_row_bytes(&self, boards: &[&[u8]]) -> Result<usize> {
        if self.operation.is_slow(boards)
            || !self.operation.fields().iter().any(|field| field.may_be_long())
        {
            return Ok(0);
        }
        let input = Input::of_boards(boards);
        let bytes: usize = self.operation.apply(&input)?.columns.iter().map(Column::bytes).sum();
        Ok(bytes / boards.len().max(1))
    }
}
