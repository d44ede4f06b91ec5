//! The measurements as a table for the terminal, and as JSON.

use std::fmt::{self, Write};

use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;
use serde_json::json;

use super::harness::Point;
use super::samples::Samples;
use super::{Measurement, abbreviate};
use crate::platform::kernel::Kernel;

const FORMAT_VERSION: u32 = 1;
/// Timings whose spread is above this get a warning.
const NOISY: f64 = 0.08;

#[derive(Serialize)]
pub struct Machine {
    pub cpu: String,
    pub cores: usize,
    pub kernel: &'static str,
    version: &'static str,
    compiler: &'static str,
    pub debug_build: bool,
}

impl Machine {
    pub fn this(kernel: Kernel) -> Self {
        let mut system = sysinfo::System::new();
        system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
        let brand =
            system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        Self {
            cpu: brand.unwrap_or(std::env::consts::ARCH).into(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            kernel: kernel.name(),
            version: env!("CARGO_PKG_VERSION"),
            compiler: env!("MUSTER_COMPILER"),
            debug_build: cfg!(debug_assertions),
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cpu, cores, kernel, version, compiler, .. } = self;
        write!(f, "muster {version}, {compiler}\n{cpu}, {cores} cores, {kernel} kernel")
    }
}

/// What follows from one thread count's timings.
#[derive(Serialize)]
pub struct Figures {
    pub boards_per_second: f64,
    megabytes_per_second: f64,
    times_floor: Option<f64>,
    /// Against the fewest threads measured, with the output discarded.
    pub speed_up: f64,
    efficiency: f64,
}

impl Measurement {
    pub fn figures(&self, point: &Point) -> Figures {
        let (seconds, fewest) = (point.end_to_end.median().unwrap_or(f64::NAN), &self.sweep[0]);
        let speed_up = fewest.unhindered().ratio_to(point.unhindered()).unwrap_or(f64::NAN);
        Figures {
            boards_per_second: self.rows as f64 / seconds,
            megabytes_per_second: self.input_bytes as f64 / 1e6 / seconds,
            times_floor: point.end_to_end.ratio_to(&self.floor),
            speed_up,
            efficiency: speed_up * fewest.threads as f64 / point.threads as f64,
        }
    }

    pub fn noise_warning(&self) -> Option<String> {
        let timings =
            self.sweep.iter().flat_map(|point| [&point.end_to_end, &point.output_discarded]);
        // A copy that is many times quicker than the run is no yardstick, and too short to be steady.
        let is_near_floor =
            |point: &Point| point.end_to_end.ratio_to(&self.floor).is_some_and(|times| times < 5.0);
        let floor = self.sweep.iter().any(is_near_floor).then_some(&self.floor);
        let worst = timings.chain(floor).filter_map(Samples::spread).fold(0.0, f64::max);
        (worst > NOISY).then(|| {
            format!(
                "{} was noisy (spread {:.0}%); stop other programs or raise --rows",
                self.name,
                100.0 * worst
            )
        })
    }

    pub fn table(&self) -> String {
        let or_dash = |text: Option<String>| text.unwrap_or("-".into());
        let time =
            |samples: &Samples| {
                or_dash(samples.median().zip(samples.spread()).map(|(median, spread)| {
                    format!("{:.1} ms ±{:.0}%", 1e3 * median, 100.0 * spread)
                }))
            };
        let rate = |rows: u64, samples: &Samples| {
            or_dash(
                samples.median().map(|seconds| format!("{}/s", abbreviate(rows as f64 / seconds))),
            )
        };
        let Self { name, rows, checksum, .. } = self;
        let mut text = format!(
            "{name}: {} boards, {:.1} MB, checksum {checksum}\n",
            HumanCount(*rows),
            self.input_bytes as f64 / 1e6
        );
        let mut line = |cells: [&str; 9]| {
            let [threads, time, boards, megabytes, floor, discarded, speed_up, efficiency, alone] =
                cells;
            let _ = writeln!(
                text,
                "{threads:>9}{time:>17}{boards:>10}{megabytes:>7}{floor:>9}{discarded:>11}{speed_up:>10}{efficiency:>12}{alone:>15}"
            );
        };
        line([
            "threads",
            "end to end",
            "boards/s",
            "MB/s",
            "x floor",
            "no output",
            "speed-up",
            "efficiency",
            "solving alone",
        ]);
        for point in &self.sweep {
            let figures = self.figures(point);
            line([
                &point.threads.to_string(),
                &time(&point.end_to_end),
                &abbreviate(figures.boards_per_second),
                &format!(
                    "{:.*}",
                    usize::from(figures.megabytes_per_second < 10.0),
                    figures.megabytes_per_second
                ),
                &or_dash(figures.times_floor.map(abbreviate)),
                &rate(*rows, &point.output_discarded),
                &format!("{:.2}", figures.speed_up),
                &format!("{:.0}%", 100.0 * figures.efficiency),
                &rate(self.solving_alone_rows, &point.solving_alone),
            ]);
        }
        let memory = self
            .peak_memory_bytes
            .map_or(String::new(), |bytes| format!(", peak memory {}", HumanBytes(bytes)));
        let _ = writeln!(
            text,
            "  floor (dd) {}, set-up (one board, start to exit) {}{memory}",
            time(&self.floor),
            time(&self.set_up)
        );
        if !self.with_solutions.0.is_empty() {
            let _ = writeln!(text, "  with --solution: {}", rate(*rows, &self.with_solutions));
        }
        let checked = HumanCount(self.reference_rows);
        let _ = match self.reference_boards_per_second {
            Some(rate) => writeln!(
                text,
                "  reference solver: {}/s on one thread, and agrees on the first {checked} boards",
                abbreviate(rate)
            ),
            None => writeln!(
                text,
                "  reference solver: too slow for these; it confirms a lower bound on the first {checked} boards"
            ),
        };
        text
    }
}

pub fn json(
    machine: &Machine,
    measurements: &[Measurement],
    rivals: &[serde_json::Value],
    warnings: &[String],
) -> String {
    let workload = |measurement: &Measurement| {
        let mut workload = json!(measurement);
        for (index, point) in measurement.sweep.iter().enumerate() {
            workload["sweep"][index]["figures"] = json!(measurement.figures(point));
        }
        workload
    };
    let workloads: Vec<_> = measurements.iter().map(workload).collect();
    format!(
        "{:#}\n",
        json!({ "format_version": FORMAT_VERSION, "machine": machine, "workloads": workloads, "versus": rivals, "warnings": warnings })
    )
}
