//! Guesses an array's strides from the way that it was declared and cut.
//!
//! Code that relies on a guess tests it at run time, and LLVM removes the tests that it can decide.

use crate::ir::{Body, Entity, Op, Storage};

/// In elements, for each dimension. An array of which nothing is known has dense columns, most likely.
pub fn likely_strides(body: &Body, entity: &Entity) -> Vec<Option<i64>> {
    let strides = strides(body, &entity.value, entity.ty);
    match strides.len() == entity.array.rank() && entity.storage != Storage::Expression {
        true => strides,
        false => dense(&extents(entity.ty)),
    }
}

fn strides(body: &Body, value: &str, ty: &str) -> Vec<Option<i64>> {
    let mut extents = extents(ty);
    if ty.starts_with("!fir.ref<") {
        return dense(&extents);
    }
    if let Some(cut) = body.made_by(value, "hlfir.designate") {
        return section(body, cut).unwrap_or(vec![None; extents.len()]);
    }
    let is_explicit = |op: &Op| {
        let types = op.signature().map(|signature| signature.results);
        types.is_ok_and(|types| types.last().is_some_and(|x| x.starts_with("!fir.ref<")))
    };
    if !body
        .made_by(value, "hlfir.declare")
        .is_some_and(is_explicit)
    {
        extents.fill(None);
    }
    dense(&extents)
}

fn section(body: &Body, cut: &Op) -> Option<Vec<Option<i64>>> {
    let parent = cut.signature().ok()?.operands[0];
    let segments = list(cut.attribute("operandSegmentSizes")?);
    let whole = match cut.attribute("component") {
        None => strides(body, cut.operands[0], parent),
        // A component of each element of an array.
        Some(_) if parent.split("!fir.type").next()?.contains("!fir.array") => return None,
        Some(_) => {
            let shape = cut
                .operands
                .get(1)
                .and_then(|x| body.made_by(x, "fir.shape"));
            let extents = shape?.operands.iter().map(|x| constant(body, x));
            dense(&extents.collect::<Vec<_>>())
        }
    };
    if cut.attribute("complex_part").is_some() {
        return None;
    }
    let mut subscripts = cut.operands[1 + segments.get(1)?.parse::<usize>().ok()?..].iter();
    let mut strides = Vec::new();
    for (is_triplet, stride) in list(cut.attribute("is_triplet")?).into_iter().zip(whole) {
        if is_triplet != "true" {
            subscripts.next();
            continue;
        }
        let step = constant(body, subscripts.nth(2)?);
        strides.push(stride.zip(step).and_then(|(a, b)| a.checked_mul(b)));
    }
    Some(strides)
}

fn dense(extents: &[Option<i64>]) -> Vec<Option<i64>> {
    let mut next = Some(1i64);
    let stride = |extent: &Option<i64>| {
        let further = next.zip(*extent).and_then(|(a, b)| a.checked_mul(b));
        std::mem::replace(&mut next, further)
    };
    extents.iter().map(stride).collect()
}

/// Those in a type of any rank.
fn extents(ty: &str) -> Vec<Option<i64>> {
    let starts = ["!fir.array<", "!hlfir.expr<"].map(|name| ty.split_once(name));
    let text = starts.into_iter().flatten().next().map_or("", |x| x.1);
    let extent = |word: &str| match word {
        "?" => Some(None),
        _ => word.parse().ok().map(Some),
    };
    text.split('x').map_while(extent).collect()
}

/// The items of `array<i1: true, false>`.
fn list(attribute: &str) -> Vec<&str> {
    let items = attribute.split_once(": ").map_or("", |x| x.1);
    items.trim_end_matches('>').split(", ").collect()
}

fn constant(body: &Body, value: &str) -> Option<i64> {
    let op = &body.ops[body.definition(value)?];
    match op.name {
        "fir.convert" => constant(body, op.operands.first()?),
        _ => op.integer(),
    }
}
