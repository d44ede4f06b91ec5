//! A read-only mapping of a file that notices when the file changes.
//!
//! Another program can overwrite or cut a mapped file at any time. So a reader asks
//! [`Mapping::has_changed`] before it trusts what it has read.
#![allow(unsafe_code)]

use std::fs::{File, Metadata};
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::SystemTime;

use memmap2::{Mmap, MmapMut};

pub(crate) struct Mapping {
    /// `None` for memory that has no file. It is dropped before the addresses are given up.
    source: Option<Source>,
    map: Mmap,
}

struct Source {
    file: File,
    /// Of the file when it was mapped.
    version: Version,
    region: Option<&'static Region>,
}

/// A length and a time, which every write to a file changes. Renaming another over it does not.
type Version = (u64, Option<SystemTime>);

fn version(metadata: io::Result<Metadata>) -> io::Result<Version> {
    metadata.map(|metadata| (metadata.len(), metadata.modified().ok()))
}

impl Mapping {
    /// Maps `file`, so that all processes share one copy of it.
    pub fn of_file(file: File) -> io::Result<Self> {
        let version = version(file.metadata())?;
        // SAFETY: the bytes are stable while nobody writes to the file. Muster never does: it
        // replaces a table by renaming a finished file over it, which leaves a mapped one as it is.
        // In case another program does, every index that comes from the bytes is bounds-checked,
        // and results are thrown away unless `has_changed` is false afterwards.
        let map = unsafe { Mmap::map(&file) }?;
        // Random reads of gigabytes mostly wait for address translation, which huge pages shorten.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let region = Region::register(&map);
        Ok(Self { source: Some(Source { file, version, region }), map })
    }

    pub fn of_memory(memory: MmapMut) -> io::Result<Self> {
        Ok(Self { source: None, map: memory.make_read_only()? })
    }

    /// Whether the file was written to, or failed to be read, since it was mapped.
    pub fn has_changed(&self) -> bool {
        self.source.as_ref().is_some_and(|source| {
            source.region.is_some_and(|region| region.has_faulted.load(SeqCst))
                || version(source.file.metadata()).ok() != Some(source.version)
        })
    }

    /// Whether mapping `path` now would give the same bytes. Memory without a file always does.
    pub fn is_current(&self, path: &Path) -> bool {
        let is_at_path = |source: &Source| version(path.metadata()).ok() == Some(source.version);
        self.source.as_ref().is_none_or(is_at_path) && !self.has_changed()
    }
}

/// Makes the next mapping of `file`, which must be synced, load it from the disk. Linux caches what
/// a mapping loads in huge pages, but may have cached what was written in small ones.
pub(crate) fn drop_from_system_cache(file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed);
    let _ = file;
}

impl Deref for Mapping {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.map
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        if let Some(region) = self.region {
            region.length.store(0, SeqCst);
            region.start.store(0, SeqCst);
        }
    }
}

/// The addresses of a mapped file. An unused entry starts at 0.
struct Region {
    start: AtomicUsize,
    length: AtomicUsize,
    has_faulted: AtomicBool,
}

/// A signal handler can reach only statics. The program has five mappings at most; any mapping
/// that finds no free entry merely goes without the handler's help.
static REGIONS: [Region; 16] = [const { Region::unused() }; 16];

impl Region {
    const fn unused() -> Self {
        let (start, length) = (AtomicUsize::new(0), AtomicUsize::new(0));
        Self { start, length, has_faulted: AtomicBool::new(false) }
    }

    fn register(bytes: &[u8]) -> Option<&'static Self> {
        let start = bytes.as_ptr() as usize;
        let claim =
            |region: &&Self| region.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok();
        let region = REGIONS.iter().find(claim)?;
        region.has_faulted.store(false, SeqCst);
        region.length.store(bytes.len(), SeqCst);
        Some(region)
    }
}

/// Keeps the process alive when a mapped file is cut short or cannot be read, which raises SIGBUS.
/// The mapping then reads as zeros, and [`Mapping::has_changed`] is true.
///
/// A signal handler belongs to the whole process, so only the program calls this. Windows needs
/// none, since it refuses to cut a mapped file.
#[cfg(feature = "cli")]
pub(crate) fn survive_bus_errors() {
    #[cfg(unix)]
    bus_error::install_handler();
}

#[cfg(all(unix, feature = "cli"))]
mod bus_error {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::{mem, ptr};

    use super::{REGIONS, Region, SeqCst};

    static PREVIOUS_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

    pub fn install_handler() {
        // SAFETY: all zeros is a valid `sigaction`, and `handle` has the signature that
        // `SA_SIGINFO` asks for. It uses only atomics and plain system calls.
        PREVIOUS_ACTION.get_or_init(|| unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            let mut previous = mem::zeroed();
            libc::sigaction(libc::SIGBUS, &action, &mut previous);
            previous
        });
    }

    /// On return, the instruction that faulted runs again.
    extern "C" fn handle(_signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
        // SAFETY: the kernel passes a valid `siginfo_t`, which for SIGBUS has an address.
        let address = unsafe { (*info).si_addr() } as usize;
        let has_address = |region: &&Region| {
            address.wrapping_sub(region.start.load(SeqCst)) < region.length.load(SeqCst)
        };
        if !REGIONS.iter().find(has_address).is_some_and(replace_with_zeros)
            && let Some(previous) = PREVIOUS_ACTION.get()
        {
            // SAFETY: this is the action that the system returned. It will get the next fault.
            unsafe { libc::sigaction(libc::SIGBUS, previous, ptr::null_mut()) };
        }
    }

    fn replace_with_zeros(region: &Region) -> bool {
        region.has_faulted.store(true, SeqCst);
        let (start, length) = (region.start.load(SeqCst), region.length.load(SeqCst));
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
        // SAFETY: the addresses belong to a `Mapping`, which the faulting thread has borrowed. They
        // stay readable, and that `Mapping` still unmaps them when it is dropped.
        let mapped =
            unsafe { libc::mmap(start as *mut c_void, length, libc::PROT_READ, flags, -1, 0) };
        mapped != libc::MAP_FAILED
    }
}

#[cfg(test)]
mod tests {
    #[cfg(all(unix, feature = "cli"))]
    #[test]
    fn a_file_that_is_cut_reads_as_zeros_and_has_changed() -> std::io::Result<()> {
        super::survive_bus_errors();
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, vec![7; 1 << 20])?;
        let mapping = super::Mapping::of_file(file.reopen()?)?;
        assert!(mapping[500_000] == 7 && !mapping.has_changed());
        file.as_file().set_len(0)?;
        assert_eq!(std::hint::black_box(&mapping)[900_000], 0);
        assert!(mapping.has_changed());
        Ok(())
    }
}
