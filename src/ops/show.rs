//! `show`: one board drawn as text or as SVG, alone or with its solution.

use std::fmt;
use std::sync::Arc;

use crate::context::Context;
use crate::platform::text::{decode, excerpt, words};
use crate::puzzles::{BoardOptions, BulkPuzzle, Diagram, Ink, MoveLimit, Outcome, Query};
use crate::report::counted;
use crate::runtime::{Error, Result};

/// If the diagrams of all steps would take more characters than this, only an overview is drawn.
const MAX_DIAGRAM_TEXT: usize = 12_000;

/// The same goes for diagrams that are wider than this, since two do not fit side by side in a
/// terminal of 80 columns.
const MAX_STEP_WIDTH: usize = (80 - GAP) / 2;

/// The spaces between two diagrams that stand side by side.
const GAP: usize = 4;

/// What [`show`] draws.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShowOptions {
    /// The puzzle, the default size and the tables.
    pub boards: BoardOptions,
    /// Solves the board, with no move limit, and draws the solution too.
    pub solution: bool,
}

/// A board that is ready to be drawn. It displays as text, and [`Drawing::svg`] gives a picture.
#[derive(Clone)]
pub struct Drawing {
    puzzle: Arc<dyn BulkPuzzle>,
    board: Vec<u8>,
    /// The board, and its answer if that was asked for.
    pub(crate) title: String,
    /// `None` if the solution was not asked for; empty if there are no moves.
    solution: Option<String>,
}

/// Draws a board. It fails if the board is invalid.
///
/// ```
/// use muster::{Context, ShowOptions};
///
/// let drawing = muster::show(&Context::new(), "2x3:A1C1A2", &ShowOptions::default())?;
/// assert_eq!(drawing.to_string(), "2x3:A1C1A2\n\n 2  N  .  .\n 1  K  .  N\n    A  B  C\n");
/// assert!(drawing.svg().starts_with("<svg"));
/// # Ok::<(), muster::Error>(())
/// ```
pub fn show(context: &Context, board: &str, options: &ShowOptions) -> Result<Drawing> {
    let board = board.as_bytes();
    context.check_choice(options.boards.puzzle)?;
    let puzzles = context.puzzles(&options.boards);
    let puzzle = puzzles.get(puzzles.choose(&[board]));
    if let Some(invalid) = puzzle.check(board) {
        return Err(invalid.hint.into_iter().fold(Error::input(invalid.reason), Error::with_cure));
    }
    let mut drawing =
        Drawing { puzzle, board: board.into(), title: excerpt(board), solution: None };
    if options.solution {
        let query = Query { solutions: true, ..Query::moves(MoveLimit::None) };
        let answers = drawing.puzzle.solve(&[board], query)?;
        drawing.title += &match answers.outcomes[0] {
            Some(Outcome::Solved(moves)) => format!(": {}", counted(moves, "move")),
            _ => ": unsolvable".into(),
        };
        drawing.solution = Some(decode(answers.solutions.get(0)).into());
    }
    Ok(drawing)
}

impl Drawing {
    /// The width of the text when no terminal says otherwise.
    pub(crate) const DEFAULT_WIDTH: usize = 96;

    /// A self-contained SVG document.
    pub fn svg(&self) -> String {
        self.puzzle.for_board(&self.board).svg(&self.board, &self.moves(), &self.title)
    }

    /// The moves of the solution, if there are any.
    pub(crate) fn solution(&self) -> Option<&str> {
        self.solution.as_deref().filter(|moves| !moves.is_empty())
    }

    /// The panels and their legend, for lines of `width` characters, with each part passed through
    /// `paint`.
    pub(crate) fn diagrams(&self, width: usize, paint: &dyn Fn(Ink, &str) -> String) -> String {
        let (board, moves) = (&self.board, self.moves());
        let puzzle = self.puzzle.for_board(board);
        let start = puzzle.diagram(board, &moves, 0).to_string();
        let is_narrow = start.lines().all(|line| line.chars().count() <= MAX_STEP_WIDTH);
        let has_room = is_narrow && start.len() * moves.len() <= MAX_DIAGRAM_TEXT;
        let is_overview = !moves.is_empty() && !has_room;
        // The board at the start or after a move, below its caption if it has one.
        let panel = |played: usize| {
            let caption = match moves[..played].last() {
                Some(step) => Some(format!("{played}. {}", decode(step))),
                None => self.solution.is_some().then(|| "start".into()),
            };
            let Diagram(lines) = if is_overview {
                puzzle.overview(board, &moves)
            } else {
                puzzle.diagram(board, &moves, played)
            };
            let caption = caption.iter().map(|text| (text.clone(), text.chars().count()));
            Vec::from_iter(caption.chain(lines.iter().map(|line| paint_line(line, paint))))
        };
        let last = if is_overview { 0 } else { moves.len() };
        let panels: Vec<_> = (0..=last).map(panel).collect();

        let mut text = String::new();
        let panel_width = GAP + panels.iter().flatten().map(|&(_, width)| width).max().unwrap_or(0);
        for side_by_side in panels.chunks(((width + GAP) / panel_width).max(1)) {
            text.push('\n');
            for row in 0..side_by_side.iter().map(Vec::len).max().unwrap_or(0) {
                let blank = Default::default();
                let lines = side_by_side.iter().map(|panel| panel.get(row).unwrap_or(&blank));
                let padded =
                    lines.map(|(line, width)| line.clone() + &" ".repeat(panel_width - width));
                text.extend([padded.collect::<String>().trim_end(), "\n"]);
            }
        }
        let legend = puzzle.legend(board, &moves, is_overview);
        if !legend.is_empty() {
            text.extend(["\n", &legend.join("\n"), "\n"]);
        }
        text
    }

    fn moves(&self) -> Vec<&[u8]> {
        words(self.solution.as_deref().unwrap_or_default().as_bytes(), b"").collect()
    }
}

/// A line that may hold colour codes, and the width that it takes on the screen.
fn paint_line(parts: &[(Ink, String)], paint: &dyn Fn(Ink, &str) -> String) -> (String, usize) {
    let width = parts.iter().map(|(_, text)| text.chars().count()).sum();
    (parts.iter().map(|(ink, text)| paint(*ink, text)).collect(), width)
}

impl fmt::Display for Drawing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.title)?;
        self.solution().iter().try_for_each(|solution| writeln!(f, "{solution}"))?;
        f.write_str(&self.diagrams(Self::DEFAULT_WIDTH, &|_, text| text.into()))
    }
}

impl fmt::Debug for Drawing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Drawing").field("title", &self.title).finish_non_exhaustive()
    }
}
