mod kernels;
mod notation;
mod positions;

use super::*;

fn random_board(rng: &mut fastrand::Rng, size: Size, knights: usize) -> Board {
    // A few squares shared by many knights are what makes sums overflow.
    let spots: Vec<_> =
        (0..rng.usize(1..200)).map(|_| size.square(rng.usize(..size.area()))).collect();
    let knights = (0..knights).map(|_| spots[rng.usize(..spots.len())]).collect();
    Board { size, king: size.square(rng.usize(..size.area())), knights }
}

fn random_size(
    rng: &mut fastrand::Rng,
    rows: std::ops::RangeInclusive<usize>,
    columns: std::ops::RangeInclusive<usize>,
) -> Size {
    Size::new(rng.usize(rows), rng.usize(columns)).unwrap()
}

/// Boards of many sizes and all numbers of knights, some with answers past 16 bits.
fn random_boards(seed: u64) -> Vec<Board> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let board = |case: u32| {
        let (size, most_knights) = match case % 100 {
            0 => (random_size(&mut rng, 60..=99, 20..=26), 6),
            1 => (random_size(&mut rng, 1..=99, 3..=5), 4096),
            2..10 => (Size::STANDARD, 400),
            10..40 => (Size::STANDARD, 1 << rng.u32(1..7)),
            40..55 => (random_size(&mut rng, 5..=7, 5..=7), 4),
            55..70 => (random_size(&mut rng, 1..=99, 1..=4), 4),
            _ => (random_size(&mut rng, 1..=30, 1..=26), 1 << rng.u32(1..7)),
        };
        let knights = rng.usize(..=most_knights);
        random_board(&mut rng, size, knights)
    };
    let far_apart = format!("99x3:B50{}", "A1C99".repeat(2048)).parse().unwrap();
    (0..1500).map(board).chain([far_apart]).collect()
}

/// The engine's view of Camelot, on `kernel`.
fn engine(kernel: crate::platform::kernel::Kernel) -> Camelot {
    let mut runtime = crate::runtime::Runtime::default();
    runtime.kernel = kernel;
    Camelot::new(&runtime, Size::STANDARD)
}

fn joined(moves: &[Move]) -> String {
    moves.iter().map(Move::to_string).collect::<Vec<_>>().join(" ")
}
