//! `muster bench`.

use std::path::{Path, PathBuf};

use clap::builder::PossibleValue;
use strum::VariantArray;

use super::{Engine, Finish, file, optional_output};
use crate::admiral::Tier;
use crate::bench::compare::{self, Side};
use crate::bench::versus::{self, TrialResult};
use crate::bench::{
    BenchReport, Effort, Harness, Instance, Machine, Score, UserFile, Workload, chart,
};
use crate::camelot::Size;
use crate::contest::external::{ExternalSolver, ScratchFolder};
use crate::report::document::Document;
use crate::runtime::options::BriefHelp;
use crate::runtime::{Error, Result};
use crate::storage::{Output, paths};
use crate::{BoardOptions, ColumnSelector, MoveLimit, PuzzleChoice, ReadOptions, SolveOptions};

/// The room that the widest workload's input and results take in the scratch folder.
const SCRATCH_BYTES_PER_ROW: u64 = 320;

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
    fn file(&self, engine: &Engine) -> Option<UserFile<'_>> {
        Some(UserFile {
            path: self.input.as_deref()?,
            read: ReadOptions { column: self.column.clone(), ..ReadOptions::default() },
            options: SolveOptions {
                boards: BoardOptions {
                    puzzle: self.puzzle.unwrap_or_default(),
                    size: self.size,
                    // A run that moved on to a larger tier would not be like the others.
                    tables: self
                        .tables
                        .or_else(|| Some(engine.context.shared.admiral_tables.best_tier())),
                },
                max_moves: self.max_moves.unwrap_or_default(),
                solution: self.solution,
                ..Default::default()
            },
        })
    }
}

impl clap::ValueEnum for Workload {
    fn value_variants<'a>() -> &'a [Self] {
        Self::VARIANTS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(<&str>::from(self)).help(self.description()))
    }
}

pub fn run(engine: &Engine, arguments: &Arguments, threads: Vec<usize>) -> Result<Finish> {
    let mut outputs = Outputs::open(engine, arguments)?;
    if let [a, b] = &arguments.compare[..] {
        let read = |path: &Path| {
            BenchReport::read(path).map(|report| Side { name: paths::shown(path), report })
        };
        let comparison = compare::compare(&read(a)?, &read(b)?)?;
        save(outputs.markdown.take(), || comparison.to_markdown())?;
        outputs.print(&comparison)?;
        return Ok(Finish::Clean);
    }

    let report = measure(engine, arguments, threads, &mut outputs)?;
    save(outputs.json.take(), || report.to_json())?;
    save(outputs.markdown.take(), || report.to_markdown())?;
    save(outputs.svg.take(), || chart::svg(&report))?;
    report.notes.iter().for_each(|note| engine.progress.note(note));
    match &report.score {
        Some(score) if arguments.score => outputs.print_text(&score.two_lines())?,
        _ => outputs.print(&report.conclusion())?,
    }
    let agrees =
        |versus: &versus::Versus| matches!(versus.finding.result, TrialResult::Agrees { .. });
    Ok(Finish::clean_if(report.versus.iter().all(agrees)))
}

/// Runs the benchmark, and prints each workload's section as soon as it is measured.
fn measure(
    engine: &Engine,
    arguments: &Arguments,
    mut threads: Vec<usize>,
    outputs: &mut Outputs<'_>,
) -> Result<BenchReport> {
    let context = &engine.context;
    let mut report = BenchReport::new(Machine::detect(context));
    if threads.is_empty() {
        threads = report.machine.thread_sweep();
    }
    threads.sort_unstable();
    threads.dedup();

    let instances = arguments.instances(engine)?;
    let most_rows = instances.iter().map(|instance| instance.rows).max().unwrap_or(0);
    let user_file = arguments.input.file(engine);
    let file_bytes = user_file.as_ref().map_or(Ok(0), UserFile::scratch_bytes)?;
    let scratch = ScratchFolder::create(context, SCRATCH_BYTES_PER_ROW * most_rows + file_bytes)?;
    let effort = if arguments.rows.is_some() { Effort::AsGiven } else { Effort::Full };
    let harness = Harness {
        context,
        scratch: &scratch,
        threads: &threads,
        cores: report.machine.cores,
        effort,
        cpu_use: Default::default(),
    };
    report.notes = setting_notes(&report.machine, &harness);

    if !arguments.score {
        report.notes.extend(disk_note(&scratch));
        outputs.print(&report.introduction())?;
    }
    if let Some(file) = &user_file {
        let measurement = engine.watch(|| harness.measure_file(file))?;
        outputs.print(&report.workload_section(&measurement))?;
        report.add(measurement);
    }
    for instance in &instances {
        let measurement = engine.watch(|| harness.measure_workload(instance))?;
        if let Some(command) = &arguments.versus {
            let solver = ExternalSolver::new(context, command)?;
            report.versus.extend(versus::run(&solver, instance)?);
        }
        outputs.print(&report.workload_section(&measurement))?;
        report.add(measurement);
    }
    // With --versus the question is about a solver, and not about the machine.
    if arguments.versus.is_none() {
        let score = engine.watch(|| Score::measure(&harness))?;
        report.notes.extend(score.noise_note());
        report.score = Some(score);
    }
    report.cpu_share = harness.cpu_share(&report.machine);
    report.notes.extend(report.busy_note());
    Ok(report)
}

/// What is wrong with the way that the benchmark was started, whatever it measures.
fn setting_notes(machine: &Machine, harness: &Harness<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    if machine.debug_build {
        notes.push("this is a debug build; measure one from `cargo build --release`".into());
    }
    let (threads, cores) = (harness.most_threads(), machine.cores);
    if threads > cores {
        notes.push(format!(
            "there are more threads than cores ({threads} on {cores}), so the speed-up cannot go on \
             rising; lower --threads"
        ));
    }
    notes
}

fn disk_note(scratch: &ScratchFolder) -> Option<String> {
    (!scratch.is_in_memory).then(|| {
        format!(
            "/dev/shm is missing or has no room, so the files are in {} and the disk may be what \
             is measured",
            paths::shown(&std::env::temp_dir())
        )
    })
}

impl Arguments {
    fn instances(&self, engine: &Engine) -> Result<Vec<Instance>> {
        let workloads = match (&self.workload[..], &self.versus) {
            _ if self.score || self.input.input.is_some() => &[],
            ([], None) => Workload::VARIANTS,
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
                instances.push(Instance::new(workload, tier, self.rows, &engine.context)?);
            }
        }
        Ok(instances)
    }

    /// The tiers in the cache. If there is none, `small` is built only for a user who asked for it.
    fn tiers(&self, engine: &Engine) -> Vec<Tier> {
        let cache = &engine.context.shared.admiral_tables;
        let mut tiers: Vec<_> =
            Tier::ALL.into_iter().filter(|&tier| cache.size(tier).is_some()).collect();
        if tiers.is_empty() && self.workload.contains(&Workload::AdmiralAny) {
            tiers.push(Tier::Small);
        } else if tiers.is_empty() {
            engine.progress.note(
                "admiral-any is left out, since the cache has no tables; `muster tables build small` adds it",
            );
        }
        tiers
    }
}

/// Where the report goes. The files are opened first, so that a bad path fails before the work.
struct Outputs<'a> {
    engine: &'a Engine,
    /// `None` if one of the files is `-`. The tables then go to standard error.
    stdout: Option<Output>,
    has_printed: bool,
    json: Option<Output>,
    markdown: Option<Output>,
    svg: Option<Output>,
}

impl<'a> Outputs<'a> {
    fn open(engine: &'a Engine, arguments: &Arguments) -> Result<Self> {
        let runtime = &engine.context.runtime;
        let Arguments { json, markdown, svg, compare, input, .. } = arguments;
        let files: Vec<_> =
            [json, markdown, svg].into_iter().filter(|path| path.is_some()).map(file).collect();
        let inputs: Vec<_> =
            compare.iter().chain(&input.input).map(|path| Some(path.as_path())).collect();
        paths::ensure_distinct(&inputs, &files)?;
        let stdout = (!files.contains(&None)).then(|| Output::create(runtime, None)).transpose()?;
        // A closed pipe ends the run quietly only if no file and no exit code depend on the rest.
        let is_only_result = files.is_empty() && arguments.versus.is_none();
        Ok(Self {
            engine,
            stdout: if is_only_result { stdout.map(Output::into_main) } else { stdout },
            has_printed: false,
            json: optional_output(engine, json)?,
            markdown: optional_output(engine, markdown)?,
            svg: optional_output(engine, svg)?,
        })
    }

    fn print(&mut self, section: &Document) -> Result<()> {
        let gap = if std::mem::replace(&mut self.has_printed, true) { "\n" } else { "" };
        self.print_text(&format!("{gap}{}", section.to_text()))
    }

    fn print_text(&mut self, text: &str) -> Result<()> {
        match &mut self.stdout {
            Some(stdout) => stdout.write(text.as_bytes())?,
            None => self.engine.progress.print(text.trim_end()),
        }
        Ok(())
    }
}

fn save(output: Option<Output>, contents: impl FnOnce() -> String) -> Result<()> {
    output.map_or(Ok(()), |output| output.save(contents().as_bytes()))
}
