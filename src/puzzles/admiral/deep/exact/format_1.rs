//! Format 1 of the exact tier, which is read but no longer built. Even a count takes a whole walk.
//!
//! The data is a [`BitTable`], then little-endian words: the number of boards of each depth, and
//! the boards from depth [`LISTED_FROM`] on, by depth and sorted.

use super::census::{LAYERS, LISTED_FROM};
use crate::admiral::Board;
use crate::admiral::deep::bit_table::{BitTable, WalkEnd};
use crate::admiral::deep::file::TableFile;
use crate::admiral::deep::pattern::Pattern;
use crate::admiral::deep::{DeepTask, Result};
use crate::platform::kernel::Kernel;

pub(in crate::puzzles::admiral::deep) struct Format1Table {
    bits: BitTable,
    layers_offset: usize,
}

impl Format1Table {
    pub fn open(file: &TableFile, pattern: Pattern) -> Result<Self> {
        let layers_offset = pattern.bytes();
        file.require_length(layers_offset)?;
        Ok(Self { bits: BitTable::new(pattern, 0), layers_offset })
    }

    pub fn solve(&self, file: &TableFile, tasks: &mut [DeepTask], kernel: Kernel) -> Result<()> {
        let starts: Vec<_> = tasks.iter().map(|task| task.start).collect();
        let arrived = |index: usize, path| tasks[index].solved_by(path);
        self.bits.descend(file, &starts, WalkEnd::NearTable, kernel, arrived)
    }

    pub fn layers(&self, file: &TableFile) -> Result<Vec<u64>> {
        Ok(file.words(self.layers_offset, LAYERS)?.collect())
    }

    pub fn deepest_boards(&self, file: &TableFile, depth: u8) -> Result<Vec<Board>> {
        let layers = self.layers(file)?;
        let listed_before: u64 = layers[LISTED_FROM.into()..depth.into()].iter().sum();
        let offset = self.layers_offset + 8 * (LAYERS + listed_before as usize);
        Ok(file.words(offset, layers[usize::from(depth)] as usize)?.map(Board).collect())
    }
}
