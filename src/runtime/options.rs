//! Declares each option once, as a field of a struct.
//!
//! The command line's flag, Python's keyword, and the entry in checkpoints and in a manifest's
//! command all come from that field. The last three go through [`Options::entries`]. Only Python's
//! type annotations are written again, in `_options.py`.

use std::ffi::OsStr;
use std::fmt::Display;
use std::path::PathBuf;

use itertools::Itertools;

use super::{Error, Result};

/// Declares a struct of options, with `Default`, [`Options`] and `clap::Args`.
///
/// A field's default follows `=`, unless it is that of its type. Its first paragraph is its help.
/// After its documentation, in this order, a field may have:
///
/// - `#[flag(..)]`: it is a `--flag`, with these further attributes of clap's.
///   One more is `brief = ".."`, which puts it in the short help: see `BriefHelp`.
/// - `#[arg(..)]` or `#[command(flatten)]`, as in clap. The second is for another such struct.
/// - `#[option(unrecorded)]`: it does not shape the rows, so a resumed run may change it.
/// - `#[option(unlisted)]`: it is no keyword and is not recorded, like the path of the output.
macro_rules! options {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident {$(
            $(#[doc = $doc:tt])*
            $(#[flag($($flag:tt)*)])?
            $(#[arg($($arg:tt)*)])?
            $(#[command($flatten:ident $($command:tt)*)])?
            $(#[option($role:ident)])?
            $visibility:vis $field:ident: $type:ty $(= $default:expr)?,
        )*}
    ) => {
        #[cfg(feature = "cli")]
        #[allow(unused_imports, reason = "only some structs have a brief line")]
        use $crate::runtime::options::BriefHelp as _;

        $(#[$attribute])*
        #[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
        #[allow(rustdoc::broken_intra_doc_links, reason = "help gives defaults in brackets")]
        #[non_exhaustive]
        pub struct $name {$(
            $(#[doc = $doc])*
            $(#[cfg_attr(feature = "cli", arg(long, long_help = None, $($flag)*))])?
            $(#[cfg_attr(feature = "cli", arg($($arg)*))])?
            $(#[cfg_attr(feature = "cli", command($flatten $($command)*))])?
            $visibility $field: $type,
        )*}

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: options!(@default $($default)?),)* }
            }
        }

        impl $crate::runtime::options::Options for $name {
            fn entries(&mut self) -> Vec<$crate::runtime::options::NamedOption<'_>> {
                let mut entries = Vec::new();
                $(entries.extend(options!(@entries self.$field $($flatten)? $($role)?));)*
                entries
            }
        }
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
    (@entries $this:ident.$field:ident) => { options!(@entry $this.$field true) };
    (@entries $this:ident.$field:ident unrecorded) => { options!(@entry $this.$field false) };
    (@entries $this:ident.$field:ident unlisted) => { None::<$crate::runtime::options::NamedOption<'_>> };
    (@entries $this:ident.$field:ident flatten) => { $this.$field.entries() };
    (@entry $this:ident.$field:ident $is_recorded:literal) => {
        [$crate::runtime::options::NamedOption {
            name: stringify!($field),
            value: &mut $this.$field,
            is_recorded: $is_recorded,
        }]
    };
}
pub(crate) use options;

/// Adds `brief = ".."` to clap's attributes. `-h` shows only the arguments that have such a line.
/// The full text moves to the place of clap's long help, where `cli::help` finds it.
#[cfg(feature = "cli")]
pub(crate) trait BriefHelp {
    fn brief(self, line: &'static str) -> Self;
}

#[cfg(feature = "cli")]
impl BriefHelp for clap::Arg {
    fn brief(self, line: &'static str) -> Self {
        let full = self.get_long_help().or(self.get_help()).cloned().unwrap_or_default();
        self.long_help(full).help(line)
    }
}

#[cfg(feature = "cli")]
impl BriefHelp for clap::Command {
    fn brief(self, line: &'static str) -> Self {
        let full = self.get_long_about().or(self.get_about()).cloned().unwrap_or_default();
        self.long_about(full).about(line)
    }
}

/// A struct whose options can be reached by name.
pub trait Options: Clone + Default {
    /// Its options, with those of the structs within it, in the order of their fields.
    fn entries(&mut self) -> Vec<NamedOption<'_>>;
}

/// One option of a struct.
pub struct NamedOption<'a> {
    /// The name of its field.
    pub name: &'static str,
    /// The field.
    pub value: &'a mut dyn OptionValue,
    pub(crate) is_recorded: bool,
}

/// What checkpoints and manifests store of some options.
pub(crate) trait Recorded {
    /// The name, kind and text of each option that shapes the rows and is not at its default.
    fn recorded(&self) -> Vec<(&'static str, ValueKind, String)>;
}

impl<T: Options> Recorded for T {
    fn recorded(&self) -> Vec<(&'static str, ValueKind, String)> {
        let (mut given, mut defaults) = (self.clone(), T::default());
        let pairs = given.entries().into_iter().zip(defaults.entries());
        pairs
            .filter(|(given, default)| given.value.text() != default.value.text())
            .filter(|(given, _)| given.is_recorded)
            .map(|(given, _)| (given.name, given.value.kind(), given.value.text()))
            .collect()
    }
}

/// What an option takes, for a front end whose values have types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// `true` or `false`.
    Switch,
    /// A whole number from 0.
    Count,
    /// A count, or `none`.
    Limit,
    /// Counts such as `5..12`.
    Range,
    /// A number with a fractional part.
    Fraction,
    /// Names with fractions, such as `train=0.9,test=0.1`.
    Shares,
    /// A name or a number.
    Column,
    /// The path of a file.
    Path,
    /// Any other text.
    Text,
}

/// The value of an option, as text in the command line's spelling.
pub trait OptionValue {
    /// What it takes.
    fn kind(&self) -> ValueKind;

    /// Replaces the value with the one that `text` spells.
    fn set(&mut self, text: &OsStr) -> Result<()>;

    /// The text that checkpoints and manifests store; empty if it is not set.
    fn text(&self) -> String;
}

/// A type that an option can have.
pub(crate) trait OptionType: Sized {
    const KIND: ValueKind;

    fn from_text(text: &OsStr) -> Result<Self>;

    fn to_text(&self) -> String;
}

impl<T: OptionType> OptionValue for T {
    fn kind(&self) -> ValueKind {
        T::KIND
    }

    fn set(&mut self, text: &OsStr) -> Result<()> {
        *self = T::from_text(text)?;
        Ok(())
    }

    fn text(&self) -> String {
        self.to_text()
    }
}

impl<T: OptionType> OptionType for Option<T> {
    const KIND: ValueKind = T::KIND;

    fn from_text(text: &OsStr) -> Result<Self> {
        T::from_text(text).map(Some)
    }

    fn to_text(&self) -> String {
        self.as_ref().map(T::to_text).unwrap_or_default()
    }
}

/// Makes a type an [`OptionType`]. By default it is read with `FromStr` and written with `Display`.
macro_rules! option_type {
    ($type:ty, $kind:ident) => {
        $crate::runtime::options::option_type!($type, $kind, str::parse::<$type>);
    };
    ($type:ty, $kind:ident, $parse:expr) => {
        $crate::runtime::options::option_type!($type, $kind, $parse, ToString::to_string);
    };
    ($type:ty, $kind:ident, $parse:expr, $write:expr) => {
        impl $crate::runtime::options::OptionType for $type {
            const KIND: $crate::runtime::options::ValueKind =
                $crate::runtime::options::ValueKind::$kind;

            fn from_text(text: &std::ffi::OsStr) -> $crate::runtime::Result<Self> {
                $parse(&*text.to_string_lossy())
                    .map_err(|error| $crate::runtime::Error::options(error.to_string()))
            }

            fn to_text(&self) -> String {
                $write(self)
            }
        }
    };
}
pub(crate) use option_type;

option_type!(bool, Switch);
option_type!(u32, Count);
option_type!(u64, Count);
option_type!(f64, Fraction);
option_type!(String, Text);

impl OptionType for PathBuf {
    const KIND: ValueKind = ValueKind::Path;

    fn from_text(text: &OsStr) -> Result<Self> {
        Ok(text.into())
    }

    fn to_text(&self) -> String {
        self.display().to_string()
    }
}

/// Makes enums option types that take the name of any variant. The help lists them all.
macro_rules! choice_types {
    ($($type:ty),*) => {$(
        $crate::runtime::options::option_type!($type, Text, |name| {
            $crate::runtime::options::choose(name, <$type as strum::VariantArray>::VARIANTS)
        });

        #[cfg(feature = "cli")]
        impl clap::builder::ValueParserFactory for $type {
            type Parser = clap::builder::ValueParser;

            fn value_parser() -> Self::Parser {
                use clap::builder::{PossibleValuesParser, TypedValueParser};
                let variants = <$type as strum::VariantArray>::VARIANTS;
                PossibleValuesParser::new(variants.iter().map(ToString::to_string))
                    .try_map(move |name| $crate::runtime::options::choose(&name, variants))
                    .into()
            }
        }
    )*};
}
pub(crate) use choice_types;

/// The one of `choices` that is called `name`.
pub fn choose<T: Display + Copy>(name: &str, choices: &[T]) -> Result<T> {
    let is_named = |choice: &&T| choice.to_string().eq_ignore_ascii_case(name);
    let unknown = || Error::options(format!("expected one of '{}'", choices.iter().join("', '")));
    choices.iter().find(is_named).copied().ok_or_else(unknown)
}
