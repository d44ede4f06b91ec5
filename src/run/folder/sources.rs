//! The inputs that one file of an output folder is made from, and whether they have changed.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::record::Origin;
use crate::run::inputs::{InputFile, partitions};
use crate::runtime::Runtime;
use crate::storage::{Content, FileVersion, hash_numbers, hash_text};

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
            .and_then(|path| path.iter().next())
            .is_some_and(partitions::is_partition)
        {
            rest = rest.iter().skip(1).collect();
            names.push(rest.clone());
        }
        names.retain(|former| former != name);
        names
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

    pub(super) fn stamp(&self) -> Option<u64> {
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
