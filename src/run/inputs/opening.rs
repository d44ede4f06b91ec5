//! One input file, and opening it as a table.

use std::fs;
use std::path::{Path, PathBuf};

use crate::contest::Judge;
use crate::formats::reading::{DetectContext, InputTable};
use crate::formats::{self, Opened, ReadOptions, lines};
use crate::puzzles::Puzzles;
use crate::runtime::{Error, Result, Runtime};
use crate::storage::content::FileVersion;
use crate::storage::paths::shown;

#[derive(Clone, Debug, Default)]
pub struct InputFile {
    /// `None` is standard input.
    pub path: Option<PathBuf>,
    /// Its path within the folder that it was found in, or else its name. It has more of its
    /// folders if its mirrored result has.
    pub relative: PathBuf,
    /// `None` unless it is a regular file with a path, which can be read more than once.
    pub version: Option<FileVersion>,
    /// Its path from the root, with the links to the folder that the user named resolved.
    pub absolute: Option<PathBuf>,
    /// The [`FileVersion::settled_stamp`] that it had when it was listed.
    pub stamp: Option<u64>,
}

impl InputFile {
    /// `real_folder` is the canonical path of the folder that `relative` starts from.
    pub(super) fn new(
        path: PathBuf,
        relative: PathBuf,
        real_folder: Option<&Path>,
    ) -> Result<Self> {
        let metadata = fs::metadata(&path)
            .map_err(|error| Error::io(format!("cannot open {}", shown(&path)), error))?;
        let version = FileVersion::of(&metadata);
        Ok(Self {
            version,
            absolute: real_folder.map(|folder| folder.join(&relative)),
            stamp: version.and_then(FileVersion::settled_stamp),
            path: Some(path),
            relative,
        })
    }

    pub fn name(&self) -> String {
        self.path.as_deref().map_or("standard input".into(), shown)
    }

    /// The number of stored bytes, or 0 for a pipe.
    pub fn length(&self) -> u64 {
        self.version.map_or(0, |version| version.length)
    }

    /// A file that no run has listed.
    pub fn at(path: &Path) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    pub fn open(
        &self,
        runtime: &Runtime,
        options: &ReadOptions,
        puzzles: &Puzzles,
    ) -> Result<InputTable> {
        let opened = Opened::new(self.path.as_deref())?;
        if self.version.is_some_and(|listed| {
            opened.version != Some(listed).filter(|version| version.length > 0)
        }) {
            return Err(opened.changed());
        }
        with_detect_context(runtime, options, puzzles, |detect_context| {
            formats::open(opened, detect_context)
        })
    }

    /// For a file that [`Self::open`] refuses: whether it is data with a fault.
    pub fn is_damaged(&self, runtime: &Runtime, options: &ReadOptions, puzzles: &Puzzles) -> bool {
        Opened::new(self.path.as_deref()).is_ok_and(|opened| {
            with_detect_context(runtime, options, puzzles, |detect_context| {
                formats::is_damaged_table(&opened, detect_context)
            })
        })
    }
}

fn with_detect_context<T>(
    runtime: &Runtime,
    options: &ReadOptions,
    puzzles: &Puzzles,
    step: impl FnOnce(&DetectContext<'_>) -> T,
) -> T {
    step(&DetectContext {
        runtime,
        options,
        likeness: &|text| puzzles.likeness(text),
        check_head: &|name, head| refuse_judge_input(name, head, puzzles),
    })
}

fn refuse_judge_input(name: &str, head: &[u8], puzzles: &Puzzles) -> Result<()> {
    let head = &head[..head.len().min(Judge::HEAD_LENGTH)];
    // A judge's file starts with a count or a size. A list of boards with spaces in them does not.
    let starts_with_board = || {
        lines(head)
            .find(|(_, line)| !line.is_empty())
            .is_some_and(|(_, line)| puzzles.is_any_board(line))
    };
    if puzzles.custom_name().is_none()
        && let Some(judge) = Judge::recognise(head)
        && !starts_with_board()
    {
        let cause = format!("{name} looks like the input of an online judge, not a table");
        return Err(Error::input(cause).with_cure(format!("`muster judge {judge}` reads it")));
    }
    Ok(())
}

/// The output format that is most like that of the file at `path`.
#[cfg(feature = "cli")]
pub fn detect_format(
    context: &crate::Context,
    path: &Path,
    read: &ReadOptions,
    boards: &crate::BoardOptions,
) -> Result<crate::Format> {
    Ok(InputFile::at(path).open(&context.runtime, read, &context.puzzles(boards))?.layout.format)
}
