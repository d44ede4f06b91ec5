//! `generate`: random boards with their true optima.

mod holdout;
mod notes;
mod obstacles;
mod options;
mod plan;
mod splits;
mod stream;
mod unique;

use std::fmt;
use std::ops::Range;

use rayon::prelude::*;

pub use options::{GenerateOptions, UnsolvableKind};
pub(crate) use plan::CorpusPlan;
pub use splits::Splits;
pub(crate) use splits::is_training;

use super::{Column, Field, Input, Labelled, Operation, Table, schema};
use crate::context::Context;
use crate::puzzles::TextList;
use crate::runtime::{Error, Event, Message, Result};
use unique::{Chooser, Selection};

/// Generates a corpus in memory. The table has `id` (from 1), `board`, `moves` and `status`, then
/// any other columns that the options ask for, and last `split` if there are splits. The splits
/// follow one another, with `train` first.
///
/// ```
/// use muster::{Context, GenerateOptions, PuzzleName, Value};
///
/// let mut options = GenerateOptions::new(PuzzleName::Admiral, 100);
/// options.seed = Some(1);
/// options.moves = Some(8..=11);
/// options.balanced = true;
/// let table = muster::generate(&Context::new(), &options)?;
/// assert_eq!(table.rows(), 100);
/// assert_eq!(table.get(1, "moves"), Some(Value::Integer(9)));
/// # Ok::<(), muster::Error>(())
/// ```
pub fn generate(context: &Context, options: &GenerateOptions) -> Result<Table> {
    let generator = Generator::new(context, options)?;
    generator.report_start(options.rows);
    generator.rows(0..options.rows)
}

/// A corpus of which any rows can be had, without drawing those before them.
///
/// Making one may take a tenth of a second, or for unique boards as long as choosing them all.
/// After that, a row costs the same wherever it is.
///
/// ```
/// use muster::{Context, GenerateOptions, Generator, PuzzleName, Value};
///
/// let options = GenerateOptions::new(PuzzleName::Camelot, Generator::MAX_ROWS);
/// let generator = Generator::new(&Context::new(), &options)?;
/// let table = generator.rows(1_000_000_000..1_000_000_010)?;
/// assert_eq!(table.get(0, "id"), Some(Value::Integer(1_000_000_001)));
/// # Ok::<(), muster::Error>(())
/// ```
pub struct Generator {
    pub(crate) plan: CorpusPlan,
    /// The boards, if they had to be chosen all together.
    selection: Option<Selection>,
    /// For each split, how many of its boards lie on a solution of an earlier one. It is empty if
    /// that was not counted.
    pub(crate) overlaps: Vec<u64>,
    /// What the user should know about the corpus.
    pub(crate) notes: Vec<Message>,
}

impl Generator {
    /// The most rows that a corpus can have, since an `id` is a signed 64-bit integer.
    pub const MAX_ROWS: u64 = i64::MAX as u64;

    /// Checks the options and prepares to draw. The generator reports to `context`'s observer,
    /// runs on its threads, and stops when it is cancelled.
    pub fn new(context: &Context, options: &GenerateOptions) -> Result<Self> {
        let generator = Self::from_plan(CorpusPlan::new(context, options, None)?)?;
        generator.report_notes();
        Ok(generator)
    }

    pub(crate) fn from_plan(plan: CorpusPlan) -> Result<Self> {
        let mut notes = Vec::from_iter(notes::on_edge_cases(&plan));
        if !plan.options.is_unique() {
            notes.extend(notes::on_repeats(&plan)?);
            return Ok(Self { plan, selection: None, overlaps: Vec::new(), notes });
        }
        let mut chooser = Chooser::new(&plan)?;
        let (on_splits, overlaps) = holdout::choose(&mut chooser)?;
        notes.extend(notes::on_shortfalls(&chooser));
        let selection = Selection::new(&mut chooser)?;
        notes.extend(notes::on_mix(&chooser, &selection)?);
        notes.extend(on_splits);
        Ok(Self { plan, selection: Some(selection), overlaps, notes })
    }

    /// The seed that was given, or else the one that was chosen.
    pub fn seed(&self) -> u64 {
        self.plan.seed
    }

    /// These rows of the corpus, counted from 0, with the columns that [`generate`] gives.
    /// A few rows are made on the caller's thread.
    pub fn rows(&self, rows: Range<u64>) -> Result<Table> {
        let (plan, total) = (&self.plan, self.plan.options.rows);
        if rows.start > rows.end || rows.end > total {
            let cause = format!("the corpus has {total} rows, so it has no rows {rows:?}");
            return Err(Error::options(cause));
        }
        let chunk = |index: u64| {
            let start = rows.start + index * plan.chunk_rows();
            let rows = start..rows.end.min(start + plan.chunk_rows());
            let mut labelled = self.label(rows.clone())?;
            plan.runtime.emit(Event::Advance { work: rows.end - start, rows: rows.end - start });
            if plan.options.split.is_some() {
                let names = plan.splits.iter().flat_map(|one| one.among(&rows).map(|_| &one.name));
                labelled.columns.push(Column::Text(names.collect()));
            }
            Ok(labelled.columns)
        };
        // `in_parallel` would list the chunks first, and there may be too many for that.
        let count = (rows.end - rows.start).div_ceil(plan.chunk_rows());
        let all = || (0..count).into_par_iter().map(chunk).collect();
        let chunks = if count <= 1 { vec![chunk(0)?] } else { plan.runtime.pool.install(all)? };
        let mut fields = self.fields();
        fields.extend(plan.options.split.is_some().then_some(schema::SPLIT));
        Ok(Table::new(fields, chunks))
    }

    pub(crate) fn report_start(&self, rows: u64) {
        self.plan.begin_stage("generating", Some(rows));
    }

    pub(crate) fn report_notes(&self) {
        self.notes.iter().for_each(|note| self.plan.runtime.emit(Event::Note(note)));
    }

    /// The columns of [`Self::label`].
    pub(crate) fn fields(&self) -> Vec<Field> {
        [vec![schema::ID, schema::BOARD], self.plan.labeller.fields()].concat()
    }

    /// Makes the boards of `rows`, on the caller's thread.
    pub(crate) fn boards(&self, rows: Range<u64>) -> Result<TextList> {
        self.plan.runtime.check_cancelled()?;
        let Some(selection) = &self.selection else { return self.plan.draw_rows(rows) };
        Ok(selection.boards(&self.plan, rows))
    }

    /// Makes the columns of `rows`, on the caller's thread.
    pub(crate) fn label(&self, rows: Range<u64>) -> Result<Labelled> {
        let boards = self.boards(rows.clone())?;
        let mut labelled = self.plan.labeller.apply(&Input::of_boards(&boards.to_slices()))?;
        let ids = rows.map(|row| row as i64 + 1).collect();
        labelled.columns.splice(..0, [Column::Integer(ids), Column::Notation(boards)]);
        Ok(labelled)
    }
}

impl fmt::Debug for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Generator")
            .field("seed", &self.seed())
            .field("options", &self.plan.options)
            .finish_non_exhaustive()
    }
}
