//! Finds the boards whose solutions meet another split, and counts the solutions through each
//! held-out board.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::plan::CorpusPlan;
use super::stream::Group;
use crate::ops::{Class, PositionMap, Scope, ensure_memory, in_chunks, in_parallel, walk};
use crate::puzzles::{MoveLimit, Query};
use crate::runtime::{Event, Result};

/// What is kept of the solutions of a group of boards.
#[derive(Default)]
pub(super) struct Solutions {
    /// One for each board.
    pub optima: Vec<Option<u32>>,
    /// The positions on the way that belong to later splits, and the row of each one's board.
    positions: Vec<Class>,
    rows: Vec<u16>,
    /// The positions on the way that are boards of later splits of the earlier corpus, with their rows.
    old_boards: Vec<(u16, Class)>,
}

impl Solutions {
    /// Follows boards of the split of this rank. `None` if there is no later split to meet.
    fn follow(plan: &CorpusPlan, rank: u64, boards: &[&[u8]]) -> Result<Option<Self>> {
        let has_old_later = plan.earlier.lists.last().is_some_and(|&(last, _)| last > rank);
        if !has_old_later && plan.splits[plan.splits.len() - 1].rank <= rank {
            return Ok(None);
        }
        let are_all_drawn = plan.edge_cases.is_empty() && !plan.earlier.has_undrawn_boards;
        let scope = if are_all_drawn { Scope::DrawnBoards } else { Scope::Boards };
        let query = Query { solutions: true, ..Query::moves(MoveLimit::None) };
        let solved = plan.puzzle.solve(boards, query)?;
        let optima = solved.outcomes.iter().map(|&outcome| outcome?.moves()).collect();
        let mut found = Self { optima, ..Self::default() };
        let (mut all_rows, mut all_positions) = (Vec::new(), Vec::new());
        walk(&*plan.puzzle, scope(&*plan.sampler), boards, &solved, |row, canonical| {
            // A class's hash decides its split, so most positions need not be kept.
            if plan.splits.get(plan.split_of(canonical)).is_some_and(|split| split.rank > rank) {
                found.rows.push(row as u16);
                found.positions.push(Class::new(canonical));
            }
            if has_old_later {
                all_rows.push(row as u16);
                all_positions.push(Class::new(canonical));
            }
        });
        let all = izip!(all_rows, &all_positions, plan.earlier.ranks.get_all(&all_positions));
        let old_boards = all.filter(|&(.., old)| old > Some(rank));
        found.old_boards.extend(old_boards.map(|(row, &class, _)| (row, class)));
        found.positions.shrink_to_fit();
        Ok(Some(found))
    }

    /// How many of them pass through a later split of the earlier corpus.
    pub fn meeting_earlier_corpus(&self) -> u64 {
        self.old_boards.iter().map(|&(row, _)| row).dedup().count() as u64
    }
}

/// Why a board cannot be in its split.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Refusal {
    PassedOver,
    OnOldSolution,
    /// Its solution passes through a board of a later split.
    GivesAway,
}

/// What the boards of a split must stay clear of.
pub(super) struct Obstacles<'a> {
    plan: &'a CorpusPlan,
    /// The positions that lie on a solution of the earlier corpus, in a split before their own.
    on_old_solutions: PositionMap,
    /// The boards that are too near the goal to be held out.
    passed_over: HashSet<Class>,
    /// The new boards of the later splits, each with how many solutions have passed through it.
    pub held_out: PositionMap,
}

impl<'a> Obstacles<'a> {
    /// Follows the earlier corpus. Also returns how many of its own boards its solutions give away.
    pub fn new(plan: &'a CorpusPlan) -> Result<(Self, usize)> {
        let (mut on_old_solutions, mut met) = (PositionMap::default(), PositionMap::default());
        if !plan.earlier.ranks.is_empty() {
            plan.begin_stage("following the earlier corpus", Some(plan.earlier.ranks.len() as u64));
        }
        for (rank, boards) in &plan.earlier.lists {
            let follow = |boards: &[&[u8]]| {
                let found = Solutions::follow(plan, *rank, boards)?.unwrap_or_default();
                let old_boards = found.old_boards.into_iter().map(|(_, class)| class);
                Ok((found.positions, old_boards.collect()))
            };
            let (positions, old_boards): (Vec<_>, Vec<_>) =
                in_chunks(&plan.runtime, boards, follow)?.into_iter().unzip();
            on_old_solutions.extend(&plan.runtime, &positions, 0)?;
            met.extend(&plan.runtime, &old_boards, 0)?;
            plan.runtime.emit(Event::Advance { work: boards.len() as u64, rows: 0 });
        }
        let (passed_over, held_out) = (HashSet::new(), PositionMap::default());
        Ok((Self { plan, on_old_solutions, passed_over, held_out }, met.len()))
    }

    fn classes(&self, group: &Group) -> Vec<Class> {
        Class::of_boards(&*self.plan.puzzle, &group.boards())
    }

    pub fn hold_out(&mut self, split: usize, groups: &[&Group]) -> Result<()> {
        if split == 0 {
            return Ok(());
        }
        self.held_out.reserve(&self.plan.runtime, self.plan.splits[split].len() as usize)?;
        let add = |group: &&Group| Ok(self.held_out.insert_all(&self.classes(group), |_| 0).len());
        in_parallel(&self.plan.runtime, groups, add).map(drop)
    }

    fn follow(&self, split: usize, group: &Group) -> Result<Solutions> {
        let (plan, boards) = (self.plan, group.boards());
        let found = match Solutions::follow(plan, plan.splits[split].rank, &boards)? {
            Some(found) => found,
            // Nothing will need a replacement of the same optimum.
            None if self.on_old_solutions.is_empty() => {
                Solutions { optima: vec![None; boards.len()], ..Solutions::default() }
            }
            None => Solutions { optima: plan.optima(&boards)?, ..Solutions::default() },
        };
        plan.runtime.emit(Event::Advance { work: group.len(), rows: 0 });
        Ok(found)
    }

    /// The solutions of each group of a split's first draft.
    pub fn follow_draft(&self, split: usize, groups: &[&Group]) -> Result<Vec<Solutions>> {
        const GROUPS_PER_ROUND: usize = 256;
        let rows = self.plan.splits[split].len();
        self.plan.begin_stage("finding overlaps", Some(rows));
        let (mut solutions, mut bytes, mut done) = (Vec::new(), 0, 1);
        for groups in groups.chunks(GROUPS_PER_ROUND) {
            // The rows to come are taken to be like those so far.
            ensure_memory(bytes / done * rows.saturating_sub(done))?;
            let follow = |group: &&Group| self.follow(split, group);
            for found in in_parallel(&self.plan.runtime, groups, follow)? {
                bytes += (size_of_val(&found.optima[..]) + 20 * found.positions.len()) as u64;
                done += found.optima.len() as u64;
                solutions.push(found);
            }
        }
        Ok(solutions)
    }

    /// What is in the way of each board. Also counts the `solutions` through each held-out board.
    pub fn refusals(&self, group: &Group, solutions: &Solutions) -> Vec<Option<Refusal>> {
        let mut refusals = vec![None; solutions.optima.len()];
        let counts = self.held_out.update_all(&solutions.positions, |count| count + 1);
        let met = solutions.rows.iter().zip(counts).filter_map(|(row, count)| count.and(Some(row)));
        for &row in met.chain(solutions.old_boards.iter().map(|(row, _)| row)) {
            refusals[usize::from(row)] = Some(Refusal::GivesAway);
        }
        if !(self.on_old_solutions.is_empty() && self.passed_over.is_empty()) {
            let classes = self.classes(group);
            for (row, old) in self.on_old_solutions.get_all(&classes).enumerate() {
                if self.passed_over.contains(&classes[row]) {
                    refusals[row] = Some(Refusal::PassedOver);
                } else if old.is_some() {
                    refusals[row] = Some(Refusal::OnOldSolution);
                }
            }
        }
        refusals
    }

    /// The boards that nothing is in the way of, and their optima.
    pub fn clear_boards(&self, split: usize, group: &Group) -> Result<(Group, Vec<Option<u32>>)> {
        let solutions = self.follow(split, group)?;
        let refusals = self.refusals(group, &solutions);
        self.plan.runtime.emit(Event::Advance { work: 0, rows: group.len() });
        let optima = refusals.iter().positions(Option::is_none).map(|row| solutions.optima[row]);
        Ok((group.partition(|row| refusals[row].is_none()).0, optima.collect()))
    }

    /// Counts just these solutions through each held-out board.
    pub fn recount(&self, solutions: &[Solutions]) -> Result<()> {
        self.held_out.clear_values(&self.plan.runtime)?;
        let count = |one: &Solutions| self.held_out.update_all(&one.positions, |count| count + 1);
        in_parallel(&self.plan.runtime, solutions, |one| Ok(count(one).len())).map(drop)
    }

    /// How many of these boards lie on a solution that has been counted, or on an old one.
    pub fn count_on_solutions(&self, group: &Group) -> u64 {
        let classes = self.classes(group);
        let both = self.held_out.get_all(&classes).zip(self.on_old_solutions.get_all(&classes));
        both.filter(|&(new, old)| new > Some(0) || old.is_some()).count() as u64
    }

    /// Passes over the held-out boards that more than `few` solutions pass through, the worst first,
    /// until `enough` solutions have been cleared. Returns whether there were any.
    pub fn pass_over(&mut self, few: u64, mut enough: u64) -> Result<bool> {
        let entries = self.held_out.entries().filter(|&(_, count)| count > few);
        let mut boards: Vec<_> = self.plan.runtime.pool.install(|| Ok(entries.collect()))?;
        boards.sort_unstable_by_key(|&(class, count)| (Reverse(count), class));
        for &(class, count) in &boards {
            self.passed_over.insert(class);
            enough = enough.saturating_sub(count);
            if enough == 0 {
                break;
            }
        }
        Ok(!boards.is_empty())
    }
}
