//! An update without its matrices, and what the tiles make of it.

use super::scale::Scale;
use crate::element::{Category, Kind};
use fmatmul_kernels::Epilogue;

#[derive(Clone, Copy)]
pub struct Scaling {
    /// Whether to conjugate `a` and `b`.
    pub conjugates: [bool; 2],
    pub alpha: Scale,
    /// `None` if there is no addend.
    pub beta: Option<Scale>,
}

impl Scaling {
    /// Whether the tiles can do all of it as they write a result of this kind.
    #[inline(always)]
    pub fn suits_tiles(&self, kind: Kind) -> bool {
        let is_unscaled = matches!(self.alpha, Scale::One);
        match kind.category() {
            // Tiles scale partial sums, and infinite ones of both signs would add up to NaN.
            _ if kind.is_blas_type() => self.alpha.is_finite(kind),
            Category::Integer | Category::Unsigned => {
                is_unscaled && matches!(self.beta, None | Some(Scale::One))
            }
            _ => is_unscaled && self.beta.is_none(),
        }
    }

    /// For `a`, `b` and `c` of these kinds, where the addend is `c` itself.
    #[inline(always)]
    pub fn epilogue(&self, [a, b, c]: [Kind; 3]) -> Epilogue {
        let step = |scale: Scale, real: u8, complex: u8| match scale {
            Scale::One => 0,
            Scale::By(_) if c.is_complex() => complex,
            _ => real,
        };
        let mut epilogue = Epilogue::of(step(
            self.alpha,
            Epilogue::REAL_ALPHA,
            Epilogue::COMPLEX_ALPHA,
        ));
        epilogue.alpha = self.alpha.bytes(c);
        if let Some(beta) = self.beta {
            epilogue.steps |=
                Epilogue::ADD | step(beta, Epilogue::REAL_BETA, Epilogue::COMPLEX_BETA);
            epilogue.beta = beta.bytes(c);
        }
        // conj(a)·b = conj(a·conj(b)), and a real operand is its own conjugate.
        let (first, second) = (
            self.conjugates[0] && a.is_complex(),
            self.conjugates[1] && b.is_complex(),
        );
        if a.is_complex() && b.is_complex() && first != second {
            epilogue.steps |= Epilogue::CONJUGATE_B;
        }
        if first || (second && !a.is_complex()) {
            epilogue.steps |= Epilogue::CONJUGATE_SUMS;
        }
        epilogue
    }
}
