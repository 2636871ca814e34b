//! Intel with AVX-512, measured on an Ice Lake Xeon unless a note names another.

use super::default;
use super::table::{NEVER, Tuning};
use fmatmul_kernels::slices;

pub const TUNING: Tuning = Tuning {
    // The engine led OpenBLAS by 1 to 37%. MKL led by up to 15% on one thread; below 1000, checking
    // its operands costs most of that.
    openblas_from_extent: NEVER,
    mkl_from_extent: 1000,
    other_blas_from_extent: 3000,

    // What won in at least two of three runs of the tuner. This gains 2 to 4%,
    least_step_tiles: 1,
    // 9 to 15%,
    wide_work_per_thread: 1 << 13,
    // 2 to 3%,
    streamed_rows: 8,
    // 4 to 5%,
    few_streams: 16,
    // and 2 to 3%.
    many_streams: 24,

    // These four are from a Skylake Xeon. Aligning ties in rows of 256 to 512 bytes, and from L2 is 1.7 times as fast.
    aligned_row_bytes: 512,
    // Strips gain 10% at 19 a side, and tie from 50.
    whole_strips_below_terms: 1 << 17,
    // With 20 columns, held blocks lead by up to 50% at a depth of 4, and lose 10% at 8.
    whole_strips_from_depth: 8,
    // At a depth of 6, they lose a third with 5 columns.
    held_block_columns: 12,

    // On Skylake too. With the default's strip of `b`, it gains 1 to 3% from 500 a side.
    a_block_eighths: 4,

    // These two are from an Emerald Rapids. Word pairs gain 20% at their least depth, and 50% from 128.
    word_pairs_from_depth: 16,
    // So far one call does the product. Squares gain 15 to 60%, and a few long rows lose 10%. Dense columns would tie.
    half_width_real_below_bytes: 10 << 10,

    // Half of L1, with which the others were measured.
    reread_bytes: 16 << 10,

    // Estimates: those of Zen 4, which has the same registers.
    held_block_registers: 32,
    fetched_slice_bytes: slices::LEAST_BYTES,
    ..default::TUNING
};
