//! Times somebody's own solver on a workload's boards, fed as its judge would feed them.
//!
//! The solver may be a million times slower than Muster, so it gets ten times as many boards at
//! each step, until a step takes long enough to time.

use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use wait_timeout::ChildExt;

use super::{Instance, abbreviate};
use crate::corpus::Judge;
use crate::platform::text::excerpt;
use crate::puzzle::{MoveLimit, Query};

const LONG_ENOUGH: Duration = Duration::from_millis(500);
/// A solver hangs if it takes this long, plus twice what its last step leads one to expect.
const PATIENCE: Duration = Duration::from_secs(10);

/// The process id of the running solver, or 0.
static RIVAL: AtomicU32 = AtomicU32::new(0);

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Finding {
    Agrees {
        boards: u64,
        seconds: f64,
    },
    Disagrees {
        row: u64,
        board: String,
        expected: String,
        found: Option<String>,
    },
    /// It printed more lines than there are boards.
    Chatters {
        found: String,
    },
    Crashes {
        boards: usize,
        status: String,
        stderr: String,
    },
    Hangs {
        boards: usize,
        seconds: f64,
    },
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agrees { boards, seconds } => write!(
                f,
                "agrees on {boards} boards, at {}/s",
                abbreviate(*boards as f64 / seconds)
            ),
            Self::Disagrees { row, board, expected, found } => {
                let found = found.as_ref().map_or("printed nothing for it".into(), |found| {
                    format!("printed \"{found}\"")
                });
                write!(
                    f,
                    "disagrees on board {row}, {board}: the answer is {expected}, and it {found}"
                )
            }
            Self::Chatters { found } => {
                write!(f, "disagrees: it printed \"{found}\" after the last answer")
            }
            Self::Crashes { boards, status, stderr } => {
                write!(f, "crashed on {boards} board(s) ({status}) {stderr}")
            }
            Self::Hangs { boards, seconds } => {
                write!(f, "hangs: timed out on {boards} board(s) after {seconds:.0} s")
            }
        }
    }
}

pub fn compare(command: &str, instance: &Instance, judge: Judge, folder: &Path) -> Result<Finding> {
    let (mut count, mut patience) = (instance.rows.min(10), PATIENCE);
    loop {
        let boards = instance.boards(0..count)?;
        let texts = boards.to_slices();
        let answers = instance.puzzle().solve(&texts, Query::moves(MoveLimit::Contest))?;
        let (mut elapsed, per_process) =
            (Duration::ZERO, if judge == Judge::Usaco { 1 } else { count as usize });
        for (first, texts) in (0..).step_by(per_process).zip(texts.chunks(per_process)) {
            let mut expected = Vec::new();
            answers.outcomes[first..][..texts.len()]
                .iter()
                .for_each(|&outcome| judge.write_answer(outcome, &mut expected));
            let finding = match run(command, judge, texts, folder, patience)? {
                Ok((time, printed)) => {
                    elapsed += time;
                    first_difference(texts, first as u64, &expected, &printed)
                }
                Err(finding) => Some(finding),
            };
            if let Some(finding) = finding {
                return Ok(finding);
            }
        }
        if elapsed >= LONG_ENOUGH || count == instance.rows {
            return Ok(Finding::Agrees { boards: count, seconds: elapsed.as_secs_f64() });
        }
        (count, patience) = (instance.rows.min(10 * count), PATIENCE + 20 * elapsed);
    }
}

/// The solver's time and what it printed, unless it crashed or hung.
fn run(
    command: &str,
    judge: Judge,
    boards: &[&[u8]],
    folder: &Path,
    patience: Duration,
) -> Result<Result<(Duration, Vec<u8>), Finding>> {
    let [input, output, errors] =
        ["versus.in", "versus.out", "versus.err"].map(|name| folder.join(name));
    let mut text = Vec::new();
    judge.write_input(boards.iter().copied(), &mut text);
    fs::write(&input, text)?;

    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let mut process = Command::new(shell);
    process
        .args([flag, command])
        .stdin(File::open(&input)?)
        .stdout(File::create(&output)?)
        .stderr(File::create(&errors)?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut process, 0);
    let (started, boards) = (Instant::now(), boards.len());
    let mut child =
        process.spawn().with_context(|| format!("cannot start {shell} for --versus"))?;
    RIVAL.store(child.id(), Relaxed);
    // One that prints without end would fill the folder, which is in memory, long before it timed out.
    let is_flooding = || {
        [&output, &errors].iter().any(|file| {
            fs::metadata(file).is_ok_and(|file| file.len() > (64 << 20) + 64 * boards as u64)
        })
    };
    let status = loop {
        let status = child.wait_timeout(Duration::from_millis(50))?;
        if status.is_some() || started.elapsed() > patience || is_flooding() {
            break status;
        }
    };
    let elapsed = started.elapsed();
    stop_rival();
    let _ = (child.kill(), child.wait());
    Ok(match status {
        None => Err(Finding::Hangs { boards, seconds: elapsed.as_secs_f64() }),
        Some(status) if !status.success() => Err(Finding::Crashes {
            boards,
            status: status.to_string(),
            stderr: excerpt(fs::read(&errors)?.trim_ascii()),
        }),
        Some(_) => Ok((elapsed, fs::read(&output)?)),
    })
}

/// Ends the solver and whatever it has started.
pub fn stop_rival() {
    let _id = RIVAL.swap(0, Relaxed);
    #[cfg(unix)]
    if let Some(group) = rustix::process::Pid::from_raw(_id as i32) {
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    }
}

fn first_difference(
    boards: &[&[u8]],
    rows_before: u64,
    expected: &[u8],
    printed: &[u8],
) -> Option<Finding> {
    let answers = |text| {
        crate::batch::lines(text).map(|(_, line)| line.trim_ascii()).filter(|line| !line.is_empty())
    };
    let mut printed = answers(printed);
    for ((row, board), expected) in (rows_before + 1..).zip(boards.iter()).zip(answers(expected)) {
        let found = printed.next();
        if found != Some(expected) {
            return Some(Finding::Disagrees {
                row,
                board: String::from_utf8_lossy(board).into(),
                expected: excerpt(expected),
                found: found.map(excerpt),
            });
        }
    }
    printed.next().map(|line| Finding::Chatters { found: excerpt(line) })
}
