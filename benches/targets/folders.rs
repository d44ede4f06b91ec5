//! The cost of an output folder's record, in a run that has little to do.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::lab::{Lab, MUSTER};
use crate::measures::{Figure, ROUNDS};

/// The seconds of a nightly run: many inputs that are up to date, and one that is new.
pub fn rerun(lab: &Lab) -> Result<Figure> {
    let (inputs, results) = (lab.input("camelot-few.files")?, lab.input_path("nightly"));
    let line = format!(
        "solve @camelot-few.files --resume --summary summary.json -o {}/",
        results.display()
    );
    lab.clear_outputs()?;
    // Inputs that were written just now would be read once more.
    std::thread::sleep(Duration::from_millis(100));
    lab.time(&mut lab.command(MUSTER, &line)?)?;

    // The first night also reads each small result once, so the slowest night is the one that counts.
    let (new_input, mut slowest) = (inputs.join("new.csv"), 0.0_f64);
    for night in 0..ROUNDS {
        fs::write(&new_input, format!("id,board\n{night},D4A3\n"))?;
        slowest = slowest.max(lab.time(&mut lab.command(MUSTER, &line)?)?);
    }
    fs::remove_file(new_input)?;
    fs::remove_dir_all(results)?;
    let summary: serde_json::Value =
        serde_json::from_slice(&fs::read(lab.output("summary.json"))?)?;
    let kept = summary["up_to_date_files"].as_u64().unwrap_or(0);
    ensure!(summary["input_files"] == kept + 1, "it kept only {kept} results");
    ensure!(summary["rows"].as_u64() > Some(kept), "it counted only {} rows", summary["rows"]);
    Ok(Figure {
        value: slowest,
        basis: format!("{} inputs up to date", summary["up_to_date_files"]),
    })
}
