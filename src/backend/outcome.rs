//! What a back end says of its work.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    Done,
    /// The result is untouched, for this reason.
    Declined(&'static str),
    /// These blocks of the result are untouched, for this reason, and all the rest is final.
    Unfinished(&'static str, Vec<Block>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
}

impl Outcome {
    pub const NO_MEMORY: Self = Self::Declined("there is no working memory");

    pub fn is_done(&self) -> bool {
        matches!(self, Self::Done)
    }
}
