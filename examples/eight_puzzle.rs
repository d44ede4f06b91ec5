//! The 3x3 sliding puzzle, with Muster's whole command line.
//!
//!     cargo run --release --example eight_puzzle -- show 413/726/058

use std::fmt;
use std::process::ExitCode;
use std::str::FromStr;

use muster::{Context, DistanceTable, Puzzle, Random};

/// The tiles row by row, as the digits `1` to `8`, with `0` for the gap.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Board([u8; 9]);

const GOAL: Board = Board(*b"123456780");

impl FromStr for Board {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let &[a, b, c, b'/', d, e, f, b'/', g, h, i] = text.as_bytes() else {
            return Err("expected three rows of three digits, such as 123/456/780");
        };
        let tiles = [a, b, c, d, e, f, g, h, i];
        let seen = tiles.iter().fold(0u16, |seen, tile| seen | 1 << (tile ^ b'0').min(9));
        if seen != 0b1_1111_1111 {
            return Err("expected each digit from 0 to 8 once");
        }
        Ok(Self(tiles))
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = str::from_utf8(&self.0).expect("the tiles are digits");
        write!(f, "{}/{}/{}", &digits[..3], &digits[3..6], &digits[6..])
    }
}

/// Where the gap goes: `U`, `D`, `L` or `R`.
#[derive(Clone, Copy, PartialEq)]
pub struct Move(char);

impl FromStr for Move {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text.parse::<char>().map(|letter| letter.to_ascii_uppercase()) {
            Ok(letter @ ('U' | 'D' | 'L' | 'R')) => Ok(Self(letter)),
            _ => Err(()),
        }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn slides(board: &Board) -> Vec<(Move, Board)> {
    let gap = board.0.iter().position(|&tile| tile == b'0').expect("a board has a gap");
    let (row, column) = (gap / 3, gap % 3);
    let targets = [
        ('U', (row > 0).then(|| gap - 3)),
        ('D', (row < 2).then(|| gap + 3)),
        ('L', (column > 0).then(|| gap - 1)),
        ('R', (column < 2).then(|| gap + 1)),
    ];
    let slide = |(letter, target): (char, Option<usize>)| {
        let mut next = *board;
        next.0.swap(gap, target?);
        Some((Move(letter), next))
    };
    targets.into_iter().filter_map(slide).collect()
}

/// The puzzle, with the distance of every solvable board.
pub struct Eight(DistanceTable<Board>);

impl Eight {
    /// Builds the table.
    pub fn new(context: &Context) -> muster::Result<Self> {
        context.distance_table([GOAL], slides).map(Self)
    }
}

impl Puzzle for Eight {
    const NAME: &str = "eight";
    const RULES: &str = "Solve this 3x3 sliding puzzle in the fewest moves. The 0 is the gap. A move \
        swaps it with the tile above it, below it, to its left or to its right. The puzzle is \
        solved when the rows read 1 2 3, then 4 5 6, then 7 8 0.";
    const NOTATION: &str =
        "A move says where the gap goes: U (up), D (down), L (left) or R (right).";

    type Board = Board;
    type Move = Move;

    fn moves(&self, board: &Board) -> Vec<(Move, Board)> {
        slides(board)
    }

    fn distance(&self, board: &Board) -> Option<u32> {
        self.0.distance(board)
    }

    /// Half of these are unsolvable.
    fn random_board(&self, random: &mut Random) -> Board {
        let mut board = GOAL;
        random.shuffle(&mut board.0);
        board
    }

    fn table(&self) -> Option<&DistanceTable<Board>> {
        Some(&self.0)
    }

    fn picture(&self, board: &Board) -> String {
        let row =
            |row: &[u8]| format!("{} {} {}\n", row[0] as char, row[1] as char, row[2] as char);
        board.0.chunks(3).map(row).collect()
    }
}

fn main() -> ExitCode {
    muster::run_puzzle(Eight::new)
}
