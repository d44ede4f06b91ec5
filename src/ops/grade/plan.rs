//! What is judged in an input, and what its other columns may hold.
//!
//! The first rows choose the columns. Every row is then held to that choice, so that no model's
//! answer lies unread beside a column that is judged in its place.

use super::VerifyOptions;
use super::extract::holds_only_moves;
use super::reply::{Key, Member, ReplyColumn, Source, other_reply};
use super::verdict::is_missing;
use crate::ops::row_size::SizeField;
use crate::ops::{Author, Claims, DataType, Status, schema};
use crate::platform::text::{decode, excerpt, trim};
use crate::puzzles::BulkPuzzle;
use crate::runtime::{Error, Result};

const LABELS: [&str; 3] = ["solution", "moves", "status"];
const CHOOSE: &str = "name the answer with {solution_column} or {moves_column}";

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
    pub(super) author: Author,
    /// Whether an empty cell is a claim of zero moves, and not a reply without an answer.
    pub(super) is_empty_an_answer: bool,
    /// The columns that each row is checked by.
    pub others: Vec<OtherColumn>,
    /// Whether the user has said which column is the board.
    pub is_board_named: bool,
    has_verdicts: bool,
    /// Counts the rows of each distinct board too, which a report needs for pass@k.
    pub counts_boards: bool,
    /// The group of the rows that name none of their own, if rows are counted by group.
    pub group: Option<String>,
}

/// A column that is not judged.
#[derive(Clone, Debug)]
pub(crate) struct OtherColumn {
    pub index: usize,
    /// In lower case; empty if it has none.
    pub(super) name: String,
    /// For a message.
    title: String,
    pub(super) key: Key,
    pub(super) content: Content,
}

impl OtherColumn {
    pub(super) fn member<'a>(&'a self, value: &'a [u8]) -> Member<'a> {
        Member { name: self.name.as_bytes().into(), key: self.key, value }
    }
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

/// The first rows of an input, and the columns in them that the user named.
pub(crate) struct FirstRows<'a> {
    pub puzzle: &'a dyn BulkPuzzle,
    /// All but one that holds only the boards.
    pub columns: Vec<SampledColumn<'a>>,
    pub boards: &'a [&'a [u8]],
    pub board_index: usize,
    pub has_header: bool,
    pub named: Claims<usize>,
    /// The path to a part of each cell of the named solution.
    pub path: Option<String>,
}

impl VerifyOptions {
    /// Fails if options contradict each other, or the user's naming of a column to judge.
    pub(super) fn check(&self, is_named: bool) -> Result<()> {
        if self.extract && self.no_extract {
            let cure = "give {extract} or {no_extract}";
            return Err(Error::options("the options contradict each other").with_cure(cure));
        } else if self.labels && (is_named || self.extract) {
            let cure = "give {labels} without {solution_column}, {moves_column} and {extract}";
            return Err(Error::options("the options choose different columns").with_cure(cure));
        }
        Ok(())
    }

    /// Chooses the columns to judge, and fits these options to them.
    pub(crate) fn choose_columns(&mut self, rows: &FirstRows<'_>) -> Result<Claims<usize>> {
        let (mut claims, is_named) = (rows.named, rows.named != Claims::NONE);
        self.check(is_named)?;
        self.plan.has_verdicts = rows.called("verdict").next().is_some();

        if !self.labels && claims.solution.is_none() && (!is_named || self.extract) {
            claims.solution = rows.reply_column();
            self.plan.choice = claims.solution.map_or(Choice::Named, |_| Choice::Reply);
        }
        if let Some(index) = claims.solution {
            let column = rows.columns.iter().find(|column| column.index == index);
            let name = column.map_or("", |column| &column.name);
            let has_only_number = name.is_empty() && rows.columns.len() > 1;
            let name = if has_only_number { (index + 1).to_string() } else { name.into() };
            self.plan.reply = ReplyColumn::new(name, rows.path.clone(), self.samples);
            self.fit_to_replies(column.map_or(rows.boards, |column| &column.cells), rows.puzzle);
        } else if !is_named && !self.extract {
            self.plan.choice = if self.labels { Choice::OnlyLabels } else { Choice::Labels };
            claims = if rows.has_header { rows.labels()? } else { rows.unnamed_labels() };
        }
        let is_judged = |index| claims.iter().any(|(_, &judged)| judged == index);
        for column in rows.columns.iter().filter(|column| !is_judged(column.index)) {
            self.plan.add_other_column(column, rows)?;
        }

        if claims == Claims::NONE || (self.extract && claims.solution.is_none()) {
            let replies = "there is no column of replies, such as completion or response";
            let labels =
                if self.extract { "" } else { ", and none named solution, moves or status" };
            return Err(Error::input(format!("{replies}{labels}")).with_cure(CHOOSE));
        }
        self.plan.others.iter().try_for_each(|other| self.plan.check_column(other))?;
        Ok(claims)
    }

    /// Learns from the first `cells` of the plan's column of replies how to read them all.
    pub(super) fn fit_to_replies(&mut self, cells: &[&[u8]], puzzle: &dyn BulkPuzzle) {
        let (plan, is_move) = (&mut self.plan, &|word: &[u8]| puzzle.is_move(word));
        // A bare cell holds only moves or a status.
        let (mut filled, mut texts, mut bare, mut has_samples) = (0, 0, 0, false);
        for cell in cells.iter().filter(|cell| !is_missing(trim(cell))) {
            filled += 1;
            let Ok(reply) = plan.reply.read(cell, Author::Json, &[], is_move) else { continue };
            let is_text = reply.source == Source::Text;
            let is_string_list = cell[0] == b'[' && cell[1..].trim_ascii_start().starts_with(b"\"");
            let has_only_moves = || reply.texts().all(|text| holds_only_moves(text, is_move));
            texts += usize::from(is_text);
            bare += usize::from((is_text || is_string_list) && has_only_moves());
            has_samples |= !is_text && (reply.samples.len() > 1 || is_string_list);
        }
        // This decides only whether a cell that cannot be read stops the run, or earns nothing.
        let is_json = filled > 0 && 2 * texts <= filled;
        plan.author = if is_json { Author::Json } else { Author::Text };
        let is_named = plan.choice == Choice::Named;
        let is_output = matches!(Key::of(plan.reply.name.as_bytes()), Key::Output | Key::Outputs);
        if !is_named && is_output && bare > 0 {
            plan.choice = Choice::ReplyOrKey;
        }
        plan.is_empty_an_answer = is_named && !self.extract;
        self.samples |= has_samples && (is_json || plan.reply.key.is_plural());
        // Extraction turns itself on, unless the user named a column that holds only bare moves.
        self.extract |= !self.no_extract && (!is_named || bare < filled);
    }
}

impl FirstRows<'_> {
    /// The columns that have this name, in any case.
    pub fn called(&self, name: &str) -> impl Iterator<Item = &SampledColumn<'_>> {
        self.columns.iter().filter(move |column| column.name.eq_ignore_ascii_case(name))
    }

    /// The column that has a reply's name or a model's messages. Of several, it is the one that
    /// tells the most, and each row shows whether the others agree with it.
    fn reply_column(&self) -> Option<usize> {
        let is_move = |word: &[u8]| self.puzzle.is_move(word);
        let ranked = self.columns.iter().filter(|column| !column.is_known).filter_map(|column| {
            let key = Key::of(column.name.as_bytes());
            let replies = column.cells.iter().filter_map(|cell| other_reply(key, cell, &is_move));
            let rank = replies.map(|reply| reply.rank()).max();
            (key.is_reply() || rank.is_some()).then_some(((rank, key.is_reply()), column.index))
        });
        ranked.rev().max_by_key(|&(rank, _)| rank).map(|(_, index)| index)
    }

    /// Whether `other` is like `b_finish_reason`, while the judged `a` has an `a_finish_reason`.
    fn is_another_models_reason(&self, other: &OtherColumn, judged: &str) -> bool {
        let names = || self.columns.iter().map(|column| column.name.to_lowercase());
        let judged = judged.to_lowercase();
        let has_own = |end: &str| !end.is_empty() && names().any(|own| own == judged.clone() + end);
        other.key.is_reason()
            && !other.name.starts_with(&judged)
            && names().any(|model| other.name.strip_prefix(&model).is_some_and(has_own))
    }

    fn labels(&self) -> Result<Claims<usize>> {
        let [solution, moves, status] = LABELS.map(|label| {
            let mut columns = self.called(label);
            match (columns.next(), columns.next()) {
                (Some(one), Some(other)) => Err(rivalry(&one.title, &other.title)),
                (column, _) => Ok(column.map(|column| column.index)),
            }
        });
        Ok(Claims { solution: solution?, moves: moves?, status: status? })
    }

    /// The columns that `solve` adds to a file without a header, known by their status words.
    fn unnamed_labels(&self) -> Claims<usize> {
        let mut later = self.columns.iter().filter(|column| column.index >= self.board_index + 2);
        let status = later.rfind(|column| column.cells.iter().all(|cell| Status::is_name(cell)));
        let Some(&SampledColumn { index: status, .. }) = status else { return Claims::NONE };
        let next = self.columns.iter().find(|column| column.index == status + 1);
        let solution = next.filter(|column| !column.is_known && !self.is_canonical(column));
        let solution = solution.map(|column| column.index);
        Claims { solution, moves: Some(status - 1), status: Some(status) }
    }

    fn is_canonical(&self, column: &SampledColumn<'_>) -> bool {
        column.cells.iter().zip(self.boards).all(|(cell, board)| {
            let mut canonical = Vec::new();
            self.puzzle.write_canonical(board, &mut canonical);
            *cell == canonical
        })
    }
}

impl Plan {
    pub fn judges_labels(&self) -> bool {
        matches!(self.choice, Choice::Labels | Choice::OnlyLabels)
    }

    /// Lists a column that is not judged, if its cells can change something.
    fn add_other_column(&mut self, column: &SampledColumn<'_>, rows: &FirstRows<'_>) -> Result<()> {
        let mut other = self.other_column(column, column.index < rows.board_index);
        if !rows.has_header && rows.is_canonical(column) {
            other.content = Content::Known;
        }
        if self.may_be_board(&other) {
            let mut pairs = column.cells.iter().zip(rows.boards);
            pairs.try_for_each(|(cell, board)| check_position(cell, board, rows.puzzle))?;
        }
        let is_needed = match self.choice {
            _ if other.name == schema::POSITION.name => true,
            Choice::OnlyLabels => false,
            Choice::Labels => other.content != Content::Known,
            Choice::ReplyOrKey => true,
            Choice::Named | Choice::Reply => other.key != Key::LeftOut,
        };
        if is_needed && !rows.is_another_models_reason(&other, &self.reply.name) {
            self.others.push(other);
        }
        Ok(())
    }

    fn other_column(&self, column: &SampledColumn<'_>, is_leading: bool) -> OtherColumn {
        let (name, key) = (column.name.to_lowercase(), Key::of(column.name.as_bytes()));
        let content = self.content(&name, column, is_leading);
        OtherColumn { index: column.index, name, title: column.title.clone(), key, content }
    }

    /// What a column with this lower-case name holds. A leading one stands before the board.
    fn content(&self, name: &str, column: &SampledColumn<'_>, is_leading: bool) -> Content {
        let written = schema::find(name.trim_start_matches("input_"))
            .filter(|field| self.has_verdicts || ![schema::ANSWER, schema::DETAIL].contains(field));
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

    /// Fails if a column may be the model's answers, whatever its cells are.
    fn check_column(&self, other: &OtherColumn) -> Result<()> {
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

    /// A key that the first rows lack means what it would mean there, with this one `cell`.
    pub(super) fn late_column(&self, key: &[u8], cell: &[u8]) -> Result<OtherColumn> {
        let (name, title) = (decode(trim(key)).into(), format!("\"{}\"", excerpt(key)));
        let column = SampledColumn { name, title, cells: vec![cell], ..Default::default() };
        let other = self.other_column(&column, false);
        if self.judges_labels() && LABELS.contains(&other.name.as_str()) {
            let cause =
                format!("the key {} is not in the first rows, and would be judged", other.title);
            return Err(Error::input(cause).with_cure(CHOOSE));
        }
        self.check_column(&other).map(|()| other)
    }

    /// Fails if a cell beside the labels is not what the first rows had.
    pub(super) fn check_content(&self, other: &OtherColumn, cell: &[u8]) -> Result<()> {
        match other.content {
            _ if self.choice != Choice::Labels => Ok(()),
            Content::Numbers if number(cell).is_some() => Ok(()),
            Content::Booleans if is_boolean(cell) => Ok(()),
            Content::Known | Content::Counts | Content::Text => Ok(()),
            _ if is_missing(cell) => Ok(()),
            _ => Err(may_be_answers(other)),
        }
    }

    /// Whether its cells must pass [`check_position`].
    pub(super) fn may_be_board(&self, other: &OtherColumn) -> bool {
        !self.is_board_named && other.name == schema::POSITION.name
    }

    pub(super) fn rivalry(&self, other: &OtherColumn) -> Error {
        rivalry(&format!("\"{}\"", excerpt(self.reply.name.as_bytes())), &other.title)
    }
}

/// Fails if a cell is the position that a reply may be about, as in the output of `steps`.
pub(super) fn check_position(cell: &[u8], board: &[u8], puzzle: &dyn BulkPuzzle) -> Result<()> {
    let is_valid = |text| puzzle.check(text).is_none();
    let spelling = |text| {
        let mut normalized = Vec::new();
        puzzle.for_board(text).write_normalized(text, &mut normalized);
        normalized
    };
    if cell != board && is_valid(cell) && is_valid(board) && spelling(cell) != spelling(board) {
        let cure = "say which the answers are about, with {column=board} or {column=position}";
        return Err(Error::input("the rows have both a board and another position").with_cure(cure));
    }
    Ok(())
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

/// Whether a column numbers the rows, by its name or by its `numbers`, of which there are some.
fn are_row_numbers(name: &str, numbers: &[f64], is_leading: bool) -> bool {
    // These are the names that pandas, Polars and R give to their row numbers.
    let is_index = name == "index" || (name.is_empty() && is_leading);
    let is_unnamed = name.starts_with("unnamed: ") || name.starts_with("__index_level_");
    let counts_up = numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    let starts_at_top = numbers.len() > 1 && numbers[0] <= 1.0;
    is_index || is_unnamed || (counts_up && (is_leading || starts_at_top))
}
