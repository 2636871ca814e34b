//! The inner loops of the engine.
//!
//! None pads or masks a load. At a ragged edge the last register steps back and overlaps the
//! one before, so no lane reads outside an array, or computes a term that the product lacks.

// These are loops over raw strides, under one contract: a `Run` lies inside its matrices.
// Indexed loops over constants are what the compiler unrolls; closures would lose the target features.
#![allow(unsafe_op_in_unsafe_fn, clippy::needless_range_loop)]

mod ahead;
mod aligned_dot;
#[cfg(target_arch = "x86_64")]
pub(crate) mod byte_quads;
mod chained_dot;
mod columns;
mod combine;
mod dot;
mod fetching;
mod held;
mod outer;
mod promoting;
mod row_sums;
mod rows;
mod run;
mod shifted_dot;
mod strided;
mod strip;
mod tall;
#[cfg(target_arch = "x86_64")]
pub(crate) mod word_pairs;

pub use aligned_dot::AlignedDot;
pub use chained_dot::ChainedDot;
pub use columns::Columns;
pub use combine::Combine;
pub use dot::Dot;
pub use fetching::{Fetching, FetchingRun};
pub use held::{BARE, BY_COLUMNS, BY_ROWS, Held, Layout};
pub use outer::{
    DENSE, EIGHT_BYTES, GATHERED, HALVES, Outer, PACKED, PREFETCH_BYTES, SINGLE, register_bytes,
};
pub use promoting::{PromotingColumns, PromotingDots};
pub use row_sums::RowSums;
pub use rows::Rows;
pub use run::{Cursor, MOST, Run, Tile};
pub use shifted_dot::{ShiftedDot, suits_shifted_loads};
pub use strided::{StridedColumns, StridedDots};
pub use strip::Strip;
pub use tall::Tall;
