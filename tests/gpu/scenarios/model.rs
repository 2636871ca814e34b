//! An independent model of matrices and batches, in small whole numbers whose sums are exact.

use fastrand::Rng;
use fmatmul::{Batch, BatchMut, DeviceElement, DeviceMatrix, View};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use std::fmt::Debug;

pub trait Number: DeviceElement + PartialEq + Debug {
    const IS_COMPLEX: bool = false;
    fn of(x: Complex64) -> Self;
    fn factor(x: Complex64) -> Self::Factor;
}

macro_rules! numbers {
    ($($type:ty: $factor:ty, $is_complex:literal, $of:expr;)*) => {$(
        impl Number for $type {
            const IS_COMPLEX: bool = $is_complex;
            fn of(x: Complex64) -> Self {
                $of(x.re, x.im)
            }
            fn factor(x: Complex64) -> $factor {
                <$factor>::of(x)
            }
        }
    )*};
}

numbers! {
    f16: f32, false, |re, _| f16::from_f64(re);
    bf16: f32, false, |re, _| bf16::from_f64(re);
    f32: f32, false, |re, _| re as f32;
    f64: f64, false, |re, _| re;
    Complex32: Complex32, true, |re, im| Complex32::new(re as f32, im as f32);
    Complex64: Complex64, true, Complex64::new;
}

#[derive(Clone, Debug)]
pub struct Model {
    pub shape: [usize; 2],
    pub count: Option<usize>,
    /// Column after column, and member after member.
    pub values: Vec<Complex64>,
}

pub fn small_number<T: Number>(rng: &mut Rng) -> Complex64 {
    let im = if T::IS_COMPLEX { rng.i8(-3..=3) } else { 0 };
    Complex64::new(rng.i8(-3..=3).into(), im.into())
}

/// A factor that is often one of those with code of their own.
pub fn any_factor<T: Number>(rng: &mut Rng) -> Complex64 {
    match rng.bool() {
        true => f64::from(rng.i8(-1..=1)).into(),
        false => small_number::<T>(rng),
    }
}

impl Model {
    pub fn from_fn(
        shape @ [rows, cols]: [usize; 2],
        count: Option<usize>,
        mut value: impl FnMut([usize; 3]) -> Complex64,
    ) -> Self {
        let places = (0..rows * cols * count.unwrap_or(1))
            .map(|at| [at % rows, at / rows % cols, at / rows / cols]);
        let values = places.map(&mut value).collect();
        Self {
            shape,
            count,
            values,
        }
    }

    pub fn random<T: Number>(rng: &mut Rng, shape: [usize; 2], count: Option<usize>) -> Self {
        Self::from_fn(shape, count, |_| small_number::<T>(rng))
    }

    /// One matrix serves every member.
    pub fn at(&self, [row, col, member]: [usize; 3]) -> Complex64 {
        let member = if self.count.is_some() { member } else { 0 };
        self.values[row + self.shape[0] * (col + self.shape[1] * member)]
    }

    pub fn times(&self, b: &Self) -> Self {
        Self::from_fn(
            [self.shape[0], b.shape[1]],
            self.count.or(b.count),
            |[i, j, l]| {
                (0..b.shape[0])
                    .map(|p| self.at([i, p, l]) * b.at([p, j, l]))
                    .sum()
            },
        )
    }

    pub fn updated(&self, alpha: Complex64, product: &Self, beta: Option<Complex64>) -> Self {
        Self::from_fn(self.shape, self.count, |at| {
            alpha * product.at(at) + beta.unwrap_or_default() * self.at(at)
        })
    }

    pub fn elements<T: Number>(&self) -> Vec<T> {
        self.values.iter().copied().map(T::of).collect()
    }

    pub fn on_device<T: Number>(&self) -> Result<DeviceMatrix<T>, fmatmul::Error> {
        let (data, [rows, cols]) = (self.elements::<T>(), self.shape);
        match self.count {
            Some(count) => DeviceMatrix::new(Batch::column_major(&data, rows, cols, count)?),
            None => DeviceMatrix::new(View::column_major(&data, rows, cols)?),
        }
    }

    #[track_caller]
    pub fn assert_is<T: Number>(&self, matrix: &DeviceMatrix<T>) {
        assert_eq!((matrix.shape(), matrix.count()), (self.shape, self.count));
        assert_eq!(matrix.is_on_gpu(), super::expects_gpu());
        assert!(
            matrix.to_vec().unwrap() == self.elements::<T>(),
            "{matrix:?}"
        );
    }
}

/// A model in host memory, with random strides and a marker in every gap.
#[derive(Clone)]
pub struct Scattered<T> {
    pub data: Vec<T>,
    first: usize,
    strides: [isize; 3],
    /// Of each member, if a list places them.
    offsets: Option<Vec<usize>>,
    shape: [usize; 2],
    count: Option<usize>,
}

impl<T: Number> Scattered<T> {
    pub fn new(rng: &mut Rng, model: &Model) -> Self {
        let (extents, is_dense) = (
            [model.shape[0], model.shape[1], model.count.unwrap_or(1)],
            rng.u8(..3) == 0,
        );
        let (mut strides, mut first, mut span) = ([0; 3], 0, 1);
        for axis in [[0, 1, 2], [1, 0, 2], [2, 0, 1]][rng.usize(..if is_dense { 2 } else { 3 })] {
            span += usize::from(!is_dense && rng.bool());
            strides[axis] = span as isize;
            if !is_dense && rng.u8(..4) == 0 {
                strides[axis] *= -1;
                first += span * extents[axis].saturating_sub(1);
            }
            span *= extents[axis].max(1);
        }
        let offsets = model.count.filter(|_| rng.u8(..4) == 0).map(|count| {
            let mut offsets = Vec::from_iter(
                (0..count as isize).map(|l| first.wrapping_add_signed(l * strides[2])),
            );
            rng.shuffle(&mut offsets);
            offsets
        });
        let data = vec![T::of(77.0.into()); span];
        Self {
            data,
            first,
            strides,
            offsets,
            shape: model.shape,
            count: model.count,
        }
        .holding(model)
    }

    /// The same places, with other values.
    pub fn holding(&self, model: &Model) -> Self {
        let (mut other, [down, across, onward]) = (self.clone(), self.strides);
        Model::from_fn(self.shape, self.count, |at @ [i, j, l]| {
            let start = self
                .offsets
                .as_ref()
                .map_or(self.first as isize + l as isize * onward, |list| {
                    list[l] as isize
                });
            other.data[(start + i as isize * down + j as isize * across) as usize] =
                T::of(model.at(at));
            Complex64::ZERO
        });
        other
    }

    pub fn source(&self) -> Batch<'_, T> {
        let (
            &Self {
                first,
                shape: shape @ [rows, cols],
                strides,
                ..
            },
            inner,
        ) = (self, [self.strides[0], self.strides[1]]);
        match (&self.offsets, self.count) {
            (Some(offsets), _) => Batch::at_offsets(&self.data, offsets, shape, inner).unwrap(),
            (_, Some(count)) => {
                Batch::strided(&self.data, first, [rows, cols, count], strides).unwrap()
            }
            _ => View::strided(&self.data, first, shape, inner)
                .unwrap()
                .into(),
        }
    }

    pub fn target(&mut self) -> BatchMut<'_, T> {
        let (shape @ [rows, cols], strides @ [down, across, _]) = (self.shape, self.strides);
        let target = match &self.offsets {
            Some(offsets) => BatchMut::at_offsets(&mut self.data, offsets, shape, [down, across]),
            None => BatchMut::strided(
                &mut self.data,
                self.first,
                [rows, cols, self.count.unwrap_or(1)],
                strides,
            ),
        };
        target.unwrap()
    }
}
