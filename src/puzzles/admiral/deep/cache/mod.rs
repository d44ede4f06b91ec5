//! The tables that the runs of one context share: finding, opening and building them.

#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::file::{TableFile, io_error};
use super::folder::{self, BuildLock, PartialFile, note, wait_for};
use super::{OpenTier, Part, Tier, builder};
use crate::platform::limits;
use crate::platform::mapping::Mapping;
use crate::runtime::{Error, ErrorKind, Event, Message, Pool, Result, Runtime, lock};

/// A build that nobody asked for leaves this much disk and memory to the run itself.
const SPARE_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub(crate) struct TableCache {
    /// `None` if the user has no home to keep a cache in.
    pub folder: Option<PathBuf>,
    slots: [Slot; Tier::ALL.len()],
    /// Whether the tier that was obtained last is the large one.
    is_on_large: AtomicBool,
    /// Asking the system takes longer than solving a board.
    total_memory: OnceLock<u64>,
}

impl TableCache {
    /// `None` keeps tables in `MUSTER_CACHE_DIR`, or else in the user's cache folder.
    pub fn new(folder: Option<PathBuf>) -> Self {
        let chosen = std::env::var_os("MUSTER_CACHE_DIR").filter(|folder| !folder.is_empty());
        let usual = || Some(dirs::cache_dir()?.join("muster"));
        let folder = folder.or(chosen.map(PathBuf::from)).or_else(usual);
        Self { folder, ..Self::default() }
    }

    pub fn path(&self, part: impl Into<Part>) -> Result<PathBuf> {
        let cause = "cannot find a cache folder";
        let missing = || Error::new(ErrorKind::Table, cause).with_cure("set MUSTER_CACHE_DIR");
        let folder = self.folder.as_ref().ok_or_else(missing)?;
        Ok(folder.join(format!("{}.table", part.into())))
    }

    /// The size of a file, if it is there.
    pub fn size(&self, part: impl Into<Part>) -> Option<u64> {
        Some(self.path(part).ok()?.metadata().ok()?.len())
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
        let current = self.slots[tier as usize].current();
        let tables = current.map_or_else(|| self.fill_slot(tier, runtime), Ok)?;
        self.is_on_large.store(tier == Tier::Large, SeqCst);
        Ok(tables)
    }

    /// The large tier, for a run that can do without it.
    pub fn obtain_large_unasked(&self, runtime: &Runtime) -> Option<Arc<OpenTier>> {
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
        Ok(self.open_file(part)?.format)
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
                let is_stale = upgrade && file.is_outdated();
                if is_stale { Ok(false) } else { file.verify_all(runtime).map(|()| true) }
            })?;
        }
        Ok(())
    }

    /// Deletes the tier, and what killed builds left of it. The shared file goes with the last tier
    /// that uses it. Returns the size of what there was.
    pub fn remove(&self, tier: Tier, runtime: &Runtime) -> Result<Option<u64>> {
        let has_other = |other: Tier| other != tier && self.size(other).is_some();
        let is_shared_in_use = has_other(Tier::Small) || has_other(Tier::Large);
        let shared = if is_shared_in_use { None } else { tier.shared_part() };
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
        (self.is_on_large.load(SeqCst) && time_left >= PAYS_FROM).then(|| {
            Message::new("the complete tables would pay for themselves on this job")
                .with_cure("run it with {tables=complete}")
        })
    }

    fn open_file(&self, part: Part) -> Result<TableFile> {
        let path = self.path(part)?;
        if self.size(part).is_none() {
            return Err(Error::new(ErrorKind::Table, format!("there is no {}", path.display()))
                .with_cure(format!("`muster tables build {}` makes it", part.tier())));
        }
        TableFile::open(&path, part)
    }

    /// Puts new tables in the tier's slot, unless another run does so first.
    fn fill_slot(&self, tier: Tier, runtime: &Runtime) -> Result<Arc<OpenTier>> {
        let slot = &self.slots[tier as usize];
        let _claim = slot.try_claim().map_or_else(|| wait_for(runtime, || slot.try_claim()), Ok)?;
        if let Some(tables) = slot.current() {
            return Ok(tables);
        }
        // Windows cannot replace a file that is mapped.
        *lock(&slot.tables) = None;
        let tables = Arc::new(self.load(tier, runtime)?);
        Ok(lock(&slot.tables).insert(tables).clone())
    }

    /// Opens or builds the files of a tier. Only the small one is cheap enough to build for one
    /// process.
    fn load(&self, tier: Tier, runtime: &Runtime) -> Result<OpenTier> {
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
        lock.remove_abandoned_files(&path);
        require_room(part, &path, 0)?;

        let mut partial = PartialFile::create(&path, runtime)?;
        let task = if part == Part::Shared { "adding a table to those" } else { "building tables" };
        note(runtime, format!("{task} in {}, once", path.parent().unwrap_or(&path).display()));
        write_part(part, &path, runtime, |data| partial.append(data))?;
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

/// Where the cache keeps one open tier, which one run at a time may open or build.
#[derive(Default)]
struct Slot {
    /// The mutex is never held during a build, so a waiting run can be cancelled.
    tables: Mutex<Option<Arc<OpenTier>>>,
    /// The id of the process in which a thread is filling the slot, or else 0. After a `fork`, the
    /// child does not have that thread, and ignores the claim.
    claimed_in: AtomicU32,
}

impl Slot {
    /// The tables in the slot, if they are still those of their files.
    fn current(&self) -> Option<Arc<OpenTier>> {
        let tables = lock(&self.tables).clone();
        tables.filter(|tables| tables.files.iter().all(|file| file.is_current()))
    }

    fn try_claim(&self) -> Option<Claim<'_>> {
        let this_process = std::process::id();
        (self.claimed_in.swap(this_process, SeqCst) != this_process).then(|| Claim(self))
    }
}

/// The right to fill a slot, until it is dropped.
struct Claim<'a>(&'a Slot);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.claimed_in.store(0, SeqCst);
    }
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
    let mut unwritten = &mut memory[..];
    write_part(part, name, runtime, |data| unwritten.write_all(data))?;
    let mapping = Mapping::of_memory(memory).map_err(|error| io_error("map", name, error))?;
    TableFile::new(mapping, name, part)
}

/// Builds the part, and passes its whole file to `write`.
///
/// The build gets as many new threads as the runtime has, since the runtime's own may all be
/// waiting for its result. A plain thread starts it. If this one did, and were a worker, it would
/// take up other boards while it waited, and so end up waiting for itself.
fn write_part(
    part: Part,
    name: &Path,
    runtime: &Runtime,
    mut write: impl FnMut(&[u8]) -> io::Result<()> + Send + Sync,
) -> Result<()> {
    let mut sink = |data: &[u8]| write(data).map_err(|error| io_error("build", name, error));
    let mut runtime = runtime.clone();
    runtime.pool = Arc::new(Pool::new(runtime.pool.threads()));
    let built = std::thread::scope(|scope| {
        let build = || part.build(&runtime, &mut sink);
        let thread = std::thread::Builder::new().spawn_scoped(scope, build).map_err(|error| {
            Error::new(ErrorKind::Resources, format!("cannot start a thread: {error}"))
                .with_cure("lower {threads}, or raise the limits on processes and memory")
        })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    runtime.emit(Event::WaitEnded);
    built
}

/// Fails unless the part can be built with `spare` bytes of memory left over.
fn require_memory(part: Part, spare: u64) -> Result<()> {
    let cure = match part.tier() {
        Tier::Small => "free some, or keep to {max_moves=20}",
        _ => "use a smaller tier, or copy the file from a larger machine",
    };
    require(part, "memory", part.needs().memory + spare, limits::memory().available)
        .map_err(|text| Error::new(ErrorKind::Resources, text).with_cure(cure))
}

/// The same for the disk that `path` is on, too.
fn require_room(part: Part, path: &Path, spare: u64) -> Result<()> {
    require_memory(part, spare)?;
    let folder = path.parent().unwrap_or(path);
    let free = fs4::available_space(folder).unwrap_or(u64::MAX);
    let cure = "free some, or move the cache with MUSTER_CACHE_DIR";
    require(part, &format!("disk in {}", folder.display()), part.needs().disk + spare, free)
        .map_err(|text| Error::new(ErrorKind::Table, text).with_cure(cure))
}

/// Describes the shortage, if fewer bytes are free than needed.
fn require(part: Part, resource: &str, needed: u64, free: u64) -> Result<(), String> {
    if free >= needed {
        return Ok(());
    }
    let [needed, free] = [needed, free].map(|bytes| bytes as f64 / f64::from(1 << 30));
    Err(format!(
        "building the {part} tables takes {needed:.2} GiB of {resource}, and {free:.2} GiB is free"
    ))
}
