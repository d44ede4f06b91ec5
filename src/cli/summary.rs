//! What a run says on standard error at its end.

use console::{Term, style};
use indicatif::HumanCount;

use super::Engine;
use crate::Summary;
use crate::ops::Tally;
use crate::ops::grade::Verdict;
use crate::ops::grade::report::{Report, Series, Subject};
use crate::platform::text::printable;
use crate::report::document::wrap;
use crate::report::{abbreviate, counted, percent};

const HISTOGRAM_LINES: usize = 8;
const HISTOGRAM_WIDTH: usize = 30;
const MOST_GROUPS: usize = 8;
const LABEL_WIDTH: usize = 15;

pub fn print(engine: &Engine, summary: &Summary) {
    if !engine.progress.quiet {
        let columns =
            Term::stderr().size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
        engine.progress.print(&lines(summary, columns).join("\n"));
    }
}

fn lines(summary: &Summary, columns: usize) -> Vec<String> {
    let tally = &summary.tally;
    let mut lines: Vec<_> = wrap(&heading(summary), [columns; 2])
        .into_iter()
        .map(|line| style(line).for_stderr().bold().to_string())
        .collect();
    if tally.escaped_formulas > 0 {
        let count = format!("{} escaped with ';", counted(tally.escaped_formulas, "formula"));
        lines.extend(wrap(&[count, "--no-escape-formulas turns this off".into()], [columns; 2]));
    }
    if tally.padded_rows > 0 {
        lines.push(format!("{} padded", counted(HumanCount(tally.padded_rows), "short row")));
    }
    if tally.left_out > 0 {
        let count = format!("{} left out,", counted(HumanCount(tally.left_out), "position"));
        lines.extend(wrap(
            &[count, "which an earlier split has;".into(), "--overlap keeps them".into()],
            [columns; 2],
        ));
    }
    if summary.up_to_date > 0 {
        lines.push(format!(
            "{} up to date, and kept",
            counted(HumanCount(summary.up_to_date as u64), "file")
        ));
    }
    let width = HumanCount(summary.rows()).to_string().len().max(5);
    let line = |label: &str, value: &str| format!("  {label:<LABEL_WIDTH$} {value:>width$}");
    let count_line = |(label, count): (&str, u64)| line(label, &HumanCount(count).to_string());
    let occurs = |&(_, count): &(&str, u64)| count > 0;

    if let Some(judged) = &summary.judged {
        lines.extend(wrap(&judged_columns(judged), [columns; 2]));
        let counts = &tally.scores.overall;
        let unanswered = [("  failed", counts.failed), ("  cut off", counts.cut_off)];
        let (invalid, valid): (Vec<_>, Vec<_>) =
            (tally.scores.verdict_counts()).partition(|&(name, _)| name == Verdict::Invalid.name());
        lines.extend(valid.into_iter().chain(unanswered).filter(occurs).map(count_line));
        let reasons = tally.scores.cut_off_reasons.iter();
        lines.extend(reasons.map(|(reason, &count)| count_line((&format!("    {reason}"), count))));
        lines.extend(invalid.into_iter().filter(occurs).map(count_line));
        lines.extend(
            tally.scores.mean_reward().map(|reward| line("mean reward", &format!("{reward:.3}"))),
        );
        lines.extend(match &summary.report {
            Some(report) => short_report(report, columns),
            None => group_lines(&Report::new(&tally.scores, Subject::default())),
        });
    } else {
        lines.extend(tally.status_counts().filter(occurs).map(count_line));
        let bins = bins(tally);
        let fullest = bins.iter().map(|&(_, count)| count).max().unwrap_or(1);
        let longest_bar = HISTOGRAM_WIDTH.min(columns.saturating_sub(line("", "").len() + 1));
        let block = if Term::stderr().is_term() { "■" } else { "#" };
        for (range, count) in bins {
            let bar = block.repeat((count * longest_bar as u64).div_ceil(fullest) as usize);
            let noun = if range == "1" { "move " } else { "moves" };
            let line = count_line((&format!("{range:>9} {noun}"), count));
            lines.push(if bar.is_empty() {
                line
            } else {
                format!("{line} {}", style(bar).for_stderr().cyan())
            });
        }
    }
    let timing = [
        format!("{:.3} s,", summary.seconds),
        format!("{} boards/s", abbreviate(summary.boards_per_second())),
        format!("({}, {})", counted(HumanCount(summary.threads as u64), "thread"), summary.kernel),
    ];
    lines.extend(wrap(&timing, [columns; 2]));
    lines
}

/// The accuracy of each group, if there are several.
fn group_lines(report: &Report) -> Vec<String> {
    let line = |(name, series): &(String, Series)| {
        let share = series.overall.share(Verdict::Correct).map(percent)?;
        Some(format!("  {share:>6} correct: {}", printable(name)))
    };
    let groups = if report.compares_groups() { &report.groups[..] } else { &[] };
    let unshown = groups.len().checked_sub(MOST_GROUPS).filter(|&more| more > 0);
    let more = unshown.map(|more| format!("  and {}", counted(more, "more group")));
    groups.iter().take(MOST_GROUPS).filter_map(line).chain(more).collect()
}

/// A table for all rows or for each of a few groups, and a line for each of more.
fn short_report(report: &Report, columns: usize) -> Vec<String> {
    let titled = |(name, series): &(String, Series)| {
        [vec![format!("{}:", printable(name))], accuracy_table(series, &report.all)].concat()
    };
    let mut lines = match report.groups.len() {
        0 | 1 => accuracy_table(&report.all, &report.all),
        2..=4 => report.groups.iter().flat_map(titled).collect(),
        _ => group_lines(report),
    };
    if let Some(difference) = report.difference() {
        let words: Vec<_> = printable(&difference).split(' ').map(String::from).collect();
        lines.extend(wrap(&words, [columns; 2]));
    }
    lines
}

/// A series by ranges of the optimum, in 40 columns.
fn accuracy_table(series: &Series, all: &Series) -> Vec<String> {
    let k = series.headline_k();
    let line = |optimum: &str, rows: &str, correct: &str, pass_at_k: &str| {
        format!("  {optimum:<13} {rows:>6} {correct:>7} {pass_at_k:>9}").trim_end().to_string()
    };
    let mut ranges = series.ranges(HISTOGRAM_LINES as u32, all);
    ranges.push(("all".into(), series.overall.clone()));
    let range_lines = ranges.iter().filter_map(|(name, figures)| {
        let correct = percent(figures.share(Verdict::Correct)?);
        let pass_at_k = k.and_then(|k| figures.pass_at(k)).map(percent).unwrap_or_default();
        let rows = match figures.rows() {
            rows @ ..100_000 => HumanCount(rows).to_string(),
            rows => abbreviate(rows as f64),
        };
        Some(line(name, &rows, &correct, &pass_at_k))
    });
    let heading =
        line("optimum", "rows", "correct", &k.map_or(String::new(), |k| format!("pass@{k}")));
    std::iter::once(style(heading).for_stderr().bold().to_string()).chain(range_lines).collect()
}

/// The phrases of the first line. For a run with input, they account for every row that was read.
fn heading(summary: &Summary) -> Vec<String> {
    let Tally { rows, skipped, repeated_headers, .. } = summary.tally;
    let read = counted(HumanCount(rows + skipped + repeated_headers), "row");
    let mut phrases = match summary.inputs {
        None => return vec![format!("{} written", counted(HumanCount(summary.rows()), "row"))],
        Some(1) => vec![format!("{read} read:")],
        Some(files) => {
            vec![
                format!("{read} read"),
                format!("from {}:", counted(HumanCount(files as u64), "file")),
            ]
        }
    };
    phrases.push(format!("{} written,", HumanCount(summary.rows())));
    if repeated_headers > 0 {
        phrases.push(format!("{} and", counted(HumanCount(repeated_headers), "repeated header")));
    }
    phrases.push(format!("{} empty skipped", HumanCount(skipped)));
    phrases
}

fn judged_columns(judged: &[(&str, String)]) -> Vec<String> {
    let phrase = |(place, (claim, column)): (usize, &(&str, String))| {
        let comma = if place + 1 < judged.len() { "," } else { "" };
        if claim == column {
            format!("{claim}{comma}")
        } else {
            format!("column {column} as {claim}{comma}")
        }
    };
    let heading = (!judged.is_empty()).then(|| "judged:".to_string());
    heading.into_iter().chain(judged.iter().enumerate().map(phrase)).collect()
}

/// The histogram of moves in a few equal ranges.
fn bins(tally: &Tally) -> Vec<(String, u64)> {
    let Some((least, _)) = tally.histogram().next() else { return Vec::new() };
    let counts = &tally.moves[least..];
    let step = counts.len().div_ceil(HISTOGRAM_LINES);
    let bin = |(counts, first): (&[u64], usize)| {
        let last = first + counts.len() - 1;
        let range = if first == last { first.to_string() } else { format!("{first}-{last}") };
        (range, counts.iter().sum())
    };
    counts.chunks(step).zip((least..).step_by(step)).map(bin).collect()
}

#[test]
fn a_summary_of_billions_fits_40_columns() {
    let rows = 12_345_678_901;
    let tally = Tally {
        rows,
        skipped: 1000,
        repeated_headers: 63,
        statuses: [rows, 0, 0, 0],
        moves: vec![rows / 20; 20],
        ..Tally::default()
    };
    let mut summary =
        Summary::new(&crate::Context::new(), std::time::Instant::now(), "camelot".into(), tally);
    summary.inputs = Some(64);
    summary.seconds = 300.0;
    for judged in [None, Some(vec![("solution", "completion".into()), ("moves", "moves".into())])] {
        summary.judged = judged;
        let lines = lines(&summary, 40);
        assert!(
            lines.len() > 5 && lines.iter().all(|line| console::measure_text_width(line) <= 40),
            "{lines:#?}"
        );
    }
}
