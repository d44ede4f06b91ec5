//! What a move does to a whole block.
//!
//! A move takes every position of a block to one other block, and reorders the light ships and the
//! heavy ships of all of them in the same way.

use std::collections::HashMap;

use smallvec::SmallVec;

use crate::admiral::deep::index::{Block, INDEX, Order};
use crate::admiral::deep::pattern::Axis;
use crate::admiral::grid::{self, CORE_CELLS, NEIGHBOURS};

/// For each place in a new order, the place in the old order that its ship comes from.
type Reordering = [u8; 9];

/// A move out of a block.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The block that the move leads to.
    pub block: u32,
    /// The number of the light ships' reordering.
    pub light: u16,
    /// The number of the heavy ships' reordering.
    pub heavy: u16,
}

pub(super) struct Links {
    pub by_block: Vec<SmallVec<[Link; 4]>>,
    reorderings: Vec<Reordering>,
}

impl Links {
    /// The number of the reordering that changes nothing.
    pub const UNCHANGED: u16 = 0;

    pub fn new() -> Self {
        let mut reorderings = vec![std::array::from_fn(|place| place as u8)];
        let mut numbers = HashMap::from([(reorderings[0], Self::UNCHANGED)]);
        let mut number = |reordering| {
            *numbers.entry(reordering).or_insert_with(|| {
                reorderings.push(reordering);
                reorderings.len() as u16 - 1
            })
        };
        let links_of = |&block: &Block| {
            let neighbours = NEIGHBOURS[usize::from(block.flagship)].into_iter();
            let targets = neighbours.filter(|&cell| usize::from(cell) < CORE_CELLS);
            let link = |target| {
                let (to, light, heavy) = move_flagship(block, target);
                Link { block: INDEX.number(to), light: number(light), heavy: number(heavy) }
            };
            targets.map(link).collect()
        };
        let by_block = INDEX.blocks.iter().map(links_of).collect();
        Self { by_block, reorderings }
    }

    /// For each reordering, the rank that each of the axis's orders comes to.
    pub fn permutations(&self, axis: &Axis) -> Vec<Vec<u16>> {
        let rank = |order: &Order, reordering: &Reordering| {
            axis.rank[&reordering.map(|place| order[usize::from(place)])]
        };
        self.reorderings
            .iter()
            .map(|reordering| axis.orders.iter().map(|order| rank(order, reordering)).collect())
            .collect()
    }
}

/// The stored block that moving the flagship to `target` leads to, and the reorderings of the
/// light and the heavy ships.
fn move_flagship(from: Block, target: u8) -> (Block, Reordering, Reordering) {
    // Label each ship with its place in the order of its kind, and see where the labels end up.
    let mut labels = [0; CORE_CELLS];
    for (cell, place) in from.light_cells().zip(0..).chain(from.heavy_cells().zip(0..)) {
        labels[cell] = place;
    }
    labels.swap(from.flagship.into(), target.into());
    let moved_light = from.lights >> target & 1;
    let mut to = Block {
        flagship: target,
        lights: from.lights ^ moved_light << target ^ moved_light << from.flagship,
    };
    if !to.is_stored() {
        to = to.mirrored();
        labels = std::array::from_fn(|cell| labels[usize::from(grid::mirror_cell(cell as u8))]);
    }
    (to, labels_in(to.light_cells(), &labels), labels_in(to.heavy_cells(), &labels))
}

fn labels_in(mut cells: impl Iterator<Item = usize>, labels: &[u8; CORE_CELLS]) -> Reordering {
    std::array::from_fn(|_| labels[cells.next().expect("there are nine ships of each kind")])
}
