//! An output that appears whole or not at all.
//!
//! Bytes go to a hidden working file beside the output, which is renamed when it is complete. Its
//! name is fixed, so that a later run can resume it, and it is locked, so that no two runs share it.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, IsTerminal, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use same_file::Handle;

use super::Monitor;
use crate::platform::text::printable;

/// Working files and folders that are of no use if the run does not finish.
static DISPOSABLE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(crate) fn disposable() -> MutexGuard<'static, Vec<PathBuf>> {
    DISPOSABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes a working file or folder, unless it was kept or finished.
pub(crate) fn dispose(path: &Path) {
    disposable().extract_if(.., |other| other == path).for_each(|path| delete(&path));
}

pub(crate) fn delete(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

pub struct Output {
    pub name: String,
    /// How many bytes it has.
    pub length: u64,
    sink: Sink,
}

enum Sink {
    /// Standard output, a device or a named pipe, which cannot be replaced or taken back.
    Stream {
        stream: Box<dyn Write + Send>,
        is_terminal: bool,
    },
    Working {
        file: File,
        path: PathBuf,
        target: PathBuf,
    },
}

impl Output {
    /// Opens an empty output: standard output for `None`.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let mut output = Self::open(path)?;
        output.cut_to(0)?;
        Ok(output)
    }

    /// Opens an output with whatever an interrupted run left in it; [`Self::cut_to`] must follow.
    pub(super) fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self {
                name: "standard output".into(),
                length: 0,
                sink: Sink::stream(io::stdout()),
            });
        };
        let name = printable(&path.to_string_lossy());
        let sink = Sink::open(path).with_context(|| format!("cannot write {name}"))?;
        Ok(Self { name, length: 0, sink })
    }

    /// The working file, unless this is a stream.
    pub(super) fn working_file(&self) -> Option<(&File, &Path)> {
        match &self.sink {
            Sink::Working { file, path, .. } => Some((file, path)),
            Sink::Stream { .. } => None,
        }
    }

    pub(super) fn cut_to(&mut self, length: u64) -> Result<()> {
        self.length = length;
        if let Some((mut file, _)) = self.working_file() {
            file.set_len(length)
                .and_then(|()| file.seek(SeekFrom::Start(length)))
                .with_context(|| format!("cannot write {}", self.name))?;
        }
        self.keep_if_unfinished(length > 0);
        Ok(())
    }

    /// Whether the working file should outlive a run that fails or is stopped.
    pub(super) fn keep_if_unfinished(&self, keep: bool) {
        if let Some((_, path)) = self.working_file() {
            let mut disposable = disposable();
            disposable.retain(|other| other != path);
            disposable.extend((!keep).then(|| path.into()));
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.sink {
            Sink::Stream { stream, .. } => stream.write_all(bytes).and_then(|()| stream.flush()),
            Sink::Working { file, .. } => file.write_all(bytes),
        };
        written.map_err(|error| {
            let cure = if error.kind() == io::ErrorKind::StorageFull {
                " (free some space, or write elsewhere)"
            } else {
                ""
            };
            anyhow::Error::new(error)
                .context(format!("cannot write {} beyond byte {}{cure}", self.name, self.length))
        })?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// Writes while progress is on show, perhaps on the same terminal.
    pub fn write_during(&mut self, monitor: &dyn Monitor, bytes: &[u8]) -> Result<()> {
        match self.sink {
            Sink::Stream { is_terminal: true, .. } => monitor.suspend(&mut || self.write(bytes)),
            _ => self.write(bytes),
        }
    }

    /// Puts the output in its place.
    pub fn finish(self) -> Result<()> {
        if let Sink::Working { path, target, .. } = &self.sink {
            let mut disposable = disposable();
            fs::rename(path, target).with_context(|| format!("cannot replace {}", self.name))?;
            disposable.retain(|other| other != path);
        }
        Ok(())
    }

    /// Writes a whole small file.
    pub fn save(mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)?;
        self.finish()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        self.working_file().inspect(|(_, path)| dispose(path));
    }
}

impl Sink {
    fn stream(stream: impl Write + IsTerminal + Send + 'static) -> Self {
        Self::Stream { is_terminal: stream.is_terminal(), stream: Box::new(stream) }
    }

    fn open(path: &Path) -> Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(fs::Metadata::is_dir)
            || path.to_string_lossy().ends_with(std::path::is_separator)
        {
            bail!("it is a folder; give a file's name");
        }
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
            .iter()
            .any(|place| path.starts_with(place));
        if is_descriptor || existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Self::stream(File::options().append(true).open(path)?));
        }
        if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
            bail!("it is read-only");
        }
        let target = resolve(path)?;
        let path = beside(&target, "partial");
        let file = loop {
            let file =
                File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                bail!("another run is writing it; wait for that, or choose another name");
            }
            // The run that held the lock may have renamed this very file in the meantime.
            if Handle::from_path(&path).ok() == Some(Handle::from_file(file.try_clone()?)?) {
                break file;
            }
        };
        if let Some(metadata) = existing {
            let _ = file.set_permissions(metadata.permissions());
        }
        if file.metadata()?.len() == 0 {
            disposable().push(path.clone());
        }
        Ok(Self::Working { file, path, target })
    }
}

/// Where a file really is or would be, behind any links.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..40 {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            bail!("it has no name")
        };
        let folder = fs::canonicalize(folder).with_context(|| {
            format!("its folder {} is missing", printable(&folder.to_string_lossy()))
        })?;
        match fs::read_link(folder.join(name)) {
            Ok(link) => path = folder.join(link),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    bail!("its links go round in a circle")
}

/// The name of a hidden working file beside `target`.
pub(crate) fn beside(target: &Path, purpose: &str) -> PathBuf {
    let name = target.file_name().unwrap_or_default();
    let mut hidden = OsString::from(".");
    if name.len() <= 200 {
        hidden.push(name);
    } else {
        hidden.push(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(name.as_encoded_bytes())));
    }
    hidden.push(format!(".muster-{purpose}"));
    target.with_file_name(hidden)
}

/// Refuses outputs that are the input or one another. `None` is standard input or output.
pub fn ensure_distinct(input: Option<&Path>, outputs: &[Option<&Path>]) -> Result<()> {
    // Opening a named pipe would disturb it, so only regular files are compared.
    let handle = |path: Option<&Path>, standard: fn() -> io::Result<Handle>| match path {
        Some(path) => path.is_file().then(|| Handle::from_path(path).ok()).flatten(),
        None => standard()
            .ok()
            .filter(|handle| handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file())),
    };
    let input = handle(input, Handle::stdin);
    let mut places = Vec::new();
    for &output in outputs {
        let name =
            output.map_or("standard output".into(), |path| printable(&path.to_string_lossy()));
        if input.is_some() && handle(output, Handle::stdout) == input {
            bail!("{name} is the input; write to another file");
        }
        let place = output
            .filter(|path| path.is_file() || !path.exists())
            .and_then(|path| resolve(path).ok());
        let is_shared_stream =
            output.is_none() && outputs.iter().filter(|other| other.is_none()).count() > 1;
        if is_shared_stream || (place.is_some() && places.contains(&place)) {
            bail!("{name} is named for two outputs; give each its own file");
        }
        places.push(place);
    }
    Ok(())
}
