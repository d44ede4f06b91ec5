//! What a move does to a whole block.
//!
//! A move takes every position of a block to one other block, and reorders the light ships and the
//! heavy ships of all of them in the same way.
//!
//! So moving the bits of a block takes two steps: gather each word from its source, then apply one
//! permutation to the bits of all words.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::index::{Axis, BITS_USED, Block, INDEX, Order, Pattern, Word};
use crate::platform::kernel::Lanes;
use crate::puzzles::admiral::{CORE_CELLS, NEIGHBOURS, grid};

/// For each place in a new order, the place in the old order that its ship comes from.
type Reordering = [u8; 9];

/// A move out of a block.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The block that the move leads to.
    pub block: u32,
    /// The number of the light ships' reordering.
    pub light: u16,
    /// The number of the heavy ships' reordering.
    pub heavy: u16,
}

pub(super) struct Links {
    pub by_block: Vec<SmallVec<[Link; 4]>>,
    reorderings: Vec<Reordering>,
}

impl Links {
    /// The number of the reordering that changes nothing.
    const UNCHANGED: u16 = 0;

    pub fn new() -> Self {
        let mut reorderings = vec![std::array::from_fn(|place| place as u8)];
        let mut numbers = HashMap::from_iter([(reorderings[0], Self::UNCHANGED)]);
        let mut number = |reordering| {
            *numbers.entry(reordering).or_insert_with(|| {
                reorderings.push(reordering);
                reorderings.len() as u16 - 1
            })
        };
        let links_of = |&block: &Block| {
            let neighbours = NEIGHBOURS[usize::from(block.flagship)].into_iter();
            let targets = neighbours.filter(|&cell| usize::from(cell) < CORE_CELLS);
            let link = |target| {
                let (to, light, heavy) = move_flagship(block, target);
                Link { block: INDEX.number(to), light: number(light), heavy: number(heavy) }
            };
            targets.map(link).collect()
        };
        let by_block = INDEX.blocks.iter().map(links_of).collect();
        Self { by_block, reorderings }
    }

    /// For each reordering, the rank that each of the axis's orders comes to.
    fn permutations(&self, axis: &Axis) -> Vec<Vec<u16>> {
        let permutation = |reordering: &Reordering| {
            let reordered = |order: &Order| reordering.map(|place| order[usize::from(place)]);
            axis.orders.iter().map(|order| axis.rank[&reordered(order)]).collect()
        };
        self.reorderings.iter().map(permutation).collect()
    }
}

/// The stored block that moving the flagship to `target` leads to, and the reorderings of the
/// light and the heavy ships.
fn move_flagship(from: Block, target: u8) -> (Block, Reordering, Reordering) {
    // Label each ship with its place in the order of its kind, and see where the labels end up.
    let mut labels = [0; CORE_CELLS];
    for (cell, place) in from.light_cells().zip(0..).chain(from.heavy_cells().zip(0..)) {
        labels[cell] = place;
    }
    labels.swap(from.flagship.into(), target.into());
    let moved_light = from.lights >> target & 1;
    let lights = from.lights ^ moved_light << target ^ moved_light << from.flagship;
    let mut to = Block { flagship: target, lights };
    if !to.is_stored() {
        to = to.mirrored();
        labels = std::array::from_fn(|cell| labels[usize::from(grid::mirror_cell(cell as u8))]);
    }
    (to, labels_in(to.light_cells(), &labels), labels_in(to.heavy_cells(), &labels))
}

fn labels_in(mut cells: impl Iterator<Item = usize>, labels: &[u8; CORE_CELLS]) -> Reordering {
    std::array::from_fn(|_| labels[cells.next().expect("there are nine ships of each kind")])
}

/// What each reordering does to the blocks of one table.
pub(super) struct Shuffles {
    /// The number of words in a block.
    pub width: usize,
    words: WordShuffles,
    bits: Vec<BitShuffle>,
}

/// For each reordering, where the words of a block come from.
enum WordShuffles {
    /// For each word, the word that it comes from.
    Whole(Vec<Vec<u16>>),
    /// For each word, the bits that it takes from every word. The light ships select both here, and
    /// where the 3s are decides how the others are reordered.
    Mixed(Vec<Vec<u128>>),
}

impl Shuffles {
    pub fn new(links: &Links, pattern: &Pattern) -> Self {
        let (light, width) = (links.permutations(&pattern.light), pattern.words_per_block);
        let shuffles =
            |all: &[Vec<u16>]| all.iter().map(|sources| BitShuffle::new(sources)).collect();
        if pattern.heavy.orders.len() == BITS_USED {
            let bits = shuffles(&links.permutations(&pattern.heavy));
            return Self { width, bits, words: WordShuffles::Whole(light) };
        }
        let masks = |sources: &Vec<u16>| {
            let mut masks = vec![0u128; width * width];
            for (rank, source) in sources.iter().copied().map(usize::from).enumerate() {
                masks[rank / BITS_USED * width + source / BITS_USED] |=
                    (1u128 << (source % BITS_USED)).to_le();
            }
            masks
        };
        let words = WordShuffles::Mixed(light.iter().map(masks).collect());
        Self { width, bits: shuffles(&light), words }
    }

    /// Sets in `union` the positions from which `link` leads to a position that is set in `words`.
    #[inline(always)]
    pub fn add<S: Simd>(
        &self,
        simd: S,
        link: &Link,
        words: &[Word],
        buffer: &mut [Lanes],
        union: &mut [Lanes],
    ) {
        let (light, heavy) = (usize::from(link.light), usize::from(link.heavy));
        let words: &[u128] = bytemuck::cast_slice(words);
        let gathered = bytemuck::cast_slice_mut::<_, u128>(buffer).iter_mut();
        let bit_reordering = match &self.words {
            WordShuffles::Whole(sources) => {
                let permuted = sources[light].iter().map(|&source| words[usize::from(source)]);
                if heavy == usize::from(Links::UNCHANGED) {
                    let union = bytemuck::cast_slice_mut::<_, u128>(union).iter_mut();
                    return union.zip(permuted).for_each(|(union, word)| *union |= word);
                }
                gathered.zip(permuted).for_each(|(gathered, word)| *gathered = word);
                heavy
            }
            WordShuffles::Mixed(masks) => {
                for (gathered, masks) in gathered.zip(masks[light].chunks_exact(words.len())) {
                    *gathered =
                        words.iter().zip(masks).fold(0, |bits, (word, mask)| bits | word & mask);
                }
                light
            }
        };
        self.bits[bit_reordering].add(simd, buffer, union);
    }
}

/// Permutes the bits of 128-bit words, four words at a time. Each of eight passes fetches one bit
/// of every byte: a byte shuffle brings the byte that holds it, and a mask picks it out.
struct BitShuffle {
    bytes: [Word; 8],
    masks: [Word; 8],
}

impl BitShuffle {
    /// Bit `i` of the result is the bit that rank `sources[i]` selects. The bits beyond are zero.
    fn new(sources: &[u16]) -> Self {
        let (mut bytes, mut masks) = ([[0; 16]; 8], [[0; 16]; 8]);
        for (bit, &source) in sources[..BITS_USED].iter().enumerate() {
            let source = source % BITS_USED as u16;
            (bytes[bit % 8][bit / 8], masks[bit % 8][bit / 8]) =
                ((source / 8) as u8, 1 << (source % 8));
        }
        Self { bytes, masks }
    }

    /// Sets the shuffled bits of `words` in `union`.
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, words: &[Lanes], union: &mut [Lanes]) {
        let mut passes = [[u8x64::splat(simd, 0); 2]; 8];
        for (pass, [bytes, masks]) in passes.iter_mut().enumerate() {
            *bytes = u8x64::block_splat(u8x16::load_array_ref(simd, &self.bytes[pass]));
            *masks = u8x64::block_splat(u8x16::load_array_ref(simd, &self.masks[pass]));
        }
        for (words, union) in words.iter().zip(union) {
            let (words, mut shuffled) = (words.load(simd), u8x64::splat(simd, 0));
            for &[bytes, masks] in passes.iter().rev() {
                shuffled =
                    shuffled + shuffled + (words.swizzle_dyn_within_blocks(bytes) & masks).min(1);
            }
            (union.load(simd) | shuffled).store_array(&mut union.0);
        }
    }
}
