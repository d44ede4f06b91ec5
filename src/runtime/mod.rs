//! What every long computation needs: threads, a kernel, progress, cancellation and clean-up.
//!
//! Runs share no settings. Code that runs for long is handed a [`Runtime`].

mod error;
mod events;
pub mod options;
#[cfg(feature = "files")]
pub(crate) mod pipeline;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

pub use error::{Error, ErrorKind, Message, Result};
pub use events::{Event, Observer};

use crate::platform::kernel::Kernel;
use events::{Forecast, Silent};

/// The services of one run. Clones share all of them.
#[derive(Clone)]
pub(crate) struct Runtime {
    pub kernel: Kernel,
    pub pool: Arc<Pool>,
    pub observer: Arc<dyn Observer>,
    pub cleanup: Arc<Cleanup>,
    pub forecast: Arc<Forecast>,
    cancelled: Arc<AtomicBool>,
}

impl Runtime {
    pub fn new(kernel: Kernel, pool: Arc<Pool>, observer: Arc<dyn Observer>) -> Self {
        let (cleanup, forecast, cancelled) = Default::default();
        Self { kernel, pool, observer, cleanup, forecast, cancelled }
    }

    pub fn emit(&self, event: Event<'_>) {
        self.forecast.follow(event);
        self.observer.event(event);
    }

    /// Whether one of the two is a clone of the other.
    pub fn is_same_run(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.cancelled, &other.cancelled)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Fails once the run is cancelled. Long loops call this every few milliseconds.
    #[inline]
    pub fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }
}

impl Default for Runtime {
    /// Runs on the caller's rayon pool, and reports to nobody.
    fn default() -> Self {
        Self::new(Kernel::default(), Arc::default(), Arc::new(Silent))
    }
}

/// The worker threads, which start on first use so that a small job never waits for them.
#[derive(Default)]
pub(crate) struct Pool {
    /// `None` borrows whichever rayon pool the caller is on.
    threads: Option<usize>,
    started: Mutex<Option<Arc<ThreadPool>>>,
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        Self { threads: Some(threads.max(1)), started: Mutex::default() }
    }

    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(rayon::current_num_threads)
    }

    /// Runs `work` where its parallel iterators use these threads. All of the library's
    /// parallelism goes through here, because rayon's global pool does not survive a `fork`.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let Some(threads) = self.threads else { return work() };
        // Behind `dyn`, rayon's code for this is compiled once, and not for every caller.
        let (mut work, mut result) = (Some(work), None);
        let run: &mut (dyn FnMut() + Send) = &mut || result = work.take().map(|work| work());
        self.start(threads)?.install(run);
        result.expect("the work has run")
    }

    fn start(&self, threads: usize) -> Result<Arc<ThreadPool>> {
        let mut started = lock(&self.started);
        if let Some(pool) = &*started {
            return Ok(Arc::clone(pool));
        }
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().map_err(|error| {
            Error::new(ErrorKind::Resources, format!("cannot start {threads} threads: {error}"))
                .with_cure("lower {threads}, or raise the limits on processes and memory")
        })?;
        Ok(Arc::clone(started.insert(Arc::new(pool))))
    }
}

/// Working files and folders must not outlive a run that fails or is stopped. These are the paths
/// of its [`Scratch`] guards, so that they can be deleted without unwinding.
#[derive(Default)]
pub(crate) struct Cleanup(Mutex<HashSet<PathBuf>>);

impl Cleanup {
    /// Marks `path` for deletion when the guard is dropped.
    pub fn scratch(self: &Arc<Self>, path: impl Into<PathBuf>) -> Scratch {
        let scratch = Scratch { cleanup: Arc::clone(self), path: path.into() };
        scratch.set_kept(false);
        scratch
    }

    /// Runs `step` so that [`Self::delete_all`] comes wholly before or after it.
    /// `step` must not use a [`Scratch`].
    pub fn uninterrupted<T>(&self, step: impl FnOnce() -> T) -> T {
        let _paths = lock(&self.0);
        step()
    }

    /// Deletes every marked path, then calls `last` before any other thread can mark or keep one.
    #[cfg_attr(not(unix), allow(dead_code, reason = "only the handler of Unix signals calls it"))]
    pub fn delete_all(&self, last: impl FnOnce()) {
        let mut paths = lock(&self.0);
        paths.drain().for_each(|path| delete(&path));
        last();
    }
}

/// A working file or folder that is deleted on drop, unless it is kept.
pub(crate) struct Scratch {
    cleanup: Arc<Cleanup>,
    path: PathBuf,
}

impl Scratch {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Keep a path that is finished, renamed away, or needed to resume.
    pub fn set_kept(&self, is_kept: bool) {
        let mut paths = lock(&self.cleanup.0);
        if is_kept {
            paths.remove(&self.path);
        } else {
            paths.insert(self.path.clone());
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut paths = lock(&self.cleanup.0);
        if paths.remove(&self.path) {
            delete(&self.path);
        }
    }
}

fn delete(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Takes a lock even after a panic, so that a run which is ending can still clean up.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
