//! What a run from files to files has counted, and the files that record it.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Map, Value, json};

use super::Files;
use crate::context::Context;
use crate::ops::grade::RewardKind;
use crate::ops::grade::report::{Report, ReportFormat, Subject};
use crate::ops::{Status, Tally, Verdict};
use crate::runtime::{Error, Message, Result, Runtime};
use crate::storage::{Output, unless_standard};

const FORMAT_VERSION: u32 = 1;

/// The counts and the timing of a finished run.
#[derive(Clone, Debug)]
pub struct Summary {
    pub(crate) tally: Tally,
    /// `camelot`, `admiral` or `mixed`.
    pub(crate) puzzle: String,
    /// How many files the counts cover; `None` for `generate`.
    pub(crate) inputs: Option<usize>,
    /// How many others could not be read.
    pub(crate) bad_inputs: usize,
    /// How many inputs kept their results, since those were up to date.
    pub(crate) up_to_date: usize,
    /// For `verify`, each kind of claim that was judged, with its column.
    pub(crate) judged: Option<Vec<(&'static str, String)>>,
    /// For `verify`, the accuracy by optimum, if it was asked for.
    pub(crate) report: Option<Arc<Report>>,
    /// Further keys of the JSON.
    pub(crate) details: Map<String, Value>,
    pub(crate) seconds: f64,
    /// How many of the rows an earlier run had done.
    pub(crate) resumed_rows: u64,
    pub(crate) threads: usize,
    pub(crate) kernel: &'static str,
}

impl Summary {
    pub(crate) fn new(context: &Context, started: Instant, puzzle: String, tally: Tally) -> Self {
        Self {
            tally,
            puzzle,
            inputs: None,
            bad_inputs: 0,
            up_to_date: 0,
            judged: None,
            report: None,
            details: Map::new(),
            seconds: started.elapsed().as_secs_f64(),
            resumed_rows: 0,
            threads: context.threads(),
            kernel: context.kernel(),
        }
    }

    /// The number of rows written.
    pub fn rows(&self) -> u64 {
        self.tally.rows + self.tally.extra_rows - self.tally.left_out
    }

    /// The number of positions that `steps` left out, since an earlier split has them.
    pub fn left_out_positions(&self) -> u64 {
        self.tally.left_out
    }

    /// The number of inputs that kept their results, since those were up to date.
    pub fn up_to_date_files(&self) -> usize {
        self.up_to_date
    }

    /// The number of rows whose board was invalid.
    pub fn invalid_rows(&self) -> u64 {
        self.tally.count(Status::Invalid)
    }

    /// Whether every board was valid and, for `verify`, every row correct.
    pub fn is_clean(&self) -> bool {
        self.invalid_rows() == 0
            && (self.judged.is_none()
                || self.tally.scores.overall.count(Verdict::Correct) == self.rows())
    }

    /// What the user could do about the invalid rows.
    pub fn hints(&self) -> impl Iterator<Item = &Message> {
        self.tally.cures.iter()
    }

    pub(crate) fn boards_per_second(&self) -> f64 {
        (self.tally.rows - self.resumed_rows) as f64 / self.seconds
    }

    /// All the counts and the timing as a JSON object, as the `summary` option writes them.
    pub fn to_json(&self) -> String {
        let tally = &self.tally;
        let mut summary = json!({
            "format_version": FORMAT_VERSION,
            "version": env!("CARGO_PKG_VERSION"),
            "puzzle": self.puzzle,
            "input_files": self.inputs.unwrap_or(0),
            "up_to_date_files": self.up_to_date,
            "unreadable_files": self.bad_inputs,
            "rows": self.rows(),
            "skipped": tally.skipped,
            "left_out_positions": tally.left_out,
            "repeated_headers": tally.repeated_headers,
            "padded_rows": tally.padded_rows,
            "escaped_formulas": tally.escaped_formulas,
            "status": Value::from_iter(tally.status_counts()),
            "moves": Value::from_iter(tally.histogram().map(|(moves, count)| (moves.to_string(), count))),
            "seconds": self.seconds,
            "boards_per_second": self.boards_per_second(),
            "threads": self.threads,
            "kernel": self.kernel,
        });
        if let Some(judged) = &self.judged {
            summary["judged"] = Value::from_iter(judged.iter().cloned());
            summary["verdict"] = Value::from_iter(tally.scores.overall.by_name());
            summary["mean_reward"] = tally.scores.overall.mean_reward().into();
            summary["failed"] = tally.scores.overall.failed.into();
            summary["cut_off"] = tally.scores.overall.cut_off.into();
            summary["cut_off_reasons"] = json!(tally.scores.cut_off_reasons);
        }
        for (key, value) in &self.details {
            summary[key] = value.clone();
        }
        format!("{summary:#}\n")
    }
}

/// The files that describe a finished run: its summary, and the reports of `verify`.
pub(super) struct SummaryFiles {
    summary: Option<Output>,
    reports: Vec<(Output, ReportFormat)>,
    subject: Subject,
}

impl SummaryFiles {
    /// Opens those that were asked for. Only a run that judges has a `reward`.
    pub fn create(runtime: &Runtime, files: &Files, reward: Option<RewardKind>) -> Result<Self> {
        let (mut reports, mut subject) = (Vec::new(), Subject::default());
        for path in files.reports() {
            let refusal = Error::options("only verify has verdicts to report");
            subject.reward = reward.ok_or(refusal.with_cure("leave out {report}"))?;
            let format = ReportFormat::of(path)?;
            reports.push((Output::create(runtime, Some(path))?, format));
        }
        if files.group_by.is_none() {
            subject.inputs = files.inputs.iter().map(|input| input.display().to_string()).collect();
        }
        let create = |path| Output::create(runtime, unless_standard(path));
        Ok(Self { summary: files.summary.as_deref().map(create).transpose()?, reports, subject })
    }

    /// Writes and checks the files, which have then to be put in place. Adds any report to `summary`.
    pub fn write(mut self, summary: &mut Summary) -> Result<Vec<Output>> {
        if !self.reports.is_empty() {
            self.subject.judged = summary.judged.clone().unwrap_or_default();
            let report = Report::new(&summary.tally.scores, self.subject);
            for (output, format) in &mut self.reports {
                output.write(report.render(*format).as_bytes())?;
                output.check_written()?;
            }
            summary.report = Some(Arc::new(report));
        }
        if let Some(output) = &mut self.summary {
            output.write(summary.to_json().as_bytes())?;
            output.check_written()?;
        }
        let reports = self.reports.into_iter().map(|(output, _)| output);
        Ok(self.summary.into_iter().chain(reports).collect())
    }
}
