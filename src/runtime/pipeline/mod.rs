//! The ordered scheduler: batches are read in order, worked on in parallel, and written in order.
//!
//! A [`Job`] has any number of outputs, each fed by one or more sections of input in turn.
//! Different sections are read at the same time, and different outputs are written at the same
//! time. A bounded number of batches circulate, which bounds memory and reuses their buffers.
//!
//! There are no reader or writer threads. The worker that reads a batch also works on it, while
//! the bytes are in its cache, and whoever finishes the batch that is due writes all that are
//! ready. No worker ever waits for another, so the work may use rayon too.

mod queue;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::Scope;

use crate::runtime::{Error, Result, Runtime, lock};
use queue::{Due, Queue, ReadTask};

pub(crate) trait Job: Sync {
    /// The state of reading one section.
    type Reader: Send;
    /// The state of writing one output.
    type Writer: Send;
    type Batch: Default + Send;

    fn open_reader(&self, output: usize, section: usize) -> Result<Self::Reader>;

    /// Fills or assigns the next batch, and returns the memory that it will need, in bytes.
    /// Returns `None` at the end of the section.
    fn read(&self, reader: &mut Self::Reader, batch: &mut Self::Batch) -> Result<Option<usize>>;

    fn work(&self, batch: &mut Self::Batch) -> Result<()>;

    fn open_writer(&self, output: usize) -> Result<Self::Writer>;

    fn write(&self, writer: &mut Self::Writer, batch: &mut Self::Batch) -> Result<()>;

    /// Called when all the batches of the writer's output have been written.
    fn close_writer(&self, writer: Self::Writer) -> Result<()>;

    /// Called in its turn with the error that ends an output. `Ok` lets the others go on without it.
    fn give_up(&self, _output: usize, error: Error) -> Result<()> {
        Err(error)
    }
}

/// An output that is still to be written, and the sections that it still needs.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub output: usize,
    pub sections: std::ops::Range<usize>,
}

/// The error that ended a job, and the output that met it.
pub(crate) struct Failure {
    pub output: usize,
    pub error: Error,
}

/// Runs `job` on the runtime's threads.
///
/// An error ends its output in its turn: everything before it is written, and nothing after it.
/// After an error in the input, the earlier outputs are still finished, so that the error that is
/// returned is the first in order whatever the threads did.
pub(crate) fn run_job<J: Job>(
    runtime: &Runtime,
    job: &J,
    assignments: Vec<Assignment>,
) -> Result<(), Failure> {
    let threads = runtime.pool.threads();
    let queue = Mutex::new(Queue::new(assignments, threads));
    let scheduler = Scheduler { runtime, job, queue };
    let ran = runtime.pool.install(|| {
        rayon::scope(|scope| scheduler.turn(scope));
        Ok(())
    });
    ran.map_err(|error| Failure { output: 0, error })?;
    scheduler.queue.into_inner().unwrap_or_else(PoisonError::into_inner).into_result()
}

/// Runs `job` on the caller's thread. Waking the workers would only delay a tiny job.
pub(crate) fn run_job_here<J: Job>(
    runtime: &Runtime,
    job: &J,
    assignments: Vec<Assignment>,
) -> Result<(), Failure> {
    let mut batch = J::Batch::default();
    for Assignment { output, sections } in assignments {
        let write_output = || {
            let mut writer = job.open_writer(output)?;
            for section in sections {
                let mut reader = job.open_reader(output, section)?;
                while job.read(&mut reader, &mut batch)?.is_some() {
                    runtime.check_cancelled()?;
                    job.work(&mut batch)?;
                    job.write(&mut writer, &mut batch)?;
                }
            }
            job.close_writer(writer)
        };
        write_output()
            .or_else(|error| job.give_up(output, error))
            .map_err(|error| Failure { output, error })?;
    }
    Ok(())
}

struct Scheduler<'a, J: Job> {
    runtime: &'a Runtime,
    job: &'a J,
    queue: Mutex<Queue<J>>,
}

impl<J: Job> Scheduler<'_, J> {
    fn queue(&self) -> MutexGuard<'_, Queue<J>> {
        lock(&self.queue)
    }

    /// Starts another turn if there is a batch for it to read.
    fn call_for_help<'s>(&'s self, scope: &Scope<'s>, mut queue: MutexGuard<'_, Queue<J>>) {
        let is_wanted = queue.reserve_turn();
        // Spawning may wake a thread, which is too slow to do under the lock.
        drop(queue);
        if is_wanted {
            scope.spawn(|scope| self.turn(scope));
        }
    }

    /// Takes one batch through the stages, then writes whatever else has become due.
    fn turn<'s>(&'s self, scope: &Scope<'s>) {
        let mut queue = self.queue();
        let Some(task) = queue.begin_turn(rayon::current_thread_index()) else { return };
        self.call_for_help(scope, queue);
        let output = task.place.output;
        self.read_and_work(scope, task);
        self.write_due(scope, output);
    }

    fn read_and_work<'s>(&'s self, scope: &Scope<'s>, task: ReadTask<J>) {
        let ReadTask { place, is_empty, reader, mut slot } = task;
        if is_empty {
            return self.queue().end_section(place, slot);
        }
        let read = || {
            self.runtime.check_cancelled()?;
            let open = || self.job.open_reader(place.output, place.section);
            let mut reader = reader.map_or_else(open, Ok)?;
            Ok(self.job.read(&mut reader, &mut slot.batch)?.map(|bytes| (reader, bytes)))
        };
        let (reader, result) = match read() {
            Ok(None) => return self.queue().end_section(place, slot),
            Ok(Some((reader, bytes))) => {
                slot.bytes = bytes;
                (Some(reader), Ok(()))
            }
            Err(error) => (None, Err(error)),
        };
        let mut queue = self.queue();
        let number = queue.return_reader(place, reader, slot.bytes);
        self.call_for_help(scope, queue);

        let result = result.and_then(|()| self.job.work(&mut slot.batch));
        self.queue().submit(place, number, slot, result);
    }

    fn write_due<'s>(&'s self, scope: &Scope<'s>, output: usize) {
        loop {
            let mut queue = self.queue();
            let due = queue.take_due(output);
            self.call_for_help(scope, queue);
            let Some((writer, due)) = due else { return };
            let writer = writer.map_or_else(|| self.job.open_writer(output), Ok);
            match due {
                Due::Batch(mut slot, result) => {
                    let written = writer.and_then(|mut writer| {
                        result?;
                        self.job.write(&mut writer, &mut slot.batch).map(|()| writer)
                    });
                    let writer = written
                        .map(Some)
                        .or_else(|error| self.job.give_up(output, error).map(|()| None));
                    self.queue().return_writer(output, writer, slot);
                }
                Due::Close => {
                    let closed = writer.and_then(|writer| self.job.close_writer(writer));
                    let closed = closed.or_else(|error| self.job.give_up(output, error));
                    self.queue().close(output, closed);
                }
            }
        }
    }
}

/// Runs a job of one section and one output, until `read`, which returns the memory that its batch
/// needs, returns `None`.
pub(crate) fn run<B: Default + Send>(
    runtime: &Runtime,
    mut read: impl FnMut(&mut B) -> Result<Option<usize>> + Send,
    work: impl Fn(&mut B) -> Result<()> + Sync,
    mut write: impl FnMut(&mut B) -> Result<()> + Send,
) -> Result<()> {
    let job = Closures { read: Mutex::new(&mut read), work: &work, write: Mutex::new(&mut write) };
    let only_output = Assignment { output: 0, sections: 0..1 };
    run_job(runtime, &job, vec![only_output]).map_err(|failure| failure.error)
}

/// The locks are never contended, since the scheduler has one reader and one writer at a time.
struct Closures<'a, B> {
    read: Stage<'a, B, Option<usize>>,
    work: &'a (dyn Fn(&mut B) -> Result<()> + Sync),
    write: Stage<'a, B, ()>,
}

type Stage<'a, B, T> = Mutex<&'a mut (dyn FnMut(&mut B) -> Result<T> + Send)>;

impl<B: Default + Send> Job for Closures<'_, B> {
    type Reader = ();
    type Writer = ();
    type Batch = B;

    fn open_reader(&self, _output: usize, _section: usize) -> Result<()> {
        Ok(())
    }

    fn read(&self, (): &mut (), batch: &mut B) -> Result<Option<usize>> {
        lock(&self.read)(batch)
    }

    fn work(&self, batch: &mut B) -> Result<()> {
        (self.work)(batch)
    }

    fn open_writer(&self, _output: usize) -> Result<()> {
        Ok(())
    }

    fn write(&self, (): &mut (), batch: &mut B) -> Result<()> {
        lock(&self.write)(batch)
    }

    fn close_writer(&self, (): ()) -> Result<()> {
        Ok(())
    }
}
