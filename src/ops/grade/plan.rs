//! What is judged in an input, and what its other columns may hold.
//!
//! The first rows choose the columns. Every row is then held to that choice, so that no model's
//! answer lies unread beside a column that is judged in its place.

use super::claims::is_missing;
use super::extract::{self, IsMove};
use super::reply::{Key, Reply, ReplyColumn, Storage, Survey, container};
use super::{VerifyOptions, reply};
use crate::ops::row_size::SizeField;
use crate::ops::{Claims, DataType, schema};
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
pub(crate) struct SampledColumn<'a> {
    pub index: usize,
    pub name: String,
    pub title: String,
    /// Empty where a row has none.
    pub cells: Vec<&'a [u8]>,
    /// Whether it is a partition, or the column of sizes that the user named.
    pub is_known: bool,
}

/// The columns that the user named.
#[derive(Default)]
pub(crate) struct Named {
    /// With the path to a part of each cell.
    pub solution: Option<(usize, Option<String>)>,
    pub moves: Option<usize>,
    pub is_board_named: bool,
}

/// The first rows of an input.
pub(crate) struct FirstRows<'a> {
    /// All but one that holds only the boards.
    pub columns: Vec<SampledColumn<'a>>,
    pub boards: &'a [&'a [u8]],
    pub board_index: usize,
    pub has_header: bool,
}

impl VerifyOptions {
    /// Chooses the columns to judge, and returns them with these options as they apply to them.
    pub(crate) fn planned(
        &self,
        rows: &FirstRows<'_>,
        named: Named,
        puzzle: &dyn BulkPuzzle,
    ) -> Result<(Claims<usize>, Self)> {
        let is_move = |word: &[u8]| puzzle.is_move(word);
        let is_named = named.solution.is_some() || named.moves.is_some();
        if self.extract && self.no_extract {
            return Err(Error::options("the options contradict each other")
                .with_cure("give {extract} or {no_extract}"));
        } else if self.labels && (is_named || self.extract) {
            return Err(Error::options("the options choose different columns").with_cure(
                "give {labels} without {solution_column}, {moves_column} and {extract}",
            ));
        }
        let mut options = self.clone();
        let plan = &mut options.plan;
        plan.is_board_named = named.is_board_named;
        plan.has_verdicts =
            rows.columns.iter().any(|column| column.name.eq_ignore_ascii_case("verdict"));
        let mut claims = Claims { moves: named.moves, ..Claims::NONE };

        let is_searched = !self.labels && named.solution.is_none() && (!is_named || self.extract);
        let found = if is_searched { rows.reply_column(&is_move) } else { None };
        if let Some((index, path)) = named.solution.or(found.map(|index| (index, None))) {
            claims.solution = Some(index);
            let column = rows.columns.iter().find(|column| column.index == index);
            let (name, cells) =
                column.map_or(("", rows.boards), |column| (&column.name, &column.cells));
            let name = if name.is_empty() && rows.columns.len() > 1 {
                (index + 1).to_string()
            } else {
                name.into()
            };
            plan.reply = ReplyColumn::new(name, path, self.samples);
            let survey = Survey::of(&plan.reply, cells, &is_move);
            plan.storage = survey.storage;
            plan.is_empty_an_answer = found.is_none() && !self.extract;
            if found.is_some() {
                let may_be_key = survey.has_bare
                    && matches!(Key::of(plan.reply.name.as_bytes()), Key::Output { .. });
                plan.choice = if may_be_key { Choice::ReplyOrKey } else { Choice::Reply };
            }
            options.samples |= survey.has_samples;
            options.extract |= !self.no_extract && (found.is_some() || survey.has_prose);
        } else if !is_named {
            plan.choice = if self.labels { Choice::OnlyLabels } else { Choice::Labels };
            claims = if rows.has_header { rows.labels()? } else { rows.unnamed_labels(puzzle) };
        }

        let plan = &mut options.plan;
        let is_judged = |index: usize| claims.iter().any(|(_, &judged)| judged == index);
        for column in rows.columns.iter().filter(|column| !is_judged(column.index)) {
            let mut other = plan.other_column(column, column.index < rows.board_index);
            if !rows.has_header && rows.is_canonical(column, puzzle) {
                other.content = Content::Known;
            }
            for (cell, board) in column.cells.iter().zip(rows.boards) {
                plan.check_position(&other, cell, board, puzzle)?;
            }
            if plan.needs(&other) && !rows.is_another_models_reason(&other, &plan.reply.name) {
                plan.others.push(other);
            }
        }
        if claims.iter().next().is_none() || (self.extract && claims.solution.is_none()) {
            let labels =
                if self.extract { "" } else { ", and none named solution, moves or status" };
            let cause =
                format!("there is no column of replies, such as completion or response{labels}");
            return Err(Error::input(cause).with_cure(CHOOSE));
        }
        plan.others.iter().try_for_each(|other| plan.check_column(other))?;
        Ok((claims, options))
    }
}

impl FirstRows<'_> {
    /// The column that has a reply's name or a model's messages. Of several, it is the one that
    /// tells the most, and each row shows whether the others agree with it.
    fn reply_column(&self, is_move: IsMove<'_>) -> Option<usize> {
        let ranked = self.columns.iter().filter(|column| !column.is_known).filter_map(|column| {
            let key = Key::of(column.name.as_bytes());
            let replies =
                column.cells.iter().filter_map(|cell| reply::other_reply(key, cell, is_move));
            let rank = replies.map(|reply| reply.rank()).max();
            (key.is_reply() || rank.is_some()).then_some(((rank, key.is_reply()), column.index))
        });
        ranked.rev().max_by_key(|&(rank, _)| rank).map(|(_, index)| index)
    }

    /// Whether `other` is like `b_finish_reason`, while the judged `a` has an `a_finish_reason`.
    fn is_another_models_reason(&self, other: &OtherColumn, judged: &str) -> bool {
        let names = || self.columns.iter().map(|column| column.name.to_lowercase());
        let judged = judged.to_lowercase();
        other.key.is_reason()
            && !other.name.starts_with(&judged)
            && names().any(|model| {
                other.name.strip_prefix(&model).is_some_and(|end| {
                    !end.is_empty() && names().any(|own| own == judged.clone() + end)
                })
            })
    }

    fn labels(&self) -> Result<Claims<usize>> {
        let [solution, moves, status] = LABELS.map(|label| {
            let mut columns =
                self.columns.iter().filter(|column| column.name.eq_ignore_ascii_case(label));
            match (columns.next(), columns.next()) {
                (Some(one), Some(other)) => Err(rivalry(&one.title, &other.title)),
                (column, _) => Ok(column.map(|column| column.index)),
            }
        });
        Ok(Claims { solution: solution?, moves: moves?, status: status? })
    }

    /// The columns that `solve` adds to a file without a header, known by their status words.
    fn unnamed_labels(&self, puzzle: &dyn BulkPuzzle) -> Claims<usize> {
        let holds_statuses = |column: &&SampledColumn<'_>| {
            column.index >= self.board_index + 2
                && column.cells.iter().all(|cell| crate::ops::Status::is_name(cell))
        };
        let Some(status) = self.columns.iter().rfind(holds_statuses).map(|column| column.index)
        else {
            return Claims::NONE;
        };
        let next = self.columns.iter().find(|column| column.index == status + 1);
        let solution = next.filter(|column| !column.is_known && !self.is_canonical(column, puzzle));
        Claims {
            solution: solution.map(|column| column.index),
            moves: Some(status - 1),
            status: Some(status),
        }
    }

    fn is_canonical(&self, column: &SampledColumn<'_>, puzzle: &dyn BulkPuzzle) -> bool {
        column.cells.iter().zip(self.boards).all(|(cell, board)| {
            let mut canonical = Vec::new();
            puzzle.write_canonical(board, &mut canonical);
            *cell == canonical
        })
    }
}

impl Plan {
    pub fn judges_labels(&self) -> bool {
        matches!(self.choice, Choice::Labels | Choice::OnlyLabels)
    }

    pub(super) fn other_column(
        &self,
        column: &SampledColumn<'_>,
        is_before_board: bool,
    ) -> OtherColumn {
        let name = column.name.to_lowercase();
        let cells = || column.cells.iter().map(|cell| trim(cell)).filter(|cell| !is_missing(cell));
        let numbers: Option<Vec<f64>> = cells().map(number).collect();
        let written =
            schema::ALL.iter().find(|field| field.name == name.trim_start_matches("input_"));
        let written = written.filter(|&&field| {
            self.has_verdicts || ![schema::ANSWER, schema::DETAIL].contains(field)
        });
        // These are the names that pandas, Polars and R give to their row numbers.
        let is_index = name == "index"
            || (name.is_empty() && is_before_board)
            || ["unnamed: ", "__index_level_"].iter().any(|start| name.starts_with(start));
        let content = if column.is_known
            || name == "id"
            || SizeField::named(name.as_bytes()).is_some()
            || written.is_some_and(|field| field.data_type == DataType::Text)
        {
            Content::Known
        } else if let Some(numbers) = numbers {
            let counts_up = numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
            let is_numbering = match numbers[..] {
                [] => false,
                [first, _, ..] if first <= 1.0 => counts_up || is_index,
                _ => counts_up && is_before_board || is_index,
            };
            if is_numbering
                || written.is_some()
                || numbers.iter().any(|number| number.fract() != 0.0)
            {
                Content::Numbers
            } else if numbers.is_empty() && name.is_empty() {
                Content::Nothing
            } else if numbers.is_empty() {
                Content::Text
            } else {
                Content::Counts
            }
        } else if cells().all(is_boolean) {
            Content::Booleans
        } else {
            Content::Text
        };
        OtherColumn {
            index: column.index,
            key: Key::of(column.name.as_bytes()),
            name,
            title: column.title.clone(),
            content,
        }
    }

    /// Whether the rows' cells in a column can change anything.
    fn needs(&self, other: &OtherColumn) -> bool {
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
        let is_unknown = matches!(other.content, Content::Counts | Content::Text);
        let is_text =
            matches!(other.content, Content::Text | Content::Nothing) && other.name != "model";
        match self.choice {
            Choice::Labels if is_unknown => Err(may_be_answers(other)),
            Choice::ReplyOrKey
                if is_text && !other.key.is_reply() && !matches!(other.key, Key::Sign(_)) =>
            {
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
        let [position, start] = [cell, board].map(|text| {
            let mut spelling = Vec::new();
            puzzle.for_board(text).write_normalized(text, &mut spelling);
            spelling
        });
        if puzzle.check(cell).is_some() || puzzle.check(board).is_some() || position == start {
            return Ok(());
        }
        Err(Error::input("the rows have both a board and another position")
            .with_cure("say which the answers are about, with {column=board} or {column=position}"))
    }

    /// Fails if a cell beside the labels is not what the first rows had.
    pub(super) fn check_beside_labels(&self, other: &OtherColumn, cell: &[u8]) -> Result<()> {
        let is_as_expected = |cell: &[u8]| match other.content {
            Content::Numbers => number(cell).is_some(),
            Content::Booleans => is_boolean(cell),
            Content::Nothing => false,
            _ => true,
        };
        if self.choice != Choice::Labels || is_as_expected(trim(cell)) || is_missing(trim(cell)) {
            return Ok(());
        }
        Err(may_be_answers(other))
    }

    /// Fails if a cell has another reply or another answer than the column that was found.
    pub(super) fn check_beside_reply(
        &self,
        other: &OtherColumn,
        cell: &[u8],
        reply: &Reply<'_>,
        is_move: IsMove<'_>,
    ) -> Result<()> {
        if !matches!(self.choice, Choice::Reply | Choice::ReplyOrKey)
            || other.content == Content::Known && !other.key.is_reply()
        {
            return Ok(());
        }
        let agrees = if let Some(second) = reply::other_reply(other.key, cell, is_move) {
            let is_silent = |reply: &Reply<'_>| reply.texts().next().is_none();
            reply.includes([&second].into_iter()) && is_silent(&second) == is_silent(reply)
        } else if container(cell).is_some()
            || matches!(other.key, Key::LeftOut | Key::Sign(_))
            || ["target", "answer", "model"].contains(&other.name.as_str())
        {
            true
        } else {
            extract::answer(&decode(cell), is_move).is_none_or(|answer| {
                let mut own = reply.texts().filter_map(|text| extract::answer(text, is_move));
                own.any(|own| own.eq_ignore_ascii_case(&answer))
            })
        };
        if agrees { Ok(()) } else { Err(self.rivalry(other)) }
    }

    fn rivalry(&self, other: &OtherColumn) -> Error {
        rivalry(&format!("\"{}\"", excerpt(self.reply.name.as_bytes())), &other.title)
    }
}

fn rivalry(one: &str, other: &str) -> Error {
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
