//! Takes the statements that have a MATMUL out of WORKSHARE, and gives them to one thread.
//!
//! flang runs a product on one thread anyway, and the loops around it on all. But it shares their
//! temporaries wrongly: each thread may read a stack array of its own that only one has written.

use super::edits::Edits;
use super::read::may_hold_matmul;
use crate::ir::{Body, OpId, Result, top_level_items};
use std::ops::Range;

/// The operations with which a statement does its work.
const STATEMENTS: [&str; 5] = [
    "hlfir.assign",
    "hlfir.forall",
    "hlfir.region_assign",
    "hlfir.where",
    "omp.",
];

/// The module, with each such WORKSHARE cut into SINGLE and WORKSHARE constructs.
pub fn split(module: &str) -> Result<String> {
    let lines: Vec<_> = module.lines().collect();
    let mut output = String::with_capacity(module.len());
    for item in top_level_items(&lines)? {
        let mut edits = Edits::new(item);
        if may_hold_matmul(item) && item.iter().any(|line| line.contains("\"omp.workshare\"")) {
            let body = Body::parse(item)?;
            for id in (0..body.ops.len()).filter(|&id| body.ops[id].name == "omp.workshare") {
                split_construct(&body, id, &mut edits)?;
            }
        }
        edits.write(&mut output);
    }
    Ok(output)
}

fn split_construct(body: &Body, id: OpId, edits: &mut Edits) -> Result<()> {
    let construct = &body.ops[id];
    let has_product = |ops: &Range<OpId>| {
        body.ops[ops.clone()]
            .iter()
            .any(|op| op.name == "hlfir.matmul")
    };
    if !has_product(&body.descendants(id)) {
        return Ok(());
    }
    let statements = statements(body, id);
    let parts: Vec<_> = statements
        .chunk_by(|a, b| has_product(a) == has_product(b))
        .collect();
    let location = construct.signature()?.location.0;
    edits.remove_line(construct.line);
    for (position, part) in parts.iter().enumerate() {
        let mut text = String::new();
        if position > 0 {
            text = format!(
                "\"omp.terminator\"() : () -> () loc({location})\n}}) : () -> () loc({location})\n"
            );
        }
        let name = if has_product(&part[0]) {
            "single"
        } else {
            "workshare"
        };
        let may_go_on = position + 1 == parts.len() && construct.attribute("nowait").is_some();
        let properties = if may_go_on { "<{nowait}> " } else { "" };
        text += &format!("\"omp.{name}\"() {properties}({{\n");
        let line = if position == 0 {
            construct.line
        } else {
            body.ops[part[0].start].line
        };
        edits.insert(line, &text);
    }
    Ok(())
}

/// The operations of each statement. Statements that cannot be told apart stay together.
fn statements(body: &Body, construct: OpId) -> Vec<Range<OpId>> {
    let all = body.descendants(construct);
    let children: Vec<_> = body.children(construct).collect();
    let block = |&id: &OpId| body.ops[id].block;
    let is_one_block = children.first().map(block) == children.last().map(block);
    let location = |id: OpId| body.ops[id].signature().ok().map(|s| s.location);

    let mut starts = vec![all.start];
    let (mut last_use, mut finished) = (0, None);
    // The last child is the terminator.
    for &id in children.iter().take(children.len().saturating_sub(1)) {
        if is_one_block
            && last_use < id
            && finished.is_some_and(|done| location(done) != location(id))
        {
            starts.push(id);
            finished = None;
        }
        last_use = body.users(id).iter().copied().fold(last_use, OpId::max);
        if STATEMENTS
            .iter()
            .any(|name| body.ops[id].name.starts_with(name))
        {
            finished = Some(id);
        }
    }
    let ends = starts[1..].iter().copied().chain([all.end]);
    starts
        .iter()
        .zip(ends)
        .map(|(&start, end)| start..end)
        .collect()
}
