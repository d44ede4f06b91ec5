//! One walk over a reply's JSON, whoever's shape it has.
//!
//! It follows the keys that lead to text, and leaves out the request, other speakers, reasoning
//! and calls of tools. Text that it cannot place is an error, since it may be the real reply.

use std::borrow::Cow;

use super::ending::{Ending, SignSearch};
use super::keys::{Key, Leaf, MAX_DEPTH, Member, Object, Speaker, leaves, step, string};
use super::{MAX_SAMPLES, Reply, Sample, Source};
use crate::ops::grade::extract::{self, IsMove};
use crate::platform::json;
use crate::platform::text::{decode, excerpt};

/// Text that may or may not be the model's, by its path.
pub(super) struct Unplaced(pub String);

pub(super) type Walked = Result<Reply<'static>, Unplaced>;

#[derive(Clone, Copy)]
pub(super) struct Walk<'a> {
    pub is_move: IsMove<'a>,
    pub depth: usize,
}

impl Walk<'_> {
    /// The reply in a valid value that stands under `key`.
    pub fn value(self, key: Key, value: &[u8]) -> Walked {
        let inner = Self { depth: self.depth + 1, ..self };
        match value[0] {
            b'[' | b'{' if self.depth >= MAX_DEPTH => Err(Unplaced(String::new())),
            b'[' => inner.list(key, value),
            b'{' => inner.object(&Object::of(value), value),
            _ => {
                let sample = string(value).map(|text| inner.written_by_model(Cow::Owned(text)));
                Ok(Reply::of(Source::Data, sample.unwrap_or_default()))
            }
        }
    }

    pub fn member(self, member: &Member<'_>) -> Walked {
        let within = |Unplaced(path)| Unplaced(format!(".{}{path}", step(&member.name)));
        let mut reply = self.value(member.key, member.value).map_err(within)?;
        let is_list_of_objects = member.value.starts_with(b"[") && member.value.contains(&b'{');
        if matches!(member.key, Key::Reply { .. })
            || (member.key == Key::Samples && is_list_of_objects)
        {
            reply.source = Source::Message;
        }
        Ok(reply)
    }

    fn object(self, object: &Object<'_>, value: &[u8]) -> Walked {
        if object.is_left_out() {
            return Ok(Reply::of(Source::Data, Sample::default()));
        }
        let found = self.inner_reply(object)?;
        // A model's own JSON gives its answer under one key, perhaps with a count under another.
        let is_answer =
            |member: &&Member<'_>| member.key == Key::Answer && !member.value[0].is_ascii_digit();
        let answers = object.filled().filter(is_answer).count();
        let has_own_answer = found.is_none() && object.speaker().is_none() && answers > 0;
        if has_own_answer && answers > 1 {
            return Err(longest_text(value));
        }
        let (place, mut reply) = match found {
            Some((member, reply)) => (Some(member), reply),
            None if has_own_answer => (None, Reply::text(decode(value).into_owned().into())),
            None => (None, Reply::of(Source::Data, Sample::default())),
        };
        let others = || {
            object.filled().filter(|&other| place.is_none_or(|place| !std::ptr::eq(place, other)))
        };

        let search = SignSearch { chosen: None, depth: self.depth };
        let has_reason = search.apply(others(), object.is_from_api(), &mut reply.samples);
        if let Some(failure) = failure(object) {
            reply.samples.iter_mut().for_each(|sample| sample.end(&failure));
            reply.source = Source::Message;
        }
        let is_message =
            has_reason || object.speaker().is_some() || object.is_typed_as_text() == Some(true);
        let wraps_message =
            reply.source == Source::Message && place.is_some_and(|place| place.value[0] != b'"');
        let has_text = reply.samples.iter().any(|sample| sample.text.is_some());
        let is_settled = if has_text {
            is_message || wraps_message || (has_own_answer && object.word("answer").is_some())
        } else {
            reply.samples.iter().all(|sample| sample.ending.is_some())
        };
        if is_message {
            reply.source = Source::Message;
        }
        if is_settled {
            return Ok(reply);
        }

        // `text` and `solution` are common words, so beside other text they prove nothing. An API's
        // object that has no reply has other strings too, and only one with an answer matters.
        let is_known = is_message
            || wraps_message
            || object
                .members
                .iter()
                .any(|member| member.key == Key::Samples || member.name.starts_with(b"usage"));
        let is_rival = |Leaf { text, key, .. }: &Leaf| {
            let is_identifier = !text.contains(' ') && text.contains(|c: char| c.is_ascii_digit());
            let is_text = !is_known && !is_identifier && !text.trim().is_empty();
            !(has_own_answer && *key == Key::Answer) && (is_text || self.has_answer(text))
        };
        let is_name = |other: &Member<'_>| *other.name == *b"model" && other.value[0] == b'"';
        let mut others = others().filter(|other| has_own_answer || !is_name(other));
        if others.any(|other| leaves(other.key, other.value).iter().any(is_rival)) {
            return Err(longest_text(value));
        }
        Ok(reply)
    }

    /// The member that holds an object's reply. Any others must hold the same, or a part of it.
    fn inner_reply<'o>(
        self,
        object: &'o Object<'_>,
    ) -> Result<Option<(&'o Member<'o>, Reply<'static>)>, Unplaced> {
        let mut found = Vec::new();
        for member in object.filled().filter(|member| member.carries_text()) {
            found.push((member, self.member(member)?));
        }
        if found.is_empty() {
            // Under any other key, only what is plainly a model's message counts.
            let nested = object
                .filled()
                .filter(|member| member.key == Key::Other && member.value[0] != b'"');
            found.extend(nested.filter_map(|member| Some((member, self.member(member).ok()?))));
            found.retain(|(_, reply)| reply.source == Source::Message);
        } else if found.iter().any(|(_, reply)| reply.source != Source::Request) {
            found.retain(|(_, reply)| reply.source != Source::Request);
        }
        let fullest = (0..found.len()).max_by_key(|&index| found[index].1.rank());
        let Some((member, reply)) = fullest.map(|index| found.swap_remove(index)) else {
            return Ok(None);
        };
        if reply.includes(found.iter().map(|(_, other)| other)) {
            return Ok(Some((member, reply)));
        }
        Err(Unplaced(format!(".{}", step(&member.name))))
    }

    fn list(self, key: Key, list: &[u8]) -> Walked {
        let items: Vec<_> = json::items(list).map(|(_, item)| item).take(MAX_SAMPLES + 1).collect();
        // A list that is past the limit will be refused, whatever is in it.
        if items.len() > MAX_SAMPLES {
            return Ok(Reply {
                samples: vec![Sample::default(); items.len()],
                source: Source::Data,
            });
        }
        let objects: Vec<_> = items.iter().map(|item| Object::of(item)).collect();
        let within = |index: usize| move |Unplaced(path)| Unplaced(format!(".{index}{path}"));
        if self.is_conversation(&objects) {
            let is_turn =
                |object: &Object<'_>| object.speaker().is_some() || object.get("type").is_some();
            if let Some(odd) =
                (0..items.len()).find(|&at| items[at] != b"null" && !is_turn(&objects[at]))
            {
                return Err(within(odd)(longest_text(items[odd])));
            }
            let mut reply = match last_answer(&objects) {
                Some(last) => self.object(&objects[last], items[last]).map_err(within(last))?,
                None => Reply::of(Source::Message, Sample::default()),
            };
            if objects.iter().rev().find_map(Object::speaker) == Some(Speaker::Other) {
                reply.source = Source::Request;
            }
            return Ok(reply);
        }

        let is_typed_part = |item: &Object<'_>| {
            item.is_typed_as_text() == Some(true)
                || item.get("thought").is_some()
                || item.is_left_out()
        };
        // Gemini's parts may have nothing but their text.
        let is_bare_part = |item: &Object<'_>| {
            item.filled().next().is_some()
                && item.filled().all(|member| member.key == Key::Text || member.key == Key::LeftOut)
        };
        let has_bare_parts =
            !key.is_plural() && !objects.is_empty() && objects.iter().all(is_bare_part);
        if key == Key::Parts || has_bare_parts || objects.iter().any(is_typed_part) {
            return self.parts(&items, &objects);
        }
        let is_move = |item: &&[u8]| item[0] == b'"' && (self.is_move)(&json::unquote(item));
        if !key.is_plural() && !items.is_empty() && items.iter().all(is_move) {
            return Ok(Reply::text(decode(list).into_owned().into()));
        }

        let mut all = Reply { samples: Vec::new(), source: Source::Data };
        for (index, (item, object)) in items.iter().zip(&objects).enumerate() {
            let reply =
                if item[0] == b'{' { self.object(object, item) } else { self.value(key, item) };
            let reply = reply.map_err(within(index))?;
            all.samples.extend(reply.samples);
            all.samples.truncate(MAX_SAMPLES + 1);
            all.source = all.source.max(reply.source);
        }
        all.samples.resize_with(all.samples.len().max(1), Sample::default);
        Ok(all)
    }

    /// Messages that each say why they stopped are samples, and not the turns of a conversation.
    fn is_conversation(self, items: &[Object<'_>]) -> bool {
        let search = SignSearch { chosen: None, depth: self.depth };
        items.iter().any(|item| match item.speaker() {
            Some(Speaker::Model) => !search.apply(item.filled(), false, &mut [Sample::default()]),
            speaker => speaker.is_some(),
        })
    }

    /// The text of a message's parts. A part of a type that is not known is left out.
    fn parts(self, items: &[&[u8]], objects: &[Object<'_>]) -> Walked {
        let (mut joined, mut sample, mut unplaced) = (String::new(), [Sample::default()], None);
        for (index, (item, part)) in items.iter().zip(objects).enumerate() {
            let counts = !part.is_left_out() && part.is_typed_as_text() != Some(false);
            let text = if counts { string(part.get("text").unwrap_or(item)) } else { None };
            if counts {
                SignSearch { chosen: None, depth: self.depth }.apply(
                    part.filled(),
                    false,
                    &mut sample,
                );
            }
            if counts
                && text.is_none()
                && leaves(Key::Other, item).iter().any(|leaf| self.has_answer(&leaf.text))
            {
                unplaced = Some(Unplaced(format!(".{index}{}", longest_text(item).0)));
            }
            // A part may end in the middle of a word, so the clients join them with nothing between.
            if text.is_none() || joined.ends_with(['.', '!', '?']) {
                joined.push('\n');
            }
            joined.push_str(text.as_deref().unwrap_or_default());
        }
        let mut said = match unplaced {
            Some(unplaced) if joined.trim().is_empty() => return Err(unplaced),
            _ => self.written_by_model(joined.into()),
        };
        sample[0].ending.iter().for_each(|ending| said.end(ending));
        let is_typed =
            objects.iter().any(|part| part.get("type").or(part.get("thought")).is_some());
        Ok(Reply::of(if is_typed { Source::Message } else { Source::Data }, said))
    }

    fn has_answer(self, text: &str) -> bool {
        extract::answer(text, self.is_move).is_some()
    }
}

/// The model's last message that is not left out, unless it is one of an earlier turn.
fn last_answer(turns: &[Object<'_>]) -> Option<usize> {
    let last = turns.iter().rposition(|turn| turn.speaker() == Some(Speaker::Model))?;
    let mut last_turn =
        (0..=last).rev().take_while(|&at| turns[at].speaker() != Some(Speaker::Other));
    last_turn.find(|&at| turns[at].speaker().is_some() && !turns[at].is_left_out())
}

/// The failure that an object's type tells of, as in a batch's `{"type": "expired"}`.
fn failure(object: &Object<'_>) -> Option<Ending> {
    let mut types = ["type", "object"].into_iter().filter_map(|name| object.word(name));
    let name = types
        .find(|name| ["error", "expired", "cancel"].iter().any(|word| name.starts_with(word)))?;
    let message = object.get("message").and_then(string).unwrap_or(name);
    Some(Ending::Failed(excerpt(message.as_bytes())))
}

/// The likeliest place of a reply within a value.
fn longest_text(value: &[u8]) -> Unplaced {
    let longest = leaves(Key::Other, value).into_iter().max_by_key(|leaf| leaf.text.len());
    Unplaced(longest.map(|leaf| leaf.path).unwrap_or_default())
}
