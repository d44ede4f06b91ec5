//! Where a run's rows are kept until they are put in place: one working file, or a working folder.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::run::folder::{Folder, FolderKind, Publication};
use crate::runtime::{Result, lock};
use crate::storage::Output;
use crate::storage::output::WorkingFile;

/// The extension of a checkpoint that is still being written.
pub const CHECKPOINT_DRAFT: &str = "muster-draft";

pub fn delete_checkpoint(path: &Path) {
    let _ = fs::remove_file(path);
    let _ = fs::remove_file(path.with_extension(CHECKPOINT_DRAFT));
}

pub enum WorkingOutputs<'a> {
    Table {
        /// `None` while the writer has it.
        output: Mutex<Option<Output>>,
        /// `None` for a stream.
        working: Option<Arc<WorkingFile>>,
    },
    Folder(Box<Folder<'a>>),
}

impl<'a> WorkingOutputs<'a> {
    pub fn table(output: Output) -> Self {
        Self::Table { working: output.working_file().cloned(), output: Mutex::new(Some(output)) }
    }

    pub fn folder(&self) -> Option<&Folder<'a>> {
        match self {
            Self::Table { .. } => None,
            Self::Folder(folder) => Some(folder),
        }
    }

    /// Whether each input has a result of its own.
    pub fn is_mirrored(&self) -> bool {
        self.folder().is_some_and(|folder| folder.kind() == FolderKind::Mirrored)
    }

    /// Opens an output for its writer, and keeps its first `length` bytes.
    pub fn open(&self, number: usize, length: u64) -> Result<Output> {
        match self {
            Self::Table { output, .. } => {
                let taken = lock(output).take();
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
            *lock(output) = Some(finished);
        }
    }

    /// Puts the rows in place, after `side_outputs`: the rows' presence says that the run is done.
    pub fn put_in_place(
        &self,
        publication: Option<Publication<'_, '_>>,
        side_outputs: Vec<Output>,
    ) -> Result<()> {
        // It would name working files that are gone, if the run were killed between two renames.
        if let Some(checkpoint) = self.checkpoint_path() {
            delete_checkpoint(&checkpoint);
        }
        side_outputs.into_iter().try_for_each(Output::put_in_place)?;
        if let Some(publication) = publication {
            publication.commit()?;
        }
        if let Self::Table { output, .. } = self {
            let finished = lock(output).take();
            finished.map_or(Ok(()), Output::put_in_place)?;
        }
        Ok(())
    }

    /// An output's working file, to read.
    pub fn working_file(&self, number: usize) -> io::Result<File> {
        match self {
            Self::Table { working, .. } => {
                working.as_ref().ok_or(io::ErrorKind::Unsupported)?.file.try_clone()
            }
            Self::Folder(folder) => File::open(folder.workspace.path(number)),
        }
    }

    /// `None` for a stream, which cannot be resumed.
    pub fn checkpoint_path(&self) -> Option<PathBuf> {
        let beside = |path: &Path| path.with_extension("muster-checkpoint");
        match self {
            Self::Table { working, .. } => {
                working.as_ref().map(|working| beside(working.scratch.path()))
            }
            Self::Folder(folder) => Some(folder.workspace.checkpoint_path()),
        }
    }

    /// Where an output's rejects wait. One table's never do.
    pub fn spool_path(&self, number: usize) -> PathBuf {
        match self {
            Self::Table { .. } => PathBuf::new(),
            Self::Folder(folder) => folder.workspace.path(number).with_extension("rejects"),
        }
    }

    /// Whether the work should outlive a run that fails or is stopped.
    pub fn set_kept(&self, is_kept: bool) {
        match self {
            Self::Table { working, .. } => {
                working.iter().for_each(|working| working.scratch.set_kept(is_kept))
            }
            Self::Folder(folder) => folder.workspace.set_kept(is_kept),
        }
    }
}
