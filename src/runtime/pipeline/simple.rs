//! A job of one section and one output, given as three closures.

use std::marker::PhantomData;
use std::sync::Mutex;

use super::{Assignment, Job, run_job};
use crate::runtime::{Result, Runtime, lock};

/// Runs until `read`, which returns the memory that its batch needs, returns `None`. An error ends
/// the run in its turn: everything before it is written, and nothing after it.
pub(crate) fn run<B: Default + Send>(
    runtime: &Runtime,
    read: impl FnMut(&mut B) -> Result<Option<usize>> + Send,
    work: impl Fn(&mut B) -> Result<()> + Sync,
    write: impl FnMut(&mut B) -> Result<()> + Send,
) -> Result<()> {
    let job =
        Closures { read: Mutex::new(read), work, write: Mutex::new(write), batch: PhantomData };
    run_job(runtime, &job, vec![Assignment { output: 0, sections: 0..1 }])
        .map_err(|failure| failure.error)
}

/// The locks are never contended, since the scheduler has one reader and one writer at a time.
struct Closures<B, R, F, W> {
    read: Mutex<R>,
    work: F,
    write: Mutex<W>,
    batch: PhantomData<fn(B)>,
}

impl<B, R, F, W> Job for Closures<B, R, F, W>
where
    B: Default + Send,
    R: FnMut(&mut B) -> Result<Option<usize>> + Send,
    F: Fn(&mut B) -> Result<()> + Sync,
    W: FnMut(&mut B) -> Result<()> + Send,
{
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
