//! Camelot boards for people to look at.

use super::{Board, Camelot, Move, Piece, Square};
use crate::puzzle::picture::{Depict, Diagram, Ink, Svg};

const SQUARE: f64 = 44.0;
const GATHERING: &str = "#8fd3a0";
const PICKUP: &str = "#8e3bbf";

fn colour(piece: Piece) -> &'static str {
    match piece {
        Piece::King => "#c2410c",
        Piece::Knight => "#1d5fbf",
        Piece::Mounted => PICKUP,
    }
}

impl Camelot {
    /// The board before and after `moves`.
    fn played(&self, board: &[u8], moves: &[&[u8]]) -> (Board, Vec<Move>, Board) {
        let start = Board::parse(board, self.size).expect("the board is valid");
        let moves: Vec<_> = moves.iter().flat_map(|word| Move::parse(word)).collect();
        let end = start.replay(&moves).expect("the moves are legal");
        (start, moves, end)
    }
}

/// What stands on a square: `K`, `N`, `KN`, or with several knights `3N` or `K3`; `+` is many.
fn occupants(board: &Board, square: Square) -> Option<(Ink, String)> {
    let knights = board.knights.iter().filter(|&&knight| knight == square).count();
    let count = char::from_digit(knights as u32, 10).unwrap_or('+');
    Some(match (board.king == square, knights) {
        (false, 0) => return None,
        (false, 1) => (Ink::Piece, "N".into()),
        (false, _) => (Ink::Piece, format!("{count}N")),
        (true, 0) => (Ink::Leader, "K".into()),
        (true, 1) => (Ink::Leader, "KN".into()),
        (true, _) => (if board.is_solved() { Ink::Home } else { Ink::Leader }, format!("K{count}")),
    })
}

fn arrow(svg: &mut Svg, from: (f64, f64), to: (f64, f64), colour: &str) {
    let length = (to.0 - from.0).hypot(to.1 - from.1);
    let (x, y) = ((to.0 - from.0) / length, (to.1 - from.1) / length);
    let short_of_end =
        |back: f64, side: f64| (to.0 - back * x - side * y, to.1 - back * y + side * x);
    svg.line(&[from, short_of_end(6.0, 0.0)], colour, 2.5);
    svg.line(
        &[short_of_end(14.0, 4.5), short_of_end(6.0, 0.0), short_of_end(14.0, -4.5)],
        colour,
        2.5,
    );
}

impl Depict for Camelot {
    fn diagram(&self, board: &[u8], moves: &[&[u8]]) -> Diagram {
        let (_, moves, board) = self.played(board, moves);
        let line = |row: u8| {
            let squares = (0..board.size.columns).map(|column| {
                let square = Square { row, column };
                let vacated = moves.last().is_some_and(|step| step.from == square);
                let empty =
                    if vacated { (Ink::Changed, "o".into()) } else { (Ink::Faint, ".".into()) };
                let (ink, text) = occupants(&board, square).unwrap_or(empty);
                (ink, format!("{text:>3}"))
            });
            std::iter::once((Ink::Faint, format!("{:>2}", row + 1))).chain(squares).collect()
        };
        let letters: String = (0..board.size.columns)
            .map(|column| format!("{:>3}", char::from(b'A' + column)))
            .collect();
        Diagram(
            (0..board.size.rows)
                .rev()
                .map(line)
                .chain([vec![(Ink::Faint, format!("  {letters}"))]])
                .collect(),
        )
    }

    fn svg(&self, board: &[u8], moves: &[&[u8]], title: &str) -> String {
        let (start, moves, end) = self.played(board, moves);
        let (rows, columns) = (f64::from(start.size.rows), f64::from(start.size.columns));
        let width = (columns * SQUARE + 64.0).max(416.0);
        let (left, bottom) = ((width - columns * SQUARE) / 2.0, 44.0 + rows * SQUARE);
        let centre = |square: Square| {
            (
                left + (f64::from(square.column) + 0.5) * SQUARE,
                bottom - (f64::from(square.row) + 0.5) * SQUARE,
            )
        };
        let mut svg = Svg::new(width as usize, bottom as usize + 80, title);

        for square in start.size.squares() {
            let (x, y) = centre(square);
            let shade = if (square.row + square.column) % 2 == 0 { "#ddd5c3" } else { "#f5f1e6" };
            let fill = if end.is_solved() && square == end.king { GATHERING } else { shade };
            svg.rectangle((x - SQUARE / 2.0, y - SQUARE / 2.0), (SQUARE, SQUARE), fill);
            if square.column == 0 {
                svg.text((left - 14.0, y), 12.0, Svg::DARK, &(square.row + 1).to_string());
            }
            if square.row == 0 {
                svg.text(
                    (x, bottom + 12.0),
                    12.0,
                    Svg::DARK,
                    &char::from(b'A' + square.column).to_string(),
                );
            }
        }
        let mut drawn = std::collections::HashSet::new();
        for step in moves.iter().filter(|&step| drawn.insert(step)) {
            arrow(&mut svg, centre(step.from), centre(step.to), colour(step.piece));
        }
        if let Some(first_ride) = moves.iter().find(|step| step.piece == Piece::Mounted) {
            svg.circle(centre(first_ride.from), 18.0, "none", PICKUP);
        }
        for square in start.size.squares() {
            if let Some((ink, text)) = occupants(&start, square) {
                svg.circle(
                    centre(square),
                    13.0,
                    colour(if ink == Ink::Piece { Piece::Knight } else { Piece::King }),
                    "white",
                );
                svg.text(centre(square), 13.0, "white", &text);
            }
        }

        let key = |column: u8, row: f64| {
            (width / 2.0 - 176.0 + 118.0 * f64::from(column), bottom + 40.0 + 22.0 * row)
        };
        for (column, (piece, name)) in (0..).zip([
            (Piece::King, "king walks"),
            (Piece::Knight, "knight jumps"),
            (Piece::Mounted, "king rides"),
        ]) {
            let (x, y) = key(column, 0.0);
            arrow(&mut svg, (x, y), (x + 28.0, y), colour(piece));
            svg.label((x + 29.0, y), name);
        }
        let [(pickup, y), (gathering, _)] = [key(0, 1.0), key(1, 1.0)];
        svg.circle((pickup + 11.0, y), 7.0, "none", PICKUP);
        svg.label((pickup + 29.0, y), "pickup");
        svg.rectangle((gathering + 3.0, y - 8.0), (16.0, 16.0), GATHERING);
        svg.label((gathering + 29.0, y), "gathering square");
        svg.finish()
    }
}
