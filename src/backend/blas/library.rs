//! One open BLAS: its routines, the size of its integers, and its known faults.

use super::controls::Controls;
use super::layout::{Op, Routine};
use super::maker::Maker;
use super::mkl;
use super::symbols::Symbols;
use crate::element::Kind;
use crate::update::{Scale, Symmetry};
use std::ffi::{c_char, c_int, c_void};
use std::ptr;

/// Integers go as 64 bits. On a little-endian CPU, a 32-bit BLAS reads the right half.
type Int<'a> = &'a i64;
type In = *const u8;
type Out = *mut u8;
type Flag<'a> = &'a u8;
/// The last arguments are Fortran's hidden string lengths.
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(Flag, Flag, Int, Int, Int, In, In, Int, In, Int, In, Out, Int, usize, usize);
type Gemv = unsafe extern "C" fn(Flag, Int, Int, In, In, Int, In, Int, In, Out, Int, usize);
/// SYRK and HERK.
type RankK = unsafe extern "C" fn(Flag, Flag, Int, Int, In, In, Int, In, Out, Int, usize, usize);
type Isamax = unsafe extern "C" fn(Int, *const f32, Int) -> c_int;

/// Those of one type.
struct Routines {
    gemm: Gemm,
    gemv: Gemv,
    syrk: Option<RankK>,
    herk: Option<RankK>,
}

pub struct Library {
    pub description: String,
    pub maker: Maker,
    pub controls: Controls,
    pub largest_integer: usize,
    /// For S, D, C and Z.
    routines: Vec<Routines>,
}

pub struct Factors {
    pub alpha: Scale,
    /// `None` ignores what the result held.
    pub beta: Option<Scale>,
}

impl Library {
    /// Examines a library. The error says why it cannot serve.
    ///
    /// # Safety
    /// The library must stay loaded while the result is in use.
    pub unsafe fn probe(symbols: Symbols, maker: Maker, name: &str) -> Result<Self, String> {
        if let Some(file) = mkl::missing_part(symbols) {
            return Err(format!("this MKL lacks {file}"));
        }
        let suffix = match maker {
            Maker::Trampoline => forwarded_suffix(symbols).ok_or("no BLAS is behind it")?,
            _ => "",
        };
        // SAFETY: these are the types that the BLAS standard gives these names.
        let (routines, isamax) = unsafe {
            let of_type = |letter: &char| {
                let name = |routine| format!("{letter}{routine}_{suffix}");
                Some(Routines {
                    gemm: symbols.function(&name("gemm"))?,
                    gemv: symbols.function(&name("gemv"))?,
                    syrk: symbols.function(&name("syrk")),
                    herk: symbols.function(&name("herk")),
                })
            };
            let routines: Option<Vec<_>> = ['s', 'd', 'c', 'z'].iter().map(of_type).collect();
            routines
                .zip(symbols.function::<Isamax>(&format!("isamax_{suffix}")))
                .ok_or("it is no BLAS: it lacks GEMM, GEMV or ISAMAX")?
        };
        // Names prove nothing. This length is 3 in 32 bits, and negative in 64.
        let length = 0xffff_ffff_0000_0003_u64 as i64;
        // SAFETY: either reading of the length stays within three elements.
        let (model, largest_integer) =
            match unsafe { isamax(&length, [1.0, 2.0, 1.0].as_ptr(), &1) } {
                2 => ("LP64", i32::MAX as usize),
                0 => ("ILP64", i64::MAX as usize),
                _ => return Err("its ISAMAX gives a wrong answer".into()),
            };
        // SAFETY: the caller's promise.
        let controls = unsafe { Controls::of(maker, symbols) };
        Ok(Self {
            description: format!("{name} ({}, {model})", controls.title),
            maker,
            controls,
            largest_integer,
            routines,
        })
    }

    /// Whether the call might read past an array, through a known fault of this version.
    pub fn reads_out_of_bounds(&self, kind: Kind, routine: &Routine) -> bool {
        // Anything may be behind a library that forwards.
        let may_be = |maker, is_faulty| self.maker.forwards() || (self.maker == maker && is_faulty);
        let version = self.controls.version;
        match *routine {
            // In the kernels for unpacked operands, which it uses while some extent is small.
            Routine::Gemm { m, n, k, .. } => {
                may_be(Maker::Blis, version[0] < 2) && kind == Kind::Real4 && m.min(n).min(k) <= 512
            }
            // Built with GCC 12, in the code for two last rows, which any thread's share may have.
            Routine::Gemv { rows, cols, a, .. } => {
                may_be(Maker::OpenBlas, matches!(version, [0, 3, 20..=29]))
                    && kind.is_complex()
                    && a.op == Op::Plain
                    && (rows % 4 == 2 || (rows * cols >= 1024 && self.controls.threads() > 1))
            }
        }
    }

    /// Of a result with a symmetry, only the lower triangle is sure to be written.
    ///
    /// # Safety
    /// The routine must describe valid arrays of `kind`, within `largest_integer`.
    pub unsafe fn call(&self, kind: Kind, routine: &Routine, factors: Factors) {
        // HERK takes real factors, which is how complex ones begin.
        let aligned = |scale: Scale| u128::from_le_bytes(scale.bytes(kind));
        let factors = [aligned(factors.alpha), factors.beta.map_or(0, aligned)];
        let [alpha, beta]: [In; 2] = factors.each_ref().map(|bits| ptr::from_ref(bits).cast());
        let is_double = kind.part() == Kind::Real8;
        let routines = &self.routines[usize::from(is_double) + 2 * usize::from(kind.is_complex())];
        let rank_k = routine.symmetry().and_then(|symmetry| match symmetry {
            Symmetry::Symmetric => routines.syrk,
            Symmetry::Hermitian => routines.herk,
        });
        // SAFETY: the caller's promise.
        #[rustfmt::skip]
        unsafe {
            match (routine, rank_k) {
                (Routine::Gemm { n, k, a, c, .. }, Some(rank_k)) => rank_k(
                    &b'L', &(a.op as u8), n, k,
                    alpha, a.ptr, &a.leading,
                    beta, c.ptr, &c.leading, 1, 1,
                ),
                (Routine::Gemm { m, n, k, a, b, c, .. }, None) => (routines.gemm)(
                    &(a.op as u8), &(b.op as u8), m, n, k,
                    alpha, a.ptr, &a.leading, b.ptr, &b.leading,
                    beta, c.ptr, &c.leading, 1, 1,
                ),
                (Routine::Gemv { rows, cols, a, x, y }, _) => (routines.gemv)(
                    &(a.op as u8), rows, cols,
                    alpha, a.ptr, &a.leading, x.ptr, &x.increment,
                    beta, y.ptr, &y.increment, 1,
                ),
            }
        };
    }
}

/// libblastrampoline exports the names of both integer sizes. One with nothing behind it prints an
/// error when it is called, or crashes.
fn forwarded_suffix(symbols: Symbols) -> Option<&'static str> {
    type GetForward = unsafe extern "C" fn(*const c_char, i32, i32) -> *const c_void;
    type GetDefault = unsafe extern "C" fn() -> *const c_void;
    const PLAIN_CONVENTION: i32 = 0;
    // SAFETY: the types are those in its header.
    unsafe {
        let forward = symbols.function::<GetForward>("lbt_get_forward")?;
        let nothing = symbols.function::<GetDefault>("lbt_get_default_func")?();
        let forwards = |&(bits, _): &(i32, _)| {
            let target = forward(c"dgemm_".as_ptr(), bits, PLAIN_CONVENTION);
            !target.is_null() && target != nothing
        };
        Some([(32, ""), (64, "64_")].into_iter().find(forwards)?.1)
    }
}
