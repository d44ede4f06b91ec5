//! `muster bench`.

use std::path::PathBuf;

use clap::ValueEnum;
use itertools::Itertools;

use super::engine::{Engine, Finish};
use crate::admiral::Tier;
use crate::bench::{
    BenchReport, CpuUse, FileJob, Harness, Instance, Machine, ScratchFolder, Versus, Workload,
    chart, sections,
};
use crate::camelot::Size;
use crate::report::Document;
use crate::runtime::options::BriefHelp;
use crate::storage::{Output, ensure_distinct, shown, unless_standard};
use crate::{ColumnSelector, Error, MoveLimit, PuzzleChoice, Result, SolveOptions};

/// The room that the widest workload's input and results take in the scratch folder.
const SCRATCH_BYTES_PER_ROW: u64 = 320;
/// For the user's own file, it holds a few results at a time, each longer than the input.
const SCRATCH_BYTES_PER_BYTE: u64 = 12;

/// Measure how fast this machine solves boards, on one thread and on many
#[derive(clap::Args)]
#[command(brief = "Measure how fast this machine solves boards")]
#[command(after_help = "Examples:
  muster bench
  muster bench --score
  muster bench --workload camelot-mixed --threads 1,2,4,8 --json bench.json --svg scaling.svg
  muster bench --input boards.csv --markdown report.md
  muster bench --compare before.json after.json
  muster bench --workload admiral-near --versus ./my-hdu6171-solver")]
pub struct Arguments {
    /// Print only the two scores, in about ten seconds
    #[arg(long, conflicts_with_all = ["workload", "rows", "input", "versus", "compare", "svg"])]
    #[arg(brief = "Print only the two scores, in about ten seconds")]
    score: bool,

    /// Run only this workload; may be repeated [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(brief = "Run only this workload, such as camelot-few")]
    workload: Vec<Workload>,

    /// Time exactly this many boards of each workload [default: enough to time well]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
    rows: Option<u64>,

    #[command(flatten)]
    input: InputArguments,

    /// Also time and check this shell command, which reads boards in a judge's format [default workload: camelot-few]
    #[arg(long, value_name = "COMMAND")]
    versus: Option<String>,

    /// Measure nothing, and compare two reports from --json
    #[arg(long, num_args = 2, value_names = ["A.json", "B.json"], action = clap::ArgAction::Set)]
    #[arg(conflicts_with_all = ["workload", "rows", "input", "versus", "json", "svg"])]
    #[arg(brief = "Compare two reports from --json")]
    compare: Vec<PathBuf>,

    /// Also write the report here as JSON, with every timing
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    #[arg(brief = "Also write the report as JSON")]
    json: Option<PathBuf>,

    /// Also write the report here as Markdown
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    markdown: Option<PathBuf>,

    /// Also draw a chart of speed-up against threads here
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    #[arg(brief = "Also draw the speed-up against threads")]
    svg: Option<PathBuf>,
}

#[derive(clap::Args)]
#[group(id = "own file")]
struct InputArguments {
    /// Time this file instead of the workloads
    #[arg(long, value_name = "FILE", conflicts_with_all = ["workload", "rows", "versus"])]
    #[arg(help_heading = "Your own file")]
    #[arg(brief = "Time this file instead of the workloads")]
    input: Option<PathBuf>,

    /// The board column, as for `solve`
    #[arg(long, value_name = "NAME|N", requires = "input", help_heading = "Your own file")]
    column: Option<ColumnSelector>,

    /// The puzzle [default: that of the first boards]
    #[arg(long, ignore_case = true, value_parser = PuzzleChoice::parser())]
    #[arg(requires = "input", help_heading = "Your own file")]
    puzzle: Option<PuzzleChoice>,

    /// The size of Camelot boards that give none [default: 8x8]
    #[arg(long, value_name = "ROWSxCOLS", requires = "input", help_heading = "Your own file")]
    size: Option<Size>,

    /// Boards that need more are too_difficult [default: none]
    #[arg(long, value_name = "N|none", value_parser = MoveLimit::parse)]
    #[arg(requires = "input", help_heading = "Your own file")]
    max_moves: Option<MoveLimit>,

    /// Tables for Admiral past 20 moves [default: the best in the cache, else small]
    #[arg(long, value_name = "TIER", requires = "input", help_heading = "Your own file")]
    tables: Option<Tier>,

    /// Write solutions into the results
    #[arg(long, requires = "input", help_heading = "Your own file")]
    solution: bool,
}

impl InputArguments {
    fn job<'a>(&self, engine: &Engine, scratch: &'a ScratchFolder) -> Option<FileJob<'a>> {
        let mut options = SolveOptions { solution: self.solution, ..SolveOptions::default() };
        options.max_moves = self.max_moves.unwrap_or_default();
        options.boards.puzzle = self.puzzle.unwrap_or_default();
        options.boards.size = self.size;
        // A run that moved on to a larger tier would not be like the others.
        let best_tier = engine.context.shared.admiral_tables.best_tier();
        options.boards.tables = self.tables.or(Some(best_tier));
        let mut job = FileJob::new(scratch, self.input.clone()?, options);
        job.read.column = self.column.clone();
        Some(job)
    }

    /// The length of the file, if there is one. It fails unless that can be read again and again.
    fn length(&self) -> Result<u64> {
        let Some(path) = &self.input else { return Ok(0) };
        let metadata = path.metadata().map_err(Error::cannot("open", path))?;
        if !metadata.is_file() {
            let cause = format!("--input takes one regular file, and {} is not one", shown(path));
            return Err(Error::options(cause));
        }
        Ok(metadata.len())
    }
}

pub fn run(engine: &Engine, arguments: &Arguments, threads: &[usize]) -> Result<Finish> {
    // The outputs are opened first, so that a bad path fails before the work.
    let mut stdout = arguments.open_stdout(engine)?;
    let json = engine.optional_output(&arguments.json)?;
    let markdown = engine.optional_output(&arguments.markdown)?;
    let svg = engine.optional_output(&arguments.svg)?;
    let mut print = |text: String| {
        match &mut stdout {
            Some(stdout) => stdout.write(text.as_bytes())?,
            None => engine.progress.print(text.trim_end()),
        }
        Ok(())
    };
    if let [a, b] = &arguments.compare[..] {
        let mut comparison = sections::compare(a, b)?;
        save(markdown, || comparison.to_markdown())?;
        return print(comparison.take_text()).map(|()| Finish::Clean);
    }

    let (report, mut document) = measure(engine, arguments, threads, &mut print)?;
    // The notes go to standard error, and not among the tables.
    if !report.notes.is_empty() {
        document.section("Notes", &report.notes);
    }
    document.take_text();
    sections::add_conclusion(&mut document, &report);
    save(json, || report.to_json())?;
    save(markdown, || document.to_markdown())?;
    save(svg, || chart::svg(&report))?;
    report.notes.iter().for_each(|note| engine.progress.note(note));
    match &report.score {
        Some(score) if arguments.score => print(score.two_lines())?,
        _ => print(document.take_text())?,
    }
    Ok(Finish::clean_if(report.versus.iter().all(Versus::agrees)))
}

fn save(output: Option<Output>, contents: impl FnOnce() -> String) -> Result<()> {
    output.map_or(Ok(()), |output| output.save(contents().as_bytes()))
}

/// Runs the benchmark, and prints each workload's section as soon as it is measured.
fn measure(
    engine: &Engine,
    arguments: &Arguments,
    threads: &[usize],
    print: &mut dyn FnMut(String) -> Result<()>,
) -> Result<(BenchReport, Document)> {
    let context = &engine.context;
    let mut report = BenchReport::new(Machine::detect(context));
    let Machine { cores, cpu_quota, .. } = report.machine;
    let threads = match threads {
        [] => report.machine.thread_sweep(),
        counts => counts.iter().copied().sorted().dedup().collect(),
    };
    let instances = arguments.instances(engine)?;
    let most_rows = instances.iter().map(|instance| instance.rows).max().unwrap_or(0);
    let file_bytes = SCRATCH_BYTES_PER_BYTE * arguments.input.length()?;
    let scratch = &ScratchFolder::create(context, SCRATCH_BYTES_PER_ROW * most_rows + file_bytes)?;
    let (repeats_boards, cpu_use) = (arguments.rows.is_none(), CpuUse::new(cores, cpu_quota));
    let mut harness = Harness { context, scratch, threads, cores, repeats_boards, cpu_use };
    let is_on_disk = !scratch.is_in_memory && !arguments.score;
    report.notes = setting_notes(&report.machine, harness.most_threads(), is_on_disk);

    let mut document = sections::introduction(&report);
    if !arguments.score {
        print(document.take_text())?;
    }
    if let Some(job) = arguments.input.job(engine, scratch) {
        let measurement = engine.watch(|| harness.measure_file(job))?;
        sections::add_workload(&mut document, &measurement);
        print(document.take_text())?;
        report.add(measurement);
    }
    for instance in &instances {
        let measurement = engine.watch(|| harness.measure_workload(instance))?;
        sections::add_workload(&mut document, &measurement);
        if let Some(command) = &arguments.versus
            && let Some(versus) = Versus::run(command, instance)?
        {
            document.quotation(&versus.describe());
            report.versus.push(versus);
        }
        print(document.take_text())?;
        report.add(measurement);
    }
    // With --versus the question is about a solver, and not about the machine.
    if arguments.versus.is_none() {
        let score = engine.watch(|| harness.measure_score())?;
        report.notes.extend(score.noise_note());
        report.score = Some(score);
    }
    report.cpu_share = harness.cpu_use.share();
    report.notes.extend(report.busy_note());
    Ok((report, document))
}

/// What is wrong with the way that the benchmark was started, whatever it measures.
fn setting_notes(machine: &Machine, threads: usize, is_on_disk: bool) -> Vec<String> {
    let (mut notes, cores) = (Vec::new(), machine.cores);
    if machine.debug_build {
        notes.push("this is a debug build; measure one from `cargo build --release`".into());
    }
    if threads > cores {
        let cause = format!("there are more threads than cores ({threads} on {cores})");
        notes.push(format!("{cause}, so the speed-up cannot go on rising; lower --threads"));
    }
    if is_on_disk {
        let folder = shown(&std::env::temp_dir());
        let cause = format!("/dev/shm is missing or has no room, so the files are in {folder}");
        notes.push(format!("{cause} and the disk may be what is measured"));
    }
    notes
}

impl Arguments {
    /// `None` if one of the files is `-`. The tables then go to standard error.
    fn open_stdout(&self, engine: &Engine) -> Result<Option<Output>> {
        let named = [&self.json, &self.markdown, &self.svg].into_iter().flatten();
        let files = named.map(|path| unless_standard(path)).collect_vec();
        let inputs = self.compare.iter().chain(&self.input.input).map(|path| Some(path.as_path()));
        ensure_distinct(&inputs.collect_vec(), &files)?;
        if files.contains(&None) {
            return Ok(None);
        }
        let stdout = Output::create(&engine.context.runtime, None)?;
        // A closed pipe ends the run quietly only if no file and no exit code depend on the rest.
        let is_only_result = files.is_empty() && self.versus.is_none();
        Ok(Some(if is_only_result { stdout.into_main() } else { stdout }))
    }

    fn instances(&self, engine: &Engine) -> Result<Vec<Instance>> {
        let workloads = match (&self.workload[..], &self.versus) {
            _ if self.score || self.input.input.is_some() => &[],
            ([], None) => Workload::value_variants(),
            ([], Some(_)) => &[Workload::CamelotFew],
            (named, _) => named,
        };
        if self.versus.is_some() && workloads == [Workload::AdmiralAny] {
            let cause = "no judge asks for admiral-any, so --versus cannot";
            return Err(Error::options(cause).with_cure("use admiral-near"));
        }
        let mut instances = Vec::new();
        for &workload in workloads {
            let tiers = match workload {
                Workload::AdmiralAny => self.tiers(engine).into_iter().map(Some).collect(),
                _ => vec![None],
            };
            for tier in tiers {
                let rows = self.rows.unwrap_or(workload.usual_rows(tier));
                instances.push(workload.instance(&engine.context, tier, rows)?);
            }
        }
        Ok(instances)
    }

    /// The tiers in the cache. If there is none, `small` is built only for a user who asked for it.
    fn tiers(&self, engine: &Engine) -> Vec<Tier> {
        let cache = &engine.context.shared.admiral_tables;
        let mut tiers =
            Tier::ALL.into_iter().filter(|&tier| cache.size(tier).is_some()).collect_vec();
        if tiers.is_empty() && self.workload.contains(&Workload::AdmiralAny) {
            tiers.push(Tier::Small);
        } else if tiers.is_empty() {
            let cause = "admiral-any is left out, since the cache has no tables";
            engine.progress.note(&format!("{cause}; `muster tables build small` adds it"));
        }
        tiers
    }
}
