//! Grades a chunk of rows: finds the answer in each reply, judges it, and counts the results.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use itertools::Itertools;

use super::VerifyOptions;
use super::analysis::{self, Play};
use super::answers::{Answers, RowReader};
use super::scores::{Grade, Samples, Scores};
use super::verdict::{Judgement, RewardKind, RowClaims, Verdict, under_limit};
use crate::Outcome;
use crate::ops::{Cell, Claims, Column, Field, Input, Labelled, Operation, schema};
use crate::platform::text::decode;
use crate::puzzles::{BulkPuzzle, MoveLimit, Query, TextList};
use crate::runtime::Result;

/// The group of the rows whose cell is empty, in a column of groups that the user named.
const UNNAMED_GROUP: &str = "(none)";
const INVALID: Grade = Grade { difficulty: None, verdict: Verdict::Invalid, reward: f64::NAN };

pub(super) struct Verifier {
    pub puzzle: Arc<dyn BulkPuzzle>,
    pub options: VerifyOptions,
}

/// The rows to judge: those of a chunk, or one for each of their samples.
struct Rows<'a> {
    boards: &'a [&'a [u8]],
    /// What `solve` says of each board.
    outcomes: Vec<Option<Outcome>>,
    cells: Claims<&'a [Cell<'a>]>,
    groups: Option<Vec<Cell<'a>>>,
    why_invalid: &'a dyn Fn(usize) -> String,
    /// It is empty if the cells are labels.
    answers: &'a Answers,
}

impl Operation for Verifier {
    fn fields(&self) -> Vec<Field> {
        let mut fields = vec![schema::OPTIMUM, schema::VERDICT, schema::REWARD, schema::DETAIL];
        if self.repeats_rows() {
            fields.insert(0, schema::SAMPLE);
        }
        if self.options.extract {
            fields.push(schema::ANSWER);
        }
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
        let (options, puzzle) = (&self.options, &*self.puzzle);
        let query = Query { on_progress: input.on_progress, ..Query::moves(options.max_moves) };
        let (boards, why_invalid, groups) = (input.boards, input.why_invalid, self.groups(input));
        let outcomes = puzzle.solve(boards, query)?.outcomes;
        let reader = RowReader { input, options, puzzle };
        if options.plan.judges_labels() {
            reader.check_labels()?;
            let (cells, answers) = (input.claims.map(Vec::as_slice), &Answers::default());
            return self.grade(Rows { boards, outcomes, cells, groups, why_invalid, answers });
        }

        // Each sample of a reply is a row to judge, but its board is solved only once.
        let answers = reader.answers()?;
        let mut cells = input.claims.map(|cells| answers.spread(cells));
        let texts = answers.texts.iter().zip(&answers.is_found);
        let texts = texts.map(|(text, is_found)| is_found.then_some(text));
        cells.solution = cells.solution.map(|_| texts.collect());
        let by_sample = self.grade(Rows {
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

    #[inline]
    fn limit(&self, board: &[u8]) -> u32 {
        self.puzzle.limit_for(board, self.options.max_moves)
    }

    #[inline(always)]
    fn claims(&self, rows: &Rows<'_>, row: usize) -> RowClaims {
        RowClaims::read(&*self.puzzle, rows.boards[row], rows.cells.map(|cells| cells[row]))
    }

    /// Each row's group, which by default is its `model` even if the first rows have none.
    fn groups<'a>(&self, input: &Input<'a>) -> Option<Vec<Cell<'a>>> {
        if input.groups.is_some() || self.options.group.is_none() || input.late_cells.is_empty() {
            return input.groups.clone();
        }
        let model =
            |row| input.late_cells_of(row).find(|(key, _)| key.eq_ignore_ascii_case(b"model"))?.1;
        Some((0..input.boards.len()).map(model).collect())
    }

    fn grade(&self, mut rows: Rows<'_>) -> Result<Labelled> {
        let (options, puzzle) = (&self.options, &*self.puzzle);
        self.solve_past_limit(&mut rows)?;
        let (mut grades, details, plays) = self.judge(&rows);
        if options.reward == RewardKind::Progress {
            analysis::reward_progress(puzzle, &plays, &mut grades)?;
        }
        let codes = grades.iter().map(|grade| grade.verdict as u8).collect();
        let mut columns = vec![
            Column::integers(rows.outcomes.iter().map(|outcome| outcome.and_then(Outcome::moves))),
            Column::Category { names: Verdict::NAMES, codes },
            Column::Float(grades.iter().map(|grade| grade.reward).collect()),
            Column::Text(details),
        ];
        if options.extract {
            columns.push(Column::Text(rows.answers.texts.clone()));
        }
        if options.analyze {
            columns.extend(analysis::columns(puzzle, &plays, grades.len())?);
        }
        let scores = self.scores_by_group(&rows, &grades);
        let mut labelled = Labelled::new(columns, rows.outcomes);
        labelled.tally.scores = scores;
        Ok(labelled)
    }

    /// Solves again, without the limit, the boards whose rows need the optimum. For example, a
    /// solution that is longer than the limit may still be optimal.
    fn solve_past_limit(&self, rows: &mut Rows<'_>) -> Result<()> {
        let needs_optimum = |&row: &usize| {
            let claims = self.claims(rows, row);
            claims.exceed(self.limit(rows.boards[row]))
                || (self.follows_moves() && claims.attempt.is_some())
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
    fn judge<'a>(&self, rows: &Rows<'a>) -> (Vec<Grade>, TextList, Vec<Play<'a>>) {
        let (mut grades, mut plays) = (Vec::with_capacity(rows.boards.len()), Vec::new());
        let mut details = TextList::with_capacity(rows.boards.len(), 0);
        for (row, (&board, &truth)) in rows.boards.iter().zip(&rows.outcomes).enumerate() {
            let Some(truth) = truth else {
                grades.push(INVALID);
                details.push((rows.why_invalid)(row).as_bytes());
                continue;
            };
            let (claims, limit) = (self.claims(rows, row), self.limit(board));
            let reason;
            let judgement = if let Some(Some(ending)) = rows.answers.endings.get(row) {
                reason = ending.to_string();
                Judgement::Rejected { verdict: Verdict::Unreadable, reason: &reason }
            } else {
                claims.judge(truth, limit)
            };
            // Past the limit the optimum is known only for some answers, so grouping by it there
            // would sort the good answers from the bad.
            let difficulty = Some(under_limit(truth, limit).into());
            let (verdict, reward) = (judgement.verdict(), self.options.reward.score(judgement));
            grades.push(Grade { difficulty, verdict, reward });
            details.push_with(|out| {
                if verdict != Verdict::Correct {
                    write!(out, "{judgement}").expect("writing to memory cannot fail");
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

    fn scores_by_group(&self, rows: &Rows<'_>, grades: &[Grade]) -> Scores {
        let (all, mut scores) = (Vec::from_iter(0..grades.len()), Scores::default());
        match (&rows.groups, self.options.group.as_deref()) {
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

    fn scores(&self, rows: &Rows<'_>, grades: &[Grade], group: &[usize]) -> Scores {
        let mut scores = Scores::of(group.iter().map(|&row| grades[row]));
        if rows.answers.endings.is_empty() && !self.options.counts_boards {
            return scores;
        }
        let mut spelling = Vec::new();
        for &row in group {
            let Grade { difficulty: Some(difficulty), verdict, .. } = grades[row] else { continue };
            if let Some(Some(ending)) = rows.answers.endings.get(row) {
                scores.count_ending(difficulty, ending);
            }
            if self.options.counts_boards {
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
