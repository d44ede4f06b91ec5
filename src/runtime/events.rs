//! How a run reports its progress, and what that says of the effort to come. The library itself
//! prints nothing.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::error::Message;

/// Receives a run's events, from any of its threads. It should return quickly.
pub trait Observer: Send + Sync {
    /// Handles one event.
    fn event(&self, event: Event<'_>);

    /// Calls `write`, which sends rows to a terminal. A progress bar hides itself meanwhile.
    fn suspend(&self, write: &mut dyn FnMut()) {
        write();
    }
}

/// Something that happened during a run. Work is in any unit that grows evenly, such as bytes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A stage starts, and the counts of work and rows start again.
    Stage {
        /// What is being done, such as `solving`.
        name: &'a str,
        /// The work that an interrupted run had already done.
        work: u64,
        /// The rows that an interrupted run had already done.
        rows: u64,
    },
    /// The stage has this much work in all. An estimate may be revised.
    Total(u64),
    /// More of the stage is done.
    Advance {
        /// The work since the last event.
        work: u64,
        /// The rows since the last event.
        rows: u64,
    },
    /// The stage is waiting for something else, such as a table build. Repeats as that advances.
    Waiting {
        /// What it waits for, such as `building the small tables`.
        task: &'a str,
        /// How much of that is done, from 0 to 1, if known.
        fraction: Option<f64>,
    },
    /// The wait is over, whether or not its task succeeded.
    WaitEnded,
    /// A choice that Muster made, or a fact that the user may want to know.
    Note(&'a Message),
    /// A note about rows that the output lacks, which even a quiet front end should show.
    Warning(&'a Message),
    /// One of the first few invalid rows, with its place.
    InvalidRow(&'a Message),
    /// `generate` has chosen this seed, since none was given.
    Seed(u64),
    /// Whether the run could be resumed if it stopped now.
    Resumable(bool),
}

pub(super) struct Silent;

impl Observer for Silent {
    fn event(&self, _event: Event<'_>) {}
}

/// How much effort a stage has yet to spend, judging by what it has spent so far.
///
/// Effort is in the unit of whoever spends it, such as the nodes of a search. Work is that of the
/// stage's events.
#[derive(Default)]
pub(crate) struct Forecast {
    spent: AtomicU64,
    /// What an interrupted run had done, which cost this one nothing.
    work_before: AtomicU64,
    work_done: AtomicU64,
    /// 0 if it is not known.
    total_work: AtomicU64,
}

impl Forecast {
    pub(super) fn follow(&self, event: Event<'_>) {
        match event {
            Event::Stage { work, .. } => {
                self.work_before.store(work, Relaxed);
                for count in [&self.spent, &self.work_done, &self.total_work] {
                    count.store(0, Relaxed);
                }
            }
            Event::Total(work) => self.total_work.store(work, Relaxed),
            Event::Advance { work, .. } => _ = self.work_done.fetch_add(work, Relaxed),
            _ => {}
        }
    }

    pub fn spend(&self, effort: u64) {
        self.spent.fetch_add(effort, Relaxed);
    }

    pub fn spent(&self) -> u64 {
        self.spent.load(Relaxed)
    }

    /// The effort still to come. A stage of unknown length, such as the reading of a pipe, is taken
    /// to be half done.
    pub fn left(&self) -> u64 {
        let (done, total) = (self.work_done.load(Relaxed), self.total_work.load(Relaxed));
        if done == 0 || total == 0 {
            return self.spent();
        }
        let work_left = total.saturating_sub(self.work_before.load(Relaxed) + done);
        (self.spent() as f64 * work_left as f64 / done as f64) as u64
    }
}
