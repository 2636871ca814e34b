//! The exported names. A panic cannot leave them: `extern "C"` turns it into an abort.
//!
//! Each way is a function with the same six arguments, which jumps to the next if it cannot take the call.
//! So the shortest has no stack frame, and ends in a jump to its tile.

// Every function passes on the promise of `TypedCall::new`, which the compiled program makes.
#![allow(unsafe_op_in_unsafe_fn)]

use super::call::TypedCall;
use super::record::Flags;
use crate::dispatch::Shortcuts;
use crate::element::Kind;
use std::ffi::{c_char, c_int};

/// Defines a way: `$body` with the call, and with `$next` for passing it to another way.
macro_rules! way {
    ($(#[$attribute:meta])* $name:ident[$($generic:tt)*]($kind:expr), |$call:ident, $next:pat_param| $body:expr) => {
        $(#[$attribute])*
        #[inline(never)]
        unsafe extern "C" fn $name<$($generic)*>(
            c: *mut u8,
            a: *mut u8,
            b: *mut u8,
            record: *const u8,
            file: *const c_char,
            line: c_int,
        ) {
            let $call = TypedCall::new($kind, [c, a, b], record, file, line);
            let $next = |way: Way| way(c, a, b, record, file, line);
            $body
        }
    };
}

type Way = unsafe extern "C" fn(*mut u8, *mut u8, *mut u8, *const u8, *const c_char, c_int);

macro_rules! export {
    ($($name:ident = $kind:ident),*) => {$(
        way!(#[unsafe(no_mangle)] $name[](Kind::$kind), |call, next| {
            const KIND: usize = Kind::$kind as usize;
            let shortcuts = Shortcuts::of_process();
            if !call.flags().are_bare() {
                next(held_update::<KIND>);
            } else if call.flags().has(Flags::MAY_OVERLAP) {
                next(held_in_place::<KIND>);
            } else if shortcuts.and_then(|all| call.try_held(all, true)).is_none() {
                next(after_held::<KIND, true>(&call));
            }
        });
    )*};
}

export!(
    fmatmul_assign_real4 = Real4,
    fmatmul_assign_real8 = Real8,
    fmatmul_assign_complex4 = Complex4,
    fmatmul_assign_complex8 = Complex8
);

way!(held_in_place[const KIND: usize](Kind::ALL[KIND]), |call, next| {
    if Shortcuts::of_process().and_then(|all| call.try_held(all, true)).is_none() {
        next(small::<KIND, true>);
    }
});

way!(held_update[const KIND: usize](Kind::ALL[KIND]), |call, next| {
    if Shortcuts::of_process().and_then(|all| call.try_held(all, false)).is_none() {
        next(after_held::<KIND, false>(&call));
    }
});

#[inline(always)]
fn after_held<const KIND: usize, const IS_BARE: bool>(call: &TypedCall) -> Way {
    match call.has_one_column() {
        true => vector::<KIND, IS_BARE>,
        false => dense::<KIND, IS_BARE>,
    }
}

way!(vector[const KIND: usize, const IS_BARE: bool](Kind::ALL[KIND]), |call, next| {
    if Shortcuts::of_process().and_then(|all| call.try_vector(all, IS_BARE)).is_none() {
        next(small::<KIND, IS_BARE>);
    }
});

way!(dense[const KIND: usize, const IS_BARE: bool](Kind::ALL[KIND]), |call, next| {
    if Shortcuts::of_process().and_then(|all| call.try_dense(all, IS_BARE)).is_none() {
        next(match call.has_one_row() {
            true => row::<KIND, IS_BARE>,
            false => transposed::<KIND, IS_BARE>,
        });
    }
});

way!(transposed[const KIND: usize, const IS_BARE: bool](Kind::ALL[KIND]), |call, next| {
    if Shortcuts::of_process().and_then(|all| call.try_transposed(all, IS_BARE)).is_none() {
        next(small::<KIND, IS_BARE>);
    }
});

way!(row[const KIND: usize, const IS_BARE: bool](Kind::ALL[KIND]), |call, next| {
    if Shortcuts::of_process().and_then(|all| call.try_row(all, IS_BARE)).is_none() {
        next(small::<KIND, IS_BARE>);
    }
});

way!(small[const KIND: usize, const IS_BARE: bool](Kind::ALL[KIND]), |call, next| {
    if Shortcuts::of_process().and_then(|all| call.try_shortcut(all, IS_BARE)).is_none() {
        next(general::<KIND>);
    }
});

way!(general[const KIND: usize](Kind::ALL[KIND]), |call, _| call.execute());
