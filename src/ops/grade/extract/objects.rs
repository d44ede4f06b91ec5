//! JSON objects within a reply's text. Only their keys mark an answer: their strings may be drafts.

use std::borrow::Cow;

use memchr::memchr_iter;

use super::IsMove;
use super::words::starts_answer;
use crate::platform::json;
use crate::platform::text::decode;

/// Whether a model that writes JSON gives its answer under this key.
pub fn is_answer_key(key: &[u8]) -> bool {
    ["answer", "solution", "moves"].iter().any(|name| key.eq_ignore_ascii_case(name.as_bytes()))
}

/// Puts an `<answer>` element in the place of each object that has an answer, and a plain word in
/// the place of each other one.
pub(super) fn as_elements<'a>(text: &'a str, is_move: IsMove<'_>) -> Cow<'a, str> {
    let (mut kept, mut copied_to, mut read_to) = (String::new(), 0, 0);
    for at in memchr_iter(b'{', text.as_bytes()) {
        if at < read_to || !text[at + 1..].trim_start().starts_with('"') {
            continue;
        }
        let (end, answer) = match json::value_end(text.as_bytes(), at) {
            Ok(end) => (end, answer_of(&text.as_bytes()[at..end], is_move)),
            Err(fault) if fault < text.len() => {
                read_to = fault;
                continue;
            }
            Err(_) => (text.len(), None),
        };
        kept.push_str(&text[copied_to..at]);
        match answer {
            Some(answer) => kept.extend(["\n<answer>", &answer, "</answer>\n"]),
            None => kept.push_str(" JSON "),
        }
        (copied_to, read_to) = (end, end);
    }
    if copied_to == 0 { text.into() } else { (kept + &text[copied_to..]).into() }
}

/// The last `answer`, `solution` or `moves` that is a string or a list of them.
fn answer_of(object: &[u8], is_move: IsMove<'_>) -> Option<String> {
    let string = |value: &[u8]| (value[0] == b'"').then(|| decode(&json::unquote(value)).into());
    let mut last = None;
    for (key, value) in json::members(object).filter(|(key, _)| is_answer_key(key)) {
        let text: Option<String> = if value[0] == b'[' {
            let items: Option<Vec<_>> = json::items(value).map(|(_, item)| string(item)).collect();
            items.map(|items| items.join(" "))
        } else {
            string(value)
        };
        let Some(text) = text.filter(|text| text.parse::<u32>().is_err()) else { continue };
        // Beside another answer, a `solution` in words explains that one.
        let is_explanation = !key.eq_ignore_ascii_case(b"answer") && !starts_answer(&text, is_move);
        if !is_explanation || last.is_none() {
            last = Some(text);
        }
    }
    last
}
