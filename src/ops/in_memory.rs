//! Runs an operation on columns in memory, a chunk at a time and in parallel.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Cell, Claims, Input, Operation, Table};
use crate::builtin::{BoardOptions, Puzzles};
use crate::context::Context;
use crate::puzzle::Puzzle;
use crate::runtime::{Error, Event, Result};

const CHUNK_ROWS: usize = 4096;
const SLOW_CHUNK_ROWS: usize = 512;

/// A column of texts that an operation reads in place, such as boards or answers.
pub trait TextColumn: Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// Appends the text of each of `rows` to `cells`, or `None` for a null.
    fn read<'a>(&'a self, rows: Range<usize>, cells: &mut Vec<Option<&'a [u8]>>);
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
fn texts(column: &dyn TextColumn, rows: Range<usize>) -> Vec<&[u8]> {
    cells(column, rows).into_iter().map(Option::unwrap_or_default).collect()
}

/// The puzzle that the options name, or else that of most of the first boards.
pub(super) fn puzzle_of(
    context: &Context,
    boards: &dyn TextColumn,
    options: &BoardOptions,
) -> Arc<dyn Puzzle> {
    let puzzles = context.puzzles(options);
    let sample = |start: usize| texts(boards, start..boards.rows().min(start + Puzzles::SAMPLE));
    let mut starts = (0..boards.rows()).step_by(Puzzles::SAMPLE);
    let detected = starts.find_map(|start| puzzles.detect(&sample(start)));
    puzzles.get(detected.unwrap_or_else(|| puzzles.choose(&sample(0))))
}

pub(super) fn run(
    context: &Context,
    stage: &str,
    operation: &dyn Operation,
    puzzle: &dyn Puzzle,
    boards: &dyn TextColumn,
    claims: Claims<&dyn TextColumn>,
) -> Result<Table> {
    let (runtime, rows) = (&context.runtime, boards.rows());
    if let Some((name, column)) = claims.iter().find(|(_, column)| column.rows() != rows) {
        let found = column.rows();
        return Err(Error::options(format!("there are {rows} boards, but {found} rows of {name}")));
    }
    runtime.emit(Event::Stage { name: stage, work: 0, rows: 0 });
    runtime.emit(Event::Total(rows as u64));

    let chunk_rows = if operation.is_slow() { SLOW_CHUNK_ROWS } else { CHUNK_ROWS };
    let label = |start: usize| {
        runtime.check_cancelled()?;
        let chunk = start..rows.min(start + chunk_rows);
        let boards = texts(boards, chunk.clone());
        let labelled = operation.apply(&Input {
            boards: &boards,
            claims: claims.map(|&column| cells(column, chunk.clone())),
            why_invalid: &|row| puzzle.check(boards[row]).map(|why| why.reason).unwrap_or_default(),
            on_progress: &|_| {},
        })?;
        runtime.emit(Event::Advance { work: chunk.len() as u64, rows: chunk.len() as u64 });
        Ok(labelled)
    };
    // One chunk is done on the caller's thread, which saves waking the workers.
    let chunks = if rows <= chunk_rows {
        vec![label(0)?]
    } else {
        runtime
            .pool
            .install(|| (0..rows).into_par_iter().step_by(chunk_rows).map(label).collect())?
    };
    Ok(Table::new(operation.fields(), chunks))
}
