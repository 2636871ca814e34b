//! For CPUs that have not been measured: the values of the family that has been measured most.

use super::table::{NEVER, Tuning};
use super::zen2_3;

pub const TUNING: Tuning = Tuning {
    // The engine is not tuned here, and a BLAS may be.
    openblas_from_extent: 512,
    mkl_from_extent: 512,
    other_blas_from_extent: 512,
    // It takes a step more where additions and multiply-adds share their units.
    unfused_start_below_depth: 1,
    // It suits the small L1 and L2 of that family.
    short_pass_depth: NEVER,
    ..zen2_3::TUNING
};
