//! An output that appears whole or not at all.
//!
//! Bytes go to a hidden working file beside the output, which is renamed when it is complete. Its
//! name is fixed, so that a later run can resume it, and it is locked, so that no two runs share it.

use std::fs::{self, File, TryLockError};
use std::io::{self, IsTerminal, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use same_file::Handle;

use super::content::{Content, ContentHasher};
use super::paths::{beside, if_present, names_a_folder, resolve, shown};
use crate::platform::files::{check_closing, copy_permissions, preallocate, sync_file};
use crate::runtime::{Error, ErrorKind, Result, Runtime, Scratch, lock};

/// Each time that a file grows past a multiple of this, room is set aside up to the next.
const PREALLOCATED_BYTES: u64 = 16 << 20;

pub(crate) struct Output {
    /// Its name in messages.
    pub name: String,
    length: u64,
    sink: Sink,
    runtime: Runtime,
    is_main: bool,
}

enum Sink {
    /// Standard output, a device or a named pipe, which cannot be replaced or taken back.
    Stream { stream: Box<dyn Write + Send>, is_terminal: bool },
    /// A file that is renamed to `target` at the end.
    Working { working: Arc<WorkingFile>, target: PathBuf },
    /// A file in a working folder, whose owner moves or deletes it.
    Staged { file: File, hasher: ContentHasher, report: WrittenSlot },
}

/// Where a staged output tells its folder what it wrote. A part may be written twice.
pub(crate) type WrittenSlot = Arc<Mutex<Option<Content>>>;

/// A locked file that is deleted on drop, unless it is kept.
pub(crate) struct WorkingFile {
    /// Before `file`, so that the file is deleted while it is still locked.
    pub scratch: Scratch,
    pub file: File,
}

impl Output {
    /// Opens an empty output: standard output for `None`.
    pub fn create(runtime: &Runtime, path: Option<&Path>) -> Result<Self> {
        let mut output = Self::open(runtime, path)?;
        output.cut_to(0)?;
        if let Some(working) = output.working_file() {
            working.scratch.set_kept(false);
        }
        Ok(output)
    }

    /// Opens an output with whatever an interrupted run left in it; [`Self::cut_to`] must follow.
    pub fn open(runtime: &Runtime, path: Option<&Path>) -> Result<Self> {
        let name = path.map_or("standard output".into(), shown);
        Self::with_sink(runtime, name, Sink::open(runtime, path))
    }

    /// Opens a file of a working folder, and keeps its first `length` bytes.
    pub fn staged(
        runtime: &Runtime,
        name: String,
        path: &Path,
        length: u64,
        report: WrittenSlot,
    ) -> Result<Self> {
        let open = || {
            let mut options = File::options();
            let file =
                options.read(true).write(true).create(true).truncate(length == 0).open(path)?;
            let mut hasher = ContentHasher::default();
            hasher.read_up_to(runtime, &file, length)?;
            Ok(Sink::Staged { file, hasher, report })
        };
        let mut output = Self::with_sink(runtime, name, open())?;
        if length > 0 {
            output.cut_to(length)?;
        }
        Ok(output)
    }

    fn with_sink(runtime: &Runtime, name: String, sink: io::Result<Sink>) -> Result<Self> {
        let sink = sink.map_err(|error| write_error(&name, error))?;
        Ok(Self { name, length: 0, sink, runtime: runtime.clone(), is_main: false })
    }

    /// Makes this the run's main output, whose reader may end the run by closing the pipe.
    #[must_use]
    pub fn into_main(self) -> Self {
        Self { is_main: true, ..self }
    }

    #[cfg(feature = "parquet")]
    pub fn is_terminal(&self) -> bool {
        matches!(self.sink, Sink::Stream { is_terminal: true, .. })
    }

    /// How many bytes it has.
    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn working_file(&self) -> Option<&Arc<WorkingFile>> {
        if let Sink::Working { working, .. } = &self.sink { Some(working) } else { None }
    }

    fn file(&self) -> Option<&File> {
        match &self.sink {
            Sink::Working { working, .. } => Some(&working.file),
            Sink::Staged { file, .. } => Some(file),
            Sink::Stream { .. } => None,
        }
    }

    pub fn cut_to(&mut self, length: u64) -> Result<()> {
        self.length = length;
        let Some(mut file) = self.file() else { return Ok(()) };
        let cut = file.set_len(length).and_then(|()| file.seek(SeekFrom::Start(length)));
        cut.map(drop).map_err(|error| write_error(&self.name, error))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let room = |length: u64| length.next_multiple_of(PREALLOCATED_BYTES);
        let end = room(self.length + bytes.len() as u64);
        if end > room(self.length.max(1))
            && let Some(file) = self.file()
        {
            preallocate(file, self.length, end - self.length);
        }
        let mut written = Ok(());
        match &mut self.sink {
            Sink::Stream { stream, is_terminal } => {
                let mut write = || written = stream.write_all(bytes).and_then(|()| stream.flush());
                if *is_terminal { self.runtime.observer.suspend(&mut write) } else { write() }
            }
            Sink::Working { working, .. } => written = (&working.file).write_all(bytes),
            Sink::Staged { file, hasher, .. } => {
                written = file.write_all(bytes);
                hasher.update(bytes);
            }
        }
        let (name, length) = (&self.name, self.length);
        written.map_err(|error| {
            if self.is_main && error.kind() == io::ErrorKind::BrokenPipe {
                let cause = format!("the reader of {name} has closed it");
                return Error::new(ErrorKind::ClosedPipe, cause);
            }
            Error::io(format!("cannot write {name} beyond byte {length}"), error)
        })?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// Fails unless the file has taken every byte.
    pub fn check_written(&self) -> Result<()> {
        let Some(file) = self.file() else { return Ok(()) };
        let check = || {
            check_closing(file)?;
            // Locks do not reach from node to node on every network file system.
            if file.metadata()?.len() != self.length {
                return Err(io::Error::other("another program has changed its working file"));
            }
            if self.length > PREALLOCATED_BYTES {
                file.set_len(self.length)?;
            }
            if let Sink::Staged { hasher, report, .. } = &self.sink {
                *lock(report) = Some(hasher.finish());
            }
            Ok(())
        };
        check().map_err(|error| write_error(&self.name, error))
    }

    /// Renames the working file. [`Self::check_written`] must come first.
    pub fn put_in_place(self) -> Result<()> {
        let Sink::Working { working, target } = &self.sink else { return Ok(()) };
        // A power cut must leave the old file or the new one.
        if target.exists() {
            sync_file(&working.file).map_err(|error| write_error(&self.name, error))?;
        }
        self.runtime.check_cancelled()?;
        let renamed =
            self.runtime.cleanup.uninterrupted(|| fs::rename(working.scratch.path(), target));
        renamed.map_err(|error| Error::io(format!("cannot replace {}", self.name), error))?;
        working.scratch.set_kept(true);
        Ok(())
    }

    /// Checks the output, and puts it in its place.
    pub fn finish(self) -> Result<()> {
        self.check_written()?;
        self.put_in_place()
    }

    /// Writes a whole small file.
    pub fn save(mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)?;
        self.finish()
    }
}

fn write_error(name: &str, error: io::Error) -> Error {
    Error::io(format!("cannot write {name}"), error)
}

impl Sink {
    fn stream(stream: impl Write + IsTerminal + Send + 'static) -> Self {
        Self::Stream { is_terminal: stream.is_terminal(), stream: Box::new(stream) }
    }

    fn open(runtime: &Runtime, path: Option<&Path>) -> io::Result<Self> {
        let Some(path) = path else { return Ok(Self::stream(io::stdout())) };
        if names_a_folder(path) {
            return Err(io::Error::other("it is a folder; give a file's name"));
        }
        let existing = fs::metadata(path).ok();
        let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];
        let is_descriptor = descriptors.iter().any(|place| path.starts_with(place));
        if is_descriptor || existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Self::stream(File::options().append(true).open(path)?));
        }
        if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        let target = resolve(path)?;
        let path = beside(&target, "partial");
        let file = open_locked(&path)?;
        if let Some(metadata) = existing {
            copy_permissions(&metadata, &path);
        }
        // An interrupted run's rows stay until this run has decided to start again.
        let has_rows = file.metadata()?.len() > 0;
        let scratch = runtime.cleanup.scratch(path);
        scratch.set_kept(has_rows);
        check_renaming(runtime, &target)?;
        Ok(Self::Working { working: Arc::new(WorkingFile { scratch, file }), target })
    }
}

/// Fails unless a file beside `target` can be renamed, so that no work is done in vain.
pub(crate) fn check_renaming(runtime: &Runtime, target: &Path) -> io::Result<()> {
    let (old, new) = (beside(target, "probe"), beside(target, "probed"));
    runtime.cleanup.uninterrupted(|| {
        File::create(&old)?;
        if let Err(error) = fs::rename(&old, &new) {
            let _ = fs::remove_file(old);
            let cure = "write to another disk, and copy the result";
            let problem = format!("its file system cannot rename a file: {error}; {cure}");
            return Err(io::Error::new(error.kind(), problem));
        }
        fs::remove_file(new)
    })
}

/// Opens or creates a file and locks it, on file systems that have locks.
pub(crate) fn open_locked(path: &Path) -> io::Result<File> {
    loop {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let problem = "another run is writing it; wait for that, or choose another name";
            return Err(io::Error::other(problem));
        }
        // The run that held the lock may have renamed this very file in the meantime.
        if if_present(Handle::from_path(path))? == Some(Handle::from_file(file.try_clone()?)?) {
            return Ok(file);
        }
    }
}

#[cfg(test)]
mod tests {
    #[cfg(unix)]
    #[test]
    fn a_finished_file_keeps_no_spare_room() {
        use std::os::unix::fs::MetadataExt;

        use super::*;

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("long.csv");
        let length = PREALLOCATED_BYTES + (1 << 20);
        let output = Output::create(&Runtime::default(), Some(&path)).unwrap();
        output.save(&vec![b'x'; length as usize]).unwrap();
        let metadata = path.metadata().unwrap();
        assert_eq!(metadata.len(), length);
        assert!(512 * metadata.blocks() < length + (1 << 20));
    }
}
