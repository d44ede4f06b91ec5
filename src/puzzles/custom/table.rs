//! Every distance of a small puzzle, by a breadth-first search from its goals.

use std::collections::hash_map::Entry;
use std::fmt::{self, Display};
use std::hash::Hash;

use foldhash::HashMap;
use rayon::prelude::*;

use super::{MAX_DISTANCE, check_undoable, fault};
use crate::platform::memory;
use crate::puzzles::{CountRange, Random};
use crate::runtime::{Error, ErrorKind, Event, Result, Runtime};

/// A table is built at the start of every run, and a larger one would take minutes. The limit also
/// stops the search of a vast puzzle long before it has filled a large machine.
pub(crate) const MAX_TABLE_BOARDS: usize = 50_000_000;
/// The boards whose moves one thread tries at a time.
const PIECE_BOARDS: usize = 128;
/// The boards whose moves are tried between two looks at the memory that is left.
const ROUND_BOARDS: usize = 128 * PIECE_BOARDS;

/// Every solvable board of a small puzzle, with its distance to the nearest goal.
/// [`Context::distance_table`](crate::Context::distance_table) builds one.
pub struct DistanceTable<B> {
    distances: HashMap<B, u32>,
    /// In the order of the search, which does not depend on the threads. Indices into this would
    /// save the map its copies, but take over twice as long to look up.
    boards: Vec<B>,
    /// Where the boards of each distance start, and then where the last ones end.
    layer_starts: Vec<usize>,
    /// The search fails beyond this.
    most_boards: usize,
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
        self.boards[random.below(self.boards.len())].clone()
    }

    /// The number of boards at each distance, from 0 to the greatest.
    pub fn counts(&self) -> Vec<usize> {
        self.layer_starts.windows(2).map(|layer| layer[1] - layer[0]).collect()
    }

    pub(super) fn greatest_distance(&self) -> u32 {
        self.layer_starts.len() as u32 - 2
    }

    /// The boards whose distance is in `range`.
    pub(super) fn within(&self, range: CountRange) -> &[B] {
        let end = self.boards.len();
        let start_of = |distance: u32| *self.layer_starts.get(distance as usize).unwrap_or(&end);
        &self.boards[start_of(range.least)..start_of(range.most.saturating_add(1))]
    }
}

impl<B: Clone + Eq + Hash + Display + Send + Sync> DistanceTable<B> {
    pub(crate) fn build<M: Display>(
        runtime: &Runtime,
        goals: impl IntoIterator<Item = B>,
        moves: impl Fn(&B) -> Vec<(M, B)> + Sync,
        most_boards: usize,
    ) -> Result<Self> {
        let (distances, boards) = Default::default();
        let mut table = Self { distances, boards, layer_starts: vec![0], most_boards };
        for goal in goals {
            table.insert(goal, 0)?;
        }
        let Some(goal) = table.boards.first() else {
            return Err(Error::new(ErrorKind::Puzzle, "a table needs at least one goal"));
        };
        // The search starts at the goals, so it would never meet the moves that only lead there.
        if table.boards.iter().all(|goal| moves(goal).is_empty()) {
            let rule =
                "it is a goal and has no moves, so the moves that lead to it cannot be undone";
            return Err(fault(goal, rule).with_cure("allow moves from a goal, or use no table"));
        }
        let expand = |table: &Self, boards: &[B]| {
            runtime.check_cancelled()?;
            let mut found = Vec::new();
            for board in boards {
                for (step, next) in moves(board) {
                    check_undoable(board, &step, &next, &moves(&next))?;
                    if !table.distances.contains_key(&next) {
                        found.push(next);
                    }
                }
            }
            Ok(found)
        };
        runtime.emit(Event::Waiting { task: "building the table of distances", fraction: None });
        let searched = runtime.pool.install(|| table.search(expand));
        runtime.emit(Event::WaitEnded);
        searched.map(|()| table)
    }

    /// `expand` gives the boards one move from some others that are not in the table yet, with
    /// repeats.
    fn search(&mut self, expand: impl Fn(&Self, &[B]) -> Result<Vec<B>> + Sync) -> Result<()> {
        let (mut layer, mut distance) = (0..self.boards.len(), 0);
        while !layer.is_empty() {
            if distance > MAX_DISTANCE {
                let rule = format!("it needs more than {MAX_DISTANCE} moves, which is the limit");
                return Err(fault(&self.boards[layer.start], rule));
            }
            self.layer_starts.push(layer.end);
            for start in layer.clone().step_by(ROUND_BOARDS) {
                let round = &self.boards[start..layer.end.min(start + ROUND_BOARDS)];
                let pieces = round.par_chunks(PIECE_BOARDS).map(|piece| expand(self, piece));
                for found in pieces.collect::<Vec<_>>() {
                    for board in found? {
                        self.insert(board, distance + 1)?;
                    }
                }
            }
            (layer, distance) = (layer.end..self.boards.len(), distance + 1);
        }
        Ok(())
    }

    /// Adds `board`, unless it is there already.
    fn insert(&mut self, board: B, distance: u32) -> Result<()> {
        let count = self.boards.len();
        let has_room = (count < self.boards.capacity() || self.double(&board))
            && self.distances.try_reserve(1).is_ok();
        if !has_room {
            return Err(too_large("the free memory", count, distance));
        }
        if let Entry::Vacant(entry) = self.distances.entry(board) {
            if count == self.most_boards {
                return Err(too_large("the memory that a table may take", count, distance));
            }
            self.boards.push(entry.key().clone());
            entry.insert(distance);
        }
        Ok(())
    }

    /// Makes room for as many boards again, if the memory that all of them will take is free.
    fn double(&mut self, typical: &B) -> bool {
        // What a board keeps on the heap is unknown, but goes with the length of its text.
        let heap_bytes =
            if std::mem::needs_drop::<B>() { 32 + 4 * typical.to_string().len() } else { 0 };
        // A hash map may be half empty.
        let entry_bytes = size_of::<B>() + 2 * size_of::<(B, u32)>() + 2 * heap_bytes;
        let more = self.boards.len().max(1);
        memory::has_room_for((2 * more).saturating_mul(entry_bytes))
            && self.boards.try_reserve_exact(more).is_ok()
    }
}

fn too_large(limit: &str, boards: usize, distance: u32) -> Error {
    let cause = format!(
        "the table of distances does not fit in {limit}: \
         over {boards} boards lie within {distance} moves of a goal"
    );
    Error::new(ErrorKind::Resources, cause)
        .with_cure("make the puzzle smaller, or compute its `distance` without a table")
}

impl<B> fmt::Debug for DistanceTable<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DistanceTable").field("boards", &self.boards.len()).finish_non_exhaustive()
    }
}
