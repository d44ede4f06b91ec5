//! Camelot as the engine sees it: chunks of boards as text.

use std::sync::Arc;

use fearless_simd::{Simd, dispatch};

use super::route::Route;
use super::standard::text::{self, printed_solution_length, walk_packed};
use super::{Board, Move, ParseError, Position, Size, Solver, Square, TableCache};
use crate::platform::text::trim;
use crate::puzzles::{
    Answers, BulkPuzzle, InvalidBoard, Likeness, MoveLimit, NO_LIMIT, Outcome, ParseMoveError,
    Query, Rules, SinglePuzzle, TextList, Visit,
};
use crate::runtime::{Result, Runtime};

/// The bytes to reserve for each solution or list of moves: enough for a few knights on 8x8.
const USUAL_TEXT: usize = 96;

pub(crate) struct Camelot {
    pub(super) solver: Solver,
    /// The size of boards that give none.
    pub(super) size: Size,
}

impl Camelot {
    /// The puzzle with tables of its own.
    pub fn new(runtime: &Runtime, size: Size) -> Self {
        Self::with_tables(runtime, Arc::default(), size)
    }

    pub fn with_tables(runtime: &Runtime, tables: Arc<TableCache>, size: Size) -> Self {
        Self { solver: Solver { kernel: runtime.kernel, tables }, size }
    }

    pub(super) fn parse(&self, text: &[u8]) -> Result<Position, ParseError> {
        Position::parse(text, self.size)
    }

    /// The outcome of each board, and nothing else.
    #[inline(always)]
    fn count_moves<S: Simd>(&self, simd: S, boards: &[&[u8]], limit: u32) -> Answers {
        let mut worker = self.solver.worker();
        let mut position = Position::from(Board::lone_king(self.size));
        let standard = (self.size == Size::STANDARD).then(|| self.solver.tables.standard());
        // `vectorize` makes this a function of its own, which keeps the loop below small.
        let mut parse_and_solve = |text: &[u8]| {
            simd.vectorize(
                #[inline(always)]
                || {
                    if let Some(tables) = standard
                        && let Some(moves) = tables.solve_spaced(simd, text)
                    {
                        return Some(Outcome::within(moves, limit));
                    }
                    position.read(text, self.size).ok()?;
                    Some(Outcome::of(worker.fewest_moves(simd, position.board()), limit))
                },
            )
        };
        let mut outcomes = vec![None; boards.len()];
        for (outcome, text) in outcomes.iter_mut().zip(boards) {
            *outcome = if let Some(tables) = standard
                && let Some(moves) = tables.solve_packed(simd, text)
            {
                Some(Outcome::within(moves, limit))
            } else {
                parse_and_solve(text)
            };
        }
        Answers { outcomes, ..Answers::default() }
    }

    /// The outcome and the printed solution of each board.
    #[inline(always)]
    fn find_solutions<S: Simd>(&self, simd: S, boards: &[&[u8]], limit: u32) -> Answers {
        let mut worker = self.solver.worker();
        let mut position = Position::from(Board::lone_king(self.size));
        let mut outcomes = vec![None; boards.len()];
        let mut solutions = TextList::with_capacity(boards.len(), boards.len() * USUAL_TEXT);
        for (answer, text) in outcomes.iter_mut().zip(boards) {
            let mut route = None;
            if position.read(text, self.size).is_ok() {
                route = worker.route(simd, position.board());
                *answer = Some(Outcome::of(route.map(|route| route.moves), limit));
            }
            match route.filter(|route| (1..=limit).contains(&route.moves)) {
                Some(route) => {
                    solutions.push_with(|out| self.write_route(route, position.board(), out))
                }
                None => solutions.push(b""),
            }
        }
        Answers { outcomes, solutions, ..Answers::default() }
    }

    /// Appends a solution of one move or more.
    #[inline(always)]
    fn write_route(&self, route: Route, board: &Board, out: &mut Vec<u8>) {
        if board.size == Size::STANDARD {
            let tables = self.solver.tables.standard();
            route.for_each_leg(
                board,
                #[inline(always)]
                |leg| tables.write_leg(leg, out),
            );
        } else {
            let distances = self.solver.tables.distances(board.size);
            route.for_each_leg(board, |leg| leg.write(distances, out));
        }
        out.pop();
    }

    /// The outcome and the best moves of each board.
    #[inline(always)]
    fn find_best_moves<S: Simd>(&self, simd: S, boards: &[&[u8]], limit: u32) -> Answers {
        let mut worker = self.solver.worker();
        let mut position = Position::from(Board::lone_king(self.size));
        let mut outcomes = vec![None; boards.len()];
        let mut best_moves = TextList::with_capacity(boards.len(), boards.len() * USUAL_TEXT);
        let mut best = Vec::new();
        let standard = (self.size == Size::STANDARD).then(|| self.solver.tables.standard());
        for (answer, text) in outcomes.iter_mut().zip(boards) {
            best_moves.push_with(
                #[inline(always)]
                |out| {
                    let start = out.len();
                    if let Some(tables) = standard
                        && let Some(moves) = tables.write_best_moves_packed(simd, text, out)
                    {
                        *answer = Some(Outcome::within(moves, limit));
                    } else if position.read(text, self.size).is_ok() {
                        best.clear();
                        let moves = worker.best_moves(simd, &position, &mut best);
                        *answer = Some(Outcome::of(moves, limit));
                        best.iter().for_each(|step| step.write_word(out));
                    }
                    let has_moves = matches!(answer, Some(Outcome::Solved(1..)));
                    out.truncate(if has_moves { out.len() - 1 } else { start });
                },
            );
        }
        Answers { outcomes, best_moves, ..Answers::default() }
    }
}

impl BulkPuzzle for Camelot {
    fn for_board(&self, _board: &[u8]) -> &dyn SinglePuzzle {
        self
    }

    fn solve(&self, boards: &[&[u8]], query: Query<'_>) -> Result<Answers> {
        let (level, limit) = (self.solver.kernel.level, query.limit.resolve(NO_LIMIT));
        if !query.solutions && !query.best_moves {
            return Ok(dispatch!(level, simd => self.count_moves(simd, boards, limit)));
        }
        let mut answers = Answers::default();
        if query.best_moves {
            answers = dispatch!(level, simd => self.find_best_moves(simd, boards, limit));
        }
        if query.solutions {
            let solved = dispatch!(level, simd => self.find_solutions(simd, boards, limit));
            answers = Answers { best_moves: answers.best_moves, ..solved };
        }
        Ok(answers)
    }

    fn is_slow(&self, _limit: MoveLimit, _first_boards: &[&[u8]]) -> bool {
        false
    }

    fn check(&self, board: &[u8]) -> Option<InvalidBoard> {
        let error = self.parse(board).err()?;
        if let Some(colon) = board.iter().position(|&byte| byte == b':')
            && board[..colon].iter().any(u8::is_ascii_digit)
            && let Err(error) = Size::parse(&board[..colon])
        {
            let hint =
                "write a size as ROWSxCOLS; {size=8x8} ignores a column that holds other sizes";
            return Some(InvalidBoard { reason: error.to_string(), hint: Some(hint) });
        }
        let needs_size = matches!(error, ParseError::OffBoard(..)) && !board.contains(&b':');
        let hint =
            "for larger boards pass {size=ROWSxCOLS}, or write the size first: 30x26:K12A1Z30";
        Some(InvalidBoard { reason: error.to_string(), hint: needs_size.then_some(hint) })
    }

    fn has_sizes(&self) -> bool {
        true
    }

    fn is_size(&self, text: &[u8]) -> bool {
        Size::parse(text).is_ok()
    }

    fn write_with_size(&self, board: &[u8], size: &[u8], out: &mut Vec<u8>) {
        if !board.contains(&b':') {
            // The cell is copied unchecked, so that one which is no size makes the board invalid.
            // A colon of its own would end it early.
            out.extend(trim(size).iter().map(|&byte| if byte == b':' { b'=' } else { byte }));
            out.push(b':');
        }
        out.extend_from_slice(board);
    }

    fn continues_in(&self, board: &[u8], next: &[u8]) -> bool {
        matches!(Square::leading(trim(next), Size::LARGEST), Some((_, [])))
            && self.parse(board).is_ok_and(|position| position.knights().is_empty())
    }

    fn is_move(&self, word: &[u8]) -> bool {
        Move::parse(word).is_ok()
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        let is_written = self.size == Size::STANDARD
            && (text::write_canonical_of_distinct(board, out)
                || text::write_canonical_of_few(board, out));
        if !is_written && let Ok(position) = self.parse(board) {
            position.canonical().write(out);
        }
    }
}

impl SinglePuzzle for Camelot {
    fn likeness(&self, text: &[u8]) -> Likeness {
        // Most cells that detection asks about are numbers and words, and an error is slow to make.
        if !self.resembles(text) {
            return Likeness::None;
        }
        match Position::parse(text, Size::LARGEST) {
            Ok(position) if !position.knights().is_empty() => Likeness::Strong,
            // One square off the board, such as Q1, is more likely an id or a column's name.
            Ok(_) if self.parse(text).is_ok() => Likeness::Weak,
            Err(ParseError::TooManyKnights) => Likeness::Strong,
            Err(ParseError::OffBoard(..)) if text.contains(&b':') => Likeness::Strong,
            _ => Likeness::None,
        }
    }

    fn resembles(&self, text: &[u8]) -> bool {
        text.windows(2).any(|pair| pair[0].is_ascii_alphabetic() && pair[1].is_ascii_digit())
    }
}

impl Rules for Camelot {
    type Position = Position;
    type Move = Move;

    fn start(&self, board: &[u8]) -> Option<Position> {
        self.parse(board).ok()
    }

    #[inline]
    fn parse_move(word: &[u8]) -> Result<Move, ParseMoveError> {
        Move::parse(word)
    }

    #[inline]
    fn play(&self, position: &mut Position, step: Move) -> Result<(), &'static str> {
        position.apply(step)
    }

    fn is_goal(&self, position: &Position) -> bool {
        position.is_solved()
    }

    fn write(position: &Position, out: &mut Vec<u8>) {
        position.write(out);
    }

    fn replay_printed(&self, board: &[u8], solution: &[u8]) -> Option<u32> {
        if self.size == Size::STANDARD { printed_solution_length(board, solution) } else { None }
    }

    fn follow_printed(&self, board: &[u8], solution: &[u8], visit: Visit<'_>) -> bool {
        self.size == Size::STANDARD && walk_packed(board, solution, visit)
    }
}
