//! Corpora as they are stored: the manifest, the card, and chains in which each extends the last.

pub(crate) mod card;
pub(crate) mod manifest;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use same_file::is_same_file;

use crate::ops::generate::{Splits, is_training};
use crate::puzzles::PuzzleName;
use crate::runtime::{Error, Result};
use crate::storage::{list_folder, shown};
pub(crate) use manifest::MANIFEST;
use manifest::{Corpus, Manifest};

/// The name of the data-set card.
pub(crate) const CARD: &str = "README.md";

/// A corpus with all that it extends, the oldest first.
type Chain = Vec<StoredCorpus>;

/// A corpus that `generate` has written, as its manifest describes it.
#[derive(Clone)]
pub(crate) struct StoredCorpus {
    pub folder: PathBuf,
    puzzle: String,
    pub contents: Corpus,
}

impl StoredCorpus {
    /// `None` unless the folder has Muster's manifest of splits.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let Some(manifest) = Manifest::read(folder)? else { return Ok(None) };
        let Some(mut contents) = manifest.corpus else { return Ok(None) };
        // Before version 0.3, only the command had the shares.
        let in_command = manifest.command.split(' ').skip_while(|&word| word != "--split").nth(1);
        let shares = contents.shares.get_or_insert(in_command.unwrap_or_default().into());
        // A JSON tool may have sorted the keys, but the shares still have the splits in their order.
        contents.splits.sort_by_cached_key(|name, _| {
            shares.split(',').position(|share| share.split('=').next() == Some(name))
        });
        Ok(Some(Self { folder: folder.into(), puzzle: manifest.puzzle, contents }))
    }

    /// Whether one of its splits has a file of this name.
    pub fn lists(&self, name: &OsStr) -> bool {
        self.contents.files().any(|file| *name == *file.name)
    }

    /// The chain that ends in this corpus.
    pub fn chain(&self) -> Result<Chain> {
        let mut chain = vec![self.clone()];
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
        for place in std::iter::once(PathBuf::from(&link.folder)).chain(above).chain(beside) {
            if let Ok(Some(corpus)) = Self::read(&place)
                && corpus.contents.hash() == link.sha256
                && !has_folder(chain, &place)
            {
                return Ok(Some(corpus));
            }
        }
        let (own, old) = (shown(&own), shown(link.folder.as_ref()));
        let cause = format!("{own} extends the corpus {old}, which is gone or now has other rows");
        Err(Error::input(cause).with_cure("put that corpus beside it, under any name"))
    }
}

fn has_folder(corpora: &[StoredCorpus], folder: &Path) -> bool {
    corpora.iter().any(|corpus| is_same_file(corpus.folder.join("."), folder).unwrap_or(false))
}

/// The chain that ends in `folder`, if new boards of `puzzle` in `output` can extend it.
pub(crate) fn chain_to_extend(folder: &Path, puzzle: PuzzleName, output: &Path) -> Result<Chain> {
    let name = shown(folder);
    let Some(corpus) = StoredCorpus::read(folder)? else {
        let cause = format!("{name} is no corpus: it has no {MANIFEST} that lists splits");
        let cure = "give {extends} a folder that was made with {split}";
        return Err(Error::input(cause).with_cure(cure));
    };
    if corpus.puzzle != puzzle.to_string() {
        let cause = format!("{name} has boards of {}, not of {puzzle}", corpus.puzzle);
        return Err(Error::options(cause).with_cure("change the puzzle or {extends}"));
    }
    let chain = corpus.chain()?;
    if has_folder(&chain, output) {
        let cause = format!("{} holds a corpus that is being extended", shown(output));
        return Err(Error::options(cause).with_cure("give {output} a new folder"));
    }
    Ok(chain)
}

/// Shares that give all the rows to a chain's earliest split. It takes the boards that its latest
/// shares give it, which leaves the others for held-out splits.
pub(crate) fn earliest_split(chain: &[StoredCorpus]) -> Option<Splits> {
    let shares = |corpus: &StoredCorpus| corpus.contents.shares.as_ref()?.parse::<Splits>().ok();
    join_splits(chain).iter().find_map(|split| {
        chain.iter().rev().find_map(|corpus| shares(corpus)?.filling_only(&split.name))
    })
}

/// The paths and hashes of a split's files, over several corpora.
pub(crate) struct JoinedSplit {
    pub name: String,
    pub files: Vec<(PathBuf, String)>,
}

/// Takes corpora together. `train` comes first. Other splits keep their order, and new names come last.
pub(crate) fn join_splits(corpora: &[StoredCorpus]) -> Vec<JoinedSplit> {
    let mut joined = IndexMap::new();
    for corpus in corpora {
        for (name, split) in &corpus.contents.splits {
            let new = JoinedSplit { name: name.clone(), files: Vec::new() };
            let files = &mut joined.entry(name.to_ascii_lowercase()).or_insert(new).files;
            for file in split.files() {
                files.push((corpus.folder.join(&file.name), file.sha256.clone()));
            }
        }
    }
    joined.sort_by_cached_key(|name, _| !is_training(name));
    joined.into_values().collect()
}

/// The split of a corpus's file or its result. They are named `SPLIT.csv` or `SPLIT-00001.csv`.
pub(crate) fn split_of(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let split = name.split(['.', '-']).next().unwrap_or_default();
    split.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
