//! Reads batches in order, works on them in parallel, and writes them in order.
//!
//! A fixed number of batches circulate, which bounds memory and reuses their buffers. There are no
//! reader or writer threads: the worker that reads a batch also works on it, while the bytes are
//! in its cache, and whoever finishes the batch that is due writes all that are ready. No worker
//! waits for another's batch, so the work may use rayon too.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::Scope;

/// Reading pauses while the batches under way hold this many bytes, as huge records make them.
const BYTES_UNDER_WAY: usize = 48 << 20;
/// Several times what it takes to read a chunk of a file.
const SHORT_WAIT: Duration = Duration::from_micros(200);

/// Runs until `read`, which returns the size of the batch that it filled, returns `None`. An error
/// ends the run in its turn: everything before it is written, and nothing after it.
pub fn run<B: Default + Send>(
    read: impl FnMut(&mut B) -> Result<Option<usize>> + Send,
    work: impl Fn(&mut B) -> Result<()> + Sync,
    write: impl FnMut(&mut B) -> Result<()> + Send,
) -> Result<()> {
    let slots = 2 * rayon::current_num_threads();
    let slot = |index| Slot { batch: B::default(), worker: Some(index / 2), bytes: 0 };
    let queue = Queue {
        idle: (0..slots).map(slot).collect(),
        ready: BTreeMap::new(),
        due: 0,
        paused_turns: 0,
        bytes: 0,
        reading: true,
        result: Ok(()),
    };
    let pipeline = Pipeline {
        read: Mutex::new((read, 0)),
        work,
        write: Mutex::new(write),
        queue: Mutex::new(queue),
    };
    rayon::scope(|scope| (0..slots).for_each(|_| scope.spawn(|scope| pipeline.turn(scope))));
    pipeline.queue.into_inner().unwrap_or_else(PoisonError::into_inner).result
}

struct Pipeline<B, R, F, W> {
    /// The reader, and the number of the next batch.
    read: Mutex<(R, u64)>,
    work: F,
    write: Mutex<W>,
    queue: Mutex<Queue<B>>,
}

struct Slot<B> {
    batch: B,
    /// Who used it last, and so may have it in cache.
    worker: Option<usize>,
    bytes: usize,
}

struct Queue<B> {
    /// There is one for each turn that is spawned or paused, the longest idle first.
    idle: Vec<Slot<B>>,
    /// Finished batches by number.
    ready: BTreeMap<u64, (Slot<B>, Result<()>)>,
    /// The batch to write next. It moves on after the write, so there is one writer at a time.
    due: u64,
    paused_turns: usize,
    bytes: usize,
    reading: bool,
    result: Result<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stays awake through a short wait. On a virtual machine, waking a thread can take as long as a
/// whole batch, and then the workers end up taking turns.
fn lock_awake<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let started = Instant::now();
    while started.elapsed() < SHORT_WAIT {
        match mutex.try_lock() {
            Ok(guard) => return guard,
            Err(_) => std::thread::yield_now(),
        }
    }
    lock(mutex)
}

impl<B, R, F, W> Pipeline<B, R, F, W>
where
    B: Send,
    R: FnMut(&mut B) -> Result<Option<usize>> + Send,
    F: Fn(&mut B) -> Result<()> + Sync,
    W: FnMut(&mut B) -> Result<()> + Send,
{
    /// Takes one batch through the stages.
    fn turn<'scope>(&'scope self, scope: &Scope<'scope>) {
        let Some((number, mut slot, result)) = self.fill() else { return };
        let result = result.and_then(|()| (self.work)(&mut slot.batch));

        let mut queue = lock(&self.queue);
        queue.reading &= result.is_ok();
        queue.ready.insert(number, (slot, result));
        let mut due = queue.due;
        while let Some((mut slot, result)) = queue.ready.remove(&due) {
            drop(queue);
            let result = result.and_then(|()| lock(&self.write)(&mut slot.batch));
            queue = lock(&self.queue);
            if result.is_err() {
                (queue.result, queue.reading) = (result, false);
                return;
            }
            due += 1;
            (queue.due, queue.bytes) = (due, queue.bytes - slot.bytes);
            queue.idle.push(slot);
            let turns = 1 + std::mem::take(&mut queue.paused_turns);
            // Spawning may wake a thread, which is too slow to do under the lock.
            drop(queue);
            (0..turns).for_each(|_| scope.spawn(|scope| self.turn(scope)));
            queue = lock(&self.queue);
        }
    }

    /// Reads the next batch, unless reading has ended or must pause.
    fn fill(&self) -> Option<(u64, Slot<B>, Result<()>)> {
        let (read, next) = &mut *lock_awake(&self.read);
        let mut queue = lock(&self.queue);
        if !queue.reading || queue.bytes > BYTES_UNDER_WAY {
            queue.paused_turns += 1;
            return None;
        }
        let worker = rayon::current_thread_index();
        let warmest = queue.idle.iter().rposition(|slot| slot.worker == worker).unwrap_or(0);
        let mut batch = queue.idle.remove(warmest).batch;
        drop(queue);

        let size = read(&mut batch).transpose();
        let mut queue = lock(&self.queue);
        queue.reading &= matches!(size, Some(Ok(_)));
        let size = size?;
        let bytes = *size.as_ref().unwrap_or(&0);
        queue.bytes += bytes;
        *next += 1;
        Some((*next - 1, Slot { batch, worker, bytes }, size.map(drop)))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn batches_come_out_in_order_up_to_the_first_error_within_the_budget() {
        for (threads, size) in [(1, 1), (3, 1), (64, 1), (64, 20 << 20)] {
            let (mut numbers, mut written, under_way) = (0.., Vec::new(), AtomicUsize::new(0));
            let read = |batch: &mut u32| {
                assert!(under_way.fetch_add(size, SeqCst) <= BYTES_UNDER_WAY);
                *batch = numbers.next().unwrap();
                Ok(Some(size))
            };
            let work = |batch: &mut u32| {
                std::thread::sleep(Duration::from_micros(u64::from(*batch % 7) * 30));
                anyhow::ensure!(*batch < 500, "failed at {batch}");
                Ok(())
            };
            let write = |batch: &mut u32| {
                written.push(*batch);
                under_way.fetch_sub(size, SeqCst);
                Ok(())
            };
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            assert_eq!(
                pool.install(|| run(read, work, write)).unwrap_err().to_string(),
                "failed at 500"
            );
            assert_eq!(written, Vec::from_iter(0..500));
        }
    }
}
