//! Where an answer starts and ends: the lines that hold only moves, and the remarks that may close
//! them, such as "(3 moves)".

use std::borrow::Cow;

use memchr::{memchr_iter, memmem};

use super::words::{
    IsMove, Words, after_answer, has_words, is_emoji, is_whole, list_number, starts_answer,
    starts_with,
};

/// A remark may follow the moves without any punctuation if it starts with one of these.
const OPENINGS: [&str; 7] = ["which", "because", "since", "as", "in", "with", "for"];
/// What starts with one of these goes on with the answer, or gives a second choice.
const CONTINUATIONS: [&str; 3] = ["or", "and", "then"];
/// With one of these anywhere, the moves are not the only answer.
const DOUBTS: [&str; 6] = ["alternatively", "maybe", "perhaps", "possibly", "wrong", "incorrect"];
/// With one of these anywhere, the moves are not all of the answer.
const OMISSIONS: [&str; 3] = ["etc", "twice", "repeat"];
/// After a comma or a line break, fewer words than this may be a mistyped move.
const SHORTEST_CLAUSE: usize = 3;

/// Whether a line has no words, or only opens a code fence.
pub(super) fn is_blank(line: &str, is_move: IsMove<'_>) -> bool {
    let language = line.trim().strip_prefix("```");
    language.is_some_and(|name| is_language(name, is_move)) || !has_words(line, is_move)
}

fn is_language(name: &str, is_move: IsMove<'_>) -> bool {
    name.trim().bytes().all(|byte| byte.is_ascii_alphabetic()) && !starts_answer(name, is_move)
}

/// Whether `text` has moves or a status, and nothing else.
pub fn holds_only_moves(text: &str, is_move: IsMove<'_>) -> bool {
    let mut lines = filled_lines(text, is_move).peekable();
    lines.peek().is_some() && lines.all(|line| line.is_answer)
}

/// A line of a text, with its line break.
#[derive(Clone, Copy)]
struct Line<'a> {
    start: usize,
    text: &'a str,
    /// Whether it has only moves or a status, with at most a remark in brackets.
    is_answer: bool,
}

impl Line<'_> {
    fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Its number in a list.
    fn number(&self) -> Option<u32> {
        list_number(self.text.trim_start_matches([' ', '*', '-'])).map(|(number, _)| number)
    }

    /// Whether it has moves, and not a status.
    fn has_moves(&self, is_move: IsMove<'_>) -> bool {
        let mut words = Words::new(self.text, is_move);
        self.is_answer && words.next_word().is_some_and(|word| is_move(word.as_bytes()))
    }

    /// Whether this line's moves belong with those of `previous`, in `text`. Blank lines between
    /// moves end an answer only if a list then starts at 1. A fence or a rule always does.
    fn continues(&self, previous: &Self, text: &str, is_move: IsMove<'_>) -> bool {
        let gap = &text[previous.end()..self.start];
        let goes_on = match self.number() {
            Some(2..) => true,
            // Markdown lets every item of a list have the number 1.
            Some(_) => gap.is_empty() && previous.number().is_some(),
            None if gap.is_empty() => true,
            None => gap.trim().is_empty() && previous.has_moves(is_move) && self.has_moves(is_move),
        };
        self.is_answer && goes_on
    }

    /// Whether the moves up to `previous` would be only a part of the answer without this line:
    /// it is the next item of their list, or a second choice.
    fn spoils(&self, previous: &Self, is_move: IsMove<'_>) -> bool {
        let is_next_item =
            previous.number().is_some_and(|number| self.number() == number.checked_add(1));
        let is_or =
            |word: &str| starts_with(word, "or") && !word[2..].starts_with(char::is_alphabetic);
        is_next_item || Words::new(self.text, is_move).next_word().is_some_and(is_or)
    }
}

/// The lines of `text` that are not blank. Each is examined only when it is reached.
fn filled_lines<'a>(
    text: &'a str,
    is_move: IsMove<'_>,
) -> impl DoubleEndedIterator<Item = Line<'a>> {
    let after_breaks = memchr_iter(b'\n', text.as_bytes()).map(|line_break| line_break + 1);
    std::iter::once(0).chain(after_breaks).filter_map(move |start| {
        let text = text[start..].split_inclusive('\n').next().unwrap_or_default();
        let rest = after_answer(text, is_move);
        let is_answer = rest.is_some_and(|rest| is_aside(rest, is_move));
        (rest.is_some() || !is_blank(text, is_move)).then_some(Line { start, text, is_answer })
    })
}

/// The first line with any words and the lines that belong with it, and then the text after them.
pub(super) fn first_lines<'a>(text: &'a str, is_move: IsMove<'_>) -> (&'a str, &'a str) {
    let mut lines = filled_lines(text, is_move);
    let Some(first) = lines.next() else { return ("", text) };
    let mut last = first;
    while let Some(line) = lines.next()
        && (line.continues(&last, text, is_move) || line.spoils(&last, is_move))
    {
        last = line;
    }
    (&text[first.start..last.end()], &text[last.end()..])
}

/// Whether any line of `text` holds only moves or a status.
pub(super) fn has_line_of_moves(text: &str, is_move: IsMove<'_>) -> bool {
    filled_lines(text, is_move).any(|line| line.is_answer)
}

/// The last code fence or run of lines that holds only moves.
pub(super) fn last_moves<'a>(text: &'a str, is_move: IsMove<'_>) -> Option<&'a str> {
    let Some((fence, end)) = last_fence(text, is_move) else { return last_run(text, is_move) };
    last_run(&text[end..], is_move).or(Some(fence))
}

fn last_run<'a>(text: &'a str, is_move: IsMove<'_>) -> Option<&'a str> {
    let mut lines = filled_lines(text, is_move).rev();
    let mut first = lines.find(|line| line.is_answer)?;
    while let Some(line) = lines.next().filter(|line| line.is_answer)
        && first.continues(&line, text, is_move)
    {
        first = line;
    }
    Some(first_lines(&text[first.start..], is_move).0)
}

/// The content of the last closed code fence that holds only moves, and where that content ends.
fn last_fence<'a>(text: &'a str, is_move: IsMove<'_>) -> Option<(&'a str, usize)> {
    let marks = memmem::find_iter(text.as_bytes(), "```");
    let fences: Vec<_> = marks.filter(|&at| !text[..at].ends_with('`')).collect();
    fences.chunks_exact(2).rev().find_map(|pair| {
        let block = text[pair[0]..pair[1]].trim_start_matches('`');
        let code = match block.split_once('\n') {
            Some((first, code)) if is_language(first, is_move) => code,
            _ => block,
        };
        holds_only_moves(code, is_move).then_some((code, pair[1]))
    })
}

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
    after_answer(&answer, is_move).is_some_and(|rest| !has_words(rest, is_move))
}

/// Whether the first sentence of `text` is moves or a status, with at most a closing remark.
pub(super) fn is_answer_sentence(text: &str, is_move: IsMove<'_>) -> bool {
    let Some(rest) = after_answer(text, is_move) else { return false };
    let end = rest.find(['.', '!', '。', '\n']).unwrap_or(rest.len());
    is_only_answer(&text[..text.len() - rest.len() + end], is_move)
}

/// Drops the formatting that closes an answer.
fn unformatted(mut text: &str) -> &str {
    const LATEX: [&str; 5] = ["\\)", "\\]", "\\text{", "\\quad", "\\ "];
    loop {
        text = text.trim_start_matches([' ', '\t', '\r', '*', '_', '`', '$', '"', '\'', '}', ']']);
        let Some(rest) = LATEX.iter().find_map(|mark| text.strip_prefix(mark)) else { return text };
        text = rest;
    }
}

/// Whether what follows the last move is set apart from it, and leaves the answer as it is.
fn is_remark(rest: &str, is_move: IsMove<'_>) -> bool {
    let (mut reader, mut words) = (Words::new(rest, is_move), Vec::new());
    while let Some(word) = reader.next_word() {
        // A dash, a colon or a slash may tie a move to another word, as in `or:DR`.
        let after_colon = word.split_once(':').map_or(word, |(_, rest)| rest);
        let pieces = word.split(['/', '|', '?']).chain(after_colon.split('-'));
        if pieces.chain([after_colon]).any(|piece| is_whole(piece, is_move)) {
            return false;
        }
        let letters = word.trim_matches(|c: char| !c.is_alphanumeric());
        if !letters.is_empty() {
            words.extend(letters.split(' ').map(str::to_ascii_lowercase));
        }
    }
    let Some(first) = words.first().map(String::as_str) else { return false };
    let casts_doubt = |word: &str| DOUBTS.contains(&word) || OMISSIONS.contains(&word);
    let alters_it = CONTINUATIONS.contains(&first) || words.iter().any(|word| casts_doubt(word));
    let is_count = first.parse::<u32>().is_ok()
        && words.get(1).is_some_and(|unit| unit.starts_with("move") || unit.starts_with("step"));
    let start = unformatted(rest);
    // Moves are written in capitals, and a remark of one word is not.
    let is_capitals = || start.contains(char::is_uppercase) && !start.contains(char::is_lowercase);
    let is_set_apart = match start.chars().next() {
        Some('(' | '[' | '（') => words.len() > 1 || !is_capitals(),
        Some('.' | '!' | '。') => !start.starts_with(".."),
        Some(',' | ';' | '-' | '–' | '—' | '\n') => {
            let is_list_item =
                first.parse::<u32>().is_ok() || start.trim().starts_with(char::is_numeric);
            start.trim_start().starts_with('(') || (words.len() >= SHORTEST_CLAUSE && !is_list_item)
        }
        Some(mark) => is_emoji(mark),
        None => true,
    };
    !alters_it && (is_set_apart || is_count || (OPENINGS.contains(&first) && words.len() > 1))
}

/// Whether what follows a line's last move is nothing, or a remark that is all in brackets.
fn is_aside(rest: &str, is_move: IsMove<'_>) -> bool {
    let has_words = |text| has_words(text, is_move);
    let Some((before, inside)) = rest.split_once('(') else { return !has_words(rest) };
    let is_closed = inside.rsplit_once(')').is_some_and(|(_, after)| !has_words(after));
    !has_words(rest) || (is_closed && !has_words(before) && is_remark(rest, is_move))
}
