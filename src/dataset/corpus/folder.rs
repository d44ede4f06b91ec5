//! A folder that holds one corpus and nothing else. Its files appear together, when all are written.
//!
//! Such a folder is meant to be published as it is, so it has no hidden records: its manifest says
//! which files a later run may replace.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::manifest::{ListedFiles, MANIFEST};
use crate::dataset::folder::MadeFolders;
use crate::dataset::ownership::remove_if_present;
use crate::dataset::paths::{beside, resolve, shown};
use crate::dataset::{Output, open_locked};
use crate::platform::text::printable;
use crate::runtime::{Error, Result, Runtime, Scratch};

/// The fields are dropped in order: the work goes first, and the lock file while it is still locked.
pub(super) struct CorpusFolder {
    runtime: Runtime,
    /// As the user named it.
    path: PathBuf,
    target: PathBuf,
    /// The files that this corpus replaces.
    earlier_files: Vec<String>,
    working: Scratch,
    /// It lies beside the working folder, since Windows cannot rename a folder with an open file in it.
    _lock_file: Scratch,
    _lock: File,
    _parents: MadeFolders,
}

fn write_error(path: &Path, error: io::Error) -> Error {
    Error::io(format!("cannot write the folder {}", shown(path)), error)
}

impl CorpusFolder {
    /// Starts a folder, and makes its parents. An existing one may hold only an earlier corpus and
    /// files that `may_replace` knows, so that old and new files never mix.
    pub fn create(
        runtime: &Runtime,
        path: &Path,
        may_replace: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let failed = |error| write_error(path, error);
        let missing = path
            .ancestors()
            .skip(1)
            .take_while(|parent| !parent.as_os_str().is_empty() && !parent.exists());
        let parents = MadeFolders(missing.map(PathBuf::from).collect());
        parents.0.first().map(fs::create_dir_all).transpose().map_err(failed)?;

        let target = fs::canonicalize(path).or_else(|_| resolve(path)).map_err(failed)?;
        // The work is done inside an existing folder, which may be a file system of its own.
        let place = if target.exists() { target.join("files") } else { target.clone() };
        let lock = open_locked(&beside(&place, "lock")).map_err(failed)?;
        let lock_file = runtime.cleanup.scratch(beside(&place, "lock"));
        let earlier_files =
            if target.exists() { earlier_files(path, may_replace)? } else { Vec::new() };

        let working = runtime.cleanup.scratch(beside(&place, "folder"));
        // A killed run may have left its work.
        let _ = fs::remove_dir_all(working.path());
        runtime.cleanup.uninterrupted(|| fs::create_dir(working.path())).map_err(failed)?;
        Ok(Self {
            runtime: runtime.clone(),
            path: path.into(),
            target,
            earlier_files,
            working,
            _lock_file: lock_file,
            _lock: lock,
            _parents: parents,
        })
    }

    pub fn earlier_files(&self) -> impl Iterator<Item = &str> {
        self.earlier_files.iter().map(String::as_str)
    }

    /// Where the file `name` is until the folder is published.
    pub fn working_path(&self, name: &str) -> PathBuf {
        self.working.path().join(name)
    }

    pub fn output(&self, name: &str) -> Result<Output> {
        // A file that appeared while a signal's clean-up emptied the folder would stop its removal.
        let create = || {
            Output::staged(&self.runtime, shown(&self.path.join(name)), &self.working_path(name), 0)
        };
        self.runtime.cleanup.uninterrupted(create)
    }

    pub fn save(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.output(name)?.save(bytes)
    }

    /// Puts the files in place. All of them must be finished, and the manifest among them.
    pub fn publish(self) -> Result<()> {
        self.runtime.check_cancelled()?;
        self.runtime
            .cleanup
            .uninterrupted(|| self.move_into_place())
            .map_err(|error| write_error(&self.path, error))
    }

    fn move_into_place(&self) -> io::Result<()> {
        if !self.target.exists() {
            return fs::rename(self.working.path(), &self.target);
        }
        // The old manifest goes last and the new one comes last, so a folder that has its manifest
        // and all the files listed there is whole.
        let earlier_data = self.earlier_files().filter(|&name| name != MANIFEST);
        earlier_data
            .chain([MANIFEST])
            .try_for_each(|name| remove_if_present(&self.target.join(name)))?;
        let entries = self.working.path().read_dir()?.map(|entry| Ok(entry?.file_name()));
        let mut names = entries.collect::<io::Result<Vec<_>>>()?;
        names.sort_by_key(|name| name == MANIFEST);
        names
            .iter()
            .try_for_each(|name| fs::rename(self.working.path().join(name), self.target.join(name)))
    }
}

/// The files in an existing folder, other than hidden ones. It fails unless all may be replaced.
fn earlier_files(folder: &Path, may_replace: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let listed = ListedFiles::read(folder);
    let mut names = Vec::new();
    for entry in folder.read_dir().map_err(|error| write_error(folder, error))? {
        let name = entry
            .map_err(|error| write_error(folder, error))?
            .file_name()
            .to_string_lossy()
            .into_owned();
        if listed.contains(&name) || may_replace(&name) {
            names.push(name);
        } else if !name.starts_with('.') {
            let cause = format!(
                "the folder {} holds other files, such as {}",
                shown(folder),
                printable(&name)
            );
            return Err(Error::options(cause).with_cure("choose a new or an empty folder"));
        }
    }
    Ok(names)
}
