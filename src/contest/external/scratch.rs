//! A temporary folder for the files of timed runs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Context;
use crate::platform::memory;
use crate::runtime::{Error, Result, Scratch};

/// A file system in memory, on Linux.
const SHARED_MEMORY: &str = "/dev/shm";

/// A new folder, which is deleted when this is dropped or the run is stopped by a signal.
pub struct ScratchFolder {
    folder: Scratch,
    /// Whether it is in `/dev/shm`, and not on a disk.
    pub is_in_memory: bool,
    /// How many bytes it had room for when it was made.
    pub room: u64,
}

impl ScratchFolder {
    /// In memory if that has room for `bytes`, so that the disk is not what gets measured.
    pub fn create(context: &Context, bytes: u64) -> Result<Self> {
        let has_room = room_in(SHARED_MEMORY.as_ref()) > bytes;
        match has_room.then(|| Self::within(context, SHARED_MEMORY.as_ref())) {
            Some(Ok(folder)) => Ok(Self { is_in_memory: true, ..folder }),
            _ => Self::in_temporary_folder(context),
        }
    }

    /// In the system's temporary folder. Unlike `/dev/shm`, that usually lets programs run.
    pub fn in_temporary_folder(context: &Context) -> Result<Self> {
        Self::within(context, &std::env::temp_dir()).map_err(|error| {
            Error::io("cannot make a temporary folder", error).with_cure("set TMPDIR")
        })
    }

    fn within(context: &Context, parent: &Path) -> io::Result<Self> {
        let path = tempfile::Builder::new().prefix("muster-").tempdir_in(parent)?.keep();
        let room = room_in(&path);
        Ok(Self { room, folder: context.runtime.cleanup.scratch(path), is_in_memory: false })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// An empty folder of this name inside, in place of any earlier one.
    pub fn fresh_subfolder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path().join(name);
        let _ = fs::remove_dir_all(&path);
        fs::create_dir(&path).map_err(Error::cannot("make", &path))?;
        Ok(path)
    }
}

fn room_in(folder: &Path) -> u64 {
    fs4::available_space(folder).unwrap_or(0).min(memory::limits().available)
}
