//! All puzzles as one: each board goes to the puzzle that its notation shows.

use super::Puzzles;
use crate::puzzle::picture::Diagram;
use crate::puzzle::{
    Answers, Depict, Describe, InvalidBoard, Likeness, MoveLimit, Notation, Puzzle, Query, Rules,
    SolutionError, Solve, TextList, Wording,
};
use crate::runtime::Result;

pub(super) struct Mixed(pub Puzzles);

impl Mixed {
    /// The place in the list of the puzzle that `board` belongs to.
    fn index_of(&self, board: &[u8]) -> usize {
        let name = self.0.recognise(board).unwrap_or_else(|| self.0.guess(board));
        self.0.all.iter().position(|(other, _)| *other == name).unwrap_or(0)
    }

    fn of(&self, board: &[u8]) -> &dyn Puzzle {
        &*self.0.all[self.index_of(board)].1
    }

    fn all(&self) -> impl Iterator<Item = &dyn Puzzle> {
        self.0.all.iter().map(|(_, puzzle)| &**puzzle)
    }
}

impl Solve for Mixed {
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

    fn is_slow(&self, limit: MoveLimit) -> bool {
        self.all().any(|puzzle| puzzle.is_slow(limit))
    }

    fn limit_for(&self, board: &[u8], limit: MoveLimit) -> u32 {
        self.of(board).limit_for(board, limit)
    }
}

impl Notation for Mixed {
    fn check(&self, board: &[u8]) -> Option<InvalidBoard> {
        self.of(board).check(board)
    }

    fn likeness(&self, text: &[u8]) -> Likeness {
        self.0.likeness(text)
    }

    fn resembles(&self, text: &[u8]) -> bool {
        self.all().any(|puzzle| puzzle.resembles(text))
    }

    fn continues_in(&self, board: &[u8], next_cell: &[u8]) -> bool {
        self.all().any(|puzzle| puzzle.continues_in(board, next_cell))
    }

    fn is_size(&self, text: &[u8]) -> bool {
        self.all().any(|puzzle| puzzle.is_size(text))
    }

    fn write_with_size(&self, board: &[u8], size: &[u8], out: &mut Vec<u8>) {
        self.of(board).write_with_size(board, size, out);
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        self.of(board).write_canonical(board, out);
    }
}

impl Rules for Mixed {
    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, SolutionError> {
        self.of(board).replay(board, solution)
    }

    fn walk(&self, board: &[u8], solution: &[u8], positions: &mut TextList) {
        self.of(board).walk(board, solution, positions);
    }

    fn advance(&self, board: &[u8], solution: &[u8], moves: u32, out: &mut Vec<u8>) {
        self.of(board).advance(board, solution, moves, out);
    }

    fn is_move(&self, word: &[u8]) -> bool {
        self.all().any(|puzzle| puzzle.is_move(word))
    }
}

impl Depict for Mixed {
    fn diagram(&self, board: &[u8], moves: &[&[u8]]) -> Diagram {
        self.of(board).diagram(board, moves)
    }

    fn svg(&self, board: &[u8], moves: &[&[u8]], title: &str) -> String {
        self.of(board).svg(board, moves, title)
    }
}

impl Describe for Mixed {
    fn wording(&self, board: &[u8]) -> &'static Wording {
        self.of(board).wording(board)
    }

    fn describe(&self, board: &[u8]) -> String {
        self.of(board).describe(board)
    }
}
