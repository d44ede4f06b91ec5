//! Runs somebody's own solver as a judge would: a shell command in a fresh folder, with its input
//! both on standard input and in a file. `judge --against` and `bench --versus` share this.

mod scratch;
mod working_folder;

use std::fs::{self, File};
use std::io;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

pub use scratch::ScratchFolder;
use working_folder::WorkingFolder;

use crate::contest::Judge;
use crate::platform::text::excerpt;
use crate::puzzles::{BoardOptions, PuzzleChoice, PuzzleName};
use crate::{Context, Error, Result};

const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A solver may print this much more than the length of its input. One that printed without end
/// would fill the scratch folder long before it timed out.
const OUTPUT_ALLOWANCE: u64 = 64 << 20;

pub struct ExternalSolver<'a> {
    pub context: &'a Context,
    pub command: &'a str,
    working_folder: WorkingFolder,
    /// Holds the working folder, and what the solver prints.
    scratch: ScratchFolder,
}

pub struct SolverRun {
    pub time: Duration,
    pub exit: SolverExit,
}

pub enum SolverExit {
    /// It exited with code 0, and gave this output.
    Finished(Vec<u8>),
    Crashed {
        status: ExitStatus,
        stderr: String,
    },
    TimedOut,
    PrintedTooMuch,
}

impl<'a> ExternalSolver<'a> {
    pub fn new(context: &'a Context, command: &'a str) -> Result<Self> {
        let scratch = ScratchFolder::in_temporary_folder(context)?;
        let working_folder = WorkingFolder::create(scratch.path().join("root"))
            .map_err(Error::cannot("make the solver's folder in", scratch.path()))?;
        Ok(Self { context, command, working_folder, scratch })
    }

    /// As on USACO, the solver may read `camelot.in` and write `camelot.out`, or whatever else the
    /// puzzle is called. That file then counts instead of what it prints.
    pub fn run(&self, puzzle: PuzzleName, input: &[u8], time_limit: Duration) -> Result<SolverRun> {
        let run = self.run_in_shell(puzzle, input, time_limit);
        self.context.runtime.check_cancelled()?;
        run.map_err(|error| {
            Error::io(format_args!("cannot run the solver with {}", SHELL[0]), error)
        })
    }

    fn run_in_shell(
        &self,
        puzzle: PuzzleName,
        input: &[u8],
        time_limit: Duration,
    ) -> io::Result<SolverRun> {
        let names = ["in", "out"].map(|extension| format!("{puzzle}.{extension}"));
        self.working_folder.reset(&names)?;
        let [input_file, output_file] = names.map(|name| self.working_folder.path.join(name));
        fs::write(&input_file, input)?;

        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.scratch.path().join(name));
        let output_limit = OUTPUT_ALLOWANCE + input.len() as u64;
        let has_printed_too_much = || {
            let is_too_long = |path| fs::metadata(path).is_ok_and(|file| file.len() > output_limit);
            [&stdout, &stderr, &output_file].into_iter().any(is_too_long)
        };

        let mut command = Command::new(SHELL[0]);
        command.args([SHELL[1], self.command]).current_dir(&self.working_folder.path);
        command.stdin(File::open(&input_file)?);
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        #[cfg(unix)]
        let _group = ProcessGroup::enclose(&mut command)?;

        let started = Instant::now();
        let mut child = command.spawn()?;
        let status = loop {
            let time_left = time_limit.saturating_sub(started.elapsed());
            let status = child.wait_timeout(time_left.min(POLL_INTERVAL))?;
            let must_stop = time_left.is_zero() || self.context.runtime.is_cancelled();
            if status.is_some() || must_stop || has_printed_too_much() {
                break status;
            }
        };
        let time = started.elapsed();
        let _ = child.kill();
        child.wait()?;

        let output = if output_file.is_file() { &output_file } else { &stdout };
        let exit = match status {
            _ if has_printed_too_much() => SolverExit::PrintedTooMuch,
            Some(status) if status.success() => SolverExit::Finished(fs::read(output)?),
            Some(status) => SolverExit::Crashed { status, stderr: last_line(&fs::read(&stderr)?) },
            None => SolverExit::TimedOut,
        };
        Ok(SolverRun { time, exit })
    }
}

/// The last line is where an interpreter names the error that ended it.
fn last_line(text: &[u8]) -> String {
    answer_lines(text).last().map(excerpt).unwrap_or_default()
}

/// A process group that is killed when this is dropped, or when Muster ends in any way.
///
/// Its leader is a shell that waits for the end of a pipe from Muster, and then kills its own
/// group. So neither a solver nor anything that it started outlives its run, even after `kill -9`.
#[cfg(unix)]
struct ProcessGroup {
    leader: std::process::Child,
}

#[cfg(unix)]
impl ProcessGroup {
    /// Makes a group for `command` to run in.
    fn enclose(command: &mut Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        let mut leader = Command::new("sh");
        leader.args(["-c", "read -r _; kill -s KILL 0"]).process_group(0);
        let leader =
            leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        command.process_group(leader.id() as i32);
        Ok(Self { leader })
    }
}

#[cfg(unix)]
impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.leader.wait();
    }
}

/// What a correct solver prints for `boards`.
pub fn correct_output(context: &Context, judge: Judge, boards: &[&[u8]]) -> Result<Vec<u8>> {
    let puzzle = context.puzzles(&BoardOptions::default()).get(PuzzleChoice::Only(judge.puzzle()));
    let mut output = Vec::new();
    judge.answer(&*puzzle, boards, &mut output)?;
    Ok(output)
}

/// The answers in an output. As on most judges, blank lines and spaces around a line do not count.
pub fn answer_lines(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = output.split(|&byte| byte == b'\n' || byte == b'\r');
    lines.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}

/// Where a solver's output first differs from the correct one.
pub enum Difference {
    /// The answer for the board at `index` is wrong, or missing.
    Answer { index: usize, expected: String, found: Option<String> },
    /// This line follows the last answer.
    Extra(String),
}

pub fn first_difference(correct: &[u8], printed: &[u8]) -> Option<Difference> {
    let mut printed = answer_lines(printed);
    for (index, expected) in answer_lines(correct).enumerate() {
        let found = printed.next();
        if found != Some(expected) {
            let (expected, found) = (excerpt(expected), found.map(excerpt));
            return Some(Difference::Answer { index, expected, found });
        }
    }
    printed.next().map(|line| Difference::Extra(excerpt(line)))
}
