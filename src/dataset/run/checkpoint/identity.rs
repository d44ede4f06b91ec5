//! What tells one job from another: its inputs and its options.

use std::fs::File;
use std::hash::Hasher;
use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::dataset::input::{InputFile, Setup, partitions};
use crate::dataset::settings::Settings;
use crate::platform::files::peek_at;
use crate::runtime::{Error, Result};
use crate::storage::content::hash_numbers;
use crate::storage::paths::hash_text;

/// A file's length, and a hash of the bytes at both its ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub length: u64,
    pub ends: u64,
}

impl Fingerprint {
    const END_BYTES: u64 = 1 << 14;

    /// The fingerprint of the first `length` bytes.
    pub fn of(file: &File, length: u64) -> io::Result<Self> {
        let end_bytes = length.min(Self::END_BYTES);
        let mut ends = vec![0; 2 * end_bytes as usize];
        let (head, tail) = ends.split_at_mut(end_bytes as usize);
        peek_at(file, head, 0)?;
        peek_at(file, tail, length - end_bytes)?;
        Ok(Self { length, ends: XxHash3_64::oneshot(&ends) })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// A hash of the inputs' lengths and times, of their names if there are several, and of the
    /// ends of the first.
    pub inputs: u64,
    pub settings: Settings,
    /// A hash for each input that the run reads, which covers those before it too.
    #[serde(skip)]
    pub leading_inputs: Vec<u64>,
}

impl Identity {
    /// `inputs` are those to read, and `usual_inputs` those that the options alone would choose.
    pub fn new(setup: &Setup<'_>, inputs: &[usize], usual_inputs: &[usize]) -> Result<Self> {
        let (files, listing) = (setup.files, &setup.listing);
        let (is_chosen, changes_columns) = (inputs != usual_inputs, setup.changes_columns());
        let first = &listing.files[0];
        let mut fingerprint = Fingerprint::default();
        if let (Some(path), Some(version)) = (&first.path, first.version) {
            let read = File::open(path).and_then(|file| Fingerprint::of(&file, version.length));
            fingerprint =
                read.map_err(|error| Error::io(format!("cannot read {}", first.name()), error))?;
        }
        let mut hasher = InputHasher::new(fingerprint);
        for file in &listing.files {
            hasher.add(
                file.length(),
                file.version.map(|version| version.modified).unwrap_or_default(),
            );
            // A source column has the path as it was given.
            let name = if files.source_column.is_some() {
                file.path.as_ref()
            } else {
                Some(&file.relative).filter(|_| !listing.names_one_file)
            };
            if let Some(name) = name {
                hasher.0.write(name.as_os_str().as_encoded_bytes());
            }
            if let Some(partitions) = partitions::hash(file).filter(|_| changes_columns) {
                hasher.0.write(&partitions.to_le_bytes());
            }
        }
        for &input in inputs.iter().filter(|_| is_chosen) {
            hasher.0.write(&(input as u64).to_le_bytes());
        }
        let leading_inputs = inputs.iter().scan(0, |hash, &number| {
            *hash = hash_numbers([*hash, number as u64, hash_input(&listing.files[number])]);
            Some(*hash)
        });

        let mut settings = setup.settings();
        // What counts is the effect, so that a run which kept every position goes on with `overlap`.
        settings.set("overlap", "");
        settings.set("earlier_splits", earlier_splits(setup));
        // Earlier formats had other names and columns then, which must not meet these in one file.
        settings.set("renamed_or_joined_columns", changes_columns);
        settings.set(
            "rejects",
            files
                .rejects
                .as_deref()
                .and_then(|path| path.file_name())
                .unwrap_or_default()
                .display(),
        );
        // With one input, an option that only says what was detected changes nothing.
        if listing.names_one_file {
            settings.extend(setup.first.detected.clone());
        }
        Ok(Self { inputs: hasher.finish(), settings, leading_inputs: leading_inputs.collect() })
    }
}

fn hash_input(file: &InputFile) -> u64 {
    let times = [file.version.map(|version| version.modified), file.changed];
    let times = times.map(|time| time.unwrap_or_default().as_nanos() as u64);
    hash_numbers([file.path.as_ref().map_or(0, hash_text), file.length()].into_iter().chain(times))
}

/// A hash of the files whose positions some inputs leave out; empty if there are none.
fn earlier_splits(setup: &Setup<'_>) -> String {
    let ranks = (0..setup.listing.files.len()).map(|input| setup.splits.rank(input));
    let Some(last) = ranks.clone().max().filter(|&last| last > 0) else { return String::new() };
    let files = setup.splits.files_before(last).map(hash_input);
    format!("{:016x}", hash_numbers(ranks.map(u64::from).chain(files)))
}

pub struct InputHasher(XxHash3_64);

impl InputHasher {
    pub fn new(first: Fingerprint) -> Self {
        Self(XxHash3_64::with_seed(first.ends))
    }

    pub fn add(&mut self, length: u64, modified: Duration) {
        self.0.write(&length.to_le_bytes());
        self.0.write(&modified.as_nanos().to_le_bytes());
    }

    pub fn finish(&self) -> u64 {
        self.0.finish()
    }
}
