//! The threads, tables and observer that operations run with.

use std::fmt;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use crate::platform::kernel::Kernel;
use crate::platform::text::printable;
use crate::puzzles::{
    BoardOptions, DistanceTable, MAX_TABLE_BOARDS, Puzzle, PuzzleChoice, Puzzles, TableCaches,
};
use crate::runtime::{Error, Message, Observer, Pool, Result, Runtime};

/// What operations run with: a thread pool, a vector kernel, the table cache, an observer, and a
/// means to cancel. Keep one for as long as its threads and open tables are of use.
///
/// Clones share everything, cancellation included. [`Context::for_run`] gives a run an observer
/// and a cancellation of its own.
#[derive(Clone)]
pub struct Context {
    pub(crate) runtime: Runtime,
    pub(crate) shared: Arc<TableCaches>,
    /// The program in the commands that manifests and cards give.
    pub(crate) program: Arc<str>,
}

/// How to set up a [`Context`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ContextOptions {
    /// Worker threads; by default, the cores available. They start when first needed.
    pub threads: Option<usize>,
    /// On x86 `portable`, `avx2` or `avx512`, and on Arm `neon`; by default, the fastest that this
    /// CPU runs.
    pub kernel: Option<String>,
    /// The folder of Admiral's tables; by default `MUSTER_CACHE_DIR`, or else the user's cache.
    pub cache_dir: Option<PathBuf>,
}

impl Context {
    /// A context with the default options.
    pub fn new() -> Self {
        Self::with_options(&ContextOptions::default()).expect("only a named kernel can be refused")
    }

    /// A context with these options. It fails if this CPU cannot run the kernel.
    pub fn with_options(options: &ContextOptions) -> Result<Self> {
        let kernel = options.kernel.as_deref().map(find_kernel).transpose()?;
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let pool = Arc::new(Pool::new(options.threads.unwrap_or_else(cores)));
        Ok(Self {
            runtime: Runtime::new(kernel.unwrap_or_default(), pool, Runtime::default().observer),
            shared: Arc::new(TableCaches::new(options.cache_dir.clone())),
            program: "muster".into(),
        })
    }

    /// A context with the same threads and tables, which reports to `observer` and is cancelled
    /// on its own.
    #[must_use]
    pub fn for_run(&self, observer: Arc<dyn Observer>) -> Self {
        let runtime = Runtime::new(self.runtime.kernel, Arc::clone(&self.runtime.pool), observer);
        Self { runtime, ..self.clone() }
    }

    /// A clone on which every operation is for `puzzle`, in place of the built-in puzzles. To
    /// `generate`, its name is [`PuzzleName::Custom`](crate::PuzzleName::Custom).
    ///
    /// It fails with [`ErrorKind::Puzzle`](crate::ErrorKind::Puzzle) if, on a sample of boards,
    /// the puzzle breaks a rule of its trait.
    pub fn with_puzzle<P: Puzzle>(&self, puzzle: P) -> Result<Self> {
        let shared = Arc::new(self.shared.with_custom(&self.runtime, puzzle)?);
        Ok(Self { runtime: self.runtime.clone(), shared, program: P::NAME.into() })
    }

    /// Finds every board that can reach one of `goals`, and its distance, by a breadth-first search
    /// on this context's threads. `moves` is as [`Puzzle::moves`].
    ///
    /// The search runs outwards from the goals, so one move must undo each move. It fails if it
    /// meets one that cannot be undone, or if the table would not fit in memory or have more than
    /// 50 million boards.
    pub fn distance_table<B, M>(
        &self,
        goals: impl IntoIterator<Item = B>,
        moves: impl Fn(&B) -> Vec<(M, B)> + Sync,
    ) -> Result<DistanceTable<B>>
    where
        B: Clone + Eq + Hash + fmt::Display + Send + Sync,
        M: fmt::Display,
    {
        DistanceTable::build(&self.runtime, goals, moves, MAX_TABLE_BOARDS)
    }

    /// Makes the operations on this context and its clones fail within a fraction of a second,
    /// with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled). It cannot be undone.
    pub fn cancel(&self) {
        self.runtime.cancel();
    }

    /// The number of worker threads.
    pub fn threads(&self) -> usize {
        self.runtime.pool.threads()
    }

    /// The name of the vector kernel.
    pub fn kernel(&self) -> &'static str {
        self.runtime.kernel.name()
    }

    /// What the user could do to shorten a run that has `time_left` to go, such as using larger
    /// tables.
    pub fn advice(&self, time_left: Duration) -> Option<Message> {
        self.shared.admiral_tables.advice(time_left)
    }

    /// Fails if the user has chosen a puzzle that this context does not have.
    pub(crate) fn check_choice(&self, choice: PuzzleChoice) -> Result<()> {
        self.shared.check_choice(choice)
    }

    pub(crate) fn puzzles(&self, options: &BoardOptions) -> Puzzles {
        Puzzles::new(&self.shared, options, &self.runtime)
    }
}

fn find_kernel(name: &str) -> Result<Kernel> {
    let available = Kernel::available();
    let found = available.iter().find(|kernel| name.eq_ignore_ascii_case(kernel.name()));
    found.copied().ok_or_else(|| {
        let name = printable(name);
        let all = available.iter().map(|kernel| kernel.name()).join(", ");
        Error::options(format!("there is no kernel \"{name}\" here; this CPU runs only: {all}"))
    })
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("threads", &self.threads())
            .field("kernel", &self.kernel())
            .finish_non_exhaustive()
    }
}
