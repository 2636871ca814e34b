//! Calls of the library.

use super::allocate::Temporary;
use super::arithmetic::ElementOps;
use super::array::Array;
use super::builder::Builder;
use super::coefficient::can_combine;
use super::helper::Helper;
use super::inline::Inline;
use super::stack::Slot;
use super::typed;
use super::update::Update;
use crate::ir::Element;
use crate::rewrite::model::{Scaling, limits};

const ASSIGN: &str = "fmatmul_assign";
const UPDATE: &str = "fmatmul_update";
/// As the last, for shapes that were not found to conform. It adds no tiles to a program.
pub const MISMATCH: &str = "fmatmul_mismatch";

/// The flags of all entry points.
const TRANSPOSE: [u32; 2] = [1, 2];
const MAY_OVERLAP: u32 = 4;
/// Those that `fmatmul_assign` lacks.
const CONJUGATE: [u32; 2] = [16, 32];
const NEGATE_PRODUCT: u32 = 64;
const NEGATE_ADDEND: u32 = 128;

/// Always from a helper, which holds the record or the descriptors.
pub fn call<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>) {
    update.outline(code, |code, update| {
        let Some(arithmetic) = update.arithmetic().filter(|_| update.has_terms()) else {
            return call_directly(code, update);
        };
        let most = limits::max_buffered_elements(&update.geometry);
        let constants = update.result.ty.extents.iter().flatten();
        let least = constants.copied().fold(1, u64::saturating_mul);
        let is_typed = typed::entry(update).is_some();
        if !code.compiler.optimises || update.conjugated.contains(&true) || least > most || is_typed
        {
            return call_with_scalars(code, update, &arithmetic);
        }
        let (extents, own) = (update.extents(code), update.result.extents(code));
        let conditions = [
            code.product_is_at_most(&own, most),
            update.has_extents(code, &extents),
        ];
        let is_small = code.all(&conditions);
        let buffered = |code: &mut Builder<'_, 'a>| {
            let ty = &update.result.ty;
            let slot = Slot::of_elements(code, ty.size().unwrap_or(most).max(1), ty.element);
            let buffer = Array::at(&slot.address, &slot.ty, ty, &own);
            call_and_finish(code, update, &arithmetic, &buffer);
            slot.end(code);
        };
        code.branch(&is_small, buffered, |code| {
            call_with_scalars(code, update, &arithmetic)
        });
    });
}

/// Gives the library the whole update, if its scalars can be combined into α and β.
fn call_with_scalars<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>, arithmetic: &ElementOps) {
    let ty = &update.result.ty;
    let scalings = scalings(update).into_iter().flatten();
    let tests: Vec<_> = scalings
        .filter_map(|s| can_combine(code, &s.factors, ty.element))
        .collect();
    if tests.is_empty() {
        return call_directly(code, update);
    }
    let (extents, can_combine) = (update.extents(code), code.all(&tests));
    let conforms = update.has_extents(code, &extents);
    // The library reports the shapes that do not conform.
    let always = code.value("arith.constant true");
    let is_for_library = code.select(&conforms, [&can_combine, &always], "i1");
    let one_by_one = |code: &mut Builder<'_, 'a>| {
        let extents = update.result.extents(code);
        let temporary = Temporary::borrowed(code, ty, update.element, &extents);
        call_and_finish(code, update, arithmetic, &temporary.array);
        temporary.release(code);
    };
    code.branch(
        &is_for_library,
        |code| call_directly(code, update),
        one_by_one,
    );
}

/// The library puts the bare product in `buffer`, and loops do the rest as the statement has it.
fn call_and_finish<'a>(
    code: &mut Builder<'_, 'a>,
    update: &Update<'a>,
    arithmetic: &ElementOps,
    buffer: &Array<'a>,
) {
    let aside = update.redirected(buffer.clone());
    let bare = Update {
        scaling: Scaling::default(),
        addend: None,
        ..aside.clone()
    };
    call_directly(code, &bare);
    let has_other_addend = update.other_addend().is_some();
    if update.may_overlap && has_other_addend {
        Inline::new(&aside, arithmetic).finish_from(code, buffer);
        Inline::new(update, arithmetic).copy_from(code, buffer);
    } else {
        Inline::new(update, arithmetic).finish_from(code, buffer);
    }
}

pub fn scalings<'u>(update: &'u Update) -> [Option<&'u Scaling>; 2] {
    [
        Some(&update.scaling),
        update.addend.as_ref().map(|term| &term.scaling),
    ]
}

/// `conjugated` is in the order in which the operands are passed.
pub fn common_flags(update: &Update, conjugated: [bool; 2]) -> u32 {
    let is_negated = scalings(update).map(|scaling| scaling.is_some_and(|s| s.is_negated));
    let bits =
        |flags: [u32; 2], on: [bool; 2]| flags[0] * u32::from(on[0]) + flags[1] * u32::from(on[1]);
    bits(TRANSPOSE, update.geometry.transposed)
        + MAY_OVERLAP * u32::from(update.may_overlap)
        + bits(CONJUGATE, conjugated)
        + bits([NEGATE_PRODUCT, NEGATE_ADDEND], is_negated)
}

fn call_directly<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>) {
    let Some(entry) = typed::entry(update) else {
        let is_bare = !update.has_terms() && !update.conjugated.contains(&true);
        return call_with_descriptors(code, if is_bare { ASSIGN } else { UPDATE }, update);
    };
    let extents = update.extents(code);
    let is_taken = typed::takes(code, update, &extents);
    code.branch(
        &is_taken,
        |code| typed::call(code, entry, update, &extents),
        |code| report_shapes(code, update),
    );
}

/// For shapes that were not found to conform. It returns if flang has only left a negative extent in an empty array.
pub fn report_shapes<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>) {
    update.outline_in(code, Helper::cold(), |code, update| {
        let entry = match update.element {
            // A logical update would be refused for its type.
            Element::Logical { .. } => ASSIGN,
            _ => MISMATCH,
        };
        call_with_descriptors(code, entry, update);
    });
}

fn call_with_descriptors(code: &mut Builder, entry: &'static str, update: &Update) {
    let [result, x, y] = [&update.result, &update.operands[0], &update.operands[1]];
    let [result, x, y] = [result, x, y].map(|array| array.descriptor(code));
    let [file, line] = code.file_and_line();
    let flags = code.c_int(common_flags(update, update.conjugated));
    if entry == ASSIGN {
        code.call(ASSIGN, &[result, x, y, file, line, flags], None);
        return;
    }

    let addend = match update.addend.as_ref().map(|term| &term.array) {
        None => code.null(),
        Some(None) => result.clone(),
        Some(Some(array)) => array.descriptor(code),
    };
    let [alpha, beta] = scalings(update).map(|scaling| {
        let Some(value) = scaling.and_then(|scaling| coefficient(code, update, scaling)) else {
            return code.null();
        };
        let slot = Slot::holding(code, &value, update.result.ty.element);
        code.pointer(&slot.address, slot.ty)
    });
    code.call(
        entry,
        &[result, x, y, addend, alpha, beta, file, line, flags],
        None,
    );
}

/// The value of α or β, if the statement has one.
pub fn coefficient(code: &mut Builder, update: &Update, scaling: &Scaling) -> Option<String> {
    update.arithmetic()?.combine(code, &scaling.factors)
}
