//! A sequence of moves that needs no allocation.

use super::Move;
use super::grid::Direction;

const MOVES_PER_WORD: u8 = 32;

/// The text of every four moves, each followed by a space. The last four bytes are padding.
static TEXT_OF_FOUR: [[u8; 16]; 256] = {
    let mut texts = [[b' '; 16]; 256];
    let mut index = 0;
    while index < 4 * texts.len() {
        let (moves, place) = (index / 4, index % 4);
        let name = Move::ALL[moves >> (2 * place) & 3].name().as_bytes();
        texts[moves][3 * place] = name[0];
        texts[moves][3 * place + 1] = name[1];
        index += 1;
    }
    texts
};

/// Up to 96 moves, two bits each, the first lowest. No board needs more than 75.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Path {
    words: [u64; 3],
    len: u8,
}

impl Path {
    /// A path of up to 32 moves, given as two bits each, the first lowest.
    #[inline(always)]
    pub fn short(moves: u64, len: u8) -> Self {
        Self { words: [moves, 0, 0], len }
    }

    #[inline(always)]
    pub fn len(&self) -> u8 {
        self.len
    }

    #[inline(always)]
    pub fn push(&mut self, direction: Direction) {
        let (word, shift) = self.end();
        self.words[word] |= u64::from(direction) << shift;
        self.len += 1;
    }

    /// Appends `count` moves, given as two bits each, the first lowest.
    #[inline(always)]
    pub fn append(&mut self, moves: u64, count: u8) {
        let (word, shift) = self.end();
        let shifted = u128::from(moves) << shift;
        self.words[word] |= shifted as u64;
        if let Some(next_word) = self.words.get_mut(word + 1) {
            *next_word |= (shifted >> 64) as u64;
        }
        self.len += count;
    }

    /// The word and the bit at which the next move goes.
    #[inline(always)]
    fn end(&self) -> (usize, u8) {
        (usize::from(self.len / MOVES_PER_WORD), self.len % MOVES_PER_WORD * 2)
    }

    #[inline(always)]
    pub fn directions(&self) -> impl Iterator<Item = Direction> {
        (0..self.len).map(|index| {
            let word = self.words[usize::from(index / MOVES_PER_WORD)];
            (word >> (index % MOVES_PER_WORD * 2)) as Direction & 3
        })
    }

    pub fn moves(&self) -> impl Iterator<Item = Move> {
        self.directions().map(|direction| Move::ALL[usize::from(direction)])
    }

    /// Appends the moves with spaces between them. It writes a whole word of moves at a time and
    /// then drops the excess, so that the length costs no mispredicted branch.
    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>) {
        const WORD_TEXT: usize = 3 * MOVES_PER_WORD as usize;
        let start = out.len();
        let word_count = usize::from(self.len / MOVES_PER_WORD) + 1;
        for (index, word) in self.words.iter().take(word_count).enumerate() {
            let offset = start + index * WORD_TEXT;
            out.truncate(offset);
            out.extend_from_slice(&[0; WORD_TEXT + 4]);
            let text = &mut out[offset..offset + WORD_TEXT + 4];
            for (group, moves) in word.to_le_bytes().into_iter().enumerate() {
                text[12 * group..][..16].copy_from_slice(&TEXT_OF_FOUR[usize::from(moves)]);
            }
        }
        out.truncate(start + (3 * usize::from(self.len)).saturating_sub(1));
    }
}

impl FromIterator<Direction> for Path {
    fn from_iter<I: IntoIterator<Item = Direction>>(directions: I) -> Self {
        let mut path = Self::default();
        directions.into_iter().for_each(|direction| path.push(direction));
        path
    }
}

#[test]
fn a_path_of_any_length_is_joined_and_written() {
    let mut rng = fastrand::Rng::with_seed(1);
    for length in 0..=76usize {
        let directions: Vec<_> = (0..length).map(|_| rng.u8(..4)).collect();
        let (head, tail) = directions.split_at(length.saturating_sub(20));
        let mut path: Path = head.iter().copied().collect();
        let tail_bits = tail.iter().rev().fold(0, |bits, &step| bits << 2 | u64::from(step));
        path.append(tail_bits, tail.len() as u8);
        assert_eq!(Vec::from_iter(path.directions()), directions);

        let mut text = b"before:".to_vec();
        path.write(&mut text);
        let names: Vec<_> = path.moves().map(Move::name).collect();
        assert_eq!(String::from_utf8(text).unwrap(), format!("before:{}", names.join(" ")));
    }
}
