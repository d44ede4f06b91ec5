//! The inputs of `steps` that are splits of a corpus: the positions that they share, and what makes
//! their results one data set.
//!
//! What a split leaves out depends on the earlier splits' boards alone. So it is the same whether
//! those are read in this run, in another shard, or not at all.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{FileTask, InputFile, Listing, Run, SplitPolicy};
use crate::corpus::card::{StepsFile, of_steps};
use crate::corpus::{StoredCorpus, join_splits};
use crate::formats::{Compression, FileType, Format};
use crate::ops::steps::LaterSplit;
use crate::ops::{PositionMap, classes_along, in_chunks, in_parallel};
use crate::platform::text::decode;
use crate::puzzles::Query;
use crate::run::WriteOptions;
use crate::runtime::{Error, Event, Result};
use crate::storage::{Content, hash_text};

#[derive(Default)]
pub struct InputSplits {
    /// For each input, the rank of its split: its place in their order. Any other input counts as 0.
    ranks: Vec<Option<u32>>,
    /// The names of the splits that the inputs are of.
    pub names: Vec<String>,
    /// The files of all the splits, in order, with their ranks. Only those that no input's result
    /// depends on may be missing.
    pub files: Vec<(u32, InputFile)>,
    shared: OnceLock<Arc<PositionMap>>,
}

/// The same for all spellings of a file's folder. The file itself may be a link, as in a data cache.
fn place_of(file: &Path) -> Option<PathBuf> {
    Some(file.with_file_name(".").canonicalize().ok()?.join(file.file_name()?))
}

impl InputSplits {
    /// All the corpora among the inputs count as one, together with those that they extend.
    pub fn find(task: &dyn FileTask, listing: &Listing) -> Result<Self> {
        let mut corpora = Vec::new();
        if task.split_policy() == SplitPolicy::Separate {
            let cure = "put that corpus beside it, under any name, or pass {overlap}";
            for (corpus, _) in corpora_of(listing)? {
                corpora.extend(corpus.chain().map_err(|error| error.with_cure(cure))?);
            }
        }
        let splits = join_splits(&corpora);
        if splits.is_empty() {
            return Ok(Self::default());
        }
        let (mut rank_at, mut paths) = (HashMap::new(), Vec::new());
        for (rank, split) in (0..).zip(&splits) {
            for (path, _) in &split.files {
                if rank_at.insert(place_of(path), rank).is_none() {
                    paths.push((rank, path));
                }
            }
        }
        let rank_of = |file: &InputFile| rank_at.get(&Some(place_of(file.path.as_ref()?)?));
        let ranks = Vec::from_iter(listing.files.iter().map(|file| rank_of(file).copied()));
        let (last, mut files) = (ranks.iter().copied().flatten().max().unwrap_or(0), Vec::new());
        let cure = "later splits leave out its positions, so restore it, or pass {overlap}";
        for (rank, path) in paths {
            match InputFile::new(path.clone(), path.clone(), None) {
                Ok(file) => files.push((rank, file)),
                Err(error) if rank < last => return Err(error.with_cure(cure)),
                Err(_) => {}
            }
        }
        let used = ranks.iter().flatten().unique();
        let names = used.map(|&rank| splits[rank as usize].name.clone()).collect();
        Ok(Self { ranks, names, files, shared: OnceLock::new() })
    }

    pub fn rank(&self, input: usize) -> u32 {
        self.ranks.get(input).copied().flatten().unwrap_or(0)
    }

    /// The files that the result of a split of this rank depends on, besides its own.
    pub fn files_before(&self, rank: u32) -> impl Iterator<Item = &InputFile> {
        self.files.iter().take_while(move |(own, _)| *own < rank).map(|(_, file)| file)
    }

    /// `None` for an input that leaves nothing out.
    pub(super) fn later_split(&self, input: usize) -> Option<LaterSplit> {
        let rank @ 1.. = self.rank(input) else { return None };
        let positions = self.shared.get().expect("the run compares its splits before it starts");
        Some(LaterSplit { rank, positions: Arc::clone(positions) })
    }
}

/// The corpora that list an input as one of their files, each with the numbers of those inputs.
fn corpora_of(listing: &Listing) -> Result<Vec<(StoredCorpus, Vec<usize>)>> {
    let (mut by_folder, mut used) = (HashMap::new(), IndexMap::new());
    for (input, file) in listing.files.iter().enumerate() {
        let Some(path) = &file.path else { continue };
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { continue };
        if !by_folder.contains_key(folder) {
            by_folder.insert(folder, StoredCorpus::read(folder)?);
        }
        if let Some(corpus) = by_folder[folder].as_ref().filter(|corpus| corpus.lists(name)) {
            used.entry(folder).or_insert_with(|| (corpus.clone(), Vec::new())).1.push(input);
        }
    }
    Ok(used.into_values().collect())
}

impl Run<'_> {
    /// Finds what the splits among these inputs, which the run is about to read, must leave out.
    pub fn compare_splits(&self, inputs: &[usize]) -> Result<()> {
        let (splits, runtime) = (&self.splits, self.runtime);
        let ranked = inputs.iter().map(|&input| (splits.rank(input), &self.listing.files[input]));
        let Some(last @ 1..) = ranked.clone().map(|(rank, _)| rank).max() else { return Ok(()) };
        let earlier = splits.files.iter().map(|(rank, file)| (*rank, file));
        let earlier = earlier.filter(|&(rank, _)| rank < last);
        let files = earlier.chain(ranked.filter(|&(rank, _)| rank == last));
        runtime.emit(Event::Stage { name: "comparing splits", work: 0, rows: 0 });
        // Only the positions of the later splits are kept, which are usually few. Those of the first
        // split are looked up among them, so it comes last.
        let (first, later): (Vec<_>, Vec<_>) = files.partition(|&(rank, _)| rank == 0);
        let (mut shared, limit) = (PositionMap::default(), self.task.max_moves());
        for (rank, file) in later.into_iter().chain(first) {
            file.read_boards(runtime, &self.files.read, &self.puzzles, |puzzle, boards| {
                let classes = |boards: &[&[u8]]| -> Result<_> {
                    let query = Query { solutions: true, ..Query::moves(limit) };
                    Ok(classes_along(puzzle, boards, &puzzle.solve(boards, query)?))
                };
                if rank == 0 {
                    let mark = |found: Vec<_>| shared.update_all(&found, |_| 0).len();
                    in_chunks(runtime, boards, |boards| classes(boards).map(mark))?;
                } else {
                    shared.extend(runtime, &in_chunks(runtime, boards, classes)?, rank.into())?;
                }
                runtime.emit(Event::Advance { work: 0, rows: boards.len() as u64 });
                Ok(())
            })?;
        }
        splits.shared.get_or_init(|| Arc::new(shared));
        Ok(())
    }
}

/// A corpus with those that it extends, the oldest first. Under `overlap`, they may be gone.
fn known_chain(corpus: &StoredCorpus) -> Vec<StoredCorpus> {
    corpus.chain().unwrap_or_else(|_| vec![corpus.clone()])
}

/// If all the inputs are files of corpora, chooses the type of their results and the folder of each.
/// `recorded` has the results that are there already, each with the hash of its input's path.
pub fn arrange(
    listing: &mut Listing,
    write: &WriteOptions,
    recorded: &[(PathBuf, u64)],
) -> Result<()> {
    let corpora = corpora_of(listing)?;
    if corpora.iter().map(|(_, inputs)| inputs.len()).sum::<usize>() < listing.files.len() {
        return Ok(());
    }
    let own: HashSet<_> =
        listing.files.iter().flat_map(|file| &file.absolute).map(hash_text).collect();
    let others: Vec<_> = recorded.iter().filter(|(_, input)| !own.contains(input)).collect();

    // The results that stay set the type, or else the oldest corpus does.
    let oldest = corpora.iter().min_by_key(|(corpus, _)| known_chain(corpus).len());
    let first = oldest.map_or(0, |(_, inputs)| inputs[0]);
    let model = others.first().map_or(&listing.files[first].relative, |(name, _)| name);
    let format = write.format.or(Format::of_name(model)).unwrap_or_default();
    let named = if format.is_text() { Compression::of_name(model) } else { None };
    listing.result_type = Some(FileType { format, compression: write.compress.or(named) });

    // Corpora have files of the same names. One that extends no other keeps the top of the folder,
    // so that its results stay where they are as the chain grows.
    let roots = corpora.iter().filter(|(corpus, _)| corpus.contents.extends.is_none()).count();
    let has_result = |corpus: &StoredCorpus| {
        let folder = corpus.folder.join(".").canonicalize().unwrap_or_default();
        let mut inputs = corpus.contents.files().map(|file| hash_text(folder.join(&file.name)));
        inputs.any(|input| others.iter().any(|(_, other)| *other == input))
    };
    let needs_folder = |corpus: &StoredCorpus| match corpus.contents.extends {
        Some(_) => corpora.len() > 1 || known_chain(corpus).iter().rev().skip(1).any(has_result),
        None => roots > 1,
    };
    let moved = corpora.iter().filter(|(corpus, _)| needs_folder(corpus));
    for &input in moved.flat_map(|(_, inputs)| inputs) {
        let InputFile { absolute, relative, .. } = &mut listing.files[input];
        let folder = absolute.as_deref().and_then(Path::parent).and_then(Path::file_name);
        if let (Some(folder), 1) = (folder, relative.iter().count()) {
            *relative = Path::new(folder).join(&relative);
        }
    }
    Ok(())
}

/// The card of a complete folder. Each result comes with where it can be read, and with its content
/// if that is known.
pub fn card(run: &Run<'_>, results: &[(PathBuf, PathBuf, Option<Content>)]) -> Result<String> {
    let runtime = run.runtime;
    let files = in_parallel(runtime, results, |(name, path, content)| {
        let read = || Content::read(runtime, path);
        let hash = content.map_or_else(read, Ok).map_err(Error::cannot("read", path))?.hash;
        let file = InputFile { relative: name.clone(), ..InputFile::at(path) };
        let layout = file.open(runtime, &Default::default(), &run.puzzles)?.layout;
        let has_rows = !layout.is_empty() && layout.with_first_boards(|boards| !boards.is_empty());
        let names = layout.columns.names.iter().flatten().map(|name| decode(name).into_owned());
        Ok(StepsFile { name, hash, columns: has_rows.then(|| names.collect()) })
    })?;
    let corpora = corpora_of(&run.listing)?;
    let corpora = Vec::from_iter(corpora.iter().flat_map(|(corpus, _)| known_chain(corpus)));
    Ok(of_steps(&files, &corpora, run.task.split_policy() == SplitPolicy::Overlap))
}
