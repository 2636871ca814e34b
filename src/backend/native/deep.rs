//! A tiny result of a huge inner extent has too few tiles to share among threads, so the inner extent is cut
//! into parts. Their number depends on the product alone and their sums are added in order: one thread and
//! many give the same bits.

use super::blocked::{self, Layout};
use super::engine::Engine;
use super::parallel::useful_threads;
use super::plan::Plan;
use super::stack::{CACHE_LINE, STACK_BYTES, on_stack};
use super::sweep;
use crate::backend::reserve::Reserve;
use crate::backend::{Block, Outcome};
use crate::host::scratch::Scratch;
use crate::host::shares;
use crate::update::{Update, combine};
use crate::view::{Matrix, Product};
use fmatmul_kernels::Epilogue;

/// The largest result: 64×64 in real(8). A larger one has tiles for a dozen threads.
const RESULT_BYTES: usize = 32 << 10;
/// The least depth of a part, over the result's longer side. Its sums are then a small share of its traffic.
const DEPTH_PER_SIDE: usize = 8;
const MOST_PARTS: usize = 128;
const _: () = assert!(MOST_PARTS * RESULT_BYTES <= Scratch::BYTES);
/// Parts begin at multiples of this, so that they are aligned as the whole is.
const DEPTH_STEP: usize = 64;

/// How many parts to cut the product into: a power of two, which most thread counts divide.
#[inline]
pub fn parts(engine: Engine, product: &Product) -> usize {
    let (m, k, n) = product.shape();
    if k < 2 * DEPTH_STEP || m.saturating_mul(n) > RESULT_BYTES / engine.kinds[2].size() {
        return 1;
    }
    let by_depth = k / (DEPTH_PER_SIDE * m.max(n)).max(DEPTH_STEP);
    let most = useful_threads(product, engine.tuning).min(by_depth);
    1 << most.clamp(1, MOST_PARTS).ilog2()
}

/// For an update of several [`parts`].
#[inline(never)]
pub fn multiply(engine: Engine, update: &Update, parts: usize, threads: usize) -> Outcome {
    let (product, (m, k, n)) = (&update.product, update.product.shape());
    let Some(memory) = Scratch::take() else {
        return Outcome::NO_MEMORY;
    };
    let kind = engine.kinds[2];
    let (start, bytes) = (memory.as_ptr(), m * n * kind.size());
    assert!(parts <= MOST_PARTS && bytes <= RESULT_BYTES);
    // SAFETY: the memory has room for every part's sums.
    let first = unsafe { Matrix::dense(start, kind, m, n) };
    let sums_of = |part: usize| Matrix {
        ptr: (first.ptr).wrapping_add(part * bytes.next_multiple_of(2 * CACHE_LINE)),
        ..{ first }
    };
    let plan = Plan::new(
        engine,
        &Product {
            c: first,
            ..*product
        },
    );
    let whole = Block {
        rows: 0..m,
        cols: 0..n,
    };
    let reserve = match (Layout::new(&plan, &whole).bytes > STACK_BYTES).then(Reserve::take) {
        Some(None) => return Outcome::NO_MEMORY,
        reserve => reserve.flatten(),
    };
    let epilogue = update.begin_on_tiles();
    let edge = |part: usize| match part == parts {
        true => k,
        false => shares::share(k / DEPTH_STEP, parts, part).start * DEPTH_STEP,
    };
    shares::run(threads, parts, &|own| {
        let work = |memory: *mut u8| {
            for part in own {
                let inner = edge(part)..edge(part + 1);
                let piece = Product {
                    c: sums_of(part),
                    a: product.a.block(0..m, inner.clone()),
                    b: product.b.block(inner, 0..n),
                };
                // SAFETY: the piece has the plan's layouts, and the memory has room.
                unsafe {
                    blocked::run(&plan, &piece, &whole, &epilogue.for_buffer(), memory, None)
                };
            }
        };
        match &reserve {
            Some(reserve) => reserve.lend(work),
            None => on_stack::<STACK_BYTES>(work),
        }
    });
    // SAFETY: all sums have the result's shape, and the engine's kind.
    unsafe {
        for part in 1..parts {
            let adding = Epilogue::of(Epilogue::ADD);
            combine(&engine, [&sums_of(part), &first, &first], &adding);
        }
        sweep::drain(engine, &first, &product.c, &epilogue);
    }
    Outcome::Done
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::Kind;
    use fmatmul_kernels::simd::Isa;

    #[test]
    fn only_long_products_with_small_results_have_parts() {
        let parts_of = |[m, k, n]: [usize; 3]| {
            // SAFETY: no element is read.
            let matrix = |rows, cols| unsafe {
                Matrix::dense(std::ptr::null_mut(), Kind::Real8, rows, cols)
            };
            let product = Product::new(matrix(m, n), matrix(m, k), matrix(k, n));
            parts(Engine::for_product(&product, Isa::best().into()), &product)
        };
        for shape in [[3, 1000, 3], [65, 1 << 20, 64], [4000, 4000, 1]] {
            assert_eq!(parts_of(shape), 1, "{shape:?}");
        }
        for shape in [[1, 300_001, 1], [5, 40_003, 3], [30, 3001, 20]] {
            assert!(parts_of(shape) > 1, "{shape:?}");
        }
        assert_eq!(parts_of([64, 1 << 40, 64]), MOST_PARTS);
    }
}
