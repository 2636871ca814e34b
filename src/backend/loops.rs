//! Portable loops for every kind. They need no memory and no threads.
//!
//! Each element is summed from zero in the order of the inner index, with the product and the sum
//! rounded separately: the arithmetic of flang's own runtime.

use crate::copy::{conjugate, copy};
use crate::element::sealed::Typed;
use crate::element::{Extended, Kind, Quad};
use crate::view::{Matrix, Product, chunks};
use num_complex::Complex;
use std::mem::MaybeUninit;

/// The general accumulator's tile. Converted operands, at 32 bytes each, take 10 KiB of stack.
const TILE: usize = 8;
const TILE_DEPTH: usize = 16;
/// A block of `a` for kinds 10 and 16: the best for real(10) matrix × vector on Zen 3.
const SWEEP_ROWS: usize = 64;
const SWEEP_DEPTH: usize = 16;

pub fn multiply(product: &Product) {
    multiply_conjugated(product, [false; 2], false);
}

/// `conjugates` is for `a` and `b`. `in_double` sums real(4) and complex(4) in double precision, as
/// flang does for scattered operands.
pub fn multiply_conjugated(product: &Product, conjugates: [bool; 2], in_double: bool) {
    let kind = match product.c.kind {
        Kind::Real4 if in_double => Kind::Real8,
        Kind::Complex4 if in_double => Kind::Complex8,
        other => other.working(),
    };
    let run = match kind {
        Kind::Integer1 => run::<i8>,
        Kind::Integer2 => run::<i16>,
        Kind::Integer4 => run::<i32>,
        Kind::Integer8 => run::<i64>,
        Kind::Integer16 => run::<i128>,
        Kind::Real4 => run::<f32>,
        Kind::Real8 => run::<f64>,
        Kind::Real10 => run_wide::<Extended>,
        Kind::Real16 => run_wide::<Quad>,
        Kind::Complex4 => run::<Complex<f32>>,
        Kind::Complex8 => run::<Complex<f64>>,
        Kind::Complex10 => run_wide::<Complex<Extended>>,
        Kind::Complex16 => run_wide::<Complex<Quad>>,
        _ => accumulate::<Truth>,
    };
    run(product, conjugates);
}

/// A type with a multiply-add.
trait Term: Copy + Default + Typed {
    fn add_product(self, x: Self, y: Self) -> Self;
}

/// A type that can add up a row times a column.
trait Sum: Copy + Default + Typed {
    /// # Safety
    /// Both lines must hold `len` values of this type.
    unsafe fn add_line(
        self,
        x: *const u8,
        x_step: isize,
        y: *const u8,
        y_step: isize,
        len: usize,
    ) -> Self;

    /// [`Self::add_line`] for four lines. `x_steps` leads to the next line, and along each.
    ///
    /// # Safety
    /// As for [`Self::add_line`].
    #[inline(always)]
    unsafe fn add_four_lines(
        mut sums: [Self; 4],
        x: *const u8,
        x_steps: [isize; 2],
        y: *const u8,
        y_step: isize,
        len: usize,
    ) -> [Self; 4] {
        for (line, sum) in (0..).zip(&mut sums) {
            // SAFETY: the caller's promise.
            *sum = unsafe { sum.add_line(x.offset(line * x_steps[0]), x_steps[1], y, y_step, len) };
        }
        sums
    }
}

macro_rules! terms {
    ($($($type:ty),* => |$sum:ident, $x:ident, $y:ident| $body:expr;)*) => {$($(
        impl Term for $type {
            #[inline(always)]
            fn add_product(self, $x: Self, $y: Self) -> Self {
                let $sum = self;
                $body
            }
        }
    )*)*};
}
terms! {
    i8, i16, i32, i64, i128 => |sum, x, y| sum.wrapping_add(x.wrapping_mul(y));
    f32, f64 => |sum, x, y| sum + x * y;
    Truth => |sum, x, y| Truth(sum.0 | u8::from(x.0 != 0 && y.0 != 0));
}

macro_rules! complex_terms {
    ($($part:ty),*) => {$(
        impl Term for Complex<$part> {
            #[inline(always)]
            fn add_product(self, x: Self, y: Self) -> Self {
                // Paired into vectors, these would also be added and subtracted the wrong way
                // round in spare lanes, where infinities raise a false invalid flag.
                let real = std::hint::black_box(x.re * y.re - x.im * y.im);
                Self::new(self.re + real, self.im + (x.re * y.im + x.im * y.re))
            }
        }
    )*};
}
complex_terms!(f32, f64);

/// A logical(1), where any non-zero byte is true.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
struct Truth(u8);

impl Typed for Truth {
    const KIND: Kind = Kind::Logical1;
}

impl<T: Term> Sum for T {
    #[inline(always)]
    unsafe fn add_line(
        self,
        x: *const u8,
        x_step: isize,
        y: *const u8,
        y_step: isize,
        len: usize,
    ) -> T {
        // SAFETY: the caller's promise.
        let read = |line: *const u8, at| unsafe { line.offset(at).cast::<T>().read_unaligned() };
        (0..len as isize).fold(self, |sum, l| {
            sum.add_product(read(x, l * x_step), read(y, l * y_step))
        })
    }
}

macro_rules! wide_sums {
    ($($type:ty => $add:path $(| $add_four:path)?,)*) => {$(
        impl Sum for $type {
            #[inline(always)]
            unsafe fn add_line(self, x: *const u8, x_step: isize, y: *const u8, y_step: isize, len: usize) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $add(self, x, x_step, y, y_step, len) }
            }
            $(
                #[cfg(target_arch = "x86_64")]
                #[inline(always)]
                unsafe fn add_four_lines(sums: [Self; 4], x: *const u8, x_steps: [isize; 2], y: *const u8, y_step: isize, len: usize) -> [Self; 4] {
                    // SAFETY: the caller's promise.
                    unsafe { $add_four(sums, x, x_steps, y, y_step, len) }
                }
            )?
        }
    )*};
}
wide_sums! {
    Extended => Extended::add_products | Extended::add_products_by_four,
    Quad => Quad::add_products,
    Complex<Extended> => Extended::add_complex_products,
    Complex<Quad> => Quad::add_complex_products,
}

fn run<T: Term>(product: &Product, conjugates: [bool; 2]) {
    let Product { c, a, b } = product;
    let same_type = [c, a, b]
        .iter()
        .all(|matrix| matrix.kind.signed() == T::KIND);
    let is_dense = a.has_dense_columns() && c.has_dense_columns() && c.rows > 1;
    if same_type && is_dense && conjugates == [false; 2] {
        distribute::<T>(product);
    } else {
        accumulate::<T>(product, conjugates);
    }
}

/// Adds multiples of `a`'s columns to each column of the result.
fn distribute<T: Term>(Product { c, a, b }: &Product) {
    for j in 0..c.cols {
        let sums = c.at(0, j).cast::<T>();
        // SAFETY: the columns of `a` and `c` are dense, and all three matrices hold `T`.
        unsafe {
            sums.cast::<u8>().write_bytes(0, c.rows * size_of::<T>());
            for l in 0..a.cols {
                let (column, factor) = (
                    a.at(0, l).cast::<T>(),
                    b.at(l, j).cast::<T>().read_unaligned(),
                );
                for i in 0..c.rows {
                    let sum = sums.add(i).read_unaligned();
                    sums.add(i)
                        .write_unaligned(sum.add_product(column.add(i).read_unaligned(), factor));
                }
            }
        }
    }
}

fn run_wide<T: Sum>(product: &Product, conjugates: [bool; 2]) {
    let Product { c, a, b } = product;
    if a.kind != T::KIND || b.kind != T::KIND || conjugates != [false; 2] {
        accumulate::<T>(product, conjugates);
    } else if c.rows < 4 && c.cols >= 4 {
        sweep::<T>(&product.transposed());
    } else {
        sweep::<T>(product);
    }
}

/// Takes `a` a block at a time, so that walking along its rows stays in the cache.
fn sweep<T: Sum>(Product { c, a, b }: &Product) {
    let depth = if a.has_dense_rows() {
        a.cols
    } else {
        SWEEP_DEPTH
    };
    for inner in chunks(a.cols, depth) {
        let y = b.block(inner.clone(), 0..b.cols);
        for rows in chunks(c.rows, SWEEP_ROWS) {
            let x = a.block(rows.clone(), inner.clone());
            add_block::<T>(&c.block(rows, 0..c.cols), &x, &y, inner.start == 0);
        }
    }
}

/// Adds `a · b` to `c`, or to zero in the `first` pass. All three hold `T`.
#[inline(always)]
fn add_block<T: Sum>(c: &Matrix, a: &Matrix, b: &Matrix, first: bool) {
    let (steps, fours) = ([a.row_stride, a.col_stride], c.rows / 4);
    for j in 0..c.cols {
        let (column, place) = (b.at(0, j), |i| c.at(i, j).cast::<T>());
        // SAFETY: every index is in range, and the first pass wrote every sum.
        unsafe {
            let sum = |i| {
                if first {
                    T::default()
                } else {
                    place(i).read_unaligned()
                }
            };
            for i in (0..fours).map(|four| 4 * four) {
                let sums = [sum(i), sum(i + 1), sum(i + 2), sum(i + 3)];
                let sums = T::add_four_lines(sums, a.at(i, 0), steps, column, b.row_stride, a.cols);
                (i..)
                    .zip(sums)
                    .for_each(|(i, sum)| place(i).write_unaligned(sum));
            }
            for i in 4 * fours..c.rows {
                let sum = sum(i).add_line(a.at(i, 0), a.col_stride, column, b.row_stride, a.cols);
                place(i).write_unaligned(sum);
            }
        }
    }
}

/// Any layout and any kinds, a tile of the result at a time.
fn accumulate<T: Sum>(Product { c, a, b }: &Product, conjugates: [bool; 2]) {
    let mut buffers = [[MaybeUninit::<T>::uninit(); TILE * TILE_DEPTH]; 2];
    let [a_buffer, b_buffer] = &mut buffers;
    let mut sums = [MaybeUninit::<T>::uninit(); TILE * TILE];
    let converts = |matrix: &Matrix| matrix.kind.signed() != T::KIND;
    let depth = if converts(a) || converts(b) || conjugates != [false; 2] {
        TILE_DEPTH
    } else {
        a.cols
    };
    let as_sum_type = |block: Matrix, conjugates: bool, buffer: &mut [MaybeUninit<T>]| {
        if !converts(&block) && !conjugates {
            return block;
        }
        assert!(block.rows * block.cols <= buffer.len());
        // SAFETY: the buffer is large enough, and outlives the tile.
        let converted =
            unsafe { Matrix::dense(buffer.as_mut_ptr().cast(), T::KIND, block.rows, block.cols) };
        copy(&block, &converted);
        if conjugates {
            conjugate(&converted);
        }
        converted
    };
    for cols in chunks(c.cols, TILE) {
        for rows in chunks(c.rows, TILE) {
            let result = c.block(rows.clone(), cols.clone());
            // SAFETY: `sums` has room for a tile.
            let spare =
                unsafe { Matrix::dense(sums.as_mut_ptr().cast(), T::KIND, rows.len(), cols.len()) };
            let tile = if converts(c) { spare } else { result };
            for inner in chunks(a.cols, depth) {
                let x = as_sum_type(
                    a.block(rows.clone(), inner.clone()),
                    conjugates[0],
                    a_buffer,
                );
                let y = as_sum_type(
                    b.block(inner.clone(), cols.clone()),
                    conjugates[1],
                    b_buffer,
                );
                add_block::<T>(&tile, &x, &y, inner.start == 0);
            }
            if converts(c) {
                copy(&tile, &result);
            }
        }
    }
}
