//! Follows answers move by move: how far from the goal they end, and where they first go wrong.

use foldhash::HashMap;
use itertools::izip;

use super::verdict::Attempt;
use crate::ops::scores::Grade;
use crate::ops::{Column, Verdict};
use crate::puzzles::{BulkPuzzle, MoveLimit, Outcome, Query, TextList};
use crate::runtime::Result;

/// A row's moves, with what is known about them and about its board.
pub(super) struct Play<'a> {
    pub row: usize,
    pub board: &'a [u8],
    pub moves: &'a [u8],
    pub attempt: Attempt,
    /// `None` if the board is unsolvable.
    pub optimum: Option<u32>,
}

/// Asks for the distance to the goal after this many moves of a play. One past the limit is of no
/// interest, which spares Admiral its deep search.
type Probe = (u32, MoveLimit);

/// The plays of a chunk's rows.
pub(super) struct Analysis<'a> {
    pub puzzle: &'a dyn BulkPuzzle,
    pub plays: Vec<Play<'a>>,
}

impl Analysis<'_> {
    /// Answers one probe for each play; `None` where there is no probe, or no way within its limit.
    fn distances(&self, probes: impl Iterator<Item = Option<Probe>>) -> Result<Vec<Option<u32>>> {
        let mut batches: HashMap<_, (Vec<_>, TextList)> = HashMap::default();
        for (index, &Play { board, moves, .. }, probe) in izip!(0.., &self.plays, probes) {
            let Some((played, limit)) = probe else { continue };
            let (indices, boards) = batches.entry(limit).or_default();
            indices.push(index);
            boards.push_with(|out| self.puzzle.for_board(board).advance(board, moves, played, out));
        }
        let mut distances = vec![None; self.plays.len()];
        for (limit, (indices, boards)) in batches {
            let answers = self.puzzle.solve(&boards.to_slices(), Query::moves(limit))?;
            for (index, outcome) in indices.into_iter().zip(answers.outcomes) {
                distances[index] = outcome.and_then(Outcome::moves);
            }
        }
        Ok(distances)
    }

    /// Sets the `progress` reward of each play that is illegal or unfinished.
    pub fn reward_progress(&self, grades: &mut [Grade]) -> Result<()> {
        let probes = self.plays.iter().map(|&Play { row, attempt, optimum, .. }| {
            let falls_short = matches!(grades[row].verdict, Verdict::Illegal | Verdict::Unfinished);
            falls_short.then_some((attempt.legal_moves, MoveLimit::AtMost(optimum?)))
        });
        for (play, remaining) in self.plays.iter().zip(self.distances(probes)?) {
            if let (Some(optimum @ 1..), Some(remaining)) = (play.optimum, remaining) {
                let gained = optimum.saturating_sub(remaining);
                grades[play.row].reward = f64::from(gained) / f64::from(optimum) / 2.0;
            }
        }
        Ok(())
    }

    /// The columns `length`, `remaining` and `first_mistake`. They are null without a play.
    pub fn columns(&self, rows: usize) -> Result<[Column; 3]> {
        let ends = self.plays.iter().map(|play| Some((play.attempt.legal_moves, MoveLimit::None)));
        let remaining = self.distances(ends)?;
        let optimal_moves = self.count_optimal_moves(&remaining)?;
        let mut cells = vec![[None; 3]; rows];
        for (play, remaining, optimal) in izip!(&self.plays, remaining, optimal_moves) {
            let Attempt { legal_moves, has_illegal_move } = play.attempt;
            let first_mistake = (optimal < legal_moves || has_illegal_move).then_some(optimal + 1);
            cells[play.row] = [Some(legal_moves), remaining, first_mistake];
        }
        Ok([0, 1, 2].map(|column| Column::integers(cells.iter().map(|row| row[column]))))
    }

    /// For each play, the number of optimal moves that it starts with.
    ///
    /// The first N moves are optimal exactly if they leave `optimum - N`. A move gains at most one,
    /// so lost ground is never made up, and a binary search finds the last such N. All plays take
    /// each step together, so that the solver gets whole batches.
    fn count_optimal_moves(&self, remaining: &[Option<u32>]) -> Result<Vec<u32>> {
        let (mut least, mut most) = (Vec::new(), Vec::new());
        for (play, remaining) in self.plays.iter().zip(remaining) {
            // No move is optimal on an unsolvable board.
            let (length, optimum) = (play.attempt.legal_moves, play.optimum.unwrap_or(0));
            let is_optimal = remaining.is_some_and(|remaining| length + remaining == optimum);
            least.push(if is_optimal { length } else { 0 });
            most.push(if is_optimal { length } else { length.saturating_sub(1).min(optimum) });
        }
        let halfway = |least: u32, most: u32| (least + most).div_ceil(2);
        while least != most {
            let probes = izip!(&least, &most, &self.plays).map(|(&least, &most, play)| {
                let (played, optimum) = (halfway(least, most), play.optimum?);
                (least < most).then(|| (played, MoveLimit::AtMost(optimum - played)))
            });
            for (distance, least, most) in izip!(self.distances(probes)?, &mut least, &mut most) {
                match distance {
                    Some(_) => *least = halfway(*least, *most),
                    None if least < most => *most = halfway(*least, *most) - 1,
                    None => {}
                }
            }
        }
        Ok(least)
    }
}
