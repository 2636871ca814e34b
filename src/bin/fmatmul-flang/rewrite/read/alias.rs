//! Proves, by Fortran's rules, that two variables share no storage, or all of it. When it cannot, the
//! library compares addresses.

use super::order::is_addressing;
use crate::ir::{Body, Op};

/// A variable that owns its storage, or a dummy argument, which may be treated as if it did.
struct Owner<'a> {
    /// A global's symbol, or else the value that was declared.
    identity: &'a str,
    is_target: bool,
}

pub fn are_distinct(body: &Body, left: &str, right: &str) -> bool {
    match (owner(body, left), owner(body, right)) {
        // Two names for one TARGET can both be used, even as dummy arguments.
        (Some(a), Some(b)) => a.identity != b.identity && !(a.is_target && b.is_target),
        _ => false,
    }
}

/// Whether two values of one statement are worked out in the same way from the same things.
pub fn are_same(body: &Body, left: &str, right: &str) -> bool {
    let same_work = || {
        let [a, b] = [body.definition(left)?, body.definition(right)?].map(|id| &body.ops[id]);
        let types = |op: &Op| Some(op.signature().ok()?.results.join(", "));
        let mut operands = a.operands.iter().zip(&b.operands);
        Some(
            a.name == b.name
                && is_addressing(a)
                && left.split('#').nth(1) == right.split('#').nth(1)
                && a.attributes() == b.attributes()
                && types(a)? == types(b)?
                && a.operands.len() == b.operands.len()
                && operands.all(|(x, y)| are_same(body, x, y)),
        )
    };
    left == right || same_work() == Some(true)
}

/// `None` through a pointer, and for COMMON, EQUIVALENCE, host association and all else that is not plain.
fn owner<'a>(body: &Body<'a>, value: &str) -> Option<Owner<'a>> {
    let mut op = &body.ops[body.definition(value)?];
    loop {
        let source = *op.operands.first()?;
        let source_op = body.definition(source).map(|id| &body.ops[id]);
        match op.name {
            "hlfir.designate" | "fir.box_addr" | "fir.embox" => {}
            "fir.load" => {
                let loaded = *op.signature().ok()?.results.first()?;
                let owns = |prefix: &&str| loaded.starts_with(prefix);
                let allocatables = ["!fir.box<!fir.heap<", "!fir.class<!fir.heap<"];
                allocatables.iter().any(owns).then_some(())?;
            }
            "hlfir.declare" => {
                let is_dummy = op.signature().ok()?.operands.contains(&"!fir.dscope");
                let identity = match source_op {
                    _ if is_dummy => Some(source),
                    Some(local) if local.name == "fir.alloca" => Some(source),
                    Some(global) if global.name == "fir.address_of" => global.attribute("symbol"),
                    // An ASSOCIATE name, perhaps.
                    _ => None,
                };
                if let Some(identity) = identity {
                    let attributes = op.attribute("fortran_attrs").unwrap_or_default();
                    return Some(Owner {
                        identity,
                        is_target: attributes.contains("target"),
                    });
                }
            }
            _ => return None,
        }
        op = source_op?;
    }
}
