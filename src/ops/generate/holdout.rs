//! Keeps the splits apart, and the held-out ones fair.
//!
//! Splits leak through solutions: a test board may be a position on the way from a training board
//! to the goal. Such test boards are the easy ones, so replacing them would make the test harder.
//! Instead the last split is drawn first, and the boards of each earlier one give way.

use std::collections::HashMap;

use itertools::Itertools;

use super::obstacles::{Obstacles, Refusal, Solutions};
use super::plan::CorpusPlan;
use super::stream::Group;
use super::unique::{Chooser, FIRST_SOLVABLE, Picks};
use crate::ops::{PositionMap, in_parallel};
use crate::puzzles::BoardKind;
use crate::report::counted;
use crate::runtime::{Error, Message, Result};

/// A board is not held out if more than 1% of the training solutions, and more than this many, pass
/// through it.
const FEW_SOLUTIONS: u64 = 10;
/// How often held-out boards are passed over to fill an earlier split, twice as many each time.
const MOST_RETREATS: u32 = 24;

/// Fills the chooser's drafts. Returns notes, and how many boards of each split lie on a solution of
/// an earlier one, unless that was not counted.
pub(super) fn choose(chooser: &mut Chooser<'_>) -> Result<(Vec<Message>, Vec<u64>)> {
    let plan = chooser.plan;
    if plan.options.split.is_none() || (plan.options.overlap && !plan.options.solution) {
        return chooser.draft_all().map(|()| (Vec::new(), Vec::new()));
    }
    let (obstacles, old_overlaps) = Obstacles::new(plan)?;
    chooser.draft_all()?;
    let mut holdout = Holdout { plan, chooser, obstacles, retreats: 0, notes: Vec::new() };
    let overlaps =
        if plan.options.overlap { holdout.count_overlaps() } else { holdout.keep_apart() }?;
    if old_overlaps > 0 {
        holdout.notes.push(Message::new(format!(
            "the earlier corpus overlaps in itself, which new rows cannot undo: solutions of its earlier splits pass through {old_overlaps} of its boards"
        )));
    }
    Ok((holdout.notes, overlaps))
}

/// How many boards of each optimum are still to be replaced.
type Owed = HashMap<Option<u32>, u64>;

/// The boards that were taken out of a split's first draft.
#[derive(Default)]
struct Removed {
    /// How many for each [`Refusal`], in the order of its variants.
    counts: [u64; 3],
    /// For each stream, what it owes, and how many boards it gave to the first draft.
    owed: Vec<Owed>,
    drawn: Vec<u64>,
}

struct Holdout<'a, 'p> {
    plan: &'p CorpusPlan,
    chooser: &'a mut Chooser<'p>,
    obstacles: Obstacles<'p>,
    retreats: u32,
    notes: Vec<Message>,
}

impl Holdout<'_, '_> {
    fn keep_apart(&mut self) -> Result<Vec<u64>> {
        // Following the first split is most of the work. Its first draft stays the same when a
        // held-out board is passed over, and the streams remember what they have drawn.
        let training = self.obstacles.follow_draft(0, &self.chooser.groups(0))?;
        while !self.settle(&training)? {
            self.chooser.draft_all()?;
            self.obstacles.held_out = PositionMap::default();
            self.notes.clear();
        }
        Ok(vec![0; self.plan.splits.len()])
    }

    /// Settles the splits from the last to the first. Returns `false` if it has passed over some
    /// held-out boards instead, so that all must be drafted again.
    fn settle(&mut self, training: &[Solutions]) -> Result<bool> {
        let plan = self.plan;
        let few_solutions = FEW_SOLUTIONS.max(plan.splits[0].len() / 100);
        for (split, rows) in plan.splits.iter().map(|split| split.len()).enumerate().rev() {
            self.obstacles.held_out.clear_values(&plan.runtime)?;
            let solutions = match split {
                0 => training,
                _ => &self.obstacles.follow_draft(split, &self.chooser.groups(split))?,
            };
            let mut removed = self.remove_overlaps(split, solutions)?;
            if split == 0 && self.obstacles.pass_over(few_solutions, u64::MAX)? {
                return Ok(false);
            }
            // Boards that training will have passed over may bar every way to the goal, and the
            // search for a way round them would be long and in vain.
            if split > 0 && 2 * removed.counts[Refusal::GivesAway as usize] > rows {
                self.obstacles.recount(training)?;
                if self.obstacles.pass_over(few_solutions, u64::MAX)? {
                    return Ok(false);
                }
                self.obstacles.recount(solutions)?;
            }
            if removed.counts != [0; 3] {
                plan.begin_stage("replacing overlaps", None);
            }
            if !plan.request.balanced {
                self.replace_alike(split, &mut removed.owed[FIRST_SOLVABLE])?;
            }
            let clear = |group: Group| Ok(self.obstacles.clear_boards(split, &group)?.0);
            let filter = |groups| in_parallel(&plan.runtime, groups, clear);
            if self.chooser.fill(split, &filter)?.is_some() {
                let lacking = rows - self.chooser.drafts[split].iter().map(Picks::len).sum::<u64>();
                if self.retreats == MOST_RETREATS
                    || !self.obstacles.pass_over(0, lacking << self.retreats)?
                {
                    return Err(self.unfilled(split, lacking, solutions));
                }
                self.retreats += 1;
                return Ok(false);
            }
            self.notes.splice(..0, removed.notes(self.chooser, split));
            self.obstacles.hold_out(split, &self.chooser.groups(split))?;
        }
        Ok(true)
    }

    fn remove_overlaps(&mut self, split: usize, solutions: &[Solutions]) -> Result<Removed> {
        let (mut removed, mut solutions) = (Removed::default(), solutions.iter());
        for picks in &mut self.chooser.drafts[split] {
            removed.drawn.push(picks.len());
            let groups = picks.chosen.iter_mut().zip(&mut solutions);
            let refused = in_parallel(&self.plan.runtime, groups, |(group, solutions)| {
                let refusals = self.obstacles.refusals(group, solutions);
                *group = group.partition(|row| refusals[row].is_none()).0;
                let boards = refusals.into_iter().zip(&solutions.optima);
                Ok(boards.filter_map(|(refusal, &optimum)| Some((refusal?, optimum))).counts())
            })?;
            let mut owed = Owed::new();
            for ((refusal, optimum), count) in refused.into_iter().flatten() {
                removed.counts[refusal as usize] += count as u64;
                // Such a board counts as never drawn, and others of its optimum are likely to fare the same.
                if refusal != Refusal::PassedOver {
                    *owed.entry(optimum).or_default() += count as u64;
                }
            }
            removed.owed.push(owed);
        }
        Ok(removed)
    }

    /// Draws on until the stream of all optima has given the boards that are `owed` of each. It
    /// gives up after a long run of draws without one.
    fn replace_alike(&mut self, split: usize, owed: &mut Owed) -> Result<()> {
        let Self { plan, chooser, obstacles, .. } = self;
        let least_patience = if plan.sampler.is_slow() { 1 << 12 } else { 1 << 20 };
        let patience = plan.options.rows.max(least_patience);
        let (mut spare, mut fruitless) = (Vec::new(), 0);
        while !owed.is_empty() && fruitless < patience {
            if chooser.drafts[split][FIRST_SOLVABLE].waiting.is_empty() {
                let draws = plan.draws_for(split, owed.values().sum()).max(fruitless);
                let Some(draws) = chooser.fetch(split, FIRST_SOLVABLE, draws)? else { break };
                fruitless += draws;
            }
            let picks = &mut chooser.drafts[split][FIRST_SOLVABLE];
            let sorted = in_parallel(&plan.runtime, picks.waiting.drain(..), |group| {
                let optima = plan.optima(&group.boards())?;
                let (wanted, others) = group.partition(|row| owed.contains_key(&optima[row]));
                Ok((obstacles.clear_boards(split, &wanted)?, others))
            })?;
            for ((clear, optima), others) in sorted {
                let (taken, surplus) = clear.partition(|row| match owed.get_mut(&optima[row]) {
                    None | Some(0) => false,
                    Some(count) => {
                        *count -= 1;
                        true
                    }
                });
                if taken.len() > 0 {
                    fruitless = 0;
                    picks.chosen.push(taken);
                }
                spare.extend([others, surplus].into_iter().filter(|group| group.len() > 0));
            }
            owed.retain(|_, count| *count > 0);
        }
        chooser.drafts[split][FIRST_SOLVABLE].waiting.extend(spare);
        Ok(())
    }

    /// `solutions` are those of the split's first draft.
    fn unfilled(&self, split: usize, lacking: u64, solutions: &[Solutions]) -> Error {
        let (plan, kind) = (self.plan, BoardKind::Moves(self.plan.request.moves));
        let (name, drawn) = (&plan.splits[split].name, plan.splits[split].len());
        let others = if plan.earlier.names.is_empty() { "" } else { " and the earlier corpus" };
        let cause = format!("too few {kind} can be kept apart from the other splits{others}");
        let cause = format!("{cause}: {name} lacks {lacking}");
        let barred: u64 = solutions.iter().map(Solutions::meeting_earlier_corpus).sum();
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
    fn count_overlaps(&mut self) -> Result<Vec<u64>> {
        let (plan, mut overlaps) = (self.plan, Vec::new());
        plan.begin_stage("finding overlaps", Some(plan.options.rows));
        for split in (0..plan.splits.len()).rev() {
            let count_solutions = |group| self.obstacles.clear_boards(split, group).map(drop);
            in_parallel(&plan.runtime, self.chooser.groups(split), count_solutions)?;
            self.obstacles.hold_out(split, &self.chooser.groups(split))?;
        }
        for (split, planned) in plan.splits.iter().enumerate() {
            let count_in = |group| Ok(self.obstacles.count_on_solutions(group));
            let counts = in_parallel(&plan.runtime, self.chooser.groups(split), count_in)?;
            let count = counts.iter().sum();
            overlaps.push(count);
            if count > 0 {
                let boards = format!("{} boards of {}", planned.len(), planned.name);
                let note = format!("{count} of the {boards} lie on a solution of an earlier split");
                self.notes.push(Message::new(note).with_cure("without {overlap} none does"));
            }
        }
        Ok(overlaps)
    }
}

impl Removed {
    fn notes(&self, chooser: &Chooser<'_>, split: usize) -> impl Iterator<Item = Message> {
        let unlike = |stream: usize| {
            let owed = self.owed[stream].values().sum::<u64>();
            let lost = self.drawn[stream].saturating_sub(chooser.drafts[split][stream].len());
            if chooser.plan.request.balanced { owed.min(lost) } else { owed }
        };
        let unlike: u64 = (FIRST_SOLVABLE..self.drawn.len()).map(unlike).sum();
        let name = &chooser.plan.splits[split].name;
        let [passed_over, on_old_solutions, giving_away] =
            self.counts.map(|count| counted(count, "board"));
        let notes = [
            format!(
                "{name} passed over {passed_over} so near the goal that too many solutions of earlier splits pass there"
            ),
            format!(
                "{on_old_solutions} drawn for {name} lay on solutions of the earlier corpus and gave way, which can make {name} harder"
            ),
            format!(
                "{giving_away} drawn for {name} gave way, whose solutions passed through boards of later splits"
            ),
            format!(
                "for {unlike} of those, no other board of the same optimum was found, so other optima make up {name}"
            ),
        ];
        let counts = self.counts.into_iter().chain([unlike]);
        counts.zip(notes).filter(|&(count, _)| count > 0).map(|(_, note)| Message::new(note))
    }
}
