//! What every command runs on: the threads, the kernel, the puzzles and the progress display.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};

use super::progress::Progress;
use crate::admiral::deep::Cache;
use crate::admiral::{self, Admiral, Tier};
use crate::batch::{Monitor, Source};
use crate::camelot::{Camelot, Size};
use crate::kernel::Kernel;
use crate::puzzle::Puzzle;
use crate::text::printable;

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
    pub kernel: Kernel,
    pub progress: Arc<Progress>,
    pub started: Instant,
}

impl Engine {
    pub fn start(threads: Option<usize>, quiet: bool) -> Result<Self> {
        let started = Instant::now();
        #[cfg(target_os = "linux")]
        widen_pipes();
        let kernel = match std::env::var_os("MUSTER_KERNEL").filter(|name| !name.is_empty()) {
            None => Kernel::default(),
            Some(name) => Kernel::available()
                .into_iter()
                .find(|kernel| name.eq_ignore_ascii_case(kernel.name()))
                .with_context(|| {
                    let names: Vec<_> = Kernel::available().into_iter().map(Kernel::name).collect();
                    format!(
                        "MUSTER_KERNEL is \"{}\", but this CPU runs only: {}",
                        printable(&name.to_string_lossy()),
                        names.join(", ")
                    )
                })?,
        };
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads.unwrap_or(0))
            .build_global()
            .context("cannot start the threads; lower --threads")?;
        Ok(Self { kernel, progress: Arc::new(Progress::new(quiet)), started })
    }

    pub fn cache(&self) -> Cache {
        let progress = Arc::clone(&self.progress);
        Cache {
            kernel: self.kernel,
            on_event: Box::new(move |event| progress.table_event(event)),
            ..Cache::default()
        }
    }

    pub fn camelot(&self, size: Size) -> Camelot {
        Camelot::new(self.kernel, size)
    }

    pub fn admiral(&self, tier: Option<Tier>) -> Admiral {
        Admiral(admiral::Solver::with_cache(self.cache(), tier))
    }

    pub fn puzzle(&self, name: PuzzleName, size: Size, tier: Option<Tier>) -> Box<dyn Puzzle> {
        match name {
            PuzzleName::Camelot => Box::new(self.camelot(size)),
            PuzzleName::Admiral => Box::new(self.admiral(tier)),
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
