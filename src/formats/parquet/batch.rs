//! Decoded rows, leaf column by leaf column.

use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::errors::Result;
use parquet::schema::types::ColumnDescriptor;

use super::column_reader::wrong_row_count;
use super::file::malformed;
use super::value_type::width_of;

/// What each value or null is taken to need beside its own bytes.
pub const ENTRY_BYTES: usize = 8;
/// Wider values stay in their pages, as those of no fixed width do.
const MAX_COPIED_WIDTH: usize = 32;

/// Some consecutive rows.
pub struct Batch {
    pub leaves: Vec<Leaf>,
    pub rows: usize,
    /// Their size once every value is written out.
    pub bytes: usize,
}

/// The entries of one leaf column. An entry is a value, or a null or an empty list at some level.
pub struct Leaf {
    /// Empty if nothing can be null.
    pub definitions: Vec<u8>,
    /// Empty outside lists.
    pub repetitions: Vec<u8>,
    max_definition: i16,
    pub values: Values,
    /// Where each row starts, then the end. Empty if each row is one value.
    row_starts: Vec<Position>,
    /// The dictionary of a column of categories.
    pub categories: Option<Arc<Values>>,
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub entry: usize,
    pub value: usize,
}

/// Values as the PLAIN encoding has them, except that a boolean is a byte.
pub enum Values {
    Fixed {
        width: usize,
        bytes: Vec<u8>,
    },
    /// Places in pages, so that a value which a dictionary repeats is in memory once.
    InPages {
        width: Option<usize>,
        pages: Vec<Bytes>,
        places: Vec<Place>,
    },
}

#[derive(Clone, Copy)]
pub struct Place {
    page: u32,
    start: u32,
    length: u32,
}

impl Values {
    pub fn new(column: &ColumnDescriptor) -> Self {
        match width_of(column.self_type()) {
            Some(width @ 1..=MAX_COPIED_WIDTH) => Self::Fixed { width, bytes: Vec::new() },
            width => Self::InPages { width, pages: Vec::new(), places: Vec::new() },
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Fixed { width, bytes } => bytes.len() / width,
            Self::InPages { places, .. } => places.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u8] {
        let (onward, length) = self.get_onward(index);
        &onward[..length]
    }

    /// A value with any bytes that follow it, and its length.
    #[inline(always)]
    pub fn get_onward(&self, index: usize) -> (&[u8], usize) {
        match self {
            Self::Fixed { width, bytes } => (&bytes[index * width..], *width),
            Self::InPages { pages, places, .. } => {
                let Place { page, start, length } = places[index];
                (&pages[page as usize][start as usize..], length as usize)
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn bytes(&self, range: Range<usize>) -> usize {
        match self {
            Self::Fixed { width, .. } => width * range.len(),
            Self::InPages { places, .. } => {
                places[range].iter().map(|place| place.length as usize).sum()
            }
        }
    }

    /// Takes `count` values off the start of a plain page.
    pub fn extend_plain(&mut self, page: &mut Bytes, count: usize) -> Result<()> {
        let too_few = || malformed("a page has too few values");
        let (text, mut end) = (&page[..], 0);
        match self {
            Self::Fixed { width, bytes } => {
                end = *width * count;
                bytes.extend_from_slice(text.get(..end).ok_or_else(too_few)?);
            }
            Self::InPages { width, pages, places } => {
                if count > text.len() {
                    return Err(too_few());
                }
                let (number, first, width) = (pages.len() as u32, places.len(), *width);
                places.resize(first + count, Place { page: number, start: 0, length: 0 });
                for place in &mut places[first..] {
                    let length = match (width, text.get(end..).and_then(<[u8]>::first_chunk)) {
                        (Some(width), _) => width,
                        (None, Some(&length)) => {
                            end += size_of_val(&length);
                            u32::from_le_bytes(length) as usize
                        }
                        (None, None) => return Err(too_few()),
                    };
                    (place.start, place.length) = (end as u32, length as u32);
                    end += length;
                }
                if end > text.len() {
                    return Err(too_few());
                }
                pages.push(page.clone());
            }
        }
        page.advance(end);
        Ok(())
    }

    /// Adds the values that have these indices in the column's dictionary.
    pub fn extend_from(&mut self, dictionary: &Self, indices: &[u32]) -> Result<()> {
        fn gather<const WIDTH: usize>(dictionary: &[u8], indices: &[u32], out: &mut Vec<u8>) {
            let (values, start) = (dictionary.as_chunks::<WIDTH>().0, out.len());
            out.resize(start + WIDTH * indices.len(), 0);
            for (place, &index) in out[start..].as_chunks_mut().0.iter_mut().zip(indices) {
                *place = values[index as usize];
            }
        }
        if indices.iter().fold(0, |max, &index| max.max(index)) as usize >= dictionary.len() {
            return Err(malformed("an index is beyond the end of its dictionary"));
        }
        match (self, dictionary) {
            (Self::Fixed { width: 4, bytes }, Self::Fixed { bytes: all, .. }) => {
                gather::<4>(all, indices, bytes)
            }
            (Self::Fixed { width: 8, bytes }, Self::Fixed { bytes: all, .. }) => {
                gather::<8>(all, indices, bytes)
            }
            (
                Self::InPages { pages, places, .. },
                Self::InPages { pages: own, places: all, .. },
            ) => {
                let page = pages.len() as u32;
                places.extend(indices.iter().map(|&index| Place { page, ..all[index as usize] }));
                pages.push(own[0].clone());
            }
            (values, _) => {
                values.extend_copied(indices.iter().map(|&index| dictionary.get(index as usize)))?
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn extend_copied<'a>(&mut self, values: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        match self {
            Self::Fixed { bytes, .. } => values.for_each(|value| bytes.extend_from_slice(value)),
            Self::InPages { pages, places, .. } => {
                let (page, mut copy) = (pages.len() as u32, Vec::new());
                for value in values {
                    places.push(Place {
                        page,
                        start: copy.len().try_into()?,
                        length: value.len() as u32,
                    });
                    copy.extend_from_slice(value);
                }
                pages.push(copy.into());
            }
        }
        Ok(())
    }
}

impl Leaf {
    pub fn new(values: Values, max_definition: i16, categories: Option<Arc<Values>>) -> Self {
        let (definitions, repetitions, row_starts) = Default::default();
        Self { values, max_definition, categories, definitions, repetitions, row_starts }
    }

    /// Whether each row is one value.
    pub fn is_dense(&self) -> bool {
        self.row_starts.is_empty()
    }

    #[inline(always)]
    pub fn row_start(&self, row: usize) -> Position {
        if self.is_dense() { Position { entry: row, value: row } } else { self.row_starts[row] }
    }

    /// Which value a row has, in a column that is not nested.
    #[inline(always)]
    pub fn value_index(&self, row: usize) -> Option<usize> {
        if self.is_dense() {
            return Some(row);
        }
        let index = self.row_starts[row].value;
        (index < self.row_starts[row + 1].value).then_some(index)
    }

    pub fn definition(&self, entry: usize) -> i16 {
        self.definitions.get(entry).map_or(self.max_definition, |&level| level.into())
    }

    pub fn repetition(&self, entry: usize) -> i16 {
        self.repetitions.get(entry).map_or(0, |&level| level.into())
    }

    /// The value of the entry at `position`, if it is one. Moves on to the next.
    #[inline(always)]
    pub fn take(&self, position: &mut Position) -> Option<&[u8]> {
        let is_value = self.definition(position.entry) == self.max_definition
            && position.value < self.values.len();
        let value = is_value.then(|| self.values.get(position.value));
        *position =
            Position { entry: position.entry + 1, value: position.value + usize::from(is_value) };
        value
    }

    /// To be called once all the entries of `rows` rows are there.
    pub fn find_rows(&mut self, rows: usize) -> Result<()> {
        if self.values.len() == rows
            && self.definitions.len() <= rows
            && self.repetitions.is_empty()
        {
            return Ok(());
        }
        let mut next = Position::default();
        for &definition in &self.definitions {
            if self.repetition(next.entry) == 0 {
                self.row_starts.push(next);
            }
            next.entry += 1;
            next.value += usize::from(i16::from(definition) == self.max_definition);
        }
        self.row_starts.push(next);
        let is_sound = self.row_starts.len() == rows + 1
            && self.row_starts[0].entry == 0
            && self.definitions.iter().all(|&level| i16::from(level) <= self.max_definition);
        if is_sound { Ok(()) } else { Err(wrong_row_count()) }
    }
}

impl Batch {
    /// The size of one row once its values are written out.
    pub fn row_bytes(&self, row: usize) -> usize {
        let bytes = |leaf: &Leaf| {
            let (start, end) = (leaf.row_start(row), leaf.row_start(row + 1));
            ENTRY_BYTES * (end.entry - start.entry) + leaf.values.bytes(start.value..end.value)
        };
        self.leaves.iter().map(bytes).sum()
    }
}
