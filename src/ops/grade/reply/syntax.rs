//! Tells prose from JSON, and from data that a program printed in some other syntax.

use super::keys::container;
use crate::ops::grade::extract::{IsMove, holds_only_moves};
use crate::platform::json;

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
        if let Some(value) = container(text.as_bytes()) {
            Self::Json(value)
        } else if has_key && inside.contains("\":") {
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
        !holds_only_moves(text, is_move)
    } else {
        let arguments = unlisted.trim_start_matches(is_name).strip_prefix('(');
        unlisted.starts_with(|first: char| first.is_ascii_uppercase())
            && arguments.is_some_and(|rest| rest.trim_start_matches(is_name).starts_with("='"))
    }
}
