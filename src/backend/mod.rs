//! The ways to compute a product. A back end knows views, and no compiler.

pub mod bits;
pub mod blas;
pub mod device;
pub mod finite;
pub mod loops;
pub mod native;
pub mod sliced;
