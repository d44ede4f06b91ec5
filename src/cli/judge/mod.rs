//! `muster judge`: answers a judge's input, validates it, or tries a solver on a folder of tests.

mod against;
mod answer;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::PossibleValue;
use walkdir::{DirEntry, WalkDir};

use super::{Engine, Finish, file};
use crate::contest::Judge;
use crate::formats::{Opened, TextStream};
use crate::puzzles::interface::TextList;
use crate::runtime::options::BriefHelp;
use crate::runtime::{Error, Result};
use crate::storage::paths::shown;

/// Answer an online judge's input as a contest solution would, or check tests and solvers
#[derive(clap::Args)]
#[command(brief = "Answer a contest's input, or check its tests and solvers")]
#[command(after_help = "Examples:
  echo D4A3A8H1H8 | muster judge poj1178
  muster judge usaco camelot.in -o camelot.out
  muster judge hdu6171 --validate tests/01.in
  muster judge hdu6171 --against ./my-solver --tests tests --time-limit 2")]
#[command(group(clap::ArgGroup::new("check").args(["validate", "against"])))]
pub struct Arguments {
    /// Whose format to read and write
    #[arg(ignore_case = true, value_name = "FORMAT")]
    #[arg(brief = "poj1178, usaco or hdu6171")]
    judge: Judge,

    /// The judge's input [default: standard input]
    #[arg(brief = "The judge's input [default: stdin]")]
    input: Option<PathBuf>,

    /// Where the answers go [default: standard output]
    #[arg(short, long, value_name = "PATH", conflicts_with = "check")]
    #[arg(brief = "Where the answers go [default: stdout]")]
    output: Option<PathBuf>,

    /// Print each answer as soon as its board has arrived [default: if the input is a terminal]
    #[arg(long, conflicts_with = "check")]
    line_buffered: bool,

    /// Print no answer; exit with 1 unless the input keeps the statement's limits and layout
    #[arg(long, help_heading = "Checking")]
    #[arg(brief = "Only check that the input keeps the limits")]
    validate: bool,

    /// Run this shell command on each of the --tests, and list its verdicts and times
    ///
    /// It may read standard input or camelot.in, and write standard output or camelot.out.
    #[arg(long, value_name = "COMMAND", requires = "tests", help_heading = "Checking")]
    #[arg(brief = "Try this solver on each of the --tests")]
    against: Option<String>,

    /// The folder of .in files for --against or --validate, with its subfolders
    #[arg(long, value_name = "FOLDER", requires = "check", conflicts_with = "input")]
    #[arg(help_heading = "Checking")]
    #[arg(brief = "A folder of .in files")]
    tests: Option<PathBuf>,

    /// How long --against lets the solver run on each test [default: 10]
    #[arg(long, value_name = "SECONDS", requires = "against", value_parser = parse_time_limit)]
    #[arg(help_heading = "Checking")]
    time_limit: Option<Duration>,
}

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

fn parse_time_limit(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let limit = seconds.or_else(|| humantime::parse_duration(text).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a time above 0, such as 2, 0.5 or 500ms")
}

impl clap::ValueEnum for Judge {
    fn value_variants<'a>() -> &'a [Self] {
        strum::VariantArray::VARIANTS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let help = match self {
            Self::Poj1178 => "Camelot on 8x8 boards, one to a line",
            Self::Usaco => "Camelot on one board of any size",
            Self::Hdu6171 => "Admiral within 20 moves",
        };
        Some(PossibleValue::new(<&str>::from(self)).help(help))
    }
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let judge = arguments.judge;
    match (&arguments.against, &arguments.tests) {
        (Some(command), Some(folder)) => {
            let time_limit = arguments.time_limit.unwrap_or(DEFAULT_TIME_LIMIT);
            against::run(engine, judge, command, folder, &list_tests(folder)?, time_limit)
        }
        (None, Some(folder)) => {
            let mut all_valid = true;
            for test in &list_tests(folder)? {
                all_valid &= validate(engine, judge, Some(test))?;
            }
            Ok(Finish::clean_if(all_valid))
        }
        _ if arguments.validate => {
            validate(engine, judge, file(&arguments.input)).map(Finish::clean_if)
        }
        _ => answer::run(engine, arguments).map(|()| Finish::Clean),
    }
}

/// The boards of a judge's input. `None` is standard input.
pub(super) fn read_boards(engine: &Engine, judge: Judge, input: Option<&Path>) -> Result<TextList> {
    let source = TextStream::open(&engine.context.runtime, &Opened::new(input)?, false)?;
    answer::BoardReader::new(judge, source)?.read_all()
}

/// The `.in` files at any depth of a folder, other than hidden ones. Within each subfolder, the
/// numbered ones go by number, and then the others by name.
fn list_tests(folder: &Path) -> Result<Vec<PathBuf>> {
    if folder.is_file() {
        let cause = format!("{} is a file", shown(folder));
        return Err(Error::input(cause).with_cure("pass its folder to {tests}"));
    }
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_input = |path: &Path| path.extension().is_some_and(|extension| extension == "in");
    let mut tests = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() || !is_input(entry.path()) => {}
            Ok(entry) => tests.push(entry.into_path()),
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                // A link that is broken, or leads back up, hides no test unless it is one itself.
                let is_dead_end = error.loop_ancestor().is_some() || !path.exists();
                if error.depth() == 0 || is_input(&path) || !is_dead_end {
                    let cause =
                        error.into_io_error().unwrap_or(io::Error::other("a loop of links"));
                    return Err(Error::cannot("read", &path)(cause));
                }
            }
        }
    }
    if tests.is_empty() {
        let cause = format!("{} has no .in files", shown(folder));
        return Err(Error::input(cause).with_cure("`muster generate --format` makes some"));
    }
    let number = |path: &Path| path.file_stem()?.to_str()?.parse::<u64>().ok();
    tests.sort_by_cached_key(|path| {
        (path.parent().map(Path::to_owned), number(path).unwrap_or(u64::MAX), path.clone())
    });
    Ok(tests)
}

/// Whether the input is valid. If not, it prints the line and the rule.
fn validate(engine: &Engine, judge: Judge, input: Option<&Path>) -> Result<bool> {
    let name = input.map_or("standard input".into(), shown);
    // The bytes are taken as they are, since a judge does not decompress or decode them either.
    let read = || {
        let reader: Box<dyn Read> = match input {
            Some(path) => Box::new(File::open(path)?),
            None => Box::new(io::stdin()),
        };
        let mut bytes = Vec::new();
        reader.take(Judge::MAX_VALID_LENGTH).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = read().map_err(|error| Error::io(format_args!("cannot read {name}"), error))?;
    let Err(violation) = judge.validate(&bytes) else { return Ok(true) };
    engine.progress.print(&format!("{name}, line {}: {}", violation.line, violation.rule));
    Ok(false)
}
