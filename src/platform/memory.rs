//! Prefetching, mapping and measuring memory. The crate has no `unsafe` code elsewhere.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::{Mmap, MmapMut};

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

/// Maps a table file, so that all processes share one copy of it.
pub(crate) fn map_file(file: &File) -> io::Result<Mmap> {
    // SAFETY: the mapping is sound while nobody writes to the file. Muster never does: it
    // replaces a table by renaming a finished file over it, which leaves a mapped one as it is.
    let map = unsafe { Mmap::map(file) }?;
    // Random reads of gigabytes mostly wait for address translation, which huge pages shorten.
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}

/// Allocates zeroed memory, in huge pages where the system has them.
pub(crate) fn zeroed(bytes: usize) -> io::Result<MmapMut> {
    let map = MmapMut::map_anon(bytes)?;
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}

/// Bytes of memory, within a container's limit if there is one.
pub(crate) struct Limits {
    pub total: u64,
    pub available: u64,
}

/// How much memory this process may use. Where the system does not say, there is no limit.
pub(crate) fn limits() -> Limits {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    if system.total_memory() == 0 {
        return Limits { total: u64::MAX, available: u64::MAX };
    }
    let (total, available) = (system.total_memory(), system.available_memory());
    // A container's cached files count against its limit, but give way to a build.
    system.cgroup_limits().map_or(Limits { total, available }, |container| Limits {
        total: total.min(container.total_memory),
        available: available.min(container.total_memory.saturating_sub(container.rss)),
    })
}
