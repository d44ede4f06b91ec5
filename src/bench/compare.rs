//! Compares two reports, of two machines or two builds.

use std::path::Path;

use itertools::Itertools;

use super::measurement::{Estimate, Measurement, Mode};
use super::report::{BenchReport, Score};
use super::sections::{MISSING, add_notes};
use crate::report::abbreviate;
use crate::report::document::{ColumnGroup, Document, TextTable};
use crate::storage::shown;
use crate::{Error, Result};

/// A ratio is called faster or slower only if it is this many uncertainties away from 1.
const SIGNIFICANT_ERRORS: f64 = 2.0;
const LEGEND: &str =
    "± combines the spreads of both sides. A ratio within twice that of 1 is a tie.";
const COLUMNS: &[ColumnGroup] =
    &[("", &["job"]), ("", &["threads"]), ("", &["A"]), ("", &["B"]), ("", &["B/A", "", "B is"])];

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
        document.table(&workload_table(in_a, in_b));
        has_compared = true;
    }
    if !has_compared {
        let cause = "did different work: they have no workload in common";
        return Err(Error::input(format!("{name_a} and {name_b} {cause}")));
    }

    let mut notes = [vec![LEGEND.into()], caveats("A", &a, &b), caveats("B", &b, &a)].concat();
    match (&a.score, &b.score) {
        (Some(in_a), Some(in_b)) if in_a.version == in_b.version => {
            document.heading(&format!("Score, version {}", in_a.version));
            document.table(&score_table(in_a, in_b)?);
        }
        (Some(_), Some(_)) => notes.push("The scores are of different versions.".into()),
        _ => notes.push("There is no score in a report of format 1, or from --versus.".into()),
    }
    add_notes(&mut document, &notes);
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
        notes.push(format!(
            "{letter} has format 1, whose times into one file include starting a process and \
             opening the tables. The other's do not."
        ));
    }
    notes.extend(own.notes.iter().map(|note| format!("In {letter}, {note}.")));
    notes
}

fn workload_table(a: &Measurement, b: &Measurement) -> TextTable {
    let all_pairs = a.sweep.iter().cartesian_product(&b.sweep);
    let mut pairs: Vec<_> = all_pairs.filter(|(in_a, in_b)| in_a.threads == in_b.threads).collect();
    // Machines of different sizes are also compared on all the threads that each has.
    let most_threads = a.sweep.last().zip(b.sweep.last());
    pairs.extend(most_threads.filter(|(in_a, in_b)| in_a.threads != in_b.threads));

    let mut table = TextTable::new(COLUMNS);
    for (mode, (in_a, in_b)) in Mode::ALL.into_iter().cartesian_product(pairs) {
        let rates = [a.rate(in_a, mode), b.rate(in_b, mode)];
        table.rows.push(row(mode.title(), [in_a.threads, in_b.threads], rates));
    }
    table
}

fn score_table(a: &Score, b: &Score) -> Result<TextTable> {
    if a.checksums() != b.checksums() {
        return Err(Error::input("the scores are of different work: their checksums differ"));
    }
    let (mut table, threads) = (TextTable::new(COLUMNS), [a.threads, b.threads]);
    let ([single_a, all_a], [single_b, all_b]) = (a.estimates(), b.estimates());
    table.rows.push(row("score", [1, 1], [Some(single_a), Some(single_b)]));
    if threads != [1, 1] {
        table.rows.push(row("score", threads, [Some(all_a), Some(all_b)]));
    }
    Ok(table)
}

/// `threads` and `rates` have A's and then B's.
fn row(job: &str, threads: [usize; 2], rates: [Option<Estimate>; 2]) -> Vec<String> {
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
            workload_table(&small, &large).rows.iter().map(|row| row.join(" ")).collect();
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
