//! `muster show`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use console::{Alignment, Style, Term, measure_text_width, pad_str, style};

use super::engine::PuzzleName;
use super::{Engine, Finish, extra_output, print};
use crate::admiral::Tier;
use crate::camelot::Size;
use crate::platform::text::words;
use crate::puzzle::outcome::Outcome;
use crate::puzzle::picture::{Diagram, Ink};
use crate::puzzle::{Likeness, MoveLimit, Puzzle, Query};

/// More steps than fit in about so many characters are listed instead of drawn.
const MOST_DRAWN: usize = 12_000;

/// Draw a board with its answer and its solution, step by step
#[derive(clap::Args)]
#[command(after_help = "Examples:
  muster show D4A3A8H1H8
  muster show 1/20/212/3333/44444/555555 --svg steps.svg")]
pub struct Arguments {
    /// A Camelot or an Admiral board; it may have spaces
    #[arg(required = true)]
    board: Vec<String>,

    /// Draw it as a self-contained SVG file instead
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// The size of a Camelot board that gives none
    #[arg(long, value_name = "ROWSxCOLS", default_value = "8x8")]
    size: Size,

    /// Tables for Admiral past 20 moves [default: the best in the cache, else small]
    #[arg(long, value_name = "TIER")]
    tables: Option<Tier>,
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let board = arguments.board.join(" ").into_bytes();
    let puzzle = |name| engine.puzzle(name, arguments.size, arguments.tables);
    let recognised = PuzzleName::ALL
        .into_iter()
        .map(puzzle)
        .find(|puzzle| puzzle.likeness(&board) > Likeness::None);
    let puzzle = recognised.unwrap_or_else(|| puzzle(PuzzleName::guess(&board)));
    if let Some(fault) = puzzle.check(&board) {
        let error = crate::Error::input(fault.reason);
        bail!(fault.hint.into_iter().fold(error, crate::Error::with_cure));
    }
    let svg_file = extra_output(&arguments.svg)?;

    let query = Query { solutions: true, ..Query::moves(MoveLimit::None) };
    let answers = engine.watch(|| puzzle.solve(&[&board], query))?;
    let solution = answers.solutions.get(0);
    let moves: Vec<_> = words(solution, b"").collect();
    let answer = match answers.outcomes[0] {
        Some(Outcome::Solved(1)) => "1 move".into(),
        Some(Outcome::Solved(moves)) => format!("{moves} moves"),
        _ => "unsolvable".into(),
    };
    let title = format!("{}: {answer}", crate::platform::text::excerpt(&board));

    match svg_file {
        Some(file) => {
            file.save(puzzle.svg(&board, &moves, &title).as_bytes()).map(|()| Finish::Clean)
        }
        None => {
            let solution = if moves.is_empty() {
                String::new()
            } else {
                format!("{}\n", String::from_utf8_lossy(solution))
            };
            print(
                format!("{}\n{solution}{}", style(title).bold(), steps(&*puzzle, &board, &moves))
                    .as_bytes(),
            )
        }
    }
}

/// The board after every move, as many across as the terminal takes.
fn steps(puzzle: &dyn Puzzle, board: &[u8], moves: &[&[u8]]) -> String {
    let is_short = puzzle.diagram(board, &[]).to_string().len() * moves.len() <= MOST_DRAWN;
    let panel = |count: usize| {
        let caption = moves[..count]
            .last()
            .map_or("start".into(), |step| format!("{count}. {}", String::from_utf8_lossy(step)));
        std::iter::once(caption)
            .chain(coloured(puzzle.diagram(board, &moves[..count])))
            .collect::<Vec<_>>()
    };
    let panels: Vec<_> = (0..=moves.len())
        .filter(|&count| is_short || count == 0 || count == moves.len())
        .map(panel)
        .collect();
    let width = panels.iter().flatten().map(|line| measure_text_width(line)).max().unwrap_or(0) + 4;
    let across =
        (Term::stdout().size_checked().map_or(100, |(_, columns)| usize::from(columns) + 4)
            / width)
            .max(1);
    let mut text = String::new();
    for shelf in panels.chunks(across) {
        text.push('\n');
        for line in 0..shelf[0].len() {
            let joined: String = shelf
                .iter()
                .map(|panel| pad_str(&panel[line], width, Alignment::Left, None))
                .collect();
            text.extend([joined.trim_end(), "\n"]);
        }
    }
    text
}

fn coloured(diagram: Diagram) -> impl Iterator<Item = String> {
    let paint = |(ink, text): (Ink, String)| {
        let style = match ink {
            Ink::Faint => Style::new().dim(),
            Ink::Leader => Style::new().red().bold(),
            Ink::Piece => Style::new().bold(),
            Ink::Home => Style::new().green(),
            Ink::Changed => Style::new().yellow().bold(),
        };
        style.apply_to(text).to_string()
    };
    diagram.0.into_iter().map(move |line| line.into_iter().map(paint).collect())
}
