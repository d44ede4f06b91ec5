//! An output folder whose files appear together, after all of them are written.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::manifest::{self, MANIFEST};
use crate::batch::output::{beside, disposable, dispose, resolve};
use crate::platform::text::printable;

const LOCK: &str = ".lock";

pub struct Folder {
    target: PathBuf,
    working: PathBuf,
    /// The files of an earlier corpus in the same place.
    stale: Vec<PathBuf>,
    _lock: File,
}

impl Folder {
    /// Starts a folder that will have the files that `will_write` knows. An existing folder may
    /// hold only those, or a corpus that Muster wrote, so that old and new files never mix.
    pub fn create(path: &Path, will_write: impl Fn(&str) -> bool) -> Result<Self> {
        Self::open(path, will_write).with_context(|| {
            format!("cannot write the folder {}", printable(&path.to_string_lossy()))
        })
    }

    fn open(path: &Path, will_write: impl Fn(&str) -> bool) -> Result<Self> {
        let target = fs::canonicalize(path).or_else(|_| resolve(path))?;
        let mut stale = Vec::new();
        if target.exists() {
            let own: BTreeSet<String> = manifest::files_listed(&target);
            for entry in fs::read_dir(&target)? {
                let name = entry?.file_name().to_string_lossy().into_owned();
                if own.contains(&name) {
                    stale.push(target.join(name));
                } else if !name.starts_with('.') && !will_write(&name) {
                    bail!(
                        "it holds other files, such as {}; choose a new or an empty folder",
                        printable(&name)
                    );
                }
            }
        }
        // Inside an existing folder, which may be a file system of its own.
        let working =
            beside(&if target.exists() { target.join("files") } else { target.clone() }, "folder");
        fs::create_dir_all(&working)?;
        let lock = File::create(working.join(LOCK))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another run is writing it; wait for that, or choose another name");
        }
        disposable().push(working.clone());
        let folder = Self { target, working, stale, _lock: lock };
        folder.files()?.iter().try_for_each(fs::remove_file)?;
        Ok(folder)
    }

    /// Where to write the file `name`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.working.join(name)
    }

    pub fn save(&self, name: &str, bytes: &[u8]) -> Result<()> {
        fs::write(self.file(name), bytes)
            .with_context(|| format!("cannot write {}", self.target.join(name).display()))
    }

    /// The files written so far, the manifest last.
    fn files(&self) -> std::io::Result<Vec<PathBuf>> {
        let mut files = fs::read_dir(&self.working)?
            .map(|entry| Ok(entry?.path()))
            .collect::<std::io::Result<Vec<_>>>()?;
        files.retain(|file| !file.ends_with(LOCK));
        files.sort_by_key(|file| file.ends_with(MANIFEST));
        Ok(files)
    }

    pub fn finish(self) -> Result<()> {
        let _uninterrupted = disposable();
        let place = || {
            if !self.target.exists() {
                fs::remove_file(self.file(LOCK))?;
                return fs::rename(&self.working, &self.target);
            }
            self.stale.iter().try_for_each(fs::remove_file)?;
            self.files()?.iter().try_for_each(|file| {
                fs::rename(file, self.target.join(file.file_name().unwrap_or_default()))
            })
        };
        place().with_context(|| format!("cannot write the folder {}", self.target.display()))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        dispose(&self.working);
    }
}
