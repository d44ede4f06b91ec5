//! The folder of table files, which processes share.
//!
//! A build holds a lock file, writes `TIER.partial` and renames it when it is whole. A killed
//! build therefore leaves no table, and a process that waited for the lock finds the work done.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::file::{TableFile, TableWriter};
use super::{TableError, Tables, Tier};
use crate::platform::kernel::Kernel;
use crate::platform::memory;

/// What a cache is doing, for those who show progress.
pub(crate) enum Event<'a> {
    /// Another process is building the tier.
    Waiting(Tier),
    /// A build has started on this file, which is of no use unless it finishes.
    Writing(&'a Path),
    /// So many thousandths of the tier are built.
    Building(Tier, u64),
    /// The build or the wait is over, for better or worse.
    Done,
    /// The file could not be used, and is being replaced.
    Replacing(&'a TableError),
    /// The cache cannot take the tables, so they will last for this run only.
    InMemory(&'a TableError),
}

pub(crate) struct Cache {
    /// `None` if the user has no home to keep a cache in.
    pub folder: Option<PathBuf>,
    pub kernel: Kernel,
    pub on_event: Box<dyn Fn(Event<'_>) + Send + Sync>,
}

impl Default for Cache {
    fn default() -> Self {
        let chosen = std::env::var_os("MUSTER_CACHE_DIR")
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from);
        let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("muster")));
        Self { folder, kernel: Kernel::default(), on_event: Box::new(|_| {}) }
    }
}

impl Cache {
    pub fn path(&self, tier: Tier) -> Result<PathBuf, TableError> {
        let homeless =
            || TableError::io("find", Path::new("a cache folder"))(io::ErrorKind::NotFound.into());
        Ok(self.folder.as_ref().ok_or_else(homeless)?.join(format!("{tier}.table")))
    }

    /// The size of the tier's file, if there is one.
    pub fn size(&self, tier: Tier) -> Option<u64> {
        Some(fs::metadata(self.path(tier).ok()?).ok()?.len())
    }

    /// The largest tier in the cache that fits in memory, or else the small one.
    pub fn best_tier(&self) -> Tier {
        let fits = |&tier: &Tier| self.size(tier).is_some_and(|size| size < memory::limits().total);
        [Tier::Complete, Tier::Large].into_iter().find(fits).unwrap_or(Tier::Small)
    }

    pub fn open(&self, tier: Tier) -> Result<Tables, TableError> {
        Tables::new(tier, TableFile::open(&self.path(tier)?, tier)?, self.kernel)
    }

    /// Opens the tier, building it if it is missing. Only the small one is cheap enough to
    /// replace unasked, or to build for one run.
    pub fn obtain(&self, tier: Tier) -> Result<Tables, TableError> {
        match self.open(tier) {
            Err(_) if tier == Tier::Small => self.build(tier, |_| Ok(())).or_else(|error| {
                require_memory(tier)?;
                (self.on_event)(Event::InMemory(&error));
                self.build_in_memory(tier)
            }),
            Err(_) if self.size(tier).is_none() => self.build(tier, |_| Ok(())),
            opened => opened,
        }
    }

    /// Builds the tier, unless the cache has a file that opens and passes `check`.
    pub fn build(
        &self,
        tier: Tier,
        check: impl Fn(&Tables) -> Result<(), TableError>,
    ) -> Result<Tables, TableError> {
        let _lock = self.lock(tier)?;
        match self.open(tier).and_then(|tables| check(&tables).map(|()| tables)) {
            Ok(tables) => return Ok(tables),
            Err(error) if error.is_damage() => (self.on_event)(Event::Replacing(&error)),
            Err(_) => {}
        }
        let path = self.path(tier)?;
        let partial = path.with_extension("partial");
        let _ = fs::remove_file(&partial);
        require_memory(tier)?;
        require_disk(tier, path.parent().unwrap_or(&path))?;
        (self.on_event)(Event::Writing(&partial));
        let written = File::create(&partial).and_then(|file| self.write(tier, file)?.sync_all());
        (self.on_event)(Event::Done);
        if let Err(error) = written.and_then(|()| fs::rename(&partial, &path)) {
            let _ = fs::remove_file(&partial);
            return Err(TableError::io("build", &path)(error));
        }
        self.open(tier)
    }

    /// Deletes the tier and what a killed build left of it.
    pub fn remove(&self, tier: Tier) -> Result<(), TableError> {
        let path = self.path(tier)?;
        for file in [path.with_extension("partial"), path].iter().filter(|file| file.exists()) {
            let _lock = self.lock(tier)?;
            match fs::remove_file(file) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(TableError::io("remove", file)(error));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn lock(&self, tier: Tier) -> Result<File, TableError> {
        let path = self.path(tier)?.with_extension("lock");
        let lock = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let file = File::options().create(true).append(true).open(&path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => {
                    (self.on_event)(Event::Waiting(tier));
                    file.lock().inspect(|()| (self.on_event)(Event::Done))?;
                }
            }
            Ok(file)
        };
        lock().map_err(TableError::io("write", &path))
    }

    fn build_in_memory(&self, tier: Tier) -> Result<Tables, TableError> {
        let name = Path::new("a table in memory");
        let build = || {
            let bytes = self.write(tier, Vec::with_capacity(tier.needs().0 as usize))?;
            let mut map = memory::zeroed(bytes.len())?;
            map.copy_from_slice(&bytes);
            map.make_read_only()
        };
        let map = build().map_err(TableError::io("build", name));
        (self.on_event)(Event::Done);
        Tables::new(tier, TableFile::new(map?, name, tier)?, self.kernel)
    }

    /// Builds on a pool of its own, since the caller's workers may all be waiting for this table.
    /// A plain thread waits for that pool: a worker would take up other boards, and wait for itself.
    fn write<W: Write + Send>(&self, tier: Tier, out: W) -> io::Result<W> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads())
            .build()
            .map_err(io::Error::other)?;
        let mut writer = TableWriter::new(out);
        let on_progress = |done| (self.on_event)(Event::Building(tier, done));
        std::thread::scope(|scope| {
            scope
                .spawn(|| pool.install(|| tier.build(self.kernel, &mut writer, &on_progress)))
                .join()
        })
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        writer.finish(tier)
    }
}

fn require_memory(tier: Tier) -> Result<(), TableError> {
    let (needed, free) = (tier.needs().1, memory::limits().available);
    let cure = if tier == Tier::Small {
        "free some, or keep to --max-moves 20"
    } else {
        "use a smaller tier, or copy the file from a larger machine"
    };
    if free < needed {
        Err(TableError::no_room(tier, "memory".into(), needed, free, cure))
    } else {
        Ok(())
    }
}

fn require_disk(tier: Tier, folder: &Path) -> Result<(), TableError> {
    let (needed, free) = (tier.needs().0, fs4::available_space(folder).unwrap_or(u64::MAX));
    let (resource, cure) = (
        format!("disk in {}", folder.display()),
        "free some, or move the cache with MUSTER_CACHE_DIR",
    );
    if free < needed {
        Err(TableError::no_room(tier, resource, needed, free, cure))
    } else {
        Ok(())
    }
}
