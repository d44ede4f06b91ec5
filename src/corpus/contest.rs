//! Writes generated boards as a folder of contest tests: `01.in`, `01.ans` and so on.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::{Boards, Folder, Judge, next_rows};
use crate::batch::{Monitor, Tally, pipeline};
use crate::puzzle::{Answers, MoveLimit, Puzzle, Query, TextList};

pub struct Contest {
    judge: Judge,
    rows: u64,
    folder: Folder,
    digits: usize,
}

#[derive(Default)]
struct Test {
    rows: Range<u64>,
    boards: TextList,
    answers: Answers,
}

impl Contest {
    pub fn create(path: &Path, judge: Judge, rows: u64) -> Result<Self> {
        let files = rows.div_ceil(judge.boards_per_file());
        let digits = files.to_string().len().max(2);
        let will_write = |name: &str| matches!(name.split_once('.'), Some((stem, "in" | "ans")) if stem.len() == digits && stem.parse().is_ok_and(|number| (1..=files).contains(&number)));
        Ok(Self { judge, rows, folder: Folder::create(path, will_write)?, digits })
    }

    pub fn write(
        self,
        puzzle: &dyn Puzzle,
        boards: &dyn Boards,
        monitor: &dyn Monitor,
    ) -> Result<Tally> {
        let Self { judge, rows, folder, digits } = self;
        let (mut rows, mut tally) = (0..rows, Tally::default());
        let read =
            |test: &mut Test| Ok(next_rows(&mut rows, judge.boards_per_file(), &mut test.rows));
        let work = |test: &mut Test| {
            test.boards.clear();
            boards.fill(test.rows.clone(), &mut test.boards)?;
            test.answers =
                puzzle.solve(&test.boards.to_slices(), Query::moves(MoveLimit::Contest))?;
            let (mut input, mut answers) = (Vec::new(), Vec::new());
            judge.write_input(test.boards.iter(), &mut input);
            test.answers
                .outcomes
                .iter()
                .for_each(|&outcome| judge.write_answer(outcome, &mut answers));
            let number = test.rows.start / judge.boards_per_file() + 1;
            folder.save(&format!("{number:0digits$}.in"), &input)?;
            folder.save(&format!("{number:0digits$}.ans"), &answers)
        };
        pipeline::run(read, work, |test| {
            tally.count(&test.answers.outcomes);
            monitor.advance(test.rows.end - test.rows.start, test.rows.end - test.rows.start);
            Ok(())
        })?;
        folder.finish()?;
        Ok(tally)
    }
}
