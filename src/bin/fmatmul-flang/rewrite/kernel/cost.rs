//! Estimates of time, in units of one vector multiply-add. They only rank the ways to do one product.
//!
//! They follow the issue rates of Zen 3 to 5 and Ice Lake, and were checked by timing on a Zen 4 and an Emerald Rapids.

use crate::rewrite::model::Vectors;

pub const ARITHMETIC: f32 = 1.0;
/// An increment or two, a comparison and a branch.
pub const ITERATION: f32 = 1.5;
/// For each operation in the code, whether or not it runs. It makes loops of what would compile slowly.
pub const CODE: f32 = 0.04;
/// A shuffle of one register within each 16 bytes, which needs no table and can be part of a load (Zen 3).
pub const IMMEDIATE_SHUFFLE: f32 = 1.5;
/// A shuffle within 16 bytes, or of whole halves.
pub const SIMPLE_SHUFFLE: f32 = 2.0;
/// One with a table of lanes, which takes a register or a load.
pub const PERMUTE: f32 = 2.5;
/// The same from two registers, where that takes several instructions.
pub const PERMUTE_AND_BLEND: f32 = 4.8;
/// Adding up the lanes of dot products is a chain of steps. At 24, a vector of 8 times three columns took twice as long (Zen 3).
pub const REDUCTION_LATENCY: f32 = 10.0;

/// Beside registers of 64 bytes, narrower ones take half the time, but not on every CPU.
pub fn of_width(bytes: usize, vectors: Vectors) -> f32 {
    match vectors.bytes == 64 && bytes < 64 && vectors.favours_narrow {
        true => 0.5,
        false => 1.0,
    }
}

/// Arrays are aligned to 16 bytes at best, so wide accesses cross cache lines.
pub fn load(bytes: usize) -> f32 {
    0.6 + 0.6 * (bytes / 32) as f32 / 2.0
}

pub fn store(bytes: usize) -> f32 {
    1.2 + 0.8 * (bytes / 32) as f32
}

/// What stands in for an extent that is known only at run time: often short, sometimes long.
pub const LIKELY_EXTENTS: [usize; 4] = [8, 13, 30, 200];
