//! A run's own place in an output folder, where its files wait until all are written, and its
//! share of the inputs.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::record::{RECORD_FOLDER, create_empty, folder_error};
use crate::run::Shard;
use crate::runtime::{Result, Runtime, Scratch};
use crate::storage::{check_renaming, hash_numbers, hash_text, list_folder, open_locked};

const PREFIX: &str = "working-";
const DIVISION_PREFIX: &str = "shards-";
const INPUTS_PER_NAME: usize = 7;
const LOCK: &str = "lock";

/// The fields are dropped in order: the work before its parents.
pub(crate) struct Workspace {
    pub(super) runtime: Runtime,
    pub(super) root: PathBuf,
    pub(super) shard: Shard,
    lock: Option<File>,
    folder: Scratch,
    /// Keeps other runs out between the closing of `lock` and the removal of `folder`.
    closing_turn: Option<RecordLock>,
    /// The lock file of a record that this run began, which a failed run must not leave behind.
    new_record_lock: Option<Scratch>,
    _made: MadeFolders,
}

impl Drop for Workspace {
    /// NFS keeps a deleted file under another name while it is open, and so keeps its folder.
    fn drop(&mut self) {
        self.closing_turn = RecordLock::wait(&self.root).ok();
        self.lock = None;
    }
}

/// Folders that a run has made, deepest first. Those that are still empty are removed on drop.
struct MadeFolders(Vec<PathBuf>);

impl Drop for MadeFolders {
    fn drop(&mut self) {
        let _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

/// While it lives, no other run reads or changes the record.
pub(super) struct RecordLock {
    _file: File,
    /// False on a file system without locks.
    pub is_held: bool,
}

impl RecordLock {
    fn wait(root: &Path) -> io::Result<Self> {
        let file = File::create(root.join(RECORD_FOLDER).join(LOCK))?;
        Ok(Self { is_held: file.lock().is_ok(), _file: file })
    }
}

impl Workspace {
    /// Makes the output folder if need be, and keeps what an interrupted run of this shard left.
    pub fn open(runtime: &Runtime, root: &Path, shard: Option<Shard>) -> Result<Self> {
        let failed = |error| folder_error(root, error);
        let record = root.join(RECORD_FOLDER);
        // With shards, another may be about to use the same folders.
        let is_new = |folder: &&Path| shard.is_none() && !folder.exists();
        let made = MadeFolders(record.ancestors().take_while(is_new).map(PathBuf::from).collect());
        fs::create_dir_all(&record).map_err(failed)?;
        let turn = RecordLock::wait(root).map_err(failed)?;

        let shard = shard.unwrap_or(Shard::WHOLE);
        let path = record.join(format!("{PREFIX}{}of{}", shard.number(), shard.count()));
        let is_interrupted = path.exists();
        fs::create_dir_all(&path).map_err(failed)?;
        let lock = Some(open_locked(&path.join(LOCK)).map_err(failed)?);
        let folder = runtime.cleanup.scratch(path);
        folder.set_kept(is_interrupted);
        let new_record_lock =
            (!made.0.is_empty()).then(|| runtime.cleanup.scratch(record.join(LOCK)));
        drop(turn);
        let workspace = Self {
            runtime: runtime.clone(),
            root: root.into(),
            shard,
            lock,
            folder,
            closing_turn: None,
            new_record_lock,
            _made: made,
        };
        check_renaming(runtime, &workspace.folder.path().join(LOCK)).map_err(failed)?;
        Ok(workspace)
    }

    pub(super) fn lock_record(&self) -> Result<RecordLock> {
        RecordLock::wait(&self.root).map_err(|error| folder_error(&self.root, error))
    }

    /// Called once the record has entries, and so will stay.
    pub(super) fn keep_record(&self) {
        if let Some(lock) = &self.new_record_lock {
            lock.set_kept(true);
        }
    }

    /// The shard of each input. It is `proposed`, unless other shards have begun this job.
    pub fn divide_inputs(&self, inputs: &[&Path], proposed: Vec<u64>) -> Result<Vec<u64>> {
        if self.shard == Shard::WHOLE {
            return Ok(proposed);
        }
        let _turn = self.lock_record()?;
        divide(&self.root, self.shard.count(), inputs, proposed)
            .map_err(|error| folder_error(&self.root, error))
    }

    /// Where the file of this number is while it is being written.
    pub fn path(&self, file: usize) -> PathBuf {
        self.folder.path().join(format!("{file}.partial"))
    }

    pub fn checkpoint_path(&self) -> PathBuf {
        self.folder.path().join("run.muster-checkpoint")
    }

    /// Where the counts of the finished files wait.
    pub(super) fn counts_path(&self) -> PathBuf {
        self.folder.path().join("counts")
    }

    /// Whether the work should outlive a run that fails or is stopped.
    pub fn set_kept(&self, is_kept: bool) {
        self.folder.set_kept(is_kept);
    }

    /// Deletes the work of any interrupted run.
    pub fn clear(&self) -> Result<()> {
        self.set_kept(false);
        let folder = self.folder.path();
        let clear = || {
            let mut names = list_folder(folder)?.into_iter().filter(|name| name != LOCK);
            names.try_for_each(|name| fs::remove_file(folder.join(name)))
        };
        clear().map_err(|error| folder_error(&self.root, error))
    }

    /// Deletes what only an unfinished job needs: the work of killed runs, and divisions of inputs.
    pub(super) fn clear_after_job(&self, lock: &RecordLock) -> io::Result<()> {
        let record = self.root.join(RECORD_FOLDER);
        let mut is_another_running = false;
        let mut divisions = Vec::new();
        for name in list_folder(&record)? {
            let (path, name) = (record.join(&name), name.to_string_lossy());
            if name.starts_with(DIVISION_PREFIX) {
                divisions.push(path);
            } else if name.starts_with(PREFIX) && path != self.folder.path() {
                // Without locks, nothing tells a killed run from one that is still going.
                let was_killed = lock.is_held && open_locked(&path.join(LOCK)).is_ok();
                if was_killed {
                    let _ = fs::remove_dir_all(path);
                } else {
                    is_another_running |= lock.is_held;
                }
            }
        }
        if is_another_running {
            return Ok(());
        }
        divisions.into_iter().try_for_each(fs::remove_dir_all)
    }
}

/// The shard of each input: as an earlier shard of the job divided them, or else as `proposed`.
///
/// Shards divide the inputs by size. If an input were repaired after some shards had run, its new
/// size could move another input to a shard that has finished without it. So the division is kept
/// until the job is complete, in a folder `.muster/shards-COUNT-HASH` of empty files. Each has the
/// name `SHARD_INPUT_INPUT...`, with the hashes of the inputs' relative paths.
fn divide(root: &Path, count: u64, inputs: &[&Path], proposed: Vec<u64>) -> io::Result<Vec<u64>> {
    let (record, prefix) = (root.join(RECORD_FOLDER), format!("{DIVISION_PREFIX}{count}-"));
    let keys = input_keys(inputs);
    let mut names = list_folder(&record)?;
    names.sort();
    for name in names.iter().filter(|name| name.to_string_lossy().starts_with(&prefix)) {
        let earlier = read_division(&record.join(name))?;
        if let Some(shards) = keys.iter().map(|key| earlier.get(key).copied()).collect() {
            return Ok(shards);
        }
    }

    let folder = record.join(format!("{prefix}{:x}", hash_numbers(keys.iter().copied())));
    // A killed run may have left half of it.
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    for (shard, keys) in proposed.iter().zip(&keys).sorted().into_group_map() {
        for keys in keys.chunks(INPUTS_PER_NAME) {
            create_empty(&folder.join(format!("{shard:x}_{:x}", keys.iter().format("_"))))?;
        }
    }
    Ok(proposed)
}

/// Inputs from different folders may share a relative path, so those are counted.
fn input_keys(inputs: &[&Path]) -> Vec<u64> {
    let mut seen = HashMap::<&Path, u64>::new();
    let mut key = |input| {
        let repeats = seen.entry(input).and_modify(|repeats| *repeats += 1).or_default();
        hash_numbers([hash_text(input), *repeats])
    };
    inputs.iter().map(|&input| key(input)).collect()
}

fn read_division(division: &Path) -> io::Result<HashMap<u64, u64>> {
    let mut shards = HashMap::new();
    for name in list_folder(division)? {
        let name = name.to_string_lossy();
        let mut numbers = name.split('_').filter_map(|text| u64::from_str_radix(text, 16).ok());
        if let Some(shard) = numbers.next() {
            shards.extend(numbers.map(|key| (key, shard)));
        }
    }
    Ok(shards)
}
