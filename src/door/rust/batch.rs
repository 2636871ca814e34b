//! Safe batches: matrices of one layout, placed by a stride or by a list.

use super::{Error, View, ViewMut, byte_strides, checked};
use crate::element::Element;
use crate::update::{Places, Series, are_distinct};
use crate::view::Matrix;
use std::marker::PhantomData;

/// Matrices of one shape and layout: an operand of [`matmul_update`](super::matmul_update).
///
/// A [`View`] converts to a batch that serves any number of products. `&batch` converts too, so that
/// a list is built once.
///
/// ```
/// use fmatmul::{Batch, BatchMut, View, matmul_update};
///
/// let swap = View::column_major(&[0, 1, 1, 0], 2, 2)?;
/// let vectors = Batch::column_major(&[1, 2, 3, 4, 5, 6], 2, 1, 3)?;
/// assert_eq!((vectors.shape(), vectors.count()), ([2, 1], Some(3)));
///
/// let mut c = [0; 6];
/// matmul_update(BatchMut::column_major(&mut c, 2, 1, 3)?, 1, swap, &vectors, None)?;
/// assert_eq!(c, [2, 1, 4, 3, 6, 5]);
/// # Ok::<(), fmatmul::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Batch<'a, T> {
    pub(super) members: Members<'a>,
    pub(super) is_conjugated: bool,
    data: PhantomData<&'a [T]>,
}

/// A [`Batch`] to write results into. No two of its elements share memory.
///
/// A [`ViewMut`] converts to a batch of one. `&mut batch` converts too, so that a list is checked once.
///
/// ```
/// use fmatmul::{Batch, BatchMut, matmul_update};
///
/// let x = Batch::column_major(&[2.0, 3.0], 1, 1, 2)?;
/// let mut data = [0.0; 3];
/// let mut sums = BatchMut::at_offsets(&mut data, &[2, 0], [1, 1], [1, 1])?;
/// for _ in 0..10 {
///     matmul_update(&mut sums, 1.0, &x, &x, Some(1.0))?;
/// }
/// assert_eq!(data, [90.0, 0.0, 40.0]);
/// assert!(BatchMut::at_offsets(&mut data, &[2, 2], [1, 1], [1, 1]).is_err());
/// # Ok::<(), fmatmul::Error>(())
/// ```
#[derive(Debug)]
pub struct BatchMut<'a, T> {
    pub(super) members: Members<'a>,
    data: PhantomData<&'a mut [T]>,
}

/// Matrices that lie inside the slices that their batch borrows.
#[derive(Clone, Debug)]
pub(super) struct Members<'a> {
    matrix: Matrix,
    places: KeptPlaces<'a>,
    /// `None` for a single matrix.
    pub count: Option<usize>,
}

#[derive(Clone, Debug)]
enum KeptPlaces<'a> {
    Borrowed(Places<'a>),
    Addresses(Vec<*mut u8>),
}

// SAFETY: the addresses stand for the borrowed slices, whose rules the batch's `PhantomData` keeps.
unsafe impl Send for Members<'_> {}
// SAFETY: as above.
unsafe impl Sync for Members<'_> {}

impl<'a> Members<'a> {
    #[inline(always)]
    fn new(matrix: Matrix, places: Places<'a>, count: Option<usize>) -> Self {
        let places = KeptPlaces::Borrowed(places);
        Self {
            matrix,
            places,
            count,
        }
    }

    fn strided<T: Element>(
        data: *mut [T],
        first: usize,
        shape: [usize; 3],
        strides: [isize; 3],
    ) -> Result<Self, Error> {
        let [down, across, onward] = byte_strides::<T, 3>(data.len(), first, shape, strides)?;
        let ([rows, cols, count], start) = (shape, data.cast::<T>().wrapping_add(first).cast());
        // SAFETY: every element of every member is in the slice, which the batch borrows.
        let matrix = unsafe { Matrix::new(start, T::KIND, [rows, cols], [down, across]) };
        Ok(Self::new(matrix, Places::Stride(onward), Some(count)))
    }

    fn at_offsets<T: Element>(
        data: *mut [T],
        offsets: &'a [usize],
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Result<Self, Error> {
        let (Some(&lowest), Some(&highest)) = (offsets.iter().min(), offsets.iter().max()) else {
            return Self::strided(data, 0, [shape[0], shape[1], 0], [0; 3]);
        };
        checked(data, lowest, shape, strides)?;
        let ptr = data.cast();
        let matrix = Matrix {
            ptr,
            ..checked(data, highest, shape, strides)?
        };
        // SAFETY: the two types have one layout, and every value is valid for both.
        let signed = unsafe { std::slice::from_raw_parts(offsets.as_ptr().cast(), offsets.len()) };
        Ok(Self::new(
            matrix,
            Places::Offsets(signed),
            Some(offsets.len()),
        ))
    }

    /// From matrices with their conjugation, which is returned too.
    fn listed<T: Element>(
        views: impl Iterator<Item = (Matrix, bool)>,
    ) -> Result<(Self, bool), Error> {
        let layout = |(m, flag): (Matrix, bool)| (m.rows, m.cols, m.row_stride, m.col_stride, flag);
        let mut views = views.peekable();
        let none = (View::<T>::column(&[]).matrix, false);
        let first = views.peek().copied().unwrap_or(none);
        let mut addresses = Vec::new();
        for (index, view) in views.enumerate() {
            if layout(view) != layout(first) {
                return Err(Error::UnlikeMember { index });
            }
            addresses.try_reserve(1).map_err(|_| Error::OutOfMemory)?;
            addresses.push(view.0.ptr);
        }
        let (matrix, count) = (first.0, Some(addresses.len()));
        let places = KeptPlaces::Addresses(addresses);
        Ok((
            Self {
                matrix,
                places,
                count,
            },
            first.1,
        ))
    }

    /// Whether it is a list of no views, which could have had any shape.
    #[inline]
    pub fn is_shapeless(&self) -> bool {
        matches!(self.series().places, Places::Addresses([]))
    }

    #[inline(always)]
    pub fn series(&self) -> Series<'_> {
        let places = match &self.places {
            KeptPlaces::Borrowed(places) => *places,
            KeptPlaces::Addresses(list) => Places::Addresses(list),
        };
        // SAFETY: each constructor checked every member.
        unsafe { Series::new(self.matrix, places) }
    }

    #[inline(always)]
    fn borrowed(&self) -> Members<'_> {
        Members::new(self.matrix, self.series().places, self.count)
    }
}

macro_rules! common {
    ($name:literal, $slice:ty) => {
        /// `count` matrices of `rows` × `cols`, back to back from the start of `data`, each stored column
        /// after column. For rows after rows, exchange the extents and call [`Self::transposed`].
        ///
        /// ```
        #[doc = concat!("# use fmatmul::", $name, ";")]
        /// let mut data = [0.0; 24];
        #[doc = concat!("assert!(", $name, "::column_major(&mut data, 2, 3, 4).is_ok());")]
        #[doc = concat!("assert!(", $name, "::column_major(&mut data, 2, 3, 5).is_err());")]
        /// # Ok::<(), fmatmul::Error>(())
        /// ```
        pub fn column_major(
            data: $slice,
            rows: usize,
            cols: usize,
            count: usize,
        ) -> Result<Self, Error> {
            let member = isize::try_from(rows.saturating_mul(cols)).unwrap_or(isize::MAX);
            Self::strided(data, 0, [rows, cols, count], [1, rows as isize, member])
        }

        /// The transpose of each member. Nothing is copied.
        ///
        /// ```
        #[doc = concat!("# use fmatmul::", $name, ";")]
        /// # let mut data = [0.0; 24];
        #[doc = concat!("let batch = ", $name, "::column_major(&mut data, 2, 3, 4)?;")]
        /// assert_eq!(batch.transposed().shape(), [3, 2]);
        /// # Ok::<(), fmatmul::Error>(())
        /// ```
        pub fn transposed(mut self) -> Self {
            self.members.matrix = self.members.matrix.transposed();
            self
        }

        /// The rows and columns of each member.
        ///
        /// ```
        #[doc = concat!("# use fmatmul::", $name, ";")]
        /// # let mut data = [0.0; 24];
        #[doc = concat!("let batch = ", $name, "::column_major(&mut data, 2, 3, 4)?;")]
        /// assert_eq!(batch.shape(), [2, 3]);
        /// # Ok::<(), fmatmul::Error>(())
        /// ```
        pub fn shape(&self) -> [usize; 2] {
            [self.members.matrix.rows, self.members.matrix.cols]
        }

        /// How many members it has, or `None` if it was made from a single view.
        ///
        /// ```
        #[doc = concat!("# use fmatmul::", $name, ";")]
        /// # let mut data = [0.0; 24];
        #[doc = concat!("let batch = ", $name, "::column_major(&mut data, 2, 3, 4)?;")]
        /// assert_eq!(batch.count(), Some(4));
        /// # Ok::<(), fmatmul::Error>(())
        /// ```
        pub fn count(&self) -> Option<usize> {
            self.members.count
        }
    };
}

impl<'a, T: Element> Batch<'a, T> {
    /// `shape` is rows, columns and count. Element `(i, j)` of member `l` is
    /// `data[first + i * strides[0] + j * strides[1] + l * strides[2]]`.
    ///
    /// ```
    /// # use fmatmul::{Batch, BatchMut, matmul_update};
    /// let windows = Batch::strided(&[1, 2, 3, 4], 0, [2, 1, 3], [1, 0, 1])?;
    /// let mut squares = [0; 3];
    /// let c = BatchMut::column_major(&mut squares, 1, 1, 3)?;
    /// matmul_update(c, 1, windows.clone().transposed(), windows, None)?;
    /// assert_eq!(squares, [5, 13, 25]);
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn strided(
        data: &'a [T],
        first: usize,
        shape: [usize; 3],
        strides: [isize; 3],
    ) -> Result<Self, Error> {
        let data = std::ptr::from_ref(data).cast_mut();
        Members::strided(data, first, shape, strides).map(|members| Self::new(members, false))
    }

    /// Member `l` is [`View::strided`] with `offsets[l]` as its `first`. Offsets may repeat.
    ///
    /// ```
    /// # use fmatmul::{Batch, BatchMut, View, matmul_update};
    /// let rows = Batch::at_offsets(&[1, 2, 30, 40], &[2, 0, 2], [1, 2], [0, 1])?;
    /// let mut sums = [0; 3];
    /// let c = BatchMut::column_major(&mut sums, 1, 1, 3)?;
    /// matmul_update(c, 1, rows, View::column(&[1, 1]), None)?;
    /// assert_eq!(sums, [70, 3, 70]);
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn at_offsets(
        data: &'a [T],
        offsets: &'a [usize],
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Result<Self, Error> {
        let data = std::ptr::from_ref(data).cast_mut();
        Members::at_offsets(data, offsets, shape, strides).map(|members| Self::new(members, false))
    }

    /// Views of any slices, which must all have one shape, the same strides, and one conjugation.
    ///
    /// ```
    /// # use fmatmul::{Batch, BatchMut, View, ViewMut, matmul_update};
    /// let (x, mut y) = ([vec![1, 2], vec![3, 4]], [vec![0, 0], vec![0, 0]]);
    /// let a = Batch::from_views(x.iter().map(|x| View::column(x)))?;
    /// let c = BatchMut::from_views(y.iter_mut().map(|y| ViewMut::column(y)))?;
    /// matmul_update(c, 1, a, View::row(&[10]), None)?;
    /// assert_eq!(y, [[10, 20], [30, 40]]);
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn from_views(views: impl IntoIterator<Item = View<'a, T>>) -> Result<Self, Error> {
        let views = views
            .into_iter()
            .map(|view| (view.matrix, view.is_conjugated));
        Members::listed::<T>(views)
            .map(|(members, is_conjugated)| Self::new(members, is_conjugated))
    }

    /// The complex conjugate of each member, as [`View::conjugated`] gives.
    ///
    /// ```
    /// # use fmatmul::{Batch, BatchMut, matmul_update};
    /// use num_complex::Complex;
    ///
    /// let mut z = [Complex::new(3.0, 4.0), Complex::new(0.0, 2.0)];
    /// let data = z;
    /// let x = Batch::column_major(&data, 1, 1, 2)?;
    /// let c = BatchMut::column_major(&mut z, 1, 1, 2)?;
    /// matmul_update(c, Complex::ONE, x.clone().conjugated(), x, None)?;
    /// assert_eq!(z, [25.0.into(), 4.0.into()]);
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn conjugated(self) -> Self {
        Self::new(self.members, !self.is_conjugated && T::KIND.is_complex())
    }

    common!("Batch", &'a [T]);

    #[inline(always)]
    fn new(members: Members<'a>, is_conjugated: bool) -> Self {
        Self {
            members,
            is_conjugated,
            data: PhantomData,
        }
    }
}

impl<'a, T: Element> BatchMut<'a, T> {
    /// As [`Batch::strided`]. Each member must be a valid [`ViewMut`], and share no element with another.
    ///
    /// ```
    /// # use fmatmul::{BatchMut, Error};
    /// let mut data = [0.0; 12];
    /// assert!(BatchMut::strided(&mut data, 0, [2, 2, 3], [3, 6, 1]).is_ok());
    /// assert_eq!(BatchMut::strided(&mut data, 0, [2, 2, 3], [1, 2, 3]).err(), Some(Error::Overlap));
    /// ```
    pub fn strided(
        data: &'a mut [T],
        first: usize,
        shape: [usize; 3],
        strides: [isize; 3],
    ) -> Result<Self, Error> {
        Self::if_distinct(Members::strided(data, first, shape, strides)?)
    }

    /// As [`Batch::at_offsets`], with the conditions of [`Self::strided`].
    ///
    /// ```
    /// # use fmatmul::BatchMut;
    /// let mut whole = [0.0; 4 * 4];
    /// let blocks = BatchMut::at_offsets(&mut whole, &[0, 2, 8, 10], [2, 2], [1, 4])?;
    /// assert_eq!(blocks.count(), Some(4));
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn at_offsets(
        data: &'a mut [T],
        offsets: &'a [usize],
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Result<Self, Error> {
        Self::if_distinct(Members::at_offsets(data, offsets, shape, strides)?)
    }

    /// As [`Batch::from_views`].
    ///
    /// ```
    /// # use fmatmul::{BatchMut, Error, ViewMut};
    /// let (mut x, mut y) = ([0.0; 2], [0.0; 2]);
    /// assert!(BatchMut::from_views([ViewMut::column(&mut x), ViewMut::column(&mut y)]).is_ok());
    /// let unlike = BatchMut::from_views([ViewMut::column(&mut x), ViewMut::row(&mut y)]);
    /// assert_eq!(unlike.err(), Some(Error::UnlikeMember { index: 1 }));
    /// ```
    pub fn from_views(views: impl IntoIterator<Item = ViewMut<'a, T>>) -> Result<Self, Error> {
        let views = views.into_iter().map(|view| (view.matrix, false));
        Members::listed::<T>(views).map(|(members, _)| Self::new(members))
    }

    common!("BatchMut", &'a mut [T]);

    fn if_distinct(members: Members<'a>) -> Result<Self, Error> {
        match are_distinct(&members.series(), members.count.unwrap_or(1)) {
            Some(true) => Ok(Self::new(members)),
            Some(false) => Err(Error::Overlap),
            None => Err(Error::OutOfMemory),
        }
    }

    #[inline(always)]
    fn new(members: Members<'a>) -> Self {
        Self {
            members,
            data: PhantomData,
        }
    }
}

impl<'a, T: Element> From<View<'a, T>> for Batch<'a, T> {
    #[inline(always)]
    fn from(view: View<'a, T>) -> Self {
        Self::new(
            Members::new(view.matrix, Places::Stride(0), None),
            view.is_conjugated,
        )
    }
}

impl<'a, T: Element> From<&'a Batch<'_, T>> for Batch<'a, T> {
    #[inline(always)]
    fn from(batch: &'a Batch<'_, T>) -> Self {
        Self::new(batch.members.borrowed(), batch.is_conjugated)
    }
}

impl<'a, T: Element> From<ViewMut<'a, T>> for BatchMut<'a, T> {
    #[inline(always)]
    fn from(view: ViewMut<'a, T>) -> Self {
        Self::new(Members::new(view.matrix, Places::Stride(0), None))
    }
}

impl<'a, T: Element> From<&'a mut BatchMut<'_, T>> for BatchMut<'a, T> {
    #[inline(always)]
    fn from(batch: &'a mut BatchMut<'_, T>) -> Self {
        Self::new(batch.members.borrowed())
    }
}
