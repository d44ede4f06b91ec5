//! `muster judge`.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::engine::PuzzleName;
use super::{Engine, Finish, file};
use crate::batch::output::ensure_distinct;
use crate::batch::{Monitor, Output, pipeline};
use crate::camelot::Size;
use crate::corpus::judge::{Judge, Reader};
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
    let mut reader = Reader::new(*judge, &mut source);

    let read = |batch: &mut Batch| {
        let start = reader.source().offset();
        batch.boards.clear();
        let has_more = reader.read(&mut batch.boards)?;
        batch.input_bytes = reader.source().offset() - start;
        reader.source().expected_length().inspect(|&length| progress.expect(length));
        Ok(has_more.then_some(batch.input_bytes as usize))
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
