//! The statement that the library computes: a product, scaled and added to a matrix.

mod finish;
mod overlap;
mod scale;
mod scaling;
mod statement;

pub use finish::combine;
pub use scale::Scale;
pub use scaling::Scaling;
pub use statement::{Symmetry, Update};
