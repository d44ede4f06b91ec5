//! The figures of `docs/performance.md` that have no bound: boards a second, in memory and on disk.

use std::fs;
use std::process::Command;

use anyhow::Result;
use muster::internals::{self, Workload};

use crate::lab::{Lab, MUSTER};
use crate::measures::{Figure, ROUNDS, millions_a_second};
use crate::{Bound, Targets, dialects};

/// A workload, and a job with as many boards as that has.
const JOBS: [(&str, &str); 15] = [
    ("camelot-few", "solve @camelot-few.csv -o out.csv"),
    ("camelot-mixed", "solve @camelot-mixed.csv -o out.csv"),
    ("admiral-near", "solve @admiral-near.csv -o out.csv"),
    ("camelot-large", "solve @camelot-large.csv -o out.csv"),
    ("camelot-sizes", "solve @camelot-sizes.csv -o out.csv"),
    ("camelot-few", "solve @camelot-few.jsonl -o out.jsonl"),
    ("camelot-few", "solve @camelot-few.parquet -o out.parquet"),
    ("camelot-few", "solve @camelot-few.csv --solution -o out.csv"),
    ("admiral-near", "solve @admiral-near.csv --solution -o out.csv"),
    ("camelot-few", "solve @camelot-few.csv --canonical -o out.csv"),
    ("camelot-few", "verify @camelot-few.solutions.csv -o out.csv"),
    ("admiral-near", "verify @admiral-near.solutions.csv -o out.csv"),
    ("camelot-few", "generate camelot --knights 4 -n #5000000 -o out.csv"),
    ("admiral-near", "generate admiral -n #5000000 -o out.csv"),
    ("camelot-few", "solve @camelot-few.csv -o out/"),
];

pub fn add_targets(targets: &mut Targets) {
    for (workload, line) in JOBS {
        targets.add(format!("rate: {line}"), Bound::None, move |lab| {
            let rows = workload.parse::<Workload>()?.usual_rows(None);
            millions_a_second(lab, lab.scaled(rows), line)
        });
    }
    targets.add("x floor: camelot-few on disk", Bound::None, |lab| {
        times_floor_on_disk(lab, "@camelot-few.csv")
    });
    targets.add("x floor: Excel's camelot-few on disk", Bound::None, |lab| {
        times_floor_on_disk(lab, &dialects::respell(lab, dialects::EXCEL)?)
    });
}

/// As `measures::times_floor`, with the input and both outputs in Cargo's target folder.
fn times_floor_on_disk(lab: &Lab, boards: &str) -> Result<Figure> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let [input, result, copy] = ["in.csv", "out.csv", "copy"].map(|name| folder.path().join(name));
    fs::copy(lab.input(boards.trim_start_matches('@'))?, &input)?;
    let mut job = Command::new(MUSTER);
    job.arg("solve").arg(&input).args(["--threads", "2", "--quiet", "-o"]).arg(&result);
    let (mut ours, mut floor) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..2 * ROUNDS {
        ours = ours.min(internals::time(&mut job)?);
        floor = floor.min(internals::time(&mut internals::copy_command(&result, &copy))?);
        [&result, &copy].into_iter().try_for_each(fs::remove_file)?;
    }
    Ok(crate::measures::ratio(ours, floor))
}
