//! The commands that write rows: `solve`, `steps`, `verify` and `generate`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use strum::VariantArray;

use super::engine::{Engine, Finish};
use super::progress::spell;
use super::summary;
use crate::run::MAX_INVALID_ROWS_NAMED;
use crate::runtime::options::BriefHelp;
use crate::{
    ColumnSelector, CorpusFiles, Files, Format, GenerateOptions, Judge, Result, SolveOptions,
    StepsOptions, Summary, VerifyOptions,
};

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
    files: FileArguments,
}

pub fn solve(engine: &Engine, SolveArguments { options, files }: SolveArguments) -> Result<Finish> {
    run(engine, files, &|files| crate::solve_files(&engine.context, files, &options))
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
    files: FileArguments,
}

pub fn steps(engine: &Engine, StepsArguments { options, files }: StepsArguments) -> Result<Finish> {
    run(engine, files, &|files| crate::steps_files(&engine.context, files, &options))
}

/// Judge a model's replies, or claimed solutions, counts and statuses, and give each row a reward
#[derive(clap::Args)]
#[command(brief = "Grade a model's replies, or check claimed solutions")]
#[command(after_help = "Examples:
  muster verify replies.jsonl --report accuracy.svg -o graded.jsonl
  muster verify results.csv
  muster verify answers.jsonl --solution-column text -o rewards.jsonl
  muster verify small.jsonl large.jsonl --report comparison.md -o graded.jsonl")]
pub struct VerifyArguments {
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
    files: FileArguments,
}

pub fn verify(engine: &Engine, mut arguments: VerifyArguments) -> Result<Finish> {
    let (files, mut reports) = (&mut arguments.files.files, arguments.report.into_iter());
    files.read.solution_column = arguments.solution_column;
    files.read.moves_column = arguments.moves_column;
    files.report = reports.next();
    files.more_reports = reports.collect();
    files.group_by = arguments.group_by;
    let options = &arguments.options;
    run(engine, arguments.files, &|files| crate::verify_files(&engine.context, files, options))
}

#[derive(clap::Args)]
// Moved to the end, so that its heading comes last in the help.
#[command(mut_arg("line_buffered", |flag| flag.display_order(100)))]
struct FileArguments {
    #[command(flatten)]
    files: Files,

    /// The output's format [default: what its extension says; in a folder, that of the input; else csv]
    #[arg(long, help_heading = "Output", display_order = 0)]
    #[arg(brief = "The output's: csv, tsv, jsonl or parquet")]
    format: Option<Format>,
}

type Operation<'a> = &'a dyn Fn(&Files) -> Result<Summary>;

/// Runs an operation behind the progress bar, and prints its summary.
fn run(engine: &Engine, arguments: FileArguments, operation: Operation<'_>) -> Result<Finish> {
    let mut files = arguments.files;
    files.write.format = arguments.format;
    files.chunk_bytes = test_setting("CHUNK_BYTES");
    files.checkpoint_interval = test_setting("CHECKPOINT_MS").map(Duration::from_millis);
    let operation = || operation(&files);
    let is_typed =
        files.inputs.iter().all(|input| input == Path::new("-")) && std::io::stdin().is_terminal();
    // A bar would be drawn over what the user types.
    let summary =
        if files.read.line_buffered || is_typed { operation() } else { engine.watch(operation) }?;
    summary::print(&engine.progress, &summary);
    summary.hints().for_each(|hint| engine.progress.hint(&spell(hint)));
    if summary.invalid_rows() > MAX_INVALID_ROWS_NAMED as u64 && files.rejects.is_none() {
        engine.progress.hint("--rejects FILE lists every invalid row with its line and cause");
    }
    Ok(Finish::clean_if(summary.is_clean()))
}

fn test_setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    std::env::var(format!("MUSTER_TEST_{name}")).ok()?.parse().ok()
}

/// Make random boards with their true optima: a table, train and test splits, or contest tests
#[derive(clap::Args)]
#[command(brief = "Make random boards with their optima, or contest tests")]
#[command(after_help = "Examples:
  muster generate camelot -n 1000000 --knights 4 --seed 1 -o boards.csv
  muster generate admiral -n 10000 --balanced --solution --split train=0.9,test=0.1 -o corpus
  muster generate admiral -n 1000 --moves 25..30 --split hard --extends corpus -o hard
  muster generate admiral -n 50 --format hdu6171 -o tests")]
pub struct GenerateArguments {
    #[command(flatten)]
    options: GenerateOptions,

    /// A judge's format makes a folder of NN.in and NN.ans [default: what the extension says, else csv]
    #[arg(long, help_heading = "Output", value_parser = any_format(Judge::VARIANTS))]
    #[arg(brief = "csv, tsv, jsonl, parquet, or a judge's format")]
    format: Option<String>,

    #[command(flatten)]
    files: CorpusFiles,
}

/// Takes the names of the formats of rows, and of `judges`.
pub fn any_format(judges: &[Judge]) -> PossibleValuesParser {
    let formats = Format::VARIANTS.iter().map(Format::to_string);
    PossibleValuesParser::new(formats.chain(judges.iter().map(Judge::to_string)))
}

pub fn generate(engine: &Engine, arguments: GenerateArguments) -> Result<Finish> {
    let GenerateArguments { options, format, mut files } = arguments;
    if let Some(name) = format {
        // No name is both a format of rows and a judge.
        (files.write.format, files.judge) = (name.parse().ok(), name.parse().ok());
    }
    let summary = engine.watch(|| crate::generate_files(&engine.context, &options, &files))?;
    summary::print(&engine.progress, &summary);
    Ok(Finish::Clean)
}
