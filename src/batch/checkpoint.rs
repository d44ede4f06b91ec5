//! How far a run has come, stored beside its working file so that `--resume` can go on from there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::{Output, Tally};

const FORMAT_VERSION: u32 = 1;
const CHECKPOINT: &str = "muster-checkpoint";
/// A checkpoint that is still being written.
const DRAFT: &str = "muster-draft";

/// The options that shape the output, by name.
pub type Settings = BTreeMap<String, String>;

/// The state between two chunks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    /// The plain bytes and the lines of the input that are done.
    pub offset: u64,
    pub lines: u64,
    pub tally: Tally,
}

/// A file's length, and a hash of the bytes at both its ends.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Fingerprint {
    length: u64,
    ends: u64,
}

impl Fingerprint {
    /// Leaves the file positioned at `length`.
    fn of(mut file: &File, length: u64) -> io::Result<Self> {
        let mut ends = vec![0; 2 * length.min(1 << 14) as usize];
        let (head, tail) = ends.split_at_mut(length.min(1 << 14) as usize);
        for (start, part) in [(0, head), (length - tail.len() as u64, tail)] {
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(part)?;
        }
        Ok(Self { length, ends: xxhash_rust::xxh3::xxh3_64(&ends) })
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    input: Fingerprint,
    /// In seconds and nanoseconds.
    input_modified: (u64, u32),
    settings: Settings,
    /// The output, then the rejects; nothing for a stream.
    outputs: Vec<Option<Fingerprint>>,
    progress: Progress,
}

pub struct Checkpoint {
    path: PathBuf,
    stored: Stored,
}

impl Checkpoint {
    /// The checkpoint of a run, which must be from a file to a file to have one.
    pub fn new(input: Option<&Path>, output: &Output, settings: Settings) -> Result<Option<Self>> {
        let (Some(input), Some((_, working))) = (input, output.working_file()) else {
            return Ok(None);
        };
        let file = File::open(input)?;
        let metadata = file.metadata()?;
        let modified = metadata
            .modified()
            .ok()
            .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
            .unwrap_or_default();
        let stored = Stored {
            format: FORMAT_VERSION,
            input: Fingerprint::of(&file, metadata.len())?,
            input_modified: (modified.as_secs(), modified.subsec_nanos()),
            settings,
            outputs: Vec::new(),
            progress: Progress::default(),
        };
        Ok(Some(Self { path: working.with_extension(CHECKPOINT), stored }))
    }

    /// Cuts `outputs` back to the last checkpoint and returns it, if there is one.
    pub fn restore(&self, outputs: &mut [Output]) -> Result<Option<Progress>> {
        let text = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text?,
        };
        let version = serde_json::from_slice::<serde_json::Value>(&text)
            .ok()
            .and_then(|json| json["format"].as_u64());
        if let Some(version) = version.filter(|&version| version > FORMAT_VERSION.into()) {
            bail!("the checkpoint has format {version}, which needs a newer Muster");
        }
        let earlier: Stored =
            serde_json::from_slice(&text).ok().context("the checkpoint is damaged")?;
        if (earlier.input, earlier.input_modified)
            != (self.stored.input, self.stored.input_modified)
        {
            bail!("the input has changed since the interrupted run");
        }
        let (then, now) = (&earlier.settings, &self.stored.settings);
        if let Some(name) =
            then.keys().chain(now.keys()).find(|&name| then.get(name) != now.get(name))
        {
            let [then, now] =
                [then, now].map(|settings| settings.get(name).map_or("", String::as_str));
            bail!(
                "the options have changed since the interrupted run ({name}: \"{then}\" then, \"{now}\" now)"
            );
        }
        for (output, &stored) in outputs.iter().zip(&earlier.outputs) {
            let found = output
                .working_file()
                .and_then(|(file, _)| Fingerprint::of(file, stored?.length).ok());
            if found != stored {
                bail!("the working file of {} is missing or damaged", output.name);
            }
        }
        for (output, stored) in outputs.iter_mut().zip(earlier.outputs) {
            output.cut_to(stored.map_or(0, |stored| stored.length))?;
        }
        Ok(Some(earlier.progress))
    }

    pub fn save(&mut self, progress: &Progress, outputs: &[Output]) -> Result<()> {
        let fingerprint = |output: &Output| {
            output.working_file().map(|(file, _)| Fingerprint::of(file, output.length)).transpose()
        };
        self.stored.outputs = outputs.iter().map(fingerprint).collect::<io::Result<_>>()?;
        self.stored.progress.clone_from(progress);
        outputs.iter().for_each(|output| output.keep_if_unfinished(true));
        fs::write(self.path.with_extension(DRAFT), serde_json::to_vec(&self.stored)?)
            .and_then(|()| fs::rename(self.path.with_extension(DRAFT), &self.path))
            .with_context(|| format!("cannot write the checkpoint {}", self.path.display()))
    }
}

/// Deletes any checkpoint of these outputs, which leaves their working files without a use.
pub fn discard(outputs: &[Output]) {
    for (_, working) in outputs.iter().filter_map(Output::working_file) {
        let _ =
            [CHECKPOINT, DRAFT].map(|extension| fs::remove_file(working.with_extension(extension)));
    }
    outputs.iter().for_each(|output| output.keep_if_unfinished(false));
}
