//! Makes the mirrored results of `steps` on corpora one data set: in one format, under names that do
//! not clash, and with a card.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rayon::prelude::*;

use super::card::{self, StepsSplit};
use crate::corpus::manifest::{StoredCorpus, join_splits};
use crate::formats::{Compression, FileType, Format};
use crate::platform::text::decode;
use crate::run::WriteOptions;
use crate::run::inputs::{InputFile, Listing, Setup, corpora_of};
use crate::runtime::{Error, Result};
use crate::storage::content::{Content, hash_numbers};
use crate::storage::paths::hash_text;

/// A corpus with those that it extends, the oldest first. Under `overlap`, they may be gone.
fn chain(corpus: &StoredCorpus) -> Vec<StoredCorpus> {
    corpus.clone().with_earlier().unwrap_or_else(|_| vec![corpus.clone()])
}

/// If all the inputs are files of corpora, chooses the type of their results and the folder of each.
/// `recorded` has the results that are there already, each with the hash of its input's path.
pub(crate) fn arrange(
    listing: &mut Listing,
    write: &WriteOptions,
    recorded: &[(PathBuf, u64)],
) -> Result<()> {
    let (corpora, corpus_of) = corpora_of(listing)?;
    let Some(corpus_of) = corpus_of.into_iter().collect::<Option<Vec<_>>>() else { return Ok(()) };
    let own: HashSet<_> =
        listing.files.iter().flat_map(|file| &file.absolute).map(hash_text).collect();
    let others: Vec<_> = recorded.iter().filter(|(_, input)| !own.contains(input)).collect();

    // The results that stay set the type, or else the oldest corpus does.
    let oldest = (0..corpora.len()).min_by_key(|&corpus| chain(&corpora[corpus]).len());
    let first = corpus_of.iter().position(|&corpus| Some(corpus) == oldest).unwrap_or(0);
    let model = others.first().map_or(&listing.files[first].relative, |(name, _)| name);
    let format = write.format.or(Format::of_name(model)).unwrap_or_default();
    let named = Compression::of_name(model).filter(|_| format.is_text());
    listing.result_type = Some(FileType { format, compression: write.compress.or(named) });

    // Corpora have files of the same names. One that extends no other keeps the top of the folder,
    // so that its results stay where they are as the chain grows.
    let roots = corpora.iter().filter(|corpus| corpus.contents.extends.is_none()).count();
    let has_result = |corpus: &StoredCorpus| {
        let folder = corpus.folder.join(".").canonicalize().unwrap_or_default();
        let mut inputs = corpus.contents.files().map(|file| hash_text(folder.join(&file.name)));
        inputs.any(|input| others.iter().any(|(_, other)| *other == input))
    };
    let needs_folder = |corpus: &StoredCorpus| match corpus.contents.extends {
        Some(_) => corpora.len() > 1 || chain(corpus).iter().rev().skip(1).any(has_result),
        None => roots > 1,
    };
    let need_folders: Vec<_> = corpora.iter().map(needs_folder).collect();
    for (file, corpus) in listing.files.iter_mut().zip(corpus_of) {
        let folder = file.absolute.as_deref().and_then(Path::parent).and_then(Path::file_name);
        if let Some(folder) = folder
            && need_folders[corpus]
            && file.relative.iter().count() == 1
        {
            file.relative = Path::new(folder).join(&file.relative);
        }
    }
    Ok(())
}

/// The split of a result. A corpus's files are named `SPLIT.csv` or `SPLIT-00001.csv`.
pub(crate) fn split_of(result: &Path) -> String {
    let name = result.file_name().unwrap_or_default().to_string_lossy();
    let split = name.split(['.', '-']).next().unwrap_or_default();
    split.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The card of a complete folder. Each result comes with where it can be read, and with its content
/// if that is known.
pub(crate) fn card(
    setup: &Setup<'_>,
    results: &[(PathBuf, PathBuf, Option<Content>)],
) -> Result<String> {
    let inspect = |(name, path, content): &(PathBuf, PathBuf, Option<Content>)| {
        let read = || File::open(path).and_then(|file| Content::read(setup.runtime, &file));
        let content = content.map_or_else(read, Ok).map_err(Error::cannot("read", path))?;
        let file = InputFile { relative: name.clone(), ..InputFile::at(path) };
        let layout = file.open(setup.runtime, &Default::default(), &setup.puzzles)?.layout;
        let has_rows = !layout.is_empty() && layout.with_first_boards(|boards| !boards.is_empty());
        Ok((content.hash, has_rows, layout.columns.names.unwrap_or_default()))
    };
    let found: Vec<_> = results.par_iter().map(inspect).collect::<Result<_>>()?;

    let corpora: Vec<_> = corpora_of(&setup.listing)?.0.iter().flat_map(chain).collect();
    let (order, mut splits) = (join_splits(&corpora), IndexMap::new());
    let mut columns = indexmap::IndexSet::new();
    for ((name, ..), (_, has_rows, names)) in results.iter().zip(&found) {
        let split = split_of(name);
        let new = || StepsSplit { name: split.clone(), files: Vec::new() };
        let files = &mut splits.entry(split.to_ascii_lowercase()).or_insert_with(new).files;
        if *has_rows {
            files.push(Vec::from_iter(name.iter().map(|part| part.to_string_lossy())).join("/"));
            columns.extend(names.iter().map(|name| decode(name).into_owned()));
        }
    }
    splits.sort_by_cached_key(|name, _| {
        order.iter().position(|split| split.name.eq_ignore_ascii_case(name)).unwrap_or(usize::MAX)
    });
    let license = corpora.first().and_then(|corpus| corpus.contents.license.as_deref());
    let is_shared = corpora.iter().all(|corpus| corpus.contents.license.as_deref() == license);
    Ok(card::of_steps(&card::Steps {
        license: if is_shared { license } else { None },
        hash: hash_numbers(found.iter().map(|&(hash, ..)| hash)),
        splits: splits.into_values().collect(),
        columns: columns.into_iter().collect(),
        overlap: setup.task.as_steps().is_some_and(|options| options.overlap),
    }))
}
