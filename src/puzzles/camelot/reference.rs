//! A plain solver, written from the rules: the tests' oracle and the benchmarks' baseline.
//!
//! Knights do not hinder each other, so each takes a shortest way to the gathering square, except
//! that one of them may fetch the king. This tries every gathering square, knight and pickup.

use std::collections::VecDeque;

use super::{Board, JUMPS, Position, Size, Square};

/// The distance to a square that a knight cannot reach. No real total comes near it.
const FAR: u64 = 1 << 32;

/// The fewest moves, or `None` if the knights cannot meet.
pub(crate) fn solve(board: &Board) -> Option<u32> {
    solve_with_pickups_within(board, u8::MAX)
}

/// Like [`solve`], for a king who may have mounted. If he has, only the knights have to move.
pub(crate) fn solve_position(position: &Position) -> Option<u32> {
    if !position.is_mounted() {
        return solve(position.board());
    }
    let size = position.size();
    let knights: Vec<_> =
        position.knights().iter().map(|&knight| knight_distances(size, knight)).collect();
    let totals = (0..size.area()).map(|goal| knights.iter().map(|knight| knight[goal]).sum());
    totals.filter_map(|total: u64| u32::try_from(total).ok()).min()
}

/// The answer if the king walks at most `reach` squares to be picked up. A reach of 2 is a popular
/// shortcut, and wrong.
pub(crate) fn solve_with_pickups_within(board: &Board, reach: u8) -> Option<u32> {
    let size = board.size;
    let walks: Vec<u64> =
        size.squares().map(|square| board.king.king_distance(square).into()).collect();
    let knights: Vec<_> =
        board.knights.iter().map(|&knight| knight_distances(size, knight)).collect();
    let all_direct_to = |goal: usize| knights.iter().map(|knight| knight[goal]).sum::<u64>();
    // The king can only add moves. With the knights' best goals first, most others need no search.
    let mut goals: Vec<_> = size.squares().enumerate().collect();
    goals.sort_by_cached_key(|&(goal, _)| all_direct_to(goal));
    let mut best = FAR;
    for (goal, square) in goals {
        let all_direct = all_direct_to(goal);
        if all_direct >= best {
            continue;
        }
        best = best.min(all_direct + walks[goal]);
        let onward = knight_distances(size, square);
        for knight in &knights {
            for pickup in (0..size.area()).filter(|&pickup| walks[pickup] <= reach.into()) {
                let by_pickup = walks[pickup] + knight[pickup] + onward[pickup];
                best = best.min(all_direct - knight[goal] + by_pickup);
            }
        }
    }
    u32::try_from(best).ok()
}

/// The distance from `start` to each square, in the order of [`Size::index`].
pub(super) fn knight_distances(size: Size, start: Square) -> Vec<u64> {
    let mut distances = vec![FAR; size.area()];
    distances[size.index(start)] = 0;
    let mut queue = VecDeque::from([start]);
    while let Some(from) = queue.pop_front() {
        let distance = distances[size.index(from)] + 1;
        for jump in JUMPS {
            let to = from.offset(jump);
            if size.contains(to) && distances[size.index(to)] == FAR {
                distances[size.index(to)] = distance;
                queue.push_back(to);
            }
        }
    }
    distances
}
