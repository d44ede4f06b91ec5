//! The columns that `solve` and `generate` both add to a board.

use super::{Column, Field, Labelled, Status, schema};
use crate::Outcome;
use crate::puzzles::interface::{
    Answers, BulkPuzzle, MoveLimit, Prompt, PromptStyle, PromptTemplate, PromptWriter, Query,
    TextList,
};
use crate::runtime::{Error, Result};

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
