//! What doors share about a result: allocating it, and keeping it off its operands.

use crate::copy::{copy, dense_like};
use crate::dispatch::Request;
use crate::element::Kind;
use crate::host::pages::advise_if_fresh;
use crate::view::Matrix;

/// A dense matrix from `malloc`, for the program to `free`. An empty one has an address too.
#[inline(always)]
pub fn allocate(kind: Kind, rows: usize, cols: usize) -> Option<Matrix> {
    let bytes = rows
        .checked_mul(cols)?
        .checked_mul(kind.size())
        .filter(|&bytes| bytes <= isize::MAX as usize)?;
    // SAFETY: `malloc` has no preconditions.
    let data = unsafe { libc::malloc(bytes.max(1)) }.cast::<u8>();
    if data.is_null() {
        return None;
    }
    advise_if_fresh(data, bytes);
    // SAFETY: the block holds every element, and is ours.
    Some(unsafe { Matrix::dense(data, kind, rows, cols) })
}

/// Hands `execute` a request whose result overlaps nothing that it reads, through a temporary if need
/// be. `None`, with nothing done, if there is no memory for that.
pub fn without_overlap<T>(request: &Request, execute: impl FnOnce(&Request) -> T) -> Option<T> {
    if !request.update.may_overlap() {
        return Some(execute(request));
    }
    let result = request.update.product.c;
    let (_memory, temporary) = dense_like(&result)?;
    let mut apart = *request;
    apart.update.product.c = temporary;
    let outcome = execute(&apart);
    copy(&temporary, &result);
    Some(outcome)
}
