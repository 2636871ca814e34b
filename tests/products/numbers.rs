//! Matrices of any floating values, for tests that look at bits and flags.

use crate::trial::guarded::{Guarded, Layout};
use fmatmul::internals::float_env::Flags;
use fmatmul::internals::{Backend, Kind, Matrix, Product, Settings, multiply};

pub struct Numbers {
    pub array: Guarded,
}

impl Numbers {
    pub fn new(kind: Kind, shape: [usize; 2], row_major: bool, part: impl FnMut() -> f64) -> Self {
        Self::laid_out(
            kind,
            shape,
            Layout {
                row_major,
                ..Layout::default()
            },
            part,
        )
    }

    pub fn laid_out(
        kind: Kind,
        shape: [usize; 2],
        layout: Layout,
        mut part: impl FnMut() -> f64,
    ) -> Self {
        let mut numbers = Self {
            array: Guarded::new(kind, shape, layout),
        };
        for at in 0..shape[0] * shape[1] {
            numbers.set(at % shape[0], at / shape[0], [part(), part()]);
        }
        numbers
    }

    pub fn set(&mut self, i: usize, j: usize, value: [f64; 2]) {
        let size = self.array.kind.part().size();
        for (bytes, x) in self.array.element(i, j).chunks_mut(size).zip(value) {
            match size {
                4 => bytes.copy_from_slice(&(x as f32).to_le_bytes()),
                _ => bytes.copy_from_slice(&x.to_le_bytes()),
            }
        }
    }

    pub fn get(&mut self, i: usize, j: usize) -> [f64; 2] {
        let size = self.array.kind.part().size();
        let mut parts = self
            .array
            .element(i, j)
            .chunks(size)
            .map(|bytes| match size {
                4 => f32::from_le_bytes(bytes.try_into().unwrap()).into(),
                _ => f64::from_le_bytes(bytes.try_into().unwrap()),
            });
        [(); 2].map(|()| parts.next().unwrap_or(0.0))
    }

    pub fn view(&self) -> Matrix {
        // SAFETY: the array outlives each product.
        unsafe {
            Matrix::new(
                self.array.base,
                self.array.kind,
                self.array.shape,
                self.array.strides,
            )
        }
    }

    /// The product's elements, column after column, and the flags that it raised.
    pub fn times(&self, other: &Self, settings: &Settings) -> (Vec<[f64; 2]>, Flags) {
        let [m, n] = [self.array.shape[0], other.array.shape[1]];
        let kind = self.array.kind.promote(other.array.kind).unwrap();
        let mut c = Self {
            array: Guarded::new(kind, [m, n], Layout::default()),
        };
        Flags::NONE.install();
        let route = multiply(&Product::new(c.view(), self.view(), other.view()), settings);
        let flags = Flags::current();
        assert_eq!(route.name() == "loops", settings.backend == Backend::Loops);
        ((0..m * n).map(|at| c.get(at % m, at / m)).collect(), flags)
    }
}
