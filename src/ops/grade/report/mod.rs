//! Accuracy by optimum and overall, for each group of rows, as JSON, Markdown or a chart.

mod chart;
mod statistics;
#[cfg(test)]
mod tests;

use std::iter::once;
use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use statistics::{Difference, Figures};
pub(crate) use statistics::{Report, Series, Subject};

use crate::ops::Verdict;
use crate::report::markdown::{self, Alignment, escape};
use crate::report::percent;
use crate::runtime::{Error, Result};

/// The version of the JSON.
const FORMAT_VERSION: u32 = 1;

/// The forms of a report, by the extensions of their files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum ReportFormat {
    Json,
    #[strum(serialize = "md", serialize = "markdown")]
    Markdown,
    Svg,
}

impl ReportFormat {
    pub fn of(path: &Path) -> Result<Self> {
        let format = path.extension().and_then(|extension| extension.to_str()?.parse().ok());
        let cause = format!("cannot tell the format of the report {}", path.display());
        let cure = "give {report} a name that ends in .json, .md or .svg";
        format.ok_or_else(|| Error::options(cause).with_cure(cure))
    }
}

impl Report {
    /// The report as a file's text.
    pub fn render(&self, format: ReportFormat) -> String {
        match format {
            ReportFormat::Json => self.json(),
            ReportFormat::Markdown => self.markdown(),
            ReportFormat::Svg => chart::render(self),
        }
    }

    fn json(&self) -> String {
        #[derive(Serialize)]
        struct Json<'a> {
            #[serde(flatten)]
            all: Value,
            #[serde(serialize_with = "each_group")]
            groups: &'a [(String, Series)],
            difference: Option<Difference>,
        }
        // One at a time, since a tree of thousands of groups would fill the memory.
        fn each_group<S: Serializer>(all: &[(String, Series)], out: S) -> Result<S::Ok, S::Error> {
            out.collect_seq(all.iter().map(|(name, one)| with_series(json!({"name": name}), one)))
        }

        let heading = json!({
            "format_version": FORMAT_VERSION,
            "version": env!("CARGO_PKG_VERSION"),
            "judged": Value::from_iter(self.subject.judged.iter().cloned()),
            "reward": self.subject.reward,
            "invalid": self.all.overall.counts.count(Verdict::Invalid),
        });
        let all = with_series(heading, &self.all);
        let report = Json { all, groups: &self.groups, difference: self.difference };
        serde_json::to_string_pretty(&report).expect("a report is plain data") + "\n"
    }

    /// With several groups, it has a line for each, and then the tables of each.
    fn markdown(&self) -> String {
        let mut text = String::new();
        if self.compares_groups() {
            let name = |name: &str| escape(name).replace(['\n', '\r'], " ");
            let lines = self.groups.iter().map(|(group, series)| (name(group), &series.overall));
            text += &format!("# Accuracy by group\n\n{}", self.accuracy_table("Group", lines));
            text.extend(self.difference().map(|difference| format!("\n{}.\n", name(&difference))));
            for (group, series) in &self.groups {
                text += &format!("\n## {}\n\n{}", name(group), self.tables(series, "###"));
            }
        } else {
            text += &format!("# Accuracy by optimum\n\n{}", self.tables(&self.all, "##"));
        }
        text += &format!("\n{}.\n", escape(&self.judged()));
        if let invalid @ 1.. = self.all.overall.counts.count(Verdict::Invalid) {
            text += &format!("\nRows left out for an invalid board: {invalid}.\n");
        }
        text
    }

    /// The accuracy by optimum, and pass@k under a heading of this `level`.
    fn tables(&self, series: &Series, level: &str) -> String {
        let lines = series.by_difficulty.iter().map(|(key, figures)| (key.to_string(), figures));
        let lines = lines.chain([("**all**".into(), &series.overall)]);
        let mut text = self.accuracy_table("Optimum", lines.clone());
        if let Some(k_values @ [_, ..]) = series.k_values.as_deref() {
            text += &format!(
                "\n{level} pass@k\n\n\
                 The chance that one or more of k answers to a board are correct. A cell is empty \
                 if one of its boards has fewer than k rows.\n\n"
            );
            let headings = k_values.iter().map(|k| format!("pass@{k}"));
            let headings: Vec<_> = once("Optimum".into()).chain(headings).collect();
            let rows = lines.map(|(name, figures)| {
                let cell = |&k| figures.pass_at(k).map(percent).unwrap_or_default();
                once(name).chain(k_values.iter().map(cell)).collect()
            });
            text += &markdown::table(&headings, Alignment::NamesThenNumbers, rows);
        }
        text
    }

    fn accuracy_table<'a>(&self, title: &str, lines: impl Iterator<Item = Line<'a>>) -> String {
        let all = &self.all.overall.counts;
        // Each cell of a line, with its heading.
        let cells = |(name, figures): Line<'_>| {
            let counts = &figures.counts;
            let count = |heading: &str, count: u64| (heading.into(), Some(count.to_string()));
            let mut cells = vec![(title.to_string(), Some(name))];
            cells.extend([count("Rows", figures.rows()), count("Boards", figures.boards())]);
            for verdict in Verdict::of_valid_boards() {
                cells.push(count(&format!("`{}`", verdict.name()), counts.count(verdict)));
            }
            if all.failed + all.cut_off > 0 {
                cells.push(count("Of these, failed", counts.failed));
                cells.push(count("Cut off", counts.cut_off));
            }
            let range = |(low, high)| format!("{} to {}", percent(low), percent(high));
            let reward = counts.mean_reward().map(|reward| format!("{reward:.3}"));
            cells.push(("Accuracy".into(), figures.share(Verdict::Correct).map(percent)));
            cells.push(("95% interval".into(), figures.interval().map(range)));
            cells.push((format!("Mean `{}` reward", self.subject.reward), reward));
            cells.into_iter().map(|(heading, cell)| (heading, cell.unwrap_or_default())).unzip()
        };
        let (headings, _): (Vec<_>, Vec<_>) = cells((String::new(), &Figures::default()));
        markdown::table(&headings, Alignment::NamesThenNumbers, lines.map(|line| cells(line).1))
    }
}

/// The name and the figures of one line of a table.
type Line<'a> = (String, &'a Figures);

/// Adds the keys `overall` and `by_optimum` to a JSON object.
fn with_series(mut object: Value, series: &Series) -> Value {
    let with_figures = |mut object: Value, figures: &Figures| {
        object["rows"] = figures.rows().into();
        object["boards"] = figures.boards().into();
        for verdict in Verdict::of_valid_boards() {
            object[verdict.name()] = figures.counts.count(verdict).into();
        }
        object["failed"] = figures.counts.failed.into();
        object["cut_off"] = figures.counts.cut_off.into();
        object["accuracy"] = figures.share(Verdict::Correct).into();
        object["interval"] = json!(figures.interval());
        object["mean_reward"] = figures.counts.mean_reward().into();
        let pass_at = |&k: &u64| Some((k.to_string(), figures.pass_at(k)?.into()));
        let by_k = |k_values: &Vec<u64>| k_values.iter().filter_map(pass_at).collect::<Map<_, _>>();
        object["pass_at_k"] = series.k_values.as_ref().map(by_k).into();
        object
    };
    object["overall"] = with_figures(json!({}), &series.overall);
    let by_optimum = series.by_difficulty.iter().map(|(difficulty, figures)| {
        let optimum = difficulty.optimum();
        let status = if optimum.is_some() { "solved".into() } else { difficulty.to_string() };
        with_figures(json!({"optimum": optimum, "status": status}), figures)
    });
    object["by_optimum"] = by_optimum.collect();
    object
}
