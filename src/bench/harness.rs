//! Times a workload in every mode and on every number of threads, in turn, round after round.
//!
//! Taking turns spreads a drift in the machine's speed evenly over all the figures. The library is
//! timed within this process, with its threads started and its tables open, so start-up is in none
//! of the rates.

use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use twox_hash::XxHash3_64;

use super::cpu_share::{CpuUse, cpu_share};
use super::file_job::{NULL_DEVICE, Sink, TimedFileJob};
use super::in_memory::InMemoryJob;
use super::measurement::SweepPoint;
use super::timings::{MIN_ROUNDS, Timings, run_rounds};
use super::{Instance, Machine, Measurement, UserFile, Workload, processes};
use crate::contest::external::ScratchFolder;
use crate::runtime::{Error, Pool, Result};
use crate::{Context, ContextOptions, Event, Format, Observer};

const MAX_ROUNDS: usize = 9;
/// The floor compares quickest runs, which takes this many rounds to be steady.
const FLOOR_ROUNDS: usize = 7;
/// A job that takes over this many times the floor does not need those extra rounds.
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
    /// The runs in memory so far. It starts empty.
    pub cpu_use: Mutex<Vec<CpuUse>>,
}

/// What is timed in each round.
struct Jobs<'a> {
    in_memory: InMemoryJob,
    files: TimedFileJob<'a>,
    with_solutions: Option<TimedFileJob<'a>>,
    /// A search takes so much longer than writing that only one way of writing is timed.
    is_search: bool,
}

impl Harness<'_> {
    pub fn measure_workload(&self, instance: &Instance) -> Result<Measurement> {
        self.begin_stage(&instance.name());
        let folder = self.scratch.fresh_subfolder("input")?;
        let mut files = TimedFileJob {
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
            let mut job = TimedFileJob { max_repeats: 1, ..files.clone() };
            job.options.solution = true;
            job
        });
        let in_memory = instance.in_memory(instance.rows.div_ceil(10))?;
        let jobs = Jobs { in_memory, files, with_solutions, is_search: instance.is_search() };
        self.time_jobs(&jobs, &result, &mut measurement)?;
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
        self.time_jobs(&jobs, &result, &mut measurement)?;
        Ok(measurement)
    }

    /// Solves the input once into `result`, which also builds any missing table.
    fn warm_up(
        &self,
        name: String,
        files: &TimedFileJob<'_>,
        result: &Path,
    ) -> Result<Measurement> {
        let summary =
            files.solve(&self.context_with(self.most_threads()), &files.input, result, None)?;
        let size = |path| fs::metadata(path).map_err(Error::cannot("read", path));
        Ok(Measurement {
            name,
            rows: summary.rows(),
            puzzle: summary.puzzle,
            input_bytes: size(files.input.as_path())?.len(),
            result_bytes: size(result)?.len(),
            checksum: checksum(result).map_err(Error::cannot("read", result))?,
            ..Measurement::default()
        })
    }

    /// Set-up and peak memory are those of a whole process, if Muster is a program of its own.
    /// Inside Python, set-up is timed on a new context, and the memory is not measured.
    fn measure_cold_runs(
        &self,
        instance: &Instance,
        files: &TimedFileJob<'_>,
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
            if let Some(mut command) = command(&one_board, NULL_DEVICE.as_ref()) {
                processes::time(&mut command)?;
            } else {
                let context = Context::with_options(&options)?;
                files.solve(&context, &one_board, NULL_DEVICE.as_ref(), None)?;
            }
            measurement.set_up.add_run(started.elapsed().as_secs_f64());
        }
        Ok(())
    }

    fn time_jobs(
        &self,
        jobs: &Jobs<'_>,
        result: &Path,
        measurement: &mut Measurement,
    ) -> Result<()> {
        let contexts: Vec<_> = self.threads.iter().map(|&count| self.context_with(count)).collect();
        let all_threads = &contexts[contexts.len() - 1];
        measurement.in_memory_rows = jobs.in_memory.rows();
        measurement.sweep = self.empty_sweep(&jobs.in_memory)?;

        let rounds = run_rounds(MAX_ROUNDS, |expected| {
            for (point, context) in measurement.sweep.iter_mut().zip(&contexts) {
                self.time_in_memory(&jobs.in_memory, context, &mut point.in_memory)?;
                if !jobs.is_search {
                    jobs.files.time(context, Sink::Parts, &mut point.into_parts)?;
                }
                jobs.files.time(context, Sink::OneFile, &mut point.into_one_file)?;
            }
            self.finish_round(expected + 1);
            self.time_floor(result, measurement)
        })?;

        let last = measurement.sweep.len() - 1;
        if measurement.times_floor(&measurement.sweep[last]).is_some_and(|times| times < NEAR_FLOOR)
        {
            for _ in rounds..FLOOR_ROUNDS {
                let timings = &mut measurement.sweep[last].into_one_file;
                jobs.files.time(all_threads, Sink::OneFile, timings)?;
                self.time_floor(result, measurement)?;
            }
        }
        // The jobs that appear only in the lines under the table get the fewest rounds.
        for _ in 0..MIN_ROUNDS {
            for (point, context) in measurement.sweep.iter_mut().zip(&contexts) {
                if !jobs.is_search {
                    jobs.files.time(context, Sink::Nowhere, &mut point.output_discarded)?;
                }
            }
            if let Some(job) = &jobs.with_solutions {
                job.time(all_threads, Sink::OneFile, &mut measurement.with_solutions)?;
            }
        }
        Ok(())
    }

    pub(super) fn time_in_memory(
        &self,
        job: &InMemoryJob,
        context: &Context,
        timings: &mut Timings,
    ) -> Result<()> {
        let cpu_use = job.time(context, timings)?;
        self.cpu_use.lock().expect("no panic holds it").extend(cpu_use);
        Ok(())
    }

    /// The share of their cores that the runs in memory have got.
    pub fn cpu_share(&self, machine: &Machine) -> Option<f64> {
        cpu_share(&self.cpu_use.lock().expect("no panic holds it"), machine)
    }

    /// The points to fill. In memory every core gets the same work, so all runs last alike.
    fn empty_sweep(&self, in_memory: &InMemoryJob) -> Result<Vec<SweepPoint>> {
        let passes_per_core = in_memory.passes_in(&self.context_with(1), IN_MEMORY_RUN_SECONDS)?;
        let point = |&threads: &usize| {
            let mut point = SweepPoint { threads, ..SweepPoint::default() };
            if self.effort == Effort::Full {
                point.in_memory.repeats = passes_per_core * self.busy_cores(threads);
            }
            point
        };
        Ok(self.threads.iter().map(point).collect())
    }

    fn time_floor(&self, result: &Path, measurement: &mut Measurement) -> Result<()> {
        let copy = self.scratch.fresh_subfolder("output")?.join("copy");
        // A system without `dd` has no floor.
        measurement
            .floor
            .seconds
            .extend(processes::time(&mut processes::copy_command(result, &copy)));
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
        context.runtime.observer = Arc::new(TableBuildsOnly(Arc::clone(&context.runtime.observer)));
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
struct TableBuildsOnly(Arc<dyn Observer>);

impl Observer for TableBuildsOnly {
    fn event(&self, event: Event<'_>) {
        if matches!(event, Event::Waiting { .. } | Event::WaitEnded) {
            self.0.event(event);
        }
    }
}

/// XXH3 of a file, in hexadecimal.
pub fn checksum(path: &Path) -> io::Result<String> {
    let (mut file, mut hash) =
        (BufReader::with_capacity(1 << 18, File::open(path)?), XxHash3_64::new());
    while let length @ 1.. = file.fill_buf()?.len() {
        hash.write(file.buffer());
        file.consume(length);
    }
    Ok(format!("{:016x}", hash.finish()))
}

/// Checks the first rows of `result` against the reference solver, which this also times.
fn check_against_reference(
    instance: &Instance,
    result: &Path,
    measurement: &mut Measurement,
) -> Result<()> {
    let mut results = csv::Reader::from_path(result).map_err(Error::cannot("read", result))?;
    let started = Instant::now();
    for record in results.deserialize() {
        let (_id, board, moves, _status): (u64, String, Option<u32>, String) =
            record.map_err(Error::cannot("read", result))?;
        instance
            .check(&board, moves)
            .map_err(|error| error.at("a wrong answer; please report this"))?;
        measurement.reference_rows += 1;
        if started.elapsed() >= REFERENCE_TIME {
            break;
        }
    }
    let rate = measurement.reference_rows as f64 / started.elapsed().as_secs_f64();
    measurement.reference_boards_per_second = instance.tier.is_none().then_some(rate);
    Ok(())
}
