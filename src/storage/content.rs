//! Tells whether a file still has the bytes that it had: by a hash of them, or without reading it.

use std::fs::{File, Metadata};
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use twox_hash::XxHash3_64;

use crate::platform::files::{last_change, peek_at};
use crate::runtime::Runtime;

/// A file's length, and a hash of all its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Content {
    pub length: u64,
    pub hash: u64,
}

impl Content {
    pub fn read(runtime: &Runtime, file: &File) -> io::Result<Self> {
        let mut hasher = ContentHasher::default();
        hasher.read_up_to(runtime, file, file.metadata()?.len())?;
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

/// A number that changes with every write to a file, even if its modification time is set back.
///
/// It is `None` for a file that was changed just now, since another write within the same tick of
/// the file system's clock would not show. Git calls such a file racily clean.
pub(crate) fn change_key(metadata: &Metadata) -> Option<u64> {
    let (file_id, changed) = last_change(metadata)?;
    let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 20 });
    let is_recent = SystemTime::UNIX_EPOCH + changed + tick > SystemTime::now();
    let facts = [file_id, metadata.len(), modified_nanos(metadata), changed.as_nanos() as u64];
    (!is_recent).then(|| hash_numbers(facts))
}

/// The modification time in nanoseconds since 1970, or 0 if the system keeps none.
pub(crate) fn modified_nanos(metadata: &Metadata) -> u64 {
    let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

pub(crate) fn hash_numbers(numbers: impl IntoIterator<Item = u64>) -> u64 {
    XxHash3_64::oneshot(&numbers.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>())
}

/// The SHA-256 of a file in hexadecimal, as manifests give it.
pub(crate) fn sha256(runtime: &Runtime, file: File) -> io::Result<String> {
    let (mut reader, mut hash) = (BufReader::with_capacity(1 << 18, file), Sha256::new());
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
