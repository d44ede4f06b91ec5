//! Camelot boards for people to look at.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::{Camelot, Move, Piece, Position, Size, Square};
use crate::puzzles::interface::{Depict, Diagram, Ink};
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
}

impl Game {
    fn new(camelot: &Camelot, board: &[u8], moves: &[&[u8]]) -> Self {
        let start = camelot.parse(board).expect("the board is valid");
        let moves: Vec<_> = moves.iter().flat_map(|word| Move::parse(word)).collect();
        let end = start.replay(&moves).expect("the moves are legal");
        Self { start, moves, end }
    }

    /// Where the king starts to ride.
    fn pickup(&self) -> Option<Square> {
        self.moves.iter().find(|step| step.piece == Piece::Mounted).map(|step| step.from)
    }

    fn gathering_square(&self) -> Option<Square> {
        self.end.is_solved().then(|| self.end.king())
    }

    /// The squares to draw. Of a large board, they reach one square past the pieces and routes.
    fn view(&self) -> View {
        let size = self.start.size();
        if size.rows.max(size.columns) <= LONGEST_WHOLE_SIDE {
            return View::whole(size);
        }
        let span = |coordinate: fn(Square) -> u8, length: u8| {
            let squares = self.start.board().pieces().chain(self.moves.iter().map(|step| step.to));
            let (first, last) = squares
                .map(coordinate)
                .fold((length, 0), |(first, last), at| (first.min(at), last.max(at)));
            first.saturating_sub(1)..=(last + 1).min(length - 1)
        };
        View {
            size,
            rows: span(|square| square.row, size.rows),
            columns: span(|square| square.column, size.columns),
        }
    }
}

/// A rectangle of a board's squares.
#[derive(PartialEq)]
struct View {
    /// The size of the whole board.
    size: Size,
    rows: RangeInclusive<u8>,
    columns: RangeInclusive<u8>,
}

impl View {
    fn whole(size: Size) -> Self {
        Self { size, rows: 0..=size.rows - 1, columns: 0..=size.columns - 1 }
    }

    /// The lower left square and the upper right one.
    fn corners(&self) -> [Square; 2] {
        [
            Square { row: *self.rows.start(), column: *self.columns.start() },
            Square { row: *self.rows.end(), column: *self.columns.end() },
        ]
    }

    fn squares(&self) -> impl Iterator<Item = Square> {
        let row = |row| self.columns.clone().map(move |column| Square { row, column });
        self.rows.clone().flat_map(row)
    }

    /// Says which squares these are, unless they are the whole board.
    fn caption(&self) -> Option<String> {
        let ([first, last], size) = (self.corners(), self.size);
        (*self != Self::whole(size))
            .then(|| format!("showing {first} to {last} of the {size} board"))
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
        let letters = self.columns.clone().map(|column| format!("{:>3}", letter(column)));
        lines.push(vec![(Ink::Faint, format!("  {}", letters.collect::<String>()))]);
        Diagram(lines)
    }
}

/// What stands on a square: `K`, `N` or `KN`; with several knights `3N` or `K3`, and from ten on
/// `+N` or `K+`.
pub(super) fn occupants(position: &Position, square: Square) -> Option<(Ink, String)> {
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

fn letter(column: u8) -> char {
    char::from(b'A' + column)
}

/// A square at the end of `game`, with `o` where the last move came from.
fn cell_after(game: &Game, square: Square) -> (Ink, String) {
    match occupants(&game.end, square) {
        Some(pieces) => pieces,
        None if game.moves.last().is_some_and(|step| step.from == square) => {
            (Ink::Changed, "o".into())
        }
        None => (Ink::Faint, ".".into()),
    }
}

impl Depict for Camelot {
    fn diagram(&self, board: &[u8], solution: &[&[u8]], played: usize) -> Diagram {
        let so_far = Game::new(self, board, &solution[..played]);
        Game::new(self, board, solution).view().diagram(|square| cell_after(&so_far, square))
    }

    /// The start, with the routes, the pickup and the gathering square marked.
    fn overview(&self, board: &[u8], solution: &[&[u8]]) -> Diagram {
        let game = Game::new(self, board, solution);
        let (pickup, gathering_square) = (game.pickup(), game.gathering_square());
        let visited: HashSet<_> = game.moves.iter().map(|step| step.to).collect();
        game.view().diagram(|square| {
            let empty = if visited.contains(&square) { "o" } else { "." };
            let pieces = occupants(&game.start, square);
            let marked = |ink, mark: &str| {
                (ink, format!("{mark}{}", pieces.as_ref().map_or("", |(_, text)| text)))
            };
            match Some(square) {
                here if here == gathering_square => marked(Ink::Home, "#"),
                here if here == pickup => marked(Ink::Changed, "*"),
                _ => pieces.unwrap_or((Ink::Faint, empty.into())),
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
        lines.extend(game.view().caption());
        lines
    }

    fn svg(&self, board: &[u8], moves: &[&[u8]], title: &str) -> String {
        let game = Game::new(self, board, moves);
        let mut picture = Picture::new(&game, title);
        picture.draw_squares(game.gathering_square());
        picture.draw_edges();
        picture.draw_moves(&game);
        picture.draw_pieces(&game.start);
        picture.draw_legend(game.end.is_solved());
        picture.svg.finish()
    }
}

/// A picture of a board, with a title above it and a legend below.
struct Picture {
    svg: Svg,
    view: View,
    width: f64,
    /// The left edge of the squares.
    left: f64,
    /// Their lower edge.
    bottom: f64,
}

impl Picture {
    const TOP: f64 = 44.0;
    const LINE_HEIGHT: f64 = 22.0;
    /// About the widest that a title's characters are on average.
    const TITLE_CHARACTER: f64 = 10.0;

    fn new(game: &Game, title: &str) -> Self {
        let view = game.view();
        let board_width = view.columns.len() as f64 * SQUARE;
        let title_width = title.chars().count() as f64 * Self::TITLE_CHARACTER;
        let width = (board_width + 64.0).max(title_width).max(416.0);
        let bottom = Self::TOP + view.rows.len() as f64 * SQUARE;
        let lines = if game.end.is_solved() { 3 } else { 1 } + u8::from(view.caption().is_some());
        let height = bottom + 36.0 + f64::from(lines) * Self::LINE_HEIGHT;
        let svg = Svg::new(width as usize, height as usize, title);
        Self { svg, view, width, left: (width - board_width) / 2.0, bottom }
    }

    fn centre(&self, square: Square) -> Point {
        let [first, _] = self.view.corners();
        let x = self.left + (f64::from(square.column - first.column) + 0.5) * SQUARE;
        let y = self.bottom - (f64::from(square.row - first.row) + 0.5) * SQUARE;
        (x, y)
    }

    /// The squares and their names.
    fn draw_squares(&mut self, gathering_square: Option<Square>) {
        let [first, _] = self.view.corners();
        for square in self.view.squares() {
            let (x, y) = self.centre(square);
            let fill = if Some(square) == gathering_square {
                GATHERING
            } else if (square.row + square.column) % 2 == 0 {
                DARK_SQUARE
            } else {
                LIGHT_SQUARE
            };
            self.svg.rectangle((x - SQUARE / 2.0, y - SQUARE / 2.0), (SQUARE, SQUARE), fill);
            if square.column == first.column {
                let number = (square.row + 1).to_string();
                self.svg.text((self.left - 14.0, y), 12.0, Svg::DARK, &number);
            }
            if square.row == first.row {
                let letter = letter(square.column).to_string();
                self.svg.text((x, self.bottom + 12.0), 12.0, Svg::DARK, &letter);
            }
        }
    }

    /// A line along each side where the board ends, since that changes how knights get about.
    fn draw_edges(&mut self) {
        let ([first, last], size) = (self.view.corners(), self.view.size);
        let (left, right, top, bottom) =
            (self.left, self.width - self.left, Self::TOP, self.bottom);
        let sides = [
            (first.column == 0, [(left, top), (left, bottom)]),
            (last.column == size.columns - 1, [(right, top), (right, bottom)]),
            (first.row == 0, [(left, bottom), (right, bottom)]),
            (last.row == size.rows - 1, [(left, top), (right, top)]),
        ];
        for (_, ends) in sides.iter().filter(|(is_edge, _)| *is_edge) {
            self.svg.line(ends, EDGE, 1.5);
        }
    }

    /// An arrow for each distinct move, and a ring where the king starts to ride. The king's
    /// arrows go on top, so that many knights do not hide them.
    fn draw_moves(&mut self, game: &Game) {
        let mut drawn = HashSet::new();
        let mut moves: Vec<_> = game.moves.iter().filter(|&step| drawn.insert(step)).collect();
        moves.sort_by_key(|step| step.piece != Piece::Knight);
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

    fn draw_pieces(&mut self, position: &Position) {
        for square in position.size().squares() {
            let Some((_, text)) = occupants(position, square) else { continue };
            let piece = match square == position.king() {
                true if position.is_mounted() => Piece::Mounted,
                true => Piece::King,
                false => Piece::Knight,
            };
            self.draw_piece(self.centre(square), 13.0, piece, &text);
        }
    }

    fn draw_piece(&mut self, centre: Point, radius: f64, piece: Piece, text: &str) {
        self.svg.circle(centre, radius, colour(piece), "white");
        self.svg.text(centre, radius, "white", text);
    }

    /// A line for the pieces, two for a solution's marks, and one if the board is cropped.
    fn draw_legend(&mut self, has_solution: bool) {
        let columns = [0.0, 112.0, 256.0].map(|indent| self.width / 2.0 - 176.0 + indent);
        let mut y = self.bottom + 40.0;
        let pieces = [(Piece::King, "K", "king"), (Piece::Knight, "N", "knight")];
        for (x, (piece, text, name)) in columns.into_iter().zip(pieces) {
            self.draw_piece((x + 11.0, y), 10.0, piece, text);
            self.svg.label((x + 29.0, y), name);
        }
        if has_solution {
            y += Self::LINE_HEIGHT;
            let arrows = [
                (Piece::King, "king walks"),
                (Piece::Knight, "knight jumps"),
                (Piece::Mounted, "king rides"),
            ];
            for (x, (piece, name)) in columns.into_iter().zip(arrows) {
                self.draw_arrow((x, y), (x + 28.0, y), 6.0, colour(piece));
                self.svg.label((x + 29.0, y), name);
            }
            y += Self::LINE_HEIGHT;
            self.svg.circle((columns[0] + 11.0, y), 7.0, "none", PICKUP);
            self.svg.label((columns[0] + 29.0, y), "pickup");
            self.svg.rectangle((columns[1] + 3.0, y - 8.0), (16.0, 16.0), GATHERING);
            self.svg.label((columns[1] + 29.0, y), "gathering square");
        }
        if let Some(caption) = self.view.caption() {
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
