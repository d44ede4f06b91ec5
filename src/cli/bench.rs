//! `muster bench`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::json;

use super::{Engine, Finish, extra_output, file};
use crate::admiral::Tier;
use crate::batch::output::disposable;
use crate::batch::{Monitor, Output};
use crate::bench::report::{self, Machine};
use crate::bench::versus::{self, Finding};
use crate::bench::{Harness, Instance, Workload, chart};

/// Measure throughput on this machine, beside a plain file copy and the reference solvers
#[derive(clap::Args)]
#[command(after_help = "Examples:
  muster bench
  muster bench --workload camelot-mixed --threads 1,2,4,8 --json bench.json --svg scaling.svg
  muster bench --workload admiral-near --versus ./my-hdu6171-solver")]
pub struct Arguments {
    /// Run only this workload; may be repeated [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    workload: Vec<Workload>,

    /// Boards in each workload [default: 10,000 to 5,000,000, by workload]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
    rows: Option<u64>,

    /// Also write every sample here, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Also draw the scaling chart here
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// Also time this shell command, fed the boards in the judge's format [default workload: camelot-few]
    #[arg(long, value_name = "COMMAND")]
    versus: Option<String>,
}

pub fn run(engine: &Engine, arguments: &Arguments, mut threads: Vec<usize>) -> Result<Finish> {
    let (machine, progress) = (Machine::this(engine.kernel), &*engine.progress);
    if threads.is_empty() {
        threads.extend(
            (0..)
                .map(|power| 1 << power)
                .take_while(|&count| count < machine.cores)
                .chain([machine.cores]),
        );
    }
    threads.sort_unstable();
    threads.dedup();
    let instances = arguments.instances(engine)?;
    let (json_file, svg_file) = (extra_output(&arguments.json)?, extra_output(&arguments.svg)?);
    let is_stdout_taken =
        [&arguments.json, &arguments.svg].iter().any(|path| path.is_some() && file(path).is_none());
    let mut stdout = Output::create(None)?;
    let mut print = |text: &str| {
        if !is_stdout_taken {
            return stdout.write(format!("{text}\n").as_bytes());
        }
        progress.print(text);
        Ok(())
    };

    let mut warnings =
        Vec::from_iter(machine.debug_build.then(|| {
            "this is a debug build; measure one from `cargo build --release`".to_string()
        }));
    let folder = scratch_folder(&instances, &mut warnings)?;
    disposable().push(folder.path().into());
    let harness = Harness { folder: folder.path(), threads: &threads, monitor: progress };

    print(&format!("{machine}\n"))?;
    let (mut measurements, mut rivals, mut all_agree) = (Vec::new(), Vec::new(), true);
    for instance in &instances {
        let measurement = engine.watch(|| harness.measure(instance))?;
        let mut table = measurement.table();
        if let Some((command, judge)) = arguments.versus.as_ref().zip(instance.judge()) {
            let finding = versus::compare(command, instance, judge, folder.path())?;
            table += &format!("  versus ({judge} format): {finding}\n");
            all_agree &= matches!(finding, Finding::Agrees { .. });
            rivals.push(
                json!({ "workload": measurement.name, "command": command, "finding": finding }),
            );
        }
        print(&table)?;
        warnings.extend(measurement.noise_warning());
        measurements.push(measurement);
    }
    warnings.iter().for_each(|warning| progress.warn(&format!("warning: {warning}")));
    json_file
        .map(|file| file.save(report::json(&machine, &measurements, &rivals, &warnings).as_bytes()))
        .transpose()?;
    svg_file.map(|file| file.save(chart::svg(&machine, &measurements).as_bytes())).transpose()?;
    Ok(Finish::clean_if(all_agree))
}

impl Arguments {
    fn instances(&self, engine: &Engine) -> Result<Vec<Instance>> {
        let workloads = match (&self.workload[..], &self.versus) {
            ([], None) => Workload::value_variants(),
            ([], Some(_)) => &[Workload::CamelotFew],
            (named, _) => named,
        };
        ensure!(
            self.versus.is_none() || workloads != [Workload::AdmiralAny],
            "no judge asks for admiral-any, so --versus cannot; use admiral-near"
        );
        let mut tiers: Vec<_> = Tier::ALL
            .into_iter()
            .filter(|&tier| engine.cache().size(tier).is_some())
            .map(Some)
            .collect();
        if tiers.is_empty() && self.workload.contains(&Workload::AdmiralAny) {
            tiers.push(Some(Tier::Small));
        } else if tiers.is_empty() && workloads.contains(&Workload::AdmiralAny) {
            engine.progress.note("admiral-any is left out, since the cache has no tables; `muster tables build small` adds it");
        }
        let instances = workloads.iter().flat_map(|&workload| {
            let tiers = if workload == Workload::AdmiralAny { &tiers[..] } else { &[None] };
            tiers.iter().map(move |&tier| Instance::new(workload, tier, self.rows, &engine.context))
        });
        Ok(instances.collect())
    }
}

/// A folder in memory if there is room, so that the disk is not what gets measured.
fn scratch_folder(instances: &[Instance], warnings: &mut Vec<String>) -> Result<tempfile::TempDir> {
    const BYTES_PER_ROW: u64 = 320;
    let needed = BYTES_PER_ROW * instances.iter().map(|instance| instance.rows).max().unwrap_or(0);
    let (memory, mut builder) = (Path::new("/dev/shm"), tempfile::Builder::new());
    builder.prefix("muster-bench-");
    let has_room = fs4::available_space(memory)
        .is_ok_and(|free| free.min(crate::platform::memory::limits().available) > needed);
    has_room.then(|| builder.tempdir_in(memory).ok()).flatten().map(Ok).unwrap_or_else(|| {
        warnings.push(format!(
            "/dev/shm has no room, so the files are in {} and the disk may be what is measured",
            std::env::temp_dir().display()
        ));
        builder.tempdir().context("cannot make a folder for the workloads; set TMPDIR")
    })
}
