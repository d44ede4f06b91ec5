//! `bench --versus`: times somebody's own solver on a workload, and checks its answers.
//!
//! The solver may be a million times slower than Muster, so it gets ten times as many boards at
//! each step, until a step takes long enough to time. Then it gets the edge cases, untimed.

use std::time::Duration;

use serde::Serialize;

use super::workload::Instance;
use crate::contest::solver::{ExternalSolver, Failure, SolverRun};
use crate::contest::test_set::edge_cases_for;
use crate::puzzles::EdgeCase;
use crate::report::abbreviate;
use crate::{Judge, Result};

const FIRST_STEP_BOARDS: u64 = 10;
const LONG_ENOUGH: Duration = Duration::from_millis(500);
/// A solver counts as hung after this long, plus twice the time expected from its last step.
const BASE_TIME_LIMIT: Duration = Duration::from_secs(10);

/// How a solver did on one workload. The field names here and below are keys of the JSON report.
#[derive(Serialize)]
pub struct Versus {
    workload: String,
    command: String,
    format: Judge,
    finding: Finding,
}

#[derive(Serialize)]
struct Finding {
    #[serde(flatten)]
    result: TrialResult,
    /// Whether the solver was started once for each board.
    process_per_board: bool,
    /// The edge case on which it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    edge_case: Option<EdgeCase>,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
enum TrialResult {
    /// It answered `boards` in `seconds`, and then all the edge cases.
    Agrees { boards: u64, seconds: f64, edge_cases: usize },
    /// Its first failure, on the workload or on an edge case.
    #[serde(untagged)]
    Fails(Failure),
}

impl Versus {
    /// Returns `None` if no judge asks what this workload asks.
    pub fn run(command: &str, instance: &Instance) -> Result<Option<Self>> {
        let Some(format) = instance.workload.judge() else { return Ok(None) };
        let solver = ExternalSolver::new(&instance.context, format, command)?;
        let mut finding = time_steps(&solver, instance, format == Judge::Usaco)?;
        if let TrialResult::Agrees { edge_cases: passed, .. } = &mut finding.result {
            for case in edge_cases_for(&instance.context, format)? {
                let run = solver.attempt(&[case.board.as_bytes()], *passed, BASE_TIME_LIMIT)?;
                if let Some(failure) = run.failure {
                    finding.result = TrialResult::Fails(failure);
                    finding.edge_case = Some(case);
                    break;
                }
                *passed += 1;
            }
        }
        Ok(Some(Self { workload: instance.name(), command: command.into(), format, finding }))
    }

    pub fn agrees(&self) -> bool {
        matches!(self.finding.result, TrialResult::Agrees { .. })
    }

    pub fn describe(&self) -> String {
        let Finding { result, process_per_board, edge_case } = &self.finding;
        let mut text = match result {
            TrialResult::Agrees { boards, seconds, edge_cases } => {
                let rate = abbreviate(*boards as f64 / seconds);
                format!("agrees on {boards} boards, at {rate}/s, and on {edge_cases} edge cases")
            }
            TrialResult::Fails(failure) if edge_case.is_some() => describe(failure, "edge case"),
            TrialResult::Fails(failure) => describe(failure, "board"),
        };
        if let Some(EdgeCase { board, purpose, .. }) = edge_case {
            text += &format!("\n    the edge case is {board}: {purpose}");
        }
        if *process_per_board {
            text += "\n    it reads one board, so it was started once for each";
        }
        format!("versus ({} format): {text}", self.format)
    }
}

/// `noun` is what the boards are called.
fn describe(failure: &Failure, noun: &str) -> String {
    match failure {
        Failure::Disagrees { row, board, expected, found } => {
            let found = found.as_ref().map(|text| format!("\"{text}\""));
            let found = found.as_deref().unwrap_or("nothing for it");
            let answers = format!("the answer is {expected}, and it printed {found}");
            format!("disagrees on {noun} {row}, {board}: {answers}")
        }
        Failure::PrintsExtra { found } => {
            format!("disagrees: it printed \"{found}\" after the last answer")
        }
        Failure::Crashes { boards, status, stderr } => {
            format!("crashed on {boards} board(s) ({status}) {stderr}")
        }
        Failure::Hangs { boards, seconds } | Failure::PrintsTooMuch { boards, seconds } => {
            format!("hangs: stopped on {boards} board(s) after {seconds:.0} s")
        }
    }
}

/// `one_by_one` starts the solver once for each board.
fn time_steps(solver: &ExternalSolver, instance: &Instance, one_by_one: bool) -> Result<Finding> {
    let finding = |result| Ok(Finding { result, process_per_board: one_by_one, edge_case: None });
    let (mut rows, mut time_limit) = (instance.rows.min(FIRST_STEP_BOARDS), BASE_TIME_LIMIT);
    loop {
        let boards = instance.boards(0..rows)?;
        let batch_size = if one_by_one { 1 } else { boards.len() };
        let mut time = Duration::ZERO;
        for (index, batch) in boards.to_slices().chunks(batch_size).enumerate() {
            let run = solver.attempt(batch, index * batch_size, time_limit)?;
            if rows <= FIRST_STEP_BOARDS && reads_one_board(solver, batch, &run)? {
                return time_steps(solver, instance, true);
            } else if let Some(failure) = run.failure {
                return finding(TrialResult::Fails(failure));
            }
            time += run.time;
        }
        if time >= LONG_ENOUGH || rows == instance.rows {
            let seconds = time.as_secs_f64();
            return finding(TrialResult::Agrees { boards: rows, seconds, edge_cases: 0 });
        }
        rows = instance.rows.min(10 * rows);
        time_limit = BASE_TIME_LIMIT + 20 * time;
    }
}

/// POJ's statement has one board in a file, so a correct solver need not read more. Given several,
/// such a solver prints one answer or crashes; given one, it answers.
fn reads_one_board(solver: &ExternalSolver, batch: &[&[u8]], run: &SolverRun) -> Result<bool> {
    let has_hung =
        matches!(run.failure, Some(Failure::Hangs { .. } | Failure::PrintsTooMuch { .. }));
    if solver.judge != Judge::Poj1178 || batch.len() == 1 || run.answers > 1 || has_hung {
        return Ok(false);
    }
    Ok(solver.attempt(&batch[..1], 0, BASE_TIME_LIMIT)?.answers == 1)
}
