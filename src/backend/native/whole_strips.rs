//! A small product in strip tiles, which spare it the cost of planning its outer tiles.

use super::engine::Engine;
use crate::view::Layout;
use fmatmul_kernels::{Epilogue, STRIP_REGISTERS};

/// Whether they suit a small product, if there are any for its type and rows. A shallow one of many columns
/// is better in blocks of held tiles.
#[inline(always)]
pub fn pay(engine: Engine, &Layout { m, k, n, .. }: &Layout) -> bool {
    let (tuning, real_terms) = (
        engine.tuning,
        if engine.kinds[0].is_complex() { 4 } else { 1 },
    );
    m * k * n * real_terms < tuning.whole_strips_below_terms
        && (k >= tuning.whole_strips_from_depth || n < tuning.held_block_columns)
}

/// More rows than one strip holds.
///
/// # Safety
/// As for `dense`, and the engine must have strip tiles.
#[inline(never)]
pub unsafe fn several(
    engine: Engine,
    [mut c, mut a, b]: [*mut u8; 3],
    layout: &Layout,
    epilogue: &Epilogue,
) {
    let family = engine.widest();
    let (mut block, mut left) = (*layout, layout.m);
    while left > 0 {
        block.m = match family.registers(left) {
            ..=STRIP_REGISTERS => left,
            _ => family.height * family.lanes,
        };
        let tile = engine.whole_strips.find(block.m).expect("a strip tile");
        // SAFETY: the caller's promise, for these rows.
        unsafe { tile(c, a, b, &block, epilogue) };
        let down = block.m as isize * engine.element_bytes;
        (c, a) = (c.wrapping_offset(down), a.wrapping_offset(down));
        left -= block.m;
    }
}
