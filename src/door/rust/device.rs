//! Matrices that stay on the GPU.

use super::{Batch, BatchMut, Error, caller};
use crate::dispatch::resident::{Factors, Resident, ResidentError};
use crate::element::Element;
use crate::host::pages::advise_if_fresh;
use crate::update::Series;
use crate::view::Matrix;
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

/// A type that a [`DeviceMatrix`] can hold: `f32`, `f64`, their `Complex`, `half::f16` and `half::bf16`.
pub trait DeviceElement: Element {
    /// The type of α and β, in which the terms are summed: `f32` for the halves, and else `Self`.
    type Factor: Copy;

    #[doc(hidden)]
    fn widen(factor: Self::Factor) -> Complex64;
}

macro_rules! device_elements {
    ($($type:ty => $factor:ty, $widen:expr;)*) => {$(
        impl DeviceElement for $type {
            type Factor = $factor;

            fn widen(factor: $factor) -> Complex64 {
                $widen(factor)
            }
        }
    )*};
}

device_elements! {
    f16 => f32, f32::widen;
    bf16 => f32, f32::widen;
    f32 => f32, |x| f64::from(x).into();
    f64 => f64, Complex64::from;
    Complex32 => Complex32, |Complex32 { re, im }| Complex64::new(re.into(), im.into());
    Complex64 => Complex64, Complex64::from;
}

/// A matrix, or a batch of them, that stays on the GPU. Without a GPU it lives in host memory.
///
/// Making one is consent to use a GPU, unless `FMATMUL_GPU=0`. It is a value: a clone shares the
/// elements until either is updated, and the last to be dropped frees them. After an error, every
/// matrix is as it was. Products use the default IEEE modes, and raise no flags.
///
/// ```
/// use fmatmul::{DeviceMatrix, View};
///
/// let a = DeviceMatrix::new(View::row_major(&[1.0, 1.0, 1.0, 0.0], 2, 2)?)?;
/// let mut x = DeviceMatrix::new(View::column(&[1.0, 0.0]))?;
/// for _ in 0..10 {
///     x = a.matmul(&x)?;
/// }
/// assert_eq!(x.to_vec()?, [89.0, 55.0]);
/// assert_eq!((x.shape(), x.count()), ([2, 1], None));
/// println!("{}", if x.is_on_gpu() { "on the GPU" } else { "on the host" });
/// # Ok::<(), fmatmul::Error>(())
/// ```
#[derive(Clone)]
pub struct DeviceMatrix<T> {
    resident: Resident,
    element: PhantomData<T>,
}

impl<T: DeviceElement> DeviceMatrix<T> {
    /// A copy of a [`View`](super::View) or of a [`Batch`], with any strides.
    ///
    /// ```
    /// # use fmatmul::{Batch, DeviceMatrix};
    /// let three = DeviceMatrix::new(Batch::column_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2, 1, 3)?)?;
    /// assert_eq!((three.shape(), three.count()), ([2, 1], Some(3)));
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn new<'a>(source: impl Into<Batch<'a, T>>) -> Result<Self, Error>
    where
        T: 'a,
    {
        Self::rounded(source)
    }

    /// As [`Self::new`], but `f32` and `f64` may be rounded to a half-precision `T`, to nearest.
    ///
    /// ```
    /// # use fmatmul::{DeviceMatrix, View};
    /// use half::f16;
    ///
    /// let ones = DeviceMatrix::<f16>::rounded(View::column(&[1.0001f32; 4096]))?;
    /// // A sum in half precision would stop at 2048.
    /// assert_eq!(ones.transposed().matmul(&ones)?.to_vec()?, [f16::from_f32(4096.0)]);
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn rounded<'a, S: DeviceElement + 'a>(
        source: impl Into<Batch<'a, S>>,
    ) -> Result<Self, Error> {
        let source = source.into();
        let copy = Resident::new(&source.members.series(), source.count(), Some(T::KIND));
        let copy = Self::holding(copy.map_err(error::<S, T>)?);
        Ok(if source.is_conjugated {
            copy.conjugated()
        } else {
            copy
        })
    }

    /// Rows and columns; of each member, for a batch.
    pub fn shape(&self) -> [usize; 2] {
        self.resident.shape()
    }

    /// How many members it has, or `None` if it is one matrix.
    pub fn count(&self) -> Option<usize> {
        self.resident.count()
    }

    /// Whether it is on a GPU, and not in host memory.
    pub fn is_on_gpu(&self) -> bool {
        self.resident.is_on_gpu()
    }

    /// The transpose of each member. Nothing is copied.
    pub fn transposed(&self) -> Self {
        Self::holding(self.resident.transposed())
    }

    /// The complex conjugate. Nothing is copied, and a real matrix stays as it is.
    ///
    /// ```
    /// # use fmatmul::{DeviceMatrix, View};
    /// use num_complex::Complex;
    ///
    /// let x = DeviceMatrix::new(View::column(&[Complex::new(3.0, 4.0), Complex::ONE]))?;
    /// assert_eq!(x.transposed().conjugated().matmul(&x)?.to_vec()?, [Complex::new(26.0, 0.0)]);
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn conjugated(&self) -> Self {
        Self::holding(self.resident.conjugated())
    }

    /// The batch of these members, which may repeat. No element is copied.
    ///
    /// ```
    /// # use fmatmul::{Batch, DeviceMatrix};
    /// let x = DeviceMatrix::new(Batch::column_major(&[2.0, 3.0, 5.0], 1, 1, 3)?)?;
    /// assert_eq!(x.select(&[2, 2, 0])?.matmul(&x)?.to_vec()?, [10.0, 15.0, 10.0]);
    /// assert!(x.select(&[3]).is_err());
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn select(&self, members: &[usize]) -> Result<Self, Error> {
        self.resident
            .select(members)
            .map(Self::holding)
            .map_err(error::<T, T>)
    }

    /// `self · b`: a batch if either is. One matrix, on either side, serves every member of a batch.
    ///
    /// A GPU computes it after this returns.
    ///
    /// ```
    /// # use fmatmul::{Batch, DeviceMatrix, View};
    /// let sum = DeviceMatrix::new(View::row(&[1.0, 1.0]))?;
    /// let pairs = DeviceMatrix::new(Batch::column_major(&[1.0, 2.0, 3.0, 4.0], 2, 1, 2)?)?;
    /// assert_eq!(sum.matmul(&pairs)?.to_vec()?, [3.0, 7.0]);
    /// assert!(sum.matmul(&sum).is_err());
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    #[track_caller]
    pub fn matmul(&self, b: &Self) -> Result<Self, Error> {
        let product = Resident::product(&self.resident, &b.resident, caller());
        product.map(Self::holding).map_err(error::<T, T>)
    }

    /// `self ← α·a·b + β·self`, with the factors of [`matmul_update`](super::matmul_update).
    /// It is in place, unless another matrix shares the elements.
    ///
    /// ```
    /// # use fmatmul::{DeviceMatrix, View};
    /// let a = DeviceMatrix::new(View::column_major(&[1.0, 2.0, 3.0, 4.0], 2, 2)?)?;
    /// let x = DeviceMatrix::new(View::column(&[1.0, 1.0]))?;
    /// let mut y = DeviceMatrix::new(View::column(&[100.0, 200.0]))?;
    /// y.update(-1.0, &a, &x, Some(0.5))?;
    /// assert_eq!(y.to_vec()?, [46.0, 94.0]);
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    #[track_caller]
    pub fn update(
        &mut self,
        alpha: T::Factor,
        a: &Self,
        b: &Self,
        beta: Option<T::Factor>,
    ) -> Result<(), Error> {
        let factors = Factors {
            alpha: T::widen(alpha),
            beta: beta.map(T::widen),
        };
        (self
            .resident
            .update(factors, &a.resident, &b.resident, caller()))
        .map_err(error::<T, T>)
    }

    /// Waits for the elements, and writes them to a [`ViewMut`](super::ViewMut) or a [`BatchMut`].
    /// Halves may be widened to `f32` or `f64`.
    ///
    /// ```
    /// # use fmatmul::{DeviceMatrix, View, ViewMut};
    /// let x = DeviceMatrix::<half::bf16>::rounded(View::column(&[1.0, 257.0]))?;
    /// let mut back = [0.0f32; 2];
    /// x.to_host(ViewMut::column(&mut back))?;
    /// assert_eq!(back, [1.0, 256.0]);
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn to_host<'a, U: DeviceElement + 'a>(
        &self,
        target: impl Into<BatchMut<'a, U>>,
    ) -> Result<(), Error> {
        let target = target.into();
        if target.members.is_shapeless() && self.count() == Some(0) {
            return Ok(());
        }
        (self
            .resident
            .to_host(&target.members.series(), target.count()))
        .map_err(error::<T, U>)
    }

    /// Waits for the elements, and gives them column after column, and member after member.
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        let ([rows, cols], mut elements) = (self.shape(), Vec::<T>::new());
        let len = rows * cols * self.count().unwrap_or(1);
        elements
            .try_reserve_exact(len)
            .or(Err(Error::OutOfMemory))?;
        let data = elements.as_mut_ptr().cast();
        advise_if_fresh(data, len * size_of::<T>());
        // SAFETY: the vector has room for every element, and a copy that succeeds writes them all.
        unsafe {
            let target = Series::dense(Matrix::dense(data, T::KIND, rows, cols));
            self.resident
                .to_host(&target, self.count())
                .map_err(error::<T, T>)?;
            elements.set_len(len);
        }
        Ok(elements)
    }

    /// Waits until the elements have been computed. Only a timing needs this.
    ///
    /// ```
    /// # use fmatmul::{DeviceMatrix, View};
    /// let a = DeviceMatrix::new(View::column_major(&[0.5f32; 64], 8, 8)?)?;
    /// let start = std::time::Instant::now();
    /// a.matmul(&a)?.wait()?;
    /// println!("{:?}", start.elapsed());
    /// # Ok::<(), fmatmul::Error>(())
    /// ```
    pub fn wait(&self) -> Result<(), Error> {
        self.resident.wait().map_err(error::<T, T>)
    }

    fn holding(resident: Resident) -> Self {
        Self {
            resident,
            element: PhantomData,
        }
    }
}

impl<T: DeviceElement> fmt::Debug for DeviceMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceMatrix")
            .field("shape", &self.shape())
            .field("count", &self.count())
            .field("is_on_gpu", &self.is_on_gpu())
            .finish()
    }
}

/// For a call that reads the one type and writes the other.
fn error<Source, Target>(error: ResidentError) -> Error {
    use ResidentError::*;
    match error {
        OperandShapes { a, b } => Error::OperandShapes { a, b },
        ResultShape { found, wanted } => Error::ResultShape { found, wanted },
        Counts { found, wanted } => Error::BatchCounts { found, wanted },
        NoSuchMember { index, count } => Error::NoSuchMember { index, count },
        Types { .. } | UnsupportedType(_) | Storage { .. } | ComplexFactor => Error::Conversion {
            from: type_name::<Source>(),
            to: type_name::<Target>(),
        },
        ResultsOverlap => Error::Overlap,
        TooLarge => Error::TooLarge,
        HostFull => Error::OutOfMemory,
        DeviceFull => Error::DeviceFull,
        Unavailable(cause) => Error::DeviceUnavailable(cause),
    }
}
