//! Which way round to compute a product, and with which tiles.

use super::engine::Engine;
use crate::view::{Layout, Matrix, Product};
use fmatmul_kernels::Kernels;

/// The most elements in the three matrices of a small product: those of 64×64×64.
const SMALL_ELEMENTS: usize = 3 * 64 * 64;
/// Its most rows or columns. Longer lines of tiles are better run down than across.
pub const SMALL_SIDE: usize = 128;

// The limits for reading in place follow from the loops, and `scripts/bench cliffs` has cells on both sides of each.

/// Each column of `b` reads `a` again. Beyond this many, packing it once is cheaper.
pub const FEW_COLUMNS: usize = 4;
/// The rows that one tile sums along, and the columns that one pass adds.
const ONE_TILE: usize = 4;
/// Up to this many terms, summing in a buffer for a strided `c` costs more than its registers gain.
const FEW_TERMS: usize = 128;
/// A shorter row does not repay starting and finishing a dot product.
const LONG_ROW: usize = 8;

/// Each has its function in `sweep`, `dots` or `in_place`, and its own order of additions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiles {
    Outer,
    Dot,
    Columns,
    Chained,
    Rows,
    InPlace(Along),
}

/// Whether a product needs no blocking. False for empty ones.
#[inline(always)]
pub fn is_small((m, k, n): (usize, usize, usize)) -> bool {
    let all = m.wrapping_sub(1) | k.wrapping_sub(1) | n.wrapping_sub(1);
    all < 64 || (all < SMALL_SIDE && has_few_elements((m, k, n)))
}

/// For extents whose products do not overflow.
#[inline(always)]
pub fn has_few_elements((m, k, n): (usize, usize, usize)) -> bool {
    m * k + k * n + m * n <= SMALL_ELEMENTS
}

/// Whether the transposed product would give the tiles the dense columns they write best.
#[inline(always)]
pub fn is_row_major(c: &Matrix) -> bool {
    c.cols > 1 && (c.rows == 1 || (!c.has_dense_columns() && c.has_dense_rows()))
}

/// Whether to compute `cᵀ = bᵀ · aᵀ` instead: also when the rows cannot fill a register.
#[inline]
pub fn should_transpose(engine: Engine, product: &Product) -> bool {
    let (Product { c, b, .. }, (m, k, n)) = (product, product.shape());
    let long =
        k >= engine.tuning.transpose_from_depth && (b.has_dense_columns() || b.has_dense_rows());
    // Only `a` is converted as it is read.
    let is_converting_dot = m == 1 && n == 1 && b.kind != c.kind && !c.kind.is_complex();
    is_row_major(c) || is_converting_dot || (m < engine.widest().lanes && n > m && long)
}

/// Whether adding up the lanes of each sum costs less than transposing `a`.
#[inline(always)]
pub fn dots_pay(engine: Engine, (m, k, n): (usize, usize, usize)) -> bool {
    let (lanes, tuning) = (engine.widest().lanes, engine.tuning);
    let pay = n == 1 || (n == 2 && m <= tuning.dot_pair_rows)
        // Outer tiles would be one register high.
        || (m <= lanes && k >= tuning.dot_depth_per_row * m)
        // They would take one element at a time.
        || (m.min(lanes) > 1 && engine.outer_for(m).lanes == 1)
        || (n <= tuning.dot_columns && k >= tuning.dot_registers_per_column * lanes * n);
    pay && engine.dot_for(k).is_some()
}

/// Whether to read `a` where it is, because the product is too small to repay rearranging it.
#[inline(always)]
pub fn gathering_pays(engine: Engine, &Layout { m, k, n, c, .. }: &Layout) -> bool {
    let is_tiny = k <= engine.tuning.gathered_depth && m * k * n <= engine.tuning.gathered_terms;
    is_tiny && m > 1 && c[0] == engine.element_bytes
}

/// Whether an `a` with dense rows, and a `c` of one column, suit [`Tiles::Rows`].
#[inline(always)]
pub fn has_short_rows(kernels: &Kernels, product: &Product) -> bool {
    product.c.cols == 1 && has_short_rows_for_each_column(kernels, product)
}

/// The same for a few columns, each of which takes a pass.
#[inline(always)]
pub fn has_short_rows_for_each_column(kernels: &Kernels, Product { c, a, .. }: &Product) -> bool {
    let size = kernels.element_bytes;
    let bytes = || a.cols as isize * size;
    a.cols.wrapping_sub(2) < kernels.rows.len()
        && c.cols <= FEW_COLUMNS
        && c.row_stride == size
        && c.rows > kernels.widest().lanes
        && (bytes() >= 16 || a.row_stride == bytes())
}

/// The tiles for an `a` with dense columns.
#[inline(always)]
pub fn for_dense_columns(engine: Engine, (m, k, n): (usize, usize, usize)) -> Tiles {
    if n > 1 {
        return match engine.outer.is_empty() && Along::is_one_pass(m, k) {
            true => Tiles::InPlace(Along::Columns),
            false => Tiles::Outer,
        };
    }
    let (family, tuning) = (engine.outer_for(m), engine.tuning);
    let registers = family.registers(m);
    let is_long = registers > family.tall && m >= engine.widest().lanes;
    let is_small_complex = || {
        engine.kinds[0].is_complex()
            && registers < tuning.complex_columns_from_registers
            && k < tuning.complex_columns_from_depth
    };
    if registers <= family.chained.len() && k >= tuning.chained_from_depth {
        Tiles::Chained
    } else if is_long && !is_small_complex() && !engine.columns.is_empty() {
        Tiles::Columns
    } else if family.lanes == 1 && registers > family.tall && !engine.in_place.is_empty() {
        Tiles::InPlace(Along::Columns)
    } else {
        Tiles::Outer
    }
}

/// The direction of the inner loop in an `a` that is read in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Along {
    Rows,
    Columns,
    /// The only row of a complex `a`, with several chains of sums.
    OneRow,
}

impl Along {
    /// The short way through memory, unless its lines are too short.
    #[inline(always)]
    pub fn of(a: &Matrix) -> Self {
        match a.rows <= ONE_TILE && a.rows <= a.cols || a.prefers_rows() && a.cols >= LONG_ROW {
            true => Self::Rows,
            false => Self::Columns,
        }
    }

    /// Whether one pass down a column is all of its sum, and is longer than a tile.
    #[inline(always)]
    pub fn is_one_pass(rows: usize, depth: usize) -> bool {
        depth <= ONE_TILE && rows > ONE_TILE
    }

    /// Whether the tiles that convert rows of `a` repay a dense copy of `b`, which they need.
    #[inline(always)]
    pub fn wants_dense_b(self, engine: Engine, Product { a, b, .. }: &Product) -> bool {
        self != Self::Columns
            && a.kind.signed() != engine.kinds[0]
            && a.rows > 2
            && a.has_dense_rows()
            && !b.has_dense_columns()
    }

    /// Whether the lines of `a` are dense, and fill the widest register once converted.
    #[inline(always)]
    pub fn fills_registers(self, engine: Engine, a: &Matrix) -> bool {
        let lines = a.transposed_if(self == Self::Rows);
        lines.has_dense_columns() && lines.rows >= engine.widest().lanes
    }
}

/// The way through a product that is best computed [in place](super::in_place). It does not depend on the kind of `b`.
#[inline]
pub fn in_place(engine: Engine, product: &Product) -> Option<Along> {
    let (a, (m, k, n)) = (&product.a, product.shape());
    let along = Along::of(a);
    let is_best = if a.kind.signed() != engine.kinds[0] {
        let has_tiles = n <= FEW_COLUMNS && engine.in_place_for(a.kind).is_some();
        has_tiles && (n == 1 || m <= ONE_TILE || along.fills_registers(engine, a))
    } else if engine.outer.is_empty() {
        n <= FEW_COLUMNS || Along::is_one_pass(m, k)
    } else if n > FEW_COLUMNS {
        // A copy would not fill a register either.
        let is_single = engine.outer_for(m).lanes == 1 && m > ONE_TILE;
        is_single && !a.has_dense_columns() && engine.dot_for(k).is_none() && n <= m
    } else if suits_registers(engine, product) {
        false
    } else if m == 1 && engine.in_place.is_empty() && k >= engine.tuning.chained_from_depth {
        return (n == 1).then_some(Along::OneRow);
    } else {
        n == 1 || (m <= ONE_TILE && k >= LONG_ROW)
    };
    is_best.then_some(along)
}

/// Whether the usual tiles can read an `a` of their own kind, and any copy of a vector is worth its cost.
#[inline(always)]
fn suits_registers(engine: Engine, product: &Product) -> bool {
    let (Product { c, a, b }, (m, k, n)) = (product, product.shape());
    if m > 1 && a.has_dense_columns() {
        return c.has_dense_columns() || m.saturating_mul(k) > FEW_TERMS;
    }
    let has_dots = k >= LONG_ROW && engine.dot_for(k).is_some();
    let has_vector = b.has_dense_columns() || b.kind.signed() != engine.kinds[1] || m > 2;
    a.has_dense_rows() && (has_short_rows(&engine, product) || (has_dots && has_vector) || n > m)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::Kind::{self, *};
    use fmatmul_kernels::simd::Isa;

    /// `steps` are the strides of `a`, in elements.
    fn along(
        kinds: [Kind; 2],
        [m, k, n]: [usize; 3],
        steps: [usize; 2],
        isa: Isa,
    ) -> Option<Along> {
        let matrix = |kind: Kind, shape, steps: [usize; 2]| {
            let strides = steps.map(|step| (step * kind.size()) as isize);
            // SAFETY: choosing reads no element.
            unsafe { Matrix::new(std::ptr::null_mut(), kind, shape, strides) }
        };
        let c = matrix(kinds[0].promote(kinds[1]).unwrap(), [m, n], [1, m]);
        let (a, b) = (
            matrix(kinds[0], [m, k], steps),
            matrix(kinds[1], [k, n], [1, k]),
        );
        let product = Product::new(c, a, b);
        in_place(Engine::for_product(&product, isa.into()), &product)
    }

    #[test]
    fn only_what_would_be_packed_is_read_in_place() {
        use Along::*;
        for (kinds, shape, steps, expected) in [
            ([Real8; 2], [90, 70, 1], [1, 90], None),
            ([Real8; 2], [90, 70, 1], [70, 1], None),
            ([Real8; 2], [90, 70, 1], [2, 180], Some(Columns)),
            ([Real8; 2], [90, 70, 1], [140, 2], Some(Rows)),
            ([Real8; 2], [90, 70, 3], [140, 2], None),
            ([Integer4; 2], [3, 70, 3], [140, 2], Some(Rows)),
            ([Integer1; 2], [90, 3, 1], [3, 1], None),
            ([Integer1; 2], [90, 3, 1], [4, 1], Some(Columns)),
            ([Integer16; 2], [90, 3, 90], [1, 90], Some(Columns)),
            ([Complex8; 2], [90, 70, 1], [2, 180], Some(Columns)),
            ([Complex8; 2], [1, 70, 1], [140, 2], Some(OneRow)),
            ([Real4, Real8], [90, 70, 4], [1, 90], Some(Columns)),
            ([Real4, Real8], [90, 70, 5], [1, 90], None),
            ([Integer2, Integer4], [90, 70, 1], [70, 1], Some(Rows)),
            ([Unsigned2, Unsigned4], [90, 70, 1], [70, 1], None),
            ([Real4, Complex8], [90, 70, 1], [70, 1], None),
        ] {
            for isa in Isa::available() {
                let found = along(kinds, shape, steps, isa);
                assert_eq!(found, expected, "{kinds:?} {shape:?} {steps:?} on {isa}");
            }
        }
    }
}
