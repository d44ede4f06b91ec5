//! Each puzzle's encoding, sized for what it has to hold.

use super::{BoardOptions, PuzzleName};
use crate::admiral::AdmiralEncoding;
use crate::camelot::{CamelotEncoding, Position, Size, Sizes};
use crate::puzzles::interface::Encoding;
use crate::runtime::{Error, Result};

impl PuzzleName {
    /// The encoding that holds all of `boards`.
    pub(crate) fn encoding_for(
        self,
        boards: &[&[u8]],
        options: &BoardOptions,
    ) -> Result<Box<dyn Encoding>> {
        if self != Self::Camelot {
            return self.encoding_for_sizes(None);
        }
        Ok(Box::new(CamelotEncoding::for_boards(boards, options.size.unwrap_or(Size::STANDARD))))
    }

    /// The size of `board`, if it is valid and the puzzle has sizes.
    pub(crate) fn size_of(self, board: &[u8]) -> Option<Size> {
        match self {
            Self::Camelot => Some(Position::parse(board, Size::STANDARD).ok()?.size()),
            Self::Admiral | Self::Custom(_) => None,
        }
    }

    /// The encoding that holds every board that is drawn from `sizes`.
    pub(crate) fn encoding_for_sizes(self, sizes: Option<&Sizes>) -> Result<Box<dyn Encoding>> {
        match self {
            Self::Camelot => {
                let sizes = sizes.iter().flat_map(|sizes| sizes.as_slice()).copied();
                Ok(Box::new(CamelotEncoding::for_sizes(sizes, Size::STANDARD)))
            }
            Self::Custom(name) => Err(Error::options(format!(
                "{name} has no encoding as numbers: arrays and environments are for the built-in puzzles"
            ))),
            _ if sizes.is_some() => {
                Err(Error::options("sizes are for camelot only").with_cure("leave out {size}"))
            }
            Self::Admiral => Ok(Box::new(AdmiralEncoding)),
        }
    }
}

/// The encoding of an array of boards that has this shape.
pub(crate) fn encoding_with_shape(shape: &[usize]) -> Result<Box<dyn Encoding>> {
    let board_shape = shape.get(1..).unwrap_or_default();
    if board_shape == AdmiralEncoding.shape() {
        return Ok(Box::new(AdmiralEncoding));
    }
    let encoding = CamelotEncoding::for_shape(board_shape).ok_or_else(|| {
        Error::input(format!(
            "expected the shape (n, 21) for Admiral or (n, 4, rows, columns) for Camelot, found {shape:?}"
        ))
    })?;
    Ok(Box::new(encoding))
}
