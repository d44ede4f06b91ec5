//! Follows answers move by move: how far from the goal they end, and where they first go wrong.

use super::claims::{Attempt, Ending};
use super::reward::partial_credit;
use crate::ops::Column;
use crate::puzzles::interface::{BulkPuzzle, MoveLimit, Query, TextList};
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

/// Answers each probe; `None` where the distance is past the probe's limit, or there is no way.
fn distances(puzzle: &dyn BulkPuzzle, probes: &[Probe<'_>]) -> Result<Vec<Option<u32>>> {
    let mut order: Vec<_> = (0..probes.len()).collect();
    order.sort_by_key(|&index| probes[index].limit.resolve(0));
    let mut distances = vec![None; probes.len()];
    for group in order.chunk_by(|&one, &other| probes[one].limit == probes[other].limit) {
        let mut positions = TextList::default();
        for Probe { play, played, .. } in group.iter().map(|&index| &probes[index]) {
            positions.push_with(|out| {
                puzzle.for_board(play.board).advance(play.board, play.moves, *played, out)
            });
        }
        let answers = puzzle.solve(&positions.to_slices(), Query::moves(probes[group[0]].limit))?;
        for (&index, outcome) in group.iter().zip(answers.outcomes) {
            distances[index] = outcome.and_then(|outcome| outcome.moves());
        }
    }
    Ok(distances)
}

/// Sets the `progress` reward of the rows of `plays`, which are illegal or unfinished.
pub(super) fn reward_progress<'a>(
    puzzle: &dyn BulkPuzzle,
    plays: impl Iterator<Item = Play<'a>>,
    rewards: &mut [f64],
) -> Result<()> {
    let probe = |play: Play<'a>| {
        let limit = MoveLimit::AtMost(play.optimum?);
        Some(Probe { play, played: play.attempt.legal_moves, limit })
    };
    let probes: Vec<_> = plays.filter_map(probe).collect();
    for (Probe { play, .. }, remaining) in probes.iter().zip(distances(puzzle, &probes)?) {
        if let (Some(optimum), Some(remaining)) = (play.optimum, remaining) {
            rewards[play.row] = partial_credit(optimum, remaining);
        }
    }
    Ok(())
}

/// The columns `length`, `remaining` and `first_mistake`. They are null in rows without a play.
pub(super) fn columns(
    puzzle: &dyn BulkPuzzle,
    plays: &[Play<'_>],
    rows: usize,
) -> Result<[Column; 3]> {
    let lengths = plays.iter().map(|play| Some(play.attempt.legal_moves)).collect();
    let at_end = |&play| Probe { play, played: play.attempt.legal_moves, limit: MoveLimit::None };
    let remaining = distances(puzzle, &plays.iter().map(at_end).collect::<Vec<_>>())?;
    let optimal_moves = count_optimal_moves(puzzle, plays, &remaining)?;
    let first_mistake = |(play, optimal): (&Play<'_>, u32)| {
        let Attempt { legal_moves, ending } = play.attempt;
        (optimal < legal_moves || ending == Ending::IllegalMove).then_some(optimal + 1)
    };
    let first_mistakes = plays.iter().zip(optimal_moves).map(first_mistake).collect();

    Ok([lengths, remaining, first_mistakes].map(|values: Vec<Option<u32>>| {
        let mut by_row = vec![None; rows];
        plays.iter().zip(values).for_each(|(play, value)| by_row[play.row] = value);
        Column::integers(by_row.into_iter())
    }))
}

/// A binary search for the number of optimal moves that a play starts with.
struct MistakeSearch {
    optimum: u32,
    at_least: u32,
    at_most: u32,
}

impl MistakeSearch {
    fn new(play: &Play<'_>, remaining: Option<u32>) -> Self {
        // No move is optimal on an unsolvable board.
        let optimum = play.optimum.unwrap_or(0);
        let length = play.attempt.legal_moves;
        if remaining.is_some_and(|remaining| length + remaining == optimum) {
            Self { optimum, at_least: length, at_most: length }
        } else {
            Self { optimum, at_least: 0, at_most: length.saturating_sub(1).min(optimum) }
        }
    }
}

/// For each play, the number of optimal moves that it starts with.
///
/// The first N moves are optimal exactly if they leave `optimum - N`. A move gains at most one, so
/// lost ground is never made up, and a binary search finds the last such N. All plays take each
/// step together, so that the solver gets whole batches.
fn count_optimal_moves(
    puzzle: &dyn BulkPuzzle,
    plays: &[Play<'_>],
    remaining: &[Option<u32>],
) -> Result<Vec<u32>> {
    let mut searches: Vec<_> = plays
        .iter()
        .zip(remaining)
        .map(|(play, &remaining)| MistakeSearch::new(play, remaining))
        .collect();
    loop {
        let (mut open, mut probes) = (Vec::new(), Vec::new());
        for (search, &play) in searches.iter_mut().zip(plays) {
            if search.at_least < search.at_most {
                let played = (search.at_least + search.at_most).div_ceil(2);
                let limit = MoveLimit::AtMost(search.optimum - played);
                probes.push(Probe { play, played, limit });
                open.push(search);
            }
        }
        if open.is_empty() {
            return Ok(searches.iter().map(|search| search.at_least).collect());
        }
        let distances = distances(puzzle, &probes)?;
        for ((search, probe), distance) in open.into_iter().zip(&probes).zip(distances) {
            match distance {
                Some(_) => search.at_least = probe.played,
                None => search.at_most = probe.played - 1,
            }
        }
    }
}
