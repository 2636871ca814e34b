//! What each way of multiplying costs, in picoseconds. Integers, because estimating must not
//! raise the inexact flag.
//!
//! Fitted to one thread of a Zen 3, on cubes from 4 to 512 and on shapes with one short extent.

use super::lines::Shape;
use crate::element::Kind;

/// A multiply-add of the direct kernel.
const DIRECT_EXTENDED: u128 = if cfg!(target_arch = "x86_64") {
    1_700
} else {
    DIRECT_QUAD
};
const DIRECT_QUAD: u128 = 16_000;
/// A multiply-add of the `real(8)` engine, with AVX2 and without.
const ENGINE: u128 = 50;
const ENGINE_BASELINE: u128 = 200;
/// For each operand element, each result element and each tile: once, and again for each modulus.
const OPERAND: [u128; 2] = [3_000, 1_400];
const RESULT: [u128; 2] = [10_000, 3_000];
const TILE: [u128; 2] = [1_000_000, 200_000];
/// Single elements left to the direct kernel cost this many times their share: their rows are
/// strided, and read once for each.
const SCATTERED: u128 = 3;

pub struct Costs {
    /// The direct kernel, for one element.
    element: u128,
    elements: u128,
    sliced: [u128; 2],
}

impl Costs {
    #[inline]
    pub fn new(shape: Shape, result: Kind, has_avx2: bool) -> Self {
        let [m, k, n] = [shape.rows, shape.depth, shape.cols].map(|extent| extent as u128);
        let direct = if result.part() == Kind::Real10 {
            DIRECT_EXTENDED
        } else {
            DIRECT_QUAD
        };
        let engine = if has_avx2 { ENGINE } else { ENGINE_BASELINE };
        let mut sliced = [0, 1].map(|i| (m + n) * k * OPERAND[i] + m * n * RESULT[i] + TILE[i]);
        sliced[1] += m * k * n * engine;
        Self {
            element: k * direct,
            elements: m * n,
            sliced,
        }
    }

    #[inline]
    pub fn direct(&self) -> u128 {
        self.element * self.elements
    }

    /// With `left` elements for the direct kernel.
    #[inline]
    pub fn sliced(&self, moduli: usize, left: usize) -> u128 {
        self.sliced[0] + self.sliced[1] * moduli as u128 + self.element * SCATTERED * left as u128
    }
}
