//! The two tests of whether a file has changed: [`FileVersion`] is cheap, and [`Content`] is exact.

use std::fs::{File, Metadata};
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use twox_hash::XxHash3_64;

use crate::platform::files::{last_change, peek_at};
use crate::runtime::Runtime;

/// What the file system says of a regular file. Every write changes it, even one that keeps the
/// length and sets the modification time back. So does a copy or a `chmod`, which keeps the bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileVersion {
    pub length: u64,
    pub modified: Duration,
    /// The time of the last change, which no program can set.
    pub changed: Duration,
    inode: u64,
}

impl FileVersion {
    /// `None` unless it is a regular file.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        let modified = modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let (inode, changed) = last_change(metadata).unwrap_or_default();
        metadata.is_file().then_some(Self { length: metadata.len(), modified, changed, inode })
    }

    /// The version as one number, to store.
    pub fn stamp(self) -> u64 {
        let [modified, changed] = [self.modified, self.changed].map(|time| time.as_nanos() as u64);
        hash_numbers([self.inode, self.length, modified, changed])
    }

    /// The stamp, unless the file was changed just now: another write within the same tick of the
    /// file system's clock would not show. Git calls such a file racily clean.
    pub fn settled_stamp(self) -> Option<u64> {
        let tick = Duration::from_millis(if self.changed.subsec_nanos() == 0 { 2000 } else { 20 });
        let is_recent = SystemTime::UNIX_EPOCH + self.changed + tick > SystemTime::now();
        (!is_recent && !self.changed.is_zero()).then(|| self.stamp())
    }
}

/// Leaves out the inode, since some network mounts number a file anew while a run is going.
impl PartialEq for FileVersion {
    fn eq(&self, other: &Self) -> bool {
        (self.length, self.modified, self.changed) == (other.length, other.modified, other.changed)
    }
}

/// A file's length, and a hash of all its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Content {
    pub length: u64,
    pub hash: u64,
}

impl Content {
    pub fn read(runtime: &Runtime, path: &Path) -> io::Result<Self> {
        let (file, mut hasher) = (File::open(path)?, ContentHasher::default());
        hasher.read_up_to(runtime, &file, file.metadata()?.len())?;
        Ok(hasher.finish())
    }
}

/// Hashes a file from its start, and reads only the bytes that the caller does not have at hand.
#[derive(Default)]
pub(crate) struct ContentHasher {
    state: Box<XxHash3_64>,
    length: u64,
}

impl ContentHasher {
    /// Adds the file's next bytes.
    pub fn update(&mut self, bytes: &[u8]) {
        self.state.write(bytes);
        self.length += bytes.len() as u64;
    }

    /// Adds the bytes from where it stands to the offset `end`.
    pub fn read_up_to(&mut self, runtime: &Runtime, file: &File, end: u64) -> io::Result<()> {
        const BLOCK_BYTES: u64 = 1 << 17;
        let mut block = Vec::new();
        while self.length < end {
            runtime.check_cancelled().map_err(io::Error::other)?;
            block.resize(BLOCK_BYTES.min(end - self.length) as usize, 0);
            peek_at(file, &mut block, self.length)?;
            self.update(&block);
        }
        Ok(())
    }

    pub fn finish(&self) -> Content {
        Content { length: self.length, hash: self.state.finish() }
    }
}

pub(crate) fn hash_numbers(numbers: impl IntoIterator<Item = u64>) -> u64 {
    XxHash3_64::oneshot(&numbers.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>())
}

/// The SHA-256 of a file in hexadecimal, as manifests give it.
pub(crate) fn sha256(runtime: &Runtime, path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 18, File::open(path)?);
    let mut hash = Sha256::new();
    while let count @ 1.. = reader.fill_buf()?.len() {
        runtime.check_cancelled().map_err(io::Error::other)?;
        hash.update(reader.buffer());
        reader.consume(count);
    }
    Ok(hexadecimal(hash))
}

pub(crate) fn hexadecimal(hash: Sha256) -> String {
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
