//! A board as its 21 ships, row by row, and the four moves as actions.

use super::{Board, Move};
use crate::puzzle::{Encoding, play_action};

pub(crate) struct AdmiralEncoding;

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
        let digit = |&ship: &i16| match ship {
            0..=5 => Ok(b'0' + ship as u8),
            _ => Err(format!("expected ships from 0 to 5, found {ship}")),
        };
        let digits: Vec<u8> = cells.iter().map(digit).collect::<Result<_, _>>()?;
        board.extend(Board::parse(&digits).map_err(|error| error.to_string())?.written());
        Ok(())
    }

    fn action_count(&self) -> usize {
        Move::ALL.len()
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
        Board::parse(board)
            .is_ok_and(|board| play_action(board, action, |step| step as usize, next))
    }
}
