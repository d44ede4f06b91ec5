//! Every distance of a small puzzle, by a breadth-first search from its goals.

use std::fmt::{self, Display};
use std::hash::Hash;
use std::ops::Range;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::MAX_DISTANCE;
use super::checks::{check_undoable, fault};
use crate::platform::memory;
use crate::puzzle::sampler::{CountRange, Random};
use crate::runtime::{Error, ErrorKind, Event, Result, Runtime};

/// The boards whose moves one thread tries at a time.
const PIECE_BOARDS: usize = 128;
/// The pieces between two looks at the memory that is left.
const ROUND_PIECES: usize = 128;

/// Every solvable board of a small puzzle, with its distance to the nearest goal.
/// [`Context::distance_table`](crate::Context::distance_table) builds one.
pub struct DistanceTable<B> {
    /// In the order of the search, which does not depend on the threads.
    distances: IndexMap<B, u32>,
    /// Where the boards of each distance start, and then where the last ones end.
    layer_starts: Vec<usize>,
}

impl<B: Eq + Hash> DistanceTable<B> {
    /// The fewest moves from `board` to a goal, or `None` if there is no way.
    pub fn distance(&self, board: &B) -> Option<u32> {
        self.distances.get(board).copied()
    }

    /// A solvable board, drawn uniformly.
    pub fn random_board(&self, random: &mut Random) -> B
    where
        B: Clone,
    {
        self.board(random.below(self.distances.len())).clone()
    }

    /// The number of boards at each distance, from 0 to the greatest.
    pub fn counts(&self) -> Vec<usize> {
        self.layer_starts.windows(2).map(|layer| layer[1] - layer[0]).collect()
    }

    pub(super) fn greatest_distance(&self) -> u32 {
        self.layer_starts.len() as u32 - 2
    }

    /// The indices of the boards whose distance is in `range`.
    pub(super) fn indices(&self, range: CountRange) -> Range<usize> {
        let start_of = |distance: u32| self.layer_starts.get(distance as usize).copied();
        let end = self.distances.len();
        start_of(range.least).unwrap_or(end)..start_of(range.most.saturating_add(1)).unwrap_or(end)
    }

    pub(super) fn board(&self, index: usize) -> &B {
        self.distances.get_index(index).expect("the index is in the table").0
    }
}

impl<B: Eq + Hash + Display + Send + Sync> DistanceTable<B> {
    pub(crate) fn build<M: Display>(
        runtime: &Runtime,
        goals: impl IntoIterator<Item = B>,
        moves: impl Fn(&B) -> Vec<(M, B)> + Sync,
    ) -> Result<Self> {
        let mut table = Self { distances: IndexMap::new(), layer_starts: vec![0] };
        for goal in goals {
            table.make_room(1)?;
            table.distances.insert(goal, 0);
        }
        let Some((goal, _)) = table.distances.first() else {
            return Err(Error::new(ErrorKind::Puzzle, "a table needs at least one goal"));
        };
        // The search starts at the goals, so it would never meet the moves that only lead there.
        if table.distances.keys().all(|goal| moves(goal).is_empty()) {
            let rule =
                "it is a goal and has no moves, so the moves that lead to it cannot be undone";
            return Err(fault(goal, rule).with_cure("allow moves from a goal, or use no table"));
        }
        let searched = runtime.pool.install(|| table.search(runtime, &moves));
        runtime.emit(Event::WaitEnded);
        searched.map(|()| table)
    }

    fn search<M: Display>(
        &mut self,
        runtime: &Runtime,
        moves: &(impl Fn(&B) -> Vec<(M, B)> + Sync),
    ) -> Result<()> {
        runtime.emit(Event::Waiting { task: "building the table of distances", fraction: None });
        let (mut layer, mut distance) = (0..self.distances.len(), 0);
        while !layer.is_empty() {
            if distance > MAX_DISTANCE {
                let rule = format!("it needs more than {MAX_DISTANCE} moves, which is the limit");
                return Err(fault(self.board(layer.start), rule));
            }
            self.layer_starts.push(layer.end);
            let piece = |start: usize| start..layer.end.min(start + PIECE_BOARDS);
            let pieces: Vec<_> = layer.clone().step_by(PIECE_BOARDS).map(piece).collect();
            for round in pieces.chunks(ROUND_PIECES) {
                let expand = |piece: &Range<usize>| {
                    runtime.check_cancelled()?;
                    self.new_neighbours(piece.clone(), moves)
                };
                for found in round.par_iter().map(expand).collect::<Vec<_>>() {
                    let found = found?;
                    self.make_room(found.len())?;
                    self.distances.extend(found.into_iter().map(|board| (board, distance + 1)));
                }
            }
            (layer, distance) = (layer.end..self.distances.len(), distance + 1);
        }
        Ok(())
    }

    /// The boards one move from those at `indices` that are not in the table yet, with repeats.
    fn new_neighbours<M: Display>(
        &self,
        indices: Range<usize>,
        moves: impl Fn(&B) -> Vec<(M, B)>,
    ) -> Result<Vec<B>> {
        let mut found = Vec::new();
        for board in indices.map(|index| self.board(index)) {
            for (step, next) in moves(board) {
                check_undoable(board, &step, &next, &moves(&next))?;
                if !self.distances.contains_key(&next) {
                    found.push(next);
                }
            }
        }
        Ok(found)
    }

    /// Makes room for `more` boards. The table doubles, if the memory for all of that is free.
    fn make_room(&mut self, more: usize) -> Result<()> {
        let count = self.distances.len();
        if count + more <= self.distances.capacity() {
            return Ok(());
        }
        // What a board keeps on the heap is unknown, but goes with the length of its text.
        let heap_bytes = match self.distances.last() {
            Some((board, _)) if std::mem::needs_drop::<B>() => 32 + 4 * board.to_string().len(),
            _ => 0,
        };
        let entry_bytes = size_of::<(u64, B, u32)>() + 2 * size_of::<usize>() + heap_bytes;
        let more = more.max(count);
        let bytes = (count + more).saturating_mul(entry_bytes);
        if memory::has_room_for(bytes) && self.distances.try_reserve_exact(more).is_ok() {
            return Ok(());
        }
        let cause = format!(
            "the table of distances does not fit in memory: it has {count} boards within {} moves \
             of a goal, and the {} MB that it needs to grow are not free",
            self.layer_starts.len() - 1,
            bytes.div_ceil(1_000_000),
        );
        Err(Error::new(ErrorKind::Resources, cause)
            .with_cure("make the puzzle smaller, or compute its `distance` without a table"))
    }
}

impl<B> fmt::Debug for DistanceTable<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DistanceTable")
            .field("boards", &self.distances.len())
            .finish_non_exhaustive()
    }
}
