//! What `-h` prints: one screen with the flags that most people need. `--help` has them all.

use clap::{Arg, Command};

/// A command's one-line purpose, and its usual arguments with a line for each.
struct Brief {
    command: &'static str,
    purpose: &'static str,
    /// Each has its field's name.
    arguments: &'static [(&'static str, &'static str)],
}

const INPUTS: (&str, &str) =
    ("inputs", "Files or folders: CSV, TSV, JSONL, Parquet [default: stdin]");
const OUTPUT: (&str, &str) = ("output", "A file, or FOLDER/ for a result of each input");
const COLUMN: (&str, &str) = ("column", "The column of boards, if it is not found");
const SIZE: (&str, &str) = ("size", "The size of Camelot boards [default: 8x8]");
const SOLUTION: (&str, &str) = ("solution", "Add one optimal sequence of moves");
const BEST_MOVES: (&str, &str) = ("best_moves", "Add every optimal first move");
const RESUME: (&str, &str) = ("resume", "Go on after an interruption; skip finished files");

const GENERAL: &[(&str, &str)] = &[
    ("threads", "Worker threads [default: all cores]"),
    ("quiet", "Report only invalid rows and errors"),
];

const BRIEFS: &[Brief] = &[
    Brief {
        command: "solve",
        purpose: "Add the fewest moves and a status to every row of boards",
        arguments: &[
            INPUTS,
            OUTPUT,
            SOLUTION,
            BEST_MOVES,
            ("max_moves", "Give up on boards that need more moves"),
            COLUMN,
            SIZE,
            ("format", "csv, tsv, jsonl or parquet [default: by extension]"),
            ("rejects", "List the invalid rows here, with the reasons"),
            RESUME,
        ],
    },
    Brief {
        command: "generate",
        purpose: "Make random boards with their optima, or contest tests",
        arguments: &[
            ("puzzle", "camelot or admiral"),
            ("rows", "How many boards"),
            ("output", "A file, or a folder for splits and tests"),
            ("seed", "The same seed gives the same boards"),
            ("moves", "Only boards with this optimum"),
            ("knights", "Camelot: how many knights"),
            SIZE,
            SOLUTION,
            ("prompt", "Add a prompt for a language model"),
            ("split", "Make a corpus, such as train=0.9,test=0.1"),
            ("format", "csv, tsv, jsonl, parquet, or a judge's format"),
        ],
    },
    Brief {
        command: "verify",
        purpose: "Grade a model's replies, or check claimed solutions",
        arguments: &[
            INPUTS,
            OUTPUT,
            ("report", "Write the accuracy as .json, .md or .svg"),
            ("solution_column", "The column to grade, if it is not found"),
            ("labels", "Check solution, moves and status beside other columns"),
            ("reward", "binary (the default), ratio or progress"),
            ("analyze", "Add each answer's length and first mistake"),
            ("group_by", "Report each value of this column apart"),
            COLUMN,
        ],
    },
    Brief {
        command: "steps",
        purpose: "Write each position of every solution, with its best moves",
        arguments: &[
            INPUTS,
            OUTPUT,
            ("overlap", "In a corpus, keep positions that splits share"),
            ("max_moves", "Write no steps for boards that need more"),
            COLUMN,
            SIZE,
            RESUME,
        ],
    },
    Brief {
        command: "show",
        purpose: "Draw a board and its solution",
        arguments: &[
            ("board", "A board, or with --judge a test's file"),
            ("svg", "Draw it as an SVG file instead"),
            SIZE,
            ("judge", "Read a test of poj1178, usaco or hdu6171"),
        ],
    },
    Brief {
        command: "judge",
        purpose: "Answer a contest's input, or check its tests and solvers",
        arguments: &[
            ("judge", "poj1178, usaco or hdu6171"),
            ("input", "The judge's input [default: stdin]"),
            ("output", "Where the answers go [default: stdout]"),
            ("validate", "Only check that the input keeps the limits"),
            ("against", "Try this solver on each of the --tests"),
            ("tests", "A folder of .in files"),
        ],
    },
    Brief {
        command: "bench",
        purpose: "Measure how fast this machine solves boards",
        arguments: &[
            ("score", "Print only the two scores, in about ten seconds"),
            ("workload", "Run only this workload, such as camelot-few"),
            ("input", "Time this file instead of the workloads"),
            ("json", "Also write the report as JSON"),
            ("svg", "Also draw the speed-up against threads"),
            ("compare", "Compare two reports from --json"),
        ],
    },
];

/// The program with only what `-h` shows.
pub fn brief(program: Command) -> Command {
    with_only(GENERAL, program).mut_subcommands(|command| {
        match BRIEFS.iter().find(|brief| brief.command == command.get_name()) {
            Some(brief) => with_only(brief.arguments, command).about(brief.purpose),
            None => command,
        }
    })
}

/// The program with one example for each command that has a brief help.
pub fn with_examples_cut(program: Command) -> Command {
    let name = program.get_name().to_string();
    with_one_example(program, &name).disable_help_subcommand(true).mut_subcommands(|command| {
        if !BRIEFS.iter().any(|brief| brief.command == command.get_name()) {
            return command;
        }
        let name = format!("{name} {}", command.get_name());
        with_one_example(command, &name)
    })
}

fn with_only(arguments: &[(&'static str, &'static str)], command: Command) -> Command {
    let mut command = command.mut_args(|argument| argument.hide_short_help(true));
    for (order, &(name, line)) in arguments.iter().enumerate() {
        // `mut_arg` would move it to the end, and so change the order of the positional ones.
        assert!(command.get_arguments().any(|argument| argument.get_id() == name), "no {name}");
        let show = |argument: Arg| {
            let argument = argument.hide_possible_values(true).hide_default_value(true);
            let order = if argument.is_global_set() { 100 + order } else { order };
            argument.hide_short_help(false).help(line).help_heading(None).display_order(order)
        };
        command = command
            .mut_args(|argument| if argument.get_id() == name { show(argument) } else { argument });
    }
    command
}

/// The text after a command's options starts with a heading, then its most typical example.
fn with_one_example(command: Command, name: &str) -> Command {
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let first = examples.lines().nth(1).unwrap_or_default();
    command.after_help(format!("Example:\n{first}\n\n`{name} --help` has more."))
}
