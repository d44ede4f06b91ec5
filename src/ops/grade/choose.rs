//! Chooses what is judged in an input, from the options and the first rows.

use super::VerifyOptions;
use super::plan::{CHOOSE, Choice, Content, LABELS, OtherColumn, SampledColumn, rivalry};
use super::reply::{Key, ReplyColumn, other_reply};
use crate::ops::{Claims, Status};
use crate::puzzles::interface::BulkPuzzle;
use crate::runtime::{Error, Result};

/// The first rows of an input, and the columns in them that the user named.
#[derive(Default)]
pub(crate) struct FirstRows<'a> {
    /// All but one that holds only the boards.
    pub columns: Vec<SampledColumn<'a>>,
    pub boards: &'a [&'a [u8]],
    pub board_index: usize,
    pub is_board_named: bool,
    pub has_header: bool,
    pub solution: Option<usize>,
    /// The path to a part of each cell of `solution`.
    pub path: Option<String>,
    pub moves: Option<usize>,
}

impl VerifyOptions {
    /// Chooses the columns to judge, and returns them with these options as they apply to them.
    pub(crate) fn planned(
        mut self,
        rows: &FirstRows<'_>,
        puzzle: &dyn BulkPuzzle,
    ) -> Result<(Claims<usize>, Self)> {
        let is_named = rows.solution.is_some() || rows.moves.is_some();
        if self.extract && self.no_extract {
            let cure = "give {extract} or {no_extract}";
            return Err(Error::options("the options contradict each other").with_cure(cure));
        } else if self.labels && (is_named || self.extract) {
            let cure = "give {labels} without {solution_column}, {moves_column} and {extract}";
            return Err(Error::options("the options choose different columns").with_cure(cure));
        }
        self.plan.is_board_named = rows.is_board_named;
        self.plan.has_verdicts = rows.named("verdict").next().is_some();

        let mut claims = Claims { solution: rows.solution, moves: rows.moves, status: None };
        if !self.labels && rows.solution.is_none() && (!is_named || self.extract) {
            claims.solution = rows.reply_column(puzzle);
        }
        if let Some(index) = claims.solution {
            self.plan_replies(rows, index, puzzle);
        } else if !is_named {
            self.plan.choice = if self.labels { Choice::OnlyLabels } else { Choice::Labels };
            claims = if rows.has_header { rows.labels()? } else { rows.unnamed_labels(puzzle) };
        }
        self.plan_other_columns(rows, claims, puzzle)?;

        if claims == Claims::NONE || (self.extract && claims.solution.is_none()) {
            let labels =
                if self.extract { "" } else { ", and none named solution, moves or status" };
            let cause =
                format!("there is no column of replies, such as completion or response{labels}");
            return Err(Error::input(cause).with_cure(CHOOSE));
        }
        self.plan.others.iter().try_for_each(|other| self.plan.check_column(other))?;
        Ok((claims, self))
    }

    /// Learns how to read the replies in the column of this `index`.
    fn plan_replies(&mut self, rows: &FirstRows<'_>, index: usize, puzzle: &dyn BulkPuzzle) {
        let column = rows.columns.iter().find(|column| column.index == index);
        let (name, cells) =
            column.map_or(("", rows.boards), |column| (&column.name, &column.cells));
        let has_only_number = name.is_empty() && rows.columns.len() > 1;
        let name = if has_only_number { (index + 1).to_string() } else { name.into() };
        let is_output = matches!(Key::of(name.as_bytes()), Key::Output | Key::Outputs);
        let (plan, is_named) = (&mut self.plan, rows.solution.is_some());
        plan.reply = ReplyColumn::new(name, rows.path.clone(), self.samples);
        let profile = plan.reply.profile(cells, &|word| puzzle.is_move(word));
        plan.storage = profile.storage;
        plan.is_empty_an_answer = is_named && !self.extract;
        if !is_named {
            let may_be_key = is_output && profile.has_bare_moves;
            plan.choice = if may_be_key { Choice::ReplyOrKey } else { Choice::Reply };
        }
        self.samples |= profile.has_samples;
        self.extract |= !self.no_extract && (!is_named || profile.has_prose);
    }

    /// Lists the columns that are not judged, but whose cells can change something.
    fn plan_other_columns(
        &mut self,
        rows: &FirstRows<'_>,
        judged: Claims<usize>,
        puzzle: &dyn BulkPuzzle,
    ) -> Result<()> {
        let plan = &mut self.plan;
        let is_judged = |index| judged.iter().any(|(_, &judged)| judged == index);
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
        Ok(())
    }
}

impl FirstRows<'_> {
    /// The columns that have this name, in any case.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &SampledColumn<'_>> {
        self.columns.iter().filter(move |column| column.name.eq_ignore_ascii_case(name))
    }

    /// The column that has a reply's name or a model's messages. Of several, it is the one that
    /// tells the most, and each row shows whether the others agree with it.
    fn reply_column(&self, puzzle: &dyn BulkPuzzle) -> Option<usize> {
        let is_move = |word: &[u8]| puzzle.is_move(word);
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
            let mut columns = self.named(label);
            match (columns.next(), columns.next()) {
                (Some(one), Some(other)) => Err(rivalry(&one.title, &other.title)),
                (column, _) => Ok(column.map(|column| column.index)),
            }
        });
        Ok(Claims { solution: solution?, moves: moves?, status: status? })
    }

    /// The columns that `solve` adds to a file without a header, known by their status words.
    fn unnamed_labels(&self, puzzle: &dyn BulkPuzzle) -> Claims<usize> {
        let mut later = self.columns.iter().filter(|column| column.index >= self.board_index + 2);
        let status = later.rfind(|column| column.cells.iter().all(|cell| Status::is_name(cell)));
        let Some(&SampledColumn { index: status, .. }) = status else { return Claims::NONE };
        let next = self.columns.iter().find(|column| column.index == status + 1);
        let solution = next.filter(|column| !column.is_known && !self.is_canonical(column, puzzle));
        let solution = solution.map(|column| column.index);
        Claims { solution, moves: Some(status - 1), status: Some(status) }
    }

    fn is_canonical(&self, column: &SampledColumn<'_>, puzzle: &dyn BulkPuzzle) -> bool {
        column.cells.iter().zip(self.boards).all(|(cell, board)| {
            let mut canonical = Vec::new();
            puzzle.write_canonical(board, &mut canonical);
            *cell == canonical
        })
    }
}
