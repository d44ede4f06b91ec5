//! `muster solve`.

use anyhow::Result;

use super::labelling::{self, Purpose};
use super::{Engine, Finish};
use crate::batch::tally::{INVALID, TOO_DIFFICULT};
use crate::ops::Claims;
use crate::ops::solve::{SolveOptions, Solver};
use crate::puzzle::MoveLimit;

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
    let limit = arguments.max_moves.unwrap_or(input.puzzle.limit_for(b"", MoveLimit::Contest));
    let Arguments { solution, canonical, .. } = *arguments;
    let options = SolveOptions {
        max_moves: MoveLimit::AtMost(limit),
        solution,
        canonical,
        ..Default::default()
    };
    let solver = Solver::new(input.puzzle.clone(), &options);
    let tally = arguments.table.run(
        engine,
        source,
        &input,
        (&solver, Claims::NONE, &[]),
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
