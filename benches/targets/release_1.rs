//! Ratios against release 1: its time, divided by this program's. Both must write the same result.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use muster::internals;

use crate::lab::{Lab, MUSTER, Unavailable, required};
use crate::measures::{FEW_ROUNDS, Figure, ROUNDS, race, ratio};

/// It takes this many to tell a difference of 5% between short runs from noise.
const MANY_ROUNDS: usize = 31;

pub fn on_workload(lab: &Lab, workload: &str) -> Result<Figure> {
    let line = format!("solve @{workload}.csv -o out.csv");
    let mut old = lab.command(required("MUSTER_RELEASE_1")?, &line)?;
    let mut new = lab.command(MUSTER, &line)?;
    ensure!(run(lab, &mut old)?.1 == run(lab, &mut new)?.1, "the results differ");
    race(lab, MANY_ROUNDS, old, new)
}

/// On `admiral-any`.
pub fn on_tier(lab: &Lab, tier: &str, rows: u64, flags: &str) -> Result<Figure> {
    let old = Release::new(required("MUSTER_RELEASE_1")?, "MUSTER_RELEASE_1_CACHE", tier)?;
    let new = Release::new(MUSTER.into(), "MUSTER_CACHE_DIR", tier)?;
    lab.clear_inputs();
    fs::create_dir_all(lab.input_path(""))?;
    internals::write_workload("admiral-any", lab.scaled(rows), &lab.input_path("admiral-any.csv"))?;

    let line = format!("solve @admiral-any.csv --max-moves none --tables {tier}{flags} -o out.csv");
    let (old_seconds, old_result) = old.load_and_time(lab, &line)?;
    // Two complete tables may not fit in memory together, so those runs cannot take turns.
    let can_take_turns = tier != "complete";
    if !can_take_turns {
        old.evict_table(lab)?;
    }
    let (new_seconds, new_result) = new.load_and_time(lab, &line)?;
    ensure!(old_result == new_result, "the results differ");
    if can_take_turns {
        return race(lab, ROUNDS, old.command(lab, &line)?, new.command(lab, &line)?);
    }
    new.evict_table(lab)?;
    Ok(ratio(old_seconds, new_seconds))
}

/// The seconds that a command takes, and the checksum of its result.
fn run(lab: &Lab, command: &mut Command) -> Result<(f64, String)> {
    Ok((lab.time(command)?, internals::checksum(&lab.output("out.csv"))?))
}

/// A program, with a tier of tables that it has built.
struct Release<'a> {
    program: PathBuf,
    cache: PathBuf,
    tier: &'a str,
}

impl<'a> Release<'a> {
    fn new(program: PathBuf, cache_variable: &str, tier: &'a str) -> Result<Self> {
        let release = Self { program, cache: required(cache_variable)?, tier };
        let missing = Unavailable(format!("no {tier} tables in {}", release.cache.display()));
        ensure!(release.table().exists(), missing);
        Ok(release)
    }

    fn table(&self) -> PathBuf {
        self.cache.join(format!("{}.table", self.tier))
    }

    fn command(&self, lab: &Lab, line: &str) -> Result<Command> {
        let mut command = lab.command(&self.program, line)?;
        command.env("MUSTER_CACHE_DIR", &self.cache);
        Ok(command)
    }

    /// Drops the table from the system's page cache.
    fn evict_table(&self, lab: &Lab) -> Result<()> {
        let mut dd = Command::new("dd");
        dd.arg(format!("if={}", self.table().display())).args(["iflag=nocache", "count=0"]);
        lab.time(&mut dd).map(drop)
    }

    /// The quickest time and the result's checksum, once the program itself has loaded the table.
    /// A table that was just written or copied is cached in small pages, which are slower.
    fn load_and_time(&self, lab: &Lab, line: &str) -> Result<(f64, String)> {
        self.evict_table(lab)?;
        lab.time(&mut self.command(lab, &format!("tables check {}", self.tier))?)?;
        let mut command = self.command(lab, line)?;
        let (mut seconds, checksum) = run(lab, &mut command)?;
        // A long run averages out the noise by itself.
        if seconds < 20.0 {
            seconds = seconds.min(lab.quickest(FEW_ROUNDS - 1, &mut command)?);
        }
        Ok((seconds, checksum))
    }
}
