//! What every command runs on: the library's context, the progress display, and signals.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::progress::Progress;
use crate::storage::{Output, unless_standard};
use crate::{Context, ContextOptions, Result};

/// How a command that ran to its end turned out, with its exit code.
pub enum Finish {
    Clean = 0,
    /// Some rows were invalid or wrong.
    WithFaults = 1,
}

impl Finish {
    pub fn clean_if(clean: bool) -> Self {
        if clean { Self::Clean } else { Self::WithFaults }
    }
}

#[derive(Clone)]
pub struct Engine {
    pub context: Context,
    pub progress: Arc<Progress>,
    /// The signal that has stopped the run.
    #[cfg_attr(not(unix), allow(dead_code, reason = "only Unix has signals"))]
    signal: Arc<OnceLock<i32>>,
}

impl Engine {
    pub fn start(threads: Option<usize>, quiet: bool) -> Result<Self> {
        crate::platform::memory::keep_freed_memory();
        #[cfg(target_os = "linux")]
        widen_pipes();
        let kernel = std::env::var_os("MUSTER_KERNEL").filter(|name| !name.is_empty());
        let kernel = kernel.map(|name| name.to_string_lossy().into_owned());
        let progress = Arc::new(Progress::new(quiet));
        let context = Context::with_options(&ContextOptions { threads, kernel, cache_dir: None })
            .map_err(|error| error.at("MUSTER_KERNEL"))?
            .for_run(progress.clone());
        crate::platform::mapping::survive_bus_errors();
        #[cfg(feature = "parquet")]
        crate::formats::parquet::panics::hide_handled_panics();
        let engine = Self { context, progress, signal: Arc::default() };
        #[cfg(unix)]
        engine.watch_signals()?;
        Ok(engine)
    }

    /// Shows progress while `job` runs.
    pub fn watch<T>(&self, job: impl FnOnce() -> T) -> T {
        self.progress.watch(&self.context, job)
    }

    /// Writes a command's whole result to standard output.
    pub fn print(&self, text: impl AsRef<[u8]>) -> Result<Finish> {
        Output::create(&self.context.runtime, None)?.into_main().save(text.as_ref())?;
        Ok(Finish::Clean)
    }

    /// Opens an output, if it was asked for, so that a bad path fails before the work.
    pub fn optional_output(&self, path: &Option<PathBuf>) -> Result<Option<Output>> {
        path.is_some().then(|| Output::create(&self.context.runtime, file(path))).transpose()
    }
}

/// When the user or a scheduler stops the run, Muster tidies up and then dies of the same signal.
#[cfg(unix)]
impl Engine {
    /// How long a cancelled run may take to end by itself. It cannot if it is blocked on a pipe.
    const GRACE: std::time::Duration = std::time::Duration::from_secs(1);

    fn watch_signals(&self) -> Result<()> {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
        use signal_hook::iterator::Signals;

        let failed = |error| {
            let cause = format!("cannot start the thread that watches for signals: {error}");
            crate::Error::new(crate::ErrorKind::Resources, cause)
                .with_cure("raise the limits on processes, memory and open files")
        };
        // The thread comes first, so that no signal is caught with nobody to act on it.
        let (sender, receiver) = std::sync::mpsc::channel::<Signals>();
        let engine = self.clone();
        let watch = move || {
            let Ok(mut signals) = receiver.recv() else { return };
            let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
            let _ = engine.signal.set(signal);
            engine.context.cancel();
            std::thread::sleep(Self::GRACE);
            engine.die_if_signalled();
        };
        std::thread::Builder::new().stack_size(256 << 10).spawn(watch).map_err(failed)?;

        // `nohup` and a shell's `&` ignore signals on purpose. With SIGXFSZ caught, a write past
        // the file size limit fails like one to a full disk.
        let mut wanted = vec![SIGINT, SIGTERM, SIGHUP, SIGXFSZ];
        wanted.retain(|&signal| !crate::platform::process::ignores(signal));
        let _ = sender.send(Signals::new(wanted).map_err(failed)?);
        Ok(())
    }

    /// Does not return if a signal has stopped the run.
    pub fn die_if_signalled(&self) {
        let Some(&signal) = self.signal.get() else { return };
        self.context.runtime.cleanup.delete_all(|| {
            if console::Term::stderr().is_term() {
                self.progress.mention_stop();
            }
            self.progress.mention_resume();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        });
    }
}

/// The path, unless it is missing or `-`, which both mean the standard stream.
pub fn file(path: &Option<PathBuf>) -> Option<&Path> {
    path.as_deref().and_then(unless_standard)
}

/// The usual pipe holds half a chunk, so both its ends would spend their time waking each other.
#[cfg(target_os = "linux")]
fn widen_pipes() {
    use std::os::fd::AsFd;
    for stream in [std::io::stdin().as_fd(), std::io::stdout().as_fd()] {
        let _ = rustix::pipe::fcntl_setpipe_size(stream, 1 << 20);
    }
}
