//! What the benchmark times: solving in memory, solving a file, and whole processes.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::Hasher;
use std::hint::black_box;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use twox_hash::XxHash3_64;

use super::measurement::{CpuUse, Timings};
use super::workload::Instance;
use crate::contest::solver::scratch_folder;
use crate::platform::{limits, process};
use crate::puzzles::{Answers, Puzzles, Query, TextList};
use crate::runtime::{Error, ErrorKind, Result, Runtime, Scratch};
use crate::storage::Content;
use crate::{Context, Files, Format, PuzzleChoice, ReadOptions, SolveOptions, Summary};

const CHUNK_ROWS: usize = 2048;
/// For searches. Small chunks let the threads finish at about the same time.
const SLOW_CHUNK_ROWS: usize = 256;
/// With fewer chunks than this for each, threads are idle for much of a run, whatever the load.
const CHUNKS_TO_KEEP_BUSY: u64 = 16;

pub const NULL_DEVICE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };
/// A file system in memory, on Linux.
const SHARED_MEMORY: &str = "/dev/shm";
/// A quicker run is given a longer input, if the job allows it.
const LEAST_RUN_SECONDS: f64 = 0.05;

/// The solvers alone: from board text in memory to answers, which are thrown away. It keeps
/// options and no puzzle, since a puzzle searches on the threads of the context that made it.
pub struct InMemoryJob {
    options: SolveOptions,
    chunks: Vec<TextList>,
    pub rows: u64,
}

impl InMemoryJob {
    /// The options must name the puzzle.
    pub fn new(context: &Context, options: SolveOptions, boards: &TextList) -> Self {
        let boards = boards.to_slices();
        let puzzle = context.puzzles(&options.boards).get(options.boards.puzzle);
        let first = &boards[..boards.len().min(Puzzles::SAMPLE)];
        let is_slow = puzzle.is_slow(options.max_moves, first);
        let chunk_rows = if is_slow { SLOW_CHUNK_ROWS } else { CHUNK_ROWS };
        let chunks = boards.chunks(chunk_rows).map(|chunk| chunk.iter().collect()).collect();
        Self { options, chunks, rows: boards.len() as u64 }
    }

    /// The job of solving a workload's first `rows` boards.
    pub fn of_workload(instance: &Instance, rows: u64) -> Result<Self> {
        let mut options = instance.solve_options();
        options.boards.puzzle = PuzzleChoice::Only(instance.workload.puzzle());
        Ok(Self::new(&instance.context, options, &instance.boards(0..rows)?))
    }

    fn solver(&self, context: &Context) -> impl Fn(&TextList) -> Result<Answers> + use<> {
        let puzzle = context.puzzles(&self.options.boards).get(self.options.boards.puzzle);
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

    /// Adds one run of `timings.repeats` passes, shared among the context's threads. Their CPU time
    /// counts if they all had work throughout, and the system tells.
    pub fn time(&self, context: &Context, timings: &mut Timings, cpu: &mut CpuUse) -> Result<()> {
        let (wall_seconds, cpu_seconds) = self.run(context, timings.repeats)?;
        timings.add_run(wall_seconds);
        let (threads, chunks) = (context.threads(), timings.repeats * self.chunks.len() as u64);
        let were_busy = threads == 1 || chunks >= CHUNKS_TO_KEEP_BUSY * threads as u64;
        if were_busy && let Some(cpu_seconds) = cpu_seconds {
            cpu.add_run(threads, wall_seconds, cpu_seconds);
        }
        Ok(())
    }

    /// The seconds by the clock, and of CPU time.
    fn run(&self, context: &Context, passes: u64) -> Result<(f64, Option<f64>)> {
        let solve = self.solver(context);
        // The first boards set up the puzzle's tables.
        self.chunks.first().map(&solve).transpose()?;
        let (chunks, next) = (self.chunks.len() as u64, AtomicU64::new(0));
        // Each thread takes one chunk at a time, so fast and slow cores finish together.
        let work = |_: rayon::BroadcastContext<'_>| loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            if number >= passes * chunks {
                return Ok(());
            }
            context.runtime.check_cancelled()?;
            black_box(solve(&self.chunks[(number % chunks) as usize])?);
        };
        let cpu_seconds = || rayon::broadcast(|_| process::thread_seconds()).into_iter().sum();
        context.runtime.pool.install(|| {
            let cpu_before: Option<f64> = cpu_seconds();
            let started = Instant::now();
            rayon::broadcast(work).into_iter().collect::<Result<()>>()?;
            let wall_seconds = started.elapsed().as_secs_f64();
            Ok((wall_seconds, cpu_before.zip(cpu_seconds()).map(|(before, after)| after - before)))
        })
    }
}

/// The folder for the files of timed runs.
pub struct ScratchFolder {
    folder: Scratch,
    /// Whether it is in `/dev/shm`, and not on a disk.
    pub is_in_memory: bool,
    /// How many bytes it had room for when it was made.
    pub room: u64,
}

impl ScratchFolder {
    /// In memory if that has room for `bytes`, so that the disk is not what gets measured.
    pub fn create(context: &Context, bytes: u64) -> Result<Self> {
        let room = room_in(SHARED_MEMORY.as_ref());
        if room > bytes
            && let Ok(folder) = scratch_folder(context, SHARED_MEMORY.as_ref())
        {
            return Ok(Self { folder, is_in_memory: true, room });
        }
        let folder = scratch_folder(context, &std::env::temp_dir())?;
        Ok(Self { room: room_in(folder.path()), folder, is_in_memory: false })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// An empty folder of this name inside, in place of any earlier one.
    pub fn fresh_subfolder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path().join(name);
        let _ = fs::remove_dir_all(&path);
        fs::create_dir(&path).map_err(Error::cannot("make", &path))?;
        Ok(path)
    }
}

fn room_in(folder: &Path) -> u64 {
    fs4::available_space(folder).unwrap_or(0).min(limits::memory().available)
}

/// Where a timed run writes.
#[derive(Clone, Copy)]
pub enum Sink {
    OneFile,
    /// One part for each thread.
    Parts,
    Nowhere,
}

/// `solve` from a file to files, as a call of the library within this process.
#[derive(Clone)]
pub struct FileJob<'a> {
    pub scratch: &'a ScratchFolder,
    pub input: PathBuf,
    pub read: ReadOptions,
    pub options: SolveOptions,
    /// The format of the results.
    pub format: Format,
    /// How many times the input's rows may be repeated to make a run longer. Above 1, the input
    /// must be a CSV file with a header, in the scratch folder.
    pub max_repeats: u64,
}

impl<'a> FileJob<'a> {
    /// The job of solving a file once over, into CSV.
    pub fn new(scratch: &'a ScratchFolder, input: PathBuf, options: SolveOptions) -> Self {
        let read = ReadOptions::default();
        Self { scratch, input, read, options, format: Format::Csv, max_repeats: 1 }
    }

    /// Adds one run to `timings`. The first also settles how often the rows are repeated.
    pub fn time(&self, context: &Context, sink: Sink, timings: &mut Timings) -> Result<()> {
        loop {
            let input = self.repeated_input(timings.repeats);
            let input = input.map_err(Error::cannot("repeat the rows of", &self.input))?;
            // This frees the last run's output. Memory that was just freed is the quickest to
            // write to, so every run and every copy starts with the same advantage.
            let folder = self.scratch.fresh_subfolder("output")?;
            let output = match sink {
                Sink::OneFile => folder.join(self.result_name()),
                Sink::Parts => folder.join("parts"),
                Sink::Nowhere => NULL_DEVICE.into(),
            };
            let mut files = self.files(&input, &output);
            files.write.parts = matches!(sink, Sink::Parts).then_some(context.threads() as u32);
            let started = Instant::now();
            crate::solve_files(context, &files, &self.options)?;
            let seconds = started.elapsed().as_secs_f64();

            let may_grow = timings.seconds.is_empty() && 2 * timings.repeats <= self.max_repeats;
            if seconds >= LEAST_RUN_SECONDS || !may_grow {
                timings.add_run(seconds);
                return Ok(());
            }
            timings.repeats *= 2;
        }
    }

    /// Solves the input once, into a file.
    pub fn solve(&self, context: &Context, output: &Path) -> Result<Summary> {
        crate::solve_files(context, &self.files(&self.input, output), &self.options)
    }

    fn files(&self, input: &Path, output: &Path) -> Files {
        let mut files = Files { read: self.read.clone(), ..Files::new([input], output) };
        files.write.format = Some(self.format);
        files
    }

    /// The name of a result file.
    pub fn result_name(&self) -> String {
        format!("results.{}", self.format)
    }

    /// A file with the input's header, and then its rows `repeats` times over.
    fn repeated_input(&self, repeats: u64) -> io::Result<PathBuf> {
        if repeats == 1 {
            return Ok(self.input.clone());
        }
        let path = self.input.with_file_name(format!("boards-times-{repeats}.csv"));
        if !path.exists() {
            let mut file = File::create(&path)?;
            for copy in 0..repeats {
                let mut input = BufReader::new(File::open(&self.input)?);
                if copy > 0 {
                    input.skip_until(b'\n')?;
                }
                io::copy(&mut input, &mut file)?;
            }
        }
        Ok(path)
    }
}

/// XXH3 of a file, in hexadecimal.
pub fn checksum(path: &Path) -> io::Result<String> {
    Ok(format!("{:016x}", Content::read(&Runtime::default(), path)?.hash))
}

/// The command whose time is the floor: `dd` copying a file.
pub fn copy_command(from: &Path, to: &Path) -> Command {
    let operand = |key: &str, path: &Path| OsString::from_iter([key.as_ref(), path.as_os_str()]);
    let mut command = Command::new("dd");
    command.args([operand("if=", from), operand("of=", to), "bs=256k".into()]);
    command
}

/// The seconds from the start of `command` to its exit, which must be a success.
pub fn time(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    let output = command.output().map_err(Error::cannot("run", command.get_program()))?;
    let seconds = started.elapsed().as_secs_f64();
    check_success(command, output.status, &output.stderr).map(|()| seconds)
}

fn check_success(command: &Command, status: ExitStatus, stderr: &[u8]) -> Result<()> {
    let message = format!("{command:?} failed ({status}) {}", String::from_utf8_lossy(stderr));
    if status.success() { Ok(()) } else { Err(Error::new(ErrorKind::Io, message.trim_end())) }
}

/// The path of this program, unless Muster runs inside another, as it does inside Python.
pub fn own_program() -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?;
    let version = Command::new(&program).arg("--version").output().ok()?.stdout;
    version.starts_with(b"muster ").then_some(program)
}

/// Runs `command`, and returns the most memory that it had resident, in bytes. Only Linux tells,
/// and only while the process lives, so a very short one may give `None`.
pub fn peak_memory(command: &mut Command) -> Result<Option<u64>> {
    let mut child = command.spawn().map_err(Error::cannot("run", command.get_program()))?;
    let status_file = format!("/proc/{}/status", child.id());
    let high_water_mark = || {
        let text = fs::read_to_string(&status_file).ok()?;
        let line = text.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
    };
    let mut peak = None;
    loop {
        peak = high_water_mark().or(peak);
        let status = child.try_wait().map_err(Error::cannot("wait for", command.get_program()))?;
        if let Some(status) = status {
            return check_success(command, status, b"").map(|()| peak);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
