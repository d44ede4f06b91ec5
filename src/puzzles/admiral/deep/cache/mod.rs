//! The tables that the runs of one context share: finding, opening and building them.

mod folder;
mod slot;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::builder::{self, Build};
use super::file::{TableFile, TableFileWriter};
use super::{OpenTier, Part, Result, Tier, error};
use crate::platform::limits;
use crate::platform::mapping::Mapping;
use crate::runtime::{Error, ErrorKind, Event, Message, Pool, Runtime, lock};
use folder::{BuildLock, PartialFile};
use slot::TierSlot;

/// A build that nobody asked for leaves this much disk and memory to the run itself.
const SPARE_BYTES: u64 = 1 << 30;

pub(crate) struct TableCache {
    /// `None` if the user has no home to keep a cache in.
    folder: Option<PathBuf>,
    slots: [TierSlot; Tier::ALL.len()],
    last_used: Mutex<Option<Tier>>,
    /// Asking the system takes longer than solving a board.
    total_memory: OnceLock<u64>,
}

impl TableCache {
    /// `None` keeps tables in `MUSTER_CACHE_DIR`, or else in the user's cache folder.
    pub fn new(folder: Option<PathBuf>) -> Self {
        let chosen = || std::env::var_os("MUSTER_CACHE_DIR").filter(|folder| !folder.is_empty());
        let folder = folder
            .or_else(|| chosen().map(PathBuf::from))
            .or_else(|| Some(dirs::cache_dir()?.join("muster")));
        Self {
            folder,
            slots: Default::default(),
            last_used: Mutex::default(),
            total_memory: OnceLock::new(),
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub fn path(&self, part: impl Into<Part>) -> Result<PathBuf> {
        Ok(self.folder().ok_or_else(error::no_cache_folder)?.join(format!("{}.table", part.into())))
    }

    /// The size of a file, if it is there.
    pub fn size(&self, part: impl Into<Part>) -> Option<u64> {
        Some(fs::metadata(self.path(part).ok()?).ok()?.len())
    }

    /// The largest tier in the cache that fits in memory, or else the small one.
    pub fn best_tier(&self) -> Tier {
        let memory = || *self.total_memory.get_or_init(|| limits::memory().total);
        let fits = |&tier: &Tier| self.size(tier).is_some_and(|size| size < memory());
        [Tier::Complete, Tier::Large].into_iter().find(fits).unwrap_or(Tier::Small)
    }

    /// The tables for a run, which are built if they are missing. They stay open for later runs,
    /// for as long as their files stay the same. An error is not kept.
    pub fn obtain(&self, tier: Option<Tier>, runtime: &Runtime) -> Result<Arc<OpenTier>> {
        let tier = tier.unwrap_or_else(|| self.best_tier());
        let tables = self.slots[tier as usize].get_or_fill(runtime, || self.fill(tier, runtime))?;
        *lock(&self.last_used) = Some(tier);
        Ok(tables)
    }

    /// The large tier, for a run that can do without it.
    pub(super) fn obtain_large_unasked(&self, runtime: &Runtime) -> Option<Arc<OpenTier>> {
        let obtain = || {
            // Another process may have built it since the run began.
            if self.best_tier() == Tier::Small {
                require_room(Part::Large, &self.path(Part::Large)?, SPARE_BYTES)?;
            }
            note(runtime, "moving on to the large tables, which will shorten this run".into());
            self.obtain(Some(Tier::Large), runtime)
        };
        optional(obtain(), "going on with the small tables", runtime)
    }

    /// Opens the tier's files anew.
    pub fn open(&self, tier: Tier) -> Result<OpenTier> {
        let shared = tier.shared_part().filter(|&part| self.size(part).is_some());
        let own = self.open_file(tier.into())?;
        OpenTier::new(own, shared.map(|part| self.open_file(part)).transpose()?)
    }

    /// The format version of a file.
    pub fn format(&self, part: Part) -> Result<u64> {
        Ok(self.open_file(part)?.format())
    }

    /// Verifies every byte of the tier's files.
    pub fn check(&self, tier: Tier, runtime: &Runtime) -> Result<()> {
        self.open(tier)?.files.iter().try_for_each(|file| file.verify_all(runtime))
    }

    /// Builds each of the tier's files, unless the cache has one in which every byte is sound. With
    /// `upgrade`, that file must also be of the newest format.
    pub fn build(&self, tier: Tier, upgrade: bool, runtime: &Runtime) -> Result<()> {
        for part in std::iter::once(tier.into()).chain(tier.shared_part()) {
            self.build_unless_usable(part, runtime, |file| {
                if upgrade && file.is_outdated() {
                    return Ok(false);
                }
                file.verify_all(runtime).map(|()| true)
            })?;
        }
        Ok(())
    }

    /// Deletes the tier, and what killed builds left of it. The shared file goes with the last tier
    /// that uses it. Returns the size of what there was.
    pub fn remove(&self, tier: Tier, runtime: &Runtime) -> Result<Option<u64>> {
        let keeps_shared = |other: &Tier| {
            *other != tier && other.shared_part().is_some() && self.size(*other).is_some()
        };
        let shared = tier.shared_part().filter(|_| !Tier::ALL.iter().any(keeps_shared));
        let mut sizes = Vec::new();
        for part in std::iter::once(tier.into()).chain(shared) {
            sizes.extend(self.size(part));
            folder::remove(&self.path(part)?, part, runtime)?;
        }
        Ok(sizes.into_iter().reduce(|sum, size| sum + size))
    }

    /// The hint to use the complete tier, if that would shorten a run with `time_left` to go.
    pub fn advice(&self, time_left: Duration) -> Option<Message> {
        /// Twice its build on two slow cores, so that the advice is sure to pay.
        const PAYS_FROM: Duration = Duration::from_secs(1200);
        (*self.last_used.lock().ok()? == Some(Tier::Large) && time_left >= PAYS_FROM).then(|| {
            Message::new("the complete tables would pay for themselves on this job")
                .with_cure("run it with {tables=complete}")
        })
    }

    fn open_file(&self, part: Part) -> Result<TableFile> {
        let path = self.path(part)?;
        if self.size(part).is_none() {
            return Err(error::missing(part.tier(), &path));
        }
        TableFile::open(&path, part)
    }

    /// Opens or builds the files of a tier. Only the small one is cheap enough to build for one
    /// process.
    fn fill(&self, tier: Tier, runtime: &Runtime) -> Result<OpenTier> {
        let own = match self.open_or_build(tier.into(), runtime) {
            // Building in memory is no cure for a cancellation or a shortage of memory.
            Err(error) if tier == Tier::Small && error.kind() == ErrorKind::Table => {
                require_memory(Part::Small, 0)?;
                note(runtime, format!("{error}; the tables will be kept in memory for this run"));
                let own = build_in_memory(Part::Small, runtime)?;
                return OpenTier::new(own, Some(build_in_memory(Part::Shared, runtime)?));
            }
            own => own?,
        };
        let shared = tier.shared_part().and_then(|part| {
            let otherwise = "going on more slowly, without the shared table";
            optional(self.open_or_build(part, runtime), otherwise, runtime)
        });
        runtime.check_cancelled()?;
        OpenTier::new(own, shared)
    }

    /// Only the files of the small tier are cheap enough to replace unasked.
    fn open_or_build(&self, part: Part, runtime: &Runtime) -> Result<TableFile> {
        let is_missing = self.size(part).is_none();
        match self.open_file(part) {
            Err(error) if is_missing || (part.tier() == Tier::Small && error.is_damage()) => {
                self.build_unless_usable(part, runtime, |_| Ok(true))
            }
            opened => opened,
        }
    }

    /// Builds a file, unless `is_usable` accepts the one that is there once the lock is held. A
    /// file that cannot be read may well be sound, so it is not replaced.
    fn build_unless_usable(
        &self,
        part: Part,
        runtime: &Runtime,
        is_usable: impl FnOnce(&TableFile) -> Result<bool>,
    ) -> Result<TableFile> {
        let path = self.path(part)?;
        let lock = BuildLock::acquire(&path, part, runtime)?;
        let replaced = folder::modified(&path);
        let usable = || self.open_file(part).and_then(|file| Ok(is_usable(&file)?.then_some(file)));
        match self.size(part).map_or(Ok(None), |_| usable()) {
            Ok(Some(file)) => return Ok(file),
            Ok(None) => {}
            Err(error) if error.is_damage() => {
                note(runtime, format!("{}; building it again", error.message().text()));
            }
            Err(error) => return Err(error),
        }
        folder::remove_abandoned_files(&path, &lock);
        require_room(part, &path, 0)?;

        let mut partial = PartialFile::create(&path, runtime)?;
        let action =
            if part == Part::Shared { "adding a table to those" } else { "building tables" };
        note(runtime, format!("{action} in {}, once", path.parent().unwrap_or(&path).display()));
        write_part(part, &mut partial, &path, runtime)?;
        // Where the lock does not reach, another machine may have finished first. Replacing its
        // file on a network file system would stop the runs that have it open.
        if folder::modified(&path) != replaced
            && let Ok(file) = self.open_file(part)
            && !file.is_outdated()
        {
            return Ok(file);
        }
        partial.rename_to(&path)?;
        self.open_file(part)
    }
}

fn note(runtime: &Runtime, text: String) {
    runtime.emit(Event::Note(&Message::new(text)));
}

/// Turns the failure to get tables that only save time into a note, which ends with `otherwise`.
fn optional<T>(tables: Result<T>, otherwise: &str, runtime: &Runtime) -> Option<T> {
    if let Err(error) = &tables
        && !runtime.is_cancelled()
    {
        note(runtime, format!("{}; {otherwise}", error.message().text()));
    }
    tables.ok()
}

fn build_in_memory(part: Part, runtime: &Runtime) -> Result<TableFile> {
    let name = Path::new("in memory");
    let mut memory = builder::allocate(part.needs().disk as usize)?;
    write_part(part, &mut memory[..], name, runtime)?;
    let mapping = Mapping::of_memory(memory).map_err(|error| error::io("map", name, error))?;
    TableFile::new(mapping, name, part)
}

/// Builds the part, and writes its whole file to `out`.
fn write_part(
    part: Part,
    out: impl Write + Send + Sync,
    name: &Path,
    runtime: &Runtime,
) -> Result<()> {
    let failed = |error| error::io("build", name, error);
    let mut writer = TableFileWriter::new(out);
    let mut sink = |data: &[u8]| writer.append(data).map_err(failed);
    let task = format!("building the {part} tables");
    let built =
        on_new_threads(runtime, |runtime| part.build(&mut Build::new(runtime, &task, &mut sink)));
    runtime.emit(Event::WaitEnded);
    built?;
    writer.finish(part).map_err(failed)
}

/// Gives `work` as many new threads as the runtime has, since the runtime's own may all be waiting
/// for its result.
///
/// A plain thread starts the work. If this one did, and were a worker, it would take up other
/// boards while it waited, and so end up waiting for itself.
fn on_new_threads(
    runtime: &Runtime,
    work: impl FnOnce(&Runtime) -> Result<()> + Send,
) -> Result<()> {
    let mut runtime = runtime.clone();
    runtime.pool = Arc::new(Pool::new(runtime.pool.threads()));
    std::thread::scope(|scope| {
        let spawned = std::thread::Builder::new().spawn_scoped(scope, || work(&runtime));
        let thread = spawned.map_err(|error| {
            Error::new(ErrorKind::Resources, format!("cannot start a thread: {error}"))
                .with_cure("lower {threads}, or raise the limits on processes and memory")
        })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Polls `is_over`, so that the wait can be cancelled. `task` is what the observer is told.
fn wait_until(runtime: &Runtime, task: &str, mut is_over: impl FnMut() -> bool) -> Result<()> {
    const LONGEST_PAUSE: Duration = Duration::from_millis(50);
    runtime.emit(Event::Waiting { task, fraction: None });
    let mut pause = Duration::from_millis(1);
    while !runtime.is_cancelled() && !is_over() {
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(2 * pause);
    }
    runtime.emit(Event::WaitEnded);
    runtime.check_cancelled()
}

/// Fails unless the part can be built with `spare` bytes left over.
fn require_memory(part: Part, spare: u64) -> Result<()> {
    let (needed, free) = (part.needs().memory + spare, limits::memory().available);
    if free < needed { Err(error::not_enough_memory(part, needed, free)) } else { Ok(()) }
}

/// The same for the disk that `path` is on, too.
fn require_room(part: Part, path: &Path, spare: u64) -> Result<()> {
    require_memory(part, spare)?;
    let folder = path.parent().unwrap_or(path);
    let needed = part.needs().disk + spare;
    let free = fs4::available_space(folder).unwrap_or(u64::MAX);
    if free < needed { Err(error::not_enough_disk(part, folder, needed, free)) } else { Ok(()) }
}
