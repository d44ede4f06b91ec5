//! Camelot in words, for a language model.

use super::picture::occupants;
use super::{Camelot, Position, Square};
use crate::puzzles::{Describe, Wording};

const WORDING: Wording = Wording {
    rules: "Bring all the pieces on this board to one square, of your choice, in the fewest \
            moves. A move moves one piece as in chess: the king one square in any direction, a \
            knight two squares one way and one square sideways. Any number of pieces may share a \
            square, and none blocks another. On a square with a knight, the king may mount it at \
            no cost; from then to the end the two move together as that knight, one move a jump.",
    notation: "Write K:A1-B1 for the king on foot, N:B1-C3 for a knight alone, and KN:B1-C3 for \
               a knight that carries the king; the first KN move mounts him.",
    if_solved: "the pieces are already on one square",
    if_unsolvable: "they can never meet",
    example_board: "5x5:A1B1D1E4",
    example_solution: "K:A1-B1 KN:B1-C3 N:D1-C3 N:E4-C3",
};

/// The squares that [`WORDING`] names. Its moves can solve only a board whose pieces are all there.
const NAMED_SQUARES: [&[u8; 2]; 5] = [b"A1", b"B1", b"C3", b"D1", b"E4"];

/// The same, turned so that it names none of those squares.
const TURNED: Wording = Wording {
    notation: "Write K:F6-E6 for the king on foot, N:E6-D4 for a knight alone, and KN:E6-D4 for \
               a knight that carries the king; the first KN move mounts him.",
    example_board: "6x6:F6E6C6B3",
    example_solution: "K:F6-E6 KN:E6-D4 N:C6-D4 N:B3-D4",
    ..WORDING
};

impl Describe for Camelot {
    fn wording(&self, text: &[u8]) -> Wording<'_> {
        let Ok(board) = self.parse(text) else { return WORDING };
        let is_named =
            |square: &Square| NAMED_SQUARES.contains(&&[b'A' + square.column, b'1' + square.row]);
        let may_be_solved = is_named(&board.king()) && board.knights().iter().all(is_named);
        if may_be_solved { TURNED } else { WORDING }
    }

    fn describe(&self, text: &[u8], out: &mut Vec<u8>) {
        let Ok(board) = self.parse(text) else { return };
        let (size, knights) = (board.size(), board.knights());
        let (mut one, mut other) = (itoa::Buffer::new(), itoa::Buffer::new());
        let (rows, columns) = (one.format(size.rows), other.format(size.columns));
        append(out, ["The board has ", rows, " rows and ", columns, " columns. "]);
        append(out, ["The king (K) is on "]);
        board.king().write(out);
        match knights.len() {
            0 => append(out, [". There are no knights"]),
            1 => append(out, [". There is one knight (N), on "]),
            count => append(out, [". There are ", one.format(count), " knights (N), on "]),
        }
        for (index, knight) in knights.iter().enumerate() {
            if index > 0 {
                append(out, [", "]);
            }
            knight.write(out);
        }
        if board.is_mounted() {
            append(out, [". The king has already mounted a knight on his square"]);
            append(out, [", so he moves only by KN"]);
        }
        append(out, [".\n\n"]);
        write_diagram(&board, out);
    }
}

fn append<const N: usize>(out: &mut Vec<u8>, texts: [&str; N]) {
    texts.into_iter().for_each(|text| out.extend_from_slice(text.as_bytes()));
}

/// The text of the board's diagram, written directly since corpora have millions.
fn write_diagram(board: &Position, out: &mut Vec<u8>) {
    const EMPTY_ROW: [[u8; 3]; 26] = [*b"  ."; 26];
    let (size, start) = (board.size(), out.len());
    for number in (1..=size.rows).rev() {
        let tens = if number < 10 { b' ' } else { b'0' + number / 10 };
        out.extend_from_slice(&[tens, b'0' + number % 10]);
        out.extend_from_slice(EMPTY_ROW[..size.columns()].as_flattened());
        out.push(b'\n');
    }
    let line_length = (out.len() - start) / size.rows();
    for square in board.board().pieces() {
        let (_, text) = occupants(board, square).expect("a piece stands there");
        let end = start + (size.rows() - 1 - square.row()) * line_length + 3 * square.column() + 5;
        out[end - text.len()..end].copy_from_slice(text.as_bytes());
    }
    out.extend_from_slice(b"  ");
    (0..size.columns).for_each(|column| out.extend_from_slice(&[b' ', b' ', b'A' + column]));
    out.push(b'\n');
}
