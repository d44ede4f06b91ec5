//! The speed of a corpus builder's jobs, against another build of the program.

use anyhow::{Result, ensure};
use muster::internals::checksum;

use crate::lab::{Lab, MUSTER, required};
use crate::measures::Figure;
use crate::{NO_SLOWER, Targets, baseline};

pub fn add_targets(targets: &mut Targets) {
    targets.add("x baseline: steps, camelot-few", NO_SLOWER, |lab| {
        speed_with_same_bytes(lab, "steps @camelot-few.fifth.csv -o out.csv", "out.csv")
    });
}

fn speed_with_same_bytes(lab: &Lab, line: &str, output: &str) -> Result<Figure> {
    let result_of = |program| {
        lab.time(&mut lab.command(program, line)?)?;
        anyhow::Ok(checksum(&lab.output(output))?)
    };
    let is_same = result_of(required("MUSTER_BASELINE")?)? == result_of(MUSTER.into())?;
    ensure!(is_same, "the results differ");
    baseline::speed(lab, line)
}
