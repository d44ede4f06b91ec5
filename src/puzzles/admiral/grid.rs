//! The triangle's cells, and positions packed three bits to a cell.
//!
//! The cells are numbered left half, centre line, right half, bottom corners, with the halves in
//! matching order, so that mirroring a position is swapping two fields. The build script shares
//! this file.

use std::ops::Range;

/// The row and column of each cell.
#[rustfmt::skip]
pub const CELLS: [(u8, u8); 21] = [
    (1, 0), (2, 0), (3, 0), (3, 1), (4, 0), (4, 1), (5, 1), (5, 2),
    (0, 0), (2, 1), (4, 2),
    (1, 1), (2, 2), (3, 3), (3, 2), (4, 4), (4, 3), (5, 4), (5, 3),
    (5, 0), (5, 5),
];

/// The cells of the centre line. The left half comes before them.
pub const CENTRE: Range<u8> = 8..11;
/// The first cell of the right half, and so the distance from a left cell to its mirror image.
pub const RIGHT_HALF: u8 = CENTRE.end;
/// The number of cells in the *core*: all but the two bottom corners.
pub const CORE_CELLS: usize = 19;
pub const CORE_MASK: u64 = (1 << (3 * CORE_CELLS)) - 1;
/// Stands for a cell beyond the edge.
pub const NOWHERE: u8 = u8::MAX;

/// Up-left, up-right, down-left or down-right, as 0 to 3.
pub type Direction = u8;

/// The direction that undoes a move.
#[inline(always)]
pub const fn reverse(direction: Direction) -> Direction {
    direction ^ 3
}

pub const fn cell_at(row: u8, column: u8) -> u8 {
    let mut cell = 0;
    while cell < CELLS.len() {
        if CELLS[cell].0 == row && CELLS[cell].1 == column {
            return cell as u8;
        }
        cell += 1;
    }
    NOWHERE
}

/// For each cell, the cell in each direction.
pub const NEIGHBOURS: [[u8; 4]; 21] = {
    let mut neighbours = [[NOWHERE; 4]; 21];
    let mut cell = 0;
    while cell < CELLS.len() {
        let (row, column) = CELLS[cell];
        let above = row.wrapping_sub(1);
        neighbours[cell] = [
            cell_at(above, column.wrapping_sub(1)),
            cell_at(above, column),
            cell_at(row + 1, column),
            cell_at(row + 1, column + 1),
        ];
        cell += 1;
    }
    neighbours
};

/// The direction from `cell` to a bottom corner, if it touches one.
#[inline]
pub fn direction_to_corner(cell: u8) -> Option<Direction> {
    let is_corner = |&neighbour: &u8| (CORE_CELLS..CELLS.len()).contains(&usize::from(neighbour));
    NEIGHBOURS[usize::from(cell)].iter().position(is_corner).map(|index| index as Direction)
}

/// The mirror image of a cell of the core.
pub fn mirror_cell(cell: u8) -> u8 {
    match cell {
        _ if CENTRE.contains(&cell) => cell,
        RIGHT_HALF.. => cell - RIGHT_HALF,
        _ => cell + RIGHT_HALF,
    }
}

/// For each cell, one bit for each direction that leads into the core.
const CORE_DIRECTIONS: [u8; 21] = {
    let mut directions = [0; 21];
    let mut index = 0;
    while index < 4 * CELLS.len() {
        let (cell, direction) = (index / 4, index % 4);
        if NEIGHBOURS[cell][direction] < CORE_CELLS as u8 {
            directions[cell] |= 1 << direction;
        }
        index += 1;
    }
    directions
};

/// Every ship in the row of its number, the corners included.
pub const GOAL: u64 = {
    let (mut cells, mut cell) = (0, 0);
    while cell < CELLS.len() {
        cells |= (CELLS[cell].0 as u64) << (3 * cell);
        cell += 1;
    }
    cells
};

#[inline(always)]
pub fn ship(cells: u64, cell: usize) -> u8 {
    (cells >> (3 * cell)) as u8 & 7
}

/// The mirror image of a position without corners.
#[inline(always)]
pub fn mirror(cells: u64) -> u64 {
    const LEFT_MASK: u64 = (1 << (3 * CENTRE.start)) - 1;
    let difference = (cells ^ cells >> (3 * RIGHT_HALF)) & LEFT_MASK;
    cells ^ difference ^ difference << (3 * RIGHT_HALF)
}

/// Ships, and the cell of the flagship among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub cells: u64,
    pub flagship: u8,
}

impl Position {
    /// The goal without its corners.
    pub const CORE_GOAL: Self = Self::new(GOAL & CORE_MASK);

    #[inline(always)]
    pub const fn new(cells: u64) -> Self {
        // The lowest bit of each cell whose three bits are all zero.
        let empty = !(cells | cells >> 1 | cells >> 2) & 0o111_111_111_111_111_111_111;
        Self { cells, flagship: (empty.trailing_zeros() / 3) as u8 }
    }

    /// One bit for each direction that takes the flagship to a cell of the core.
    #[inline(always)]
    pub fn directions(self) -> u8 {
        CORE_DIRECTIONS[usize::from(self.flagship)]
    }

    /// Moves the flagship, which must have a neighbour that way.
    #[inline(always)]
    pub fn step(self, direction: Direction) -> Self {
        self.move_to(NEIGHBOURS[usize::from(self.flagship)][usize::from(direction & 3)])
    }

    /// Swaps the flagship with the ship in the cell `to`.
    #[inline(always)]
    pub fn move_to(self, to: u8) -> Self {
        let ship = u64::from(ship(self.cells, to.into()));
        Self { cells: self.cells ^ ship << (3 * to) ^ ship << (3 * self.flagship), flagship: to }
    }
}
