//! Takes what a model said, and whether it finished, out of the row that stores it.

mod ending;
mod keys;
#[cfg(test)]
mod tests;
mod walk;

use std::borrow::Cow;

use itertools::Itertools;

pub(super) use ending::Sample;
use ending::SignSearch;
use keys::Object;
pub(super) use keys::{Key, Member};
pub(super) use walk::{MAX_SAMPLES, Reply, Source};
use walk::{Syntax, Unplaced, Walk, has_own_answer};

use super::extract::IsMove;
use crate::ops::{Author, Status};
use crate::platform::json::{self, container};
use crate::platform::text::{decode, excerpt, printable};
use crate::runtime::{Error, Result};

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
        let reply = column.read(cell, Author::Json, &[], is_move);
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
        let last = path.as_deref().unwrap_or(&name).rsplit('.').next().unwrap_or_default();
        let last = last.to_lowercase();
        let is_one_answer = ["moves", "steps", "actions"].iter().any(|one| last.ends_with(one));
        let key = match Key::of(last.as_bytes()) {
            _ if has_samples => Key::Replies,
            key @ (Key::Parts | Key::Wrapper) => key,
            _ if last.ends_with('s') && !is_one_answer => Key::Replies,
            _ => Key::Reply,
        };
        Self { name, path, key }
    }

    /// The reply in a cell, with what the cell and the rest of its `row` say of how it ended.
    pub fn read<'a>(
        &self,
        cell: &'a [u8],
        author: Author,
        row: &[Member<'_>],
        is_move: IsMove<'_>,
    ) -> Result<Reply<'a>> {
        let (walk, mut search) = (Walk { is_move, depth: 0 }, SignSearch::default());
        let mut reply = match &self.path {
            Some(path) => self.read_path(cell, path, author, walk, &mut search)?,
            None => self.parse(decode(cell), author, walk)?,
        };
        if let Some(member) = row.iter().find(|member| member.hides_reason()) {
            let name = excerpt(&member.name);
            let cause = format!("column \"{name}\" has a reason for stopping, but is not JSON");
            return Err(Error::input(cause)
                .with_cure("store it with json.dumps or to_json, or as JSONL or Parquet"));
        }
        // A row is an API's own object only if it says so, and even then may have a label `status`.
        search.is_from_api =
            row.iter().any(|cell| cell.key == Key::Type && cell.value == b"response");
        let is_label = |cell: &Member<'_>| *cell.name == *b"status" && Status::is_name(cell.value);
        search.apply(row.iter().filter(|cell| !is_label(cell)), &mut reply.samples);
        Ok(reply)
    }

    /// The signs in each object along the path count too.
    fn read_path(
        &self,
        cell: &[u8],
        path: &str,
        author: Author,
        walk: Walk<'_>,
        search: &mut SignSearch,
    ) -> Result<Reply<'static>> {
        let mut parents = Vec::new();
        let (mut value, mut rest) = (container(cell), Some(path.as_bytes()));
        while let (Some(parent), Some(path)) = (value, rest) {
            let step = json::step(parent, path);
            if let (b'[', Some(step)) = (parent[0], &step) {
                search.chosen.get_or_insert_with(|| (step.index, json::items(parent).count()));
            }
            parents.push((Object::of(parent), step.as_ref().map(|step| step.index)));
            (value, rest) = step.map_or((None, None), |step| (Some(step.item), step.rest));
        }
        let text = value.and_then(json::cell).map(|text| decode(&text).into_owned());
        let is_nested = value.is_some_and(|value| matches!(value[0], b'[' | b'{'));
        let author = if is_nested { Author::Nested } else { author };
        let mut reply = self.parse(text.unwrap_or_default().into(), author, walk)?;
        for (object, taken) in parents.iter().rev() {
            let members = object.members.iter().enumerate();
            let others = members.filter(|&(at, _)| Some(at) != *taken).map(|(_, member)| member);
            let has_reason = search.within(object).apply(others, &mut reply.samples);
            if reply.samples[0].text.is_none() && (has_reason || object.speaker().is_some()) {
                reply.source = Source::Message;
            }
        }
        if value.is_none_or(|value| value == b"null") {
            reply.source = reply.source.max(Source::Data);
        }
        Ok(reply)
    }

    fn parse<'a>(&self, text: Cow<'a, str>, author: Author, walk: Walk<'_>) -> Result<Reply<'a>> {
        if author == Author::Text && !self.key.is_plural() {
            let is_empty = text.trim().is_empty();
            let mut reply = walk.written_by_model(text, Source::Text);
            if !is_empty && reply.samples[0].text.is_none() {
                reply.source = Source::Data;
            }
            return Ok(reply);
        }
        let syntax = match author {
            // The reader has checked its syntax.
            Author::Nested if text.starts_with(['[', '{']) => Syntax::Json(text.as_bytes()),
            _ => Syntax::of(&text, self.key.is_plural(), walk.is_move),
        };
        let (problem, cure) = match syntax {
            Syntax::Prose => return Ok(Reply::text(text)),
            Syntax::Json(value) => match walk.value(self.key, value) {
                Ok(reply) => return Ok(reply),
                Err(_) if author != Author::Nested && has_own_answer(value) => {
                    return Ok(Reply::text(text));
                }
                Err(place) => ("has text that may or may not be the model's", &*self.cure(place)),
            },
            Syntax::BrokenJson => ("is not valid JSON", "store the whole reply"),
            Syntax::Python => ("is what Python prints, not JSON", "store it with json.dumps"),
            Syntax::List => (
                "is a list that is not JSON, so its samples cannot be told apart",
                "export it with to_json, or as JSONL or Parquet",
            ),
        };
        if author == Author::Text {
            return Ok(walk.written_by_model(text, Source::Text));
        }
        let cause = format!("the reply {problem}: {}", excerpt(text.as_bytes()));
        Err(Error::input(cause).with_cure(cure.to_string()))
    }

    fn cure(&self, Unplaced(path): Unplaced) -> String {
        // In a cure, braces stand for options.
        let shown = |path: &str| printable(path).replace(['{', '}'], "?");
        if self.name.is_empty() {
            let path = shown(path.trim_start_matches('.'));
            return format!("pass only the model's text, which may be `{path}`");
        }
        let path = shown(&([&self.name].into_iter().chain(&self.path).join(".") + &path));
        format!("name the model's text by its dotted path, as in {{solution_column={path}}}")
    }
}
