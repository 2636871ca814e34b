//! What each way of multiplying costs, in picoseconds. Integers, because estimating must not
//! raise the inexact flag.

use super::lines::Shape;
use crate::element::Kind;
use crate::tuning::Tuning;

/// Without AVX2, the `real(8)` engine takes this many times as long.
const NARROW_ENGINE: u128 = 4;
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
    pub fn new(shape: Shape, result: Kind, has_avx2: bool, tuning: &Tuning) -> Self {
        let [m, k, n] = [shape.rows, shape.depth, shape.cols].map(|extent| extent as u128);
        let direct = match result.part() {
            Kind::Real10 if cfg!(target_arch = "x86_64") => tuning.direct_x87_time,
            _ => tuning.direct_software_time,
        } as u128;
        let engine = tuning.engine_time as u128 * if has_avx2 { 1 } else { NARROW_ENGINE };
        let mut sliced = [
            [tuning.operand_time, tuning.result_time, tuning.tile_time],
            [
                tuning.operand_modulus_time,
                tuning.result_modulus_time,
                tuning.tile_modulus_time,
            ],
        ]
        .map(|times| times.map(|time| time as u128))
        .map(|[operand, result, tile]| (m + n) * k * operand + m * n * result + tile);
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
