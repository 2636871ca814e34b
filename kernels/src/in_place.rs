//! The kernels for a matrix times a vector that read any stride or kind in place.

use crate::arithmetic::{Integer, Lanewise, Real};
use crate::kind::Kind;
use crate::scalar::{Promotes, Scalar};
use crate::simd::{Baseline, Register, Word};
use crate::tile::{PromotingColumns, PromotingDots, StridedColumns, StridedDots, Tile};

/// Two ways through one product. Each takes all rows, one column, and a plain epilogue.
#[derive(Clone, Copy)]
pub struct InPlaceTiles {
    /// Along the rows of `a`.
    pub dots: Tile,
    /// Down its columns.
    pub columns: Tile,
}

/// For one kind of `a`. `b` and `c` have the product's kind.
pub struct InPlace {
    pub kind: Kind,
    /// At any strides.
    pub strided: InPlaceTiles,
    /// If `a` has a lower kind: for dense lines that fill the widest register.
    pub promoting: Option<InPlaceTiles>,
}

impl InPlace {
    const fn strided<A: Promotes<T>, T: Scalar + Promotes<T>, R: Word>(kind: Kind) -> Self {
        Self {
            kind,
            strided: InPlaceTiles {
                dots: R::enter::<StridedDots<A, T>>,
                columns: R::enter::<StridedColumns<A, T>>,
            },
            promoting: None,
        }
    }

    const fn promoting<A: Promotes<T>, T: Scalar + Promotes<T>, M: Lanewise<R>, R: Register>(
        kind: Kind,
    ) -> Self {
        Self {
            promoting: Some(InPlaceTiles {
                dots: R::enter::<PromotingDots<A, T, M, R>>,
                columns: R::enter::<PromotingColumns<A, T, M, R>>,
            }),
            ..Self::strided::<A, T, Baseline>(kind)
        }
    }

    /// For products of this kind, whose own comes first. Empty for the complex kinds.
    pub(crate) const fn all<R: Register>(product: Kind) -> &'static [Self] {
        macro_rules! list {
            ($own:ident: $to:ty, $math:ty, [$($kind:ident: $from:ty),*]) => {
                const { &[
                    Self::strided::<$to, $to, Baseline>(Kind::$own),
                    $(Self::promoting::<$from, $to, $math, R>(Kind::$kind)),*
                ] }
            };
        }
        match product {
            Kind::Integer1 => list!(Integer1: i8, Integer<1>, []),
            Kind::Integer2 => list!(Integer2: i16, Integer<2>, [Integer1: i8]),
            Kind::Integer4 => list!(Integer4: i32, Integer<4>, [Integer2: i16, Integer1: i8]),
            Kind::Integer8 => {
                list!(Integer8: i64, Integer<8>, [Integer4: i32, Integer2: i16, Integer1: i8])
            }
            Kind::Real4 => list!(Real4: f32, Real<4>,
                [Integer4: i32, Integer8: i64, Integer2: i16, Integer1: i8]),
            Kind::Real8 => list!(Real8: f64, Real<8>,
                [Real4: f32, Integer4: i32, Integer8: i64, Integer2: i16, Integer1: i8]),
            _ => &[],
        }
    }

    /// No vector unit multiplies these, but with AVX2 comes `mulx`, which saves a quarter of the time.
    pub(crate) const fn integer16<R: Word>() -> [Self; 5] {
        [
            Self::strided::<i128, i128, R>(Kind::Integer16),
            Self::strided::<i64, i128, R>(Kind::Integer8),
            Self::strided::<i32, i128, R>(Kind::Integer4),
            Self::strided::<i16, i128, R>(Kind::Integer2),
            Self::strided::<i8, i128, R>(Kind::Integer1),
        ]
    }
}
