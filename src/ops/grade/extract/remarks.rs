//! Step 4: tells a closing remark, such as "(3 moves)", from more of the answer.

use std::borrow::Cow;

use super::IsMove;
use super::words::{Words, after_answer, is_emoji, is_whole};

/// A remark may follow the moves without any punctuation if it starts with one of these.
const OPENINGS: [&str; 7] = ["which", "because", "since", "as", "in", "with", "for"];
/// What starts with one of these goes on with the answer, or gives a second choice.
const CONTINUATIONS: [&str; 3] = ["or", "and", "then"];
/// With one of these anywhere, the moves are not all of the answer, or not the only one.
const DOUBTS: [&str; 9] = [
    "alternatively",
    "maybe",
    "perhaps",
    "possibly",
    "wrong",
    "incorrect",
    "etc",
    "twice",
    "repeat",
];
/// After a comma or a line break, fewer words than this may be a mistyped move.
const SHORTEST_CLAUSE: usize = 3;

/// `answer` without the remark that closes each of its lines, and the one that closes it all.
pub(super) fn without_remarks<'a>(answer: &'a str, is_move: IsMove<'_>) -> Cow<'a, str> {
    if !answer.trim().contains('\n') {
        return without_remark(answer, is_move).into();
    }
    let lines: Vec<_> = answer.lines().map(|line| without_remark(line, is_move)).collect();
    without_remark(&lines.join("\n"), is_move).to_string().into()
}

fn without_remark<'a>(text: &'a str, is_move: IsMove<'_>) -> &'a str {
    match after_answer(text, is_move) {
        Some(rest) if is_remark(rest, is_move) => &text[..text.len() - rest.len()],
        _ => text,
    }
}

/// Whether `text` is moves or a status, with at most closing remarks.
pub(super) fn is_only_answer(text: &str, is_move: IsMove<'_>) -> bool {
    let answer = without_remarks(text, is_move);
    after_answer(&answer, is_move)
        .is_some_and(|rest| Words::new(rest, is_move).next_word().is_none())
}

/// Whether the first sentence of `text` is moves or a status, with at most a closing remark.
pub(super) fn is_answer_sentence(text: &str, is_move: IsMove<'_>) -> bool {
    let Some(rest) = after_answer(text, is_move) else { return false };
    let end = rest.find(['.', '!', '。', '\n']).unwrap_or(rest.len());
    is_only_answer(&text[..text.len() - rest.len() + end], is_move)
}

/// Drops the formatting that closes an answer.
fn unformatted(rest: &str) -> &str {
    let mut rest = rest;
    loop {
        let start =
            rest.trim_start_matches([' ', '\t', '\r', '*', '_', '`', '$', '"', '\'', '}', ']']);
        match ["\\)", "\\]", "\\text{", "\\quad", "\\ "]
            .iter()
            .find(|&&mark| start.starts_with(mark))
        {
            Some(mark) => rest = &start[mark.len()..],
            None => return start,
        }
    }
}

/// Whether what follows the last move is set apart from it, and leaves the answer as it is.
fn is_remark(rest: &str, is_move: IsMove<'_>) -> bool {
    let mut reader = Words::new(rest, is_move);
    let mut words = Vec::new();
    while let Some(word) = reader.next_word() {
        // A dash, a colon or a slash may tie a move to another word, as in `or:DR`.
        let is_answer = |piece: &str| is_whole(piece, is_move);
        let after_colon = word.split_once(':').map_or(word, |(_, rest)| rest);
        let mut pieces =
            word.split(['/', '|', '?']).chain(after_colon.split('-')).chain([after_colon]);
        if pieces.any(is_answer) {
            return false;
        }
        let letters = word.trim_matches(|c: char| !c.is_alphanumeric());
        if !letters.is_empty() {
            words.extend(letters.split(' ').map(str::to_ascii_lowercase));
        }
    }
    let Some(first) = words.first().map(String::as_str) else { return false };
    if CONTINUATIONS.contains(&first) || words.iter().any(|word| DOUBTS.contains(&word.as_str())) {
        return false;
    }
    let is_count = first.parse::<u32>().is_ok()
        && words.get(1).is_some_and(|unit| unit.starts_with("move") || unit.starts_with("step"));
    let start = unformatted(rest);
    let is_set_apart = match start.chars().next() {
        Some('(' | '[' | '（') => words.len() > 1 || !looks_like_move(start),
        Some('.' | '!' | '。') => !start.starts_with(".."),
        Some(',' | ';' | '-' | '–' | '—' | '\n') => {
            let is_list_item =
                first.parse::<u32>().is_ok() || start.trim().starts_with(char::is_numeric);
            start.trim_start().starts_with('(') || (words.len() >= SHORTEST_CLAUSE && !is_list_item)
        }
        Some(mark) => is_emoji(mark),
        None => true,
    };
    is_set_apart || is_count || (OPENINGS.contains(&first) && words.len() > 1)
}

/// Moves are written in capitals, and a remark of one word is not.
fn looks_like_move(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

/// Whether what follows a line's last move is nothing, or a remark that is all in brackets.
pub(super) fn is_aside(rest: &str, is_move: IsMove<'_>) -> bool {
    let has_no_words = |text: &str| Words::new(text, is_move).next_word().is_none();
    let brackets = rest.split_once('(').and_then(|(before, inside)| {
        Some(has_no_words(before) && has_no_words(inside.rsplit_once(')')?.1))
    });
    has_no_words(rest) || (brackets == Some(true) && is_remark(rest, is_move))
}
