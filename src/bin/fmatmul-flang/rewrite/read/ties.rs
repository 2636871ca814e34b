//! The arrays that must have a product's shape, because they meet it element by element.

use super::elemental::{Elemental, consumer};
use super::order::only_reads_between;
use crate::ir::{Body, Entity, OpId, Storage};

pub struct Tie<'a> {
    pub array: Entity<'a>,
    pub is_transposed: bool,
    /// The operation that first reads or writes the array.
    pub user: OpId,
    pub is_result: bool,
    /// An operation that must stay next to the user, or flang would give its value a temporary.
    pub neighbour: Option<OpId>,
}

pub fn ties<'a>(body: &Body<'a>, product: OpId) -> Vec<Tie<'a>> {
    let mut ties = Vec::new();
    let (mut id, mut is_transposed) = (product, false);
    while let Some(user) = consumer(body, id) {
        let op = &body.ops[user];
        let tie = |(entity, is_transposed)| Tie {
            array: entity,
            is_transposed,
            user,
            is_result: false,
            neighbour: None,
        };
        if let Some(elemental) = Elemental::new(body, user) {
            let others = elemental.arrays();
            let others = others.filter(|array| body.definition(&array.value) != Some(id));
            ties.extend(others.flat_map(|x| leaves(body, x, is_transposed)).map(tie));
        } else if op.name == "hlfir.transpose" {
            is_transposed = !is_transposed;
        } else {
            let can_move = body.ops[id].block == op.block
                && only_reads_between(body, id, user)
                && body.users(id).iter().all(|&other| other >= user);
            ties.extend(assigned(body, user).map(|target| Tie {
                is_result: true,
                neighbour: can_move.then_some(id),
                ..tie((target, is_transposed))
            }));
            break;
        }
        id = user;
    }
    ties
}

/// A left-hand side that does not take on the shape of the right.
fn assigned<'a>(body: &Body<'a>, id: OpId) -> Option<Entity<'a>> {
    let op = Some(&body.ops[id]).filter(|op| op.name == "hlfir.assign")?;
    let target = Entity::parse(op.operands.get(1)?, op.signature().ok()?.operands[1])?;
    (target.storage != Storage::Allocatable).then_some(target)
}

/// The arrays in memory behind an expression. To ask any other for its shape would put it there too.
fn leaves<'a>(body: &Body<'a>, array: Entity<'a>, is_transposed: bool) -> Vec<(Entity<'a>, bool)> {
    let definition = body.definition(&array.value);
    let Some(id) = definition.filter(|_| array.storage == Storage::Expression) else {
        return vec![(array, is_transposed)];
    };
    let op = &body.ops[id];
    if let Some(elemental) = Elemental::new(body, id) {
        let arrays = elemental.arrays();
        return arrays
            .flat_map(|x| leaves(body, x, is_transposed))
            .collect();
    }
    let operand = || Entity::parse(op.operands.first()?, op.signature().ok()?.operands[0]);
    match op.name {
        "hlfir.transpose" => operand().map_or(Vec::new(), |x| leaves(body, x, !is_transposed)),
        "hlfir.matmul" | "hlfir.as_expr" => vec![(array, is_transposed)],
        _ if array.array.size().is_some() => vec![(array, is_transposed)],
        _ => Vec::new(),
    }
}
