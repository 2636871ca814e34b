//! AMD Zen 4 and 5. The tuner has not run on one, so the engine takes the default.

use super::default;
use super::table::{NEVER, Tuning};

pub const TUNING: Tuning = Tuning {
    // On a Zen 5 the engine led the better of OpenBLAS and MKL by 16%. No other BLAS was measured.
    openblas_from_extent: NEVER,
    mkl_from_extent: NEVER,
    other_blas_from_extent: 3000,
    ..default::TUNING
};
