//! A breadth-first search of a whole puzzle, 126 positions to a word.
//!
//! The positions of one depth are the unvisited neighbours of those visited so far. They all have
//! one parity, so a level writes the blocks of that parity and only reads the others, and threads
//! share nothing that they write.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::{Simd, dispatch};
use memmap2::MmapMut;
use rayon::prelude::*;

use super::Part;
use super::file::{Checksums, out_of_memory};
use super::index::{BITS_USED, INDEX, Pattern, Word};
use super::shuffle::{Links, Shuffles};
use crate::platform::kernel::Lanes;
use crate::platform::memory;
use crate::puzzles::admiral::Position;
use crate::runtime::{Event, Result, Runtime};

/// What a table keeps about one block while it is built.
pub(super) trait BlockRecord: Send + Sync {
    /// The positions visited so far. A record that does not keep them as bits fills `buffer`.
    fn visited<'a>(&'a self, buffer: &'a mut [Word]) -> &'a [Word];

    /// Narrows `candidates` to those not yet visited, records them at `depth`, and counts them.
    fn visit(&mut self, candidates: &mut [Word], depth: u8) -> u32;
}

/// The positions that a level found in one block.
pub(super) struct Found<'a> {
    pub depth: u8,
    /// The number of the block.
    pub block: usize,
    pub count: u32,
    pub positions: &'a [Word],
}

/// Is told of every position as the search goes.
pub(super) type OnFound<'a> = &'a (dyn Fn(&Found<'_>) + Sync);

/// Takes a table file, piece by piece.
pub(super) type Sink<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send + Sync);

/// One build of a file: its searches, its progress, and where its data goes.
pub(super) struct Build<'a> {
    pub runtime: &'a Runtime,
    part: Part,
    sink: Sink<'a>,
    checksums: Checksums,
    links: Links,
    /// Work is counted in bytes of the blocks in which a level found something.
    work_done: AtomicU64,
    total_work: u64,
}

impl<'a> Build<'a> {
    /// Progress is measured against a search of each of `patterns`.
    pub fn new(runtime: &'a Runtime, part: Part, patterns: &[Pattern], sink: Sink<'a>) -> Self {
        /// In about this many levels does a block have new positions.
        const BUSY_LEVELS: u64 = 16;
        report(runtime, part, 0);
        let total_work = patterns.iter().map(|pattern| BUSY_LEVELS * pattern.bytes() as u64).sum();
        let (checksums, work_done) = Default::default();
        Self { runtime, part, sink, checksums, links: Links::new(), work_done, total_work }
    }

    fn report_work(&self, work: u64) {
        let thousandths = |done: u64| (1000 * done / self.total_work).min(990);
        let before = self.work_done.fetch_add(work, Relaxed);
        let done = thousandths(before + work);
        if done > thousandths(before) {
            report(self.runtime, self.part, done);
        }
    }

    /// Appends to the data of the file.
    pub fn write(&mut self, data: &[u8]) -> Result<()> {
        const PIECE: usize = 32 << 20;
        for piece in data.chunks(PIECE) {
            self.runtime.check_cancelled()?;
            (self.sink)(piece)?;
            self.checksums.add(piece);
        }
        Ok(())
    }

    /// Ends the file.
    pub fn finish(self) -> Result<()> {
        (self.sink)(&self.checksums.into_tail(self.part))
    }

    /// Visits every position of `pattern`, by depth. `records` has an entry for each block.
    pub fn search<R: BlockRecord>(
        &self,
        pattern: &Pattern,
        records: &mut [R],
        on_found: OnFound<'_>,
    ) -> Result<()> {
        self.runtime.check_cancelled()?;
        let shuffles = &Shuffles::new(&self.links, pattern);
        let mut states = vec![BlockState::default(); records.len()];

        let goal = pattern.locate(Position::CORE_GOAL);
        let (block, bit) = (goal.block as usize, pattern.bit_in_block(goal) as usize);
        let mut buffers = Buffers::new(shuffles.width);
        let positions = as_words(&mut buffers.candidates, shuffles.width);
        positions.as_flattened_mut()[bit / 8] = 1 << (bit % 8);
        let count = records[block].visit(positions, 0);
        states[block].add(count);
        on_found(&Found { depth: 0, block, count, positions });

        let even_blocks = INDEX.blocks.partition_point(|block| block.parity() == 0);
        for depth in 1u8.. {
            let (first_written, first_read) =
                if depth % 2 == 0 { (0, even_blocks) } else { (even_blocks, 0) };
            let (written_records, records) = split_by_parity(records, even_blocks, depth);
            let (written_states, states) = split_by_parity(&mut states, even_blocks, depth);
            let level =
                Level { build: self, shuffles, depth, first_read, records, states, on_found };
            level.run(first_written, written_records, written_states)?;
            if !written_states.iter().any(|state| state.has_grown) {
                break;
            }
        }
        Ok(())
    }
}

fn report(runtime: &Runtime, part: Part, thousandths: u64) {
    let task = &format!("building the {part} tables");
    runtime.emit(Event::Waiting { task, fraction: Some(thousandths as f64 / 1000.0) });
}

/// The items that have the parity of `depth`, and the others. The even ones come first.
fn split_by_parity<T>(items: &mut [T], evens: usize, depth: u8) -> (&mut [T], &[T]) {
    let (even, odd) = items.split_at_mut(evens);
    if depth.is_multiple_of(2) { (even, odd) } else { (odd, even) }
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    visited: u32,
    /// Whether its last level found anything. If not, it has nothing new for its neighbours.
    has_grown: bool,
}

impl BlockState {
    fn add(&mut self, count: u32) {
        self.visited += count;
        self.has_grown = count > 0;
    }
}

/// A thread's working space: three blocks.
struct Buffers {
    candidates: Vec<Lanes>,
    neighbour: Vec<Lanes>,
    gathered: Vec<Lanes>,
}

impl Buffers {
    fn new(width: usize) -> Self {
        let block = || vec![Lanes([0; 64]); width.div_ceil(4)];
        Self { candidates: block(), neighbour: block(), gathered: block() }
    }
}

#[inline(always)]
fn as_words(lanes: &mut [Lanes], width: usize) -> &mut [Word] {
    &mut bytemuck::cast_slice_mut(lanes)[..width]
}

/// The search for the positions of one depth.
struct Level<'a, 'b, R> {
    build: &'a Build<'b>,
    shuffles: &'a Shuffles,
    depth: u8,
    /// The blocks of the other parity, and the number of the first.
    records: &'a [R],
    states: &'a [BlockState],
    first_read: usize,
    on_found: OnFound<'a>,
}

impl<R: BlockRecord> Level<'_, '_, R> {
    /// Extends the blocks that are numbered from `first`.
    fn run(&self, first: usize, records: &mut [R], states: &mut [BlockState]) -> Result<()> {
        let (runtime, width) = (self.build.runtime, self.shuffles.width);
        let extend = |buffers: &mut _, (offset, (record, state)): (usize, (_, &mut BlockState))| {
            runtime.check_cancelled()?;
            let is_full = state.visited as usize == width * BITS_USED;
            state.add(if is_full { 0 } else { self.extend(first + offset, record, buffers) });
            Ok(())
        };
        let blocks = records.par_iter_mut().zip(states).enumerate().with_max_len(512);
        runtime.pool.install(|| blocks.try_for_each_init(|| Buffers::new(width), extend))
    }

    /// Visits the new positions of `block`, and counts them.
    // A function of its own, which profiles and `.ci/arm` can find by name.
    #[inline(never)]
    fn extend(&self, block: usize, record: &mut R, buffers: &mut Buffers) -> u32 {
        let count = dispatch!(self.build.runtime.kernel.level, simd => {
            if self.find_candidates(simd, block, buffers) {
                record.visit(as_words(&mut buffers.candidates, self.shuffles.width), self.depth)
            } else {
                0
            }
        });
        if count > 0 {
            let positions = as_words(&mut buffers.candidates, self.shuffles.width);
            (self.on_found)(&Found { depth: self.depth, block, count, positions });
            self.build.report_work(size_of_val(positions) as u64);
        }
        count
    }

    /// Marks the positions of `block` that are one move from a visited position. Returns false,
    /// and marks nothing, if none of them can be new.
    #[inline(always)]
    fn find_candidates<S: Simd>(&self, simd: S, block: usize, buffers: &mut Buffers) -> bool {
        let mut has_any = false;
        for link in &self.build.links.by_block[block] {
            let neighbour = link.block as usize - self.first_read;
            if !self.states[neighbour].has_grown {
                continue;
            }
            if !has_any {
                buffers.candidates.fill(Lanes([0; 64]));
                has_any = true;
            }
            let buffer = as_words(&mut buffers.neighbour, self.shuffles.width);
            let visited = self.records[neighbour].visited(buffer);
            self.shuffles.add(simd, link, visited, &mut buffers.gathered, &mut buffers.candidates);
        }
        has_any
    }
}

/// Zeroed memory for a table or its visited bits.
pub(super) fn allocate(bytes: usize) -> Result<MmapMut> {
    memory::zeroed(bytes)
        .map_err(|error| out_of_memory(&format!("get {} MiB to build a table", bytes >> 20), error))
}

/// Loads `words` in order, which is far quicker from main memory than a shuffle's order.
#[inline(always)]
pub(super) fn prefetched(words: &[Word]) -> &[Word] {
    words.iter().step_by(4).for_each(memory::prefetch);
    words
}

/// Narrows `candidates` to those that are not in `visited`, adds them to it, and counts them.
#[inline(always)]
pub(super) fn mark_visited(candidates: &mut [Word], visited: &mut [Word]) -> u32 {
    let candidates: &mut [u64] = bytemuck::cast_slice_mut(candidates);
    let mut count = 0;
    for (new, visited) in candidates.iter_mut().zip(bytemuck::cast_slice_mut::<_, u64>(visited)) {
        *new &= !*visited;
        *visited |= *new;
        count += u64::from(new.count_ones());
    }
    count as u32
}
