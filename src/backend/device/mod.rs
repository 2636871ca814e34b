//! Large real and complex products, batches and resident matrices on an accelerator that has memory of its own.
//!
//! | file | job |
//! |---|---|
//! | [`interface`] | what a kind of device must provide; [`cuda`] and [`opencl`] do |
//! | [`gpu`] | the process's one device: taking turns, opening it, its caps, giving it up |
//! | [`cost`] | whether the device would beat the CPU |
//! | [`tiling`] | cutting a product into *tiles* that fit the device's memory |
//! | [`staging`] | how many pinned host *buffers* there are, and how many threads copy |
//! | [`schedule`] | work as steps, and *pieces* that fit a buffer; of a [`product`], or a [`batch`] |
//! | [`columns`] | a batch as one wide matrix |
//! | [`pipeline`] | running a schedule: the calling thread moves pieces along each [`lane`] |
//! | [`copies`] | the other threads' work: filling buffers, and emptying them into the result |
//! | [`delivery`] | which columns of the result are final |
//! | [`result_pages`] | making a fresh result resident early |
//! | [`resident`] | matrices that stay on the device, in cached [`blocks`]; a [`haul`] moves them |
//!
//! For data on the host, the device only computes the sums `op(a)·op(b)`. The result and the addend stay on the
//! host, whose threads apply α and β as the sums arrive.

mod batch;
mod blocks;
mod columns;
mod copies;
mod cost;
pub mod cuda;
mod delivery;
mod gpu;
mod haul;
mod interface;
mod lane;
pub mod opencl;
mod pipeline;
mod product;
mod resident;
mod result_pages;
mod schedule;
mod staging;
#[cfg(test)]
mod tests;
mod tiling;

pub use columns::for_each_block;
pub use cost::{START_UP, may_gain, may_gain_on_many};
pub use gpu::{BatchLeftovers, GpuTurn, probe, streams_together};
pub use interface::{
    DeviceError, DeviceResult, DeviceTile, FindDevice, MAX_EXTENT, TileProduct, TileSpacing,
};
pub use resident::{ArrayLayout, DeviceArray, Residence};
