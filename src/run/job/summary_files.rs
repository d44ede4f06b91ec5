//! The files that describe a finished run: its summary, and the report of `verify`.

use std::sync::Arc;

use crate::ops::Task;
use crate::ops::grade::report::{Report, ReportFormat, Subject};
use crate::run::{Files, Summary};
use crate::runtime::{Error, Result, Runtime};
use crate::storage::Output;
use crate::storage::paths::unless_standard;

pub struct SummaryFiles {
    summary: Option<Output>,
    reports: Vec<(Output, ReportFormat)>,
    subject: Subject,
}

impl SummaryFiles {
    /// Opens those that were asked for.
    pub fn create(runtime: &Runtime, files: &Files, task: &dyn Task) -> Result<Self> {
        let (mut reports, mut subject) = (Vec::new(), Subject::default());
        for path in files.reports() {
            let no_verdicts = || {
                Error::options("only verify has verdicts to report").with_cure("leave out {report}")
            };
            subject.reward = task.as_verify().ok_or_else(no_verdicts)?.reward;
            let format = ReportFormat::of(path)?;
            reports.push((Output::create(runtime, Some(path))?, format));
        }
        if files.group_by.is_none() {
            subject.inputs = files.inputs.iter().map(|input| input.display().to_string()).collect();
        }
        let summary =
            files.summary.as_deref().map(|path| Output::create(runtime, unless_standard(path)));
        Ok(Self { summary: summary.transpose()?, reports, subject })
    }

    /// Writes and checks the files, and adds any report to `summary`.
    pub fn write(&mut self, summary: &mut Summary) -> Result<()> {
        if !self.reports.is_empty() {
            self.subject.judged = summary.judged.clone().unwrap_or_default();
            let report = Report::new(&summary.tally.scores, std::mem::take(&mut self.subject));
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
        Ok(())
    }

    /// The outputs, which have still to be put in place.
    pub fn into_outputs(self) -> impl Iterator<Item = Output> {
        self.summary.into_iter().chain(self.reports.into_iter().map(|(output, _)| output))
    }
}
