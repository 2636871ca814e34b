//! Which operations a product can wait for, and which can be dropped with it.

use crate::ir::{Body, Op, OpId};

/// What flang uses to work out a designator, besides integer arithmetic.
const ADDRESSING_OPS: [&str; 13] = [
    "fir.address_of",
    "fir.box_addr",
    "fir.box_dims",
    "fir.convert",
    "fir.coordinate_of",
    "fir.embox",
    "fir.load",
    "fir.rebox",
    "fir.shape",
    "fir.shape_shift",
    "fir.shift",
    "hlfir.designate",
    "hlfir.no_reassoc",
];

/// The rest of an expression's work. None writes to a variable.
const EVALUATING_OPS: [&str; 28] = [
    "fir.addc",
    "fir.divc",
    "fir.extract_value",
    "fir.insert_value",
    "fir.mulc",
    "fir.negc",
    "fir.subc",
    "fir.undefined",
    "fir.volatile_cast",
    "fir.zero_bits",
    "hlfir.apply",
    "hlfir.as_expr",
    "hlfir.associate",
    "hlfir.count",
    "hlfir.declare",
    "hlfir.destroy",
    "hlfir.dot_product",
    "hlfir.elemental",
    "hlfir.end_associate",
    "hlfir.matmul",
    "hlfir.maxval",
    "hlfir.minval",
    "hlfir.product",
    "hlfir.reshape",
    "hlfir.shape_of",
    "hlfir.sum",
    "hlfir.transpose",
    "hlfir.yield_element",
];

pub fn is_addressing(op: &Op) -> bool {
    op.name.starts_with("arith.") || ADDRESSING_OPS.contains(&op.name)
}

/// Whether no variable can change between these two operations.
pub fn only_reads_between(body: &Body, first: OpId, last: OpId) -> bool {
    let only_reads = |op: &Op| match (op.name, &op.operands[..]) {
        ("fir.call", _) => is_pure_call(op),
        // A variable would have a declaration in between.
        ("fir.store", [_, address]) => body.made_by(address, "fir.alloca").is_some(),
        (name, _) => {
            is_addressing(op)
                || EVALUATING_OPS.contains(&name)
                || name.starts_with("math.")
                || name.starts_with("complex.")
        }
    };
    body.ops[first + 1..last].iter().all(only_reads)
}

/// A PURE procedure, or what an intrinsic function becomes.
fn is_pure_call(op: &Op) -> bool {
    if let Some(attributes) = op.attribute("procedure_attrs") {
        return attributes
            .split(['<', '>', ',', ' '])
            .any(|word| word == "pure");
    }
    let is_intrinsic = |callee: &str| !callee.starts_with("@_Q") && !callee.contains("stack");
    op.attribute("is_bind_c").is_none() && op.attribute("callee").is_some_and(is_intrinsic)
}

pub fn is_released_before(body: &Body, value: &str, point: OpId) -> bool {
    let users = body.definition(value).map_or(&[][..], |id| body.users(id));
    let releases = |name| matches!(name, "hlfir.destroy" | "hlfir.end_associate");
    let mut earlier = users.iter().take_while(|&&user| user < point);
    earlier.any(|&user| releases(body.ops[user].name))
}

/// `ops`, with the operations that take their shapes and destroy them. `None` if anything but
/// `reader` needs one of the values, or if one is made in another block.
pub fn removable(body: &Body, ops: &[OpId], reader: OpId) -> Option<Vec<OpId>> {
    let mut all = ops.to_vec();
    for &id in ops {
        let is_bookkeeping =
            |user: &&OpId| matches!(body.ops[**user].name, "hlfir.shape_of" | "hlfir.destroy");
        all.extend(body.users(id).iter().filter(is_bookkeeping));
    }
    let goes_too = |user: &OpId| {
        let holds = |&id: &OpId| id == *user || body.descendants(id).contains(user);
        *user == reader || all.iter().any(holds)
    };
    let is_closed = all.iter().flat_map(|&id| body.users(id)).all(goes_too);
    let is_beside = |&id: &OpId| body.ops[id].block == body.ops[reader].block;
    (is_closed && ops.iter().all(is_beside)).then_some(all)
}
