//! Where a cache keeps one open tier, which one run at a time may open or build.

use std::sync::{Arc, Mutex, MutexGuard};

use super::wait_until;
use crate::admiral::deep::{OpenTier, Result};
use crate::runtime::{Runtime, lock};

/// The mutex is never held during a build, so a waiting run can be cancelled.
#[derive(Default)]
pub(super) struct TierSlot(Mutex<State>);

#[derive(Default)]
struct State {
    tables: Option<Arc<OpenTier>>,
    /// The id of the process in which a thread is filling the slot. After a `fork`, the child does
    /// not have that thread, and ignores the claim.
    claimed_in: Option<u32>,
}

impl TierSlot {
    /// The tables in the slot if they are still those of their file, or else those of `fill`.
    pub fn get_or_fill(
        &self,
        runtime: &Runtime,
        fill: impl FnOnce() -> Result<OpenTier>,
    ) -> Result<Arc<OpenTier>> {
        if let Some(tables) = self.current() {
            return Ok(tables);
        }
        let mut claim = self.try_claim();
        if claim.is_none() {
            wait_until(runtime, "waiting for the tables", || {
                claim = self.try_claim();
                claim.is_some()
            })?;
        }
        if let Some(tables) = self.current() {
            return Ok(tables);
        }
        // Windows cannot replace a file that is mapped.
        self.state().tables = None;
        let tables = Arc::new(fill()?);
        self.state().tables = Some(Arc::clone(&tables));
        Ok(tables)
    }

    fn current(&self) -> Option<Arc<OpenTier>> {
        let tables = self.state().tables.clone();
        tables.filter(|tables| tables.is_current())
    }

    fn try_claim(&self) -> Option<FillPermit<'_>> {
        let this_process = std::process::id();
        let previous = self.state().claimed_in.replace(this_process);
        (previous != Some(this_process)).then(|| FillPermit(self))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }
}

/// The right to fill a slot, until it is dropped.
struct FillPermit<'a>(&'a TierSlot);

impl Drop for FillPermit<'_> {
    fn drop(&mut self) {
        self.0.state().claimed_in = None;
    }
}

#[test]
fn only_a_claim_of_this_process_holds() {
    let slot = TierSlot::default();
    let claim = slot.try_claim();
    assert!(claim.is_some() && slot.try_claim().is_none());
    // As a child sees the slot, if it was forked during a build.
    slot.state().claimed_in = Some(std::process::id() + 1);
    assert!(slot.try_claim().is_some());
}
