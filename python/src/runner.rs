//! Runs the library without the interpreter lock, so that Ctrl-C and other threads still work.

use std::env::var_os;
use std::ffi::OsString;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use muster::{Context, ContextOptions, ErrorKind};
use pyo3::exceptions::{PyBrokenPipeError, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::keywords::{Keywords, value_error};
use crate::relay::{Relay, spell};

/// How often a long call looks for signals and shows its progress.
const POLL: Duration = Duration::from_millis(50);
const MAX_THREADS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Runs on the caller's thread, since starting another would take longer than the work.
    Short,
    /// Runs on another thread while the caller's watches for signals.
    Long,
}

impl Effort {
    pub fn for_rows(rows: usize) -> Self {
        if rows <= 128 { Self::Short } else { Self::Long }
    }
}

/// What decides whether two calls can share a thread pool and open tables.
#[derive(Clone, PartialEq, Eq)]
struct Setup {
    /// A child of `fork` has none of its parent's threads, and may inherit locks that they held.
    process: u32,
    threads: Option<usize>,
    cache_dir: Option<OsString>,
    kernel: Option<OsString>,
}

/// It is locked only while the interpreter lock is held, so never during a `fork`. Nothing is
/// dropped from it, since dropping a pool would wait for threads that may not exist.
static CONTEXTS: Mutex<Vec<(Setup, Context)>> = Mutex::new(Vec::new());

fn shared_context(threads: Option<usize>) -> PyResult<Context> {
    let setup = Setup {
        process: std::process::id(),
        threads,
        cache_dir: var_os("MUSTER_CACHE_DIR"),
        kernel: var_os("MUSTER_KERNEL").filter(|name| !name.is_empty()),
    };
    let mut contexts = CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, context)) = contexts.iter().find(|(other, _)| *other == setup) {
        return Ok(context.clone());
    }
    let mut options = ContextOptions::default();
    options.threads = threads;
    options.kernel = setup.kernel.as_ref().map(|name| name.to_string_lossy().into_owned());
    let context = Context::with_options(&options).map_err(exception)?;
    contexts.push((setup, context.clone()));
    Ok(context)
}

pub struct Runner {
    threads: Option<usize>,
    is_quiet: bool,
    /// A `muster._hooks.ProgressLine`, if one was asked for.
    progress: Option<Py<PyAny>>,
    relay: Arc<Relay>,
    /// The process that `relay` belongs to.
    process: u32,
}

impl Runner {
    /// Takes the keywords that every operation has, and fails if any other is left.
    pub fn new(py: Python<'_>, mut keywords: Keywords<'_>) -> PyResult<Self> {
        let threads = keywords.read("threads", |value| match value.extract()? {
            threads @ 1..=MAX_THREADS => Ok(threads),
            _ => Err(value_error(format!("expected a number from 1 to {MAX_THREADS}"))),
        })?;
        let is_quiet = keywords.flag("quiet")?;
        let new_line = || py.import("muster._hooks")?.call_method0("ProgressLine");
        let progress = keywords.flag("progress")?.then(new_line).transpose()?.map(Bound::unbind);
        keywords.finish()?;
        let relay = Relay::new(&shared_context(threads)?);
        Ok(Self { threads, is_quiet, progress, relay, process: std::process::id() })
    }

    /// `work` may be started a second time, after it was cancelled.
    pub fn run<T: Send>(
        &mut self,
        py: Python<'_>,
        effort: Effort,
        mut work: impl FnMut(&Context) -> muster::Result<T> + Send,
    ) -> PyResult<T> {
        if self.process != std::process::id() {
            self.renew()?;
        }
        if effort == Effort::Short {
            self.relay.is_impatient.store(true, Relaxed);
            let result = py.detach(|| work(&self.relay.context));
            self.relay.is_impatient.store(false, Relaxed);
            if !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cancelled) {
                self.relay.deliver(py, self.is_quiet)?;
                return result.map_err(exception);
            }
            // It needs a table that has yet to be built, so it is long after all.
            self.renew()?;
        }
        let watched = py.detach(|| self.watch(work));
        if let Some(progress) = &self.progress {
            progress.call_method0(py, "clear")?;
        }
        if watched.is_err() {
            self.renew()?;
        }
        self.relay.deliver(py, self.is_quiet)?;
        watched?.map_err(exception)
    }

    /// Runs `work` on another thread. If Python raises an exception meanwhile, it is cancelled.
    fn watch<T: Send>(
        &self,
        mut work: impl FnMut(&Context) -> muster::Result<T> + Send,
    ) -> PyResult<muster::Result<T>> {
        let context = &self.relay.context;
        let (sender, receiver) = mpsc::channel();
        std::thread::scope(|scope| {
            std::thread::Builder::new()
                .spawn_scoped(scope, move || sender.send(work(context)).ok())?;
            loop {
                match receiver.recv_timeout(POLL) {
                    Ok(result) => return Ok(result),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| self.poll(py)).inspect_err(|_| context.cancel())?;
                    }
                    Err(RecvTimeoutError::Disconnected) => panic!("the worker has panicked"),
                }
            }
        })
    }

    fn poll(&self, py: Python<'_>) -> PyResult<()> {
        py.check_signals()?;
        self.relay.deliver(py, self.is_quiet)?;
        if let Some(progress) = &self.progress {
            progress.call_method1(py, "show", self.relay.progress())?;
        }
        Ok(())
    }

    /// Replaces a context that was cancelled, or that belongs to the parent process.
    fn renew(&mut self) -> PyResult<()> {
        self.relay = Relay::new(&shared_context(self.threads)?);
        self.process = std::process::id();
        Ok(())
    }
}

fn exception(error: muster::Error) -> PyErr {
    let message = spell(error.message());
    // With an error number, `OSError` becomes its subclass, such as `FileNotFoundError`.
    let number = error.io_error().and_then(std::io::Error::raw_os_error).filter(|_| cfg!(unix));
    match (error.kind(), number) {
        (ErrorKind::Options | ErrorKind::Input, _) => PyValueError::new_err(message),
        (ErrorKind::Resources, _) => PyMemoryError::new_err(message),
        (ErrorKind::ClosedPipe, _) => PyBrokenPipeError::new_err(message),
        (_, Some(number)) => PyOSError::new_err((number, message)),
        (_, None) => PyOSError::new_err(message),
    }
}
