//! The spellings of Admiral's boards.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::{Context, Result};

use crate::lab::{self, Lab, MUSTER};
use crate::measures::{Figure, time_ratio};
use crate::{Bound, Targets};

pub fn add_targets(targets: &mut Targets) {
    targets.add("x usual: admiral-near without slashes", Bound::AtMost(1.25), |lab| {
        times_usual(lab, |board| board.replace('/', ""))
    });
    targets.add("x usual: admiral-near with spaces", Bound::AtMost(1.25), |lab| {
        times_usual(lab, |board| board.replace('/', " "))
    });
    // This file is over twice as large.
    targets.add("x usual: admiral-near as nested lists", Bound::None, |lab| {
        times_usual(lab, |board| {
            let ships = |row: &str| Vec::from_iter(row.bytes().map(|digit| digit - b'0'));
            format!("\"{:?}\"", Vec::from_iter(board.split('/').map(ships)))
        })
    });
}

/// The time to solve respelled boards, divided by that for the usual ones.
fn times_usual(lab: &Lab, respell: fn(&str) -> String) -> Result<Figure> {
    let rows = lab::rows(&lab.input("admiral-near.csv")?)?;
    let path = lab.input_path("admiral-near.respelled.csv");
    let mut file = BufWriter::new(File::create(&path)?);
    writeln!(file, "id,board")?;
    for row in rows {
        let row = row?;
        let (id, board) = row.split_once(',').context("a row has an id and a board")?;
        writeln!(file, "{id},{}", respell(board))?;
    }
    file.flush()?;
    let solve = |form| lab.command(MUSTER, &format!("solve @admiral-near.{form} -o out.csv"));
    let figure = time_ratio(lab, solve("respelled.csv")?, solve("csv")?);
    std::fs::remove_file(path)?;
    figure
}
