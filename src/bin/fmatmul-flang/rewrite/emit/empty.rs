//! Products with an extent of zero, which are not worth a call.

use super::arithmetic::ElementOps;
use super::builder::{Builder, POINTER, Typed};
use super::inline::Inline;
use super::library;
use super::update::Update;
use crate::rewrite::model::limits;

/// Runs `multiply`, unless the result has no elements. With nothing else in this test, LLVM sets up the
/// stack frame only after it.
pub fn unless_void<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    multiply: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let (extents, zero) = (update.extents(code), code.index(0));
    let ways = [0, 2].map(|axis| code.compare("eq", &extents[axis], &zero));
    let is_void = code.any(&ways);
    let check = |code: &mut Builder<'_, 'a>| {
        let conforms = update.has_extents(code, &extents);
        code.unless(&conforms, |code| library::report_shapes(code, update));
    };
    code.branch(&is_void, check, multiply);
}

/// Runs `multiply`, unless there is nothing to multiply.
pub fn unless_empty<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    multiply: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let known = update.geometry.constant_extents();
    let [rows, terms, columns] = known.map(|extent| extent.unwrap_or(0) == 0);
    let arithmetic = update.arithmetic();
    let Some(arithmetic) = arithmetic.filter(|_| code.compiler.expands_matmul()) else {
        return multiply(code);
    };
    let fills = terms && !(update.may_overlap && update.other_addend().is_some());
    let with_elements = |code: &mut Builder<'_, 'a>| match fills {
        true => unless_without_terms(code, update, &arithmetic, multiply),
        false => multiply(code),
    };
    match rows || columns {
        true => unless_void(code, update, with_elements),
        false => with_elements(code),
    }
}

fn unless_without_terms<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    arithmetic: &ElementOps,
    multiply: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let (extents, zero) = (update.extents(code), code.index(0));
    let mut conditions = vec![
        code.compare("eq", &extents[1], &zero),
        update.has_extents(code, &extents),
    ];
    if update.has_terms() {
        let own = update.result.extents(code);
        conditions.push(code.product_is_at_most(&own, limits::MAX_FILLED_ELEMENTS));
    }
    let is_empty = code.all(&conditions);
    let by_loops = |code: &mut Builder| Inline::new(update, arithmetic).without_terms(code);
    let fill = |code: &mut Builder<'_, 'a>| {
        if update.has_terms() {
            return by_loops(code);
        }
        let is_dense = update.result.is_dense(code, 2);
        code.branch(&is_dense, |code| clear(code, update), |code| by_loops(code));
    };
    code.branch(&is_empty, fill, multiply);
}

/// For a result with no gaps. In every type, zero is a run of zero bytes.
fn clear(code: &mut Builder, update: &Update) {
    let (base, _) = update.result.base_and_strides(code);
    let (zero, mut bytes) = (code.index(0), code.index(update.element.bytes()));
    for extent in update.result.extents(code) {
        // flang can leave a negative extent in an empty array.
        let extent = code.on_indices("maxsi", &extent, &zero);
        bytes = code.on_indices("muli", &bytes, &extent);
    }
    let arguments = [
        Typed::new(base, POINTER),
        code.c_int(0),
        Typed::new(bytes, "index"),
    ];
    code.call("memset", &arguments, Some(POINTER));
}
