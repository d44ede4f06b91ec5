//! Many short texts in one buffer. Borrowed texts are plain slices: `&[&[u8]]`.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct TextList {
    bytes: Vec<u8>,
    /// Where each text ends, which is where the next one starts.
    ends: Vec<usize>,
}

impl TextList {
    pub fn with_capacity(texts: usize, bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ends: Vec::with_capacity(texts) }
    }

    /// Adds the text that `write` appends.
    #[inline(always)]
    pub fn push_with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let result = write(&mut self.bytes);
        self.ends.push(self.bytes.len());
        result
    }

    #[inline(always)]
    pub fn push(&mut self, text: &[u8]) {
        self.push_with(|bytes| bytes.extend_from_slice(text));
    }

    /// Adds each word of `text`, which has single spaces between them.
    pub fn push_words(&mut self, mut text: &[u8]) {
        const WINDOW: usize = 16;
        // A short word is found without a branch, and copied with the bytes that follow it.
        while let Some(window) = text.first_chunk::<WINDOW>()
            && let length @ ..WINDOW = first_space(window)
        {
            let end = self.bytes.len() + length;
            self.bytes.extend_from_slice(window);
            self.bytes.truncate(end);
            self.ends.push(end);
            text = &text[length + 1..];
        }
        if !text.is_empty() {
            text.split(|&byte| byte == b' ').for_each(|word| self.push(word));
        }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u8] {
        let (onward, length) = self.get_onward(index);
        &onward[..length]
    }

    /// All the bytes from the start of a text on, and that text's length.
    #[inline(always)]
    pub fn get_onward(&self, index: usize) -> (&[u8], usize) {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        (&self.bytes[start..], self.ends[index] - start)
    }

    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.bytes[std::mem::replace(&mut start, end)..end])
    }

    pub fn to_slices(&self) -> Vec<&[u8]> {
        self.iter().collect()
    }

    /// All the texts joined, and where each ends.
    pub fn as_parts(&self) -> (&[u8], &[usize]) {
        (&self.bytes, &self.ends)
    }

    /// [`Self::as_parts`], by value.
    pub fn into_parts(self) -> (Vec<u8>, Vec<usize>) {
        (self.bytes, self.ends)
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }
}

/// The place of the first space, or else the length.
#[inline(always)]
fn first_space(bytes: &[u8; 16]) -> usize {
    const ONES: u128 = u128::MAX / 0xFF;
    // Spaces become zeros, and the first zero is the first byte whose top bit a subtraction sets.
    let others = u128::from_le_bytes(*bytes) ^ (ONES * u128::from(b' '));
    (others.wrapping_sub(ONES) & !others & ONES << 7).trailing_zeros() as usize / 8
}

impl<T: AsRef<[u8]>> FromIterator<T> for TextList {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut list = Self::default();
        texts.into_iter().for_each(|text| list.push(text.as_ref()));
        list
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_any_length_are_split_at_spaces() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let word = |_| Vec::from_iter((0..rng.usize(1..20)).map(|_| rng.u8(b'!'..)));
            let words: Vec<_> = (0..6).map(word).collect();
            let mut list = TextList::default();
            list.push_words(&words.join(&b' '));
            assert_eq!(list.to_slices(), words);
        }
    }
}
