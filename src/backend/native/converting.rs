//! Products of several kinds and few columns that are too small for a plan.

use super::engine::Engine;
use super::stack::{STACK_BYTES, on_stack};
use super::{choice, in_place, small};
use crate::copy::copy;
use crate::update::Update;
use crate::view::{Matrix, Product};

/// For a product that [`small::takes`]. Returns false, with nothing done, if it needs a copy of `a` or `c`.
#[inline]
pub fn multiply(engine: Engine, update: &Update) -> bool {
    let product @ Product { c, a, b } = &update.product;
    let along = choice::in_place(engine, product);
    let is_uniform = engine.kinds == [a.kind; 3] && c.cols == 1;
    let converts_b = b.kind.signed() != engine.kinds[1];
    let has_room = b.rows * b.cols * engine.kinds[1].size() <= STACK_BYTES;
    if !(along.is_some() || is_uniform)
        || c.kind.signed() != engine.kinds[2]
        || (converts_b && !has_room)
    {
        return false;
    }
    let epilogue = &update.begin_on_tiles();
    // SAFETY: only `a` may have another kind, and then the tiles were chosen for it.
    let run = |product: &Product| unsafe {
        match along {
            Some(along) => in_place::multiply(engine, along, product, epilogue),
            None => small::multiply(engine, product, epilogue),
        }
    };
    match converts_b || (has_room && along.is_some_and(|x| x.wants_dense_b(engine, product))) {
        false => run(product),
        true => on_stack::<STACK_BYTES>(|memory| {
            // SAFETY: it fits.
            let converted = unsafe { Matrix::dense(memory, engine.kinds[1], b.rows, b.cols) };
            copy(b, &converted);
            run(&Product {
                b: converted,
                ..*product
            });
        }),
    }
    true
}
