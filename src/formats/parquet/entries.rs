//! The decoded part of one leaf column: its levels and its values.

use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::schema::types::ColumnDescriptor;

use super::{Result, ValueType, malformed};

pub const WRONG_ROW_COUNT: &str = "a row group has the wrong number of rows";

/// What each value or null is taken to need beside its own bytes.
pub const ENTRY_BYTES: usize = 8;
/// Wider values stay in their pages, as those of no fixed width do.
const MAX_COPIED_WIDTH: usize = 32;

/// The entries of one leaf column. An entry is a value, or a null or an empty list at some level.
pub struct Entries {
    /// Empty if nothing can be null.
    pub definitions: Vec<u8>,
    /// Empty outside lists.
    pub repetitions: Vec<u8>,
    max_definition: i16,
    pub values: Values,
    /// Where each row starts, then the end. Empty if each row is one value.
    row_starts: Vec<Cursor>,
    /// The dictionary of a column of categories.
    pub categories: Option<Arc<Values>>,
}

/// A place among [`Entries`]: how many entries come before it, and how many of them are values.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub entry: usize,
    pub value: usize,
}

/// Values as the PLAIN encoding has them, except that a boolean is a byte.
pub enum Values {
    Fixed { width: usize, bytes: Vec<u8> },
    // Places in pages, so that a value which a dictionary repeats is in memory once.
    InPages { width: Option<usize>, pages: Vec<Bytes>, places: Vec<Place> },
}

#[derive(Clone, Copy)]
pub struct Place {
    page: u32,
    start: u32,
    length: u32,
}

impl Values {
    pub fn new(column: &ColumnDescriptor) -> Self {
        match ValueType::of(column.self_type()).width {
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
            Self::InPages { places, .. } => places[range].iter().map(|at| at.length as usize).sum(),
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
                    let mut length = width.unwrap_or(0);
                    if width.is_none() {
                        let prefix = text.get(end..).and_then(<[u8]>::first_chunk);
                        length = u32::from_le_bytes(*prefix.ok_or_else(too_few)?) as usize;
                        end += size_of::<u32>();
                    }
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
            (Self::Fixed { width, bytes }, Self::Fixed { bytes: all, .. }) => match width {
                4 => gather::<4>(all, indices, bytes),
                8 => gather::<8>(all, indices, bytes),
                _ => indices.iter().for_each(|&index| bytes.extend(dictionary.get(index as usize))),
            },
            (Self::InPages { pages, places, .. }, Self::InPages { pages: own, places: at, .. }) => {
                let page = pages.len() as u32;
                places.extend(indices.iter().map(|&index| Place { page, ..at[index as usize] }));
                pages.push(own[0].clone());
            }
            _ => unreachable!("a column and its dictionary have one type"),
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
                    let start = copy.len().try_into()?;
                    places.push(Place { page, start, length: value.len() as u32 });
                    copy.extend_from_slice(value);
                }
                pages.push(copy.into());
            }
        }
        Ok(())
    }
}

impl Entries {
    pub fn new(values: Values, max_definition: i16, categories: Option<Arc<Values>>) -> Self {
        let (definitions, repetitions, row_starts) = Default::default();
        Self { values, max_definition, categories, definitions, repetitions, row_starts }
    }

    /// Whether each row is one value.
    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.row_starts.is_empty()
    }

    #[inline(always)]
    pub fn row_start(&self, row: usize) -> Cursor {
        if self.is_dense() { Cursor { entry: row, value: row } } else { self.row_starts[row] }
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

    /// The value of the entry at `cursor`, if it is one. Moves on to the next.
    #[inline(always)]
    pub fn take(&self, cursor: &mut Cursor) -> Option<&[u8]> {
        let is_value = self.definition(cursor.entry) == self.max_definition
            && cursor.value < self.values.len();
        let value = is_value.then(|| self.values.get(cursor.value));
        cursor.entry += 1;
        cursor.value += usize::from(is_value);
        value
    }

    /// To be called once all the entries of `rows` rows are there.
    pub fn find_rows(&mut self, rows: usize) -> Result<()> {
        let has_nulls = self.values.len() != rows || self.definitions.len() > rows;
        if !has_nulls && self.repetitions.is_empty() {
            return Ok(());
        }
        let mut next = Cursor::default();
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
        if is_sound { Ok(()) } else { Err(malformed(WRONG_ROW_COUNT)) }
    }

    /// The size of one row once its values are written out.
    pub fn row_bytes(&self, row: usize) -> usize {
        let (start, end) = (self.row_start(row), self.row_start(row + 1));
        ENTRY_BYTES * (end.entry - start.entry) + self.values.bytes(start.value..end.value)
    }
}
