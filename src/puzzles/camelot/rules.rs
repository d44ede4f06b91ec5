//! Which moves are legal, and where they lead.

use super::notation::{JUMPS, STEPS};
use super::{Board, Move, Piece, Position};
use crate::puzzles::IllegalMove;

impl Position {
    /// Every distinct legal move: the `K` moves, then the `N` moves, then the `KN` moves, each kind
    /// ordered by the square that it leaves and then the square that it reaches (A1, B1, ... A2).
    pub fn legal_moves(&self) -> impl Iterator<Item = Move> + use<> {
        let (size, king) = (self.size(), self.king());
        let mut free_knights = self.knights()[usize::from(self.is_mounted())..].to_vec();
        free_knights.sort_unstable();
        free_knights.dedup();

        let walker = (!self.is_mounted()).then_some((Piece::King, king, STEPS));
        let knights = free_knights.into_iter().map(|from| (Piece::Knight, from, JUMPS));
        let rider = self.knights().contains(&king).then_some((Piece::Mounted, king, JUMPS));
        let movers = walker.into_iter().chain(knights).chain(rider);
        let moves = movers.flat_map(|(piece, from, offsets)| {
            offsets.map(|offset| Move { piece, from, to: from.offset(offset) })
        });
        moves.filter(move |step| size.contains(step.to))
    }

    /// The position after one move.
    pub fn play(&self, step: Move) -> Result<Self, IllegalMove> {
        self.replay(&[step])
    }

    /// Plays `moves` by the rules and returns where the pieces end up.
    pub fn replay(&self, moves: &[Move]) -> Result<Self, IllegalMove> {
        let mut position = self.clone();
        play_all(moves, |step| position.apply(step))?;
        Ok(position)
    }

    /// Plays a move, or names the rule that it breaks and changes nothing.
    #[inline]
    pub(super) fn apply(&mut self, step: Move) -> Result<(), &'static str> {
        let mut carrier = self.is_mounted().then_some(0);
        self.board.play(step, &mut carrier)?;
        if !self.is_mounted()
            && let Some(knight) = carrier
        {
            self.mount(knight);
        }
        Ok(())
    }
}

impl Board {
    /// Plays `moves` by the rules and returns where the pieces end up. To go on from there with a
    /// king who has mounted, use a [`Position`].
    pub fn replay(&self, moves: &[Move]) -> Result<Self, IllegalMove> {
        let (mut board, mut carrier) = (self.clone(), None);
        play_all(moves, |step| board.play(step, &mut carrier))?;
        Ok(board)
    }

    /// Plays a move, or names the rule that it breaks and changes nothing. `carrier` is the index
    /// of the knight that the king has mounted, if any.
    #[inline]
    fn play(&mut self, step: Move, carrier: &mut Option<usize>) -> Result<(), &'static str> {
        let Move { piece, from, to } = step;
        let require = |holds: bool, reason| if holds { Ok(()) } else { Err(reason) };
        require(self.size.contains(from) && self.size.contains(to), "that is off the board")?;
        require(piece == Piece::Knight || from == self.king, "the king is not there")?;
        if piece == Piece::King {
            require(carrier.is_none(), "the king has mounted and cannot get off")?;
            require(from.king_distance(to) == 1, "a king moves one square")?;
            self.king = to;
            return Ok(());
        }

        require(to.is_jump_from(from), "that is not a knight's move")?;
        let is_free = |&index: &usize| self.knights[index] == from && Some(index) != *carrier;
        let mover = if piece == Piece::Mounted { *carrier } else { None };
        let Some(mover) = mover.or_else(|| (0..self.knights.len()).find(is_free)) else {
            let is_carrier = carrier.is_some() && from == self.king;
            require(!is_carrier, "that knight carries the king, so write KN")?;
            return Err("no knight is there");
        };
        self.knights[mover] = to;
        if piece == Piece::Mounted {
            *carrier = Some(mover);
            self.king = to;
        }
        Ok(())
    }
}

/// Hands each move to `play`, and numbers the first that it refuses.
fn play_all(
    moves: &[Move],
    mut play: impl FnMut(Move) -> Result<(), &'static str>,
) -> Result<(), IllegalMove> {
    (1..).zip(moves).try_for_each(|(number, &step)| {
        play(step).map_err(|reason| IllegalMove { number, text: step.to_string(), reason })
    })
}
