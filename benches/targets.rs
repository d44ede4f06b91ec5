//! Runs `muster bench` on one and two threads and holds its figures to the project's targets:
//! `cargo bench --bench targets`. It fails if one is missed.

use std::process::{Command, ExitCode};

use serde_json::Value;

enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

/// Each target's name, the measured figure, and its bound.
fn targets(workload: &Value) -> Option<Vec<(&'static str, f64, Bound)>> {
    let figure = |name: &str| workload["sweep"][1]["figures"][name].as_f64();
    let seconds = |name: &str| workload[name]["median_seconds"].as_f64();
    let rate = |least| Some(("boards/s", figure("boards_per_second")?, Bound::AtLeast(least)));
    let floor = |most| Some(("x floor", figure("times_floor")?, Bound::AtMost(most)));
    let set_up = |most| Some(("ms for one board", 1e3 * seconds("set_up")?, Bound::AtMost(most)));
    let memory = || {
        Some(("MiB", workload["peak_memory_bytes"].as_f64()? / 1_048_576.0, Bound::AtMost(128.0)))
    };
    let solutions = || {
        Some((
            "boards/s with solutions",
            workload["rows"].as_f64()? / seconds("with_solutions")?,
            Bound::AtLeast(3e6),
        ))
    };
    let own = match workload["name"].as_str()? {
        "camelot-few" => vec![floor(1.5), solutions(), set_up(10.0), memory()],
        "camelot-mixed" => vec![floor(1.5), memory()],
        "camelot-large" => vec![rate(600e3), memory()],
        "admiral-near" => vec![floor(2.5), solutions(), set_up(100.0), memory()],
        "admiral-any (small)" => vec![rate(2e3)],
        "admiral-any (large)" => vec![rate(25e3)],
        _ => vec![rate(500e3)],
    };
    Some(
        own.into_iter()
            .flatten()
            .chain([("speed-up", figure("speed_up")?, Bound::AtLeast(1.8))])
            .collect(),
    )
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut bench = Command::new(env!("CARGO_BIN_EXE_muster"));
    let output = bench
        .args(["bench", "--threads", "1,2", "--json", "-"])
        .stderr(std::process::Stdio::inherit())
        .output()?;
    let report: Value = serde_json::from_slice(&output.stdout)?;
    let mut exit_code = ExitCode::SUCCESS;
    for workload in report["workloads"].as_array().ok_or("the report has no workloads")? {
        for (name, figure, bound) in targets(workload).ok_or("the report lacks a figure")? {
            let (is_met, wanted) = match bound {
                Bound::AtMost(most) => (figure <= most, format!("at most {most}")),
                Bound::AtLeast(least) => (figure >= least, format!("at least {least}")),
            };
            println!(
                "{:<7}{}: {figure:.2} {name}, {wanted}",
                if is_met { "met" } else { "MISSED" },
                workload["name"]
            );
            exit_code = if is_met { exit_code } else { ExitCode::FAILURE };
        }
    }
    Ok(exit_code)
}
