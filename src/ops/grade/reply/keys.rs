//! What the name of a column or of a key says about its value, and the objects that have keys.

use std::borrow::Cow;

use crate::ops::grade::extract::is_answer_key;
use crate::platform::json;
use crate::platform::text::decode;

/// Deeper values are not read, which bounds both the stack and the passes over a reply.
pub(super) const MAX_DEPTH: usize = 24;

/// The names of a reply, without underscores and in the singular.
const REPLY_NAMES: [&str; 11] = [
    "completion",
    "response",
    "output",
    "reply",
    "prediction",
    "pred",
    "generation",
    "generatedtext",
    "resp",
    "modeloutput",
    "modelresponse",
];
/// The words for the request, reasoning and logs. A key is left out if it has only these and
/// [`PLAIN_WORDS`], so `reasoning_content` is, but `qwen_thinking` and `request_output` are not.
const LEFT_OUT_WORDS: &[&str] = &[
    "prompt",
    "request",
    "input",
    "instruction",
    "system",
    "question",
    "argument",
    "history",
    "reasoning",
    "thinking",
    "thought",
    "explanation",
    "refusal",
    "logprob",
    "event",
];
const PLAIN_WORDS: &[&str] = &[
    "content",
    "text",
    "message",
    "body",
    "detail",
    "model",
    "user",
    "chat",
    "signature",
    "token",
    "id",
];
const TOOL_WORDS: &[&str] = &["tool", "function"];
/// A key with one of these words describes a reply. It may say why that ended, but is not its text.
const METADATA_WORDS: &[&str] = &["id", "metadata", "usage", "header", "token"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Key {
    /// One of [`REPLY_NAMES`], but for `output`.
    Reply {
        is_plural: bool,
    },
    /// The usual name both of a reply and of an answer key.
    Output {
        is_plural: bool,
    },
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
        match singular {
            "output" => Self::Output { is_plural },
            "replie" => Self::Reply { is_plural },
            _ if REPLY_NAMES.contains(&singular) => Self::Reply { is_plural },
            "choice" | "candidate" if is_plural => Self::Samples,
            "content" | "part" => Self::Parts,
            "text" => Self::Text,
            "message" | "result" | "body" => Self::Wrapper,
            "role" => Self::Role,
            "type" | "object" => Self::Type,
            "promptfeedback" => Self::Metadata,
            _ if is_answer_key(name) => Self::Answer,
            _ => match Sign::of(name, singular) {
                _ if has_word(name, TOOL_WORDS) => Self::LeftOut,
                Some(sign) => Self::Sign(sign),
                _ if has_word(name, LEFT_OUT_WORDS)
                    && words(name).all(|word| {
                        is_among(word, LEFT_OUT_WORDS) || is_among(word, PLAIN_WORDS)
                    }) =>
                {
                    Self::LeftOut
                }
                _ if has_word(name, METADATA_WORDS) => Self::Metadata,
                _ => Self::Other,
            },
        }
    }

    pub fn is_reason(self) -> bool {
        matches!(self, Self::Sign(Sign::FinishReason | Sign::StopReason | Sign::OtherReason))
    }

    pub fn is_reply(self) -> bool {
        matches!(self, Self::Reply { .. } | Self::Output { .. })
    }

    /// Whether a list under it is one of samples.
    pub fn is_plural(self) -> bool {
        matches!(
            self,
            Self::Samples | Self::Reply { is_plural: true } | Self::Output { is_plural: true }
        )
    }
}

impl Sign {
    fn of(name: &[u8], singular: &str) -> Option<Self> {
        let reason = singular.strip_suffix("reason").unwrap_or_default();
        // Flattened objects give names such as `response.status` and `error.message`.
        let mut steps = name.rsplit(|&byte| byte == b'.');
        let is_last =
            |word: &[u8]| steps.clone().next().is_some_and(|last| last.eq_ignore_ascii_case(word));
        Some(if reason.ends_with("finish") {
            Self::FinishReason
        } else if reason.ends_with("stop") && name.contains(&b'_') {
            Self::StopReason
        } else if ["stop", "done", "completion"].iter().any(|word| reason.ends_with(word))
            || ["stoptype", "incompletedetail"].iter().any(|word| singular.ends_with(word))
        {
            Self::OtherReason
        } else if singular.ends_with("statuscode") {
            Self::StatusCode
        } else if is_last(b"status") {
            Self::Status
        } else if is_last(b"done") || is_last(b"finished") {
            Self::Done
        } else if reason == "block" || steps.any(|step| step.eq_ignore_ascii_case(b"error")) {
            Self::Error
        } else {
            return None;
        })
    }
}

/// The words of a name in snake case or camel case.
fn words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_one_word = |one: &u8, next: &u8| {
        one.is_ascii_alphabetic()
            && (next.is_ascii_lowercase()
                || (one.is_ascii_uppercase() && next.is_ascii_uppercase()))
    };
    name.chunk_by(is_one_word).filter(|word| word[0].is_ascii_alphabetic())
}

/// Whether a word, or its singular, is `known`.
fn is_among(word: &[u8], known: &[&str]) -> bool {
    let singular = word.strip_suffix(b"s").or_else(|| word.strip_suffix(b"S")).unwrap_or(word);
    known.iter().any(|known| singular.eq_ignore_ascii_case(known.as_bytes()))
}

fn has_word(name: &[u8], known: &[&str]) -> bool {
    words(name).any(|word| is_among(word, known))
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
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Speaker {
    Model,
    Tool,
    Other,
}

pub(super) struct Object<'a> {
    pub members: Vec<Member<'a>>,
}

impl<'a> Object<'a> {
    /// Any other valid JSON has no members.
    pub(super) fn of(value: &'a [u8]) -> Self {
        let member =
            |(name, value): (Cow<'a, [u8]>, _)| Member { key: Key::of(&name), name, value };
        let mut object = Self { members: json::members(value).map(member).collect() };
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
    pub(super) fn filled(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|member| member.value != b"null")
    }

    pub(super) fn get(&self, name: &str) -> Option<&'a [u8]> {
        let member = self.filled().find(|member| member.name.eq_ignore_ascii_case(name.as_bytes()));
        member.map(|member| member.value)
    }

    /// A member that is a string, in lower case.
    pub(super) fn word(&self, name: &str) -> Option<String> {
        string(self.get(name)?).map(|word| word.to_ascii_lowercase())
    }

    pub(super) fn speaker(&self) -> Option<Speaker> {
        let role = self.filled().find(|member| member.key == Key::Role);
        let role = role.and_then(|role| string(role.value)).map(|role| role.to_ascii_lowercase());
        match role.as_deref().or(self.word("type").as_deref())? {
            "assistant" | "gpt" | "model" | "ai" | "message" => Some(Speaker::Model),
            "tool" | "function" => Some(Speaker::Tool),
            "human" | "user" | "system" => Some(Speaker::Other),
            // These are the steps of Gemini's Interactions.
            "model_output" => Some(Speaker::Model),
            "user_input" => Some(Speaker::Other),
            _ => role.is_some().then_some(Speaker::Other),
        }
    }

    /// Whether its type is that of a message's text. `None` if it has no type.
    pub(super) fn is_typed_as_text(&self) -> Option<bool> {
        self.word("type").map(|name| name == "text" || name == "output_text")
    }

    /// Whether it is another speaker's, reasoning, a tool's call, or a remark along the way.
    pub(super) fn is_left_out(&self) -> bool {
        let phase = self.word("phase").or_else(|| self.word("channel"));
        self.speaker().is_some_and(|speaker| speaker != Speaker::Model)
            || self.get("thought") == Some(b"true")
            || phase.is_some_and(|phase| phase == "commentary" || phase == "analysis")
            || self.word("type").is_some_and(|name| {
                [LEFT_OUT_WORDS, TOOL_WORDS, &["call", "image", "audio"]]
                    .iter()
                    .any(|words| has_word(name.as_bytes(), words))
            })
    }
}

/// Whether a valid object, or one in a list, has a speaker or a key for a reply, even an empty one.
pub(super) fn has_place_for_text(value: &[u8]) -> bool {
    let object = Object::of(value);
    object.speaker().is_some()
        || object.filled().any(Member::carries_text)
        || value[0] == b'['
            && json::items(value).any(|(_, item)| item[0] == b'{' && has_place_for_text(item))
}

/// The text of a valid value, if it is a string.
pub(super) fn string(value: &[u8]) -> Option<String> {
    let text = (value.first()? == &b'"').then(|| json::unquote(value).into_owned())?;
    Some(String::from_utf8(text).unwrap_or_else(|error| decode(error.as_bytes()).into()))
}

/// A cell without the spaces around it, if it is a valid list or object.
pub fn container(cell: &[u8]) -> Option<&[u8]> {
    let value = cell.trim_ascii();
    (matches!(value, [b'[' | b'{', ..]) && json::value_end(value, 0) == Ok(value.len()))
        .then_some(value)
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
        match value[0] {
            b'"' => found.extend(string(value).map(|text| Leaf { path: path.into(), key, text })),
            b'[' | b'{' if depth == MAX_DEPTH => {
                found.push(Leaf { path: path.into(), key, text: decode(value).into() });
            }
            b'[' => {
                for (index, (_, item)) in json::items(value).enumerate() {
                    collect(key, item, &format!("{path}.{index}"), depth + 1, found);
                }
            }
            b'{' => {
                let object = Object::of(value);
                let members = if object.is_left_out() { &[] } else { &object.members[..] };
                for member in members {
                    let path = format!("{path}.{}", step(&member.name));
                    collect(member.key, member.value, &path, depth + 1, found);
                }
            }
            _ => {}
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
