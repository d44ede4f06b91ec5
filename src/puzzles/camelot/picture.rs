//! Camelot boards for people to look at, and in words for a language model.

use std::collections::HashSet;
use std::ops::Range;

use itertools::{Itertools, izip};

use super::{Camelot, Move, Piece, Position, Square};
use crate::puzzles::{Depict, Describe, Diagram, Ink, Wording};
use crate::report::svg::{Point, Svg};

/// The side of a square, in pixels.
const SQUARE: f64 = 44.0;
const DARK_SQUARE: &str = "#ddd5c3";
const LIGHT_SQUARE: &str = "#f5f1e6";
const EDGE: &str = "#6b6455";
const GATHERING: &str = "#8fd3a0";
const PICKUP: &str = "#8e3bbf";
/// A board with more rows or columns than this is cropped.
const LONGEST_WHOLE_SIDE: u8 = 10;

fn colour(piece: Piece) -> &'static str {
    match piece {
        Piece::King => "#c2410c",
        Piece::Knight => "#1d5fbf",
        Piece::Mounted => PICKUP,
    }
}

/// A sequence of moves, with the positions before and after it.
struct Game {
    start: Position,
    moves: Vec<Move>,
    end: Position,
    /// The squares to draw. Of a large board, they reach one square past the pieces and routes.
    rows: Range<u8>,
    columns: Range<u8>,
}

impl Game {
    fn new(camelot: &Camelot, board: &[u8], moves: &[&[u8]]) -> Self {
        let start = camelot.parse(board).expect("the board is valid");
        let moves: Vec<_> = moves.iter().flat_map(|word| Move::parse(word)).collect();
        let end = start.replay(&moves).expect("the moves are legal");
        let size = start.size();
        let is_large = size.rows.max(size.columns) > LONGEST_WHOLE_SIDE;
        let span = |coordinate: fn(Square) -> u8, length: u8| {
            let used = start.board().pieces().chain(moves.iter().map(|step| step.to));
            match used.map(coordinate).minmax().into_option() {
                Some((first, last)) if is_large => first.saturating_sub(1)..length.min(last + 2),
                _ => 0..length,
            }
        };
        let (rows, columns) = (span(|at| at.row, size.rows), span(|at| at.column, size.columns));
        Self { start, moves, end, rows, columns }
    }

    /// Where the king starts to ride.
    fn pickup(&self) -> Option<Square> {
        self.moves.iter().find(|step| step.piece == Piece::Mounted).map(|step| step.from)
    }

    fn gathers_on(&self, square: Square) -> bool {
        square == self.end.king() && self.end.is_solved()
    }

    /// Says which squares are drawn, unless they are the whole board.
    fn caption(&self) -> Option<String> {
        let (rows, columns, size) = (&self.rows, &self.columns, self.start.size());
        let first = Square { row: rows.start, column: columns.start };
        let last = Square { row: rows.end - 1, column: columns.end - 1 };
        let is_cropped = rows.len() * columns.len() < size.area();
        is_cropped.then(|| format!("showing {first} to {last} of the {size} board"))
    }

    /// Lays out a cell of up to three characters for each square, with the coordinates.
    fn diagram(&self, cell: impl Fn(Square) -> (Ink, String)) -> Diagram {
        let mut lines = Vec::new();
        for row in self.rows.clone().rev() {
            let cells = self.columns.clone().map(|column| cell(Square { row, column }));
            let mut line = vec![(Ink::Faint, format!("{:>2}", row + 1))];
            line.extend(cells.map(|(ink, text)| (ink, format!("{text:>3}"))));
            lines.push(line);
        }
        let letters = self.columns.clone().map(letter).join("  ");
        lines.push(vec![(Ink::Faint, format!("    {letters}"))]);
        Diagram(lines)
    }
}

/// What stands on a square: `K`, `N` or `KN`; with several knights `3N` or `K3`, and from ten on
/// `+N` or `K+`.
fn occupants(position: &Position, square: Square) -> Option<(Ink, String)> {
    let knights = position.knights().iter().filter(|&&knight| knight == square).count();
    let count = char::from_digit(knights as u32, 10).unwrap_or('+');
    Some(match (position.king() == square, knights) {
        (false, 0) => return None,
        (false, 1) => (Ink::Piece, "N".into()),
        (false, _) => (Ink::Piece, format!("{count}N")),
        (true, 0) => (Ink::Leader, "K".into()),
        (true, 1) => (Ink::Leader, "KN".into()),
        (true, _) if position.is_solved() => (Ink::Home, format!("K{count}")),
        (true, _) => (Ink::Leader, format!("K{count}")),
    })
}

fn letter(column: u8) -> String {
    char::from(b'A' + column).into()
}

/// A square without pieces, which may be marked with `o`.
fn empty(is_marked: bool, ink: Ink) -> (Ink, String) {
    if is_marked { (ink, "o".into()) } else { (Ink::Faint, ".".into()) }
}

impl Depict for Camelot {
    fn diagram(&self, board: &[u8], solution: &[&[u8]], played: usize) -> Diagram {
        let game = Game::new(self, board, solution);
        let position = game.start.replay(&game.moves[..played]).expect("the moves are legal");
        let just_left = game.moves[..played].last().map(|step| step.from);
        game.diagram(|square| {
            occupants(&position, square).unwrap_or(empty(just_left == Some(square), Ink::Changed))
        })
    }

    /// The start, with the routes, the pickup and the gathering square marked.
    fn overview(&self, board: &[u8], solution: &[&[u8]]) -> Diagram {
        let game = Game::new(self, board, solution);
        let pickup = game.pickup();
        let visited: HashSet<_> = game.moves.iter().map(|step| step.to).collect();
        game.diagram(|square| {
            let pieces = occupants(&game.start, square);
            let text = pieces.as_ref().map_or("", |(_, text)| text);
            if game.gathers_on(square) {
                (Ink::Home, format!("#{text}"))
            } else if pickup == Some(square) {
                (Ink::Changed, format!("*{text}"))
            } else {
                pieces.unwrap_or(empty(visited.contains(&square), Ink::Faint))
            }
        })
    }

    fn legend(&self, board: &[u8], solution: &[&[u8]], is_overview: bool) -> Vec<String> {
        let game = Game::new(self, board, solution);
        let mut lines = Vec::new();
        if !game.moves.is_empty() {
            lines.push(String::from(if is_overview {
                "K king, N knight, o on a route, * pickup, # gathering square"
            } else {
                "K king, N knight, 2N two knights, K2 the king with two, o the square just left"
            }));
            let pickup = game.pickup().map_or("no pickup".into(), |at| format!("pickup on {at}"));
            lines.push(format!("{pickup}, gathering square {}", game.end.king()));
        }
        lines.extend(game.caption());
        lines
    }

    fn svg(&self, board: &[u8], moves: &[&[u8]], title: &str) -> String {
        let game = Game::new(self, board, moves);
        let mut picture = Picture::new(&game, title);
        picture.draw_squares();
        picture.draw_edges();
        picture.draw_moves();
        picture.draw_pieces();
        picture.draw_legend();
        picture.svg.finish()
    }
}

/// A picture of a board, with a title above it and a legend below.
struct Picture<'a> {
    svg: Svg,
    game: &'a Game,
    width: f64,
    /// The left edge of the squares.
    left: f64,
    /// Their lower edge.
    bottom: f64,
}

impl<'a> Picture<'a> {
    const TOP: f64 = 44.0;
    const LINE_HEIGHT: f64 = 22.0;
    /// About the widest that a title's characters are on average.
    const TITLE_CHARACTER: f64 = 10.0;

    fn new(game: &'a Game, title: &str) -> Self {
        let board_width = game.columns.len() as f64 * SQUARE;
        let title_width = title.chars().count() as f64 * Self::TITLE_CHARACTER;
        let width = (board_width + 64.0).max(title_width).max(416.0);
        let bottom = Self::TOP + game.rows.len() as f64 * SQUARE;
        let lines = if game.end.is_solved() { 3 } else { 1 } + u8::from(game.caption().is_some());
        let height = bottom + 36.0 + f64::from(lines) * Self::LINE_HEIGHT;
        let svg = Svg::new(width as usize, height as usize, title);
        Self { svg, game, width, left: (width - board_width) / 2.0, bottom }
    }

    fn centre(&self, square: Square) -> Point {
        let x = self.left + (f64::from(square.column - self.game.columns.start) + 0.5) * SQUARE;
        let y = self.bottom - (f64::from(square.row - self.game.rows.start) + 0.5) * SQUARE;
        (x, y)
    }

    /// The squares and their names.
    fn draw_squares(&mut self) {
        let Game { rows, columns, .. } = self.game;
        for (row, column) in rows.clone().cartesian_product(columns.clone()) {
            let (x, y) = self.centre(Square { row, column });
            let plain = if (row + column) % 2 == 0 { DARK_SQUARE } else { LIGHT_SQUARE };
            let fill = if self.game.gathers_on(Square { row, column }) { GATHERING } else { plain };
            self.svg.rectangle((x - SQUARE / 2.0, y - SQUARE / 2.0), (SQUARE, SQUARE), fill);
            if column == columns.start {
                self.svg.text((self.left - 14.0, y), 12.0, Svg::DARK, &(row + 1).to_string());
            }
            if row == rows.start {
                self.svg.text((x, self.bottom + 12.0), 12.0, Svg::DARK, &letter(column));
            }
        }
    }

    /// A line along each side where the board ends, since that changes how knights get about.
    fn draw_edges(&mut self) {
        let Game { start, rows, columns, .. } = self.game;
        let Self { left, bottom, .. } = *self;
        let (right, top) = (self.width - left, Self::TOP);
        let sides = [
            (columns.start == 0, [(left, top), (left, bottom)]),
            (columns.end == start.size().columns, [(right, top), (right, bottom)]),
            (rows.start == 0, [(left, bottom), (right, bottom)]),
            (rows.end == start.size().rows, [(left, top), (right, top)]),
        ];
        for (_, ends) in sides.iter().filter(|(is_edge, _)| *is_edge) {
            self.svg.line(ends, EDGE, 1.5);
        }
    }

    /// An arrow for each distinct move, and a ring where the king starts to ride. The king's
    /// arrows go on top, so that many knights do not hide them.
    fn draw_moves(&mut self) {
        let game = self.game;
        let moves = game.moves.iter().unique().sorted_by_key(|step| step.piece != Piece::Knight);
        let occupied: HashSet<_> = game.start.board().pieces().collect();
        for step in moves {
            // An arrow stops at the rim of a piece, which would hide its head.
            let gap = if occupied.contains(&step.to) { 16.0 } else { 6.0 };
            self.draw_arrow(self.centre(step.from), self.centre(step.to), gap, colour(step.piece));
        }
        if let Some(pickup) = game.pickup() {
            self.svg.circle(self.centre(pickup), 18.0, "none", PICKUP);
        }
    }

    fn draw_pieces(&mut self) {
        let start = &self.game.start;
        let king = if start.is_mounted() { Piece::Mounted } else { Piece::King };
        for square in start.size().squares() {
            let Some((_, text)) = occupants(start, square) else { continue };
            let piece = if square == start.king() { king } else { Piece::Knight };
            self.draw_piece(self.centre(square), 13.0, piece, &text);
        }
    }

    fn draw_piece(&mut self, centre: Point, radius: f64, piece: Piece, text: &str) {
        self.svg.circle(centre, radius, colour(piece), "white");
        self.svg.text(centre, radius, "white", text);
    }

    /// A line for the pieces, two for a solution's marks, and one if the board is cropped.
    fn draw_legend(&mut self) {
        let columns = [0.0, 112.0, 256.0].map(|indent| self.width / 2.0 - 176.0 + indent);
        let mut y = self.bottom + 40.0;
        let pieces = [(Piece::King, "K", "king"), (Piece::Knight, "N", "knight")];
        for (x, (piece, text, name)) in columns.into_iter().zip(pieces) {
            self.draw_piece((x + 11.0, y), 10.0, piece, text);
            self.svg.label((x + 29.0, y), name);
        }
        if self.game.end.is_solved() {
            y += Self::LINE_HEIGHT;
            let pieces = [Piece::King, Piece::Knight, Piece::Mounted];
            let names = ["king walks", "knight jumps", "king rides"];
            for (x, piece, name) in izip!(columns, pieces, names) {
                self.draw_arrow((x, y), (x + 28.0, y), 6.0, colour(piece));
                self.svg.label((x + 29.0, y), name);
            }
            y += Self::LINE_HEIGHT;
            self.svg.circle((columns[0] + 11.0, y), 7.0, "none", PICKUP);
            self.svg.label((columns[0] + 29.0, y), "pickup");
            self.svg.rectangle((columns[1] + 3.0, y - 8.0), (16.0, 16.0), GATHERING);
            self.svg.label((columns[1] + 29.0, y), "gathering square");
        }
        if let Some(caption) = self.game.caption() {
            self.svg.text((self.width / 2.0, y + Self::LINE_HEIGHT), 12.0, EDGE, &caption);
        }
    }

    /// An arrow that ends `gap` pixels short of `to`.
    fn draw_arrow(&mut self, from: Point, to: Point, gap: f64, colour: &str) {
        let length = (to.0 - from.0).hypot(to.1 - from.1);
        let (x, y) = ((to.0 - from.0) / length, (to.1 - from.1) / length);
        // A point that lies `back` pixels before the end, and `side` pixels off the shaft.
        let near_end =
            |back: f64, side: f64| (to.0 - back * x - side * y, to.1 - back * y + side * x);
        let tip = near_end(gap, 0.0);
        self.svg.line(&[from, tip], colour, 2.5);
        self.svg.line(&[near_end(gap + 8.0, 4.5), tip, near_end(gap + 8.0, -4.5)], colour, 2.5);
    }
}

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
