//! `muster show`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use console::{Style, Term};
use itertools::Itertools;

use super::engine::{Engine, Finish, file};
use crate::admiral::Tier;
use crate::camelot::Size;
use crate::contest::reader::read_boards;
use crate::puzzles::Ink;
use crate::report::svg::Svg;
use crate::report::{counted, wrap};
use crate::runtime::options::BriefHelp;
use crate::storage::{Output, ensure_distinct, shown, unless_standard};
use crate::{Drawing, Error, Judge, Result, ShowOptions};

/// Draw a board with its answer and its solution, step by step
#[derive(clap::Args)]
#[command(brief = "Draw a board and its solution")]
#[command(after_help = "Examples:
  muster show D4A3A8H1H8
  muster show 1/20/212/3333/44444/555555 --svg steps.svg
  muster show --judge usaco tests/07.in")]
pub struct Arguments {
    /// A Camelot or an Admiral board; it may have spaces. With --judge, a test's file
    #[arg(required = true)]
    #[arg(brief = "A board, or with --judge a test's file")]
    board: Vec<PathBuf>,

    /// Draw the boards of a contest test in this format
    #[arg(long, value_name = "FORMAT", ignore_case = true, conflicts_with = "size")]
    #[arg(brief = "Read a test of poj1178, usaco or hdu6171")]
    judge: Option<Judge>,

    /// Draw only this board of the test, counting from 1
    #[arg(long, value_name = "N", requires = "judge")]
    case: Option<NonZeroUsize>,

    /// Draw it as a self-contained SVG file instead
    #[arg(long, value_name = "FILE")]
    #[arg(brief = "Draw it as an SVG file instead")]
    svg: Option<PathBuf>,

    /// The size of a Camelot board that gives none
    #[arg(long, value_name = "ROWSxCOLS", default_value = "8x8")]
    #[arg(brief = "The size of Camelot boards [default: 8x8]")]
    size: Size,

    /// Tables for Admiral past 20 moves [default: the best in the cache, else small]
    #[arg(long, value_name = "TIER")]
    tables: Option<Tier>,
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let mut options = ShowOptions { solution: true, ..ShowOptions::default() };
    options.boards.size = Some(arguments.size);
    options.boards.tables = arguments.tables;
    let boards = arguments.boards(engine)?;
    // Opened first, so that a bad path fails before any tables are built.
    let svg_file = engine.optional_output(&arguments.svg)?;
    let draw = |board: &String| engine.watch(|| crate::show(&engine.context, board, &options));
    if let Some(file) = svg_file {
        let pictures = boards.iter().map(|board| Ok(draw(board)?.svg()));
        file.save(Svg::stack(pictures.collect::<Result<_>>()?).as_bytes())?;
        return Ok(Finish::Clean);
    }
    let terminal_width = Term::stdout().size_checked().map(|(_, columns)| columns.into());
    let mut stdout = Output::create(&engine.context.runtime, None)?.into_main();
    for (index, board) in boards.iter().enumerate() {
        let gap = if index == 0 { "" } else { "\n" };
        stdout.write(format!("{gap}{}", text(&draw(board)?, terminal_width)).as_bytes())?;
    }
    stdout.finish().map(|()| Finish::Clean)
}

impl Arguments {
    /// The boards to draw, of which there is at least one.
    fn boards(&self, engine: &Engine) -> Result<Vec<String>> {
        let Some(format) = self.judge else {
            return Ok(vec![self.board.iter().map(|word| word.display()).join(" ")]);
        };
        let [path] = &self.board[..] else {
            return Err(Error::options("--judge takes one file").with_cure("draw each in turn"));
        };
        let input = unless_standard(path);
        if self.svg.is_some() {
            ensure_distinct(&[input], &[file(&self.svg)])?;
        }
        let boards = read_boards(&engine.context, format, input)?;
        let wanted = self.case.map_or(0..boards.len(), |case| case.get() - 1..case.get());
        if wanted.start >= boards.len() {
            let (name, count) = (shown(path), counted(boards.len(), "board"));
            let cause = format!("{name} has {count}, so it has no case {}", wanted.start + 1);
            return Err(Error::input(cause));
        }
        Ok(wanted.map(|index| String::from_utf8_lossy(boards.get(index)).into()).collect())
    }
}

/// In a terminal the solution is wrapped between its moves. For a script it stays on one line.
fn text(drawing: &Drawing, terminal_width: Option<usize>) -> String {
    let mut lines = vec![paint(Ink::Piece, &drawing.title)];
    match (drawing.solution(), terminal_width) {
        (Some(moves), Some(width)) => lines.extend(wrap(&moves.split(' ').collect_vec(), width)),
        (solution, _) => lines.extend(solution.map(String::from)),
    }
    lines.push(drawing.diagrams(terminal_width.unwrap_or(Drawing::DEFAULT_WIDTH), &paint));
    lines.join("\n")
}

fn paint(ink: Ink, text: &str) -> String {
    let style = match ink {
        Ink::Faint => Style::new().dim(),
        Ink::Leader => Style::new().red().bold(),
        Ink::Piece => Style::new().bold(),
        Ink::Home => Style::new().green(),
        Ink::Changed => Style::new().yellow().bold(),
    };
    style.apply_to(text).to_string()
}
