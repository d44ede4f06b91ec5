//! `solve`: the fewest moves for each board.

use std::sync::Arc;

use super::labels::{check_prompt, choose_prompt};
use super::{
    Claims, Field, Input, LabelColumns, Labelled, Operation, Table, Task, TextColumn, in_memory,
};
use crate::context::Context;
use crate::puzzles::BoardOptions;
use crate::puzzles::interface::{BulkPuzzle, MoveLimit, PromptStyle, PromptTemplate};
use crate::runtime::Result;
use crate::runtime::options::options;

options! {
    /// What [`solve`] finds out about each board.
    #[derive(Clone, Debug)]
    pub struct SolveOptions {
        /// Add `solution`: one optimal sequence of moves
        #[flag(brief = "Add one optimal sequence of moves")]
        pub solution: bool,
        /// Add `best_moves`: every first move of an optimal solution
        #[flag(brief = "Add every optimal first move")]
        pub best_moves: bool,
        /// Add `canonical`: one spelling for all boards that are equal up to symmetry
        #[flag()]
        pub canonical: bool,
        /// Add `prompt`: the rules, the board and the notation to answer in, in plain English
        #[flag()]
        pub prompt: bool,
        /// `tagged` lets a model reason, and asks for the moves in `<answer></answer>`; implies --prompt [default: plain]
        #[flag(value_name = "STYLE")]
        pub prompt_style: Option<PromptStyle>,
        /// Your own prompt, with {board}, and {rules} and {notation} if wanted; implies --prompt
        #[flag(value_name = "FILE")]
        pub prompt_template: Option<PromptTemplate>,
        /// Boards that need more moves are too_difficult
        #[flag(value_name = "N|none", value_parser = MoveLimit::parse, default_value = "none",
            brief = "Give up on boards that need more moves")]
        pub max_moves: MoveLimit,
        /// The puzzle, the default size and the tables.
        #[command(flatten)]
        pub boards: BoardOptions,
    }
}

impl SolveOptions {
    /// Refuses options that make no sense together.
    pub(crate) fn check(&self) -> Result<()> {
        check_prompt(self.prompt_style, self.prompt_template.as_ref())
    }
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
    options.check()?;
    in_memory::run(context, options, boards, Claims::NONE)
}

impl Task for SolveOptions {
    fn stage(&self) -> &'static str {
        "solving"
    }

    fn boards(&self) -> &BoardOptions {
        &self.boards
    }

    fn max_moves(&self) -> MoveLimit {
        self.max_moves
    }

    fn operation(&self, puzzle: Arc<dyn BulkPuzzle>) -> Box<dyn Operation + Send> {
        let columns = LabelColumns {
            outcome: true,
            solution: self.solution,
            best_moves: self.best_moves,
            canonical: self.canonical,
            prompt: choose_prompt(self.prompt, self.prompt_style, self.prompt_template.as_ref()),
        };
        Box::new(Solving { puzzle, limit: self.max_moves, columns })
    }
}

struct Solving {
    puzzle: Arc<dyn BulkPuzzle>,
    limit: MoveLimit,
    columns: LabelColumns,
}

impl Operation for Solving {
    fn fields(&self) -> Vec<Field> {
        self.columns.fields()
    }

    fn is_slow(&self, first_boards: &[&[u8]]) -> bool {
        self.columns.prompt.is_some() || self.puzzle.is_slow(self.limit, first_boards)
    }

    fn apply(&self, input: &Input<'_>) -> Result<Labelled> {
        self.columns.fill(&*self.puzzle, input.boards, self.limit, input.on_progress)
    }
}
