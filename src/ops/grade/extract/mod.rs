//! Finds the answer in the text of a language model's reply.
//!
//! One candidate is picked by its place in the reply, without a look at the board, so offering
//! several answers gains nothing. Each step makes a bounded number of passes over the reply, so
//! the time is linear in its length.

mod lines;
mod marks;
#[cfg(test)]
mod tests;
mod words;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};
use memchr::{memchr, memchr_iter, memchr3_iter};

pub(super) use lines::holds_only_moves;
use marks::{Marked, find_tags};
pub(super) use words::IsMove;
use words::{Words, starts_answer, starts_with};

use crate::platform::{json, text};

/// Special tokens that are written without a bar.
const OTHER_TOKENS: [&str; 7] =
    ["<s>", "</s>", "<bos>", "<eos>", "<pad>", "<start_of_turn>", "<end_of_turn>"];
const LONGEST_TOKEN: usize = 48;

static BARE_FINAL: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("assistantfinal"));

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

    let text = without_special_tokens(without_reasoning(reply));
    let mut text = objects_as_elements(&text, is_move);
    if is_escaped(reply) {
        text = unescaped(&text).into();
    }
    let candidate = match marks::last_marked(&text, is_move) {
        Some(Marked::Answer(candidate)) => candidate,
        Some(Marked::Unclosed) => return None,
        None => lines::last_moves(&text, is_move)?,
    };
    let answer = lines::without_remarks(candidate, is_move);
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

/// What follows the last reasoning that is closed, up to any that is not.
fn without_reasoning(reply: &str) -> &str {
    let closing = reasoning_tags(reply).rfind(|(_, is_closing)| *is_closing);
    let text = &reply[closing.map_or(0, |(tag, _)| tag.end)..];
    let end = reasoning_tags(text).next().map_or(text.len(), |(tag, _)| tag.start);
    final_channel(&text[..end])
}

/// Where each tag around reasoning is, and whether it is a closing one. Models spell them in many
/// ways, such as `<think>`, `<|END_THINKING|>` and `◁/think▷`, but all have "think" or "thought".
fn reasoning_tags(text: &str) -> impl DoubleEndedIterator<Item = (Range<usize>, bool)> {
    const OTHERS: [&str; 4] = ["[THINK]", "[/THINK]", "<|channel>thought", "<channel|>"];
    let tag_at = |at: usize| {
        let rest = &text[at..];
        if let Some(&tag) = OTHERS.iter().find(|tag| starts_with(rest, tag)) {
            return Some((at..at + tag.len(), matches!(tag, "[/THINK]" | "<channel|>")));
        }
        let inside = rest.strip_prefix(['<', '◁'])?;
        let mut characters = inside.char_indices().take(LONGEST_TOKEN);
        let (length, last) =
            characters.find(|(_, character)| ['>', '▷', '<', ' ', '\n'].contains(character))?;
        let name = inside[..length].to_ascii_lowercase();
        let is_tag =
            ['>', '▷'].contains(&last) && (name.contains("think") || name.contains("thought"));
        let end = text.len() - inside.len() + length + last.len_utf8();
        is_tag.then(|| (at..end, name.contains('/') || name.contains("end")))
    };
    memchr3_iter(b'<', b'[', "◁".as_bytes()[0], text.as_bytes()).filter_map(tag_at)
}

fn before_first<'a>(text: &'a str, mark: &str) -> &'a str {
    memmem::find(text.as_bytes(), mark.as_bytes()).map_or(text, |at| &text[..at])
}

/// gpt-oss writes messages such as `<|channel|>analysis<|message|>...<|end|>`, and answers in the
/// channel `final`. Decoded without its special tokens, that is `analysis...assistantfinal...`.
fn final_channel(text: &str) -> &str {
    let after_last = |tag: &str| find_tags(text, tag).next_back().map(|at| &text[at + tag.len()..]);
    if let Some(message) = after_last("<|channel|>final") {
        let message = before_first(message, "<|channel|>");
        return message.split_once("<|message|>").map_or(message, |(_, content)| content);
    }
    if let Some(message) = after_last("<|channel|>") {
        return message.split_once("<|end|>").map_or("", |(_, rest)| rest);
    }
    if let Some(at) = BARE_FINAL.find_iter(text.as_bytes()).last() {
        return before_first(&text[at + BARE_FINAL.needle().len()..], "assistantanalysis");
    }
    let start = text.trim_start();
    let is_sentence = |rest: &str| matches!(rest.as_bytes(), [b':', ..] | [b' ', b'a'..=b'z', ..]);
    match start.strip_prefix("assistant").unwrap_or(start).strip_prefix("analysis") {
        Some(rest) if !is_sentence(rest) => "",
        _ => text,
    }
}

/// Puts a line break in the place of each token such as `<|im_end|>`.
fn without_special_tokens(text: &str) -> Cow<'_, str> {
    let token_at = |at| Some((at..at + token_length(&text[at..])?, "\n".into()));
    edited(text, memchr_iter(b'<', text.as_bytes()).filter_map(token_at))
}

/// A span of a text, and what takes its place.
type Edit = (Range<usize>, Cow<'static, str>);

/// Makes `edits`, which are in order and do not overlap.
fn edited(text: &str, edits: impl Iterator<Item = Edit>) -> Cow<'_, str> {
    let (mut kept, mut copied_to) = (String::new(), 0);
    for (span, replacement) in edits {
        kept.extend([&text[copied_to..span.start], &replacement]);
        copied_to = span.end;
    }
    if copied_to == 0 { text.into() } else { (kept + &text[copied_to..]).into() }
}

/// The length of the special token that `text` starts with. DeepSeek's have wide bars, and
/// Gemma's have only one.
fn token_length(text: &str) -> Option<usize> {
    let mut name = text.bytes().take(LONGEST_TOKEN).skip(1);
    let last = 1 + name.position(|byte| matches!(byte, b'>' | b'<' | b' ' | b'\n'))?;
    let token = &text[..=last];
    let name = token[1..].strip_suffix('>')?;
    let is_barred = name.starts_with(['|', '｜']) || name.ends_with(['|', '｜']);
    (is_barred || OTHER_TOKENS.contains(&token)).then_some(token.len())
}

/// Whether an export, such as PostgreSQL's `COPY`, wrote the line breaks as `\n` and doubled the
/// backslashes.
fn is_escaped(reply: &str) -> bool {
    memchr(b'\n', reply.trim().as_bytes()).is_none()
        && (reply.contains("\\n") || reply.contains("\\\\boxed"))
}

fn unescaped(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some((before, escape)) = text.split_once('\\') {
        let (character, length) = match escape.as_bytes() {
            // Not every export doubles the backslashes of `\text` and `\rightarrow`.
            [b'r' | b't', b'a'..=b'z', ..] => ('\\', 0),
            [b'r' | b't', ..] => (' ', 1),
            [b'n', ..] => ('\n', 1),
            [b'\\', ..] => ('\\', 1),
            _ => ('\\', 0),
        };
        plain.push_str(before);
        plain.push(character);
        text = &escape[length..];
    }
    plain + text
}

/// Whether a model that writes JSON gives its answer under this key.
pub(super) fn is_answer_key(key: &[u8]) -> bool {
    ["answer", "solution", "moves"].iter().any(|name| key.eq_ignore_ascii_case(name.as_bytes()))
}

/// Puts an `<answer>` element in the place of each JSON object that has an answer, and a plain word
/// in the place of each other one. Only their keys mark an answer: their strings may be drafts.
fn objects_as_elements<'a>(text: &'a str, is_move: IsMove<'_>) -> Cow<'a, str> {
    let mut read_to = 0;
    let object_at = |at: usize| {
        if at < read_to || !text[at + 1..].trim_start().starts_with('"') {
            return None;
        }
        let scanned = json::value_end(text.as_bytes(), at);
        read_to = scanned.unwrap_or_else(|fault| fault.min(text.len()));
        let answer = match scanned {
            Ok(end) => answer_of(&text.as_bytes()[at..end], is_move),
            Err(fault) if fault < text.len() => return None,
            Err(_) => None,
        };
        let element = |answer| format!("\n<answer>{answer}</answer>\n").into();
        Some((at..read_to, answer.map_or(" JSON ".into(), element)))
    };
    edited(text, memchr_iter(b'{', text.as_bytes()).filter_map(object_at))
}

/// The last `answer`, `solution` or `moves` that is a string or a list of them.
fn answer_of(object: &[u8], is_move: IsMove<'_>) -> Option<String> {
    let mut last = None;
    for (key, value) in json::members(object).filter(|(key, _)| is_answer_key(key)) {
        let items = || json::items(value).map(|(_, item)| json::string(item));
        let list = || Some(items().collect::<Option<Vec<_>>>()?.join(" "));
        let text = if value[0] == b'[' { list() } else { json::string(value) };
        let Some(text) = text.filter(|text| text.parse::<u32>().is_err()) else { continue };
        // Beside another answer, a `solution` in words explains that one.
        let is_explanation = !key.eq_ignore_ascii_case(b"answer") && !starts_answer(&text, is_move);
        if !is_explanation || last.is_none() {
            last = Some(text);
        }
    }
    last
}
