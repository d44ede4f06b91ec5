//! Carries a run's events from its threads to Python's `logging` and progress line.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use muster::{Context, Event, Message, Observer};
use pyo3::prelude::*;

/// A context of its own, and what it has reported.
pub struct Relay {
    pub context: Context,
    news: Mutex<News>,
    /// While set, the context is cancelled as soon as it has to wait for a table.
    pub is_impatient: AtomicBool,
}

#[derive(Default)]
struct News {
    /// Each has the name of the function in `muster._hooks` that takes it.
    messages: Vec<(&'static str, String)>,
    stage: String,
    work: u64,
    total: u64,
    /// The task that the stage waits for, and how much of it is done.
    waiting: Option<(String, Option<f64>)>,
}

struct Listener(Weak<Relay>);

impl Observer for Listener {
    fn event(&self, event: Event<'_>) {
        if let Some(relay) = self.0.upgrade() {
            relay.record(event);
        }
    }
}

impl Relay {
    pub fn new(shared: &Context) -> Arc<Self> {
        Arc::new_cyclic(|relay| Self {
            context: shared.for_run(Arc::new(Listener(relay.clone()))),
            news: Mutex::default(),
            is_impatient: AtomicBool::new(false),
        })
    }

    fn news(&self) -> MutexGuard<'_, News> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record(&self, event: Event<'_>) {
        let mut news = self.news();
        match event {
            Event::Stage { name, work, .. } => (news.stage, news.work) = (name.into(), work),
            Event::Total(total) => news.total = total,
            Event::Advance { work, .. } => news.work += work,
            Event::Waiting { .. } if self.is_impatient.load(Relaxed) => self.context.cancel(),
            Event::Waiting { task, fraction } => news.waiting = Some((task.into(), fraction)),
            Event::WaitEnded => news.waiting = None,
            Event::Note(message) => news.messages.push(("note", spell(message))),
            Event::Warning(message) => news.messages.push(("warning", spell(message))),
            Event::InvalidRow(message) => news.messages.push(("invalid_row", spell(message))),
            Event::Seed(seed) => news.messages.push(("seed", seed.to_string())),
            _ => {}
        }
    }

    /// Hands the messages so far to Python.
    pub fn deliver(&self, py: Python<'_>, is_quiet: bool) -> PyResult<()> {
        let messages = std::mem::take(&mut self.news().messages);
        for (kind, text) in messages.into_iter().filter(|&(kind, _)| !is_quiet || kind != "note") {
            py.import("muster._hooks")?.call_method1(kind, (text,))?;
        }
        Ok(())
    }

    /// What is being done, and how much of it is done, if that is known.
    pub fn progress(&self) -> (String, Option<f64>) {
        let news = self.news();
        let fraction = (news.total > 0).then(|| (news.work as f64 / news.total as f64).min(1.0));
        news.waiting.clone().unwrap_or_else(|| (news.stage.clone(), fraction))
    }
}

/// The message, with the options in its cure spelled as keywords.
pub fn spell(message: &Message) -> String {
    message.render(|name, value| match value {
        None => format!("`{name}`"),
        Some(number) if number.parse::<f64>().is_ok() => format!("`{name}={number}`"),
        Some(text) => format!("`{name}={text:?}`"),
    })
}
