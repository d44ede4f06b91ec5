//! The record of what an output folder holds, in `.muster`. This is format 2.
//!
//! ```text
//! .muster/v2-KIND-OPTIONS/options/NAME=VALUE     one for each option; OPTIONS is their hash
//! .muster/v2-KIND-OPTIONS/files/SUBFOLDER/ENTRY  one for each file, as `Entry::marker` spells it
//! .muster/counts-1/                              see `counts`
//! ```
//!
//! The record is all in the names of empty files, because Polars refuses a folder that holds any
//! other file with contents. It also lets a run add its entries without rewriting the others.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::WalkDir;

use crate::run::Settings;
use crate::runtime::{Error, Result, Runtime};
use crate::storage::{Content, hash_text, if_present, list_folder, remove_if_present};

pub const RECORD_FOLDER: &str = ".muster";
/// The empty file that says that every file of the job is there and up to date.
pub const SUCCESS: &str = "_SUCCESS";
const FORMAT_VERSION: u32 = 2;
const NO_STAMP: u64 = 0;

/// What an output folder holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum FolderKind {
    /// A result for each input, at the input's own relative path.
    #[default]
    #[strum(serialize = "results")]
    Mirrored,
    /// One table in parts.
    Parts,
    Corpus,
    /// Contest tests.
    Tests,
}

impl FolderKind {
    /// The other kinds are whole once they have their manifest.
    pub(super) fn has_success_mark(self) -> bool {
        matches!(self, Self::Mirrored | Self::Parts)
    }

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Mirrored => "a result for each of some inputs",
            Self::Parts => "a table in parts",
            Self::Corpus => "a corpus",
            Self::Tests => "contest tests",
        }
    }
}

/// How a file was made. Files of different recipes never share a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub kind: FolderKind,
    /// A hash of the options. Format 1 did not record them.
    pub options: Option<u64>,
}

impl Recipe {
    pub fn folder(self, root: &Path) -> PathBuf {
        let name = format!("v{FORMAT_VERSION}-{}-{}", self.kind, write_number(self.options));
        root.join(RECORD_FOLDER).join(name)
    }

    /// The recipe that a folder of the record stands for, if it is one of this format.
    fn parse(name: &str) -> io::Result<Option<Self>> {
        let Some((version, rest)) = name.split_once('-') else { return Ok(None) };
        match version.strip_prefix('v').and_then(|number| number.parse::<u32>().ok()) {
            Some(FORMAT_VERSION) => Ok(rest.split_once('-').and_then(|(kind, options)| {
                Some(Self { kind: kind.parse().ok()?, options: read_number(options) })
            })),
            Some(version) if version > FORMAT_VERSION => {
                Err(io::Error::other("a newer Muster wrote it; use that, or another folder"))
            }
            _ => Ok(None),
        }
    }

    pub fn write_options(self, root: &Path, options: &Settings) -> io::Result<()> {
        let folder = self.folder(root).join("options");
        fs::create_dir_all(&folder)?;
        let create = |(name, value)| create_empty(&folder.join(format!("{name}={value}")));
        as_names(options).0.into_iter().try_for_each(create)
    }

    /// Says how `options` differ from this recipe's.
    pub fn difference(self, root: &Path, options: &Settings) -> Option<String> {
        let names = list_folder(&self.folder(root).join("options")).ok()?;
        let pairs = names.iter().filter_map(|name| name.to_str()?.split_once('='));
        let recorded = Settings(pairs.map(|(name, value)| (name.into(), value.into())).collect());
        recorded.difference(&as_names(options))
    }
}

/// The options with values that can stand in a file's name. Only messages use these.
fn as_names(options: &Settings) -> Settings {
    const MAX_VALUE_LENGTH: usize = 60;
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let shorten = |value: &str| value.chars().map(plain).take(MAX_VALUE_LENGTH).collect();
    Settings(options.0.iter().map(|(name, value)| (name.clone(), shorten(value))).collect())
}

/// What the record keeps of a file's inputs. `None` is unknown, and matches nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// A hash of the input's absolute path.
    pub path: Option<u64>,
    /// A hash of what the rows take from the inputs' paths: a source column, or partitions. Else 0.
    pub path_values: Option<u64>,
    pub length: Option<u64>,
    pub hash: Option<u64>,
    /// While this is the same, the inputs need not be read to know that they are unchanged.
    pub stamp: Option<u64>,
}

/// One file as Muster wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub recipe: Recipe,
    /// `None` for a file that had been edited before this record knew of it.
    pub content: Option<Content>,
    /// While the file has this stamp, it need not be read. It is [`NO_STAMP`] at first, since
    /// moving the file into place changes it. Version 0.2 has a time here, which matches no stamp.
    pub stamp: u64,
    pub origin: Origin,
}

impl Entry {
    pub fn new(recipe: Recipe, content: Option<Content>, origin: Origin) -> Self {
        Self { recipe, content, stamp: NO_STAMP, origin }
    }

    /// The path of the empty file that records the file `name`. It has a hash in place of that
    /// name, which may be as long as the file system allows.
    pub fn marker(&self, root: &Path, name: &Path) -> PathBuf {
        let Origin { path, path_values, length, hash, stamp } = self.origin;
        let (own_length, own_hash) = self.content.map(|own| (own.length, own.hash)).unzip();
        let own = [name.file_name().map(hash_text), own_length, own_hash, Some(self.stamp)];
        let fields = own.into_iter().chain([path, path_values, length, hash, stamp]);
        let marker = name.with_file_name(fields.map(write_number).join("_"));
        self.recipe.folder(root).join("files").join(marker)
    }

    /// The hash of the file's name, and its entry.
    fn parse(recipe: Recipe, marker: &str) -> Option<(u64, Self)> {
        let fields: Vec<_> = marker.split('_').map(read_number).collect();
        let [name, own_length, own_hash, own_stamp, path, path_values, length, hash, stamp] =
            fields.try_into().ok()?;
        let content = own_length.zip(own_hash).map(|(length, hash)| Content { length, hash });
        let origin = Origin { path, path_values, length, hash, stamp };
        Some((name?, Self { recipe, content, stamp: own_stamp?, origin }))
    }

    pub fn write(&self, root: &Path, name: &Path) -> io::Result<()> {
        let marker = self.marker(root, name);
        if if_present(create_empty(&marker))?.is_some() {
            return Ok(());
        }
        fs::create_dir_all(marker.with_file_name("")).and_then(|()| create_empty(&marker))
    }
}

fn write_number(number: Option<u64>) -> String {
    number.map_or("x".into(), |number| format!("{number:x}"))
}

fn read_number(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok()
}

pub fn create_empty(path: &Path) -> io::Result<()> {
    File::options().append(true).create(true).open(path).map(drop)
}

/// The folders in the record whose names start with `prefix`, in order.
pub fn record_folders(root: &Path, prefix: &str) -> io::Result<Vec<PathBuf>> {
    let record = root.join(RECORD_FOLDER);
    let mut names = list_folder(&record)?;
    names.retain(|name| name.to_string_lossy().starts_with(prefix));
    Ok(names.iter().sorted().map(|name| record.join(name)).collect())
}

#[derive(Default)]
pub struct Record {
    /// The files that Muster wrote and that are still there, by their paths within the folder.
    pub files: BTreeMap<PathBuf, Entry>,
    /// The markers of files that are gone, or that a killed run never put in place.
    pub outdated_markers: Vec<PathBuf>,
    /// Every recipe that has a folder in the record.
    pub recipes: Vec<Recipe>,
}

impl Record {
    pub fn read(runtime: &Runtime, root: &Path) -> io::Result<Self> {
        let mut record = Self::default();
        for name in list_folder(&root.join(RECORD_FOLDER))? {
            record.recipes.extend(Recipe::parse(&name.to_string_lossy())?);
        }
        for (subfolder, mut entries) in read_entries(root, &record.recipes)? {
            for file_name in list_folder(&root.join(&subfolder))? {
                let Some(found) = entries.remove(&hash_text(&file_name)) else { continue };
                record.add(runtime, root, subfolder.join(file_name), found);
            }
            record.outdated_markers.extend(entries.into_values().flatten().map(|(_, path)| path));
        }
        Ok(record)
    }

    /// A run that was killed while it replaced a file leaves two entries, of which one is true.
    fn add(&mut self, runtime: &Runtime, root: &Path, name: PathBuf, mut found: Vec<Marked>) {
        if found.len() > 1 {
            let content = Content::read(runtime, &root.join(&name)).ok();
            found.sort_by_key(|(entry, _)| (entry.content == content, entry.stamp == NO_STAMP));
        }
        self.files.extend(found.pop().map(|(entry, _)| (name, entry)));
        self.outdated_markers.extend(found.into_iter().map(|(_, marker)| marker));
    }
}

/// An entry, and the path of its marker.
type Marked = (Entry, PathBuf);
/// The entries for one subfolder, by the hashes of their files' names.
type Entries = HashMap<u64, Vec<Marked>>;

fn read_entries(root: &Path, recipes: &[Recipe]) -> io::Result<HashMap<PathBuf, Entries>> {
    let mut subfolders = HashMap::<PathBuf, Entries>::new();
    for &recipe in recipes {
        let files = recipe.folder(root).join("files");
        for marker in WalkDir::new(&files) {
            let Some(marker) = if_present(marker.map_err(io::Error::from))? else { continue };
            let parsed = Entry::parse(recipe, &marker.file_name().to_string_lossy());
            let subfolder = marker.path().parent().and_then(|path| path.strip_prefix(&files).ok());
            if let Some(((name, entry), subfolder)) = parsed.zip(subfolder)
                && marker.file_type().is_file()
            {
                let entries = subfolders.entry(subfolder.into()).or_default();
                entries.entry(name).or_default().push((entry, marker.into_path()));
            }
        }
    }
    Ok(subfolders)
}

/// The mirrored results in `root` in order, each with the hash of its input's absolute path.
pub(crate) fn recorded_results(runtime: &Runtime, root: &Path) -> Result<Vec<(PathBuf, u64)>> {
    let record = Record::read(runtime, root).map_err(folder_error(root))?;
    let mirrored =
        record.files.into_iter().filter(|(_, entry)| entry.recipe.kind == FolderKind::Mirrored);
    Ok(mirrored.filter_map(|(name, entry)| Some((name, entry.origin.path?))).collect())
}

/// Says that an output folder is not up to date. A folder that Muster has not written is left alone.
pub(crate) fn withdraw_success(root: &Path) -> Result<()> {
    let mark = root.join(SUCCESS);
    if root.join(RECORD_FOLDER).is_dir() && is_success_mark(&mark) {
        remove_if_present(&mark).map_err(folder_error(root))?;
    }
    Ok(())
}

pub fn is_success_mark(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0)
}

/// For `map_err`.
pub fn folder_error(root: &Path) -> impl Fn(io::Error) -> Error + Copy {
    move |error| Error::cannot("write into", root)(error)
}
