//! Writes the code that takes the place of products.

mod allocate;
mod arithmetic;
mod array;
mod builder;
mod coefficient;
mod complex_sum;
mod cursor;
mod descriptor;
mod dispatch;
mod empty;
mod guard;
mod guarded;
mod helper;
mod inline;
mod kernel;
mod lanes;
mod library;
mod loops;
mod mismatch;
mod open_shapes;
mod prefetch;
mod rest;
mod short_lines;
mod stack;
mod symbols;
mod typed;
mod update;
mod vector;

pub use allocate::{Temporary, reallocate};
pub use array::{Array, extents};
pub use builder::{Builder, Typed};
pub use dispatch::{Placement, compute};
pub use mismatch::require_extents;
pub use stack::Slot;
pub use symbols::Symbols;
pub use update::{Term, Update};
