//! An output folder: of mirrored results, of parts, of a corpus or of contest tests.
//!
//! A run writes its files in a [`Workspace`], and publishes them together at the end. The `record`
//! says which files are Muster's and how they were made. The `rules` hold the run's request against
//! it, before the work starts and again before publishing.

mod adoption;
mod counts;
mod publication;
mod record;
mod request;
mod rules;
mod workspace;

use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::runtime::{Error, Result, Runtime};
use crate::storage::Output;
use crate::storage::output::WrittenSlot;
use crate::storage::paths::{remove_if_present, resolve, shown};
pub(crate) use counts::Counts;
use counts::{CountsLog, StoredCounts};
pub(crate) use publication::Publication;
use record::{Entry, Record};
pub(crate) use record::{FolderKind, RECORD_FOLDER};
pub(crate) use request::{FolderRequest, JobInputs, Origin, Sources};
use rules::{Delivery, Rules};
pub(crate) use workspace::Workspace;

/// The empty file that says that every file of the job is there and up to date.
const SUCCESS: &str = "_SUCCESS";

pub(crate) struct Folder<'a> {
    /// Before `workspace`, so that its file is closed before it is deleted.
    counts_log: CountsLog,
    pub workspace: Workspace,
    /// How many files are skipped, and the sum of their stored counts.
    pub skipped: (usize, Counts),
    rules: Rules<'a>,
    /// The files that this run writes, which are numbered from 0: the request's, less those skipped.
    names: Vec<PathBuf>,
    /// For each of those, its content once this run has finished it.
    written: Vec<WrittenSlot>,
    /// Muster's files that the record did not list when the run began.
    adopted: Vec<(PathBuf, Entry)>,
}

impl<'a> Folder<'a> {
    /// Opens a folder for files that no later run can resume.
    pub fn create(
        runtime: &Runtime,
        workspace: Workspace,
        request: FolderRequest<'a>,
    ) -> Result<Self> {
        let folder = Self::open(runtime, workspace, request, &[])?;
        folder.mark_out_of_date()?;
        folder.workspace.clear()?;
        Ok(folder)
    }

    /// Checks the request, and changes nothing yet. `side_outputs` are the run's other outputs.
    pub fn open(
        runtime: &Runtime,
        workspace: Workspace,
        request: FolderRequest<'a>,
        side_outputs: &[&Path],
    ) -> Result<Self> {
        let root = &workspace.root;
        let rules = Rules::new(runtime, root, request);
        let turn = workspace.lock_record()?;
        let (names, skipped, adopted) = runtime.pool.install(|| {
            let failed = |error| folder_error(root, error);
            let mut record = Record::read(runtime, root).map_err(failed)?;
            let adopted = adoption::find(runtime, root, &record).map_err(failed)?;
            let stored = rules.request.keeps_current.then(|| StoredCounts::read(root));
            let stored = stored.transpose().map_err(failed)?;
            // The other shards need not wait while this one reads files.
            drop(turn);
            record.files.extend(adopted.iter().cloned());

            // A file is skipped if it is up to date and its counts are known.
            let request = &rules.request;
            let known_counts = |name: &PathBuf| {
                let (stored, entry) = stored.as_ref().zip(record.files.get(name))?;
                let counts = stored.get(name, entry, request.inputs.counts_context(name)?)?;
                rules.is_current(name, entry).then_some(counts)
            };
            let known: Vec<_> = request.names.par_iter().map(known_counts).collect();
            let (mut names, mut skipped) = (Vec::new(), Counts::default());
            for (name, counts) in request.names.iter().zip(known) {
                match counts {
                    Some(counts) => skipped.add(&counts),
                    None => names.push(name.clone()),
                }
            }
            let checked = check_side_outputs(root, request, &record, side_outputs)
                .and_then(|()| rules.check_neighbours(&record))
                .and_then(|()| rules.changes(&record, Delivery { written: &names, failed: &[] }));
            // A job that is refused every night must not go on looking complete.
            if checked.is_err() && rules.has_new_work(&record) {
                withdraw_success(root)?;
            }
            checked.map(|_| (names, skipped, adopted))
        })?;
        Ok(Self {
            counts_log: CountsLog::new(workspace.counts_path()),
            skipped: (rules.request.names.len() - names.len(), skipped),
            written: names.iter().map(|_| WrittenSlot::default()).collect(),
            workspace,
            rules,
            names,
            adopted,
        })
    }

    /// Called when the work starts, from which moment the folder is not up to date.
    pub fn mark_out_of_date(&self) -> Result<()> {
        if self.kind().has_success_mark() && !self.names.is_empty() {
            withdraw_success(&self.workspace.root)?;
        }
        Ok(())
    }

    /// Notes what the finished file of this number has counted, for later runs that skip it.
    pub fn log_counts(&self, file: usize, counts: &Counts) -> Result<()> {
        if self.rules.request.inputs.counts_context(&self.names[file]).is_none() {
            return Ok(());
        }
        self.counts_log.add(file, counts).map_err(|error| folder_error(&self.workspace.root, error))
    }

    pub fn kind(&self) -> FolderKind {
        self.rules.request.kind
    }

    /// The files that this run has to write, relative to the folder.
    pub fn names(&self) -> &[PathBuf] {
        &self.names
    }

    /// The inputs of the file of this number.
    pub fn sources(&self, file: usize) -> &Sources<'_> {
        self.rules.request.inputs.sources_of(&self.names[file]).unwrap_or(Sources::none())
    }

    /// Opens the file of this number, keeping its first `length` bytes. [`Output::finish`] only
    /// checks it; [`Self::publish`] puts it in place.
    pub fn output(&self, file: usize, length: u64) -> Result<Output> {
        let name = shown(&self.workspace.root.join(&self.names[file]));
        let (path, written) = (self.workspace.path(file), self.written[file].clone());
        let runtime = &self.rules.runtime;
        let open = || Output::staged(runtime, name, &path, length, written);
        // A file that appeared while a signal's clean-up emptied the folder would stop its removal.
        if self.rules.request.kind == FolderKind::Tests {
            runtime.cleanup.uninterrupted(open)
        } else {
            open()
        }
    }

    /// Puts the files in place, all of which must be finished. Returns the names of those replaced.
    pub fn publish(self) -> Result<Vec<PathBuf>> {
        self.prepare(&[])?.commit()
    }

    /// The part of publishing that may still refuse, and that leaves the files as they are.
    /// The files with the numbers in `failed` were given up, since their inputs are bad.
    pub fn prepare(&self, failed: &[usize]) -> Result<Publication<'_, 'a>> {
        Publication::prepare(self, failed)
    }
}

/// The mirrored results in `root` in order, each with the hash of its input's absolute path.
pub(crate) fn recorded_results(runtime: &Runtime, root: &Path) -> Result<Vec<(PathBuf, u64)>> {
    let record = Record::read(runtime, root).map_err(|error| folder_error(root, error))?;
    let mirrored =
        record.files.into_iter().filter(|(_, entry)| entry.recipe.kind == FolderKind::Mirrored);
    let mut results =
        Vec::from_iter(mirrored.filter_map(|(name, entry)| Some((name, entry.origin.path?))));
    results.sort();
    Ok(results)
}

/// Says that an output folder is not up to date. A folder that Muster has not written is left alone.
pub(crate) fn withdraw_success(root: &Path) -> Result<()> {
    let mark = root.join(SUCCESS);
    if root.join(RECORD_FOLDER).is_dir() && is_success_mark(&mark) {
        remove_if_present(&mark).map_err(|error| folder_error(root, error))?;
    }
    Ok(())
}

fn is_success_mark(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0)
}

fn check_side_outputs(
    root: &Path,
    request: &FolderRequest<'_>,
    record: &Record,
    outputs: &[&Path],
) -> Result<()> {
    let real_root = root.canonicalize().map_err(|error| folder_error(root, error))?;
    for &output in outputs {
        let real_path = resolve(output).unwrap_or_default();
        let Ok(name) = real_path.strip_prefix(&real_root) else { continue };
        if record.files.contains_key(name)
            || name == Path::new(SUCCESS)
            || request.names.iter().any(|own| own == name)
        {
            return Err(Error::options(format!("{} is named for two outputs", shown(output)))
                .with_cure("give each its own file"));
        }
    }
    Ok(())
}

fn folder_error(root: &Path, error: io::Error) -> Error {
    Error::io(format!("cannot write into {}", shown(root)), error)
}
