//! Camelot as the engine sees it: chunks of boards as text.

use fearless_simd::{Simd, dispatch};

use super::solver::Worker;
use super::{Board, ParseError, Position, Size, Solver, Square, standard};
use crate::platform::text::trim;
use crate::puzzle::outcome::{NO_LIMIT, Outcome};
use crate::puzzle::{
    self, Answers, InvalidBoard, Likeness, MoveLimit, Notation, Query, Rules, SolutionError, Solve,
    TextList,
};
use crate::runtime::{Result, Runtime};

pub(crate) struct Camelot {
    pub(super) solver: Solver,
    /// The size of boards that give none.
    pub(super) size: Size,
}

impl Camelot {
    pub fn new(runtime: &Runtime, size: Size) -> Self {
        Self { solver: Solver::with_kernel(runtime.kernel), size }
    }

    /// Parses and solves a board in any spelling, and adds its solution to `solutions` if given.
    #[inline(always)]
    fn answer_one<S: Simd>(
        &self,
        simd: S,
        (worker, board): &mut (Worker<'_>, Board),
        text: &[u8],
        limit: u32,
        solution: Option<&mut Vec<u8>>,
    ) -> Option<Outcome> {
        board.read(text, self.size).ok()?;
        let Some(gathering) = worker.gather(simd, board, solution.is_some()) else {
            return Some(Outcome::Unsolvable);
        };
        if let Some(out) = solution.filter(|_| (1..=limit).contains(&gathering.moves)) {
            worker.trace(board, gathering, |step| {
                step.write(out);
                out.push(b' ');
            });
            out.pop();
        }
        Some(Outcome::within(gathering.moves, limit))
    }

    #[inline(always)]
    fn answer_all<S: Simd>(
        &self,
        simd: S,
        boards: &[&[u8]],
        ask: Query<'_>,
        outcomes: &mut [Option<Outcome>],
        solutions: &mut TextList,
    ) {
        let limit = ask.limit.resolve(NO_LIMIT);
        let mut state = (self.solver.worker(), Board::lone_king(self.size));
        // Its own function, which keeps the loop for packed 8x8 boards small.
        let mut in_full = |text: &[u8], solution: Option<&mut Vec<u8>>| {
            simd.vectorize(
                #[inline(always)]
                || self.answer_one(simd, &mut state, text, limit, solution),
            )
        };
        let rows = outcomes.iter_mut().zip(boards.iter());
        if ask.solutions {
            for (outcome, text) in rows {
                *outcome = solutions.push_with(|out| in_full(text, Some(out)));
            }
        } else if self.size == Size::STANDARD {
            let tables = &*standard::TABLES;
            for (outcome, text) in rows {
                *outcome = match tables.solve_packed(simd, text) {
                    Some(moves) => Some(Outcome::within(moves, limit)),
                    None => in_full(text, None),
                };
            }
        } else {
            for (outcome, text) in rows {
                *outcome = in_full(text, None);
            }
        }
    }
}

impl Solve for Camelot {
    fn solve(&self, boards: &[&[u8]], query: Query<'_>) -> Result<Answers> {
        let mut answers = Answers { outcomes: vec![None; boards.len()], ..Answers::default() };
        let Answers { outcomes, solutions, .. } = &mut answers;
        dispatch!(self.solver.kernel.level, simd => self.answer_all(simd, boards, query, outcomes, solutions));
        Ok(answers)
    }

    fn is_slow(&self, _limit: MoveLimit) -> bool {
        false
    }

    fn limit_for(&self, _board: &[u8], limit: MoveLimit) -> u32 {
        limit.resolve(NO_LIMIT)
    }
}

impl Notation for Camelot {
    fn check(&self, board: &[u8]) -> Option<InvalidBoard> {
        let error = Board::parse(board, self.size).err()?;
        let needs_size = matches!(error, ParseError::OffBoard(..)) && !board.contains(&b':');
        let hint =
            "for larger boards pass {size=ROWSxCOLS}, or write the size first: 30x26:K12A1Z30";
        Some(InvalidBoard { reason: error.to_string(), hint: needs_size.then_some(hint) })
    }

    fn likeness(&self, text: &[u8]) -> Likeness {
        match Board::parse(text, Size::LARGEST) {
            Ok(board) if !board.knights.is_empty() => Likeness::Strong,
            // One square off the board, such as Q1, is more likely an id or a column's name.
            Ok(_) if Board::parse(text, self.size).is_ok() => Likeness::Weak,
            Err(ParseError::TooManyKnights) => Likeness::Strong,
            Err(ParseError::OffBoard(..)) if text.contains(&b':') => Likeness::Strong,
            _ => Likeness::None,
        }
    }

    fn resembles(&self, text: &[u8]) -> bool {
        text.windows(2).any(|pair| pair[0].is_ascii_alphabetic() && pair[1].is_ascii_digit())
    }

    fn is_size(&self, text: &[u8]) -> bool {
        Size::parse(text).is_ok()
    }

    fn write_with_size(&self, board: &[u8], size: &[u8], out: &mut Vec<u8>) {
        if !board.contains(&b':') && !trim(size).is_empty() {
            // Written in full, so that a cell which is no size makes the board invalid.
            out.extend_from_slice(trim(size));
            out.push(b':');
        }
        out.extend_from_slice(board);
    }

    fn continues_in(&self, board: &[u8], next: &[u8]) -> bool {
        matches!(Square::leading(trim(next), Size::LARGEST), Some((Some(_), [])))
            && Board::parse(board, self.size).is_ok_and(|board| board.knights.is_empty())
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        if let Ok(board) = Board::parse(board, self.size) {
            board.canonical().write(out);
        }
    }
}

impl Rules for Camelot {
    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, SolutionError> {
        let board = Board::parse(board, self.size).map_err(|_| SolutionError::InvalidBoard)?;
        puzzle::replay(Position::from(board), solution)
    }

    fn walk(&self, board: &[u8], solution: &[u8], positions: &mut TextList) {
        if let Ok(board) = Board::parse(board, self.size) {
            puzzle::walk(Position::from(board), solution, positions);
        }
    }

    fn advance(&self, board: &[u8], solution: &[u8], moves: u32, out: &mut Vec<u8>) {
        if let Ok(board) = Board::parse(board, self.size) {
            puzzle::advance(Position::from(board), solution, moves, out);
        }
    }

    fn is_move(&self, word: &[u8]) -> bool {
        super::Move::parse(word).is_ok()
    }
}
