//! What a run wants an output folder to hold: the files, and the inputs that each is made from.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::record::{FolderKind, Recipe};
use crate::formats::FileType;
use crate::run::Shard;
use crate::run::destination::part_name;
use crate::run::inputs::{InputFile, partitions};
use crate::run::settings::Settings;
use crate::runtime::{Result, Runtime};
use crate::storage::content::{Content, FileVersion, hash_numbers};
use crate::storage::paths::hash_text;

/// The files of a *job*, which is one run or all the shards of one.
pub(crate) struct FolderRequest<'a> {
    pub kind: FolderKind,
    /// All the options that shape the files. The shards of a job agree on them.
    pub options: Settings,
    /// This run's files, relative to the folder. They are put in place in this order.
    pub names: Vec<PathBuf>,
    /// How many files the job has, over all its shards.
    pub job_files: u64,
    pub inputs: &'a dyn JobInputs,
    /// Replaces all that Muster wrote in the folder, whatever it is.
    pub overwrite: bool,
    /// Leaves the files that are up to date as they are.
    pub keeps_current: bool,
    /// Hashes of the paths of inputs that are to have no result, and lose any earlier one.
    pub inputs_without_result: HashSet<u64>,
    /// Whether mirrored results get a data-set card from [`JobInputs::card`] once they are complete.
    pub has_card: bool,
    /// Whether some input is already known to be bad, so that the job cannot be complete.
    pub has_bad_input: bool,
    /// The inputs and the other outputs of the run, which it must neither replace nor delete.
    pub protected: Vec<&'a Path>,
}

/// What the files of a job are made from.
pub(crate) trait JobInputs: Sync {
    /// The inputs of the file `name`; `None` if no shard of the job writes that file.
    fn sources_of(&self, name: &Path) -> Option<&Sources<'_>>;

    /// Whether a result whose options were not recorded has the columns that this job adds.
    fn has_same_columns(&self, result: &Path) -> bool;

    /// Fails if a result of another job, made from `origin`, cannot stay beside this job's.
    fn check_other_result(&self, _path: &Path, _origin: &Origin) -> Result<()> {
        Ok(())
    }

    /// The card of a complete job. Each result of the folder comes with where it can be read now,
    /// and with its content if that is known.
    fn card(&self, _results: &[(PathBuf, PathBuf, Option<Content>)]) -> Result<Option<String>> {
        Ok(None)
    }

    /// A hash of all that the counts of a file depend on, besides its inputs and the options.
    /// `None` if they are not to be stored.
    fn counts_context(&self, _name: &Path) -> Option<u64> {
        None
    }
}

/// For generated rows.
struct NoInputs;

impl JobInputs for NoInputs {
    fn sources_of(&self, _name: &Path) -> Option<&Sources<'_>> {
        Some(Sources::none())
    }

    fn has_same_columns(&self, _result: &Path) -> bool {
        true
    }
}

impl FolderRequest<'_> {
    /// A request for files that have no inputs, with the defaults.
    pub fn new(kind: FolderKind, options: Settings, names: Vec<PathBuf>) -> Self {
        Self {
            kind,
            options,
            job_files: names.len() as u64,
            names,
            inputs: &NoInputs,
            overwrite: false,
            keeps_current: false,
            inputs_without_result: HashSet::new(),
            has_card: false,
            has_bad_input: false,
            protected: Vec::new(),
        }
    }

    /// A request for one shard's parts of a table.
    pub fn of_parts(
        mut options: Settings,
        file_type: FileType,
        shard: Shard,
        parts: u32,
    ) -> Result<Self> {
        options.set("shards", shard.count());
        let parts = shard.split(parts)?;
        let names = parts.iter().map(|&part| part_name(file_type, part)).collect();
        Ok(Self { job_files: parts[0].count(), ..Self::new(FolderKind::Parts, options, names) })
    }

    pub(super) fn recipe(&self) -> Recipe {
        Recipe { kind: self.kind, options: Some(self.options.hash()) }
    }
}

/// What the record keeps of a file's [`Sources`]. `None` is unknown, and matches nothing.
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

/// One input for a mirrored result, a shard's inputs for a part, and none for generated rows.
pub(crate) struct Sources<'a> {
    files: Vec<&'a InputFile>,
    are_named_in_output: bool,
    hash: OnceLock<Option<u64>>,
}

impl<'a> Sources<'a> {
    pub const fn new(files: Vec<&'a InputFile>, are_named_in_output: bool) -> Self {
        Self { files, are_named_in_output, hash: OnceLock::new() }
    }

    pub fn none() -> &'a Self {
        static NONE: Sources<'static> = Sources::new(Vec::new(), false);
        &NONE
    }

    /// Gives the content of the only input, which then need not be read again.
    pub fn set_content(&self, content: Content) {
        let _ = self.hash.set(Some(hash_numbers([content.hash])));
    }

    /// It reads the inputs, unless their content is known.
    pub(super) fn origin(&self, runtime: &Runtime) -> Origin {
        Origin {
            path: self.path(),
            path_values: Some(self.path_values()),
            length: self.length(),
            hash: self.hash(runtime),
            stamp: self.stamp(),
        }
    }

    pub(super) fn path(&self) -> Option<u64> {
        self.files.first()?.absolute.as_ref().map(hash_text)
    }

    /// False if these inputs certainly give another file than `origin` did. Nothing is read.
    pub(super) fn may_match(&self, origin: &Origin) -> bool {
        origin.path_values == Some(self.path_values())
            && known_and_equal(origin.length, self.length())
    }

    pub fn has_content_of(&self, runtime: &Runtime, origin: &Origin) -> bool {
        known_and_equal(origin.length, self.length())
            && (known_and_equal(origin.stamp, self.stamp())
                || known_and_equal(origin.hash, self.hash(runtime)))
    }

    /// Whether this is a copy of the input of `origin`: the same bytes in the same partitions.
    pub(super) fn is_copy_of(&self, runtime: &Runtime, origin: &Origin) -> bool {
        // A source column puts the whole path in place of the partitions, and a copy has another.
        (self.are_named_in_output || self.may_match(origin)) && self.has_content_of(runtime, origin)
    }

    /// The names that version 0.2 may have given the result `name`: with the input's own keys, and
    /// without the partitions that the user had named.
    pub(super) fn former_names(&self, name: &Path) -> Vec<PathBuf> {
        let (Some(file), Some(own_name)) = (self.files.first(), name.file_name()) else {
            return Vec::new();
        };
        let mut rest = partitions::result_folder(file, &[]).join(own_name);
        let mut names = vec![rest.clone()];
        while rest
            .parent()
            .and_then(|folder| folder.iter().next())
            .is_some_and(partitions::is_partition)
        {
            rest = rest.iter().skip(1).collect();
            names.push(rest.clone());
        }
        names.retain(|former| former != name);
        names
    }

    /// `origin` with the present path and stamp of inputs that still have its content.
    pub(super) fn refreshed(&self, origin: Origin) -> Origin {
        Origin { path: self.path(), stamp: self.stamp(), ..origin }
    }

    fn path_values(&self) -> u64 {
        let hash = |file: &&InputFile| {
            if self.are_named_in_output {
                file.path.as_ref().map(hash_text)
            } else {
                partitions::hash(file)
            }
        };
        let hashes: Vec<_> = self.files.iter().map(hash).collect();
        if hashes.iter().all(Option::is_none) {
            return 0;
        }
        hash_numbers(hashes.into_iter().map(Option::unwrap_or_default))
    }

    fn length(&self) -> Option<u64> {
        self.files.iter().map(|file| Some(file.version?.length)).sum()
    }

    fn stamp(&self) -> Option<u64> {
        self.files.iter().map(|file| file.stamp).collect::<Option<Vec<_>>>().map(hash_numbers)
    }

    /// `None` if an input is a pipe, or is no longer as it was listed.
    fn hash(&self, runtime: &Runtime) -> Option<u64> {
        let read = |input: &&InputFile| {
            let (version, path) = input.version.zip(input.path.as_ref())?;
            let file = File::open(path).ok()?;
            let content = Content::read(runtime, &file).ok()?;
            (FileVersion::of(&file.metadata().ok()?) == Some(version)).then_some(content.hash)
        };
        let read_all = || self.files.iter().map(read).collect::<Option<Vec<_>>>();
        *self.hash.get_or_init(|| read_all().map(hash_numbers))
    }
}

pub(super) fn known_and_equal(one: Option<u64>, other: Option<u64>) -> bool {
    one.is_some() && one == other
}
