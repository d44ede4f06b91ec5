//! Follows answers move by move: how far from the goal they end, and where they first go wrong.

use itertools::{Itertools, izip};

use super::scores::Grade;
use super::verdict::{Attempt, Verdict};
use crate::Outcome;
use crate::ops::Column;
use crate::puzzles::{BulkPuzzle, MoveLimit, Query, TextList};
use crate::runtime::Result;

/// A row's moves, with what is known about them and about its board.
#[derive(Clone, Copy)]
pub(super) struct Play<'a> {
    pub row: usize,
    pub board: &'a [u8],
    pub moves: &'a [u8],
    pub attempt: Attempt,
    /// `None` if the board is unsolvable.
    pub optimum: Option<u32>,
}

/// Asks for the distance to the goal after the first `played` moves of a play.
struct Probe<'a> {
    play: Play<'a>,
    played: u32,
    /// A greater distance is of no interest, which spares Admiral its deep search.
    limit: MoveLimit,
}

/// The plays of a chunk's rows.
pub(super) struct Analysis<'a> {
    pub puzzle: &'a dyn BulkPuzzle,
    pub plays: Vec<Play<'a>>,
}

impl<'a> Analysis<'a> {
    /// Answers each probe; `None` where the distance is past its limit, or there is no way.
    fn distances(&self, probes: &[Probe<'_>]) -> Result<Vec<Option<u32>>> {
        let mut distances = vec![None; probes.len()];
        let order = (0..probes.len()).sorted_by_key(|&index| probes[index].limit.resolve(0));
        for (limit, group) in &order.chunk_by(|&index| probes[index].limit) {
            let (group, mut positions) = (Vec::from_iter(group), TextList::default());
            for &index in &group {
                let Probe { play: Play { board, moves, .. }, played, .. } = probes[index];
                let rules = self.puzzle.for_board(board);
                positions.push_with(|out| rules.advance(board, moves, played, out));
            }
            let answers = self.puzzle.solve(&positions.to_slices(), Query::moves(limit))?;
            for (&index, outcome) in group.iter().zip(answers.outcomes) {
                distances[index] = outcome.and_then(Outcome::moves);
            }
        }
        Ok(distances)
    }

    /// Sets the `progress` reward of each play that is illegal or unfinished.
    pub fn reward_progress(&self, grades: &mut [Grade]) -> Result<()> {
        let probe = |&play: &Play<'a>| {
            let falls_short =
                matches!(grades[play.row].verdict, Verdict::Illegal | Verdict::Unfinished);
            let limit = MoveLimit::AtMost(play.optimum?);
            falls_short.then_some(Probe { play, played: play.attempt.legal_moves, limit })
        };
        let probes: Vec<_> = self.plays.iter().filter_map(probe).collect();
        for (Probe { play, .. }, remaining) in probes.iter().zip(self.distances(&probes)?) {
            if let (Some(optimum @ 1..), Some(remaining)) = (play.optimum, remaining) {
                let gained = optimum.saturating_sub(remaining);
                grades[play.row].reward = f64::from(gained) / f64::from(optimum) / 2.0;
            }
        }
        Ok(())
    }

    /// The columns `length`, `remaining` and `first_mistake`. They are null without a play.
    pub fn columns(&self, rows: usize) -> Result<[Column; 3]> {
        let at_end =
            |&play| Probe { play, played: play.attempt.legal_moves, limit: MoveLimit::None };
        let remaining = self.distances(&self.plays.iter().map(at_end).collect::<Vec<_>>())?;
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
        // No move is optimal on an unsolvable board.
        let optimum = |play: &Play<'_>| play.optimum.unwrap_or(0);
        let (mut least, mut most) = (Vec::new(), Vec::new());
        for (play, remaining) in self.plays.iter().zip(remaining) {
            let (length, optimum) = (play.attempt.legal_moves, optimum(play));
            let is_optimal = remaining.is_some_and(|remaining| length + remaining == optimum);
            least.push(if is_optimal { length } else { 0 });
            most.push(if is_optimal { length } else { length.saturating_sub(1).min(optimum) });
        }
        loop {
            let open: Vec<_> = (0..least.len()).filter(|&at| least[at] < most[at]).collect();
            if open.is_empty() {
                return Ok(least);
            }
            let halfway = |&at: &usize| {
                let (play, played) = (self.plays[at], (least[at] + most[at]).div_ceil(2));
                Probe { play, played, limit: MoveLimit::AtMost(optimum(&play) - played) }
            };
            let probes: Vec<_> = open.iter().map(halfway).collect();
            for (at, probe, distance) in izip!(open, &probes, self.distances(&probes)?) {
                match distance {
                    Some(_) => least[at] = probe.played,
                    None => most[at] = probe.played - 1,
                }
            }
        }
    }
}
