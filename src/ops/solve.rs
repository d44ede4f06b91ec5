//! `solve`: the fewest moves for each board, and the other labels that `generate` adds too.

use std::sync::Arc;

use super::{
    Claims, Column, Field, Input, Labelled, Operation, Status, Table, Task, TextColumn,
    canonical_forms, in_memory, schema,
};
use crate::context::Context;
use crate::puzzles::{
    Answers, BoardOptions, BulkPuzzle, MoveLimit, Outcome, Prompt, PromptStyle, PromptTemplate,
    PromptWriter, Query, TextList,
};
use crate::runtime::options::options;
use crate::runtime::{Error, Result};

/// About how long a built-in prompt is.
const PROMPT_BYTES: usize = 1200;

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
        if self.prompt_style.is_some() && self.prompt_template.is_some() {
            return Err(Error::options("a prompt has either a built-in style or your own wording")
                .with_cure("leave out {prompt_style} or {prompt_template}"));
        }
        Ok(())
    }

    /// The prompt that the three options ask for, if any.
    pub(crate) fn chosen_prompt(&self) -> Option<Prompt> {
        let style = self.prompt_style.or(self.prompt.then_some(PromptStyle::Plain));
        self.prompt_template.clone().map(Prompt::Own).or(style.map(Prompt::BuiltIn))
    }

    /// The columns that were asked for, which follow `moves` and `status`.
    pub(crate) fn optional_fields(&self) -> Vec<Field> {
        let all = [
            (self.solution, schema::SOLUTION),
            (self.best_moves, schema::BEST_MOVES),
            (self.canonical, schema::CANONICAL),
            (self.chosen_prompt().is_some(), schema::PROMPT),
        ];
        all.into_iter().filter(|&(is_wanted, _)| is_wanted).map(|(_, field)| field).collect()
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

    fn operation(&self, puzzle: Arc<dyn BulkPuzzle>) -> Box<dyn Operation> {
        Box::new(Labeller { puzzle, options: self.clone(), solves: true })
    }
}

/// The operation of `solve`, which also labels the boards of `generate`.
pub(super) struct Labeller {
    pub puzzle: Arc<dyn BulkPuzzle>,
    pub options: SolveOptions,
    /// If not, there are no `moves` and `status`, and the boards must be valid.
    pub solves: bool,
}

impl Operation for Labeller {
    fn fields(&self) -> Vec<Field> {
        let outcome = if self.solves { vec![schema::MOVES, schema::STATUS] } else { Vec::new() };
        [outcome, self.options.optional_fields()].concat()
    }

    fn is_slow(&self, first_boards: &[&[u8]]) -> bool {
        let Self { puzzle, options, .. } = self;
        options.chosen_prompt().is_some() || puzzle.is_slow(options.max_moves, first_boards)
    }

    fn apply(&self, &Input { boards, on_progress, .. }: &Input<'_>) -> Result<Labelled> {
        let Self { puzzle, options, solves } = self;
        let SolveOptions { max_moves: limit, solution: solutions, best_moves, .. } = *options;
        let query = Query { limit, solutions, best_moves, on_progress };
        let Answers { outcomes, solutions, best_moves } =
            if *solves { puzzle.solve(boards, query)? } else { Answers::default() };

        let mut columns = Vec::new();
        if *solves {
            let moves = outcomes.iter().map(|outcome| outcome.and_then(Outcome::moves));
            columns.extend([Column::integers(moves), Status::column(&outcomes)]);
        }
        if options.solution {
            columns.push(Column::Notation(solutions));
        }
        if options.best_moves {
            columns.push(Column::Notation(best_moves));
        }
        if options.canonical {
            columns.push(Column::Notation(canonical_forms(&**puzzle, boards)));
        }
        if let Some(prompt) = &options.chosen_prompt() {
            let mut prompts = TextList::with_capacity(boards.len(), boards.len() * PROMPT_BYTES);
            let mut writer = PromptWriter::new(prompt);
            for (row, board) in boards.iter().enumerate() {
                match outcomes.get(row) {
                    Some(None) => prompts.push(b""),
                    _ => prompts.push_with(|out| writer.write(puzzle.for_board(board), board, out)),
                }
            }
            columns.push(Column::Text(prompts));
        }
        let mut labelled = Labelled::new(columns, outcomes);
        labelled.tally.rows = boards.len() as u64;
        Ok(labelled)
    }
}
