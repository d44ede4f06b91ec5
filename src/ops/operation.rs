//! What `solve`, `verify` and `steps` have in common: each adds columns to a chunk of boards.

use std::sync::Arc;

use itertools::Itertools;

use super::{Column, Field, Status, Tally};
use crate::puzzles::{BoardOptions, BulkPuzzle, MoveLimit, Outcome};
use crate::runtime::Result;
use crate::runtime::options::Recorded;

/// The options of an operation. In memory and in files alike, they make an [`Operation`] once the
/// puzzle of an input is known.
pub(crate) trait Task: Recorded + Sync {
    /// What it is doing, such as `solving`.
    fn stage(&self) -> &'static str;

    fn boards(&self) -> &BoardOptions;

    fn max_moves(&self) -> MoveLimit;

    fn operation(&self, puzzle: Arc<dyn BulkPuzzle>) -> Box<dyn Operation>;
}

/// A [`Task`] for one puzzle: `Labeller` for `solve`, `Verifier` for `verify` and `Stepper` for
/// `steps`. The same one serves memory and every file format.
pub(crate) trait Operation: Send + Sync {
    /// The columns that it adds, in order.
    fn fields(&self) -> Vec<Field>;

    /// Whether a row may take milliseconds or grow a hundredfold, so that chunks should be small.
    fn is_slow(&self, first_boards: &[&[u8]]) -> bool;

    /// Whether it gives [`Labelled::source_rows`].
    fn repeats_rows(&self) -> bool {
        false
    }

    /// An error that lies in one row has its [`row`](crate::Error::row).
    fn apply(&self, input: &Input<'_>) -> Result<Labelled>;
}

/// A cell's text, or `None` if it is null or missing.
pub(crate) type Cell<'a> = Option<&'a [u8]>;

/// Something for each of the columns that `verify` can judge, where that column is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Claims<T> {
    pub solution: Option<T>,
    pub moves: Option<T>,
    pub status: Option<T>,
}

impl<T> Claims<T> {
    pub const NONE: Self = Self { solution: None, moves: None, status: None };

    pub fn map<'a, U>(&'a self, mut convert: impl FnMut(&'a T) -> U) -> Claims<U> {
        let all = [&self.solution, &self.moves, &self.status];
        let [solution, moves, status] = all.map(|claim| claim.as_ref().map(&mut convert));
        Claims { solution, moves, status }
    }

    /// The judged columns, each with the name that it has by default.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &T)> {
        [("solution", &self.solution), ("moves", &self.moves), ("status", &self.status)]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }
}

/// Who wrote a cell that looks like data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Author {
    /// The model. Nothing that it can write stops a run.
    #[default]
    Text,
    /// A program, as text. What the walk cannot read stops the run.
    Json,
    /// A program, as a list or an object of the file's own format.
    Nested,
}

/// A chunk of rows.
pub(crate) struct Input<'a> {
    /// Empty where the row itself is malformed.
    pub boards: &'a [&'a [u8]],
    pub claims: Claims<Vec<Cell<'a>>>,
    /// The columns that `verify` reads but does not judge, in the order of its plan.
    pub others: Vec<Vec<Cell<'a>>>,
    /// The row, key and value of each cell whose key the first rows lack, in order of rows.
    pub late_cells: Vec<(usize, &'a [u8], Cell<'a>)>,
    /// The group that each row is counted in.
    pub groups: Option<Vec<Cell<'a>>>,
    /// Who wrote the solution of the row of this number, if its type shows that.
    pub author: &'a dyn Fn(usize) -> Option<Author>,
    /// Why the row of this number is invalid. It may be for its shape rather than its board.
    pub why_invalid: &'a dyn Fn(usize) -> String,
    /// Called with the number of slow rows just finished, ahead of the rest of the chunk.
    pub on_progress: &'a (dyn Fn(usize) + Sync),
}

impl<'a> Input<'a> {
    /// Rows that have nothing but their boards.
    pub fn of_boards(boards: &'a [&'a [u8]]) -> Self {
        Self {
            boards,
            claims: Claims::NONE,
            others: Vec::new(),
            late_cells: Vec::new(),
            groups: None,
            author: &|_| None,
            why_invalid: &|_| String::new(),
            on_progress: &|_| {},
        }
    }

    pub fn late_cells_of(&self, row: usize) -> impl Iterator<Item = (&'a [u8], Cell<'a>)> {
        let onward = &self.late_cells[self.late_cells.partition_point(|late| late.0 < row)..];
        onward.iter().take_while(move |late| late.0 == row).map(|&(_, key, cell)| (key, cell))
    }
}

/// What an operation has made of a chunk.
pub(crate) struct Labelled {
    /// One for each of the operation's fields.
    pub columns: Vec<Column>,
    /// For each output row, its input row. `None` if they are the same.
    pub source_rows: Option<Vec<usize>>,
    /// One for each input row; `None` where it is invalid.
    pub outcomes: Vec<Option<Outcome>>,
    pub tally: Tally,
    /// The output rows after those in `columns`, if all together could fill the memory.
    pub more: Option<Box<dyn Iterator<Item = Result<OutputRows>> + Send>>,
}

/// Some of the rows that an operation makes of a chunk.
pub(crate) struct OutputRows {
    pub columns: Vec<Column>,
    /// For each of them, its input row. `None` if they are the same.
    pub source_rows: Option<Vec<usize>>,
}

impl Labelled {
    /// A chunk with one output row for each input row.
    pub fn new(columns: Vec<Column>, outcomes: Vec<Option<Outcome>>) -> Self {
        Self { columns, source_rows: None, tally: Tally::of(&outcomes), outcomes, more: None }
    }

    /// The input rows that are invalid. The usual chunk has none, and is not searched.
    pub fn invalid_rows(&self) -> impl Iterator<Item = usize> {
        let invalid = self.outcomes.iter().positions(Option::is_none);
        invalid.take(self.tally.count(Status::Invalid) as usize)
    }

    /// All the output rows, some at a time.
    pub fn into_rows(self) -> impl Iterator<Item = Result<OutputRows>> + Send {
        let first = OutputRows { columns: self.columns, source_rows: self.source_rows };
        std::iter::once(Ok(first)).chain(self.more.into_iter().flatten())
    }
}
