//! What every command runs on: the threads, the kernel, the puzzles and the progress display.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};

use super::progress::Progress;
use crate::ContextOptions;
use crate::admiral::{Admiral, TableCache, Tier};
use crate::batch::{Monitor, Source};
use crate::camelot::{Camelot, Size};
use crate::platform::kernel::Kernel;
use crate::puzzle::Puzzle;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum PuzzleName {
    Camelot,
    Admiral,
}

impl PuzzleName {
    pub const ALL: [Self; 2] = [Self::Camelot, Self::Admiral];

    pub fn as_str(self) -> &'static str {
        ["camelot", "admiral"][self as usize]
    }

    /// The puzzle that a text which is no board is likelier to be meant for.
    pub fn guess(text: &[u8]) -> Self {
        let letters = text.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
        if text.iter().filter(|byte| byte.is_ascii_digit()).count() > 6 * letters {
            Self::Admiral
        } else {
            Self::Camelot
        }
    }
}

pub struct Engine {
    pub context: crate::Context,
    pub kernel: Kernel,
    pub progress: Arc<Progress>,
    pub started: Instant,
}

impl Engine {
    pub fn start(threads: Option<usize>, quiet: bool) -> Result<Self> {
        let started = Instant::now();
        #[cfg(target_os = "linux")]
        widen_pipes();
        let kernel = std::env::var_os("MUSTER_KERNEL").filter(|name| !name.is_empty());
        let kernel = kernel.map(|name| name.to_string_lossy().into_owned());
        let progress = Arc::new(Progress::new(quiet));
        let context =
            crate::Context::with_options(&ContextOptions { threads, kernel, cache_dir: None })
                .map_err(|error| error.at("MUSTER_KERNEL"))?
                .for_run(progress.clone());
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads.unwrap_or(0))
            .build_global()
            .context("cannot start the threads; lower --threads")?;
        Ok(Self { kernel: context.runtime.kernel, context, progress, started })
    }

    /// Shows progress while `job` runs.
    pub fn watch<T>(&self, job: impl FnOnce() -> T) -> T {
        self.progress.watch(&self.context, job)
    }

    pub fn cache(&self) -> &TableCache {
        &self.context.shared.admiral_tables
    }

    pub fn camelot(&self, size: Size) -> Camelot {
        Camelot::new(&self.context.runtime, size)
    }

    pub fn admiral(&self, tier: Option<Tier>) -> Admiral {
        Admiral::new(&self.context.runtime, &self.context.shared.admiral_tables, tier)
    }

    pub fn puzzle(&self, name: PuzzleName, size: Size, tier: Option<Tier>) -> Arc<dyn Puzzle> {
        match name {
            PuzzleName::Camelot => Arc::new(self.camelot(size)),
            PuzzleName::Admiral => Arc::new(self.admiral(tier)),
        }
    }

    /// Opens the input: standard input for `None`.
    pub fn open(&self, input: Option<&Path>) -> Result<Source> {
        if input.is_none() && std::io::stdin().is_terminal() {
            self.progress.note("reading from the terminal; end with Ctrl-D, or give a file");
        }
        Source::open(input)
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
