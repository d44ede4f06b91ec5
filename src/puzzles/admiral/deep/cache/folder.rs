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

use super::{note, wait_until};
use crate::admiral::deep::{Part, Result, error};
use crate::platform::files::{check_closing, sync_file};
use crate::platform::mapping::drop_from_system_cache;
use crate::runtime::{Runtime, Scratch};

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
        let file = open().map_err(|error| error::io("write", &path, error))?;
        let mut locked = file.try_lock();
        if matches!(locked, Err(TryLockError::WouldBlock)) {
            note(runtime, format!("another process is building the {part} tables"));
            wait_until(runtime, "waiting for the tables", || {
                locked = file.try_lock();
                !matches!(locked, Err(TryLockError::WouldBlock))
            })?;
        }
        Ok(Self { file: locked.is_ok().then_some(file) })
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
        let file = File::create_new(&path).map_err(|error| error::io("write", &path, error))?;
        Ok(Self { file, unsynced_bytes: 0, scratch })
    }

    pub fn rename_to(self, table: &Path) -> Result<()> {
        let Self { file, scratch, .. } = self;
        let flushed = sync_file(&file).and_then(|()| check_closing(&file));
        drop_from_system_cache(&file);
        drop(file);
        flushed
            .and_then(|()| fs::rename(scratch.path(), table))
            .map_err(|error| error::io("build", table, error))
    }
}

impl Write for PartialFile {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        if self.unsynced_bytes >= BYTES_PER_SYNC {
            self.flush()?;
        }
        self.file.write(data).inspect(|written| self.unsynced_bytes += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unsynced_bytes = 0;
        sync_file(&self.file)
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

/// A partial file that is in the folder.
struct Leftover {
    path: PathBuf,
    /// `None` for `PART.partial`, which earlier releases write.
    host: Option<String>,
}

fn leftovers(table: &Path) -> Vec<Leftover> {
    let leftover = |entry: io::Result<fs::DirEntry>| {
        let path = entry.ok()?.path();
        let mut parts = path.file_name()?.to_str()?.strip_suffix(".partial")?.split('.');
        let is_of_table = parts.next() == table.file_stem()?.to_str();
        let host = parts.next().map(String::from);
        is_of_table.then_some(Leftover { path, host })
    };
    let entries = table.parent().and_then(|folder| fs::read_dir(folder).ok());
    entries.into_iter().flatten().filter_map(leftover).collect()
}

/// Deletes the partial files of killed builds. Holding the lock proves only that no build is
/// running on this machine, so any other file must be old.
pub(super) fn remove_abandoned_files(table: &Path, lock: &BuildLock) {
    let this_host = host_name();
    for Leftover { path, host } in leftovers(table) {
        let is_from_here = host.is_none_or(|host| host == this_host);
        let age = modified(&path).and_then(|time| time.elapsed().ok()).unwrap_or_default();
        if (is_from_here && lock.file.is_some()) || age > ABANDONED_AFTER {
            let _ = fs::remove_file(path);
        }
    }
}

/// Deletes a table and all its partial files, once any build that holds the lock is over.
pub(super) fn remove(table: &Path, part: Part, runtime: &Runtime) -> Result<()> {
    if !table.exists() && leftovers(table).is_empty() {
        return Ok(());
    }
    let _lock = BuildLock::acquire(table, part, runtime)?;
    let partials = leftovers(table).into_iter().map(|leftover| leftover.path);
    for path in partials.chain([table.into()]) {
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(error::io("remove", &path, error));
            }
            _ => {}
        }
    }
    Ok(())
}
