//! The answers in a chunk of rows: one for each sample of each reply.

use super::VerifyOptions;
use super::claims::is_missing;
use super::extract::write_answer;
use super::plan::{CHOOSE, LABELS, OtherColumn, SampledColumn};
use super::reply::{Ending, MAX_SAMPLES, Member, Source, Storage};
use crate::ops::{Cell, Input};
use crate::platform::text::{decode, excerpt, trim};
use crate::puzzles::interface::{BulkPuzzle, TextList};
use crate::runtime::{Error, Result};

#[derive(Default)]
pub(super) struct FoundAnswers {
    /// Each answer as words with spaces between them; empty where none was found.
    pub texts: TextList,
    is_found: Vec<bool>,
    /// Why a sample is not judged, where it is not.
    pub endings: Vec<Option<Ending>>,
    /// The input row of each.
    pub source_rows: Vec<usize>,
    /// The number of each within its row, from 0.
    pub numbers: Vec<u32>,
}

/// A chunk of rows, with the plan that they are held to.
pub(super) struct RowReader<'a> {
    pub input: &'a Input<'a>,
    pub options: &'a VerifyOptions,
    pub puzzle: &'a dyn BulkPuzzle,
}

impl RowReader<'_> {
    /// Fails at a row that has something beside its labels that may be a model's answer.
    pub fn check_labels(&self) -> Result<()> {
        let (input, plan) = (self.input, &self.options.plan);
        if plan.others.is_empty() && input.late_cells.is_empty() {
            return Ok(());
        }
        (0..input.boards.len()).filter(|&row| !input.boards[row].is_empty()).try_for_each(|row| {
            let checked = self.with_other_cells(row, |others| {
                others.iter().try_for_each(|&(other, cell)| plan.check_beside_labels(other, cell))
            });
            checked.map_err(|error| (input.place_error)(row, error))
        })
    }

    pub fn answers(&self) -> Result<FoundAnswers> {
        let mut found = FoundAnswers::default();
        for (row, board) in self.input.boards.iter().enumerate() {
            match self.with_other_cells(row, |others| self.add_answers(row, others, &mut found)) {
                Ok(()) => {}
                // The row is malformed, and is reported as that.
                Err(_) if board.is_empty() => found.push(row, 0, None, |_| None),
                Err(error) => return Err((self.input.place_error)(row, error)),
            }
        }
        Ok(found)
    }

    /// Calls `read` with a row's cells that are not judged. A key that the first rows lack means
    /// what it would mean there.
    fn with_other_cells(
        &self,
        row: usize,
        read: impl FnOnce(&[(&OtherColumn, &[u8])]) -> Result<()>,
    ) -> Result<()> {
        let (input, plan) = (self.input, &self.options.plan);
        let mut late = Vec::new();
        for (key, cell) in input.late_cells_of(row) {
            let (name, cell) = (decode(trim(key)).into(), cell.unwrap_or_default());
            let title = format!("\"{}\"", excerpt(key));
            let column =
                SampledColumn { index: 0, name, title, cells: vec![cell], is_known: false };
            let other = plan.other_column(&column, false);
            if plan.judges_labels() && LABELS.contains(&other.name.as_str()) {
                let cause = format!(
                    "the key {} is not in the first rows, and would be judged",
                    other.title
                );
                return Err(Error::input(cause).with_cure(CHOOSE));
            }
            plan.check_column(&other)?;
            late.push((other, cell));
        }
        let planned = plan.others.iter().zip(&input.others);
        let planned = planned.map(|(other, cells)| (other, cells[row].unwrap_or_default()));
        let others: Vec<_> =
            planned.chain(late.iter().map(|(other, cell)| (other, *cell))).collect();
        for (other, cell) in &others {
            plan.check_position(other, cell, input.boards[row], self.puzzle)?;
        }
        read(&others)
    }

    fn add_answers(
        &self,
        row: usize,
        others: &[(&OtherColumn, &[u8])],
        found: &mut FoundAnswers,
    ) -> Result<()> {
        let (input, options, plan) = (self.input, self.options, &self.options.plan);
        let is_move = |word: &[u8]| self.puzzle.is_move(word);
        let cell = input.claims.solution.as_ref().and_then(|cells| cells[row]);
        let storage = (input.storage)(row).unwrap_or(plan.storage);
        let members = others.iter().filter(|(_, cell)| !cell.is_empty());
        let members = members.map(|&(other, value)| Member {
            name: other.name.as_bytes().into(),
            key: other.key,
            value,
        });
        let members: Vec<_> = members.collect();
        let mut reply = plan.reply.read(cell.unwrap_or_default(), storage, &members, &is_move)?;

        let has_failed =
            reply.samples.iter().all(|sample| matches!(sample.ending, Some(Ending::Failed(_))));
        if !has_failed {
            others.iter().try_for_each(|(other, cell)| {
                plan.check_beside_reply(other, cell, &reply, &is_move)
            })?;
        }
        if reply.samples.len() > MAX_SAMPLES {
            let cause =
                format!("the reply has more than {MAX_SAMPLES} samples, which is the limit");
            return Err(Error::input(cause).with_cure("give each sample a row of its own"));
        } else if reply.samples.len() > 1 && !options.samples {
            let cause = "the reply has several samples, unlike most of the first ones";
            return Err(Error::input(cause).with_cure("pass {samples}"));
        }
        if plan.storage == Storage::Json
            && !plan.is_empty_an_answer
            && cell.is_none_or(|cell| is_missing(trim(cell)))
        {
            reply.samples[0].ending.get_or_insert(Ending::Failed("there is no response".into()));
        }

        let is_zero_moves =
            plan.is_empty_an_answer && cell.is_some() && reply.source == Source::Text;
        for (number, mut sample) in (0..).zip(reply.samples) {
            sample
                .ending
                .take_if(|ending| options.keep_cut_off && matches!(ending, Ending::CutOff(_)));
            found.push(row, number, sample.ending, |out| match sample.text {
                None => is_zero_moves.then_some(()),
                Some(text) if options.no_extract => {
                    out.extend_from_slice(text.as_bytes());
                    Some(())
                }
                Some(text) => write_answer(&text, &is_move, out),
            });
        }
        Ok(())
    }
}

impl FoundAnswers {
    /// Adds a sample. `write` appends its answer, if it has one.
    fn push(
        &mut self,
        row: usize,
        number: u32,
        ending: Option<Ending>,
        write: impl FnOnce(&mut Vec<u8>) -> Option<()>,
    ) {
        self.is_found.push(self.texts.push_with(|out| ending.is_none() && write(out).is_some()));
        self.endings.push(ending);
        self.source_rows.push(row);
        self.numbers.push(number);
    }

    pub fn cells(&self) -> Vec<Cell<'_>> {
        self.texts
            .iter()
            .zip(&self.is_found)
            .map(|(text, is_found)| is_found.then_some(text))
            .collect()
    }

    /// The value of each answer's row, from a value for each input row.
    pub fn spread<T: Copy>(&self, by_row: &[T]) -> Vec<T> {
        self.source_rows.iter().map(|&row| by_row[row]).collect()
    }
}
