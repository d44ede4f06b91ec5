//! Camelot as the engine sees it: chunks of boards as text.

use fearless_simd::{Simd, dispatch};
use smallvec::SmallVec;

use super::solver::Worker;
use super::{Board, Move, ParseError, Size, Solver, Square, standard};
use crate::kernel::Kernel;
use crate::outcome::{NO_LIMIT, Outcome};
use crate::puzzle::{Answers, Ask, Failure, Fault, Flaw, Likeness, Puzzle, TextList, Texts};
use crate::text::{trim, words};

pub(crate) struct Camelot {
    pub(super) solver: Solver,
    /// The size of boards that give none.
    pub(super) size: Size,
}

impl Camelot {
    pub fn new(kernel: Kernel, size: Size) -> Self {
        Self { solver: Solver::with_kernel(kernel), size }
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
        boards: Texts<'_>,
        ask: Ask<'_>,
        outcomes: &mut [Option<Outcome>],
        solutions: &mut TextList,
    ) {
        let mut state = (self.solver.worker(), Board::lone_king(self.size));
        // Its own function, which keeps the loop for packed 8x8 boards small.
        let mut in_full = |text: &[u8], solution: Option<&mut Vec<u8>>| {
            simd.vectorize(
                #[inline(always)]
                || self.answer_one(simd, &mut state, text, ask.limit, solution),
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
                    Some(moves) => Some(Outcome::within(moves, ask.limit)),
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

impl Puzzle for Camelot {
    fn answer(
        &self,
        boards: Texts<'_>,
        ask: Ask<'_>,
        answers: &mut Answers,
    ) -> Result<(), Failure> {
        let Answers { outcomes, solutions } = answers;
        outcomes.resize(boards.spans.len(), None);
        solutions.clear();
        dispatch!(self.solver.kernel.level, simd => self.answer_all(simd, boards, ask, outcomes, solutions));
        Ok(())
    }

    fn fault(&self, board: &[u8]) -> Option<Fault> {
        let error = Board::parse(board, self.size).err()?;
        let needs_size = matches!(error, ParseError::OffBoard(..)) && !board.contains(&b':');
        let hint =
            "for larger boards pass --size ROWSxCOLS, or write the size first: 30x26:K12A1Z30";
        let is_digits = !board.iter().any(u8::is_ascii_alphabetic)
            && board.iter().filter(|byte| byte.is_ascii_digit()).count() > 20;
        let other = is_digits
            .then_some("a run solves one puzzle, and this one is Camelot; --puzzle chooses");
        Some(Fault { reason: error.to_string(), hint: needs_size.then_some(hint).or(other) })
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

    fn spills(&self, board: &[u8], next: &[u8]) -> bool {
        matches!(Square::leading(trim(next), Size::LARGEST), Some((Some(_), [])))
            && Board::parse(board, self.size).is_ok_and(|board| board.knights.is_empty())
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        if let Ok(board) = Board::parse(board, self.size) {
            board.canonical().write(out);
        }
    }

    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, Flaw> {
        let board = Board::parse(board, self.size).map_err(|_| Flaw::NoBoard)?;
        let mut moves = SmallVec::<[Move; 32]>::new();
        for word in words(solution, b",") {
            moves.push(Move::parse(word)?);
        }
        let count = moves.len() as u32;
        if board.play(&moves)?.is_solved() { Ok(count) } else { Err(Flaw::Unfinished(count)) }
    }

    fn default_limit(&self) -> u32 {
        NO_LIMIT
    }

    fn may_search(&self, _limit: u32) -> bool {
        false
    }
}
