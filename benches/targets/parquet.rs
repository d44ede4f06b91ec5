//! Parquet's targets: against Polars only converting, and against another build of the program.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::lab::{Lab, MUSTER, required};
use crate::measures::{Figure, ROUNDS};
use crate::{Bound, NO_SLOWER, Targets, baseline};

/// Converts its first argument to its second, and prints the seconds without Python's start-up.
const POLARS: &str = "
import sys, time, polars
source, result = sys.argv[1:]
started = time.perf_counter()
rows = polars.scan_csv(source) if source.endswith('.csv') else polars.scan_parquet(source)
if result.endswith('.csv'):
    rows.sink_csv(result)
else:
    rows.sink_parquet(result, compression='snappy')
print(time.perf_counter() - started)
";

pub fn add_targets(targets: &mut Targets) {
    for (name, input, output) in [
        ("CSV to Parquet", "camelot-few.csv", "out.parquet"),
        ("Parquet to CSV", "camelot-few.parquet", "out.csv"),
    ] {
        targets.add(format!("x Polars: {name}"), Bound::AtLeast(1.0), move |lab| {
            against_polars(lab, input, output)
        });
        targets.add(format!("peak MiB: {name}"), Bound::AtMost(512.0), move |lab| {
            crate::measures::peak_memory(lab, &format!("solve @{input} -o {output}"))
        });
    }
    targets.add("x Polars: CSV to CSV", Bound::None, |lab| {
        against_polars(lab, "camelot-few.csv", "out.csv")
    });
    targets.add("x baseline: Parquet to Parquet", NO_SLOWER, |lab| {
        baseline::speed(lab, "solve @camelot-few.parquet -o out.parquet")
    });
    for (name, line) in [
        ("CSV to Parquet", "solve @camelot-few.csv"),
        ("Parquet with solutions", "solve @camelot-few.csv --solution"),
        ("a Parquet corpus", "generate camelot --knights 4 --seed 1 -n #1000000"),
    ] {
        targets.add(format!("size / baseline: {name}"), Bound::AtMost(1.1), move |lab| {
            size(lab, line)
        });
    }
}

/// Polars' quickest time, divided by Muster's.
fn against_polars(lab: &Lab, input: &str, output: &str) -> Result<Figure> {
    let mut polars = Command::new(required("MUSTER_PYTHON")?);
    polars.args(["-c", POLARS]).arg(lab.input(input)?).arg(lab.output(output));
    polars.env("POLARS_MAX_THREADS", "2");
    let mut muster = lab.command(MUSTER, &format!("solve @{input} -o {output}"))?;
    let (mut theirs, mut ours) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..ROUNDS {
        ours = ours.min(lab.time(&mut muster)?);
        lab.clear_outputs()?;
        let done = polars.output()?;
        anyhow::ensure!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        theirs = theirs.min(str::from_utf8(&done.stdout)?.trim().parse()?);
    }
    Ok(Figure {
        value: theirs / ours,
        basis: format!("{:.0} ms / {:.0} ms", 1e3 * theirs, 1e3 * ours),
    })
}

/// The size of this build's Parquet file, divided by that of the other's.
fn size(lab: &Lab, line: &str) -> Result<Figure> {
    let megabytes = |program| {
        lab.time(&mut lab.command(program, &format!("{line} -o out.parquet"))?)?;
        anyhow::Ok(fs::metadata(lab.output("out.parquet"))?.len() as f64 / 1e6)
    };
    let (theirs, ours) = (megabytes(required("MUSTER_BASELINE")?)?, megabytes(MUSTER.into())?);
    Ok(Figure { value: ours / theirs, basis: format!("{ours:.1} MB / {theirs:.1} MB") })
}
