//! Times a workload in every mode and on every number of threads, in turn, round after round.
//!
//! Taking turns spreads a drift in the machine's speed evenly over all the figures. The library is
//! timed within this process, with its threads started and its tables open, so start-up is in none
//! of the rates.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use xxhash_rust::xxh3::Xxh3;

use super::file_job::{FileJob, NULL_DEVICE, Target};
use super::in_memory::InMemory;
use super::measurement::Point;
use super::{Instance, Measurement, ScratchFolder, UserFile, Workload, processes};
use crate::runtime::Pool;
use crate::{Context, ContextOptions, Event, Format, Observer};

const MIN_ROUNDS: usize = 3;
const MAX_ROUNDS: usize = 9;
/// As many rounds are run as fit in this time, within those bounds.
const TIME_FOR_ROUNDS: Duration = Duration::from_secs(7);
/// The floor compares quickest runs, which takes this many rounds to be steady.
const FLOOR_ROUNDS: usize = 7;
/// A job that takes more copies' time than this is too far from the floor to need those rounds.
const NEAR_FLOOR: f64 = 10.0;
const IN_MEMORY_RUN_SECONDS: f64 = 0.08;
const REFERENCE_TIME: Duration = Duration::from_millis(300);
const SET_UP_RUNS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Boards are repeated until each run is long enough to time well.
    Full,
    /// The user chose the number of rows, and each run goes over them once.
    AsGiven,
}

pub struct Harness<'a> {
    pub context: &'a Context,
    pub scratch: &'a ScratchFolder,
    /// From fewest to most.
    pub threads: &'a [usize],
    /// The cores that this process may use.
    pub cores: usize,
    pub effort: Effort,
}

/// What is timed in each round.
struct Jobs<'a> {
    in_memory: InMemory,
    files: FileJob<'a>,
    with_solutions: Option<FileJob<'a>>,
    /// A search takes so much longer than writing that only one way of writing is timed.
    is_search: bool,
}

impl Harness<'_> {
    pub fn measure_workload(&self, instance: &Instance) -> Result<Measurement> {
        self.begin_stage(&instance.name());
        let folder = self.scratch.fresh_subfolder("input")?;
        let mut files = FileJob {
            scratch: self.scratch,
            input: folder.join("boards.csv"),
            read: Default::default(),
            options: instance.solve_options(),
            format: Format::Csv,
            max_repeats: 1,
        };
        instance.write_csv(instance.rows, &files.input)?;
        let result = folder.join(files.result_name());
        let mut measurement = self.warm_up(instance.name(), &files, &result)?;
        check_against_reference(instance, &result, &mut measurement)?;
        self.measure_cold_runs(instance, &files, &mut measurement)?;

        if self.effort == Effort::Full {
            // The inputs of all lengths take twice the room of the longest. Half is left free.
            let bytes_per_repeat = 2 * measurement.input_bytes + measurement.result_bytes;
            files.max_repeats = self.scratch.room / 2 / bytes_per_repeat;
        }
        let has_solutions =
            matches!(instance.workload, Workload::CamelotFew | Workload::AdmiralNear);
        let with_solutions = has_solutions.then(|| {
            let mut job = FileJob { max_repeats: 1, ..files.clone() };
            job.options.solution = true;
            job
        });
        let in_memory = instance.in_memory(instance.rows.div_ceil(10))?;
        let jobs = Jobs { in_memory, files, with_solutions, is_search: instance.is_search() };
        self.run_rounds(&jobs, &result, &mut measurement)?;
        Ok(measurement)
    }

    /// Times the user's own file, where it is.
    pub fn measure_file(&self, input: &UserFile<'_>) -> Result<Measurement> {
        self.begin_stage(&input.name());
        let folder = self.scratch.fresh_subfolder("input")?;
        let context = self.context_with(self.most_threads());
        let files = input.job(&context, self.scratch)?;
        let in_memory = input.first_boards(self.context, &context, &files, &folder)?;
        let result = folder.join(files.result_name());
        let mut measurement = self.warm_up(input.name(), &files, &result)?;
        let jobs = Jobs { in_memory, files, with_solutions: None, is_search: false };
        self.run_rounds(&jobs, &result, &mut measurement)?;
        Ok(measurement)
    }

    /// Solves the input once into `result`, which also builds any missing table.
    fn warm_up(&self, name: String, files: &FileJob<'_>, result: &Path) -> Result<Measurement> {
        let summary =
            files.solve(&self.context_with(self.most_threads()), &files.input, result, None)?;
        Ok(Measurement {
            name,
            rows: summary.rows(),
            puzzle: summary.puzzle,
            input_bytes: fs::metadata(&files.input)?.len(),
            result_bytes: fs::metadata(result)?.len(),
            checksum: checksum(result)?,
            ..Measurement::default()
        })
    }

    /// Set-up and peak memory are those of a whole process, if Muster is a program of its own.
    /// Inside Python, set-up is timed on a new context, and the memory is not measured.
    fn measure_cold_runs(
        &self,
        instance: &Instance,
        files: &FileJob<'_>,
        measurement: &mut Measurement,
    ) -> Result<()> {
        let one_board = files.input.with_file_name("one-board.csv");
        instance.write_csv(1, &one_board)?;
        let program = processes::own_program();
        let command = |input: &Path, output: &Path| {
            let mut command = Command::new(program.as_ref()?);
            command.arg("solve").arg(input).arg("-o").arg(output).args(instance.flags());
            command.args(["--quiet", "--threads", &self.most_threads().to_string()]);
            Some(command)
        };
        let output = self.scratch.fresh_subfolder("output")?.join(files.result_name());
        if let Some(mut command) = command(&files.input, &output) {
            measurement.peak_memory_bytes = processes::peak_memory(&mut command)?;
        }
        let options = ContextOptions {
            threads: Some(self.most_threads()),
            kernel: Some(self.context.kernel().into()),
            ..ContextOptions::default()
        };
        for _ in 0..if instance.tier.is_some() { MIN_ROUNDS } else { SET_UP_RUNS } {
            let started = Instant::now();
            match command(&one_board, NULL_DEVICE.as_ref()) {
                Some(mut command) => _ = processes::time(&mut command)?,
                None => {
                    _ = files.solve(
                        &Context::with_options(&options)?,
                        &one_board,
                        NULL_DEVICE.as_ref(),
                        None,
                    )?
                }
            }
            measurement.set_up.add_run(started.elapsed().as_secs_f64());
        }
        Ok(())
    }

    fn run_rounds(
        &self,
        jobs: &Jobs<'_>,
        result: &Path,
        measurement: &mut Measurement,
    ) -> Result<()> {
        let contexts: Vec<_> = self.threads.iter().map(|&count| self.context_with(count)).collect();
        let fullest = &contexts[contexts.len() - 1];
        measurement.solving_alone_rows = jobs.in_memory.rows();
        measurement.sweep = self.empty_sweep(&jobs.in_memory)?;

        let (mut round, mut rounds, started) = (0, MIN_ROUNDS, Instant::now());
        while round < rounds {
            for (point, context) in measurement.sweep.iter_mut().zip(&contexts) {
                jobs.in_memory.time(context, &mut point.solving_alone)?;
                if !jobs.is_search {
                    jobs.files.time(context, Target::Parts, &mut point.into_parts)?;
                }
                jobs.files.time(context, Target::OneFile, &mut point.end_to_end)?;
            }
            self.time_floor(result, measurement)?;
            round += 1;
            let fitting = TIME_FOR_ROUNDS.div_duration_f64(started.elapsed()) * round as f64;
            rounds = (fitting as usize).clamp(MIN_ROUNDS, MAX_ROUNDS);
            self.finish_round(rounds + 1);
        }

        let last = measurement.sweep.len() - 1;
        if measurement.times_floor(&measurement.sweep[last]).is_some_and(|times| times < NEAR_FLOOR)
        {
            for _ in round..FLOOR_ROUNDS {
                jobs.files.time(
                    fullest,
                    Target::OneFile,
                    &mut measurement.sweep[last].end_to_end,
                )?;
                self.time_floor(result, measurement)?;
            }
        }
        // The jobs that are only footnotes to the table get the fewest rounds.
        for _ in 0..MIN_ROUNDS {
            for (point, context) in measurement.sweep.iter_mut().zip(&contexts) {
                if !jobs.is_search {
                    jobs.files.time(context, Target::Nowhere, &mut point.output_discarded)?;
                }
            }
            if let Some(job) = &jobs.with_solutions {
                job.time(fullest, Target::OneFile, &mut measurement.with_solutions)?;
            }
        }
        Ok(())
    }

    /// The points to fill. In memory every core gets the same work, so all runs last alike.
    fn empty_sweep(&self, in_memory: &InMemory) -> Result<Vec<Point>> {
        let passes_per_core = in_memory.passes_in(&self.context_with(1), IN_MEMORY_RUN_SECONDS)?;
        let point = |&threads: &usize| {
            let mut point = Point { threads, ..Point::default() };
            if self.effort == Effort::Full {
                point.solving_alone.repeats = passes_per_core * self.busy_cores(threads);
            }
            point
        };
        Ok(self.threads.iter().map(point).collect())
    }

    fn time_floor(&self, result: &Path, measurement: &mut Measurement) -> Result<()> {
        let copy = self.scratch.fresh_subfolder("output")?.join("copy");
        measurement.floor.seconds.extend(processes::time_copy(result, &copy));
        Ok(())
    }

    pub fn most_threads(&self) -> usize {
        self.threads.last().copied().unwrap_or(1)
    }

    pub(super) fn busy_cores(&self, threads: usize) -> u64 {
        threads.min(self.cores) as u64
    }

    /// The harness's context, with its tables and its cancellation, on a pool of its own.
    pub(super) fn context_with(&self, threads: usize) -> Context {
        let mut context = self.context.clone();
        context.runtime.pool = Arc::new(Pool::new(threads));
        context.runtime.observer = Arc::new(WaitsOnly(Arc::clone(&context.runtime.observer)));
        context
    }

    pub(super) fn begin_stage(&self, name: &str) {
        self.context.runtime.emit(Event::Stage { name, work: 0, rows: 0 });
    }

    pub(super) fn finish_round(&self, rounds: usize) {
        self.context.runtime.emit(Event::Total(rounds as u64));
        self.context.runtime.emit(Event::Advance { work: 1, rows: 0 });
    }
}

/// Shows the user a table build, but not the progress and the notes of each timed run.
struct WaitsOnly(Arc<dyn Observer>);

impl Observer for WaitsOnly {
    fn event(&self, event: Event<'_>) {
        if matches!(event, Event::Waiting { .. } | Event::WaitEnded) {
            self.0.event(event);
        }
    }
}

/// XXH3 of a file, in hexadecimal.
pub fn checksum(path: &Path) -> io::Result<String> {
    let (mut file, mut hash) = (BufReader::with_capacity(1 << 18, File::open(path)?), Xxh3::new());
    while let length @ 1.. = file.fill_buf()?.len() {
        hash.update(file.buffer());
        file.consume(length);
    }
    Ok(format!("{:016x}", hash.digest()))
}

/// Holds the first rows of `result` to the reference solver, which this also times.
fn check_against_reference(
    instance: &Instance,
    result: &Path,
    measurement: &mut Measurement,
) -> Result<()> {
    let mut results = csv::Reader::from_path(result)?;
    let started = Instant::now();
    for record in results.deserialize() {
        let (_id, board, moves, _status): (u64, String, Option<u32>, String) = record?;
        instance.check(&board, moves).context("a wrong answer; please report this")?;
        measurement.reference_rows += 1;
        if started.elapsed() >= REFERENCE_TIME {
            break;
        }
    }
    let rate = measurement.reference_rows as f64 / started.elapsed().as_secs_f64();
    measurement.reference_boards_per_second = instance.tier.is_none().then_some(rate);
    Ok(())
}
