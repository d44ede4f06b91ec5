//! Moves a run's files into place, in an order that a kill at any moment cannot spoil.
//!
//! 1. Files that replace others are written to the disk, and the rules are checked again.
//! 2. `_SUCCESS` goes.
//! 3. The new files get their entries, so that each is known as Muster's from its first moment.
//! 4. Files of another generation go, so that old and new are never there together.
//! 5. The new files move in, and the entries of the old ones go.
//! 6. Their counts are stored.
//! 7. `_SUCCESS` comes if the job is complete, over all its shards.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

use super::counts::StoredCounts;
use super::record::{
    Entry, FolderKind, Origin, Record, SUCCESS, create_empty, folder_error, record_folders,
    withdraw_success,
};
use super::rules::Changes;
use super::workspace::RecordLock;
use super::{Folder, adoption};
use crate::corpus::{CARD, MANIFEST};
use crate::platform::files::{copy_permissions, sync_file, sync_folder};
use crate::run::{Shard, splits};
use crate::runtime::{Error, Event, Message, Result, lock};
use crate::storage::{Content, FileVersion, remove_empty_folders, remove_if_present, shown};

/// A smaller file gets its stamp from the next run, since reading it costs no more than recording that now.
const MIN_STAMPED_BYTES: u64 = 1 << 16;

/// A file that the run has written.
struct NewFile<'f> {
    number: usize,
    name: &'f Path,
    entry: Entry,
}

/// Files that are ready to be put in place. It holds the record's lock.
pub(crate) struct Publication<'f, 'a> {
    folder: &'f Folder<'a>,
    lock: RecordLock,
    record: Record,
    /// Files that have no marker yet.
    adopted: Vec<(PathBuf, Entry)>,
    incoming: Vec<NewFile<'f>>,
    /// Files that were made again for their counts or rejects, and equal those that are there.
    unchanged: Vec<NewFile<'f>>,
    changes: Changes,
    /// How many files of the job will still be missing or out of date.
    missing: u64,
}

impl<'f, 'a> Publication<'f, 'a> {
    /// The part of publishing that may still refuse, and that leaves the files as they are.
    /// The files with the numbers in `given_up` were not finished, since their inputs are bad.
    pub fn prepare(folder: &'f Folder<'a>, given_up: &[usize]) -> Result<Self> {
        let (rules, root) = (&folder.rules, &folder.workspace.root);
        let (runtime, failed) = (&rules.runtime, folder_error(root));
        let numbers = (0..folder.names.len()).into_par_iter();
        let finished = numbers.filter(|number| given_up.binary_search(number).is_err());
        let files = finished.map(|number| new_file(folder, number));
        let files: Vec<_> =
            runtime.pool.install(|| files.collect::<io::Result<_>>().map_err(failed))?;

        // Not on a worker, which the run that holds the lock may need.
        let lock = folder.workspace.lock_record()?;
        runtime.pool.install(|| {
            let mut record = Record::read(runtime, root).map_err(failed)?;
            let is_unrecorded = |(name, _): &&(PathBuf, Entry)| {
                !record.files.contains_key(name) && root.join(name).exists()
            };
            let adopted: Vec<_> = folder.adopted.iter().filter(is_unrecorded).cloned().collect();
            record.files.extend(adopted.iter().cloned());
            let (unchanged, incoming): (Vec<_>, Vec<_>) = files.into_par_iter().partition(|new| {
                let is_same = |old: &Entry| {
                    old.content == new.entry.content && rules.is_current(new.name, old)
                };
                rules.request.keeps_current() && record.files.get(new.name).is_some_and(is_same)
            });
            sync_replacing(folder, &incoming, &record).map_err(failed)?;

            let written: Vec<_> = incoming.iter().map(|file| file.name.into()).collect();
            let given_up: Vec<_> =
                given_up.iter().map(|&file| folder.names[file].clone()).collect();
            let changes = rules.changes(&record, &written, &given_up)?;
            let count_missing = || rules.count_missing(&record, &written);
            let missing = if changes.has_bad_input { 0 } else { count_missing() };
            runtime.check_cancelled()?;
            if missing > 0 && folder.workspace.shard == Shard::WHOLE {
                withdraw_success(root)?;
                let root = shown(root);
                let cause = format!("a result in {root} was changed or deleted during the run");
                return Err(Error::input(cause).with_cure("run the same command again"));
            }
            let mut publication =
                Self { folder, lock, record, adopted, incoming, unchanged, changes, missing };
            if rules.request.has_card() && publication.completes_job() {
                publication.add_card()?;
            }
            Ok(publication)
        })
    }

    fn add_card(&mut self) -> Result<()> {
        let Folder { workspace, rules, names, .. } = self.folder;
        let Some(run) = rules.request.run else { return Ok(()) };
        // Each result, where it can be read now, and its content if that is known.
        let mut results = Vec::new();
        for (name, entry) in self.staying() {
            results.push((name.to_path_buf(), workspace.root.join(name), entry.content));
        }
        for NewFile { number, name, entry } in &self.incoming {
            results.push((name.to_path_buf(), workspace.path(*number), entry.content));
        }
        results.sort_by(|one, other| one.0.cmp(&other.0));
        let (number, path) = (names.len(), workspace.path(names.len()));
        let failed = folder_error(&workspace.root);
        fs::write(&path, splits::card(run, &results)?).map_err(failed)?;
        let content = Content::read(&rules.runtime, &path).map_err(failed)?;
        let entry = Entry::new(rules.recipe, Some(content), Origin::default());
        self.incoming.push(NewFile { number, name: Path::new(CARD), entry });
        Ok(())
    }

    /// Muster's files that are there, and stay.
    fn staying(&self) -> impl Iterator<Item = (&Path, &Entry)> {
        let files = self.record.files.iter().map(|(name, entry)| (name.as_path(), entry));
        files.filter(|(name, _)| !self.changes.outgoing.contains(*name))
    }

    /// How many of the run's files stay as they are, since they are up to date.
    pub fn up_to_date_files(&self) -> usize {
        self.folder.skipped.0 + self.unchanged.len()
    }

    fn completes_job(&self) -> bool {
        self.missing == 0 && !self.changes.has_bad_input
    }

    /// Returns the names of the files that were replaced or deleted.
    pub fn commit(self) -> Result<BTreeSet<PathBuf>> {
        let (workspace, runtime) = (&self.folder.workspace, &self.folder.rules.runtime);
        // Once files have moved, the rest cannot be resumed.
        workspace.folder.set_kept(false);
        // The record will have entries, and so will stay.
        workspace.new_record_lock.iter().for_each(|lock| lock.set_kept(true));
        runtime.cleanup.uninterrupted(|| runtime.pool.install(|| self.move_into_place()))?;

        let root = shown(&workspace.root);
        let others = self.changes.other_results;
        if others > 0 && !self.changes.has_bad_input {
            let results =
                if others == 1 { "result of another input" } else { "results of other inputs" };
            let note = Message::new(format!("{root} keeps {others} {results}"));
            runtime.emit(Event::Note(&note.with_cure("{overwrite} deletes such results")));
        }
        if self.missing > 0 {
            let note = format!("{root} gets its {SUCCESS} when the other shards have finished");
            runtime.emit(Event::Note(&Message::new(note)));
        }
        Ok(self.changes.outgoing)
    }

    fn move_into_place(&self) -> Result<()> {
        let (folder, root) = (self.folder, &self.folder.workspace.root);
        let failed = folder_error(root);
        if !(self.incoming.is_empty() && self.changes.outgoing.is_empty() && self.completes_job()) {
            withdraw_success(root)?;
        }
        self.adopted
            .iter()
            .try_for_each(|(name, entry)| entry.write(root, name))
            .map_err(failed)?;
        let old_record = record_folders(root, adoption::FORMAT_1_PREFIX).map_err(failed)?;
        old_record.into_iter().try_for_each(fs::remove_dir_all).map_err(failed)?;
        folder.rules.recipe.write_options(root, &folder.rules.request.options).map_err(failed)?;

        let write_entry = |file: &NewFile<'_>| file.entry.write(root, file.name).map_err(failed);
        if self.changes.outgoing.is_empty() && folder.rules.request.kind == FolderKind::Mirrored {
            // With nothing to replace, the files can go in any order.
            let publish = |file| write_entry(file).and_then(|()| self.move_in(file));
            self.incoming.par_iter().try_for_each(publish)?;
        } else {
            self.incoming.iter().try_for_each(write_entry)?;
            self.sync_entries().map_err(failed)?;
            self.keep_permissions();
            self.delete_other_generations().map_err(failed)?;
            self.incoming.iter().try_for_each(|file| self.move_in(file))?;
        }
        self.tidy_record().map_err(failed)?;
        self.update_stamps().map_err(failed)?;
        self.store_counts().map_err(failed)?;

        if self.completes_job() {
            folder.workspace.clear_after_job(&self.lock).map_err(failed)?;
            if folder.kind().has_success_mark() {
                create_empty(&root.join(SUCCESS)).map_err(failed)?;
            }
        }
        Ok(())
    }

    /// After a power cut, a new file beside its old entry would pass for an edited one.
    fn sync_entries(&self) -> io::Result<()> {
        let (root, outgoing) = (&self.folder.workspace.root, &self.changes.outgoing);
        let replacing = self.incoming.iter().filter(|file| outgoing.contains(file.name));
        let markers = replacing.map(|file| file.entry.marker(root, file.name));
        let folders = markers.filter_map(|marker| marker.parent().map(PathBuf::from));
        folders.unique().try_for_each(|folder| sync_folder(&folder))
    }

    /// Gives each new file the permissions of the one that it replaces.
    fn keep_permissions(&self) {
        let workspace = &self.folder.workspace;
        for file in &self.incoming {
            let old = self.changes.former_names.get(file.name).map_or(file.name, PathBuf::as_path);
            if let Ok(old) = workspace.root.join(old).symlink_metadata()
                && old.is_file()
            {
                copy_permissions(&old, &workspace.path(file.number));
            }
        }
    }

    /// Whether a new file of this name would replace a result of the same options in one step.
    fn replaces_by_rename(&self, name: &Path) -> bool {
        let recipe = self.folder.rules.recipe;
        recipe.kind == FolderKind::Mirrored
            && self.changes.outgoing.contains(name)
            && self.record.files[name].recipe == recipe
    }

    /// Deletes the outgoing files, but for those that a rename will replace.
    fn delete_other_generations(&self) -> io::Result<()> {
        let root = &self.folder.workspace.root;
        let written: HashSet<_> = self.incoming.iter().map(|file| file.name).collect();
        let needed_folders: HashSet<_> =
            written.iter().flat_map(|name| name.ancestors().skip(1)).collect();
        let mut deleted = Vec::from_iter(self.changes.outgoing.iter().map(PathBuf::as_path));
        deleted.retain(|name| !(written.contains(name) && self.replaces_by_rename(name)));
        // A corpus that has its manifest is whole.
        deleted.sort_by_key(|name| *name != Path::new(MANIFEST));
        for name in deleted {
            let path = root.join(name);
            remove_if_present(&path)?;
            // A folder that was made anew would lose its permissions.
            let needed = name.ancestors().skip(1).find(|folder| needed_folders.contains(folder));
            remove_empty_folders(&path, &root.join(needed.unwrap_or(Path::new(""))));
        }
        Ok(())
    }

    fn move_in(&self, file: &NewFile<'_>) -> Result<()> {
        let Folder { workspace, rules, .. } = self.folder;
        let (name, path) = (file.name, workspace.root.join(file.name));
        if !self.replaces_by_rename(name) {
            rules.check_free(name)?;
        }
        let failed = Error::cannot("write", &path);
        if name.components().count() > 1 {
            fs::create_dir_all(path.with_file_name("")).map_err(&failed)?;
        }
        fs::rename(workspace.path(file.number), &path).map_err(&failed)
    }

    /// Deletes the entries of files that are gone.
    fn tidy_record(&self) -> io::Result<()> {
        let (rules, root) = (&self.folder.rules, &self.folder.workspace.root);
        let outgoing = self.changes.outgoing.iter();
        let mut outdated: Vec<_> =
            outgoing.map(|name| self.record.files[name].marker(root, name)).collect();
        // Without locks, an entry with no file may be that of a shard that is publishing too.
        if self.lock.is_held {
            outdated.extend(self.record.outdated_markers.iter().cloned());
        }
        if !outdated.is_empty() {
            let new: HashSet<_> =
                self.incoming.iter().map(|file| file.entry.marker(root, file.name)).collect();
            for marker in outdated.iter().filter(|&marker| !new.contains(marker)) {
                remove_if_present(marker)?;
                remove_empty_folders(marker, root);
            }
        }
        let adopted = self.adopted.iter().map(|(_, entry)| &entry.recipe);
        for recipe in self.record.recipes.iter().chain(adopted).collect::<HashSet<_>>() {
            if *recipe != rules.recipe && !recipe.folder(root).join("files").exists() {
                let _ = fs::remove_dir_all(recipe.folder(root));
            }
        }
        Ok(())
    }

    /// Records the present stamps of files and inputs, and where the inputs now are, so that the
    /// next run need not read them.
    fn update_stamps(&self) -> io::Result<()> {
        let (rules, root) = (&self.folder.rules, &self.folder.workspace.root);
        if !rules.request.kind.has_success_mark() {
            return Ok(());
        }
        let incoming: HashMap<_, _> =
            self.incoming.iter().map(|file| (file.name, file.entry)).collect();
        let update = |name: &PathBuf| {
            if let Some(&entry) = incoming.get(name.as_path()) {
                let is_large = entry.content?.length >= MIN_STAMPED_BYTES;
                let found = is_large.then(|| root.join(name).metadata())?.ok()?;
                return Some((entry, Entry { stamp: FileVersion::of(&found)?.stamp(), ..entry }));
            }
            let entry = *self.record.files.get(name)?;
            let stamp = rules.stamp_when_read(name).unwrap_or(entry.stamp);
            let sources = rules.request.sources_of(name)?;
            let origin = Origin { path: sources.path(), stamp: sources.stamp(), ..entry.origin };
            let updated = Entry { stamp, origin, ..entry };
            (updated != entry && rules.is_current(name, &entry)).then_some((entry, updated))
        };
        for name in &rules.request.names {
            if let Some((old, new)) = update(name) {
                fs::rename(old.marker(root, name), new.marker(root, name))?;
            }
        }
        Ok(())
    }

    fn store_counts(&self) -> io::Result<()> {
        let Folder { workspace, rules, .. } = self.folder;
        let mut logged = workspace.counts_log.read()?;
        if logged.is_empty() && self.changes.outgoing.is_empty() {
            return Ok(());
        }
        let mut stored = StoredCounts::read(&workspace.root)?;
        for NewFile { number, name, entry } in self.incoming.iter().chain(&self.unchanged) {
            let context = rules.request.counts_context(name);
            if let Some((counts, context)) = logged.remove(number).zip(context) {
                stored.insert(name, entry, context, counts);
            }
        }
        let incoming = self.incoming.iter().map(|file| (file.name, &file.entry));
        stored.write(self.staying().chain(incoming))
    }
}

/// Describes a finished working file.
fn new_file<'f>(folder: &'f Folder<'_>, number: usize) -> io::Result<NewFile<'f>> {
    let runtime = &folder.rules.runtime;
    // An interrupted run may have finished it.
    let read = || Content::read(runtime, &folder.workspace.path(number));
    let written = *lock(&folder.written[number]);
    let content = written.map_or_else(read, Ok)?;
    let origin = folder.sources(number).origin(runtime);
    let entry = Entry::new(folder.rules.recipe, Some(content), origin);
    Ok(NewFile { number, name: &folder.names[number], entry })
}

/// Waits for the disk to have each new file that may take the place of an old one.
fn sync_replacing(folder: &Folder<'_>, files: &[NewFile<'_>], record: &Record) -> io::Result<()> {
    if record.files.is_empty() {
        return Ok(());
    }
    let (rules, request) = (&folder.rules, &folder.rules.request);
    let replaces_by_name = request.kind == FolderKind::Mirrored
        && !request.overwrite
        && record.files.values().all(|entry| entry.recipe == rules.recipe);
    let old_inputs: HashSet<_> =
        record.files.values().filter_map(|entry| entry.origin.path).collect();
    let replaces = |file: &&NewFile<'_>| {
        let former_names = folder.sources(file.number).former_names(file.name);
        !replaces_by_name
            || record.files.contains_key(file.name)
            || former_names.iter().any(|name| record.files.contains_key(name))
            || file.entry.origin.path.is_some_and(|path| old_inputs.contains(&path))
    };
    files.par_iter().filter(replaces).try_for_each(|file| {
        sync_file(&File::options().write(true).open(folder.workspace.path(file.number))?)
    })
}
