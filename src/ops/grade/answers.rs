//! Reads the answers in a chunk of rows, and holds each row to the plan.

use std::borrow::Cow;
use std::cell::LazyCell;

use super::VerifyOptions;
use super::extract::{answer, write_answer};
use super::plan::{Choice, Content, OtherColumn, check_position};
use super::reply::{Ending, Key, MAX_SAMPLES, Reply, Sample, Source, Storage, other_reply};
use super::verdict::is_missing;
use crate::ops::Input;
use crate::platform::json;
use crate::platform::text::{decode, trim};
use crate::puzzles::{BulkPuzzle, TextList};
use crate::runtime::{Error, Result};

/// The answers in a chunk of replies: one for each sample of each.
#[derive(Default)]
pub(super) struct Answers {
    /// Each as words with spaces between them; empty where none was found.
    pub texts: TextList,
    pub is_found: Vec<bool>,
    /// Why a sample is not judged, where it is not.
    pub endings: Vec<Option<Ending>>,
    /// The input row of each.
    pub source_rows: Vec<usize>,
}

impl Answers {
    /// The value of each answer's row, from a value for each input row.
    pub fn spread<T: Copy>(&self, by_row: &[T]) -> Vec<T> {
        self.source_rows.iter().map(|&row| by_row[row]).collect()
    }
}

/// A cell that is not judged, with its column.
type OtherCell<'a> = (Cow<'a, OtherColumn>, &'a [u8]);

pub(super) struct RowReader<'a> {
    pub input: &'a Input<'a>,
    pub options: &'a VerifyOptions,
    pub puzzle: &'a dyn BulkPuzzle,
}

impl<'a> RowReader<'a> {
    /// Fails at a row that has something beside its labels that may be a model's answer.
    pub fn check_labels(&self) -> Result<()> {
        let (input, plan) = (self.input, &self.options.plan);
        if plan.others.is_empty() && input.late_cells.is_empty() {
            return Ok(());
        }
        for row in (0..input.boards.len()).filter(|&row| !input.boards[row].is_empty()) {
            let place = |error: Error| error.in_row(row);
            for (other, cell) in self.other_cells(row).map_err(place)? {
                plan.check_content(&other, trim(cell)).map_err(place)?;
            }
        }
        Ok(())
    }

    pub fn answers(&self) -> Result<Answers> {
        let Self { input, options, puzzle } = self;
        let mut answers = Answers::default();
        for (row, board) in input.boards.iter().enumerate() {
            let cell = input.claims.solution.as_ref().and_then(|cells| cells[row]);
            let reply = match self.reply(row, cell.unwrap_or_default()) {
                Ok(reply) => reply,
                // The row is malformed, and is reported as that.
                Err(_) if board.is_empty() => Reply::silent(Source::Data),
                Err(error) => return Err(error.in_row(row)),
            };
            let is_zero_moves =
                options.plan.is_empty_an_answer && cell.is_some() && reply.source == Source::Text;
            for Sample { text, mut ending } in reply.samples {
                ending.take_if(|why| options.keep_cut_off && matches!(why, Ending::CutOff(_)));
                let is_found = answers.texts.push_with(|out| match text {
                    _ if ending.is_some() => false,
                    None => is_zero_moves,
                    Some(text) if options.no_extract => {
                        out.extend_from_slice(text.as_bytes());
                        true
                    }
                    Some(text) => write_answer(&text, &|word| puzzle.is_move(word), out).is_some(),
                });
                answers.is_found.push(is_found);
                answers.endings.push(ending);
                answers.source_rows.push(row);
            }
        }
        Ok(answers)
    }

    /// The reply in the judged `cell` of a row, with what the row says of how it ended.
    fn reply(&self, row: usize, cell: &'a [u8]) -> Result<Reply<'a>> {
        let (plan, others) = (&self.options.plan, self.other_cells(row)?);
        let filled = others.iter().filter(|(_, cell)| !cell.is_empty());
        let members: Vec<_> = filled.map(|(other, cell)| other.member(cell)).collect();
        let storage = (self.input.storage)(row).unwrap_or(plan.storage);
        let mut reply =
            plan.reply.read(cell, storage, &members, &|word| self.puzzle.is_move(word))?;
        let has_failed =
            reply.samples.iter().all(|one| matches!(one.ending, Some(Ending::Failed(_))));
        if matches!(plan.choice, Choice::Reply | Choice::ReplyOrKey) && !has_failed {
            self.check_rivals(&reply, &others)?;
        }
        if reply.samples.len() > MAX_SAMPLES {
            let cause =
                format!("the reply has more than {MAX_SAMPLES} samples, which is the limit");
            return Err(Error::input(cause).with_cure("give each sample a row of its own"));
        } else if reply.samples.len() > 1 && !self.options.samples {
            let cause = "the reply has several samples, unlike most of the first ones";
            return Err(Error::input(cause).with_cure("pass {samples}"));
        }
        if plan.storage == Storage::Json && !plan.is_empty_an_answer && is_missing(trim(cell)) {
            reply.samples[0].ending.get_or_insert(Ending::Failed("there is no response".into()));
        }
        Ok(reply)
    }

    /// A row's cells that are not judged, once they have passed the checks of the first rows.
    fn other_cells(&self, row: usize) -> Result<Vec<OtherCell<'a>>> {
        let (input, plan) = (self.input, &self.options.plan);
        let cells = input.others.iter().map(|cells| cells[row].unwrap_or_default());
        let mut others: Vec<_> = plan.others.iter().map(Cow::Borrowed).zip(cells).collect();
        for (key, cell) in input.late_cells_of(row) {
            let cell = cell.unwrap_or_default();
            others.push((Cow::Owned(plan.late_column(key, cell)?), cell));
        }
        for (_, cell) in others.iter().filter(|(other, _)| plan.may_be_board(other)) {
            check_position(cell, input.boards[row], self.puzzle)?;
        }
        Ok(others)
    }

    /// Fails if a cell has another reply or another answer than the column that was found.
    fn check_rivals(&self, reply: &Reply<'_>, others: &[OtherCell<'_>]) -> Result<()> {
        let is_move = &|word: &[u8]| self.puzzle.is_move(word);
        let answer = |text: &str| answer(text, is_move);
        let answers = LazyCell::new(|| reply.texts().filter_map(answer).collect::<Vec<_>>());
        let is_own = |rival: Vec<u8>| answers.iter().any(|own| own.eq_ignore_ascii_case(&rival));
        let is_silent = |reply: &Reply<'_>| reply.texts().next().is_none();
        for (other, cell) in others {
            let agrees = if other.content == Content::Known && !other.key.is_reply() {
                true
            } else if let Some(rival) = other_reply(other.key, cell, is_move) {
                reply.includes([&rival].into_iter()) && is_silent(&rival) == is_silent(reply)
            } else {
                json::container(cell).is_some()
                    || matches!(other.key, Key::LeftOut | Key::Sign(_))
                    || ["target", "answer", "model"].contains(&other.name.as_str())
                    || answer(&decode(cell)).is_none_or(is_own)
            };
            if !agrees {
                return Err(self.options.plan.rivalry(other));
            }
        }
        Ok(())
    }
}
