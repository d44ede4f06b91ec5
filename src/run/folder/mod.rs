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

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;

use crate::runtime::Result;
use crate::storage::{Output, WrittenSlot, shown};
pub(crate) use counts::Counts;
use counts::StoredCounts;
pub(crate) use publication::Publication;
use record::{Entry, Record, folder_error};
pub(crate) use record::{FolderKind, RECORD_FOLDER, recorded_results, withdraw_success};
use request::Sources;
pub(crate) use request::{FolderRequest, keep_results_in_place, withdraw_success_if_grown};
use rules::Rules;
pub(crate) use workspace::Workspace;

pub(crate) struct Folder<'a> {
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
    pub fn create(workspace: Workspace, request: FolderRequest<'a>) -> Result<Self> {
        let folder = Self::open(workspace, request)?;
        folder.mark_out_of_date()?;
        folder.workspace.clear()?;
        Ok(folder)
    }

    /// Checks the request, and changes nothing yet.
    pub fn open(workspace: Workspace, request: FolderRequest<'a>) -> Result<Self> {
        let (runtime, root) = (&workspace.runtime, &workspace.root);
        let rules = Rules::new(runtime, root, request);
        let turn = workspace.lock_record()?;
        let (names, skipped, adopted) = runtime.pool.install(|| {
            let failed = folder_error(root);
            let mut record = Record::read(runtime, root).map_err(failed)?;
            let adopted = adoption::find(runtime, root, &record).map_err(failed)?;
            let stored = rules.request.keeps_current().then(|| StoredCounts::read(root));
            let stored = stored.transpose().map_err(failed)?;
            // The other shards need not wait while this one reads files.
            drop(turn);
            record.files.extend(adopted.iter().cloned());

            // A file is skipped if it is up to date and its counts are known.
            let request = &rules.request;
            let known_counts = |name: &PathBuf| {
                let (stored, entry) = stored.as_ref().zip(record.files.get(name))?;
                let counts = stored.get(name, entry, request.counts_context(name)?)?;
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
            let checked =
                rules.check_names(&record).and_then(|()| rules.changes(&record, &names, &[]));
            // A job that is refused every night must not go on looking complete.
            if checked.is_err() && rules.has_new_work(&record) {
                withdraw_success(root)?;
            }
            checked.map(|_| (names, skipped, adopted))
        })?;
        Ok(Self {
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
        if self.rules.request.counts_context(&self.names[file]).is_none() {
            return Ok(());
        }
        self.workspace.counts_log.add(file, counts).map_err(folder_error(&self.workspace.root))
    }

    pub fn kind(&self) -> FolderKind {
        self.rules.request.kind
    }

    /// The input of each mirrored result that this run has to write. Parts need all their inputs.
    pub fn inputs(&self) -> Option<Vec<usize>> {
        let results = &self.rules.request.results;
        self.rules.request.mirrored()?;
        Some(self.names.iter().map(|name| results[name].0).collect())
    }

    /// The inputs of the file of this number.
    pub fn sources(&self, file: usize) -> &Sources<'_> {
        self.rules.request.sources_of(&self.names[file]).unwrap_or(Sources::none())
    }

    /// Opens the file of this number, keeping its first `length` bytes. [`Output::finish`] only
    /// checks it; [`Self::publish`] puts it in place.
    pub fn output(&self, file: usize, length: u64) -> Result<Output> {
        let name = shown(&self.workspace.root.join(&self.names[file]));
        let (path, written) = (self.workspace.path(file), self.written[file].clone());
        let runtime = &self.rules.runtime;
        let open = || Output::staged(runtime, name, &path, length, written);
        // A file that appeared while a signal's clean-up emptied the folder would stop its removal.
        if self.kind() == FolderKind::Tests { runtime.cleanup.uninterrupted(open) } else { open() }
    }

    /// Puts the files in place, all of which must be finished. Returns the names of those replaced.
    pub fn publish(self) -> Result<BTreeSet<PathBuf>> {
        Publication::prepare(&self, &[])?.commit()
    }
}
