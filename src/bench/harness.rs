//! Times one workload: `muster solve` and `dd` as whole processes, in turn, round after round.

use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::Serialize;

use super::samples::Samples;
use super::{Instance, Workload};
use crate::batch::{Monitor, Output};
use crate::corpus::{Columns, Part, Table};
use crate::puzzle::{MoveLimit, Query, TextList};

const ROUNDS: std::ops::RangeInclusive<usize> = 3..=9;
/// As many rounds are run as fit in this time, within those bounds.
const TIME_FOR_ROUNDS: Duration = Duration::from_secs(10);
const REFERENCE_TIME: Duration = Duration::from_millis(300);
const NOWHERE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

#[derive(Default, Serialize)]
pub struct Measurement {
    pub name: String,
    pub rows: u64,
    pub input_bytes: u64,
    pub result_bytes: u64,
    /// XXH3 of the result file.
    pub checksum: String,
    /// How many rows the reference solver confirmed, and its rate on one thread.
    pub reference_rows: u64,
    pub reference_boards_per_second: Option<f64>,
    /// On the most threads, where the system tells.
    pub peak_memory_bytes: Option<u64>,
    /// A whole process that solves one board.
    pub set_up: Samples,
    /// `dd` copying the result file.
    pub floor: Samples,
    /// With `--solution`, on the most threads.
    pub with_solutions: Samples,
    /// How many of the rows are solved from memory for `solving_alone`.
    pub solving_alone_rows: u64,
    pub sweep: Vec<Point>,
}

#[derive(Default, Serialize)]
pub struct Point {
    pub threads: usize,
    /// File to file.
    pub end_to_end: Samples,
    /// File to nowhere. Searches, whose output takes no time to speak of, do without.
    pub output_discarded: Samples,
    /// Board text to answer.
    pub solving_alone: Samples,
}

impl Point {
    /// The timings that speed-up is worked out from.
    pub fn unhindered(&self) -> &Samples {
        if self.output_discarded.0.is_empty() { &self.end_to_end } else { &self.output_discarded }
    }
}

pub struct Harness<'a> {
    pub folder: &'a Path,
    /// From fewest to most.
    pub threads: &'a [usize],
    pub monitor: &'a dyn Monitor,
}

impl Harness<'_> {
    pub fn measure(&self, instance: &Instance) -> Result<Measurement> {
        let [input, single, result, copy, solutions] =
            ["boards.csv", "one.csv", "results.csv", "copy.csv", "solutions.csv"]
                .map(|name| self.folder.join(name));
        let solve = |input: &Path, output: &Path, threads: usize| -> Result<Command> {
            let mut command = Command::new(std::env::current_exe()?);
            command
                .arg("solve")
                .arg(input)
                .arg("-o")
                .arg(output)
                .args(["--quiet", &format!("--threads={threads}")])
                .args(instance.flags());
            Ok(command)
        };
        let most_threads = self.threads.last().copied().unwrap_or(1);
        let mut measurement =
            Measurement { name: instance.name(), rows: instance.rows, ..Measurement::default() };
        self.write_boards(instance, 1, &single)?;
        measurement.input_bytes = self.write_boards(instance, instance.rows, &input)?;

        // The warm-up also builds any missing table, and brings the tables into memory.
        measurement.peak_memory_bytes = peak_memory(solve(&input, &result, most_threads)?)?;
        inspect(instance, &result, &mut measurement)?;
        let _ = time(dd(&result, &copy));

        let is_search = instance.tier.is_some();
        measurement.solving_alone_rows = instance.rows.div_ceil(10);
        let chunks = in_memory(
            instance,
            measurement.solving_alone_rows,
            if is_search { 256 } else { 2048 },
        )?;
        let pools = self
            .threads
            .iter()
            .map(|&threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build())
            .collect::<Result<Vec<_>, _>>()?;
        pools.last().map(|pool| pool.install(|| time_solving(instance, &chunks))).transpose()?;
        measurement.sweep =
            self.threads.iter().map(|&threads| Point { threads, ..Point::default() }).collect();

        let started = Instant::now();
        self.monitor.begin(0, 0);
        for round in 1..=*ROUNDS.end() {
            for (point, pool) in measurement.sweep.iter_mut().zip(&pools) {
                point.solving_alone.0.push(pool.install(|| time_solving(instance, &chunks))?);
                if !is_search {
                    point.output_discarded.0.push(time(solve(
                        &input,
                        Path::new(NOWHERE),
                        point.threads,
                    )?)?);
                }
                fs::remove_file(&result)?;
                point.end_to_end.0.push(time(solve(&input, &result, point.threads)?)?);
            }
            // Like Muster, dd writes to memory that has just been freed, which is the quickest kind.
            let _ = fs::remove_file(&copy);
            measurement.floor.0.extend(time(dd(&result, &copy)).ok());
            if matches!(instance.workload, Workload::CamelotFew | Workload::AdmiralNear) {
                let _ = fs::remove_file(&solutions);
                let mut command = solve(&input, &solutions, most_threads)?;
                command.arg("--solution");
                measurement.with_solutions.0.push(time(command)?);
            }
            measurement.set_up.0.push(time(solve(&single, Path::new(NOWHERE), most_threads)?)?);
            let fitting = TIME_FOR_ROUNDS.div_duration_f64(started.elapsed()) * round as f64;
            let rounds = (fitting as usize).clamp(*ROUNDS.start(), *ROUNDS.end());
            self.monitor.expect(rounds as u64);
            self.monitor.advance(1, 0);
            if round >= rounds {
                break;
            }
        }
        let _ = [input, result, copy, solutions].map(fs::remove_file);
        Ok(measurement)
    }

    /// Writes `id,board` and returns the file's length.
    fn write_boards(&self, instance: &Instance, rows: u64, path: &Path) -> Result<u64> {
        let (puzzle, columns, format) = (instance.puzzle(), Columns::default(), Default::default());
        let mut parts = [Part::new(Output::create(Some(path))?)];
        Table {
            puzzle,
            boards: instance,
            monitor: self.monitor,
            columns,
            format,
            splits: None,
            rows_per_chunk: 4096,
        }
        .write(0..rows, &mut parts)?;
        let [Part { output, .. }] = parts;
        let length = output.length;
        output.finish().map(|()| length)
    }
}

fn dd(from: &Path, to: &Path) -> Command {
    let operand = |key: &str, path: &Path| OsString::from_iter([key.as_ref(), path.as_os_str()]);
    let mut command = Command::new("dd");
    command
        .args([operand("if=", from), operand("of=", to), "bs=256k".into()])
        .stderr(Stdio::null());
    command
}

fn time(mut command: Command) -> Result<f64> {
    let started = Instant::now();
    let status = command.status()?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(started.elapsed().as_secs_f64())
}

/// Runs `command`, and reads its high-water mark of memory for as long as it lives.
fn peak_memory(mut command: Command) -> Result<Option<u64>> {
    let (mut child, mut peak) = (command.spawn()?, None);
    let report = PathBuf::from(format!("/proc/{}/status", child.id()));
    loop {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{command:?} failed ({status})");
            return Ok(peak);
        }
        let text = fs::read_to_string(&report).unwrap_or_default();
        let kibibytes = text.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok()
        });
        peak = kibibytes.map(|kibibytes| kibibytes << 10).or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Hashes the result file, and holds its first rows to the reference solver, which that times too.
fn inspect(instance: &Instance, result: &Path, measurement: &mut Measurement) -> Result<()> {
    let (mut file, mut hash) = (
        BufReader::with_capacity(1 << 18, fs::File::open(result)?),
        xxhash_rust::xxh3::Xxh3::new(),
    );
    while let length @ 1.. = file.fill_buf()?.len() {
        hash.update(file.buffer());
        file.consume(length);
        measurement.result_bytes += length as u64;
    }
    measurement.checksum = format!("{:016x}", hash.digest());

    let (mut results, started) = (csv::Reader::from_path(result)?, Instant::now());
    for record in results.records().take_while(|_| started.elapsed() < REFERENCE_TIME) {
        let record = record?;
        instance
            .check(record[1].as_bytes(), record[2].parse().ok())
            .context("a wrong answer; please report this")?;
        measurement.reference_rows += 1;
    }
    measurement.reference_boards_per_second = instance
        .tier
        .is_none()
        .then(|| measurement.reference_rows as f64 / started.elapsed().as_secs_f64());
    Ok(())
}

fn in_memory(instance: &Instance, rows: u64, chunk: u64) -> Result<Vec<TextList>> {
    (0..rows.div_ceil(chunk))
        .into_par_iter()
        .map(|index| instance.boards(index * chunk..rows.min((index + 1) * chunk)))
        .collect()
}

fn time_solving(instance: &Instance, chunks: &[TextList]) -> Result<f64> {
    let (puzzle, ask, started) =
        (instance.puzzle(), Query::moves(MoveLimit::AtMost(instance.limit())), Instant::now());
    chunks
        .par_iter()
        .with_max_len(8)
        .try_for_each(|chunk| puzzle.solve(&chunk.to_slices(), ask).map(drop))?;
    Ok(started.elapsed().as_secs_f64())
}
