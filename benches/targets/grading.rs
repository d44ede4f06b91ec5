//! Grading replies of 8 KiB, most of which is reasoning.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::baseline;
use crate::lab::{self, Lab};
use crate::measures::{self, Figure};

const REPLIES: u64 = 10_000;
const REPLY_BYTES: usize = 8 << 10;

/// Makes a row's reply from the model's reasoning and its solution.
pub type Shape = fn(&str, &str) -> Value;

/// The baseline reads each of these rightly too, so both builds do the same job.
pub const SHAPES: [(&str, Shape); 3] = [
    ("think tags", |reasoning, moves| {
        format!("<think>{reasoning}</think>\n<answer>{moves}</answer>").into()
    }),
    ("prose", |reasoning, moves| format!("{reasoning}\n**Final answer:** {moves}.").into()),
    ("OpenAI batch", |reasoning, moves| {
        let content = format!("<answer>{moves}</answer>");
        let message =
            json!({"role": "assistant", "reasoning_content": reasoning, "content": content});
        let choice = json!({"index": 0, "message": message, "finish_reason": "stop"});
        json!({"status_code": 200, "body": {"choices": [choice]}})
    }),
];

/// Writes the replies, and measures the command that grades them. It fails unless all are correct.
fn with_replies(
    lab: &Lab,
    shape: Shape,
    count: u64,
    measure: impl Fn(&str) -> Result<Figure>,
) -> Result<Figure> {
    let (solutions, path) =
        (lab.input("camelot-few.solutions.csv")?, lab.input_path("reasoned.jsonl"));
    let mut file = BufWriter::new(File::create(&path)?);
    for row in lab::rows(&solutions)?.take(lab.scaled(count) as usize) {
        let row = row?;
        let (board, moves) = (row.split(',').nth(1), row.split(',').next_back());
        let (board, moves) = board.zip(moves).context("a row has a board and a solution")?;
        let step = |text| {
            format!("What about \"{text}\"? It is a move that may bring the pieces closer.\n")
        };
        let steps: String = moves.split(' ').map(step).collect();
        let reasoning = &steps.repeat(REPLY_BYTES.div_ceil(steps.len()))[..REPLY_BYTES];
        if !moves.is_empty() {
            writeln!(file, "{}", json!({"board": board, "response": shape(reasoning, moves)}))?;
        }
    }
    file.flush()?;
    let figure = measure("verify @reasoned.jsonl -o out.jsonl");
    fs::remove_file(path)?;
    figure
}

/// The baseline's time, divided by this build's.
pub fn speed(lab: &Lab, shape: Shape) -> Result<Figure> {
    with_replies(lab, shape, REPLIES, |line| baseline::speed(lab, line))
}

/// The peak memory on ten times the rows, divided by that on the usual number.
pub fn memory_growth(lab: &Lab) -> Result<Figure> {
    let peak =
        |count| with_replies(lab, SHAPES[2].1, count, |line| measures::peak_memory(lab, line));
    let (usual, tenfold) = (peak(REPLIES)?.value, peak(10 * REPLIES)?.value);
    Ok(Figure { value: tenfold / usual, basis: format!("{tenfold:.0} MiB and {usual:.0} MiB") })
}
