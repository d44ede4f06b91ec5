//! Judges a chunk of rows.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use super::analysis::{self, Play};
use super::answers::RowReader;
use super::claims::RowClaims;
use super::reply::Ending;
use super::scores::{Difficulty, Samples};
use super::verdict::{Judgement, under_limit};
use super::{RewardKind, Scores, Verdict, VerifyOptions};
use crate::Outcome;
use crate::ops::{Cell, Claims, Column, Field, Input, Labelled, Operation, schema};
use crate::platform::text::decode;
use crate::puzzles::interface::{BulkPuzzle, MoveLimit, Query, TextList};
use crate::runtime::Result;

/// The group of the rows whose cell is empty, in a column of groups that the user named.
const UNNAMED_GROUP: &str = "(none)";

pub(super) struct Verifier {
    pub puzzle: Arc<dyn BulkPuzzle>,
    pub options: VerifyOptions,
}

/// The rows to judge: those of a chunk, or one for each of their samples.
struct ClaimsChunk<'a> {
    boards: &'a [&'a [u8]],
    cells: Claims<&'a [Cell<'a>]>,
    /// Why a reply is not judged, where it is not. It is empty if the cells are labels.
    endings: &'a [Option<Ending>],
    groups: Option<&'a [Cell<'a>]>,
}

/// The judgements of a chunk. All lists but `plays` have one entry for each row.
struct Judged<'a> {
    difficulties: Vec<Option<Difficulty>>,
    verdicts: Vec<Verdict>,
    rewards: Vec<f64>,
    details: TextList,
    /// The rows whose solutions are written in moves, if the options have a use for them.
    plays: Vec<Play<'a>>,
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
    fn claims(&self, chunk: &ClaimsChunk<'_>, row: usize) -> RowClaims {
        RowClaims::read(&*self.puzzle, chunk.boards[row], chunk.cells.map(|cells| cells[row]))
    }

    /// Solves again, without the limit, the boards whose rows need the optimum. For example, a
    /// solution that is longer than the limit may still be optimal.
    fn solve_past_limit(
        &self,
        chunk: &ClaimsChunk<'_>,
        mut outcomes: Vec<Option<Outcome>>,
    ) -> Result<Vec<Option<Outcome>>> {
        let needs_optimum = |&row: &usize| {
            let claims = self.claims(chunk, row);
            claims.exceed(self.limit(chunk.boards[row]))
                || (self.follows_moves() && claims.attempt.is_some())
        };
        let is_too_difficult = |&row: &usize| outcomes[row] == Some(Outcome::TooDifficult);
        let rows: Vec<_> =
            (0..outcomes.len()).filter(is_too_difficult).filter(needs_optimum).collect();
        if !rows.is_empty() {
            let boards: Vec<_> = rows.iter().map(|&row| chunk.boards[row]).collect();
            let exact = self.puzzle.solve(&boards, Query::moves(MoveLimit::None))?.outcomes;
            rows.into_iter().zip(exact).for_each(|(row, outcome)| outcomes[row] = outcome);
        }
        Ok(outcomes)
    }

    fn judge<'a>(
        &self,
        chunk: &ClaimsChunk<'a>,
        outcomes: &[Option<Outcome>],
        why_invalid: &dyn Fn(usize) -> String,
    ) -> Judged<'a> {
        let mut judged = Judged::with_capacity(outcomes.len());
        for (row, (&board, &truth)) in chunk.boards.iter().zip(outcomes).enumerate() {
            let Some(truth) = truth else {
                let reason = &why_invalid(row);
                judged.push(
                    None,
                    Judgement::Rejected { verdict: Verdict::Invalid, reason },
                    f64::NAN,
                );
                continue;
            };
            let (claims, limit) = (self.claims(chunk, row), self.limit(board));
            let reason;
            let judgement = match chunk.endings.get(row) {
                Some(Some(why)) => {
                    reason = why.to_string();
                    Judgement::Rejected { verdict: Verdict::Unreadable, reason: &reason }
                }
                _ => Judgement::of_row(&claims, truth, limit),
            };
            // Past the limit the optimum is known only for some answers, so grouping by it there
            // would sort the good answers from the bad.
            let difficulty = under_limit(truth, limit).into();
            judged.push(Some(difficulty), judgement, self.options.reward.score(judgement));

            if self.follows_moves()
                && let Some(attempt) = claims.attempt
                && let Some(moves) = chunk.cells.solution.and_then(|cells| cells[row])
            {
                judged.plays.push(Play { row, board, moves, attempt, optimum: truth.moves() });
            }
        }
        judged
    }

    fn scores_by_group(&self, chunk: &ClaimsChunk<'_>, judged: &Judged<'_>) -> Scores {
        let (all, mut scores) = (0..chunk.boards.len(), Scores::default());
        match (chunk.groups, &self.options.group) {
            (None, None) => return self.scores(chunk, judged, all),
            (None, Some(name)) => scores.add_group(name.clone(), self.scores(chunk, judged, all)),
            (Some(names), _) => {
                let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
                all.for_each(|row| {
                    groups.entry(names[row].unwrap_or_default()).or_default().push(row)
                });
                for (name, rows) in groups {
                    let unnamed = self.options.group.as_deref().unwrap_or(UNNAMED_GROUP);
                    let name = if name.is_empty() { unnamed.into() } else { decode(name) };
                    scores.add_group(name.into(), self.scores(chunk, judged, rows.into_iter()));
                }
            }
        }
        scores
    }

    fn scores(
        &self,
        chunk: &ClaimsChunk<'_>,
        judged: &Judged<'_>,
        rows: impl Iterator<Item = usize> + Clone,
    ) -> Scores {
        let Judged { difficulties, verdicts, rewards, .. } = judged;
        let mut scores =
            Scores::of(rows.clone().map(|row| (difficulties[row], verdicts[row], rewards[row])));
        let valid = rows.filter_map(|row| Some((row, difficulties[row]?)));
        if !chunk.endings.is_empty() {
            for (row, difficulty) in valid.clone() {
                chunk.endings[row]
                    .iter()
                    .for_each(|ending| scores.count_ending(difficulty, ending));
            }
        }
        if self.options.counts_boards {
            // Written anew, so that two spellings of a board count as one board.
            let mut spelling = Vec::new();
            for (row, difficulty) in valid {
                let board = chunk.boards[row];
                spelling.clear();
                self.puzzle.for_board(board).write_normalized(board, &mut spelling);
                let correct = u64::from(verdicts[row] == Verdict::Correct);
                scores.add_samples(&decode(&spelling), Samples { difficulty, rows: 1, correct });
            }
        }
        scores
    }

    /// Judges rows whose boards have these `outcomes` under the limit. `answers` is their column
    /// `answer`, if they have one.
    fn label(
        &self,
        chunk: &ClaimsChunk<'_>,
        outcomes: Vec<Option<Outcome>>,
        why_invalid: &dyn Fn(usize) -> String,
        answers: Option<TextList>,
    ) -> Result<Labelled> {
        let (puzzle, rows) = (&*self.puzzle, outcomes.len());
        let outcomes = self.solve_past_limit(chunk, outcomes)?;
        let mut judged = self.judge(chunk, &outcomes, why_invalid);
        if self.options.reward == RewardKind::Progress {
            let falls_short = |play: &Play<'_>| {
                matches!(judged.verdicts[play.row], Verdict::Illegal | Verdict::Unfinished)
            };
            let plays = judged.plays.iter().copied().filter(falls_short);
            analysis::reward_progress(puzzle, plays, &mut judged.rewards)?;
        }
        let analysis = self.options.analyze.then(|| analysis::columns(puzzle, &judged.plays, rows));
        let scores = self.scores_by_group(chunk, &judged);

        let codes = judged.verdicts.iter().map(|&verdict| verdict as u8).collect();
        let mut columns = vec![
            Column::integers(outcomes.iter().map(|outcome| outcome.and_then(Outcome::moves))),
            Column::Category { names: Verdict::NAMES, codes },
            Column::Float(judged.rewards),
            Column::Text(judged.details),
        ];
        columns.extend(answers.map(Column::Text));
        columns.extend(analysis.transpose()?.into_iter().flatten());
        let mut labelled = Labelled::new(columns, outcomes);
        labelled.tally.scores = scores;
        Ok(labelled)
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

    /// Judges the answer in each sample of each reply. A row's board is solved only once.
    fn label_replies(
        &self,
        reader: &RowReader<'_>,
        outcomes: &[Option<Outcome>],
    ) -> Result<Labelled> {
        let (input, found) = (reader.input, reader.answers()?);
        let mut cells = input.claims.map(|cells| found.spread(cells));
        cells.solution = cells.solution.map(|_| found.cells());
        let groups = self.groups(input).map(|cells| found.spread(&cells));
        let chunk = ClaimsChunk {
            boards: &found.spread(input.boards),
            cells: cells.map(Vec::as_slice),
            endings: &found.endings,
            groups: groups.as_deref(),
        };
        let why_invalid = |sample: usize| (input.why_invalid)(found.source_rows[sample]);
        let answers = self.options.extract.then(|| found.texts.clone());
        let by_sample = self.label(&chunk, found.spread(outcomes), &why_invalid, answers)?;
        if !self.options.samples {
            return Ok(by_sample);
        }

        let mut labelled = Labelled::new(by_sample.columns, outcomes.to_vec());
        labelled.columns.insert(0, Column::integers(found.numbers.iter().copied().map(Some)));
        labelled.tally.scores = by_sample.tally.scores;
        labelled.tally.extra_rows = (found.source_rows.len() - outcomes.len()) as u64;
        labelled.source_rows = Some(found.source_rows.clone());
        Ok(labelled)
    }
}

impl Judged<'_> {
    fn with_capacity(rows: usize) -> Self {
        Self {
            difficulties: Vec::with_capacity(rows),
            verdicts: Vec::with_capacity(rows),
            rewards: Vec::with_capacity(rows),
            details: TextList::with_capacity(rows, 0),
            plays: Vec::new(),
        }
    }

    #[inline(always)]
    fn push(&mut self, difficulty: Option<Difficulty>, judgement: Judgement<'_>, reward: f64) {
        self.difficulties.push(difficulty);
        self.verdicts.push(judgement.verdict());
        self.rewards.push(reward);
        self.details.push_with(|out| {
            if judgement.verdict() != Verdict::Correct {
                write!(out, "{judgement}").expect("writing to memory cannot fail");
            }
        });
    }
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
        let query =
            Query { on_progress: input.on_progress, ..Query::moves(self.options.max_moves) };
        let outcomes = self.puzzle.solve(input.boards, query)?.outcomes;
        let reader = RowReader { input, options: &self.options, puzzle: &*self.puzzle };
        if !self.options.plan.judges_labels() {
            return self.label_replies(&reader, &outcomes);
        }
        reader.check_labels()?;
        let groups = self.groups(input);
        let cells = input.claims.map(Vec::as_slice);
        let chunk =
            ClaimsChunk { boards: input.boards, cells, endings: &[], groups: groups.as_deref() };
        self.label(&chunk, outcomes, input.why_invalid, None)
    }
}
