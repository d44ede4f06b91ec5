//! `steps`: a row for each position on the way from a board to its goal.

use std::ops::Range;
use std::sync::Arc;

use super::{
    Claims, Column, Field, Input, Labelled, Operation, OutputRows, PositionMap, Table, Tally, Task,
    TextColumn, classes_along, in_memory, schema,
};
use crate::context::Context;
use crate::puzzles::{BoardOptions, BulkPuzzle, MoveLimit, Query, TextList};
use crate::runtime::Result;
use crate::runtime::options::options;

options! {
    /// Which boards [`steps`] follows to the goal.
    #[derive(Clone, Debug)]
    pub struct StepsOptions {
        /// Boards that need more keep one row, without steps
        #[flag(value_name = "N|none", value_parser = MoveLimit::parse, default_value = "none",
            brief = "Write no steps for boards that need more")]
        pub max_moves: MoveLimit,
        /// On a corpus, keep the positions of a split that an earlier split has too
        ///
        /// Only [`steps_files`](crate::steps_files) knows of corpora.
        #[flag(brief = "In a corpus, keep positions that splits share")]
        pub overlap: bool,
        /// The puzzle, the default size and the tables.
        #[command(flatten)]
        pub boards: BoardOptions,
    }
}

/// Follows each board along the solution that [`solve`](crate::solve) gives. The table has a row
/// for each position, the goal included, with `board`, `step`, `position`, `moves_left`, `move`
/// and `best_moves`. A board without a solution keeps one row, in which only `board` has a value.
///
/// ```
/// use muster::{Context, StepsOptions, Value};
///
/// let boards = ["1/20/212/3333/44444/555555"];
/// let table = muster::steps(&Context::new(), &boards, &StepsOptions::default())?;
/// assert_eq!(table.rows(), 4);
/// assert_eq!(table.get(2, "position"), Some(Value::Text("1/01/222/3333/44444/555555")));
/// assert_eq!(table.get(2, "moves_left"), Some(Value::Integer(1)));
/// assert_eq!(table.get(2, "move"), Some(Value::Text("UR")));
/// # Ok::<(), muster::Error>(())
/// ```
pub fn steps(context: &Context, boards: &dyn TextColumn, options: &StepsOptions) -> Result<Table> {
    in_memory::run(context, options, boards, Claims::NONE)
}

impl Task for StepsOptions {
    fn stage(&self) -> &'static str {
        "tracing"
    }

    fn boards(&self) -> &BoardOptions {
        &self.boards
    }

    fn max_moves(&self) -> MoveLimit {
        self.max_moves
    }

    fn operation(&self, puzzle: Arc<dyn BulkPuzzle>) -> Box<dyn Operation> {
        Box::new(Stepper { puzzle, limit: self.max_moves, later_split: None })
    }
}

/// A split of a corpus that is not the first.
pub(crate) struct LaterSplit {
    /// Its place in the order of the splits.
    pub rank: u32,
    /// For each position of the later splits, the rank of the first split that has it.
    pub positions: Arc<PositionMap>,
}

/// The operation of `steps`.
pub(crate) struct Stepper {
    pub puzzle: Arc<dyn BulkPuzzle>,
    pub limit: MoveLimit,
    /// If the boards are of such a split, the positions of the splits before it are left out.
    pub later_split: Option<LaterSplit>,
}

impl Operation for Stepper {
    fn fields(&self) -> Vec<Field> {
        vec![schema::STEP, schema::POSITION, schema::MOVES_LEFT, schema::MOVE, schema::BEST_MOVES]
    }

    fn is_slow(&self, _first_boards: &[&[u8]]) -> bool {
        true
    }

    fn repeats_rows(&self) -> bool {
        true
    }

    fn apply(&self, input: &Input<'_>) -> Result<Labelled> {
        let query =
            Query { solutions: true, on_progress: input.on_progress, ..Query::moves(self.limit) };
        let solved = self.puzzle.solve(input.boards, query)?;
        let optima = Vec::from_iter(solved.outcomes.iter().map(|&outcome| outcome?.moves()));
        let extra_rows = optima.iter().flatten().copied().map(u64::from).sum();
        let mut are_shared = Vec::new();
        if let Some(LaterSplit { rank, positions }) = &self.later_split {
            let classes = classes_along(&*self.puzzle, input.boards, &solved);
            let is_earlier = |first: Option<u64>| first.is_some_and(|first| first < (*rank).into());
            are_shared.extend(positions.get_all(&classes).map(is_earlier));
        }
        let left_out = are_shared.iter().filter(|&&is_shared| is_shared).count() as u64;
        let mut walk = Walk {
            are_shared: are_shared.into_iter(),
            puzzle: Arc::clone(&self.puzzle),
            limit: self.limit,
            boards: input.boards.iter().collect(),
            solutions: solved.solutions,
            optima,
            next: Place::default(),
        };
        let OutputRows { columns, source_rows } = walk.window()?;
        let tally = Tally { extra_rows, left_out, ..Tally::of(&solved.outcomes) };
        let (outcomes, more) = (solved.outcomes, Box::new(walk));
        Ok(Labelled { columns, source_rows, outcomes, tally, more: Some(more) })
    }
}

/// A window's positions take about this many bytes, so that all its columns fit in a core's cache.
const WINDOW_BYTES: usize = 32 << 10;
/// The rows to make room for in a window: enough where positions have a few pieces.
const WINDOW_ROWS: usize = WINDOW_BYTES / 8;
/// The shortest move with its space.
const LEAST_MOVE_BYTES: usize = 3;

/// Follows the boards of a chunk, a window of rows at a time: one crowded board has gigabytes of them.
struct Walk {
    puzzle: Arc<dyn BulkPuzzle>,
    limit: MoveLimit,
    boards: TextList,
    solutions: TextList,
    optima: Vec<Option<u32>>,
    /// Where the next window starts.
    next: Place,
    /// In a later split of a corpus, whether each of the positions to come is left out.
    are_shared: std::vec::IntoIter<bool>,
}

#[derive(Default)]
struct Place {
    row: usize,
    step: u32,
    /// The position after these steps, unless there are none.
    position: Vec<u8>,
    /// Where the next move is in the solution's text.
    offset: usize,
}

impl Iterator for Walk {
    type Item = Result<OutputRows>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.next.row < self.boards.len()).then(|| self.window())
    }
}

impl Walk {
    fn window(&mut self) -> Result<OutputRows> {
        let mut source_rows = Vec::with_capacity(WINDOW_ROWS);
        let mut steps = Vec::with_capacity(WINDOW_ROWS);
        let mut positions = TextList::with_capacity(WINDOW_ROWS, 2 * WINDOW_BYTES);
        let mut moves = TextList::with_capacity(WINDOW_ROWS, 2 * WINDOW_BYTES);
        while self.next.row < self.boards.len() && positions.as_parts().0.len() < WINDOW_BYTES {
            let row = self.next.row;
            if self.optima[row].is_some() {
                steps.extend(self.follow(&mut positions, &mut moves).map(Some));
            } else {
                steps.push(None);
                positions.push(b"");
                moves.push(b"");
                self.next.row += 1;
            }
            source_rows.resize(steps.len(), row);
        }
        let are_shared = &mut self.are_shared;
        if are_shared.len() > 0 {
            let is_kept = |&row: &usize| steps[row].is_none() || are_shared.next() == Some(false);
            let kept: Vec<_> = (0..steps.len()).filter(is_kept).collect();
            source_rows = kept.iter().map(|&row| source_rows[row]).collect();
            steps = kept.iter().map(|&row| steps[row]).collect();
            positions = kept.iter().map(|&row| positions.get(row)).collect();
            moves = kept.iter().map(|&row| moves.get(row)).collect();
        }
        // An empty position is no board, so it gets neither a count nor best moves.
        let query = Query { best_moves: true, ..Query::moves(self.limit) };
        let along = self.puzzle.solve(&positions.to_slices(), query)?;
        let columns = vec![
            Column::integers(steps.into_iter()),
            Column::Notation(positions),
            Column::integers(along.outcomes.into_iter().map(|outcome| outcome?.moves())),
            Column::Notation(moves),
            Column::Notation(along.best_moves),
        ];
        Ok(OutputRows { columns, source_rows: Some(source_rows) })
    }

    /// Appends the positions of the present board, or a window's worth, and returns their steps.
    fn follow(&mut self, positions: &mut TextList, moves: &mut TextList) -> Range<u32> {
        let Place { row, step, position, offset } = std::mem::take(&mut self.next);
        let start = if step == 0 { self.boards.get(row) } else { &position };
        let (rules, rest) = (self.puzzle.for_board(start), &self.solutions.get(row)[offset..]);
        let most_bytes = (WINDOW_BYTES / start.len() * LEAST_MOVE_BYTES).min(rest.len());
        let end = memchr::memchr(b' ', &rest[most_bytes..]).map(|space| most_bytes + space);
        let (played, moves_before) = (&rest[..end.unwrap_or(rest.len())], moves.len());
        moves.push_words(played);
        let last_step = step + (moves.len() - moves_before) as u32;
        let Some(end) = end else {
            rules.follow(start, played, &mut |position| positions.push(position));
            // No move is made from the goal.
            moves.push(b"");
            self.next.row = row + 1;
            return step..last_step + 1;
        };
        // The position after the last move starts the next window.
        self.next = Place { row, step: last_step, position: Vec::new(), offset: offset + end + 1 };
        rules.follow(start, played, &mut |position| {
            if positions.len() < moves.len() {
                positions.push(position);
            } else {
                self.next.position = position.to_vec();
            }
        });
        step..last_step
    }
}
