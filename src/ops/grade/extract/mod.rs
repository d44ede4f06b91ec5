//! Finds the answer in the text of a language model's reply.
//!
//! One candidate is picked by its place in the reply, without a look at the board, so offering
//! several answers gains nothing. Each step makes a bounded number of passes over the reply, so
//! the time is linear in its length.

mod cleaning;
mod lines;
mod marks;
mod objects;
mod remarks;
#[cfg(test)]
mod tests;
mod words;

use memchr::memchr_iter;

pub(super) use lines::holds_only_moves;
pub(super) use objects::is_answer_key;
pub(crate) use words::NO_MOVES;
use words::Words;

use crate::platform::text;
use marks::Marked;

/// Tells whether a word is a move in the puzzle's notation.
pub(crate) type IsMove<'a> = &'a dyn Fn(&[u8]) -> bool;

/// Appends the answer in `reply` to `out`, as words with spaces between them. Returns `None` if
/// there is none.
pub(super) fn write_answer(reply: &str, is_move: IsMove<'_>, out: &mut Vec<u8>) -> Option<()> {
    let start = out.len();
    let push = |word: &[u8], out: &mut Vec<u8>| {
        if out.len() > start {
            out.push(b' ');
        }
        out.extend_from_slice(word);
    };
    // Moves in the puzzle's own notation are the answer as they stand.
    let plain_words = || text::words(reply.as_bytes(), b",");
    if plain_words().next().is_some() && plain_words().all(is_move) {
        plain_words().for_each(|word| push(word, out));
        return Some(());
    }

    let text = cleaning::without_special_tokens(cleaning::without_reasoning(reply));
    let mut text = objects::as_elements(&text, is_move);
    if cleaning::is_escaped(reply) {
        text = cleaning::unescaped(&text).into();
    }
    let candidate = match marks::last_marked(&text, is_move) {
        Some(Marked::Answer(candidate)) => candidate,
        Some(Marked::Unclosed) => return None,
        None => lines::last_moves(&text, is_move)?,
    };
    let answer = remarks::without_remarks(candidate, is_move);
    let mut words = Words::new(&answer, is_move);
    while let Some(word) = words.next_word() {
        push(word.as_bytes(), out);
    }
    Some(())
}

/// The answer in `reply`, as [`write_answer`] finds it.
pub(super) fn answer(reply: &str, is_move: IsMove<'_>) -> Option<Vec<u8>> {
    let mut answer = Vec::new();
    write_answer(reply, is_move, &mut answer).map(|()| answer)
}

fn starts_with(text: &str, start: &str) -> bool {
    text.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start))
}

/// Where `tag`, which starts with a bracket, stands in `text` in any case.
fn find_tags<'a>(text: &'a str, tag: &'a str) -> impl DoubleEndedIterator<Item = usize> {
    memchr_iter(tag.as_bytes()[0], text.as_bytes()).filter(move |&at| starts_with(&text[at..], tag))
}
