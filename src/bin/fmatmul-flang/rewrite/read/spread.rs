//! Recognises `spread(vector, dimension, copies)`, which flang turns into a call of its runtime.

use super::source::source;
use crate::ir::{Body, Entity, OpId};
use crate::rewrite::model::Addend;

/// What the array that `id` makes repeats, and the call that copies it.
pub fn spread<'a>(body: &Body<'a>, id: OpId) -> Option<(Addend<'a>, OpId)> {
    let mut value = body.ops[id].result?;
    for step in ["hlfir.as_expr", "hlfir.declare", "fir.box_addr", "fir.load"] {
        value = body.made_by(value, step)?.operands.first()?;
    }
    let converted = body.users(body.definition(value)?).iter().copied();
    let converted = converted.filter(|&user| body.ops[user].name == "fir.convert");
    let [&call] = converted.flat_map(|id| body.users(id)).collect::<Vec<_>>()[..] else {
        return None;
    };
    let op = &body.ops[call];
    let (Some("@_FortranASpread"), &[_, vector, dimension, copies, _, _]) =
        (op.attribute("callee"), &op.operands[..])
    else {
        return None;
    };
    let dimension = body.made_by(dimension, "arith.constant")?.integer()?;
    let erased = body.made_by(vector, "fir.convert")?;
    let vector = Entity::parse(
        erased.operands.first()?,
        erased.signature().ok()?.operands[0],
    )?;
    let is_usable = matches!(dimension, 1 | 2)
        && vector.array.rank() == 1
        && !vector.is_volatile
        && is_users_variable(body, &vector.value)
        && op.signature().ok()?.operands[3] == "i64";
    let addend = Addend::Spread {
        vector: source(body, vector),
        dimension: usize::from(dimension == 2),
        copies,
    };
    is_usable.then_some((addend, call))
}

/// A temporary is released right after the call.
fn is_users_variable(body: &Body, value: &str) -> bool {
    let Some(op) = body.definition(value).map(|id| &body.ops[id]) else {
        return false;
    };
    match (op.name, op.operands.first()) {
        ("hlfir.declare", _) => op
            .attribute("uniq_name")
            .is_some_and(|n| n.starts_with("\"_Q")),
        ("hlfir.designate" | "fir.embox" | "fir.load" | "fir.box_addr", Some(whole)) => {
            is_users_variable(body, whole)
        }
        _ => false,
    }
}
