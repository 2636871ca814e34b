//! A product in a BLAS's terms: flags, leading dimensions and increments, with no copy.

use crate::update::{Symmetry, Update};
use crate::view::{Matrix, Product};

/// What a BLAS does to a matrix as it reads it. It cannot conjugate without transposing.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Op {
    Plain = b'N',
    Transpose = b'T',
    Adjoint = b'C',
}

/// A matrix as a BLAS sees it: column-major in memory.
#[derive(Clone, Copy)]
pub struct Stored {
    pub ptr: *mut u8,
    pub op: Op,
    pub leading: i64,
}

/// A vector. With a negative increment, a BLAS wants the lowest address, not the first element.
#[derive(Clone, Copy)]
pub struct Strided {
    pub ptr: *mut u8,
    pub increment: i64,
}

pub enum Routine {
    Gemm {
        m: i64,
        n: i64,
        k: i64,
        a: Stored,
        b: Stored,
        c: Stored,
        /// Where SYRK or HERK can do it from `a` alone.
        symmetry: Option<Symmetry>,
    },
    /// `rows` and `cols` are those of `a` in memory.
    Gemv {
        rows: i64,
        cols: i64,
        a: Stored,
        x: Strided,
        y: Strided,
    },
}

impl Routine {
    /// The call that puts `op(a) · op(b)` into `c`, if one can as they lie in memory. With a
    /// `symmetry`, the lower triangle is enough.
    pub fn of(update: &Update, symmetry: Option<Symmetry>) -> Option<Self> {
        let Product { c, a, b } = &update.product;
        let fits = |matrix: &&Matrix| {
            matrix.kind == c.kind && matrix.ptr.addr().is_multiple_of(c.kind.part().size())
        };
        (c.kind.is_blas_type() && [c, a, b].iter().all(fits)).then_some(())?;
        gemv(update).or_else(|| gemm(update, symmetry))
    }

    pub fn symmetry(&self) -> Option<Symmetry> {
        match *self {
            Self::Gemm { symmetry, .. } => symmetry,
            Self::Gemv { .. } => None,
        }
    }
}

/// The largest extent or element offset, which a BLAS's integers must hold.
pub fn largest_integer(Product { c, a, b }: &Product) -> usize {
    span(c).max(span(a)).max(span(b))
}

/// In elements, with a stride to spare: a BLAS may step once past the end.
fn span(matrix: &Matrix) -> usize {
    let along = |len: usize, stride: isize| {
        if len > 1 {
            len.saturating_mul(stride.unsigned_abs())
        } else {
            0
        }
    };
    let bytes =
        along(matrix.rows, matrix.row_stride).saturating_add(along(matrix.cols, matrix.col_stride));
    bytes / matrix.kind.size()
}

fn gemm(update: &Update, symmetry: Option<Symmetry>) -> Option<Routine> {
    let (product, [conjugate_a, conjugate_b]) = (&update.product, update.conjugates);
    let (m, k, n) = product.shape();
    let (a, b) = (
        stored(&product.a, conjugate_a)?,
        stored(&product.b, conjugate_b)?,
    );
    Some(Routine::Gemm {
        m: m as i64,
        n: n as i64,
        k: k as i64,
        a,
        b,
        c: stored(&product.c, false).filter(|c| c.op == Op::Plain)?,
        // SYRK and HERK read one operand plainly, and the other not.
        symmetry: symmetry.filter(|_| (a.op == Op::Plain) != (b.op == Op::Plain)),
    })
}

fn gemv(update: &Update) -> Option<Routine> {
    let (product, [conjugate_a, conjugate_x]) = (&update.product, update.conjugates);
    let (m, k, n) = product.shape();
    let a = stored(&product.a, conjugate_a).filter(|_| n == 1 && !conjugate_x)?;
    let (rows, cols) = if a.op == Op::Plain { (m, k) } else { (k, m) };
    Some(Routine::Gemv {
        rows: rows as i64,
        cols: cols as i64,
        a,
        x: strided(&product.b)?,
        y: strided(&product.c)?,
    })
}

fn stored(matrix: &Matrix, conjugated: bool) -> Option<Stored> {
    let read_as = |view: &Matrix, op| {
        let leading = if view.cols == 1 {
            view.rows as i64
        } else {
            in_elements(view.col_stride, view)?
        };
        let ptr = view.ptr;
        (view.has_dense_columns() && leading >= view.rows as i64).then_some(Stored {
            ptr,
            op,
            leading,
        })
    };
    if conjugated {
        return read_as(&matrix.transposed(), Op::Adjoint);
    }
    read_as(matrix, Op::Plain).or_else(|| read_as(&matrix.transposed(), Op::Transpose))
}

fn strided(column: &Matrix) -> Option<Strided> {
    let increment = if column.rows == 1 {
        1
    } else {
        in_elements(column.row_stride, column)?
    };
    let lowest = if increment < 0 { column.rows - 1 } else { 0 };
    (increment != 0).then(|| Strided {
        ptr: column.at(lowest, 0),
        increment,
    })
}

fn in_elements(stride: isize, matrix: &Matrix) -> Option<i64> {
    let size = matrix.kind.size() as isize;
    (stride % size == 0).then_some((stride / size) as i64)
}
