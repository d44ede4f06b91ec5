//! The progress display: a bar on a terminal, and a plain line now and then elsewhere.
//!
//! Workers only add to counters. One thread reads them ten times a second and draws.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use console::style;
use indicatif::{HumanCount, HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use super::signals::RESUMABLE;
use crate::admiral::deep::Event;
use crate::batch::{Monitor, output};
use crate::bench::abbreviate;
use crate::puzzle::Puzzle;

const TICK: Duration = Duration::from_millis(100);
const BETWEEN_PLAIN_LINES: Duration = Duration::from_secs(30);
/// The rate has settled enough by then to give advice on.
const BEFORE_ADVICE: Duration = Duration::from_secs(5);
const UNKNOWN: u64 = u64::MAX;

pub struct Progress {
    pub quiet: bool,
    is_drawn: bool,
    bars: MultiProgress,
    work: AtomicU64,
    total: AtomicU64,
    rows: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// When the job's own work began, and the work and rows that were done by then.
    job: Option<(Instant, u64, u64)>,
    /// What the job is waiting for, since when, and how many thousandths of that are done.
    chore: Option<(String, Instant, Option<u64>)>,
    /// The file that a table is being built into.
    unfinished: Option<PathBuf>,
    bar: Option<ProgressBar>,
    has_advised: bool,
}

/// What to show at one moment.
struct View {
    label: String,
    fraction: Option<f64>,
    counts: String,
    time_left: Option<Duration>,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        let bars = MultiProgress::new();
        let is_drawn = !quiet && !bars.is_hidden();
        Self {
            quiet,
            is_drawn,

            bars,
            work: 0.into(),
            total: UNKNOWN.into(),
            rows: 0.into(),
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shows progress while `job` runs, with any advice that its `puzzle` has.
    pub fn watch<T>(&self, label: &str, puzzle: Option<&dyn Puzzle>, job: impl FnOnce() -> T) -> T {
        if self.quiet {
            return job();
        }
        let (running, stopped) = mpsc::channel::<()>();
        let result = std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut last_line = Instant::now();
                while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    self.tick(label, puzzle, &mut last_line);
                }
            });
            let _running = running;
            job()
        });
        if let Some(bar) = std::mem::take(&mut *self.state()).bar {
            bar.finish_and_clear();
        }
        self.total.store(UNKNOWN, Relaxed);
        result
    }

    fn view(&self, label: &str, state: &State) -> Option<View> {
        let time_left = |since: Instant, done: u64, left: u64| {
            Duration::try_from_secs_f64(since.elapsed().as_secs_f64() * left as f64 / done as f64)
                .ok()
        };
        if let Some((label, since, done)) = state.chore.clone() {
            let time_left = done
                .filter(|&done| done >= 50)
                .and_then(|done| time_left(since, done, 1000 - done));
            return Some(View {
                label,
                fraction: done.map(|done| done as f64 / 1000.0),
                counts: String::new(),
                time_left,
            });
        }
        let (since, work_before, rows_before) = state.job?;
        let [work, total, rows] =
            [&self.work, &self.total, &self.rows].map(|counter| counter.load(Relaxed));
        let total = Some(total.max(work)).filter(|&total| total != UNKNOWN);
        let rate = (rows - rows_before) as f64 / since.elapsed().as_secs_f64();
        Some(View {
            label: label.into(),
            fraction: total.map(|total| work as f64 / total.max(1) as f64),
            counts: if rows == 0 {
                String::new()
            } else {
                format!("{} boards, {}/s", HumanCount(rows), abbreviate(rate))
            },
            time_left: total.and_then(|total| time_left(since, work - work_before, total - work)),
        })
    }

    fn tick(&self, label: &str, puzzle: Option<&dyn Puzzle>, last_line: &mut Instant) {
        let mut state = self.state();
        let Some(View { label, fraction, counts, time_left }) = self.view(label, &state) else {
            return;
        };
        let details = [
            counts,
            time_left.map_or(String::new(), |left| format!("{:#} left", HumanDuration(left))),
        ];
        let details =
            details.into_iter().filter(|detail| !detail.is_empty()).collect::<Vec<_>>().join(", ");
        if self.is_drawn {
            let bar = state.bar.get_or_insert_with(|| self.bars.add(ProgressBar::new(1000)));
            let template = if fraction.is_some() {
                "{prefix:.bold} {bar:24.cyan/blue} {percent:>3}% {wide_msg}"
            } else {
                "{spinner:.cyan} {prefix:.bold} {wide_msg}"
            };
            bar.set_style(
                ProgressStyle::with_template(template)
                    .expect("the templates are valid")
                    .progress_chars("━╸─"),
            );
            bar.set_prefix(label);
            bar.set_message(details);
            bar.set_position((1000.0 * fraction.unwrap_or(0.0)) as u64);
            bar.tick();
        } else if last_line.elapsed() >= BETWEEN_PLAIN_LINES {
            *last_line = Instant::now();
            self.print(&format!(
                "{label}:{} {details}",
                fraction.map_or(String::new(), |fraction| format!(" {:.0}%", 100.0 * fraction))
            ));
        }
        let has_settled = state.chore.is_none()
            && state.job.is_some_and(|(since, ..)| since.elapsed() >= BEFORE_ADVICE);
        if let Some(advice) = puzzle
            .zip(time_left)
            .filter(|_| has_settled && !state.has_advised)
            .and_then(|(puzzle, left)| puzzle.advice(left))
        {
            state.has_advised = true;
            self.hint(&advice);
        }
    }

    pub fn table_event(&self, event: Event<'_>) {
        let mut state = self.state();
        match event {
            Event::Waiting(tier) => {
                self.note(&format!("another process is building the {tier} tables"));
                state.chore = Some(("waiting for the tables".into(), Instant::now(), None));
            }
            Event::Writing(path) => {
                self.note(&format!(
                    "building tables in {}, once",
                    path.parent().unwrap_or(path).display()
                ));
                output::disposable().push(state.unfinished.insert(path.into()).clone());
            }
            Event::Building(tier, done) => {
                let chore = state.chore.get_or_insert_with(|| {
                    (format!("building the {tier} tables"), Instant::now(), None)
                });
                chore.2 = chore.2.max(Some(done));
            }
            Event::Done => {
                let unfinished = state.unfinished.take();
                output::disposable().retain(|path| Some(path) != unfinished.as_ref());
                state.chore = None;
                state.job = state
                    .job
                    .map(|_| (Instant::now(), self.work.load(Relaxed), self.rows.load(Relaxed)));
            }
            Event::Replacing(error) => {
                self.note(&format!("{}; building it again", error.problem()))
            }
            Event::InMemory(error) => {
                self.note(&format!("{error}; the tables will be kept in memory for this run"))
            }
        }
    }

    /// Writes a line to standard error, above the bar.
    pub fn print(&self, line: &str) {
        self.bars.suspend(|| _ = writeln!(io::stderr(), "{line}"));
    }

    pub fn hint(&self, text: &str) {
        if !self.quiet {
            self.print(&format!("{} {text}", style("hint:").for_stderr().cyan().bold()));
        }
    }
}

impl Monitor for Progress {
    fn begin(&self, work: u64, rows: u64) {
        let mut state = self.state();
        self.work.store(work, Relaxed);
        self.rows.store(rows, Relaxed);
        state.job = Some((Instant::now(), work, rows));
    }

    fn expect(&self, work: u64) {
        self.total.store(work, Relaxed);
    }

    fn advance(&self, work: u64, rows: u64) {
        self.work.fetch_add(work, Relaxed);
        self.rows.fetch_add(rows, Relaxed);
    }

    fn set_resumable(&self, resumable: bool) {
        RESUMABLE.store(resumable, Relaxed);
    }

    fn suspend(&self, write: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.bars.suspend(write)
    }

    fn note(&self, text: &str) {
        if !self.quiet {
            self.print(&format!("{} {text}", style("note:").for_stderr().bold()));
        }
    }

    fn warn(&self, text: &str) {
        self.print(&style(text).for_stderr().yellow().to_string());
    }
}
