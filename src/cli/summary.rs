//! What a run says on standard error at its end.

use console::{Term, style};
use indicatif::HumanCount;

use super::progress::Progress;
use crate::Summary;
use crate::ops::grade::report::{Report, Series, Subject};
use crate::ops::{Tally, Verdict};
use crate::platform::text::printable;
use crate::report::{abbreviate, counted, percent, wrap};

const HISTOGRAM_LINES: usize = 8;
const HISTOGRAM_WIDTH: usize = 30;
const MOST_GROUPS: usize = 8;
const LABEL_WIDTH: usize = 15;

pub fn print(progress: &Progress, summary: &Summary) {
    let columns = Term::stderr().size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
    progress.say(&lines(summary, columns).join("\n"));
}

fn lines(summary: &Summary, columns: usize) -> Vec<String> {
    let tally = &summary.tally;
    let mut lines: Vec<_> = wrap(&heading(summary), columns).into_iter().map(bold).collect();
    if tally.escaped_formulas > 0 {
        let escaped = format!("{} escaped with ';", counted(tally.escaped_formulas, "formula"));
        lines.extend(wrap(&[escaped.as_str(), "--no-escape-formulas turns this off"], columns));
    }
    if tally.padded_rows > 0 {
        lines.push(format!("{} padded", many(tally.padded_rows, "short row")));
    }
    if tally.left_out > 0 {
        let left_out = format!("{} left out,", many(tally.left_out, "position"));
        let phrases = [&left_out, "which an earlier split has;", "--overlap keeps them"];
        lines.extend(wrap(&phrases, columns));
    }
    if summary.up_to_date > 0 {
        lines.push(format!("{} up to date, and kept", many(summary.up_to_date as u64, "file")));
    }
    let width = HumanCount(summary.rows()).to_string().len().max(5);
    if let Some(judged) = &summary.judged {
        lines.extend(wrap(&judged_columns(judged), columns));
        lines.extend(verdict_lines(tally, width));
        lines.extend(match &summary.report {
            Some(report) => short_report(report, columns),
            None => group_lines(&Report::new(&tally.scores, Subject::default())),
        });
    } else {
        lines.extend(count_lines(tally.status_counts(), width));
        lines.extend(histogram(tally, width, columns));
    }
    let seconds = format!("{:.3} s,", summary.seconds);
    let rate = format!("{} boards/s", abbreviate(summary.boards_per_second()));
    let machine = format!("({}, {})", many(summary.threads as u64, "thread"), summary.kernel);
    lines.extend(wrap(&[seconds, rate, machine], columns));
    lines
}

fn bold(line: String) -> String {
    style(line).for_stderr().bold().to_string()
}

/// Like `1,200 rows`.
fn many(count: u64, noun: &str) -> String {
    counted(HumanCount(count), noun)
}

/// A label, and a value that is aligned to the right in `width` columns.
fn figure(label: &str, value: impl ToString, width: usize) -> String {
    format!("  {label:<LABEL_WIDTH$} {:>width$}", value.to_string())
}

/// A line for each count but 0.
fn count_lines<'a>(counts: impl IntoIterator<Item = (&'a str, u64)>, width: usize) -> Vec<String> {
    let occurring = counts.into_iter().filter(|&(_, count)| count > 0);
    occurring.map(|(label, count)| figure(label, HumanCount(count), width)).collect()
}

fn verdict_lines(Tally { scores, .. }: &Tally, width: usize) -> Vec<String> {
    let (invalid, mut valid): (Vec<_>, Vec<_>) =
        scores.overall.by_name().partition(|&(name, _)| name == Verdict::Invalid.name());
    valid.extend([("  failed", scores.overall.failed), ("  cut off", scores.overall.cut_off)]);
    let mut lines = count_lines(valid, width);
    for (reason, &count) in &scores.cut_off_reasons {
        lines.push(figure(&format!("    {reason}"), HumanCount(count), width));
    }
    lines.extend(count_lines(invalid, width));
    let mean_reward = scores.overall.mean_reward();
    lines.extend(mean_reward.map(|reward| figure("mean reward", format!("{reward:.3}"), width)));
    lines
}

/// The moves, in a few equal ranges.
fn histogram(tally: &Tally, width: usize, columns: usize) -> Vec<String> {
    let Some((least, _)) = tally.histogram().next() else { return Vec::new() };
    let step = (tally.moves.len() - least).div_ceil(HISTOGRAM_LINES);
    let bins = tally.moves[least..].chunks(step);
    let fullest = bins.clone().map(|bin| bin.iter().sum()).max().unwrap_or(1);
    let longest_bar = HISTOGRAM_WIDTH.min(columns.saturating_sub(figure("", "", width).len() + 1));
    let block = if Term::stderr().is_term() { "■" } else { "#" };
    let line = |(bin, first): (&[u64], usize)| {
        let (last, count) = (first + bin.len() - 1, bin.iter().sum());
        let range = if first == last { first.to_string() } else { format!("{first}-{last}") };
        let noun = if range == "1" { "move " } else { "moves" };
        let line = figure(&format!("{range:>9} {noun}"), HumanCount(count), width);
        let bar = block.repeat((count * longest_bar as u64).div_ceil(fullest) as usize);
        if bar.is_empty() { line } else { format!("{line} {}", style(bar).for_stderr().cyan()) }
    };
    bins.zip((least..).step_by(step)).map(line).collect()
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
        lines.extend(wrap(&Vec::from_iter(printable(&difference).split(' ')), columns));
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
    let pass_at_k = k.map(|k| format!("pass@{k}")).unwrap_or_default();
    [bold(line("optimum", "rows", "correct", &pass_at_k))].into_iter().chain(range_lines).collect()
}

/// The phrases of the first line. For a run with input, they account for every row that was read.
fn heading(summary: &Summary) -> Vec<String> {
    let Tally { rows, skipped, repeated_headers, .. } = summary.tally;
    let read = many(rows + skipped + repeated_headers, "row");
    let mut phrases = match summary.inputs {
        None => return vec![format!("{} written", many(summary.rows(), "row"))],
        Some(1) => vec![format!("{read} read:")],
        Some(files) => {
            vec![format!("{read} read"), format!("from {}:", many(files as u64, "file"))]
        }
    };
    phrases.push(format!("{} written,", HumanCount(summary.rows())));
    if repeated_headers > 0 {
        phrases.push(format!("{} and", many(repeated_headers, "repeated header")));
    }
    phrases.push(format!("{} empty skipped", HumanCount(skipped)));
    phrases
}

fn judged_columns(judged: &[(&str, String)]) -> Vec<String> {
    let mut phrases = Vec::from_iter((!judged.is_empty()).then(|| "judged:".to_string()));
    for (place, (claim, column)) in judged.iter().enumerate() {
        let source = if claim == column { String::new() } else { format!("column {column} as ") };
        let comma = if place + 1 < judged.len() { "," } else { "" };
        phrases.push(format!("{source}{claim}{comma}"));
    }
    phrases
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let mut summary = Summary::new(
            &crate::Context::new(),
            std::time::Instant::now(),
            "camelot".into(),
            tally,
        );
        summary.inputs = Some(64);
        summary.seconds = 300.0;
        for judged in
            [None, Some(vec![("solution", "completion".into()), ("moves", "moves".into())])]
        {
            summary.judged = judged;
            let lines = lines(&summary, 40);
            assert!(
                lines.len() > 5 && lines.iter().all(|line| console::measure_text_width(line) <= 40),
                "{lines:#?}"
            );
        }
    }
}
