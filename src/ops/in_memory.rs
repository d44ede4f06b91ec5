//! Runs an operation on columns in memory, a chunk at a time and in parallel.

use std::ops::Range;
use std::sync::Arc;

use super::{Author, Cell, Claims, Column, Input, OutputRows, Table, Task, in_parallel, schema};
use crate::context::Context;
use crate::platform::text::decode;
use crate::puzzles::{BoardOptions, BulkPuzzle, InvalidBoard, Puzzles, TextList};
use crate::runtime::{Error, Event, Message, Result};

const CHUNK_ROWS: usize = 4096;
const SLOW_CHUNK_ROWS: usize = 512;

/// A column of texts that an operation reads in place, such as boards or answers.
pub trait TextColumn: Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// Appends the text of each of `rows` to `cells`, or `None` for a null.
    fn read<'a>(&'a self, rows: Range<usize>, cells: &mut Vec<Option<&'a [u8]>>);

    /// For a reply: whether it is a list or an object that a program wrote as JSON, and not a
    /// model's own text. `None`, the default, leaves that to what most of the first replies are.
    fn is_json(&self, _row: usize) -> Option<bool> {
        None
    }
}

impl<T: AsRef<[u8]> + Sync> TextColumn for &[T] {
    fn rows(&self) -> usize {
        self.len()
    }

    fn read<'a>(&'a self, rows: Range<usize>, cells: &mut Vec<Option<&'a [u8]>>) {
        cells.extend(self[rows].iter().map(|text| Some(text.as_ref())));
    }
}

impl<T: AsRef<[u8]> + Sync> TextColumn for Vec<T> {
    fn rows(&self) -> usize {
        self.len()
    }

    fn read<'a>(&'a self, rows: Range<usize>, cells: &mut Vec<Option<&'a [u8]>>) {
        cells.extend(self[rows].iter().map(|text| Some(text.as_ref())));
    }
}

impl<T: AsRef<[u8]> + Sync, const N: usize> TextColumn for [T; N] {
    fn rows(&self) -> usize {
        N
    }

    fn read<'a>(&'a self, rows: Range<usize>, cells: &mut Vec<Option<&'a [u8]>>) {
        cells.extend(self[rows].iter().map(|text| Some(text.as_ref())));
    }
}

fn cells(column: &dyn TextColumn, rows: Range<usize>) -> Vec<Cell<'_>> {
    let mut cells = Vec::with_capacity(rows.len());
    column.read(rows, &mut cells);
    cells
}

/// A null board is an empty one, and so invalid.
pub(super) fn texts(column: &dyn TextColumn, rows: Range<usize>) -> Vec<&[u8]> {
    cells(column, rows).into_iter().map(Option::unwrap_or_default).collect()
}

/// The puzzle that the options name, or else that of most of the first boards.
pub(super) fn puzzle_of(
    context: &Context,
    boards: &dyn TextColumn,
    options: &BoardOptions,
) -> Arc<dyn BulkPuzzle> {
    let puzzles = context.puzzles(options);
    let sample = |start: usize| texts(boards, start..boards.rows().min(start + Puzzles::SAMPLE));
    let mut starts = (0..boards.rows()).step_by(Puzzles::SAMPLE);
    let detected = starts.find_map(|start| puzzles.detect(&sample(start)));
    puzzles.get(detected.unwrap_or_else(|| puzzles.choose(&sample(0))))
}

/// The `board` column: each board as it was given, in UTF-8.
fn board_column(boards: &[&[u8]]) -> Column {
    let bytes = boards.iter().map(|board| board.len()).sum();
    let mut texts = TextList::with_capacity(boards.len(), bytes);
    boards.iter().for_each(|board| texts.push(board));
    if !texts.as_parts().0.is_ascii() {
        texts = boards.iter().map(|board| decode(board).into_owned()).collect();
    }
    Column::Text(texts)
}

fn why_invalid(puzzle: &dyn BulkPuzzle, board: &[u8]) -> Option<Message> {
    let InvalidBoard { reason, hint } = puzzle.check(board)?;
    Some(hint.into_iter().fold(Message::new(reason), Message::with_cure))
}

/// Does `task` for all rows. The table has `board`, then the task's columns.
pub(super) fn run(
    context: &Context,
    task: &dyn Task,
    boards: &dyn TextColumn,
    claims: Claims<&dyn TextColumn>,
) -> Result<Table> {
    let (runtime, rows) = (&context.runtime, boards.rows());
    if let Some((name, column)) = claims.iter().find(|(_, column)| column.rows() != rows) {
        let found = column.rows();
        return Err(Error::options(format!("there are {rows} boards, but {found} rows of {name}")));
    }
    runtime.emit(Event::Stage { name: task.stage(), work: 0, rows: 0 });
    runtime.emit(Event::Total(rows as u64));

    context.check_choice(task.boards().puzzle)?;
    let puzzle = puzzle_of(context, boards, task.boards());
    let operation = task.operation(Arc::clone(&puzzle));
    let is_slow = rows > SLOW_CHUNK_ROWS && operation.is_slow(&texts(boards, 0..Puzzles::SAMPLE));
    let chunk_rows = if is_slow { SLOW_CHUNK_ROWS } else { CHUNK_ROWS };
    let label = |start: usize| {
        let chunk = start..rows.min(start + chunk_rows);
        let boards = texts(boards, chunk.clone());
        let labelled = operation.apply(&Input {
            claims: claims.map(|&column| cells(column, chunk.clone())),
            author: &|row| {
                let is_json = claims.solution?.is_json(start + row)?;
                Some(if is_json { Author::Nested } else { Author::Text })
            },
            why_invalid: &|row| puzzle.check(boards[row]).map(|why| why.reason).unwrap_or_default(),
            ..Input::of_boards(&boards)
        });
        let labelled = labelled.map_err(|error| match error.row() {
            Some(row) => error.at(format_args!("index {}", start + row)),
            None => error,
        })?;
        let explain = |row: usize| Some((start + row, why_invalid(&*puzzle, boards[row])?));
        let invalid = labelled.invalid_rows().next().and_then(explain);
        let mut parts = Vec::new();
        for rows in labelled.into_rows() {
            runtime.check_cancelled()?;
            let (OutputRows { mut columns, source_rows }, boards) = (rows?, board_column(&boards));
            columns.insert(0, source_rows.map(|rows| boards.take(&rows)).unwrap_or(boards));
            parts.push(columns);
        }
        runtime.emit(Event::Advance { work: chunk.len() as u64, rows: chunk.len() as u64 });
        Ok((parts, invalid))
    };
    // A table without rows still has one chunk, which gives its columns their types.
    let chunks = in_parallel(runtime, (0..rows.max(1)).step_by(chunk_rows), label)?;
    let (parts, invalid): (Vec<_>, Vec<_>) = chunks.into_iter().unzip();
    let fields = [vec![schema::BOARD], operation.fields()].concat();
    let mut table = Table::new(fields, parts.into_iter().flatten().collect());
    table.first_invalid = invalid.into_iter().flatten().next();
    Ok(table)
}
