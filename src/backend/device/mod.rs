//! Large real and complex products on an accelerator that has memory of its own.
//!
//! | file | job |
//! |---|---|
//! | [`interface`] | what a kind of device must provide; [`cuda`] is one |
//! | [`gpu`] | the process's one device: taking turns, opening it, its caps, giving it up |
//! | [`cost`] | whether the device would beat the CPU |
//! | [`tiling`] | cutting a product into *tiles* that fit the device's memory |
//! | [`staging`] | how many pinned host *buffers* there are, and how many threads copy |
//! | [`pieces`] | cutting tiles into *pieces* that fit a buffer |
//! | [`pipeline`] | running one product: the calling thread moves pieces along each [`lane`] |
//! | [`copies`] | the other threads' work: filling buffers, and emptying them into the result |
//! | [`delivery`] | which columns of the result are final |
//! | [`result_pages`] | making a fresh result resident early |
//!
//! The device only ever computes the sums `op(a)·op(b)`. The result and the addend stay on the
//! host, whose threads apply α and β as the sums arrive.

mod copies;
mod cost;
pub mod cuda;
mod delivery;
mod gpu;
mod interface;
mod lane;
mod pieces;
mod pipeline;
mod result_pages;
mod staging;
#[cfg(test)]
mod tests;
mod tiling;

pub use cost::{START_UP, may_gain};
pub use gpu::{GpuTurn, probe};
pub use interface::FindDevice;
