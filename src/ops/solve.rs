//! `solve`: the fewest moves for each board.

use std::sync::Arc;

use serde::Serialize;

use super::{
    Claims, Field, Input, LabelColumns, Labelled, Operation, Table, TextColumn, in_memory,
};
use crate::builtin::BoardOptions;
use crate::context::Context;
use crate::puzzle::{MoveLimit, PromptStyle, Puzzle};
use crate::runtime::Result;

/// What [`solve`] finds out about each board.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SolveOptions {
    /// The puzzle, the default size and the tables.
    #[serde(flatten)]
    pub boards: BoardOptions,
    /// Boards that need more moves are `too_difficult`.
    pub max_moves: MoveLimit,
    /// Adds `solution`: one optimal sequence of moves.
    pub solution: bool,
    /// Adds `best_moves`: every first move of an optimal solution.
    pub best_moves: bool,
    /// Adds `canonical`: one spelling for all boards that are equal up to symmetry.
    pub canonical: bool,
    /// Adds `prompt`: the rules, the board and the notation to answer in.
    pub prompt: bool,
    /// The wording of the prompt; by default, plain. It implies `prompt`.
    pub prompt_style: Option<PromptStyle>,
}

/// Solves boards in memory. The table has a row for each board, with `board`, `moves`, `status`,
/// and any other columns that the options ask for. An invalid board is a row with that
/// status.
///
/// ```
/// use muster::{Context, SolveOptions, Value};
///
/// let mut options = SolveOptions::default();
/// options.solution = true;
/// let table = muster::solve(&Context::new(), &["A1B1C3", "A1Z9"], &options)?;
/// assert_eq!(table.get(0, "moves"), Some(Value::Integer(2)));
/// assert_eq!(table.get(0, "solution"), Some(Value::Text("K:A1-B1 N:C3-B1")));
/// assert_eq!(table.get(1, "status"), Some(Value::Text("invalid")));
/// # Ok::<(), muster::Error>(())
/// ```
pub fn solve(context: &Context, boards: &dyn TextColumn, options: &SolveOptions) -> Result<Table> {
    let puzzle = in_memory::puzzle_of(context, boards, &options.boards);
    let operation = Solver::new(Arc::clone(&puzzle), options);
    in_memory::run(context, "solving", &operation, &*puzzle, boards, Claims::NONE)
}

pub(crate) struct Solver {
    puzzle: Arc<dyn Puzzle>,
    limit: MoveLimit,
    columns: LabelColumns,
}

impl Solver {
    pub fn new(puzzle: Arc<dyn Puzzle>, options: &SolveOptions) -> Self {
        let SolveOptions { max_moves, solution, best_moves, canonical, .. } = *options;
        let prompt = PromptStyle::requested(options.prompt, options.prompt_style);
        let columns = LabelColumns { outcome: true, solution, best_moves, canonical, prompt };
        Self { puzzle, limit: max_moves, columns }
    }
}

impl Operation for Solver {
    fn fields(&self) -> Vec<Field> {
        self.columns.fields()
    }

    fn is_slow(&self) -> bool {
        self.columns.prompt.is_some() || self.puzzle.is_slow(self.limit)
    }

    fn apply(&self, input: &Input<'_>) -> Result<Labelled> {
        self.columns.fill(&*self.puzzle, input.boards, self.limit, input.on_progress)
    }
}
