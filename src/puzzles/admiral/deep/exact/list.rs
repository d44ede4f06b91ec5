//! A sorted list of positions with their depths. It has the exceptions, which are too deep for
//! their lines, and the positions of the deepest boards.
//!
//! It is stored as little-endian 32-bit numbers. First comes the index of each block's first entry,
//! and the number of entries. Then come the entries, each `bit_in_block << 8 | depth`.

use rayon::prelude::*;

use crate::admiral::deep::file::TableFile;
use crate::admiral::deep::index::INDEX;
use crate::admiral::deep::{Result, on_pool};
use crate::runtime::Runtime;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ListEntry {
    pub block: u32,
    pub bit_in_block: u32,
    pub depth: u8,
}

/// The stored form of `entries`, which may be in any order and may repeat.
pub(super) fn encode(mut entries: Vec<ListEntry>, runtime: &Runtime) -> Result<Vec<u8>> {
    on_pool(runtime, || {
        entries.par_sort_unstable();
        Ok(())
    })?;
    entries.dedup();
    let firsts = (0..=INDEX.blocks.len() as u32)
        .map(|block| entries.partition_point(|entry| entry.block < block) as u32);
    let packed = entries.iter().map(|entry| entry.bit_in_block << 8 | u32::from(entry.depth));
    Ok(firsts.chain(packed).flat_map(u32::to_le_bytes).collect())
}

/// A list in a file.
pub(super) struct PositionList {
    /// Where it starts.
    pub offset: usize,
}

impl PositionList {
    /// The entries of one block.
    pub fn entries(&self, file: &TableFile, block: u32) -> Result<impl Iterator<Item = ListEntry>> {
        Ok(self.packed_entries(file, block)?.iter().map(move |&packed| unpack(block, packed)))
    }

    /// The depth of a position, if it is listed.
    pub fn depth(&self, file: &TableFile, block: u32, bit_in_block: u32) -> Result<Option<u8>> {
        let entries = self.packed_entries(file, block)?;
        let found = entries
            .binary_search_by_key(&bit_in_block, |&packed| unpack(block, packed).bit_in_block);
        Ok(found.ok().map(|index| unpack(block, entries[index]).depth))
    }

    fn packed_entries<'a>(&self, file: &'a TableFile, block: u32) -> Result<&'a [[u8; 4]]> {
        let numbers = |first: usize, count: usize| {
            file.bytes(self.offset + 4 * first, 4 * count).map(|bytes| bytes.as_chunks().0)
        };
        let limits = numbers(block as usize, 2)?;
        let [first, end] = [limits[0], limits[1]].map(|bytes| u32::from_le_bytes(bytes) as usize);
        numbers(INDEX.blocks.len() + 1 + first, end.saturating_sub(first))
    }
}

fn unpack(block: u32, packed: [u8; 4]) -> ListEntry {
    let packed = u32::from_le_bytes(packed);
    ListEntry { block, bit_in_block: packed >> 8, depth: packed as u8 }
}
