//! AMD Zen 2 and 3, measured on a Zen 3 EPYC. A value with no note is an estimate.

use super::table::{NEVER, Tuning};

pub const TUNING: Tuning = Tuning {
    // Below it, the native engine led every BLAS.
    blas_from_extent: 512,
    // The engine led OpenBLAS and BLIS by about 5% up to 2048 a side, and tied at 4096. It led MKL by 6 to 79%.
    openblas_from_extent: 3000,
    mkl_from_extent: NEVER,
    other_blas_from_extent: 3000,
    gram_from_rows: 96,
    // Measured on an Ice Lake, where a result beyond L2 tied at 100, and one inside it at 50.
    gram_from_depth: 96,

    // About 25 µs. Two threads gain 1.5 times at twice this (real(4), 128 a side).
    cost_per_thread: 4 << 20,
    reading_cost: 8,
    // From 128 to 350 a side, 8 and 16 tie, and gain 3% over whole blocks of `a`: 9% when the worker has slept.
    shared_steps: 8,
    // Steps of one tile lost 5%.
    least_step_tiles: 2,
    // About 50 µs.
    logical_elements_per_thread: 1 << 18,
    // At least 40 µs, about what waking a thread costs.
    wide_work_per_thread: 1 << 14,

    // These three are where dot tiles tied with transposing, on a grid of shapes in the four BLAS types.
    dot_columns: 24,
    dot_registers_per_column: 2,
    dot_depth_per_row: 6,
    // Dot tiles led at 40 rows, and ran at half the speed at 5000.
    dot_pair_rows: 64,
    // They tie with one sum here, and are up to 2.7 times as fast at 4000.
    chained_from_depth: 24,
    // Below both, all is in L1, and two or three strips of outer tiles win by up to 30%.
    complex_columns_from_registers: 16,
    complex_columns_from_depth: 96,
    transpose_from_depth: 32,
    // Six beat both four and eight by 5 to 10%.
    streamed_rows: 6,
    // Beyond L2, such rows go 5 to 60% faster.
    streamed_row_bytes: 32,
    // It ties at 192, and from 384 gains 20 to 40% in L1.
    aligned_row_bytes: 256,
    // It gains 50% at 2 and 10% at 14, and loses 10% at 40.
    tall_strip_below_depth: 16,
    // It gains up to 10%.
    align_from_registers: 32,
    // They need VNNI, and gain nothing where a multiplication of 32 bits is as quick as one of 16.
    word_pairs_from_depth: NEVER,

    // Transposing won from 4×4×4.
    scattered_terms: 48,
    // One strip still won by half at 3×8×3.
    scattered_strip_terms: 216,
    // Gathering is two to three times as fast at 4×2×2, and ties here. Dot tiles win beyond this depth.
    gathered_terms: 512,
    gathered_depth: 16,
    // It saves 12 to 25 cycles a tile: 20% at a depth of 8, and 1% from 128 to 500.
    unfused_start_below_depth: NEVER,
    held_block_columns: 8,
    // They lose at 16.
    held_block_registers: 14,
    // They gain 10 to 30% from 9 to 19 a side, and tie at 23.
    whole_strips_below_terms: 1 << 13,
    whole_strips_from_depth: 8,
    // It has no 512-bit registers.
    half_width_below_bytes: 1,
    half_width_below_registers: 1,
    half_width_real_below_bytes: 1,
    // Any such hint loses 10% or more.
    fetched_slice_bytes: NEVER,
    // From L1 they gain 20 to 70%. From memory they tie here, and lose up to half at 25 KB.
    whole_vector_bytes: 10 << 10,
    // Packing gained 15% at this size, and lost 10% at half of it.
    crowded_bytes: 64 << 10,
    // Twice L2.
    cold_batch_bytes: 1 << 20,

    a_block_eighths: 3,
    // It gains 1 to 3% over 4, from 500 a side.
    b_strip_twelfths: 6,
    // It gains 1 to 3% from 300 a side. Other passes tie, or lose 3% where `a` is transposed.
    short_pass_depth: 192,
    few_columns: 32,
    // It gains 20% at 40 rows.
    few_row_tiles: 4,
    // It gains 25 to 90%.
    streaming_row_tiles: 2,
    // At 2.8 MB it was a tie.
    far_b_bytes: 4 << 20,
    // Packing loses up to 3% at 1000 rows, and ties at 2500. On Skylake it loses 6% at 500, and ties from 1000.
    pack_b_from_rows: 2000,
    // It gains 5% with few columns, and 15% with colliding rows.
    shallow_depth: 64,
    // At 32 the hardware's prefetcher loses track, and the speed halves. Fewer rewrite `c` too often.
    few_streams: 8,
    many_streams: 16,
    // A quarter of L2. Half of L1 loses 5 to 15%, by its many short steps.
    reread_bytes: 128 << 10,
    // Where each tied with packing.
    few_streams_columns: 8,
    many_streams_columns: 12,
    // Half of one way of L1. There, 16 streams ran at two thirds of the speed of 8.
    colliding_stride: 2048,
    // With 64, packing at a leading dimension of 512 cost the product a tenth.
    packed_columns_at_a_time: 8,

    // Fitted to one thread, on cubes from 4 to 512 and on shapes with one short extent.
    direct_x87_time: 1_700,
    direct_software_time: 16_000,
    engine_time: 50,
    operand_time: 3_000,
    operand_modulus_time: 1_400,
    result_time: 10_000,
    result_modulus_time: 3_000,
    tile_time: 1_000_000,
    tile_modulus_time: 200_000,
};
