//! Random Camelot boards: a uniform size, a uniform number of knights, and distinct uniform squares.

mod edge_cases;
mod space;

use std::cell::LazyCell;
use std::sync::Arc;

use super::solver::Worker;
use super::standard::text;
use super::{Board, Camelot, STEPS, Size};
use crate::puzzles::{
    BoardKind, CountRange, Draw, Drawn, EdgeCase, EdgeCaseLimits, GaveUp, Random, Request, Sampler,
};
use crate::report::counted;
use crate::runtime::{Error, Message, Result, Runtime};
pub use space::Sizes;
use space::Space;

/// A row keeps its size for this many draws. The sizes therefore stay uniform, except that one
/// on which the wanted boards are very rare gives way to the others.
const DRAWS_PER_SIZE: u64 = 1000;

pub(crate) struct CamelotSampler {
    runtime: Runtime,
    pub camelot: Arc<Camelot>,
    request: Request,
    /// One for each size, the smallest area first.
    spaces: Vec<Space>,
    /// Whether it favours the largest size and the extreme numbers of knights, as tests should.
    is_contest: bool,
}

impl CamelotSampler {
    /// With [`CountRange::ANY`], a board has anything from no knights to as many as fit.
    pub fn new(
        runtime: &Runtime,
        request: Request,
        sizes: &Sizes,
        knights: CountRange,
    ) -> Result<Self> {
        let is_contest = sizes.is_contest;
        let mut sizes = sizes.as_slice().to_vec();
        sizes.sort_by_key(|size| size.area());
        if knights != CountRange::ANY {
            check_room(sizes[sizes.len() - 1], knights.most)?;
            sizes.retain(|size| !is_contest || size.area() > knights.least as usize);
            check_room(sizes[0], knights.least)?;
        }
        let spaces = sizes.iter().map(|&size| Space::new(size, knights)).collect();
        // Drawn boards carry their size, unless it is the standard one.
        let camelot = Arc::new(Camelot::new(runtime, Size::STANDARD));
        Ok(Self { runtime: runtime.clone(), camelot, request, spaces, is_contest })
    }

    fn largest(&self) -> &Space {
        &self.spaces[self.spaces.len() - 1]
    }

    fn is_possible(&self, space: &Space, kind: BoardKind) -> bool {
        space.impossible(kind, self.request.near_misses).is_none()
    }
}

fn check_room(size: Size, knights: u32) -> Result<()> {
    let room = size.area() - 1;
    if knights as usize <= room {
        return Ok(());
    }
    Err(Error::options(format!("the {size} board has room for {room} knights beside the king"))
        .with_cure("lower {knights} or raise {size}"))
}

/// The numbers of knights that one contest test may have. Among hundreds of knights, one always
/// passes the king, so his route matters only among a few. A full board takes a solver the longest.
fn knights_of_contest_test(allowed: CountRange, random: &mut Random) -> CountRange {
    let within = |count: u32| count.clamp(allowed.least, allowed.most);
    match random.below(8) {
        0..3 => CountRange { least: within(2), most: within(6) },
        3..7 => allowed,
        _ => CountRange::exactly(allowed.most),
    }
}

impl Sampler for CamelotSampler {
    fn impossible(&self, kind: BoardKind) -> Option<Message> {
        let is_possible = self.spaces.iter().any(|space| self.is_possible(space, kind));
        if is_possible { None } else { self.largest().impossible(kind, self.request.near_misses) }
    }

    fn classes(&self, _kind: BoardKind) -> Option<u64> {
        None
    }

    fn most_boards(&self, kind: BoardKind) -> u64 {
        self.spaces.iter().map(|space| space.boards(kind)).fold(0, u64::saturating_add)
    }

    fn patience(&self, kind: BoardKind) -> u64 {
        self.largest().patience(kind)
    }

    fn narrowing_options(&self) -> &'static str {
        "{knights}, {size} or {moves}"
    }

    fn is_slow(&self) -> bool {
        self.largest().knights.most > 256
    }

    fn rules_and_notation(&self) -> &'static str {
        "One king and some knights stand on a board and move as in chess, one piece a move. Any number may share a\n\
         square, and none blocks another. On a square with a knight the king may mount it at no cost; from then on the\n\
         two move as that knight. The goal is to bring every piece to one square in the fewest moves. On small or narrow\n\
         boards the knights may be unable to meet.\n\n\
         A board lists its squares with the king's first: `D4A3A8H1H8`. A size other than 8x8 comes before them, as rows\n\
         by columns: `30x26:K12A1Z30`. A move is `K:A1-B1` for the king on foot, `N:B1-C3` for a knight, and `KN:B1-C3`\n\
         for a knight that carries the king. Moves have spaces between them."
    }

    fn edge_cases(&self, limits: EdgeCaseLimits) -> Vec<EdgeCase> {
        if self.is_contest {
            return edge_cases::for_contest(&self.camelot.solver, self.largest().size, limits);
        }
        let sizes: Vec<_> = self.spaces.iter().map(|space| space.size).collect();
        edge_cases::list(&self.camelot.solver, &sizes, limits)
    }

    /// A king who has mounted stays so, and no board has one.
    ///
    /// Only the knight that fetches the king can leave the gathering square again, and only once.
    /// So after four jumps to that square it holds three knights for good, as no board does.
    fn moves_among_boards<'a>(&self, solution: &'a [u8]) -> &'a [u8] {
        const SHORT: usize = 128;
        if solution.len() <= SHORT {
            let mounting = solution.windows(2).position(|pair| pair == b"KN");
            return solution[..mounting.unwrap_or(solution.len())].trim_ascii_end();
        }
        let Some(last_dash) = memchr::memrchr(b'-', solution) else { return solution };
        let to_gathering = &solution[last_dash..];
        let (mut length, mut arrivals) = (0, 0);
        for word in solution.split(|&byte| byte == b' ') {
            length += word.len();
            arrivals += u8::from(!word.starts_with(b"K:") && word.ends_with(to_gathering));
            if arrivals == 4 {
                return &solution[..length];
            }
            length += 1;
        }
        solution
    }

    /// Drawn pieces share no square. Only the usual size is worth testing.
    fn may_draw(&self, position: &[u8]) -> bool {
        let (squares, rest) = position.as_chunks();
        let (mut all_offsets, mut taken) = (0, 0u64);
        for square in squares {
            all_offsets |= text::offsets(square);
            taken |= 1 << text::index(square);
        }
        let is_usual = rest.is_empty() && text::are_squares(all_offsets);
        !is_usual || taken.count_ones() as usize == squares.len()
    }

    fn tags(&self, board: &[u8]) -> Vec<String> {
        let Ok(board) = self.camelot.parse(board) else { return Vec::new() };
        vec![counted(board.knights().len(), "knight"), format!("the size {}", board.size())]
    }

    fn drawer(&self) -> Box<dyn Draw + '_> {
        let (worker, size) = (self.camelot.solver.worker(), self.largest().size);
        let (board, deck) = (Board::lone_king(size), Deck::new(size.area()));
        Box::new(Drawer { sampler: self, worker, board, deck })
    }
}

struct Drawer<'a> {
    sampler: &'a CamelotSampler,
    worker: Worker<'a>,
    /// The latest draw.
    board: Board,
    deck: Deck,
}

impl<'a> Drawer<'a> {
    #[inline]
    fn choose_space(&self, kind: BoardKind, random: &mut Random) -> &'a Space {
        let sampler = self.sampler;
        // A single size spends no random number.
        if let [only] = &sampler.spaces[..] {
            return only;
        }
        let largest = sampler.largest();
        if sampler.is_contest && random.below(4) == 0 && sampler.is_possible(largest, kind) {
            return largest;
        }
        // The draws on a size that cannot have such boards would all be wasted.
        let spaces = &sampler.spaces;
        let mut attempts = (0..DRAWS_PER_SIZE).map(|_| &spaces[random.below(spaces.len())]);
        attempts.find(|space| sampler.is_possible(space, kind)).unwrap_or(largest)
    }

    #[inline(always)]
    fn place_pieces(&mut self, space: &Space, knights: CountRange, random: &mut Random) {
        let count = knights.least as usize + random.below(knights.len() as usize);
        let squares = self.deck.deal(random, space.squares.len(), 1 + count);
        let square = |&index: &u16| space.squares[usize::from(index)];
        self.board.size = space.size;
        self.board.king = square(&squares[0]);
        self.board.knights.clear();
        self.board.knights.extend(squares[1..].iter().map(square));
    }

    /// Shifts one knight to a free square next to its own, if that makes the board unsolvable.
    fn make_unsolvable(&mut self, random: &mut Random) -> bool {
        let knights = 0..self.board.knights.len();
        let mut shifts: Vec<_> =
            knights.flat_map(|knight| STEPS.map(|step| (knight, step))).collect();
        let count = shifts.len();
        random.choose(&mut shifts, count);
        for (knight, step) in shifts {
            let from = self.board.knights[knight];
            let to = from.offset(step);
            if self.board.size.contains(to) && self.board.pieces().all(|square| square != to) {
                self.board.knights[knight] = to;
                if self.worker.outcome(&self.board).moves().is_none() {
                    return true;
                }
                self.board.knights[knight] = from;
            }
        }
        false
    }

    /// Draws until the board is of the wanted kind.
    fn search(&mut self, kind: BoardKind, random: &mut Random) -> Result<Drawn> {
        let sampler = self.sampler;
        let is_near_miss = kind == BoardKind::Unsolvable && sampler.request.near_misses;
        // Working out the patience takes longer than most draws, so the first ones do without.
        let patience = LazyCell::new(|| sampler.patience(kind));
        let (mut failure, mut draws) = (GaveUp { kind, optima: None }, 0);
        while draws < DRAWS_PER_SIZE || draws < *patience {
            let space = self.choose_space(kind, random);
            let drawn_kind = if is_near_miss {
                BoardKind::Moves(sampler.request.moves_of_original(random))
            } else {
                kind
            };
            let mut knights = space.knights_for(drawn_kind);
            if sampler.is_contest {
                knights = knights_of_contest_test(knights, random);
            }
            let last_draw =
                if draws == 0 { DRAWS_PER_SIZE } else { patience.min(draws + DRAWS_PER_SIZE) };
            while draws < last_draw {
                sampler.runtime.check_cancelled()?;
                draws += 1;
                self.place_pieces(space, knights, random);
                let fits = space.has_only(drawn_kind) || {
                    let optimum = self.worker.outcome(&self.board).moves();
                    if let Some(found) = optimum.map(CountRange::exactly) {
                        failure.optima = Some(failure.optima.unwrap_or(found).union(found));
                    }
                    drawn_kind.matches(optimum)
                };
                if fits && (!is_near_miss || self.make_unsolvable(random)) {
                    return Ok(Drawn::After(draws));
                }
            }
        }
        Ok(Drawn::GaveUp(failure))
    }
}

impl Draw for Drawer<'_> {
    #[inline(always)]
    fn draw(&mut self, kind: BoardKind, random: &mut Random, out: &mut Vec<u8>) -> Result<Drawn> {
        let drawn = match &self.sampler.spaces[..] {
            // The usual request, where the first draw always fits.
            [space] if space.has_only(kind) => {
                self.place_pieces(space, space.knights, random);
                Drawn::After(1)
            }
            _ => self.search(kind, random)?,
        };
        if let Drawn::After(_) = drawn {
            self.board.write(out);
        }
        Ok(drawn)
    }
}

/// Deals distinct squares, in time that depends on the pieces and not on the size of the board.
struct Deck {
    /// Between deals, each number is in its own place.
    numbers: Vec<u16>,
    dealt: Vec<u16>,
}

impl Deck {
    fn new(largest_area: usize) -> Self {
        Self { numbers: (0..largest_area as u16).collect(), dealt: vec![0; largest_area] }
    }

    /// The `count` numbers that [`Random::choose`] would bring to the front of `0..area`.
    #[inline(always)]
    fn deal(&mut self, random: &mut Random, area: usize, count: usize) -> &[u16] {
        let (numbers, dealt) = (&mut self.numbers[..area], &mut self.dealt[..count]);
        for (place, number) in dealt.iter_mut().enumerate() {
            let other = place + random.below(area - place);
            *number = numbers[other];
            numbers[other] = numbers[place];
        }
        // A place is first overwritten when its own number is dealt, so this restores them all.
        for &number in &*dealt {
            numbers[usize::from(number)] = number;
        }
        dealt
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deal_is_a_partial_shuffle_of_a_fresh_deck() {
        let mut deck = Deck::new(40);
        for number in 0..2000 {
            let random = || Random::new(1, BoardKind::Unsolvable, number as u64);
            let area = 1 + number % 40;
            let count = 1 + number / 40 % area;
            let mut fresh: Vec<_> = (0..area as u16).collect();
            random().choose(&mut fresh, count);
            assert_eq!(deck.deal(&mut random(), area, count), &fresh[..count]);
        }
    }
}
