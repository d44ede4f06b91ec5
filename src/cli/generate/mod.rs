//! `muster generate`.

mod arguments;

use std::hash::BuildHasher;

use anyhow::{Result, anyhow};

pub use arguments::Arguments;

use super::engine::PuzzleName;
use super::summary::Summary;
use super::{Engine, Finish, file};
use crate::admiral::AdmiralSampler;
use crate::batch::{Format, Monitor, Output, Tally};
use crate::camelot::{CamelotSampler, Size};
use crate::corpus::manifest::{CARD, MANIFEST, Manifest};
use crate::corpus::{self, Boards, Contest, Folder, Judge, Part, Plan, Splits, Table, unique};
use crate::puzzle::Puzzle;
use crate::puzzle::sampler::{Between, Sampler};

/// Where the boards go. It is opened before they are drawn, so that a bad path fails at once.
enum Destination<'a> {
    File(Output),
    Splits(Folder, &'a Splits),
    Contest(Contest),
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    arguments.check()?;
    match arguments.puzzle {
        PuzzleName::Camelot => {
            let camelot = engine.camelot(arguments.size.unwrap_or(Size::STANDARD));
            let any_size = arguments.size.is_none() && arguments.judge() != Some(Judge::Poj1178);
            let knights = arguments.knights.filter(|&knights| knights != Between::ANY);
            generate(
                engine,
                arguments,
                &camelot,
                &CamelotSampler::new(&camelot, knights, any_size)
                    .map_err(|reason| anyhow!(reason))?,
            )
        }
        PuzzleName::Admiral => {
            let admiral = engine.admiral(arguments.tables);
            let sampler = engine
                .watch(|| AdmiralSampler::new(&admiral, arguments.moves(), arguments.balanced));
            generate(engine, arguments, &admiral, &sampler?)
        }
    }
}

fn generate(
    engine: &Engine,
    arguments: &Arguments,
    puzzle: &dyn Puzzle,
    sampler: &dyn Sampler,
) -> Result<Finish> {
    let progress = &*engine.progress;
    let plan = plan(engine, arguments, puzzle, sampler)?;
    let destination = match (file(&arguments.output), arguments.judge(), &arguments.split) {
        (Some(path), Some(judge), _) => {
            Destination::Contest(Contest::create(path, judge, plan.rows)?)
        }
        (Some(path), None, Some(splits)) => {
            Destination::Splits(Folder::create(path, |_| false)?, splits)
        }
        (path, ..) => {
            super::check_extension(engine, path, arguments.table_format().is_some());
            Destination::File(Output::create(path)?)
        }
    };
    let rows = arguments.shard.map_or(0..plan.rows, |shard| shard.of(0..plan.rows));
    let begin = || {
        progress.begin(0, 0);
        progress.expect(rows.end - rows.start);
    };

    let choose = || {
        begin();
        unique::select(&plan, puzzle, progress)
    };
    let selection = arguments.is_unique().then(|| engine.watch(choose)).transpose()?;
    let shortfalls = selection.iter().flat_map(|selection| &selection.shortfalls);
    let notes: Vec<_> = shortfalls
        .map(|(want, count)| {
            format!("{want} ran out after {count}, so other depths make up the count")
        })
        .collect();

    let table = Table {
        puzzle,
        boards: selection.as_ref().map_or(&plan as &dyn Boards, |selection| selection),
        monitor: progress,
        columns: arguments.columns(),
        format: Format::of(
            file(&arguments.output).filter(|_| arguments.split.is_none()),
            arguments.table_format(),
        ),
        splits: arguments.split.as_ref(),
        rows_per_chunk: if sampler.is_slow() { 64 } else { 2048 },
    };
    let tally = engine.watch(|| {
        begin();
        match destination {
            Destination::Contest(contest) => contest.write(puzzle, table.boards, progress),
            Destination::Splits(folder, splits) => {
                write_splits(&table, folder, splits, arguments, plan.seed, &notes)
            }
            Destination::File(output) => {
                let mut parts = [Part::new(output)];
                table.write(rows.clone(), &mut parts)?;
                let [Part { output, tally, .. }] = parts;
                output.finish().map(|()| tally)
            }
        }
    })?;
    Summary::new(engine, &tally, 0).print(false);
    notes.iter().for_each(|note| progress.note(note));
    Ok(Finish::Clean)
}

fn plan<'a>(
    engine: &Engine,
    arguments: &Arguments,
    puzzle: &dyn Puzzle,
    sampler: &'a dyn Sampler,
) -> Result<Plan<'a>> {
    let mut leading = if arguments.edge_cases { sampler.edge_cases() } else { Vec::new() };
    if arguments.judge() == Some(Judge::Usaco) {
        let mut outcomes = corpus::outcomes(puzzle, &leading.iter().collect())?.into_iter();
        leading.retain(|_| outcomes.next().is_some_and(|outcome| outcome.moves().is_some()));
    }
    // Short enough to type, and to pass through JSON unrounded.
    let seed = arguments.seed.unwrap_or_else(|| std::hash::RandomState::new().hash_one(0) >> 24);
    let Arguments { rows, balanced, unsolvable, .. } = *arguments;
    let plan = Plan {
        sampler,
        seed,
        rows,
        moves: arguments.moves(),
        balanced,
        unsolvable: unsolvable.unwrap_or(0),
        leading,
    };
    plan.check(arguments.is_unique())?;
    if arguments.seed.is_none() {
        // Even when quiet, since the corpus cannot be made again without it.
        engine.progress.print(&format!("seed: {seed}"));
    }
    Ok(plan)
}

fn write_splits(
    table: &Table<'_>,
    folder: Folder,
    splits: &Splits,
    arguments: &Arguments,
    seed: u64,
    notes: &[String],
) -> Result<Tally> {
    let file_name = |split: &str| format!("{split}.{}", table.format.0.extension());
    let part = |split| Output::create(Some(&folder.file(&file_name(split)))).map(Part::new);
    let mut parts = splits.names().map(part).collect::<Result<Vec<_>>>()?;
    table.write(0..arguments.rows, &mut parts)?;

    let listed =
        splits.names().zip(&parts).map(|(split, part)| (split, file_name(split), part)).collect();
    let manifest = Manifest {
        puzzle: arguments.puzzle.as_str(),
        command: arguments.command(seed),
        seed,
        columns: table.columns.names(),
        splits: listed,
        notes,
    };
    folder.save(CARD, manifest.card().as_bytes())?;
    folder.save(MANIFEST, manifest.json().as_bytes())?;
    let mut total = Tally::default();
    for (split, Part { output, mut tally, .. }) in splits.names().zip(parts) {
        table.monitor.note(&format!("{} has {} rows", file_name(split), tally.rows));
        total.absorb(&mut tally);
        output.finish()?;
    }
    folder.finish().map(|()| total)
}
