//! Knight distances for one board size, and a bounded cache of them for all sizes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::square::JUMPS;
use super::{Size, Square};
use crate::platform::kernel::{Lanes, set_bits};

/// The distance to a square that a knight cannot reach, and to the padding after the last square.
/// Real distances stay below 64.
pub(super) const UNREACHABLE: u8 = u8::MAX;

/// Each square's tables are worked out on first use, so that a rare size costs little.
pub(super) struct Distances {
    pub size: Size,
    /// The row and the column of the square in each lane.
    pub coordinates: Vec<[Lanes; 2]>,
    to_square: Vec<OnceLock<Box<[Lanes]>>>,
    first_jumps: Vec<OnceLock<Box<[u8]>>>,
}

impl Distances {
    pub fn new(size: Size) -> Self {
        let mut coordinates = vec![[Lanes([0; 64]); 2]; size.area().div_ceil(64)];
        for (index, square) in size.squares().enumerate() {
            let [rows, columns] = &mut coordinates[index / 64];
            (rows.0[index % 64], columns.0[index % 64]) = (square.row, square.column);
        }
        let to_square = vec![OnceLock::new(); size.area()];
        Self { size, coordinates, to_square, first_jumps: vec![OnceLock::new(); size.area()] }
    }

    /// The knight distance between `square` and every square.
    #[inline(always)]
    pub fn to(&self, square: Square) -> &[Lanes] {
        self.to_square[self.size.index(square)].get_or_init(|| self.search(square))
    }

    /// [`Self::to`] as one byte for each square.
    #[inline(always)]
    pub fn bytes_to(&self, square: Square) -> &[u8] {
        bytemuck::cast_slice(self.to(square))
    }

    /// For each square, the first of [`JUMPS`] that brings a knight closer to `target`.
    #[inline]
    pub fn first_jumps(&self, target: Square) -> &[u8] {
        self.first_jumps[self.size.index(target)].get_or_init(|| {
            let (size, distances) = (self.size, self.bytes_to(target));
            let closer = |from, to| {
                size.contains(to) && distances[size.index(to)] < distances[size.index(from)]
            };
            let first =
                |from: Square| JUMPS.iter().position(|&jump| closer(from, from.offset(jump)));
            size.squares().map(|from| first(from).unwrap_or(0) as u8).collect()
        })
    }

    /// A breadth-first search with a word for each row. In a file of many sizes it is most of the work.
    fn search(&self, start: Square) -> Box<[Lanes]> {
        let (rows, columns) = (usize::from(self.size.rows), usize::from(self.size.columns));
        let mut lanes = vec![Lanes([UNREACHABLE; 64]); self.coordinates.len()];
        let distances: &mut [u8] = bytemuck::cast_slice_mut(&mut lanes);
        let mut unvisited = vec![(1u32 << columns) - 1; rows];
        // Two empty rows at each end let every row look two rows up and down.
        let (mut reached, mut frontier) = (vec![0u32; rows], vec![0u32; rows + 4]);
        reached[usize::from(start.row)] = 1 << start.column;
        for distance in 0.. {
            let mut any = 0;
            for ((new, reached), unvisited) in
                frontier[2..].iter_mut().zip(&reached).zip(&mut unvisited)
            {
                *new = reached & *unvisited;
                (*unvisited, any) = (*unvisited ^ *new, any | *new);
            }
            if any == 0 {
                break;
            }
            for (row, &new) in distances.chunks_exact_mut(columns).zip(&frontier[2..rows + 2]) {
                set_bits(new.into()).for_each(|column| row[column] = distance);
            }
            for (reached, around) in reached.iter_mut().zip(frontier.windows(5)) {
                let (near, far) = (around[1] | around[3], around[0] | around[4]);
                *reached = near << 2 | near >> 2 | far << 1 | far >> 1;
            }
        }
        lanes.into()
    }
}

/// Shares [`Distances`] between threads. All sizes together would take gigabytes.
#[derive(Default)]
pub(super) struct DistanceCache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    by_size: HashMap<Size, Arc<Distances>>,
    bytes_when_full: usize,
}

impl DistanceCache {
    const BUDGET: usize = 64 << 20;

    pub fn get(&self, size: Size) -> Arc<Distances> {
        let mut cached = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(distances) = cached.by_size.get(&size) {
            return Arc::clone(distances);
        }
        let bytes = 2 * size.area() * (size.area() + 96);
        if cached.bytes_when_full + bytes > Self::BUDGET {
            *cached = Cached::default();
        }
        cached.bytes_when_full += bytes;
        Arc::clone(cached.by_size.entry(size).or_insert(Arc::new(Distances::new(size))))
    }
}
