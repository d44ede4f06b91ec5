//! The command line of a user's puzzle: Muster's own, without what belongs to its puzzles.

use std::path::Path;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, Resettable, TypedValueParser};
use clap::{Arg, Command};
use strum::VariantArray;

use super::generate::AnyFormat;
use crate::{Context, Format, Puzzle, PuzzleName, Result, UnsolvableKind};

const BUILT_IN_COMMANDS: [&str; 3] = ["judge", "tables", "bench"];
const BUILT_IN_FLAGS: [&str; 9] = [
    "puzzle",
    "size",
    "size-column",
    "knights",
    "tables",
    "edge-cases",
    "no-edge-cases",
    "judge",
    "case",
];

/// Runs a program with the commands `solve`, `verify`, `steps`, `generate` and `show` for a puzzle
/// of your own, on the arguments of this process. Return its exit code from `main`.
///
/// `make` is called once, when the arguments are found to be right and there is work to do. Its
/// context has the threads that the user asked for. Like
/// [`run_command_line`](crate::run_command_line), this takes over the process.
pub fn run_puzzle<P: Puzzle>(make: impl FnOnce(&Context) -> Result<P>) -> ExitCode {
    let words = Vec::from_iter(std::env::args_os());
    let name = words.first().and_then(|path| Path::new(path).file_stem()?.to_str());
    let program = CustomProgram { name: name.unwrap_or(P::NAME).into(), puzzle: P::NAME };
    let add_puzzle = |context: &Context| {
        let mut context = context.with_puzzle(make(context)?)?;
        context.program = program.name.as_str().into();
        Ok(context)
    };
    super::run_program(&words, Some(&program), Box::new(add_puzzle)).into()
}

pub struct CustomProgram {
    name: String,
    puzzle: &'static str,
}

impl CustomProgram {
    /// Muster's commands, with defaults and values for this puzzle.
    pub fn with_defaults(&self, muster: Command) -> Command {
        let (name, puzzle) = (self.puzzle, PuzzleName::Custom(self.puzzle));
        let only = |value: &'static str| PossibleValuesParser::new([value]);
        let adapt = |argument: Arg, is_generate: bool| match argument.get_id().as_str() {
            // A manifest's command names the puzzle, so that stays allowed.
            "puzzle" if is_generate => {
                let argument = argument.value_parser(only(name).map(move |_| puzzle));
                argument.required(false).default_value(name).hide(true)
            }
            "unsolvable_kind" => {
                let parser = only("random").map(|_| UnsolvableKind::Random);
                argument.value_parser(parser).default_value("random").hide(true)
            }
            "format" if is_generate => {
                let names =
                    PossibleValuesParser::new(Format::VARIANTS.iter().map(Format::to_string));
                argument.value_parser(names.try_map(|name| name.parse().map(AnyFormat::Rows)))
            }
            _ => argument,
        };
        muster.mut_subcommands(|command| {
            let is_generate = command.get_name() == "generate";
            command.mut_args(|argument| adapt(argument, is_generate))
        })
    }

    /// What the user sees of those commands, and may type.
    pub fn interface(&self, muster: &Command) -> Command {
        let commands = muster.get_subcommands();
        let commands = commands.filter(|command| !BUILT_IN_COMMANDS.contains(&command.get_name()));
        self.copy(muster)
            .name(&self.name)
            .version(concat!("(Muster ", env!("CARGO_PKG_VERSION"), ")"))
            .about(format!(
                "Solve files of boards of the puzzle {} optimally, in parallel",
                self.puzzle
            ))
            .max_term_width(super::HELP_WIDTH)
            .subcommand_required(true)
            .arg_required_else_help(true)
            .subcommands(commands.map(|command| self.copy(command)))
    }

    /// Clap cannot take an argument out of a command, and completes and suggests a hidden one.
    fn copy(&self, command: &Command) -> Command {
        let name = command.get_name();
        let is_shared =
            |flag: &&Arg| flag.get_long().is_none_or(|long| !BUILT_IN_FLAGS.contains(&long));
        let reworded = |argument: &Arg| match help(name, argument.get_id().as_str()) {
            Some(line) if argument.get_long_help().is_some() => {
                argument.clone().help(line).long_help(line)
            }
            Some(line) => argument.clone().help(line),
            None => argument.clone(),
        };
        let (about, long_about) = match name {
            "generate" => {
                (Some("Make random boards with their optima: a table, or splits".into()), None)
            }
            _ => (command.get_about().cloned(), command.get_long_about().cloned()),
        };
        let examples = examples(name).map(String::from);
        let examples = examples.or(command.get_after_help().map(ToString::to_string));
        Command::new(name.to_string())
            .about(Resettable::from(about))
            .long_about(Resettable::from(long_about))
            .args(command.get_arguments().filter(is_shared).map(reworded))
            .after_help(examples.unwrap_or_default().replace("muster", &self.name))
    }
}

/// The help of an argument, where Muster's own speaks of its puzzles or their contests.
fn help(command: &str, argument: &str) -> Option<&'static str> {
    Some(match (command, argument) {
        (_, "threads") => "Worker threads [default: all cores]",
        ("generate", "moves") => "Only boards with this optimum [default: any]",
        ("generate", "unsolvable") => "This share of unsolvable boards [default: 0]",
        ("generate", "output") => "A file, or a folder for splits [default: stdout]",
        ("generate", "format") => "The format [default: by extension, else csv]",
        ("show", "board") => "A board; after -- if it starts with a dash",
        _ => return None,
    })
}

/// A command's examples, where Muster's own show its puzzles.
fn examples(command: &str) -> Option<&'static str> {
    Some(match command {
        "muster" => {
            "Examples:
  muster solve boards.csv -o results.csv
  muster generate -n 1000 --prompt --split train=0.9,test=0.1 -o corpus
  muster verify replies.jsonl -o graded.jsonl

Exit codes: 0 every row was answered; 1 some rows were invalid or failed verify; 2 the run failed."
        }
        "solve" => {
            "Examples:
  muster solve boards.csv -o results.csv
  muster solve boards/ --solution --resume -o results/"
        }
        "generate" => {
            "Examples:
  muster generate -n 1000 --seed 1 -o boards.csv
  muster generate -n 1000 --solution --prompt --split train=0.9,test=0.1 -o corpus"
        }
        "steps" => {
            "Examples:\n  muster steps boards.csv -o positions.csv\n  muster steps corpus/ -o policy/"
        }
        "show" => "Examples:\n  muster show BOARD\n  muster show BOARD --svg steps.svg",
        _ => return None,
    })
}
