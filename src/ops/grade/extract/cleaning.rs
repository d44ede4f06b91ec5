//! Step 1: drops a model's reasoning, and undoes what a decoder or an export did to its text.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memchr3_iter, memmem};

use super::{find_tags, starts_with};

/// Special tokens that are written without a bar.
const OTHER_TOKENS: [&str; 7] =
    ["<s>", "</s>", "<bos>", "<eos>", "<pad>", "<start_of_turn>", "<end_of_turn>"];
const LONGEST_TOKEN: usize = 48;

static BARE_FINAL: LazyLock<memmem::Finder<'static>> =
    LazyLock::new(|| memmem::Finder::new("assistantfinal"));

/// What follows the last reasoning that is closed, up to any that is not.
pub(super) fn without_reasoning(reply: &str) -> &str {
    let closing = reasoning_tags(reply).rfind(|(_, is_closing)| *is_closing);
    let text = &reply[closing.map_or(0, |(tag, _)| tag.end)..];
    let end = reasoning_tags(text).next().map_or(text.len(), |(tag, _)| tag.start);
    final_channel(&text[..end])
}

/// Where each tag around reasoning is, and whether it is a closing one. Models spell them in many
/// ways, such as `<think>`, `<|END_THINKING|>` and `◁/think▷`, but all have "think" or "thought".
fn reasoning_tags(text: &str) -> impl DoubleEndedIterator<Item = (Range<usize>, bool)> {
    const OTHERS: [(&str, bool); 4] = [
        ("[THINK]", false),
        ("[/THINK]", true),
        ("<|channel>thought", false),
        ("<channel|>", true),
    ];
    let tag_at = |at: usize| {
        let rest = &text[at..];
        if let Some(&(tag, is_closing)) = OTHERS.iter().find(|(tag, _)| starts_with(rest, tag)) {
            return Some((at..at + tag.len(), is_closing));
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

fn after_last<'a>(text: &'a str, tag: &'a str) -> Option<&'a str> {
    find_tags(text, tag).next_back().map(|at| &text[at + tag.len()..])
}

fn before_first<'a>(text: &'a str, mark: &str) -> &'a str {
    memmem::find(text.as_bytes(), mark.as_bytes()).map_or(text, |at| &text[..at])
}

/// gpt-oss writes messages such as `<|channel|>analysis<|message|>...<|end|>`, and answers in the
/// channel `final`. Decoded without its special tokens, that is `analysis...assistantfinal...`.
fn final_channel(text: &str) -> &str {
    if let Some(last_message) = after_last(text, "<|channel|>") {
        return match after_last(text, "<|channel|>final") {
            Some(message) => {
                let message = before_first(message, "<|channel|>");
                message.split_once("<|message|>").map_or(message, |(_, content)| content)
            }
            None => last_message.split_once("<|end|>").map_or("", |(_, rest)| rest),
        };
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
pub(super) fn without_special_tokens(text: &str) -> Cow<'_, str> {
    let (mut kept, mut copied_to) = (String::new(), 0);
    for at in memchr_iter(b'<', text.as_bytes()) {
        if let Some(length) = token_length(&text[at..]) {
            kept.push_str(&text[copied_to..at]);
            kept.push('\n');
            copied_to = at + length;
        }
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
pub(super) fn is_escaped(reply: &str) -> bool {
    memchr(b'\n', reply.trim().as_bytes()).is_none()
        && (reply.contains("\\n") || reply.contains("\\\\boxed"))
}

pub(super) fn unescaped(mut text: &str) -> String {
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
