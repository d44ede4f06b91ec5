//! `muster judge`.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::engine::PuzzleName;
use super::{Engine, Finish, file};
use crate::batch::output::ensure_distinct;
use crate::batch::{Chunker, InputError, Monitor, Output, lines, pipeline};
use crate::builtin::Judge;
use crate::camelot::Size;
use crate::puzzle::{MoveLimit, Query, TextList};

/// Read and answer an online judge's input, as a contest solution would
#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo D4A3A8H1H8 | muster judge poj1178
  muster judge usaco camelot.in -o camelot.out")]
pub struct Arguments {
    /// Whose format to read and write
    #[arg(ignore_case = true)]
    judge: Judge,

    /// The judge's input [default: standard input]
    input: Option<PathBuf>,

    /// Where the answers go [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

impl clap::ValueEnum for Judge {
    fn value_variants<'a>() -> &'a [Self] {
        strum::VariantArray::VARIANTS
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        let help = match self {
            Self::Poj1178 => "Camelot on 8x8 boards, one to a line",
            Self::Usaco => "Camelot on one board of any size",
            Self::Hdu6171 => "Admiral within 20 moves",
        };
        Some(clap::builder::PossibleValue::new(<&str>::from(self)).help(help))
    }
}

pub fn puzzle_of(judge: Judge) -> PuzzleName {
    if judge == Judge::Hdu6171 { PuzzleName::Admiral } else { PuzzleName::Camelot }
}

#[derive(Default)]
struct Batch {
    boards: TextList,
    input_bytes: u64,
    out: Vec<u8>,
}

pub fn run(engine: &Engine, Arguments { judge, input, output }: &Arguments) -> Result<Finish> {
    ensure_distinct(file(input), &[file(output)])?;
    let (mut source, mut output) = (engine.open(file(input))?, Output::create(file(output))?);
    let (puzzle, progress) =
        (engine.puzzle(puzzle_of(*judge), Size::STANDARD, None), &*engine.progress);
    if let Some(other) = Judge::recognise(&source.peek(256)?).filter(|other| other != judge) {
        bail!(
            "{} is in the format of {other}, not {judge}; `muster judge {other}` reads it",
            source.name
        );
    }
    let (name, mut parser) = (source.name.clone(), judge.parser());
    let mut chunker = Chunker::of_lines(&mut source);
    let (mut chunk, mut line_number, mut has_ended) = (Vec::new(), 0, false);

    let read = |batch: &mut Batch| {
        if has_ended {
            return Ok(None);
        }
        batch.boards.clear();
        chunker
            .next(&mut chunk)
            .map_err(|error| InputError::locate(error.into(), &name, line_number))?;
        for (_, line) in lines(&chunk) {
            line_number += 1;
            parser
                .read_line(line, &mut batch.boards)
                .map_err(|error| error.at(format_args!("{name}, line {line_number}")))?;
        }
        has_ended = chunk.is_empty();
        if has_ended {
            parser.finish(&mut batch.boards).map_err(|error| {
                error.at(format_args!("{name} ends too soon, after line {line_number}"))
            })?;
        }
        batch.input_bytes = chunk.len() as u64;
        chunker.source.expected_length().inspect(|&length| progress.expect(length));
        Ok(Some(chunk.len()))
    };
    let work = |Batch { boards, input_bytes, out }: &mut Batch| {
        let answers = puzzle.solve(&boards.to_slices(), Query::moves(MoveLimit::Contest))?;
        out.clear();
        answers.outcomes.iter().for_each(|&outcome| judge.write_answer(outcome, out));
        progress.advance(*input_bytes, answers.outcomes.len() as u64);
        Ok(())
    };
    engine.watch(|| {
        progress.begin(0, 0);
        pipeline::run(read, work, |batch| output.write_during(progress, &batch.out))
    })?;
    output.finish().map(|()| Finish::Clean)
}
