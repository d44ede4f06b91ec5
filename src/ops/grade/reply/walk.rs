//! One walk over a reply's JSON, whoever's shape it has.
//!
//! It follows the keys that lead to text, and leaves out the request, other speakers, reasoning
//! and calls of tools. Text that it cannot place is an error, since it may be the real reply.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::HashSet;
use std::fmt::Display;

use itertools::Itertools;

use super::ending::{Sample, SignSearch, end};
use super::keys::{Key, Leaf, MAX_DEPTH, Member, Object, Speaker, leaves, step};
use crate::ops::Ending;
use crate::ops::grade::extract::{self, IsMove};
use crate::platform::json;
use crate::platform::text::{decode, excerpt};

/// Each sample's row repeats the whole reply, so the output grows as the square of their number.
pub const MAX_SAMPLES: usize = 1 << 14;

/// What a cell has turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// What a model may write: prose, a list of moves, or its own JSON with an answer.
    Text,
    /// A conversation that ends with another speaker's turn.
    Request,
    /// Other JSON, such as a list of strings.
    Data,
    /// What is plainly a model's message, or has some in it.
    Message,
}

pub struct Reply<'a> {
    /// At least one.
    pub samples: Vec<Sample<'a>>,
    pub source: Source,
}

impl<'a> Reply<'a> {
    /// One sample without text.
    pub fn silent(source: Source) -> Self {
        Self { samples: vec![Sample::default()], source }
    }

    pub(super) fn text(text: Cow<'a, str>) -> Self {
        let text = (!text.trim().is_empty()).then_some(text);
        Self { samples: vec![Sample { text, ending: None }], source: Source::Text }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.samples.iter().filter_map(|sample| sample.text.as_deref()).map(str::trim)
    }

    /// Of several that hold the same replies, the one of the highest rank tells the most.
    pub fn rank(&self) -> (usize, Source) {
        (self.texts().count(), self.source)
    }

    /// Whether each text of the `others` is one of its own.
    pub fn includes<'o>(&self, others: impl IntoIterator<Item = &'o Reply<'o>>) -> bool {
        let own = LazyCell::new(|| self.texts().collect::<HashSet<_>>());
        others.into_iter().flat_map(Reply::texts).all(|text| own.contains(text))
    }
}

/// Text that may or may not be the model's, by its path.
pub(super) struct Unplaced(pub String);

impl Unplaced {
    /// The likeliest place of a reply within a value, which is its longest text.
    fn likeliest(value: &[u8]) -> Self {
        let longest = leaves(Key::Other, value).into_iter().max_by_key(|leaf| leaf.text.len());
        Self(longest.map(|leaf| leaf.path).unwrap_or_default())
    }

    fn within(self, step: impl Display) -> Self {
        Self(format!(".{step}{}", self.0))
    }
}

type Walked = Result<Reply<'static>, Unplaced>;
/// A reply, with the member of an object that holds it.
type Placed<'a> = (&'a Member<'a>, Reply<'static>);

#[derive(Clone, Copy)]
pub(super) struct Walk<'a> {
    pub is_move: IsMove<'a>,
    pub depth: usize,
}

impl Walk<'_> {
    /// One sample from any text, which counts as coming from `source`. Even here JSON is read by
    /// its shape, and is never searched.
    pub fn written_by_model<'a>(self, text: Cow<'a, str>, source: Source) -> Reply<'a> {
        let reply = match Syntax::of(&text, false, self.is_move) {
            Syntax::Json(value) => match self.value(Key::Other, value) {
                Ok(reply) if reply.samples.len() == 1 => reply,
                Err(_) if has_own_answer(value) => Reply::text(text),
                _ => Reply::silent(source),
            },
            Syntax::Python => Reply::silent(source),
            Syntax::Prose | Syntax::BrokenJson | Syntax::List => Reply::text(text),
        };
        Reply { source, ..reply }
    }

    /// The reply in a valid value that stands under `key`.
    pub fn value(self, key: Key, value: &[u8]) -> Walked {
        let inner = Self { depth: self.depth + 1, ..self };
        match (value[0], json::string(value)) {
            (_, Some(text)) => Ok(inner.written_by_model(text.into(), Source::Data)),
            (b'[' | b'{', _) if self.depth >= MAX_DEPTH => Err(Unplaced(String::new())),
            (b'[', _) => inner.list(key, value),
            (b'{', _) => inner.object(&Object::of(value)),
            _ => Ok(Reply::silent(Source::Data)),
        }
    }

    pub fn member(self, &Member { ref name, key, value }: &Member<'_>) -> Walked {
        let mut reply = self.value(key, value).map_err(|unplaced| unplaced.within(step(name)))?;
        let has_choices = key == Key::Samples && value[0] == b'[' && value.contains(&b'{');
        if has_choices || matches!(key, Key::Reply | Key::Replies) {
            reply.source = Source::Message;
        }
        Ok(reply)
    }

    fn signs(self) -> SignSearch {
        SignSearch { depth: self.depth, ..SignSearch::default() }
    }

    fn object(self, object: &Object<'_>) -> Walked {
        if object.is_left_out() {
            return Ok(Reply::silent(Source::Data));
        }
        let (place, found) = self.inner_reply(object)?.unzip();
        // A model's own JSON gives its answer under one key, perhaps with a count under another.
        let answers = object.filled().filter(|member| member.key == Key::Answer);
        let answers = answers.filter(|member| !member.value[0].is_ascii_digit()).count();
        let has_own_answer = found.is_none() && object.speaker().is_none() && answers > 0;
        let mut reply = match found {
            Some(reply) => reply,
            None if !has_own_answer => Reply::silent(Source::Data),
            None if answers == 1 => Reply::text(decode(object.json).into_owned().into()),
            None => return Err(Unplaced::likeliest(object.json)),
        };
        let is_other = |&other: &&Member<'_>| place.is_none_or(|place| !std::ptr::eq(place, other));
        let others = || object.filled().filter(is_other);

        let has_reason = self.signs().within(object).apply(others(), &mut reply.samples);
        let failure = failure(object);
        let is_message =
            has_reason || object.speaker().is_some() || object.is_typed_as_text() == Some(true);
        if is_message || failure.is_some() {
            reply.source = Source::Message;
        }
        end(&mut reply.samples, failure);
        let wraps = place.is_some_and(|place| place.value[0] != b'"');
        let holds_message = is_message || (wraps && reply.source == Source::Message);
        let is_settled = if reply.samples.iter().any(|sample| sample.text.is_some()) {
            holds_message || (has_own_answer && object.word("answer").is_some())
        } else {
            reply.samples.iter().all(|sample| sample.ending.is_some())
        };
        if is_settled {
            return Ok(reply);
        }

        // `text` and `solution` are common words, so beside other text they prove nothing. An API's
        // object that has no reply has other strings too, and only one with an answer matters.
        let shows_api =
            |Member { key, name, .. }: &_| *key == Key::Samples || name.starts_with(b"usage");
        let is_known = holds_message || object.members.iter().any(shows_api);
        let is_rival = |Leaf { text, key, .. }: &Leaf| {
            let is_identifier = !text.contains(' ') && text.contains(|c: char| c.is_ascii_digit());
            let is_text = !is_known && !is_identifier && !text.trim().is_empty();
            !(has_own_answer && *key == Key::Answer) && (is_text || self.has_answer(text))
        };
        let is_name = |other: &Member<'_>| *other.name == *b"model" && other.value[0] == b'"';
        let mut others = others().filter(|other| has_own_answer || !is_name(other));
        if others.any(|other| leaves(other.key, other.value).iter().any(is_rival)) {
            return Err(Unplaced::likeliest(object.json));
        }
        Ok(reply)
    }

    /// The member that holds an object's reply. Any others must hold the same, or a part of it.
    fn inner_reply<'o>(self, object: &'o Object<'_>) -> Result<Option<Placed<'o>>, Unplaced> {
        let mut found = Vec::new();
        for member in object.filled().filter(|member| member.carries_text()) {
            found.push((member, self.member(member)?));
        }
        if found.is_empty() {
            // Under any other key, only what is plainly a model's message counts.
            let unknown = object.filled().filter(|member| member.key == Key::Other);
            let nested = unknown.filter(|member| member.value[0] != b'"');
            found.extend(nested.filter_map(|member| Some((member, self.member(member).ok()?))));
            found.retain(|(_, reply)| reply.source == Source::Message);
        } else if found.iter().any(|(_, reply)| reply.source != Source::Request) {
            found.retain(|(_, reply)| reply.source != Source::Request);
        }
        let fullest = found.iter().position_max_by_key(|(_, reply)| reply.rank());
        match fullest.map(|index| found.swap_remove(index)) {
            Some((member, reply)) if !reply.includes(found.iter().map(|(_, other)| other)) => {
                Err(Unplaced(format!(".{}", step(&member.name))))
            }
            fullest => Ok(fullest),
        }
    }

    /// A list is a conversation, the parts of one message, the moves of one answer, or samples.
    fn list(self, key: Key, list: &[u8]) -> Walked {
        let items: Vec<_> = json::items(list).map(|(_, item)| item).take(MAX_SAMPLES + 1).collect();
        let mut all = Reply { samples: Vec::new(), source: Source::Data };
        // A list that is past the limit will be refused, whatever is in it.
        if items.len() > MAX_SAMPLES {
            return Ok(Reply { samples: vec![Sample::default(); items.len()], ..all });
        }
        let items: Vec<_> = items.into_iter().map(Object::of).collect();
        if items.iter().any(|item| self.is_turn(item)) {
            return self.conversation(&items);
        }

        let may_be_one = !key.is_plural() && !items.is_empty();
        let is_typed_part = |item: &Object<'_>| {
            let is_thought = item.get("thought").is_some();
            is_thought || item.is_typed_as_text() == Some(true) || item.is_left_out()
        };
        // Gemini's parts may have nothing but their text.
        let is_bare_part = |item: &Object<'_>| {
            item.filled().next().is_some()
                && item.filled().all(|member| member.key == Key::Text || member.key == Key::LeftOut)
        };
        let has_bare_parts = may_be_one && items.iter().all(is_bare_part);
        if key == Key::Parts || has_bare_parts || items.iter().any(is_typed_part) {
            return self.parts(&items);
        }
        let is_move = |item: &[u8]| item[0] == b'"' && (self.is_move)(&json::unquote(item));
        if may_be_one && items.iter().all(|item| is_move(item.json)) {
            return Ok(Reply::text(decode(list).into_owned().into()));
        }

        for (index, item) in items.iter().enumerate() {
            let is_object = item.json[0] == b'{';
            let reply = if is_object { self.object(item) } else { self.value(key, item.json) };
            let reply = reply.map_err(|unplaced| unplaced.within(index))?;
            all.samples.extend(reply.samples);
            all.samples.truncate(MAX_SAMPLES + 1);
            all.source = all.source.max(reply.source);
        }
        Ok(if items.is_empty() { Reply::silent(Source::Data) } else { all })
    }

    /// A model's message that says why it stopped is a sample, and not a turn of a conversation.
    fn is_turn(self, item: &Object<'_>) -> bool {
        let has_reason = || self.signs().apply(item.filled(), &mut [Sample::default()]);
        item.speaker().is_some_and(|speaker| speaker != Speaker::Model || !has_reason())
    }

    fn conversation(self, turns: &[Object<'_>]) -> Walked {
        let is_known = |turn: &Object<'_>| turn.speaker().is_some() || turn.get("type").is_some();
        if let Some(odd) = turns.iter().position(|turn| turn.json != b"null" && !is_known(turn)) {
            return Err(Unplaced::likeliest(turns[odd].json).within(odd));
        }
        let mut reply = match last_answer(turns) {
            Some(last) => self.object(&turns[last]).map_err(|unplaced| unplaced.within(last))?,
            None => Reply::silent(Source::Message),
        };
        if turns.iter().rev().find_map(Object::speaker) == Some(Speaker::Other) {
            reply.source = Source::Request;
        }
        Ok(reply)
    }

    /// The text of a message's parts. A part of a type that is not known is left out.
    fn parts(self, parts: &[Object<'_>]) -> Walked {
        let (mut joined, mut signs, mut unplaced) = (String::new(), [Sample::default()], None);
        for (index, part) in parts.iter().enumerate() {
            let mut text = None;
            if !part.is_left_out() && part.is_typed_as_text() != Some(false) {
                self.signs().apply(part.filled(), &mut signs);
                text = json::string(part.get("text").unwrap_or(part.json));
                let has_answer = |leaf: &Leaf| self.has_answer(&leaf.text);
                if text.is_none() && leaves(Key::Other, part.json).iter().any(has_answer) {
                    unplaced = Some(Unplaced::likeliest(part.json).within(index));
                }
            }
            // A part may end in the middle of a word, so the clients join them with nothing between.
            if text.is_none() || joined.ends_with(['.', '!', '?']) {
                joined.push('\n');
            }
            joined.extend(text);
        }
        let is_typed = parts.iter().any(|part| part.get("type").or(part.get("thought")).is_some());
        let source = if is_typed { Source::Message } else { Source::Data };
        let mut reply = match unplaced {
            Some(unplaced) if joined.trim().is_empty() => return Err(unplaced),
            _ => self.written_by_model(joined.into(), source),
        };
        end(&mut reply.samples, signs[0].ending.take());
        Ok(reply)
    }

    fn has_answer(self, text: &str) -> bool {
        extract::answer(text, self.is_move).is_some()
    }
}

/// Whether a valid value is an object with a key under which a model may have given its answer.
pub(super) fn has_own_answer(value: &[u8]) -> bool {
    json::members(value).any(|(key, _)| extract::is_answer_key(&key))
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
    let message = object.get("message").and_then(json::string).unwrap_or(name);
    Some(Ending::Failed(excerpt(message.as_bytes())))
}

/// What a text is, as far as it shows by itself.
pub(super) enum Syntax<'a> {
    Prose,
    Json(&'a [u8]),
    /// It starts as a JSON object does, but is not one.
    BrokenJson,
    /// What Python prints for a dictionary, a list or an object.
    Python,
    /// A list as DuckDB or PostgreSQL write one, whose items cannot be told apart.
    List,
}

impl<'a> Syntax<'a> {
    /// With `is_plural`, even a list of single moves is one of samples.
    pub fn of(text: &'a str, is_plural: bool, is_move: IsMove<'_>) -> Self {
        let text = text.trim();
        let inside = text.trim_start_matches(['[', '{', ' ', '\n', '\r', '\t']);
        let has_key = inside.starts_with('"') && text.trim_start_matches('[').starts_with('{');
        let is_bracketed = text.starts_with(['[', '{']) && text.ends_with([']', '}']);
        let is_one_answer = || {
            let items = inside.trim_end_matches([']', '}']).split(',');
            let mut items = items.map(|item| item.trim_matches([' ', '\n', '\'', '"']));
            let first = items.clone().next().unwrap_or_default();
            let are_moves = is_move(first.as_bytes()) && items.all(|item| !item.contains(' '));
            // Prose may start with a tag such as `[THINK]`.
            (first.contains(']') && !first.contains('['))
                || (are_moves && !is_plural)
                || (!text.contains(',') && !inside.starts_with('"') && !text.contains("' '"))
        };
        if let Some(value) = json::container(text.as_bytes()) {
            Self::Json(value)
        } else if has_key && inside.contains("\":") {
            let starts_with_value = json::value_end(text.as_bytes(), 0).is_ok();
            if starts_with_value { Self::Prose } else { Self::BrokenJson }
        } else if text.ends_with([']', '}', ')']) && is_python(text, is_move) {
            Self::Python
        } else if is_bracketed && !text.starts_with("{'") && !is_one_answer() {
            Self::List
        } else {
            Self::Prose
        }
    }
}

/// Whether `text` starts like `[{'role': ...}]` or `ChatCompletion(id=...)`, and is no plain answer.
fn is_python(text: &str, is_move: IsMove<'_>) -> bool {
    let is_name = |byte: char| byte.is_ascii_alphanumeric() || byte == '_';
    let unlisted = text.trim_start_matches('[');
    if let Some(members) = unlisted.strip_prefix("{'") {
        let has = |key: &str| members.starts_with(key) || members.contains(&format!(" '{key}"));
        ["role':", "type':"].into_iter().any(has)
            || !["answer':", "solution':", "moves':"].into_iter().any(has)
    } else if text.starts_with("['") {
        !extract::holds_only_moves(text, is_move)
    } else {
        let arguments = unlisted.trim_start_matches(is_name).strip_prefix('(');
        unlisted.starts_with(|first: char| first.is_ascii_uppercase())
            && arguments.is_some_and(|rest| rest.trim_start_matches(is_name).starts_with("='"))
    }
}
