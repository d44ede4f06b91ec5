//! Why tables could not be used.

use std::io;
use std::path::Path;

use super::{Part, Tier};
use crate::runtime::{Error, ErrorKind};

pub(super) fn damaged(tier: Tier, path: &Path, cause: &str) -> Error {
    let text = format!("the table {} cannot be used: {cause}", path.display());
    let cure = format!("replace it with `muster tables build {tier}`");
    Error::damaged_table(text).with_cure(cure)
}

pub(super) fn changed(path: &Path) -> Error {
    let path = path.display();
    let text = format!("the table {path} was overwritten, cut short or lost during the run");
    let cure = "run the command again; to replace a table that is in use, \
                    copy the new one into its folder under another name, then rename it";
    Error::new(ErrorKind::Table, text).with_cure(cure)
}

pub(super) fn missing(tier: Tier, path: &Path) -> Error {
    Error::new(ErrorKind::Table, format!("there is no {}", path.display()))
        .with_cure(format!("`muster tables build {tier}` makes it"))
}

pub(super) fn no_cache_folder() -> Error {
    Error::new(ErrorKind::Table, "cannot find a cache folder").with_cure("set MUSTER_CACHE_DIR")
}

pub(super) fn not_enough_memory(part: Part, needed: u64, free: u64) -> Error {
    let cure = match part.tier() {
        Tier::Small => "free some, or keep to {max_moves=20}",
        _ => "use a smaller tier, or copy the file from a larger machine",
    };
    let text = shortage(part, "memory", needed, free);
    Error::new(ErrorKind::Resources, text).with_cure(cure)
}

pub(super) fn not_enough_disk(part: Part, folder: &Path, needed: u64, free: u64) -> Error {
    let text = shortage(part, &format!("disk in {}", folder.display()), needed, free);
    Error::new(ErrorKind::Table, text)
        .with_cure("free some, or move the cache with MUSTER_CACHE_DIR")
}

/// The system refused memory or address space. `action` is like `map small.table`.
pub(super) fn out_of_memory(action: &str, error: io::Error) -> Error {
    Error::new(ErrorKind::Resources, format!("cannot {action}: {error}"))
        .with_cure("raise the limit on virtual memory (`ulimit -v`), or use a smaller tier")
}

/// A failed system call on a file of the cache. `verb` is like `read`.
pub(super) fn io(verb: &str, path: &Path, error: io::Error) -> Error {
    let action = format!("{verb} {}", path.display());
    if error.kind() == io::ErrorKind::OutOfMemory {
        return out_of_memory(&action, error);
    }
    Error::new(ErrorKind::Table, format!("cannot {action}: {error}"))
        .with_cure("MUSTER_CACHE_DIR moves the table cache")
}

fn shortage(part: Part, resource: &str, needed: u64, free: u64) -> String {
    let [needed, free] = [needed, free].map(|bytes| bytes as f64 / f64::from(1 << 30));
    format!(
        "building the {part} tables takes {needed:.2} GiB of {resource}, and {free:.2} GiB is free"
    )
}
