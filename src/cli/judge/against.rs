//! `judge --against`: runs somebody's solver on a folder of tests, as a judge would.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::read_boards;
use crate::cli::{Engine, Finish};
use crate::contest::Judge;
use crate::contest::external::{self, Difference, ExternalSolver, SolverExit};
use crate::platform::text::excerpt;
use crate::puzzles::interface::TextList;
use crate::runtime::{Error, Result};
use crate::storage::Output;
use crate::storage::paths::{shell_word, shown};

struct Test<'a> {
    judge: Judge,
    input: &'a Path,
    boards: TextList,
    correct_output: Vec<u8>,
}

/// `inputs` are the tests in `folder`.
pub fn run(
    engine: &Engine,
    judge: Judge,
    command: &str,
    folder: &Path,
    inputs: &[PathBuf],
    time_limit: Duration,
) -> Result<Finish> {
    let context = &engine.context;
    // A faulty test ends the run before the solver is blamed for anything.
    let tests =
        inputs.iter().map(|input| Test::load(engine, judge, input)).collect::<Result<Vec<_>>>()?;
    let solver = ExternalSolver::new(context, command)?;
    // Not the main output: a closed pipe must not turn a failed test into exit code 0.
    let mut stdout = Output::create(&context.runtime, None)?;

    let name = |test: &Test<'_>| shown(test.input.strip_prefix(folder).unwrap_or(test.input));
    let width = tests.iter().map(|test| name(test).chars().count()).max().unwrap_or(0);
    let (mut accepted, mut slowest) = (0, Duration::ZERO);
    for test in &tests {
        let input = fs::read(test.input).map_err(Error::cannot("read", test.input))?;
        let run = solver.run(judge.puzzle(), &input, time_limit)?;
        let failure = test.failure(run.exit);
        accepted += usize::from(failure.is_none());
        slowest = slowest.max(run.time);
        let (name, seconds) = (name(test), run.time.as_secs_f64());
        let verdict = failure.as_deref().unwrap_or("accepted");
        stdout.write(format!("{name:width$}  {seconds:6.3} s  {verdict}\n").as_bytes())?;
    }
    let (total, slowest) = (tests.len(), slowest.as_secs_f64());
    stdout.save(
        format!("{accepted} of {total} passed; the slowest took {slowest:.3} s\n").as_bytes(),
    )?;
    Ok(Finish::clean_if(accepted == total))
}

impl<'a> Test<'a> {
    /// Reads and solves a test. It needs no `.ans` file, but one that is there must be right.
    fn load(engine: &Engine, judge: Judge, input: &'a Path) -> Result<Self> {
        let boards = read_boards(engine, judge, Some(input))?;
        let correct_output = external::correct_output(&engine.context, judge, &boards.to_slices())?;
        let test = Self { judge, input, boards, correct_output };

        let answer_file = input.with_extension("ans");
        if !answer_file.exists() {
            return Ok(test);
        }
        let answers = fs::read(&answer_file).map_err(Error::cannot("read", &answer_file))?;
        let Some(difference) = external::first_difference(&test.correct_output, &answers) else {
            return Ok(test);
        };
        let cause = format!("{} is wrong: {}", shown(&answer_file), test.describe(&difference));
        let (input, answer_file) = (shell_word(&shown(input)), shell_word(&shown(&answer_file)));
        Err(Error::input(cause).with_cure(format!(
            "delete it, or correct it with `muster judge {judge} {input} -o {answer_file}`"
        )))
    }

    /// The verdict and its reason, unless the run is accepted.
    fn failure(&self, exit: SolverExit) -> Option<String> {
        Some(match exit {
            SolverExit::Finished(output) => {
                let difference = external::first_difference(&self.correct_output, &output)?;
                let (reason, show) = (self.describe(&difference), self.show_command(&difference));
                format!("wrong answer: {reason}\n    to see the solution: {show}")
            }
            SolverExit::Crashed { status, stderr } => {
                format!("runtime error ({status}) {stderr}").trim_end().into()
            }
            SolverExit::TimedOut => "time limit exceeded".into(),
            SolverExit::PrintedTooMuch => "output limit exceeded".into(),
        })
    }

    fn describe(&self, difference: &Difference) -> String {
        match difference {
            Difference::Answer { index, expected, found } => {
                let found = found.as_ref().map_or("nothing".into(), |found| format!("\"{found}\""));
                let (case, board) = (index + 1, excerpt(self.boards.get(*index)));
                format!("case {case}, {board}: expected {expected}, found {found}")
            }
            Difference::Extra(found) => format!("found \"{found}\" after the last answer"),
        }
    }

    /// The command that draws the board of a wrong answer.
    fn show_command(&self, difference: &Difference) -> String {
        let command =
            format!("muster show --judge {} {}", self.judge, shell_word(&shown(self.input)));
        match difference {
            Difference::Answer { index, .. } if self.boards.len() > 1 => {
                format!("{command} --case {}", index + 1)
            }
            _ => command,
        }
    }
}
