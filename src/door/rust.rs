//! The door for Rust: safe strided views, and their product.

mod batch;
mod device;
mod update;

pub use batch::{Batch, BatchMut};
pub use device::{DeviceElement, DeviceMatrix};
pub use update::matmul_update;

use crate::dispatch::resident::ResidentError;
use crate::dispatch::{self, File, Site};
use crate::element::Element;
use crate::host::pages::advise_if_fresh;
use crate::update::Update;
use crate::view::{Matrix, Product};
use std::marker::PhantomData;
use std::panic::Location;
use std::{error, fmt};

/// Why a view or a product was refused. Nothing has been written when one is returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A view reaches outside its slice.
    OutOfBounds,
    /// The strides of a [`ViewMut`] do not keep its columns, or its rows, apart; or members of a
    /// [`BatchMut`] overlap.
    Overlap,
    /// The first operand's columns are not as many as the second's rows.
    OperandShapes { a: [usize; 2], b: [usize; 2] },
    /// The result's shape is not the product's.
    ResultShape {
        found: [usize; 2],
        wanted: [usize; 2],
    },
    /// The result's type, `found`, is not the one that Fortran gives `a * b`, or there is none.
    ResultType {
        a: &'static str,
        b: &'static str,
        found: &'static str,
    },
    /// There is not enough memory for the result.
    OutOfMemory,
    /// An operand is a batch of `found` matrices, and the result one of `wanted`.
    BatchCounts { found: usize, wanted: usize },
    /// This view of a list differs from the first in shape, strides or conjugation.
    UnlikeMember { index: usize },
    /// A product of `bool` cannot be scaled or added to.
    ScaledLogical,
    /// A [`DeviceMatrix`] cannot be copied from the one type to the other.
    Conversion {
        from: &'static str,
        to: &'static str,
    },
    /// A batch of `count` matrices has no member `index`.
    NoSuchMember { index: usize, count: usize },
    /// An extent or the count of a [`DeviceMatrix`] is above 2³¹ − 8, or its bytes are 2⁶³ or more.
    TooLarge,
    /// There is not enough memory on the GPU.
    DeviceFull,
    /// A matrix on the GPU is out of reach, for this reason. If the GPU failed in the middle of
    /// [`DeviceMatrix::to_host`], part of the target has been written.
    DeviceUnavailable(&'static str),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfBounds => write!(f, "the view reaches outside its slice"),
            Self::Overlap => write!(f, "the strides of a mutable view interleave or overlap"),
            Self::OperandShapes {
                a: [m, k],
                b: [l, n],
            } => write!(f, "cannot multiply {m}x{k} by {l}x{n}"),
            Self::ResultShape {
                found: [p, q],
                wanted: [m, n],
            } => write!(f, "the result is {p}x{q}, not {m}x{n}"),
            Self::ResultType { a, b, found } => write!(f, "{a} times {b} does not give {found}"),
            Self::OutOfMemory => write!(f, "not enough memory for the result"),
            Self::BatchCounts { found, wanted } => {
                write!(f, "one batch has {wanted} matrices and another {found}")
            }
            Self::UnlikeMember { index } => write!(
                f,
                "view {index} of the batch is not laid out as the first is"
            ),
            Self::ScaledLogical => write!(f, "a logical product cannot be scaled or added to"),
            Self::Conversion { from, to } => write!(f, "{from} cannot be stored as {to}"),
            &Self::NoSuchMember { index, count } => {
                ResidentError::NoSuchMember { index, count }.fmt(f)
            }
            Self::TooLarge => ResidentError::TooLarge.fmt(f),
            Self::DeviceFull => ResidentError::DeviceFull.fmt(f),
            Self::DeviceUnavailable(cause) => ResidentError::Unavailable(cause).fmt(f),
        }
    }
}

impl error::Error for Error {}

/// A matrix in a slice, with any strides. A vector is one column or one row.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T> {
    matrix: Matrix,
    is_conjugated: bool,
    data: PhantomData<&'a [T]>,
}

/// A [`View`] to write a result into.
#[derive(Debug)]
pub struct ViewMut<'a, T> {
    matrix: Matrix,
    data: PhantomData<&'a mut [T]>,
}

/// The strides in bytes, if all elements are inside a slice of `len`.
fn byte_strides<T, const RANK: usize>(
    len: usize,
    first: usize,
    shape: [usize; RANK],
    strides: [isize; RANK],
) -> Result<[isize; RANK], Error> {
    let mut bytes = [0; RANK];
    if !shape.contains(&0) {
        let (mut lowest, mut highest) = (first as i128, first as i128);
        for axis in (0..RANK).filter(|&axis| shape[axis] > 1) {
            let extent = isize::try_from(shape[axis]).map_err(|_| Error::OutOfBounds)?;
            let reach = (extent as i128 - 1) * strides[axis] as i128;
            lowest = lowest.saturating_add(reach.min(0));
            highest = highest.saturating_add(reach.max(0));
            bytes[axis] = strides[axis].wrapping_mul(size_of::<T>() as isize);
        }
        if lowest < 0 || highest >= len as i128 {
            return Err(Error::OutOfBounds);
        }
    }
    Ok(bytes)
}

/// The view, if all its elements are inside `data`.
fn checked<T: Element>(
    data: *mut [T],
    first: usize,
    shape: [usize; 2],
    strides: [isize; 2],
) -> Result<Matrix, Error> {
    let bytes = byte_strides::<T, 2>(data.len(), first, shape, strides)?;
    let start = data.cast::<T>().wrapping_add(first).cast();
    // SAFETY: every element is in the slice, which the view borrows.
    Ok(unsafe { Matrix::new(start, T::KIND, shape, bytes) })
}

macro_rules! constructors {
    ($slice:ty) => {
        /// `rows` × `cols`, stored column after column from the start of `data`.
        pub fn column_major(data: $slice, rows: usize, cols: usize) -> Result<Self, Error> {
            Self::strided(data, 0, [rows, cols], [1, rows as isize])
        }

        /// `rows` × `cols`, stored row after row from the start of `data`.
        pub fn row_major(data: $slice, rows: usize, cols: usize) -> Result<Self, Error> {
            Self::column_major(data, cols, rows).map(Self::transposed)
        }

        /// All of `data` as one column.
        pub fn column(data: $slice) -> Self {
            let rows = data.len();
            Self::column_major(data, rows, 1).expect("a slice fits itself")
        }

        /// All of `data` as one row.
        pub fn row(data: $slice) -> Self {
            Self::column(data).transposed()
        }

        /// The transpose. Nothing is copied.
        pub fn transposed(self) -> Self {
            let matrix = self.matrix.transposed();
            Self { matrix, ..self }
        }

        /// Rows and columns.
        pub fn shape(&self) -> [usize; 2] {
            [self.matrix.rows, self.matrix.cols]
        }
    };
}

impl<'a, T: Element> View<'a, T> {
    /// Element `(i, j)` is `data[first + i * strides[0] + j * strides[1]]`.
    ///
    /// ```
    /// # use fmatmul::{View, matmul};
    /// let reversed = View::strided(&[1, 2, 3], 2, [1, 3], [0, -1])?;
    /// assert_eq!(matmul::<i32>(reversed, View::column(&[100, 10, 1]))?, [321]);
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn strided(
        data: &'a [T],
        first: usize,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Result<Self, Error> {
        checked(std::ptr::from_ref(data).cast_mut(), first, shape, strides).map(|matrix| Self {
            matrix,
            is_conjugated: false,
            data: PhantomData,
        })
    }

    /// The complex conjugate. Nothing is copied, and a type that is not complex stays as it is.
    ///
    /// ```
    /// # use fmatmul::{View, matmul};
    /// use num_complex::Complex;
    ///
    /// let x = [Complex::new(3.0, 4.0)];
    /// let x = View::column(&x);
    /// assert_eq!(matmul(x.transposed().conjugated(), x), Ok(vec![Complex::new(25.0, 0.0)]));
    /// ```
    pub fn conjugated(self) -> Self {
        let is_conjugated = !self.is_conjugated && T::KIND.is_complex();
        Self {
            is_conjugated,
            ..self
        }
    }

    constructors!(&'a [T]);
}

impl<'a, T: Element> ViewMut<'a, T> {
    /// As [`View::strided`]. One stride must also step over all that the other spans.
    pub fn strided(
        data: &'a mut [T],
        first: usize,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Result<Self, Error> {
        let matrix = checked(data, first, shape, strides)?;
        let nests = |Matrix {
                         rows,
                         cols,
                         row_stride,
                         col_stride,
                         ..
                     }| {
            (rows == 1 || row_stride != 0)
                && (cols == 1 || col_stride.unsigned_abs() > (rows - 1) * row_stride.unsigned_abs())
        };
        let distinct = shape.contains(&0) || nests(matrix) || nests(matrix.transposed());
        distinct
            .then_some(Self {
                matrix,
                data: PhantomData,
            })
            .ok_or(Error::Overlap)
    }

    constructors!(&'a mut [T]);
}

/// The product `a · b`, column after column.
///
/// The operands may differ in type. `C` must be the type that Fortran gives their product: the wider
/// of two integers or of two reals, the real of an integer and a real, and complex if either is.
///
/// ```
/// use fmatmul::{View, matmul};
///
/// let a = View::row_major(&[1.0, 2.0, 3.0, 4.0], 2, 2)?;
/// assert_eq!(matmul::<f64>(a, a)?, [7.0, 15.0, 10.0, 22.0]);
/// assert_eq!(matmul::<f64>(a, View::column(&[1, 1]))?, [3.0, 7.0]);
/// assert_eq!(matmul::<f64>(View::row(&[1, 1]), a)?, [4.0, 6.0]);
/// assert!(matmul::<f64>(a, View::column(&[1, 1, 1])).is_err());
/// # Ok::<(), fmatmul::Error>(())
/// ```
#[track_caller]
pub fn matmul<C: Element>(
    a: View<'_, impl Element>,
    b: View<'_, impl Element>,
) -> Result<Vec<C>, Error> {
    let [rows, cols] = conform::<C, _, _>(&a, &b)?;
    let len = rows.checked_mul(cols).ok_or(Error::OutOfMemory)?;
    let mut result = Vec::<C>::new();
    result
        .try_reserve_exact(len)
        .map_err(|_| Error::OutOfMemory)?;
    let data = result.as_mut_ptr().cast();
    advise_if_fresh(data, len * size_of::<C>());
    // SAFETY: the vector has room for every element, and a product writes them all.
    unsafe {
        run(
            Product {
                c: Matrix::dense(data, C::KIND, rows, cols),
                a: a.matrix,
                b: b.matrix,
            },
            [a.is_conjugated, b.is_conjugated],
        );
        result.set_len(len);
    }
    Ok(result)
}

/// Overwrites `c` with the product `a · b`. Types are as for [`matmul`].
///
/// ```
/// use fmatmul::{View, ViewMut, matmul_into};
///
/// let a = View::column_major(&[1.0f32, 2.0, 3.0, 4.0], 2, 2)?;
/// let mut c = [0.0f32; 4];
/// matmul_into(ViewMut::column_major(&mut c, 2, 2)?, a.transposed(), a)?;
/// assert_eq!(c, [5.0, 11.0, 11.0, 25.0]);
/// # Ok::<(), fmatmul::Error>(())
/// ```
#[track_caller]
pub fn matmul_into<C: Element>(
    c: ViewMut<'_, C>,
    a: View<'_, impl Element>,
    b: View<'_, impl Element>,
) -> Result<(), Error> {
    let (found, wanted) = (c.shape(), conform::<C, _, _>(&a, &b)?);
    if found != wanted {
        return Err(Error::ResultShape { found, wanted });
    }
    run(
        Product {
            c: c.matrix,
            a: a.matrix,
            b: b.matrix,
        },
        [a.is_conjugated, b.is_conjugated],
    );
    Ok(())
}

/// The result's shape, if the types and shapes make a product.
fn conform<C: Element, A: Element, B: Element>(
    a: &View<A>,
    b: &View<B>,
) -> Result<[usize; 2], Error> {
    check_types::<C, A, B>()?;
    product_shape(a.shape(), b.shape())
}

fn check_types<C: Element, A: Element, B: Element>() -> Result<(), Error> {
    use std::any::type_name;
    if A::KIND.promote(B::KIND) != Some(C::KIND) {
        return Err(Error::ResultType {
            a: type_name::<A>(),
            b: type_name::<B>(),
            found: type_name::<C>(),
        });
    }
    Ok(())
}

#[inline]
fn product_shape(a: [usize; 2], b: [usize; 2]) -> Result<[usize; 2], Error> {
    match (a, b) {
        ([m, k], [l, n]) if k == l => Ok([m, n]),
        (a, b) => Err(Error::OperandShapes { a, b }),
    }
}

#[track_caller]
fn run(product: Product, conjugates: [bool; 2]) {
    dispatch::execute_update(&Update::from(product).conjugating(conjugates), caller());
}

#[track_caller]
#[inline(always)]
fn caller() -> Site<'static> {
    let location = Location::caller();
    Site {
        file: File::Rust(location.file()),
        line: location.line().into(),
    }
}
