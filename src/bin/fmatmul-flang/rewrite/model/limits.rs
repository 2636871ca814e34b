//! Where the library starts to beat inline code.
//!
//! Each limit is a number of multiply-adds, m·k·n. They are the crossovers with flang 22 -O3 on a
//! Zen 3, for one statement in a procedure of its own, over sizes from 1 to 32.

use super::geometry::Geometry;

/// A product is unrolled for the cases that all its run-time extents have one of these values.
const UNROLLED_EXTENTS: [u64; 3] = [3, 2, 1];
const MAX_UNROLLED_WORK: u64 = 64;

/// For run-time extents, and for constant ones, which let the compiler unroll and vectorise.
struct Limit(u64, u64);

const MATRIX_BY_MATRIX: Limit = Limit(32, 220);
const WITH_A_VECTOR: Limit = Limit(64, 600);
/// The library gathers the rows of these types straight into registers.
const BLAS_TRANSPOSE_BY_MATRIX: Limit = Limit(45, 220);
const BLAS_TYPES: [&str; 4] = ["f32", "f64", "complex<f32>", "complex<f64>"];
/// The library must first transpose the operand, or sum across lanes.
const TRANSPOSE_BY_ANY: Limit = Limit(100, 700);
/// Logical and mixed products have no small kernels.
const OTHER_TYPES: Limit = Limit(400, 600);
/// The limits are this many times lower for complex numbers, which the compiler vectorises poorly.
const COMPLEX_COST: u64 = 3;

/// Up to this many elements, it is quicker to have the library store a bare product on the stack, and
/// to scale and add it inline: the library's own update takes 8 ns more to set up (Ice Lake).
const MAX_BUFFERED_ELEMENTS: u64 = 32;

fn work(extents: [u64; 3]) -> u64 {
    extents.into_iter().fold(1, u64::saturating_mul)
}

pub fn max_inline_work(geometry: &Geometry) -> u64 {
    let [x, y, _] = &geometry.arrays;
    let Limit(run_time, constant) =
        if x.element != y.element || x.element.starts_with("!fir.logical") {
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
    let work = if geometry.has_constant_extents() {
        constant
    } else {
        run_time
    };
    work / cost(geometry)
}

pub fn max_buffered_elements(geometry: &Geometry) -> u64 {
    MAX_BUFFERED_ELEMENTS / cost(geometry)
}

fn cost(geometry: &Geometry) -> u64 {
    match geometry.arrays[2].element.contains("complex") {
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
pub fn is_small_constant(geometry: &Geometry) -> bool {
    let mut operands = geometry.arrays[..2].iter();
    operands.all(|operand| operand.size().is_some()) && can_be_small(geometry)
}

pub fn unrolled_shapes(geometry: &Geometry) -> Vec<[u64; 3]> {
    let known = geometry.constant_extents();
    let mut shapes = UNROLLED_EXTENTS
        .map(|any| known.map(|e| e.unwrap_or(any)))
        .to_vec();
    shapes.dedup();
    shapes.retain(|&shape| (1..=MAX_UNROLLED_WORK).contains(&work(shape)));
    shapes
}
