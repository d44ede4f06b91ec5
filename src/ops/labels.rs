//! The columns that `solve` and `generate` both add to a board.

use super::{Column, Field, Labelled, Status, schema};
use crate::Outcome;
use crate::puzzle::{Answers, MoveLimit, PromptStyle, Puzzle, Query, TextList};
use crate::runtime::Result;

/// Which of the columns are wanted.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LabelColumns {
    /// `moves` and `status`. Without them the boards are not solved, and must be valid.
    pub outcome: bool,
    pub solution: bool,
    pub best_moves: bool,
    pub canonical: bool,
    pub prompt: Option<PromptStyle>,
}

impl LabelColumns {
    pub fn fields(self) -> Vec<Field> {
        let all = [
            (schema::MOVES, self.outcome),
            (schema::STATUS, self.outcome),
            (schema::SOLUTION, self.solution),
            (schema::BEST_MOVES, self.best_moves),
            (schema::CANONICAL, self.canonical),
            (schema::PROMPT, self.prompt.is_some()),
        ];
        all.into_iter().filter_map(|(field, is_wanted)| is_wanted.then_some(field)).collect()
    }

    pub fn fill(
        self,
        puzzle: &dyn Puzzle,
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
        columns.extend(self.solution.then_some(Column::Notation(solutions)));
        columns.extend(self.best_moves.then_some(Column::Notation(best_moves)));
        if self.canonical {
            let mut spellings = TextList::default();
            for board in boards {
                spellings.push_with(|out| puzzle.write_canonical(board, out));
            }
            columns.push(Column::Notation(spellings));
        }
        if let Some(style) = self.prompt {
            let is_valid = |row: usize| outcomes.get(row).is_none_or(Option::is_some);
            let prompt =
                |row| if is_valid(row) { puzzle.prompt(boards[row], style) } else { String::new() };
            columns.push(Column::Text((0..boards.len()).map(prompt).collect()));
        }
        let mut labelled = Labelled::new(columns, outcomes);
        labelled.tally.rows = boards.len() as u64;
        Ok(labelled)
    }
}
