//! The triangle's cells, and positions packed three bits to a cell.
//!
//! The cells are numbered left half, centre line, right half, bottom corners, with the halves in
//! matching order, so that mirroring a position is swapping two fields. The build script shares
//! this file.

/// The row and column of each cell.
#[rustfmt::skip]
pub const CELLS: [(u8, u8); 21] = [
    (1, 0), (2, 0), (3, 0), (3, 1), (4, 0), (4, 1), (5, 1), (5, 2),
    (0, 0), (2, 1), (4, 2),
    (1, 1), (2, 2), (3, 3), (3, 2), (4, 4), (4, 3), (5, 4), (5, 3),
    (5, 0), (5, 5),
];

/// The cells other than the two bottom corners.
pub const CORE_CELLS: usize = 19;
pub const CORE_MASK: u64 = (1 << (3 * CORE_CELLS)) - 1;
/// Stands for a cell beyond the edge.
pub const NOWHERE: u8 = u8::MAX;

/// Up-left, up-right, down-left or down-right, as 0 to 3. `^ 1` mirrors it and `^ 3` reverses it.
pub type Direction = u8;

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

/// For each cell, one bit for each direction that leads into the core.
const CORE_DIRECTIONS: [u8; 21] = {
    let mut directions = [0; 21];
    let mut index = 0;
    while index < 4 * CELLS.len() {
        directions[index / 4] |=
            ((NEIGHBOURS[index / 4][index % 4] < CORE_CELLS as u8) as u8) << (index % 4);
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
    let difference = (cells ^ cells >> 33) & 0xFF_FFFF;
    cells ^ difference ^ difference << 33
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
        let to = NEIGHBOURS[usize::from(self.flagship)][usize::from(direction & 3)];
        let ship = u64::from(ship(self.cells, to.into()));
        Self { cells: self.cells ^ ship << (3 * to) ^ ship << (3 * self.flagship), flagship: to }
    }
}
