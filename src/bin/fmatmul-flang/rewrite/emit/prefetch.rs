//! Fetches ahead for a loop over the slices of a large array, each of which meets a vector.
//!
//! The hardware's prefetcher restarts at every page. A few hints, far ahead, keep it going.
//! A hint reads nothing and cannot fault, so it may point past the array.

use super::builder::{Builder, POINTER};
use super::update::Update;
use super::vector::{ADDRESS, advanced_by_constant};
use crate::ir::Element;
use fmatmul_kernels::slices;

pub fn next_slices(code: &mut Builder, update: &Update) {
    // On Zen 3 they lose 10%.
    if code.compiler.vectors.bytes < 64 {
        return;
    }
    let side = usize::from(update.operands[0].ty.rank() == 1);
    let matrix = &update.operands[side];
    let size = matrix.ty.size().zip(Element::parse(matrix.ty.element));
    let bytes = size.map_or(0, |(size, element)| size * element.bytes()) as usize;
    let is_slice = update.is_part[side] && matrix.is_contiguous();
    if !is_slice
        || update.result.ty.rank() > 1
        || !(slices::LEAST_BYTES..=slices::MOST_BYTES).contains(&bytes)
    {
        return;
    }
    let (base, _) = matrix.base_and_strides(code);
    let base = code.convert(&base, POINTER, ADDRESS);
    for offset in slices::hints(bytes) {
        let address = advanced_by_constant(code, &base, offset as i64);
        code.effect(format_args!(
            "\"llvm.intr.prefetch\"({address}) <{{cache = 1 : i32, hint = 1 : i32, rw = 0 : i32}}> : ({ADDRESS}) -> ()"
        ));
    }
}
