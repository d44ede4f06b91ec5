//! The folder that a solver runs in, which is fresh for each run.
//!
//! It stands in for the current folder, with a link to each of its entries, and so do the folders
//! above it for theirs. So `./a.out`, `java Main` and `python ../solve.py` work there unchanged.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

pub(super) struct WorkingFolder {
    pub path: PathBuf,
    /// The current folder.
    original: PathBuf,
    /// The names of its entries that have a link.
    linked: HashSet<OsString>,
}

impl WorkingFolder {
    /// Makes it somewhere below `root`, which must not exist yet.
    pub fn create(root: PathBuf) -> io::Result<Self> {
        let current = env::current_dir()?;
        let (mut path, mut original) = (root, PathBuf::new());
        fs::create_dir(&path)?;
        for component in current.components() {
            if let Component::Normal(next) = component {
                for name in names_in(&original).filter(|name| name != next) {
                    link(&original.join(&name), &path.join(&name))?;
                }
                path.push(next);
                fs::create_dir(&path)?;
            }
            original.push(component);
        }
        let linked = names_in(&original).collect();
        Ok(Self { path, original, linked })
    }

    /// Removes all that a run has left, and leaves the names `reserved` free.
    pub fn reset(&self, reserved: &[String]) -> io::Result<()> {
        // A solver that wrote through such a link would overwrite the user's own `camelot.out`.
        let is_reserved =
            |name: &OsString| reserved.iter().any(|own| name.eq_ignore_ascii_case(own));
        let mut missing: HashSet<_> =
            self.linked.iter().filter(|name| !is_reserved(name)).collect();
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if !(entry.file_type()?.is_symlink() && missing.remove(&entry.file_name())) {
                // Neither call follows a link.
                fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()))?;
            }
        }
        missing.iter().try_for_each(|name| link(&self.original.join(name), &self.path.join(name)))
    }
}

/// A folder that cannot be listed counts as empty.
fn names_in(folder: &Path) -> impl Iterator<Item = OsString> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name())
}

#[cfg(unix)]
fn link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Symbolic links take a privilege on Windows. Without it, only files can be linked.
#[cfg(windows)]
fn link(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};

    let made = if target.is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) };
    let _ = made.or_else(|_| fs::hard_link(target, link));
    Ok(())
}
