//! Times the solvers alone: from board text in memory to answers, which are thrown away.

use std::hash::Hasher;
use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use twox_hash::XxHash3_64;

use super::cpu_share::CpuUse;
use super::timings::Timings;
use crate::platform::cpu;
use crate::puzzles::Puzzles;
use crate::puzzles::interface::{Answers, Query, TextList};
use crate::runtime::Result;
use crate::{Context, PuzzleChoice, SolveOptions};

const CHUNK_ROWS: usize = 2048;
/// For searches. Small chunks let the threads finish at about the same time.
const SLOW_CHUNK_ROWS: usize = 256;
/// With fewer chunks than this for each, threads are idle for much of a run, whatever the load.
const CHUNKS_TO_KEEP_BUSY: u64 = 16;

/// Boards to solve again and again. It keeps options rather than a puzzle, since a puzzle
/// searches on the threads of the context that made it.
pub struct InMemoryJob {
    options: SolveOptions,
    choice: PuzzleChoice,
    chunks: Vec<TextList>,
}

impl InMemoryJob {
    pub fn new(
        context: &Context,
        options: SolveOptions,
        choice: PuzzleChoice,
        boards: &TextList,
    ) -> Self {
        let boards = boards.to_slices();
        let first = &boards[..boards.len().min(Puzzles::SAMPLE)];
        let is_slow =
            context.puzzles(&options.boards).get(choice).is_slow(options.max_moves, first);
        let chunk_rows = if is_slow { SLOW_CHUNK_ROWS } else { CHUNK_ROWS };
        let chunks = boards.chunks(chunk_rows).map(|chunk| chunk.iter().collect()).collect();
        Self { options, choice, chunks }
    }

    pub fn rows(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.len() as u64).sum()
    }

    fn solver(&self, context: &Context) -> impl Fn(&TextList) -> Result<Answers> + use<> {
        let puzzle = context.puzzles(&self.options.boards).get(self.choice);
        let query = Query::moves(self.options.max_moves);
        move |chunk| puzzle.solve(&chunk.to_slices(), query)
    }

    /// XXH3 of a line `board,moves` for each board. The moves are blank unless it is solved.
    pub fn checksum(&self, context: &Context) -> Result<String> {
        let solve = self.solver(context);
        let (mut hash, mut digits) = (XxHash3_64::new(), itoa::Buffer::new());
        for chunk in &self.chunks {
            for (board, outcome) in chunk.iter().zip(solve(chunk)?.outcomes) {
                let moves = outcome.and_then(|outcome| outcome.moves());
                let moves = moves.map_or("", |moves| digits.format(moves));
                [board, b",", moves.as_bytes(), b"\n"].iter().for_each(|bytes| hash.write(bytes));
            }
        }
        Ok(format!("{:016x}", hash.finish()))
    }

    /// How many passes over the boards keep the one thread of `context` busy for `seconds`.
    pub fn passes_in(&self, context: &Context, seconds: f64) -> Result<u64> {
        let (one_pass, _) = self.run(context, 1)?;
        Ok((seconds / one_pass).ceil().clamp(1.0, 1e6) as u64)
    }

    /// Adds one run of `timings.repeats` passes, shared among the context's threads. Returns the
    /// CPU time that they got, if they all had work throughout and the system tells.
    pub fn time(&self, context: &Context, timings: &mut Timings) -> Result<Option<CpuUse>> {
        let (wall_seconds, cpu_seconds) = self.run(context, timings.repeats)?;
        timings.add_run(wall_seconds);
        let (threads, chunks) = (context.threads(), timings.repeats * self.chunks.len() as u64);
        let were_busy = threads == 1 || chunks >= CHUNKS_TO_KEEP_BUSY * threads as u64;
        let cpu_seconds = cpu_seconds.filter(|_| were_busy);
        Ok(cpu_seconds.map(|cpu_seconds| CpuUse { threads, wall_seconds, cpu_seconds }))
    }

    /// The seconds by the clock, and of CPU time.
    fn run(&self, context: &Context, passes: u64) -> Result<(f64, Option<f64>)> {
        let solve = self.solver(context);
        // The first boards set up the puzzle's tables.
        self.chunks.first().map(&solve).transpose()?;
        let (chunks, next) = (self.chunks.len() as u64, AtomicU64::new(0));
        // Each thread takes one chunk at a time, so fast and slow cores finish together.
        let work = |_: rayon::BroadcastContext<'_>| loop {
            let number = next.fetch_add(1, Relaxed);
            if number >= passes * chunks {
                return Ok(());
            }
            context.runtime.check_cancelled()?;
            black_box(solve(&self.chunks[(number % chunks) as usize])?);
        };
        let cpu_seconds = || rayon::broadcast(|_| cpu::thread_seconds()).into_iter().sum();
        context.runtime.pool.install(|| {
            let cpu_before: Option<f64> = cpu_seconds();
            let started = Instant::now();
            rayon::broadcast(work).into_iter().collect::<Result<()>>()?;
            let wall_seconds = started.elapsed().as_secs_f64();
            Ok((wall_seconds, cpu_before.zip(cpu_seconds()).map(|(before, after)| after - before)))
        })
    }
}
