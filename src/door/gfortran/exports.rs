//! The exported names. A panic cannot leave them: `extern "C"` turns it into an abort.

use super::call::Call;
use super::descriptor::Descriptor;
use crate::dispatch::Shortcuts;
use crate::element::Kind;

/// What the numeric names jump to. `kind` is an index into [`Kind::ALL`].
unsafe extern "C" fn numeric(
    result: *mut Descriptor,
    a: *mut Descriptor,
    b: *mut Descriptor,
    return_address: usize,
    kind: usize,
) {
    // SAFETY: the compiler passes valid descriptors, of the kind in the name.
    unsafe {
        let call = Call::new([result, a, b], Kind::ALL[kind], return_address);
        if let Some(shortcuts) = Shortcuts::of_process()
            && call.try_shortcut(shortcuts).is_some()
        {
            return;
        }
        numeric_in_general(result, a, b, return_address, kind);
    }
}

/// Takes its arguments in registers, so that the shortcut need not store them.
#[inline(never)]
unsafe extern "C" fn numeric_in_general(
    result: *mut Descriptor,
    a: *mut Descriptor,
    b: *mut Descriptor,
    return_address: usize,
    kind: usize,
) {
    // SAFETY: the caller's promise.
    unsafe { Call::new([result, a, b], Kind::ALL[kind], return_address) }.run_numeric();
}

/// What the logical names jump to.
unsafe extern "C" fn logical(
    result: *mut Descriptor,
    a: *mut Descriptor,
    b: *mut Descriptor,
    return_address: usize,
    kind: usize,
) {
    // SAFETY: the compiler passes valid descriptors, and a result of the kind in the name.
    unsafe { Call::new([result, a, b], Kind::ALL[kind], return_address) }.run_logical();
}

/// Sets the fourth and fifth arguments, which Rust has no other way to get, and jumps. gfortran uses
/// their registers to offer an external BLAS, or leaves garbage in them.
#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "mov rcx, qword ptr [rsp]\nmov r8d, {kind}\njmp {entry}"
    };
}
#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "mov x3, x30\nmov x4, {kind}\nb {entry}"
    };
}

/// libgfortran's name is weak, so that a link which has already taken it from `libgfortran.a` still works.
/// The second name is for the entry points that `fmatmul-gfortran` inlines, which hide the first.
macro_rules! export {
    ($entry:ident: $($suffix:ident = $kind:ident),*) => {$(
        std::arch::global_asm!(
            concat!(".pushsection .text._gfortran_matmul_", stringify!($suffix), ",\"ax\",%progbits"),
            ".p2align 4",
            export!(".weak", "_gfortran_matmul_", $suffix),
            export!(".globl", "fmatmul_gfortran_matmul_", $suffix),
            jump!(),
            ".popsection",
            kind = const Kind::$kind as usize,
            entry = sym $entry,
        );
    )*};
    ($binding:literal, $prefix:literal, $suffix:ident) => {
        concat!(
            $binding, " ", $prefix, stringify!($suffix), "\n",
            ".type ", $prefix, stringify!($suffix), ",%function\n",
            $prefix, stringify!($suffix), ":"
        )
    };
}

// Unsigned products, from gfortran 15 on, use the integers' names.
export!(numeric: i1 = Integer1, i2 = Integer2, i4 = Integer4, i8 = Integer8, i16 = Integer16);
export!(numeric: r4 = Real4, r8 = Real8, r10 = Real10, r16 = Real16);
export!(numeric: c4 = Complex4, c8 = Complex8, c10 = Complex10, c16 = Complex16);
// No other compiler has a logical(16), so an integer stands for its storage.
export!(logical: l4 = Logical4, l8 = Logical8, l16 = Integer16);
