//! Chooses a corpus in which no two boards are equal up to symmetry.
//!
//! Each kind of board has its own numbered stream of draws. They are drawn in parallel but taken
//! in order, so the choice does not depend on the threads. The chosen boards stay in memory.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::plan::{Boards, Plan};
use crate::batch::Monitor;
use crate::puzzle::sampler::{Random, Want};
use crate::puzzle::{Puzzle, TextList};

/// A repeat costs about as much time as this many rejected draws.
const DRAWS_PER_REPEAT: u64 = 16;

/// The boards of one kind that have been chosen.
#[derive(Default)]
struct Stratum {
    /// `None` for the leading boards, which are given.
    want: Option<Want>,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    next_draw: u64,
    /// How many more there are, where that is known.
    left: Option<u64>,
    ran_out: bool,
}

impl Stratum {
    fn push(&mut self, board: &[u8]) {
        self.bytes.extend_from_slice(board);
        self.ends.push(self.bytes.len());
    }

    fn len(&self) -> u64 {
        self.ends.len() as u64
    }
}

pub struct Selection {
    strata: Vec<Stratum>,
    /// Each row's stratum, and its place in that.
    rows: Vec<(u32, u32)>,
    /// The kinds of board that ran out, and how many each gave.
    pub shortfalls: Vec<(Want, u64)>,
}

struct Chooser<'a> {
    plan: &'a Plan<'a>,
    puzzle: &'a dyn Puzzle,
    monitor: &'a dyn Monitor,
    /// Hashes of canonical boards. A collision would only pass over a board, never repeat one.
    seen: HashSet<u128, xxhash_rust::xxh3::Xxh3DefaultBuilder>,
}

pub fn select(plan: &Plan<'_>, puzzle: &dyn Puzzle, monitor: &dyn Monitor) -> Result<Selection> {
    if plan.rows > u32::MAX.into() {
        bail!("--unique takes at most {} rows", u32::MAX);
    }
    let mut chooser = Chooser { plan, puzzle, monitor, seen: HashSet::default() };
    let stratum = |want| {
        let left = if plan.sampler.impossible(want).is_some() {
            Some(0)
        } else {
            plan.sampler.classes(want)
        };
        Stratum { want: Some(want), left, ..Stratum::default() }
    };
    let mut strata = vec![Stratum::default(), stratum(Want::Unsolvable)];
    strata.extend(plan.strata().map(stratum));
    chooser.lead(&mut strata)?;

    let unsolvable = plan.unsolvable_among(plan.drawn_rows());
    chooser.share(&mut strata[1..2], unsolvable, Want::Unsolvable)?;
    chooser.share(&mut strata[2..], plan.drawn_rows() - unsolvable, Want::Moves(plan.moves))?;

    let rows = order(plan, &strata);
    let shortfalls = strata
        .iter()
        .filter(|stratum| stratum.ran_out)
        .filter_map(|stratum| Some((stratum.want?, stratum.len())));
    Ok(Selection { shortfalls: join_empty_depths(shortfalls), strata, rows })
}

fn join_empty_depths(shortfalls: impl Iterator<Item = (Want, u64)>) -> Vec<(Want, u64)> {
    let mut joined = Vec::new();
    for shortfall in shortfalls {
        match (joined.last_mut(), shortfall) {
            (Some((Want::Moves(run), 0)), (Want::Moves(next), 0)) if run.most + 1 == next.least => {
                run.most = next.most
            }
            _ => joined.push(shortfall),
        }
    }
    joined
}

/// The leading boards, then the depths in turn for as long as each lasts, with the unsolvable
/// boards spread among them.
fn order(plan: &Plan<'_>, strata: &[Stratum]) -> Vec<(u32, u32)> {
    let mut solvable: Vec<_> = (2..)
        .zip(&strata[2..])
        .flat_map(|(index, stratum)| (0..stratum.len() as u32).map(move |place| (index, place)))
        .collect();
    solvable.par_sort_unstable_by_key(|&(index, place)| (place, index));
    let drawn = (0..plan.drawn_rows()).map(|row| match plan.unsolvable_among(row) {
        before if plan.unsolvable_among(row + 1) > before => (1, before as u32),
        before => solvable[(row - before) as usize],
    });
    (0..strata[0].len() as u32).map(|place| (0, place)).chain(drawn).collect()
}

impl Chooser<'_> {
    fn fingerprint(&self, board: &[u8], scratch: &mut Vec<u8>) -> u128 {
        scratch.clear();
        self.puzzle.write_canonical(board, scratch);
        xxhash_rust::xxh3::xxh3_128(scratch)
    }

    /// Takes the leading boards, which leaves fewer of their kinds to draw.
    fn lead(&mut self, strata: &mut [Stratum]) -> Result<()> {
        let leading: TextList = self.plan.leading.iter().take(self.plan.rows as usize).collect();
        for (board, outcome) in leading.iter().zip(super::outcomes(self.puzzle, &leading)?) {
            self.seen.insert(self.fingerprint(board, &mut Vec::new()));
            strata[0].push(board);
            for stratum in strata.iter_mut() {
                if matches!((stratum.want, outcome.moves()), (Some(Want::Moves(range)), Some(moves)) if range.contains(moves))
                {
                    stratum.left = stratum.left.map(|left| left.saturating_sub(1));
                }
            }
        }
        Ok(())
    }

    /// Shares `total` boards equally among `strata`. What one cannot give, the others make up.
    fn share(&mut self, strata: &mut [Stratum], total: u64, kind: Want) -> Result<()> {
        let supply =
            strata.iter().try_fold(0u64, |sum, stratum| Some(sum.saturating_add(stratum.left?)));
        if let Some(supply) = supply.filter(|&supply| supply < total) {
            bail!(
                "asked for {total} different {kind}, but up to symmetry only {supply} can be drawn; lower -n or widen --moves"
            );
        }
        loop {
            let found: u64 = strata.iter().map(Stratum::len).sum();
            let spent: u64 =
                strata.iter().filter(|stratum| stratum.ran_out).map(Stratum::len).sum();
            let open = strata.iter().filter(|stratum| !stratum.ran_out).count() as u64;
            if found == total {
                return Ok(());
            } else if open == 0 {
                let patience = self.plan.sampler.patience(kind);
                bail!(
                    "asked for {total} different {kind}, but found {found} and gave up after {patience} fruitless draws; lower -n or widen the request"
                );
            }
            for (turn, stratum) in (0..).zip(strata.iter_mut().filter(|stratum| !stratum.ran_out)) {
                self.grow(
                    stratum,
                    (total - spent) / open + u64::from(turn < (total - spent) % open),
                )?;
            }
        }
    }

    /// Draws until `stratum` has `count` boards or runs out.
    fn grow(&mut self, stratum: &mut Stratum, count: u64) -> Result<()> {
        let Some(want) = stratum.want else { return Ok(()) };
        let patience = self.plan.sampler.patience(want);
        let (mut fruitless, mut repeats) = (0u64, 0);
        while stratum.len() < count && !stratum.ran_out {
            let most = if self.plan.sampler.is_slow() {
                64 * rayon::current_num_threads() as u64
            } else {
                1 << 16
            };
            let numbers = stratum.next_draw
                ..stratum.next_draw + (count - stratum.len()).max(repeats).min(most);
            let before = stratum.len();
            stratum.ran_out = stratum.left == Some(0);
            let pieces = if stratum.ran_out { Vec::new() } else { self.draw(want, numbers)? };
            for (board, drawn) in pieces.iter().flat_map(|(boards, drawn)| boards.iter().zip(drawn))
            {
                stratum.next_draw += 1;
                let (fingerprint, draws) = drawn.unwrap_or((0, u64::MAX));
                if drawn.is_some() && self.seen.insert(fingerprint) {
                    stratum.push(board);
                    (stratum.left, fruitless, repeats) = (stratum.left.map(|left| left - 1), 0, 0);
                } else {
                    (fruitless, repeats) = (
                        fruitless.saturating_add(draws).saturating_add(DRAWS_PER_REPEAT),
                        repeats + 1,
                    );
                }
                stratum.ran_out = fruitless >= patience;
                if stratum.len() == count || stratum.left == Some(0) || stratum.ran_out {
                    break;
                }
            }
            self.monitor.advance(stratum.len() - before, 0);
        }
        Ok(())
    }

    /// Boards with their fingerprints and draws, up to the first for which patience ran out.
    fn draw(&self, want: Want, numbers: Range<u64>) -> Result<Vec<Piece>> {
        let first_failure = AtomicU64::new(u64::MAX);
        let step = ((numbers.end - numbers.start) as usize / 64).max(1);
        let piece =
            |start: u64| {
                let (mut drawer, mut scratch, (mut boards, mut drawn)) =
                    (self.plan.sampler.drawer(), Vec::new(), Piece::default());
                for number in (start..numbers.end)
                    .take(step)
                    .take_while(|&number| number < first_failure.load(Relaxed))
                {
                    let draws = boards.push_with(|out| {
                        drawer.draw(want, &mut Random::new(self.plan.seed, want, number), out)
                    });
                    let draws = draws?;
                    drawn.push(draws.map(|draws| {
                        (self.fingerprint(boards.get(drawn.len()), &mut scratch), draws)
                    }));
                    if draws.is_none() {
                        first_failure.fetch_min(number, Relaxed);
                    }
                }
                Ok((boards, drawn))
            };
        numbers.clone().step_by(step).collect::<Vec<_>>().into_par_iter().map(piece).collect()
    }
}

type Piece = (TextList, Vec<Option<(u128, u64)>>);

impl Boards for Selection {
    fn fill(&self, rows: Range<u64>, boards: &mut TextList) -> Result<()> {
        for &(stratum, place) in &self.rows[rows.start as usize..rows.end as usize] {
            let (Stratum { bytes, ends, .. }, place) =
                (&self.strata[stratum as usize], place as usize);
            let start = place.checked_sub(1).map_or(0, |previous| ends[previous]);
            boards.push_with(|out| out.extend_from_slice(&bytes[start..ends[place]]));
        }
        Ok(())
    }
}
