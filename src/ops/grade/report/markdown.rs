//! The report as Markdown tables.

use super::{Figures, Report, Series};
use crate::ops::grade::Verdict;
use crate::report::markdown::{self, Alignment, escape};
use crate::report::percent;

pub(super) fn render(report: &Report) -> String {
    let mut text = match report.compares_groups() {
        true => comparison(report),
        false => format!("# Accuracy by optimum\n\n{}", tables(report, &report.all, "##")),
    };
    text += &format!("\n{}.\n", escape(&report.judged()));
    if report.invalid_rows > 0 {
        text += &format!("\nRows left out for an invalid board: {}.\n", report.invalid_rows);
    }
    text
}

/// A line for each group, and then the tables of each.
fn comparison(report: &Report) -> String {
    let name = |name: &str| escape(name).replace(['\n', '\r'], " ");
    let lines = report.groups.iter().map(|(group, series)| (name(group), &series.overall));
    let mut text = format!("# Accuracy by group\n\n{}", accuracy_table(report, "Group", lines));
    if let Some(difference) = report.difference() {
        text += &format!("\n{}.\n", name(&difference));
    }
    for (group, series) in &report.groups {
        text += &format!("\n## {}\n\n{}", name(group), tables(report, series, "###"));
    }
    text
}

/// The accuracy by optimum, and pass@k under a heading of this `level`.
fn tables(report: &Report, series: &Series, level: &str) -> String {
    let lines = || {
        let by_optimum = series.by_difficulty.iter();
        let lines = by_optimum.map(|(difficulty, figures)| (difficulty.to_string(), figures));
        lines.chain([("**all**".into(), &series.overall)])
    };
    let mut text = accuracy_table(report, "Optimum", lines());
    if let Some(k_values) = series.k_values.as_ref().filter(|k_values| !k_values.is_empty()) {
        let mut headings = vec!["Optimum".to_string()];
        headings.extend(k_values.iter().map(|k| format!("pass@{k}")));
        let row = |(name, figures): (String, &Figures)| {
            let cell = |&k: &u64| figures.pass_at(k).map(percent).unwrap_or_default();
            [name].into_iter().chain(k_values.iter().map(cell)).collect()
        };
        text += &format!(
            "\n{level} pass@k\n\n\
             The chance that one or more of k answers to a board are correct. A cell is empty \
             if one of its boards has fewer than k rows.\n\n"
        );
        text += &markdown::table(&headings, Alignment::NamesThenNumbers, lines().map(row));
    }
    text
}

fn accuracy_table<'a>(
    report: &Report,
    first_heading: &str,
    lines: impl Iterator<Item = (String, &'a Figures)>,
) -> String {
    let all = &report.all.overall.counts;
    let has_unanswered = all.failed + all.cut_off > 0;
    let mut headings = vec![first_heading.to_string(), "Rows".into(), "Boards".into()];
    headings.extend(Verdict::of_valid_boards().map(|verdict| format!("`{}`", verdict.name())));
    if has_unanswered {
        headings.extend(["Of these, failed".into(), "Cut off".into()]);
    }
    let reward = format!("Mean `{}` reward", report.subject.reward);
    headings.extend(["Accuracy".into(), "95% interval".into(), reward]);

    let row = |(name, figures): (String, &Figures)| {
        let mut counts = vec![figures.rows(), figures.boards()];
        counts.extend(Verdict::of_valid_boards().map(|verdict| figures.counts.count(verdict)));
        if has_unanswered {
            counts.extend([figures.counts.failed, figures.counts.cut_off]);
        }
        let shares = [
            figures.share(Verdict::Correct).map(percent),
            figures.interval().map(|(low, high)| format!("{} to {}", percent(low), percent(high))),
            figures.counts.mean_reward().map(|reward| format!("{reward:.3}")),
        ];
        let cells = [name].into_iter().chain(counts.iter().map(u64::to_string));
        cells.chain(shares.map(Option::unwrap_or_default)).collect()
    };
    markdown::table(&headings, Alignment::NamesThenNumbers, lines.map(row))
}
