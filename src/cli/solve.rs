//! `muster solve`.

use anyhow::Result;

use super::labelling::{self, Purpose};
use super::{Engine, Finish};
use crate::batch::tally::{INVALID, TOO_DIFFICULT};
use crate::batch::{Chunk, Labeller, RowWriter};
use crate::puzzle::{Ask, Failure, Puzzle};

/// Add the fewest moves and a status to every row of a file of boards
#[derive(clap::Args)]
#[command(after_help = "Examples:
  muster solve boards.csv -o results.csv
  muster solve admiral.csv.gz --max-moves none --solution -o results.jsonl.zst
  echo D4A3A8H1H8 | muster solve")]
pub struct Arguments {
    /// Add `solution`: one optimal sequence of moves
    #[arg(long)]
    solution: bool,

    /// Add `canonical`: one spelling for all boards that are equal up to symmetry
    #[arg(long)]
    canonical: bool,

    /// Boards that need more are too_difficult [default: 20 for Admiral, none for Camelot]
    #[arg(long, value_name = "N|none", value_parser = labelling::parse_limit)]
    max_moves: Option<u32>,

    #[command(flatten)]
    table: labelling::Arguments,
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let (source, input) = arguments.table.open(engine)?;
    let limit = arguments.max_moves.unwrap_or(input.puzzle.default_limit());
    let solver = Solver { puzzle: &*input.puzzle, limit, arguments };
    let tally = arguments.table.run(
        engine,
        source,
        &input,
        &solver,
        Purpose::Solve,
        [labelling::limit_setting(limit)].into(),
    )?;
    if tally.statuses[TOO_DIFFICULT] > 0 {
        engine.progress.hint(&format!(
            "too_difficult boards need more than {limit} moves; --max-moves none solves them too"
        ));
    }
    Ok(Finish::clean_if(tally.statuses[INVALID] == 0))
}

struct Solver<'a> {
    puzzle: &'a dyn Puzzle,
    limit: u32,
    arguments: &'a Arguments,
}

impl Labeller for Solver<'_> {
    fn columns(&self) -> Vec<&'static str> {
        let extras = [
            self.arguments.solution.then_some("solution"),
            self.arguments.canonical.then_some("canonical"),
        ];
        ["moves", "status"].into_iter().chain(extras.into_iter().flatten()).collect()
    }

    fn may_search(&self) -> bool {
        self.puzzle.may_search(self.limit)
    }

    fn label(
        &self,
        Chunk { rows, boards, answers, on_progress, .. }: Chunk<'_>,
        out: &mut RowWriter<'_>,
    ) -> Result<(), Failure> {
        let Arguments { solution, canonical, .. } = *self.arguments;
        self.puzzle.answer(
            boards,
            Ask { limit: self.limit, solutions: solution, on_progress },
            answers,
        )?;
        if !solution && !canonical {
            out.rows_with_outcomes(rows, &answers.outcomes);
            return Ok(());
        }
        let mut spelling = Vec::new();
        for (row, &outcome) in answers.outcomes.iter().enumerate() {
            out.carry(rows, row);
            out.outcome(outcome);
            if solution {
                out.notation(answers.solutions.texts().get(row));
            }
            if canonical {
                spelling.clear();
                self.puzzle.write_canonical(boards.get(row), &mut spelling);
                out.notation(&spelling);
            }
            out.end();
        }
        Ok(())
    }
}
