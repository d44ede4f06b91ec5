//! What the name of a column or of a key says about its value, and the objects that have keys.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::ops::grade::extract::is_answer_key;
use crate::platform::json::{self, container, string};
use crate::platform::text::decode;

/// Deeper values are not read, which bounds both the stack and the passes over a reply.
pub(super) const MAX_DEPTH: usize = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumTryAs)]
pub enum Key {
    Reply,
    Replies,
    /// The usual name both of a reply and of an answer key.
    Output,
    Outputs,
    Samples,
    Parts,
    Text,
    Wrapper,
    /// Where a model that writes JSON gives its answer.
    Answer,
    Role,
    Type,
    Sign(Sign),
    LeftOut,
    Metadata,
    #[default]
    Other,
}

/// A key that tells whether a reply finished. Those that give the best message come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Error,
    FinishReason,
    /// vLLM's, which beside a `finish_reason` is the stop string.
    StopReason,
    OtherReason,
    StatusCode,
    Status,
    Done,
}

impl Key {
    /// Snake case, camel case and capitals are all the same.
    pub fn of(name: &[u8]) -> Self {
        let letters = name.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
        let mut joined = String::with_capacity(name.len());
        joined.extend(letters.map(|byte| char::from(byte.to_ascii_lowercase())));
        let singular = joined.strip_suffix('s').unwrap_or(&joined);
        let is_plural = singular.len() < joined.len();
        let reply = if is_plural { Self::Replies } else { Self::Reply };
        match singular {
            "completion" | "response" | "resp" | "reply" | "replie" | "modelresponse" => reply,
            "generation" | "generatedtext" | "prediction" | "pred" | "modeloutput" => reply,
            "output" if is_plural => Self::Outputs,
            "output" => Self::Output,
            "choice" | "candidate" if is_plural => Self::Samples,
            "content" | "part" => Self::Parts,
            "text" => Self::Text,
            "message" | "result" | "body" => Self::Wrapper,
            "role" => Self::Role,
            "type" | "object" => Self::Type,
            "promptfeedback" => Self::Metadata,
            _ if is_answer_key(name) => Self::Answer,
            _ => Self::of_words(name, singular),
        }
    }

    /// A key is left out if all its words say so or are plain. So `reasoning_content` is, but
    /// `qwen_thinking` and `request_output` are not.
    fn of_words(name: &[u8], singular: &str) -> Self {
        let topics: SmallVec<[_; 8]> = topics(name).collect();
        let is_about = |topic| topics.contains(&topic);
        let allows_it = |topic: &_| matches!(topic, Topic::LeftOut | Topic::Plain | Topic::Id);
        match Sign::of(name, singular) {
            _ if is_about(Topic::Tool) => Self::LeftOut,
            Some(sign) => Self::Sign(sign),
            None if is_about(Topic::LeftOut) && topics.iter().all(allows_it) => Self::LeftOut,
            None if is_about(Topic::Metadata) || is_about(Topic::Id) => Self::Metadata,
            None => Self::Other,
        }
    }

    pub fn is_reason(self) -> bool {
        matches!(self, Self::Sign(Sign::FinishReason | Sign::StopReason | Sign::OtherReason))
    }

    pub fn is_reply(self) -> bool {
        matches!(self, Self::Reply | Self::Replies | Self::Output | Self::Outputs)
    }

    /// Whether a list under it is one of samples.
    pub fn is_plural(self) -> bool {
        matches!(self, Self::Samples | Self::Replies | Self::Outputs)
    }
}

impl Sign {
    fn of(name: &[u8], singular: &str) -> Option<Self> {
        let reason = singular.strip_suffix("reason").unwrap_or_default();
        // Flattened objects give names such as `response.status` and `error.message`.
        let mut steps = name.rsplit(|&byte| byte == b'.');
        let last = steps.clone().next()?;
        let is_last = |word: &[u8]| last.eq_ignore_ascii_case(word);
        let is_in_error = steps.any(|step| step.eq_ignore_ascii_case(b"error"));
        let ends_in = |text: &str, words: &[&str]| words.iter().any(|word| text.ends_with(word));
        let rules = [
            (Self::FinishReason, reason.ends_with("finish")),
            (Self::StopReason, reason.ends_with("stop") && name.contains(&b'_')),
            (Self::OtherReason, ends_in(reason, &["stop", "done", "completion"])),
            (Self::OtherReason, ends_in(singular, &["stoptype", "incompletedetail"])),
            (Self::StatusCode, singular.ends_with("statuscode")),
            (Self::Status, is_last(b"status")),
            (Self::Done, is_last(b"done") || is_last(b"finished")),
            (Self::Error, reason == "block" || is_in_error),
        ];
        rules.into_iter().find_map(|(sign, applies)| applies.then_some(sign))
    }
}

/// What one word of a name is about.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Topic {
    /// The request, reasoning or a log.
    LeftOut,
    Tool,
    /// A part of a message that is not text.
    Attachment,
    /// What describes a reply. It may say why that ended, but is not its text.
    Metadata,
    /// Metadata, unless it belongs to what is left out, as in `request_id`.
    Id,
    /// Any side of a conversation has such things.
    Plain,
    Unknown,
}

/// The topic of each word of a name in snake case or camel case, in the singular or the plural.
fn topics(name: &[u8]) -> impl Iterator<Item = Topic> {
    let is_one_word = |one: &u8, next: &u8| {
        (one.is_ascii_alphabetic() && next.is_ascii_lowercase())
            || (one.is_ascii_uppercase() && next.is_ascii_uppercase())
    };
    name.chunk_by(is_one_word).filter(|word| word[0].is_ascii_alphabetic()).map(|word| {
        let word: SmallVec<[u8; 24]> = word.iter().map(u8::to_ascii_lowercase).collect();
        match word.strip_suffix(b"s").unwrap_or(&word) {
            b"prompt" | b"request" | b"input" | b"instruction" | b"system" => Topic::LeftOut,
            b"reasoning" | b"thinking" | b"thought" | b"explanation" | b"refusal" => Topic::LeftOut,
            b"question" | b"argument" | b"history" | b"logprob" | b"event" => Topic::LeftOut,
            b"tool" | b"function" => Topic::Tool,
            b"call" | b"image" | b"audio" => Topic::Attachment,
            b"metadata" | b"usage" | b"header" => Topic::Metadata,
            b"id" | b"token" => Topic::Id,
            b"content" | b"text" | b"message" | b"body" | b"detail" => Topic::Plain,
            b"model" | b"user" | b"chat" | b"signature" => Topic::Plain,
            _ => Topic::Unknown,
        }
    })
}

/// A key of an object, or a column of a row.
pub struct Member<'a> {
    pub name: Cow<'a, [u8]>,
    pub key: Key,
    /// JSON, or the text of a cell.
    pub value: &'a [u8],
}

impl Member<'_> {
    /// Whether a model's text may be in it.
    pub(super) fn carries_text(&self) -> bool {
        match self.key {
            // The `text` of OpenAI's Responses is an object of settings.
            Key::Text => self.value[0] != b'{',
            key => key.is_reply() || matches!(key, Key::Samples | Key::Parts | Key::Wrapper),
        }
    }

    /// Whether it is a list or an object as Python or DuckDB print one, with a reason for stopping
    /// that therefore cannot be read.
    pub(super) fn hides_reason(&self) -> bool {
        let text = self.value.trim_ascii();
        let is_closed = matches!(text, [.., b']' | b'}' | b')']);
        if !is_closed || self.key == Key::LeftOut || container(text).is_some() {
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Speaker {
    Model,
    Tool,
    Other,
}

/// A valid JSON value. It has members only if it is an object.
pub(super) struct Object<'a> {
    pub json: &'a [u8],
    pub members: Vec<Member<'a>>,
}

impl<'a> Object<'a> {
    pub fn of(value: &'a [u8]) -> Self {
        let member =
            |(name, value): (Cow<'a, [u8]>, _)| Member { key: Key::of(&name), name, value };
        let mut object = Self { json: value, members: json::members(value).map(member).collect() };
        // LangChain serialises a message as a call of its constructor.
        if let (Some(_), Some(arguments)) = (object.get("lc"), object.get("kwargs")) {
            object.members = json::members(arguments).map(member).collect();
        }
        // ShareGPT says `from` and `value`. A block of content may have a `from` of another kind.
        if object.word("from").is_some() && object.get("type").is_none() {
            for member in &mut object.members {
                match &*member.name {
                    b"from" => member.key = Key::Role,
                    b"value" => member.key = Key::Parts,
                    _ => {}
                }
            }
        }
        object
    }

    /// A null counts as absent, since Parquet gives every row the keys of all rows.
    pub fn filled(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|member| member.value != b"null")
    }

    pub fn get(&self, name: &str) -> Option<&'a [u8]> {
        let member = self.filled().find(|member| member.name.eq_ignore_ascii_case(name.as_bytes()));
        member.map(|member| member.value)
    }

    /// A member that is a string, in lower case.
    pub fn word(&self, name: &str) -> Option<String> {
        string(self.get(name)?).map(|word| word.to_ascii_lowercase())
    }

    pub fn speaker(&self) -> Option<Speaker> {
        let role = self.filled().find(|member| member.key == Key::Role);
        let role = role.and_then(|role| string(role.value)).map(|role| role.to_ascii_lowercase());
        // `model_output` and `user_input` are the steps of Gemini's Interactions.
        match role.as_deref().or(self.word("type").as_deref())? {
            "assistant" | "gpt" | "model" | "ai" | "message" => Some(Speaker::Model),
            "model_output" => Some(Speaker::Model),
            "tool" | "function" => Some(Speaker::Tool),
            "human" | "user" | "system" | "user_input" => Some(Speaker::Other),
            _ => role.is_some().then_some(Speaker::Other),
        }
    }

    /// Whether its type is that of a message's text. `None` if it has no type.
    pub fn is_typed_as_text(&self) -> Option<bool> {
        self.word("type").map(|name| name == "text" || name == "output_text")
    }

    /// Whether it is another speaker's, reasoning, a tool's call, or a remark along the way.
    pub fn is_left_out(&self) -> bool {
        let phase = self.word("phase").or_else(|| self.word("channel"));
        let is_no_text = |topic| matches!(topic, Topic::LeftOut | Topic::Tool | Topic::Attachment);
        self.speaker().is_some_and(|speaker| speaker != Speaker::Model)
            || self.get("thought") == Some(b"true")
            || phase.is_some_and(|phase| phase == "commentary" || phase == "analysis")
            || self.word("type").is_some_and(|name| topics(name.as_bytes()).any(is_no_text))
    }
}

/// Whether a valid object, or one in a list, has a speaker or a key for a reply, even an empty one.
pub(super) fn has_place_for_text(value: &[u8]) -> bool {
    if value[0] == b'[' {
        return json::items(value).any(|(_, item)| item[0] == b'{' && has_place_for_text(item));
    }
    let object = Object::of(value);
    object.speaker().is_some() || object.filled().any(Member::carries_text)
}

/// A string within a value.
pub(super) struct Leaf {
    /// From the value, with a dot before each step.
    pub path: String,
    /// The last key on that path.
    pub key: Key,
    pub text: String,
}

/// The strings of a valid value that is under `key`, but for those that are left out, that are
/// metadata or that only say what an object is.
pub(super) fn leaves(key: Key, value: &[u8]) -> Vec<Leaf> {
    fn collect(key: Key, value: &[u8], path: &str, depth: usize, found: &mut Vec<Leaf>) {
        if matches!(key, Key::LeftOut | Key::Metadata | Key::Role | Key::Type | Key::Sign(_)) {
            return;
        }
        let leaf = |text| Leaf { path: path.into(), key, text };
        match value[0] {
            b'[' | b'{' if depth == MAX_DEPTH => found.push(leaf(decode(value).into())),
            b'[' => {
                for (index, (_, item)) in json::items(value).enumerate() {
                    collect(key, item, &format!("{path}.{index}"), depth + 1, found);
                }
            }
            b'{' => {
                let object = Object::of(value);
                let members = if object.is_left_out() { &[] } else { &object.members[..] };
                for Member { name, key, value } in members {
                    collect(*key, value, &format!("{path}.{}", step(name)), depth + 1, found);
                }
            }
            _ => found.extend(string(value).map(leaf)),
        }
    }
    let mut found = Vec::new();
    collect(key, value, "", 0, &mut found);
    found
}

/// A key as a step of a path. Each string below it repeats this, so its length has a bound.
pub(super) fn step(name: &[u8]) -> Cow<'_, str> {
    decode(&name[..name.len().min(128)])
}
