//! Random boards of a user's puzzle, by optimum.
//!
//! With a table they are uniform. Without one they are the puzzle's own random boards, where
//! enough of those have the optimum. For a rare optimum, a random board is moved until it has it.

use super::adapter::{Adapter, append};
use super::{MAX_DISTANCE, Puzzle, checks};
use crate::puzzles::{
    BoardKind, CountRange, Draw, Drawn, EdgeCase, EdgeCaseLimits, GaveUp, Random, Sampler,
};
use crate::runtime::{Error, Message, Result};

/// The random boards that are tried before one is moved to the wanted optimum.
const DRAWS_BEFORE_WALK: u64 = 64;
/// The fruitless draws and steps after which a kind of board is given up.
const PATIENCE: u64 = 200_000;
/// The same for each board that a table has to draw from. By then, the chance of having missed a
/// given board is far below 10^-15.
const PATIENCE_PER_LISTED_BOARD: u64 = 1000;

impl<P: Puzzle> Adapter<P> {
    /// A solvable board with its optimum in `wanted`, and the number of draws that it took.
    pub(super) fn draw_solvable(
        &self,
        wanted: CountRange,
        random: &mut Random,
    ) -> Result<Result<(P::Board, u64), GaveUp>> {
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
            let Some(mut optimum) = checks::distance(&*self.puzzle, &board)? else { continue };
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
            if let Some(after) = checks::distance(&*self.puzzle, &next)?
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
