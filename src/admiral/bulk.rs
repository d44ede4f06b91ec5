//! Admiral as the engine sees it: chunks of boards as text.

use std::time::Duration;

use smallvec::SmallVec;

use super::moves::Path;
use super::{Board, Move, ParseError, Solver, Tier, near};
use crate::puzzle::{Answers, Ask, Failure, Fault, Flaw, Likeness, Puzzle, Texts};
use crate::text::words;

pub(crate) struct Admiral(pub Solver);

impl Puzzle for Admiral {
    fn answer(
        &self,
        boards: Texts<'_>,
        ask: Ask<'_>,
        answers: &mut Answers,
    ) -> Result<(), Failure> {
        let boards: Vec<_> = boards.iter().map(|text| Board::parse(text).ok()).collect();
        let mut paths = vec![Path::default(); if ask.solutions { boards.len() } else { 0 }];
        answers.outcomes.resize(boards.len(), None);
        let wanted = ask.solutions.then_some(&mut paths[..]);
        self.0.solve_chunk(&boards, ask.limit, &mut answers.outcomes, wanted, ask.on_progress)?;
        answers.solutions.clear();
        for path in &paths {
            answers.solutions.push_with(|out| write_path(path, out));
        }
        Ok(())
    }

    fn fault(&self, board: &[u8]) -> Option<Fault> {
        let error = Board::parse(board).err()?;
        let damaged = matches!(error, ParseError::Rounded(_) | ParseError::LostZero);
        let hint = "export that column again as text, or write boards with slashes: 1/20/212/3333/44444/555555";
        Some(Fault { reason: error.to_string(), hint: damaged.then_some(hint) })
    }

    fn likeness(&self, text: &[u8]) -> Likeness {
        let has_six_rows = || {
            text.split(|&byte| byte == b'/')
                .filter(|row| row.iter().all(u8::is_ascii_digit))
                .count()
                == 6
        };
        match Board::parse(text) {
            Err(ParseError::Ship(_) | ParseError::Length(_)) if !has_six_rows() => Likeness::None,
            Err(ParseError::Rounded(_)) => Likeness::Weak,
            _ => Likeness::Strong,
        }
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        if let Ok(board) = Board::parse(board) {
            out.extend_from_slice(&board.canonical().written());
        }
    }

    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, Flaw> {
        let board = Board::parse(board).map_err(|_| Flaw::NoBoard)?;
        let mut moves = SmallVec::<[Move; 128]>::new();
        for word in words(solution, b",") {
            moves.push(Move::parse(word)?);
        }
        let count = moves.len() as u32;
        if board.replay(&moves)?.is_solved() { Ok(count) } else { Err(Flaw::Unfinished(count)) }
    }

    fn default_limit(&self) -> u32 {
        near::REACH.into()
    }

    fn may_search(&self, limit: u32) -> bool {
        limit > near::REACH.into()
    }

    fn advice(&self, time_left: Duration) -> Option<String> {
        // Twice a tier's build on two slow cores, so that the advice is sure to pay.
        let (better, pays_from) = match self.0.open_tier()? {
            Tier::Small => (Tier::Large, 120),
            Tier::Large => (Tier::Complete, 1200),
            Tier::Complete => return None,
        };
        (time_left.as_secs() >= pays_from).then(|| {
            format!("the {better} tables would pay for themselves on this job: run it with --tables {better}")
        })
    }
}

fn write_path(path: &Path, out: &mut Vec<u8>) {
    let mut text = [[0; 3]; Path::CAPACITY];
    for (word, step) in text.iter_mut().zip(path.moves()) {
        *word = [*b"UL ", *b"UR ", *b"DL ", *b"DR "][step as usize];
    }
    out.extend_from_slice(&text.as_flattened()[..(3 * path.moves().len()).saturating_sub(1)]);
}
