//! Chooses, by an update's extents, between unrolled code, loops and the library.

use super::arithmetic::ElementOps;
use super::array::Array;
use super::builder::Builder;
use super::inline::Inline;
use super::library;
use super::stack::Slot;
use super::update::Update;
use crate::rewrite::model::limits;

/// Where the code for small extents goes.
#[derive(Clone, Copy)]
pub enum Placement {
    InProcedure,
    /// In a helper: one more call, but compiled once for all statements that are alike.
    Shared,
}

pub fn compute<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>, placement: Placement) {
    let can_be_inline = code.compiler.expands_matmul() && limits::can_be_small(&update.geometry);
    match (update.arithmetic().filter(|_| can_be_inline), placement) {
        (None, _) => library::call(code, update),
        (Some(arithmetic), Placement::InProcedure) => by_extents(code, update, &arithmetic),
        (Some(arithmetic), Placement::Shared) => {
            update.outline(code, |code, update| by_extents(code, update, &arithmetic));
        }
    }
}

/// Shapes that do not conform pass none of the tests, so they reach the library, which reports them.
fn by_extents<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>, arithmetic: &ElementOps) {
    let geometry = &update.geometry;
    let extents = update.extents(code);
    let conforms = update.has_extents(code, &extents);
    let (axis, common) = common_extent(code, &extents, geometry.constant_extents(), &conforms);
    let shapes = limits::unrolled_shapes(geometry);
    for shape in &shapes {
        let extent = code.index(shape[axis]);
        let matches = code.compare("eq", &common, &extent);
        code.open(format_args!("fir.if {matches} {{"));
        Inline::new(update, arithmetic).unrolled(code, *shape);
        code.open("} else {");
    }
    let limit = limits::max_inline_work(geometry);
    let conditions = [code.product_is_at_most(&extents, limit), conforms];
    let is_small = code.all(&conditions);
    code.branch(
        &is_small,
        |code| loops(code, update, arithmetic, &extents),
        |code| library::call(code, update),
    );
    for _ in shapes {
        code.effect("}");
    }
}

fn loops(code: &mut Builder, update: &Update, arithmetic: &ElementOps, extents: &[String; 3]) {
    if !update.may_overlap {
        return Inline::new(update, arithmetic).loops(code, extents);
    }
    let ty = &update.result.ty;
    let most = limits::max_inline_work(&update.geometry);
    let slot = Slot::of_elements(code, ty.size().unwrap_or(most).clamp(1, most), ty.element);
    let buffer = Array::at(&slot.address, &slot.ty, ty, &update.result.extents(code));
    Inline::new(&update.redirected(buffer.clone()), arithmetic).loops(code, extents);
    Inline::new(update, arithmetic).copy_from(code, &buffer);
    slot.end(code);
}

/// The value that all run-time extents have, and an axis that has it. It is 0 if they differ or the
/// shapes do not conform, so a product on its way to the library pays for one test of its extents.
fn common_extent(
    code: &mut Builder,
    extents: &[String; 3],
    known: [Option<u64>; 3],
    conforms: &str,
) -> (usize, String) {
    let mut unknown = (0..3).filter(|&axis| known[axis].is_none());
    let axis = unknown.next().unwrap_or(0);
    let mut conditions = vec![conforms.to_owned()];
    conditions.extend(unknown.map(|other| code.compare("eq", &extents[axis], &extents[other])));
    let (agree, zero) = (code.all(&conditions), code.index(0));
    (axis, code.select(&agree, [&extents[axis], &zero], "index"))
}
