//! `muster solve` and `muster steps`, and what they share with `verify`: flags, and how they end.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use super::{Engine, Finish, spell, summary};
use crate::run::findings::MAX_INVALID_ROWS_NAMED;
use crate::runtime::options::BriefHelp;
use crate::{Files, Format, Result, SolveOptions, StepsOptions, Summary};

/// Add the fewest moves and a status to every row of files of boards
#[derive(clap::Args)]
#[command(brief = "Add the fewest moves and a status to every row of boards")]
#[command(after_help = "Examples:
  muster solve boards.csv -o results.csv
  muster solve admiral.csv.gz --solution -o results.parquet
  muster solve boards/ --parts 16 -o results/
  echo D4A3A8H1H8 | muster solve")]
pub struct SolveArguments {
    #[command(flatten)]
    options: SolveOptions,

    #[command(flatten)]
    files: Arguments,
}

pub fn solve(
    engine: &Engine,
    SolveArguments { options, files }: &SolveArguments,
) -> Result<Finish> {
    let files = files.files();
    run(engine, &files, || crate::solve_files(&engine.context, &files, options))
}

/// Write a row for each position on the way from every board to its goal, with its best moves
#[derive(clap::Args)]
#[command(brief = "Write each position of every solution, with its best moves")]
#[command(after_help = "Examples:
  muster steps boards.csv -o positions.parquet
  muster steps corpus/ -o policy/
  echo A1B1C3 | muster steps")]
pub struct StepsArguments {
    #[command(flatten)]
    options: StepsOptions,

    #[command(flatten)]
    files: Arguments,
}

pub fn steps(
    engine: &Engine,
    StepsArguments { options, files }: &StepsArguments,
) -> Result<Finish> {
    let files = files.files();
    run(engine, &files, || crate::steps_files(&engine.context, &files, options))
}

#[derive(clap::Args)]
#[group(id = "file_arguments")]
// Moved to the end, so that its heading comes last in the help.
#[command(mut_arg("line_buffered", |flag| flag.display_order(100)))]
pub struct Arguments {
    #[command(flatten)]
    files: Files,

    /// The output's format [default: what its extension says; in a folder, that of the input; else csv]
    #[arg(long, help_heading = "Output", display_order = 0)]
    #[arg(brief = "The output's: csv, tsv, jsonl or parquet")]
    format: Option<Format>,
}

impl Arguments {
    pub fn files(&self) -> Files {
        let mut files = self.files.clone();
        files.write.format = self.format;
        files.chunk_bytes = test_setting("CHUNK_BYTES");
        files.checkpoint_interval = test_setting("CHECKPOINT_MS").map(Duration::from_millis);
        files
    }
}

fn test_setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    std::env::var(format!("MUSTER_TEST_{name}")).ok()?.parse().ok()
}

/// Runs an operation behind the progress bar, and prints its summary.
pub fn run(
    engine: &Engine,
    files: &Files,
    operation: impl FnOnce() -> Result<Summary>,
) -> Result<Finish> {
    let is_typed =
        files.inputs.iter().all(|input| input == Path::new("-")) && std::io::stdin().is_terminal();
    // A bar would be drawn over what the user types.
    let summary =
        if files.read.line_buffered || is_typed { operation() } else { engine.watch(operation) }?;
    summary::print(engine, &summary);
    summary.hints().for_each(|hint| engine.progress.hint(&spell(hint)));
    if summary.invalid_rows() > MAX_INVALID_ROWS_NAMED as u64 && files.rejects.is_none() {
        engine.progress.hint("--rejects FILE lists every invalid row with its line and cause");
    }
    Ok(Finish::clean_if(summary.is_clean()))
}
