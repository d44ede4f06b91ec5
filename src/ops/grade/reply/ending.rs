//! Whether a reply finished, by the signs within it and beside it.

use std::borrow::Cow;
use std::fmt;

use memchr::memchr;

use super::Sample;
use super::keys::{Key, MAX_DEPTH, Member, Object, Sign, container, leaves, string};
use crate::ops::grade::claims::is_missing;
use crate::platform::json;
use crate::platform::text::{decode, excerpt, trim};

/// The reasons that mean that a model ended its own turn, without underscores. They are those of
/// OpenAI, Anthropic, Gemini, Bedrock, Cohere, Hugging Face's TGI and llama.cpp. Any other reason
/// means that the reply was cut off, so a new word never earns a reward.
const FINISHED: [&str; 14] = [
    "stop",
    "endturn",
    "stopsequence",
    "eos",
    "eostoken",
    "word",
    "complete",
    "completed",
    "finish",
    "finished",
    "toolcall",
    "toolcalls",
    "tooluse",
    "functioncall",
];

/// Why a reply is not whole. `Display` words it for the `detail` column.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// With the API's message.
    Failed(String),
    /// With the API's reason for stopping.
    CutOff(String),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(why) => write!(f, "the request failed: {why}"),
            Self::CutOff(why) => write!(f, "the reply was cut off: {why}"),
        }
    }
}

impl Sample<'_> {
    /// The first ending stays, but a failure counts for more than being cut off.
    pub(super) fn end(&mut self, ending: &Ending) {
        if matches!(
            (&self.ending, ending),
            (None, _) | (Some(Ending::CutOff(_)), Ending::Failed(_))
        ) {
            self.ending = Some(ending.clone());
        }
    }
}

/// Looks for the signs of how some samples ended.
#[derive(Clone, Copy, Default)]
pub(super) struct SignSearch {
    /// If a dotted path chose one item of a list: its index, and the length of that list.
    pub chosen: Option<(usize, usize)>,
    pub depth: usize,
}

impl SignSearch {
    /// Applies the signs among `members` and within them. Returns whether there was any reason for
    /// stopping, which shows that a model wrote the samples.
    pub fn apply<'a>(
        self,
        members: impl Iterator<Item = &'a Member<'a>>,
        is_from_api: bool,
        samples: &mut [Sample<'_>],
    ) -> bool {
        let sign =
            |member: &Member<'_>| if let Key::Sign(sign) = member.key { Some(sign) } else { None };
        let may_tell = |member: &&Member<'_>| {
            sign(member).is_some()
                || (member.key != Key::LeftOut
                    && matches!(member.value.trim_ascii_end(), [.., b']' | b'}']))
        };
        let mut members: Vec<_> = members.filter(may_tell).collect();
        members.sort_by_key(|member| sign(member).unwrap_or(Sign::OtherReason));
        let (mut has_reason, mut has_finish_reason) = (false, false);
        for member in members {
            if has_finish_reason && sign(member) == Some(Sign::StopReason) {
                continue;
            }
            let is_reason = self.visit(sign(member), member.value, is_from_api, samples);
            has_finish_reason |= is_reason && sign(member) == Some(Sign::FinishReason);
            has_reason |= is_reason;
        }
        has_reason
    }

    fn visit(
        self,
        sign: Option<Sign>,
        value: &[u8],
        is_from_api: bool,
        samples: &mut [Sample<'_>],
    ) -> bool {
        if sign.is_none() && memchr(b'{', value).is_none() {
            return false;
        }
        let inner = Self { depth: self.depth + 1, ..self };
        match (sign, container(value).filter(|_| self.depth < MAX_DEPTH)) {
            (_, Some(list @ [b'[', ..])) => inner.visit_list(sign, list, is_from_api, samples),
            (Some(sign), _) => {
                let Some(word) = word(sign, value) else { return false };
                if let Some(ending) = ending(sign, &word, is_from_api) {
                    samples.iter_mut().for_each(|sample| sample.end(&ending));
                }
                Key::Sign(sign).is_reason()
            }
            (None, Some(value)) if is_about(value, &samples[0]) => {
                let object = Object::of(value);
                inner.apply(object.filled(), object.is_from_api(), samples)
            }
            (None, _) => false,
        }
    }

    fn visit_list(
        self,
        sign: Option<Sign>,
        list: &[u8],
        is_from_api: bool,
        samples: &mut [Sample<'_>],
    ) -> bool {
        let items: Vec<_> = json::items(list).map(|(_, item)| item).collect();
        let visit = |item, samples: &mut [Sample<'_>]| self.visit(sign, item, is_from_api, samples);
        if items.len() == samples.len() {
            let pairs = items.into_iter().zip(samples.chunks_mut(1));
            return pairs.filter_map(|(item, sample)| visit(item, sample).then_some(())).count()
                > 0;
        }
        match self.chosen {
            Some((index, length)) if length == items.len() => visit(items[index], samples),
            // It is not known whose each reason is, so each counts for all.
            _ if sign.is_some() => {
                let mut all = [Sample::default()];
                let reasons = items.into_iter().filter(|item| visit(item, &mut all)).count();
                if let Some(ending) = &all[0].ending {
                    samples.iter_mut().for_each(|sample| sample.end(ending));
                }
                reasons > 0
            }
            // The items before the last are earlier turns.
            _ => {
                let last =
                    items.into_iter().rfind(|item| item[0] != b'n' && is_about(item, &samples[0]));
                last.is_some_and(|item| visit(item, samples))
            }
        }
    }
}

impl Object<'_> {
    /// Whether an API made it, so that its `status` is that of the request.
    pub(super) fn is_from_api(&self) -> bool {
        self.get("object").is_some()
            || self.speaker().is_some()
            || self
                .get("output")
                .is_some_and(|items| items[0] == b'[' && items.get(1) != Some(&b'"'))
    }
}

/// Whether a value's signs are about `sample`, and not about another speaker or another reply.
fn is_about(value: &[u8], sample: &Sample<'_>) -> bool {
    if Object::of(value).is_left_out() {
        return false;
    }
    let Some(own) = sample.text.as_deref() else { return true };
    let mut texts = leaves(Key::Other, value);
    texts.retain(|leaf| {
        (leaf.key.is_reply() || matches!(leaf.key, Key::Text | Key::Parts))
            && !leaf.text.trim().is_empty()
    });
    if texts.is_empty() {
        return true;
    }
    // One may be a part of the other, such as what follows the reasoning, and be spaced otherwise.
    let letters = |text: &str| text.replace(|character: char| !character.is_alphanumeric(), "");
    let own = letters(own);
    let is_same = |text: &str| {
        (own.len() <= text.len() && text.contains(&own))
            || own.starts_with(text)
            || own.ends_with(text)
    };
    texts.iter().any(|leaf| is_same(&letters(&leaf.text)))
}

impl Member<'_> {
    /// Whether it is a list or an object as Python or DuckDB print one, with a reason for stopping
    /// that therefore cannot be read.
    pub(super) fn hides_reason(&self) -> bool {
        let text = self.value.trim_ascii();
        if !matches!(text, [.., b']' | b'}' | b')'])
            || self.key == Key::LeftOut
            || container(text).is_some()
        {
            return false;
        }
        let before_values = text.split(|byte| b":=".contains(byte)).rev().skip(1);
        let mut keys = before_values.filter_map(|before| {
            let before = before.strip_suffix(b"'").unwrap_or(before);
            before.rsplit(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').next()
        });
        (self.key.is_reason() && matches!(text, [b'[' | b'{', ..]))
            || keys.any(|key| Key::of(key).is_reason())
    }
}

/// What a sign's value says; `None` if it is missing or empty.
fn word(sign: Sign, value: &[u8]) -> Option<Cow<'_, str>> {
    // Objects such as `{"type": "length"}` and `{"error": {"message": "busy"}}`.
    let names = if sign == Sign::Error {
        ["error", "message", "type"]
    } else {
        ["type", "reason", "unified"]
    };
    let mut value = container(value).unwrap_or(value);
    for _ in 0..MAX_DEPTH {
        if container(value).is_none_or(|value| value[0] != b'{') {
            break;
        }
        let object = Object::of(value);
        let filled: Vec<_> = object
            .filled()
            .filter(|member| !matches!(member.value, b"\"\"" | b"false" | b"0"))
            .collect();
        let named = names
            .iter()
            .find_map(|name| filled.iter().find(|member| *member.name == *name.as_bytes()));
        value = named.or(filled.first())?.value;
    }
    let is_string = value.starts_with(b"\"") && json::value_end(value, 0) == Ok(value.len());
    let text = if is_string { Cow::Owned(string(value)?) } else { decode(value) };
    let is_nothing = is_missing(trim(text.as_bytes())) || (sign != Sign::Done && is_false(&text));
    (!is_nothing).then_some(text)
}

fn is_false(text: &str) -> bool {
    let text = text.trim();
    text.eq_ignore_ascii_case("false") || text == "f" || text.parse() == Ok(0.0)
}

/// What a sign's word means, unless it is that the reply finished.
fn ending(sign: Sign, word: &str, is_from_api: bool) -> Option<Ending> {
    let word = word.trim();
    let shown = || excerpt(word.as_bytes());
    match sign {
        Sign::Error => Some(Ending::Failed(shown())),
        Sign::StatusCode => {
            let code: f64 = word.parse().ok()?;
            (!(200.0..300.0).contains(&code)).then(|| Ending::Failed(format!("status {code}")))
        }
        Sign::Done => is_false(word).then(|| Ending::CutOff("not finished".into())),
        Sign::Status if word.eq_ignore_ascii_case("incomplete") => Some(Ending::CutOff(shown())),
        Sign::Status if !is_from_api => None,
        Sign::Status if word.eq_ignore_ascii_case("failed") => Some(Ending::Failed(shown())),
        _ => (!is_finished(word)).then(|| Ending::CutOff(shown())),
    }
}

fn is_finished(reason: &str) -> bool {
    // Gemini's protocol buffers number the reasons, and `STOP` is 1.
    if let Ok(number) = reason.parse::<f64>() {
        return number == 1.0;
    }
    // An enum may be printed with its name, as in `FinishReason.STOP`.
    let word = reason.to_ascii_lowercase().replace(['_', '-', ' '], "");
    let word = word.rsplit_once("reason").map_or(&*word, |(_, word)| word.trim_start_matches('.'));
    FINISHED.contains(&word)
}
