//! The speed of a corpus builder's jobs, against another build of the program.

use anyhow::{Result, ensure};
use muster::internals::checksum;

use crate::lab::{Lab, MUSTER, required};
use crate::measures::{Figure, cpu_share};
use crate::{Bound, NO_SLOWER, Targets, baseline};

const CAMELOT_PROMPTS: &str =
    "generate camelot -n #300000 --knights 4 --prompt --seed 1 -o out.jsonl";
const ADMIRAL_PROMPTS: &str =
    "generate admiral -n #300000 --prompt-style tagged --seed 1 -o out.jsonl";
const UNIQUE: &str = "generate camelot -n #3000000 --knights 4 --unique --seed 1 -o out.csv";
const SPLIT: &str =
    "generate camelot -n #3000000 --knights 4 --split train=0.9,test=0.1 --seed 1 -o out";

pub fn add_targets(targets: &mut Targets) {
    for (name, bound, line, output) in [
        ("camelot's prompts", 3.0, CAMELOT_PROMPTS, "out.jsonl"),
        ("admiral's tagged prompts", 2.0, ADMIRAL_PROMPTS, "out.jsonl"),
        ("unique boards", 1.7, UNIQUE, "out.csv"),
    ] {
        targets.add(format!("x baseline: corpus of {name}"), Bound::AtLeast(bound), move |lab| {
            speed_with_same_bytes(lab, line, output)
        });
    }
    targets.add("x baseline: corpus of splits", Bound::AtLeast(2.0), |lab| {
        baseline::speed(lab, SPLIT)
    });
    for (name, line) in [("unique boards", UNIQUE), ("splits", SPLIT)] {
        targets.add(format!("CPU %: corpus of {name}"), Bound::AtLeast(90.0), move |lab| {
            cpu_share(lab, line)
        });
    }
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
