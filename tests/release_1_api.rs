//! Uses every public Rust item of release 1, with its exact signature and its traits.
//!
//! If this file stops compiling, so do users' programs. Mend the library, never this file.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::str::FromStr;

use muster::admiral::{self, TableError, Tier};
use muster::camelot::{self, Piece, Size, Square};
use muster::{IllegalMove, Outcome, ParseMoveError};

/// Compiles only if each of the types has the bounds.
macro_rules! assert_implements {
    ($($type:ty),+ => $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+ + Debug + Send + Sync + Unpin + 'static>() {}
            $(check::<$type>();)+
        };
    };
}

assert_implements!(Outcome, Piece, Square, Size, camelot::Move, admiral::Board, admiral::Move, Tier
    => Copy + Eq + Hash + UnwindSafe + RefUnwindSafe);
assert_implements!(camelot::Board => Clone + Eq + Hash + UnwindSafe + RefUnwindSafe);
assert_implements!(Square, Tier => Ord + Display);
assert_implements!(Square, camelot::Solver, admiral::Solver => Default);
assert_implements!(camelot::Solver => UnwindSafe + RefUnwindSafe);
assert_implements!(camelot::Board, Size => Display + FromStr<Err = camelot::ParseError>);
assert_implements!(admiral::Board => Display + FromStr<Err = admiral::ParseError>);
assert_implements!(camelot::Move, admiral::Move => Display + FromStr<Err = ParseMoveError>);
assert_implements!(IllegalMove, ParseMoveError, camelot::ParseError, admiral::ParseError
    => Error + Clone + Eq + UnwindSafe + RefUnwindSafe);
assert_implements!(TableError => Error + Clone);
#[cfg(feature = "cli")]
assert_implements!(Tier => clap::ValueEnum);

const _: fn(Outcome) -> Option<u32> = Outcome::moves;
const _: fn(&IllegalMove) -> usize = IllegalMove::number;

const _: () = {
    use camelot::{Board, Move, Solver};

    let _: fn(Square) -> usize = Square::row;
    let _: fn(Square) -> usize = Square::column;
    let _: Size = Size::STANDARD;
    let _: fn(Size) -> usize = Size::rows;
    let _: fn(Size) -> usize = Size::columns;
    let _: fn(&Board) -> Size = Board::size;
    let _: fn(&Board) -> Square = Board::king;
    let _: fn(&Board) -> &[Square] = Board::knights;
    let _: fn(&Board) -> bool = Board::is_solved;
    let _: fn(&Board) -> Board = Board::canonical;
    let _: fn(&Board, &[Move]) -> Result<Board, IllegalMove> = Board::replay;
    let _: fn() -> Solver = Solver::new;
    let _: fn(&Solver, &Board) -> Outcome = Solver::solve;
    let _: fn(&Solver, &[Board]) -> Vec<Outcome> = Solver::solve_all;
    let _: fn(&Solver, &Board) -> Option<Vec<Move>> = Solver::solution;
};

const _: () = {
    use admiral::{Board, Move, Solver};
    type Fallible<T> = Result<T, TableError>;

    let _: fn(&Board) -> [u8; 21] = Board::ships;
    let _: fn(&Board) -> bool = Board::is_solved;
    let _: fn(&Board) -> Board = Board::canonical;
    let _: fn(&Board, &[Move]) -> Result<Board, IllegalMove> = Board::replay;
    let _: fn() -> Solver = Solver::new;
    let _: fn(Solver, u32) -> Solver = Solver::max_moves;
    let _: fn(Solver, Tier) -> Solver = Solver::tier;
    let _: fn(Solver, PathBuf) -> Solver = Solver::cache_dir;
    let _: fn(Solver, &'static str) -> Solver = Solver::cache_dir;
    let _: fn(&Solver, &Board) -> Fallible<Outcome> = Solver::solve;
    let _: fn(&Solver, &[Board]) -> Fallible<Vec<Outcome>> = Solver::solve_all;
    let _: fn(&Solver, &Board) -> Fallible<Option<Vec<Move>>> = Solver::solution;
    let _: fn(&TableError) -> bool = TableError::is_damage;
};

// Users may match these types without a wildcard, so they can gain no variant or field.
const _: () = {
    use admiral::Move::{DownLeft, DownRight, UpLeft, UpRight};

    let _ = |(Outcome::Solved(_) | Outcome::TooDifficult | Outcome::Unsolvable): Outcome| ();
    let _ = |(Piece::King | Piece::Knight | Piece::Mounted): Piece| ();
    let _ = |(UpLeft | UpRight | DownLeft | DownRight): admiral::Move| ();
    let _ = |piece: Piece, from: Square, to: Square| camelot::Move { piece, from, to };
};

#[test]
fn camelot_boards_are_read_solved_and_replayed() -> Result<(), Box<dyn Error>> {
    let board: camelot::Board = "a1 b1 c3".parse()?;
    assert_eq!(board.to_string(), "A1B1C3");
    assert_eq!(board.size(), Size::STANDARD);
    assert_eq!(board.king(), Square::default());
    let knight = board.knights()[0];
    assert_eq!((knight.row(), knight.column(), knight.to_string()), (0, 1, "B1".into()));
    assert_eq!("H8G8F6".parse::<camelot::Board>()?.canonical(), board);
    let size: Size = "30x26".parse()?;
    assert_eq!((size.rows(), size.columns(), size.to_string()), (30, 26, "30x26".into()));

    let solver = camelot::Solver::new();
    assert_eq!(solver.solve(&board).moves(), Some(2));
    let moves = solver.solution(&board).unwrap();
    assert_eq!(moves, ["K:A1-B1".parse()?, "N:C3-B1".parse()?]);
    assert_eq!(moves[0], camelot::Move { piece: Piece::King, from: board.king(), to: knight });
    assert_eq!(moves[1].to_string(), "N:C3-B1");
    assert!(board.replay(&moves)?.is_solved() && !board.is_solved());
    assert_eq!(board.replay(&[moves[0], moves[0]]).unwrap_err().number(), 2);

    let apart: camelot::Board = "3x3:A1B2C3".parse()?;
    assert_eq!(solver.solution(&apart), None);
    assert_eq!(solver.solve_all(&[board, apart]), [Outcome::Solved(2), Outcome::Unsolvable]);
    Ok(())
}

#[test]
fn admiral_boards_are_read_solved_and_replayed() -> Result<(), Box<dyn Error>> {
    use admiral::Move::{DownLeft, UpLeft, UpRight};

    let board: admiral::Board = "120212333344444555555".parse()?;
    assert_eq!(board.to_string(), "1/20/212/3333/44444/555555");
    assert_eq!(board.ships()[..6], [1, 2, 0, 2, 1, 2]);
    assert_eq!(board.canonical().to_string(), "1/02/212/3333/44444/555555");
    assert_eq!(("dl".parse(), UpRight.to_string()), (Ok(DownLeft), "UR".into()));

    let solver = admiral::Solver::new();
    assert_eq!(solver.solve(&board)?, Outcome::Solved(3));
    let moves = solver.solution(&board)?.unwrap();
    assert_eq!(moves, [DownLeft, UpLeft, UpRight]);
    assert!(board.replay(&moves)?.is_solved() && !board.is_solved());
    assert_eq!(board.replay(&[UpRight]).unwrap_err().number(), 1);

    let limited = solver.max_moves(2);
    let boards = [board, "0/11/222/3333/54444/455555".parse()?];
    assert_eq!(limited.solve_all(&boards)?, [Outcome::TooDifficult, Outcome::Unsolvable]);
    assert_eq!(limited.solution(&board)?, None);
    Ok(())
}

#[test]
fn tiers_are_ordered_and_a_damaged_one_is_an_error() -> Result<(), Box<dyn Error>> {
    let tiers = [Tier::Small, Tier::Large, Tier::Complete];
    assert!(tiers.is_sorted());
    assert_eq!(tiers.map(|tier| tier.to_string()), ["small", "large", "complete"]);

    let cache = tempfile::tempdir()?;
    std::fs::write(cache.path().join("large.table"), "not a table")?;
    let solver = admiral::Solver::new().tier(Tier::Large).cache_dir(cache.path());
    assert!(solver.solve(&"1/02/324/5421/43334/545555".parse()?).unwrap_err().is_damage());
    Ok(())
}

#[test]
fn bad_camelot_boards_keep_their_error_variants() {
    use camelot::ParseError;

    for (text, error) in [
        ("", ParseError::Empty),
        ("D4?", ParseError::Square("?".into())),
        ("0x0:A1", ParseError::Size("0x0".into())),
        ("D4Z9", ParseError::OffBoard("Z9".into(), Size::STANDARD)),
        (&"A1".repeat(4098), ParseError::TooManyKnights),
    ] {
        assert_eq!(text.parse::<camelot::Board>(), Err(error));
    }
}

#[test]
fn bad_admiral_boards_keep_their_error_variants() {
    use admiral::ParseError;

    for (text, error) in [
        ("1/20/212/3333/44444/55555x", ParseError::Ship("x".into())),
        ("120", ParseError::Length(3_usize)),
        ("12/0/212/3333/44444/555555", ParseError::Rows),
        ("1/20/212/3333/44444/555554", ParseError::Fleet { ship: 4_u8, found: 6_usize }),
        ("1.20212E+20", ParseError::Rounded("1.20212E+20".into())),
        ("11222333344444555555", ParseError::LostZero),
    ] {
        assert_eq!(text.parse::<admiral::Board>(), Err(error));
    }
}
