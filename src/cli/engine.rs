//! What every command runs on: the library's context and the progress display.

use std::sync::Arc;
use std::time::Instant;

use super::progress::Progress;
use crate::{Context, ContextOptions, Result};

pub struct Engine {
    pub context: Context,
    pub progress: Arc<Progress>,
    pub started: Instant,
    #[cfg(unix)]
    pub signals: super::signals::SignalWatch,
}

impl Engine {
    pub fn start(threads: Option<usize>, quiet: bool) -> Result<Self> {
        let started = Instant::now();
        #[cfg(target_os = "linux")]
        widen_pipes();
        let kernel = std::env::var_os("MUSTER_KERNEL").filter(|name| !name.is_empty());
        let kernel = kernel.map(|name| name.to_string_lossy().into_owned());
        let progress = Arc::new(Progress::new(quiet));
        let context = Context::with_options(&ContextOptions { threads, kernel, cache_dir: None })
            .map_err(|error| error.at("MUSTER_KERNEL"))?
            .for_run(progress.clone());
        crate::platform::mapping::survive_bus_errors();
        crate::formats::reading::hide_handled_panics();
        Ok(Self {
            #[cfg(unix)]
            signals: super::signals::SignalWatch::start(&context, &progress)?,
            context,
            progress,
            started,
        })
    }

    /// Shows progress while `job` runs.
    pub fn watch<T>(&self, job: impl FnOnce() -> T) -> T {
        self.progress.watch(&self.context, job)
    }
}

/// The usual pipe holds half a chunk, so both its ends would spend their time waking each other.
#[cfg(target_os = "linux")]
fn widen_pipes() {
    use std::os::fd::AsFd;
    for stream in [std::io::stdin().as_fd(), std::io::stdout().as_fd()] {
        let _ = rustix::pipe::fcntl_setpipe_size(stream, 1 << 20);
    }
}
