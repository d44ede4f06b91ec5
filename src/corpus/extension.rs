//! `extends`: reads the earlier corpus, and all that it extends in turn.

use std::fs::File;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::context::Context;
use crate::corpus::manifest::{JoinedSplit, StoredCorpus, join_splits};
use crate::ops::generate::{CorpusPlan, EarlierCorpus, GenerateOptions};
use crate::ops::positions::ensure_memory;
use crate::puzzles::interface::{BulkPuzzle, TextList};
use crate::puzzles::{BoardOptions, PuzzleChoice};
use crate::run::destination::MANIFEST;
use crate::run::inputs::InputFile;
use crate::runtime::{Error, Event, Result, Runtime};
use crate::storage::content::sha256;
use crate::storage::paths::shown;

/// The corpora that a new one extends, the oldest first. There is at least one.
pub(super) struct Chain(Vec<StoredCorpus>);

impl Chain {
    /// Finds the manifests, and refuses an extension that makes no sense.
    pub fn find(folder: &Path, options: &GenerateOptions, output: &Path) -> Result<Self> {
        let name = shown(folder);
        let corpus = StoredCorpus::read(folder)?.ok_or_else(|| {
            Error::input(format!("{name} is no corpus: it has no {MANIFEST} that lists splits"))
                .with_cure("give {extends} a folder that was made with {split}")
        })?;
        if corpus.puzzle != options.puzzle.to_string() {
            let cause =
                format!("{name} has boards of {}, not of {}", corpus.puzzle, options.puzzle);
            return Err(Error::options(cause).with_cure("change the puzzle or {extends}"));
        }
        let chain = corpus.with_earlier()?;
        let is_output = |corpus: &StoredCorpus| {
            same_file::is_same_file(corpus.folder.join("."), output).unwrap_or(false)
        };
        if chain.iter().any(is_output) {
            let cause = format!("{} holds a corpus that is being extended", shown(output));
            return Err(Error::options(cause).with_cure("give {output} a new folder"));
        }
        Ok(Self(chain))
    }

    /// `options`, with all the rows for the earliest split unless they have their own splits. It takes
    /// the boards that its latest shares give it, which leaves the others for held-out splits.
    pub fn complete(&self, options: &GenerateOptions) -> GenerateOptions {
        let earliest = |split: &JoinedSplit| {
            self.0.iter().rev().find_map(|corpus| corpus.shares()?.filling_only(&split.name))
        };
        let split =
            options.split.clone().or_else(|| join_splits(&self.0).iter().find_map(earliest));
        GenerateOptions { split, ..options.clone() }
    }

    /// Reads the boards, from files that must have the hashes in their manifests.
    pub fn read(&self, context: &Context, plan: &CorpusPlan) -> Result<EarlierCorpus> {
        let (runtime, splits) = (&plan.runtime, join_splits(&self.0));
        runtime.emit(Event::Stage { name: "reading the earlier corpus", work: 0, rows: 0 });
        let puzzle = PuzzleChoice::Only(plan.options.puzzle);
        let puzzles = context.puzzles(&BoardOptions { puzzle, ..BoardOptions::default() });
        let read_file = |(path, hash): &(PathBuf, String)| {
            let mut lists = Vec::new();
            let keep = |_: &dyn BulkPuzzle, boards: &TextList| {
                ensure_memory(4 * boards.as_parts().0.len() as u64)?;
                lists.push(boards.clone());
                runtime.emit(Event::Advance { work: 0, rows: boards.len() as u64 });
                Ok(())
            };
            let (checked, read) = rayon::join(
                || check_hash(runtime, path, hash),
                || InputFile::at(path).read_boards(runtime, &Default::default(), &puzzles, keep),
            );
            checked.and(read).map(|()| lists)
        };
        let read_split =
            |split: &JoinedSplit| Vec::from_par_iter(split.files.par_iter().map(read_file));
        let read: Vec<_> =
            runtime.pool.install(|| Ok(splits.par_iter().map(read_split).collect()))?;
        let mut boards = Vec::new();
        for (split, files) in splits.into_iter().zip(read) {
            let files: Vec<_> = files.into_iter().collect::<Result<_>>()?;
            boards.push((split.name, files.into_iter().flatten().collect()));
        }
        EarlierCorpus::new(plan, boards, self.0[self.0.len() - 1].contents.hash())
    }
}

fn check_hash(runtime: &Runtime, path: &Path, listed: &str) -> Result<()> {
    const CURE: &str = "restore it, or make it again with the manifest's command";
    let found = File::open(path).and_then(|file| sha256(runtime, file));
    runtime.check_cancelled()?;
    match found {
        Ok(found) if found == listed => Ok(()),
        Ok(_) => Err(Error::input(format!(
            "{} has been changed: it does not have the SHA-256 that {MANIFEST} lists",
            shown(path)
        ))
        .with_cure(CURE)),
        Err(error) => Err(Error::io(format!("cannot read {}", shown(path)), error).with_cure(CURE)),
    }
}
