//! The worker threads, which start on first use so that a small job never waits for them.

use std::sync::{Arc, Mutex};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Error, ErrorKind, Result, lock};

pub(crate) struct Pool {
    /// `None` borrows whichever rayon pool the caller is on.
    threads: Option<usize>,
    started: Mutex<Option<Arc<ThreadPool>>>,
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        Self { threads: Some(threads.max(1)), started: Mutex::default() }
    }

    pub fn ambient() -> Self {
        Self { threads: None, started: Mutex::default() }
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
