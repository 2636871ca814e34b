//! A small product in strip tiles, which spare it the cost of planning its outer tiles.

use super::engine::Engine;
use super::sweep;
use crate::view::Layout;
use fmatmul_kernels::Epilogue;

/// Three strips in 256 bits. With five, going down is 10% faster (Zen 3).
const NARROW_COLUMN_BYTES: usize = 9 * 32;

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
        && (engine.has_512_bits() || suits_narrow_strips(engine, m, k))
}

/// In 256 bits they always start unfused, as outer tiles then must too.
#[inline(always)]
fn suits_narrow_strips(engine: Engine, rows: usize, depth: usize) -> bool {
    depth < engine.tuning.unfused_start_below_depth
        && rows * engine.element_bytes as usize <= NARROW_COLUMN_BYTES
}

/// More rows than one strip holds.
///
/// # Safety
/// As for `dense`, and the engine must have strip tiles.
#[inline(never)]
pub unsafe fn several(engine: Engine, places: [*mut u8; 3], layout: &Layout, epilogue: &Epilogue) {
    let family = engine.widest();
    let height = |left| match family.registers(left) {
        _ if engine.whole_strips.find(left).is_some() => left,
        // One register would be too low a strip.
        registers if registers == family.height + 1 => (family.height - 1) * family.lanes,
        _ => family.height * family.lanes,
    };
    sweep::row_blocks(engine, places, layout, height, |[c, a, b], block| {
        let tile = engine.whole_strips.find(block.m).expect("a strip tile");
        // SAFETY: the caller's promise, for these rows.
        unsafe { tile(c, a, b, block, epilogue) };
    });
}
