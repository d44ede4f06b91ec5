//! Every first move of an optimal solution on the 8x8 board.
//!
//! A move changes the cost of gathering on any square by at most one, so it is optimal exactly if it
//! lowers the cost of an optimal square. Tables say which moves do so, with a bit for each direction
//! and a lane for each gathering square. A piece's best moves are the union over the optimal lanes.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::text::{index, mirror_for, name, split_packed};
use super::{SIZE, StandardTables};
use crate::platform::kernel::set_bits;
use crate::puzzles::camelot::{JUMPS, Move, Piece, Position, STEPS};

/// A number for each of up to eight moves, on one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Words([i64; 8]);

/// For a knight and then for the king, and each set of directions: what to add to a word such as
/// `N:B1-B1 `, read as a little-endian number, to make it the move in each of those directions.
static DISPLACEMENTS: [[Words; 256]; 2] = {
    let mut table = [[Words([0; 8]); 256]; 2];
    let mut index = 0;
    while index < 2 * 256 * 8 {
        let (piece, directions, direction) = (index / 2048, index / 8 % 256, index % 8);
        let (rows, columns) = [JUMPS, STEPS][piece][direction];
        if directions >> direction & 1 == 1 {
            let place = (directions % (1 << direction)).count_ones() as usize;
            table[piece][directions].0[place] = ((columns as i64) << 40) + ((rows as i64) << 48);
        }
        index += 1;
    }
    table
};

/// For a knight and then for the king, what a set of directions becomes in a mirror: in none, in
/// that of the columns, in that of the rows, and in both.
static MIRRORED: [[[u8; 256]; 4]; 2] = {
    let mut mirrored = [[[0; 256]; 4]; 2];
    let mut index = 0;
    while index < 2 * 4 * 8 * 8 {
        let (piece, mirror, one, other) = (index / 256, index / 64 % 4, index / 8 % 8, index % 8);
        let ((rows, columns), image) = ([JUMPS, STEPS][piece][one], [JUMPS, STEPS][piece][other]);
        let is_image =
            image.0 == [rows, -rows][mirror / 2] && image.1 == [columns, -columns][mirror % 2];
        let mut directions = 0;
        while is_image && directions < 256 {
            mirrored[piece][mirror][directions] |= (directions as u8 >> one & 1) << other;
            directions += 1;
        }
        index += 1;
    }
    mirrored
};

/// The bits that any lane has.
#[inline(always)]
fn union<S: Simd>(lanes: u8x64<S>) -> usize {
    let words: [u64; 8] = bytemuck::cast(*lanes.as_array());
    let word = words.into_iter().fold(0, |all, word| all | word);
    let half = word | word >> 32;
    let quarter = half | half >> 16;
    usize::from((quarter | quarter >> 8) as u8)
}

/// Appends a piece's moves from the square `from` in these directions, each with a space after it.
#[inline(always)]
fn write_moves(piece: Piece, from: usize, directions: u8, out: &mut Vec<u8>) {
    let (is_king, count) = (usize::from(piece == Piece::King), directions.count_ones() as usize);
    let [letter, digit] = name(from as u8);
    let stay = i64::from_le_bytes([b"NK"[is_king], b':', letter, digit, b'-', letter, digit, b' ']);
    let words =
        DISPLACEMENTS[is_king][usize::from(directions)].0.map(|to| (stay + to).to_le_bytes());
    if piece == Piece::Mounted {
        for word in &words[..count] {
            out.push(b'K');
            out.extend_from_slice(word);
        }
    } else {
        // Writing all eight and keeping some is quicker than a loop of unpredictable length.
        let end = out.len() + count * size_of_val(&stay);
        out.extend_from_slice(words.as_flattened());
        out.truncate(end);
    }
}

impl StandardTables {
    /// Appends the best moves and returns the fewest moves, unless the kernel declines.
    #[inline(always)]
    pub fn best_moves<S: Simd>(
        &self,
        simd: S,
        position: &Position,
        best: &mut Vec<Move>,
    ) -> Option<u32> {
        let knights = position.knights().iter().map(|&knight| SIZE.index(knight));
        let append = |piece, from, directions: u8| {
            let from = SIZE.square(from);
            let offsets = if piece == Piece::King { STEPS } else { JUMPS };
            let step = |direction: usize| Move { piece, from, to: from.offset(offsets[direction]) };
            best.extend(set_bits(directions.into()).map(step));
        };
        let king = SIZE.index(position.king());
        self.visit_best_moves(simd, king, knights, position.is_mounted(), append)
    }

    /// The same from packed text such as `D4A3A8` or `D2+D2C3` to text, with a space after each
    /// move. It declines any other spelling.
    #[inline(always)]
    pub fn write_best_moves_packed<S: Simd>(
        &self,
        simd: S,
        text: &[u8],
        out: &mut Vec<u8>,
    ) -> Option<u32> {
        let (king, knights, is_mounted) = split_packed(text)?;
        self.visit_best_moves(
            simd,
            index(king),
            knights.iter().map(index),
            is_mounted,
            #[inline(always)]
            |piece, from, directions| write_moves(piece, from, directions, out),
        )
    }

    /// Calls `visit` for each piece that can move, in the order of [`Position::legal_moves`], with
    /// its square and a bit for each best direction. Returns the fewest moves, unless it declines.
    #[inline(always)]
    fn visit_best_moves<S: Simd>(
        &self,
        simd: S,
        king: usize,
        knights: impl Iterator<Item = usize> + Clone,
        is_mounted: bool,
        mut visit: impl FnMut(Piece, usize, u8),
    ) -> Option<u32> {
        // As in `least`, the king is mirrored into one quarter, so that the tables stay in the cache.
        let mirror = mirror_for(king);
        let [real_jumps, real_steps] =
            MIRRORED.each_ref().map(|by_mirror| &by_mirror[mirror >> 2 & 3]);
        let by_knight = self.surcharges(king ^ mirror);
        let fetches =
            self.fetches[king ^ mirror].get_or_init(|| self.tabulate_fetches(king ^ mirror));
        let none = u8x64::splat(simd, 0);
        let (mut sums, mut occupied, mut free_knights) = (none, 0_u64, 0_u64);
        let [mut lowest, mut second_lowest] = [u8x64::splat(simd, u8::MAX); 2];
        for (index, knight) in knights.clone().enumerate() {
            sums = sums.saturating_add(self.jumps[knight ^ mirror].load(simd));
            let surcharges = by_knight[knight ^ mirror].load(simd);
            second_lowest = second_lowest.min(lowest.max(surcharges));
            lowest = lowest.min(surcharges);
            occupied |= 1 << knight;
            free_knights |= u64::from((index > 0) | !is_mounted) << knight;
        }
        let totals = sums.saturating_add(lowest);
        let moves = totals.reduce_min();
        if moves == u8::MAX {
            return None;
        }
        let is_optimal = totals.simd_eq(moves);

        // A king on a knight's square has no surcharge, so no step of a mounted king is found here.
        let mut steps = none;
        for knight in knights.map(|knight| knight ^ mirror) {
            let can_fetch = by_knight[knight].load(simd).simd_eq(lowest);
            steps |= can_fetch.select(fetches.steps[knight].load(simd), none);
        }
        visit(Piece::King, king, real_steps[union(is_optimal.select(steps, none))]);

        let has_two_fetchers = second_lowest.simd_eq(lowest);
        for from in set_bits(free_knights) {
            let knight = from ^ mirror;
            // A knight may head straight for the target if another can fetch the king.
            let straight = self.closer_jumps[knight].load(simd);
            let as_fetcher =
                fetches.jumps[knight].load(simd) | has_two_fetchers.select(straight, none);
            let jumps = by_knight[knight].load(simd).simd_eq(lowest).select(as_fetcher, straight);
            visit(Piece::Knight, from, real_jumps[union(is_optimal.select(jumps, none))]);
        }
        if occupied >> king & 1 == 1 {
            let jumps = self.closer_jumps[king ^ mirror].load(simd);
            visit(Piece::Mounted, king, real_jumps[union(is_optimal.select(jumps, none))]);
        }
        Some(moves.into())
    }
}
