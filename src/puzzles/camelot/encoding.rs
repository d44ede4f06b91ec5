//! A position as planes of squares, and its moves as actions.
//!
//! The actions are the king's 8 steps, then 8 jumps for a knight on each square (A1, B1, ... A2),
//! then the 8 jumps of a knight with the king. Each eight are in the order of the squares that
//! they reach.

use std::iter::repeat_n;

use super::{JUMPS, MAX_KNIGHTS, Move, Piece, Position, STEPS, Size, Square};
use crate::puzzles::{Children, Encoding};

/// 1 on the king's square.
const KING: usize = 0;
/// The number of knights on each square.
const KNIGHTS: usize = 1;
/// 1 on the king's square if he has mounted.
const MOUNTED: usize = 2;
/// 1 on every square of the board, which may be smaller than the plane.
const ON_BOARD: usize = 3;
const PLANES: usize = 4;

/// [`STEPS`] and [`JUMPS`] as points of the compass. Row 1 is in the south, and column A in the west.
const STEP_NAMES: [&str; 8] = ["SW", "S", "SE", "W", "E", "NW", "N", "NE"];
const JUMP_NAMES: [&str; 8] = ["SSW", "SSE", "WSW", "ESE", "WNW", "ENE", "NNW", "NNE"];

pub(crate) struct CamelotEncoding {
    /// The size of a plane.
    frame: Size,
    /// The size of boards that give none.
    default_size: Size,
}

impl CamelotEncoding {
    /// The encoding with the smallest planes that hold each of `sizes`, or else `default_size`.
    pub fn for_sizes(sizes: impl IntoIterator<Item = Size>, default_size: Size) -> Self {
        let cover =
            |a: Size, b: Size| Size { rows: a.rows.max(b.rows), columns: a.columns.max(b.columns) };
        Self { frame: sizes.into_iter().reduce(cover).unwrap_or(default_size), default_size }
    }

    /// The encoding whose arrays have this shape, if there is one.
    pub fn for_shape(shape: &[usize]) -> Option<Self> {
        let &[PLANES, rows, columns] = shape else { return None };
        Some(Self { frame: Size::new(rows, columns)?, default_size: Size::STANDARD })
    }

    fn write_planes(&self, position: &Position, cells: &mut [i16]) {
        let at =
            |plane: usize, square: Square| plane * self.frame.area() + self.frame.index(square);
        cells[at(KING, position.king())] = 1;
        cells[at(MOUNTED, position.king())] = position.is_mounted().into();
        for &knight in position.knights() {
            cells[at(KNIGHTS, knight)] += 1;
        }
        for row in 0..position.size().rows {
            let start = at(ON_BOARD, Square { row, column: 0 });
            cells[start..start + position.size().columns()].fill(1);
        }
    }

    /// The only position that `cells` can stand for. They may still have stray values.
    fn read_planes(&self, cells: &[i16]) -> Option<Position> {
        let plane = |plane: usize| &cells[plane * self.frame.area()..][..self.frame.area()];
        let last_marked =
            |index| Some(self.frame.square(plane(index).iter().rposition(|&cell| cell != 0)?));
        let corner = last_marked(ON_BOARD)?;
        let size = Size::new(corner.row() + 1, corner.column() + 1)?;
        let counts = plane(KNIGHTS).iter().map(|&count| count.try_into().unwrap_or(0));
        let knights = self.frame.squares().zip(counts).flat_map(|(at, count)| repeat_n(at, count));
        let knights: Vec<_> = knights.take(MAX_KNIGHTS + 1).collect();
        Position::new(size, last_marked(KING)?, &knights, last_marked(MOUNTED).is_some()).ok()
    }

    /// The position that `cells` hold exactly.
    fn read(&self, cells: &[i16]) -> Result<Position, String> {
        let is_exact = |position: &Position| {
            let mut again = vec![0; cells.len()];
            self.write_planes(position, &mut again);
            again == cells
        };
        self.read_planes(cells).filter(is_exact).ok_or_else(|| {
            "expected planes for one king, the knights' counts, a mounted king and the board's squares"
                .into()
        })
    }

    fn action_of(&self, Move { piece, from, to }: Move) -> usize {
        let (group, offsets) = match piece {
            Piece::King => (0, STEPS),
            Piece::Knight => (1 + self.frame.index(from), JUMPS),
            Piece::Mounted => (1 + self.frame.area(), JUMPS),
        };
        8 * group + offsets.iter().take_while(|&&offset| from.offset(offset) != to).count()
    }

    fn parse(&self, board: &[u8]) -> Result<Position, String> {
        let position = Position::parse(board, self.default_size).map_err(|why| why.to_string())?;
        let (size, frame) = (position.size(), self.frame);
        if size.rows > frame.rows || size.columns > frame.columns {
            return Err(format!("a board of {size} does not fit in planes of {frame}"));
        }
        Ok(position)
    }
}

impl Encoding for CamelotEncoding {
    fn shape(&self) -> Vec<usize> {
        vec![PLANES, self.frame.rows(), self.frame.columns()]
    }

    fn max_cell(&self) -> i16 {
        MAX_KNIGHTS as i16
    }

    fn encode(&self, board: &[u8], cells: &mut [i16]) -> Result<(), String> {
        self.write_planes(&self.parse(board)?, cells);
        Ok(())
    }

    fn decode(&self, cells: &[i16], board: &mut Vec<u8>) -> Result<(), String> {
        self.read(cells)?.write(board);
        Ok(())
    }

    fn action_count(&self) -> usize {
        8 * (self.frame.area() + 2)
    }

    fn action_names(&self) -> Vec<String> {
        let knight_jumps = self.frame.squares().flat_map(|from| {
            JUMPS.into_iter().zip(JUMP_NAMES).map(move |(jump, name)| match from.offset(jump) {
                to if self.frame.contains(to) => format!("N:{from}-{to}"),
                _ => format!("N:{from}-{name}"),
            })
        });
        let king_steps = STEP_NAMES.iter().map(|name| format!("K:{name}"));
        let mounted_jumps = JUMP_NAMES.iter().map(|name| format!("KN:{name}"));
        king_steps.chain(knight_jumps).chain(mounted_jumps).collect()
    }

    fn expand(&self, cells: &[i16], children: Children<'_>) -> Result<(), String> {
        let position = self.read(cells)?;
        for step in position.legal_moves() {
            let (action, next) = (self.action_of(step), position.play(step).expect("it is legal"));
            let child = &mut children.cells[action * cells.len()..][..cells.len()];
            child.fill(0);
            self.write_planes(&next, child);
            (children.legal[action], children.solved[action]) = (true, next.is_solved());
        }
        Ok(())
    }

    fn action(&self, word: &[u8]) -> Option<usize> {
        Move::parse(word).ok().map(|step| self.action_of(step))
    }

    fn mark_legal(&self, board: &[u8], mask: &mut [bool]) {
        if let Ok(position) = self.parse(board) {
            position.legal_moves().for_each(|step| mask[self.action_of(step)] = true);
        }
    }

    fn play(&self, board: &[u8], action: usize, next: &mut Vec<u8>) -> bool {
        let Ok(mut position) = self.parse(board) else { return false };
        let step = position.legal_moves().find(|&step| self.action_of(step) == action);
        let is_legal = step.is_some_and(|step| position.apply(step).is_ok());
        position.write(next);
        is_legal
    }
}
