//! Procedures that have a MATMUL inside a FORALL, a WHERE or an assignment to a vector subscript.
//!
//! flang takes a call to read all memory, so with one in a FORALL it would save every right-hand side
//! on the heap before assigning any. Such a procedure is turned into loops first, by flang's own pass,
//! while the pass can still see what MATMUL reads. The loops also show how long each temporary lives.

use super::read::{is_in_ordered_assignment, may_hold_matmul};
use crate::ir::{Body, Result, top_level_items};
use std::collections::HashMap;

fn needs_loops(item: &[&str]) -> bool {
    let search = |body: Body| {
        let mut products = (0..body.ops.len()).filter(|&id| body.ops[id].name == "hlfir.matmul");
        products.any(|id| is_in_ordered_assignment(&body, id))
    };
    may_hold_matmul(item) && Body::parse(item).is_ok_and(search)
}

fn procedure_name<'a>(item: &[&'a str]) -> Option<&'a str> {
    let body = Body::parse(&item[..1]).ok()?;
    let op = body.ops.first().filter(|op| op.name == "func.func")?;
    op.attribute("sym_name")
}

/// Takes those procedures, and any new declarations, from the module that `lower_all` gives.
/// `None` if there are none, or if it gives nothing.
pub fn lower_early(
    module: &str,
    lower_all: impl FnOnce() -> Option<String>,
) -> Result<Option<String>> {
    let lines: Vec<_> = module.lines().collect();
    let items = top_level_items(&lines)?;
    let (wanted, others): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| needs_loops(item));
    let Some(lowered) = (!wanted.is_empty()).then(lower_all).flatten() else {
        return Ok(None);
    };
    let named = |item| Some((procedure_name(item)?, item));
    let untouched: HashMap<_, _> = others.into_iter().filter_map(named).collect();
    let lowered: Vec<_> = lowered.lines().collect();
    let merged = top_level_items(&lowered)?.into_iter().flat_map(|item| {
        let original = procedure_name(item).and_then(|name| untouched.get(name));
        original.copied().unwrap_or(item)
    });
    Ok(Some(merged.flat_map(|line| [*line, "\n"]).collect()))
}
