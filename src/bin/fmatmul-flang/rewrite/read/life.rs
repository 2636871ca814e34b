//! How long a product's value lives.

use crate::ir::{Body, OpId};

/// flang reorders what these hold when it turns them into loops.
const ORDERED_ASSIGNMENTS: [&str; 3] = ["hlfir.forall", "hlfir.where", "hlfir.region_assign"];

pub fn is_in_ordered_assignment(body: &Body, id: OpId) -> bool {
    let mut ancestors = body.ancestors(id);
    ancestors.any(|op| ORDERED_ASSIGNMENTS.contains(&op.name))
}

/// The operations after which the memory of the value is free, one on each path. `None` if only
/// flang can tell.
pub fn ends_of_life(body: &Body, id: OpId) -> Option<Vec<OpId>> {
    let users_named = |id, name: &'static str| {
        let users = body.users(id).iter().copied();
        users.filter(move |&user| body.ops[user].name == name)
    };
    let destroys: Vec<_> = users_named(id, "hlfir.destroy").collect();
    let (first, last) = (*destroys.first()?, *destroys.last()?);
    // An association takes over the memory.
    for association in users_named(id, "hlfir.associate") {
        let ends: Vec<_> = users_named(association, "hlfir.end_associate").collect();
        (*ends.first()? < first && *ends.last()? < last).then_some(())?;
    }
    let passes_on = |&user: &OpId| {
        let name = body.ops[user].name;
        !name.starts_with("hlfir.") || name.starts_with("hlfir.yield") || name == "hlfir.no_reassoc"
    };
    let is_unknown = body.users(id).iter().any(passes_on) || is_in_ordered_assignment(body, id);
    (!is_unknown).then_some(destroys)
}
