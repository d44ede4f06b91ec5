//! Turns the files and folders that the user named into a list of data files.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::partitions::{self, is_partition};
use crate::corpus::{CARD, MANIFEST, StoredCorpus};
use crate::formats::{Compression, FileType, Format, Opened, TextStream, has_foreign_name};
use crate::puzzles::Puzzles;
use crate::run::{Destination, Files, InputFile, REJECTS_HEADER};
use crate::runtime::{Error, ErrorKind, Event, Message, Result, Runtime};
use crate::storage::{extension, list_folder, resolve, shown, unless_standard};

/// What downloads and Hadoop add to the name of a file until it is whole.
const ARRIVING_EXTENSIONS: [&str; 4] = ["part", "tmp", "_copying_", "crdownload"];
/// Data files have these extensions too, but so do notes and settings.
const DOUBTFUL_EXTENSIONS: [&str; 4] = ["", "txt", "json", "tab"];
/// Documents, pictures, programs and settings, and the files of contest tests.
const NOT_DATA_EXTENSIONS: [&str; 31] = [
    "ans", "c", "cfg", "cpp", "crc", "docx", "err", "gif", "html", "in", "ini", "ipynb", "jpeg",
    "jpg", "lock", "log", "md", "md5", "pdf", "png", "pptx", "py", "r", "rs", "rst", "sh",
    "sha256", "svg", "toml", "yaml", "yml",
];

pub struct Listing {
    /// There is at least one.
    pub files: Vec<InputFile>,
    /// Whether the user named just one file. A folder with one file in it still counts as several.
    pub names_one_file: bool,
    /// Whether some input cannot be read more than once.
    pub has_pipe: bool,
    /// Why some files and folders are not in the list, though they may hold boards.
    pub faults: Vec<Error>,
    /// The type of all the mirrored results, if they are to be one data set.
    pub result_type: Option<FileType>,
    /// Whether each input has a result of its own, which a bad input need not hold up.
    are_independent: bool,
}

impl Listing {
    /// The output folder is never read, even if it is inside an input folder.
    pub fn new(
        runtime: &Runtime,
        options: &Files,
        puzzles: &Puzzles,
        destination: Destination<'_>,
    ) -> Result<Self> {
        let standard = [PathBuf::from("-")];
        let paths = if options.inputs.is_empty() { &standard[..] } else { &options.inputs };
        if paths.iter().filter(|path| unless_standard(path).is_none()).count() > 1 {
            let cause = "standard input can be read only once";
            return Err(Error::options(cause).with_cure("give - once"));
        }
        let output_folder = destination.folder().and_then(|folder| folder.canonicalize().ok());
        let (files, faults) = Walker { runtime, options, puzzles, output_folder }.find(paths)?;
        let has_pipe = files.iter().any(|file| file.version.is_none());
        // A pipe that failed could not be opened again.
        let are_independent = matches!(destination, Destination::Mirrored(_))
            && !options.strict
            && files.len() + faults.len() > 1
            && !has_pipe;
        let names_one_file =
            paths.len() == 1 && !unless_standard(&paths[0]).is_some_and(Path::is_dir);
        let listing =
            Self { files, names_one_file, has_pipe, faults, result_type: None, are_independent };
        if let Some(fatal) = listing.faults.iter().find(|fault| !listing.goes_on_after(fault)) {
            Err(fatal.clone())
        } else if !listing.files.is_empty() {
            Ok(listing)
        } else if listing.faults.is_empty() {
            Err(Error::input(format!("there are no data files in {}", shown(&paths[0])))
                .with_cure(format!("Muster looks for {}", Format::EXTENSIONS)))
        } else {
            Err(listing.failure(runtime, Vec::new()))
        }
    }

    /// Whether the other inputs are still done after this error in reading one.
    pub fn goes_on_after(&self, error: &Error) -> bool {
        self.are_independent && matches!(error.kind(), ErrorKind::Input | ErrorKind::Io)
    }

    /// Names the bad inputs of a run that ends with another error.
    pub fn warn_of_faults(&self, runtime: &Runtime, later_faults: &[Error]) {
        for fault in self.faults.iter().chain(later_faults) {
            runtime.emit(Event::Warning(fault.message()));
        }
    }

    /// The error that ends a run with bad inputs: the listing's own, and those of `later_faults`.
    /// It is that of the last, after a warning for each of the others.
    pub fn failure(&self, runtime: &Runtime, later_faults: Vec<Error>) -> Error {
        let mut faults = [self.faults.clone(), later_faults].concat();
        let last = faults.pop().expect("some input is bad");
        faults.iter().for_each(|fault| runtime.emit(Event::Warning(fault.message())));
        match faults.len() + 1 {
            1 => last,
            count => last.at(format_args!("the last of {count} bad inputs")),
        }
    }
}

struct Walker<'a> {
    runtime: &'a Runtime,
    options: &'a Files,
    puzzles: &'a Puzzles,
    output_folder: Option<PathBuf>,
}

/// What a file in a folder turns out to be.
enum Found {
    Data(Box<InputFile>),
    NotData(PathBuf),
    Arriving(PathBuf),
    /// It has boards, but is hidden by a name that starts with `_`.
    Underscored(PathBuf),
    /// Not worth a word, such as `_SUCCESS`.
    Marker,
}

impl Walker<'_> {
    /// The inputs in their order, and why any others cannot be read.
    fn find(&self, paths: &[PathBuf]) -> Result<(Vec<InputFile>, Vec<Error>)> {
        let (mut inputs, mut not_data, mut underscored) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            match unless_standard(path) {
                None => inputs.push(Ok(InputFile::default())),
                Some(file) if !file.is_dir() => {
                    let folder = real_folder(file.parent().unwrap_or(file));
                    let name = file.file_name().unwrap_or_default();
                    inputs.push(InputFile::new(file.into(), name.into(), folder.as_deref()));
                }
                Some(folder) => {
                    for found in self.search(folder)? {
                        match found {
                            Ok(Found::Data(file)) => inputs.push(Ok(*file)),
                            Ok(Found::NotData(path)) => not_data.push(path),
                            Ok(Found::Underscored(path)) => underscored.push(path),
                            Ok(Found::Arriving(path)) => self.warn_of_arriving(&path),
                            Ok(Found::Marker) => {}
                            Err(error) => inputs.push(Err(error)),
                        }
                    }
                }
            }
        }
        let hidden = "with boards under a name that starts with _";
        self.note_passed_over(&not_data, "that is not data", "that are not data");
        self.note_passed_over(&underscored, hidden, hidden);
        Ok(inputs.into_iter().partition_result())
    }

    /// The files at any depth, sorted by path, and an error for each subfolder that cannot be read.
    fn search(&self, folder: &Path) -> Result<Vec<Result<Found>>> {
        if self.is_output_folder(folder) {
            let cause = format!("{} is both an input and the output", shown(folder));
            return Err(Error::options(cause).with_cure("write to another folder"));
        }
        let is_wanted = |entry: &DirEntry| {
            let is_output = entry.file_type().is_dir() && self.is_output_folder(entry.path());
            entry.depth() == 0 || !(is_hidden(entry.path()) || is_output)
        };
        let is_outside_data =
            |path: &Path| is_underscored(path.strip_prefix(folder).unwrap_or(path), true);
        let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name();
        let (mut entries, mut paths) = (entries.into_iter().filter_entry(is_wanted), Vec::new());
        while let Some(entry) = entries.next() {
            self.runtime.check_cancelled()?;
            match entry {
                Ok(entry) if !entry.file_type().is_dir() => paths.push(Ok(entry.into_path())),
                Ok(entry) if is_outside_data(entry.path()) => {}
                Ok(entry) => {
                    if let Err(error) = refuse_managed_table(entry.path(), entry.depth() == 0) {
                        paths.push(Err(error));
                        entries.skip_current_dir();
                    }
                }
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_path_buf();
                    // Editors leave dangling links with hidden names as locks.
                    if error.depth() == 0 || !(is_hidden(&path) || is_outside_data(&path)) {
                        paths.push(Err(Error::cannot("list", folder)(error)));
                    }
                }
            }
        }
        let real_folder = real_folder(folder);
        let classify = |path: Result<_>| self.classify(path?, folder, real_folder.as_deref());
        self.runtime.pool.install(|| Ok(paths.into_par_iter().map(classify).collect()))
    }

    fn classify(&self, path: PathBuf, folder: &Path, real_folder: Option<&Path>) -> Result<Found> {
        let relative = path.strip_prefix(folder).unwrap_or(&path).to_path_buf();
        if self.is_earlier_rejects(&path) {
            return Ok(Found::Marker);
        }
        if is_underscored(&relative, false) && !is_listed_split(&path, &relative)? {
            let open = || InputFile::at(&path).open(self.runtime, &self.options.read, self.puzzles);
            let has_boards = path.is_file() && open().is_ok_and(|table| table.layout.has_boards);
            return Ok(if has_boards { Found::Underscored(path) } else { Found::Marker });
        }
        if ARRIVING_EXTENSIONS.contains(&&extension(&path)[..]) {
            return Ok(Found::Arriving(path));
        }
        let file = InputFile::new(path.clone(), relative, real_folder)?;
        Ok(if self.is_data(&file)? { Found::Data(Box::new(file)) } else { Found::NotData(path) })
    }

    /// Whether a file in a folder is read. It fails for one that holds data but cannot be.
    fn is_data(&self, file: &InputFile) -> Result<bool> {
        let (runtime, options, puzzles) = (self.runtime, &self.options.read, self.puzzles);
        let name = Compression::strip(&file.relative);
        let is_not_data = |name: &Path| NOT_DATA_EXTENSIONS.contains(&&extension(name)[..]);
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
            let cause = format!("{} is data in a form that Muster does not read", file.name());
            return Err(Error::input(cause).with_cure("convert it, or move it out of the folder"));
        }
        let has_boards = match file.open(runtime, options, puzzles) {
            Ok(table) if !table.layout.format.is_text() => return Ok(true),
            Ok(table) => table.layout.has_boards,
            Err(error) if error.kind() != ErrorKind::Input => return Err(error),
            Err(_) => file.is_damaged(runtime, options, puzzles),
        };
        // It may be a backup or an unfinished download, whose rows would come twice.
        if has_boards && !DOUBTFUL_EXTENSIONS.contains(&&extension(&name)[..]) {
            let cause = format!("{} has boards, but not the extension of a data file", file.name());
            return Err(Error::input(cause).with_cure("rename it, or move it out of the folder"));
        }
        Ok(has_boards)
    }

    /// Whether the file is where the run writes its rejects, and holds those of an earlier run.
    fn is_earlier_rejects(&self, path: &Path) -> bool {
        let Some(rejects) = &self.options.rejects else { return false };
        let has_header = || {
            let opened = Opened::new(Some(path)).ok()?;
            let mut source = TextStream::open(self.runtime, &opened, false).ok()?;
            Some(source.peek(REJECTS_HEADER.len()).ok()?.starts_with(REJECTS_HEADER))
        };
        path.file_name() == rejects.file_name()
            && path.is_file()
            && resolve(path).ok() == resolve(rejects).ok()
            && has_header() == Some(true)
    }

    fn warn_of_arriving(&self, path: &Path) {
        let text = format!("passed over {}, which is still arriving", shown(path));
        let warning = Message::new(text).with_cure("if it is whole, rename it");
        self.runtime.emit(Event::Warning(&warning));
    }

    fn note_passed_over(&self, paths: &[PathBuf], one: &str, many: &str) {
        let text = match paths.len() {
            0 => return,
            1 => format!("passed over 1 file {one}: {}", shown(&paths[0])),
            count => format!("passed over {count} files {many}, such as {}", shown(&paths[0])),
        };
        let note = Message::new(text).with_cure("a file that is named as an input is always read");
        self.runtime.emit(Event::Note(&note));
    }

    fn is_output_folder(&self, folder: &Path) -> bool {
        self.output_folder.is_some() && folder.canonicalize().ok() == self.output_folder
    }
}

/// The canonical path of a folder. Links among the partitions that it ends in stay, so that a file
/// has the same path whether its partition is named or the whole table.
fn real_folder(folder: &Path) -> Option<PathBuf> {
    let partitions = partitions::at_end_of(folder);
    let table = folder.ancestors().nth(partitions.len())?;
    Some(table.join(".").canonicalize().ok()?.iter().chain(partitions).collect())
}

/// Whether the file is passed over without a word.
fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') || ([CARD, MANIFEST].contains(&&*name) && !path.is_dir())
}

/// Whether a path has a name that Hadoop and Spark keep for their own files, such as `_temporary`.
/// Like them, Muster takes a folder `_key=value` for a partition.
fn is_underscored(relative: &Path, is_folder: bool) -> bool {
    relative.iter().rev().enumerate().any(|(height, name)| {
        let is_partition = (is_folder || height > 0) && is_partition(name);
        name.as_encoded_bytes().starts_with(b"_") && !is_partition
    })
}

/// Whether a manifest lists this file as a split, in a folder that is itself read.
fn is_listed_split(path: &Path, relative: &Path) -> Result<bool> {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return Ok(false) };
    if Format::of_name(path).is_none()
        || relative.parent().is_some_and(|within| is_underscored(within, true))
    {
        return Ok(false);
    }
    Ok(StoredCorpus::read(folder)?.is_some_and(|corpus| corpus.lists(name)))
}

/// Fails if `folder` is a table whose files are listed in a log, or with `is_named`, a part of one.
fn refuse_managed_table(folder: &Path, is_named: bool) -> Result<()> {
    let real = is_named.then(|| folder.canonicalize().ok()).flatten().unwrap_or(folder.into());
    let is_inside = |name| is_named && (is_partition(name) || name == "data");
    let mut tables =
        real.ancestors().take_while_inclusive(|path| path.file_name().is_some_and(is_inside));
    let Some(kind) = tables.find_map(managed_table_kind) else { return Ok(()) };
    let folder = shown(folder);
    let cause =
        format!("{folder} is in {kind} table, whose files hold deleted and outdated rows too");
    let cure = "export the table as plain Parquet, with a program that reads its log";
    Err(Error::input(cause).with_cure(cure))
}

fn managed_table_kind(folder: &Path) -> Option<&'static str> {
    if folder.join("_delta_log").is_dir() {
        return Some("a Delta");
    } else if folder.join(".hoodie").is_dir() {
        return Some("a Hudi");
    }
    let names = list_folder(&folder.join("metadata")).ok()?;
    let is_log = |name: &str| name.contains(".metadata.json") || name == "version-hint.text";
    names.iter().any(|name| is_log(&name.to_string_lossy())).then_some("an Iceberg")
}
