//! Classifies what is in an input folder: data to read, files to pass over, and what must stop the run.

use std::path::Path;

use super::InputFile;
use super::partitions::is_partition;
use crate::formats::{Compression, Format, Opened, ReadOptions, TextStream, has_foreign_name};
use crate::puzzles::Puzzles;
use crate::run::destination::REJECTS_HEADER;
use crate::runtime::{Error, ErrorKind, Result, Runtime};
use crate::storage::paths::{extension, list_folder, resolve, shown};

/// Data files have these extensions too, but so do notes and settings.
const DOUBTFUL_EXTENSIONS: [&str; 4] = ["", "txt", "json", "tab"];
/// Documents, pictures, programs and settings, and the files of contest tests.
const NOT_DATA_EXTENSIONS: [&str; 31] = [
    "ans", "c", "cfg", "cpp", "crc", "docx", "err", "gif", "html", "in", "ini", "ipynb", "jpeg",
    "jpg", "lock", "log", "md", "md5", "pdf", "png", "pptx", "py", "r", "rs", "rst", "sh",
    "sha256", "svg", "toml", "yaml", "yml",
];

/// Whether a file in a folder is read. It fails for one that holds data but cannot be.
pub fn is_data(
    runtime: &Runtime,
    file: &InputFile,
    options: &ReadOptions,
    puzzles: &Puzzles,
) -> Result<bool> {
    let name = Compression::strip(&file.relative);
    let is_not_data = |name: &Path| NOT_DATA_EXTENSIONS.contains(&&extension(name)[..]);
    let stop = |cause: &str, cure: &'static str| {
        Err(Error::input(format!("{} {cause}", file.name())).with_cure(cure))
    };
    if file.version.is_none() || is_not_data(&name) {
        return Ok(false);
    } else if Format::of_name(&name).is_some() {
        return Ok(true);
    } else if has_foreign_name(&name) {
        // Such as `run.log.xz`.
        if is_not_data(&name.with_extension("")) {
            return Ok(false);
        }
        // If the first bytes tell the format, this fails with its name and a better cure.
        TextStream::open(runtime, &Opened::new(file.path.as_deref())?, false)?;
        return stop(
            "is data in a form that Muster does not read",
            "convert it, or move it out of the folder",
        );
    }
    let has_boards = match file.open(runtime, options, puzzles) {
        Ok(table) if !table.layout.format.is_text() => return Ok(true),
        Ok(table) => table.layout.has_boards,
        Err(error) if error.kind() == ErrorKind::Input => {
            file.is_damaged(runtime, options, puzzles)
        }
        Err(error) => return Err(error),
    };
    // It may be a backup or an unfinished download, whose rows would come twice.
    if has_boards && !DOUBTFUL_EXTENSIONS.contains(&&extension(&name)[..]) {
        return stop(
            "has boards, but not the extension of a data file",
            "rename it, or move it out of the folder",
        );
    }
    Ok(has_boards)
}

/// Whether the file is where the run writes its `rejects`, and holds those of an earlier run.
pub fn is_earlier_rejects(runtime: &Runtime, path: &Path, rejects: &Path) -> bool {
    let has_header = || {
        let mut source = TextStream::open(runtime, &Opened::new(Some(path)).ok()?, false).ok()?;
        Some(source.peek(REJECTS_HEADER.len()).ok()?.starts_with(REJECTS_HEADER))
    };
    path.file_name() == rejects.file_name()
        && path.is_file()
        && resolve(path).ok() == resolve(rejects).ok()
        && has_header() == Some(true)
}

/// Fails if `folder` is a table whose files are listed in a log, or with `is_named`, a part of one.
pub fn refuse_managed_table(folder: &Path, is_named: bool) -> Result<()> {
    let real =
        if is_named { folder.canonicalize().unwrap_or(folder.into()) } else { folder.into() };
    let mut table = real.as_path();
    loop {
        if let Some(kind) = managed_table_kind(table) {
            let cause = format!(
                "{} is in {kind} table, whose files hold deleted and outdated rows too",
                shown(folder)
            );
            return Err(Error::input(cause).with_cure(
                "export the table as plain Parquet, with a program that reads its log",
            ));
        }
        let is_inside = |name| is_partition(name) || name == "data";
        match table.parent() {
            Some(parent) if is_named && table.file_name().is_some_and(is_inside) => table = parent,
            _ => return Ok(()),
        }
    }
}

fn managed_table_kind(folder: &Path) -> Option<&'static str> {
    let is_iceberg = || {
        let names = list_folder(&folder.join("metadata")).unwrap_or_default();
        names
            .iter()
            .map(|name| name.to_string_lossy())
            .any(|name| name.contains(".metadata.json") || name == "version-hint.text")
    };
    if folder.join("_delta_log").is_dir() {
        Some("a Delta")
    } else if folder.join(".hoodie").is_dir() {
        Some("a Hudi")
    } else {
        is_iceberg().then_some("an Iceberg")
    }
}
