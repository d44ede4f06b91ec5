//! Turns the files and folders that the user named into a list of data files.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::classify::{is_data, is_earlier_rejects, refuse_managed_table};
use super::{InputFile, partitions};
use crate::corpus::{CARD, MANIFEST, StoredCorpus};
use crate::formats::{FileType, Format};
use crate::puzzles::Puzzles;
use crate::run::{Destination, Files};
use crate::runtime::{Error, ErrorKind, Event, Message, Result, Runtime};
use crate::storage::paths::{extension, shown, unless_standard};

/// What downloads and Hadoop add to the name of a file until it is whole.
const ARRIVING_EXTENSIONS: [&str; 4] = ["part", "tmp", "_copying_", "crdownload"];

pub struct Listing {
    /// There is at least one.
    pub files: Vec<InputFile>,
    /// Whether the user named just one file. A folder with one file in it still counts as several.
    pub names_one_file: bool,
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
        files: &Files,
        puzzles: &Puzzles,
        destination: Destination<'_>,
    ) -> Result<Self> {
        let standard = [PathBuf::from("-")];
        let paths = if files.inputs.is_empty() { &standard[..] } else { &files.inputs };
        let mut walker = Walker {
            runtime,
            files,
            puzzles,
            output_folder: destination.folder().and_then(|folder| folder.canonicalize().ok()),
            found: Vec::new(),
            not_data: Vec::new(),
            underscored: Vec::new(),
        };
        for path in paths {
            walker.add(path)?;
        }
        walker.note_files_passed_over();

        let names_one_file =
            paths.len() == 1 && !unless_standard(&paths[0]).is_some_and(Path::is_dir);
        let mut listing = Self {
            files: Vec::new(),
            names_one_file,
            result_type: None,
            faults: Vec::new(),
            // A pipe that failed could not be opened again.
            are_independent: matches!(destination, Destination::Mirrored(_))
                && !files.strict
                && walker.found.len() > 1
                && walker.found.iter().flatten().all(|file| file.version.is_some()),
        };
        for found in walker.found {
            match found {
                Ok(file) => listing.files.push(file),
                Err(error) if listing.goes_on_after(&error) => listing.faults.push(error),
                Err(error) => return Err(error),
            }
        }
        if !listing.files.is_empty() {
            Ok(listing)
        } else if listing.faults.is_empty() {
            Err(Error::input(format!("there are no data files in {}", shown(&paths[0])))
                .with_cure(format!("Muster looks for {}", Format::list_extensions())))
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
    files: &'a Files,
    puzzles: &'a Puzzles,
    output_folder: Option<PathBuf>,
    /// Each input in its turn, or why it cannot be read.
    found: Vec<Result<InputFile>>,
    not_data: Vec<PathBuf>,
    /// Files that have boards, but are hidden by a name that starts with `_`.
    underscored: Vec<PathBuf>,
}

/// What a file in a folder turns out to be.
enum Found {
    Data(Box<InputFile>),
    NotData(PathBuf),
    Arriving(PathBuf),
    Underscored(PathBuf),
    /// Not worth a word, such as `_SUCCESS`.
    Marker,
}

impl Walker<'_> {
    fn add(&mut self, path: &Path) -> Result<()> {
        match unless_standard(path) {
            None if self.found.iter().flatten().any(|file| file.path.is_none()) => {
                return Err(
                    Error::options("standard input can be read only once").with_cure("give - once")
                );
            }
            None => self.found.push(Ok(InputFile::default())),
            Some(folder) if folder.is_dir() => self.add_folder(folder)?,
            Some(file) => {
                let folder = real_folder(file.parent().unwrap_or(file));
                let name = file.file_name().unwrap_or_default();
                self.found.push(InputFile::new(file.into(), name.into(), folder.as_deref()));
            }
        }
        Ok(())
    }

    /// Adds the data files at any depth, sorted by path.
    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        if self.is_output_folder(folder) {
            let cause = format!("{} is both an input and the output", shown(folder));
            return Err(Error::options(cause).with_cure("write to another folder"));
        }
        let real_folder = real_folder(folder);
        let paths = self.walk(folder)?.into_par_iter();
        let classified = paths.map(|path| self.classify(path?, folder, real_folder.as_deref()));
        for found in self.runtime.pool.install(|| Ok(classified.collect::<Vec<_>>()))? {
            match found {
                Ok(Found::Data(file)) => self.found.push(Ok(*file)),
                Ok(Found::NotData(path)) => self.not_data.push(path),
                Ok(Found::Underscored(path)) => self.underscored.push(path),
                Ok(Found::Arriving(path)) => {
                    let cause = format!("passed over {}, which is still arriving", shown(&path));
                    let warning = Message::new(cause).with_cure("if it is whole, rename it");
                    self.runtime.emit(Event::Warning(&warning));
                }
                Ok(Found::Marker) => {}
                Err(error) => self.found.push(Err(error)),
            }
        }
        Ok(())
    }

    /// The path of each file, and an error for each subfolder that cannot be read.
    fn walk(&self, folder: &Path) -> Result<Vec<Result<PathBuf>>> {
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
        Ok(paths)
    }

    fn classify(&self, path: PathBuf, folder: &Path, real_folder: Option<&Path>) -> Result<Found> {
        let (runtime, options) = (self.runtime, &self.files.read);
        let relative = path.strip_prefix(folder).unwrap_or(&path).to_path_buf();
        let rejects = self.files.rejects.as_deref();
        if rejects.is_some_and(|rejects| is_earlier_rejects(runtime, &path, rejects)) {
            return Ok(Found::Marker);
        }
        if is_underscored(&relative, false) && !is_listed_split(&path, &relative)? {
            let has_boards = path.is_file()
                && InputFile::at(&path)
                    .open(runtime, options, self.puzzles)
                    .is_ok_and(|table| table.layout.has_boards);
            return Ok(if has_boards { Found::Underscored(path) } else { Found::Marker });
        }
        if ARRIVING_EXTENSIONS.contains(&&extension(&path)[..]) {
            return Ok(Found::Arriving(path));
        }
        let file = InputFile::new(path.clone(), relative, real_folder)?;
        if is_data(runtime, &file, options, self.puzzles)? {
            Ok(Found::Data(Box::new(file)))
        } else {
            Ok(Found::NotData(path))
        }
    }

    fn note_files_passed_over(&self) {
        let hidden = "with boards under a name that starts with _";
        for (paths, one, many) in [
            (&self.not_data, "that is not data", "that are not data"),
            (&self.underscored, hidden, hidden),
        ] {
            let note = Message::new(match &paths[..] {
                [] => continue,
                [path] => format!("passed over 1 file {one}: {}", shown(path)),
                [first, ..] => {
                    format!("passed over {} files {many}, such as {}", paths.len(), shown(first))
                }
            });
            let note = note.with_cure("a file that is named as an input is always read");
            self.runtime.emit(Event::Note(&note));
        }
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
        let is_partition = (is_folder || height > 0) && partitions::is_partition(name);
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
