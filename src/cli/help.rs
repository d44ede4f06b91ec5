//! The help in its two lengths, the manual page, and the completions.

use std::ffi::OsString;
use std::io::{self, Write};

use clap::builder::Resettable;
use clap::error::ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand};
use clap::{Arg, ArgMatches, Command};

pub const WIDTH: usize = 110;

/// Parses the words. After `-h` or no command at all, the error is the brief help.
pub fn matches(program: &Command, words: &[OsString]) -> Result<ArgMatches, clap::Error> {
    full(program.clone()).try_get_matches_from(words).map_err(|message| {
        let is_brief = message.kind() == DisplayHelpOnMissingArgumentOrSubcommand
            || (message.kind() == DisplayHelp && words.iter().any(|word| word == "-h"));
        let brief_help = is_brief.then(|| brief(program.clone()).try_get_matches_from(words));
        brief_help.and_then(Result::err).unwrap_or(message)
    })
}

/// The program as `--help` shows it: every argument with its full text.
fn full(command: Command) -> Command {
    let in_full = |argument: Arg| {
        let text = argument.get_long_help().or(argument.get_help()).cloned();
        argument.help(Resettable::from(text)).long_help(None)
    };
    let about = command.get_long_about().or(command.get_about()).cloned();
    command.about(Resettable::from(about)).long_about(None).mut_args(in_full).mut_subcommands(full)
}

/// The program as `-h` shows it: one screen, with the arguments that have a `brief` line.
fn brief(program: Command) -> Command {
    let name = program.get_name().to_string();
    let program = shortened(program, &name).disable_help_subcommand(true);
    program.mut_subcommands(|command| {
        if !command.get_arguments().any(has_brief_line) {
            return command;
        }
        let name = format!("{name} {}", command.get_name());
        shortened(command, &name)
    })
}

fn has_brief_line(argument: &Arg) -> bool {
    argument.get_long_help().is_some()
}

fn shortened(command: Command, name: &str) -> Command {
    // The text after a command's options starts with a heading, then its most typical example.
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let first = examples.lines().nth(1).unwrap_or_default();
    let command = command.after_help(format!("Example:\n{first}\n\n`{name} --help` has more."));
    command.mut_args(|argument| {
        if !has_brief_line(&argument) {
            return argument.hide_short_help(true);
        }
        let order = match argument.get_id().as_str() {
            "output" => 0,
            _ if argument.is_global_set() => 100 + argument.get_display_order(),
            _ => 1 + argument.get_display_order(),
        };
        let has_value = argument.get_action().takes_values();
        let argument = argument.hide_possible_values(has_value).hide_default_value(has_value);
        argument.help_heading(None).display_order(order)
    })
}

/// These commands take the general flags like any other, but have no use for them.
#[derive(clap::Args)]
pub struct UnusedFlags {
    #[arg(long, hide = true, value_delimiter = ',')]
    threads: Vec<usize>,

    #[arg(short, long, hide = true)]
    quiet: bool,
}

pub fn completions(shell: clap_complete::Shell, program: Command) -> Vec<u8> {
    let (name, mut script) = (program.get_name().to_string(), Vec::new());
    clap_complete::generate(shell, &mut full(program), name, &mut script);
    script
}

/// One page that has every command's options.
pub fn manual_page(program: Command) -> io::Result<Vec<u8>> {
    let (mut program, mut page) = (full(program).disable_help_subcommand(true), Vec::new());
    program.build();
    let man = clap_mangen::Man::new(program.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    man.render_extra_section(&mut page)?;
    page = String::from_utf8_lossy(&page).replace(".SH EXTRA", ".SH USE").into();
    append_subcommands(&program, &mut page)?;
    Ok(page)
}

fn append_subcommands(parent: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands() {
        let (man, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        man.render_description_section(&mut text)?;
        man.render_synopsis_section(&mut text)?;
        man.render_options_section(&mut text)?;
        man.render_extra_section(&mut text)?;
        writeln!(page, ".SH \"{}\"", command.get_bin_name().unwrap_or_default().to_uppercase())?;
        // What would be a page's sections become the subsections of this command.
        let text = String::from_utf8_lossy(&text)
            .replace(".SH EXTRA", ".PP")
            .replace(".SH DESCRIPTION\n", "");
        page.extend(text.replace(".SH", ".SS").bytes());
        append_subcommands(command, page)?;
    }
    Ok(())
}
