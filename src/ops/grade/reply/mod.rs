//! Takes what a model said, and whether it finished, out of the row that stores it.

mod ending;
mod keys;
#[cfg(test)]
mod tests;
mod walk;

use std::borrow::Cow;
use std::collections::HashSet;

pub(super) use ending::Ending;
use ending::SignSearch;
use keys::Object;
pub(super) use keys::{Key, Member, container};
use walk::{Unplaced, Walk};

use super::claims::is_missing;
use super::extract::{self, IsMove};
use crate::platform::json;
use crate::platform::text::{decode, excerpt, printable, trim};
use crate::runtime::{Error, Result};

/// Each sample's row repeats the whole reply, so the output grows as the square of their number.
pub(super) const MAX_SAMPLES: usize = 1 << 14;

/// One of a model's tries.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sample<'a> {
    /// `None` if it said nothing, or only reasoned.
    pub text: Option<Cow<'a, str>>,
    /// `None` if it finished.
    pub ending: Option<Ending>,
}

/// What a cell has turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// What a model may write: prose, a list of moves, or its own JSON with an answer.
    Text,
    /// A conversation that ends with another speaker's turn.
    Request,
    /// Other JSON, such as a list of strings.
    Data,
    /// What is plainly a model's message, or has some in it.
    Message,
}

pub(super) struct Reply<'a> {
    /// At least one.
    pub samples: Vec<Sample<'a>>,
    pub source: Source,
}

impl<'a> Reply<'a> {
    fn of(source: Source, sample: Sample<'a>) -> Self {
        Self { samples: vec![sample], source }
    }

    pub fn text(text: Cow<'a, str>) -> Self {
        let text = (!text.trim().is_empty()).then_some(text);
        Self::of(Source::Text, Sample { text, ending: None })
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.samples.iter().filter_map(|sample| sample.text.as_deref()).map(str::trim)
    }

    /// Of several that hold the same replies, the one of the highest rank tells the most.
    pub fn rank(&self) -> (usize, Source) {
        (self.texts().count(), self.source)
    }

    /// Whether each text of the `others` is one of its own.
    pub fn includes<'o>(&self, others: impl Iterator<Item = &'o Reply<'o>>) -> bool {
        let mut texts = others.flat_map(Reply::texts).peekable();
        texts.peek().is_none() || {
            let own: HashSet<_> = self.texts().collect();
            texts.all(|text| own.contains(text))
        }
    }
}

/// Who wrote a cell that looks like data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Storage {
    /// The model. Nothing that it can write stops a run.
    #[default]
    Text,
    /// A program, as text. What the walk cannot read stops the run.
    Json,
    /// A program, as a list or an object of the file's own format.
    Nested,
}

/// What a text is, as far as it shows by itself.
enum Syntax<'a> {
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
    fn of(text: &'a str, is_plural: bool, is_move: IsMove<'_>) -> Self {
        let text = text.trim();
        if let Some(value) = container(text.as_bytes()) {
            return Self::Json(value);
        }
        let inside = text.trim_start_matches(['[', '{', ' ', '\n', '\r', '\t']);
        let is_bracketed = text.starts_with(['[', '{']) && text.ends_with([']', '}']);
        let is_one_answer = || {
            let items = inside.trim_end_matches([']', '}']).split(',');
            let mut items = items.map(|item| item.trim_matches([' ', '\n', '\'', '"']));
            // Prose may start with a tag such as `[THINK]`.
            let first_item = items.clone().next().unwrap_or_default();
            first_item.contains(']') && !first_item.contains('[')
                || (!is_plural
                    && is_move(first_item.as_bytes())
                    && items.all(|item| !item.contains(' ')))
                || (!text.contains(',') && !inside.starts_with('"') && !text.contains("' '"))
        };
        let has_key = inside.starts_with('"')
            && inside.contains("\":")
            && text.trim_start_matches('[').starts_with('{');
        if has_key {
            let starts_with_value = json::value_end(text.as_bytes(), 0).is_ok();
            if starts_with_value { Self::Prose } else { Self::BrokenJson }
        } else if is_python(text, is_move) {
            Self::Python
        } else if is_bracketed && !text.starts_with("{'") && !is_one_answer() {
            Self::List
        } else {
            Self::Prose
        }
    }
}

/// Whether `text` is like `[{'role': ...}]` or `ChatCompletion(id=...)`, and is no plain answer.
fn is_python(text: &str, is_move: IsMove<'_>) -> bool {
    let is_name = |byte: char| byte.is_ascii_alphanumeric() || byte == '_';
    let unlisted = text.trim_start_matches('[');
    if !text.ends_with([']', '}', ')']) {
        false
    } else if let Some(members) = unlisted.strip_prefix("{'") {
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

fn has_own_answer(value: &[u8]) -> bool {
    json::members(value).any(|(key, _)| extract::is_answer_key(&key))
}

impl Walk<'_> {
    /// One sample from any text. Even here JSON is read by its shape, and is never searched.
    fn written_by_model<'a>(self, text: Cow<'a, str>) -> Sample<'a> {
        let mut reply = match Syntax::of(&text, false, self.is_move) {
            Syntax::Json(value) => match self.value(Key::Other, value) {
                Ok(reply) if reply.samples.len() == 1 => reply,
                Err(_) if has_own_answer(value) => Reply::text(text),
                _ => return Sample::default(),
            },
            Syntax::Python => return Sample::default(),
            Syntax::Prose | Syntax::BrokenJson | Syntax::List => Reply::text(text),
        };
        reply.samples.swap_remove(0)
    }
}

/// A column of replies.
#[derive(Clone, Debug, Default)]
pub(super) struct ReplyColumn {
    /// As the user would name it, without the path.
    pub name: String,
    /// The part of each cell that the user chose.
    pub path: Option<String>,
    /// What the end of that name says.
    pub key: Key,
}

/// The reply in a cell that is not judged, if its column has a reply's name or it is a message.
pub(super) fn other_reply<'a>(key: Key, cell: &'a [u8], is_move: IsMove<'_>) -> Option<Reply<'a>> {
    if key.is_reply() {
        let column = ReplyColumn { key, ..ReplyColumn::default() };
        let reply = column.read(cell, Storage::Json, &[], is_move);
        return Some(reply.unwrap_or_else(|_| Reply::text(decode(cell))));
    } else if matches!(key, Key::LeftOut | Key::Sign(_)) {
        return None;
    }
    let member = Member { name: Cow::default(), key, value: container(cell)? };
    let reply = Walk { is_move, depth: 0 }.member(&member).ok()?;
    // A reason for stopping with no text around it belongs to the reply in another column.
    let is_spoken = reply.texts().next().is_some()
        || matches!(key, Key::Samples | Key::Wrapper)
        || keys::has_place_for_text(member.value);
    (reply.source == Source::Message && is_spoken).then_some(reply)
}

impl ReplyColumn {
    /// With `has_samples`, any list in it is one of samples.
    pub fn new(name: String, path: Option<String>, has_samples: bool) -> Self {
        let last =
            path.as_deref().unwrap_or(&name).rsplit('.').next().unwrap_or_default().to_lowercase();
        let is_plural = last.ends_with('s')
            && !["moves", "steps", "actions"].iter().any(|one| last.ends_with(one));
        let key = match Key::of(last.as_bytes()) {
            Key::Parts | Key::Wrapper if !has_samples => Key::of(last.as_bytes()),
            _ => Key::Reply { is_plural: is_plural || has_samples },
        };
        Self { name, path, key }
    }

    /// The reply in a cell, with what the cell and the rest of its `row` say of how it ended.
    pub fn read<'a>(
        &self,
        cell: &'a [u8],
        storage: Storage,
        row: &[Member<'_>],
        is_move: IsMove<'_>,
    ) -> Result<Reply<'a>> {
        let (walk, mut search) = (Walk { is_move, depth: 0 }, SignSearch::default());
        let mut reply = match &self.path {
            Some(path) => self.read_path(cell, path, storage, walk, &mut search)?,
            None => self.read_text(decode(cell), storage, walk)?,
        };
        if let Some(member) = row.iter().find(|member| member.hides_reason()) {
            let cause = format!(
                "column \"{}\" has a reason for stopping, but is not JSON",
                excerpt(&member.name)
            );
            return Err(Error::input(cause)
                .with_cure("store it with json.dumps or to_json, or as JSONL or Parquet"));
        }
        // A row is an API's own object only if it says so, and even then may have a label `status`.
        let is_from_api =
            row.iter().any(|member| member.key == Key::Type && member.value == b"response");
        let is_label = |member: &Member<'_>| {
            crate::ops::Status::is_name(member.value) && *member.name == *b"status"
        };
        search.apply(
            row.iter().filter(|member| !is_label(member)),
            is_from_api,
            &mut reply.samples,
        );
        Ok(reply)
    }

    /// The signs in each object along the path count too.
    fn read_path(
        &self,
        cell: &[u8],
        path: &str,
        storage: Storage,
        walk: Walk<'_>,
        search: &mut SignSearch,
    ) -> Result<Reply<'static>> {
        let (mut parents, mut value, mut rest) =
            (Vec::new(), container(cell), Some(path.as_bytes()));
        while let (Some(parent), Some(path)) = (value, rest) {
            let step = json::step(parent, path);
            if let (b'[', Some(step)) = (parent[0], &step) {
                search.chosen = search.chosen.or(Some((step.index, json::items(parent).count())));
            }
            parents.push((Object::of(parent), step.as_ref().map(|step| step.index)));
            (value, rest) = step.map_or((None, None), |step| (Some(step.item), step.rest));
        }
        let text = value.and_then(json::cell).map(|text| decode(&text).into_owned());
        let is_nested = value.is_some_and(|value| matches!(value[0], b'[' | b'{'));
        let storage = if is_nested { Storage::Nested } else { storage };
        let mut reply = self.read_text(text.unwrap_or_default().into(), storage, walk)?;
        for (object, taken) in parents.iter().rev() {
            let others =
                object.members.iter().enumerate().filter(|(index, _)| Some(*index) != *taken);
            let others = others.map(|(_, member)| member);
            let has_reason = search.apply(others, object.is_from_api(), &mut reply.samples);
            if reply.samples[0].text.is_none() && (has_reason || object.speaker().is_some()) {
                reply.source = Source::Message;
            }
        }
        if value.is_none_or(|value| value == b"null") {
            reply.source = reply.source.max(Source::Data);
        }
        Ok(reply)
    }

    fn read_text<'a>(
        &self,
        text: Cow<'a, str>,
        storage: Storage,
        walk: Walk<'_>,
    ) -> Result<Reply<'a>> {
        if storage == Storage::Text && !self.key.is_plural() {
            let is_empty = text.trim().is_empty();
            let sample = walk.written_by_model(text);
            let source =
                if is_empty || sample.text.is_some() { Source::Text } else { Source::Data };
            return Ok(Reply::of(source, sample));
        }
        let syntax = match storage {
            // The reader has checked its syntax.
            Storage::Nested if text.starts_with(['[', '{']) => Syntax::Json(text.as_bytes()),
            _ => Syntax::of(&text, self.key.is_plural(), walk.is_move),
        };
        let (problem, cure) = match syntax {
            Syntax::Prose => return Ok(Reply::text(text)),
            Syntax::Json(value) => match walk.value(self.key, value) {
                Ok(reply) => return Ok(reply),
                Err(_) if storage != Storage::Nested && has_own_answer(value) => {
                    return Ok(Reply::text(text));
                }
                Err(Unplaced(path)) => {
                    ("has text that may or may not be the model's", self.cure_with(&path))
                }
            },
            Syntax::BrokenJson => ("is not valid JSON", "store the whole reply".into()),
            Syntax::Python => {
                ("is what Python prints, not JSON", "store it with json.dumps".into())
            }
            Syntax::List => (
                "is a list that is not JSON, so its samples cannot be told apart",
                "export it with to_json, or as JSONL or Parquet".into(),
            ),
        };
        if storage == Storage::Text {
            return Ok(Reply::of(Source::Text, walk.written_by_model(text)));
        }
        Err(Error::input(format!("the reply {problem}: {}", excerpt(text.as_bytes())))
            .with_cure(cure))
    }

    fn cure_with(&self, path: &str) -> String {
        if self.name.is_empty() {
            return format!(
                "pass only the model's text, which may be `{}`",
                printable(path.trim_start_matches('.')).replace(['{', '}'], "?")
            );
        }
        let chosen =
            self.path.iter().fold(self.name.clone(), |name, path| format!("{name}.{path}"));
        // In a cure, braces stand for options.
        let path = printable(&(chosen + path)).replace(['{', '}'], "?");
        format!("name the model's text by its dotted path, as in {{solution_column={path}}}")
    }
}

/// What the first cells of the judged column show.
pub(super) struct Survey {
    pub storage: Storage,
    pub has_samples: bool,
    /// Whether some hold only moves or a status, and whether some hold more.
    pub has_bare: bool,
    pub has_prose: bool,
}

impl Survey {
    pub fn of(column: &ReplyColumn, cells: &[&[u8]], is_move: IsMove<'_>) -> Self {
        let (mut filled, mut structured, mut has_samples, mut bare) = (0, 0, false, 0);
        for cell in cells.iter().filter(|cell| !is_missing(trim(cell))) {
            let reply = column.read(cell, Storage::Json, &[], is_move);
            let is_text = reply.as_ref().is_ok_and(|reply| reply.source == Source::Text);
            filled += 1;
            structured += usize::from(!is_text);
            let is_list_of_strings = cell
                .strip_prefix(b"[")
                .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""));
            has_samples |= !is_text
                && reply.as_ref().is_ok_and(|reply| reply.samples.len() > 1 || is_list_of_strings);
            let is_bare = reply.is_ok_and(|reply| {
                (is_text || is_list_of_strings)
                    && reply.texts().all(|text| extract::holds_only_moves(text, is_move))
            });
            bare += usize::from(is_bare);
        }
        // This decides only whether a cell that cannot be read stops the run, or earns nothing.
        let storage = if 2 * structured >= filled.max(1) { Storage::Json } else { Storage::Text };
        has_samples &= storage == Storage::Json || column.key.is_plural();
        Self { storage, has_samples, has_bare: bare > 0, has_prose: bare < filled }
    }
}
