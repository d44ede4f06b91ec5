//! A user's puzzle as the engine sees it: chunks of boards as text.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;

use super::checks::{self, Moves};
use super::{MAX_DISTANCE, Puzzle};
use crate::platform::text::{excerpt, printable, trim};
use crate::puzzles::{
    Answers, BoardKind, BulkPuzzle, CountRange, Depict, Describe, Diagram, Ink, InvalidBoard,
    Likeness, MoveLimit, NO_LIMIT, Outcome, ParseMoveError, Query, Random, Replay, Rules, Sampler,
    SinglePuzzle, Wording,
};
use crate::report::svg::Svg;
use crate::runtime::{Error, ErrorKind, Result, Runtime};

/// The boards that are solved at the start, for the examples in prompts.
const EXAMPLE_BOARDS: u64 = 2;
/// The most moves in such an example.
const EXAMPLE_MOVES: usize = 3;
/// The random boards whose shapes tell a mistyped board from other text.
const SHAPE_BOARDS: u64 = 64;
/// A picture of a longer solution shows only its start.
const MOST_PANELS: usize = 256;

/// A user's puzzle that has passed the checks, without its types.
pub(crate) struct CustomPuzzle {
    pub name: &'static str,
    /// Makes the puzzle and its sampler, for one run.
    pub for_run: Box<ForRun>,
}

type ForRun = dyn Fn(&Runtime) -> (Arc<dyn SinglePuzzle>, Box<dyn Sampler>) + Send + Sync;

impl CustomPuzzle {
    pub fn new<P: Puzzle>(runtime: &Runtime, puzzle: P) -> Result<Self> {
        checks::check_sample(runtime, &puzzle)?;
        let puzzle = Arc::new(puzzle);
        let texts = Arc::new(Adapter::new(&puzzle, &Arc::default(), runtime).find_texts()?);
        let for_run = move |runtime: &Runtime| {
            let adapter = || Adapter::new(&puzzle, &texts, runtime);
            (Arc::new(adapter()) as _, Box::new(adapter()) as _)
        };
        Ok(Self { name: P::NAME, for_run: Box::new(for_run) })
    }
}

pub(super) struct Adapter<P> {
    pub puzzle: Arc<P>,
    pub texts: Arc<Texts>,
    pub runtime: Runtime,
}

/// What is worked out once from a puzzle's words and boards.
#[derive(Default)]
pub(super) struct Texts {
    pub rules_and_notation: String,
    /// Boards near a goal with their solutions, of which there is at least one.
    examples: Vec<(String, String)>,
    /// The [`shape`] of some boards.
    shapes: HashSet<Vec<u8>>,
}

/// A text with all its digits alike, and all its letters.
fn shape(text: &[u8]) -> Vec<u8> {
    let class = |&byte: &u8| match byte {
        b'0'..=b'9' => b'0',
        b'A'..=b'Z' | b'a'..=b'z' => b'a',
        _ => byte,
    };
    text.iter().map(class).collect()
}

pub(super) fn append(value: &impl Display, out: &mut Vec<u8>) {
    write!(out, "{value}").expect("boards and moves print without an error");
}

/// The moves with spaces between them.
fn spaced<M: Display, B>(moves: &[(M, B)]) -> impl Display {
    moves.iter().map(|(step, _)| step).format(" ")
}

/// A board or a move. The engine passes an empty text for a row that has no board.
#[inline]
fn parse<T: FromStr>(text: &[u8]) -> Option<T> {
    std::str::from_utf8(text).ok().filter(|text| !text.is_empty())?.parse().ok()
}

impl<P: Puzzle> Adapter<P> {
    fn new(puzzle: &Arc<P>, texts: &Arc<Texts>, runtime: &Runtime) -> Self {
        Self { puzzle: Arc::clone(puzzle), texts: Arc::clone(texts), runtime: runtime.clone() }
    }

    fn find_texts(&self) -> Result<Texts> {
        let needs_moves = CountRange { least: 1, most: MAX_DISTANCE };
        let stream = |number| Random::new(0, BoardKind::Moves(needs_moves), number);
        let mut examples = Vec::new();
        for number in 0..EXAMPLE_BOARDS {
            let Ok((start, _)) = self.draw_solvable(needs_moves, &mut stream(number))? else {
                let cause = format!("no random board of {} is solvable and needs a move", P::NAME);
                return Err(Error::new(ErrorKind::Puzzle, cause)
                    .with_cure("check `random_board` and `distance`"));
            };
            let path = self.solution(&start, self.puzzle.distance(&start).unwrap_or(0))?;
            // Random boards are seldom near a goal, so the sample may have had none of these.
            for played in path.len().saturating_sub(EXAMPLE_MOVES)..path.len() {
                let board = path[..played].last().map_or(&start, |(_, board)| board);
                checks::check_board(&*self.puzzle, board)?;
                checks::check_board(&*self.puzzle, &path[played].1)?;
                examples.push((board.to_string(), spaced(&path[played..]).to_string()));
            }
        }
        examples.sort_by_key(|(_, solution)| std::cmp::Reverse(solution.split(' ').count()));
        let boards = (0..SHAPE_BOARDS).map(|number| self.puzzle.random_board(&mut stream(number)));
        let shapes = boards.map(|board| shape(board.to_string().as_bytes())).collect();
        let (rules, notation, (example, _)) = (P::RULES, P::NOTATION, &examples[0]);
        let rules_and_notation = format!(
            "{rules}\n\nA board is written like `{example}`. {notation} Moves have spaces between them."
        );
        Ok(Texts { rules_and_notation, examples, shapes })
    }

    /// Each move of the printed solution, with the board after it.
    fn solution(&self, start: &P::Board, moves: u32) -> Result<Moves<P>> {
        let mut path: Moves<P> = Vec::with_capacity(moves as usize);
        for left in (1..=moves).rev() {
            self.runtime.check_cancelled()?;
            let board = path.last().map_or(start, |(_, board)| board);
            path.extend(checks::best_moves(&*self.puzzle, board, left, 1)?);
        }
        Ok(path)
    }

    /// The lines of the picture after `moves`.
    fn picture(&self, board: &[u8], moves: &[&[u8]]) -> Vec<String> {
        let mut board = self.start(board).expect("the board is valid");
        for word in moves {
            assert!(self.try_move(&mut board, word), "the moves are legal");
        }
        self.puzzle.picture(&board).lines().map(printable).collect()
    }
}

impl<P: Puzzle> BulkPuzzle for Adapter<P> {
    fn for_board(&self, _board: &[u8]) -> &dyn SinglePuzzle {
        self
    }

    fn solve(&self, boards: &[&[u8]], query: Query<'_>) -> Result<Answers> {
        let (puzzle, limit) = (&*self.puzzle, query.limit.resolve(NO_LIMIT));
        // Apart from the parsing, one board's look-up in a table can overlap with the next one's.
        let boards: Vec<_> = boards.iter().map(|text| self.start(text)).collect();
        let mut answers = Answers { outcomes: vec![None; boards.len()], ..Answers::default() };
        for (outcome, board) in answers.outcomes.iter_mut().zip(&boards) {
            let Some(board) = board else { continue };
            self.runtime.check_cancelled()?;
            *outcome = Some(Outcome::of(checks::distance(puzzle, board)?, limit));
        }
        if !query.solutions && !query.best_moves {
            return Ok(answers);
        }
        for (board, outcome) in boards.iter().zip(&answers.outcomes) {
            self.runtime.check_cancelled()?;
            let solved = board.as_ref().zip(outcome.and_then(Outcome::moves));
            if query.solutions {
                let path = solved.map(|(board, moves)| self.solution(board, moves));
                let path = path.transpose()?.unwrap_or_default();
                answers.solutions.push_with(|out| append(&spaced(&path), out));
            }
            if query.best_moves {
                let find = |(board, moves)| checks::best_moves(puzzle, board, moves, usize::MAX);
                let best = solved.map(find).transpose()?.unwrap_or_default();
                answers.best_moves.push_with(|out| append(&spaced(&best), out));
            }
        }
        Ok(answers)
    }

    fn is_slow(&self, _limit: MoveLimit, _first_boards: &[&[u8]]) -> bool {
        self.puzzle.table().is_none()
    }

    fn check(&self, board: &[u8]) -> Option<InvalidBoard> {
        let reason = match std::str::from_utf8(trim(board)) {
            Ok("") => "the board is empty".into(),
            Ok(text) => {
                let error = printable(&text.parse::<P::Board>().err()?.to_string());
                format!("\"{}\" is not a board: {error}", excerpt(text.as_bytes()))
            }
            Err(_) => "the board is not UTF-8 text".into(),
        };
        Some(InvalidBoard { reason, hint: None })
    }

    fn is_move(&self, word: &[u8]) -> bool {
        parse::<P::Move>(word).is_some()
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        if let Some(board) = self.start(board) {
            append(&self.puzzle.canonical(&board), out);
        }
    }
}

impl<P: Puzzle> SinglePuzzle for Adapter<P> {
    fn likeness(&self, text: &[u8]) -> Likeness {
        let text = trim(text);
        let could_be_id_or_name =
            text.iter().all(u8::is_ascii_digit) || text.iter().all(u8::is_ascii_alphabetic);
        match (self.start(text), could_be_id_or_name) {
            (Some(_), false) => Likeness::Strong,
            (Some(_), true) => Likeness::Weak,
            (None, false) if self.resembles(text) => Likeness::Weak,
            (None, _) => Likeness::None,
        }
    }

    fn resembles(&self, text: &[u8]) -> bool {
        let shapes = &self.texts.shapes;
        shapes.iter().any(|shape| shape.len() == text.len()) && shapes.contains(&shape(text))
    }
}

impl<P: Puzzle> Describe for Adapter<P> {
    fn wording(&self, board: &[u8]) -> Wording<'_> {
        let examples = &self.texts.examples;
        let is_harmless = |solution: &str| self.replay(board, solution.as_bytes()).is_err();
        let harmless = examples.iter().find(|(_, solution)| is_harmless(solution));
        let (example_board, example_solution) = harmless.unwrap_or(&examples[0]);
        Wording {
            rules: P::RULES,
            notation: P::NOTATION,
            if_solved: "the puzzle is already solved",
            if_unsolvable: "it cannot be solved",
            example_board,
            example_solution,
        }
    }

    fn describe(&self, board: &[u8], out: &mut Vec<u8>) {
        append(&self.diagram(board, &[], 0), out);
    }
}

impl<P: Puzzle> Depict for Adapter<P> {
    fn diagram(&self, board: &[u8], moves: &[&[u8]], played: usize) -> Diagram {
        let lines = self.picture(board, &moves[..played]);
        Diagram(lines.into_iter().map(|line| vec![(Ink::Piece, line)]).collect())
    }

    fn svg(&self, board: &[u8], moves: &[&[u8]], title: &str) -> String {
        let panel = |played: usize| {
            let caption = moves[..played].last().map(|step| format!("{played}. {}", excerpt(step)));
            let caption = vec![caption.unwrap_or("start".into())];
            [caption, self.picture(board, &moves[..played])].concat()
        };
        let last = if moves.len() < MOST_PANELS { moves.len() } else { 0 };
        Svg::of_text_panels(title, &Vec::from_iter((0..=last).map(panel)))
    }
}

impl<P: Puzzle> Rules for Adapter<P> {
    type Position = P::Board;
    type Move = P::Move;

    #[inline]
    fn start(&self, board: &[u8]) -> Option<P::Board> {
        parse(trim(board))
    }

    fn parse_move(word: &[u8]) -> Result<P::Move, ParseMoveError> {
        parse(word).ok_or_else(|| ParseMoveError::new(word, None))
    }

    fn play(&self, board: &mut P::Board, step: P::Move) -> Result<(), &'static str> {
        let played = self.puzzle.moves(board).into_iter().find(|(legal, _)| *legal == step);
        (_, *board) = played.ok_or("the rules do not allow it there")?;
        Ok(())
    }

    fn is_goal(&self, board: &P::Board) -> bool {
        self.puzzle.distance(board) == Some(0)
    }

    fn write(board: &P::Board, out: &mut Vec<u8>) {
        append(board, out);
    }
}
