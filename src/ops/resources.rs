//! Shares work out among the threads, and keeps it within the memory.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::platform::memory;
use crate::puzzles::TextList;
use crate::runtime::{Error, ErrorKind, Result, Runtime};

/// Does `work` on each item, and returns the results in order. An error is that of the first item
/// that has one, whatever the threads do.
pub(crate) fn in_parallel<I: Send, T: Send>(
    runtime: &Runtime,
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let items = Vec::from_iter(items);
    let run = |item| runtime.check_cancelled().and_then(|()| work(item));
    // One item is done on the caller's thread, which saves waking the workers.
    if items.len() <= 1 {
        return items.into_iter().map(run).collect();
    }
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |(index, item)| {
        let result = (index <= first_failure.load(Relaxed)).then(|| run(item))?;
        Some(result.inspect_err(|_| _ = first_failure.fetch_min(index, Relaxed)))
    };
    let results = items.into_par_iter().enumerate().map(attempt);
    runtime.pool.install(|| Vec::from_par_iter(results).into_iter().flatten().collect())
}

/// Does `work` on all threads, for a few hundred of the boards at a time.
pub(crate) fn in_chunks<T: Send>(
    runtime: &Runtime,
    boards: &TextList,
    work: impl Fn(&[&[u8]]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    in_parallel(runtime, boards.to_slices().chunks(256), work)
}

/// Fails unless `bytes` more can be allocated, with enough left over to write the rows.
pub(crate) fn ensure_memory(bytes: u64) -> Result<()> {
    const NOT_WORTH_ASKING: u64 = 8 << 20;
    const TO_SPARE: u64 = 96 << 20;
    let needed = bytes.saturating_add(TO_SPARE);
    if bytes < NOT_WORTH_ASKING || usize::try_from(needed).is_ok_and(memory::has_room_for) {
        return Ok(());
    }
    let more = needed >> 20;
    let cause = format!("the boards are compared in memory, which has no room for {more} MiB more");
    Err(Error::new(ErrorKind::Resources, cause).with_cure("use fewer rows, or more memory"))
}
