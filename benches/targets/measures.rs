//! How each kind of figure is measured. Every run is a whole process, from file to file in memory.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use muster::internals::{self, Timings, Workload};

use crate::lab::{self, Lab, MUSTER, required};

pub const ROUNDS: usize = 11;

pub struct Figure {
    pub value: f64,
    /// What it was worked out from.
    pub basis: String,
}

pub fn ratio(numerator: f64, denominator: f64) -> Figure {
    let basis = format!("{:.0} ms / {:.0} ms", 1e3 * numerator, 1e3 * denominator);
    Figure { value: numerator / denominator, basis }
}

/// The quickest time of the first command, divided by that of the second.
pub fn time_ratio(lab: &Lab, first: Command, second: Command) -> Result<Figure> {
    lab.race([first, second]).map(|[first, second]| ratio(first, second))
}

/// The quickest run on a clean file, divided by the quickest copy of its result.
pub fn times_floor(lab: &Lab) -> Result<Figure> {
    let mut job = lab.command(MUSTER, "solve @camelot-few.csv -o out.csv")?;
    lab.time(&mut job)?;
    let result = lab.input_path("result");
    fs::rename(lab.output("out.csv"), &result)?;
    time_ratio(lab, job, internals::copy_command(&result, &lab.output("copy")))
}

pub fn speed_up(lab: &Lab, workload: &str) -> Result<Figure> {
    let on = |threads| {
        lab.command(MUSTER, &format!("solve @{workload}.csv -o /dev/null --threads {threads}"))
    };
    time_ratio(lab, on(1)?, on(2)?)
}

/// `amount`, in millions, for each second of the quickest run.
pub fn millions_a_second(lab: &Lab, amount: u64, line: &str) -> Result<Figure> {
    let [seconds] = lab.race([lab.command(MUSTER, line)?])?;
    let millions = amount as f64 / 1e6;
    Ok(Figure {
        value: millions / seconds,
        basis: format!("{millions:.0}M in {:.0} ms", 1e3 * seconds),
    })
}

pub fn best_moves_rate(lab: &Lab, workload: &str) -> Result<Figure> {
    let line = format!("solve @{workload}.csv --best-moves -o out.csv");
    millions_a_second(lab, lab.scaled(workload.parse::<Workload>()?.usual_rows(None)), &line)
}

/// `verify` succeeds only if it finds the correct answer in every reply.
pub fn extraction_rate(lab: &Lab) -> Result<Figure> {
    let bytes = lab.input("camelot-few.replies.jsonl")?.metadata()?.len();
    millions_a_second(lab, bytes, "verify @camelot-few.replies.jsonl --extract -o out.jsonl")
}

/// The median of `seconds`, in milliseconds.
fn median_milliseconds(seconds: Vec<f64>) -> Figure {
    let slowest = 1e3 * seconds.iter().copied().fold(0.0, f64::max);
    let basis = format!("median of {}; slowest {slowest:.2}", seconds.len());
    let median = Timings { seconds, repeats: 1 }.median();
    Figure { value: 1e3 * median.unwrap_or(f64::NAN), basis }
}

pub fn one_board(lab: &Lab, workload: &str) -> Result<Figure> {
    let mut command = lab.command(MUSTER, &format!("solve @{workload}.one.csv -o out.csv"))?;
    (0..100).map(|_| lab.time(&mut command)).collect::<Result<_>>().map(median_milliseconds)
}

/// From writing a board to reading its answer, for each board after the first.
pub fn line_latency(lab: &Lab, subcommand: &str) -> Result<Figure> {
    let rows = lab::rows(&lab.input("camelot-few.csv")?)?;
    lab.clear_outputs()?;
    let mut command = lab.command(MUSTER, &format!("{subcommand} --line-buffered"))?;
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut questions, answers) =
        child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let (mut answers, mut seconds) = (BufReader::new(answers).lines(), Vec::new());
    for row in rows.take(2001) {
        let question = format!("{}\n", row?.rsplit(',').next().unwrap_or_default());
        let started = Instant::now();
        questions.write_all(question.as_bytes())?;
        // `solve` prints a header before its first answer.
        while answers.next().context("it gave no answer")??.contains("status") {}
        seconds.push(started.elapsed().as_secs_f64());
    }
    drop(questions);
    ensure!(child.wait()?.success(), "it failed at the end");
    Ok(median_milliseconds(seconds.split_off(1)))
}

pub fn peak_memory(lab: &Lab, line: &str) -> Result<Figure> {
    let mut command = lab.command(MUSTER, line)?;
    lab.clear_outputs()?;
    let bytes = internals::peak_memory(&mut command)?.context("the system did not tell")?;
    Ok(Figure { value: bytes as f64 / f64::from(1 << 20), basis: "resident".into() })
}

/// While a run on two threads is serial, one core is idle. So the serial time is twice the wall
/// time less the CPU time, and its share of all the work is that divided by the CPU time.
/// The file is a long one, so that the few milliseconds of start-up do not count as a share.
pub fn serial_share(lab: &Lab) -> Result<Figure> {
    let (wall, cpu) =
        wall_and_cpu_seconds(lab, "solve @camelot-few.tenfold.csv --parts 2 -o out/")?;
    let basis = format!("{wall:.2} s of wall time, {cpu:.2} s of CPU time");
    Ok(Figure { value: 100.0 * (2.0 * wall - cpu) / cpu, basis })
}

/// The percentage of two cores that a run keeps busy.
pub fn cpu_share(lab: &Lab, line: &str) -> Result<Figure> {
    let (wall, cpu) = wall_and_cpu_seconds(lab, line)?;
    let basis = format!("{wall:.2} s of wall time, {cpu:.2} s of CPU time");
    Ok(Figure { value: 100.0 * cpu / (2.0 * wall), basis })
}

fn wall_and_cpu_seconds(lab: &Lab, line: &str) -> Result<(f64, f64)> {
    let mut command = lab.command(MUSTER, line)?;
    let mut runs = Vec::new();
    for _ in 0..ROUNDS {
        let cpu_before = children_cpu_seconds()?;
        runs.push((lab.time(&mut command)?, children_cpu_seconds()? - cpu_before));
    }
    // A run that the machine held up looks serial, so only the quicker half count. They are summed,
    // since CPU time comes in hundredths of a second.
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (walls, cpus): (Vec<f64>, Vec<f64>) = runs.into_iter().take(ROUNDS / 2).unzip();
    Ok((walls.iter().sum(), cpus.iter().sum()))
}

/// The user and system time of the children that have ended.
fn children_cpu_seconds() -> Result<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat")?;
    // They are the 14th and 15th fields after the program's name, which may hold spaces.
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks = fields.skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    Ok(ticks / TICKS_PER_SECOND)
}

/// Threads that sleep in slowed reads and writes need no core, so two cores can show how well the
/// I/O of sixteen threads overlaps.
pub fn slow_io_speed_up(lab: &Lab) -> Result<Figure> {
    let wrapper = required("MUSTER_SLOW_IO")?;
    // Muster's own clock leaves out the wrapper's start-up.
    let seconds = |flags: &str| {
        let mut command = Command::new(&wrapper);
        let line = format!("solve @camelot-few.csv --summary summary.json {flags}");
        lab.add_arguments(command.arg(MUSTER), &line)?;
        lab.time(&mut command)?;
        let summary: serde_json::Value =
            serde_json::from_slice(&fs::read(lab.output("summary.json"))?)?;
        summary["seconds"].as_f64().context("the summary has no seconds")
    };
    let mut parts = f64::INFINITY;
    for _ in 0..3 {
        parts = parts.min(seconds("--threads 16 --parts 16 -o out/")?);
    }
    Ok(ratio(seconds("--threads 1 -o out.csv")?, parts))
}
