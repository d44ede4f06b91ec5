//! The short way to write the usual row of `solve`: the record as it came, and a ready-made ending.

use super::rows::{Form, Record};
use super::tally::STATUSES;
use crate::Outcome;

const COMMON_MOVES: u32 = 1024;
const VECTOR: usize = 48;

/// `,10,solved` and the like with their line feed, each in one vector, and their lengths.
pub struct Endings(Vec<([u8; 16], u8)>);

impl Endings {
    pub fn new(delimiter: u8) -> Self {
        let delimiter = char::from(delimiter);
        let unsolved =
            STATUSES[1..].iter().map(|status| format!("{delimiter}{delimiter}{status}\n"));
        let solved = (0..COMMON_MOVES)
            .map(|moves| format!("{delimiter}{moves}{delimiter}{}\n", STATUSES[0]));
        let padded = |text: String| {
            (std::array::from_fn(|at| *text.as_bytes().get(at).unwrap_or(&0)), text.len() as u8)
        };
        Self(unsolved.chain(solved).map(padded).collect())
    }

    #[inline(always)]
    fn of(&self, outcome: Option<Outcome>) -> Option<&([u8; 16], u8)> {
        self.0.get(match outcome {
            Some(Outcome::Solved(moves)) => moves as usize + STATUSES.len() - 1,
            unsolved => super::tally::status(unsolved) - 1,
        })
    }

    /// Appends rows for as long as they are of the usual kind, and returns how many that was.
    /// Both parts are copied in whole vectors, and the next part overwrites the excess.
    pub fn append_rows(
        &self,
        out: &mut Vec<u8>,
        padded: &[u8],
        records: &[Record],
        outcomes: &[Option<Outcome>],
    ) -> usize {
        let is_usual = |&(record, &outcome): &(&Record, &Option<Outcome>)| {
            record.form == Form::Bare && self.of(outcome).is_some()
        };
        let count = records.iter().zip(outcomes).take_while(is_usual).count();
        let Some(last) = records[..count].last() else { return 0 };
        let mut end = out.len();
        out.resize(end + (last.text.end - records[0].text.start) as usize + 16 * count + VECTOR, 0);
        let room = &mut out[..];
        for (record, (ending, ending_length)) in
            records[..count].iter().zip(outcomes.iter().filter_map(|&outcome| self.of(outcome)))
        {
            let (start, length) =
                (record.text.start as usize, (record.text.end - record.text.start) as usize);
            if length <= VECTOR {
                room[end..end + VECTOR].copy_from_slice(&padded[start..start + VECTOR]);
            } else {
                room[end..end + length].copy_from_slice(&padded[start..start + length]);
            }
            room[end + length..][..16].copy_from_slice(ending);
            end += length + usize::from(*ending_length);
        }
        out.truncate(end);
        count
    }
}
