//! A user's puzzle as the engine sees it: chunks of boards as text, and random boards by optimum.
//!
//! With a table those are uniform. Without one they are the puzzle's own random boards, where
//! enough of them have the optimum. For a rare optimum, a random board is moved until it has it.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;

use super::{MAX_DISTANCE, Moves, Puzzle, best_moves, check_board, check_sample, distance};
use crate::platform::text::{excerpt, printable, trim};
use crate::puzzles::{
    Answers, BoardKind, BulkPuzzle, CountRange, Depict, Describe, Diagram, Draw, Drawn, EdgeCase,
    EdgeCaseLimits, GaveUp, Ink, InvalidBoard, Likeness, MoveLimit, NO_LIMIT, Outcome,
    ParseMoveError, Query, Random, Replay, Rules, Sampler, SinglePuzzle, Wording,
};
use crate::report::svg::Svg;
use crate::runtime::{Error, ErrorKind, Message, Result, Runtime};

/// The boards that are solved at the start, for the examples in prompts.
const EXAMPLE_BOARDS: u64 = 2;
/// The most moves in such an example.
const EXAMPLE_MOVES: usize = 3;
/// The random boards whose shapes tell a mistyped board from other text.
const SHAPE_BOARDS: u64 = 64;
/// A picture of a longer solution shows only its start.
const MOST_PANELS: usize = 256;
/// The random boards that are tried before one is moved to the wanted optimum.
const DRAWS_BEFORE_WALK: u64 = 64;
/// The fruitless draws and steps after which a kind of board is given up.
const PATIENCE: u64 = 200_000;
/// The same for each board that a table has to draw from. By then, the chance of having missed a
/// given board is far below 10^-15.
const PATIENCE_PER_LISTED_BOARD: u64 = 1000;

/// A user's puzzle that has passed the checks, without its types.
pub(crate) struct CustomPuzzle {
    pub name: &'static str,
    /// Makes the puzzle and its sampler, for one run.
    pub for_run: Box<ForRun>,
}

type ForRun = dyn Fn(&Runtime) -> (Arc<dyn SinglePuzzle>, Box<dyn Sampler>) + Send + Sync;

impl CustomPuzzle {
    pub fn new<P: Puzzle>(runtime: &Runtime, puzzle: P) -> Result<Self> {
        check_sample(runtime, &puzzle)?;
        let puzzle = Arc::new(puzzle);
        let texts = Arc::new(Adapter::new(&puzzle, &Arc::default(), runtime).find_texts()?);
        let for_run = move |runtime: &Runtime| {
            let adapter = || Adapter::new(&puzzle, &texts, runtime);
            (Arc::new(adapter()) as _, Box::new(adapter()) as _)
        };
        Ok(Self { name: P::NAME, for_run: Box::new(for_run) })
    }
}

struct Adapter<P> {
    puzzle: Arc<P>,
    texts: Arc<Texts>,
    runtime: Runtime,
}

/// What is worked out once from a puzzle's words and boards.
#[derive(Default)]
struct Texts {
    rules_and_notation: String,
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

fn append(value: &impl Display, out: &mut Vec<u8>) {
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
                check_board(&*self.puzzle, board)?;
                check_board(&*self.puzzle, &path[played].1)?;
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
            path.extend(best_moves(&*self.puzzle, board, left, 1)?);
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
            *outcome = Some(Outcome::of(distance(puzzle, board)?, limit));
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
                let find = |(board, moves)| best_moves(puzzle, board, moves, usize::MAX);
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

/// A board and the number of draws that it took, unless the patience ran out.
type Found<P> = Result<(<P as Puzzle>::Board, u64), GaveUp>;

impl<P: Puzzle> Adapter<P> {
    /// A solvable board with its optimum in `wanted`.
    fn draw_solvable(&self, wanted: CountRange, random: &mut Random) -> Result<Found<P>> {
        let mut failure = GaveUp { kind: BoardKind::Moves(wanted), optima: None };
        if let Some(table) = self.puzzle.table() {
            let boards = table.within(wanted);
            let board = boards.get(random.below(boards.len()));
            return Ok(board.map(|board| (board.clone(), 1)).ok_or(failure));
        }
        let (mut draws, mut next_walk) = (0, DRAWS_BEFORE_WALK);
        while draws < PATIENCE {
            self.runtime.check_cancelled()?;
            draws += 1;
            let mut board = self.puzzle.random_board(random);
            let Some(mut optimum) = distance(&*self.puzzle, &board)? else { continue };
            if draws >= next_walk && !wanted.contains(optimum) {
                let target = target_of_walk(wanted, optimum, random);
                while optimum != target
                    && let Some(nearer) = self.step_towards(target, &board, optimum, random)?
                {
                    (board, optimum) = nearer;
                    draws += 1;
                }
                next_walk = draws + DRAWS_BEFORE_WALK;
            }
            if wanted.contains(optimum) {
                return Ok(Ok((board, draws)));
            }
            let reached = CountRange::exactly(optimum);
            failure.optima = Some(failure.optima.unwrap_or(reached).union(reached));
        }
        Ok(Err(failure))
    }

    /// A random one of the boards a move away whose optimum is nearer to `target`, with that optimum.
    fn step_towards(
        &self,
        target: u32,
        board: &P::Board,
        optimum: u32,
        random: &mut Random,
    ) -> Result<Option<(P::Board, u32)>> {
        self.runtime.check_cancelled()?;
        let mut moves = self.puzzle.moves(board);
        random.shuffle(&mut moves);
        for (_, next) in moves {
            if let Some(after) = distance(&*self.puzzle, &next)?
                && after.abs_diff(target) < optimum.abs_diff(target)
            {
                return Ok(Some((next, after)));
            }
        }
        Ok(None)
    }

    /// All the boards of a kind, if the puzzle's table has them.
    fn listed(&self, kind: BoardKind) -> Option<&[P::Board]> {
        let BoardKind::Moves(moves) = kind else { return None };
        Some(self.puzzle.table()?.within(moves))
    }

    fn draw_unsolvable(&self, random: &mut Random) -> Result<(P::Board, u64)> {
        for draws in 1..=PATIENCE {
            self.runtime.check_cancelled()?;
            let board = self.puzzle.random_board(random);
            if self.puzzle.distance(&board).is_none() {
                return Ok((board, draws));
            }
        }
        let cause = format!("none of {PATIENCE} random boards of {} is unsolvable", P::NAME);
        Err(Error::options(cause)
            .with_cure("leave out {unsolvable}, or let `random_board` give such boards too"))
    }
}

/// The end of `wanted` that is nearest to `optimum`, or by halving chances one further in.
fn target_of_walk(wanted: CountRange, optimum: u32, random: &mut Random) -> u32 {
    let mut inwards = 0;
    while inwards < wanted.most - wanted.least && random.below(2) == 0 {
        inwards += 1;
    }
    if optimum > wanted.most { wanted.most - inwards } else { wanted.least + inwards }
}

impl<P: Puzzle> Sampler for Adapter<P> {
    fn impossible(&self, kind: BoardKind) -> Option<Message> {
        kind.beyond(self.puzzle.table().map_or(MAX_DISTANCE, |table| table.greatest_distance()))
    }

    fn classes(&self, kind: BoardKind) -> Option<u64> {
        let is_canonical = |board: &&P::Board| self.puzzle.canonical(board) == **board;
        Some(self.listed(kind)?.iter().filter(is_canonical).count() as u64)
    }

    fn most_boards(&self, kind: BoardKind) -> u64 {
        self.listed(kind).map_or(u64::MAX, |boards| boards.len() as u64)
    }

    // It has an end even with a table, since a wrong `canonical` would miscount the classes.
    fn patience(&self, kind: BoardKind) -> u64 {
        self.most_boards(kind).checked_mul(PATIENCE_PER_LISTED_BOARD).unwrap_or(PATIENCE)
    }

    fn is_slow(&self) -> bool {
        self.puzzle.table().is_none()
    }

    fn rules_and_notation(&self) -> &str {
        &self.texts.rules_and_notation
    }

    fn edge_cases(&self, _limits: EdgeCaseLimits) -> Vec<EdgeCase> {
        Vec::new()
    }

    fn drawer(&self) -> Box<dyn Draw + '_> {
        Box::new(self)
    }
}

impl<P: Puzzle> Draw for &Adapter<P> {
    fn draw(&mut self, kind: BoardKind, random: &mut Random, out: &mut Vec<u8>) -> Result<Drawn> {
        let drawn = match kind {
            BoardKind::Moves(moves) => self.draw_solvable(moves, random)?,
            BoardKind::Unsolvable => Ok(self.draw_unsolvable(random)?),
        };
        Ok(drawn.map_or_else(Drawn::GaveUp, |(board, draws)| {
            append(&board, out);
            Drawn::After(draws)
        }))
    }
}
