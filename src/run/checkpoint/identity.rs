//! What tells one job from another: its inputs and its options.

use std::fs::File;
use std::hash::Hasher;
use std::io;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::platform::files::peek_at;
use crate::run::{InputFile, Run, Settings, partitions};
use crate::storage::{ContentHasher, FileVersion, hash_numbers, hash_text};

/// A working file's length, and a hash of the bytes at both its ends. It shows a write that was lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEnds {
    pub length: u64,
    pub ends: u64,
}

impl FileEnds {
    const END_BYTES: u64 = 1 << 14;

    /// The ends of the first `length` bytes.
    pub fn of(file: &File, length: u64) -> io::Result<Self> {
        let end_bytes = length.min(Self::END_BYTES);
        let mut ends = vec![0; 2 * end_bytes as usize];
        let (head, tail) = ends.split_at_mut(end_bytes as usize);
        peek_at(file, head, 0)?;
        peek_at(file, tail, length - end_bytes)?;
        Ok(Self { length, ends: XxHash3_64::oneshot(&ends) })
    }

    pub fn matches(self, file: &File) -> bool {
        Self::of(file, self.length).ok() == Some(self)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    /// A hash of the inputs' lengths, and of their names where those matter.
    pub inputs: u64,
    /// The cheap test: a hash of the inputs' stamps.
    pub stamps: Option<u64>,
    /// The exact test: a hash of all their bytes, once the run has had the time to take it.
    pub content: Option<u64>,
    pub settings: Settings,
}

impl Identity {
    pub fn new(run: &Run<'_>, chosen_inputs: &[usize]) -> Self {
        let listing = &run.listing;
        let lengths = |file: &InputFile| file.length().to_le_bytes().into();
        let stamps = listing.files.iter().map(|file| file.version.map_or(0, FileVersion::stamp));

        let mut settings = run.settings();
        // What counts is the effect, so that a run which kept every position goes on with `overlap`.
        settings.set("overlap", "");
        settings.set("earlier_splits", earlier_splits(run));
        // Earlier formats had other names and columns then, which must not meet these in one file.
        settings.set("renamed_or_joined_columns", run.changes_columns());
        let rejects = run.files.rejects.as_deref().and_then(|path| path.file_name());
        settings.set("rejects", rejects.unwrap_or_default().display());
        // With one input, an option that only says what was detected changes nothing.
        if listing.names_one_file {
            settings.extend(run.detected_settings());
        }
        let inputs = hash_listing(run, chosen_inputs, 0, lengths);
        Self { inputs, stamps: Some(hash_numbers(stamps)), content: None, settings }
    }

    /// Whether the inputs are those of an interrupted run. It reads them if they were touched or copied.
    pub fn has_inputs_of(&self, now: &Self, run: &Run<'_>) -> bool {
        let read_all = || InputsHasher::default().advance(run, u64::MAX);
        self.inputs == now.inputs
            && (self.stamps == now.stamps || (self.content.is_some() && self.content == read_all()))
    }
}

/// A hash of some `facts` of each input, and of its name where that matters.
pub fn hash_listing(
    run: &Run<'_>,
    chosen_inputs: &[usize],
    seed: u64,
    facts: impl Fn(&InputFile) -> Vec<u8>,
) -> u64 {
    let (mut hasher, changes_columns) = (XxHash3_64::with_seed(seed), run.changes_columns());
    for file in &run.listing.files {
        hasher.write(&facts(file));
        // A source column has the path as it was given.
        if let (Some(_), Some(path)) = (&run.files.source_column, &file.path) {
            hasher.write(path.as_os_str().as_encoded_bytes());
        } else if !run.listing.names_one_file {
            hasher.write(file.relative.as_os_str().as_encoded_bytes());
        }
        if changes_columns && let Some(partitions) = partitions::hash(file) {
            hasher.write(&partitions.to_le_bytes());
        }
    }
    chosen_inputs.iter().for_each(|&input| hasher.write(&(input as u64).to_le_bytes()));
    hasher.finish()
}

/// A hash for each of these inputs, which covers those before it too.
pub fn leading_inputs(run: &Run<'_>, inputs: &[usize]) -> Vec<u64> {
    let extend = |hash: &mut u64, &number: &usize| {
        let file = &run.listing.files[number];
        // Version 0.2 made columns of these partitions, so its rows must not be continued.
        let named = partitions::above(file).into_iter().map(hash_text);
        *hash = hash_numbers([*hash, number as u64, hash_version(file)].into_iter().chain(named));
        Some(*hash)
    };
    inputs.iter().scan(0, extend).collect()
}

/// The path and the version, as checkpoints have them since format 3.
fn hash_version(file: &InputFile) -> u64 {
    let times = file.version.map(|version| [version.modified, version.changed]).unwrap_or_default();
    let times = times.map(|time| time.as_nanos() as u64);
    hash_numbers([file.path.as_ref().map_or(0, hash_text), file.length()].into_iter().chain(times))
}

/// A hash of the files whose positions some inputs leave out; empty if there are none.
fn earlier_splits(run: &Run<'_>) -> String {
    let ranks = (0..run.listing.files.len()).map(|input| run.splits.rank(input));
    let Some(last) = ranks.clone().max().filter(|&last| last > 0) else { return String::new() };
    let files = run.splits.files_before(last).map(hash_version);
    format!("{:016x}", hash_numbers(ranks.map(u64::from).chain(files)))
}

/// Hashes all the inputs, a little at each checkpoint, so that a quick run is not held up.
#[derive(Default)]
pub struct InputsHasher {
    finished: Vec<u64>,
    current: ContentHasher,
}

impl InputsHasher {
    /// A few milliseconds' worth.
    pub const BYTES_PER_CHECKPOINT: u64 = 16 << 20;
    /// Opening a file takes about as long as reading this much.
    const BYTES_PER_FILE: u64 = 1 << 15;

    /// Reads about `budget` more bytes, and returns the hash once it is complete. The run itself
    /// reports an input that cannot be read.
    pub fn advance(&mut self, run: &Run<'_>, mut budget: u64) -> Option<u64> {
        while let Some(input) = run.listing.files.get(self.finished.len()) {
            let (Some(path), 1..) = (&input.path, budget) else { return None };
            let (file, start) = (File::open(path).ok()?, self.current.finish().length);
            let end = input.length().min(start.saturating_add(budget));
            self.current.read_up_to(run.runtime, &file, end).ok()?;
            if end < input.length() || FileVersion::of(&file.metadata().ok()?) != input.version {
                return None;
            }
            budget = budget.saturating_sub(end - start + Self::BYTES_PER_FILE);
            self.finished.push(std::mem::take(&mut self.current).finish().hash);
        }
        Some(hash_numbers(self.finished.iter().copied()))
    }
}
