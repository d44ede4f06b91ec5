//! Reads a folder of tests, and gives a solver's verdict on each.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use super::Judge;
use super::reader::read_boards;
use super::solver::{AnswerKey, ExternalSolver, Failure, SolverRun};
use crate::platform::text::excerpt;
use crate::storage::{shell_word, shown};
use crate::{Context, Error, Result};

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
    judge: Judge,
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
        Ok(Self { path, judge, key })
    }

    pub fn run(&self, solver: &ExternalSolver<'_>, time_limit: Duration) -> Result<SolverRun> {
        let input = fs::read(&self.path).map_err(Error::cannot("read", &self.path))?;
        solver.run(&input, &self.key, time_limit)
    }

    /// The verdict and its reason. A wrong answer comes with the command that draws its board.
    pub fn verdict(&self, run: &SolverRun) -> String {
        let Some(failure) = &run.failure else { return "accepted".into() };
        let case = match failure {
            Failure::Disagrees { row, .. } if self.key.boards.len() > 1 => format!(" --case {row}"),
            Failure::Disagrees { .. } | Failure::PrintsExtra { .. } => String::new(),
            _ => return describe(failure),
        };
        let path = shell_word(&shown(&self.path));
        let show = format!("muster show --judge {} {path}{case}", self.judge);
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
