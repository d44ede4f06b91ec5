//! Uses Muster as a library: `cargo run --example solve`.

use muster::{admiral, camelot};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let texts = ["D4A3A8H1H8", "30x26:K12A1Z30", "3x3:A1B2C3"];
    let boards = texts.into_iter().map(str::parse).collect::<Result<Vec<camelot::Board>, _>>()?;
    for (board, outcome) in boards.iter().zip(camelot::Solver::new().solve_all(&boards)) {
        println!("{board}: {outcome:?}");
    }

    let mut board: admiral::Board = "1/20/212/3333/44444/555555".parse()?;
    let moves = admiral::Solver::new()
        .max_moves(20)
        .solution(&board)?
        .ok_or("no solution within 20 moves")?;
    println!("   {board}");
    for step in moves {
        board = board.replay(&[step])?;
        println!("{step} {board}");
    }
    Ok(())
}
