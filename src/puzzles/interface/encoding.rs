//! Boards as arrays of numbers, and moves as numbered actions, for neural networks.

use super::Position;

/// How one puzzle's positions and moves are numbered.
pub(crate) trait Encoding: Send + Sync {
    /// The shape of one position's array.
    fn shape(&self) -> Vec<usize>;

    /// No cell is larger than this, or negative.
    fn max_cell(&self) -> i16;

    /// Fills the zeroed `cells` with `board`, or says why that is no board of this shape.
    fn encode(&self, board: &[u8], cells: &mut [i16]) -> Result<(), String>;

    /// Appends the board that `cells` hold, or says why they hold none.
    fn decode(&self, cells: &[i16], board: &mut Vec<u8>) -> Result<(), String>;

    fn action_count(&self) -> usize;

    /// The move that each action stands for.
    fn action_names(&self) -> Vec<String>;

    /// For each action that is legal on the board in `cells`, overwrites that action's copy of the
    /// board in `children` and sets its flags. It fails as [`Self::decode`] does.
    fn expand(
        &self,
        cells: &[i16],
        children: &mut [i16],
        legal: &mut [bool],
        solved: &mut [bool],
    ) -> Result<(), String>;

    /// The action of a move in the notation.
    fn action(&self, word: &[u8]) -> Option<usize>;

    /// Sets the entries of `mask` for the actions that are legal on `board`.
    fn mark_legal(&self, board: &[u8], mask: &mut [bool]);

    /// Appends the position after `action`, and returns whether it was legal. If it was not, the
    /// position stays as it is.
    fn play(&self, board: &[u8], action: usize, next: &mut Vec<u8>) -> bool;
}

/// [`Encoding::play`] for any kind of position. `action_of` numbers the moves.
#[inline]
pub(crate) fn play_action<P: Position>(
    mut position: P,
    action: usize,
    action_of: impl Fn(P::Move) -> usize,
    next: &mut Vec<u8>,
) -> bool {
    let step = position.legal_moves().find(|step| action_of(step.clone()) == action);
    let is_legal = step.is_some_and(|step| position.play(step).is_ok());
    position.write(next);
    is_legal
}
