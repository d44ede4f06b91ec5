//! The inputs of `steps` that are splits of a corpus, and the positions that they share.
//!
//! What a split leaves out depends on the earlier splits' boards alone. So it is the same whether
//! those are read in this run, in another shard, or not at all.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::{InputFile, Listing, Setup};
use crate::corpus::manifest::{StoredCorpus, join_splits};
use crate::ops::Task;
use crate::ops::positions::{Class, PositionMap, Scope, Walker};
use crate::ops::steps::LaterSplit;
use crate::runtime::{Event, Result};

#[derive(Default)]
pub struct InputSplits {
    /// For each input, the rank of its split: its place in their order. Any other input has 0.
    ranks: Vec<u32>,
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
    pub fn find(task: &dyn Task, listing: &Listing) -> Result<Self> {
        if task.as_steps().is_none_or(|options| options.overlap) {
            return Ok(Self::default());
        }
        let mut corpora = Vec::new();
        for corpus in corpora_of(listing)?.0 {
            corpora.extend(corpus.with_earlier().map_err(|error| {
                error.with_cure("put that corpus beside it, under any name, or pass {overlap}")
            })?);
        }
        let splits = join_splits(&corpora);
        if splits.is_empty() {
            return Ok(Self::default());
        }
        let (mut rank_at, mut files) = (HashMap::new(), Vec::new());
        for (rank, split) in (0..).zip(&splits) {
            for (path, _) in &split.files {
                if rank_at.insert(place_of(path), rank).is_none() {
                    files.push((rank, path));
                }
            }
        }
        let rank_of =
            |file: &InputFile| rank_at.get(&Some(place_of(file.path.as_ref()?)?)).copied();
        let ranks: Vec<_> = listing.files.iter().map(|file| rank_of(file).unwrap_or(0)).collect();
        let last = ranks.iter().copied().max().unwrap_or(0);
        let mut found = Vec::new();
        for (rank, path) in files {
            match InputFile::new(path.clone(), path.clone(), None) {
                Ok(file) => found.push((rank, file)),
                Err(_) if rank >= last => {}
                Err(error) => {
                    return Err(error.with_cure(
                        "later splits leave out its positions, so restore it, or pass {overlap}",
                    ));
                }
            }
        }
        let used: HashSet<_> = listing.files.iter().filter_map(rank_of).collect();
        let names = used.into_iter().map(|rank| splits[rank as usize].name.clone()).collect();
        Ok(Self { ranks, names, files: found, shared: OnceLock::new() })
    }

    pub fn rank(&self, input: usize) -> u32 {
        self.ranks.get(input).copied().unwrap_or(0)
    }

    /// The files that the result of a split of this rank depends on, besides its own.
    pub fn files_before(&self, rank: u32) -> impl Iterator<Item = &InputFile> {
        self.files.iter().take_while(move |(own, _)| *own < rank).map(|(_, file)| file)
    }

    /// `None` for an input that leaves nothing out.
    pub(super) fn later_split(&self, input: usize) -> Option<LaterSplit> {
        let rank = Some(self.rank(input)).filter(|&rank| rank > 0)?;
        let positions = self.shared.get().expect("the run compares its splits before it starts");
        Some(LaterSplit { rank, positions: Arc::clone(positions) })
    }
}

/// The corpora that list an input as one of their files, and for each input the place of its own.
pub fn corpora_of(listing: &Listing) -> Result<(Vec<StoredCorpus>, Vec<Option<usize>>)> {
    let (mut by_folder, mut used, mut places) = (HashMap::new(), IndexMap::new(), Vec::new());
    for file in &listing.files {
        let Some((folder, name)) =
            file.path.as_ref().and_then(|path| path.parent().zip(path.file_name()))
        else {
            places.push(None);
            continue;
        };
        if !by_folder.contains_key(folder) {
            by_folder.insert(folder, StoredCorpus::read(folder)?);
        }
        let lists_it =
            |corpus: &&StoredCorpus| corpus.contents.files().any(|file| *name == *file.name);
        places.push(by_folder[folder].as_ref().filter(lists_it).map(|corpus| {
            let entry = used.entry(folder);
            let place = entry.index();
            entry.or_insert_with(|| corpus.clone());
            place
        }));
    }
    Ok((used.into_values().collect(), places))
}

impl Setup<'_> {
    /// Finds what the splits among these inputs, which the run is about to read, must leave out.
    pub fn compare_splits(&self, inputs: &[usize]) -> Result<()> {
        let (splits, runtime) = (&self.splits, self.runtime);
        let ranked = inputs.iter().map(|&input| (splits.rank(input), &self.listing.files[input]));
        let Some(last) = ranked.clone().map(|(rank, _)| rank).max().filter(|&last| last > 0) else {
            return Ok(());
        };
        let earlier = splits.files.iter().map(|(rank, file)| (*rank, file));
        let files = earlier
            .filter(|&(rank, _)| rank < last)
            .chain(ranked.filter(|&(rank, _)| rank == last));
        runtime.emit(Event::Stage { name: "comparing splits", work: 0, rows: 0 });
        // Only the positions of the later splits are kept, which are usually few. Those of the first
        // split are looked up among them, so it comes last.
        let (first, later): (Vec<_>, Vec<_>) = files.partition(|&(rank, _)| rank == 0);
        let mut shared = PositionMap::default();
        for (rank, file) in later.into_iter().chain(first) {
            file.read_boards(runtime, &self.files.read, &self.puzzles, |puzzle, boards| {
                let walker =
                    Walker { runtime, puzzle, limit: self.task.max_moves(), scope: Scope::All };
                if rank == 0 {
                    walker.walk_all(boards, Class::new, |classes| {
                        _ = shared.update_all(&classes, |_| 0)
                    })?;
                } else {
                    let classes = walker.walk_all(boards, Class::new, |classes| classes)?;
                    shared.extend(runtime, &classes, rank.into())?;
                }
                runtime.emit(Event::Advance { work: 0, rows: boards.len() as u64 });
                Ok(())
            })?;
        }
        splits.shared.get_or_init(|| Arc::new(shared));
        Ok(())
    }
}
