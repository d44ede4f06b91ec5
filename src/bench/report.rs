//! The results of one run of the benchmark, and their stored form: JSON. The names of the fields
//! are its keys.

use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sysinfo::{CpuRefreshKind, System};

use super::measurement::{Estimate, Measurement, Mode, NOISY_SPREAD, SweepPoint, Timings};
use super::versus::Versus;
use crate::report::counted;
use crate::storage::shown;
use crate::{Context, Error, Result};

/// Format 1 timed whole processes; later ones time the library within the benchmark's own process.
/// Format 3 drops the keys that repeated others, adds `cpu_share`, and renames `warnings` to
/// `notes`.
const FORMAT_VERSION: u32 = 3;
/// With a smaller share, other programs took enough of the cores to spoil the figures.
const LEAST_QUIET_SHARE: f64 = 0.9;

#[derive(Default, Serialize, Deserialize)]
pub struct BenchReport {
    pub format_version: u32,
    /// When the run started, in RFC 3339. Format 1 lacks it.
    pub date: Option<String>,
    pub machine: Machine,
    /// Format 1 lacks it.
    pub score: Option<Score>,
    pub workloads: Vec<Measurement>,
    #[serde(skip_deserializing)]
    pub versus: Vec<Versus>,
    /// The CPU time of the runs in memory, over their wall time multiplied by their threads.
    pub cpu_share: Option<f64>,
    /// Reasons to distrust the figures.
    #[serde(alias = "warnings")]
    pub notes: Vec<String>,
}

impl BenchReport {
    /// A report with no results yet.
    pub fn new(machine: Machine) -> Self {
        let date = Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
        Self { format_version: FORMAT_VERSION, date, machine, ..Self::default() }
    }

    pub fn add(&mut self, measurement: Measurement) {
        self.notes.extend(measurement.notes());
        self.workloads.push(measurement);
    }

    /// Says so if other programs took the cores.
    pub fn busy_note(&self) -> Option<String> {
        let percent = 100.0 * self.cpu_share.filter(|&share| share < LEAST_QUIET_SHARE)?;
        let effect = format!("only {percent:.0}% of the CPU time, so these figures are too low");
        Some(format!("other programs took the cores: Muster got {effect}"))
    }

    /// Reads a report of any format so far.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format_version: u32,
        }
        let name = shown(path);
        let bytes = std::fs::read(path).map_err(Error::cannot("read", path))?;
        let not_a_report = |error| {
            Error::input(format!("{name} is not a report from `muster bench --json`: {error}"))
        };
        let Header { format_version } = serde_json::from_slice(&bytes).map_err(not_a_report)?;
        if format_version > FORMAT_VERSION {
            let limit = format!("this Muster reads up to {FORMAT_VERSION}");
            let cause = format!("{name} has format {format_version}, and {limit}");
            return Err(Error::input(cause).with_cure("upgrade it"));
        }
        serde_json::from_slice(&bytes).map_err(not_a_report)
    }

    /// Every sample, and the figures that the tables show.
    pub fn to_json(&self) -> String {
        let mut report = json!(self);
        for (index, measurement) in self.workloads.iter().enumerate() {
            let workload = &mut report["workloads"][index];
            for mode in Mode::ALL {
                workload["limits"][<&str>::from(mode)] = json!(measurement.limit(mode));
            }
            for (index, point) in measurement.sweep.iter().enumerate() {
                workload["sweep"][index]["figures"] = figures(measurement, point);
            }
        }
        format!("{report:#}\n")
    }
}

fn figures(measurement: &Measurement, point: &SweepPoint) -> Value {
    let of_mode = |mode| {
        let (rate, speed_up) = (measurement.rate(point, mode)?, measurement.speed_up(point, mode)?);
        Some(json!({
            "boards_per_second": rate.value,
            "speed_up": speed_up.value,
            "speed_up_error": speed_up.error(),
            "efficiency": measurement.efficiency(point, mode),
        }))
    };
    let mut figures = json!({
        "megabytes_per_second": measurement.megabytes_per_second(point),
        "times_floor": measurement.times_floor(point),
    });
    for mode in Mode::ALL {
        figures[<&str>::from(mode)] = json!(of_mode(mode));
    }
    figures
}

/// The machine and the build that were measured.
///
/// The optional fields are missing from reports of format 1, and where the system does not tell.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub cpu: String,
    /// The cores that this process may use, within its affinity mask and its container's quota.
    pub cores: usize,
    /// How many cores' worth of time the container may use, if that is limited. It may be below 1.
    pub cpu_quota: Option<f64>,
    pub logical_cores: Option<usize>,
    pub physical_cores: Option<usize>,
    pub memory_bytes: Option<u64>,
    pub operating_system: Option<String>,
    /// The vector kernel.
    pub kernel: String,
    pub version: String,
    pub compiler: String,
    pub debug_build: bool,
}

impl Machine {
    pub fn detect(context: &Context) -> Self {
        let mut system = System::new();
        system.refresh_cpu_list(CpuRefreshKind::nothing());
        let brand = system.cpus().first().map(|cpu| cpu.brand().trim());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let memory = crate::platform::limits::memory().total;
        Self {
            cpu: brand.filter(|brand| !brand.is_empty()).unwrap_or(std::env::consts::ARCH).into(),
            cores,
            cpu_quota: crate::platform::limits::cores(),
            logical_cores: Some(system.cpus().len()).filter(|&count| count > 0),
            physical_cores: System::physical_core_count(),
            memory_bytes: Some(memory).filter(|&bytes| bytes != u64::MAX),
            operating_system: System::long_os_version().or(Some(std::env::consts::OS.into())),
            kernel: context.kernel().into(),
            version: env!("CARGO_PKG_VERSION").into(),
            compiler: env!("MUSTER_COMPILER").into(),
            debug_build: env!("MUSTER_PROFILE") != "release",
        }
    }

    /// Like `AMD EPYC, 16 cores allowed, 8 physical, 64 GiB`.
    pub fn hardware(&self) -> String {
        let mut facts = vec![self.cpu.clone(), format!("{} allowed", counted(self.cores, "core"))];
        facts.extend(self.physical_cores.map(|cores| format!("{cores} physical")));
        let gibibytes = self.memory_bytes.map(|bytes| bytes as f64 / f64::from(1 << 30));
        facts.extend(gibibytes.map(|size| format!("{size:.0} GiB")));
        facts.join(", ")
    }

    /// Like `muster 0.3.0, avx512 kernel, rustc 1.95.0`.
    pub fn build(&self) -> String {
        let Self { version, kernel, compiler, debug_build, .. } = self;
        let compiler = compiler.split(" (").next().unwrap_or_default();
        let debug = if *debug_build { ", debug build" } else { "" };
        format!("muster {version}, {kernel} kernel, {compiler}{debug}")
    }

    /// The powers of two below the number of cores allowed, and that number.
    pub fn thread_sweep(&self) -> Vec<usize> {
        let powers = std::iter::successors(Some(1), |count| Some(2 * count));
        powers.take_while(|&count| count < self.cores).chain([self.cores]).collect()
    }
}

/// One number for a single thread and one for all, from fixed boards in memory.
#[derive(Serialize, Deserialize)]
pub struct Score {
    pub version: u32,
    /// The geometric mean of the workloads' rates, in thousands of boards a second.
    single_thread: f64,
    all_threads: f64,
    single_thread_spread: f64,
    all_threads_spread: f64,
    /// How many threads "all" are.
    pub threads: usize,
    pub workloads: Vec<ScoredWorkload>,
}

#[derive(Serialize, Deserialize)]
pub struct ScoredWorkload {
    pub name: String,
    pub rows: u64,
    /// XXH3 of the boards and their answers, which tells whether two scores are of the same work.
    pub checksum: String,
    pub single_thread: Timings,
    pub all_threads: Timings,
}

impl Score {
    pub fn new(version: u32, threads: usize, workloads: Vec<ScoredWorkload>) -> Self {
        let single = geometric_mean(&workloads, |workload| &workload.single_thread);
        let all = geometric_mean(&workloads, |workload| &workload.all_threads);
        Self {
            version,
            single_thread: single.value,
            all_threads: all.value,
            single_thread_spread: single.spread,
            all_threads_spread: all.spread,
            threads,
            workloads,
        }
    }

    /// The score on one thread, and on all.
    pub fn estimates(&self) -> [Estimate; 2] {
        let single = Estimate { value: self.single_thread, spread: self.single_thread_spread };
        [single, Estimate { value: self.all_threads, spread: self.all_threads_spread }]
    }

    /// All that `--score` prints.
    pub fn two_lines(&self) -> String {
        let Self { single_thread, all_threads, .. } = self;
        format!("single-thread score: {single_thread:.0}\nall-threads score: {all_threads:.0}\n")
    }

    pub fn noise_note(&self) -> Option<String> {
        let spread = self.single_thread_spread.max(self.all_threads_spread);
        (spread > NOISY_SPREAD)
            .then(|| format!("the score was noisy (±{:.0}%); stop other programs", 100.0 * spread))
    }
}

/// In thousands of boards a second. Its spread is the mean of the workloads' spreads, since
/// whatever disturbs one of them probably disturbs the others too.
fn geometric_mean(parts: &[ScoredWorkload], timings: fn(&ScoredWorkload) -> &Timings) -> Estimate {
    let rates: Vec<_> = parts.iter().filter_map(|part| timings(part).rate(part.rows)).collect();
    let mean = |of: fn(&Estimate) -> f64| rates.iter().map(of).sum::<f64>() / rates.len() as f64;
    Estimate { value: mean(|rate| rate.value.ln()).exp() / 1e3, spread: mean(|rate| rate.spread) }
}
