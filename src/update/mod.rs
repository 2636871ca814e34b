//! The statement that the library computes: a product, scaled and added to a matrix.

mod batch;
mod clash;
mod finish;
mod overlap;
mod scale;
mod scaling;
mod series;
mod statement;

pub use batch::{Batch, BatchError};
pub use clash::are_distinct;
pub use finish::combine;
pub use scale::Scale;
pub use scaling::Scaling;
pub use series::{Places, Series};
pub use statement::{Symmetry, Update};
