//! A byte buffer that is filled in place, over and over, without being zeroed each time.

/// Like a `Vec<u8>`, but the room after its contents stays initialised. Safe code can therefore
/// read a file into it, or copy a whole vector and keep only a part.
#[derive(Default)]
pub struct Buffer {
    data: Vec<u8>,
    start: usize,
    end: usize,
}

impl Buffer {
    /// The longest text that [`Self::extend_short`] copies as one vector.
    pub const VECTOR: usize = 32;

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.data[self.start..self.end]
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.end - self.start
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn clear(&mut self) {
        self.start = 0;
        self.end = 0;
    }

    pub fn truncate(&mut self, length: usize) {
        self.end = self.end.min(self.start + length);
    }

    /// Drops the first `count` bytes, without moving the rest.
    pub fn skip(&mut self, count: usize) {
        self.start += count;
        if self.start >= self.end {
            self.clear();
        }
    }

    /// `length` bytes of room after the contents. [`Self::advance`] keeps what was written there.
    #[inline(always)]
    pub fn room(&mut self, length: usize) -> &mut [u8] {
        if self.data.len() - self.end < length {
            self.grow(length);
        }
        &mut self.data[self.end..self.end + length]
    }

    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        self.end += count;
    }

    #[cold]
    fn grow(&mut self, room: usize) {
        // Moving the contents is worth it only if it frees as much as it moves.
        if self.start >= self.len() {
            self.data.copy_within(self.start..self.end, 0);
            self.end -= self.start;
            self.start = 0;
        }
        let needed = self.end + room;
        if self.data.len() < needed {
            self.data.resize(needed + needed / 4, 0);
        }
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.room(1)[0] = byte;
        self.end += 1;
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.end += bytes.len();
    }

    /// Appends `source[..length]` by [`copy_short`].
    #[inline(always)]
    pub fn extend_short(&mut self, source: &[u8], length: usize) {
        copy_short(source, length, self.room(length + Self::VECTOR));
        self.end += length;
    }
}

/// Copies `source[..length]` to the start of some room that has a vector to spare. If `source` goes
/// on far enough, a short text is copied as one whole vector, which is several times quicker than a
/// copy of variable length.
#[inline(always)]
pub fn copy_short(source: &[u8], length: usize, room: &mut [u8]) {
    /// Kept out of line, or the compiler would merge both copies into one call of `memcpy`.
    #[inline(never)]
    fn copy_long(source: &[u8], room: &mut [u8]) {
        room[..source.len()].copy_from_slice(source);
    }
    match source.first_chunk::<{ Buffer::VECTOR }>() {
        Some(vector) if length <= Buffer::VECTOR => room[..Buffer::VECTOR].copy_from_slice(vector),
        _ => copy_long(&source[..length], room),
    }
}

impl std::io::Write for Buffer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.extend(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
