//! `bench --versus`: times somebody's own solver on a workload, and checks its answers.
//!
//! The solver may be a million times slower than Muster, so it gets ten times as many boards at
//! each step, until a step takes long enough to time. Then it gets the edge cases, untimed.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::Instance;
use crate::contest::Judge;
use crate::contest::external::{self, Difference, ExternalSolver, SolverExit};
use crate::corpus::contest::edge_cases_for;
use crate::report::abbreviate;
use crate::runtime::Result;

const FIRST_STEP_BOARDS: u64 = 10;
const LONG_ENOUGH: Duration = Duration::from_millis(500);
/// A solver counts as hung after this long, plus twice the time expected from its last step.
const BASE_TIME_LIMIT: Duration = Duration::from_secs(10);

/// How a solver did on one workload. The field names here and below are keys of the JSON report.
#[derive(Serialize)]
pub struct Versus {
    pub workload: String,
    pub command: String,
    pub format: Judge,
    pub finding: VersusFinding,
}

#[derive(Serialize)]
pub struct VersusFinding {
    #[serde(flatten)]
    pub result: TrialResult,
    /// Whether the solver was started once for each board.
    process_per_board: bool,
    /// The edge case on which it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    edge_case: Option<FailedCase>,
}

#[derive(Serialize)]
struct FailedCase {
    board: String,
    purpose: &'static str,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum TrialResult {
    Agrees {
        boards: u64,
        seconds: f64,
        edge_cases: usize,
    },
    Disagrees {
        row: u64,
        board: String,
        expected: String,
        found: Option<String>,
    },
    /// It printed this after the last answer.
    #[serde(rename = "chatters")]
    PrintsExtra {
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

impl fmt::Display for VersusFinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.result {
            TrialResult::Agrees { boards, seconds, edge_cases } => {
                let rate = abbreviate(*boards as f64 / seconds);
                write!(
                    f,
                    "agrees on {boards} boards, at {rate}/s, and on {edge_cases} edge cases"
                )?;
            }
            TrialResult::Disagrees { row, board, expected, found } => {
                let kind = if self.edge_case.is_some() { "edge case" } else { "board" };
                write!(f, "disagrees on {kind} {row}, {board}: the answer is {expected}, and it ")?;
                match found {
                    Some(found) => write!(f, "printed \"{found}\"")?,
                    None => write!(f, "printed nothing for it")?,
                }
            }
            TrialResult::PrintsExtra { found } => {
                write!(f, "disagrees: it printed \"{found}\" after the last answer")?;
            }
            TrialResult::Crashes { boards, status, stderr } => {
                write!(f, "crashed on {boards} board(s) ({status}) {stderr}")?;
            }
            TrialResult::Hangs { boards, seconds } => {
                write!(f, "hangs: stopped on {boards} board(s) after {seconds:.0} s")?;
            }
        }
        if let Some(FailedCase { board, purpose }) = &self.edge_case {
            write!(f, "\n    the edge case is {board}: {purpose}")?;
        }
        if self.process_per_board {
            write!(f, "\n    it reads one board, so it was started once for each")?;
        }
        Ok(())
    }
}

/// Returns `None` if no judge asks what this workload asks.
pub fn run(solver: &ExternalSolver<'_>, instance: &Instance) -> Result<Option<Versus>> {
    let Some(judge) = instance.workload.judge() else { return Ok(None) };
    let mut trial = Trial { solver, judge, process_per_board: judge == Judge::Usaco };
    let mut result = trial.time_workload(instance)?;
    let mut failed_case = None;
    if let TrialResult::Agrees { edge_cases: passed, .. } = &mut result {
        for case in edge_cases_for(solver.context, judge)? {
            let attempt = trial.attempt(&[case.board.as_bytes()], *passed, BASE_TIME_LIMIT)?;
            if let Some(failure) = attempt.failure {
                result = failure;
                failed_case = Some(FailedCase { board: case.board, purpose: case.purpose });
                break;
            }
            *passed += 1;
        }
    }
    let finding = VersusFinding {
        result,
        process_per_board: trial.process_per_board,
        edge_case: failed_case,
    };
    Ok(Some(Versus {
        workload: instance.name(),
        command: solver.command.into(),
        format: judge,
        finding,
    }))
}

struct Trial<'a> {
    solver: &'a ExternalSolver<'a>,
    judge: Judge,
    process_per_board: bool,
}

/// One process of the solver.
struct Attempt {
    time: Duration,
    /// How many answers it printed; none if it did not finish.
    answers: usize,
    failure: Option<TrialResult>,
}

impl Trial<'_> {
    fn time_workload(&mut self, instance: &Instance) -> Result<TrialResult> {
        let mut rows = instance.rows.min(FIRST_STEP_BOARDS);
        let mut time_limit = BASE_TIME_LIMIT;
        loop {
            let boards = instance.boards(0..rows)?;
            let boards = boards.to_slices();
            let batch_size = if self.process_per_board { 1 } else { boards.len() };
            let mut time = Duration::ZERO;
            for (index, batch) in boards.chunks(batch_size).enumerate() {
                let attempt = self.attempt(batch, index * batch_size, time_limit)?;
                if rows <= FIRST_STEP_BOARDS && self.reads_one_board(batch, &attempt)? {
                    self.process_per_board = true;
                    return self.time_workload(instance);
                } else if let Some(failure) = attempt.failure {
                    return Ok(failure);
                }
                time += attempt.time;
            }
            if time >= LONG_ENOUGH || rows == instance.rows {
                return Ok(TrialResult::Agrees {
                    boards: rows,
                    seconds: time.as_secs_f64(),
                    edge_cases: 0,
                });
            }
            rows = instance.rows.min(10 * rows);
            time_limit = BASE_TIME_LIMIT + 20 * time;
        }
    }

    /// POJ's statement has one board in a file, so a correct solver need not read more. Given
    /// several, such a solver prints one answer or crashes; given one, it answers.
    fn reads_one_board(&self, batch: &[&[u8]], attempt: &Attempt) -> Result<bool> {
        let has_hung = matches!(attempt.failure, Some(TrialResult::Hangs { .. }));
        if self.judge != Judge::Poj1178 || batch.len() == 1 || attempt.answers > 1 || has_hung {
            return Ok(false);
        }
        Ok(self.attempt(&batch[..1], 0, BASE_TIME_LIMIT)?.answers == 1)
    }

    /// Runs one process on `boards`, which follow `rows_before` others.
    fn attempt(
        &self,
        boards: &[&[u8]],
        rows_before: usize,
        time_limit: Duration,
    ) -> Result<Attempt> {
        let mut input = Vec::new();
        self.judge.write_input(boards.iter().copied(), &mut input);
        let external::SolverRun { time, exit } =
            self.solver.run(self.judge.puzzle(), &input, time_limit)?;

        let mut answers = 0;
        let failure = match exit {
            SolverExit::Finished(printed) => {
                answers = external::answer_lines(&printed).count();
                let correct = external::correct_output(self.solver.context, self.judge, boards)?;
                external::first_difference(&correct, &printed).map(|difference| match difference {
                    Difference::Answer { index, expected, found } => TrialResult::Disagrees {
                        row: (rows_before + index + 1) as u64,
                        board: String::from_utf8_lossy(boards[index]).into(),
                        expected,
                        found,
                    },
                    Difference::Extra(found) => TrialResult::PrintsExtra { found },
                })
            }
            SolverExit::Crashed { status, stderr } => Some(TrialResult::Crashes {
                boards: boards.len(),
                status: status.to_string(),
                stderr,
            }),
            SolverExit::TimedOut | SolverExit::PrintedTooMuch => {
                Some(TrialResult::Hangs { boards: boards.len(), seconds: time.as_secs_f64() })
            }
        };
        Ok(Attempt { time, answers, failure })
    }
}
