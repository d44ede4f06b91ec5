//! Random Camelot boards: a uniform number of knights, on distinct uniform squares.

use super::distances::Distances;
use super::solver::Worker;
use super::{Board, Camelot, Piece, Size, Square, reference};
use crate::puzzle::sampler::{Between, Draw, Random, Sampler, Want};
use crate::runtime::Result;

pub(crate) struct CamelotSampler<'a> {
    camelot: &'a Camelot,
    knights: Between,
    /// Whether a knight can reach every square, so that every board is solvable.
    is_connected: bool,
    /// No board needs more moves.
    longest: u32,
    /// Whether the edge cases may have other sizes.
    any_size: bool,
}

impl<'a> CamelotSampler<'a> {
    /// Boards of `camelot`'s size; by default with anything from no knights to a full board.
    pub fn new(
        camelot: &'a Camelot,
        knights: Option<Between>,
        any_size: bool,
    ) -> Result<Self, String> {
        let size = camelot.size;
        let room = size.area() as u32 - 1;
        let knights = knights.unwrap_or(Between { least: 0, most: room });
        if knights.most > room {
            return Err(format!(
                "the {size} board has room for {room} knights beside the king; lower --knights or raise --size"
            ));
        }
        let is_connected = camelot.solver.solve(&full_board(size)).moves().is_some();
        Ok(Self {
            camelot,
            knights,
            is_connected,
            longest: longest(size, knights.most, is_connected),
            any_size,
        })
    }

    /// All pieces but one must move, so more knights than moves would be drawn only to be rejected.
    fn knights_for(&self, want: Want) -> Between {
        let Want::Moves(moves) = want else { return self.knights };
        Between { most: self.knights.most.min(moves.most).max(self.knights.least), ..self.knights }
    }

    /// Searches for two boards that are answered wrongly by the popular shortcut of picking the
    /// king up within two squares of where he stands. Small boards have none.
    fn far_pickups(&self) -> Vec<Board> {
        let (size, solver) = (self.camelot.size, &self.camelot.solver);
        let (mut random, mut squares) =
            (Random::new(0, Want::Moves(Between::ANY), 0), Vec::from_iter(size.squares()));
        let boards = (0..if size.area() > 4 { 100_000 } else { 0 }).map(|_| {
            random.choose(&mut squares, 4);
            Board { size, king: squares[0], knights: squares[1..4].into() }
        });
        let needs_far_pickup = |board: &Board| {
            let moves = solver.solution(board).unwrap_or_default();
            let walks_far = moves.get(2).is_some_and(|step| step.piece == Piece::King)
                && moves.iter().any(|step| step.piece == Piece::Mounted);
            walks_far
                .then(|| reference::solve_with_pickups_within(board, 2) != Some(moves.len() as u32))
        };
        // The plain solver's time grows with the square of the area.
        let trials = boards
            .filter_map(|board| Some((needs_far_pickup(&board)?, board)))
            .take(((1 << 30) / size.area().pow(2)).min(2000));
        trials.filter_map(|(is_needed, board)| is_needed.then_some(board)).take(2).collect()
    }
}

/// At worst, the knights on the farthest squares and the king all make their own way to the centre.
fn longest(size: Size, knights: u32, is_connected: bool) -> u32 {
    let side = u32::from(size.rows.max(size.columns));
    if knights == 0 {
        return 0;
    } else if !is_connected {
        // They may have to meet elsewhere, but none is more jumps away than the board is long.
        return (knights + 1) * side.max(4);
    }
    let centre = Square { row: size.rows / 2, column: size.columns / 2 };
    let mut jumps = Distances::new(size).bytes_to(centre)[..size.area()].to_vec();
    jumps.sort_unstable();
    jumps.into_iter().rev().take(knights as usize).map(u32::from).sum::<u32>() + side / 2
}

fn full_board(size: Size) -> Board {
    Board { size, king: Square::default(), knights: size.squares().skip(1).collect() }
}

impl Sampler for CamelotSampler<'_> {
    fn impossible(&self, want: Want) -> Option<String> {
        let (size, knights) = (self.camelot.size, self.knights);
        let longest = self.longest;
        match want {
            Want::Unsolvable if self.is_connected => {
                Some(format!("knights can always meet on the {size} board; try --size 3x3 or 8x2"))
            }
            Want::Unsolvable if knights.most < 2 => {
                Some("the king can always walk to a lone knight; raise --knights".into())
            }
            Want::Moves(moves) if moves.most < knights.least => {
                Some(format!("{0} knights need at least {0} moves", knights.least))
            }
            Want::Moves(moves) if moves.least > longest => Some(format!(
                "{} knights on {size} never need more than {longest} moves",
                knights.most
            )),
            _ => None,
        }
    }

    fn classes(&self, _want: Want) -> Option<u64> {
        None
    }

    /// A second's worth or so. A draw costs a vector for each knight and each 64 squares, and with
    /// few knights many squares tie for the best sum and must all be tried.
    fn patience(&self, want: Want) -> u64 {
        let (knights, area) = (self.knights_for(want), self.camelot.size.area() as u64);
        let cost = |count: u64| (count + 16 + 2 * area / (count + 1).pow(2)) * area.div_ceil(64);
        500_000_000 * knights.len()
            / (knights.least..=knights.most).map(|count| cost(count.into())).sum::<u64>()
    }

    fn is_slow(&self) -> bool {
        self.knights.most > 256
    }

    fn edge_cases(&self) -> Vec<String> {
        let size = self.camelot.size;
        let [first, last] = [0, size.area() - 1].map(|index| size.square(index));
        let corners = [Square { row: 0, ..last }, Square { column: 0, ..last }, last];
        let of_size = [
            vec![],
            vec![last],
            vec![Square { row: 1, column: 1 }],
            corners.into(),
            full_board(size).knights,
        ];
        let of_size = of_size.into_iter().map(|knights| Board { size, king: first, knights });
        let narrow = [
            "1x1:A1",
            "1x9:A1I1",
            "2x2:A1B2",
            "3x3:A1B2",
            "3x3:B2A1C3",
            "8x2:A1B2A8B6",
            "30x3:B1A30C29",
            "30x26:A1Z30A30Z1",
        ];
        let unsolvable = ["3x3:A1B2C3", "1x9:A1B1C1", "8x2:A1A2A3"];
        let written = ["A2B8D5F8C8"]
            .into_iter()
            .chain(narrow)
            .chain(unsolvable)
            .flat_map(str::parse::<Board>);

        let mut boards: Vec<Board> = Vec::new();
        for board in of_size
            .chain(self.far_pickups())
            .chain(written)
            .filter(|board| self.any_size || board.size == size)
        {
            let squares: std::collections::HashSet<_> =
                board.pieces().filter(|&square| board.size.contains(square)).collect();
            if squares.len() == board.knights.len() + 1
                && boards.iter().all(|other| other.canonical() != board.canonical())
            {
                boards.push(board);
            }
        }
        boards.iter().map(Board::to_string).collect()
    }

    fn drawer(&self) -> Box<dyn Draw + '_> {
        let squares: Vec<_> = self.camelot.size.squares().collect();
        let (worker, board) = (self.camelot.solver.worker(), Board::lone_king(self.camelot.size));
        Box::new(Drawer { sampler: self, worker, board, deck: squares.clone(), squares })
    }
}

struct Drawer<'a> {
    sampler: &'a CamelotSampler<'a>,
    worker: Worker<'a>,
    board: Board,
    squares: Vec<Square>,
    deck: Vec<Square>,
}

impl Draw for Drawer<'_> {
    fn draw(&mut self, want: Want, random: &mut Random, out: &mut Vec<u8>) -> Result<Option<u64>> {
        let knights = self.sampler.knights_for(want);
        // Working out the patience takes longer than most draws, so the first few do without.
        let patience = std::cell::LazyCell::new(|| self.sampler.patience(want));
        for draws in (1..).take_while(|&draws| draws <= 1000 || draws <= *patience) {
            let count = knights.least as usize + random.below(knights.len() as usize);
            self.deck.copy_from_slice(&self.squares);
            random.choose(&mut self.deck, count + 1);
            self.board.king = self.deck[0];
            self.board.knights.clear();
            self.board.knights.extend_from_slice(&self.deck[1..=count]);
            let fits = match want {
                Want::Moves(Between::ANY) if self.sampler.is_connected => true,
                Want::Moves(range) => self
                    .worker
                    .outcome(&self.board)
                    .moves()
                    .is_some_and(|moves| range.contains(moves)),
                Want::Unsolvable => self.worker.outcome(&self.board).moves().is_none(),
            };
            if fits {
                self.board.write(out);
                return Ok(Some(draws));
            }
        }
        Ok(None)
    }
}
