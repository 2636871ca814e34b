//! Random matrices for one product.

use fmatmul::internals::{Category, Kind, Matrix, Product};

#[derive(Clone, Copy)]
pub struct Cell {
    kind: Kind,
    /// m, k and n.
    shape: [usize; 3],
    transposed: [bool; 2],
    is_gram: bool,
}

impl Cell {
    /// `form` has a letter for each operand: `n`, or `t` if it is transposed. The second may be `g`, for
    /// the first one's own transpose.
    pub fn new(kind: Kind, shape: [usize; 3], form: &str) -> Option<Self> {
        let &[first @ (b'n' | b't'), second @ (b'n' | b't' | b'g')] = form.as_bytes() else {
            return None;
        };
        (second != b'g' || shape[0] == shape[2]).then_some(Self {
            kind,
            shape,
            transposed: [first == b't', second == b't'],
            is_gram: second == b'g',
        })
    }
}

pub struct Operands {
    pub product: Product,
    _memory: [Vec<u128>; 3],
}

impl Operands {
    pub fn new(
        Cell {
            kind,
            shape: [m, k, n],
            transposed,
            is_gram,
        }: Cell,
    ) -> Self {
        let mut memory = [m * k, k * n, m * n].map(|len| random(kind, len));
        // SAFETY: each vector holds its matrix, and lives as long as the product.
        let mut view = |index: usize, rows, cols, transposed| unsafe {
            let data = memory[index].as_mut_ptr().cast();
            match transposed {
                true => Matrix::dense(data, kind, cols, rows).transposed(),
                false => Matrix::dense(data, kind, rows, cols),
            }
        };
        let a = view(0, m, k, transposed[0]);
        let b = if is_gram {
            a.transposed()
        } else {
            view(1, k, n, transposed[1])
        };
        Self {
            product: Product::new(view(2, m, n, false), a, b),
            _memory: memory,
        }
    }
}

/// Random data, aligned as `malloc` would. Real numbers lie between 0 and 1.
fn random(kind: Kind, len: usize) -> Vec<u128> {
    let word = || match kind.part() {
        Kind::Real4 => (0..4).fold(0, |word, _| {
            word << 32 | u128::from(fastrand::f32().to_bits())
        }),
        Kind::Real8 => (0..2).fold(0, |word, _| {
            word << 64 | u128::from(fastrand::f64().to_bits())
        }),
        Kind::Real2 | Kind::Real3 => {
            fastrand::u128(..) & (u128::MAX / 0xffff * 0x03ff) | (u128::MAX / 0xffff * 0x3800)
        }
        Kind::Real10 => 0x3ffe << 64 | 1 << 63 | u128::from(fastrand::u64(..)),
        Kind::Real16 => 0x3ffe << 112 | fastrand::u128(..) >> 16,
        _ if kind.category() == Category::Logical => u128::from(fastrand::u8(..) == 0),
        _ => fastrand::u128(..),
    };
    std::iter::repeat_with(word)
        .take((len * kind.size()).div_ceil(16))
        .collect()
}
