//! The command line: one file for each command, and the progress bar and summary that they share.

mod bench;
mod engine;
mod generate;
mod judge;
mod labelling;
mod progress;
mod show;
mod signals;
mod solve;
mod summary;
mod tables;
mod verify;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use clap::{CommandFactory, Parser, Subcommand};

use crate::batch::{Monitor, Output};
use engine::Engine;

const EXAMPLES: &str = "\
Examples:
  muster solve boards.csv -o results.csv
  muster generate admiral -n 1000 --seed 1 --solution -o corpus.csv
  muster show D4A3A8H1H8

Exit codes: 0 every row was answered; 1 some rows were invalid or failed verify; 2 the run failed.
Environment: MUSTER_CACHE_DIR moves the table cache. MUSTER_KERNEL=portable|avx2|avx512 forces a kernel.";

/// Solve files of Camelot and Admiral puzzle boards optimally, in parallel.
#[derive(Parser)]
#[command(name = "muster", version, after_help = EXAMPLES, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Worker threads; `bench` takes a list such as 1,2,4 [default: the cores available]
    #[arg(long, global = true, value_name = "N", value_delimiter = ',', help_heading = "General")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    threads: Vec<usize>,

    /// Report only invalid rows and errors
    #[arg(short, long, global = true, help_heading = "General")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Solve(solve::Arguments),
    Judge(judge::Arguments),
    Generate(generate::Arguments),
    Verify(verify::Arguments),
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
    },
    /// Print the manual page
    #[command(after_help = "Example:\n  muster man | man -l -")]
    Man,
}

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finish {
    Clean,
    /// Some rows were invalid or wrong.
    WithFaults,
}

impl Finish {
    fn clean_if(clean: bool) -> Self {
        if clean { Self::Clean } else { Self::WithFaults }
    }
}

/// Runs the `muster` program.
pub fn main() -> ExitCode {
    let is_closed_pipe = |error: &anyhow::Error| {
        error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    match run(Arguments::parse()) {
        Ok(Finish::Clean) => ExitCode::SUCCESS,
        Ok(Finish::WithFaults) => ExitCode::from(1),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(
                io::stderr(),
                "{} {}",
                console::style("error:").for_stderr().red().bold(),
                describe(&error)
            );
            signals::mention_resume();
            ExitCode::from(2)
        }
    }
}

fn run(Arguments { command, threads, quiet }: Arguments) -> Result<Finish> {
    anyhow::ensure!(
        threads.len() < 2 || matches!(command, Command::Bench(_)),
        "--threads takes one number; only `bench` takes a list"
    );
    let engine = &Engine::start(threads.iter().copied().max(), quiet)?;
    signals::watch(&engine.context);
    crate::platform::mapping::survive_bus_errors();
    match command {
        Command::Solve(arguments) => solve::run(engine, &arguments),
        Command::Judge(arguments) => judge::run(engine, &arguments),
        Command::Generate(arguments) => generate::run(engine, &arguments),
        Command::Verify(arguments) => verify::run(engine, &arguments),
        Command::Show(arguments) => show::run(engine, &arguments),
        Command::Tables(command) => tables::run(engine, &command),
        Command::Bench(arguments) => bench::run(engine, &arguments, threads),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "muster", &mut script);
            print(&script)
        }
        Command::Man => print(&manual_page()?),
    }
}

/// The error and its causes, with the options in a cure spelled as flags.
fn describe(error: &anyhow::Error) -> String {
    let cause =
        |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref::<crate::Error>() {
            Some(error) => spell(error.message()),
            None => cause.to_string(),
        };
    error.chain().map(cause).collect::<Vec<_>>().join(": ")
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

/// One page that has every command's options.
fn manual_page() -> Result<Vec<u8>> {
    fn append(command: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
        for command in command.get_subcommands() {
            let (man, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
            man.render_description_section(&mut text)?;
            man.render_synopsis_section(&mut text)?;
            man.render_options_section(&mut text)?;
            man.render_extra_section(&mut text)?;
            writeln!(
                page,
                ".SH \"{}\"",
                command.get_bin_name().unwrap_or_default().to_uppercase()
            )?;
            page.extend(
                String::from_utf8_lossy(&text)
                    .replace(".SH EXTRA", ".PP")
                    .replace(".SH DESCRIPTION\n", "")
                    .replace(".SH", ".SS")
                    .bytes(),
            );
            append(command, page)?;
        }
        Ok(())
    }
    let (mut command, mut page) = (Arguments::command().disable_help_subcommand(true), Vec::new());
    command.build();
    let man = clap_mangen::Man::new(command.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    man.render_extra_section(&mut page)?;
    page = String::from_utf8_lossy(&page).replace(".SH EXTRA", ".SH USE").into();
    append(&command, &mut page)?;
    Ok(page)
}

fn print(text: &[u8]) -> Result<Finish> {
    Output::create(None)?.save(text).map(|()| Finish::Clean)
}

/// The path, unless it is missing or `-`, which both mean the standard stream.
fn file(path: &Option<PathBuf>) -> Option<&Path> {
    path.as_deref().filter(|path| *path != Path::new("-"))
}

/// Says so if the output's name promises a format that Muster does not write.
fn check_extension(engine: &Engine, output: Option<&Path>, has_format: bool) {
    let extension =
        output.and_then(Path::extension).unwrap_or_default().to_string_lossy().to_lowercase();
    if !has_format
        && ["json", "parquet", "xlsx", "xls", "xz", "bz2", "zip"].contains(&&extension[..])
    {
        engine.progress.note(&format!("the output is plain CSV, despite .{extension}; Muster writes .csv, .tsv and .jsonl, with .gz or .zst"));
    }
}

/// Opens an extra output, if it was asked for, so that a bad path fails before the work.
fn extra_output(path: &Option<PathBuf>) -> Result<Option<Output>> {
    path.is_some().then(|| Output::create(file(path))).transpose()
}
