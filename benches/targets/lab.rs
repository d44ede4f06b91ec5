//! A folder in memory, the input files in it, and the programs that are timed on them.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail, ensure};
use muster::internals::{self, ScratchFolder, Timings, Workload};

pub const MUSTER: &str = env!("CARGO_BIN_EXE_muster");
/// The room that the largest inputs and results take together.
const SCRATCH_BYTES: u64 = 4 << 30;
/// It takes this many rounds to tell a difference of 5% between short runs from noise.
const MAX_ROUNDS: usize = 31;
const MANY_FILES: u64 = 10_000;
const REPLIES: u64 = 100_000;
const REPLY_BYTES: usize = 2048;

/// A target needs something that this run was not given.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

/// The path in an environment variable.
pub fn required(variable: &str) -> Result<PathBuf> {
    let path = std::env::var_os(variable).ok_or_else(|| Unavailable(format!("set {variable}")))?;
    Ok(std::path::absolute(path)?)
}

pub struct Lab {
    folder: ScratchFolder,
    /// Every number of rows is divided by this.
    divisor: u64,
    interrupted: Arc<AtomicBool>,
}

impl Lab {
    pub fn new(divisor: u64) -> Result<Self> {
        let folder = ScratchFolder::create(&muster::Context::new(), SCRATCH_BYTES / divisor)?;
        ensure!(folder.is_in_memory, "the files need {} GiB in /dev/shm", SCRATCH_BYTES >> 30);
        // Ctrl-C ends the timed program but not this one, which has gigabytes to delete.
        let interrupted = Arc::default();
        #[cfg(unix)]
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self { folder, divisor, interrupted })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    pub fn scaled(&self, rows: u64) -> u64 {
        rows.div_ceil(self.divisor)
    }

    /// Where the commands run, and so where their outputs are.
    pub fn output(&self, name: &str) -> PathBuf {
        self.folder.path().join("output").join(name)
    }

    /// Deletes the last outputs. Memory that was just freed is the quickest to write to, so this
    /// comes before every timed run and every copy.
    pub fn clear_outputs(&self) -> Result<()> {
        self.folder.fresh_subfolder("output")?;
        Ok(())
    }

    pub fn input_path(&self, name: &str) -> PathBuf {
        self.folder.path().join("input").join(name)
    }

    /// `program` with the words of `line`, on two threads unless the line says otherwise.
    pub fn command(&self, program: impl AsRef<Path>, line: &str) -> Result<Command> {
        let mut command = Command::new(program.as_ref());
        self.add_arguments(&mut command, line)?;
        Ok(command)
    }

    /// `@NAME` becomes the path of that input, and `#N` a scaled number of rows.
    pub fn add_arguments(&self, command: &mut Command, line: &str) -> Result<()> {
        for word in line.split(' ') {
            match word.split_at(1) {
                ("@", name) => command.arg(self.input(name)?),
                ("#", rows) => command.arg(self.scaled(rows.parse()?).to_string()),
                _ => command.arg(word),
            };
        }
        // Some of its boards are past the contest's limit, and the workload is to say so.
        if line.contains("@admiral-near") && !line.contains("--max-moves") {
            command.args(["--max-moves", "20"]);
        }
        if !line.contains("--threads") {
            command.args(["--threads", "2"]);
        }
        command.arg("--quiet").current_dir(self.output("")).stdin(Stdio::null());
        Ok(())
    }

    /// The seconds from the start of `command` to its exit, which must be a success.
    pub fn time(&self, command: &mut Command) -> Result<f64> {
        ensure!(!self.is_interrupted(), "interrupted");
        self.clear_outputs()?;
        Ok(internals::time(command)?)
    }

    /// The quickest time of each command. They take turns for a few seconds.
    pub fn race<const N: usize>(&self, mut commands: [Command; N]) -> Result<[f64; N]> {
        let mut timings = [(); N].map(|()| Timings::default());
        internals::run_rounds(MAX_ROUNDS, |_| {
            for (command, timings) in commands.iter_mut().zip(&mut timings) {
                timings.add_run(self.time(command)?);
            }
            anyhow::Ok(())
        })?;
        Ok(timings.map(|timings| timings.quickest().unwrap_or(f64::NAN)))
    }

    /// The input of this name, which is made on first use: a workload, a dot, and a form.
    pub fn input(&self, name: &str) -> Result<PathBuf> {
        let path = self.input_path(name);
        if path.exists() {
            return Ok(path);
        }
        fs::create_dir_all(self.input_path(""))?;
        let (workload, form) = name.split_once('.').context("an input's name needs a form")?;
        // In `admiral-any.small.csv`, the tier decides the number of rows.
        let tier = form.strip_suffix(".csv").and_then(|tier| tier.parse().ok());
        let rows = self.scaled(workload.parse::<Workload>()?.usual_rows(tier));
        let write_boards = |rows| {
            let instance =
                workload.parse::<Workload>()?.instance(&muster::Context::new(), tier, rows)?;
            anyhow::Ok(instance.write_csv(rows, &path)?)
        };
        let csv = || self.input(&format!("{workload}.csv"));
        let keep_output = |line: String, output: &str| {
            self.time(&mut self.command(MUSTER, &format!("{line} -o {output}"))?)?;
            anyhow::Ok(fs::rename(self.output(output), &path)?)
        };
        let as_parquet = |rows: u64| {
            ensure!(cfg!(feature = "parquet"), Unavailable("needs the parquet feature".into()));
            keep_output(
                format!("generate camelot --knights 4 --no-labels --seed 1 -n {rows}"),
                "out.parquet",
            )
        };
        match form {
            _ if form == "csv" || tier.is_some() => write_boards(rows)?,
            "one.csv" => write_boards(1)?,
            "fifth.csv" => write_boards(rows.div_ceil(5))?,
            "tenfold.csv" => write_boards(10 * rows)?,
            "parquet" => as_parquet(rows)?,
            "tenfold.parquet" => as_parquet(10 * rows)?,
            "solutions.csv" => keep_output(format!("solve @{workload}.csv --solution"), "out.csv")?,
            "jsonl" => write_jsonl(&csv()?, &path)?,
            "files" => write_small_files(&csv()?, self.scaled(MANY_FILES), &path)?,
            "replies.jsonl" => {
                let solutions = self.input(&format!("{workload}.solutions.csv"))?;
                write_replies(&solutions, self.scaled(REPLIES), &path)?;
            }
            _ => match form.strip_suffix(".parquet") {
                Some(writer) => crate::parquet::write_input(self, workload, writer, &path)?,
                None => bail!("there is no input {name}"),
            },
        }
        Ok(path)
    }
}

/// The lines of a CSV file after its header.
pub fn rows(csv: &Path) -> Result<impl Iterator<Item = std::io::Result<String>> + use<>> {
    Ok(BufReader::new(File::open(csv)?).lines().skip(1))
}

fn write_jsonl(csv: &Path, path: &Path) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for row in rows(csv)? {
        let row = row?;
        let (id, board) = row.split_once(',').context("a row has an id and a board")?;
        writeln!(file, r#"{{"id":{id},"board":"{board}"}}"#)?;
    }
    Ok(file.flush()?)
}

fn write_small_files(csv: &Path, files: u64, folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    let mut rows = rows(csv)?;
    for number in 0..files {
        let lines = rows.by_ref().take(100).collect::<Result<Vec<_>, _>>()?;
        fs::write(
            folder.join(format!("{number}.csv")),
            format!("id,board\n{}\n", lines.join("\n")),
        )?;
    }
    Ok(())
}

/// Replies that reason at length about the moves, and then give them in one of four usual ways.
fn write_replies(solutions: &Path, count: u64, path: &Path) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for (number, row) in rows(solutions)?.take(count as usize).enumerate() {
        let row = row?;
        let (board, solution) = (row.split(',').nth(1), row.split(',').next_back());
        let (board, solution) = board.zip(solution).context("a row has a board and a solution")?;
        let mut thought = String::new();
        for (step, text) in solution.split(' ').cycle().enumerate() {
            if thought.len() >= REPLY_BYTES {
                break;
            }
            thought +=
                &format!("Step {step}: what about \"{text}\"? It may bring the pieces closer.\n");
        }
        let completion = match number % 4 {
            0 => format!("<think>{thought}</think>\n<answer>{solution}</answer>"),
            1 => format!("{thought}So the moves are $\\boxed{{\\text{{{solution}}}}}$."),
            2 => format!("{thought}\n**Final answer:** {solution}."),
            _ => format!("{thought}\n{solution}"),
        };
        writeln!(file, "{}", serde_json::json!({ "board": board, "completion": completion }))?;
    }
    Ok(file.flush()?)
}
