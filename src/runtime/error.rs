//! Errors, and the messages that they and notes carry. An invalid board is not an error: it is a
//! row's status.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use crate::platform::text::printable;

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation could not finish: a kind to match on, and a message with place, cause and cure.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: Message,
    io: Option<Arc<io::Error>>,
    is_damage: bool,
    row: Option<usize>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The options contradict each other, or ask for something that does not exist.
    Options,
    /// The input is damaged, ambiguous or not a table of boards.
    Input,
    /// A file could not be read or written. The same run may succeed later.
    Io,
    /// Admiral's tables could not be built or read.
    Table,
    /// A [custom puzzle](crate::Puzzle) breaks a rule of its trait.
    Puzzle,
    /// The system refused threads or memory.
    Resources,
    /// The run was cancelled through its context.
    Cancelled,
    /// The reader of the main output closed its pipe, as `head` does.
    ClosedPipe,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, text: impl Into<String>) -> Self {
        Self::from_message(kind, Message::new(text))
    }

    pub(crate) fn from_message(kind: ErrorKind, message: Message) -> Self {
        Self(Box::new(Details { kind, message, io: None, is_damage: false, row: None }))
    }

    pub(crate) fn options(text: impl Into<String>) -> Self {
        Self::new(ErrorKind::Options, text)
    }

    pub(crate) fn input(text: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, text)
    }

    #[cold]
    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the run was cancelled")
    }

    /// A failed system call. `action` is like `cannot read boards.csv`.
    pub(crate) fn io(action: impl fmt::Display, error: io::Error) -> Self {
        let mut message = Message::new(format!("{action}: {error}"));
        if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
            message = message.with_cure("free some space, or write elsewhere");
        }
        let io = Some(Arc::new(error));
        Self(Box::new(Details { kind: ErrorKind::Io, message, io, is_damage: false, row: None }))
    }

    pub(crate) fn damaged_table(text: impl Into<String>) -> Self {
        let mut error = Self::new(ErrorKind::Table, text);
        error.0.is_damage = true;
        error
    }

    /// [`Self::io`] for `map_err`, as in `fs::read(path).map_err(Error::cannot("read", path))`.
    pub(crate) fn cannot<E: Into<io::Error>>(
        verb: &str,
        path: impl AsRef<Path>,
    ) -> impl Fn(E) -> Self {
        move |error| {
            let path = printable(&path.as_ref().to_string_lossy());
            Self::io(format_args!("cannot {verb} {path}"), error.into())
        }
    }

    /// Adds the cure, in which options are written as `{column}` or `{max_moves=none}`.
    #[must_use]
    pub(crate) fn with_cure(mut self, cure: impl Into<Cow<'static, str>>) -> Self {
        self.0.message = self.0.message.with_cure(cure);
        self
    }

    /// Puts the place in front of the message.
    #[must_use]
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.message = self.0.message.at(place);
        self
    }

    /// Notes the row of a chunk that it lies in. Only the caller knows where the chunk starts.
    #[must_use]
    pub(crate) fn in_row(mut self, row: usize) -> Self {
        self.0.row = Some(row);
        self
    }

    pub(crate) fn row(&self) -> Option<usize> {
        self.0.row
    }

    /// The same error as one of another kind.
    #[cfg(feature = "files")]
    #[must_use]
    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether a file of Admiral's tables is there but cut short, corrupt or of another format,
    /// so that building the tier again is the cure.
    pub fn is_damage(&self) -> bool {
        self.0.is_damage
    }

    /// The place, the cause and the cure.
    pub fn message(&self) -> &Message {
        &self.0.message
    }

    /// The failed system call behind this error, if there is one.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.io.as_deref()
    }
}

/// What happened and, if the user can do something about it, the cure.
///
/// A cure may name options. `Display` writes them as `max_moves=none`, and [`Message::render`]
/// lets a front end write them as it spells them, such as `--max-moves none`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Message {
    text: String,
    /// Options stand in braces, as `{column}` or `{max_moves=none}`. Users' text never goes here.
    cure: Option<Cow<'static, str>>,
}

impl Message {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), cure: None }
    }

    /// Adds the cure, in which options are written as `{column}` or `{max_moves=none}`.
    #[must_use]
    pub(crate) fn with_cure(self, cure: impl Into<Cow<'static, str>>) -> Self {
        Self { cure: Some(cure.into()), ..self }
    }

    /// Puts the place in front, as in `boards.csv, line 3: ...`.
    #[must_use]
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self { text: format!("{place}: {}", self.text), ..self }
    }

    /// The place and the cause, without the cure.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The whole message. `spell` is given the name of each option in the cure, and its value.
    pub fn render(&self, spell: impl Fn(&str, Option<&str>) -> String) -> String {
        let mut rendered = self.text.clone();
        let Some(mut cure) = self.cure.as_deref() else { return rendered };
        if !rendered.is_empty() {
            rendered.push_str("; ");
        }
        while let Some((before, after)) = cure.split_once('{')
            && let Some((option, rest)) = after.split_once('}')
        {
            rendered.push_str(before);
            rendered.push_str(&match option.split_once('=') {
                Some((name, value)) => spell(name, Some(value)),
                None => spell(option, None),
            });
            cure = rest;
        }
        rendered + cure
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(|name, value| match value {
            Some(value) => format!("`{name}={value}`"),
            None => format!("`{name}`"),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_cure_has_its_options_spelled() {
        let message = Message::new("found {this}").with_cure("pass {max_moves=none} or {strict}");
        assert_eq!(message.to_string(), "found {this}; pass `max_moves=none` or `strict`");
        assert_eq!(
            message.at("line 3").render(|name, _| format!("--{name}")),
            "line 3: found {this}; pass --max_moves or --strict"
        );
    }
}
