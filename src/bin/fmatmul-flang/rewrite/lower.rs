//! Puts the code for a product, or for a whole statement, together.

use super::emit::{Array, Builder, Placement, Slot, Temporary, Term, Update, compute, reallocate};
use super::model::{Addend, KernelRange, Scaling};
use super::read::{Site, Statement};
use crate::ir::Storage;

/// A product whose operands are in memory.
struct Product<'s, 'a> {
    site: &'s Site<'a>,
    operands: [Array<'a>; 2],
}

impl<'s, 'a> Product<'s, 'a> {
    fn begin(code: &mut Builder, site: &'s Site<'a>) -> Self {
        let operands = site.operands.each_ref().map(|x| Array::of(code, &x.source));
        Self { site, operands }
    }

    fn end(&self, code: &mut Builder) {
        for operand in self.operands.iter().rev() {
            operand.release(code);
        }
    }

    /// The rows of a matrix on the left, and the columns of a matrix on the right.
    fn result_extents(&self, code: &mut Builder) -> Vec<String> {
        let [x, y, _] = self.site.geometry().axes();
        let extents = self.operands.iter().flat_map(|array| array.extents(code));
        let all = x.into_iter().chain(y).zip(extents);
        all.filter(|(axis, _)| *axis != 1)
            .map(|(_, extent)| extent)
            .collect()
    }

    /// `result = product`.
    fn assigned_to(&self, result: &Array<'a>) -> Update<'a> {
        Update {
            geometry: self.site.geometry().with_result(&result.ty),
            element: self.site.element,
            fastmath: self.site.fastmath,
            operands: self.operands.clone(),
            conjugated: self.site.operands.each_ref().map(|x| x.is_conjugated),
            scaling: Scaling::default(),
            addend: None,
            result: result.clone(),
            may_overlap: false,
            is_operand: [false; 2],
            is_part: self.site.operands.each_ref().map(|x| x.source.is_part),
        }
    }
}

/// Computes straight into the left-hand side, one product after another. Gives the kernel of each.
pub fn assign<'a>(
    code: &mut Builder<'_, 'a>,
    statement: &Statement<'_, 'a>,
    placement: Placement,
) -> Vec<Option<KernelRange>> {
    let mut kernels = Vec::new();
    let sites = statement.products.iter();
    let products: Vec<_> = sites.map(|(site, _)| Product::begin(code, site)).collect();
    let mut fill = |code: &mut Builder<'_, 'a>, result: Array<'a>| {
        let mut slot = None;
        let mut addend = statement.addend.as_ref().map(|(addend, scaling)| Term {
            array: addend_array(code, addend, &result, &mut slot),
            scaling: scaling.clone(),
        });
        let mut may_overlap = statement.may_overlap;
        for (product, (_, scaling)) in products.iter().zip(&statement.products) {
            let so_far = Term {
                array: None,
                scaling: Scaling::default(),
            };
            let update = Update {
                scaling: scaling.clone(),
                addend: addend.replace(so_far),
                may_overlap: std::mem::take(&mut may_overlap),
                is_operand: statement.is_operand,
                ..product.assigned_to(&result)
            };
            kernels.push(compute(code, &update, placement));
        }
        if let Some(slot) = slot {
            slot.end(code);
        }
    };
    match (&statement.addend, &statement.target) {
        // An allocatable that is added to has the right shape already.
        (Some((Addend::Target(target), _)), _) => {
            let result = Array::of(code, target);
            fill(code, result);
        }
        (_, target) if target.entity.storage == Storage::Allocatable => {
            let extents = products[0].result_extents(code);
            reallocate(code, &target.entity, &extents, fill);
        }
        (_, target) => {
            let result = Array::of(code, target);
            fill(code, result);
        }
    }
    for product in products.iter().rev() {
        product.end(code);
    }
    kernels
}

/// `None` for the result itself. A scalar is put in a `slot`.
fn addend_array<'a>(
    code: &mut Builder,
    addend: &Addend<'a>,
    result: &Array<'a>,
    slot: &mut Option<Slot>,
) -> Option<Array<'a>> {
    Some(match addend {
        Addend::Target(_) => return None,
        Addend::Array(array) => Array::of(code, array),
        Addend::Scalar(value) => {
            let slot = slot.insert(Slot::holding(code, value, result.ty.element));
            result.filled_from(code, &slot.address, &slot.ty)
        }
        Addend::Spread {
            vector,
            dimension,
            copies,
        } => Array::of(code, vector).spread(code, *dimension, copies),
    })
}

/// Computes into a temporary, which takes over the name of the product's value. Unless we `can_release`
/// it, it is flang's to free.
pub fn evaluate<'a>(
    code: &mut Builder<'_, 'a>,
    site: &Site<'a>,
    can_release: bool,
    placement: Placement,
) -> (Temporary<'a>, Option<KernelRange>) {
    let product = Product::begin(code, site);
    let (ty, extents) = (&site.result.array, product.result_extents(code));
    let temporary = match can_release {
        true => Temporary::new(code, ty, site.element, &extents),
        false => Temporary::for_flang(code, ty, &extents),
    };
    let kernel = compute(code, &product.assigned_to(&temporary.array), placement);
    temporary.become_value(code, &site.result);
    product.end(code);
    (temporary, kernel)
}
