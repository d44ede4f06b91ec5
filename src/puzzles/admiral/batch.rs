//! Solves a batch of boards, each with the cheapest table that can answer it.
//!
//! All boards are looked up in the near table first. The rest become tasks for the deep tables,
//! which are opened only if there is such a task. `None` stands for text that is not a board.

use super::{Board, CELLS, DeepTask, Detail, Direction, Lookup, Path, Position, REACH, near};
use crate::puzzles::{NO_LIMIT, Outcome};
use crate::runtime::Result;

/// Solves tasks with the deep tables.
pub(super) type DeepSolver<'a> = &'a dyn Fn(&mut [DeepTask], Detail) -> Result<()>;

pub(super) struct Solved {
    pub outcomes: Vec<Option<Outcome>>,
    /// With [`Detail::Path`], the first optimal solution of each board; empty if it has none.
    pub paths: Vec<Path>,
    detail: Detail,
}

pub(super) fn solve(
    boards: &[Option<Board>],
    limit: u32,
    detail: Detail,
    solve_deep: DeepSolver<'_>,
) -> Result<Solved> {
    let mut solved = look_up(boards, limit, detail);
    if limit > REACH.into() {
        let tasks = deep_tasks(boards, &solved.outcomes, |_| limit);
        solved.add_deep(tasks, solve_deep)?;
    }
    Ok(solved)
}

/// For each board, every move that starts an optimal solution; none unless it is solved.
pub(super) fn best_moves(
    boards: &[Option<Board>],
    outcomes: &[Option<Outcome>],
    solve_deep: DeepSolver<'_>,
) -> Result<Vec<Path>> {
    // A move is optimal if the board after it can be solved in one move fewer.
    let (mut candidates, mut successors) = (Vec::new(), Vec::new());
    for (index, (board, outcome)) in boards.iter().zip(outcomes).enumerate() {
        let (Some(board), Some(Outcome::Solved(moves @ 1..))) = (board, outcome) else { continue };
        for (step, successor) in board.successors() {
            candidates.push((index, step as Direction, moves - 1));
            successors.push(Some(successor));
        }
    }

    let mut solved = look_up(&successors, NO_LIMIT, Detail::Depth);
    let mut tasks = deep_tasks(&successors, &solved.outcomes, |index| candidates[index].2);
    // No move saves more than one, which spares a search all its passes but the last.
    tasks.iter_mut().for_each(|task| task.min_depth = task.max_depth);
    solved.add_deep(tasks, solve_deep)?;

    let mut best = vec![Path::default(); boards.len()];
    for ((index, direction, moves_left), outcome) in candidates.into_iter().zip(solved.outcomes) {
        let is_optimal = outcome == Some(Outcome::Solved(moves_left));
        // Which moves are optimal cannot be predicted, so this avoids a branch.
        best[index].append(u64::from(direction) * u64::from(is_optimal), is_optimal.into());
    }
    Ok(best)
}

impl Solved {
    /// Solves `tasks`, and records those that are within their limits.
    fn add_deep(&mut self, mut tasks: Vec<DeepTask>, solve: DeepSolver<'_>) -> Result<()> {
        if !tasks.is_empty() {
            solve(&mut tasks, self.detail)?;
        }
        let mut unfinished = Vec::new();
        for task in &tasks {
            let Some(depth) = task.depth.filter(|&depth| depth <= task.max_depth) else { continue };
            let moves = u32::from(task.forced.is_some()) + u32::from(depth);
            self.outcomes[task.index] = Some(Outcome::Solved(moves));
            if self.detail == Detail::Path {
                let directions = || task.path.directions();
                self.paths[task.index] = task.forced.into_iter().chain(directions()).collect();
                let end = directions().fold(task.start, Position::step);
                unfinished.push((task.index, Lookup::start(end.cells)));
            }
        }
        for (index, lookup) in unfinished {
            self.paths[index].append(lookup.solution(), lookup.depth().unwrap_or(0));
        }
        Ok(())
    }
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
    Solved { outcomes, paths, detail }
}

/// A task for each board beyond the near table that may yet be within its limit.
fn deep_tasks(
    boards: &[Option<Board>],
    outcomes: &[Option<Outcome>],
    limit_of: impl Fn(usize) -> u32,
) -> Vec<DeepTask> {
    let task = |index: usize| {
        let (start, forced) = boards[index]?.core()?;
        let core_limit = limit_of(index).checked_sub(forced.is_some().into())?;
        let max_depth = u8::try_from(core_limit).unwrap_or(u8::MAX);
        // The depth is beyond the near table's, and has the parity of the row distance.
        let distance = row_distance(start);
        let min_depth = distance.max(REACH + 2 - distance % 2);
        let (depth, path) = Default::default();
        let task = DeepTask { index, forced, start, min_depth, max_depth, depth, path };
        (min_depth <= max_depth).then_some(task)
    };
    let beyond = (0..boards.len()).filter(|&index| outcomes[index] == Some(Outcome::TooDifficult));
    beyond.filter_map(task).collect()
}

/// For each three consecutive cells and their contents, how many rows their ships are from home.
/// The flagship does not count.
static DISTANCES: [[u8; 512]; 7] = {
    let mut distances = [[0; 512]; 7];
    let mut index = 0;
    while index < 512 * CELLS.len() {
        let (cell, contents) = (index / 512, index % 512);
        let ship = (contents >> (3 * (cell % 3))) as u8 & 7;
        if ship != 0 {
            distances[cell / 3][contents] += ship.abs_diff(CELLS[cell].0);
        }
        index += 1;
    }
    distances
};

/// The rows that the ships have to travel, in all. A move shifts one ship by one row, so this is at
/// most the depth, and has its parity.
#[inline(always)]
pub(super) fn row_distance(position: Position) -> u8 {
    let contents = |group: usize| (position.cells >> (9 * group)) as usize % 512;
    (0..DISTANCES.len()).map(|group| DISTANCES[group][contents(group)]).sum()
}
