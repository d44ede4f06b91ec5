//! Working files and folders, which must not outlive a run that fails or is stopped.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::lock;

/// The paths of a run's [`Scratch`] guards, so that they can be deleted without unwinding.
#[derive(Default)]
pub(crate) struct Cleanup(Mutex<HashSet<PathBuf>>);

impl Cleanup {
    /// Marks `path` for deletion when the guard is dropped.
    pub fn scratch(self: &Arc<Self>, path: impl Into<PathBuf>) -> Scratch {
        let scratch = Scratch { cleanup: Arc::clone(self), path: path.into() };
        scratch.set_kept(false);
        scratch
    }

    /// Runs `step` so that [`Self::delete_all`] comes wholly before or after it.
    /// `step` must not use a [`Scratch`].
    pub fn uninterrupted<T>(&self, step: impl FnOnce() -> T) -> T {
        let _paths = lock(&self.0);
        step()
    }

    /// Deletes every marked path, then calls `last` before any other thread can mark or keep one.
    #[cfg_attr(not(unix), allow(dead_code, reason = "only the handler of Unix signals calls it"))]
    pub fn delete_all(&self, last: impl FnOnce()) {
        let mut paths = lock(&self.0);
        paths.drain().for_each(|path| delete(&path));
        last();
    }
}

/// A working file or folder that is deleted on drop, unless it is kept.
pub(crate) struct Scratch {
    cleanup: Arc<Cleanup>,
    path: PathBuf,
}

impl Scratch {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Keep a path that is finished, renamed away, or needed to resume.
    pub fn set_kept(&self, is_kept: bool) {
        let mut paths = lock(&self.cleanup.0);
        if is_kept {
            paths.remove(&self.path);
        } else {
            paths.insert(self.path.clone());
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut paths = lock(&self.cleanup.0);
        if paths.remove(&self.path) {
            delete(&self.path);
        }
    }
}

fn delete(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}
