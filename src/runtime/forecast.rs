//! How much effort a stage has yet to spend, judging by what it has spent so far.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Event;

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
