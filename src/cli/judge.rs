//! `muster judge`: answers a judge's input, validates it, or tries a solver on a folder of tests.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;

use super::engine::{Engine, Finish, file};
use crate::contest::reader::BoardReader;
use crate::contest::solver::{ExternalSolver, Test, list_tests};
use crate::contest::validate::first_violation;
use crate::formats::Opened;
use crate::runtime::options::BriefHelp;
use crate::storage::{Output, ensure_distinct, shown};
use crate::{Judge, Result};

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

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    match (&arguments.against, &arguments.tests) {
        (Some(command), Some(folder)) => try_solver(engine, arguments, command, folder),
        _ if arguments.validate => validate(engine, arguments),
        _ => answer(engine, arguments),
    }
}

fn answer(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let context = &engine.context;
    let (input, output) = (file(&arguments.input), file(&arguments.output));
    ensure_distinct(&[input], &[output])?;
    let input = Opened::new(input)?;
    let mut output = Output::create(&context.runtime, output)?.into_main();
    if input.file.is_terminal() {
        engine.progress.note(&Opened::terminal_note());
    }
    let is_line_buffered = arguments.line_buffered || input.file.is_terminal();
    let reader = BoardReader::open(context, arguments.judge, &input, is_line_buffered)?;
    if is_line_buffered {
        reader.answer_as_lines_arrive(context, &mut output)?;
    } else {
        engine.watch(|| reader.answer_in_parallel(context, &mut output))?;
    }
    input.check_unchanged()?;
    output.finish().map(|()| Finish::Clean)
}

fn validate(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let inputs = match &arguments.tests {
        Some(folder) => list_tests(folder)?.into_iter().map(Some).collect(),
        None => vec![arguments.input.clone()],
    };
    let mut finish = Finish::Clean;
    for input in &inputs {
        if let Some(violation) = first_violation(arguments.judge, file(input))? {
            engine.progress.print(&violation);
            finish = Finish::WithFaults;
        }
    }
    Ok(finish)
}

fn try_solver(engine: &Engine, flags: &Arguments, command: &str, folder: &Path) -> Result<Finish> {
    let context = &engine.context;
    // A faulty test ends the run before the solver is blamed for anything.
    let load = |path| Test::load(context, flags.judge, path);
    let tests: Vec<_> = list_tests(folder)?.into_iter().map(load).try_collect()?;
    let solver = ExternalSolver::new(context, flags.judge, command)?;
    // Not the main output: a closed pipe must not turn a failed test into exit code 0.
    let mut stdout = Output::create(&context.runtime, None)?;

    let name = |test: &Test| shown(test.path.strip_prefix(folder).unwrap_or(&test.path));
    let width = tests.iter().map(|test| name(test).chars().count()).max().unwrap_or(0);
    let (total, mut accepted, mut slowest) = (tests.len(), 0, 0.0_f64);
    for test in &tests {
        let run = test.run(&solver, flags.time_limit.unwrap_or(DEFAULT_TIME_LIMIT))?;
        let (name, seconds) = (name(test), run.time.as_secs_f64());
        let verdict = test.verdict(flags.judge, &run);
        accepted += usize::from(run.failure.is_none());
        slowest = slowest.max(seconds);
        stdout.write(format!("{name:width$}  {seconds:6.3} s  {verdict}\n").as_bytes())?;
    }
    let last_line = format!("{accepted} of {total} passed; the slowest took {slowest:.3} s\n");
    stdout.save(last_line.as_bytes())?;
    Ok(Finish::clean_if(accepted == total))
}
