//! The command line: the commands, and the progress bar and summary that they share.

mod bench;
mod custom;
mod engine;
mod files;
mod help;
mod judge;
mod progress;
mod show;
mod summary;
mod tables;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::builder::RangedU64ValueParser;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::runtime::options::BriefHelp;
use crate::{Context, Error, ErrorKind, Puzzle, Result};
use engine::{Engine, Finish};

/// The exit code of a command that could not run or finish.
const FAILED: u8 = 2;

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
#[command(name = "muster", version, after_help = EXAMPLES, max_term_width = help::WIDTH)]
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
    Generate(files::GenerateArguments),
    Verify(files::VerifyArguments),
    Steps(files::StepsArguments),
    Show(show::Arguments),
    #[command(subcommand)]
    Tables(tables::Command),
    Bench(bench::Arguments),
    /// Print a shell's completion script
    #[command(after_help = "Example:
  muster completions bash > ~/.local/share/bash-completion/completions/muster")]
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

/// Runs the `muster` program with these arguments, the first of which is its name, and returns
/// its exit code.
///
/// Unlike the rest of the library, it takes over the process: it prints, handles signals, and may
/// end the process when one arrives.
pub fn run_command_line(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let words = Vec::from_iter(arguments);
    run_program(&words, Arguments::command(), None, Box::new(|context| Ok(context.clone())))
}

/// Runs a program with the commands `solve`, `verify`, `steps`, `generate` and `show` for a puzzle
/// of your own, on the arguments of this process. Return its exit code from `main`.
///
/// `make` is called once, when the arguments are found to be right and there is work to do. Its
/// context has the threads that the user asked for. Like
/// [`run_command_line`], this takes over the process.
pub fn run_puzzle<P: Puzzle>(make: impl FnOnce(&Context) -> Result<P>) -> ExitCode {
    let words = Vec::from_iter(std::env::args_os());
    let name = words.first().and_then(|path| Path::new(path).file_stem()?.to_str());
    let name = name.unwrap_or(P::NAME);
    let add_puzzle = |context: &Context| {
        let mut context = context.with_puzzle(make(context)?)?;
        context.program = name.into();
        Ok(context)
    };
    let parser = custom::with_defaults(Arguments::command(), P::NAME);
    let interface = custom::interface(&parser, name, P::NAME);
    run_program(&words, interface, Some(parser), Box::new(add_puzzle)).into()
}

/// Makes the context that a command works with, from one that has its threads.
type Prepare<'a> = Box<dyn FnOnce(&Context) -> Result<Context> + 'a>;

/// `interface` is what the user sees and may type. If it lacks the flags of some fields, as that of
/// a custom puzzle does, `parser` has them all.
fn run_program(
    words: &[OsString],
    interface: clap::Command,
    parser: Option<clap::Command>,
    prepare: Prepare<'_>,
) -> u8 {
    let parse = || {
        let judged = help::matches(&interface, words)?;
        let matches = parser.map_or(Ok(judged), |parser| parser.try_get_matches_from(words))?;
        Arguments::from_arg_matches(&matches)
    };
    let arguments = match parse() {
        Ok(arguments) => arguments,
        Err(message) => {
            let _ = message.print();
            return if message.use_stderr() { FAILED } else { 0 };
        }
    };
    let mut engine = match Engine::start(arguments.threads.iter().copied().max(), arguments.quiet) {
        Ok(engine) => engine,
        Err(error) => return report(&error),
    };
    let finish = run(&mut engine, arguments, interface, prepare);
    #[cfg(unix)]
    engine.die_if_signalled();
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

fn run(
    engine: &mut Engine,
    Arguments { command, threads, .. }: Arguments,
    interface: clap::Command,
    prepare: Prepare<'_>,
) -> Result<Finish> {
    if threads.len() > 1 && !matches!(command, Command::Bench(_)) {
        return Err(Error::options("--threads takes one number"));
    }
    if !matches!(command, Command::Completions { .. } | Command::Man(_)) {
        engine.context = engine.watch(|| prepare(&engine.context))?;
    }
    match command {
        Command::Solve(arguments) => files::solve(engine, arguments),
        Command::Judge(arguments) => judge::run(engine, &arguments),
        Command::Generate(arguments) => files::generate(engine, arguments),
        Command::Verify(arguments) => files::verify(engine, arguments),
        Command::Steps(arguments) => files::steps(engine, arguments),
        Command::Show(arguments) => show::run(engine, &arguments),
        Command::Tables(command) => tables::run(engine, &command),
        Command::Bench(arguments) => bench::run(engine, &arguments, &threads),
        Command::Completions { shell, .. } => engine.print(help::completions(shell, interface)),
        Command::Man(_) => {
            let page = help::manual_page(interface);
            engine.print(page.map_err(|error| Error::io("cannot write the manual", error))?)
        }
    }
}

fn report(error: &Error) -> u8 {
    let label = console::style("error:").for_stderr().red().bold();
    let _ = writeln!(io::stderr(), "{label} {}", progress::spell(error.message()));
    FAILED
}
