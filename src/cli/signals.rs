//! Tidies up when the user or a scheduler stops the run.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether the run has a checkpoint.
pub static RESUMABLE: AtomicBool = AtomicBool::new(false);

pub fn mention_resume() {
    if RESUMABLE.load(Relaxed) {
        let _ = writeln!(
            std::io::stderr(),
            "The work so far is kept: the same command with --resume goes on from there."
        );
    }
}

#[cfg(unix)]
pub fn watch(context: &crate::Context) {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

    // With SIGXFSZ caught, a write past the file size limit fails like one to a full disk.
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else {
        return;
    };
    let context = context.clone();
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
        // The lock is held to the end, so that no other thread finishes or keeps a file now.
        let disposable = crate::batch::output::disposable();
        disposable.iter().for_each(|path| crate::batch::output::delete(path));
        context.runtime.cleanup.delete_all(|| {});
        if console::Term::stderr().is_term() {
            let _ = writeln!(std::io::stderr());
        }
        mention_resume();
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

/// Elsewhere a stopped run leaves its working files, which the next run to that output takes over.
#[cfg(not(unix))]
pub fn watch(_context: &crate::Context) {}
