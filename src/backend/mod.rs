//! The ways to compute a product. A back end knows views, and no caller.

pub mod bits;
pub mod blas;
pub mod device;
pub mod finite;
pub mod loader;
pub mod loops;
pub mod native;
mod outcome;
mod reserve;
pub mod sliced;

pub use outcome::{Block, Outcome};
