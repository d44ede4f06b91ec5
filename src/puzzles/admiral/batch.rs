//! Solves a batch of boards, each with the cheapest table that can answer it.
//!
//! All boards are looked up in the near table first. The rest become tasks for the deep tables,
//! which are opened only if there is such a task. `None` stands for text that is not a board.

use super::Board;
use super::deep::{DeepTask, Detail};
use super::grid::{Direction, Position};
use super::near::{self, Lookup, REACH};
use super::path::Path;
use crate::puzzles::interface::{NO_LIMIT, Outcome};
use crate::runtime::Result;

/// Solves tasks with the deep tables.
pub(super) type DeepSolver<'a> = &'a dyn Fn(&mut [DeepTask], Detail) -> Result<()>;

pub(super) struct Solved {
    pub outcomes: Vec<Option<Outcome>>,
    /// With [`Detail::Path`], the first optimal solution of each board; empty if it has none.
    pub paths: Vec<Path>,
}

pub(super) fn solve(
    boards: &[Option<Board>],
    limit: u32,
    detail: Detail,
    solve_deep: DeepSolver<'_>,
) -> Result<Solved> {
    let mut solved = look_up(boards, limit, detail);
    if limit <= REACH.into() {
        return Ok(solved);
    }
    let mut tasks = deep_tasks(boards, &solved.outcomes, |_| limit);
    if tasks.is_empty() {
        return Ok(solved);
    }
    solve_deep(&mut tasks, detail)?;

    let mut unfinished = Vec::new();
    for task in &tasks {
        let Some(depth) = task.depth.filter(|&depth| depth <= task.max_depth) else { continue };
        let forced = boards[task.index].and_then(|board| board.core()?.1);
        let moves = u32::from(forced.is_some()) + u32::from(depth);
        solved.outcomes[task.index] = Some(Outcome::Solved(moves));
        if detail == Detail::Path {
            let directions = || task.path_to_near_table.directions();
            solved.paths[task.index] = forced.into_iter().chain(directions()).collect();
            let end = directions().fold(task.start, Position::step);
            unfinished.push((task.index, Lookup::start(end.cells)));
        }
    }
    for (index, lookup) in unfinished {
        solved.paths[index].append(lookup.solution(), lookup.depth().unwrap_or(0));
    }
    Ok(solved)
}

/// For each board, one bit for each move that starts an optimal solution; none unless it is solved.
pub(super) fn best_moves(
    boards: &[Option<Board>],
    outcomes: &[Option<Outcome>],
    solve_deep: DeepSolver<'_>,
) -> Result<Vec<u8>> {
    /// A move is optimal if the board after it can be solved in `moves_left`.
    struct Candidate {
        board_index: usize,
        direction: Direction,
        moves_left: u32,
    }
    let (mut candidates, mut successors) = (Vec::new(), Vec::new());
    for (board_index, (board, outcome)) in boards.iter().zip(outcomes).enumerate() {
        let (Some(board), Some(Outcome::Solved(moves @ 1..))) = (board, outcome) else { continue };
        for (step, successor) in board.successors() {
            let direction = step as Direction;
            candidates.push(Candidate { board_index, direction, moves_left: moves - 1 });
            successors.push(Some(successor));
        }
    }

    let near_outcomes = look_up(&successors, NO_LIMIT, Detail::Depth).outcomes;
    let mut tasks = deep_tasks(&successors, &near_outcomes, |index| candidates[index].moves_left);
    if !tasks.is_empty() {
        // No move saves more than one, which spares a search all its passes but the last.
        tasks.iter_mut().for_each(|task| task.min_depth = task.max_depth);
        solve_deep(&mut tasks, Detail::Depth)?;
    }

    let mut best = vec![0; boards.len()];
    for (candidate, outcome) in candidates.iter().zip(near_outcomes) {
        let is_optimal = outcome == Some(Outcome::Solved(candidate.moves_left));
        best[candidate.board_index] |= u8::from(is_optimal) << candidate.direction;
    }
    for task in tasks.iter().filter(|task| task.depth == Some(task.max_depth)) {
        let candidate = &candidates[task.index];
        best[candidate.board_index] |= 1 << candidate.direction;
    }
    Ok(best)
}

/// A board whose look-up in the near table is under way.
#[derive(Clone, Copy)]
struct Pending {
    lookup: Lookup,
    is_solvable: bool,
    forced: Option<Direction>,
}

impl Pending {
    const UNSOLVABLE: Self = Self { lookup: Lookup::MISS, is_solvable: false, forced: None };

    #[inline(always)]
    fn start(board: Option<Board>) -> Self {
        board.and_then(Board::core).map_or(Self::UNSOLVABLE, |(core, forced)| Self {
            lookup: Lookup::fetch_pilot(core.cells),
            is_solvable: true,
            forced,
        })
    }

    #[inline(always)]
    fn outcome(&self, limit: u32) -> Outcome {
        if !self.is_solvable {
            return Outcome::Unsolvable;
        }
        self.lookup.depth().map_or(Outcome::TooDifficult, |depth| {
            Outcome::within(u32::from(self.forced.is_some()) + u32::from(depth), limit)
        })
    }

    #[inline(always)]
    fn path(&self, outcome: Option<Outcome>) -> Path {
        let Some(Outcome::Solved(length)) = outcome else { return Path::default() };
        let from_core = self.lookup.solution();
        let moves = self.forced.map_or(from_core, |first| from_core << 2 | u64::from(first));
        Path::short(moves, length as u8)
    }
}

/// Answers from the near table alone. The boards beyond it come out too difficult.
fn look_up(boards: &[Option<Board>], limit: u32, detail: Detail) -> Solved {
    let mut outcomes = Vec::with_capacity(boards.len());
    let mut paths = Vec::with_capacity(if detail == Detail::Path { boards.len() } else { 0 });
    let mut pending = [Pending::UNSOLVABLE; near::BATCH];
    for boards in boards.chunks(near::BATCH) {
        let pending = &mut pending[..boards.len()];
        for (pending, &board) in pending.iter_mut().zip(boards) {
            *pending = Pending::start(board);
        }
        for Pending { lookup, .. } in pending.iter_mut() {
            lookup.fetch_slot();
            if detail == Detail::Path {
                lookup.prefetch_solution();
            }
        }
        let first = outcomes.len();
        let pairs = pending.iter().zip(boards);
        outcomes.extend(pairs.map(|(pending, board)| board.map(|_| pending.outcome(limit))));
        if detail == Detail::Path {
            let pairs = pending.iter().zip(&outcomes[first..]);
            paths.extend(pairs.map(|(pending, &outcome)| pending.path(outcome)));
        }
    }
    Solved { outcomes, paths }
}

/// A task for each board beyond the near table that may yet be within its limit.
fn deep_tasks(
    boards: &[Option<Board>],
    outcomes: &[Option<Outcome>],
    limit_of: impl Fn(usize) -> u32,
) -> Vec<DeepTask> {
    let task = |index: usize| {
        let (core, forced) = boards[index]?.core()?;
        let core_limit = limit_of(index).checked_sub(forced.is_some().into())?;
        let max_depth = u8::try_from(core_limit).unwrap_or(u8::MAX);
        // The depth is beyond the near table's, and has the parity of the row distance.
        let distance = core.row_distance();
        let min_depth = distance.max(REACH + 2 - distance % 2);
        (min_depth <= max_depth).then(|| DeepTask::new(index, core, min_depth, max_depth))
    };
    let beyond = (0..boards.len()).filter(|&index| outcomes[index] == Some(Outcome::TooDifficult));
    beyond.filter_map(task).collect()
}
