//! The one loop nest of the engine: it follows a [`Plan`], packing what the plan says.

use super::choice::Tiles;
use super::panels::{self, Panels};
use super::plan::{CACHE_LINE, Plan, STACK_BYTES, packed_column_bytes};
use super::steps::{Progress, Walk};
use super::sweep;
use crate::backend::loops;
use crate::copy::copy;
use crate::host::scratch::Scratch;
use crate::view::{Matrix, Product, chunks};
use std::mem::MaybeUninit;
use std::ops::Range;

/// Computes the product, or a block of the product, that `plan` was made for. Threads that give the
/// same `progress` do so together, if [`Plan::prepare_to_share`] allowed it.
/// Returns false if there was no working memory, so that the loops did it.
pub fn multiply(plan: &Plan, product: &Product, progress: Option<&Progress>) -> bool {
    let layout = Layout::new(plan, product);
    let run = |memory| run(plan, product, &layout, memory, Walk::new(progress));
    if layout.bytes == 0 {
        run(std::ptr::null_mut());
    } else if layout.bytes <= STACK_BYTES {
        on_stack(run);
    } else if let Some(scratch) = Scratch::take() {
        assert!(layout.bytes <= Scratch::BYTES);
        run(scratch.as_ptr());
    } else if progress.is_none_or(Progress::claim_all) {
        loops::multiply(product);
        return false;
    }
    true
}

/// Lends [`STACK_BYTES`] of memory. Apart, so that other products do not pay for the frame.
#[inline(never)]
pub fn on_stack(work: impl FnOnce(*mut u8)) {
    #[repr(C, align(64))]
    struct Aligned([u8; STACK_BYTES]);
    work(MaybeUninit::<Aligned>::uninit().as_mut_ptr().cast());
}

/// Where the packed `a` (at zero), the packed `b` and the buffered `c` lie in working memory.
struct Layout {
    b_start: usize,
    b_column: usize,
    c_start: usize,
    bytes: usize,
}

impl Layout {
    fn new(plan: &Plan, product: &Product) -> Self {
        let [a_size, b_size, c_size] = plan.kernels.kinds.map(|kind| kind.size());
        let (rows, cols) = (
            plan.result_block.0.min(product.c.rows),
            plan.result_block.1.min(product.c.cols),
        );
        let area = |used: bool, bytes: usize| {
            if used {
                bytes.next_multiple_of(CACHE_LINE)
            } else {
                0
            }
        };
        let packed_rows = plan
            .rows
            .min(rows)
            .next_multiple_of(plan.kernels.main_tile().0);
        let b_start = area(plan.pack_a, packed_rows * plan.depth * a_size);
        let b_column = packed_column_bytes(plan.depth * b_size);
        let c_start = b_start + area(plan.pack_b, cols * b_column);
        Self {
            b_start,
            b_column,
            c_start,
            bytes: c_start + area(plan.buffer_c, rows * cols * c_size),
        }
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

fn run(plan: &Plan, product: &Product, layout: &Layout, memory: *mut u8, mut walk: Walk) {
    let [_, b_kind, c_kind] = plan.kernels.kinds;
    let ((m, k, n), lanes) = (product.shape(), plan.kernels.widest().lanes);
    let pack = |b: Matrix| {
        if !plan.pack_b {
            return b;
        }
        let (start, strides) = (
            memory.wrapping_add(layout.b_start),
            [b_kind.size() as isize, layout.b_column as isize],
        );
        // SAFETY: `Layout` has room for these columns.
        let packed = unsafe { Matrix::new(start, b_kind, [b.rows, b.cols], strides) };
        panels::pack(plan.kernels, &b, &packed);
        packed
    };
    for cols in chunks(n, plan.result_block.1) {
        for rows in row_blocks(m, plan.result_block.0, lanes) {
            let Product { c: result, a, b } = product.block(rows, cols.clone());
            let mut c = result;
            if plan.buffer_c {
                // SAFETY: `Layout` has room for a result block.
                c = unsafe { Matrix::dense(memory.add(layout.c_start), c_kind, c.rows, c.cols) };
            }
            for inner in chunks(k, plan.depth) {
                walk.begin_pass();
                let (b, mut packed) = (b.block(inner.clone(), 0..b.cols), None);
                for rows in row_blocks(c.rows, plan.rows, lanes) {
                    walk.step(|| {
                        let block = Product {
                            c: c.block(rows.clone(), 0..c.cols),
                            a: a.block(rows, inner.clone()),
                            b: *packed.get_or_insert_with(|| pack(b)),
                        };
                        sweep_block(plan, &block, memory, inner.start > 0);
                    });
                }
            }
            if plan.buffer_c {
                copy(&c, &result);
            }
        }
    }
    walk.end();
}

#[inline(always)]
fn sweep_block(plan: &Plan, block: &Product, memory: *mut u8, accumulate: bool) {
    let kernels = plan.kernels;
    match plan.tiles {
        Tiles::Dot => sweep::dots(kernels, block, accumulate, plan.prefetch),
        Tiles::Columns => sweep::columns(kernels, block, accumulate),
        Tiles::Chained => sweep::chained(kernels, block, accumulate),
        Tiles::Rows => sweep::rows(kernels, block),
        Tiles::Outer if plan.pack_a => {
            // SAFETY: `Layout` has room for `plan.rows` in whole panels.
            let panels = unsafe { Panels::pack(kernels, &block.a, memory) };
            sweep::down_panels(kernels, &panels, &block.b, &block.c, accumulate);
        }
        Tiles::Outer => sweep::down(kernels, block, accumulate, plan.prefetch),
    }
}
