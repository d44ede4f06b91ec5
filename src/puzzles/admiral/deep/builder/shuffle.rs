//! Moves the bits of a block to where a move takes their positions.
//!
//! A move reorders the ships that select the bit in the same way for every word. So it takes two
//! steps: gather each word from its source, then apply one permutation to the bits of all words.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

use super::links::{Link, Links};
use crate::admiral::deep::pattern::{BITS_USED, Pattern, Word};
use crate::platform::kernel::Lanes;

/// What each reordering does to the blocks of one table.
pub(super) struct Shuffles {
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
            return Self {
                words: WordShuffles::Whole(light),
                bits: shuffles(&links.permutations(&pattern.heavy)),
            };
        }
        let masks = |sources: &Vec<u16>| {
            let mut masks = vec![0u128; width * width];
            for (rank, source) in sources.iter().copied().map(usize::from).enumerate() {
                masks[rank / BITS_USED * width + source / BITS_USED] |=
                    (1u128 << (source % BITS_USED)).to_le();
            }
            masks
        };
        Self {
            words: WordShuffles::Mixed(light.iter().map(masks).collect()),
            bits: shuffles(&light),
        }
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
