//! Accuracy by optimum and overall, for each group of rows, as JSON, Markdown or a chart.

mod chart;
mod difference;
mod figures;
mod groups;
mod markdown;
mod series;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use difference::Difference;
use figures::Figures;
pub(crate) use series::Series;

use super::{RewardKind, Scores, Verdict};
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
        format.ok_or_else(|| {
            Error::options(format!("cannot tell the format of the report {}", path.display()))
                .with_cure("give {report} a name that ends in .json, .md or .svg")
        })
    }
}

/// What a run did, which its scores do not say.
#[derive(Debug, Default)]
pub(crate) struct Subject {
    pub reward: RewardKind,
    /// Each kind of claim that was judged, with its column.
    pub judged: Vec<(&'static str, String)>,
    /// The files and folders that were named, if groups may be files. Theirs come first.
    pub inputs: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Report {
    /// All the rows together.
    pub all: Series,
    pub groups: Vec<(String, Series)>,
    /// If there are two groups, and they share a board.
    difference: Option<Difference>,
    invalid_rows: u64,
    subject: Subject,
}

impl Report {
    pub fn new(scores: &Scores, subject: Subject) -> Self {
        let groups = groups::by_model(scores, &subject.inputs);
        let difference = match &groups[..] {
            [(_, first), (_, second)] => Difference::between(first, second),
            _ => None,
        };
        let mut all = Series::new(scores);
        if groups.len() > 1 {
            all.k_values = None;
        }
        Self {
            all,
            groups: groups.into_iter().map(|(name, group)| (name, Series::new(&group))).collect(),
            difference,
            invalid_rows: scores.overall.count(Verdict::Invalid),
            subject,
        }
    }

    /// The report as a file's text.
    pub fn render(&self, format: ReportFormat) -> String {
        match format {
            ReportFormat::Json => self.json(),
            ReportFormat::Markdown => markdown::render(self),
            ReportFormat::Svg => chart::render(self),
        }
    }

    pub fn compares_groups(&self) -> bool {
        self.groups.len() > 1
    }

    /// The paired difference of two groups, in words.
    pub fn difference(&self) -> Option<String> {
        let difference = self.difference?.describe();
        Some(format!("{} minus {}: {difference}", self.groups[0].0, self.groups[1].0))
    }

    /// The columns that were judged, in words.
    fn judged(&self) -> String {
        let columns: Vec<_> = self.subject.judged.iter().map(|(_, column)| &column[..]).collect();
        format!("Judged: {}", columns.join(", "))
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
        fn each_group<S: Serializer>(
            groups: &&[(String, Series)],
            out: S,
        ) -> Result<S::Ok, S::Error> {
            out.collect_seq(
                groups.iter().map(|(name, group)| group.add_to_json(json!({"name": name}))),
            )
        }

        let all = self.all.add_to_json(json!({
            "format_version": FORMAT_VERSION,
            "version": env!("CARGO_PKG_VERSION"),
            "judged": Value::from_iter(self.subject.judged.iter().cloned()),
            "reward": self.subject.reward,
            "invalid": self.invalid_rows,
        }));
        let report = Json { all, groups: &self.groups, difference: self.difference };
        serde_json::to_string_pretty(&report).expect("a report is plain data") + "\n"
    }
}
