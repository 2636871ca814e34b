//! The cheapest names of an array.

use super::strides::likely_strides;
use crate::ir::{Body, Entity};
use crate::rewrite::model::Source;

pub fn source<'a>(body: &Body<'a>, entity: Entity<'a>) -> Source<'a> {
    let declaration = || {
        let op = body.made_by(&entity.value, "hlfir.declare")?;
        let signature = op.signature().ok()?;
        let is_explicit = *signature.results.get(1)? == format!("!fir.ref<{}>", entity.array);
        let address = is_explicit.then_some(format!("{}#1", op.result?));
        let is_same_type = *signature.operands.first()? == entity.ty;
        Some((address, is_same_type.then_some(op.operands[0])))
    };
    let (address, callers_descriptor) = declaration().unwrap_or_default();
    Source {
        likely_strides: likely_strides(body, &entity),
        is_part: body.made_by(&entity.value, "hlfir.designate").is_some(),
        entity,
        address,
        callers_descriptor,
    }
}
