//! A user's puzzle: `examples/eight_puzzle.rs`, which this program becomes when it is asked to.

use std::process::ExitCode;

use anyhow::Result;

use crate::lab::Lab;
use crate::measures::Figure;
use crate::{Bound, Targets};

#[path = "../../examples/eight_puzzle.rs"]
#[allow(dead_code, reason = "its `main` is private")]
mod example;

const AS_EXAMPLE: &str = "MUSTER_BENCH_AS_EXAMPLE";
const ROWS: u64 = 10_000_000;

pub fn add_targets(targets: &mut Targets) {
    targets.add("M boards/s: eight_puzzle, CSV to CSV", Bound::AtLeast(5.0), rate);
}

/// Runs the example, if this process was started for that.
pub fn run_as_example() -> Option<ExitCode> {
    std::env::var_os(AS_EXAMPLE).map(|_| muster::run_puzzle(example::Eight::new))
}

/// The time includes building the table, and the checks.
fn rate(lab: &Lab) -> Result<Figure> {
    let example = |line: &str| {
        let mut command = lab.command(std::env::current_exe()?, line)?;
        command.env(AS_EXAMPLE, "1");
        anyhow::Ok(command)
    };
    lab.time(&mut example(&format!("generate -n #{ROWS} --no-labels --seed 1 -o out.csv"))?)?;
    let boards = lab.input_path("eight.csv");
    std::fs::create_dir_all(lab.input_path(""))?;
    std::fs::rename(lab.output("out.csv"), &boards)?;
    let [seconds] = lab.race([example("solve @eight.csv -o out.csv")?])?;
    std::fs::remove_file(boards)?;
    let millions = lab.scaled(ROWS) as f64 / 1e6;
    let basis = format!("{millions:.0}M in {:.0} ms", 1e3 * seconds);
    Ok(Figure { value: millions / seconds, basis })
}
