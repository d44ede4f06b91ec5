//! A breadth-first search of a whole merged puzzle, 126 positions to a word.
//!
//! The positions of one depth are the unvisited neighbours of those visited so far. They all have
//! one parity, so a level writes the blocks of that parity and only reads the others, and threads
//! share nothing that they write.

use std::io;

use fearless_simd::{Simd, dispatch};
use memmap2::MmapMut;
use rayon::prelude::*;

use super::index::{Block, INDEX};
use super::links::Links;
use super::pattern::{BITS_USED, Pattern, Word};
use super::shuffle::Shuffles;
use crate::admiral::grid::Position;
use crate::platform::kernel::{Kernel, Lanes};
use crate::platform::memory;

/// The positions that a level found in one block.
pub(super) struct Found<'a> {
    pub depth: u8,
    pub block: Block,
    pub count: u32,
    pub words: &'a [Word],
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    visited: u32,
    /// Whether its last level found anything. If not, it has nothing new for its neighbours.
    grew: bool,
}

/// The blocks of one parity, as a level reads them.
struct Source<'a> {
    pattern: &'a Pattern,
    links: &'a Links,
    shuffles: &'a Shuffles,
    first_block: usize,
    visited: &'a [Word],
    states: &'a [BlockState],
}

/// Returns bit 1 of every position's depth, and tells `on_found` of all positions as it goes.
pub(super) fn build(
    pattern: &Pattern,
    links: &Links,
    kernel: Kernel,
    on_found: &(dyn Fn(Found<'_>) + Sync),
) -> io::Result<MmapMut> {
    let (mut table, mut visited) =
        (memory::zeroed(pattern.bytes())?, memory::zeroed(pattern.bytes())?);
    let (results, visited) = (table.as_chunks_mut().0, visited.as_chunks_mut().0);
    let mut states = vec![BlockState::default(); INDEX.blocks.len()];
    let shuffles = &Shuffles::new(links, pattern);
    let width = pattern.words_per_block;

    let goal = INDEX.locate(Position::CORE_GOAL);
    let (goal_block, goal_bit) = (goal.block as usize, pattern.bit(goal));
    visited.as_flattened_mut()[(goal_bit / 8) as usize] = 1 << (goal_bit % 8);
    states[goal_block] = BlockState { visited: 1, grew: true };
    on_found(Found {
        depth: 0,
        block: INDEX.blocks[goal_block],
        count: 1,
        words: &visited[goal_block * width..][..width],
    });

    let even_blocks = INDEX.blocks.partition_point(|block| block.parity() == 0);
    for depth in 1u8.. {
        let (first, first_block) = if depth % 2 == 0 { (0, even_blocks) } else { (even_blocks, 0) };
        let (own_visited, visited) = by_parity(visited, even_blocks * width, depth);
        let (own_states, states) = by_parity(&mut states, even_blocks, depth);
        let source = Source { pattern, links, shuffles, first_block, visited, states };
        let results = by_parity(results, even_blocks * width, depth).0;

        let blocks = own_visited
            .par_chunks_mut(width)
            .zip(results.par_chunks_mut(width))
            .zip(&mut *own_states);
        let buffers = || [(); 2].map(|()| vec![Lanes([0; 64]); width.div_ceil(4)]);
        blocks.enumerate().with_max_len(512).for_each_init(buffers, |[union, spare], (offset, ((visited, results), state))| {
            let is_full = state.visited as usize == width * BITS_USED;
            let count = dispatch!(kernel.level, simd => {
                if is_full || !source.neighbours(simd, first + offset, union, spare) { 0 } else { visit(union, visited, results, depth) }
            });
            *state = BlockState { visited: state.visited + count, grew: count > 0 };
            if count > 0 {
                on_found(Found { depth, block: INDEX.blocks[first + offset], count, words: &bytemuck::cast_slice(union)[..width] });
            }
        });
        if !own_states.iter().any(|state| state.grew) {
            break;
        }
    }
    Ok(table)
}

/// The part that has the parity of `depth`, and the other part.
fn by_parity<T>(items: &mut [T], evens: usize, depth: u8) -> (&mut [T], &[T]) {
    let (even, odd) = items.split_at_mut(evens);
    if depth.is_multiple_of(2) { (even, odd) } else { (odd, even) }
}

impl Source<'_> {
    /// Marks in `union` the positions of `block` that touch a visited one, if any might be new.
    #[inline(always)]
    fn neighbours<S: Simd>(
        &self,
        simd: S,
        block: usize,
        union: &mut [Lanes],
        spare: &mut [Lanes],
    ) -> bool {
        let (width, mut any) = (self.pattern.words_per_block, false);
        for link in &self.links.by_block[block] {
            let neighbour = link.block as usize - self.first_block;
            if !self.states[neighbour].grew {
                continue;
            }
            if !std::mem::replace(&mut any, true) {
                union.fill(Lanes([0; 64]));
            }
            let words = &self.visited[neighbour * width..][..width];
            // Read in order first, which is far quicker from main memory than the permuted order.
            words.iter().step_by(4).for_each(memory::prefetch);
            self.shuffles.add(simd, link, words, spare, union);
        }
        any
    }
}

/// Narrows `union` to the positions that are new, records them, and counts them.
#[inline(always)]
fn visit(union: &mut [Lanes], visited: &mut [Word], results: &mut [Word], depth: u8) -> u32 {
    let union: &mut [u64] = bytemuck::cast_slice_mut(union);
    let mut count = 0;
    for (new, visited) in union.iter_mut().zip(bytemuck::cast_slice_mut::<_, u64>(visited)) {
        *new &= !*visited;
        *visited |= *new;
        count += u64::from(new.count_ones());
    }
    if count > 0 && depth & 2 != 0 {
        bytemuck::cast_slice_mut::<_, u64>(results)
            .iter_mut()
            .zip(union)
            .for_each(|(result, new)| *result |= *new);
    }
    count as u32
}
