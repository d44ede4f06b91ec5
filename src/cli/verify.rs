//! `muster verify`.

use std::path::PathBuf;

use super::{Engine, Finish, files};
use crate::runtime::options::BriefHelp;
use crate::{ColumnSelector, Result, VerifyOptions};

/// Judge a model's replies, or claimed solutions, counts and statuses, and give each row a reward
#[derive(clap::Args)]
#[command(brief = "Grade a model's replies, or check claimed solutions")]
#[command(after_help = "Examples:
  muster verify replies.jsonl --report accuracy.svg -o graded.jsonl
  muster verify results.csv
  muster verify answers.jsonl --solution-column text -o rewards.jsonl
  muster verify small.jsonl large.jsonl --report comparison.md -o graded.jsonl")]
pub struct Arguments {
    /// Judge this column's moves or replies, and no column that is not named [default: the replies, else `solution`]
    #[arg(long, value_name = "NAME|N")]
    #[arg(brief = "The column to grade, if it is not found")]
    solution_column: Option<ColumnSelector>,

    /// Judge this column's counts, and no column that is not named [default: `moves`]
    #[arg(long, value_name = "NAME|N")]
    moves_column: Option<ColumnSelector>,

    #[command(flatten)]
    options: VerifyOptions,

    /// Also write the accuracy by optimum, with intervals and pass@k, as .json, .md or .svg; may be repeated
    #[arg(long, value_name = "FILE")]
    #[arg(brief = "Write the accuracy as .json, .md or .svg")]
    report: Vec<PathBuf>,

    /// Count the rows of each value of this column apart [default: `model`, else each input]
    #[arg(long, value_name = "NAME|N|none")]
    #[arg(brief = "Report each value of this column apart")]
    group_by: Option<ColumnSelector>,

    #[command(flatten)]
    files: files::Arguments,
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let mut files = arguments.files.files();
    files.read.solution_column.clone_from(&arguments.solution_column);
    files.read.moves_column.clone_from(&arguments.moves_column);
    let mut reports = arguments.report.iter().cloned();
    files.report = reports.next();
    files.more_reports = reports.collect();
    files.group_by.clone_from(&arguments.group_by);
    files::run(engine, &files, || crate::verify_files(&engine.context, &files, &arguments.options))
}
