//! Runs somebody's own solver as a judge would: a shell command in a fresh folder, with its input
//! both on standard input and in a file. `judge --against` and `bench --versus` share this.
//! The former tries it on a folder of tests, and gives a verdict on each.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
#[cfg(unix)]
use std::os::unix::fs::symlink as link;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, io};

use serde::Serialize;
use wait_timeout::ChildExt;
use walkdir::{DirEntry, WalkDir};

use super::Judge;
use super::reader::read_boards;
use crate::context::Context;
use crate::platform::text::{decode, excerpt};
use crate::puzzles::TextList;
use crate::runtime::{Error, Result, Scratch};
use crate::storage::{list_folder, shell_word, shown};

const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A solver may print this much more than the length of its input. One that printed without end
/// would fill the scratch folder long before it timed out.
const OUTPUT_ALLOWANCE: u64 = 64 << 20;

/// Some boards, and what a correct solver prints for them.
struct AnswerKey {
    boards: TextList,
    output: Vec<u8>,
}

/// Why a run is not accepted. The names are those of the benchmark's JSON report.
#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Failure {
    /// The answer for the board in `row`, counted from 1, is wrong or missing.
    Disagrees { row: usize, board: String, expected: String, found: Option<String> },
    /// It printed this line after the last answer.
    #[serde(rename = "chatters")]
    PrintsExtra { found: String },
    /// It did not exit with code 0. `stderr` is the last line, where an interpreter names the error.
    Crashes { boards: usize, status: String, stderr: String },
    /// It was stopped at the time limit.
    Hangs { boards: usize, seconds: f64 },
    /// It was stopped at the output limit.
    #[serde(rename = "hangs")]
    PrintsTooMuch { boards: usize, seconds: f64 },
}

impl AnswerKey {
    fn new(context: &Context, judge: Judge, boards: TextList) -> Result<Self> {
        Ok(Self { output: judge.solver(context)(&boards.to_slices())?, boards })
    }

    /// Where `printed` first differs from the correct output.
    fn check(&self, printed: &[u8]) -> Option<Failure> {
        let mut printed = answer_lines(printed);
        for (index, expected) in answer_lines(&self.output).enumerate() {
            let found = printed.next();
            if found != Some(expected) {
                let (row, board) = (index + 1, decode(self.boards.get(index)).into());
                let (expected, found) = (excerpt(expected), found.map(excerpt));
                return Some(Failure::Disagrees { row, board, expected, found });
            }
        }
        printed.next().map(|line| Failure::PrintsExtra { found: excerpt(line) })
    }
}

/// The answers in an output. As on most judges, blank lines and spaces around a line do not count.
fn answer_lines(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = output.split(|&byte| byte == b'\n' || byte == b'\r');
    lines.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}

pub struct ExternalSolver<'a> {
    context: &'a Context,
    pub judge: Judge,
    command: &'a str,
    working_folder: WorkingFolder,
    /// Holds the working folder, and what the solver prints.
    scratch: Scratch,
}

/// One process of a solver.
pub struct SolverRun {
    pub time: Duration,
    /// How many answers it printed; none if it did not finish.
    pub answers: usize,
    pub failure: Option<Failure>,
}

impl<'a> ExternalSolver<'a> {
    pub fn new(context: &'a Context, judge: Judge, command: &'a str) -> Result<Self> {
        // Unlike `/dev/shm`, the temporary folder usually lets programs run.
        let scratch = scratch_folder(context, &env::temp_dir())?;
        let working_folder = WorkingFolder::create(scratch.path().join("root"))
            .map_err(Error::cannot("make the solver's folder in", scratch.path()))?;
        Ok(Self { context, judge, command, working_folder, scratch })
    }

    /// Runs one process on valid `boards`, which follow `skipped` others.
    pub fn attempt(&self, boards: &[&[u8]], skipped: usize, limit: Duration) -> Result<SolverRun> {
        let key = AnswerKey::new(self.context, self.judge, boards.iter().collect())?;
        let mut run = self.run(&self.judge.input(boards), &key, limit)?;
        if let Some(Failure::Disagrees { row, .. }) = &mut run.failure {
            *row += skipped;
        }
        Ok(run)
    }

    /// As on USACO, the solver may read `camelot.in` and write `camelot.out`, or whatever else the
    /// puzzle is called. That file then counts instead of what it prints.
    fn run(&self, input: &[u8], key: &AnswerKey, limit: Duration) -> Result<SolverRun> {
        let run = self.in_shell(input, key, limit);
        self.context.runtime.check_cancelled()?;
        run.map_err(|error| Error::io(format!("cannot run the solver with {}", SHELL[0]), error))
    }

    fn in_shell(&self, input: &[u8], key: &AnswerKey, limit: Duration) -> io::Result<SolverRun> {
        let names = ["in", "out"].map(|extension| format!("{}.{extension}", self.judge.puzzle()));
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
            let time_left = limit.saturating_sub(started.elapsed());
            let status = child.wait_timeout(time_left.min(POLL_INTERVAL))?;
            let must_stop = time_left.is_zero() || self.context.runtime.is_cancelled();
            if status.is_some() || must_stop || has_printed_too_much() {
                break status;
            }
        };
        let time = started.elapsed();
        let _ = child.kill();
        child.wait()?;

        let (boards, seconds, mut answers) = (key.boards.len(), time.as_secs_f64(), 0);
        let failure = match status {
            _ if has_printed_too_much() => Some(Failure::PrintsTooMuch { boards, seconds }),
            None => Some(Failure::Hangs { boards, seconds }),
            Some(status) if status.success() => {
                let printed = fs::read(if output_file.is_file() { &output_file } else { &stdout })?;
                answers = answer_lines(&printed).count();
                key.check(&printed)
            }
            Some(status) => {
                let (status, stderr) = (status.to_string(), fs::read(&stderr)?);
                let stderr = answer_lines(&stderr).last().map(excerpt).unwrap_or_default();
                Some(Failure::Crashes { boards, status, stderr })
            }
        };
        Ok(SolverRun { time, answers, failure })
    }
}

/// The `.in` files at any depth of a folder, other than hidden ones. Within each subfolder, the
/// numbered ones go by number, and then the others by name.
pub fn list_tests(folder: &Path) -> Result<Vec<PathBuf>> {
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

/// A `.in` file, read and solved.
pub struct Test {
    pub path: PathBuf,
    key: AnswerKey,
}

impl Test {
    /// It needs no `.ans` file, but one that is there must be right.
    pub fn load(context: &Context, judge: Judge, path: PathBuf) -> Result<Self> {
        let key = AnswerKey::new(context, judge, read_boards(context, judge, Some(&path))?)?;
        let answer_file = path.with_extension("ans");
        if answer_file.exists() {
            let answers = fs::read(&answer_file).map_err(Error::cannot("read", &answer_file))?;
            if let Some(failure) = key.check(&answers) {
                let cause = format!("{} is wrong: {}", shown(&answer_file), describe(&failure));
                let [input, output] = [&path, &answer_file].map(|path| shell_word(&shown(path)));
                let command = format!("muster judge {judge} {input} -o {output}");
                let cure = format!("delete it, or correct it with `{command}`");
                return Err(Error::input(cause).with_cure(cure));
            }
        }
        Ok(Self { path, key })
    }

    pub fn run(&self, solver: &ExternalSolver<'_>, time_limit: Duration) -> Result<SolverRun> {
        let input = fs::read(&self.path).map_err(Error::cannot("read", &self.path))?;
        solver.run(&input, &self.key, time_limit)
    }

    /// The verdict and its reason. A wrong answer comes with the command that draws its board.
    pub fn verdict(&self, judge: Judge, run: &SolverRun) -> String {
        let Some(failure) = &run.failure else { return "accepted".into() };
        let case = match failure {
            Failure::Disagrees { row, .. } if self.key.boards.len() > 1 => format!(" --case {row}"),
            Failure::Disagrees { .. } | Failure::PrintsExtra { .. } => String::new(),
            _ => return describe(failure),
        };
        let show = format!("muster show --judge {judge} {}{case}", shell_word(&shown(&self.path)));
        format!("wrong answer: {}\n    to see the solution: {show}", describe(failure))
    }
}

fn describe(failure: &Failure) -> String {
    match failure {
        Failure::Disagrees { row, board, expected, found } => {
            let found = found.as_ref().map_or("nothing".into(), |found| format!("\"{found}\""));
            format!("case {row}, {}: expected {expected}, found {found}", excerpt(board.as_bytes()))
        }
        Failure::PrintsExtra { found } => format!("found \"{found}\" after the last answer"),
        Failure::Crashes { status, stderr, .. } => {
            format!("runtime error ({status}) {stderr}").trim_end().into()
        }
        Failure::Hangs { .. } => "time limit exceeded".into(),
        Failure::PrintsTooMuch { .. } => "output limit exceeded".into(),
    }
}

/// A new folder in `parent`, which is deleted when it is dropped or a signal stops the run.
pub fn scratch_folder(context: &Context, parent: &Path) -> Result<Scratch> {
    let failed = |error| Error::io("cannot make a temporary folder", error).with_cure("set TMPDIR");
    let folder = tempfile::Builder::new().prefix("muster-").tempdir_in(parent).map_err(failed)?;
    Ok(context.runtime.cleanup.scratch(folder.keep()))
}

/// A process group that is killed when this is dropped, or when Muster ends in any way.
///
/// Its leader is a shell that waits for the end of a pipe from Muster, and then kills its own
/// group. So neither a solver nor anything that it started outlives its run, even after `kill -9`.
#[cfg(unix)]
struct ProcessGroup(std::process::Child);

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
        Ok(Self(leader))
    }
}

#[cfg(unix)]
impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.0.wait();
    }
}

/// The folder that a solver runs in, which is fresh for each run.
///
/// It stands in for the current folder, with a link to each of its entries, and so do the folders
/// above it for theirs. So `./a.out`, `java Main` and `python ../solve.py` work there unchanged.
struct WorkingFolder {
    path: PathBuf,
    /// The current folder.
    original: PathBuf,
    /// The names of its entries that have a link.
    linked: Vec<OsString>,
}

impl WorkingFolder {
    /// Makes it somewhere below `root`, which must not exist yet.
    fn create(root: PathBuf) -> io::Result<Self> {
        let current = env::current_dir()?;
        let (mut path, mut original) = (root, PathBuf::new());
        fs::create_dir(&path)?;
        for component in current.components() {
            if let Component::Normal(next) = component {
                // A folder that cannot be listed counts as empty.
                for name in list_folder(&original).iter().flatten().filter(|&name| name != next) {
                    link(original.join(name), path.join(name))?;
                }
                path.push(next);
                fs::create_dir(&path)?;
            }
            original.push(component);
        }
        Ok(Self { path, linked: list_folder(&original).unwrap_or_default(), original })
    }

    /// Removes all that a run has left, and leaves the names `reserved` free.
    fn reset(&self, reserved: &[String]) -> io::Result<()> {
        // A solver that wrote through such a link would overwrite the user's own `camelot.out`.
        let is_reserved =
            |name: &OsString| reserved.iter().any(|own| name.eq_ignore_ascii_case(own));
        let mut missing: HashSet<_> =
            self.linked.iter().filter(|name| !is_reserved(name)).collect();
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if !(entry.file_type()?.is_symlink() && missing.remove(&entry.file_name())) {
                // Neither call follows a link.
                fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()))?;
            }
        }
        missing.iter().try_for_each(|name| link(self.original.join(name), self.path.join(name)))
    }
}

/// Symbolic links take a privilege on Windows. Without it, only files can be linked.
#[cfg(windows)]
fn link(target: PathBuf, link: PathBuf) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};

    let symlink = if target.is_dir() { symlink_dir } else { symlink_file };
    let _ = symlink(&target, &link).or_else(|_| fs::hard_link(&target, &link));
    Ok(())
}
