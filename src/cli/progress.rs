//! The progress display: a bar on a terminal, and a plain line now and then elsewhere.
//!
//! Workers only add to counters. One thread reads them ten times a second and draws.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use console::{Term, measure_text_width, style};
use indicatif::{HumanCount, HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use crate::report::abbreviate;
use crate::runtime::lock;
use crate::{Context, Event, Message, Observer};

const TICK: Duration = Duration::from_millis(100);
const PLAIN_LINE_INTERVAL: Duration = Duration::from_secs(30);
/// How long the rate must have been measured before advice is based on it.
const ADVICE_DELAY: Duration = Duration::from_secs(5);
const UNKNOWN_TOTAL: u64 = u64::MAX;
const BAR_WIDTH: usize = 24;

#[derive(Default)]
pub struct Progress {
    quiet: bool,
    bars: MultiProgress,
    work: AtomicU64,
    total: AtomicU64,
    rows: AtomicU64,
    is_resumable: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    stage: Option<Stage>,
    wait: Option<Wait>,
    bar: Option<ProgressBar>,
    has_advised: bool,
}

/// The run's current stage. Rates count from `since`, when so much was already done.
struct Stage {
    name: String,
    since: Instant,
    work_before: u64,
    rows_before: u64,
}

/// What the stage is waiting for, such as a table build.
struct Wait {
    task: String,
    since: Instant,
    fraction: Option<f64>,
}

/// What to show at one moment.
#[derive(Default)]
struct View {
    label: String,
    fraction: Option<f64>,
    /// The boards so far and their rate, or nothing.
    counts: Vec<String>,
    time_left: Option<Duration>,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        Self { quiet, ..Self::default() }
    }

    /// Shows progress while `job` runs, with any advice that `context` has.
    pub fn watch<T>(&self, context: &Context, job: impl FnOnce() -> T) -> T {
        if self.quiet {
            return job();
        }
        let (running, stopped) = mpsc::channel::<()>();
        let result = std::thread::scope(|scope| {
            // If the system refuses the thread, the job can still run without a display.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                let mut last_line = Instant::now();
                while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    self.tick(context, &mut last_line);
                }
            });
            let _running = running;
            job()
        });
        if let Some(bar) = std::mem::take(&mut *lock(&self.state)).bar {
            bar.finish_and_clear();
        }
        result
    }

    fn view(&self, state: &State) -> Option<View> {
        let time_left = |since: Instant, done: f64, left: f64| {
            Duration::try_from_secs_f64(since.elapsed().as_secs_f64() * left / done).ok()
        };
        if let Some(Wait { task, since, fraction }) = &state.wait {
            let settled = fraction.filter(|&done| done >= 0.05);
            let time_left = settled.and_then(|done| time_left(*since, done, 1.0 - done));
            let (label, fraction) = (task.clone(), *fraction);
            return Some(View { label, fraction, counts: Vec::new(), time_left });
        }
        let stage = state.stage.as_ref()?;
        let (work, rows) = (self.work.load(Relaxed), self.rows.load(Relaxed));
        let total = self.total.load(Relaxed).max(work);
        let mut view = View { label: stage.name.clone(), ..View::default() };
        if rows > 0 {
            let new_rows = rows.saturating_sub(stage.rows_before) as f64;
            let rate = abbreviate(new_rows / stage.since.elapsed().as_secs_f64());
            view.counts = vec![format!("{} boards", HumanCount(rows)), format!("{rate}/s")];
        }
        if total != UNKNOWN_TOTAL {
            let done = work.saturating_sub(stage.work_before) as f64;
            view.fraction = Some(work as f64 / total.max(1) as f64);
            view.time_left = time_left(stage.since, done, (total - work) as f64);
        }
        Some(view)
    }

    fn tick(&self, context: &Context, last_line: &mut Instant) {
        let mut state = lock(&self.state);
        let Some(view) = self.view(&state) else { return };
        if !self.bars.is_hidden() {
            view.draw(state.bar.get_or_insert_with(|| self.bars.add(ProgressBar::new(1000))));
        } else if last_line.elapsed() >= PLAIN_LINE_INTERVAL {
            *last_line = Instant::now();
            let percent = view.fraction.map(|fraction| format!(" {:.0}%", 100.0 * fraction));
            let details = view.details(usize::MAX);
            self.print(&format!("{}:{} {details}", view.label, percent.unwrap_or_default()));
        }
        let has_settled = state.wait.is_none()
            && state.stage.as_ref().is_some_and(|stage| stage.since.elapsed() >= ADVICE_DELAY);
        if has_settled
            && !state.has_advised
            && let Some(advice) = view.time_left.and_then(|left| context.advice(left))
        {
            state.has_advised = true;
            self.hint(&spell(&advice));
        }
    }

    /// Writes a line to standard error, above the bar.
    pub fn print(&self, line: &str) {
        self.bars.suspend(|| _ = writeln!(io::stderr(), "{line}"));
    }

    /// The same, unless the run is quiet.
    pub fn say(&self, line: &str) {
        if !self.quiet {
            self.print(line);
        }
    }

    pub fn note(&self, text: &str) {
        self.say(&format!("{} {text}", style("note:").for_stderr().bold()));
    }

    pub fn hint(&self, text: &str) {
        self.say(&format!("{} {text}", style("hint:").for_stderr().cyan().bold()));
    }

    /// Ends the line on which the terminal has echoed `^C`.
    #[cfg(unix)]
    pub fn mention_stop(&self) {
        let _ = self.bars.clear();
        self.bars.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        self.print("");
    }

    /// Tells the user about `--resume`, if the run that is ending has a checkpoint.
    pub fn mention_resume(&self) {
        if self.is_resumable.load(Relaxed) {
            let cure = "the same command with --resume goes on from there";
            self.print(&format!("The work so far is kept: {cure}."));
        }
    }
}

impl View {
    /// The counts and the time left, or as many of them as fit in `width`.
    fn details(&self, width: usize) -> String {
        let mut all = self.counts.clone();
        all.extend(self.time_left.map(|left| format!("{:#} left", HumanDuration(left))));
        let mut choices = (0..all.len()).map(|dropped| all[dropped..].join(", "));
        choices.find(|details| details.len() <= width).unwrap_or_default()
    }

    fn draw(&self, bar: &ProgressBar) {
        const PERCENT_AND_SPACES: usize = 7;
        let columns = usize::from(Term::stderr().size().1);
        let room = columns.saturating_sub(measure_text_width(&self.label) + PERCENT_AND_SPACES);
        let bar_width = BAR_WIDTH.min(room / 3);
        let (template, room) = if self.fraction.is_some() {
            let bar = format!("{{bar:{bar_width}.cyan/blue}}");
            (format!("{{prefix:.bold}} {bar} {{percent:>3}}% {{wide_msg}}"), room - bar_width)
        } else {
            ("{spinner:.cyan} {prefix:.bold} {wide_msg}".into(), room)
        };
        let bar_style = ProgressStyle::with_template(&template).expect("the templates are valid");
        bar.set_style(bar_style.progress_chars("━╸─"));
        bar.set_prefix(self.label.clone());
        bar.set_message(self.details(room));
        bar.set_position((1000.0 * self.fraction.unwrap_or(0.0)) as u64);
        bar.tick();
    }
}

impl Observer for Progress {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Stage { name, work, rows } => {
                let (name, since) = (name.into(), Instant::now());
                let mut state = lock(&self.state);
                state.stage = Some(Stage { name, since, work_before: work, rows_before: rows });
                self.work.store(work, Relaxed);
                self.rows.store(rows, Relaxed);
                self.total.store(UNKNOWN_TOTAL, Relaxed);
            }
            Event::Total(work) => self.total.store(work, Relaxed),
            Event::Advance { work, rows } => {
                self.work.fetch_add(work, Relaxed);
                self.rows.fetch_add(rows, Relaxed);
            }
            Event::Waiting { task, fraction } => {
                let mut state = lock(&self.state);
                let same_wait = state.wait.take().filter(|wait| wait.task == task);
                let since = same_wait.map_or_else(Instant::now, |wait| wait.since);
                state.wait = Some(Wait { task: task.into(), since, fraction });
            }
            Event::WaitEnded => {
                let mut state = lock(&self.state);
                state.wait = None;
                // The wait says nothing about the stage's own rate.
                if let Some(stage) = &mut state.stage {
                    stage.since = Instant::now();
                    stage.work_before = self.work.load(Relaxed);
                    stage.rows_before = self.rows.load(Relaxed);
                }
            }
            Event::Note(message) => self.note(&spell(message)),
            Event::Warning(message) => {
                let label = style("warning:").for_stderr().yellow().bold();
                self.print(&format!("{label} {}", spell(message)));
            }
            Event::InvalidRow(message) => {
                self.print(&style(spell(message)).for_stderr().yellow().to_string());
            }
            // Even when quiet, since the corpus cannot be made again without it.
            Event::Seed(seed) => self.print(&format!("seed: {seed}")),
            Event::Resumable(is_resumable) => self.is_resumable.store(is_resumable, Relaxed),
        }
    }

    fn suspend(&self, write: &mut dyn FnMut()) {
        self.bars.suspend(write);
    }
}

/// The message, with the options in its cure spelled as flags.
pub fn spell(message: &Message) -> String {
    message.render(|name, value| {
        let flag = match name {
            "rows" => "-n".into(),
            "output" => "-o".into(),
            _ => format!("--{}", name.replace('_', "-")),
        };
        value.map_or(flag.clone(), |value| format!("{flag} {value}"))
    })
}
