//! Whether the device would beat the CPU: an estimate from sizes alone.
//!
//! No clock is read, so every run of a program takes the same routes. Times are in nanoseconds,
//! and rates per nanosecond: GB/s and GFLOP/s.

use super::tiling::DeviceTiling;
use crate::element::Kind;
use crate::view::Product;

/// Loading the libraries, making a context and running a first GEMM: 0.3 to 0.8 s on H100s and H200s.
pub const START_UP: u128 = 500_000_000;
/// Waking the threads and passing the five stages once: 0.4 ms at n = 256 on an H200.
const LATENCY: u128 = 500_000;

/// Whether the product is worth an estimate, which takes microseconds. No device gains on less.
#[inline]
pub fn may_gain(product: &Product) -> bool {
    may_gain_on_many(product, 1)
}

/// The same for `count` such products.
#[inline]
pub fn may_gain_on_many(product: &Product, count: usize) -> bool {
    /// Under a millisecond for one core.
    const LEAST_WORK: usize = 1 << 25;
    /// Below this, one core multiplies an element in less time than it takes to copy it.
    const LEAST_EXTENT: usize = 32;
    let (m, k, n) = product.shape();
    m.min(k).min(n) >= LEAST_EXTENT && product.work().saturating_mul(count) >= LEAST_WORK
}

/// Bytes moved, to a fresh result. On Xeon hosts: 4.6 GB/s with one thread, 12 to 23 with eight,
/// and 21 to 40 with sixteen.
fn copy_rate(threads: usize) -> u128 {
    (2 + 3 * threads as u128 / 2).min(20)
}

/// What a processor sustains, in GFLOP/s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Speed {
    single: u64,
    double: u64,
}

impl Speed {
    /// The guess before a device is opened: about an A100's.
    pub const OF_UNKNOWN_DEVICE: Self = Self {
        single: 15_000,
        double: 7_500,
    };

    /// From the peak in single precision, and how many times slower double precision is.
    pub fn of_device(peak: u64, double_ratio: u64) -> Self {
        // A vendor's library reaches about three quarters of the peak.
        let single = peak * 3 / 4;
        Self {
            single,
            double: single / double_ratio.max(1),
        }
    }

    /// Two fused multiply-adds a cycle, on registers of `vector_bytes`.
    pub fn of_cpu(threads: usize, vector_bytes: usize) -> Self {
        /// A server core at 3 GHz keeps up about two thirds of its peak when all cores are busy.
        const GIGAHERTZ: usize = 2;
        let single = (threads * GIGAHERTZ * 2 * 2 * vector_bytes / size_of::<f32>()) as u64;
        Self {
            single,
            double: single / 2,
        }
    }

    fn time(self, kind: Kind, multiply_adds: u128) -> u128 {
        let rate = if kind.part() == Kind::Real4 {
            self.single
        } else {
            self.double
        };
        2 * multiply_adds / u128::from(rate.max(1))
    }
}

/// What the estimate needs to know besides the product.
#[derive(Clone, Copy, Debug)]
pub struct CostModel {
    pub cpu: Speed,
    pub device: Speed,
    pub threads: usize,
    pub device_memory: usize,
}

impl CostModel {
    /// The time that a device which has been started would save, if any.
    pub fn saving(&self, product: &Product) -> Option<u128> {
        let ((m, k, n), size) = (product.shape(), product.c.kind.size());
        let effort = || DeviceTiling::new([m, k, n], size, self.device_memory).effort();
        self.saving_on(product, 1, effort)
    }

    /// For `count` such products, whose copies and launches take as long as `effort` bytes.
    pub fn saving_on(
        &self,
        product: &Product,
        count: usize,
        effort: impl FnOnce() -> u128,
    ) -> Option<u128> {
        let ((m, k, n), kind, count) = (product.shape(), product.c.kind, count as u128);
        let on_cpu = self
            .cpu
            .time(kind, product.work() as u128 * count)
            .checked_sub(LATENCY)?;
        // The device widens a real operand of a complex product, where the CPU saves half the work.
        let per_term = if kind.is_complex() { 4 } else { 1 };
        let arithmetic = self
            .device
            .time(kind, m as u128 * k as u128 * n as u128 * per_term * count);
        let copies = effort() / copy_rate(self.threads);
        // The two overlap, except while the pipeline fills and empties.
        on_cpu.checked_sub(arithmetic.max(copies) + arithmetic.min(copies) / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::Matrix;
    use Kind::*;

    fn wins(model: CostModel, [x, y]: [Kind; 2], [m, k, n]: [usize; 3]) -> bool {
        // SAFETY: the estimate reads no element.
        let matrix =
            |kind, rows, cols| unsafe { Matrix::dense(std::ptr::null_mut(), kind, rows, cols) };
        let c = matrix(x.promote(y).unwrap(), m, n);
        model
            .saving(&Product::new(c, matrix(x, m, k), matrix(y, k, n)))
            .is_some()
    }

    fn with_h100(threads: usize) -> CostModel {
        let device = Speed::of_device(66_908, 2);
        CostModel {
            cpu: Speed::of_cpu(threads, 64),
            device,
            threads,
            device_memory: 8 << 30,
        }
    }

    #[test]
    fn only_products_with_much_arithmetic_for_their_bytes_move() {
        for (threads, kind, shape, moves) in [
            (16, Real8, [64; 3], false),
            (16, Real8, [700; 3], false),
            (16, Real8, [2048; 3], true),
            (16, Real4, [16384; 3], true),
            (16, Complex8, [1024; 3], true),
            (1, Real8, [700; 3], true),
            (128, Real8, [2048; 3], false),
            (1, Real8, [100_000, 100_000, 1], false),
            (1, Real8, [30_000, 16, 30_000], false),
            (1, Complex8, [16, 1 << 33, 16], false),
        ] {
            assert_eq!(
                wins(with_h100(threads), [kind; 2], shape),
                moves,
                "{threads} {kind} {shape:?}"
            );
        }
    }

    #[test]
    fn a_gaming_card_takes_only_single_precision() {
        let model = CostModel {
            device: Speed::of_device(82_575, 64),
            ..with_h100(16)
        };
        assert!(wins(model, [Real4; 2], [8192; 3]));
        assert!(!wins(model, [Real8; 2], [8192; 3]));
    }

    #[test]
    fn streaming_and_widening_count_against_the_card() {
        assert!(!wins(
            CostModel {
                device_memory: 1 << 20,
                ..with_h100(16)
            },
            [Real8; 2],
            [8192; 3]
        ));
        assert!(wins(with_h100(16), [Complex8; 2], [750; 3]));
        assert!(!wins(with_h100(16), [Real8, Complex8], [750; 3]));
    }
}
