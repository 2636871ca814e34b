//! The one loop nest of the engine: it follows a [`Plan`], packing what the plan says.
//! `docs/architecture.md` has a picture of it.

use super::choice::Tiles;
use super::panels::{Panels, pack};
use super::plan::{Plan, packed_column_bytes};
use super::stack::{CACHE_LINE, STACK_BYTES, on_stack};
use super::steps::{Progress, Walk};
use super::{dots, in_place, sweep};
use crate::backend::Block;
use crate::host::scratch::Scratch;
use crate::view::{Matrix, Product, chunks};
use fmatmul_kernels::Epilogue;
use std::ops::Range;

/// Computes the product that `plan` was made for, on this thread. Returns false, without calling
/// `begin`, if there is no working memory.
pub fn multiply_alone(plan: &Plan, product: &Product, begin: impl FnOnce() -> Epilogue) -> bool {
    let whole = Block {
        rows: 0..product.c.rows,
        cols: 0..product.c.cols,
    };
    // SAFETY: each branch gives the layout's bytes.
    let run = |memory| unsafe { run(plan, product, &whole, &begin(), memory, None) };
    match Layout::new(plan, &whole).bytes {
        0 => run(std::ptr::null_mut()),
        1..=STACK_BYTES => on_stack::<STACK_BYTES>(run),
        _ => match Scratch::take() {
            Some(scratch) => run(scratch.as_ptr()),
            None => return false,
        },
    }
    true
}

/// Where the packed `a` (at zero), the packed `b` and the buffered `c` lie in working memory.
pub struct Layout {
    b_start: usize,
    b_column: usize,
    c_start: usize,
    /// At most [`Scratch::BYTES`].
    pub bytes: usize,
}

impl Layout {
    pub fn new(plan: &Plan, block: &Block) -> Self {
        let [a_size, b_size, c_size] = plan.engine.kinds.map(|kind| kind.size());
        let rows = plan.result_block.0.min(block.rows.len());
        let cols = plan.result_block.1.min(block.cols.len());
        let packed_rows = plan
            .mc
            .min(rows)
            .next_multiple_of(plan.engine.main_tile().0);
        let mut layout = Self {
            b_start: 0,
            b_column: 0,
            c_start: 0,
            bytes: 0,
        };
        if plan.pack_a {
            layout.bytes = (packed_rows * plan.kc * a_size).next_multiple_of(CACHE_LINE);
        }
        if plan.pack_b {
            (layout.b_start, layout.b_column) =
                (layout.bytes, packed_column_bytes(plan.kc * b_size));
            layout.bytes += (cols * layout.b_column).next_multiple_of(CACHE_LINE);
        }
        if plan.buffer_c {
            layout.c_start = layout.bytes;
            layout.bytes += (rows * cols * c_size).next_multiple_of(CACHE_LINE);
        }
        assert!(layout.bytes <= Scratch::BYTES);
        layout
    }
}

/// Like `chunks`, but a last piece shorter than `least` borrows from the one before, if that can spare it.
fn row_blocks(len: usize, step: usize, least: usize) -> impl Iterator<Item = Range<usize>> {
    let edge = move |at: usize| {
        if at < len && len - at < least && step >= 2 * least {
            len.saturating_sub(least)
        } else {
            at
        }
    };
    chunks(len, step).map(move |rows| edge(rows.start)..edge(rows.end))
}

/// Computes one block of the product. Threads that give the same `progress` do so together, if
/// [`Plan::prepare_to_share`] allowed it.
///
/// # Safety
/// `plan` and `epilogue` must be for `whole`, and `memory` have room for the block's [`Layout`].
pub unsafe fn run(
    plan: &Plan,
    whole: &Product,
    block: &Block,
    epilogue: &Epilogue,
    memory: *mut u8,
    progress: Option<&Progress>,
) {
    let (engine, layout, mut walk) = (plan.engine, Layout::new(plan, block), Walk::new(progress));
    let product = whole.block(block.rows.clone(), block.cols.clone());
    let ((m, k, n), lanes) = (product.shape(), engine.widest().lanes);
    let [_, b_kind, c_kind] = engine.kinds;
    let packed = |b: Matrix| {
        if !plan.pack_b {
            return b;
        }
        let strides = [b_kind.size() as isize, layout.b_column as isize];
        // SAFETY: the layout has room for these columns.
        let packed = unsafe {
            Matrix::new(
                memory.add(layout.b_start),
                b_kind,
                [b.rows, b.cols],
                strides,
            )
        };
        pack(&engine, &b, &packed);
        packed
    };
    let first_pass = if plan.buffer_c {
        epilogue.for_buffer()
    } else {
        *epilogue
    };
    let later_passes = first_pass.continued();

    // Blocks of the result, each finished before the next.
    for cols in chunks(n, plan.result_block.1) {
        for rows in row_blocks(m, plan.result_block.0, lanes) {
            let corner = (block.rows.start + rows.start, block.cols.start + cols.start);
            let Product { c: result, a, b } = product.block(rows, cols.clone());
            let mut c = result;
            if plan.buffer_c {
                // SAFETY: the layout has room for a result block.
                c = unsafe { Matrix::dense(memory.add(layout.c_start), c_kind, c.rows, c.cols) };
            }
            let top = plan.aligning_rows(&a);
            // Passes of `kc` along the inner extent.
            for inner in chunks(k, plan.kc) {
                walk.begin_pass();
                let epilogue = if inner.start == 0 {
                    &first_pass
                } else {
                    &later_passes
                };
                let (b, mut packed_b) = (b.block(inner.clone(), 0..b.cols), None);
                // Steps of `mc` rows.
                let rest = row_blocks(c.rows - top, plan.mc, lanes);
                let rest = rest.map(|rows| top + rows.start..top + rows.end);
                for rows in (top > 0).then_some(0..top).into_iter().chain(rest) {
                    if plan.lower_only && corner.0 + rows.end <= corner.1 {
                        continue;
                    }
                    walk.step(|| {
                        let diagonal = (corner.0 + rows.start) as isize - corner.1 as isize;
                        let step = Product {
                            c: c.block(rows.clone(), 0..c.cols),
                            a: a.block(rows, inner.clone()),
                            b: *packed_b.get_or_insert_with(|| packed(b)),
                        };
                        // SAFETY: the plan chose the tiles for these layouts, and `a` is packed at zero.
                        unsafe { sweep_step(plan, &step, epilogue, memory, diagonal) };
                    });
                }
            }
            if plan.buffer_c {
                // SAFETY: the buffer has the result's shape, and the engine's kind.
                unsafe { sweep::drain(engine, &c, &result, epilogue) };
            }
        }
    }
    walk.end();
}

/// `diagonal` is the column in which the step's first row meets the diagonal of the whole result.
#[inline(always)]
unsafe fn sweep_step(
    plan: &Plan,
    step: &Product,
    epilogue: &Epilogue,
    memory: *mut u8,
    diagonal: isize,
) {
    let engine = plan.engine;
    // SAFETY: the caller's promise.
    unsafe {
        match plan.tiles {
            Tiles::Dot => dots::multiply(engine, step, epilogue, plan.prefetch),
            Tiles::Columns => sweep::columns(engine, step, epilogue, plan.prefetch),
            Tiles::Chained => sweep::chained(engine, step, epilogue),
            Tiles::Rows => {
                for col in 0..step.c.cols {
                    sweep::rows(engine, &step.block(0..step.c.rows, col..col + 1), epilogue);
                }
            }
            Tiles::InPlace(along) => in_place::multiply(engine, along, step, epilogue),
            Tiles::Outer if plan.pack_a => {
                let panels = Panels::pack(engine, &step.a, memory);
                match plan.lower_only {
                    true => sweep::down_lower_panels(engine, &panels, step, epilogue, diagonal),
                    false => sweep::down_panels(engine, &panels, &step.b, &step.c, epilogue),
                }
            }
            Tiles::Outer => sweep::down(engine, step, epilogue, plan.prefetch),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::native::choice::should_transpose;
    use crate::backend::native::engine::Engine;
    use crate::element::{Category, Kind};
    use crate::tuning::{Cpu, CpuFamily};
    use fmatmul_kernels::simd::Isa;

    /// Products that would take hours to run can still be planned.
    #[test]
    fn every_plan_fits_its_memory_at_any_extent() {
        const EXTENTS: [usize; 12] = [
            1,
            2,
            3,
            9,
            33,
            100,
            1000,
            70_001,
            1_500_000,
            10_000_000,
            10_000_001,
            1 << 27,
        ];
        let mut random = fastrand::Rng::with_seed(2026);
        let pairs = Kind::ALL
            .into_iter()
            .flat_map(|a| Kind::ALL.map(|b| (a, b)));
        let mut planned = 0;
        for (a, b) in pairs {
            let is_ours = |c: &Kind| c.category() != Category::Logical && !c.is_wide();
            let Some(c) = a.promote(b).filter(is_ours) else {
                continue;
            };
            for (isa, _) in Isa::available().flat_map(|isa| (0..1000).map(move |case| (isa, case)))
            {
                let [m, k, n] = [(); 3].map(|()| random.choice(EXTENTS).unwrap());
                let tuning = random.choice(CpuFamily::ALL).unwrap().tuning();
                let mut matrix = |kind: Kind, rows: usize, cols: usize| {
                    let step = (kind.size() * random.choice([1, 1, 2]).unwrap()) as isize;
                    let strides = match random.bool() {
                        true => [step, step * rows as isize],
                        false => [step * cols as isize, step],
                    };
                    // SAFETY: planning reads no element.
                    unsafe { Matrix::new(std::ptr::null_mut(), kind, [rows, cols], strides) }
                };
                let mut product = Product::new(matrix(c, m, n), matrix(a, m, k), matrix(b, k, n));
                let engine = |product: &Product| Engine::for_product(product, Cpu { isa, tuning });
                if should_transpose(engine(&product), &product) {
                    product = product.transposed();
                }
                let plan = Plan::new(engine(&product), &product);
                let whole = Block {
                    rows: 0..product.c.rows,
                    cols: 0..product.c.cols,
                };
                let fits = std::panic::catch_unwind(|| Layout::new(&plan, &whole).bytes);
                assert!(fits.is_ok(), "{product:?} with {isa}");
                assert!(
                    plan.mc
                        .min(plan.kc)
                        .min(plan.result_block.0.min(plan.result_block.1))
                        > 0
                );
                planned += 1;
            }
        }
        assert!(planned >= 200_000);
    }
}
