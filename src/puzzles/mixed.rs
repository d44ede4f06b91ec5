//! All puzzles as one: each board goes to the puzzle that its notation shows.

use super::Puzzles;
use crate::puzzles::interface::{
    Answers, BulkPuzzle, InvalidBoard, MoveLimit, Query, SinglePuzzle,
};
use crate::runtime::Result;

pub(super) struct Mixed(pub Puzzles);

impl Mixed {
    /// The place in the list of the puzzle that `board` belongs to.
    fn index_of(&self, board: &[u8]) -> usize {
        let name = self.0.recognise(board).unwrap_or_else(|| self.0.guess(board));
        self.0.all.iter().position(|(other, _)| *other == name).unwrap_or(0)
    }

    fn all(&self) -> impl Iterator<Item = &dyn SinglePuzzle> {
        self.0.all.iter().map(|(_, puzzle)| &**puzzle)
    }
}

impl BulkPuzzle for Mixed {
    fn solve(&self, boards: &[&[u8]], query: Query<'_>) -> Result<Answers> {
        let mut groups = vec![Vec::new(); self.0.all.len()];
        let mut places = Vec::with_capacity(boards.len());
        for &board in boards {
            let puzzle = self.index_of(board);
            places.push((puzzle, groups[puzzle].len()));
            groups[puzzle].push(board);
        }
        let solved = self.all().zip(&groups).map(|(puzzle, group)| puzzle.solve(group, query));
        let solved = solved.collect::<Result<Vec<_>>>()?;

        let mut answers = Answers::default();
        for (puzzle, row) in places {
            answers.outcomes.push(solved[puzzle].outcomes[row]);
            if query.solutions {
                answers.solutions.push(solved[puzzle].solutions.get(row));
            }
            if query.best_moves {
                answers.best_moves.push(solved[puzzle].best_moves.get(row));
            }
        }
        Ok(answers)
    }

    fn is_slow(&self, limit: MoveLimit, first_boards: &[&[u8]]) -> bool {
        self.all().any(|puzzle| puzzle.is_slow(limit, first_boards))
    }

    fn check(&self, board: &[u8]) -> Option<InvalidBoard> {
        self.for_board(board).check(board)
    }

    fn continues_in(&self, board: &[u8], next_cell: &[u8]) -> bool {
        self.all().any(|puzzle| puzzle.continues_in(board, next_cell))
    }

    fn is_move(&self, word: &[u8]) -> bool {
        self.all().any(|puzzle| puzzle.is_move(word))
    }

    fn has_sizes(&self) -> bool {
        self.all().any(|puzzle| puzzle.has_sizes())
    }

    fn is_size(&self, text: &[u8]) -> bool {
        self.all().any(|puzzle| puzzle.is_size(text))
    }

    fn write_with_size(&self, board: &[u8], size: &[u8], out: &mut Vec<u8>) {
        self.for_board(board).write_with_size(board, size, out);
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        self.for_board(board).write_canonical(board, out);
    }

    fn for_board(&self, board: &[u8]) -> &dyn SinglePuzzle {
        &*self.0.all[self.index_of(board)].1
    }
}
