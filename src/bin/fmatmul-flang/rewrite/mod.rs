//! Replaces `hlfir.matmul` operations, and the statements around them, with calls of the library.
//! All other lines pass through untouched.

mod batch;
mod edits;
mod emit;
mod explain;
mod kernel;
mod lower;
mod model;
pub mod ordered;
mod procedure;
mod read;
pub mod workshare;

pub use model::{Compiler, Vectors};

use crate::ir::{self, Body, Result};
use edits::Edits;
use emit::Symbols;
use procedure::Procedure;

pub struct Rewritten {
    pub module: String,
    /// What became of each product.
    pub notes: Vec<String>,
}

pub fn rewrite(module: &str, compiler: Compiler) -> Result<Rewritten> {
    let lines: Vec<_> = module.lines().collect();
    let items = ir::top_level_items(&lines)?;
    let mut symbols = Symbols::new(&items);
    let (mut module, mut notes) = (String::with_capacity(module.len()), Vec::new());
    for (position, item) in items.iter().enumerate() {
        let mut edits = Edits::new(item);
        if position + 1 == items.len() {
            module += &symbols.definitions();
        } else if read::may_hold_matmul(item) || batch::may_hold_batch(item) {
            let body = Body::parse(item)?;
            batch::rewrite(&body, compiler, &mut symbols, &mut edits);
            notes.extend(Procedure::rewrite(
                &body,
                compiler,
                &mut symbols,
                &mut edits,
            )?);
        }
        edits.write(&mut module);
    }
    Ok(Rewritten { module, notes })
}
