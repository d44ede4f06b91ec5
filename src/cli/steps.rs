//! `muster steps`.

use anyhow::Result;

use super::{Engine, Finish, files, values};
use crate::{MoveLimit, StepsOptions};

/// Write a row for each position on the way from every board to its goal, with its best moves
#[derive(clap::Args)]
#[command(after_help = "Examples:
  muster steps boards.csv -o positions.parquet
  echo A1B1C3 | muster steps")]
pub struct Arguments {
    /// Boards that need more keep one row, without steps
    #[arg(long, value_name = "N|none", value_parser = values::move_limit, default_value = "none")]
    max_moves: MoveLimit,

    #[command(flatten)]
    files: files::Arguments,
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let options = StepsOptions { boards: arguments.files.boards(), max_moves: arguments.max_moves };
    let files = arguments.files.files();
    files::run(engine, &files, || crate::steps_files(&engine.context, &files, &options))
}
