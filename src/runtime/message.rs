//! Text for the user, with a cure that each front end words in its own way.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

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

    /// A cure on its own, for a cause that is reported elsewhere.
    pub(crate) fn hint(cure: impl Into<Cow<'static, str>>) -> Self {
        Self::default().with_cure(cure)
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

#[test]
fn only_the_cure_has_its_options_spelled() {
    let message = Message::new("found {this}").with_cure("pass {max_moves=none} or {strict}");
    assert_eq!(message.to_string(), "found {this}; pass `max_moves=none` or `strict`");
    assert_eq!(
        message.at("line 3").render(|name, _| format!("--{name}")),
        "line 3: found {this}; pass --max_moves or --strict"
    );
}
