//! The distinct values of a column chunk, in the order in which they came.

use hashbrown::HashTable;
use twox_hash::XxHash3_64;

#[derive(Default)]
pub struct Dictionary {
    /// The index of each value.
    table: HashTable<u32>,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

fn value<'a>(bytes: &'a [u8], ends: &[usize], index: u32) -> &'a [u8] {
    let index = index as usize;
    &bytes[index.checked_sub(1).map_or(0, |before| ends[before])..ends[index]]
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The size of its values.
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn get(&self, index: u32) -> &[u8] {
        value(&self.bytes, &self.ends, index)
    }

    pub fn values(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.len() as u32).map(|index| self.get(index))
    }

    /// The index of a value, which is added if it is new.
    pub fn insert(&mut self, new: &[u8]) -> u32 {
        let Self { table, bytes, ends } = self;
        let hash = XxHash3_64::oneshot(new);
        if let Some(&index) = table.find(hash, |&index| value(bytes, ends, index) == new) {
            return index;
        }
        let index = ends.len() as u32;
        bytes.extend(new);
        ends.push(bytes.len());
        table.insert_unique(hash, index, |&index| XxHash3_64::oneshot(value(bytes, ends, index)));
        index
    }
}
