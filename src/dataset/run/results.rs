//! Where a run's rows are kept until they are put in place: one working file, or a working folder.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::dataset::output::WorkingFile;
use crate::dataset::{Folder, Output};
use crate::runtime::Result;

pub enum Results {
    Table {
        /// `None` while the writer has it.
        output: Mutex<Option<Output>>,
        /// `None` for a stream.
        working: Option<Arc<WorkingFile>>,
    },
    Folder(Folder),
}

impl Results {
    pub fn table(output: Output) -> Self {
        Self::Table { working: output.working_file().cloned(), output: Mutex::new(Some(output)) }
    }

    /// Opens an output for its writer, and keeps its first `length` bytes.
    pub fn open(&self, number: usize, length: u64) -> Result<Output> {
        match self {
            Self::Table { output, .. } => {
                let taken = output.lock().unwrap_or_else(PoisonError::into_inner).take();
                let mut output = taken
                    .expect("one table starts where its input does, so it is never written again");
                output.cut_to(length).map(|()| output)
            }
            Self::Folder(folder) => folder.output(number, length),
        }
    }

    /// Takes back an output that is complete and checked.
    pub fn close(&self, finished: Output) {
        if let Self::Table { output, .. } = self {
            *output.lock().unwrap_or_else(PoisonError::into_inner) = Some(finished);
        }
    }

    pub fn put_in_place(self) -> Result<()> {
        match self {
            Self::Table { output, .. } => output
                .into_inner()
                .unwrap_or_else(PoisonError::into_inner)
                .map_or(Ok(()), Output::put_in_place),
            Self::Folder(folder) => folder.publish(),
        }
    }

    /// An output's working file, to read.
    pub fn working_file(&self, number: usize) -> io::Result<File> {
        match self {
            Self::Table { working, .. } => {
                working.as_ref().ok_or(io::ErrorKind::Unsupported)?.file.try_clone()
            }
            Self::Folder(folder) => File::open(folder.working_path(number)),
        }
    }

    /// `None` for a stream, which cannot be resumed.
    pub fn checkpoint_path(&self) -> Option<PathBuf> {
        let beside = |path: &Path| path.with_extension("muster-checkpoint");
        match self {
            Self::Table { working, .. } => {
                working.as_ref().map(|working| beside(working.scratch.path()))
            }
            Self::Folder(folder) => Some(beside(&folder.working().path().join("run"))),
        }
    }

    /// Where an output's rejects wait. One table's never do.
    pub fn spool_path(&self, number: usize) -> PathBuf {
        match self {
            Self::Table { .. } => PathBuf::new(),
            Self::Folder(folder) => folder.working_path(number).with_extension("rejects"),
        }
    }

    /// Whether the work should outlive a run that fails or is stopped.
    pub fn set_kept(&self, is_kept: bool) {
        match self {
            Self::Table { working, .. } => {
                working.iter().for_each(|working| working.scratch.set_kept(is_kept))
            }
            Self::Folder(folder) => folder.working().set_kept(is_kept),
        }
    }
}
