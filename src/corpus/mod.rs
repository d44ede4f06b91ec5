//! Corpora: choosing boards, writing them as tables, splits or contest tests, and judging answers.

mod contest;
mod folder;
pub mod manifest;
mod plan;
pub mod split;
mod table;
pub mod unique;

use std::ops::Range;

pub use crate::builtin::Judge;
pub use contest::Contest;
pub use folder::Folder;
pub use plan::{Boards, Plan};
pub use split::Splits;
pub use table::{Columns, Part, Table};

use crate::puzzle::outcome::Outcome;
use crate::puzzle::{MoveLimit, Puzzle, Query, TextList};

/// The pipeline's reading stage when there is no input: moves up to `count` of `rows` to `chunk`.
fn next_rows(rows: &mut Range<u64>, count: u64, chunk: &mut Range<u64>) -> Option<usize> {
    *chunk = rows.start..rows.end.min(rows.start.saturating_add(count));
    rows.start = chunk.end;
    (!chunk.is_empty()).then_some(0)
}

/// The outcomes of valid boards.
pub fn outcomes(puzzle: &dyn Puzzle, boards: &TextList) -> anyhow::Result<Vec<Outcome>> {
    let answers = puzzle.solve(&boards.to_slices(), Query::moves(MoveLimit::None))?;
    Ok(answers.outcomes.into_iter().flatten().collect())
}
