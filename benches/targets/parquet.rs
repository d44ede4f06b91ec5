//! Parquet's targets: against Polars only converting, and against another build of the program.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::lab::{Lab, MUSTER, required};
use crate::measures::{Figure, ROUNDS, peak_memory, time_ratio};
use crate::{Bound, NO_SLOWER, Targets, baseline};

/// Converts its first argument to its second with two more columns, and prints the seconds without
/// Python's start-up.
const POLARS: &str = "
import sys, time, polars as pl
source, result = sys.argv[1:]
started = time.perf_counter()
rows = pl.scan_csv(source) if source.endswith('.csv') else pl.scan_parquet(source)
rows = rows.with_columns(moves=pl.lit(10, pl.Int64), status=pl.lit('solved'))
if result.endswith('.csv'):
    rows.sink_csv(result)
elif result.endswith('.jsonl'):
    rows.sink_ndjson(result)
else:
    rows.sink_parquet(result, compression='snappy')
print(time.perf_counter() - started)
";

/// Writes some rows of a CSV file as Parquet, with the defaults of another program.
const WRITE: &str = "
import sys, polars as pl, pyarrow.parquet
source, result, form, count = sys.argv[1:]
rows, number = pl.read_csv(source, n_rows=int(count)), pl.int_range(pl.len())
if form == 'wide':
    time = pl.from_epoch(1_700_000_000 + number, 's')
    rows = rows.with_columns(split=pl.lit('train'), score=number.hash() / 2.0**64, time=time, ok=number % 3 == 0)
elif form.startswith('lists'):
    thoughts = [number.hash(seed).cast(pl.String) for seed in range(48)]
    reply = pl.concat_str(*thoughts, pl.format('<answer>{}</answer>', 'solution'), separator=' ')
    rows = rows.select('board', completions=pl.concat_list(reply, 'So: ' + reply))
if form == 'pyarrow':
    pyarrow.parquet.write_table(rows.to_arrow(), result)
else:
    rows.write_parquet(result)
";

pub fn add_targets(targets: &mut Targets) {
    for (name, form, output) in [
        ("CSV to Parquet", "csv", "out.parquet"),
        ("Muster's Parquet to CSV", "parquet", "out.csv"),
        ("pyarrow's Parquet to CSV", "pyarrow.parquet", "out.csv"),
        ("pyarrow's Parquet to Parquet", "pyarrow.parquet", "out.parquet"),
        ("Polars' Parquet to CSV", "polars.parquet", "out.csv"),
        ("wide Parquet to CSV", "wide.parquet", "out.csv"),
        ("wide Parquet to JSONL", "wide.parquet", "out.jsonl"),
    ] {
        targets.add(format!("x Polars: {name}"), Bound::AtLeast(1.0), move |lab| {
            against_polars(lab, &format!("camelot-few.{form}"), output)
        });
        targets.add(format!("peak MiB: {name}"), Bound::AtMost(512.0), move |lab| {
            peak_memory(lab, &format!("solve @camelot-few.{form} -o {output}"))
        });
    }
    targets.add("x Polars: CSV to CSV", Bound::None, |lab| {
        against_polars(lab, "camelot-few.csv", "out.csv")
    });
    targets.add("x time: Parquet lists, four times the rows", Bound::AtMost(5.0), |lab| {
        let verify = |form| {
            lab.command(MUSTER, &format!("verify @camelot-few.{form}.parquet -o out.parquet"))
        };
        time_ratio(lab, verify("lists-fourfold")?, verify("lists")?)
    });
    for form in ["parquet", "csv", "jsonl"] {
        targets.add(format!("x baseline: {form} to Parquet"), NO_SLOWER, move |lab| {
            baseline::speed(lab, &format!("solve @camelot-few.{form} -o out.parquet"))
        });
    }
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

/// Makes the input `WORKLOAD.FORM.parquet`, which another program writes.
pub fn write_input(lab: &Lab, workload: &str, form: &str, path: &Path) -> Result<()> {
    let (source, rows) = match form {
        "lists" => ("solutions.csv", 10_000),
        "lists-fourfold" => ("solutions.csv", 40_000),
        _ => ("csv", 3_000_000),
    };
    let mut python = Command::new(required("MUSTER_PYTHON")?);
    python.args(["-c", WRITE]).arg(lab.input(&format!("{workload}.{source}"))?).arg(path);
    anyhow::ensure!(
        python.args([form, &lab.scaled(rows).to_string()]).status()?.success(),
        "Python failed"
    );
    Ok(())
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
