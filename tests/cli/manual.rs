//! Runs the manual's commands, so that they cannot go stale.
//!
//! In a page, the `sh` and `console` blocks run in order in one folder, and a `console` block must
//! print what it shows. Commands that take minutes or other programs are in `bash` blocks.

use std::path::Path;

use crate::workdir::*;

fn run_page(page: &Path) -> usize {
    let folder = Workdir::new();
    folder.shell(&format!("cp -R '{}/data' data", env!("CARGO_MANIFEST_DIR"))).ok();
    let text = std::fs::read_to_string(page).unwrap().replace("cargo run --release --", "muster");
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    // The tests need only Rust. `.ci/run` installs jq, so its examples always run there.
    let has_jq = folder.shell("command -v jq").code == Some(0);
    let blocks = blocks.filter(|(_, block)| has_jq || !block.contains("jq "));
    let ran = blocks.filter(|(language, _)| ["sh", "console"].contains(language)).map(
        |(language, block)| {
            if language == "sh" {
                folder
                    .shell(
                        &block
                            .lines()
                            .filter(|line| !line.starts_with("cargo "))
                            .collect::<Vec<_>>()
                            .join("\n"),
                    )
                    .ok();
            }
            for example in format!("\n{block}").split("\n$ ").skip(1) {
                let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
                let run = folder.shell(&format!("({command}) 2>&1"));
                let timeless = |text: &str| {
                    text.trim_end()
                        .lines()
                        .filter(|line| !line.contains("boards/s"))
                        .collect::<Vec<_>>()
                        .join("\n")
                };
                assert_eq!(timeless(&run.stdout), timeless(shown), "{command}");
            }
        },
    );
    ran.count()
}

#[test]
fn the_readme_and_the_docs_run_as_written() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert!(run_page(&root.join("README.md")) >= 2);
    let pages = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    assert!(
        pages
            .filter(|page| page.extension().is_some_and(|extension| extension == "md"))
            .map(|page| run_page(&page))
            .sum::<usize>()
            >= 8
    );
}

#[test]
fn every_help_has_an_example_and_each_short_one_fits_a_screen() {
    let page = run("man").ok().stdout;
    let commands = [
        "solve",
        "judge",
        "generate",
        "verify",
        "steps",
        "show",
        "tables",
        "bench",
        "completions",
        "man",
    ];
    for command in commands.map(String::from).into_iter().chain(
        ["build", "list", "check", "remove", "layers"].map(|action| format!("tables {action}")),
    ) {
        assert!(
            run(&format!("{command} --help")).ok().stdout.contains(&format!("  muster {command}")),
            "{command}"
        );
        assert!(page.contains(&format!(".SH \"MUSTER {}\"", command.to_uppercase())), "{command}");
    }
    for command in commands.into_iter().chain(["", "tables build"]) {
        let help = Workdir::new().shell(&format!("COLUMNS=80 muster {command} -h")).ok().stdout;
        assert!(help.lines().count() < 30 && help.lines().all(|line| line.len() <= 80), "{help}");
        let (_, example) = help.split_once("Example").expect("an example");
        assert!(example.contains(&format!(" muster {command}")), "{help}");
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&format!("completions {shell}")).ok().stdout.contains("escape-formulas"));
    }
}
