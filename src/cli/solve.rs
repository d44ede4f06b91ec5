//! `muster solve`.

use anyhow::Result;

use super::{Engine, Finish, files, values};
use crate::{MoveLimit, PromptStyle, SolveOptions};

/// Add the fewest moves and a status to every row of files of boards
#[derive(clap::Args)]
#[command(after_help = "Examples:
  muster solve boards.csv -o results.csv
  muster solve admiral.csv.gz --max-moves none --solution -o results.parquet
  muster solve boards/ --parts 16 -o results/
  echo D4A3A8H1H8 | muster solve")]
pub struct Arguments {
    /// Add `solution`: one optimal sequence of moves
    #[arg(long)]
    solution: bool,

    /// Add `best_moves`: every first move of an optimal solution
    #[arg(long)]
    best_moves: bool,

    /// Add `canonical`: one spelling for all boards that are equal up to symmetry
    #[arg(long)]
    canonical: bool,

    /// Add `prompt`: the rules, the board and the notation to answer in, in plain English
    #[arg(long)]
    prompt: bool,

    /// `tagged` lets a model reason, and asks for the moves in <answer></answer>; implies --prompt [default: plain]
    #[arg(long, value_name = "STYLE", value_parser = values::choice::<PromptStyle>())]
    prompt_style: Option<PromptStyle>,

    /// Boards that need more are too_difficult [default: 20 for Admiral, none for Camelot]
    #[arg(long, value_name = "N|none", value_parser = values::move_limit)]
    max_moves: Option<MoveLimit>,

    #[command(flatten)]
    files: files::Arguments,
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let options = SolveOptions {
        boards: arguments.files.boards(),
        max_moves: arguments.max_moves.unwrap_or(MoveLimit::Contest),
        solution: arguments.solution,
        best_moves: arguments.best_moves,
        canonical: arguments.canonical,
        prompt: arguments.prompt,
        prompt_style: arguments.prompt_style,
    };
    let files = arguments.files.files();
    files::run(engine, &files, || crate::solve_files(&engine.context, &files, &options))
}
