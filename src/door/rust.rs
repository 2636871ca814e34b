//! The door for Rust: safe strided views, and their product.

use crate::dispatch::{self, Caller, File, Request, Shortcuts, Site};
use crate::element::Element;
use crate::host::pages::advise_if_fresh;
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
    /// The strides of a [`ViewMut`] do not keep its columns, or its rows, apart.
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
        }
    }
}

impl error::Error for Error {}

/// A matrix in a slice, with any strides. A vector is one column or one row.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T>(Matrix, PhantomData<&'a [T]>);

/// A [`View`] to write a result into.
#[derive(Debug)]
pub struct ViewMut<'a, T>(Matrix, PhantomData<&'a mut [T]>);

/// The view, if all its elements are inside `data`.
fn checked<T: Element>(
    data: *mut [T],
    first: usize,
    shape: [usize; 2],
    strides: [isize; 2],
) -> Result<Matrix, Error> {
    let mut bytes = [0; 2];
    if !shape.contains(&0) {
        let (mut lowest, mut highest) = (first as i128, first as i128);
        for axis in (0..2).filter(|&axis| shape[axis] > 1) {
            let extent = isize::try_from(shape[axis]).map_err(|_| Error::OutOfBounds)?;
            let reach = (extent as i128 - 1) * strides[axis] as i128;
            (lowest, highest) = (lowest + reach.min(0), highest + reach.max(0));
            bytes[axis] = strides[axis].wrapping_mul(size_of::<T>() as isize);
        }
        if lowest < 0 || highest >= data.len() as i128 {
            return Err(Error::OutOfBounds);
        }
    }
    // SAFETY: every element is in the slice, which the view borrows.
    Ok(unsafe {
        Matrix::new(
            data.cast::<T>().wrapping_add(first).cast(),
            T::KIND,
            shape,
            bytes,
        )
    })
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
            Self(self.0.transposed(), PhantomData)
        }

        /// Rows and columns.
        pub fn shape(&self) -> [usize; 2] {
            [self.0.rows, self.0.cols]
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
        checked(std::ptr::from_ref(data).cast_mut(), first, shape, strides)
            .map(|matrix| Self(matrix, PhantomData))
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
            .then_some(Self(matrix, PhantomData))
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
        run(Product {
            c: Matrix::dense(data, C::KIND, rows, cols),
            a: a.0,
            b: b.0,
        });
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
    run(Product {
        c: c.0,
        a: a.0,
        b: b.0,
    });
    Ok(())
}

/// The result's shape, if the types and shapes make a product.
fn conform<C: Element, A: Element, B: Element>(
    a: &View<A>,
    b: &View<B>,
) -> Result<[usize; 2], Error> {
    use std::any::type_name;
    if A::KIND.promote(B::KIND) != Some(C::KIND) {
        return Err(Error::ResultType {
            a: type_name::<A>(),
            b: type_name::<B>(),
            found: type_name::<C>(),
        });
    }
    match (a.shape(), b.shape()) {
        ([m, k], [l, n]) if k == l => Ok([m, n]),
        (a, b) => Err(Error::OperandShapes { a, b }),
    }
}

#[track_caller]
fn run(product: Product) {
    let update = product.into();
    if Shortcuts::of_process().is_some_and(|shortcuts| shortcuts.try_update(&update).is_some()) {
        return;
    }
    let location = Location::caller();
    let site = Site {
        file: File::Rust(location.file()),
        line: location.line().into(),
    };
    let caller = Caller {
        site,
        is_transposed: false,
    };
    if Shortcuts::profiled(&caller).is_none_or(|shortcuts| shortcuts.try_update(&update).is_none())
    {
        dispatch::execute(&Request::new(update, site));
    }
}
