//! Timings, statistics that one disturbed run does not move, and the figures and notes that follow
//! from those of one workload.

use serde::ser::{SerializeStruct, Serializer};
use serde::{Deserialize, Serialize};

use crate::report::{counted, milliseconds};

/// A spread above this gets a note.
pub const NOISY_SPREAD: f64 = 0.08;
/// In a run shorter than this, waking the threads and opening the files weigh too much.
const SHORT_RUN_SECONDS: f64 = 0.02;
/// One file is limited by its writer if it reaches less than this share of the rate of parts.
const WRITER_BOUND_SHARE: f64 = 0.8;
/// A speed-up this far above the ideal one gets a note.
const SUPERLINEAR: f64 = 1.1;

/// The timings of one job, one for each round.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Timings {
    /// The time of each run divided by `repeats`, which is the time for one pass over the boards.
    #[serde(rename = "samples")]
    pub seconds: Vec<f64>,
    /// How many times each run went over the boards, to last long enough to be timed.
    pub repeats: u64,
}

impl Default for Timings {
    fn default() -> Self {
        Self { seconds: Vec::new(), repeats: 1 }
    }
}

impl Timings {
    /// Records a run of `self.repeats` passes.
    pub fn add_run(&mut self, seconds: f64) {
        self.seconds.push(seconds / self.repeats as f64);
    }

    pub fn median(&self) -> Option<f64> {
        median(self.seconds.clone())
    }

    pub fn quickest(&self) -> Option<f64> {
        self.seconds.iter().copied().reduce(f64::min)
    }

    /// The median absolute deviation, as a share of the median. Reports print it after `±`.
    pub fn spread(&self) -> Option<f64> {
        let middle = self.median()?;
        median(self.seconds.iter().map(|seconds| (seconds / middle - 1.0).abs()).collect())
    }

    /// The median rate, for passes over `rows` boards.
    pub fn rate(&self, rows: u64) -> Option<Estimate> {
        let value = rows as f64 / self.median()?;
        let estimate = Estimate { value, spread: self.spread()? };
        (value.is_finite() && value > 0.0).then_some(estimate)
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    let lower = values[(values.len() - 1) / 2];
    Some((lower + upper) / 2.0)
}

impl Serialize for Timings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Timings", 5)?;
        fields.serialize_field("median_seconds", &self.median())?;
        fields.serialize_field("quickest_seconds", &self.quickest())?;
        fields.serialize_field("spread", &self.spread())?;
        fields.serialize_field("repeats", &self.repeats)?;
        fields.serialize_field("samples", &self.seconds)?;
        fields.end()
    }
}

/// A measured figure, and its uncertainty as a share of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub spread: f64,
}

impl Estimate {
    /// The ratio to `base`. The spreads of independent figures add in quadrature.
    pub fn over(self, base: Self) -> Self {
        Self { value: self.value / base.value, spread: self.spread.hypot(base.spread) }
    }

    /// The uncertainty in the figure's own unit.
    pub fn error(self) -> f64 {
        self.value * self.spread
    }

    /// The ends of its error bar.
    pub fn interval(self) -> (f64, f64) {
        (self.value - self.error(), self.value + self.error())
    }

    /// The spread as reports print it.
    pub fn plus_or_minus(self) -> String {
        format!("±{:.0}%", 100.0 * self.spread)
    }
}

/// How much of its cores the benchmark got. A steady load slows all rounds alike, so their spread
/// does not show it.
#[derive(Default)]
pub struct CpuUse {
    /// How many cores' worth of time an idle machine gives. Threads beyond the cores, or beyond a
    /// container's quota, get none there either.
    capacity: f64,
    used_seconds: f64,
    possible_seconds: f64,
}

impl CpuUse {
    pub fn new(cores: usize, quota: Option<f64>) -> Self {
        Self { capacity: quota.unwrap_or(f64::INFINITY).min(cores as f64), ..Self::default() }
    }

    /// Records a run whose threads always had work. `cpu_seconds` is the sum over them.
    pub fn add_run(&mut self, threads: usize, wall_seconds: f64, cpu_seconds: f64) {
        self.used_seconds += cpu_seconds;
        self.possible_seconds += wall_seconds * self.capacity.min(threads as f64);
    }

    /// The CPU time of the runs, over what they would have got on an idle machine.
    pub fn share(&self) -> Option<f64> {
        (self.possible_seconds > 0.0).then(|| (self.used_seconds / self.possible_seconds).min(1.0))
    }
}

/// The three ways in which every workload is timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    InMemory,
    IntoParts,
    IntoOneFile,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::InMemory, Self::IntoParts, Self::IntoOneFile];

    pub fn title(self) -> &'static str {
        match self {
            Self::InMemory => "in memory",
            Self::IntoParts => "into parts",
            Self::IntoOneFile => "into one file",
        }
    }
}

/// One workload's timings. The field names are keys of the JSON report.
#[derive(Default, Serialize, Deserialize)]
pub struct Measurement {
    pub name: String,
    /// `camelot`, `admiral` or `mixed`. Format 1 lacks it.
    #[serde(default)]
    pub puzzle: String,
    pub rows: u64,
    pub input_bytes: u64,
    pub result_bytes: u64,
    /// XXH3 of the result file.
    pub checksum: String,
    /// How many rows the reference solver confirmed.
    pub reference_rows: u64,
    /// `None` where it is too slow to solve the boards, and confirms only a lower bound.
    pub reference_boards_per_second: Option<f64>,
    /// Of a whole process on the most threads, where the system tells.
    pub peak_memory_bytes: Option<u64>,
    /// Solving a file of one board, from a cold start.
    pub set_up: Timings,
    /// `dd` copying the result file.
    pub floor: Timings,
    /// Into one file with `--solution`, on the most threads.
    pub with_solutions: Timings,
    /// How many of the rows are solved in memory.
    #[serde(rename = "solving_alone_rows")]
    pub in_memory_rows: u64,
    /// From the fewest threads to the most.
    pub sweep: Vec<SweepPoint>,
}

/// The timings on one number of threads. A job that was not run has no timings.
#[derive(Default, Serialize, Deserialize)]
pub struct SweepPoint {
    pub threads: usize,
    #[serde(rename = "solving_alone")]
    pub in_memory: Timings,
    /// Format 1 lacks it.
    #[serde(default)]
    pub into_parts: Timings,
    #[serde(rename = "end_to_end")]
    pub into_one_file: Timings,
    /// From the file to the null device.
    pub output_discarded: Timings,
}

impl SweepPoint {
    pub fn timings(&self, mode: Mode) -> &Timings {
        match mode {
            Mode::InMemory => &self.in_memory,
            Mode::IntoParts => &self.into_parts,
            Mode::IntoOneFile => &self.into_one_file,
        }
    }
}

impl Measurement {
    /// Every mode on every number of threads.
    pub fn cells(&self) -> impl Iterator<Item = (&SweepPoint, Mode)> {
        self.sweep.iter().flat_map(|point| Mode::ALL.map(|mode| (point, mode)))
    }

    /// Boards a second.
    pub fn rate(&self, point: &SweepPoint, mode: Mode) -> Option<Estimate> {
        let rows = if mode == Mode::InMemory { self.in_memory_rows } else { self.rows };
        point.timings(mode).rate(rows)
    }

    /// The rate, divided by the rate of the same mode on the fewest threads.
    pub fn speed_up(&self, point: &SweepPoint, mode: Mode) -> Option<Estimate> {
        let base = self.sweep.first()?;
        let ratio = self.rate(point, mode)?.over(self.rate(base, mode)?);
        Some(if point.threads == base.threads { Estimate { spread: 0.0, ..ratio } } else { ratio })
    }

    /// The speed-up, as a share of what it would be if every thread added as much as the first.
    pub fn efficiency(&self, point: &SweepPoint, mode: Mode) -> Option<f64> {
        let ideal = point.threads as f64 / self.sweep.first()?.threads as f64;
        Some(self.speed_up(point, mode)?.value / ideal)
    }

    /// How fast the input is read on the way into one file.
    pub fn megabytes_per_second(&self, point: &SweepPoint) -> Option<f64> {
        Some(self.input_bytes as f64 / 1e6 / point.into_one_file.median()?)
    }

    /// The quickest run into one file, divided by the quickest copy. A copy is sometimes several
    /// times slower than its best, so a ratio of medians would flatter Muster.
    pub fn times_floor(&self, point: &SweepPoint) -> Option<f64> {
        Some(point.into_one_file.quickest()? / self.floor.quickest()?)
    }

    /// What holds `mode` back on the most threads, judged by its rate beside the other modes'.
    pub fn limit(&self, mode: Mode) -> Option<&'static str> {
        let point = self.sweep.last()?;
        let rate = |mode| self.rate(point, mode).map(|rate| rate.value);
        let (own, in_memory) = (rate(mode)?, rate(Mode::InMemory)?);
        let is_writer_bound = mode == Mode::IntoOneFile
            && point.threads > 1
            && rate(Mode::IntoParts).is_some_and(|parts| own < WRITER_BOUND_SHARE * parts);
        Some(if is_writer_bound {
            "the file's one writer"
        } else if own < in_memory / 2.0 {
            "reading and writing"
        } else if self.puzzle == "camelot" {
            "CPU"
        } else {
            "CPU and table reads"
        })
    }

    /// Reasons to distrust the table. Each quotes the worst of its cells.
    pub fn notes(&self) -> Vec<String> {
        let worst = |badness: &dyn Fn(&SweepPoint, Mode) -> Option<f64>| {
            let rated = self.cells().filter_map(|(point, mode)| {
                let place = format!("{} on {}", mode.title(), counted(point.threads, "thread"));
                Some((badness(point, mode)?, place))
            });
            rated.max_by(|one, other| one.0.total_cmp(&other.0))
        };
        let name = &self.name;

        let runs_per_second = |point: &SweepPoint, mode| {
            let timings = point.timings(mode);
            Some(1.0 / (timings.median()? * timings.repeats as f64))
        };
        if let Some((runs, place)) = worst(&runs_per_second)
            && 1.0 / runs < SHORT_RUN_SECONDS
        {
            // A short run is noisy too, and this is the cause to cure.
            let run = format!("{} {place}", milliseconds(1.0 / runs));
            return vec![format!("{name} is too short to time well ({run}); give it more rows")];
        }
        let mut notes = Vec::new();
        if let Some((spread, place)) = worst(&|point, mode| point.timings(mode).spread())
            && spread > NOISY_SPREAD
        {
            let percent = 100.0 * spread;
            notes.push(format!("{name} was noisy (±{percent:.0}% {place}); stop other programs"));
        }
        if let Some((efficiency, place)) = worst(&|point, mode| self.efficiency(point, mode))
            && efficiency > SUPERLINEAR
        {
            let cause = "the runs on the fewest threads were probably disturbed; run it again";
            notes.push(format!("{name} has a speed-up above the ideal ({place}), so {cause}"));
        }
        notes
    }
}
