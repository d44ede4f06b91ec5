//! Keeps the splits apart, and the held-out ones fair.
//!
//! Splits leak through solutions: a test board may be a position on the way from a training board
//! to the goal. Such test boards are the easy ones, so replacing them would make the test harder.
//! Instead the last split is drawn first, and the boards of each earlier one give way.

use std::collections::BTreeMap;

use super::CorpusPlan;
use super::obstacles::{Obstacles, Solutions, Verdict};
use super::stream::{Group, count_boards};
use super::unique::{Chooser, Draft, FIRST_SOLVABLE};
use crate::Outcome;
use crate::ops::positions::Class;
use crate::puzzles::interface::{MoveLimit, Query};
use crate::report::counted;
use crate::runtime::{Error, Message, Result};

/// A board is not held out if more than 1% of the training solutions, and more than this many, pass
/// through it.
const FEW_SOLUTIONS: u64 = 10;
/// How often held-out boards are passed over to fill an earlier split, twice as many each time.
const MOST_RETREATS: u32 = 24;

/// The boards of each split, in order.
pub(super) struct Apart {
    pub drafts: Vec<Draft>,
    /// How many boards of each split lie on a solution of an earlier one, if that was counted.
    pub overlaps: Option<Vec<u64>>,
    pub notes: Vec<Message>,
}

pub(super) fn choose(chooser: &mut Chooser<'_>) -> Result<Apart> {
    let plan = chooser.plan;
    if plan.options.split.is_none() || (plan.options.overlap && !plan.options.solution) {
        return Ok(Apart { drafts: first_drafts(chooser)?, overlaps: None, notes: Vec::new() });
    }
    let (on_old_solutions, note) = plan.earlier.follow(plan)?;
    let obstacles = Obstacles::new(plan, on_old_solutions);
    let mut holdout = Holdout { plan, obstacles, training: Vec::new() };
    let mut apart = if plan.options.overlap {
        holdout.count_overlaps(first_drafts(chooser)?)?
    } else {
        holdout.keep_apart(chooser)?
    };
    apart.notes.extend(note);
    Ok(apart)
}

fn first_drafts(chooser: &mut Chooser<'_>) -> Result<Vec<Draft>> {
    let plan = chooser.plan;
    if !plan.earlier.splits.is_empty() {
        plan.begin_stage("choosing boards", Some(plan.options.rows));
    }
    (0..chooser.plan.split_count()).map(|split| chooser.first_draft(split)).collect()
}

/// The boards that were taken out of a split's first draft.
#[derive(Default)]
struct Removed {
    passed_over: u64,
    on_old_solutions: u64,
    giving_away: u64,
    /// For each stream, how many of each optimum are still to be replaced.
    owed: Vec<BTreeMap<u32, u64>>,
}

/// Why the splits have to be drawn again.
enum Setback {
    /// These held-out boards are on too many training solutions.
    Popular(Vec<Class>),
    /// A split lacks this many boards.
    Unfilled(u64, Error),
}

struct Holdout<'a> {
    plan: &'a CorpusPlan,
    obstacles: Obstacles<'a>,
    /// For each stream, the solutions of the first split's first draft. Following them is most of the
    /// work, and they stay the same when a held-out board is passed over.
    training: Vec<Vec<Solutions>>,
}

impl Holdout<'_> {
    fn keep_apart(&mut self, chooser: &mut Chooser<'_>) -> Result<Apart> {
        let mut retreats = 0;
        loop {
            let passed_over = match self.draw_apart(chooser)? {
                Ok(apart) => return Ok(apart),
                Err(Setback::Popular(boards)) => boards,
                Err(Setback::Unfilled(lacking, error)) => {
                    let boards = self.obstacles.worst_obstacles(lacking << retreats)?;
                    retreats += 1;
                    if boards.is_empty() || retreats > MOST_RETREATS {
                        return Err(error);
                    }
                    boards
                }
            };
            self.obstacles.passed_over.extend(passed_over);
        }
    }

    /// Chooses the splits from the last to the first. The streams remember what they have drawn.
    fn draw_apart(&mut self, chooser: &mut Chooser<'_>) -> Result<Result<Apart, Setback>> {
        let (plan, mut notes) = (self.plan, Vec::new());
        let mut drafts = first_drafts(chooser)?;
        self.obstacles.release_held_out();
        if self.training.is_empty() {
            self.training = self.obstacles.follow_draft(&drafts[0])?;
        }
        for draft in drafts.iter_mut().rev() {
            let (split, rows) = (draft.split, draft.len());
            let drawn: Vec<_> =
                draft.picks.iter().map(|picks| count_boards(&picks.chosen)).collect();
            self.obstacles.reset_counts()?;
            let own_solutions;
            let solutions = if split == 0 {
                &self.training
            } else {
                own_solutions = self.obstacles.follow_draft(draft)?;
                &own_solutions
            };
            let mut removed = self.remove_overlaps(draft, solutions)?;
            let mut popular = Vec::new();
            if split == 0 {
                popular = self.popular_boards()?;
            } else if 2 * removed.giving_away > rows {
                // Boards that training will have passed over may bar every way to the goal, and the
                // search for a way round them would be long and in vain.
                self.obstacles.recount(&self.training)?;
                popular = self.popular_boards()?;
                self.obstacles.recount(solutions)?;
            }
            if !popular.is_empty() {
                return Ok(Err(Setback::Popular(popular)));
            }
            if draft.len() < rows {
                plan.begin_stage("replacing overlaps", None);
            }
            if !plan.request.balanced {
                self.replace_alike(chooser, draft, &mut removed.owed[FIRST_SOLVABLE])?;
            }
            let filter = |groups: Vec<Group>| {
                self.plan.in_parallel(&groups, |group| {
                    Ok(group.select(
                        self.obstacles.clear_boards(split, group)?.into_iter().map(|(row, _)| row),
                    ))
                })
            };
            if chooser.fill(draft, &filter)?.is_some() {
                let lacking = rows - draft.len();
                let error = self.unfilled(split, lacking, solutions);
                return Ok(Err(Setback::Unfilled(lacking, error)));
            }
            notes.splice(..0, removed.notes(plan, draft, &drawn));
            self.obstacles.hold_out(draft)?;
        }
        Ok(Ok(Apart { overlaps: Some(vec![0; drafts.len()]), drafts, notes }))
    }

    /// Once the training solutions have been counted, the held-out boards that are on too many.
    fn popular_boards(&self) -> Result<Vec<Class>> {
        let rows = self.plan.rows_of(0);
        let most = FEW_SOLUTIONS.max((rows.end - rows.start) / 100);
        Ok(self.obstacles.held_out_boards(most)?.into_iter().map(|(class, _)| class).collect())
    }

    fn remove_overlaps(&self, draft: &mut Draft, solutions: &[Vec<Solutions>]) -> Result<Removed> {
        let mut removed = Removed::default();
        for (picks, solutions) in draft.picks.iter_mut().zip(solutions) {
            let groups: Vec<_> = picks.chosen.iter().zip(solutions).collect();
            let judged = self.plan.in_parallel(&groups, |(group, solutions)| {
                let verdicts = self.obstacles.verdicts(group, solutions);
                let (clear, refused): (Vec<_>, Vec<_>) =
                    (0..verdicts.len()).partition(|&row| verdicts[row] == Verdict::Clear);
                // How many were refused for each reason and optimum.
                let mut counts = BTreeMap::<_, u64>::new();
                for row in refused {
                    *counts.entry((verdicts[row], solutions.optima[row])).or_default() += 1;
                }
                Ok((group.select(clear), counts))
            })?;
            let (clear, refused): (_, Vec<_>) = judged.into_iter().unzip();
            picks.chosen = clear;
            let mut owed = BTreeMap::new();
            for ((verdict, optimum), count) in refused.into_iter().flatten() {
                match verdict {
                    Verdict::OnOldSolution => removed.on_old_solutions += count,
                    Verdict::GivesAway => removed.giving_away += count,
                    // It counts as never drawn, and others of its optimum are likely to fare the same.
                    Verdict::PassedOver | Verdict::Clear => {
                        removed.passed_over += count;
                        continue;
                    }
                }
                *owed.entry(optimum.unwrap_or_default()).or_default() += count;
            }
            removed.owed.push(owed);
        }
        Ok(removed)
    }

    /// Draws on until the stream of all optima has given the boards that are `owed` of each. It
    /// gives up after a long run of draws without one.
    fn replace_alike(
        &self,
        chooser: &mut Chooser<'_>,
        draft: &mut Draft,
        owed: &mut BTreeMap<u32, u64>,
    ) -> Result<()> {
        let (plan, split) = (self.plan, draft.split);
        let patience =
            plan.options.rows.max(if plan.sampler.is_slow() { 1 << 12 } else { 1 << 20 });
        let (mut spare, mut fruitless) = (Vec::new(), 0);
        while !owed.is_empty() && fruitless < patience {
            if draft.picks[FIRST_SOLVABLE].waiting.is_empty() {
                let draws = plan.draws_for(split, owed.values().sum()).max(fruitless);
                let Some(draws) = chooser.fetch(draft, FIRST_SOLVABLE, draws)? else { break };
                fruitless += draws;
            }
            let picks = &mut draft.picks[FIRST_SOLVABLE];
            let groups = Vec::from(std::mem::take(&mut picks.waiting));
            let sorted = self.plan.in_parallel(&groups, |group| {
                let solved = plan.puzzle.solve(&group.boards(), Query::moves(MoveLimit::None))?;
                let is_owed = |&row: &usize| {
                    let optimum = solved.outcomes[row].and_then(Outcome::moves);
                    optimum.is_some_and(|optimum| owed.contains_key(&optimum))
                };
                let (wanted, others): (Vec<_>, Vec<_>) =
                    (0..solved.outcomes.len()).partition(is_owed);
                let wanted = group.select(wanted);
                let clear = self.obstacles.clear_boards(split, &wanted)?;
                Ok((wanted, clear, group.select(others)))
            })?;
            for (wanted, clear, others) in sorted {
                let (mut taken, mut surplus) = (Vec::new(), Vec::new());
                for (row, optimum) in clear {
                    let count = optimum.and_then(|optimum| owed.get_mut(&optimum));
                    match count.filter(|count| **count > 0) {
                        Some(count) => {
                            (*count, fruitless) = (*count - 1, 0);
                            taken.push(row);
                        }
                        None => surplus.push(row),
                    }
                }
                picks.chosen.extend((!taken.is_empty()).then(|| wanted.select(taken)));
                spare.extend(
                    [others, wanted.select(surplus)].into_iter().filter(|group| group.len() > 0),
                );
            }
            owed.retain(|_, count| *count > 0);
        }
        draft.picks[FIRST_SOLVABLE].waiting.extend(spare);
        Ok(())
    }

    /// `solutions` are those of the split's first draft.
    fn unfilled(&self, split: usize, lacking: u64, solutions: &[Vec<Solutions>]) -> Error {
        let (name, moves) = (self.plan.name_of(split), self.plan.request.moves);
        let others =
            if self.plan.earlier.splits.is_empty() { "" } else { " and the earlier corpus" };
        let kind = crate::puzzles::interface::sampler::BoardKind::Moves(moves);
        let cause = format!(
            "too few {kind} can be kept apart from the other splits{others}: {name} lacks {lacking}"
        );
        let rows = self.plan.rows_of(split);
        let drawn = rows.end - rows.start;
        let barred: u64 = solutions.iter().flatten().map(Solutions::meeting_earlier_corpus).sum();
        if 2 * barred > drawn {
            return Error::options(format!(
                "{cause}, since the earlier corpus holds out boards so near the goal that {barred} of the first {drawn} solutions pass through them"
            ))
            .with_cure("make that corpus again with {moves} that start farther from the goal, or draw all the splits at once with {split}, which passes over such boards");
        }
        Error::options(cause)
            .with_cure("lower {rows}, widen {moves}, or accept the leak with {overlap}")
    }

    /// Leaves the splits as they were drawn.
    fn count_overlaps(&mut self, drafts: Vec<Draft>) -> Result<Apart> {
        let (plan, mut notes) = (self.plan, Vec::new());
        plan.begin_stage("finding overlaps", Some(plan.options.rows));
        for draft in drafts.iter().rev() {
            self.plan.in_parallel(&draft.groups(), |group| {
                self.obstacles.clear_boards(draft.split, group).map(drop)
            })?;
            self.obstacles.hold_out(draft)?;
        }
        let count_in = |group: &&Group| Ok(self.obstacles.count_on_solutions(group));
        let mut overlaps = Vec::new();
        for draft in &drafts {
            let count = self.plan.in_parallel(&draft.groups(), count_in)?.iter().sum();
            overlaps.push(count);
            if count > 0 {
                let (rows, name) = (draft.len(), plan.name_of(draft.split));
                let note = format!(
                    "{count} of the {rows} boards of {name} lie on a solution of an earlier split"
                );
                notes.push(Message::new(note).with_cure("without {overlap} none does"));
            }
        }
        Ok(Apart { drafts, overlaps: Some(overlaps), notes })
    }
}

impl Removed {
    /// `drawn` has the number of boards that each stream gave to the first draft.
    fn notes(&self, plan: &CorpusPlan, draft: &Draft, drawn: &[u64]) -> Vec<Message> {
        let (name, mut notes) = (plan.name_of(draft.split), Vec::new());
        if self.passed_over > 0 {
            notes.push(format!(
                "{name} passed over {} so near the goal that too many solutions of earlier splits pass there",
                counted(self.passed_over, "board")
            ));
        }
        if self.on_old_solutions > 0 {
            notes.push(format!(
                "{} drawn for {name} lay on solutions of the earlier corpus and gave way, which can make {name} harder",
                counted(self.on_old_solutions, "board")
            ));
        }
        if self.giving_away > 0 {
            notes.push(format!(
                "{} drawn for {name} gave way, whose solutions passed through boards of later splits",
                counted(self.giving_away, "board")
            ));
        }
        let unlike = |stream: usize| {
            let owed = self.owed[stream].values().sum::<u64>();
            if !plan.request.balanced {
                return owed;
            }
            owed.min(drawn[stream].saturating_sub(count_boards(&draft.picks[stream].chosen)))
        };
        let unlike: u64 = (FIRST_SOLVABLE..drawn.len()).map(unlike).sum();
        if unlike > 0 {
            notes.push(format!(
                "for {unlike} of those, no other board of the same optimum was found, so other optima make up {name}"
            ));
        }
        notes.into_iter().map(Message::new).collect()
    }
}
