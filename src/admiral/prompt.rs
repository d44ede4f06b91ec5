//! Admiral in words, for a language model.

use super::{Admiral, Board};
use crate::puzzle::{Describe, Wording};

const EXAMPLE: &str = "1/21/202/3333/44444/555555";

const WORDING: Wording = Wording {
    rules: "Solve this sliding puzzle in the fewest moves. The triangle has six centred rows, \
            numbered 0 at the top to 5 at the bottom. A move swaps the 0 with a number that \
            touches it in the row above or the row below, never with one in its own row. The \
            puzzle is solved when every number is in the row of that number: the 0 at the top, \
            the two 1s below it, and so on down to the six 5s.",
    notation: "A move says where the 0 goes: UL (up and left), UR (up and right), \
               DL (down and left) or DR (down and right).",
    if_solved: "the puzzle is already solved",
    if_unsolvable: "it cannot be solved",
    example_board: EXAMPLE,
    example_solution: "UL UR",
};

/// For the one board that the usual example solves.
const MIRRORED: Wording =
    Wording { example_board: "1/12/202/3333/44444/555555", example_solution: "UR UL", ..WORDING };

impl Describe for Admiral {
    fn wording(&self, board: &[u8]) -> Wording<'_> {
        let is_example =
            Board::parse(board).is_ok_and(|board| board.written() == EXAMPLE.as_bytes());
        if is_example { MIRRORED } else { WORDING }
    }

    /// The text of the board's diagram, written directly since corpora have millions.
    fn describe(&self, board: &[u8], out: &mut Vec<u8>) {
        let Ok(board) = Board::parse(board) else { return };
        let mut ships = board.ships().into_iter();
        for row in 0..6 {
            out.resize(out.len() + 5 - row, b' ');
            for (column, ship) in ships.by_ref().take(row + 1).enumerate() {
                out.extend_from_slice(&[b'0' + ship, if column == row { b'\n' } else { b' ' }]);
            }
        }
    }
}
