//! How a puzzle shows a board: as lines of text, and as SVG.

use std::fmt;

/// Every method takes a valid board, and moves that are legal on it.
pub trait Depict {
    /// The board after the first `played` moves of `solution`, with the last one marked. It may
    /// leave out parts of the board that the solution does not use.
    fn diagram(&self, board: &[u8], solution: &[&[u8]], played: usize) -> Diagram;

    /// The one panel that is drawn if there is no room for all the steps.
    fn overview(&self, board: &[u8], solution: &[&[u8]]) -> Diagram {
        self.diagram(board, solution, 0)
    }

    /// The lines that explain the steps, or the overview.
    fn legend(&self, _board: &[u8], _solution: &[&[u8]], _is_overview: bool) -> Vec<String> {
        Vec::new()
    }

    /// The board and its solution.
    fn svg(&self, board: &[u8], moves: &[&[u8]], title: &str) -> String;
}

/// What a part of a diagram shows, which decides its colour in a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ink {
    /// Labels and empty squares.
    Faint,
    /// The king or the flagship.
    Leader,
    /// Any other piece.
    Piece,
    /// A piece that is where it belongs.
    Home,
    /// A place that the last move has changed.
    Changed,
}

/// Lines of text, each made of pieces that have one ink.
#[derive(Default)]
pub struct Diagram(pub Vec<Vec<(Ink, String)>>);

impl fmt::Display for Diagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| {
            writeln!(f, "{}", line.iter().map(|(_, text)| &text[..]).collect::<String>())
        })
    }
}
