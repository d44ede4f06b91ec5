//! Why an operation could not finish. An invalid board is not an error: it is a row's status.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use super::Message;
use crate::platform::text::printable;

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation could not finish: a kind to match on, and a message with place, cause and cure.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: Message,
    io: Option<Arc<io::Error>>,
    is_damage: bool,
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
        Self(Box::new(Details { kind, message, io: None, is_damage: false }))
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
        Self(Box::new(Details { kind: ErrorKind::Io, message, io, is_damage: false }))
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

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.message.fmt(f)
    }
}

impl std::error::Error for Error {}
