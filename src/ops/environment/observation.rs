//! What an agent and its teacher see of each position.

use crate::ops::encode::{for_each_group, invalid_at, zeros};
use crate::platform::text::words;
use crate::puzzles::interface::{BulkPuzzle, Encoding, MoveLimit, Query, TextList};
use crate::runtime::{Result, Runtime};

/// The most games that one thread observes at a time.
const GROUP: usize = 256;

/// The positions of all games, each array in the order of the games.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Observation {
    /// Each position, as [`encode`](crate::encode) lays it out.
    pub cells: Vec<i16>,
    /// The fewest moves to the goal; -1 past the move limit, or if there is no way.
    pub distances: Vec<i32>,
    /// For each game and action, whether it is legal.
    pub action_mask: Vec<bool>,
    /// For each game and action, whether it starts an optimal solution within the move limit.
    pub best_actions: Vec<bool>,
}

/// The part of an [`Observation`] for one group of games.
struct GroupObservation<'a> {
    first_game: usize,
    cells: &'a mut [i16],
    distances: &'a mut [i32],
    action_mask: &'a mut [bool],
    best_actions: &'a mut [bool],
}

pub(super) struct Inspector<'a> {
    pub runtime: &'a Runtime,
    pub puzzle: &'a dyn BulkPuzzle,
    pub encoding: &'a dyn Encoding,
    pub limit: MoveLimit,
    /// Whether some boards are likely to need a search, so that even a few are worth sharing out.
    pub expects_search: bool,
}

impl Inspector<'_> {
    /// It fails at an invalid board.
    pub fn observe(&self, boards: &TextList) -> Result<Observation> {
        let (games, actions) = (boards.len(), self.encoding.action_count());
        let width: usize = self.encoding.shape().iter().product();
        let mut all = Observation {
            cells: zeros(games, width)?,
            distances: zeros(games, 1)?,
            action_mask: zeros(games, actions)?,
            best_actions: zeros(games, actions)?,
        };
        let share = games.div_ceil(4 * self.runtime.pool.threads());
        let group = if self.expects_search { share.clamp(4, GROUP) } else { GROUP };
        let positions = all.cells.chunks_mut(group * width).zip(all.distances.chunks_mut(group));
        let masks = all.action_mask.chunks_mut(group * actions);
        let masks = masks.zip(all.best_actions.chunks_mut(group * actions));
        let groups = positions.zip(masks).enumerate().map(
            |(number, ((cells, distances), (action_mask, best_actions)))| GroupObservation {
                first_game: number * group,
                cells,
                distances,
                action_mask,
                best_actions,
            },
        );
        for_each_group(self.runtime, groups, |group| self.fill(boards, group))?;
        Ok(all)
    }

    fn fill(&self, boards: &TextList, group: GroupObservation<'_>) -> Result<()> {
        let GroupObservation { first_game, cells, distances, action_mask, best_actions } = group;
        let boards: Vec<_> =
            (first_game..).take(distances.len()).map(|game| boards.get(game)).collect();
        let (width, actions) = (cells.len() / boards.len(), self.encoding.action_count());
        for (index, board) in boards.iter().enumerate() {
            let encoded = self.encoding.encode(board, &mut cells[index * width..][..width]);
            encoded.map_err(|why| invalid_at(first_game + index, why))?;
            self.encoding.mark_legal(board, &mut action_mask[index * actions..][..actions]);
        }

        let query = Query { best_moves: true, ..Query::moves(self.limit) };
        let answers = self.puzzle.solve(&boards, query)?;
        for (index, best_moves) in answers.best_moves.iter().enumerate() {
            let moves = answers.outcomes[index].and_then(|outcome| outcome.moves());
            distances[index] = moves.map_or(-1, |moves| moves as i32);
            for action in words(best_moves, b"").filter_map(|word| self.encoding.action(word)) {
                best_actions[index * actions + action] = true;
            }
        }
        Ok(())
    }
}
