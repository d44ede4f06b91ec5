//! Tells the lines of a reply that hold only moves from the others.

use memchr::memchr_iter;

use super::IsMove;
use super::words::Words;
use crate::platform::text::leading_number;

/// What a line holds once its formatting is removed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LineKind {
    Blank,
    /// Only moves, or the word `unsolvable`, which the prompts offer in their place.
    Moves,
    Other,
}

impl LineKind {
    pub fn of(line: &str, is_move: IsMove<'_>) -> Self {
        let mut words = Words::new(line, is_move);
        let mut kind = Self::Blank;
        while let Some(word) = words.next_word() {
            if !is_move(word.as_bytes()) && !word.eq_ignore_ascii_case("unsolvable") {
                return Self::Other;
            }
            kind = Self::Moves;
        }
        kind
    }
}

/// A line of a text, with its line break.
pub(super) struct Line<'a> {
    pub start: usize,
    text: &'a str,
    pub kind: LineKind,
}

impl Line<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether this line's moves belong with those of `previous`. Blank lines separate two
    /// answers, except within a numbered list.
    pub fn continues(&self, previous: &Self) -> bool {
        let number = leading_number(self.text.trim_start_matches([' ', '*']).as_bytes());
        let is_later_item = number.is_some_and(|(number, _)| number > 1);
        self.kind == LineKind::Moves && (self.start == previous.end() || is_later_item)
    }
}

/// The lines of `text`. Each is examined only when it is reached.
pub(super) fn lines<'a>(
    text: &'a str,
    is_move: IsMove<'_>,
) -> impl DoubleEndedIterator<Item = Line<'a>> {
    let after_breaks = memchr_iter(b'\n', text.as_bytes()).map(|line_break| line_break + 1);
    std::iter::once(0).chain(after_breaks).map(move |start| {
        let text = text[start..].split_inclusive('\n').next().unwrap_or_default();
        Line { start, text, kind: LineKind::of(text, is_move) }
    })
}
