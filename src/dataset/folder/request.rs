//! What a run wants an output folder to hold.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::record::{FolderKind, Recipe};
use super::sources::Sources;
use crate::dataset::Shard;
use crate::dataset::destination::part_name;
use crate::dataset::settings::Settings;
use crate::formats::FileType;
use crate::runtime::Result;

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

    /// The card of a complete job. Each result of the folder comes with where it can be read now.
    fn card(&self, _results: &[(PathBuf, PathBuf)]) -> Result<Option<String>> {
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
