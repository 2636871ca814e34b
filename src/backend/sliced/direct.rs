//! The direct kernel: the loops, on threads.

use crate::backend::loops;
use crate::host::pool;
use crate::tuning::{Cpu, Tuning};
use crate::view::Product;

/// The direct kernel, on strips of the result.
pub fn multiply_directly(product: &Product, cpu: Cpu, threads: usize) {
    let (m, _, n) = product.shape();
    let threads = threads.min(useful_threads(product, cpu.tuning));
    if threads == 1 {
        return loops::multiply(product);
    }
    let step = m.max(n).div_ceil(threads);
    pool::run(threads, m.max(n).div_ceil(step), &|index| {
        let strip = index * step..m.max(n).min((index + 1) * step);
        loops::multiply(&if m > n {
            product.block(strip, 0..n)
        } else {
            product.block(0..m, strip)
        });
    });
}

/// How many threads a product of kind 10 or 16 can keep busy.
#[inline]
pub fn useful_threads(product: &Product, tuning: &Tuning) -> usize {
    (product.work() / tuning.wide_work_per_thread).max(1)
}
