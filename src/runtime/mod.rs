//! What every long computation needs: threads, a kernel, progress, cancellation and clean-up.
//!
//! The library has no process-wide state. Code that runs for long is handed a [`Runtime`].

mod cleanup;
mod error;
mod forecast;
mod message;
mod observer;
pub mod options;
#[cfg(feature = "files")]
pub(crate) mod pipeline;
mod pool;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use cleanup::{Cleanup, Scratch};
pub use error::{Error, ErrorKind, Result};
pub use message::Message;
pub use observer::{Event, Observer};
pub(crate) use pool::Pool;

use crate::platform::kernel::Kernel;
use forecast::Forecast;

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
        Self::new(Kernel::default(), Arc::new(Pool::ambient()), Arc::new(observer::Silent))
    }
}

/// Takes a lock even after a panic, so that a run which is ending can still clean up.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
