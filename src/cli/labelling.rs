//! What `solve` and `verify` share: their flags, and running a table of boards.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::engine::PuzzleName;
use super::summary::Summary;
use super::{Engine, extra_output, file};
use crate::Observer;
use crate::admiral::Tier;
use crate::batch::tally::INVALID;
use crate::batch::{
    self, Column, Format, Job, Layout, Monitor, Output, Overrides, Settings, Shard, Source, Tally,
};
use crate::builtin::Judge;
use crate::camelot::Size;
use crate::puzzle::Puzzle;
use crate::puzzle::outcome::NO_LIMIT;

#[derive(clap::Args)]
#[group(id = "table")]
pub struct Arguments {
    /// CSV, TSV or JSONL, plain or compressed with gzip or zstd [default: standard input]
    input: Option<PathBuf>,

    /// Where the rows go; .tsv, .jsonl, .gz and .zst select the format [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    /// The puzzle [default: recognised from the first boards]
    #[arg(long, ignore_case = true, help_heading = "Boards")]
    puzzle: Option<PuzzleName>,

    /// The size of Camelot boards that give none
    #[arg(long, value_name = "ROWSxCOLS", default_value = "8x8", help_heading = "Boards")]
    size: Size,

    /// Tables for Admiral past 20 moves [default: the best in the cache, else small]
    #[arg(long, value_name = "TIER", help_heading = "Boards")]
    tables: Option<Tier>,

    /// The board column, by name or counted from 1 [default: `board`, else the only one with boards]
    #[arg(long, value_name = "NAME|N", help_heading = "Input")]
    column: Option<Column>,

    /// The input's delimiter: one character, or `tab` [default: detected]
    #[arg(long, value_name = "C", value_parser = parse_delimiter, help_heading = "Input")]
    delimiter: Option<u8>,

    /// The first line is a row
    #[arg(long, help_heading = "Input")]
    no_header: bool,

    /// Skip exactly this many lines first [default: titles and comments above the header]
    #[arg(long, value_name = "N", help_heading = "Input")]
    skip_lines: Option<u64>,

    /// The output's format [default: what its extension says, else csv]
    #[arg(long, help_heading = "Output")]
    format: Option<Format>,

    /// Put ' before carried cells that a spreadsheet would run as formulas
    #[arg(long, help_heading = "Output")]
    escape_formulas: bool,

    /// Also write every invalid row here, as CSV: line,reason,record
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    rejects: Option<PathBuf>,

    /// Also write the counts and the timing here, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    summary: Option<PathBuf>,

    /// End at the first invalid row, with exit code 2 and no output file
    #[arg(long, help_heading = "Running")]
    strict: bool,

    /// Go on from the last checkpoint of an interrupted run, if there is one
    #[arg(long, help_heading = "Running")]
    resume: bool,

    /// Do only the I-th of N consecutive parts of the input, I from 1
    #[arg(long, value_name = "I/N", help_heading = "Running")]
    shard: Option<Shard>,
}

fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[delimiter] if !delimiter.is_ascii_alphanumeric() && !b"\"\r\n".contains(&delimiter) => {
            Ok(delimiter)
        }
        _ => Err(
            "expected one ASCII character other than a letter, a digit or a quote, such as ';', or the word tab",
        ),
    }
}

pub fn parse_limit(text: &str) -> Result<u32, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        Ok(NO_LIMIT)
    } else {
        text.parse().map_err(|_| "expected a number of moves, or none")
    }
}

/// `--max-moves` as a checkpoint records it.
pub fn limit_setting(limit: u32) -> (String, String) {
    ("--max-moves".into(), if limit == NO_LIMIT { "none".into() } else { limit.to_string() })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Solve,
    Verify,
}

/// An input whose layout and puzzle are known.
pub struct Input {
    pub layout: Layout,
    pub puzzle: std::sync::Arc<dyn Puzzle>,
    name: PuzzleName,
}

impl Arguments {
    pub fn open(&self, engine: &Engine) -> Result<(Source, Input)> {
        let extras = [&self.rejects, &self.summary].into_iter().filter(|path| path.is_some());
        batch::output::ensure_distinct(
            file(&self.input),
            &[&self.output].into_iter().chain(extras).map(file).collect::<Vec<_>>(),
        )?;
        let mut source = engine.open(file(&self.input))?;
        if let Some(judge) = Judge::recognise(&source.peek(256)?)
            .filter(|_| self.delimiter.is_none() && self.skip_lines.is_none())
        {
            bail!(
                "{} looks like the input of an online judge, not a table; `muster judge {judge}` reads it",
                source.name
            );
        }

        let names = self.puzzle.map_or(PuzzleName::ALL.into(), |name| vec![name]);
        let puzzles: Vec<_> =
            names.iter().map(|&name| engine.puzzle(name, self.size, self.tables)).collect();
        let overrides = Overrides {
            column: self.column.clone(),
            delimiter: self.delimiter,
            no_header: self.no_header,
            skip_lines: self.skip_lines,
        };
        let layout = batch::detect(
            &mut source,
            &overrides,
            &puzzles.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
        )?;
        layout.notes.iter().for_each(|note| engine.progress.note(note));

        let first_cell = layout
            .sample
            .iter()
            .find_map(|row| row.get(layout.board).filter(|cell| !cell.is_empty()));
        let name = self.puzzle.or(layout.puzzle.map(|index| names[index])).unwrap_or_else(|| {
            let name = PuzzleName::guess(first_cell.map_or(&[], Vec::as_slice));
            if !layout.sample.is_empty() {
                engine.progress.note(&format!("the first rows have no boards, so the puzzle is taken to be {}; --puzzle sets it", name.as_str()));
            }
            name
        });
        Ok((source, Input { layout, puzzle: engine.puzzle(name, self.size, self.tables), name }))
    }

    /// Labels every row and prints the summary. `settings` has the command's own options.
    pub fn run(
        &self,
        engine: &Engine,
        mut source: Source,
        input: &Input,
        (operation, claims, reads): (
            &dyn crate::ops::Operation,
            crate::ops::Claims<usize>,
            &[&str],
        ),
        purpose: Purpose,
        mut settings: Settings,
    ) -> Result<Tally> {
        let Input { layout, puzzle, name } = input;
        let (output, rejects) = (file(&self.output), self.rejects.as_deref());
        let format = Format::of(output, self.format);
        super::check_extension(engine, output, self.format.is_some());
        let text = |value: Option<String>| value.unwrap_or_default();
        let shared = [
            ("--puzzle", name.as_str().into()),
            ("--size", self.size.to_string()),
            ("--column", (layout.board + 1).to_string()),
            (
                "--delimiter",
                text(layout.syntax.delimiter().map(|byte| byte.escape_ascii().to_string())),
            ),
            ("--no-header", layout.header.is_none().to_string()),
            ("--skip-lines", layout.lines_before.to_string()),
            ("--format", format.0.extension().into()),
            ("--escape-formulas", self.escape_formulas.to_string()),
            (
                "--rejects",
                text(rejects.and_then(|path| Some(path.file_name()?.to_string_lossy().into()))),
            ),
            ("--strict", self.strict.to_string()),
            ("--shard", text(self.shard.map(|shard| shard.to_string()))),
            (
                "added columns",
                operation.fields().iter().map(|field| field.name).collect::<Vec<_>>().join(","),
            ),
        ];
        settings.extend(shared.map(|(name, value)| (name.into(), value)));

        let summary_file = extra_output(&self.summary)?;
        let job = Job {
            layout,
            puzzle: &**puzzle,
            operation,
            claims,
            reads,
            kernel: engine.kernel,
            monitor: &*engine.progress,
            output,
            format,
            rejects: self.rejects.is_some().then(|| file(&self.rejects)),
            escapes_formulas: self.escape_formulas,
            strict: self.strict,
            shard: self.shard,
            resume: self.resume,
            settings,
        };
        let is_verify = purpose == Purpose::Verify;
        engine.progress.event(crate::Event::Stage {
            name: if is_verify { "verifying" } else { "solving" },
            work: 0,
            rows: 0,
        });
        let mut finished = engine.watch(|| job.run(&mut source))?;

        let summary = Summary::new(engine, &finished.tally, finished.resumed_rows);
        if let Some(mut output) = summary_file {
            output.write(summary.json(name.as_str(), is_verify).as_bytes())?;
            finished.outputs.push(output);
        }
        finished.outputs.into_iter().rev().try_for_each(Output::finish)?;
        summary.print(true);
        finished.tally.hints.iter().for_each(|hint| {
            engine.progress.hint(&super::spell(&crate::Message::hint(hint.clone())))
        });
        if finished.tally.statuses[INVALID] > batch::INVALID_ROWS_NAMED && rejects.is_none() {
            engine.progress.hint("--rejects FILE lists every invalid row with its line and cause");
        }
        Ok(finished.tally)
    }
}
