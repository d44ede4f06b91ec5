//! Deals distinct squares, in time that depends on the pieces and not on the size of the board.

use crate::puzzles::interface::Random;

pub(super) struct Deck {
    /// Between deals, each number is in its own place.
    numbers: Vec<u16>,
    dealt: Vec<u16>,
}

impl Deck {
    pub fn new(largest_area: usize) -> Self {
        Self { numbers: (0..largest_area as u16).collect(), dealt: vec![0; largest_area] }
    }

    /// The `count` numbers that [`Random::choose`] would bring to the front of `0..area`.
    #[inline(always)]
    pub fn deal(&mut self, random: &mut Random, area: usize, count: usize) -> &[u16] {
        let (numbers, dealt) = (&mut self.numbers[..area], &mut self.dealt[..count]);
        for (place, number) in dealt.iter_mut().enumerate() {
            let other = place + random.below(area - place);
            *number = numbers[other];
            numbers[other] = numbers[place];
        }
        // A place is first overwritten when its own number is dealt, so this restores them all.
        for &number in &*dealt {
            numbers[usize::from(number)] = number;
        }
        dealt
    }
}

#[test]
fn a_deal_is_a_partial_shuffle_of_a_fresh_deck() {
    use crate::puzzles::interface::BoardKind;
    let mut deck = Deck::new(40);
    for number in 0..2000 {
        let random = || Random::new(1, BoardKind::Unsolvable, number as u64);
        let area = 1 + number % 40;
        let count = 1 + number / 40 % area;
        let mut fresh: Vec<_> = (0..area as u16).collect();
        random().choose(&mut fresh, count);
        assert_eq!(deck.deal(&mut random(), area, count), &fresh[..count]);
    }
}
