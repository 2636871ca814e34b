//! Products with an extent of zero, which are not worth a call.

use super::builder::{Builder, POINTER, Typed};
use super::inline::Inline;
use super::update::Update;
use crate::rewrite::model::limits;

/// Runs `multiply`, unless the result has no elements. That takes so few registers that it needs no stack frame.
pub fn unless_void<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    multiply: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let (extents, zero) = (update.extents(code), code.index(0));
    let ways = [0, 2].map(|axis| code.compare("eq", &extents[axis], &zero));
    let conditions = [code.any(&ways), update.has_extents(code, &extents)];
    let is_void = code.all(&conditions);
    code.unless(&is_void, multiply);
}

/// Runs `multiply`, unless there is nothing to multiply.
pub fn unless_empty<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    multiply: impl FnOnce(&mut Builder<'_, 'a>),
) {
    let can_be_empty = update
        .geometry
        .constant_extents()
        .iter()
        .any(|x| x.unwrap_or(0) == 0);
    let arithmetic = update.arithmetic();
    let Some(arithmetic) = arithmetic.filter(|_| can_be_empty && code.compiler.expands_matmul())
    else {
        return multiply(code);
    };
    let (extents, zero) = (update.extents(code), code.index(0));
    let [no_rows, no_terms, no_columns] = extents.each_ref().map(|x| code.compare("eq", x, &zero));
    let mut ways = vec![no_rows, no_columns];
    let has_other_addend = update.other_addend().is_some();
    let fills = !(update.may_overlap && has_other_addend)
        && update.geometry.constant_extents()[1].unwrap_or(0) == 0;
    let clears = !update.has_terms();
    let is_void = code.any(&ways);
    if fills {
        let mut conditions = vec![no_terms];
        if !clears {
            let own = update.result.extents(code);
            conditions.push(code.product_is_at_most(&own, limits::MAX_FILLED_ELEMENTS));
        }
        ways.push(code.all(&conditions));
    }
    let conditions = [code.any(&ways), update.has_extents(code, &extents)];
    let is_empty = code.all(&conditions);
    let fill = |code: &mut Builder<'_, 'a>| {
        if fills {
            code.unless(&is_void, |code| {
                let by_loops =
                    |code: &mut Builder| Inline::new(update, &arithmetic).without_terms(code);
                if !clears {
                    return by_loops(code);
                }
                let is_dense = update.result.is_dense(code, 2);
                code.branch(&is_dense, |code| clear(code, update), |code| by_loops(code));
            });
        }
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
