//! Where the library starts to beat inline code.
//!
//! Each limit is a number of multiply-adds, m·k·n. They are the crossovers with flang 22 -O3 on a
//! Zen 3, for one statement in a procedure of its own, over sizes from 1 to 32.

use super::geometry::Geometry;
use super::{Compiler, Vectors};
use crate::rewrite::kernel::{Class, Number};

/// A product is unrolled for the cases that all its run-time extents are equal, and at most this.
const MAX_UNROLLED_EXTENT: u64 = 3;
/// The same for a real matrix and a vector.
const MAX_UNROLLED_VECTOR: u64 = 4;
const MAX_UNROLLED_WORK: u64 = 64;

/// Loops have a copy for each inner extent up to this, which they write out.
pub const MAX_SHALLOW_DEPTH: u64 = 3;

/// For run-time extents, and for constant ones, which let the compiler unroll and vectorise.
#[derive(Clone, Copy)]
struct Limit(u64, u64);

const MATRIX_BY_MATRIX: Limit = Limit(32, 220);
const WITH_A_VECTOR: Limit = Limit(64, 600);
/// The library gathers the rows of these types straight into registers.
const BLAS_TRANSPOSE_BY_MATRIX: Limit = Limit(45, 220);
const BLAS_TYPES: [&str; 4] = ["f32", "f64", "complex<f32>", "complex<f64>"];
/// The library must first transpose the operand, or sum across lanes.
const TRANSPOSE_BY_ANY: Limit = Limit(64, 700);
/// Logical and mixed products have no small kernels.
const OTHER_TYPES: Limit = Limit(150, 600);
/// The library has no tiles for integer(16), and its loops gain only from the cache.
const WIDE_INTEGERS: Limit = Limit(1024, 1024);
/// Nor for its dot products, where it lacks the module's `mulx` and takes a third longer. Beyond this it has threads.
const WIDE_INTEGER_DOTS: Limit = Limit(1 << 16, 1 << 16);
/// The limits are this many times lower for complex numbers, which the compiler vectorises poorly.
const COMPLEX_COST: u64 = 3;
/// But the library is slow to start complex dot products too.
const COMPLEX_DOTS: u64 = 40;

/// They are this many times higher for run-time extents where an array has gaps between its rows.
const STRIDED_FACTOR: u64 = 4;
/// But the library reads logicals at any stride, and stops at the first true term.
const STRIDED_LOGICALS: u64 = 200;
/// Where a numeric result has such gaps, the library first sums in a buffer.
const STRIDED_RESULT: u64 = 384;
/// But not from so many rows of a matrix with dense columns, which it takes in vectors, if the inner extent is deep.
pub const LONG_COLUMN: u64 = 16;
/// Up to this, plain loops end before a kernel with three loops has started.
pub const BRIEF_LOOPS: u64 = 24;

/// Up to this many elements, it is quicker to have the library store a bare product on the stack, and
/// to scale and add it inline: the library's own update takes 8 ns more to set up (Ice Lake).
const MAX_BUFFERED_ELEMENTS: u64 = 32;

/// With an inner extent of zero, a plain loop sets this many elements of an update in the time of a call.
pub const MAX_FILLED_ELEMENTS: u64 = 64;

/// Up to this, scalar code is as quick as vectors, and LLVM can merge it with the code around it.
const MAX_SCALAR_WORK: u64 = 12;
/// Without AVX2, the same holds up to 3×3 if the numbers are not complex. With it a kernel gains 30% (Zen 3).
const MAX_SCALAR_EXTENT: u64 = 3;

/// The limits of vector kernels, by how many extents are known only at run time. Beyond them the
/// library's cache blocking and threads gain more than its call costs (Zen 4).
const CONSTANT_KERNEL: u64 = 1 << 16;
const KERNEL_WITH_A_LOOP: u64 = 1 << 18;
const KERNEL_WITH_TWO_LOOPS: u64 = 1 << 14;
/// With no constant extent, only for the types that lack a cheap call.
const RUN_TIME_KERNEL: u64 = 1 << 11;
/// Below AVX-512, such a kernel multiplies integer(8) columns one element at a time, and the library four (Zen 3).
const SCALAR_RUN_TIME_KERNEL: u64 = 200;
/// Its tiles are too low for a longer extent: integer(1) 2000×1×1 took ten times as long as in the library.
pub const MAX_RUN_TIME_KERNEL_EXTENT: u64 = 512;
/// For bytes in dense columns the library is ahead sooner: at 200 rows, by up to twice (Zen 3).
pub const MAX_RUN_TIME_BYTE_ROWS: u64 = 95;
/// For those that go down columns, with a shallow inner extent written out.
const SHALLOW_KERNEL: u64 = 1 << 14;
/// The library skips the columns that a false factor selects. From this many bytes, that repays its call.
const SHALLOW_LOGICAL_BYTES: u64 = 8 << 10;
/// The most rows and columns, of two sorts of result, for which flang's dot products beat a kernel's tiles.
const FEW_DOTS: [[u64; 2]; 2] = [[3, 7], [7, 3]];
/// It does not vectorise real sums, so for those it holds only up to this work, and this inner extent.
const FEW_REAL_DOTS: [u64; 2] = [96, 20];
/// For mixed types, whose kernel starts sooner than a call does.
const FEW_MIXED_DOTS: [u64; 2] = [96, 12];
/// The longest constant extent beside a run-time one.
const MAX_KERNEL_EXTENT: u64 = 32;
/// With constant extents this short, the library's tiles would be mostly empty.
const MAX_THIN_EXTENT: u64 = 4;
const THIN_KERNEL: u64 = 1 << 21;
/// Without `-march`, the library has wider registers than the module.
const BASELINE_KERNEL: u64 = 600;

fn work(extents: [u64; 3]) -> u64 {
    extents.into_iter().fold(1, u64::saturating_mul)
}

/// As if the numbers were not complex.
fn real_limit(geometry: &Geometry) -> u64 {
    let [x, y, _] = &geometry.arrays;
    let Limit(run_time, constant) = if geometry.arrays[2].element.ends_with("i128") {
        [WIDE_INTEGERS, WIDE_INTEGER_DOTS][usize::from(geometry.transposed[0])]
    } else if x.element != y.element || is_logical(geometry) {
        OTHER_TYPES
    } else if geometry.transposed[0] && y.rank() == 2 && BLAS_TYPES.contains(&x.element) {
        BLAS_TRANSPOSE_BY_MATRIX
    } else if geometry.transposed[0] {
        TRANSPOSE_BY_ANY
    } else if x.rank() == 1 || y.rank() == 1 {
        WITH_A_VECTOR
    } else {
        MATRIX_BY_MATRIX
    };
    match geometry.has_constant_extents() {
        true => constant,
        false => run_time,
    }
}

pub fn max_inline_work(geometry: &Geometry) -> u64 {
    let work = real_limit(geometry);
    match is_complex(geometry) && geometry.has_dots() && has_one_blas_type(geometry) {
        true => COMPLEX_DOTS.max(work / COMPLEX_COST),
        false => work / cost(geometry),
    }
}

fn is_complex(geometry: &Geometry) -> bool {
    geometry.arrays[2].element.contains("complex")
}

pub fn max_strided_work(geometry: &Geometry) -> u64 {
    match geometry.has_constant_extents() {
        true => max_inline_work(geometry),
        false if is_logical(geometry) => STRIDED_LOGICALS,
        false => real_limit(geometry) * STRIDED_FACTOR,
    }
}

/// The highest limit of plain loops.
pub fn max_work_for_strided_result(geometry: &Geometry) -> u64 {
    match geometry.has_constant_extents() || is_logical(geometry) {
        true => max_strided_work(geometry),
        false => max_strided_work(geometry).max(STRIDED_RESULT),
    }
}

fn is_logical(geometry: &Geometry) -> bool {
    geometry.arrays[2].element.starts_with("!fir.logical")
}

pub fn max_buffered_elements(geometry: &Geometry) -> u64 {
    MAX_BUFFERED_ELEMENTS / cost(geometry)
}

fn has_one_blas_type(geometry: &Geometry) -> bool {
    let [x, y, _] = &geometry.arrays;
    x.element == y.element && BLAS_TYPES.contains(&x.element)
}

fn cost(geometry: &Geometry) -> u64 {
    match is_complex(geometry) {
        true => COMPLEX_COST,
        false => 1,
    }
}

pub fn can_be_small(geometry: &Geometry) -> bool {
    work(
        geometry
            .constant_extents()
            .map(|extent| extent.unwrap_or(1)),
    ) <= max_inline_work(geometry)
}

/// flang has checked such operands already, and unrolls the product itself.
pub fn is_left_to_flang(geometry: &Geometry, compiler: Compiler) -> bool {
    let mut operands = geometry.arrays[..2].iter();
    // flang copies a transposed second operand, which takes longer than the product.
    let is_copied = geometry.transposed[1] && !unrolled_shapes(geometry).is_empty();
    compiler.expands_matmul()
        && operands.all(|operand| operand.size().is_some())
        && can_be_small(geometry)
        && max_kernel_work(geometry, compiler).is_none()
        && !is_copied
}

/// Up to how many multiply-adds a vector kernel in the module does the product, if it has one.
pub fn max_kernel_work(geometry: &Geometry, compiler: Compiler) -> Option<u64> {
    let mut arrays = geometry.arrays.iter();
    let has_lanes = arrays.all(|x| Number::of(x.element).is_some());
    let extents = geometry.constant_extents();
    let known = work(extents.map(|extent| extent.unwrap_or(1)));
    let longest = extents.into_iter().flatten().max().unwrap_or(1);
    let open = extents.iter().filter(|extent| extent.is_none()).count();
    let is_scalar = known * cost(geometry) <= MAX_SCALAR_WORK
        || longest <= MAX_SCALAR_EXTENT && cost(geometry) == 1 && compiler.vectors.is_baseline();
    let limit = match (open, compiler.vectors.is_baseline()) {
        (0, _) if is_scalar => return None,
        (0, false) => CONSTANT_KERNEL,
        (1, _) if longest <= MAX_THIN_EXTENT => THIN_KERNEL,
        (1.., _) if longest > MAX_KERNEL_EXTENT => return None,
        (2.., _) if longest == 1 && has_one_blas_type(geometry) => return None,
        (2.., false) if longest == 1 && has_scalar_columns(geometry, compiler) => {
            SCALAR_RUN_TIME_KERNEL
        }
        (2.., false) if longest == 1 => RUN_TIME_KERNEL,
        (1, false) => KERNEL_WITH_A_LOOP,
        (_, false) => KERNEL_WITH_TWO_LOOPS,
        (_, true) => BASELINE_KERNEL,
    };
    let is_possible = compiler.expands_matmul() && has_lanes && (1..=limit).contains(&known);
    is_possible.then_some(limit)
}

pub fn max_shallow_kernel_work(result: Number) -> u64 {
    match result.class {
        Class::Logical => SHALLOW_LOGICAL_BYTES / result.bytes as u64,
        _ => SHALLOW_KERNEL,
    }
}

/// The most work, and the longest inner extent. `None` for complex products, and for types with no lanes.
pub fn few_dots(geometry: &Geometry, compiler: Compiler) -> Option<[u64; 2]> {
    let number = Number::of(geometry.arrays[2].element).filter(|number| number.parts == 1)?;
    Some(match number.class {
        Class::Real if has_one_blas_type(geometry) => FEW_REAL_DOTS,
        Class::Real => FEW_MIXED_DOTS,
        _ if compiler.vectors.is_baseline() => [BASELINE_KERNEL; 2],
        _ => [RUN_TIME_KERNEL; 2],
    })
}

pub fn few_dots_shapes(geometry: &Geometry, compiler: Compiler) -> [[u64; 2]; 2] {
    let [wide, [rows, columns]] = FEW_DOTS;
    match has_scalar_kernel(geometry, compiler) {
        true => [wide, [MAX_RUN_TIME_KERNEL_EXTENT, columns]],
        false => [wide, [rows, columns]],
    }
}

fn has_scalar_kernel(geometry: &Geometry, compiler: Compiler) -> bool {
    geometry.arrays[2].element.ends_with("i64") && compiler.vectors.bytes < 64
}

fn has_scalar_columns(geometry: &Geometry, compiler: Compiler) -> bool {
    has_scalar_kernel(geometry, compiler) && !geometry.has_dots()
}

/// A kernel with no constant extent is for small products, whose rows seldom fill 512 bits. With half that, mixed
/// real 5×5×5 takes half the time. Integers and dot products lose by it (Zen 4).
pub fn kernel_vectors(geometry: &Geometry, compiler: Compiler) -> Vectors {
    let (result, mut vectors) = (&geometry.arrays[2], compiler.vectors);
    let has_rows = result.rank() == 2 && !geometry.transposed[0];
    if has_rows && !geometry.has_a_constant_above_one() && !result.element.starts_with('i') {
        vectors.bytes = vectors.bytes.min(32);
    }
    vectors
}

pub fn max_unrolled_extent(geometry: &Geometry) -> u64 {
    match geometry.arrays[2].rank() == 1 && has_one_blas_type(geometry) && cost(geometry) == 1 {
        true => MAX_UNROLLED_VECTOR,
        false => MAX_UNROLLED_EXTENT,
    }
}

pub fn unrolled_shapes(geometry: &Geometry) -> Vec<[u64; 3]> {
    let known = geometry.constant_extents();
    // The commonest come first.
    let extents = [3, 2, 4, 1].into_iter();
    let extents = extents.filter(|&extent| extent <= max_unrolled_extent(geometry));
    let mut shapes = Vec::from_iter(extents.map(|any| known.map(|e| e.unwrap_or(any))));
    shapes.dedup();
    shapes.retain(|&shape| (1..=MAX_UNROLLED_WORK).contains(&work(shape)));
    shapes
}
