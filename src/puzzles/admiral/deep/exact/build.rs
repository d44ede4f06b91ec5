//! Builds format 2 of the exact tier.
//!
//! The lines of a stored cell also tell which of its positions are visited, so only the other
//! cells need visited bits. That saves 2.7 GiB.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::layout::{LAYERS, Line, ListEntry, encode_list, is_stored, lines_size};
use crate::platform::kernel::set_bits;
use crate::puzzles::admiral::deep::builder::{self, BlockRecord, Build, Found};
use crate::puzzles::admiral::deep::index::{INDEX, Pattern, WORD_BITS, Word};
use crate::puzzles::admiral::grid;
use crate::runtime::{Result, lock};

/// The bytes of data in the file, a little rounded up, and those of memory that its build takes.
pub fn needs(pattern: &Pattern) -> (usize, usize) {
    const LIST_SIZE: usize = 32 << 20;
    const WORKING_MEMORY: usize = 256 << 20;
    (lines_size(pattern) + LIST_SIZE, lines_size(pattern) + visited_size(pattern) + WORKING_MEMORY)
}

/// The size of the visited bits of the cells that are not stored.
fn visited_size(pattern: &Pattern) -> usize {
    pattern.bytes() - lines_size(pattern) / size_of::<Line>() * size_of::<Word>()
}

/// The list gets each position that would need an offset above `max_offset` in its line, and the
/// boards of `listed_from` moves and more. A reader does not need to know either.
pub fn build(
    pattern: &Pattern,
    max_offset: u8,
    listed_from: u8,
    build: &mut Build<'_>,
) -> Result<()> {
    let mut lines = builder::allocate(lines_size(pattern))?;
    let mut visited = builder::allocate(visited_size(pattern))?;
    let mut free_lines = bytemuck::cast_slice_mut(&mut lines).chunks_mut(pattern.words_per_block);
    let mut free_words = bytemuck::cast_slice_mut(&mut visited).chunks_mut(pattern.words_per_block);
    let records = INDEX.blocks.iter().enumerate().map(|(number, block)| {
        if !is_stored(block.flagship) {
            return free_words.next().map(Record::Unstored);
        }
        Some(Record::Stored {
            number,
            lines: free_lines.next()?,
            max_offset,
            exceptions: Vec::new(),
        })
    });
    let mut records: Vec<_> = records.map(|record| record.expect("the memory suffices")).collect();

    let layers = [const { AtomicU64::new(0) }; LAYERS];
    let listed = Mutex::new(Vec::new());
    build.search(pattern, &mut records, &|found: &Found<'_>| {
        let block = INDEX.blocks[found.block];
        let images = if block.is_symmetric() { 1 } else { 2 };
        // Above a corner, a position is also the core of a board that is one move deeper.
        let deepest = found.depth + u8::from(grid::direction_to_corner(block.flagship).is_some());
        for depth in found.depth..=deepest {
            layers[usize::from(depth)].fetch_add(u64::from(found.count) * images, Relaxed);
        }
        if deepest >= listed_from {
            let words = found.positions.iter().copied().map(u128::from_le_bytes).enumerate();
            let entries =
                words.flat_map(|(index, word)| entries(found.block, index, word, found.depth));
            lock(&listed).extend(entries);
        }
    })?;

    let mut listed = std::mem::take(&mut *lock(&listed));
    for record in records {
        if let Record::Stored { exceptions, .. } = record {
            listed.extend(exceptions);
        }
    }
    drop(visited);
    build.write(&lines)?;
    build.write(layers.map(|count| count.into_inner().to_le_bytes()).as_flattened())?;
    build.write(&encode_list(listed, build.runtime)?)
}

/// An entry for each position in `word`, which has this `index` in its block.
fn entries(block: usize, index: usize, word: u128, depth: u8) -> impl Iterator<Item = ListEntry> {
    let bits = set_bits(word as u64).chain(set_bits((word >> 64) as u64).map(|bit| bit + 64));
    let bits = bits.map(move |bit| (index * WORD_BITS + bit) as u32);
    bits.map(move |bit_in_block| ListEntry { block: block as u32, bit_in_block, depth })
}

/// One block of the table that is being built.
enum Record<'a> {
    /// A visited position is either in its line or among the exceptions.
    Stored { number: usize, lines: &'a mut [Line], max_offset: u8, exceptions: Vec<ListEntry> },
    /// Only the visited bits.
    Unstored(&'a mut [Word]),
}

impl BlockRecord for Record<'_> {
    #[inline(always)]
    fn visited<'a>(&'a self, buffer: &'a mut [Word]) -> &'a [Word] {
        let (lines, exceptions) = match self {
            Self::Stored { lines, exceptions, .. } => (&**lines, exceptions),
            Self::Unstored(visited) => return builder::prefetched(visited),
        };
        for (word, line) in buffer.iter_mut().zip(lines) {
            *word = line.positions().to_le_bytes();
        }
        for bit in exceptions.iter().map(|entry| entry.bit_in_block as usize) {
            buffer.as_flattened_mut()[bit / 8] |= 1 << (bit % 8);
        }
        buffer
    }

    #[inline(always)]
    fn visit(&mut self, candidates: &mut [Word], depth: u8) -> u32 {
        let (number, lines, max_offset, exceptions) = match self {
            Self::Stored { number, lines, max_offset, exceptions } => {
                (*number, &mut **lines, *max_offset, exceptions)
            }
            Self::Unstored(visited) => return builder::mark_visited(candidates, visited),
        };
        for bit in exceptions.iter().map(|entry| entry.bit_in_block as usize) {
            candidates.as_flattened_mut()[bit / 8] &= !(1 << (bit % 8));
        }
        let mut count = 0;
        for (index, (word, line)) in candidates.iter_mut().zip(lines).enumerate() {
            let new = u128::from_le_bytes(*word) & !line.positions();
            *word = new.to_le_bytes();
            count += new.count_ones();
            if new != 0 && !line.insert(new, depth, max_offset) {
                exceptions.extend(entries(number, index, new, depth));
            }
        }
        count
    }
}
