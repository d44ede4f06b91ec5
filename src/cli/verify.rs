//! `muster verify`.

use anyhow::Result;

use super::{Engine, Finish, files, values};
use crate::{ColumnSelector, MoveLimit, VerifyOptions};

/// Judge claimed solutions, counts and statuses, and give each row a reward
#[derive(clap::Args)]
#[command(after_help = "Examples:
  muster verify results.csv
  muster verify answers.jsonl --solution-column completion -o rewards.jsonl")]
pub struct Arguments {
    /// Judge this column's moves, and no column that is not named [default: `solution`]
    #[arg(long, value_name = "NAME|N")]
    solution_column: Option<ColumnSelector>,

    /// Judge this column's counts, and no column that is not named [default: `moves`]
    #[arg(long, value_name = "NAME|N")]
    moves_column: Option<ColumnSelector>,

    /// The claim too_difficult is true of boards that need more
    #[arg(long, value_name = "N|none", value_parser = values::move_limit, default_value = "none")]
    max_moves: MoveLimit,

    #[command(flatten)]
    files: files::Arguments,
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let options = VerifyOptions {
        boards: arguments.files.boards(),
        max_moves: arguments.max_moves,
        ..VerifyOptions::default()
    };
    let mut files = arguments.files.files();
    files.read.solution_column.clone_from(&arguments.solution_column);
    files.read.moves_column.clone_from(&arguments.moves_column);
    files::run(engine, &files, || crate::verify_files(&engine.context, &files, &options))
}
