//! Admiral as the engine sees it: chunks of boards as text.

use std::sync::Arc;

use super::batch::{self, Solved};
use super::deep::{Detail, RunTables, TableCache};
use super::grid::Direction;
use super::path::Path;
use super::replay::printed_solution_length;
use super::{Board, Move, ParseError, Tier, near};
use crate::Outcome;
use crate::platform::kernel::set_bits;
use crate::puzzles::interface::{
    Answers, BulkPuzzle, InvalidBoard, Likeness, MoveLimit, ParseMoveError, Query, Rules,
    SinglePuzzle, TextList,
};
use crate::runtime::{Result, Runtime};

/// Admiral, set up for one run.
pub(crate) struct Admiral {
    tables: RunTables,
}

impl Admiral {
    /// Without a `tier`, the run chooses.
    pub fn new(runtime: &Runtime, cache: &Arc<TableCache>, tier: Option<Tier>) -> Self {
        Self { tables: RunTables::new(runtime, cache, tier) }
    }

    /// The outcome of each board under `limit`.
    pub fn outcomes(&self, boards: &[Board], limit: u32) -> Result<Vec<Outcome>> {
        let boards: Vec<_> = boards.iter().copied().map(Some).collect();
        let solved = batch::solve(&boards, limit, Detail::Depth, &self.tables.solver(&|_| {}))?;
        Ok(solved.outcomes.into_iter().flatten().collect())
    }

    /// Every board of a depth from `LISTED_FROM` to `DEEPEST`, in a fixed order; `None` unless the
    /// run uses the complete tier.
    pub fn deepest_boards(&self, depth: u8) -> Result<Option<Vec<Board>>> {
        self.tables.deepest_boards(depth)
    }
}

impl BulkPuzzle for Admiral {
    fn for_board(&self, _board: &[u8]) -> &dyn SinglePuzzle {
        self
    }

    fn solve(&self, boards: &[&[u8]], query: Query<'_>) -> Result<Answers> {
        let boards = Board::parse_all(boards);
        let limit = query.limit.resolve(self.default_limit());
        let detail = if query.solutions { Detail::Path } else { Detail::Depth };
        let Solved { outcomes, paths } =
            batch::solve(&boards, limit, detail, &self.tables.solver(query.on_progress))?;

        let mut solutions = TextList::with_capacity(paths.len(), 32 * paths.len());
        for path in &paths {
            solutions.push_with(|out| path.write(out));
        }
        let mut best_moves = TextList::default();
        if query.best_moves {
            for moves in batch::best_moves(&boards, &outcomes, &self.tables.solver(&|_| {}))? {
                let moves: Path = set_bits(moves.into()).map(|bit| bit as Direction).collect();
                best_moves.push_with(|out| moves.write(out));
            }
        }
        Ok(Answers { outcomes, solutions, best_moves })
    }

    fn is_slow(&self, limit: MoveLimit, first_boards: &[&[u8]]) -> bool {
        let reach = u32::from(near::REACH);
        let has_deep_board = |near: Answers| near.outcomes.contains(&Some(Outcome::TooDifficult));
        limit.resolve(self.default_limit()) > reach
            && self
                .solve(first_boards, Query::moves(MoveLimit::AtMost(reach)))
                .is_ok_and(has_deep_board)
    }

    fn default_limit(&self) -> u32 {
        near::REACH.into()
    }

    fn check(&self, board: &[u8]) -> Option<InvalidBoard> {
        let error = Board::parse(board).err()?;
        let damaged = matches!(error, ParseError::Rounded(_) | ParseError::LostZero);
        let hint = "export that column again as text, or write boards with slashes: 1/20/212/3333/44444/555555";
        Some(InvalidBoard { reason: error.to_string(), hint: damaged.then_some(hint) })
    }

    fn is_move(&self, word: &[u8]) -> bool {
        Move::parse(word).is_ok()
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        if let Ok(board) = Board::parse(board) {
            out.extend_from_slice(&board.canonical().written());
        }
    }
}

impl SinglePuzzle for Admiral {
    fn likeness(&self, text: &[u8]) -> Likeness {
        let has_six_rows = || {
            text.split(|&byte| byte == b'/')
                .filter(|row| row.iter().all(u8::is_ascii_digit))
                .count()
                == 6
        };
        match Board::parse(text) {
            Err(ParseError::Ship(_) | ParseError::Length(_)) if !has_six_rows() => Likeness::None,
            Err(ParseError::Rounded(_)) => Likeness::Weak,
            _ => Likeness::Strong,
        }
    }

    fn resembles(&self, text: &[u8]) -> bool {
        let count = |is_kind: fn(&u8) -> bool| text.iter().filter(|byte| is_kind(byte)).count();
        count(u8::is_ascii_digit) > 6 * count(u8::is_ascii_alphabetic)
    }
}

impl Rules for Admiral {
    type Position = Board;
    type Move = Move;

    fn start(&self, board: &[u8]) -> Option<Board> {
        Board::parse(board).ok()
    }

    fn parse_move(word: &[u8]) -> Result<Move, ParseMoveError> {
        Move::parse(word)
    }

    fn play(&self, board: &mut Board, step: Move) -> Result<(), &'static str> {
        *board = board.play(step).map_err(|error| error.reason)?;
        Ok(())
    }

    fn is_goal(&self, board: &Board) -> bool {
        board.is_solved()
    }

    fn write(board: &Board, out: &mut Vec<u8>) {
        out.extend_from_slice(&board.written());
    }

    fn replay_printed(&self, board: &[u8], solution: &[u8]) -> Option<u32> {
        printed_solution_length(Board::parse(board).ok()?, solution)
    }
}
