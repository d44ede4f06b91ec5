//! Finds the last marked answer, which is an `<answer>` element, a box or a label.

use std::sync::LazyLock;

use itertools::Itertools;
use memchr::memmem::Finder;
use memchr::{memchr_iter, memchr3_iter};

use super::lines::{first_lines, has_line_of_moves, is_answer_sentence, is_blank, is_only_answer};
use super::words::{IsMove, starts_answer, starts_with};

const OPEN: &str = "<answer>";
const CLOSE: &str = "</answer>";
/// No label has more bytes than this.
const LONGEST_LABEL: usize = 100;

/// Parts of the labels' words, which are far rarer than the "is" or "are" that may follow them.
static LABEL_WORDS: LazyLock<[Finder<'static>; 2]> =
    LazyLock::new(|| ["swer", "SWER"].map(Finder::new));
static WEAK_LABEL_WORDS: LazyLock<[Finder<'static>; 4]> =
    LazyLock::new(|| ["oves", "OVES", "hortest", "HORTEST"].map(Finder::new));

pub(super) enum Marked<'a> {
    Answer(&'a str),
    /// A box that is never closed takes back what came before, and offers nothing.
    Unclosed,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Box,
    /// One that says "final answer".
    FinalLabel,
    Label,
    /// Words such as "the moves are", which often lead to other things than the answer.
    WeakLabel,
}

pub(super) fn last_marked<'a>(text: &'a str, is_move: IsMove<'_>) -> Option<Marked<'a>> {
    let without_element = |text: &'a str| {
        last_box_or_label(text, false, is_move)
            .or_else(|| after_weak_label(text, is_move).map(Marked::Answer))
    };
    let Some((content, after)) = last_element(text, is_move) else { return without_element(text) };
    // An element may hold a sentence that has the answer in a box, or after a label.
    let within = || if starts_answer(content, is_move) { None } else { without_element(content) };
    last_box_or_label(after, true, is_move).or_else(within).or(Some(Marked::Answer(content)))
}

/// The content of the last `<answer>` element, and all that follows the content.
fn last_element<'a>(text: &'a str, is_move: IsMove<'_>) -> Option<(&'a str, &'a str)> {
    let mut end = text.len();
    find_tags(text, OPEN).rev().find_map(|open| {
        let start = open + OPEN.len();
        let (rest, is_last) = (&text[start..end], end == text.len());
        end = open;
        let close = find_tags(rest, CLOSE).next();
        let (content, after) = text[start..].split_at(close.or(is_last.then_some(rest.len()))?);
        let counts = if is_blank(content, is_move) {
            let (before, after) = (&text[..open], after.get(CLOSE.len()..)?);
            has_own_line(before, after) || ends_with_label(before)
        } else {
            !names_the_tags(content, close.is_some())
        };
        counts.then_some((content, after))
    })
}

/// Whether only formatting shares a line with what stands between `before` and `after`.
fn has_own_line(before: &str, after: &str) -> bool {
    let padding = [' ', '\t', '\r', '*', '`', '.'];
    let (before, after) = (before.trim_end_matches(padding), after.trim_start_matches(padding));
    (before.is_empty() || before.ends_with('\n')) && (after.is_empty() || after.starts_with('\n'))
}

fn ends_with_label(text: &str) -> bool {
    let mut starts = text.len().saturating_sub(LONGEST_LABEL)..;
    let end = starts.find_map(|start| text.get(start..)).unwrap_or_default();
    let is_formatting = |rest: &str| rest.trim_matches([' ', '*', '_', '`']).is_empty();
    marks(end, &*LABEL_WORDS).next_back().is_some_and(|(start, _)| is_formatting(&end[start..]))
}

/// Whether a reply only speaks of the tags: "between `<answer>` and `</answer>`", or "in
/// `<answer>` tags".
fn names_the_tags(content: &str, is_closed: bool) -> bool {
    let content = content.trim().trim_matches(['`', '"', '\'', '*', ' ']);
    if is_closed { content == "and" } else { starts_with(content, "tag") }
}

/// The last box or label that starts with a move or a status. After an element, a model that
/// checks its work uses labels too, so there one counts only if it clearly gives another answer.
fn last_box_or_label<'a>(
    text: &'a str,
    follows_element: bool,
    is_move: IsMove<'_>,
) -> Option<Marked<'a>> {
    // Each mark is tested on the text up to the next one, so no text is read twice.
    let mut end = text.len();
    let strong = marks(text, &*LABEL_WORDS).filter(|&(_, mark)| mark != Mark::WeakLabel);
    strong.rev().find_map(|(start, mark)| {
        let (rest, up_to_next) = (&text[start..], &text[start..end]);
        end = start;
        if mark == Mark::Box {
            let content = &up_to_next[..closing_brace(up_to_next).unwrap_or(up_to_next.len())];
            let whole = || closing_brace(rest).map(|end| Marked::Answer(&rest[..end]));
            return starts_answer(content, is_move).then(|| whole().unwrap_or(Marked::Unclosed));
        }
        let first = up_to_next.lines().find(|line| !is_blank(line, is_move))?;
        let is_doubted = follows_element && mark == Mark::Label;
        let gives_answer = if is_doubted { is_answer_sentence } else { starts_answer };
        gives_answer(first, is_move).then(|| Marked::Answer(first_lines(rest, is_move).0))
    })
}

/// What follows the last weak label that leads to an answer alone, unless a later line has moves.
fn after_weak_label<'a>(text: &'a str, is_move: IsMove<'_>) -> Option<&'a str> {
    let mut end = text.len();
    let mut weak = marks(text, &*WEAK_LABEL_WORDS).filter(|&(_, mark)| mark == Mark::WeakLabel);
    let (start, _) = weak.rfind(|&(start, _)| {
        let up_to_next = &text[start..std::mem::replace(&mut end, start)];
        is_only_answer(first_lines(up_to_next, is_move).0, is_move)
    })?;
    let (answer, later) = first_lines(&text[start..], is_move);
    (is_only_answer(answer, is_move) && !has_line_of_moves(later, is_move)).then_some(answer)
}

/// Where the content of each box and each label starts, in order. A label without a colon is found
/// by one of `words`.
fn marks(text: &str, words: &[Finder<'_>]) -> impl DoubleEndedIterator<Item = (usize, Mark)> {
    let bytes = text.as_bytes();
    // Every Camelot move has a colon, and those are quickly ruled out.
    let may_end_label =
        |&at: &usize| !matches!(bytes[..at], [.., b'K'] | [.., b'K' | b' ' | b'"' | b'\n', b'N']);
    let colons = memchr_iter(b':', bytes).filter(may_end_label);
    let others = memchr3_iter(b'\\', b'#', "：".as_bytes()[0], bytes);
    let words = words.iter().flat_map(|finder| finder.find_iter(bytes));
    let content_of = |at: usize| {
        let (content, mark) = mark_at(&text[..at], &text[at..])?;
        Some((text.len() - content.len(), mark))
    };
    colons.chain(others).chain(words).filter_map(content_of).sorted_unstable()
}

/// The mark that stands where `before` ends and `rest` starts, with all that follows it.
fn mark_at<'a>(before: &str, rest: &'a str) -> Option<(&'a str, Mark)> {
    let answer_label =
        |before: &str| if ends_with(before, "final ") { Mark::FinalLabel } else { Mark::Label };
    if let Some(command) = rest.strip_prefix("\\boxed").or_else(|| rest.strip_prefix("\\fbox")) {
        Some((command.trim_start().strip_prefix('{')?, Mark::Box))
    } else if let Some(content) = rest.strip_prefix([':', '：']) {
        let label = before.trim_end_matches(is_label_padding);
        match strip_end(label, "answer") {
            Some(before) => Some((content, answer_label(before))),
            None if ends_with(label, "solution") => Some((content, Mark::Label)),
            None => ends_with(label, "moves").then_some((content, Mark::WeakLabel)),
        }
    } else if starts_with(rest, "swer") {
        Some((after_verb(&rest["swer".len()..], "is")?, answer_label(strip_end(before, "an")?)))
    } else if starts_with(rest, "oves") && ends_with(before, "the m") {
        Some((after_verb(&rest["oves".len()..], "are")?, Mark::WeakLabel))
    } else if starts_with(rest, "hortest solution") && ends_with(before, "s") {
        Some((after_shortest_solution(&rest["hortest solution".len()..])?, Mark::WeakLabel))
    } else {
        let content = rest.strip_prefix("####")?;
        let is_heading = content.starts_with('#') || starts_with(content, " step ");
        (!is_heading).then_some((content, Mark::Label))
    }
}

/// The formatting and the spaces, of any width, that may stand between a label's word and its colon.
fn is_label_padding(c: char) -> bool {
    matches!(c, '*' | '_' | '}' | '"' | '\'' | '\t') || (c.is_whitespace() && !c.is_control())
}

/// What follows the `verb` that `text` starts with, and any colon.
fn after_verb<'a>(text: &'a str, verb: &str) -> Option<&'a str> {
    let text = text.trim_start_matches(is_label_padding);
    let content = text.get(verb.len()..)?;
    let is_verb = starts_with(text, verb) && !content.starts_with(char::is_alphanumeric);
    let after_colon = || content.trim_start_matches(is_label_padding).strip_prefix([':', '：']);
    is_verb.then(|| after_colon().unwrap_or(content))
}

/// What follows the first "is" of a sentence, unless that is the example of Muster's own prompt.
fn after_shortest_solution(text: &str) -> Option<&str> {
    if starts_with(text, " of the example ") {
        return None;
    }
    let sentence = text.bytes().take(LONGEST_LABEL).take_while(|byte| !b".!?\n".contains(byte));
    let mut spaces = sentence.enumerate().filter(|&(_, byte)| byte == b' ');
    spaces.find_map(|(at, _)| after_verb(&text[at..], "is"))
}

/// Where `tag`, which starts with a bracket, stands in `text` in any case.
pub(super) fn find_tags(text: &str, tag: &str) -> impl DoubleEndedIterator<Item = usize> {
    memchr_iter(tag.as_bytes()[0], text.as_bytes()).filter(move |&at| starts_with(&text[at..], tag))
}

fn strip_end<'a>(text: &'a str, end: &str) -> Option<&'a str> {
    let (start, found) = text.split_at_checked(text.len().checked_sub(end.len())?)?;
    found.eq_ignore_ascii_case(end).then_some(start)
}

fn ends_with(text: &str, end: &str) -> bool {
    strip_end(text, end).is_some()
}

/// Where the brace is that closes one which was opened just before `text`.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 1_usize;
    text.bytes().position(|byte| {
        depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
        depth == 0
    })
}
