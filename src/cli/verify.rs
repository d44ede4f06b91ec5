//! `muster verify`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Engine, Finish, files, values};
use crate::{ColumnSelector, MoveLimit, RewardKind, VerifyOptions};

/// Judge claimed solutions, counts and statuses, and give each row a reward
#[derive(clap::Args)]
#[command(after_help = "Examples:
  muster verify results.csv
  muster verify answers.jsonl --solution-column answer -o rewards.jsonl
  muster verify replies.jsonl --extract --reward binary --report accuracy.svg -o graded.jsonl")]
pub struct Arguments {
    /// Judge this column's moves, and no column that is not named [default: `solution`]
    #[arg(long, value_name = "NAME|N")]
    solution_column: Option<ColumnSelector>,

    /// Judge this column's counts, and no column that is not named [default: `moves`]
    #[arg(long, value_name = "NAME|N")]
    moves_column: Option<ColumnSelector>,

    /// Find the answer in a model's reply, and add it as `answer` [default column: completion, response or output]
    #[arg(long)]
    extract: bool,

    /// What a wrong answer earns: ratio gives optimum/length for a longer one, binary nothing, and progress also credits getting closer
    #[arg(long, value_name = "KIND", value_parser = values::choice::<RewardKind>(), default_value = "ratio")]
    reward: RewardKind,

    /// Add `length`, `remaining` and `first_mistake`
    #[arg(long)]
    analyze: bool,

    /// Also write the accuracy by optimum, with intervals and pass@k, as .json, .md or .svg
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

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
        extract: arguments.extract,
        reward: arguments.reward,
        analyze: arguments.analyze,
    };
    let mut files = arguments.files.files();
    files.read.solution_column.clone_from(&arguments.solution_column);
    files.read.moves_column.clone_from(&arguments.moves_column);
    files.report.clone_from(&arguments.report);
    files::run(engine, &files, || crate::verify_files(&engine.context, &files, &options))
}
