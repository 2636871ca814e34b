//! A reader for MLIR's generic form, as flang prints it: one operation to a line, strings escaped.

mod constants;
mod element;
mod syntax;
mod tree;
mod types;

pub use constants::with_exact_constants;
pub use element::{Element, Real};
pub use syntax::{Location, unescaped};
pub use tree::{Body, Op, OpId, top_level_items};
pub use types::{ArrayType, Entity, Storage};

/// Why some IR cannot be read or rewritten.
pub type Result<T> = std::result::Result<T, String>;
