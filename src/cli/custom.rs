//! The command line of a user's puzzle: Muster's own, without what belongs to its puzzles.

use clap::builder::{PossibleValuesParser, Resettable, TypedValueParser};
use clap::{Arg, Command};

use super::files::any_format;
use crate::{PuzzleName, UnsolvableKind};

const GENERATE_ABOUT: &str = "Make random boards with their optima: a table, or splits";

/// Muster's commands, with defaults and values for this puzzle.
pub fn with_defaults(muster: Command, puzzle: &'static str) -> Command {
    let only = |value: &'static str| PossibleValuesParser::new([value]);
    let adapt = |argument: Arg| match argument.get_id().as_str() {
        // A manifest's command names the puzzle, so that stays allowed.
        "puzzle" => {
            let parser = only(puzzle).map(move |_| PuzzleName::Custom(puzzle));
            argument.value_parser(parser).required(false).default_value(puzzle).hide(true)
        }
        "unsolvable_kind" => {
            let parser = only("random").map(|_| UnsolvableKind::Random);
            argument.value_parser(parser).default_value("random").hide(true)
        }
        "format" => argument.value_parser(any_format(&[])),
        _ => argument,
    };
    // `mut_subcommand` would move it to the end.
    muster.mut_subcommands(|command| match command.get_name() {
        "generate" => command.mut_args(adapt),
        _ => command,
    })
}

/// What the user of the program called `name` sees of those commands, and may type.
pub fn interface(muster: &Command, name: &str, puzzle: &str) -> Command {
    let is_shared =
        |command: &&Command| !matches!(command.get_name(), "judge" | "tables" | "bench");
    let commands = muster.get_subcommands().filter(is_shared).map(|command| copy(command, name));
    copy(muster, name)
        .name(name.to_string())
        .version(concat!("(Muster ", env!("CARGO_PKG_VERSION"), ")"))
        .about(format!("Solve files of boards of the puzzle {puzzle} optimally, in parallel"))
        .max_term_width(super::help::WIDTH)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(commands)
}

/// Clap cannot take an argument out of a command, and completes and suggests a hidden one.
fn copy(command: &Command, program: &str) -> Command {
    let name = command.get_name();
    let reworded = |argument: &Arg| {
        let Some(line) = help(name, argument.get_id().as_str()) else { return argument.clone() };
        argument.clone().help(line).long_help(argument.get_long_help().map(|_| line))
    };
    let (about, long_about) = match name {
        "generate" => (Some(GENERATE_ABOUT.into()), None),
        _ => (command.get_about().cloned(), command.get_long_about().cloned()),
    };
    let own_examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    Command::new(name.to_string())
        .about(Resettable::from(about))
        .long_about(Resettable::from(long_about))
        .args(command.get_arguments().filter(|flag| !is_for_built_in_puzzles(flag)).map(reworded))
        .after_help(examples(name).unwrap_or(&own_examples).replace("muster", program))
}

fn is_for_built_in_puzzles(flag: &Arg) -> bool {
    let of_boards = ["puzzle", "size", "size-column", "knights", "tables"];
    let of_contests = ["edge-cases", "no-edge-cases", "judge", "case"];
    flag.get_long().is_some_and(|long| of_boards.contains(&long) || of_contests.contains(&long))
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
