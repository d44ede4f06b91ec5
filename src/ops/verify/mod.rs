//! `verify`: a verdict and a reward for what each row claims about its board.

mod scores;
pub(crate) mod verdict;

use std::sync::Arc;

use serde::Serialize;

pub(crate) use scores::Scores;
use verdict::{Judgement, RowClaims, VERDICTS, Verdict};

use super::{
    Claims, Column, Field, Input, Labelled, Operation, Table, TextColumn, in_memory, schema,
};
use crate::Outcome;
use crate::builtin::BoardOptions;
use crate::context::Context;
use crate::puzzle::{MoveLimit, Puzzle, Query, TextList};
use crate::runtime::Result;

/// How [`verify`] judges.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// The puzzle, the default size and the tables.
    #[serde(flatten)]
    pub boards: BoardOptions,
    /// The claim `too_difficult` is true of boards that need more moves.
    pub max_moves: MoveLimit,
    /// Takes each solution as a model's reply, finds the answer in it, and adds that as `answer`.
    pub extract: bool,
}

/// Replays each solution on its board. The table has `optimum`, `verdict`, `reward` and `detail`.
///
/// ```
/// use muster::{Context, Value, VerifyOptions};
///
/// let boards = ["1/20/212/3333/44444/555555"; 2];
/// let solutions = ["DL UL UR", "DL UL UR DR UL"];
/// let table = muster::verify(&Context::new(), &boards, &solutions, &VerifyOptions::default())?;
/// assert_eq!(table.get(0, "verdict"), Some(Value::Text("correct")));
/// assert_eq!(table.get(1, "reward"), Some(Value::Float(0.6)));
/// # Ok::<(), muster::Error>(())
/// ```
pub fn verify(
    context: &Context,
    boards: &dyn TextColumn,
    solutions: &dyn TextColumn,
    options: &VerifyOptions,
) -> Result<Table> {
    let puzzle = in_memory::puzzle_of(context, boards, &options.boards);
    let operation = Verifier::new(Arc::clone(&puzzle), options);
    let claims = Claims { solution: Some(solutions), ..Claims::NONE };
    in_memory::run(context, "verifying", &operation, &*puzzle, boards, claims)
}

pub(crate) struct Verifier {
    puzzle: Arc<dyn Puzzle>,
    limit: MoveLimit,
}

impl Verifier {
    pub fn new(puzzle: Arc<dyn Puzzle>, options: &VerifyOptions) -> Self {
        Self { puzzle, limit: options.max_moves }
    }
}

impl Operation for Verifier {
    fn fields(&self) -> Vec<Field> {
        vec![schema::OPTIMUM, schema::VERDICT, schema::REWARD, schema::DETAIL]
    }

    fn is_slow(&self) -> bool {
        self.puzzle.is_slow(self.limit)
    }

    fn apply(&self, input: &Input<'_>) -> Result<Labelled> {
        let (puzzle, boards) = (&*self.puzzle, input.boards);
        let query = Query { on_progress: input.on_progress, ..Query::moves(self.limit) };
        let mut outcomes = puzzle.solve(boards, query)?.outcomes;
        let limit = |row: usize| puzzle.limit_for(boards[row], self.limit);
        let claims = |row: usize| {
            let cells = input.claims.map(|cells| cells[row].unwrap_or_default());
            RowClaims::read(puzzle, boards[row], [cells.solution, cells.moves, cells.status])
        };

        // A count or a solution past the limit may still be optimal, which takes the optimum to tell.
        let is_open = |&row: &usize| {
            outcomes[row] == Some(Outcome::TooDifficult) && claims(row).reach_past(limit(row))
        };
        let open: Vec<_> = (0..boards.len()).filter(is_open).collect();
        let open_boards: Vec<_> = open.iter().map(|&row| boards[row]).collect();
        let exact = puzzle.solve(&open_boards, Query::moves(MoveLimit::None))?.outcomes;
        open.into_iter().zip(exact).for_each(|(row, outcome)| outcomes[row] = outcome);

        let (mut codes, mut rewards, mut details) = (Vec::new(), Vec::new(), TextList::default());
        let mut scores = Scores::default();
        for (row, &truth) in outcomes.iter().enumerate() {
            let Judgement { verdict, reward, detail } = match truth {
                Some(truth) => claims(row).judge(truth, limit(row)),
                None => Judgement::failed(Verdict::Invalid, (input.why_invalid)(row)),
            };
            scores.count(verdict, reward);
            codes.push(verdict as u8);
            rewards.push(if verdict == Verdict::Invalid { f64::NAN } else { reward });
            details.push(detail.as_bytes());
        }
        let columns = vec![
            Column::integers(outcomes.iter().map(|outcome| outcome.and_then(Outcome::moves))),
            Column::Category { names: &VERDICTS, codes },
            Column::Float(rewards),
            Column::Text(details),
        ];
        let mut labelled = Labelled::new(columns, outcomes);
        labelled.tally.scores = scores;
        Ok(labelled)
    }
}
