//! Parquet's hybrid of run lengths and bit packing, for levels and for indices into a dictionary.

use bytes::Bytes;
use parquet::errors::Result;

use super::file::malformed;
use super::thrift::{Thrift, write_varint};

/// Bits are packed for this many values at a time.
const GROUP: usize = 8;

/// The bits that values up to `max` take.
pub fn bit_width(max: u32) -> u32 {
    u32::BITS - max.leading_zeros()
}

pub fn encode<T: Copy + PartialEq + Into<u32>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    let is_run =
        |group: &[T], value: T| group.iter().fold(true, |all, &other| all & (other == value));
    let mut rest = values;
    while let Some(&first) = rest.first() {
        let groups = rest.as_chunks::<GROUP>().0;
        let mut length = GROUP * groups.iter().take_while(|group| is_run(*group, first)).count();
        if length > 0 {
            length += rest[length..].iter().take_while(|&&value| value == first).count();
            write_varint((length as u64) << 1, out);
            out.extend(&first.into().to_le_bytes()[..width.div_ceil(8) as usize]);
        } else {
            let run = groups.iter().position(|group| is_run(group, group[0]));
            length = run.map_or(rest.len(), |run| GROUP * run);
            write_varint((length.div_ceil(GROUP) as u64) << 1 | 1, out);
            pack(&rest[..length], width, out);
        }
        rest = &rest[length..];
    }
}

/// Packs values from the lowest bit up, and pads them to whole groups.
pub fn pack<T: Copy + Into<u32>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    let end = out.len() + values.len().div_ceil(GROUP) * width as usize;
    let (mut bits, mut count) = (0u64, 0);
    for &value in values {
        bits |= u64::from(value.into()) << count;
        count += width;
        if count >= 32 {
            out.extend((bits as u32).to_le_bytes());
            (bits, count) = (bits >> 32, count - 32);
        }
    }
    out.extend((bits as u32).to_le_bytes());
    out.resize(end, 0);
}

/// Decodes values as they are asked for, since a few bytes may stand for millions.
#[derive(Clone, Default)]
pub struct Decoder {
    bytes: Bytes,
    width: usize,
    next_run: usize,
    run: Run,
    /// How many values the current run still has.
    left: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    Packed { bit: usize },
}

impl Default for Run {
    fn default() -> Self {
        Self::Repeated(0)
    }
}

impl Decoder {
    /// `width` is at most 32.
    pub fn new(bytes: Bytes, width: u32) -> Self {
        Self { bytes, width: width as usize, ..Self::default() }
    }

    /// Appends the next `count` values to `out`, each as `narrow` gives it.
    #[inline(always)]
    pub fn read<T: Copy>(
        &mut self,
        mut count: usize,
        out: &mut Vec<T>,
        narrow: impl Fn(u32) -> T,
    ) -> Result<()> {
        while count > 0 {
            if self.left == 0 {
                self.start_run()
                    .ok_or_else(|| malformed("a page has too few levels or indices"))?;
            }
            let (length, width, bytes) = (count.min(self.left), self.width, &self.bytes[..]);
            match &mut self.run {
                Run::Repeated(value) => out.resize(out.len() + length, narrow(*value)),
                Run::Packed { bit } => {
                    let (first, mask) = (*bit, (1u64 << width) - 1);
                    let value = |bit: usize| (word(&bytes[bit / 8..]) >> (bit % 8) & mask) as u32;
                    out.extend((0..length).map(|index| narrow(value(first + index * width))));
                    *bit += length * width;
                }
            }
            self.left -= length;
            count -= length;
        }
        Ok(())
    }

    /// How many of the next `count` values are `wanted`.
    pub fn count(mut self, count: usize, wanted: u32) -> Result<usize> {
        const STEP: usize = 1 << 12;
        let (mut matches, mut found) = (Vec::new(), 0);
        for start in (0..count).step_by(STEP) {
            matches.clear();
            self.read(STEP.min(count - start), &mut matches, |value| value == wanted)?;
            found += matches.iter().filter(|&&is_match| is_match).count();
        }
        Ok(found)
    }

    fn start_run(&mut self) -> Option<()> {
        let mut rest = Thrift(self.bytes.get(self.next_run..)?);
        let header = u32::try_from(rest.varint()?).ok()? as usize;
        let (start, length) = (self.bytes.len() - rest.0.len(), header >> 1);
        if header & 1 == 0 {
            let value = rest.0.get(..self.width.div_ceil(8))?;
            self.run = Run::Repeated(word(value) as u32);
            (self.left, self.next_run) = (length, start + value.len());
        } else {
            // A writer may leave out the padding of the last run.
            let stored = (8 * rest.0.len()).checked_div(self.width).unwrap_or(usize::MAX);
            self.run = Run::Packed { bit: 8 * start };
            (self.left, self.next_run) = (stored.min(GROUP * length), start + length * self.width);
        }
        Some(())
    }
}

/// The first eight bytes as a number. Any that are missing count as zero.
#[inline(always)]
fn word(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(&word) => u64::from_le_bytes(word),
        None => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}
