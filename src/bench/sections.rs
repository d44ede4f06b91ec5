//! What people read: the sections of a report, each added as soon as it is measured, and the
//! comparison of two reports, of two machines or two builds.

use std::path::Path;

use indicatif::{DecimalBytes, HumanBytes, HumanCount};
use itertools::Itertools;

use super::measurement::{Estimate, Measurement, Mode, SweepPoint, Timings};
use super::report::{BenchReport, Score, ScoredWorkload};
use crate::report::{ColumnGroup, Document, abbreviate, counted, milliseconds};
use crate::storage::shown;
use crate::{Error, Result};

/// Stands in a cell whose job was not run.
const MISSING: &str = "-";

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

/// A ratio is called faster or slower only if it is this many uncertainties away from 1.
const SIGNIFICANT_ERRORS: f64 = 2.0;
const RATIO_LEGEND: &str =
    "± combines the spreads of both sides. A ratio within twice that of 1 is a tie.";
const RATIO_COLUMNS: &[ColumnGroup] =
    &[("", &["job"]), ("", &["threads"]), ("", &["A"]), ("", &["B"]), ("", &["B/A", "", "B is"])];

/// The machine, the build, and how to read the tables.
pub fn introduction(report: &BenchReport) -> Document {
    let (machine, mut document) = (&report.machine, Document::default());
    let setting = machine.operating_system.iter().chain(&report.date).join(", ");
    document.section(&machine.build(), &[machine.hardware(), setting]);
    document.section("How to read the tables", &LEGEND);
    document
}

/// One workload's table, and the lines under it.
pub fn add_workload(document: &mut Document, measurement: &Measurement) {
    let Measurement { name, checksum, .. } = measurement;
    let (rows, bytes) = (HumanCount(measurement.rows), DecimalBytes(measurement.input_bytes));
    document.heading(&format!("{name}: {rows} boards, {bytes}, checksum {checksum}"));
    add_sweep_table(document, measurement);
    let Some(point) = measurement.sweep.last() else { return };
    let lines = [
        other_jobs_line(measurement, point),
        floor_line(measurement, point),
        costs_line(measurement),
        reference_line(measurement),
    ];
    lines.iter().flatten().for_each(|line| document.note(line));
}

/// The share of the CPU, and the score.
pub fn add_conclusion(document: &mut Document, report: &BenchReport) {
    if let Some(share) = report.cpu_share {
        let note = report.busy_note().unwrap_or("Muster had its cores to itself".into());
        document.section(&format!("CPU share: {:.0}%", 100.0 * share), &[note]);
    }
    let Some(score) = &report.score else { return };
    let row = |part: &ScoredWorkload| {
        let cells = |timings: &Timings| rate_cells(timings.rate(part.rows));
        [&[part.name.clone()][..], &cells(&part.single_thread), &cells(&part.all_threads)].concat()
    };
    let rate: &[_] = &["boards/s", "±"];
    let groups = [("", &["workload"][..]), ("one thread", rate), ("all threads", rate)];
    let meaning = "the geometric mean of these rates in memory, in thousands";
    document.heading(&format!("Score, version {}: {meaning}", score.version));
    document.table(&groups, &score.workloads.iter().map(row).collect_vec(), &[]);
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

fn add_sweep_table(document: &mut Document, measurement: &Measurement) {
    let mut groups: Vec<ColumnGroup> = vec![("", &["threads"])];
    let (mut rows, mut footer) = (Vec::new(), vec!["limit"]);
    for mode in Mode::ALL {
        groups.push((mode.title(), &["boards/s", "±", "speed-up"]));
        footer.push(measurement.limit(mode).unwrap_or(MISSING));
    }
    for point in &measurement.sweep {
        let mut row = vec![point.threads.to_string()];
        for mode in Mode::ALL {
            let speed_up = measurement.speed_up(point, mode);
            row.extend(rate_cells(measurement.rate(point, mode)));
            row.push(speed_up.map_or(MISSING.into(), |ratio| format!("{:.2}", ratio.value)));
        }
        rows.push(row);
    }
    document.table(&groups, &rows, &footer);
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
    let memory = measurement.peak_memory_bytes.map(HumanBytes);
    let memory = memory.map(|bytes| format!(", peak memory {bytes}")).unwrap_or_default();
    Some(format!("set-up {set_up}{memory}"))
}

fn reference_line(measurement: &Measurement) -> Option<String> {
    let rows = HumanCount(measurement.reference_rows);
    let finding = match measurement.reference_boards_per_second.map(abbreviate) {
        Some(rate) => format!("agrees on the first {rows} boards, at {rate}/s on one thread"),
        None => format!("confirms a lower bound on the first {rows} boards"),
    };
    (rows.0 > 0).then(|| format!("reference solver: {finding}"))
}

/// B's rates over A's. It fails if a workload of one name is different work in the two.
pub fn compare(a: &Path, b: &Path) -> Result<Document> {
    let (name_a, name_b) = (shown(a), shown(b));
    let (a, b) = (BenchReport::read(a)?, BenchReport::read(b)?);
    let mut document = Document::default();
    document.heading("B against A: a ratio above 1 means that B is faster");
    for (letter, name, machine) in [("A", &name_a, &a.machine), ("B", &name_b, &b.machine)] {
        document.note(&format!("{letter} is {name}: {}; {}", machine.hardware(), machine.build()));
    }

    // A report from `--score` has a score alone.
    let has_only_score = a.workloads.is_empty() || b.workloads.is_empty();
    let mut has_compared = has_only_score && a.score.is_some() && b.score.is_some();
    for in_a in &a.workloads {
        let name = &in_a.name;
        let Some(in_b) = find(&b, name) else { continue };
        let [work_a, work_b] = [in_a, in_b]
            .map(|timed| format!("{} rows with checksum {}", timed.rows, timed.checksum));
        if work_a != work_b {
            let works = format!("{work_a} in {name_a}, and {work_b} in {name_b}");
            let cause = format!("{name} is different work in the two reports: {works}");
            return Err(Error::input(cause).with_cure("run both with the same --rows or --input"));
        }
        document.heading(&format!("{name}, in boards a second"));
        document.table(RATIO_COLUMNS, &workload_ratios(in_a, in_b), &[]);
        has_compared = true;
    }
    if !has_compared {
        let cause = "did different work: they have no workload in common";
        return Err(Error::input(format!("{name_a} and {name_b} {cause}")));
    }

    let mut notes =
        [vec![RATIO_LEGEND.into()], caveats("A", &a, &b), caveats("B", &b, &a)].concat();
    match (&a.score, &b.score) {
        (Some(in_a), Some(in_b)) if in_a.version == in_b.version => {
            document.heading(&format!("Score, version {}", in_a.version));
            document.table(RATIO_COLUMNS, &score_ratios(in_a, in_b)?, &[]);
        }
        (Some(_), Some(_)) => notes.push("The scores are of different versions.".into()),
        _ => notes.push("There is no score in a report of format 1, or from --versus.".into()),
    }
    document.section("Notes", &notes);
    Ok(document)
}

fn find<'a>(report: &'a BenchReport, name: &str) -> Option<&'a Measurement> {
    report.workloads.iter().find(|workload| workload.name == name)
}

/// What a reader should know about the report `own` before trusting the ratios.
fn caveats(letter: &str, own: &BenchReport, other: &BenchReport) -> Vec<String> {
    let mut notes = Vec::new();
    let names = own.workloads.iter().map(|workload| &workload.name);
    let unmatched = names.filter(|name| find(other, name).is_none()).join(", ");
    if !unmatched.is_empty() {
        notes.push(format!("Only {letter} has {unmatched}."));
    }
    if own.format_version == 1 && other.format_version > 1 {
        let extra = "include starting a process and opening the tables. The other's do not";
        notes.push(format!("{letter} has format 1, whose times into one file {extra}."));
    }
    notes.extend(own.notes.iter().map(|note| format!("In {letter}, {note}.")));
    notes
}

fn workload_ratios(a: &Measurement, b: &Measurement) -> Vec<Vec<String>> {
    let all_pairs = a.sweep.iter().cartesian_product(&b.sweep);
    let mut pairs: Vec<_> = all_pairs.filter(|(in_a, in_b)| in_a.threads == in_b.threads).collect();
    // Machines of different sizes are also compared on all the threads that each has.
    let most_threads = a.sweep.last().zip(b.sweep.last());
    pairs.extend(most_threads.filter(|(in_a, in_b)| in_a.threads != in_b.threads));

    let rows = Mode::ALL.into_iter().cartesian_product(pairs).map(|(mode, (in_a, in_b))| {
        let rates = [a.rate(in_a, mode), b.rate(in_b, mode)];
        ratio_row(mode.title(), [in_a.threads, in_b.threads], rates)
    });
    rows.collect()
}

fn score_ratios(a: &Score, b: &Score) -> Result<Vec<Vec<String>>> {
    let [parts_a, parts_b] = [a, b].map(|score| score.workloads.iter().map(|part| &part.checksum));
    if parts_a.ne(parts_b) {
        return Err(Error::input("the scores are of different work: their checksums differ"));
    }
    let ([single_a, all_a], [single_b, all_b]) = (a.estimates(), b.estimates());
    let mut rows = vec![ratio_row("score", [1, 1], [Some(single_a), Some(single_b)])];
    if [a.threads, b.threads] != [1, 1] {
        rows.push(ratio_row("score", [a.threads, b.threads], [Some(all_a), Some(all_b)]));
    }
    Ok(rows)
}

/// `threads` and `rates` have A's and then B's.
fn ratio_row(job: &str, threads: [usize; 2], rates: [Option<Estimate>; 2]) -> Vec<String> {
    let mut row = vec![job.into(), threads.iter().dedup().join(" and ")];
    row.extend(rates.map(|rate| rate.map_or(MISSING.into(), |rate| abbreviate(rate.value))));
    if let [Some(a), Some(b)] = rates {
        let ratio = b.over(a);
        row.extend([format!("{:.2}", ratio.value), format!("±{:.2}", ratio.error())]);
        row.push(verdict(ratio).into());
    } else {
        row.extend([MISSING, "", ""].map(String::from));
    }
    row
}

fn verdict(ratio: Estimate) -> &'static str {
    // By logarithms, so that swapping A and B swaps the verdict.
    if ratio.value.ln().abs() <= SIGNIFICANT_ERRORS * ratio.spread {
        "tied"
    } else if ratio.value > 1.0 {
        "faster"
    } else {
        "slower"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::tests::measurement;

    #[test]
    fn machines_are_compared_on_equal_threads_and_on_all_that_they_have() {
        let small = measurement("few", 0.03, &[(1, [1.0; 3]), (2, [0.5; 3])]);
        let large = measurement("few", 0.04, &[(1, [1.05, 2.5, 1.0]), (8, [0.125; 3])]);
        let rows: Vec<_> =
            workload_ratios(&small, &large).iter().map(|row| row.join(" ")).collect();
        assert_eq!(
            rows[..3],
            [
                "in memory 1 1.00M 952k 0.95 ±0.05 tied",
                "in memory 2 and 8 2.00M 8.00M 4.00 ±0.20 faster",
                "into parts 1 1.00M 400k 0.40 ±0.02 slower",
            ]
        );
    }
}
