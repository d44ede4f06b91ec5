//! The benchmark. Its harness times a workload in every mode and on every number of threads, in
//! turn, round after round.
//!
//! Taking turns spreads a drift in the machine's speed evenly over all the figures. The library is
//! timed within this process, with its threads started and its tables open, so start-up is in none
//! of the rates.

#![allow(missing_docs, reason = "only the hidden `internals` exports any of it")]

pub mod chart;
pub mod jobs;
mod measurement;
mod report;
pub mod sections;
#[cfg(test)]
mod tests;
mod versus;
mod workload;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::puzzles::TextList;
use crate::run::InputFile;
use crate::runtime::{Error, Event, Message, Observer, Pool, Result};
use crate::storage::shown;
use crate::{Context, ContextOptions, Format, PuzzleChoice, SolveOptions};
pub use jobs::{FileJob, InMemoryJob, NULL_DEVICE, ScratchFolder, Sink};
pub use measurement::{CpuUse, Measurement, SweepPoint, Timings};
pub use report::{BenchReport, Machine, Score, ScoredWorkload};
pub use versus::Versus;
pub use workload::{Instance, Workload};

const MIN_ROUNDS: usize = 3;
const TIME_FOR_ROUNDS: Duration = Duration::from_secs(7);
const MAX_ROUNDS: usize = 9;
/// The floor compares quickest runs, which takes this many rounds to be steady.
const FLOOR_ROUNDS: usize = 7;
/// A job that takes over this many times the floor does not need those extra rounds.
const NEAR_FLOOR: f64 = 10.0;
const IN_MEMORY_RUN_SECONDS: f64 = 0.08;
const SET_UP_RUNS: usize = 5;
/// The most boards of the user's own file that the job in memory solves.
const MAX_BOARDS_IN_MEMORY: usize = 500_000;

/// Raise it with any change to [`SCORE_WORKLOADS`] or to their boards: scores of different
/// versions cannot be compared.
const SCORE_VERSION: u32 = 1;
/// Each workload, and how many of its boards count. None needs tables in the cache.
const SCORE_WORKLOADS: [(Workload, u64); 5] = [
    (Workload::CamelotFew, 65_536),
    (Workload::CamelotMixed, 65_536),
    (Workload::CamelotLarge, 8_192),
    (Workload::AdmiralNear, 65_536),
    (Workload::CamelotSizes, 8_192),
];

pub struct Harness<'a> {
    pub context: &'a Context,
    pub scratch: &'a ScratchFolder,
    /// From fewest to most.
    pub threads: Vec<usize>,
    /// The cores that this process may use.
    pub cores: usize,
    /// Whether boards are repeated until each run is long enough to time well. They are not if the
    /// user chose the number of rows.
    pub repeats_boards: bool,
    /// Of the runs in memory so far.
    pub cpu_use: CpuUse,
}

impl Harness<'_> {
    pub fn measure_workload(&mut self, instance: &Instance) -> Result<Measurement> {
        self.begin_stage(&instance.name());
        let folder = self.scratch.fresh_subfolder("input")?;
        let mut files =
            FileJob::new(self.scratch, folder.join("boards.csv"), instance.solve_options());
        instance.write_csv(instance.rows, &files.input)?;
        let mut measurement = self.warm_up(instance.name(), &files)?;
        (measurement.reference_rows, measurement.reference_boards_per_second) =
            instance.check_results(&self.result_file(&files))?;
        (measurement.set_up, measurement.peak_memory_bytes) = self.cold_runs(instance, &files)?;

        if self.repeats_boards {
            // The inputs of all lengths take twice the room of the longest. Half is left free.
            let bytes_per_repeat = 2 * measurement.input_bytes + measurement.result_bytes;
            files.max_repeats = self.scratch.room / 2 / bytes_per_repeat;
        }
        let in_memory = InMemoryJob::of_workload(instance, instance.rows.div_ceil(10))?;
        self.time_jobs(&in_memory, &files, Some(instance), measurement)
    }

    /// Times the user's own file, where it is.
    pub fn measure_file(&mut self, mut files: FileJob) -> Result<Measurement> {
        let FileJob { input, read, options, .. } = &files;
        let name = shown(input.file_name().map_or(input, Path::new));
        self.begin_stage(&name);
        self.scratch.fresh_subfolder("input")?;
        let context = self.on_threads(1);
        let puzzles = context.puzzles(&options.boards);
        files.format = InputFile::at(input).open(&context.runtime, read, &puzzles)?.layout.format;
        let in_memory = self.first_boards(&name, &files)?;
        let measurement = self.warm_up(name, &files)?;
        self.time_jobs(&in_memory, &files, None, measurement)
    }

    /// `--score` and the full benchmark both call this, so their scores agree.
    pub fn measure_score(&mut self) -> Result<Score> {
        let (rounds, run_seconds) = if self.repeats_boards { (11, 0.08) } else { (3, 0.02) };
        let (single, all) = (self.on_threads(1), self.on_threads(self.most_threads()));
        self.begin_stage("score");

        let (mut jobs, mut workloads) = (Vec::new(), Vec::new());
        for (workload, rows) in SCORE_WORKLOADS {
            let instance = workload.instance(self.context, None, rows)?;
            let job = InMemoryJob::of_workload(&instance, rows)?;
            let (name, checksum) = (instance.name(), job.checksum(&single)?);
            let passes = job.passes_in(&single, run_seconds)?;
            let single_thread = self.timings_in_memory(passes, 1);
            let all_threads = self.timings_in_memory(passes, all.threads());
            workloads.push(ScoredWorkload { name, rows, checksum, single_thread, all_threads });
            jobs.push(job);
        }
        // The workloads take turns, so that a disturbance costs each of them one round at most.
        for _ in 0..rounds {
            for (job, workload) in jobs.iter().zip(&mut workloads) {
                job.time(&single, &mut workload.single_thread, &mut self.cpu_use)?;
                job.time(&all, &mut workload.all_threads, &mut self.cpu_use)?;
            }
            self.finish_round(rounds);
        }
        Ok(Score::new(SCORE_VERSION, all.threads(), workloads))
    }

    /// The job in memory for the user's file, on the canonical forms of its first valid boards.
    fn first_boards(&self, name: &str, files: &FileJob) -> Result<InMemoryJob> {
        let mut job = FileJob { format: Format::Csv, ..files.clone() };
        job.options.canonical = true;
        let result = self.result_file(&job);
        let summary = job.solve(&self.on_threads(self.most_threads()), &result)?;
        let invalid = summary.invalid_rows();
        if invalid == summary.rows() {
            return Err(Error::input(format!("{name} has no valid boards to time")));
        }
        if invalid > 0 {
            let note = format!("{name} has {invalid} invalid row(s), which `muster solve` names");
            self.context.runtime.emit(Event::Note(&Message::new(note)));
        }

        let boards = canonical_boards(&result).map_err(Error::cannot("read", &result))?;
        fs::remove_file(&result).map_err(Error::cannot("delete", &result))?;

        // A canonical board carries its size, unless that is 8x8.
        let mut options = SolveOptions { max_moves: job.options.max_moves, ..Default::default() };
        options.boards.tables = job.options.boards.tables;
        options.boards.puzzle =
            summary.puzzle.parse().map_or(PuzzleChoice::Mixed, PuzzleChoice::Only);
        Ok(InMemoryJob::new(self.context, options, &boards))
    }

    /// Solves the input once into its result file, which also builds any missing table.
    fn warm_up(&self, name: String, files: &FileJob) -> Result<Measurement> {
        let result = self.result_file(files);
        let summary = files.solve(&self.on_threads(self.most_threads()), &result)?;
        let size = |path| fs::metadata(path).map_err(Error::cannot("read", path));
        Ok(Measurement {
            name,
            rows: summary.rows(),
            puzzle: summary.puzzle,
            input_bytes: size(&files.input)?.len(),
            result_bytes: size(&result)?.len(),
            checksum: jobs::checksum(&result).map_err(Error::cannot("read", &result))?,
            ..Measurement::default()
        })
    }

    fn result_file(&self, files: &FileJob) -> PathBuf {
        self.scratch.path().join("input").join(files.result_name())
    }

    /// Set-up and peak memory are those of a whole process, if Muster is a program of its own.
    /// Inside Python, set-up is timed on a new context, and the memory is not measured.
    fn cold_runs(&self, instance: &Instance, files: &FileJob) -> Result<(Timings, Option<u64>)> {
        let input = files.input.with_file_name("one-board.csv");
        let one_board = FileJob { input, ..files.clone() };
        instance.write_csv(1, &one_board.input)?;
        let (program, threads) = (jobs::own_program(), self.most_threads());
        let command = |job: &FileJob, output: &Path| {
            let mut command = Command::new(program.as_ref()?);
            command.arg("solve").arg(&job.input).arg("-o").arg(output).args(instance.flags());
            command.args(["--quiet", "--threads", &threads.to_string()]);
            Some(command)
        };
        let output = self.scratch.fresh_subfolder("output")?.join(files.result_name());
        let whole_file = command(files, &output);
        let peak_memory =
            whole_file.map_or(Ok(None), |mut command| jobs::peak_memory(&mut command))?;
        let kernel = Some(self.context.kernel().into());
        let options = ContextOptions { threads: Some(threads), kernel, cache_dir: None };
        let mut set_up = Timings::default();
        for _ in 0..if instance.tier.is_some() { MIN_ROUNDS } else { SET_UP_RUNS } {
            let started = Instant::now();
            if let Some(mut command) = command(&one_board, NULL_DEVICE.as_ref()) {
                jobs::time(&mut command)?;
            } else {
                one_board.solve(&Context::with_options(&options)?, NULL_DEVICE.as_ref())?;
            }
            set_up.add_run(started.elapsed().as_secs_f64());
        }
        Ok((set_up, peak_memory))
    }

    /// Fills in the sweep. `instance` is `None` for the user's own file.
    fn time_jobs(
        &mut self,
        in_memory: &InMemoryJob,
        files: &FileJob,
        instance: Option<&Instance>,
        mut measurement: Measurement,
    ) -> Result<Measurement> {
        // A search takes so much longer than writing that only one way of writing is timed.
        let is_search = instance.is_some_and(Instance::is_search);
        let contexts: Vec<_> = self.threads.iter().map(|&count| self.on_threads(count)).collect();
        let passes = in_memory.passes_in(&self.on_threads(1), IN_MEMORY_RUN_SECONDS)?;
        measurement.in_memory_rows = in_memory.rows;
        for &threads in &self.threads {
            let mut point = SweepPoint { threads, ..SweepPoint::default() };
            if self.repeats_boards {
                point.in_memory = self.timings_in_memory(passes, threads);
            }
            measurement.sweep.push(point);
        }

        let rounds = run_rounds(MAX_ROUNDS, |expected| {
            for (point, context) in measurement.sweep.iter_mut().zip(&contexts) {
                in_memory.time(context, &mut point.in_memory, &mut self.cpu_use)?;
                if !is_search {
                    files.time(context, Sink::Parts, &mut point.into_parts)?;
                }
                files.time(context, Sink::OneFile, &mut point.into_one_file)?;
            }
            self.finish_round(expected + 1);
            self.time_floor(files, &mut measurement.floor)
        })?;

        let last = contexts.len() - 1;
        let times_floor = measurement.times_floor(&measurement.sweep[last]);
        if times_floor.is_some_and(|times| times < NEAR_FLOOR) {
            for _ in rounds..FLOOR_ROUNDS {
                let timings = &mut measurement.sweep[last].into_one_file;
                files.time(&contexts[last], Sink::OneFile, timings)?;
                self.time_floor(files, &mut measurement.floor)?;
            }
        }
        // The jobs that appear only in the lines under the table get the fewest rounds.
        let mut with_solutions = FileJob { max_repeats: 1, ..files.clone() };
        with_solutions.options.solution = true;
        let workload = instance.map(|instance| instance.workload);
        for _ in 0..MIN_ROUNDS {
            for (point, context) in measurement.sweep.iter_mut().zip(&contexts) {
                if !is_search {
                    files.time(context, Sink::Nowhere, &mut point.output_discarded)?;
                }
            }
            if matches!(workload, Some(Workload::CamelotFew | Workload::AdmiralNear)) {
                let timings = &mut measurement.with_solutions;
                with_solutions.time(&contexts[last], Sink::OneFile, timings)?;
            }
        }
        Ok(measurement)
    }

    /// In memory every core gets the same work, so all runs last alike.
    fn timings_in_memory(&self, passes_per_core: u64, threads: usize) -> Timings {
        Timings { repeats: passes_per_core * threads.min(self.cores) as u64, ..Timings::default() }
    }

    fn time_floor(&self, files: &FileJob, floor: &mut Timings) -> Result<()> {
        let copy = self.scratch.fresh_subfolder("output")?.join("copy");
        // A system without `dd` has no floor.
        floor.seconds.extend(jobs::time(&mut jobs::copy_command(&self.result_file(files), &copy)));
        Ok(())
    }

    pub fn most_threads(&self) -> usize {
        self.threads.last().copied().unwrap_or(1)
    }

    /// The harness's context, with its tables and its cancellation, on a pool of its own.
    fn on_threads(&self, threads: usize) -> Context {
        let mut context = self.context.clone();
        context.runtime.pool = Arc::new(Pool::new(threads));
        context.runtime.observer = Arc::new(TableBuildsOnly(Arc::clone(&context.runtime.observer)));
        context
    }

    fn begin_stage(&self, name: &str) {
        self.context.runtime.emit(Event::Stage { name, work: 0, rows: 0 });
    }

    fn finish_round(&self, rounds: usize) {
        self.context.runtime.emit(Event::Total(rounds as u64));
        self.context.runtime.emit(Event::Advance { work: 1, rows: 0 });
    }
}

/// Shows the user a table build, but not the progress and the notes of each timed run.
struct TableBuildsOnly(Arc<dyn Observer>);

impl Observer for TableBuildsOnly {
    fn event(&self, event: Event<'_>) {
        if matches!(event, Event::Waiting { .. } | Event::WaitEnded) {
            self.0.event(event);
        }
    }
}

/// Runs a round as often as fits in a few seconds, from `MIN_ROUNDS` to `most` times, and returns
/// how often that was. `run` is told how many are expected in all.
pub fn run_rounds<E>(most: usize, mut run: impl FnMut(usize) -> Result<(), E>) -> Result<usize, E> {
    let (mut done, mut expected, started) = (0, MIN_ROUNDS, Instant::now());
    while done < expected {
        run(expected)?;
        done += 1;
        let fitting = TIME_FOR_ROUNDS.div_duration_f64(started.elapsed()) * done as f64;
        expected = (fitting as usize).clamp(MIN_ROUNDS, most);
    }
    Ok(done)
}

/// The first boards in the `canonical` column of a result. That is the last column whatever the
/// input's layout, and is empty for invalid rows.
fn canonical_boards(result: &Path) -> csv::Result<TextList> {
    let rows = csv::ReaderBuilder::new().has_headers(false).from_path(result)?.into_byte_records();
    let cells = rows.map_ok(|row| row.iter().next_back().unwrap_or_default().to_vec());
    let boards = cells.filter_ok(|cell| !cell.is_empty() && !cell.starts_with(b"canonical"));
    boards.take(MAX_BOARDS_IN_MEMORY).collect()
}
