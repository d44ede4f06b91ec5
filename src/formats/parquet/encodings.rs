//! The two encodings of numbers in a Parquet file: Thrift's compact protocol, for footers and page
//! headers, and the hybrid of run lengths and bit packing, for levels and for dictionary indices.

use bytes::Bytes;

use super::{Result, malformed};

/// How deep Thrift's values may be nested. Those of a footer need about eight levels.
const MAX_NESTING: u8 = 64;

// The types of Thrift's values.
pub const LIST: u8 = 9;
pub const STRUCT: u8 = 12;

/// The hybrid packs the bits of this many values at a time.
const GROUP: usize = 8;

/// The bytes that are still to be read. Each method gives `None` if they are malformed.
pub struct Thrift<'a>(pub &'a [u8]);

impl Thrift<'_> {
    /// Calls `read` on one field of a struct, and passes over the others.
    pub fn field(
        &mut self,
        id: i64,
        mut read: impl FnMut(&mut Self, u8) -> Option<()>,
    ) -> Option<()> {
        self.fields(|rest, own, kind| if own == id { read(rest, kind) } else { rest.skip(kind) })
    }

    /// Calls `read` on each item of a list.
    pub fn items(&mut self, mut read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (0..self.list_header()?.0).try_for_each(|_| read(self))
    }

    /// Calls `read` with the number and the type of each field of a struct.
    pub fn fields(&mut self, mut read: impl FnMut(&mut Self, i64, u8) -> Option<()>) -> Option<()> {
        let mut field = 0i64;
        loop {
            let header = self.byte()?;
            field = match (header >> 4, header & 15) {
                (_, 0) => return Some(()),
                (0, _) => self.integer()?,
                (step, _) => field.checked_add(step.into())?,
            };
            read(self, field, header & 15)?;
        }
    }

    /// Passes over a value of the type `kind`.
    pub fn skip(&mut self, kind: u8) -> Option<()> {
        self.skip_nested(kind, MAX_NESTING)
    }

    fn skip_nested(&mut self, kind: u8, nesting: u8) -> Option<()> {
        let nesting = nesting.checked_sub(1)?;
        // A boolean field is all in its header, but a boolean in a container takes a byte.
        let skip_item = |thrift: &mut Self, kind: u8| thrift.skip_nested(kind.max(3), nesting);
        match kind {
            1 | 2 => Some(()),
            3 => self.skip_bytes(1),
            4..=6 => self.varint().map(drop),
            7 => self.skip_bytes(8),
            8 => self.varint().and_then(|length| self.skip_bytes(length)),
            9 | 10 => {
                let (length, kind) = self.list_header()?;
                (0..length).try_for_each(|_| skip_item(self, kind))
            }
            11 => {
                let length = self.varint()?;
                let kinds = if length > 0 { self.byte()? } else { 0 };
                let (key, value) = (kinds >> 4, kinds & 15);
                (0..length).try_for_each(|_| skip_item(self, key).and(skip_item(self, value)))
            }
            12 => self.fields(|thrift, _, kind| thrift.skip_nested(kind, nesting)),
            13 => self.skip_bytes(16),
            _ => None,
        }
    }

    /// A list's length, and the type of its items.
    fn list_header(&mut self) -> Option<(u64, u8)> {
        let header = self.byte()?;
        Some((if header >> 4 == 15 { self.varint()? } else { (header >> 4).into() }, header & 15))
    }

    pub fn integer(&mut self) -> Option<i64> {
        self.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    pub fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn skip_bytes(&mut self, count: u64) -> Option<()> {
        self.0.split_off(..usize::try_from(count).ok()?).map(drop)
    }
}

pub fn write_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// The bits that values up to `max` take.
pub fn bit_width(max: u32) -> u32 {
    u32::BITS - max.leading_zeros()
}

pub fn encode_hybrid<T: Copy + PartialEq + Into<u32>>(values: &[T], width: u32, out: &mut Vec<u8>) {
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
pub struct HybridDecoder {
    bytes: Bytes,
    width: usize,
    next_run: usize,
    /// The value of the current run, unless that is packed.
    repeated: Option<u32>,
    /// Where the next value of a packed run starts.
    next_bit: usize,
    /// How many values the current run still has.
    left: usize,
}

impl HybridDecoder {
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
            if self.left == 0 && self.start_run().is_none() {
                return Err(malformed("a page has too few levels or indices"));
            }
            let (length, width, bytes) = (count.min(self.left), self.width, &self.bytes[..]);
            if let Some(value) = self.repeated {
                out.resize(out.len() + length, narrow(value));
            } else {
                let (first, mask) = (self.next_bit, (1u64 << width) - 1);
                let value = |bit: usize| (word(&bytes[bit / 8..]) >> (bit % 8) & mask) as u32;
                out.extend((0..length).map(|index| narrow(value(first + index * width))));
                self.next_bit += length * width;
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
            self.repeated = Some(word(value) as u32);
            (self.left, self.next_run) = (length, start + value.len());
        } else {
            // A writer may leave out the padding of the last run.
            let stored = (8 * rest.0.len()).checked_div(self.width).unwrap_or(usize::MAX);
            (self.repeated, self.next_bit) = (None, 8 * start);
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
