//! `muster man` and `muster completions`.

use std::io::{self, Write};

use clap::Command;

/// These commands take the general flags like any other, but have no use for them.
#[derive(clap::Args)]
pub struct UnusedFlags {
    #[arg(long, hide = true, value_delimiter = ',')]
    threads: Vec<usize>,

    #[arg(short, long, hide = true)]
    quiet: bool,
}

pub fn completions(shell: clap_complete::Shell, mut program: Command) -> Vec<u8> {
    let (name, mut script) = (program.get_name().to_string(), Vec::new());
    clap_complete::generate(shell, &mut program, name, &mut script);
    script
}

/// One page that has every command's options.
pub fn page(program: Command) -> io::Result<Vec<u8>> {
    let (mut program, mut page) = (program.disable_help_subcommand(true), Vec::new());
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
