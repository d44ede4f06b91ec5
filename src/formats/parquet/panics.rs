//! Catches the panics of the `parquet` crate's decoders.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a step of another crate's decoder, which may panic on damaged data; then it gives `None`.
pub(super) fn catch_decoder_panic<T>(step: impl FnOnce() -> T) -> Option<T> {
    IS_DECODING.set(true);
    let result = catch_unwind(AssertUnwindSafe(step));
    IS_DECODING.set(false);
    result.ok()
}

/// Keeps the panics that [`catch_decoder_panic`] turns into errors from the process's panic hook.
#[cfg(feature = "cli")]
pub fn hide_handled_panics() {
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !IS_DECODING.get() {
            usual_hook(panic);
        }
    }));
}
