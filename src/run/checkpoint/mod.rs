//! How far a run has come, stored beside its working files so that another run can go on from there.
//!
//! Checkpoints store [`RunProgress`] and its parts, so a new field of those needs a default.

mod identity;
mod old_formats;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::Run;
use super::outputs::{CHECKPOINT_DRAFT, Outputs};
use crate::formats::Line;
use crate::run::folder::Counts;
use crate::runtime::{Error, Event, Message, Result};
use crate::storage::{Output, if_present};
use identity::{FileEnds, Identity, InputsHasher, leading_inputs};

const FORMAT_VERSION: u64 = 4;
const INTERVAL: Duration = Duration::from_secs(1);
/// A run with very many files saves less often, so that it spends at most this share on saving.
const MAX_SHARE_OF_TIME: f64 = 0.02;

/// Maximum number of invalid rows that are reported one by one.
pub const MAX_INVALID_ROWS_NAMED: usize = 5;
/// Maximum number of notes on how inputs were read, which a folder would repeat for each file.
const MAX_NOTES: usize = 6;

/// A place between two records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub input: usize,
    /// In decoded bytes, or in the rows of a binary format.
    pub offset: u64,
    pub lines: u64,
}

/// How far an output's writer has come.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct WriterPlace {
    /// Where the last chunk ended; `None` before the first that had a row's end in it.
    pub cursor: Option<Cursor>,
    /// Where its rows start, if that was guessed. Lines of that input then count from there.
    pub guessed_start: Option<Cursor>,
    /// The bytes written. An unfinished file of a binary format has no length to go on from.
    pub length: Option<u64>,
}

impl WriterPlace {
    /// Whether it depends on a guess that has yet to be confirmed.
    pub fn is_in_doubt(&self) -> bool {
        self.cursor.is_none() || self.guessed_start.is_some()
    }
}

/// An output that is being written, or that waits for those before it to be settled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OutputProgress {
    pub sections_done: usize,
    /// Whether its cursor is inside the next section, rather than at the end of the last.
    pub is_within_section: bool,
    #[serde(flatten)]
    pub place: WriterPlace,
    pub is_finished: bool,
    pub counts: Counts,
    /// Diagnostics and rejects that wait for their turn, or for their true line numbers.
    pub waiting: Diagnostics,
    pub spool_length: u64,
}

/// The first outputs, which are finished, confirmed and reported.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settled {
    pub outputs: usize,
    /// Their lengths in all.
    pub length: u64,
    /// Where the last of them ended.
    pub cursor: Option<Cursor>,
    pub counts: Counts,
    /// The length of the rejects file with just their rows.
    pub rejects_length: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunProgress {
    pub settled: Settled,
    pub open: BTreeMap<usize, OutputProgress>,
    /// The outputs that were given up, each with the fault of its input. They count as finished.
    pub failed: BTreeMap<usize, Message>,
}

impl RunProgress {
    pub fn counts(&self) -> Counts {
        let mut counts = self.settled.counts.clone();
        self.open.values().for_each(|output| counts.add(&output.counts));
        counts
    }
}

/// Something to tell the user about an input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnostic {
    pub kind: DiagnosticKind,
    /// The number of the input.
    pub input: usize,
    /// `None` if it is about the whole input.
    pub line: Option<Line>,
    pub message: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiagnosticKind {
    InvalidRow,
    /// Checkpoints of format 2 have several other kinds.
    #[serde(other)]
    Note,
}

/// The first few diagnostics of each kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// Keeps `new` and returns it, unless there are enough of its kind.
    pub fn add(&mut self, new: Diagnostic) -> Option<&Diagnostic> {
        let limit = match new.kind {
            DiagnosticKind::InvalidRow => MAX_INVALID_ROWS_NAMED,
            DiagnosticKind::Note => MAX_NOTES,
        };
        if self.0.iter().filter(|old| old.kind == new.kind).count() >= limit {
            return None;
        }
        self.0.push(new);
        self.0.last()
    }
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    format: u64,
    identity: Identity,
    /// For a result for each input: a hash of the inputs that were begun. The others may change.
    begun_inputs: Option<u64>,
    progress: RunProgress,
    /// The working files that will be written on.
    unfinished: BTreeMap<usize, FileEnds>,
    /// `None` without a rejects file, or if that is a stream.
    rejects: Option<FileEnds>,
}

/// Saves and restores the checkpoints of one run.
pub struct Checkpointer<'a> {
    run: &'a Run<'a>,
    outputs: &'a Outputs<'a>,
    pub path: PathBuf,
    identity: Identity,
    /// The inputs to read, unless they are those that the options alone would choose.
    chosen_inputs: Vec<usize>,
    /// For mirrored results, a hash for each input to read, which covers those before it too.
    leading: Vec<u64>,
    hasher: InputsHasher,
    due: Instant,
}

impl<'a> Checkpointer<'a> {
    /// `None` unless the run is from files to files. That is an error if it is to be resumed.
    /// `inputs` are those to read, and `usual_inputs` those that the options alone would choose.
    pub fn new(
        run: &'a Run<'a>,
        outputs: &'a Outputs<'a>,
        inputs: &[usize],
        usual_inputs: &[usize],
    ) -> Result<Option<Self>> {
        let path = match outputs.checkpoint_path() {
            Some(path) if !run.listing.has_pipe => path,
            _ if run.files.resume => {
                return Err(Error::options("a pipe cannot be read or written again")
                    .with_cure("{resume} needs a file as input and a file as output ({output})"));
            }
            _ => return Ok(None),
        };
        let chosen_inputs = if inputs == usual_inputs { Vec::new() } else { inputs.into() };
        let identity = Identity::new(run, &chosen_inputs);
        let mirrored = if outputs.is_mirrored() { inputs } else { &[] };
        let (leading, hasher) = (leading_inputs(run, mirrored), InputsHasher::default());
        let due = Instant::now() + run.files.checkpoint_interval.unwrap_or(INTERVAL);
        Ok(Some(Self { run, outputs, path, identity, chosen_inputs, leading, hasher, due }))
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    /// Sets the time of the next checkpoint, after one that took this long.
    pub fn schedule(&mut self, took: Duration) {
        let usual = INTERVAL.max(took.div_f64(MAX_SHARE_OF_TIME));
        self.due = Instant::now() + self.run.files.checkpoint_interval.unwrap_or(usual);
    }

    pub fn save(&mut self, progress: RunProgress, rejects: Option<&Output>) -> Result<()> {
        if self.identity.content.is_none() && !self.outputs.is_mirrored() {
            self.identity.content =
                self.hasher.advance(self.run, InputsHasher::BYTES_PER_CHECKPOINT);
        }
        let (started, draft) = (Instant::now(), self.path.with_extension(CHECKPOINT_DRAFT));
        let saved = self.describe(progress, rejects).and_then(|checkpoint| {
            fs::write(&draft, serde_json::to_vec(&checkpoint)?)?;
            fs::rename(&draft, &self.path)
        });
        self.schedule(started.elapsed());
        let saved = saved.inspect_err(|_| _ = fs::remove_file(draft));
        saved.map_err(Error::cannot("write the checkpoint", &self.path))
    }

    fn describe(&self, progress: RunProgress, rejects: Option<&Output>) -> io::Result<Checkpoint> {
        let RunProgress { settled, open, .. } = &progress;
        let mut unfinished = BTreeMap::new();
        for (&number, output) in open.iter().filter(|(_, output)| !output.is_finished) {
            let file = self.outputs.working_file(number)?;
            unfinished.insert(number, FileEnds::of(&file, output.place.length.unwrap_or(0))?);
        }
        // The next output's rejects count only if that output can go on.
        let has_later_rows = open.contains_key(&settled.outputs);
        let rejects = rejects.and_then(|output| {
            let length = if has_later_rows { output.length() } else { settled.rejects_length };
            Some(FileEnds::of(&output.working_file()?.file, length))
        });
        let (rejects, begun_inputs) = (rejects.transpose()?, self.begun_inputs(&progress));
        let (format, identity) = (FORMAT_VERSION, self.identity.clone());
        Ok(Checkpoint { format, identity, begun_inputs, progress, unfinished, rejects })
    }

    /// The progress in the checkpoint, if there is one. The rejects are cut back to it.
    pub fn restore(&mut self, rejects: Option<&mut Output>) -> Result<Option<RunProgress>> {
        let text = if_present(fs::read(&self.path)).map_err(Error::cannot("read", &self.path))?;
        let Some(text) = text else { return Ok(None) };
        // A job that always passes `resume` must get over a killed run and new inputs by itself.
        let (problem, may_start_again) = match self.read_same_job(&text) {
            Ok(checkpoint) if self.has_working_files(&checkpoint, rejects.as_deref()) => {
                if let (Some(output), Some(ends)) = (rejects, checkpoint.rejects) {
                    output.cut_to(ends.length)?;
                }
                self.identity.content = checkpoint.identity.content;
                return Ok(Some(checkpoint.progress));
            }
            Ok(_) => {
                let problem = "a working file of the interrupted run is missing or damaged";
                (problem.into(), self.outputs.folder().is_some())
            }
            Err(problem) => (problem, self.outputs.is_mirrored()),
        };
        if !may_start_again {
            return Err(Error::options(format!("cannot resume: {problem}"))
                .with_cure("leave out {resume} to start again"));
        }
        let note = Message::new(format!("the interrupted run starts again: {problem}"));
        self.run.runtime.emit(Event::Note(&note));
        Ok(None)
    }

    fn begun_inputs(&self, progress: &RunProgress) -> Option<u64> {
        let last_open = progress.open.keys().next_back().copied();
        let last_begun = last_open.or(progress.settled.outputs.checked_sub(1))?;
        self.leading.get(last_begun).copied()
    }

    /// Reads a checkpoint, and says what is wrong unless it is one of this job.
    fn read_same_job(&self, text: &[u8]) -> Result<Checkpoint, String> {
        let mut checkpoint = parse(text)?;
        old_formats::upgrade_defaults(&mut checkpoint, &self.identity.settings);
        let earlier = &checkpoint.identity;
        let has_same_inputs = match checkpoint.begun_inputs {
            Some(hash) => self.begun_inputs(&checkpoint.progress) == Some(hash),
            None if checkpoint.format <= 3 => {
                old_formats::hash_inputs(self.run, &self.chosen_inputs) == Some(earlier.inputs)
            }
            None => earlier.has_inputs_of(&self.identity, self.run),
        };
        if !has_same_inputs {
            return Err("the input has changed since the interrupted run".into());
        }
        if let Some(change) = earlier.settings.difference(&self.identity.settings) {
            return Err(format!("the options have changed since the interrupted run ({change})"));
        }
        Ok(checkpoint)
    }

    fn has_working_files(&self, checkpoint: &Checkpoint, rejects: Option<&Output>) -> bool {
        let RunProgress { settled, open, .. } = &checkpoint.progress;
        let file = |number: usize| self.outputs.working_file(number).ok();
        let length = |number: usize| Some(file(number)?.metadata().ok()?.len());
        let is_intact = |(&number, output): (&usize, &OutputProgress)| {
            let spool = self.outputs.spool_path(number).metadata();
            (!output.is_finished || length(number) == output.place.length)
                && spool.map_or(0, |spool| spool.len()) >= output.spool_length
        };
        let can_go_on = |(&number, ends): (&usize, &FileEnds)| {
            file(number).is_some_and(|file| ends.matches(&file))
        };
        let has_rejects = match (rejects.and_then(Output::working_file), checkpoint.rejects) {
            (Some(working), Some(ends)) => ends.matches(&working.file),
            (working, ends) => working.is_none() && ends.is_none(),
        };
        (0..settled.outputs).map(length).sum::<Option<u64>>() == Some(settled.length)
            && open.iter().all(is_intact)
            && checkpoint.unfinished.iter().all(can_go_on)
            && has_rejects
    }
}

fn parse(text: &[u8]) -> Result<Checkpoint, String> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    let parsed = match serde_json::from_slice(text) {
        Ok(Versioned { format: 1 }) => serde_json::from_slice(text).map(old_formats::from_format_1),
        Ok(Versioned { format }) if format > FORMAT_VERSION => {
            return Err(format!("the checkpoint has format {format}, which needs a newer Muster"));
        }
        _ => serde_json::from_slice(text),
    };
    parsed.map_err(|_| "the checkpoint is damaged".into())
}
