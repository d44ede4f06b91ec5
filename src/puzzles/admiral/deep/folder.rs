//! The files beside a table, through which processes and machines share a cache folder.
//!
//! A build writes `PART.HOST.RANDOM.partial`, and renames it to `PART.table` when it is whole. No
//! two builds share that name, so a table is whole even if several were built at once. The lock on
//! `PART.lock` only saves work: it may be unsupported, or reach no further than one machine.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Part;
use super::file::io_error;
use crate::platform::files::{check_closing, sync_file};
use crate::platform::mapping::drop_from_system_cache;
use crate::runtime::{Event, Message, Result, Runtime, Scratch};

/// No build that is still running leaves its file untouched for this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
/// Syncing as the file grows keeps each sync short, so that a build can be cancelled.
const BYTES_PER_SYNC: usize = 128 << 20;

/// Keeps other processes from building the same file, as far as the file system can.
pub(super) struct BuildLock {
    /// `None` if the file system has no locks.
    file: Option<File>,
}

impl BuildLock {
    pub fn acquire(table: &Path, part: Part, runtime: &Runtime) -> Result<Self> {
        let path = table.with_extension("lock");
        let open = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            // Windows cannot lock a file that is open only for appending.
            File::options().read(true).write(true).create(true).truncate(false).open(&path)
        };
        let file = open().map_err(|error| io_error("write", &path, error))?;
        let try_lock = || match file.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            locked => Some(locked.is_ok()),
        };
        let is_locked = try_lock().map(Ok).unwrap_or_else(|| {
            note(runtime, format!("another process is building the {part} tables"));
            wait_for(runtime, try_lock)
        })?;
        Ok(Self { file: is_locked.then_some(file) })
    }

    /// Deletes the partial files of killed builds. Holding the lock proves only that no build is
    /// running on this machine, so any other file must be old.
    pub fn remove_abandoned_files(&self, table: &Path) {
        for (path, is_from_here) in partial_files(table) {
            let age = modified(&path).and_then(|time| time.elapsed().ok()).unwrap_or_default();
            if (is_from_here && self.file.is_some()) || age > ABANDONED_AFTER {
                let _ = fs::remove_file(path);
            }
        }
    }
}

impl Drop for BuildLock {
    /// Closing the file would not be enough if a forked child has it open too.
    fn drop(&mut self) {
        if let Some(file) = &self.file {
            let _ = file.unlock();
        }
    }
}

/// A table that is being written. Unless it is renamed, it is deleted.
pub(super) struct PartialFile {
    file: File,
    unsynced_bytes: usize,
    scratch: Scratch,
}

impl PartialFile {
    pub fn create(table: &Path, runtime: &Runtime) -> Result<Self> {
        let random = RandomState::new().hash_one(std::process::id());
        let path = table.with_extension(format!("{}.{random:016x}.partial", host_name()));
        let scratch = runtime.cleanup.scratch(&path);
        let file = File::create_new(&path).map_err(|error| io_error("write", &path, error))?;
        Ok(Self { file, unsynced_bytes: 0, scratch })
    }

    pub fn append(&mut self, data: &[u8]) -> io::Result<()> {
        if self.unsynced_bytes >= BYTES_PER_SYNC {
            sync_file(&self.file)?;
            self.unsynced_bytes = 0;
        }
        self.unsynced_bytes += data.len();
        self.file.write_all(data)
    }

    pub fn rename_to(self, table: &Path) -> Result<()> {
        let Self { file, scratch, .. } = self;
        let flushed = sync_file(&file).and_then(|()| check_closing(&file));
        drop_from_system_cache(&file);
        drop(file);
        flushed
            .and_then(|()| fs::rename(scratch.path(), table))
            .map_err(|error| io_error("build", table, error))
    }
}

/// The name of this machine, in characters that are safe in a file name.
fn host_name() -> String {
    let name = sysinfo::System::host_name().unwrap_or_default();
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

/// When the file was last written, if it exists.
pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

/// The partial files of a table, and whether this machine wrote each. `PART.partial`, which earlier
/// releases write, counts as this machine's.
fn partial_files(table: &Path) -> Vec<(PathBuf, bool)> {
    let partial_file = |entry: io::Result<fs::DirEntry>| {
        let path = entry.ok()?.path();
        let mut words = path.file_name()?.to_str()?.strip_suffix(".partial")?.split('.');
        let is_of_table = words.next() == table.file_stem()?.to_str();
        let is_from_here = words.next().is_none_or(|host| host == host_name());
        is_of_table.then_some((path, is_from_here))
    };
    let entries = table.parent().and_then(|folder| fs::read_dir(folder).ok());
    entries.into_iter().flatten().filter_map(partial_file).collect()
}

/// Deletes a table and all its partial files, once any build that holds the lock is over.
pub(super) fn remove(table: &Path, part: Part, runtime: &Runtime) -> Result<()> {
    if !table.exists() && partial_files(table).is_empty() {
        return Ok(());
    }
    let _lock = BuildLock::acquire(table, part, runtime)?;
    for path in partial_files(table).into_iter().map(|(path, _)| path).chain([table.into()]) {
        if let Err(error) = fs::remove_file(&path)
            && error.kind() != io::ErrorKind::NotFound
        {
            return Err(io_error("remove", &path, error));
        }
    }
    Ok(())
}

/// Waits for another build by polling `attempt`, so that the wait can be cancelled.
pub(super) fn wait_for<T>(runtime: &Runtime, attempt: impl Fn() -> Option<T>) -> Result<T> {
    const LONGEST_PAUSE: Duration = Duration::from_millis(50);
    runtime.emit(Event::Waiting { task: "waiting for the tables", fraction: None });
    let (mut result, mut pause) = (None, Duration::from_millis(1));
    while result.is_none() && !runtime.is_cancelled() {
        std::thread::sleep(pause);
        (result, pause) = (attempt(), LONGEST_PAUSE.min(2 * pause));
    }
    runtime.emit(Event::WaitEnded);
    runtime.check_cancelled().map(|()| result.expect("only a cancellation ends the wait early"))
}

pub(super) fn note(runtime: &Runtime, text: String) {
    runtime.emit(Event::Note(&Message::new(text)));
}
