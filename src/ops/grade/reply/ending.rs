//! Whether a reply finished, by the signs within it and beside it.

use std::borrow::Cow;

use memchr::memchr;

use super::keys::{Key, MAX_DEPTH, Member, Object, Sign, leaves};
use crate::ops::Ending;
use crate::ops::grade::verdict::is_missing;
use crate::platform::json::{self, container};
use crate::platform::text::{decode, excerpt, trim};

/// One of a model's tries.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample<'a> {
    /// `None` if it said nothing, or only reasoned.
    pub text: Option<Cow<'a, str>>,
    /// `None` if it finished.
    pub ending: Option<Ending>,
}

/// Gives any `ending` to each sample. A sample's first stays, but a failure counts for more than
/// being cut off.
pub(super) fn end(samples: &mut [Sample<'_>], ending: Option<Ending>) {
    let is_failure = |ending: &Option<_>| matches!(ending, Some(Ending::Failed(_)));
    for Sample { ending: own, .. } in samples {
        if own.is_none() || (is_failure(&ending) && !is_failure(own)) {
            own.clone_from(&ending);
        }
    }
}

/// Looks for the signs of how some samples ended.
#[derive(Clone, Copy, Default)]
pub(super) struct SignSearch {
    /// If a dotted path chose one item of a list: its index, and the length of that list.
    pub chosen: Option<(usize, usize)>,
    pub depth: usize,
    /// Whether the signs are those of an API's own object, whose `status` is that of the request.
    pub is_from_api: bool,
}

impl SignSearch {
    /// The search among the members of `object`, which may show that an API made it.
    pub fn within(self, object: &Object<'_>) -> Self {
        let has_items = |output: &[u8]| output[0] == b'[' && output.get(1) != Some(&b'"');
        let is_marked = object.get("object").is_some() || object.speaker().is_some();
        Self { is_from_api: is_marked || object.get("output").is_some_and(has_items), ..self }
    }

    /// Applies the signs among `members` and within them. Returns whether there was any reason for
    /// stopping, which shows that a model wrote the samples.
    pub fn apply<'a>(
        self,
        members: impl Iterator<Item = &'a Member<'a>>,
        samples: &mut [Sample<'_>],
    ) -> bool {
        let may_tell = |member: &&Member<'_>| match member.key {
            Key::Sign(_) => true,
            Key::LeftOut => false,
            _ => matches!(member.value.trim_ascii_end(), [.., b']' | b'}']),
        };
        let mut members: Vec<_> = members.filter(may_tell).collect();
        members.sort_by_key(|member| member.key.try_as_sign().unwrap_or(Sign::OtherReason));
        let (mut has_reason, mut has_finish_reason) = (false, false);
        for &Member { key, value, .. } in members {
            let is_stop_string = has_finish_reason && key == Key::Sign(Sign::StopReason);
            let is_reason = !is_stop_string && self.visit(key.try_as_sign(), value, samples);
            has_finish_reason |= is_reason && key == Key::Sign(Sign::FinishReason);
            has_reason |= is_reason;
        }
        has_reason
    }

    fn visit(self, sign: Option<Sign>, value: &[u8], samples: &mut [Sample<'_>]) -> bool {
        if sign.is_none() && memchr(b'{', value).is_none() {
            return false;
        }
        let inner = Self { depth: self.depth + 1, ..self };
        let nested = if self.depth < MAX_DEPTH { container(value) } else { None };
        match (sign, nested) {
            (_, Some(list @ [b'[', ..])) => inner.visit_list(sign, list, samples),
            (Some(sign), _) => {
                let Some(word) = word(sign, value) else { return false };
                end(samples, ending(sign, word.trim(), self.is_from_api));
                Key::Sign(sign).is_reason()
            }
            (None, Some(value)) if is_about(value, &samples[0]) => {
                let object = Object::of(value);
                inner.within(&object).apply(object.filled(), samples)
            }
            (None, _) => false,
        }
    }

    fn visit_list(self, sign: Option<Sign>, list: &[u8], samples: &mut [Sample<'_>]) -> bool {
        let items: Vec<_> = json::items(list).map(|(_, item)| item).collect();
        let visit = |item, samples: &mut [Sample<'_>]| self.visit(sign, item, samples);
        if items.len() == samples.len() {
            let pairs = items.into_iter().zip(samples.chunks_mut(1));
            return pairs.fold(false, |found, (item, sample)| visit(item, sample) || found);
        }
        match self.chosen {
            Some((index, length)) if length == items.len() => visit(items[index], samples),
            // It is not known whose each reason is, so each counts for all.
            _ if sign.is_some() => {
                let mut all = [Sample::default()];
                let reasons = items.into_iter().filter(|item| visit(item, &mut all)).count();
                end(samples, all[0].ending.take());
                reasons > 0
            }
            // The items before the last are earlier turns.
            _ => {
                let is_own = |item: &&[u8]| item[0] != b'n' && is_about(item, &samples[0]);
                items.into_iter().rfind(is_own).is_some_and(|item| visit(item, samples))
            }
        }
    }
}

/// Whether a value's signs are about `sample`, and not about another speaker or another reply.
fn is_about(value: &[u8], sample: &Sample<'_>) -> bool {
    if Object::of(value).is_left_out() {
        return false;
    }
    let Some(own) = sample.text.as_deref() else { return true };
    let mut texts = leaves(Key::Other, value);
    texts.retain(|leaf| leaf.key.is_reply() || matches!(leaf.key, Key::Text | Key::Parts));
    texts.retain(|leaf| !leaf.text.trim().is_empty());
    if texts.is_empty() {
        return true;
    }
    // One may be a part of the other, such as what follows the reasoning, and be spaced otherwise.
    let letters = |text: &str| text.replace(|character: char| !character.is_alphanumeric(), "");
    let own = letters(own);
    let is_part = |text: &str| own.starts_with(text) || own.ends_with(text);
    let is_same = |text: &str| is_part(text) || (own.len() <= text.len() && text.contains(&own));
    texts.iter().any(|leaf| is_same(&letters(&leaf.text)))
}

/// What a sign's value says; `None` if it is missing or empty.
fn word(sign: Sign, value: &[u8]) -> Option<Cow<'_, str>> {
    // Objects such as `{"type": "length"}` and `{"error": {"message": "busy"}}`.
    let names = match sign {
        Sign::Error => ["error", "message", "type"],
        _ => ["type", "reason", "unified"],
    };
    let mut value = container(value).unwrap_or(value);
    for _ in 0..MAX_DEPTH {
        if !matches!(container(value), Some([b'{', ..])) {
            break;
        }
        let object = Object::of(value);
        let tells = |member: &&Member<'_>| !matches!(member.value, b"\"\"" | b"false" | b"0");
        // The best name wins, or else the first member.
        let rank = |key: &[u8]| names.iter().take_while(|name| name.as_bytes() != key).count();
        value = object.filled().filter(tells).min_by_key(|member| rank(&member.name))?.value;
    }
    let is_string = value.starts_with(b"\"") && json::value_end(value, 0) == Ok(value.len());
    let text = if is_string { Cow::Owned(json::string(value)?) } else { decode(value) };
    let is_nothing = is_missing(trim(text.as_bytes())) || (sign != Sign::Done && is_false(&text));
    (!is_nothing).then_some(text)
}

fn is_false(text: &str) -> bool {
    let text = text.trim();
    text.eq_ignore_ascii_case("false") || text == "f" || text.parse() == Ok(0.0)
}

/// What a sign's word means, unless it is that the reply finished.
fn ending(sign: Sign, word: &str, is_from_api: bool) -> Option<Ending> {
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

/// Whether a reason means that a model ended its own turn. The words are those of OpenAI,
/// Anthropic, Gemini, Bedrock, Cohere, Hugging Face's TGI and llama.cpp. Any other means that the
/// reply was cut off, so a new word never earns a reward.
fn is_finished(reason: &str) -> bool {
    // Gemini's protocol buffers number the reasons, and `STOP` is 1.
    if let Ok(number) = reason.parse::<f64>() {
        return number == 1.0;
    }
    // An enum may be printed with its name, as in `FinishReason.STOP`.
    let word = reason.to_ascii_lowercase().replace(['_', '-', ' '], "");
    let word = word.rsplit_once("reason").map_or(&*word, |(_, word)| word.trim_start_matches('.'));
    matches!(word, "stop" | "endturn" | "stopsequence" | "eos" | "eostoken" | "word")
        || matches!(word, "complete" | "completed" | "finish" | "finished")
        || matches!(word, "toolcall" | "toolcalls" | "tooluse" | "functioncall")
}
