//! How far a run has come, stored beside its working files so that another run can go on from there.

mod identity;
mod old_formats;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::progress::RunProgress;
use super::results::{CHECKPOINT_DRAFT, WorkingOutputs, delete_checkpoint};
use crate::run::inputs::Setup;
use crate::runtime::{Error, Event, Message, Result};
use crate::storage::Output;
use crate::storage::paths::shown;
use identity::{FileEnds, Identity, InputsHasher, leading_inputs};

const FORMAT_VERSION: u64 = 4;
const INTERVAL: Duration = Duration::from_secs(1);
/// A run with very many files saves less often, so that it spends at most this share on saving.
const MAX_SHARE_OF_TIME: f64 = 0.02;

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
pub(super) struct Checkpointer<'a> {
    setup: &'a Setup<'a>,
    path: PathBuf,
    identity: Identity,
    /// The inputs to read, unless they are those that the options alone would choose.
    chosen_inputs: Vec<usize>,
    /// For mirrored results, a hash for each input to read, which covers those before it too.
    leading_inputs: Vec<u64>,
    hasher: InputsHasher,
    /// `None` saves about once a second.
    interval: Option<Duration>,
    due: Instant,
}

impl<'a> Checkpointer<'a> {
    /// `None` unless the run is from files to files. That is an error if it is to be resumed.
    /// `inputs` are those to read, and `usual_inputs` those that the options alone would choose.
    pub fn new(
        setup: &'a Setup<'a>,
        results: &WorkingOutputs<'_>,
        inputs: &[usize],
        usual_inputs: &[usize],
    ) -> Result<Option<Self>> {
        let has_only_files = setup.listing.files.iter().all(|file| file.version.is_some());
        let (Some(path), true) = (results.checkpoint_path(), has_only_files) else {
            if setup.files.resume {
                return Err(Error::options("a pipe cannot be read or written again")
                    .with_cure("{resume} needs a file as input and a file as output ({output})"));
            }
            return Ok(None);
        };
        let chosen_inputs = if inputs == usual_inputs { Vec::new() } else { inputs.into() };
        let interval = setup.files.checkpoint_interval;
        Ok(Some(Self {
            setup,
            path,
            identity: Identity::new(setup, &chosen_inputs),
            chosen_inputs,
            leading_inputs: if results.is_mirrored() {
                leading_inputs(setup, inputs)
            } else {
                Vec::new()
            },
            hasher: InputsHasher::default(),
            interval,
            due: Instant::now() + interval.unwrap_or(INTERVAL),
        }))
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// `rejects` has the length of the rejects that go with `progress`.
    pub fn save(
        &mut self,
        progress: RunProgress,
        results: &WorkingOutputs<'_>,
        rejects: Option<(&Output, u64)>,
    ) -> Result<()> {
        if self.identity.content.is_none() && !results.is_mirrored() {
            self.identity.content = self.hasher.advance(self.setup);
        }
        let started = Instant::now();
        let save = || {
            let mut unfinished = BTreeMap::new();
            for (&number, output) in progress.open.iter().filter(|(_, output)| !output.is_finished)
            {
                unfinished.insert(
                    number,
                    FileEnds::of(&results.working_file(number)?, output.length.unwrap_or(0))?,
                );
            }
            let rejects = rejects.and_then(|(output, length)| {
                Some(FileEnds::of(&output.working_file()?.file, length))
            });
            let rejects = rejects.transpose()?;
            let checkpoint = Checkpoint {
                format: FORMAT_VERSION,
                identity: self.identity.clone(),
                begun_inputs: self.begun_inputs(&progress),
                progress,
                unfinished,
                rejects,
            };
            fs::write(
                self.path.with_extension(CHECKPOINT_DRAFT),
                serde_json::to_vec(&checkpoint)?,
            )?;
            fs::rename(self.path.with_extension(CHECKPOINT_DRAFT), &self.path)
        };
        let saved = save();
        let usual_interval = INTERVAL.max(started.elapsed().div_f64(MAX_SHARE_OF_TIME));
        self.due = Instant::now() + self.interval.unwrap_or(usual_interval);
        saved.map_err(|error| {
            let _ = fs::remove_file(self.path.with_extension(CHECKPOINT_DRAFT));
            Error::io(format!("cannot write the checkpoint {}", shown(&self.path)), error)
        })
    }

    /// The progress in the checkpoint, if there is one. The rejects are cut back to it.
    pub fn restore(
        &mut self,
        results: &WorkingOutputs<'_>,
        rejects: Option<&mut Output>,
    ) -> Result<Option<RunProgress>> {
        let text = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text
                .map_err(|error| Error::io(format!("cannot read {}", shown(&self.path)), error))?,
        };
        let refuse = |problem: String| {
            Error::options(format!("cannot resume: {problem}"))
                .with_cure("leave out {resume} to start again")
        };
        let checkpoint = parse(&text).and_then(|mut checkpoint| {
            old_formats::upgrade_defaults(&mut checkpoint, &self.identity.settings);
            self.check_same_job(&checkpoint).map(|()| checkpoint)
        });
        // A job that always passes `resume` must get over a killed run and new inputs by itself.
        let (is_folder, is_mirrored) = (results.folder().is_some(), results.is_mirrored());
        let start_again = |problem: String| {
            self.setup.runtime.emit(Event::Note(&Message::new(format!(
                "the interrupted run starts again: {problem}"
            ))));
            Ok(None)
        };
        let checkpoint = match checkpoint {
            Err(problem) if is_mirrored => return start_again(problem),
            checkpoint => checkpoint.map_err(refuse)?,
        };
        match checkpoint.check_working_files(results, rejects.as_deref()) {
            Err(problem) if is_folder => return start_again(problem),
            checked => checked.map_err(refuse)?,
        }
        if let (Some(output), Some(ends)) = (rejects, checkpoint.rejects) {
            output.cut_to(ends.length)?;
        }
        self.identity.content = checkpoint.identity.content;
        Ok(Some(checkpoint.progress))
    }

    fn begun_inputs(&self, progress: &RunProgress) -> Option<u64> {
        let last_open = progress.open.keys().next_back().copied();
        let last_begun = last_open.or(progress.settled.outputs.checked_sub(1))?;
        self.leading_inputs.get(last_begun).copied()
    }

    fn check_same_job(&self, checkpoint: &Checkpoint) -> Result<(), String> {
        let earlier = &checkpoint.identity;
        let has_same_inputs = match checkpoint.begun_inputs {
            Some(hash) => self.begun_inputs(&checkpoint.progress) == Some(hash),
            None if checkpoint.format <= 3 => {
                old_formats::hash_inputs(self.setup, &self.chosen_inputs) == Some(earlier.inputs)
            }
            None => earlier.has_inputs_of(&self.identity, self.setup),
        };
        if !has_same_inputs {
            return Err("the input has changed since the interrupted run".into());
        }
        earlier.settings.difference(&self.identity.settings).map_or(Ok(()), |difference| {
            Err(format!("the options have changed since the interrupted run ({difference})"))
        })
    }

    pub fn discard(&mut self) {
        delete_checkpoint(&self.path);
        self.due = Instant::now() + self.interval.unwrap_or(INTERVAL);
    }
}

fn parse(text: &[u8]) -> Result<Checkpoint, String> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    let parsed = match serde_json::from_slice(text) {
        Ok(Versioned { format: 1 }) => {
            serde_json::from_slice::<old_formats::Format1>(text).map(Checkpoint::from)
        }
        Ok(Versioned { format }) if format > FORMAT_VERSION => {
            return Err(format!("the checkpoint has format {format}, which needs a newer Muster"));
        }
        _ => serde_json::from_slice(text),
    };
    parsed.map_err(|_| "the checkpoint is damaged".into())
}

impl Checkpoint {
    fn check_working_files(
        &self,
        results: &WorkingOutputs<'_>,
        rejects: Option<&Output>,
    ) -> Result<(), String> {
        let RunProgress { settled, open, .. } = &self.progress;
        let length =
            |number: usize| Some(results.working_file(number).ok()?.metadata().ok()?.len());
        let matches = |file: &fs::File, stored: FileEnds| {
            FileEnds::of(file, stored.length).ok() == Some(stored)
        };
        let has_spool = |number: usize, length: u64| {
            length == 0
                || results.spool_path(number).metadata().is_ok_and(|spool| spool.len() >= length)
        };

        let is_intact = (0..settled.outputs).map(length).sum::<Option<u64>>()
            == Some(settled.length)
            && open.iter().all(|(&number, output)| {
                (!output.is_finished || length(number) == output.length)
                    && has_spool(number, output.spool_length)
            })
            && self.unfinished.iter().all(|(&number, &stored)| {
                results.working_file(number).is_ok_and(|file| matches(&file, stored))
            })
            && match (rejects.and_then(Output::working_file), self.rejects) {
                (Some(working), Some(stored)) => matches(&working.file, stored),
                (working, stored) => working.is_none() && stored.is_none(),
            };
        if is_intact {
            Ok(())
        } else {
            Err("a working file of the interrupted run is missing or damaged".into())
        }
    }
}
