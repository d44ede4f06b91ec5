//! What is judged in an input, and what its other columns may hold.
//!
//! The first rows choose the columns. Every row is then held to that choice, so that no model's
//! answer lies unread beside a column that is judged in its place.

use std::borrow::Cow;
use std::cell::LazyCell;

use super::extract::{self, IsMove};
use super::reply::{Ending, Key, Member, Reply, ReplyColumn, Storage, container, other_reply};
use super::verdict::is_missing;
use crate::ops::row_size::SizeField;
use crate::ops::{Cell, DataType, Input, schema};
use crate::platform::text::{decode, excerpt, trim};
use crate::puzzles::interface::BulkPuzzle;
use crate::runtime::{Error, Result};

pub(super) const LABELS: [&str; 3] = ["solution", "moves", "status"];
pub(super) const CHOOSE: &str = "name the answer with {solution_column} or {moves_column}";

/// How the judged columns were chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Choice {
    #[default]
    Named,
    Reply,
    /// A column `output` of bare moves, which may as well be the answer key.
    ReplyOrKey,
    Labels,
    /// The user asked for the labels, whatever else there is.
    OnlyLabels,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    pub(super) choice: Choice,
    pub(super) reply: ReplyColumn,
    pub(super) storage: Storage,
    /// Whether an empty cell is a claim of zero moves, and not a reply without an answer.
    pub(super) is_empty_an_answer: bool,
    /// The columns that each row is checked by.
    pub others: Vec<OtherColumn>,
    /// Whether the user has said which column is the board.
    pub(super) is_board_named: bool,
    pub(super) has_verdicts: bool,
}

/// A column that is not judged.
#[derive(Clone, Debug)]
pub(crate) struct OtherColumn {
    pub index: usize,
    /// In lower case; empty if it has none.
    pub(super) name: String,
    /// For a message.
    pub(super) title: String,
    pub(super) key: Key,
    pub(super) content: Content,
}

/// What a column holds, as far as that shows that it is not a model's answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// It is the board's size, `id`, a partition, or text that Muster writes.
    Known,
    /// Row numbers, counts that Muster writes, or numbers that are not all whole.
    Numbers,
    Booleans,
    /// It has neither a name nor a value, as when every line ends in a separator.
    Nothing,
    /// Other whole numbers, which may be a model's counts of moves.
    Counts,
    Text,
}

/// A column in the first rows of an input.
#[derive(Default)]
pub(crate) struct SampledColumn<'a> {
    pub index: usize,
    pub name: String,
    pub title: String,
    /// Empty where a row has none.
    pub cells: Vec<&'a [u8]>,
    /// Whether it is a partition, or the column of sizes that the user named.
    pub is_known: bool,
}

/// The cells of a row that are not judged.
type OtherCells<'a> = Vec<(Cow<'a, OtherColumn>, &'a [u8])>;

impl Plan {
    pub fn judges_labels(&self) -> bool {
        matches!(self.choice, Choice::Labels | Choice::OnlyLabels)
    }

    pub(super) fn other_column(&self, column: &SampledColumn<'_>, is_leading: bool) -> OtherColumn {
        let (name, key) = (column.name.to_lowercase(), Key::of(column.name.as_bytes()));
        let content = self.content(&name, column, is_leading);
        OtherColumn { index: column.index, name, title: column.title.clone(), key, content }
    }

    /// What a column with this lower-case name holds. A leading one stands before the board.
    fn content(&self, name: &str, column: &SampledColumn<'_>, is_leading: bool) -> Content {
        let written = schema::ALL.iter().find(|field| {
            field.name == name.trim_start_matches("input_")
                && (self.has_verdicts || ![schema::ANSWER, schema::DETAIL].contains(field))
        });
        let is_own_text = written.is_some_and(|field| field.data_type == DataType::Text);
        let is_size = SizeField::named(name.as_bytes()).is_some();
        if column.is_known || name == "id" || is_size || is_own_text {
            return Content::Known;
        }
        let cells = || column.cells.iter().map(|cell| trim(cell)).filter(|cell| !is_missing(cell));
        let Some(numbers) = cells().map(number).collect::<Option<Vec<_>>>() else {
            return if cells().all(is_boolean) { Content::Booleans } else { Content::Text };
        };
        match numbers[..] {
            _ if written.is_some() => Content::Numbers,
            [] if name.is_empty() => Content::Nothing,
            [] => Content::Text,
            _ if are_row_numbers(name, &numbers, is_leading) => Content::Numbers,
            _ if numbers.iter().any(|number| number.fract() != 0.0) => Content::Numbers,
            _ => Content::Counts,
        }
    }

    /// Whether the rows' cells in a column can change anything.
    pub(super) fn needs(&self, other: &OtherColumn) -> bool {
        let is_position = other.name == schema::POSITION.name;
        match self.choice {
            Choice::OnlyLabels => is_position,
            Choice::Labels => is_position || other.content != Content::Known,
            Choice::ReplyOrKey => true,
            Choice::Named | Choice::Reply => is_position || other.key != Key::LeftOut,
        }
    }

    /// Fails if a column may be the model's answers, whatever its cells are.
    pub(super) fn check_column(&self, other: &OtherColumn) -> Result<()> {
        let has_meaning =
            other.name == "model" || other.key.is_reply() || matches!(other.key, Key::Sign(_));
        match (self.choice, other.content) {
            (Choice::Labels, Content::Counts | Content::Text) => Err(may_be_answers(other)),
            (Choice::ReplyOrKey, Content::Text | Content::Nothing) if !has_meaning => {
                Err(self.rivalry(other))
            }
            _ => Ok(()),
        }
    }

    /// Fails if a cell is the position that a reply may be about, as in the output of `steps`.
    pub(super) fn check_position(
        &self,
        other: &OtherColumn,
        cell: &[u8],
        board: &[u8],
        puzzle: &dyn BulkPuzzle,
    ) -> Result<()> {
        if self.is_board_named || other.name != schema::POSITION.name || cell == board {
            return Ok(());
        }
        let is_invalid = |text| puzzle.check(text).is_some();
        let normalized = |text| {
            let mut spelling = Vec::new();
            puzzle.for_board(text).write_normalized(text, &mut spelling);
            spelling
        };
        if is_invalid(cell) || is_invalid(board) || normalized(cell) == normalized(board) {
            return Ok(());
        }
        Err(Error::input("the rows have both a board and another position")
            .with_cure("say which the answers are about, with {column=board} or {column=position}"))
    }

    /// A row's cells that are not judged, once they have passed the checks of the first rows. A key
    /// that those lack means what it would mean there.
    fn other_cells<'a>(
        &'a self,
        input: &Input<'a>,
        row: usize,
        puzzle: &dyn BulkPuzzle,
    ) -> Result<OtherCells<'a>> {
        let cells = input.others.iter().map(|cells| cells[row].unwrap_or_default());
        let mut others: Vec<_> = self.others.iter().map(Cow::Borrowed).zip(cells).collect();
        for (key, cell) in input.late_cells_of(row) {
            let (name, title) = (decode(trim(key)).into(), format!("\"{}\"", excerpt(key)));
            let cell = cell.unwrap_or_default();
            let column = SampledColumn { name, title, cells: vec![cell], ..Default::default() };
            let other = self.other_column(&column, false);
            if self.judges_labels() && LABELS.contains(&other.name.as_str()) {
                let key = other.title;
                let cause = format!("the key {key} is not in the first rows, and would be judged");
                return Err(Error::input(cause).with_cure(CHOOSE));
            }
            self.check_column(&other)?;
            others.push((Cow::Owned(other), cell));
        }
        for (other, cell) in &others {
            self.check_position(other, cell, input.boards[row], puzzle)?;
        }
        Ok(others)
    }

    /// Fails at a row that has something beside its labels that may be a model's answer.
    pub(super) fn check_labels(&self, input: &Input<'_>, puzzle: &dyn BulkPuzzle) -> Result<()> {
        if self.others.is_empty() && input.late_cells.is_empty() {
            return Ok(());
        }
        for row in (0..input.boards.len()).filter(|&row| !input.boards[row].is_empty()) {
            let place = |error| (input.place_error)(row, error);
            for (other, cell) in self.other_cells(input, row, puzzle).map_err(place)? {
                let is_as_expected = match other.content {
                    Content::Numbers => number(trim(cell)).is_some(),
                    Content::Booleans => is_boolean(trim(cell)),
                    content => content != Content::Nothing,
                };
                if self.choice == Choice::Labels && !is_as_expected && !is_missing(trim(cell)) {
                    return Err(place(may_be_answers(&other)));
                }
            }
        }
        Ok(())
    }

    /// The reply in the judged `cell` of a row, with what the row says of how it ended.
    pub(super) fn read_reply<'a>(
        &self,
        input: &Input<'_>,
        row: usize,
        cell: Cell<'a>,
        puzzle: &dyn BulkPuzzle,
    ) -> Result<Reply<'a>> {
        let (cell, is_move) = (cell.unwrap_or_default(), |word: &[u8]| puzzle.is_move(word));
        let others = self.other_cells(input, row, puzzle)?;
        let members: Vec<_> = (others.iter().filter(|(_, cell)| !cell.is_empty()))
            .map(|(other, value)| Member {
                name: other.name.as_bytes().into(),
                key: other.key,
                value,
            })
            .collect();
        let storage = (input.storage)(row).unwrap_or(self.storage);
        let mut reply = self.reply.read(cell, storage, &members, &is_move)?;
        let has_failed =
            reply.samples.iter().all(|sample| matches!(sample.ending, Some(Ending::Failed(_))));
        if matches!(self.choice, Choice::Reply | Choice::ReplyOrKey) && !has_failed {
            self.check_rivals(&reply, &others, &is_move)?;
        }
        if self.storage == Storage::Json && !self.is_empty_an_answer && is_missing(trim(cell)) {
            reply.samples[0].ending.get_or_insert(Ending::Failed("there is no response".into()));
        }
        Ok(reply)
    }

    /// Fails if a cell has another reply or another answer than the column that was found.
    fn check_rivals(
        &self,
        reply: &Reply<'_>,
        others: &OtherCells<'_>,
        is_move: IsMove<'_>,
    ) -> Result<()> {
        let answer = |text: &str| extract::answer(text, is_move);
        let own_answers = LazyCell::new(|| reply.texts().filter_map(answer).collect::<Vec<_>>());
        let is_own =
            |rival: Vec<u8>| own_answers.iter().any(|own| own.eq_ignore_ascii_case(&rival));
        let is_silent = |reply: &Reply<'_>| reply.texts().next().is_none();
        for (other, cell) in others {
            if other.content == Content::Known && !other.key.is_reply() {
                continue;
            }
            let agrees = if let Some(rival) = other_reply(other.key, cell, is_move) {
                reply.includes([&rival].into_iter()) && is_silent(&rival) == is_silent(reply)
            } else {
                container(cell).is_some()
                    || matches!(other.key, Key::LeftOut | Key::Sign(_))
                    || ["target", "answer", "model"].contains(&other.name.as_str())
                    || answer(&decode(cell)).is_none_or(is_own)
            };
            if !agrees {
                return Err(self.rivalry(other));
            }
        }
        Ok(())
    }

    fn rivalry(&self, other: &OtherColumn) -> Error {
        rivalry(&format!("\"{}\"", excerpt(self.reply.name.as_bytes())), &other.title)
    }
}

pub(super) fn rivalry(one: &str, other: &str) -> Error {
    Error::input(format!("columns {one} and {other} could both be the answer")).with_cure(CHOOSE)
}

fn may_be_answers(other: &OtherColumn) -> Error {
    Error::input(format!("column {} might be a model's answers", other.title))
        .with_cure(format!("{CHOOSE}, or judge solution, moves and status with {{labels}}"))
}

fn number(cell: &[u8]) -> Option<f64> {
    // Much of the world writes a decimal comma.
    decode(cell).replacen(',', ".", 1).parse().ok()
}

fn is_boolean(cell: &[u8]) -> bool {
    ["true", "false", "t", "f"].iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a column numbers the rows, by its name or by its `numbers`, of which there are some.
fn are_row_numbers(name: &str, numbers: &[f64], is_leading: bool) -> bool {
    // These are the names that pandas, Polars and R give to their row numbers.
    let is_index = name == "index" || (name.is_empty() && is_leading);
    let is_unnamed = name.starts_with("unnamed: ") || name.starts_with("__index_level_");
    let counts_up = numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    let starts_at_top = numbers.len() > 1 && numbers[0] <= 1.0;
    is_index || is_unnamed || (counts_up && (is_leading || starts_at_top))
}
