//! Holds the program to the project's targets for speed and memory, on two threads.
//!
//! ```text
//! cargo bench --bench targets                 every target, in a few minutes
//! cargo bench --bench targets -- peak ms      those whose name has one of these words
//! cargo bench --bench targets -- --list       only their names
//! cargo bench --bench targets -- --smoke      on a thousandth of the rows, to see that they run
//! ```
//!
//! It fails unless every chosen target is measured and met. Some need more than this program:
//!
//! - `MUSTER_BASELINE` is the path of version 0.2 (commit 5b932b8), to compare with.
//! - `MUSTER_PYTHON` is the path of a Python that has Polars and pyarrow.
//! - `MUSTER_SLOW_IO` is a program that runs its arguments with slowed file reads and writes.
//! - `MUSTER_CACHE_DIR` is the folder of Admiral's tables. No tier is built here.

mod admiral;
mod baseline;
mod corpora;
mod custom;
mod dialects;
mod folders;
mod grading;
mod lab;
mod measures;
mod parquet;
mod rates;

use std::process::ExitCode;

use anyhow::Result;

use lab::{Lab, Unavailable};
use measures::Figure;

/// "No slower" leaves this much for noise.
const NO_SLOWER: Bound = Bound::AtLeast(0.95);

#[derive(Clone, Copy)]
enum Bound {
    AtMost(f64),
    AtLeast(f64),
    /// The figure is only reported.
    None,
}

type Measure = Box<dyn Fn(&Lab) -> Result<Figure>>;

#[derive(Default)]
struct Targets(Vec<(String, Bound, Measure)>);

impl Targets {
    fn add(
        &mut self,
        name: impl Into<String>,
        bound: Bound,
        measure: impl Fn(&Lab) -> Result<Figure> + 'static,
    ) {
        self.0.push((name.into(), bound, Box::new(measure)));
    }
}

/// In a command, `@NAME` is an input that [`Lab`] makes, and `#N` a number of rows.
fn targets() -> Targets {
    let mut targets = Targets::default();
    targets.add("x floor: camelot-few", Bound::None, measures::times_floor);
    add_rate_targets(&mut targets);
    add_data_set_targets(&mut targets);
    add_baseline_targets(&mut targets);
    parquet::add_targets(&mut targets);
    add_grading_targets(&mut targets);
    dialects::add_targets(&mut targets);
    admiral::add_targets(&mut targets);
    corpora::add_targets(&mut targets);
    custom::add_targets(&mut targets);
    rates::add_targets(&mut targets);
    targets
}

fn add_rate_targets(targets: &mut Targets) {
    for name in ["camelot-few", "admiral-near"] {
        targets.add(format!("M boards/s: {name} --best-moves"), Bound::AtLeast(2.0), move |lab| {
            measures::best_moves_rate(lab, name)
        });
    }
    targets.add(
        "MB/s: verify --extract, 2 KB replies",
        Bound::AtLeast(200.0),
        measures::extraction_rate,
    );
    for name in ["camelot-few", "camelot-large", "admiral-near"] {
        targets.add(format!("speed-up: {name}, no output"), Bound::AtLeast(1.8), move |lab| {
            measures::speed_up(lab, name)
        });
    }
    for (name, limit) in [("camelot-few", 10.0), ("admiral-near", 100.0)] {
        targets.add(format!("ms for one board: {name}"), Bound::AtMost(limit), move |lab| {
            measures::one_board(lab, name)
        });
    }
}

fn add_data_set_targets(targets: &mut Targets) {
    for command in ["solve", "judge poj1178"] {
        targets.add(
            format!("ms a line: {command} --line-buffered"),
            Bound::AtMost(1.0),
            move |lab| measures::line_latency(lab, command),
        );
    }
    for (name, mebibytes, command) in [
        ("camelot-few", 128.0, "solve @camelot-few.csv -o out.csv"),
        ("camelot-mixed", 128.0, "solve @camelot-mixed.csv -o out.csv"),
        ("camelot-large", 128.0, "solve @camelot-large.csv -o out.csv"),
        ("admiral-near", 128.0, "solve @admiral-near.csv -o out.csv"),
        (
            "ten times the rows, into parts",
            128.0,
            "solve @camelot-few.tenfold.csv --parts 16 -o out/",
        ),
        ("10,000 files into a folder", 128.0, "solve @camelot-few.files -o out/"),
        ("Parquet", 512.0, "solve @camelot-few.parquet -o out.parquet"),
        ("Parquet, ten times the rows", 512.0, "solve @camelot-few.tenfold.parquet -o out.parquet"),
    ] {
        targets.add(format!("peak MiB: {name}"), Bound::AtMost(mebibytes), move |lab| {
            measures::peak_memory(lab, command)
        });
    }
    targets.add("seconds: one new input in a folder of 10,000", Bound::AtMost(1.0), folders::rerun);
    targets.add("serial %: camelot-few into parts", Bound::AtMost(3.0), measures::serial_share);
    targets.add("slow I/O: speed-up of 16 parts", Bound::AtLeast(12.0), measures::slow_io_speed_up);
}

fn add_baseline_targets(targets: &mut Targets) {
    for name in ["camelot-few", "camelot-mixed", "camelot-large", "admiral-near", "camelot-sizes"] {
        targets.add(format!("x baseline: {name}"), NO_SLOWER, move |lab| {
            baseline::solving_speed(lab, &format!("@{name}.csv"))
        });
    }
    for (tier, flags) in [
        ("small", ""),
        ("small", " --solution"),
        ("large", ""),
        ("complete", ""),
        ("complete", " --solution"),
    ] {
        targets.add(format!("x baseline: admiral-any, {tier}{flags}"), NO_SLOWER, move |lab| {
            baseline::searching_speed(lab, tier, flags)
        });
    }
    for input in ["camelot-few.files", "camelot-few.csv"] {
        targets.add(format!("x baseline: {input} into a new folder"), NO_SLOWER, move |lab| {
            baseline::speed(lab, &format!("solve @{input} -o out/"))
        });
    }
}

fn add_grading_targets(targets: &mut Targets) {
    for (name, shape) in grading::SHAPES {
        // The closed rules may take a quarter longer than the lists of version 0.2.
        targets.add(format!("x baseline: grading, {name}"), Bound::AtLeast(0.8), move |lab| {
            grading::speed(lab, shape)
        });
    }
    targets.add(
        "grading: x memory, ten times the rows",
        Bound::AtMost(1.2),
        grading::memory_growth,
    );
}

fn main() -> Result<ExitCode> {
    if let Some(code) = custom::run_as_example() {
        return Ok(code);
    }
    let (flags, filters): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with("--"));
    let has_flag = |flag: &str| flags.iter().any(|given| given == flag);
    let Targets(mut targets) = targets();
    targets.retain(|(name, ..)| {
        let is_named = |filter: &String| name.to_lowercase().contains(&filter.to_lowercase());
        filters.is_empty() || filters.iter().any(is_named)
    });
    anyhow::ensure!(!targets.is_empty(), "no target has such a name; --list shows them");
    // `cargo test --all-targets` runs this too, but without --bench.
    if has_flag("--list") || !(has_flag("--bench") || has_flag("--smoke")) {
        targets.iter().for_each(|(name, ..)| println!("{name}"));
        return Ok(ExitCode::SUCCESS);
    }

    let is_smoke_test = has_flag("--smoke");
    let lab = Lab::new(if is_smoke_test { 1000 } else { 1 })?;
    let (mut met, mut failed) = (0, 0);
    println!("{:<47} {:>8} {:>8}  result", "target", "figure", "bound");
    for (name, bound, measure) in &targets {
        let measured = measure(&lab);
        anyhow::ensure!(!lab.is_interrupted(), "interrupted");
        let (figure, result) = match measured {
            Ok(Figure { value, basis }) => {
                met += usize::from(bound.admits(value));
                let verdict = if bound.admits(value) { "met" } else { "MISSED" };
                (format!("{value:.2}"), format!("{verdict} ({basis})"))
            }
            Err(error) if error.is::<Unavailable>() => {
                ("-".into(), format!("NOT MEASURED: {error}"))
            }
            Err(error) => {
                failed += 1;
                ("-".into(), format!("FAILED: {error:#}"))
            }
        };
        println!("{name:<47} {figure:>8} {:>8}  {result}", bound.to_string());
    }
    if is_smoke_test {
        println!("This was a smoke test, so the figures mean nothing. {failed} failed to run.");
        return Ok(ExitCode::from(u8::from(failed > 0)));
    }
    println!("{met} of {} targets were met.", targets.len());
    Ok(ExitCode::from(u8::from(met < targets.len())))
}

impl Bound {
    /// A figure that is not a finite number meets no bound.
    fn admits(self, value: f64) -> bool {
        value.is_finite()
            && match self {
                Self::AtMost(most) => value <= most,
                Self::AtLeast(least) => value >= least,
                Self::None => true,
            }
    }
}

impl std::fmt::Display for Bound {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::AtMost(most) => write!(f, "<= {most}"),
            Self::AtLeast(least) => write!(f, ">= {least}"),
            Self::None => write!(f, "-"),
        }
    }
}
