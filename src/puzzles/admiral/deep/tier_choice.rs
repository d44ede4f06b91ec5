//! The tables of one run, which moves on from the small tier if the large one would repay its build.

use std::sync::{Arc, OnceLock};

use super::{DeepTask, Detail, OpenTier, TableCache, Tier};
use crate::admiral::Board;
use crate::runtime::{Result, Runtime};

/// Building the large tier takes as long as a search of this many nodes, in all threads together.
const NODES_TO_BUILD: u64 = 400_000_000;
/// Writing it to a slow disk takes as long as one of this many in each thread.
const NODES_TO_WRITE: u64 = 40_000_000;

pub(in crate::puzzles::admiral) struct RunTables {
    runtime: Runtime,
    cache: Arc<TableCache>,
    /// `None` leaves the choice to the run.
    tier: Option<Tier>,
    /// Opened on first need. An error lasts for the run, so that its threads do not each try again.
    first: OnceLock<Result<Arc<OpenTier>>>,
    /// Set once the run has tried to move on to the large tier; `None` if it could not.
    large: OnceLock<Option<Arc<OpenTier>>>,
}

impl RunTables {
    pub fn new(runtime: &Runtime, cache: &Arc<TableCache>, tier: Option<Tier>) -> Self {
        let (runtime, cache) = (runtime.clone(), Arc::clone(cache));
        Self { runtime, cache, tier, first: OnceLock::new(), large: OnceLock::new() }
    }

    /// Solves tasks. A slow search tells `on_progress` how many it has just finished.
    pub fn solver(
        &self,
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> impl Fn(&mut [DeepTask], Detail) -> Result<()> {
        move |tasks, detail| self.current()?.solve(tasks, detail, &self.runtime, on_progress)
    }

    /// Every board of a depth from `LISTED_FROM` to `DEEPEST`, in a fixed order; `None` unless the
    /// run uses the complete tier.
    pub fn deepest_boards(&self, depth: u8) -> Result<Option<Vec<Board>>> {
        // Checked first, so that no other tier is built in vain.
        if self.tier.unwrap_or_else(|| self.cache.best_tier()) != Tier::Complete {
            return Ok(None);
        }
        self.current()?.deepest_boards(depth, &self.runtime)
    }

    fn current(&self) -> Result<&OpenTier> {
        let first = self.first.get_or_init(|| self.cache.obtain(self.tier, &self.runtime));
        let first = first.as_deref().map_err(Clone::clone)?;
        if self.tier.is_none() && first.tier() == Tier::Small && large_would_repay(&self.runtime) {
            self.large.get_or_init(|| self.cache.obtain_large_unasked(&self.runtime));
        }
        Ok(self.large.get().and_then(Option::as_deref).unwrap_or(first))
    }
}

/// Counts nodes and not seconds, so that a busy machine decides as an idle one does.
fn large_would_repay(runtime: &Runtime) -> bool {
    let cost = NODES_TO_BUILD + NODES_TO_WRITE * runtime.pool.threads() as u64;
    // A forecast is rough. So it must rest on a fair sample, and promise twice the cost.
    runtime.forecast.spent() >= cost / 10 && runtime.forecast.left() >= 2 * cost
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::io::{Seek, SeekFrom, Write};
    use std::path::Path;
    use std::sync::Mutex;

    use super::*;
    use crate::admiral::deep::{Part, file};
    use crate::runtime::{Event, Observer, Pool};

    const MILLION: u64 = 1_000_000;

    #[derive(Default)]
    struct Notes(Mutex<Vec<String>>);

    impl Observer for Notes {
        fn event(&self, event: Event<'_>) {
            if let Event::Note(message) = event {
                self.0.lock().unwrap().push(message.to_string());
            }
        }
    }

    /// A file that opens, since its pages are checked only when a search reads them.
    fn add_hollow_file(folder: &Path, part: Part) {
        let length = part.needs().disk;
        let tail =
            file::tail(&vec![0; length.div_ceil(file::PAGE as u64) as usize], 1, part, length);
        let mut file = File::create(folder.join(format!("{part}.table"))).unwrap();
        file.seek(SeekFrom::Start(length)).and_then(|_| file.write_all(&tail)).unwrap();
    }

    #[test]
    fn only_enough_work_to_come_repays_the_large_tier() {
        // Threads, millions of nodes, and the work: resumed, done since, and in all.
        for (case @ (threads, nodes, resumed, done, total), expected) in [
            ((2, 100, 0, 5, Some(100)), true),
            ((2, 100, 0, 20, Some(100)), false),
            ((2, 100, 90, 5, Some(100)), false),
            ((2, 5000, 0, 99, Some(100)), false),
            ((64, 400, 0, 10, Some(100)), false),
            // One hard board says little about the rest.
            ((2, 5, 0, 1, Some(MILLION)), false),
            ((2, 500, 0, 5, None), false),
            ((2, 1000, 0, 5, None), true),
        ] {
            let mut runtime = Runtime::default();
            runtime.pool = Arc::new(Pool::new(threads));
            runtime.forecast.spend(9000 * MILLION);
            runtime.emit(Event::Stage { name: "the next stage", work: resumed, rows: 0 });
            total.into_iter().for_each(|total| runtime.emit(Event::Total(total)));
            runtime.emit(Event::Advance { work: done, rows: 0 });
            runtime.forecast.spend(nodes * MILLION);
            assert_eq!(large_would_repay(&runtime), expected, "{case:?}");
        }
    }

    #[test]
    fn a_long_run_moves_on_unless_the_tier_was_chosen_or_the_build_fails() {
        let folder = tempfile::tempdir().unwrap();
        add_hollow_file(folder.path(), Part::Small);
        add_hollow_file(folder.path(), Part::Shared);
        fs::create_dir(folder.path().join("large.lock")).unwrap();
        let cache = Arc::new(TableCache::new(Some(folder.path().into())));
        let long_run = |tier| {
            let notes = Arc::new(Notes::default());
            let runtime = Runtime::new(Default::default(), Arc::new(Pool::new(2)), notes.clone());
            let tables = RunTables::new(&runtime, &cache, tier);
            assert_eq!(tables.current().unwrap().tier(), Tier::Small);
            runtime.forecast.spend(u64::MAX / 2);
            move || (tables.current().unwrap().tier(), notes.0.lock().unwrap().clone())
        };
        let [failing, chosen, free] = [None, Some(Tier::Small), None].map(long_run);

        let (tier, notes) = failing();
        assert!(tier == Tier::Small && notes.last().unwrap().ends_with("with the small tables"));
        add_hollow_file(folder.path(), Part::Large);
        assert_eq!(failing(), (tier, notes));
        assert_eq!(chosen(), (Tier::Small, vec![]));
        let (tier, notes) = free();
        assert!(tier == Tier::Large && notes[0].starts_with("moving on to the large tables"));
    }
}
