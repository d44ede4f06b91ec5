//! Prefetching, allocating and measuring memory.
#![allow(unsafe_code)]

use std::io;
use std::sync::atomic::AtomicU64;

use memmap2::{MmapMut, MmapRaw};

use super::limits;

/// Tells glibc to keep freed memory for the next chunk. Otherwise it hands each chunk's columns back
/// to the system, and faulting them in again takes a quarter of a run that adds text. This holds for
/// the whole process, so it is for the command to call, and not for the library.
#[cfg(feature = "cli")]
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use rustix::process::{Resource, getrlimit};
        // A limit on data counts the most that each of glibc's arenas has ever held, so with an
        // arena for each thread it would be reached by memory that is long free.
        const BYTES_PER_ARENA: u64 = 256 << 20;
        let data_limit = getrlimit(Resource::Data).current;
        let arenas = data_limit
            .map(|bytes| (libc::M_ARENA_MAX, (bytes / BYTES_PER_ARENA).clamp(1, 1024) as i32));
        let thresholds = [(libc::M_MMAP_THRESHOLD, 8 << 20), (libc::M_TRIM_THRESHOLD, 16 << 20)];
        for (setting, value) in thresholds.into_iter().chain(arenas) {
            // SAFETY: it takes two numbers, and only tunes how glibc gets and returns memory.
            unsafe { libc::mallopt(setting, value) };
        }
    }
}

/// Starts loading `value` into the cache, so that many slow reads can be under way at once.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    let address = std::ptr::from_ref(value).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it neither faults nor changes memory.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every AArch64 CPU has the instruction, and it neither faults nor changes memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Allocates zeroed memory, in huge pages where the system has them.
pub(crate) fn zeroed(bytes: usize) -> io::Result<MmapMut> {
    let map = MmapMut::map_anon(bytes)?;
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}

/// Words in memory from [`zeroed`], which many threads may change at once.
#[derive(Default)]
pub(crate) struct AtomicWords(Option<MmapRaw>);

impl AtomicWords {
    pub fn zeroed(count: usize) -> io::Result<Self> {
        Ok(Self(Some(zeroed(count * size_of::<AtomicU64>())?.into())))
    }
}

impl std::ops::Deref for AtomicWords {
    type Target = [AtomicU64];

    #[inline]
    fn deref(&self) -> &[AtomicU64] {
        let Some(map) = &self.0 else { return &[] };
        let count = map.len() / size_of::<AtomicU64>();
        // SAFETY: the map is page-aligned, writable and initialised. It lives as long as `self`, and
        // nothing reaches it except through these atomics.
        unsafe { std::slice::from_raw_parts(map.as_mut_ptr().cast(), count) }
    }
}

/// Whether `bytes` more could be allocated and filled. Under a limit such as `ulimit -v`, only an
/// attempt tells; it touches no memory.
pub(crate) fn has_room_for(bytes: usize) -> bool {
    // Reading the limits takes a millisecond, and a machine without this much could not run at all.
    const CERTAIN: usize = 16 << 20;
    bytes <= CERTAIN
        || (bytes as u64 <= limits::memory().available && MmapMut::map_anon(bytes).is_ok())
}
