//! Intel with AVX-512, measured on an Ice Lake Xeon.

use super::default;
use super::table::{NEVER, Tuning};

pub const TUNING: Tuning = Tuning {
    // The engine led OpenBLAS by 1 to 37%. MKL led by up to 15% on one thread; below 1000, checking
    // its operands costs most of that.
    openblas_from_extent: NEVER,
    mkl_from_extent: 1000,
    other_blas_from_extent: 3000,
    ..default::TUNING
};
