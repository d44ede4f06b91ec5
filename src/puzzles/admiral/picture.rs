//! Admiral boards for people to look at, and in words for a language model.

use itertools::izip;

use super::{Admiral, Board, Move};
use crate::puzzles::{Depict, Describe, Diagram, Ink, Wording};
use crate::report::svg::Svg;

/// The fill of each ship. They darken down the rows, so a solved board is a smooth gradient.
const SHIP_COLOURS: [&str; 6] = ["#c2410c", "#fdf1b8", "#c5e8b0", "#7fcdbb", "#3a9bc4", "#24509a"];

/// The row, column and ship of each cell after `moves`, and whether the last of them changed it.
fn cells(board: &[u8], moves: &[&[u8]]) -> impl Iterator<Item = (u8, u8, u8, bool)> + use<> {
    let board = Board::parse(board).expect("the board is valid");
    let moves: Vec<_> = moves.iter().flat_map(|word| Move::parse(word)).collect();
    let [before, after] = [moves.len().saturating_sub(1), moves.len()]
        .map(|count| board.replay(&moves[..count]).expect("the moves are legal").ships());
    let places = (0..6).flat_map(|row| (0..=row).map(move |column| (row, column)));
    izip!(places, before, after).map(|((row, column), old, ship)| (row, column, ship, ship != old))
}

impl Depict for Admiral {
    fn diagram(&self, board: &[u8], moves: &[&[u8]], played: usize) -> Diagram {
        let mut lines: Vec<_> = (0..6).map(|row| vec![(Ink::Faint, " ".repeat(5 - row))]).collect();
        for (row, column, ship, changed) in cells(board, &moves[..played]) {
            let ink = match ship {
                0 => Ink::Leader,
                _ if changed => Ink::Changed,
                _ if ship == row => Ink::Home,
                _ => Ink::Piece,
            };
            let text = if column == 0 { ship.to_string() } else { format!(" {ship}") };
            lines[usize::from(row)].push((ink, text));
        }
        Diagram(lines)
    }

    fn svg(&self, board: &[u8], moves: &[&[u8]], title: &str) -> String {
        const PANEL: (usize, usize) = (160, 166);
        let panels = moves.len() + 1;
        let across = panels.min(if panels <= 16 { 4 } else { 8 });
        let width = (across * PANEL.0).max(400);
        let margin = (width - across * PANEL.0) / 2;
        let mut svg = Svg::new(width, 44 + panels.div_ceil(across) * PANEL.1, title);
        for panel in 0..panels {
            let x = (margin + panel % across * PANEL.0 + PANEL.0 / 2) as f64;
            let y = (56 + panel / across * PANEL.1) as f64;
            for (row, column, ship, changed) in cells(board, &moves[..panel]) {
                let (row, column) = (f64::from(row), f64::from(column));
                let centre = (x + 24.0 * (column - row / 2.0), y + 21.0 * row);
                let outline = if changed { Svg::DARK } else { "none" };
                let text_colour = if (1..=3).contains(&ship) { Svg::DARK } else { "white" };
                svg.circle(centre, 10.5, SHIP_COLOURS[usize::from(ship)], outline);
                svg.text(centre, 12.0, text_colour, &ship.to_string());
            }
            let caption = moves[..panel].last().map_or("start".into(), |step| {
                format!("{panel}. {}", String::from_utf8_lossy(step))
            });
            svg.text((x, y + 131.0), 13.0, Svg::DARK, &caption);
        }
        svg.finish()
    }
}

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
