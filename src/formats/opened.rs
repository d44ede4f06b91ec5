//! An open input before anything is read from it, and the places of faults in it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::format::is_parquet;
use crate::platform::files;
use crate::platform::text::printable;
use crate::runtime::{Error, Result};
use crate::storage::FileVersion;

/// An open input, before anything is read from it.
pub(crate) struct Opened {
    /// The input's name in messages.
    pub name: String,
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub file: Arc<File>,
    /// `None` for a pipe or a device.
    pub version: Option<FileVersion>,
}

impl Opened {
    /// Opens a file, or standard input for `None`.
    pub fn new(path: Option<&Path>) -> Result<Self> {
        let name = path.map_or("standard input".into(), |path| printable(&path.to_string_lossy()));
        let open = || {
            let file = path.map_or_else(files::standard_input, File::open)?;
            let metadata = files::has_metadata(&file).then(|| file.metadata()).transpose()?;
            // The files of /proc claim to be empty, so those that do are read like pipes.
            let version =
                metadata.as_ref().and_then(FileVersion::of).filter(|version| version.length > 0);
            Ok((Arc::new(file), version))
        };
        let (file, version) =
            open().map_err(|error| Error::io(format!("cannot open {name}"), error))?;
        Ok(Self { name, path: path.map(PathBuf::from), file, version })
    }

    /// Whether it is a regular file that starts as Parquet does.
    pub(super) fn is_parquet(&self) -> bool {
        let Some(version) = self.version else { return false };
        let head = &mut [0; 8][..version.length.min(8) as usize];
        files::peek_at(&self.file, head, 0).is_ok() && is_parquet(head)
    }

    /// What to tell a user whose input is the keyboard.
    pub fn terminal_note() -> String {
        let end_key = if cfg!(windows) { "Ctrl-Z" } else { "Ctrl-D" };
        format!("reading from the terminal; end with {end_key}, or give a file")
    }

    /// Fails if the file is not as it was when it was opened.
    pub fn check_unchanged(&self) -> Result<()> {
        let Some(version) = self.version else { return Ok(()) };
        let metadata = self.file.metadata().map_err(|error| read_error(&self.name, error))?;
        if FileVersion::of(&metadata) == Some(version) { Ok(()) } else { Err(self.changed()) }
    }

    /// The error with its place, in the chunk that starts at the line `first`.
    pub fn locate(&self, error: LineError, first: Line) -> Error {
        // A file that was cut in the middle of a record is not at fault itself.
        self.check_unchanged().err().unwrap_or_else(|| error.locate_from(&self.name, first))
    }

    pub fn changed(&self) -> Error {
        changed(&self.name)
    }
}

fn changed(name: &str) -> Error {
    Error::input(format!("{name} was cut or changed while it was being read"))
        .with_cure("run again once nothing is writing to it")
}

/// The error for a failed read of a file whose length is known.
pub(crate) fn read_error(name: &str, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => changed(name),
        _ => Error::io(format!("cannot read {name}"), error),
    }
}

/// A line of text, or a row of a binary format.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Line {
    /// How many come before it.
    pub index: u64,
    #[serde(rename = "is_parquet_row")]
    pub is_row: bool,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.is_row { "row" } else { "line" }, self.index + 1)
    }
}

/// An error at a line of a chunk. Workers cannot know how many lines come before their chunk.
#[derive(Debug)]
pub(crate) struct LineError {
    /// How many lines of the chunk come before it; `None` if it is not about a line.
    pub line: Option<u64>,
    pub error: Error,
}

impl LineError {
    pub fn new(line: u64, error: Error) -> Self {
        Self { line: Some(line), error }
    }

    /// The same error, counted from `lines` further up.
    pub fn after(self, lines: u64) -> Self {
        Self { line: self.line.map(|line| line + lines), ..self }
    }

    /// The error with its place, in the chunk of text `input` that follows `lines_before`.
    pub fn locate(self, input: &str, lines_before: u64) -> Error {
        self.locate_from(input, Line { index: lines_before, is_row: false })
    }

    fn locate_from(self, input: &str, first: Line) -> Error {
        let Some(line) = self.line else { return self.error };
        self.error.at(format_args!("{input}, {}", Line { index: first.index + line, ..first }))
    }
}

impl From<Error> for LineError {
    fn from(error: Error) -> Self {
        Self { line: None, error }
    }
}
