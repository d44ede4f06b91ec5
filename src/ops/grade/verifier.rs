//! Grades a chunk of rows: holds each to the plan, finds the answer in its reply, judges that, and
//! counts the results.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use itertools::Itertools;

use super::VerifyOptions;
use super::analysis::{Analysis, Play};
use super::extract::{answer, write_answer};
use super::plan::{Choice, Content, OtherColumn, check_position};
use super::reply::{Key, MAX_SAMPLES, Reply, Sample, Source, other_reply};
use super::verdict::{Reason, RewardKind, RowClaims, is_missing};
use crate::ops::scores::{Grade, Samples, Scores};
use crate::ops::{
    Author, Cell, Claims, Column, Difficulty, Ending, Field, Input, Labelled, Operation, Verdict,
    schema,
};
use crate::platform::json;
use crate::platform::text::{decode, trim};
use crate::puzzles::{BulkPuzzle, MoveLimit, Outcome, Query, TextList};
use crate::runtime::{Error, Result};

/// The group of the rows whose cell is empty, in a column of groups that the user named.
const UNNAMED_GROUP: &str = "(none)";
const INVALID: Grade = Grade { difficulty: None, verdict: Verdict::Invalid, reward: f64::NAN };

pub(super) struct Verifier {
    pub puzzle: Arc<dyn BulkPuzzle>,
    pub options: VerifyOptions,
}

/// The answers in a chunk of replies: one for each sample of each.
#[derive(Default)]
struct FoundAnswers {
    /// Each as words with spaces between them; empty where none was found.
    texts: TextList,
    is_found: Vec<bool>,
    /// Why a sample is not judged, where it is not.
    endings: Vec<Option<Ending>>,
    /// The input row of each.
    source_rows: Vec<usize>,
}

impl FoundAnswers {
    /// The value of each answer's row, from a value for each input row.
    fn spread<T: Copy>(&self, by_row: &[T]) -> Vec<T> {
        self.source_rows.iter().map(|&row| by_row[row]).collect()
    }
}

/// A cell that is not judged, with its column.
type OtherCell<'a> = (Cow<'a, OtherColumn>, &'a [u8]);

/// The rows to judge: those of a chunk, or one for each of their samples.
struct RowsToJudge<'a> {
    boards: &'a [&'a [u8]],
    /// What `solve` says of each board.
    outcomes: Vec<Option<Outcome>>,
    cells: Claims<&'a [Cell<'a>]>,
    groups: Option<Vec<Cell<'a>>>,
    why_invalid: &'a dyn Fn(usize) -> String,
    /// It is empty if the cells are labels.
    answers: &'a FoundAnswers,
}

impl Operation for Verifier {
    fn fields(&self) -> Vec<Field> {
        let mut fields = Vec::from_iter(self.repeats_rows().then_some(schema::SAMPLE));
        fields.extend([schema::OPTIMUM, schema::VERDICT, schema::REWARD, schema::DETAIL]);
        fields.extend(self.options.extract.then_some(schema::ANSWER));
        if self.options.analyze {
            fields.extend([schema::LENGTH, schema::REMAINING, schema::FIRST_MISTAKE]);
        }
        fields
    }

    fn is_slow(&self, first_boards: &[&[u8]]) -> bool {
        // An answer may lead from an easy board to a hard one, and each sample repeats its row.
        self.follows_moves()
            || self.repeats_rows()
            || self.puzzle.is_slow(self.options.max_moves, first_boards)
    }

    fn repeats_rows(&self) -> bool {
        self.options.samples && !self.options.plan.judges_labels()
    }

    fn apply(&self, input: &Input<'_>) -> Result<Labelled> {
        let Self { options, puzzle } = self;
        let query = Query { on_progress: input.on_progress, ..Query::moves(options.max_moves) };
        let (boards, why_invalid, groups) = (input.boards, input.why_invalid, self.groups(input));
        let outcomes = puzzle.solve(boards, query)?.outcomes;
        if options.plan.judges_labels() {
            self.check_labels(input)?;
            let (cells, answers) = (input.claims.map(Vec::as_slice), &FoundAnswers::default());
            return self.grade(RowsToJudge {
                boards,
                outcomes,
                cells,
                groups,
                why_invalid,
                answers,
            });
        }

        // Each sample of a reply is a row to judge, but its board is solved only once.
        let answers = self.answers(input)?;
        let mut cells = input.claims.map(|cells| answers.spread(cells));
        let texts = answers.texts.iter().zip(&answers.is_found);
        let texts = texts.map(|(text, is_found)| is_found.then_some(text));
        cells.solution = cells.solution.map(|_| texts.collect());
        let by_sample = self.grade(RowsToJudge {
            boards: &answers.spread(boards),
            outcomes: answers.spread(&outcomes),
            cells: cells.map(Vec::as_slice),
            groups: groups.map(|cells| answers.spread(&cells)),
            why_invalid: &|sample| why_invalid(answers.source_rows[sample]),
            answers: &answers,
        })?;
        if !options.samples {
            return Ok(by_sample);
        }
        let mut labelled = Labelled::new(by_sample.columns, outcomes);
        let numbers = answers.source_rows.chunk_by(usize::eq).flat_map(|row| 0..row.len() as u32);
        labelled.columns.insert(0, Column::integers(numbers.map(Some)));
        labelled.tally.scores = by_sample.tally.scores;
        labelled.tally.extra_rows = (answers.source_rows.len() - boards.len()) as u64;
        labelled.source_rows = Some(answers.source_rows);
        Ok(labelled)
    }
}

impl Verifier {
    /// Whether some result depends on the positions that an answer passes through.
    fn follows_moves(&self) -> bool {
        self.options.analyze || self.options.reward == RewardKind::Progress
    }

    /// What a row claims, and the limit on its board's moves.
    #[inline(always)]
    fn read(&self, rows: &RowsToJudge<'_>, row: usize) -> (RowClaims, u32) {
        let claims = RowClaims::read(&*self.puzzle, rows.boards[row], rows.cells.map(|of| of[row]));
        (claims, self.puzzle.limit_for(rows.boards[row], self.options.max_moves))
    }

    /// Each row's group, which by default is its `model` even if the first rows have none.
    fn groups<'a>(&self, input: &Input<'a>) -> Option<Vec<Cell<'a>>> {
        let has_default = self.options.plan.group.is_some();
        if input.groups.is_some() || !has_default || input.late_cells.is_empty() {
            return input.groups.clone();
        }
        let model =
            |row| input.late_cells_of(row).find(|(key, _)| key.eq_ignore_ascii_case(b"model"))?.1;
        Some((0..input.boards.len()).map(model).collect())
    }

    /// Fails at a row that has something beside its labels that may be a model's answer.
    fn check_labels(&self, input: &Input<'_>) -> Result<()> {
        let plan = &self.options.plan;
        if plan.others.is_empty() && input.late_cells.is_empty() {
            return Ok(());
        }
        for row in (0..input.boards.len()).filter(|&row| !input.boards[row].is_empty()) {
            let place = |error: Error| error.in_row(row);
            for (other, cell) in self.other_cells(input, row).map_err(place)? {
                plan.check_content(&other, trim(cell)).map_err(place)?;
            }
        }
        Ok(())
    }

    /// Finds the answer in each sample of each row.
    fn answers(&self, input: &Input<'_>) -> Result<FoundAnswers> {
        let Self { options, puzzle } = self;
        let mut answers = FoundAnswers::default();
        for (row, board) in input.boards.iter().enumerate() {
            let cell = input.claims.solution.as_ref().and_then(|cells| cells[row]);
            let reply = match self.reply(input, row, cell.unwrap_or_default()) {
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
                    Some(text) if options.no_extract => out.write_all(text.as_bytes()).is_ok(),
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
    fn reply<'a>(&self, input: &Input<'a>, row: usize, cell: &'a [u8]) -> Result<Reply<'a>> {
        let (plan, others) = (&self.options.plan, self.other_cells(input, row)?);
        let filled = others.iter().filter(|(_, cell)| !cell.is_empty());
        let members: Vec<_> = filled.map(|(other, cell)| other.member(cell)).collect();
        let author = (input.author)(row).unwrap_or(plan.author);
        let mut reply =
            plan.reply.read(cell, author, &members, &|word| self.puzzle.is_move(word))?;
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
        if plan.author == Author::Json && !plan.is_empty_an_answer && is_missing(trim(cell)) {
            reply.samples[0].ending.get_or_insert(Ending::Failed("there is no response".into()));
        }
        Ok(reply)
    }

    /// A row's cells that are not judged, once they have passed the checks of the first rows.
    fn other_cells<'a>(&'a self, input: &Input<'a>, row: usize) -> Result<Vec<OtherCell<'a>>> {
        let plan = &self.options.plan;
        let cells = input.others.iter().map(|cells| cells[row].unwrap_or_default());
        let mut others: Vec<_> = plan.others.iter().map(Cow::Borrowed).zip(cells).collect();
        for (key, cell) in input.late_cells_of(row) {
            let cell = cell.unwrap_or_default();
            others.push((Cow::Owned(plan.late_column(key, cell)?), cell));
        }
        for (_, cell) in others.iter().filter(|(other, _)| plan.may_be_board(other)) {
            check_position(cell, input.boards[row], &*self.puzzle)?;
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
        let agrees = |(other, cell): &OtherCell<'_>| match other_reply(other.key, cell, is_move) {
            Some(rival) => reply.includes([&rival]) && is_silent(&rival) == is_silent(reply),
            None if json::container(cell).is_some() => true,
            None if matches!(other.key, Key::LeftOut | Key::Sign(_)) => true,
            None if ["target", "answer", "model"].contains(&other.name.as_str()) => true,
            None => answer(&decode(cell)).is_none_or(is_own),
        };
        let is_known = |(of, _): &OtherCell<'_>| of.content == Content::Known && !of.key.is_reply();
        let rival = others.iter().find(|other| !is_known(other) && !agrees(other));
        rival.map_or(Ok(()), |(other, _)| Err(self.options.plan.rivalry(other)))
    }

    fn grade(&self, mut rows: RowsToJudge<'_>) -> Result<Labelled> {
        self.solve_past_limit(&mut rows)?;
        let (mut grades, details, plays) = self.judge(&rows);
        let (options, analysis) = (&self.options, Analysis { puzzle: &*self.puzzle, plays });
        if options.reward == RewardKind::Progress {
            analysis.reward_progress(&mut grades)?;
        }
        let codes = grades.iter().map(|grade| grade.verdict as u8).collect();
        let mut columns = vec![
            Column::integers(rows.outcomes.iter().map(|outcome| outcome.and_then(Outcome::moves))),
            Column::Category { names: Verdict::NAMES, codes },
            Column::Float(grades.iter().map(|grade| grade.reward).collect()),
            Column::Text(details),
        ];
        columns.extend(options.extract.then(|| Column::Text(rows.answers.texts.clone())));
        if options.analyze {
            columns.extend(analysis.columns(grades.len())?);
        }
        let scores = self.scores_by_group(&rows, &grades);
        let mut labelled = Labelled::new(columns, rows.outcomes);
        labelled.tally.scores = scores;
        Ok(labelled)
    }

    /// Solves again, without the limit, the boards whose rows need the optimum. For example, a
    /// solution that is longer than the limit may still be optimal.
    fn solve_past_limit(&self, rows: &mut RowsToJudge<'_>) -> Result<()> {
        let needs_optimum = |&row: &usize| {
            let (claims, limit) = self.read(rows, row);
            claims.exceed(limit) || (self.follows_moves() && claims.attempt.is_some())
        };
        let too_difficult = rows.outcomes.iter().positions(|&of| of == Some(Outcome::TooDifficult));
        let needed: Vec<_> = too_difficult.filter(needs_optimum).collect();
        if !needed.is_empty() {
            let boards: Vec<_> = needed.iter().map(|&row| rows.boards[row]).collect();
            let exact = self.puzzle.solve(&boards, Query::moves(MoveLimit::None))?.outcomes;
            needed.into_iter().zip(exact).for_each(|(row, outcome)| rows.outcomes[row] = outcome);
        }
        Ok(())
    }

    /// Each row's grade and `detail`, and its play if it has one that the options have a use for.
    fn judge<'a>(&self, rows: &RowsToJudge<'a>) -> (Vec<Grade>, TextList, Vec<Play<'a>>) {
        let (mut grades, mut plays) = (Vec::with_capacity(rows.boards.len()), Vec::new());
        let mut details = TextList::with_capacity(rows.boards.len(), 0);
        for (row, (&board, &truth)) in rows.boards.iter().zip(&rows.outcomes).enumerate() {
            let Some(truth) = truth else {
                grades.push(INVALID);
                details.push((rows.why_invalid)(row).as_bytes());
                continue;
            };
            let (claims, limit) = self.read(rows, row);
            let ending = rows.answers.endings.get(row).and_then(Option::as_ref);
            let ending = ending.map(Ending::to_string);
            let (verdict, reason) = match &ending {
                Some(ending) => (Verdict::Unreadable, Reason::Other(ending)),
                None => claims.judge(truth, limit),
            };
            // Past the limit the optimum is known only for some answers, so grouping by it there
            // would sort the good answers from the bad.
            let difficulty = Some(Difficulty::of(truth, limit));
            let reward = self.options.reward.score((verdict, reason));
            grades.push(Grade { difficulty, verdict, reward });
            details.push_with(|out| {
                if verdict != Verdict::Correct {
                    write!(out, "{reason}").expect("writing to memory cannot fail");
                }
            });

            if self.follows_moves()
                && let Some(attempt) = claims.attempt
                && let Some(moves) = rows.cells.solution.and_then(|cells| cells[row])
            {
                plays.push(Play { row, board, moves, attempt, optimum: truth.moves() });
            }
        }
        (grades, details, plays)
    }

    fn scores_by_group(&self, rows: &RowsToJudge<'_>, grades: &[Grade]) -> Scores {
        let (all, mut scores) = (Vec::from_iter(0..grades.len()), Scores::default());
        match (&rows.groups, self.options.plan.group.as_deref()) {
            (None, None) => return self.scores(rows, grades, &all),
            (None, Some(name)) => scores.add_group(name.into(), self.scores(rows, grades, &all)),
            (Some(names), default) => {
                let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
                for row in all {
                    groups.entry(names[row].unwrap_or_default()).or_default().push(row);
                }
                let unnamed = default.unwrap_or(UNNAMED_GROUP);
                for (name, group) in groups {
                    let name = if name.is_empty() { unnamed.into() } else { decode(name) };
                    scores.add_group(name.into(), self.scores(rows, grades, &group));
                }
            }
        }
        scores
    }

    fn scores(&self, rows: &RowsToJudge<'_>, grades: &[Grade], group: &[usize]) -> Scores {
        let mut scores = Scores::of(group.iter().map(|&row| grades[row]));
        if rows.answers.endings.is_empty() && !self.options.plan.counts_boards {
            return scores;
        }
        let mut spelling = Vec::new();
        for &row in group {
            let Grade { difficulty: Some(difficulty), verdict, .. } = grades[row] else { continue };
            if let Some(Some(ending)) = rows.answers.endings.get(row) {
                scores.count_ending(difficulty, ending);
            }
            if self.options.plan.counts_boards {
                // Written anew, so that two spellings of a board count as one board.
                let (board, correct) = (rows.boards[row], u64::from(verdict == Verdict::Correct));
                spelling.clear();
                self.puzzle.for_board(board).write_normalized(board, &mut spelling);
                scores.add_samples(&decode(&spelling), Samples { difficulty, rows: 1, correct });
            }
        }
        scores
    }
}
