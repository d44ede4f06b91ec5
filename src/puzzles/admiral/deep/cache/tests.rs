use std::fs::{self, File};
use std::time::SystemTime;

use super::*;
use crate::Observer;
use crate::admiral::Solver;

const DEEP_BOARD: &str = "1/02/324/5421/43334/545555";

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Cancels its run as soon as a wait reaches some fraction, and keeps the waits that it hears of.
struct Canceller {
    at_fraction: Option<f64>,
    runtime: OnceLock<Runtime>,
    waits: Mutex<Vec<Option<String>>>,
}

impl Canceller {
    fn start(at_fraction: Option<f64>) -> (Arc<Self>, Runtime) {
        let canceller =
            Arc::new(Self { at_fraction, runtime: OnceLock::new(), waits: Mutex::default() });
        let runtime = Runtime::new(Default::default(), Arc::new(Pool::new(2)), canceller.clone());
        canceller.runtime.get_or_init(|| runtime.clone());
        (canceller, runtime)
    }
}

impl Observer for Canceller {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Waiting { task, fraction } => {
                self.waits.lock().unwrap().push(Some(task.into()));
                if fraction >= self.at_fraction {
                    self.runtime.get().unwrap().cancel();
                }
            }
            Event::WaitEnded => self.waits.lock().unwrap().push(None),
            _ => {}
        }
    }
}

#[test]
fn a_cancelled_build_stops_at_once_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let cache = TableCache::new(Some(folder.path().into()));
    let (canceller, runtime) = Canceller::start(Some(0.002));
    assert_eq!(cache.obtain(None, &runtime).err().unwrap().kind(), ErrorKind::Cancelled);
    assert_eq!(names_in(folder.path()), ["small.lock"]);
    // Each event is a thousandth of the build.
    let waits = canceller.waits.lock().unwrap();
    assert!(waits.len() <= 6, "{waits:?}");
    assert_eq!(waits[0].as_deref(), Some("building the small tables"));
    assert_eq!(waits.last(), Some(&None));
}

#[test]
fn a_wait_for_another_build_can_be_cancelled() {
    let folder = tempfile::tempdir().unwrap();
    let cache = TableCache::new(Some(folder.path().into()));
    let path = cache.path(Tier::Small).unwrap();
    let _lock = BuildLock::acquire(&path, Part::Small, &Runtime::default()).unwrap();
    let (canceller, runtime) = Canceller::start(None);
    assert_eq!(cache.obtain(None, &runtime).err().unwrap().kind(), ErrorKind::Cancelled);
    assert_eq!(*canceller.waits.lock().unwrap(), [Some("waiting for the tables".into()), None]);
}

#[test]
fn an_error_is_not_remembered() {
    let folder = tempfile::tempdir().unwrap();
    let solver = Solver::new().tier(Tier::Large).cache_dir(folder.path());
    let error_with = |contents: &[u8]| {
        fs::write(folder.path().join("large.table"), contents).unwrap();
        solver.solve(&DEEP_BOARD.parse().unwrap()).unwrap_err().to_string()
    };
    assert!(error_with(b"").contains("it is cut short;"));
    assert!(error_with(&[1; 100]).contains("not a table"));
}

#[test]
fn only_partial_files_that_are_surely_abandoned_are_deleted() {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), Runtime::default());
    let table = folder.path().join("small.table");
    let create = |name: &str| File::create(folder.path().join(name)).unwrap();
    // A killed build on this machine leaves its file, closed.
    let partial = PartialFile::create(&table, &runtime).unwrap();
    let killed = names_in(folder.path()).remove(0);
    drop(partial);
    create(&killed);
    let kept = ["large.partial", "small.lock", "small.other-host.running.partial"];
    kept.iter().for_each(|name| _ = create(name));
    create("small.partial");
    create("small.other-host.old.partial").set_modified(SystemTime::UNIX_EPOCH).unwrap();

    let lock = BuildLock::acquire(&table, Part::Small, &runtime).unwrap();
    lock.remove_abandoned_files(&table);
    assert_eq!(names_in(folder.path()), kept);
    drop(lock);
    folder::remove(&table, Part::Small, &runtime).unwrap();
    assert_eq!(names_in(folder.path()), kept[..2]);
}

#[test]
fn the_default_tier_must_fit_in_memory() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("large.table"), [0; 100]).unwrap();
    fs::write(folder.path().join("complete.table"), [0; 1000]).unwrap();
    for (memory, best) in [(50, Tier::Small), (500, Tier::Large), (5000, Tier::Complete)] {
        let cache = TableCache::new(Some(folder.path().into()));
        cache.total_memory.set(memory).unwrap();
        assert_eq!(cache.best_tier(), best);
    }
}

#[test]
fn only_a_claim_of_this_process_holds() {
    let slot = Slot::default();
    let claim = slot.try_claim();
    assert!(claim.is_some() && slot.try_claim().is_none());
    // As a child sees the slot, if it was forked during a build.
    slot.claimed_in.store(std::process::id() + 1, SeqCst);
    assert!(slot.try_claim().is_some());
}
