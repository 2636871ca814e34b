//! AMD Zen 4, measured on a Zen 4 EPYC.

use super::default;
use super::table::{NEVER, Tuning};
use fmatmul_kernels::slices;

pub const TUNING: Tuning = Tuning {
    // The engine led the better of OpenBLAS and MKL by 11%. No other BLAS was measured.
    openblas_from_extent: NEVER,
    mkl_from_extent: NEVER,
    other_blas_from_extent: 3000,

    // What won in both of two runs of the tuner. This gains 3 to 6%,
    gram_from_depth: 48,
    // 10 to 18%,
    streamed_row_bytes: 64,
    // and 4 to 6%.
    few_streams: 16,

    // It gains 9% at a depth of 8.
    unfused_start_below_depth: 128,
    // Both kinds of tile were timed on the same shapes, and slices with and without hints.
    held_block_columns: 4,
    held_block_registers: 32,
    fetched_slice_bytes: slices::LEAST_BYTES,
    // Up to 1.9 times as fast in L1, and 10% in L2: fewer loads cross a cache line. From 9 MB it is a tie.
    half_width_below_bytes: 8 << 20,
    // It gains 30% at two registers, and 5% at eight.
    half_width_below_registers: 8,

    // Not timed against the default's values: the others were measured with these.
    reread_bytes: 16 << 10,
    aligned_row_bytes: NEVER,
    whole_strips_below_terms: 1,
    b_strip_twelfths: 4,
    pack_b_from_rows: 512,
    ..default::TUNING
};
