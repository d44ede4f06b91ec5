//! Builds format 2 of the exact tier.
//!
//! The lines of a stored cell also tell which of its positions are visited, so only the other
//! cells need visited bits. That saves 2.7 GiB.

use super::census::{Census, LISTED_FROM};
use super::depth_table::lines_size;
use super::line::{self, Line};
use super::list::{self, ListEntry};
use super::routes;
use crate::admiral::deep::Result;
use crate::admiral::deep::builder::{self, BlockRecord, Build};
use crate::admiral::deep::index::INDEX;
use crate::admiral::deep::part::Needs;
use crate::admiral::deep::pattern::{Merge, Pattern, WORD_BITS, Word};
use crate::platform::kernel::set_bits;

/// What goes into the list. A reader does not need to know; tests make the list longer.
#[derive(Clone, Copy)]
pub(in crate::puzzles::admiral::deep) struct Settings {
    /// A position that would need a larger offset in its line is an exception.
    pub max_offset: u8,
    /// The boards of this depth and more are listed.
    pub listed_from: u8,
}

impl Settings {
    pub const STANDARD: Self = Self { max_offset: line::MAX_OFFSET, listed_from: LISTED_FROM };
}

pub(in crate::puzzles::admiral::deep) fn needs() -> Needs {
    const LIST_SIZE: u64 = 32 << 20;
    const WORKING_MEMORY: u64 = 256 << 20;
    let pattern = Pattern::new(Merge::NOTHING);
    let lines = lines_size(&pattern) as u64;
    Needs {
        disk: lines + LIST_SIZE,
        memory: lines + visited_size(&pattern) as u64 + WORKING_MEMORY,
    }
}

/// The size of the visited bits of the cells that are not stored.
fn visited_size(pattern: &Pattern) -> usize {
    pattern.bytes() - lines_size(pattern) / size_of::<Line>() * size_of::<Word>()
}

pub(in crate::puzzles::admiral::deep) fn build(
    pattern: &Pattern,
    settings: Settings,
    build: &mut Build<'_>,
) -> Result<()> {
    let mut lines = builder::allocate(lines_size(pattern))?;
    let mut visited = builder::allocate(visited_size(pattern))?;
    let mut records = records(pattern, settings, &mut lines, &mut visited);
    let census = Census::new(settings.listed_from);
    build.expect_searches(std::slice::from_ref(pattern));
    build.search(pattern, &mut records, &|found| census.record(found))?;

    let (layers, mut entries) = census.finish();
    for record in records {
        if let AnyBlock::Stored(block) = record {
            entries.extend(block.exceptions);
        }
    }
    drop(visited);
    build.write(&lines)?;
    build.write(layers.map(u64::to_le_bytes).as_flattened())?;
    build.write(&list::encode(entries, build.runtime)?)
}

/// Deals the memory out to the blocks.
fn records<'a>(
    pattern: &Pattern,
    settings: Settings,
    lines: &'a mut [u8],
    visited: &'a mut [u8],
) -> Vec<AnyBlock<'a>> {
    let mut lines = bytemuck::cast_slice_mut(lines).chunks_mut(pattern.words_per_block);
    let mut visited = bytemuck::cast_slice_mut(visited).chunks_mut(pattern.words_per_block);
    let records = (0..).zip(&INDEX.blocks).map(|(number, block)| {
        if !routes::is_stored(block.flagship) {
            return visited.next().map(AnyBlock::Unstored);
        }
        let (lines, max_offset) = (lines.next()?, settings.max_offset);
        Some(AnyBlock::Stored(StoredBlock { number, lines, max_offset, exceptions: Vec::new() }))
    });
    records.map(|record| record.expect("the memory was sized for these blocks")).collect()
}

enum AnyBlock<'a> {
    Stored(StoredBlock<'a>),
    /// Only the visited bits.
    Unstored(&'a mut [Word]),
}

impl BlockRecord for AnyBlock<'_> {
    #[inline(always)]
    fn visited<'a>(&'a self, buffer: &'a mut [Word]) -> &'a [Word] {
        match self {
            Self::Stored(block) => block.visited(buffer),
            Self::Unstored(visited) => builder::prefetched(visited),
        }
    }

    #[inline(always)]
    fn visit(&mut self, candidates: &mut [Word], depth: u8) -> u32 {
        match self {
            Self::Stored(block) => block.visit(candidates, depth),
            Self::Unstored(visited) => builder::mark_visited(candidates, visited),
        }
    }
}

/// A visited position is either in its line or among the exceptions.
struct StoredBlock<'a> {
    number: u32,
    lines: &'a mut [Line],
    max_offset: u8,
    exceptions: Vec<ListEntry>,
}

impl BlockRecord for StoredBlock<'_> {
    #[inline(always)]
    fn visited<'a>(&'a self, buffer: &'a mut [Word]) -> &'a [Word] {
        for (word, line) in buffer.iter_mut().zip(&*self.lines) {
            *word = line.positions().to_le_bytes();
        }
        for bit in self.exceptions.iter().map(|entry| entry.bit_in_block as usize) {
            buffer.as_flattened_mut()[bit / 8] |= 1 << (bit % 8);
        }
        buffer
    }

    #[inline(always)]
    fn visit(&mut self, candidates: &mut [Word], depth: u8) -> u32 {
        for bit in self.exceptions.iter().map(|entry| entry.bit_in_block as usize) {
            candidates.as_flattened_mut()[bit / 8] &= !(1 << (bit % 8));
        }
        let mut count = 0;
        for (index, (word, line)) in candidates.iter_mut().zip(&mut *self.lines).enumerate() {
            let new = u128::from_le_bytes(*word) & !line.positions();
            *word = new.to_le_bytes();
            count += new.count_ones();
            if new != 0 && !line.insert(new, depth, self.max_offset) {
                let bits = set_bits(new as u64).chain(set_bits((new >> 64) as u64).map(|n| n + 64));
                self.exceptions.extend(bits.map(|bit| ListEntry {
                    block: self.number,
                    bit_in_block: (index * WORD_BITS + bit) as u32,
                    depth,
                }));
            }
        }
        count
    }
}
