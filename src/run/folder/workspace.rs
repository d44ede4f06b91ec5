//! A run's own place in an output folder, where its files wait until all are written, and its
//! share of the inputs.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::counts::CountsLog;
use super::record::{RECORD_FOLDER, create_empty, folder_error, record_folders};
use crate::run::{InputFile, Listing, Shard};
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
    /// Where the counts of the finished files wait.
    pub(super) counts_log: CountsLog,
    lock: Option<File>,
    /// Keep it if the work should outlive a run that fails or is stopped.
    pub folder: Scratch,
    /// Keeps other runs out between the closing of `lock` and the removal of `folder`.
    closing_turn: Option<RecordLock>,
    /// The lock file of a record that this run began, which a failed run must not leave behind.
    pub(super) new_record_lock: Option<Scratch>,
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
        let failed = folder_error(root);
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
            counts_log: CountsLog::new(folder.path().join("counts")),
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
        RecordLock::wait(&self.root).map_err(folder_error(&self.root))
    }

    /// The shard of each input. It is `proposed`, unless other shards have begun this job.
    pub fn divide_inputs(&self, listing: &Listing, proposed: Vec<u64>) -> Result<Vec<u64>> {
        if self.shard == Shard::WHOLE || listing.names_one_file {
            return Ok(proposed);
        }
        let _turn = self.lock_record()?;
        let keys = input_keys(&listing.files);
        divide(&self.root, self.shard.count(), &keys, proposed).map_err(folder_error(&self.root))
    }

    /// Where the file of this number is while it is being written.
    pub fn path(&self, file: usize) -> PathBuf {
        self.folder.path().join(format!("{file}.partial"))
    }

    /// Deletes the work of any interrupted run.
    pub fn clear(&self) -> Result<()> {
        self.folder.set_kept(false);
        let (folder, failed) = (self.folder.path(), folder_error(&self.root));
        let mut work = list_folder(folder).map_err(failed)?.into_iter().filter(|name| name != LOCK);
        work.try_for_each(|name| fs::remove_file(folder.join(name))).map_err(failed)
    }

    /// Deletes what only an unfinished job needs: the work of killed runs, and divisions of inputs.
    pub(super) fn clear_after_job(&self, lock: &RecordLock) -> io::Result<()> {
        let mut is_another_running = false;
        for other in record_folders(&self.root, PREFIX)? {
            // Without locks, nothing tells a killed run from one that is still going.
            if lock.is_held && other != self.folder.path() {
                match open_locked(&other.join(LOCK)).map(drop) {
                    Ok(()) => _ = fs::remove_dir_all(other),
                    Err(_) => is_another_running = true,
                }
            }
        }
        if is_another_running {
            return Ok(());
        }
        record_folders(&self.root, DIVISION_PREFIX)?.into_iter().try_for_each(fs::remove_dir_all)
    }
}

/// The shard of each input: as an earlier shard of the job divided them, or else as `proposed`.
///
/// Shards divide the inputs by size. If an input were repaired after some shards had run, its new
/// size could move another input to a shard that has finished without it. So the division is kept
/// until the job is complete, in a folder `.muster/shards-COUNT-HASH` of empty files. Each has the
/// name `SHARD_INPUT_INPUT...`, with the hashes of the inputs' relative paths.
fn divide(root: &Path, count: u64, keys: &[u64], proposed: Vec<u64>) -> io::Result<Vec<u64>> {
    let (record, prefix) = (root.join(RECORD_FOLDER), format!("{DIVISION_PREFIX}{count}-"));
    for division in record_folders(root, &prefix)? {
        let earlier = read_division(&division)?;
        if let Some(shards) = keys.iter().map(|key| earlier.get(key).copied()).collect() {
            return Ok(shards);
        }
    }

    let folder = record.join(format!("{prefix}{:x}", hash_numbers(keys.iter().copied())));
    // A killed run may have left half of it.
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    for (shard, keys) in proposed.iter().zip(keys).sorted().into_group_map() {
        for keys in keys.chunks(INPUTS_PER_NAME) {
            create_empty(&folder.join(format!("{shard:x}_{:x}", keys.iter().format("_"))))?;
        }
    }
    Ok(proposed)
}

/// Inputs from different folders may share a relative path, so those are counted.
fn input_keys(inputs: &[InputFile]) -> Vec<u64> {
    let mut seen = HashMap::new();
    let key = |name| {
        let repeats = seen.entry(name).and_modify(|repeats| *repeats += 1).or_default();
        hash_numbers([hash_text(name), *repeats])
    };
    inputs.iter().map(|input| &input.relative).map(key).collect()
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
