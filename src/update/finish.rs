//! The last pass of an update whose sums were collected apart: `c ← α·sums + β·d`.

use super::scale::Scale;
use super::scaling::Scaling;
use super::statement::Update;
use crate::copy::copy;
use crate::element::{Extended, Kind, Quad, converter};
use crate::tiles::TILES;
use crate::view::Matrix;
use fmatmul_kernels::simd::Isa;
use fmatmul_kernels::tile::Run;
use fmatmul_kernels::{Epilogue, Kernels};
use std::num::Wrapping;
use std::ops::{Add, Mul, Sub};

impl Update {
    /// Sets `c` from `sums`, which hold `op(a) · op(b)`. They may be `c` itself, unless the addend is.
    ///
    /// # Panics
    /// If `sums` does not have the result's shape and type.
    pub fn finish(&self, sums: &Matrix) {
        let c = &self.product.c;
        assert!((sums.rows, sums.cols, sums.kind.signed()) == (c.rows, c.cols, c.kind.signed()));
        if c.rows == 0 || c.cols == 0 || (self.is_unscaled() && sums.is_same_view(c)) {
            return;
        }
        if self.is_unscaled() {
            return copy(sums, c);
        }
        if c.prefers_rows() {
            return self.transposed().finish(&sums.transposed());
        }
        match c.kind.part().signed() {
            Kind::Real4 | Kind::Real8 => {
                let kernels = TILES.of(Isa::best()).uniform(c.kind);
                let addend = self.addend.map_or(*c, |addend| addend.matrix);
                let conjugates = [false; 2];
                let epilogue = Scaling {
                    conjugates,
                    ..self.scaling()
                }
                .epilogue([c.kind; 3]);
                let places = [sums, &addend, c];
                // SAFETY: all three have one shape, and the kernels' kind.
                unsafe { combine(kernels.expect("a BLAS type"), places, &epilogue) }
            }
            Kind::Real2 | Kind::Real3 => self.finish_in::<f32>(Kind::Real4, sums),
            Kind::Real10 => self.finish_in::<Extended>(Kind::Real10, sums),
            Kind::Real16 => self.finish_in::<Quad>(Kind::Real16, sums),
            kind @ Kind::Integer1 => self.finish_in::<Wrapping<i8>>(kind, sums),
            kind @ Kind::Integer2 => self.finish_in::<Wrapping<i16>>(kind, sums),
            kind @ Kind::Integer4 => self.finish_in::<Wrapping<i32>>(kind, sums),
            kind @ Kind::Integer8 => self.finish_in::<Wrapping<i64>>(kind, sums),
            kind @ Kind::Integer16 => self.finish_in::<Wrapping<i128>>(kind, sums),
            other => unreachable!("{other} has no arithmetic"),
        }
    }

    /// Element by element, computing each part in `T`, whose kind is `working`.
    fn finish_in<T: Part>(&self, working: Kind, sums: &Matrix) {
        let c = &self.product.c;
        let (stored, is_complex) = (c.kind.part().signed(), c.kind.is_complex());
        assert!(size_of::<T>() == working.size());
        let conversions =
            (stored != working).then(|| [converter(stored, working), converter(working, stored)]);
        // SAFETY: every place below holds one part of the stored kind.
        let read_part = |place: *const u8| unsafe {
            let Some([widen, _]) = conversions else {
                return place.cast::<T>().read_unaligned();
            };
            let mut part = T::default();
            widen(place, 0, (&raw mut part).cast(), 0, 1);
            part
        };
        // SAFETY: as above, in the result.
        let write_part = |place: *mut u8, part: T| unsafe {
            match conversions {
                Some([_, narrow]) => narrow((&raw const part).cast(), 0, place, 0, 1),
                None => place.cast::<T>().write_unaligned(part),
            }
        };
        let read = |place: *mut u8| match is_complex {
            true => [
                read_part(place),
                read_part(place.wrapping_add(stored.size())),
            ],
            false => [read_part(place), T::default()],
        };
        let factor = |scale: Scale| match scale {
            Scale::By(parts) => parts.map(|bits| read_part(bits.to_le_bytes().as_ptr())),
            _ => [T::default(); 2],
        };
        let scaled = |[re, im]: [T; 2], scale: Scale, [x, y]: [T; 2]| match scale {
            Scale::One => [re, im],
            Scale::MinusOne => [T::default() - re, T::default() - im],
            // As in the loops: paired into vectors, the parts would raise false flags.
            Scale::By(_) if is_complex => [std::hint::black_box(x * re - y * im), x * im + y * re],
            Scale::By(_) => [x * re, im],
        };
        let alpha = factor(self.alpha);
        let addend = self.addend.map(|d| (d.matrix, d.beta, factor(d.beta)));
        for col in 0..c.cols {
            for row in 0..c.rows {
                let mut value = scaled(read(sums.at(row, col)), self.alpha, alpha);
                if let Some((matrix, scale, beta)) = addend {
                    let term = scaled(read(matrix.at(row, col)), scale, beta);
                    value = [value[0] + term[0], value[1] + term[1]];
                }
                write_part(c.at(row, col), value[0]);
                if is_complex {
                    write_part(c.at(row, col).wrapping_add(stored.size()), value[1]);
                }
            }
        }
    }
}

trait Part: Copy + Default + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {}
impl<T: Copy + Default + Add<Output = T> + Sub<Output = T> + Mul<Output = T>> Part for T {}

/// Applies an epilogue to finished sums. Its addend offset is not used.
///
/// # Safety
/// All three matrices must have one shape, and the kernels' result kind.
#[inline(always)]
pub unsafe fn combine(kernels: &Kernels, [sums, addend, c]: [&Matrix; 3], epilogue: &Epilogue) {
    let run = Run {
        a: sums.cursor(),
        b: addend.cursor(),
        c: c.cursor(),
        rows: c.rows,
        depth: c.cols,
        tiles: 1,
        epilogue,
        prefetch: false,
        starts_unfused: false,
    };
    // SAFETY: the caller's promise.
    unsafe { (kernels.combine)(&run) }
}
