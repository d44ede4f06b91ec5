//! What a move does to a whole block.
//!
//! A move takes every position of a block to one other block, and reorders the light ships and the
//! heavy ships of all of them in the same way.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::index::{Block, INDEX, Order};
use super::pattern::Axis;
use crate::admiral::grid::{CORE_CELLS, NEIGHBOURS};

/// For each place in a new order, the place in the old order that its ship comes from.
type Reordering = [u8; 9];

/// A move out of a block.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub block: u32,
    /// The light and the heavy ships' reorderings, by number.
    pub reorderings: [u16; 2],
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
        let by_block = INDEX.blocks.iter().map(|&block| {
            let targets = NEIGHBOURS[usize::from(block.flagship)]
                .into_iter()
                .filter(|&cell| cell < CORE_CELLS as u8);
            let link = |(block, both): (Block, [Reordering; 2])| Link {
                block: INDEX.number(block),
                reorderings: both.map(&mut number),
            };
            targets.map(|target| follow(block, target)).map(link).collect()
        });
        Self { by_block: by_block.collect(), reorderings }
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

/// Moves the flagship to `target`, with every ship labelled by its place in its order.
fn follow(from: Block, target: u8) -> (Block, [Reordering; 2]) {
    let mut labels = [0; CORE_CELLS];
    for light in [true, false] {
        from.cells(light).zip(0..).for_each(|(cell, place)| labels[cell] = place);
    }
    labels.swap(from.flagship.into(), target.into());
    let moved_light = from.lights >> target & 1;
    let mut to = Block {
        flagship: target,
        lights: from.lights ^ moved_light << target ^ moved_light << from.flagship,
    };
    if !to.is_stored() {
        (0..8).for_each(|cell| labels.swap(cell, cell + 11));
        let difference = (to.lights ^ to.lights >> 11) & 0xFF;
        to.lights ^= difference | difference << 11;
        to.flagship += if target < 8 { 11 } else { 0 };
    }
    let reordering = |light| {
        let mut cells = to.cells(light);
        std::array::from_fn(|_| cells.next().map_or(0, |cell| labels[cell]))
    };
    (to, [reordering(true), reordering(false)])
}
