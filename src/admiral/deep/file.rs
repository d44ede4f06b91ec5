//! The format of a table file, and reading one without trusting it.
//!
//! A file is the data, an XXH3 checksum for each 64 KiB page of it, and a trailer of five
//! little-endian words: magic, format version, tier, length of the data, and a checksum of the
//! page checksums and those four. A page is verified when it is first read.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memmap2::Mmap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::{TableError, Tier};
use crate::platform::memory;

pub(crate) const FORMAT_VERSION: u64 = 1;
const MAGIC: u64 = u64::from_le_bytes(*b"MUSTERTB");
const PAGE: usize = 1 << 16;
const TRAILER: usize = 5 * 8;

pub(super) struct TableWriter<W> {
    out: W,
    length: u64,
    page: Xxh3Default,
    checksums: Vec<u8>,
}

impl<W: Write> TableWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, length: 0, page: Xxh3Default::new(), checksums: Vec::new() }
    }

    pub fn append(&mut self, mut data: &[u8]) -> io::Result<()> {
        self.out.write_all(data)?;
        while !data.is_empty() {
            let room = PAGE - (self.length % PAGE as u64) as usize;
            let (part, rest) = data.split_at(room.min(data.len()));
            self.page.update(part);
            (self.length, data) = (self.length + part.len() as u64, rest);
            if part.len() == room {
                self.end_page();
            }
        }
        Ok(())
    }

    fn end_page(&mut self) {
        self.checksums.extend(self.page.digest().to_le_bytes());
        self.page.reset();
    }

    pub fn finish(mut self, tier: Tier) -> io::Result<W> {
        if !self.length.is_multiple_of(PAGE as u64) {
            self.end_page();
        }
        let mut tail = self.checksums;
        tail.extend(
            [MAGIC, FORMAT_VERSION, tier as u64, self.length].map(u64::to_le_bytes).as_flattened(),
        );
        tail.extend(xxh3_64(&tail).to_le_bytes());
        self.out.write_all(&tail)?;
        Ok(self.out)
    }
}

pub(super) struct TableFile {
    map: Mmap,
    pub length: usize,
    verified: Vec<AtomicBool>,
    tier: Tier,
    path: PathBuf,
}

impl TableFile {
    pub fn open(path: &Path, tier: Tier) -> Result<Self, TableError> {
        let map = File::open(path)
            .and_then(|file| memory::map_file(&file))
            .map_err(TableError::io("read", path))?;
        Self::new(map, path, tier)
    }

    /// Checks the trailer; the pages wait for their first use.
    pub fn new(map: Mmap, path: &Path, tier: Tier) -> Result<Self, TableError> {
        let mut file = Self { map, length: 0, verified: Vec::new(), tier, path: path.into() };
        let size = file.map.len();
        let Some(start) = size.checked_sub(TRAILER) else {
            return Err(file.damaged("it is cut short"));
        };
        let [magic, version, stored_tier, length, checksum] =
            std::array::from_fn(|index| word(&file.map, start + 8 * index));
        if magic != MAGIC {
            return Err(file.damaged("it is cut short or not a table"));
        }
        if version != FORMAT_VERSION {
            return Err(file.damaged(&format!(
                "it has format {version}, and this Muster reads format {FORMAT_VERSION}"
            )));
        }
        file.length = usize::try_from(length).unwrap_or(size).min(size);
        let pages = file.length.div_ceil(PAGE);
        if file.length + 8 * pages != start || xxh3_64(&file.map[file.length..size - 8]) != checksum
        {
            return Err(file.damaged("its checksums are damaged"));
        }
        if stored_tier != tier as u64 {
            return Err(file.damaged("it holds another tier"));
        }
        file.verified.resize_with(pages, AtomicBool::default);
        Ok(file)
    }

    /// Asks for many bits in one tight loop. A prefetch holds up the instructions behind it until
    /// its address is translated, so only those that stand close together overlap.
    #[inline(always)]
    pub fn prefetch(&self, bits: impl Iterator<Item = u64>) {
        let bytes = &self.map[..];
        bits.for_each(|bit| memory::prefetch(&bytes[(bit / 8) as usize]));
    }

    #[inline(always)]
    pub fn bit(&self, bit: u64) -> Result<bool, TableError> {
        let offset = (bit / 8) as usize;
        self.trust(offset / PAGE)?;
        Ok(self.map[offset] >> (bit % 8) & 1 == 1)
    }

    pub fn bytes(&self, range: Range<usize>) -> Result<&[u8], TableError> {
        if range.end > self.length {
            return Err(self.damaged("it is too short for its tier"));
        }
        (range.start / PAGE..range.end.div_ceil(PAGE)).try_for_each(|page| self.trust(page))?;
        Ok(&self.map[range])
    }

    #[inline(always)]
    fn trust(&self, page: usize) -> Result<(), TableError> {
        if self.verified[page].load(Relaxed) { Ok(()) } else { self.verify(page) }
    }

    #[cold]
    fn verify(&self, page: usize) -> Result<(), TableError> {
        let start = page * PAGE;
        if xxh3_64(&self.map[start..self.length.min(start + PAGE)])
            != word(&self.map, self.length + 8 * page)
        {
            return Err(self.damaged(&format!("the page at byte {start} fails its checksum")));
        }
        self.verified[page].store(true, Relaxed);
        Ok(())
    }

    #[cold]
    pub fn damaged(&self, cause: &str) -> TableError {
        TableError::damaged(self.tier, &self.path, cause)
    }
}

pub(super) fn word(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| bytes[offset + index]))
}
