//! Chooses boards of which no two are equal up to symmetry, and puts them in order.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use rayon::prelude::*;

use super::plan::{CorpusPlan, room_for_boards};
use super::stream::{BYTES_BESIDE_TEXT, Group, Stream};
use crate::ops::{Class, PositionMap, ensure_memory};
use crate::puzzles::{BoardKind, CountRange, TextList};
use crate::runtime::{Error, Result};

/// The places of the streams. Each stratum of solvable boards has one.
pub(super) const EDGE_CASES: usize = 0;
const UNSOLVABLE: usize = 1;
pub(super) const FIRST_SOLVABLE: usize = 2;

/// Takes some candidates, and returns those that may be chosen.
type Filter<'a> = &'a dyn Fn(Vec<Group>) -> Result<Vec<Group>>;

/// What one split has taken from one stream.
#[derive(Default)]
pub(super) struct Picks {
    pub chosen: Vec<Group>,
    /// The split's boards that have been drawn and not yet looked at.
    pub waiting: VecDeque<Group>,
    /// How many of the stream's pieces have been fetched.
    fetched: usize,
    /// Whether it was asked for more boards than it had.
    pub is_spent: bool,
}

impl Picks {
    pub fn len(&self) -> u64 {
        self.chosen.iter().map(Group::len).sum()
    }
}

/// Some rows, and the streams that share them.
struct Demand {
    kind: BoardKind,
    streams: Range<usize>,
    /// The first of the turns that they take among the boards of their kind.
    first_turn: u64,
    total: u64,
}

/// The streams of a corpus, and the boards that its splits have taken from them so far.
pub(super) struct Chooser<'a> {
    pub plan: &'a CorpusPlan,
    pub streams: Vec<Stream>,
    seen: PositionMap,
    /// For each split, its picks from each stream.
    pub drafts: Vec<Vec<Picks>>,
}

impl<'a> Chooser<'a> {
    pub fn new(plan: &'a CorpusPlan) -> Result<Self> {
        plan.begin_stage("choosing boards", Some(plan.options.rows));
        plan.runtime.check_cancelled()?;
        // Without splits, the later edge cases take the places of drawn boards in the end.
        let has_splits = plan.options.split.is_some();
        let count = if has_splits { plan.edge_cases.len() as u64 } else { plan.first_drawn_row() };
        let cases = &plan.edge_cases[..count.min(plan.options.rows) as usize];
        let cases: TextList = cases.iter().map(|case| &case.board).collect();
        let optima = plan.optima(&cases.to_slices())?;

        let mut seen = PositionMap::default();
        seen.reserve(&plan.runtime, cases.len())?;
        let drawn = plan.options.rows - cases.len() as u64;
        let mut streams = vec![Stream::of_edge_cases(plan, cases, &seen)];
        let kinds =
            std::iter::once(BoardKind::Unsolvable).chain(plan.strata().map(BoardKind::Moves));
        streams.extend(kinds.map(|kind| Stream::new(plan, kind, &optima)));

        let mut chooser = Self { plan, streams, seen, drafts: Vec::new() };
        chooser.check_supply(drawn)?;
        // A class takes 23 bytes of its table, and no board is written in fewer than 2.
        ensure_memory(plan.options.rows.saturating_mul(23 + 2 + BYTES_BESIDE_TEXT))?;
        chooser.seen.reserve(&plan.runtime, plan.options.rows as usize)?;
        Ok(chooser)
    }

    pub fn groups(&self, split: usize) -> Vec<&Group> {
        self.drafts[split].iter().flat_map(|picks| &picks.chosen).collect()
    }

    /// Divides these drawn rows into the unsolvable ones and the others.
    fn demands(&self, drawn: Range<u64>) -> [Demand; 2] {
        let (share, moves) = (self.plan.unsolvable, BoardKind::Moves(self.plan.request.moves));
        let unsolvable = share.of(drawn.start)..share.of(drawn.end);
        let solvable = drawn.start - unsolvable.start..drawn.end - unsolvable.end;
        let demand = |kind, streams, turns: Range<u64>| {
            let (first_turn, total) = (turns.start, turns.end - turns.start);
            Demand { kind, streams, first_turn, total }
        };
        let unsolvable = demand(BoardKind::Unsolvable, UNSOLVABLE..FIRST_SOLVABLE, unsolvable);
        [unsolvable, demand(moves, FIRST_SOLVABLE..self.streams.len(), solvable)]
    }

    /// Refuses more boards than are known to exist.
    fn check_supply(&self, drawn: u64) -> Result<()> {
        for Demand { kind, streams, total, .. } in self.demands(0..drawn) {
            let classes = self.streams[streams].iter().map(|stream| stream.classes);
            let supply = classes.fold(0, u64::saturating_add);
            if supply < total {
                let asked = format!("asked for {total} different {kind}");
                let cause = format!("{asked}, but up to symmetry only {supply} can be drawn");
                return Err(Error::options(cause).with_cure("lower {rows} or widen {moves}"));
            }
        }
        Ok(())
    }

    /// Gives each split anew the first boards of the streams that belong to it. It fails if there
    /// are too few.
    pub fn draft_all(&mut self) -> Result<()> {
        let plan = self.plan;
        if !plan.earlier.names.is_empty() {
            plan.begin_stage("choosing boards", Some(plan.options.rows));
        }
        self.drafts.clear();
        for (split, planned) in plan.splits.iter().enumerate() {
            self.drafts.push(self.streams.iter().map(|_| Picks::default()).collect());
            self.drafts[split][EDGE_CASES].chosen = self.pull(split, EDGE_CASES, planned.len())?;
            self.fill(split, &Ok)?.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Adds boards that pass the filter until the split is full, or returns why it cannot be.
    pub fn fill(&mut self, split: usize, filter: Filter<'_>) -> Result<Option<Error>> {
        let first = self.plan.first_turn(split);
        let drawn = self.plan.splits[split].len() - self.drafts[split][EDGE_CASES].len();
        for demand in self.demands(first..first + drawn) {
            let found = self.share_equally(split, &demand, filter)?;
            if found < demand.total {
                return Ok(Some(self.shortage(split, demand, found)));
            }
        }
        Ok(None)
    }

    /// What one stream cannot give, the others make up. Returns how many they have given.
    fn share_equally(&mut self, split: usize, demand: &Demand, filter: Filter<'_>) -> Result<u64> {
        // The splits get their odd rows from different strata, so that the whole is balanced too.
        let mut streams = Vec::from_iter(demand.streams.clone());
        streams.rotate_left((demand.first_turn % demand.streams.len() as u64) as usize);
        loop {
            let picks = &self.drafts[split];
            let open = Vec::from_iter(streams.iter().copied().filter(|&one| !picks[one].is_spent));
            let given =
                |streams: &[usize]| streams.iter().map(|&one| picks[one].len()).sum::<u64>();
            let found = given(&streams);
            if found == demand.total || open.is_empty() {
                return Ok(found);
            }
            let mut missing = demand.total - found;
            let (to_share, sharers) = (missing + given(&open), open.len() as u64);
            for (turn, stream) in (0..).zip(open) {
                let share = to_share / sharers + u64::from(turn < to_share % sharers);
                let wanted = share.saturating_sub(self.drafts[split][stream].len());
                missing -= self.add(split, stream, wanted.min(missing), filter)?;
            }
        }
    }

    /// Chooses `count` more boards from a stream, or all that it has. Returns how many.
    fn add(&mut self, split: usize, stream: usize, count: u64, filter: Filter<'_>) -> Result<u64> {
        // A stream is given up when this many of its boards in a row have been filtered out.
        let patience = if self.plan.sampler.is_slow() { 1000 } else { 20_000 };
        // Where the number of classes is only a lower bound, a seed's boards still end there.
        let classes = self.streams[stream].classes;
        let possible = count.min(classes.saturating_sub(self.drafts[split][stream].len()));
        let (mut added, mut refused) = (0, 0);
        while added < possible && refused < patience {
            // A long run of refusals doubles the batch each time.
            let batch = (possible - added).max(refused.min(patience - refused));
            let candidates = self.pull(split, stream, batch)?;
            if candidates.is_empty() {
                break;
            }
            refused += candidates.iter().map(Group::len).sum::<u64>();
            let (picks, mut surplus) = (&mut self.drafts[split][stream], Vec::new());
            for mut group in filter(candidates)? {
                if group.len() > possible - added {
                    surplus.push(group.split_off(possible - added));
                }
                if group.len() > 0 {
                    (added, refused) = (added + group.len(), 0);
                    picks.chosen.push(group);
                }
            }
            surplus.into_iter().rev().for_each(|group| picks.waiting.push_front(group));
        }
        self.drafts[split][stream].is_spent |= added < count;
        Ok(added)
    }

    /// The split's next `count` boards from a stream, or all that are left.
    fn pull(&mut self, split: usize, stream: usize, count: u64) -> Result<Vec<Group>> {
        let (mut groups, mut missing, mut fruitless) = (Vec::new(), count, 0);
        while missing > 0 {
            if let Some(mut group) = self.drafts[split][stream].waiting.pop_front() {
                if group.len() > missing {
                    self.drafts[split][stream].waiting.push_front(group.split_off(missing));
                }
                (missing, fruitless) = (missing - group.len(), 0);
                groups.push(group);
                continue;
            }
            // A long run of repeats doubles the batch each time.
            let draws = self.plan.draws_for(split, missing).max(fruitless);
            let Some(draws) = self.fetch(split, stream, draws)? else { break };
            fruitless += draws;
        }
        Ok(groups)
    }

    /// Adds the split's boards among about `draws` more draws to those that wait. Returns how many
    /// draws that were, or `None` at the end of the stream.
    pub fn fetch(&mut self, split: usize, stream: usize, draws: u64) -> Result<Option<u64>> {
        let (picks, stream) = (&mut self.drafts[split][stream], &mut self.streams[stream]);
        // The last few boards of a large corpus would take thousands of tiny batches.
        let draws = draws.max(stream.drawn / 64).max(1);
        if picks.fetched == stream.pieces.len() {
            stream.draw(self.plan, &mut self.seen, draws)?;
        }
        let (first, mut fetched) = (picks.fetched, 0);
        while fetched < draws
            && let Some(piece) = stream.pieces.get(picks.fetched)
        {
            let group = &piece.splits[split];
            if group.len() > 0 {
                picks.waiting.push_back(group.clone());
            }
            picks.fetched += 1;
            fetched += piece.draws;
        }
        Ok((picks.fetched > first).then_some(fetched))
    }

    fn shortage(&self, split: usize, demand: Demand, found: u64) -> Error {
        let (kind, total, streams) = (demand.kind, demand.total, &self.streams[demand.streams]);
        let mut cause = if streams.iter().all(Stream::is_used_up) {
            format!("asked for {total} more {kind}, but only {found} are left to draw")
        } else {
            let optima = streams.iter().filter_map(|stream| stream.failure?.optima);
            let draws = self.plan.fruitless_draws(kind, optima.reduce(CountRange::union));
            let asked = format!("asked for {total} different {kind}");
            format!("{asked}, but found {found} and gave up after {draws}")
        };
        if self.plan.draws_for(split, total) > total {
            let name = &self.plan.splits[split].name;
            cause += &format!(" for {name}, since a board's hash decides its split");
        }
        Error::options(cause).with_cure("lower {rows} or widen the request")
    }
}

/// The chosen boards of one stream and split.
struct BoardList {
    groups: Vec<Group>,
    /// How many boards come before each group, and last how many there are.
    starts: Vec<u64>,
}

impl BoardList {
    fn take_from(picks: &mut Picks) -> Self {
        let (groups, mut starts) = (std::mem::take(&mut picks.chosen), vec![0]);
        groups.iter().for_each(|group| starts.push(starts[starts.len() - 1] + group.len()));
        Self { groups, starts }
    }

    fn len(&self) -> u64 {
        self.starts[self.groups.len()]
    }

    fn boards_from(&self, index: u64) -> impl Iterator<Item = &[u8]> {
        let first = self.starts.partition_point(|&start| start <= index) - 1;
        let skipped = self.starts[first..].iter().map(move |&start| index.saturating_sub(start));
        let groups = self.groups[first..].iter().zip(skipped);
        groups.flat_map(|(group, skipped)| group.boards_from(skipped as usize))
    }
}

/// All the boards of a corpus. The splits follow one another.
pub(super) struct Selection {
    /// For each split, a list for each stream.
    splits: Vec<Vec<BoardList>>,
    /// The rows whose boards have been changed for the sake of edge cases.
    changed: BTreeMap<u64, Vec<u8>>,
}

impl Selection {
    /// Takes the chosen boards out of the chooser's drafts.
    pub fn new(chooser: &mut Chooser<'_>) -> Result<Self> {
        let lists = |draft: &mut Vec<Picks>| draft.iter_mut().map(BoardList::take_from).collect();
        let splits = chooser.drafts.iter_mut().map(lists).collect();
        let (mut selection, plan) = (Self { splits, changed: BTreeMap::new() }, chooser.plan);
        if plan.options.split.is_none() {
            for row in plan.first_drawn_row()..plan.options.rows.min(plan.edge_cases.len() as u64) {
                selection.replace_by_edge_case(chooser, row)?;
            }
        }
        Ok(selection)
    }

    /// If the edge case has also been drawn, its twin's row gets the board that it displaces.
    fn replace_by_edge_case(&mut self, chooser: &Chooser<'_>, row: u64) -> Result<()> {
        let plan = chooser.plan;
        let (rows, length) = (plan.options.rows, plan.chunk_rows());
        let case = plan.edge_cases[row as usize].board.as_bytes();
        let class = Class::of_boards(&*plan.puzzle, &[case]);
        let find_twin = |chunk: u64| {
            let boards = self.boards(plan, chunk * length..rows.min((chunk + 1) * length));
            let classes = Class::of_boards(&*plan.puzzle, &boards.to_slices());
            Some(chunk * length + classes.iter().position(|other| *other == class[0])? as u64)
        };
        let search = || Ok((0..rows.div_ceil(length)).into_par_iter().find_map_first(find_twin));
        if chooser.seen.get_all(&class).all(|number| number.is_some())
            && let Some(twin) = plan.runtime.pool.install(search)?
        {
            self.changed.insert(twin, self.boards(plan, row..row + 1).get(0).to_vec());
        }
        self.changed.insert(row, case.to_vec());
        Ok(())
    }

    /// The boards of `rows`. In each split the edge cases come first. Then the strata take
    /// turns for as long as each lasts, with the unsolvable boards spread among them.
    pub fn boards(&self, plan: &CorpusPlan, rows: Range<u64>) -> TextList {
        let mut out = room_for_boards(rows.end - rows.start);
        for (split, lists) in self.splits.iter().enumerate() {
            let (own, rows) = (&plan.splits[split].rows, plan.splits[split].among(&rows));
            if rows.is_empty() {
                continue;
            }
            let (index, edge_cases) = (rows.start - own.start, lists[EDGE_CASES].len());
            let (first, drawn) = (plan.first_turn(split), index.saturating_sub(edge_cases));
            let skipped = plan.unsolvable.of(first + drawn) - plan.unsolvable.of(first);
            let mut unsolvable = lists[UNSOLVABLE].boards_from(skipped);
            let mut solvable = in_turns(&lists[FIRST_SOLVABLE..], drawn - skipped);
            let drawn = (first + drawn..).map_while(|turn| {
                if plan.is_unsolvable(turn) { unsolvable.next() } else { solvable.next() }
            });
            for (row, board) in rows.zip(lists[EDGE_CASES].boards_from(index).chain(drawn)) {
                out.push(self.changed.get(&row).map_or(board, |changed| changed));
            }
        }
        out
    }
}

/// A board from each list in turn, for as long as each lasts, after the first `skipped` such boards.
fn in_turns(lists: &[BoardList], skipped: u64) -> impl Iterator<Item = &[u8]> {
    let given_after = |rounds: u64| lists.iter().map(|list| list.len().min(rounds)).sum::<u64>();
    let (mut rounds, mut too_many) = (0, skipped + 1);
    while rounds + 1 < too_many {
        let middle = rounds.midpoint(too_many);
        if given_after(middle) <= skipped { rounds = middle } else { too_many = middle }
    }
    let lasting = lists.iter().filter(|list| list.len() > rounds);
    let (mut turns, mut turn) = (Vec::from_iter(lasting.map(|list| list.boards_from(rounds))), 0);
    let boards = std::iter::from_fn(move || {
        loop {
            if turn == turns.len() {
                turn = 0;
            }
            if let Some(board) = turns.get_mut(turn)?.next() {
                turn += 1;
                return Some(board);
            }
            drop(turns.remove(turn));
        }
    });
    boards.skip((skipped - given_after(rounds)) as usize)
}
