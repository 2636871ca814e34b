//! Updates in separate passes, for routes that compute only sums, or no conjugates.

use super::route::Decision;
use crate::backend::native::on_stack;
use crate::copy::{conjugate, copy, dense_like};
use crate::host::pool;
use crate::host::scratch::Scratch;
use crate::update::Update;
use crate::view::{Matrix, Product, chunks};

/// Small results are summed here, and all others if there is no working memory.
const STACK_BUFFER_BYTES: usize = 4 << 10;
/// Bytes of a result that one thread finishes at a time: about 50 µs from memory.
const FINISHED_AT_A_TIME: usize = 256 << 10;

/// Has `multiply` compute the sums, a block at a time if the old `c` counts, and finishes each block.
pub fn in_blocks(
    update: &Update,
    threads: usize,
    mut multiply: impl FnMut(&Update) -> Decision,
) -> Decision {
    let c = update.product.c;
    if !update.reads_result() {
        return with_sums_in(c, update, threads, multiply);
    }
    let mut decision = None;
    let mut work = |memory: *mut u8, bytes: usize| {
        // As near to square as the result allows, since each block reads its operands anew.
        let elements = bytes / c.kind.size();
        let height = c.rows.min(elements.isqrt().max(elements / c.cols));
        let even = |len: usize, most: usize| chunks(len, len.div_ceil(len.div_ceil(most)));
        for cols in even(c.cols, elements / height) {
            for rows in even(c.rows, height) {
                // SAFETY: the block fits the memory.
                let sums = unsafe { Matrix::dense(memory, c.kind, rows.len(), cols.len()) };
                let block = update.block(rows, cols.clone());
                decision = Some(with_sums_in(sums, &block, threads, &mut multiply));
            }
        }
    };
    let is_large = c.bytes().is_none_or(|bytes| bytes > STACK_BUFFER_BYTES);
    match is_large.then(Scratch::take).flatten() {
        Some(scratch) => work(scratch.as_ptr(), Scratch::BYTES),
        None => on_stack::<STACK_BUFFER_BYTES>(|memory| work(memory, STACK_BUFFER_BYTES)),
    }
    decision.expect("the result is not empty")
}

/// Has `multiply` compute all the sums at once. `None`, with nothing done, if there is no memory for them.
pub fn whole(
    update: &Update,
    threads: usize,
    multiply: impl FnOnce(&Update) -> Decision,
) -> Option<Decision> {
    let c = &update.product.c;
    let (_memory, sums) = match update.reads_result() {
        true => dense_like(c).map(|(memory, sums)| (Some(memory), sums))?,
        false => (None, *c),
    };
    Some(with_sums_in(sums, update, threads, multiply))
}

fn with_sums_in(
    sums: Matrix,
    update: &Update,
    threads: usize,
    multiply: impl FnOnce(&Update) -> Decision,
) -> Decision {
    let decision = multiply(&update.sums_into(sums));
    let (rows, cols) = (sums.rows, sums.cols);
    let width = FINISHED_AT_A_TIME.div_ceil(rows * sums.kind.size());
    pool::run(threads, cols.div_ceil(width), &|index| {
        let cols = index * width..cols.min((index + 1) * width);
        update
            .block(0..rows, cols.clone())
            .finish(&sums.block(0..rows, cols));
    });
    decision
}

/// Gives `multiply` the product with a copy in place of each conjugated operand. `None`, with nothing
/// done, if there is no memory for them.
pub fn with_conjugated_copies<T>(
    update: &Update,
    multiply: impl FnOnce(&Product) -> T,
) -> Option<T> {
    let mut product = update.product;
    let mut copies = [None, None];
    for (side, operand) in [&mut product.a, &mut product.b].into_iter().enumerate() {
        if update.conjugates[side] {
            let (memory, conjugated) = dense_like(operand)?;
            copy(operand, &conjugated);
            conjugate(&conjugated);
            (*operand, copies[side]) = (conjugated, Some(memory));
        }
    }
    Some(multiply(&product))
}
