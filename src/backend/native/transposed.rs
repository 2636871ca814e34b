//! A small product of several columns, where `a` has dense rows: it is transposed onto the stack. It works from a
//! [`Layout`], so a typed call needs to build no views.

use super::choice::{FEW_COLUMNS, dots_pay, gathering_pays, is_small};
use super::dense;
use super::engine::Engine;
use super::stack::{CACHE_LINE, STACK_BYTES, on_stack};
use crate::view::Layout;
use fmatmul_kernels::Epilogue;
use fmatmul_kernels::pack::{Bands, Packer};

/// The least that a transposing copy reads of a row.
const PATCH_BYTES: usize = 16;

/// The packer for a product of one kind that is best computed this way.
#[inline(always)]
pub fn packer_for(engine: Engine, layout: &Layout) -> Option<&'static Packer> {
    let (&Layout { m, k, n, a, c, .. }, size) = (layout, engine.element_bytes);
    let suits = a[0] != size
        && [a[1], c[0]] == [size; 2]
        && n > FEW_COLUMNS
        && is_small((m, k, n))
        && k * size as usize >= PATCH_BYTES
        && k * column_bytes(engine, m) <= STACK_BYTES
        && !gathering_pays(engine, layout)
        && !dots_pay(engine, (m, k, n));
    suits.then(|| engine.kernels.outer_for(m).packer.as_ref())?
}

/// Each column of the copy starts a cache line.
#[inline(always)]
fn column_bytes(engine: Engine, rows: usize) -> usize {
    (rows * engine.element_bytes as usize).next_multiple_of(CACHE_LINE)
}

/// # Safety
/// As for `dense`, and the packer must be that of [`packer_for`].
#[inline(always)]
pub unsafe fn multiply(
    engine: Engine,
    packer: &Packer,
    [c, a, b]: [*mut u8; 3],
    layout: &Layout,
    epilogue: &Epilogue,
) {
    on_stack::<STACK_BYTES>(move |copy| {
        let (size, stride) = (
            engine.element_bytes,
            column_bytes(engine, layout.m) as isize,
        );
        let bands = Bands {
            from: a,
            from_stride: layout.a[0],
            to: copy,
            to_stride: stride,
            next: 0,
            bytes: layout.m * size as usize,
            cols: layout.k,
            count: 1,
        };
        // SAFETY: the rows fill the packer's register and a patch, and the copy fits the stack.
        unsafe {
            (packer.transposing)(&bands);
            // The caller has just stored these one by one. A load that joined two of them would stall.
            let word = |place: &usize| std::ptr::read_volatile(place);
            let pair = |[row, col]: &[isize; 2]| [*row, std::ptr::read_volatile(col)];
            let layout = &Layout {
                m: layout.m,
                k: word(&layout.k),
                n: word(&layout.n),
                a: [size, stride],
                b: pair(&layout.b),
                c: pair(&layout.c),
            };
            match dense::held_tile(engine, layout, epilogue) {
                Some(tile) => tile(c, copy, b, layout, epilogue),
                None => dense::multiply(engine, [c, copy, b], layout, epilogue),
            }
        }
    });
}
