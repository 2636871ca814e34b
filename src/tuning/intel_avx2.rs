//! Intel with AVX2. Not measured: the engine takes the default.

use super::default;
use super::table::Tuning;

pub const TUNING: Tuning = Tuning {
    // Estimates: the tiles are Zen 3's, and MKL is at home.
    openblas_from_extent: 3000,
    mkl_from_extent: 1000,
    other_blas_from_extent: 3000,
    ..default::TUNING
};
