//! Tidies up when the user or a scheduler stops the run, then dies of the same signal.

use std::ffi::c_int;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::progress::Progress;
use crate::Context;
use crate::platform::signals::is_ignored;
use crate::runtime::{Error, ErrorKind, Result};

/// How long a cancelled run may take to end by itself. It cannot if it is blocked on a pipe.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct SignalWatch {
    context: Context,
    progress: Arc<Progress>,
    /// 0 until a signal comes.
    received: Arc<AtomicI32>,
}

impl SignalWatch {
    pub fn start(context: &Context, progress: &Arc<Progress>) -> Result<Self> {
        let failed = |error| {
            Error::new(
                ErrorKind::Resources,
                format!("cannot start the thread that watches for signals: {error}"),
            )
            .with_cure("raise the limits on processes, memory and open files")
        };
        let watch = Self {
            context: context.clone(),
            progress: Arc::clone(progress),
            received: Arc::default(),
        };
        // The thread comes first, so that no signal is caught with nobody to act on it.
        let (sender, receiver) = mpsc::channel::<Signals>();
        let watcher = watch.clone();
        let thread = std::thread::Builder::new().stack_size(256 << 10);
        thread
            .spawn(move || receiver.recv().map(|signals| watcher.wait(signals)))
            .map_err(failed)?;

        // `nohup` and a shell's `&` ignore signals on purpose. With SIGXFSZ caught, a write past
        // the file size limit fails like one to a full disk.
        let wanted =
            [SIGINT, SIGTERM, SIGHUP, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal));
        let _ = sender.send(Signals::new(wanted).map_err(failed)?);
        Ok(watch)
    }

    fn wait(&self, mut signals: Signals) {
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            self.received.store(signal, SeqCst);
            self.context.cancel();
            std::thread::sleep(GRACE);
            self.die(signal);
        }
    }

    /// Does not return if a signal has stopped the run.
    pub fn die_if_signalled(&self) {
        match self.received.load(SeqCst) {
            0 => {}
            signal => self.die(signal),
        }
    }

    fn die(&self, signal: c_int) {
        self.context.runtime.cleanup.delete_all(|| {
            if console::Term::stderr().is_term() {
                self.progress.mention_stop();
            }
            self.progress.mention_resume();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        });
    }
}
