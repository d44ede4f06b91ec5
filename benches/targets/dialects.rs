//! The same boards in the files that people really have.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;

use anyhow::{Context, Result};

use crate::lab::{self, Lab, MUSTER};
use crate::measures::time_ratio;
use crate::{Bound, NO_SLOWER, Targets, baseline};

/// Spells a line of `id,board` in another way. It is told whether the line is the header.
type Spelling = fn(&str, &str, bool) -> String;

const WIDE: Spelling = |id, board, is_header| match is_header {
    true => "id,board,split,score,note\n".into(),
    false => format!("{id},{board},train,0.{:03},\"seen, twice\"\n", id.len() * board.len() * 7),
};

/// Excel's "CSV UTF-8" starts with a byte order mark, and ends its lines with CRLF.
pub const EXCEL: Spelling =
    |id, board, is_header| format!("{}{id},{board}\r\n", if is_header { "\u{feff}" } else { "" });

pub fn add_targets(targets: &mut Targets) {
    let spellings: [(&str, Bound, Spelling); 4] = [
        ("CRLF, as Excel saves it", Bound::AtMost(1.2), EXCEL),
        ("quoted", Bound::AtMost(1.3), |id, board, _| format!("\"{id}\",\"{board}\"\n")),
        ("semicolons", Bound::None, |id, board, _| format!("{id};{board}\n")),
        ("spaced squares", Bound::None, |id, board, is_header| {
            let squares: Vec<_> = board.as_bytes().chunks(2).map(String::from_utf8_lossy).collect();
            format!("{id},{}\n", squares.join(if is_header { "" } else { " " }))
        }),
    ];
    for (name, bound, spelling) in spellings {
        targets.add(format!("x clean file: {name}"), bound, move |lab| {
            let input = respell(lab, spelling)?;
            time_ratio(lab, solve(lab, &input)?, solve(lab, "@camelot-few.csv")?)
        });
    }
    let clean: [(&str, Spelling); 4] = [
        ("three more columns", WIDE),
        ("CRLF", EXCEL),
        ("a column of sizes", |id, board, is_header| {
            format!("{id},{board},{}\n", if is_header { "size" } else { "8x8" })
        }),
        ("JSON Lines", |id, board, is_header| {
            if is_header {
                String::new()
            } else {
                format!("{{\"id\":{id},\"board\":\"{board}\"}}\n")
            }
        }),
    ];
    for (name, spelling) in clean {
        targets.add(format!("x baseline: clean text, {name}"), NO_SLOWER, move |lab| {
            baseline::solving_speed(lab, &respell(lab, spelling)?)
        });
    }
}

fn solve(lab: &Lab, input: &str) -> Result<Command> {
    lab.command(MUSTER, &format!("solve {input} -o out.csv"))
}

/// Writes `camelot-few` in another spelling, in place of the last, and returns its word for a command.
pub fn respell(lab: &Lab, spelling: Spelling) -> Result<String> {
    let (clean, path) = (lab.input("camelot-few.csv")?, lab.input_path("respelled.csv"));
    let _ = fs::remove_file(&path);
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(spelling("id", "board", true).as_bytes())?;
    for row in lab::rows(&clean)? {
        let row = row?;
        let (id, board) = row.split_once(',').context("a row has an id and a board")?;
        file.write_all(spelling(id, board, false).as_bytes())?;
    }
    file.flush()?;
    Ok("@respelled.csv".into())
}
