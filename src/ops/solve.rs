//! `solve`: the fewest moves for each board, and the other labels that `generate` adds too.

use std::sync::Arc;

use super::{
    Claims, Column, Field, Input, Labelled, Operation, Status, Table, Task, TextColumn, in_memory,
    schema,
};
use crate::context::Context;
use crate::puzzles::{
    Answers, BoardOptions, BulkPuzzle, MoveLimit, Outcome, Prompt, PromptStyle, PromptTemplate,
    PromptWriter, Query, TextList,
};
use crate::runtime::options::options;
use crate::runtime::{Error, Result};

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

    fn operation(&self, puzzle: Arc<dyn BulkPuzzle>) -> Box<dyn Operation> {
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

/// Which columns are wanted.
pub(crate) struct LabelColumns {
    /// Without `moves` and `status` the boards are not solved, and must be valid.
    pub outcome: bool,
    pub solution: bool,
    pub best_moves: bool,
    pub canonical: bool,
    pub prompt: Option<Prompt>,
}

/// The prompt that the three options ask for, if any.
pub(super) fn choose_prompt(
    is_wanted: bool,
    style: Option<PromptStyle>,
    template: Option<&PromptTemplate>,
) -> Option<Prompt> {
    let built_in = style.or(is_wanted.then_some(PromptStyle::Plain)).map(Prompt::BuiltIn);
    template.cloned().map(Prompt::Own).or(built_in)
}

pub(super) fn check_prompt(
    style: Option<PromptStyle>,
    template: Option<&PromptTemplate>,
) -> Result<()> {
    if style.is_some() && template.is_some() {
        return Err(Error::options("a prompt has either a built-in style or your own wording")
            .with_cure("leave out {prompt_style} or {prompt_template}"));
    }
    Ok(())
}

impl LabelColumns {
    pub fn fields(&self) -> Vec<Field> {
        let all = [
            (self.outcome, schema::MOVES),
            (self.outcome, schema::STATUS),
            (self.solution, schema::SOLUTION),
            (self.best_moves, schema::BEST_MOVES),
            (self.canonical, schema::CANONICAL),
            (self.prompt.is_some(), schema::PROMPT),
        ];
        all.into_iter().filter(|&(is_wanted, _)| is_wanted).map(|(_, field)| field).collect()
    }

    /// Makes the columns, in the order of [`Self::fields`].
    pub fn fill(
        &self,
        puzzle: &dyn BulkPuzzle,
        boards: &[&[u8]],
        limit: MoveLimit,
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Labelled> {
        let query =
            Query { limit, solutions: self.solution, best_moves: self.best_moves, on_progress };
        let Answers { outcomes, solutions, best_moves } =
            if self.outcome { puzzle.solve(boards, query)? } else { Answers::default() };

        let mut columns = Vec::new();
        if self.outcome {
            let moves = outcomes.iter().map(|outcome| outcome.and_then(Outcome::moves));
            columns.extend([Column::integers(moves), Status::column(&outcomes)]);
        }
        if self.solution {
            columns.push(Column::Notation(solutions));
        }
        if self.best_moves {
            columns.push(Column::Notation(best_moves));
        }
        if self.canonical {
            let bytes = boards.iter().map(|board| board.len()).sum();
            let mut spellings = TextList::with_capacity(boards.len(), bytes);
            for board in boards {
                spellings.push_with(|out| puzzle.write_canonical(board, out));
            }
            columns.push(Column::Notation(spellings));
        }
        if let Some(prompt) = &self.prompt {
            const TYPICAL_PROMPT_BYTES: usize = 1200;
            let mut prompts =
                TextList::with_capacity(boards.len(), boards.len() * TYPICAL_PROMPT_BYTES);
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
