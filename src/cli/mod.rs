//! The command line: one file for each command, and the progress bar and summary that they share.

mod bench;
mod custom;
mod engine;
mod files;
mod generate;
mod help;
mod judge;
mod progress;
mod show;
#[cfg(unix)]
mod signals;
mod summary;
mod tables;
mod verify;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::runtime::options::BriefHelp;
use crate::storage::Output;
use crate::{Context, Error, ErrorKind, Result};
use custom::CustomProgram;
pub use custom::run_puzzle;
use engine::Engine;

const HELP_WIDTH: usize = 110;

const EXAMPLES: &str = "\
Examples:
  muster solve boards.csv -o results.csv
  muster generate admiral -n 1000 --seed 1 --solution -o corpus.csv
  muster show D4A3A8H1H8

Exit codes: 0 every row was answered; 1 some rows were invalid or failed verify; 2 the run failed.
Environment: MUSTER_CACHE_DIR moves the table cache. MUSTER_KERNEL forces a kernel: avx512, avx2
or portable on x86, and neon on Arm.";

/// Solve files of Camelot and Admiral puzzle boards optimally, in parallel.
#[derive(Parser)]
#[command(name = "muster", version, after_help = EXAMPLES, max_term_width = HELP_WIDTH)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Worker threads; `bench` takes a list such as 1,2,4 [default: the cores available]
    #[arg(long, global = true, value_name = "N", value_delimiter = ',', help_heading = "General")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    #[arg(brief = "Worker threads [default: all cores]")]
    threads: Vec<usize>,

    /// Report only invalid rows and errors
    #[arg(short, long, global = true, help_heading = "General")]
    #[arg(brief = "Report only invalid rows and errors")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Solve(files::SolveArguments),
    Judge(judge::Arguments),
    Generate(generate::Arguments),
    Verify(verify::Arguments),
    Steps(files::StepsArguments),
    Show(show::Arguments),
    #[command(subcommand)]
    Tables(tables::Command),
    Bench(bench::Arguments),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  muster completions bash > ~/.local/share/bash-completion/completions/muster"
    )]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
        #[command(flatten)]
        unused: help::UnusedFlags,
    },
    /// Print the manual page
    #[command(after_help = "Example:\n  muster man | man -l -")]
    Man(help::UnusedFlags),
}

/// How a command that ran to its end turned out, with its exit code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finish {
    Clean = 0,
    /// Some rows were invalid or wrong.
    WithFaults = 1,
}

/// The exit code of a command that could not run or finish.
const FAILED: u8 = 2;

impl Finish {
    fn clean_if(clean: bool) -> Self {
        if clean { Self::Clean } else { Self::WithFaults }
    }
}

/// Runs the `muster` program with these arguments, the first of which is its name, and returns
/// its exit code.
///
/// Unlike the rest of the library, it takes over the process: it prints, handles signals, and may
/// end the process when one arrives.
pub fn run_command_line(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    run_program(&Vec::from_iter(arguments), None, Box::new(|context| Ok(context.clone())))
}

/// Makes the context that a command works with, from one that has its threads.
type Prepare<'a> = Box<dyn FnOnce(&Context) -> Result<Context> + 'a>;

fn run_program(words: &[OsString], custom: Option<&CustomProgram>, prepare: Prepare<'_>) -> u8 {
    let Arguments { command, threads, quiet } = match parse(words, custom) {
        Ok(arguments) => arguments,
        Err(message) => {
            let message = brief_help(&message, words, custom).unwrap_or(message);
            let _ = message.print();
            return if message.use_stderr() { FAILED } else { 0 };
        }
    };
    crate::platform::memory::keep_freed_memory();
    let mut engine = match Engine::start(threads.iter().copied().max(), quiet) {
        Ok(engine) => engine,
        Err(error) => return report(&error),
    };
    let finish = match command {
        _ if threads.len() > 1 && !matches!(command, Command::Bench(_)) => {
            Err(Error::options("--threads takes one number"))
        }
        Command::Completions { shell, .. } => {
            print(&engine, &help::completions(shell, help::full(interface(custom))))
        }
        Command::Man(_) => help::manual_page(help::full(interface(custom)))
            .map_err(|error| Error::io("cannot write the manual", error))
            .and_then(|page| print(&engine, &page)),
        _ => engine.watch(|| prepare(&engine.context)).and_then(|context| {
            engine.context = context;
            run(&engine, command, threads)
        }),
    };
    #[cfg(unix)]
    engine.signals.die_if_signalled();
    match finish {
        Ok(finish) => finish as u8,
        // The reader of the main output has had enough, as `head` has.
        Err(error) if error.kind() == ErrorKind::ClosedPipe => 0,
        Err(error) => {
            let code = report(&error);
            engine.progress.mention_resume();
            code
        }
    }
}

/// The commands that the user sees: all of `muster`, or those for a custom puzzle.
fn interface(custom: Option<&CustomProgram>) -> clap::Command {
    match custom {
        Some(custom) => custom.interface(&custom.with_defaults(Arguments::command())),
        None => Arguments::command(),
    }
}

fn parse(words: &[OsString], custom: Option<&CustomProgram>) -> Result<Arguments, clap::Error> {
    let mut matches = help::full(interface(custom)).try_get_matches_from(words)?;
    // That interface has judged the words. It lacks the flags of some fields, which Muster's has.
    if let Some(custom) = custom {
        matches = custom.with_defaults(Arguments::command()).try_get_matches_from(words)?;
    }
    Arguments::from_arg_matches(&matches)
}

/// The brief help in place of clap's own, after `-h` or no command at all.
fn brief_help(
    message: &clap::Error,
    words: &[OsString],
    custom: Option<&CustomProgram>,
) -> Option<clap::Error> {
    use clap::error::ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand};
    let is_wanted = message.kind() == DisplayHelpOnMissingArgumentOrSubcommand
        || (message.kind() == DisplayHelp && words.iter().any(|word| word == "-h"));
    is_wanted.then(|| help::brief(interface(custom)).try_get_matches_from(words).err())?
}

fn report(error: &Error) -> u8 {
    let label = console::style("error:").for_stderr().red().bold();
    let _ = writeln!(io::stderr(), "{label} {}", spell(error.message()));
    FAILED
}

fn run(engine: &Engine, command: Command, threads: Vec<usize>) -> Result<Finish> {
    match command {
        Command::Solve(arguments) => files::solve(engine, &arguments),
        Command::Judge(arguments) => judge::run(engine, &arguments),
        Command::Generate(arguments) => generate::run(engine, &arguments),
        Command::Verify(arguments) => verify::run(engine, &arguments),
        Command::Steps(arguments) => files::steps(engine, &arguments),
        Command::Show(arguments) => show::run(engine, &arguments),
        Command::Tables(command) => tables::run(engine, &command),
        Command::Bench(arguments) => bench::run(engine, &arguments, threads),
        Command::Completions { .. } | Command::Man(_) => unreachable!("these need no puzzle"),
    }
}

/// The message, with the options in its cure spelled as flags.
fn spell(message: &crate::Message) -> String {
    message.render(|name, value| {
        let flag = match name {
            "rows" => "-n".into(),
            "output" => "-o".into(),
            _ => format!("--{}", name.replace('_', "-")),
        };
        value.map_or(flag.clone(), |value| format!("{flag} {value}"))
    })
}

/// Writes a command's whole result to standard output.
fn print(engine: &Engine, text: &[u8]) -> Result<Finish> {
    Output::create(&engine.context.runtime, None)?.into_main().save(text)?;
    Ok(Finish::Clean)
}

/// The path, unless it is missing or `-`, which both mean the standard stream.
fn file(path: &Option<PathBuf>) -> Option<&Path> {
    path.as_deref().filter(|path| *path != Path::new("-"))
}

/// Opens an output, if it was asked for, so that a bad path fails before the work.
fn optional_output(engine: &Engine, path: &Option<PathBuf>) -> Result<Option<Output>> {
    path.is_some().then(|| Output::create(&engine.context.runtime, file(path))).transpose()
}
