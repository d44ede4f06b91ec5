//! The container of every table file, and reading one without trusting it.
//!
//! A file is the data, an XXH3 checksum for each 64 KiB page of it, and a trailer of five
//! little-endian words: magic, format version, part, length of the data, and a checksum of the
//! page checksums and those four. A page is verified when it is first read.

use std::fs::File;
use std::hash::Hasher;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::Part;
use crate::platform::mapping::Mapping;
use crate::platform::memory;
use crate::runtime::{Error, ErrorKind, Event, Result, Runtime};

const MAGIC: u64 = u64::from_le_bytes(*b"MUSTERTB");
pub(super) const PAGE: usize = 1 << 16;
const TRAILER: usize = 5 * 8;

/// The size of a file that holds this much data.
pub(super) fn size_with_checksums(data: u64) -> u64 {
    data + 8 * data.div_ceil(PAGE as u64) + TRAILER as u64
}

/// What follows the data in a file.
pub(super) fn tail(page_checksums: &[u64], format: u64, part: Part, data_length: u64) -> Vec<u8> {
    let trailer = [MAGIC, format, part as u64, data_length];
    let mut tail: Vec<_> =
        page_checksums.iter().chain(&trailer).flat_map(|word| word.to_le_bytes()).collect();
    tail.extend(XxHash3_64::oneshot(&tail).to_le_bytes());
    tail
}

/// Works out the tail of a file while its data is written.
#[derive(Default)]
pub(super) struct Checksums {
    data_length: u64,
    full_pages: Vec<u64>,
    last_page: XxHash3_64,
}

impl Checksums {
    pub fn add(&mut self, mut data: &[u8]) {
        while !data.is_empty() {
            let room = PAGE - (self.data_length % PAGE as u64) as usize;
            let (piece, rest) = data.split_at(room.min(data.len()));
            self.last_page.write(piece);
            self.data_length += piece.len() as u64;
            if piece.len() == room {
                self.full_pages.push(std::mem::take(&mut self.last_page).finish());
            }
            data = rest;
        }
    }

    pub fn into_tail(mut self, part: Part) -> Vec<u8> {
        if !self.data_length.is_multiple_of(PAGE as u64) {
            self.full_pages.push(self.last_page.finish());
        }
        tail(&self.full_pages, part.format(), part, self.data_length)
    }
}

pub(super) struct TableFile {
    mapping: Mapping,
    path: PathBuf,
    pub part: Part,
    pub format: u64,
    data_length: usize,
    is_page_verified: Vec<AtomicBool>,
    is_damaged: AtomicBool,
}

impl TableFile {
    pub fn open(path: &Path, part: Part) -> Result<Self> {
        let file = File::open(path).map_err(|error| io_error("read", path, error))?;
        let mapping = Mapping::of_file(file).map_err(|error| io_error("map", path, error))?;
        Self::new(mapping, path, part)
    }

    /// Checks the trailer; the pages wait for their first use.
    pub fn new(mapping: Mapping, path: &Path, part: Part) -> Result<Self> {
        let (format, data_length) =
            read_trailer(&mapping, part).map_err(|cause| damaged(part, path, &cause))?;
        let is_page_verified = (0..data_length.div_ceil(PAGE)).map(|_| false.into()).collect();
        let (path, is_damaged) = (path.into(), false.into());
        Ok(Self { mapping, path, part, format, data_length, is_page_verified, is_damaged })
    }

    /// Whether building the part again would give a file of a newer, faster format.
    pub fn is_outdated(&self) -> bool {
        self.format < self.part.format()
    }

    /// Whether a new run can use this rather than open the file again.
    pub fn is_current(&self) -> bool {
        !self.is_damaged.load(Relaxed) && self.mapping.is_current(&self.path)
    }

    pub fn check_unchanged(&self) -> Result<()> {
        if !self.mapping.has_changed() {
            return Ok(());
        }
        let path = self.path.display();
        let text = format!("the table {path} was overwritten, cut short or lost during the run");
        let cure = "run the command again; to replace a table that is in use, \
                    copy the new one into its folder under another name, then rename it";
        Err(Error::new(ErrorKind::Table, text).with_cure(cure))
    }

    /// Verifies every page, as a stage of the run.
    pub fn verify_all(&self, runtime: &Runtime) -> Result<()> {
        const PIECE: usize = 16 << 20;
        runtime.emit(Event::Stage { name: "checking", work: 0, rows: 0 });
        runtime.emit(Event::Total(self.data_length as u64));
        let verify_piece = |offset: usize| {
            runtime.check_cancelled()?;
            let bytes = self.bytes(offset, PIECE.min(self.data_length - offset))?;
            runtime.emit(Event::Advance { work: bytes.len() as u64, rows: 0 });
            Ok(())
        };
        let offsets = (0..self.data_length).into_par_iter().step_by(PIECE);
        let verified = runtime.pool.install(|| offsets.try_for_each(verify_piece));
        self.check_unchanged().and(verified)
    }

    /// Starts loading many bytes in one tight loop. A prefetch holds up the instructions behind it
    /// until its address is translated, so only those that stand close together overlap.
    #[inline(always)]
    pub fn prefetch(&self, offsets: impl Iterator<Item = usize>) {
        let bytes = &self.mapping[..];
        offsets.for_each(|offset| memory::prefetch(&bytes[offset]));
    }

    #[inline(always)]
    pub fn bit(&self, bit: u64) -> Result<bool> {
        let offset = (bit / 8) as usize;
        self.ensure_verified(offset / PAGE)?;
        Ok(self.mapping[offset] >> (bit % 8) & 1 == 1)
    }

    /// The 64 bytes at `offset`, which is a multiple of 64.
    #[inline(always)]
    pub fn cache_line(&self, offset: usize) -> Result<&[u8; 64]> {
        self.ensure_verified(offset / PAGE)?;
        Ok(&self.mapping.as_chunks().0[offset / 64])
    }

    pub fn bytes(&self, offset: usize, length: usize) -> Result<&[u8]> {
        let end = offset + length;
        self.require_length(end)?;
        (offset / PAGE..end.div_ceil(PAGE)).try_for_each(|page| self.ensure_verified(page))?;
        Ok(&self.mapping[offset..end])
    }

    pub fn require_length(&self, data_length: usize) -> Result<()> {
        if data_length > self.data_length {
            return Err(self.damaged("it is too short for its tier"));
        }
        Ok(())
    }

    #[inline(always)]
    fn ensure_verified(&self, page: usize) -> Result<()> {
        if self.is_page_verified[page].load(Relaxed) { Ok(()) } else { self.verify(page) }
    }

    #[cold]
    fn verify(&self, page: usize) -> Result<()> {
        let start = page * PAGE;
        let checksum =
            XxHash3_64::oneshot(&self.mapping[start..self.data_length.min(start + PAGE)]);
        if checksum != word_at(&self.mapping, self.data_length + 8 * page) {
            return Err(self.damaged(&format!("the page at byte {start} fails its checksum")));
        }
        self.is_page_verified[page].store(true, Relaxed);
        Ok(())
    }

    /// The error for damage that a reader has found. Later runs will open the file again.
    #[cold]
    pub fn damaged(&self, cause: &str) -> Error {
        self.is_damaged.store(true, Relaxed);
        damaged(self.part, &self.path, cause)
    }
}

/// The format and the length of the data, or what is wrong with the trailer.
fn read_trailer(file: &[u8], part: Part) -> Result<(u64, usize), String> {
    let size = file.len();
    let start = size.checked_sub(TRAILER).ok_or("it is cut short")?;
    let [magic, format, stored_part, data_length, checksum] =
        std::array::from_fn(|index| word_at(file, start + 8 * index));
    if magic != MAGIC {
        return Err("it is cut short or not a table".into());
    }
    let has_right_size =
        data_length < size as u64 && size_with_checksums(data_length) == size as u64;
    let data_length = data_length as usize;
    let is_sound = has_right_size && XxHash3_64::oneshot(&file[data_length..size - 8]) == checksum;
    if is_sound && stored_part != part as u64 {
        return Err("it holds another tier".into());
    }
    let newest = part.format();
    if !(1..=newest).contains(&format) {
        return Err(format!("it has format {format}, and this Muster reads up to {newest}"));
    }
    if !is_sound {
        return Err("its checksums are damaged".into());
    }
    Ok((format, data_length))
}

fn word_at(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| bytes[offset + index]))
}

fn damaged(part: Part, path: &Path, cause: &str) -> Error {
    Error::damaged_table(format!("the table {} cannot be used: {cause}", path.display()))
        .with_cure(format!("replace it with `muster tables build {}`", part.tier()))
}

/// The system refused memory or address space. `action` is like `map small.table`.
pub(super) fn out_of_memory(action: &str, error: io::Error) -> Error {
    Error::new(ErrorKind::Resources, format!("cannot {action}: {error}"))
        .with_cure("raise the limit on virtual memory (`ulimit -v`), or use a smaller tier")
}

/// A failed system call on a file of the cache. `verb` is like `read`.
pub(super) fn io_error(verb: &str, path: &Path, error: io::Error) -> Error {
    let action = format!("{verb} {}", path.display());
    if error.kind() == io::ErrorKind::OutOfMemory {
        return out_of_memory(&action, error);
    }
    Error::new(ErrorKind::Table, format!("cannot {action}: {error}"))
        .with_cure("MUSTER_CACHE_DIR moves the table cache")
}
