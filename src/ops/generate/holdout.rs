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
use super::unique::{Chooser, Draft, FIRST_SOLVABLE, Picks};
use crate::ops::positions::PositionMap;
use crate::ops::resources::in_parallel;
use crate::puzzles::interface::sampler::BoardKind;
use crate::report::counted;
use crate::runtime::{Error, Message, Result};

/// A board is not held out if more than 1% of the training solutions, and more than this many, pass
/// through it.
const FEW_SOLUTIONS: u64 = 10;
/// How often held-out boards are passed over to fill an earlier split, twice as many each time.
const MOST_RETREATS: u32 = 24;

pub(super) struct Choice {
    /// The boards of each split, in order.
    pub drafts: Vec<Draft>,
    /// How many boards of each split lie on a solution of an earlier one; empty if not counted.
    pub overlaps: Vec<u64>,
    pub notes: Vec<Message>,
}

pub(super) fn choose(chooser: &mut Chooser<'_>) -> Result<Choice> {
    let plan = chooser.plan;
    if plan.options.split.is_none() || (plan.options.overlap && !plan.options.solution) {
        return Ok(Choice { drafts: chooser.first_drafts()?, overlaps: vec![], notes: vec![] });
    }
    let (obstacles, old_overlaps) = Obstacles::new(plan)?;
    let mut holdout = Holdout { plan, obstacles, training: Vec::new(), retreats: 0 };
    let mut choice = loop {
        let drafts = chooser.first_drafts()?;
        if plan.options.overlap {
            break holdout.count_overlaps(drafts)?;
        } else if let Some(choice) = holdout.keep_apart(chooser, drafts)? {
            break choice;
        }
    };
    if old_overlaps > 0 {
        choice.notes.push(Message::new(format!(
            "the earlier corpus overlaps in itself, which new rows cannot undo: solutions of its earlier splits pass through {old_overlaps} of its boards"
        )));
    }
    Ok(choice)
}

/// How many boards of each optimum are still to be replaced.
type Owed = HashMap<Option<u32>, u64>;

/// The boards that were taken out of a split's first draft.
struct Removed {
    /// How many, for each [`Refusal`].
    counts: [u64; 3],
    /// For each stream, what it owes, and how many boards it gave to the first draft.
    owed: Vec<Owed>,
    drawn: Vec<u64>,
}

struct Holdout<'a> {
    plan: &'a CorpusPlan,
    obstacles: Obstacles<'a>,
    /// The solutions of the first split's first draft. Following them is most of the work, and they
    /// stay the same when a held-out board is passed over.
    training: Vec<Solutions>,
    retreats: u32,
}

impl Holdout<'_> {
    /// Settles the splits from the last to the first. `None` if held-out boards have been passed over,
    /// so that all must be drafted again. The streams remember what they have drawn.
    fn keep_apart(
        &mut self,
        chooser: &mut Chooser<'_>,
        mut drafts: Vec<Draft>,
    ) -> Result<Option<Choice>> {
        let (plan, mut notes) = (self.plan, Vec::new());
        let few_solutions = FEW_SOLUTIONS.max(plan.splits[0].len() / 100);
        self.obstacles.held_out = PositionMap::default();
        if self.training.is_empty() {
            self.training = self.obstacles.follow_draft(&drafts[0])?;
        }
        for draft in drafts.iter_mut().rev() {
            let (split, rows) = (draft.split, draft.len());
            self.obstacles.held_out.clear_values(&plan.runtime)?;
            let solutions = match split {
                0 => &self.training,
                _ => &self.obstacles.follow_draft(draft)?,
            };
            let mut removed = self.remove_overlaps(draft, solutions)?;
            if split == 0 && self.obstacles.pass_over(few_solutions, u64::MAX)? {
                return Ok(None);
            }
            // Boards that training will have passed over may bar every way to the goal, and the
            // search for a way round them would be long and in vain.
            if split > 0 && 2 * removed.counts[Refusal::GivesAway as usize] > rows {
                self.obstacles.recount(&self.training)?;
                if self.obstacles.pass_over(few_solutions, u64::MAX)? {
                    return Ok(None);
                }
                self.obstacles.recount(solutions)?;
            }
            if draft.len() < rows {
                plan.begin_stage("replacing overlaps", None);
            }
            if !plan.request.balanced {
                self.replace_alike(chooser, draft, &mut removed.owed[FIRST_SOLVABLE])?;
            }
            let clear = |group: Group| Ok(self.obstacles.clear_boards(split, &group)?.0);
            if chooser.fill(draft, &|groups| in_parallel(&plan.runtime, groups, clear))?.is_some() {
                let lacking = rows - draft.len();
                if self.retreats == MOST_RETREATS
                    || !self.obstacles.pass_over(0, lacking << self.retreats)?
                {
                    return Err(self.unfilled(split, lacking, solutions));
                }
                self.retreats += 1;
                return Ok(None);
            }
            notes.splice(..0, removed.notes(plan, draft));
            self.obstacles.hold_out(draft)?;
        }
        Ok(Some(Choice { overlaps: vec![0; drafts.len()], drafts, notes }))
    }

    fn remove_overlaps(&self, draft: &mut Draft, solutions: &[Solutions]) -> Result<Removed> {
        let drawn = draft.picks.iter().map(Picks::len).collect();
        let (mut removed, mut solutions) =
            (Removed { counts: [0; 3], owed: Vec::new(), drawn }, solutions.iter());
        for picks in &mut draft.picks {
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
    fn replace_alike(
        &self,
        chooser: &mut Chooser<'_>,
        draft: &mut Draft,
        owed: &mut Owed,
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
            let sorted = in_parallel(&plan.runtime, picks.waiting.drain(..), |group| {
                let optima = plan.optima(&group.boards())?;
                let (wanted, others) = group.partition(|row| owed.contains_key(&optima[row]));
                Ok((self.obstacles.clear_boards(split, &wanted)?, others))
            })?;
            for ((clear, optima), others) in sorted {
                let (taken, surplus) = clear.partition(|row| {
                    let count = owed.get_mut(&optima[row]).filter(|count| **count > 0);
                    count.map(|count| *count -= 1).is_some()
                });
                if taken.len() > 0 {
                    fruitless = 0;
                    picks.chosen.push(taken);
                }
                spare.extend([others, surplus].into_iter().filter(|group| group.len() > 0));
            }
            owed.retain(|_, count| *count > 0);
        }
        draft.picks[FIRST_SOLVABLE].waiting.extend(spare);
        Ok(())
    }

    /// `solutions` are those of the split's first draft.
    fn unfilled(&self, split: usize, lacking: u64, solutions: &[Solutions]) -> Error {
        let (plan, kind) = (self.plan, BoardKind::Moves(self.plan.request.moves));
        let (name, drawn) = (&plan.splits[split].name, plan.splits[split].len());
        let others = if plan.earlier.names.is_empty() { "" } else { " and the earlier corpus" };
        let cause = format!(
            "too few {kind} can be kept apart from the other splits{others}: {name} lacks {lacking}"
        );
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
    fn count_overlaps(&mut self, drafts: Vec<Draft>) -> Result<Choice> {
        let (plan, mut overlaps, mut notes) = (self.plan, Vec::new(), Vec::new());
        plan.begin_stage("finding overlaps", Some(plan.options.rows));
        for draft in drafts.iter().rev() {
            let count_solutions = |group| self.obstacles.clear_boards(draft.split, group).map(drop);
            in_parallel(&plan.runtime, draft.groups(), count_solutions)?;
            self.obstacles.hold_out(draft)?;
        }
        for draft in &drafts {
            let count_in = |group| Ok(self.obstacles.count_on_solutions(group));
            let count = in_parallel(&plan.runtime, draft.groups(), count_in)?.iter().sum();
            overlaps.push(count);
            if count > 0 {
                let boards = format!("{} boards of {}", draft.len(), plan.splits[draft.split].name);
                let note = format!("{count} of the {boards} lie on a solution of an earlier split");
                notes.push(Message::new(note).with_cure("without {overlap} none does"));
            }
        }
        Ok(Choice { drafts, overlaps, notes })
    }
}

impl Removed {
    fn notes(&self, plan: &CorpusPlan, draft: &Draft) -> impl Iterator<Item = Message> {
        let unlike = |stream: usize| {
            let owed = self.owed[stream].values().sum::<u64>();
            let lost = self.drawn[stream].saturating_sub(draft.picks[stream].len());
            if plan.request.balanced { owed.min(lost) } else { owed }
        };
        let unlike: u64 = (FIRST_SOLVABLE..self.drawn.len()).map(unlike).sum();
        let name = &plan.splits[draft.split].name;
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
