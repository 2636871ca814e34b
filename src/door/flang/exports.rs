//! The exported names. A panic cannot leave them: `extern "C"` turns it into an abort.

use super::call::{Call, Failure, Form, Terms};
use super::descriptor::Descriptor;
use super::fatal;
use crate::dispatch::Shortcuts;
use crate::host::temporary::Temporary;
use std::ffi::{c_char, c_int};
use std::ptr::{self, NonNull};

const ASSIGN_FLAGS: c_int = Form::TRANSPOSE_X | Form::TRANSPOSE_Y | Form::MAY_OVERLAP;
const UPDATE_FLAGS: c_int = ASSIGN_FLAGS
    | Form::CONJUGATE_X
    | Form::CONJUGATE_Y
    | Form::NEGATE_PRODUCT
    | Form::NEGATE_ADDEND;

/// For the wrapper: `result = matmul(x, y)`, into existing storage. See [`Form`] for `flags`.
#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_assign(
    result: *mut Descriptor,
    x: *mut Descriptor,
    y: *mut Descriptor,
    file: *const c_char,
    line: c_int,
    flags: c_int,
) {
    // SAFETY: the compiler passes valid descriptors.
    unsafe {
        if flags & !ASSIGN_FLAGS != 0 {
            refuse(result, x, y, file, line, Form(flags));
        }
        enter(result, x, y, file, line, Form(flags & ASSIGN_FLAGS))
    }
}

/// `result = ±alpha * matmul(op(x), op(y)) ± beta * addend`. See [`Terms`].
#[inline(never)]
unsafe extern "C" fn update(
    result: *mut Descriptor,
    x: *mut Descriptor,
    y: *mut Descriptor,
    addend: *mut Descriptor,
    alpha: *const u8,
    beta: *const u8,
    file: *const c_char,
    line: c_int,
    flags: c_int,
) {
    #[inline(never)]
    fn in_general(call: Call) {
        call.execute();
    }
    // SAFETY: the compiler passes valid descriptors and scalars.
    let call = unsafe {
        if flags & !UPDATE_FLAGS != 0 {
            refuse(result, x, y, file, line, Form(flags));
        }
        let terms = Terms {
            addend,
            alpha,
            beta,
        };
        Call::new([result, x, y], file, line, Form(flags & UPDATE_FLAGS)).with(terms)
    };
    if !took_shortcut(&call) {
        in_general(call);
    }
}

macro_rules! export_update {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            result: *mut Descriptor,
            x: *mut Descriptor,
            y: *mut Descriptor,
            addend: *mut Descriptor,
            alpha: *const u8,
            beta: *const u8,
            file: *const c_char,
            line: c_int,
            flags: c_int,
        ) {
            // SAFETY: the caller's promise.
            unsafe { update(result, x, y, addend, alpha, beta, file, line, flags) }
        }
    )*};
}

export_update!(
    /// For the wrapper.
    fmatmul_update,
    /// For shapes that the wrapper did not find to conform. That is an error, or an empty product with a
    /// negative extent, so this name adds no tiles to a program.
    fmatmul_mismatch
);

/// For the wrapper: memory for a statement's temporary, or null.
#[unsafe(no_mangle)]
extern "C" fn fmatmul_borrow(bytes: usize) -> *mut u8 {
    Temporary::new(bytes).map_or(ptr::null_mut(), Temporary::into_raw)
}

/// Takes back what [`fmatmul_borrow`] gave.
#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_return(memory: *mut u8) {
    // SAFETY: the compiler passes each block once.
    drop(NonNull::new(memory).map(|data| unsafe { Temporary::from_raw(data) }));
}

/// A flag that this library does not know could change the meaning of the call.
#[cold]
#[inline(never)]
unsafe extern "C" fn refuse(
    result: *mut Descriptor,
    x: *mut Descriptor,
    y: *mut Descriptor,
    file: *const c_char,
    line: c_int,
    form: Form,
) -> ! {
    // SAFETY: the caller's promise.
    fatal::stop(
        &unsafe { Call::new([result, x, y], file, line, form) },
        Failure::Flags,
    )
}

#[inline(always)]
fn took_shortcut(call: &Call) -> bool {
    match Shortcuts::of_process() {
        Some(shortcuts) => call.try_shortcut(shortcuts).is_some(),
        None => false,
    }
}

/// What every name of one of flang's four forms jumps to.
unsafe extern "C" fn runtime_entry<const FORM: c_int>(
    result: *mut Descriptor,
    x: *mut Descriptor,
    y: *mut Descriptor,
    file: *const c_char,
    line: c_int,
) {
    // SAFETY: the compiler passes valid descriptors.
    unsafe { enter(result, x, y, file, line, Form(FORM)) }
}

#[inline(always)]
unsafe fn enter(
    result: *mut Descriptor,
    x: *mut Descriptor,
    y: *mut Descriptor,
    file: *const c_char,
    line: c_int,
    form: Form,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if !took_shortcut(&Call::new([result, x, y], file, line, form)) {
            in_general(result, x, y, file, line, form);
        }
    }
}

/// Takes its arguments in registers, so that the shortcut need not store them.
#[inline(never)]
unsafe extern "C" fn in_general(
    result: *mut Descriptor,
    x: *mut Descriptor,
    y: *mut Descriptor,
    file: *const c_char,
    line: c_int,
    form: Form,
) {
    // SAFETY: the caller's promise.
    unsafe { Call::new([result, x, y], file, line, form) }.execute();
}

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {entry}"
    };
}
#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {entry}"
    };
}

/// Labels for every pair from two lists of type names.
macro_rules! labels {
    ($prefix:literal, $xs:expr, $ys:expr) => {
        concat!(
            ".irp x,",
            $xs,
            "\n.irp y,",
            $ys,
            "\n",
            labels!(concat!($prefix, "\\x\\y")),
            ".endr\n.endr\n",
        )
    };
    ($name:expr) => {
        concat!(
            ".globl ",
            $name,
            "\n.type ",
            $name,
            ",%function\n",
            $name,
            ":\n"
        )
    };
}

macro_rules! types {
    (integer) => { "Integer1,Integer2,Integer4,Integer8,Integer16" };
    (unsigned) => { "Unsigned1,Unsigned2,Unsigned4,Unsigned8,Unsigned16" };
    (floating) => { "Real4,Real8,Real10,Real16,Complex4,Complex8,Complex10,Complex16" };
    (logical) => { "Logical1,Logical2,Logical4,Logical8" };
    ($first:ident $($rest:ident)+) => { concat!(types!($first), ",", types!($($rest)+)) };
}

/// One missing name would pull in flang's own object and break the link, so each form gets the bare
/// name of flang 16 to 18 and a name for every pair of types. flang's choice of suffix can be wrong;
/// only the descriptors count.
macro_rules! export {
    ($($prefix:literal = $form:expr;)*) => {$(
        std::arch::global_asm!(
            concat!(".pushsection .text.", $prefix, ",\"ax\",%progbits\n.p2align 4"),
            labels!($prefix),
            labels!($prefix, types!(integer), types!(integer floating)),
            labels!($prefix, types!(unsigned), types!(unsigned floating)),
            labels!($prefix, types!(floating), types!(integer unsigned floating)),
            labels!($prefix, types!(logical), types!(logical)),
            jump!(),
            ".popsection",
            entry = sym runtime_entry::<{ $form }>,
        );
    )*};
}

export! {
    "_FortranAMatmul" = Form::ALLOCATE;
    "_FortranAMatmulDirect" = 0;
    "_FortranAMatmulTranspose" = Form::ALLOCATE | Form::TRANSPOSE_X;
    "_FortranAMatmulTransposeDirect" = Form::TRANSPOSE_X;
}
