//! Step 3: finds the last code fence or run of lines that holds only moves.

use std::ops::Range;

use memchr::{memchr_iter, memmem};

use super::IsMove;
use super::remarks::is_aside;
use super::words::{Words, after_answer, list_number, starts_answer};

/// What a line holds once its formatting is removed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LineKind {
    Blank,
    /// Only moves or a status, with at most a remark in brackets.
    Moves,
    Other,
}

impl LineKind {
    fn of(line: &str, is_move: IsMove<'_>) -> Self {
        match after_answer(line, is_move) {
            Some(rest) if is_aside(rest, is_move) => Self::Moves,
            None if is_blank(line, is_move) => Self::Blank,
            _ => Self::Other,
        }
    }
}

/// Whether a line has no words, or only opens a code fence.
pub(super) fn is_blank(line: &str, is_move: IsMove<'_>) -> bool {
    let language = line.trim().strip_prefix("```");
    language.is_some_and(|name| is_language(name, is_move))
        || Words::new(line, is_move).next_word().is_none()
}

fn is_language(name: &str, is_move: IsMove<'_>) -> bool {
    name.trim().bytes().all(|byte| byte.is_ascii_alphabetic()) && !starts_answer(name, is_move)
}

/// Whether `text` has moves or a status, and nothing else.
pub fn holds_only_moves(text: &str, is_move: IsMove<'_>) -> bool {
    let mut lines = filled_lines(text, is_move).peekable();
    lines.peek().is_some() && lines.all(|line| line.kind == LineKind::Moves)
}

/// A line of a text, with its line break.
#[derive(Clone, Copy)]
struct Line<'a> {
    start: usize,
    text: &'a str,
    kind: LineKind,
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
        self.kind == LineKind::Moves
            && words.next_word().is_some_and(|word| is_move(word.as_bytes()))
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
        self.kind == LineKind::Moves && goes_on
    }

    /// Whether the moves up to `previous` would be only a part of the answer without this line:
    /// it is the next item of their list, or a second choice.
    fn spoils(&self, previous: &Self, is_move: IsMove<'_>) -> bool {
        let is_next_item =
            previous.number().is_some_and(|number| self.number() == number.checked_add(1));
        let mut words = Words::new(self.text, is_move);
        let is_or = |word: &str| {
            word.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("or"))
                && !word[2..].starts_with(char::is_alphabetic)
        };
        is_next_item || words.next_word().is_some_and(is_or)
    }
}

/// The lines of `text` that are not blank. Each is examined only when it is reached.
fn filled_lines<'a>(
    text: &'a str,
    is_move: IsMove<'_>,
) -> impl DoubleEndedIterator<Item = Line<'a>> {
    let after_breaks = memchr_iter(b'\n', text.as_bytes()).map(|line_break| line_break + 1);
    let lines = std::iter::once(0).chain(after_breaks).map(move |start| {
        let text = text[start..].split_inclusive('\n').next().unwrap_or_default();
        Line { start, text, kind: LineKind::of(text, is_move) }
    });
    lines.filter(|line| line.kind != LineKind::Blank)
}

/// The first line with any words, and the lines that belong with it.
pub(super) fn first_answer_lines<'a>(text: &'a str, is_move: IsMove<'_>) -> &'a str {
    &text[answer_lines(text, is_move)]
}

pub(super) fn answer_lines(text: &str, is_move: IsMove<'_>) -> Range<usize> {
    let mut lines = filled_lines(text, is_move);
    let Some(first) = lines.next() else { return 0..0 };
    let mut last = first;
    for line in lines {
        if !line.continues(&last, text, is_move) && !line.spoils(&last, is_move) {
            break;
        }
        last = line;
    }
    first.start..last.end()
}

/// Whether any line of `text` holds only moves or a status.
pub(super) fn has_line_of_moves(text: &str, is_move: IsMove<'_>) -> bool {
    filled_lines(text, is_move).any(|line| line.kind == LineKind::Moves)
}

pub(super) fn last_moves<'a>(text: &'a str, is_move: IsMove<'_>) -> Option<&'a str> {
    let Some((fence, end)) = last_fence(text, is_move) else { return last_run(text, is_move) };
    last_run(&text[end..], is_move).or(Some(fence))
}

fn last_run<'a>(text: &'a str, is_move: IsMove<'_>) -> Option<&'a str> {
    let mut lines = filled_lines(text, is_move).rev();
    let mut first = lines.find(|line| line.kind == LineKind::Moves)?;
    for line in lines {
        if line.kind != LineKind::Moves || !first.continues(&line, text, is_move) {
            break;
        }
        first = line;
    }
    Some(first_answer_lines(&text[first.start..], is_move))
}

/// The content of the last closed code fence that holds only moves, and where that content ends.
fn last_fence<'a>(text: &'a str, is_move: IsMove<'_>) -> Option<(&'a str, usize)> {
    let is_start_of_run = |&at: &usize| !text[..at].ends_with('`');
    let fences: Vec<_> =
        memmem::find_iter(text.as_bytes(), "```").filter(is_start_of_run).collect();
    fences.chunks_exact(2).rev().find_map(|pair| {
        let block = text[pair[0]..pair[1]].trim_start_matches('`');
        let code = match block.split_once('\n') {
            Some((first, code)) if is_language(first, is_move) => code,
            _ => block,
        };
        holds_only_moves(code, is_move).then_some((code, pair[1]))
    })
}
