//! Writes the code that takes the place of products.

mod allocate;
mod arithmetic;
mod array;
mod builder;
mod coefficient;
mod descriptor;
mod dispatch;
mod helper;
mod inline;
mod library;
mod mismatch;
mod stack;
mod symbols;
mod typed;
mod update;

pub use allocate::{Temporary, reallocate};
pub use array::{Array, extents};
pub use builder::Builder;
pub use dispatch::{Placement, compute};
pub use mismatch::require_extents;
pub use stack::Slot;
pub use symbols::Symbols;
pub use update::{Term, Update};
