//! What a CPU family's table holds. `cargo bench --bench tune` measures one.

/// A threshold that no product reaches.
pub const NEVER: usize = usize::MAX;

macro_rules! table {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The thresholds that only change speed. Every value from 1 up gives right results.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Tuning {
            $($(#[$doc])* pub $name: usize,)*
        }

        impl Tuning {
            /// Each threshold by name, for the tuner and the tests.
            pub fn entries(&mut self) -> Vec<(&'static str, &mut usize)> {
                vec![$((stringify!($name), &mut self.$name),)*]
            }
        }
    };
}

table! {
    // Routes.

    /// `auto` offers a BLAS only products with every extent at least this.
    blas_from_extent,
    /// It uses OpenBLAS only where every extent is also at least this.
    openblas_from_extent,
    /// The same for MKL,
    mkl_from_extent,
    /// and for any other BLAS.
    other_blas_from_extent,
    /// A matrix times its own transpose is computed by halves from this many rows.
    gram_from_rows,
    /// And from this inner extent. Below it, mirroring an element costs more than computing it.
    gram_from_depth,

    // Threads.

    /// Work for one thread, in bytes multiplied plus four times the bytes moved.
    cost_per_thread,
    /// Reading or packing an element, in multiply-adds. It shapes the threads' blocks.
    reading_cost,
    /// Steps in a block that threads share.
    shared_steps,
    /// The fewest tiles down in such a step.
    least_step_tiles,
    /// Elements of the three matrices of a logical product, for one thread.
    logical_elements_per_thread,
    /// Multiply-adds of the direct kernel for one thread.
    wide_work_per_thread,

    // Which tiles.

    /// Dot tiles beat transposing `a` up to this many columns,
    dot_columns,
    /// if the depth has this many registers for each column.
    dot_registers_per_column,
    /// With no more rows than one register holds, they win from this depth for each row.
    dot_depth_per_row,
    /// With two columns, they win at any depth up to this many rows.
    dot_pair_rows,
    /// Chained tiles are used from this depth.
    chained_from_depth,
    /// Complex columns are summed in cache from this many registers,
    complex_columns_from_registers,
    /// or from this depth.
    complex_columns_from_depth,
    /// A product with few rows is transposed from this depth, which hides its strided result.
    transpose_from_depth,
    /// Rows that dot tiles stream against one vector.
    streamed_rows,
    /// Rows of this many bytes go through dot tiles, not row tiles, in a planned product.
    streamed_row_bytes,
    /// Dot tiles align their loads in rows of this many bytes, against one vector.
    aligned_row_bytes,
    /// Below this depth, one tall strip beats two.
    tall_strip_below_depth,
    /// Columns of this many registers repay a narrow strip that aligns the rest.
    align_from_registers,
    /// Packed integer(4) is multiplied by pairs of 16-bit words from this depth.
    word_pairs_from_depth,

    // Small products.

    /// Up to this many multiply-adds, tiles of single elements beat rearranging an operand.
    scattered_terms,
    /// The same, where one strip of such tiles covers the rows.
    scattered_strip_terms,
    /// Gathering tiles serve up to this many multiply-adds,
    gathered_terms,
    /// and up to this depth.
    gathered_depth,
    /// Outer tiles start with plain multiplications below this depth.
    unfused_start_below_depth,
    /// Blocks of held tiles repay loading `a` from this many columns,
    held_block_columns,
    /// and give it this many registers.
    held_block_registers,
    /// Strip tiles take products below this many real multiply-adds,
    whole_strips_below_terms,
    /// but from `held_block_columns` columns only from this depth.
    whole_strips_from_depth,
    /// Where a 512-bit instruction takes two turns, 256-bit tiles multiply a matrix below this size by a vector,
    half_width_below_bytes,
    /// and take columns below this many registers if their last one would be half empty.
    half_width_below_registers,
    /// On any CPU they multiply the dense rows of a real matrix below this size by a vector, unless those are long enough to align.
    half_width_real_below_bytes,
    /// A matrix of this many bytes, times a vector, asks for the memory that follows it.
    fetched_slice_bytes,
    /// Up to this size a matrix times a vector is one 256-bit tile, even if that reads it out of order.
    whole_vector_bytes,
    /// `a` is packed if its columns, a power of two apart, spread over this many bytes.
    crowded_bytes,
    /// A batch of this many bytes fetches later members while it works.
    cold_batch_bytes,

    // Packing and blocks.

    /// The packed block of `a`, in eighths of L2.
    a_block_eighths,
    /// A tile's strip of `b`, in twelfths of L1.
    b_strip_twelfths,
    /// The most terms in a pass of complex(8), or over a `b` that is gathered or transposed as it is packed.
    short_pass_depth,
    /// Up to this many columns, `a` is read in place, unless that takes many shallow passes.
    few_columns,
    /// Up to this many tiles down, the rows of a transposed `b` are read in place.
    few_row_tiles,
    /// Up to this many tiles down, a large `b` is read in long unbroken lines.
    streaming_row_tiles,
    /// A transposed `b` is large in that sense beyond this size.
    far_b_bytes,
    /// Dense columns of `b` are packed beyond this many rows.
    pack_b_from_rows,
    /// The depth where `a` has few columns to serve, and where the rows of `b` collide in the cache.
    shallow_depth,
    /// Lines of a large operand that are read in place at a time,
    few_streams,
    /// and the same where `c` is wider than a tile.
    many_streams,
    /// The part of such an operand that later columns of `c` read again.
    reread_bytes,
    /// With `few_streams`, the most columns for which many such passes beat packing `a`.
    few_streams_columns,
    /// The same with `many_streams`.
    many_streams_columns,
    /// Columns a multiple of this many bytes apart evict each other from L1.
    colliding_stride,
    /// Columns of `a` that packing reads down together.
    packed_columns_at_a_time,

    // Kinds 10 and 16, in picoseconds.

    /// A multiply-add of the direct kernel, on the x87.
    direct_x87_time,
    /// The same in software.
    direct_software_time,
    /// A multiply-add of the `real(8)` engine, with registers of 32 bytes or more. Narrower ones take four times this.
    engine_time,
    /// Slicing an operand's element: once,
    operand_time,
    /// and again for each modulus.
    operand_modulus_time,
    /// Recovering a result's element: once,
    result_time,
    /// and again for each modulus.
    result_modulus_time,
    /// Setting up a sliced tile: once,
    tile_time,
    /// and again for each modulus.
    tile_modulus_time,
}
