//! The sections of the report that people read, each added as soon as it is measured.

use indicatif::{DecimalBytes, HumanBytes, HumanCount};
use itertools::Itertools;

use super::measurement::{Estimate, Measurement, Mode, SweepPoint, Timings};
use super::report::{BenchReport, Score};
use crate::report::document::{Document, TextTable};
use crate::report::{abbreviate, counted, milliseconds};

/// Stands in a cell whose job was not run.
pub const MISSING: &str = "-";

const LEGEND: [&str; 8] = [
    "in memory: from board text to answer, with no files.",
    "into parts: from a file to one result file for each thread, as with --parts.",
    "into one file: from a file to a single result file, which has one writer.",
    "boards/s: the median of the rounds. Half of the rounds were within ± of it.",
    "speed-up: boards/s divided by the first row's boards/s in the same column.",
    "limit: what holds that column back on the most threads.",
    "floor: the time that dd takes to copy the result file.",
    "checksum: of the result file. Runs with the same checksum did the same work.",
];

/// The machine, the build, and how to read the tables.
pub fn introduction(report: &BenchReport) -> Document {
    let (machine, mut document) = (&report.machine, Document::default());
    document.heading(&machine.build());
    document.note(&machine.hardware());
    document.note(&machine.operating_system.iter().chain(&report.date).join(", "));
    document.heading("How to read the tables");
    LEGEND.into_iter().for_each(|line| document.note(line));
    document
}

/// One workload's table, and the lines under it.
pub fn add_workload(document: &mut Document, measurement: &Measurement) {
    let Measurement { name, checksum, .. } = measurement;
    let (rows, bytes) = (HumanCount(measurement.rows), DecimalBytes(measurement.input_bytes));
    document.heading(&format!("{name}: {rows} boards, {bytes}, checksum {checksum}"));
    document.table(&sweep_table(measurement));
    let Some(point) = measurement.sweep.last() else { return };
    let lines = [
        other_jobs_line(measurement, point),
        floor_line(measurement, point),
        costs_line(measurement),
        reference_line(measurement),
    ];
    lines.iter().flatten().for_each(|line| document.note(line));
}

pub fn add_notes(document: &mut Document, notes: &[String]) {
    if !notes.is_empty() {
        document.heading("Notes");
        notes.iter().for_each(|note| document.note(note));
    }
}

/// The share of the CPU, and the score.
pub fn add_conclusion(document: &mut Document, report: &BenchReport) {
    if let Some(share) = report.cpu_share {
        document.heading(&format!("CPU share: {:.0}%", 100.0 * share));
        document.note(report.busy_note().as_deref().unwrap_or("Muster had its cores to itself"));
    }
    if let Some(score) = &report.score {
        add_score(document, score);
    }
}

fn add_score(document: &mut Document, score: &Score) {
    let rates = &["boards/s", "±"];
    let mut table =
        TextTable::new(&[("", &["workload"]), ("one thread", rates), ("all threads", rates)]);
    for part in &score.workloads {
        let mut row = vec![part.name.clone()];
        row.extend(rate_cells(part.single_thread.rate(part.rows)));
        row.extend(rate_cells(part.all_threads.rate(part.rows)));
        table.rows.push(row);
    }
    let meaning = "the geometric mean of these rates in memory, in thousands";
    document.heading(&format!("Score, version {}: {meaning}", score.version));
    document.table(&table);
    let [single, all] = score.estimates().map(|score| {
        format!("{} {}", HumanCount(score.value.round() as u64), score.plus_or_minus())
    });
    document.note(&format!("single-thread score: {single}"));
    document.note(&format!("all-threads score: {all} on {}", counted(score.threads, "thread")));
}

fn rate_cells(rate: Option<Estimate>) -> [String; 2] {
    let Some(rate) = rate else { return [MISSING.into(), String::new()] };
    [abbreviate(rate.value), rate.plus_or_minus()]
}

fn sweep_table(measurement: &Measurement) -> TextTable {
    let mut table = TextTable::new(&[("", &["threads"])]);
    table.footer.push("limit");
    for mode in Mode::ALL {
        table.groups.push((mode.title(), &["boards/s", "±", "speed-up"]));
        table.footer.push(measurement.limit(mode).unwrap_or(MISSING));
    }
    for point in &measurement.sweep {
        let mut row = vec![point.threads.to_string()];
        for mode in Mode::ALL {
            let speed_up = measurement.speed_up(point, mode);
            row.extend(rate_cells(measurement.rate(point, mode)));
            row.push(speed_up.map_or(MISSING.into(), |ratio| format!("{:.2}", ratio.value)));
        }
        table.rows.push(row);
    }
    table
}

fn other_jobs_line(measurement: &Measurement, point: &SweepPoint) -> Option<String> {
    let rate = |timings: &Timings| Some(abbreviate(timings.rate(measurement.rows)?.value));
    let megabytes = measurement.megabytes_per_second(point)?;
    let decimals = if megabytes < 10.0 { 2 } else { 0 };
    let jobs = [
        Some(format!("{megabytes:.decimals$} MB/s into one file")),
        rate(&measurement.with_solutions).map(|rate| format!("{rate}/s with --solution")),
        rate(&point.output_discarded).map(|rate| format!("{rate}/s discarded")),
    ];
    Some(format!("on {}: {}", counted(point.threads, "thread"), jobs.iter().flatten().join(", ")))
}

fn floor_line(measurement: &Measurement, point: &SweepPoint) -> Option<String> {
    let times = abbreviate(measurement.times_floor(point)?);
    let run = milliseconds(point.into_one_file.quickest()?);
    let copy = milliseconds(measurement.floor.quickest()?);
    Some(format!("{times} x floor: quickest run {run}, quickest copy {copy}"))
}

fn costs_line(measurement: &Measurement) -> Option<String> {
    let set_up = milliseconds(measurement.set_up.median()?);
    let memory =
        measurement.peak_memory_bytes.map(|bytes| format!(", peak memory {}", HumanBytes(bytes)));
    Some(format!("set-up {set_up}{}", memory.unwrap_or_default()))
}

fn reference_line(measurement: &Measurement) -> Option<String> {
    let rows = HumanCount(measurement.reference_rows);
    let finding = match measurement.reference_boards_per_second.map(abbreviate) {
        Some(rate) => format!("agrees on the first {rows} boards, at {rate}/s on one thread"),
        None => format!("confirms a lower bound on the first {rows} boards"),
    };
    (rows.0 > 0).then(|| format!("reference solver: {finding}"))
}
