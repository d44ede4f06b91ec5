//! An output folder, whose files appear together and replace those of the run before.
//!
//! Files are written in a working folder under `.muster` and moved into place at the end, with
//! `_SUCCESS` last. The shards of one job may share a folder: the last to finish writes `_SUCCESS`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::output::open_locked;
use super::ownership::{self, RunName};
use super::paths::shown;
use super::{Output, Shard};
use crate::runtime::{Error, Result, Runtime, Scratch};

const SUCCESS: &str = "_SUCCESS";
const WORKING_PREFIX: &str = "working-";
const LOCK: &str = "lock";

pub(crate) struct Folder {
    root: PathBuf,
    run: RunName,
    /// The files of this run, relative to the root.
    files: Vec<PathBuf>,
    runtime: Runtime,
    working: Scratch,
    _lock: File,
    /// After the working folder, which must be gone before its parents can go.
    _made: MadeFolders,
}

/// Folders that a run has made, deepest first. Those that are still empty are removed on drop.
pub(super) struct MadeFolders(pub Vec<PathBuf>);

impl Drop for MadeFolders {
    fn drop(&mut self) {
        let _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

impl Folder {
    /// Opens a folder for `files`, with an empty working folder. `job` is a hash of all that
    /// shapes the output but the shard, and tells this job's other shards from an earlier run.
    pub fn create(
        runtime: &Runtime,
        root: &Path,
        job: u64,
        shard: Option<Shard>,
        files: Vec<PathBuf>,
    ) -> Result<Self> {
        let folder = Self::open(runtime, root, job, shard, files)?;
        folder.clear()?;
        Ok(folder)
    }

    /// Like [`Self::create`], but keeps what an interrupted run left in the working folder.
    pub(super) fn open(
        runtime: &Runtime,
        root: &Path,
        job: u64,
        shard: Option<Shard>,
        files: Vec<PathBuf>,
    ) -> Result<Self> {
        let failed = |error| Error::io(format!("cannot write into {}", shown(root)), error);
        let run = RunName { job, shard: shard.unwrap_or(Shard::WHOLE) };
        let working = ownership::records(root).join(format!(
            "{WORKING_PREFIX}{}of{}",
            run.shard.number(),
            run.shard.count()
        ));
        let is_interrupted = working.exists();
        // Another shard may be about to use the same folders.
        let missing =
            working.ancestors().skip(1).take_while(|folder| shard.is_none() && !folder.exists());
        let made = MadeFolders(missing.map(PathBuf::from).collect());
        fs::create_dir_all(&working).map_err(failed)?;
        let lock = open_locked(&working.join(LOCK)).map_err(failed)?;
        let working = runtime.cleanup.scratch(working);
        working.set_kept(is_interrupted);

        let folder = Self {
            root: root.into(),
            run,
            files,
            runtime: runtime.clone(),
            working,
            _lock: lock,
            _made: made,
        };
        let owned: HashSet<_> = folder.owned_files()?.into_iter().collect();
        let targets = folder.files.iter().map(|file| root.join(file));
        if let Some(foreign) = targets
            .into_iter()
            .find(|target| target.symlink_metadata().is_ok() && !owned.contains(target))
        {
            return Err(Error::options(format!(
                "{} exists, and is not an earlier result of this folder",
                shown(&foreign)
            ))
            .with_cure("remove it, or write to another folder"));
        }
        Ok(folder)
    }

    /// The files that earlier runs put here, and that this run may delete.
    pub(super) fn owned_files(&self) -> Result<Vec<PathBuf>> {
        let list = || {
            let runs = ownership::runs(&self.root)?.into_iter();
            Ok(runs.map(|run| run.files(&self.root)).collect::<io::Result<Vec<_>>>()?.concat())
        };
        list().map_err(|error| self.error(error))
    }

    fn error(&self, error: io::Error) -> Error {
        Error::io(format!("cannot write into {}", shown(&self.root)), error)
    }

    /// Deletes the work of any interrupted run.
    pub(super) fn clear(&self) -> Result<()> {
        self.working.set_kept(false);
        let clear = || {
            for entry in self.working.path().read_dir()? {
                let entry = entry?;
                if entry.file_name() != LOCK {
                    fs::remove_file(entry.path())?;
                }
            }
            Ok(())
        };
        clear().map_err(|error| self.error(error))
    }

    pub(super) fn working(&self) -> &Scratch {
        &self.working
    }

    /// Where the file of this number is while it is being written.
    pub(super) fn working_path(&self, file: usize) -> PathBuf {
        self.working.path().join(format!("{file}.partial"))
    }

    /// Opens the file of this number, keeping its first `length` bytes. [`Output::finish`] only
    /// checks it; [`Self::publish`] puts it in place.
    pub fn output(&self, file: usize, length: u64) -> Result<Output> {
        let name = shown(&self.root.join(&self.files[file]));
        Output::staged(&self.runtime, name, &self.working_path(file), length)
    }

    /// Replaces the earlier run's files with this one's, all of which must be finished.
    pub fn publish(self) -> Result<()> {
        self.runtime.check_cancelled()?;
        // Once files have moved, the rest cannot be resumed.
        self.working.set_kept(false);
        self.runtime
            .cleanup
            .uninterrupted(|| self.move_into_place())
            .map_err(|error| self.error(error))
    }

    fn move_into_place(&self) -> io::Result<()> {
        let root = &self.root;
        // Shards that end together take turns, on file systems that have locks.
        let turn = File::create(ownership::records(root).join(LOCK))?;
        let _ = turn.lock();

        ownership::remove_if_present(&root.join(SUCCESS))?;
        for earlier in ownership::runs(root)? {
            if !self.run.is_other_shard_of_job(earlier) {
                earlier.delete(root)?;
            }
        }
        let mut last_folder = None;
        for (number, file) in self.files.iter().enumerate() {
            let working = self.working_path(number);
            if file.parent() != last_folder {
                last_folder = file.parent();
                self.run.make_folder(root, file.parent().unwrap_or(file))?;
            }
            self.run.claim(root, file, working.metadata()?.len())?;
            fs::rename(working, root.join(file))?;
        }
        self.run.mark_complete(root)?;
        if self.run.is_job_complete(root) {
            self.delete_abandoned_work()?;
            File::create(root.join(SUCCESS))?;
        }
        Ok(())
    }

    /// Deletes the working folders of killed runs that were sharded in another way.
    fn delete_abandoned_work(&self) -> io::Result<()> {
        for entry in ownership::records(&self.root).read_dir()? {
            let path = entry?.path();
            let is_working = path
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(WORKING_PREFIX));
            if is_working && path != self.working.path() && open_locked(&path.join(LOCK)).is_ok() {
                let _ = fs::remove_dir_all(path);
            }
        }
        Ok(())
    }
}
