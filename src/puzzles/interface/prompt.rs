//! How a board is put to a language model.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use strum::{Display, EnumString, VariantArray};

use crate::platform::text::printable;
use crate::runtime::options::{OptionType, ValueKind, choice_types};
use crate::runtime::{Error, Result};

/// The wording of the `prompt` column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum PromptStyle {
    /// Asks for the moves and nothing else.
    #[default]
    Plain,
    /// Lets the model reason, shows an example, and asks for the moves in `<answer></answer>`.
    Tagged,
}

choice_types!(PromptStyle);

/// A puzzle's part of a prompt. Changing any wording calls for a new `prompt_version` in manifests.
#[derive(Clone, Copy)]
pub(crate) struct Wording<'a> {
    /// The goal and the rules.
    pub rules: &'a str,
    /// How moves are written.
    pub notation: &'a str,
    /// The condition under which no move is needed, such as "the puzzle is already solved".
    pub if_solved: &'a str,
    /// The condition under which there is no solution, as it reads after `if_solved`.
    pub if_unsolvable: &'a str,
    /// A small board, and an optimal solution of it.
    pub example_board: &'a str,
    pub example_solution: &'a str,
}

/// Puts boards into words. Every method takes a valid board.
pub(crate) trait Describe {
    /// The wording for a board, whose examples must not be that board's solution.
    fn wording(&self, board: &[u8]) -> Wording<'_>;

    /// Appends the board in words or as a diagram, ending with a line break.
    fn describe(&self, board: &[u8], out: &mut Vec<u8>);
}

/// A prompt in the user's own words.
///
/// `{board}` stands for the board as the built-in prompts show it, `{rules}` for the goal and the
/// rules, and `{notation}` for how moves are written. `{{` and `}}` stand for single braces.
///
/// ```
/// let mut options = muster::SolveOptions::default();
/// options.prompt_template = Some("{rules}\n\n{board}\n\nReply as {{\"moves\": ...}}".parse()?);
/// # Ok::<(), muster::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PromptTemplate {
    text: String,
}

impl PromptTemplate {
    /// A template is repeated in every row, so a longer one is taken for the wrong file.
    const MAX_BYTES: usize = 64 << 10;

    /// Reads a template from a UTF-8 file. Every line end becomes `\n`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(Self::MAX_BYTES as u64 + 4).read_to_end(&mut bytes))
            .map_err(|error| Error::io("cannot read the file of the template", error))?;
        Self::check_length(&bytes)?;
        let text = str::from_utf8(&bytes)
            .map_err(|_| Error::options("the template is not UTF-8").with_cure("save it so"))?;
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        // A checkout on Windows must give the same prompts.
        text.replace("\r\n", "\n").replace('\r', "\n").parse()
    }

    /// The text that it was made from.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    fn check_length(text: &[u8]) -> Result<()> {
        if text.len() > Self::MAX_BYTES {
            let cause = format!("a template has at most {} bytes", Self::MAX_BYTES);
            return Err(Error::options(cause));
        }
        Ok(())
    }

    /// The texts around each `{board}`, with the other names filled in.
    fn frame(&self, rules: &str, notation: &str) -> Result<Vec<String>> {
        let meanings = [("{{", "{"), ("}}", "}"), ("{rules}", rules), ("{notation}", notation)];
        let (mut frame, mut part, mut rest) = (Vec::new(), String::new(), self.as_str());
        while let Some(brace) = rest.find(['{', '}']) {
            part += &rest[..brace];
            rest = &rest[brace..];
            let name = meanings.iter().find(|(mark, _)| rest.starts_with(mark));
            if let Some(after) = rest.strip_prefix("{board}") {
                frame.push(std::mem::take(&mut part));
                rest = after;
            } else if let Some((mark, text)) = name {
                part += text;
                rest = &rest[mark.len()..];
            } else {
                let line = self.text[..self.text.len() - rest.len()].matches('\n').count() + 1;
                let found = rest.split_inclusive(['}', '\n']).next().unwrap_or(rest).trim_end();
                // Braces in a cure would stand for options, so the cause has it.
                return Err(Error::options(format!(
                    "line {line} of the template has {}; the names are {{board}}, {{rules}} and {{notation}}, and a literal brace is doubled",
                    printable(&String::from_iter(found.chars().take(40)))
                )));
            }
        }
        frame.push(part + rest);
        Ok(frame)
    }
}

impl FromStr for PromptTemplate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::check_length(text.as_bytes())?;
        let template = Self { text: text.into() };
        if template.frame("", "")?.len() == 1 {
            return Err(Error::options("the template has no {board}; put it where the board goes"));
        }
        Ok(template)
    }
}

/// The option is given as a path, and recorded as the text.
impl OptionType for PromptTemplate {
    const KIND: ValueKind = ValueKind::Path;

    fn from_text(path: &OsStr) -> Result<Self> {
        Self::read(path)
    }

    fn to_text(&self) -> String {
        self.text.clone()
    }
}

#[cfg(feature = "cli")]
impl clap::builder::ValueParserFactory for PromptTemplate {
    type Parser = clap::builder::ValueParser;

    fn value_parser() -> Self::Parser {
        use clap::builder::{PathBufValueParser, TypedValueParser};
        PathBufValueParser::new().try_map(Self::read).into()
    }
}

/// Which prompt a board gets.
#[derive(Clone)]
pub(crate) enum Prompt {
    BuiltIn(PromptStyle),
    Own(PromptTemplate),
}

impl Prompt {
    /// The texts before, between and after the places where the board goes. No part of a built-in
    /// prompt is marked as an answer, so a model that echoes it earns nothing.
    fn frame(&self, puzzle: &dyn Describe, wording: Wording<'_>) -> Vec<String> {
        let Wording { rules, notation, if_solved, if_unsolvable, example_solution, .. } = wording;
        match self {
            Self::BuiltIn(PromptStyle::Plain) => vec![
                format!("{rules}\n\n"),
                format!(
                    "\n\nAnswer with the moves only, separated by spaces. {notation} \
                     If {if_solved}, reply with the words \"no moves\". \
                     If {if_unsolvable}, reply with the word \"unsolvable\"."
                ),
            ],
            Self::BuiltIn(PromptStyle::Tagged) => {
                let mut example = Vec::new();
                puzzle.describe(wording.example_board.as_bytes(), &mut example);
                let example = String::from_utf8_lossy(&example);
                vec![
                    format!(
                        "{rules}\n\n{notation}\n\n\
                         Here is an example.\n\n{example}\n\
                         A shortest solution of the example is {example_solution}.\n\n\
                         Now solve this one.\n\n"
                    ),
                    format!(
                        "\n\nYou may reason first. End your reply with a line that has your moves, \
                         separated by spaces, between <answer> and </answer>. If {if_solved}, put \
                         nothing between the tags. If {if_unsolvable}, put the word \"unsolvable\" \
                         between them."
                    ),
                ]
            }
            Self::Own(template) => template.frame(rules, notation).expect("it has been parsed"),
        }
    }
}

/// Writes many prompts, and makes the text that they share only once.
pub(crate) struct PromptWriter<'a> {
    prompt: &'a Prompt,
    /// The frame of each wording that has been met, by its example, which no other wording has.
    frames: Vec<(&'a str, Vec<String>)>,
}

impl<'a> PromptWriter<'a> {
    pub fn new(prompt: &'a Prompt) -> Self {
        Self { prompt, frames: Vec::new() }
    }

    /// Appends the prompt of a valid board.
    pub fn write(&mut self, puzzle: &'a dyn Describe, board: &[u8], out: &mut Vec<u8>) {
        let wording = puzzle.wording(board);
        let known = self.frames.iter().position(|(known, _)| *known == wording.example_board);
        let index = known.unwrap_or_else(|| {
            self.frames.push((wording.example_board, self.prompt.frame(puzzle, wording)));
            self.frames.len() - 1
        });
        for (number, text) in self.frames[index].1.iter().enumerate() {
            if number > 0 {
                puzzle.describe(board, out);
                out.pop_if(|last| *last == b'\n');
            }
            out.extend_from_slice(text.as_bytes());
        }
    }
}
