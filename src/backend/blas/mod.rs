//! GEMM, GEMV, SYRK and HERK of a BLAS, called only where that is as harmless as our own code.
//! Whether a BLAS is wanted is the caller's business, which it states as a [`Wish`].

mod access;
mod candidate;
mod controls;
mod cores;
mod job;
mod layout;
mod library;
#[cfg(feature = "openblas")]
mod linked;
mod maker;
mod mkl;
mod proof;
mod search;
mod symbols;

pub use access::{describe, multiply};
pub use candidate::{Origin, Prospect};
pub use cores::allowed_cores;
pub use job::{Job, can_take};
pub use maker::Maker;
pub use search::Wish;
