//! A quick lower bound on the depth of a position.

use super::grid::{CELLS, Position};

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

impl Position {
    /// The rows that the ships have to travel, in all. A move shifts one ship by one row, so this
    /// is at most the depth, and has its parity.
    #[inline(always)]
    pub fn row_distance(self) -> u8 {
        let contents = |group: usize| (self.cells >> (9 * group)) as usize % 512;
        (0..DISTANCES.len()).map(|group| DISTANCES[group][contents(group)]).sum()
    }
}
