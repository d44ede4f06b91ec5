//! The results of one run of the benchmark, and their stored form: JSON.

use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::measurement::{Mode, Point};
use super::versus::Versus;
use super::{Machine, Measurement, Score};
use crate::platform::text::printable;

/// Format 2 has every key of format 1. Format 1 timed whole processes, and format 2 times the
/// library within the benchmark's own process.
pub const FORMAT_VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub format_version: u32,
    /// When the run started, in RFC 3339. Format 1 lacks it.
    pub date: Option<String>,
    pub machine: Machine,
    /// Format 1 lacks it.
    pub score: Option<Score>,
    pub workloads: Vec<Measurement>,
    #[serde(skip_deserializing)]
    pub versus: Vec<Versus>,
    pub warnings: Vec<String>,
}

impl Report {
    /// A report with no results yet.
    pub fn new(machine: Machine) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            date: Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
            machine,
            score: None,
            workloads: Vec::new(),
            versus: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn add(&mut self, measurement: Measurement) {
        self.warnings.extend(measurement.warnings());
        self.workloads.push(measurement);
    }

    /// Reads a report of any format so far.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format_version: u32,
        }
        let name = printable(&path.to_string_lossy());
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let not_a_report = || format!("{name} is not a report from `muster bench --json`");
        let Header { format_version } =
            serde_json::from_slice(&bytes).with_context(not_a_report)?;
        ensure!(
            format_version <= FORMAT_VERSION,
            "{name} has format {format_version}, and this Muster reads up to {FORMAT_VERSION}; upgrade it"
        );
        serde_json::from_slice(&bytes).with_context(not_a_report)
    }

    /// Every sample, and the figures that the tables show.
    pub fn to_json(&self) -> String {
        let mut report = json!(self);
        for (index, measurement) in self.workloads.iter().enumerate() {
            let workload = &mut report["workloads"][index];
            for mode in Mode::ALL {
                workload["limits"][mode.key()] = json!(measurement.limit(mode));
            }
            for (index, point) in measurement.sweep.iter().enumerate() {
                workload["sweep"][index]["figures"] = figures(measurement, point);
            }
        }
        format!("{report:#}\n")
    }
}

fn figures(measurement: &Measurement, point: &Point) -> Value {
    let of_mode = |mode| {
        let (rate, speed_up) = (measurement.rate(point, mode)?, measurement.speed_up(point, mode)?);
        Some(json!({
            "boards_per_second": rate.value,
            "speed_up": speed_up.value,
            "speed_up_error": speed_up.error(),
            "efficiency": speed_up.value / measurement.ideal_speed_up(point.threads),
        }))
    };
    // As in format 1, the keys at the top are about the run into one file.
    let mut figures = of_mode(Mode::IntoOneFile).unwrap_or_default();
    figures["megabytes_per_second"] = json!(measurement.megabytes_per_second(point));
    figures["times_floor"] = json!(measurement.times_floor(point));
    for mode in Mode::ALL {
        figures[mode.key()] = json!(of_mode(mode));
    }
    figures
}
