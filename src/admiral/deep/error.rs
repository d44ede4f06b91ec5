//! Why tables could not be used.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Tier;

/// A tier of tables could not be built or read. The message names the file and the cure.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct TableError(Arc<Cause>);

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("the table {} cannot be used: {cause}; replace it with `muster tables build {tier}`", path.display())]
    Damaged { tier: Tier, path: PathBuf, cause: String },
    #[error("building the {tier} tables takes {} of {resource}, and {} is free; {cure}", gibibytes(*needed), gibibytes(*free))]
    NoRoom { tier: Tier, resource: String, needed: u64, free: u64, cure: &'static str },
    #[error("cannot {action} {}: {error}; MUSTER_CACHE_DIR moves the table cache", path.display())]
    Io { action: &'static str, path: PathBuf, error: io::Error },
}

fn gibibytes(bytes: u64) -> String {
    format!("{:.2} GiB", bytes as f64 / f64::from(1 << 30))
}

impl TableError {
    /// Whether the file is there but cut short, corrupt or of another format, so that building
    /// the tier again is the cure.
    pub fn is_damage(&self) -> bool {
        matches!(*self.0, Cause::Damaged { .. })
    }

    /// The message without its cure.
    pub(crate) fn problem(&self) -> String {
        self.to_string().rsplit_once("; ").map(|(problem, _)| problem.into()).unwrap_or_default()
    }

    pub(super) fn damaged(tier: Tier, path: &Path, cause: &str) -> Self {
        Self(Arc::new(Cause::Damaged { tier, path: path.into(), cause: cause.into() }))
    }

    pub(super) fn no_room(
        tier: Tier,
        resource: String,
        needed: u64,
        free: u64,
        cure: &'static str,
    ) -> Self {
        Self(Arc::new(Cause::NoRoom { tier, resource, needed, free, cure }))
    }

    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self(Arc::new(Cause::Io { action, path: path.into(), error }))
    }
}

impl From<TableError> for crate::Error {
    fn from(error: TableError) -> Self {
        Self::new(crate::ErrorKind::Table, error.to_string())
    }
}
