//! Walks through Thrift's compact protocol, in which footers and page headers are written.

/// How deep values may be nested. Those of a footer need about eight levels.
const MAX_NESTING: u8 = 64;

// The types of values.
pub const LIST: u8 = 9;
pub const STRUCT: u8 = 12;

/// The bytes that are still to be read. Each method gives `None` if they are malformed.
pub struct Thrift<'a>(pub &'a [u8]);

impl Thrift<'_> {
    /// Calls `read` on one field of a struct, and passes over the others.
    pub fn field(
        &mut self,
        wanted: i64,
        mut read: impl FnMut(&mut Self, u8) -> Option<()>,
    ) -> Option<()> {
        self.fields(
            |thrift, field, kind| {
                if field == wanted { read(thrift, kind) } else { thrift.skip(kind) }
            },
        )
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
                (0..length)
                    .try_for_each(|_| skip_item(self, kinds >> 4).and(skip_item(self, kinds & 15)))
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
