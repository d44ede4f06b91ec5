//! Times `solve` from a file to files, as a call of the library within this process.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::timings::Timings;
use crate::contest::external::ScratchFolder;
use crate::{Context, Error, Files, Format, ReadOptions, Result, SolveOptions, Summary};

pub const NULL_DEVICE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };
/// A quicker run is given a longer input, if the job allows it.
const LEAST_RUN_SECONDS: f64 = 0.05;

/// Where a timed run writes.
#[derive(Clone, Copy)]
pub enum Sink {
    OneFile,
    /// One part for each thread.
    Parts,
    Nowhere,
}

#[derive(Clone)]
pub struct TimedFileJob<'a> {
    pub scratch: &'a ScratchFolder,
    pub input: PathBuf,
    pub read: ReadOptions,
    pub options: SolveOptions,
    /// The format of the results.
    pub format: Format,
    /// How many times the input's rows may be repeated to make a run longer. Above 1, the input
    /// must be a CSV file with a header, in the scratch folder.
    pub max_repeats: u64,
}

impl TimedFileJob<'_> {
    /// Adds one run to `timings`. The first also settles how often the rows are repeated.
    pub fn time(&self, context: &Context, sink: Sink, timings: &mut Timings) -> Result<()> {
        loop {
            let input = self.repeated_input(timings.repeats);
            let input = input.map_err(Error::cannot("repeat the rows of", &self.input))?;
            // This frees the last run's output. Memory that was just freed is the quickest to
            // write to, so every run and every copy starts with the same advantage.
            let folder = self.scratch.fresh_subfolder("output")?;
            let (output, parts) = match sink {
                Sink::OneFile => (folder.join(self.result_name()), None),
                Sink::Parts => (folder.join("parts"), Some(context.threads() as u32)),
                Sink::Nowhere => (NULL_DEVICE.into(), None),
            };
            let started = Instant::now();
            self.solve(context, &input, &output, parts)?;
            let seconds = started.elapsed().as_secs_f64();

            let may_grow = timings.seconds.is_empty() && 2 * timings.repeats <= self.max_repeats;
            if seconds >= LEAST_RUN_SECONDS || !may_grow {
                timings.add_run(seconds);
                return Ok(());
            }
            timings.repeats *= 2;
        }
    }

    pub fn solve(
        &self,
        context: &Context,
        input: &Path,
        output: &Path,
        parts: Option<u32>,
    ) -> Result<Summary> {
        let mut files = Files::new([input], output);
        files.read = self.read.clone();
        files.write.format = Some(self.format);
        files.write.parts = parts;
        crate::solve_files(context, &files, &self.options)
    }

    /// The name of a result file.
    pub fn result_name(&self) -> String {
        format!("results.{}", self.format)
    }

    /// A file with the input's header, and then its rows `repeats` times over.
    fn repeated_input(&self, repeats: u64) -> io::Result<PathBuf> {
        if repeats == 1 {
            return Ok(self.input.clone());
        }
        let path = self.input.with_file_name(format!("boards-times-{repeats}.csv"));
        if !path.exists() {
            let mut file = File::create(&path)?;
            for copy in 0..repeats {
                let (mut input, mut header) =
                    (BufReader::new(File::open(&self.input)?), Vec::new());
                input.read_until(b'\n', &mut header)?;
                if copy == 0 {
                    file.write_all(&header)?;
                }
                io::copy(&mut input, &mut file)?;
            }
        }
        Ok(path)
    }
}
