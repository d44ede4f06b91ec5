//! `manifest.json`: how a folder of splits or of contest tests was made, and which files it has.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::ops::generate::{Splits, is_training};
use crate::run::destination::MANIFEST;
use crate::runtime::{Error, Result};
use crate::storage::content::hexadecimal;
use crate::storage::paths::{list_folder, shown};

/// Keys may be added within a version, so a new one needs a default.
pub const MANIFEST_VERSION: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub generator: String,
    pub format_version: u32,
    pub version: String,
    pub prompt_version: u32,
    pub edge_case_version: u32,
    pub command: String,
    pub puzzle: String,
    pub seed: u64,
    pub rows: u64,
    /// It has one of these two.
    #[serde(flatten)]
    pub corpus: Option<Corpus>,
    #[serde(flatten)]
    pub tests: Option<Tests>,
    pub notes: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Corpus {
    pub license: Option<String>,
    pub extends: Option<Link>,
    #[serde(default)]
    pub kept_apart: Vec<String>,
    /// What decided each board's split, such as `train=0.9,test=0.1`.
    pub shares: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_template: Option<String>,
    #[serde(default)]
    pub columns: Vec<String>,
    /// In their order.
    pub splits: IndexMap<String, Split>,
}

/// How a manifest names the corpus that it extends.
#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    /// As the user gave it, so that the manifest does not depend on where it is written.
    pub folder: String,
    pub sha256: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Split {
    #[serde(flatten)]
    pub files: SplitFiles,
    #[serde(flatten)]
    pub counts: Counts,
    /// How many of its boards lie on a solution of an earlier split, if that was counted.
    pub overlap: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SplitFiles {
    Parts { parts: Vec<DataFile>, rows: u64 },
    Whole(DataFile),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DataFile {
    #[serde(rename = "file")]
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
    pub sha256: String,
}

/// Rows by status, and solved ones by optimum.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub status: IndexMap<String, u64>,
    pub moves: IndexMap<String, u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tests {
    pub judge: String,
    pub tests: u64,
    #[serde(default)]
    pub edge_cases: Vec<PlacedEdgeCase>,
    #[serde(flatten)]
    pub counts: Counts,
    /// By the files' names.
    #[serde(default)]
    pub sha256: IndexMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PlacedEdgeCase {
    pub file: String,
    pub case: u64,
    pub purpose: String,
}

impl Manifest {
    /// `None` unless the folder has a manifest that Muster wrote.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        /// What every version has.
        #[derive(Deserialize)]
        struct Header {
            generator: String,
            format_version: Option<u64>,
        }
        let path = folder.join(MANIFEST);
        if !path.is_file() {
            return Ok(None);
        }
        let text = fs::read(&path).map_err(Error::cannot("read", &path))?;
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::input(format!("{} is damaged: {cause}", shown(&path)))
                .with_cure("restore it, or generate the corpus again")
        };
        let version = match serde_json::from_slice(&text) {
            Ok(Header { generator, format_version }) if generator == "muster" => format_version,
            Err(error) if memchr::memmem::find(&text, br#""generator": "muster""#).is_some() => {
                return Err(damaged(&error));
            }
            _ => return Ok(None),
        };
        if version > Some(MANIFEST_VERSION.into()) {
            return Err(Error::input(format!("{} is from a later Muster", shown(&path)))
                .with_cure("upgrade Muster"));
        }
        let manifest: Self = serde_json::from_slice(&text).map_err(|error| damaged(&error))?;
        if manifest.corpus.is_none() && manifest.tests.is_none() {
            return Err(damaged(&"its list of splits or tests cannot be read"));
        }
        Ok(Some(manifest))
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).expect("a manifest is plain data") + "\n"
    }
}

impl Split {
    pub fn files(&self) -> &[DataFile] {
        match &self.files {
            SplitFiles::Parts { parts, .. } => parts,
            SplitFiles::Whole(file) => std::slice::from_ref(file),
        }
    }

    pub fn rows(&self) -> u64 {
        self.files().iter().map(|file| file.rows).sum()
    }
}

impl Corpus {
    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.splits.values().flat_map(Split::files)
    }

    /// What tells one corpus from another: the SHA-256 of its files' hashes.
    pub fn hash(&self) -> String {
        use sha2::Digest;
        let hashes = self.files().map(|file| &file.sha256);
        hexadecimal(hashes.fold(sha2::Sha256::new(), Digest::chain_update))
    }
}

/// A corpus that `generate` has written, as its manifest describes it.
#[derive(Clone)]
pub struct StoredCorpus {
    pub folder: PathBuf,
    pub puzzle: String,
    pub contents: Corpus,
}

impl StoredCorpus {
    /// `None` unless the folder has Muster's manifest of splits.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let Some(Manifest { corpus: Some(mut contents), puzzle, command, .. }) =
            Manifest::read(folder)?
        else {
            return Ok(None);
        };
        // Before version 0.3, only the command had the shares.
        let in_command = command.split(' ').skip_while(|&word| word != "--split").nth(1);
        let shares = contents.shares.get_or_insert(in_command.unwrap_or_default().into());
        // A JSON tool may have sorted the keys, but the shares still have the splits in their order.
        contents.splits.sort_by_cached_key(|name, _| {
            shares.split(',').position(|share| share.split('=').next() == Some(name))
        });
        Ok(Some(Self { folder: folder.into(), puzzle, contents }))
    }

    /// The name and the files of each split, in order.
    pub fn splits(&self) -> impl Iterator<Item = (&str, &[DataFile])> {
        self.contents.splits.iter().map(|(name, split)| (&name[..], split.files()))
    }

    pub fn shares(&self) -> Option<Splits> {
        self.contents.shares.as_ref()?.parse().ok()
    }

    /// This corpus with all that it extends, the oldest first.
    pub fn with_earlier(self) -> Result<Vec<Self>> {
        let mut chain = vec![self];
        while let Some(earlier) = chain[0].find_earlier(&chain)? {
            chain.insert(0, earlier);
        }
        Ok(chain)
    }

    /// The link's path was relative to a working folder that is not known now, and corpora get
    /// moved. So the likely places are tried, and the hash tells which is right.
    fn find_earlier(&self, chain: &[Self]) -> Result<Option<Self>> {
        let Some(link) = &self.contents.extends else { return Ok(None) };
        let own = self.folder.join(".").canonicalize().unwrap_or_else(|_| self.folder.clone());
        let above = own.ancestors().map(|folder| folder.join(&link.folder));
        let beside = own.parent().into_iter().flat_map(|parent| {
            list_folder(parent).unwrap_or_default().into_iter().map(move |name| parent.join(name))
        });
        let is_new = |corpus: &Self| {
            let is_same =
                |known: &Self| same_file::is_same_file(known.folder.join("."), &corpus.folder);
            !chain.iter().any(|known| is_same(known).unwrap_or(false))
        };
        let places = std::iter::once(PathBuf::from(&link.folder)).chain(above).chain(beside);
        let mut corpora = places.filter_map(|place| Self::read(&place).ok().flatten());
        let found = corpora.find(|corpus| corpus.contents.hash() == link.sha256 && is_new(corpus));
        found.map(Some).ok_or_else(|| {
            let (own, earlier) = (shown(&own), shown(link.folder.as_ref()));
            Error::input(format!(
                "{own} extends the corpus {earlier}, which is gone or now has other rows"
            ))
            .with_cure("put that corpus beside it, under any name")
        })
    }
}

/// The paths and hashes of a split's files, over several corpora.
pub struct JoinedSplit {
    pub name: String,
    pub files: Vec<(PathBuf, String)>,
}

/// Takes corpora together. `train` comes first. Other splits keep their order, and new names come last.
pub fn join_splits(corpora: &[StoredCorpus]) -> Vec<JoinedSplit> {
    let mut joined: IndexMap<String, JoinedSplit> = IndexMap::new();
    for corpus in corpora {
        for (name, files) in corpus.splits() {
            let new = || JoinedSplit { name: name.into(), files: Vec::new() };
            let split = joined.entry(name.to_ascii_lowercase()).or_insert_with(new);
            let locate = |file: &DataFile| (corpus.folder.join(&file.name), file.sha256.clone());
            split.files.extend(files.iter().map(locate));
        }
    }
    joined.sort_by_cached_key(|name, _| !is_training(name));
    joined.into_values().collect()
}
