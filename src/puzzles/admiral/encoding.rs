//! A board as its 21 ships, row by row, and the four moves as actions.

use super::{Board, Move};
use crate::puzzles::{Children, Encoding};

type Ships = [i16; 21];

const GOAL: Ships = [0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5];

pub(crate) struct AdmiralEncoding;

/// The ships counted in a byte for each number. Values that are no ship count as 6s.
#[inline]
fn fleet(ships: &Ships) -> u64 {
    ships.iter().map(|&ship| 1 << (8 * (ship as u16).min(6))).sum()
}

/// `cells`, if they hold a board.
#[inline]
fn checked(cells: &[i16]) -> Result<&Ships, String> {
    let ships = cells.try_into().expect("the caller has checked the shape");
    if fleet(ships) == fleet(&GOAL) { Ok(ships) } else { Err(why_invalid(ships)) }
}

#[cold]
fn why_invalid(ships: &Ships) -> String {
    match ships.iter().find(|ship| !(0..=5).contains(*ship)) {
        Some(ship) => format!("expected ships from 0 to 5, found {ship}"),
        None => Board::parse(&ships.map(digit)).expect_err("the fleet is wrong").to_string(),
    }
}

fn digit(ship: i16) -> u8 {
    b'0' + ship as u8
}

impl Encoding for AdmiralEncoding {
    fn shape(&self) -> Vec<usize> {
        vec![21]
    }

    fn max_cell(&self) -> i16 {
        5
    }

    fn encode(&self, board: &[u8], cells: &mut [i16]) -> Result<(), String> {
        let board = Board::parse(board).map_err(|error| error.to_string())?;
        cells.copy_from_slice(&board.ships().map(i16::from));
        Ok(())
    }

    fn decode(&self, cells: &[i16], board: &mut Vec<u8>) -> Result<(), String> {
        for (place, &ship) in checked(cells)?.iter().enumerate() {
            if place > 0 && GOAL[place] != GOAL[place - 1] {
                board.push(b'/');
            }
            board.push(digit(ship));
        }
        Ok(())
    }

    fn action_count(&self) -> usize {
        Move::ALL.len()
    }

    fn action_names(&self) -> Vec<String> {
        Move::ALL.iter().map(Move::to_string).collect()
    }

    fn expand(&self, cells: &[i16], children: Children<'_>) -> Result<(), String> {
        let flagship = checked(cells)?.iter().position(|&ship| ship == 0).expect("it was checked");
        let row = GOAL[flagship] as usize;
        let column = flagship - row * (row + 1) / 2;
        children.legal.copy_from_slice(&[column > 0, column < row, row < 5, row < 5]);
        let (above, below) = (flagship - row, flagship + row + 1);
        let (boards, _) = children.cells.as_chunks_mut::<21>();
        let neighbours = [above.wrapping_sub(1), above, below, below + 1];
        for (action, neighbour) in neighbours.into_iter().enumerate() {
            if children.legal[action] {
                boards[action].swap(flagship, neighbour);
                children.solved[action] = neighbour == 0 && boards[action] == GOAL;
            }
        }
        Ok(())
    }

    fn action(&self, word: &[u8]) -> Option<usize> {
        Move::parse(word).ok().map(|step| step as usize)
    }

    fn mark_legal(&self, board: &[u8], mask: &mut [bool]) {
        if let Ok(board) = Board::parse(board) {
            board.legal_moves().for_each(|step| mask[step as usize] = true);
        }
    }

    fn play(&self, board: &[u8], action: usize, next: &mut Vec<u8>) -> bool {
        let Ok(board) = Board::parse(board) else { return false };
        let played = board.successors().find(|&(step, _)| step as usize == action);
        next.extend_from_slice(&played.map_or(board, |(_, after)| after).written());
        played.is_some()
    }
}
