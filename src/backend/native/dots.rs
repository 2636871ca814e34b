//! Covering a block with dot tiles, where `a` has dense rows and `b` dense columns.
//!
//! Every unsafe function here has the contract of `sweep`. For `prefetch`, see [`Run::prefetch`].

#![allow(unsafe_op_in_unsafe_fn)]

use super::engine::Engine;
use super::sweep::{run_over, scattered, strips};
use crate::view::{Matrix, Product};
use fmatmul_kernels::tile::{MOST, Run, suits_shifted_loads};
use fmatmul_kernels::{Epilogue, Tile};

#[inline(always)]
pub unsafe fn multiply(engine: Engine, block: &Product, epilogue: &Epilogue, prefetch: bool) {
    let (m, k, n) = block.shape();
    let mut done = 0;
    if n == 1
        && k * engine.element_bytes as usize >= engine.tuning.aligned_row_bytes
        && let Some((tile, tiles)) = aligned_tiles(engine, &block.a)
    {
        let mut run = Run {
            tiles,
            prefetch,
            ..run_over(engine, block, epilogue)
        };
        interleave(&mut run);
        tile(&run);
        done = tiles * MOST;
    }
    // Both kinds of tile give the same bits, so the last rows can take the other.
    if done < m {
        with_any_loads(engine, &block.block(done..m, 0..n), epilogue, prefetch);
    }
}

/// The aligning tile, and the most of them that fit `a` if the rows of each, which are that many apart, must
/// be aligned alike.
#[inline(always)]
fn aligned_tiles(engine: Engine, a: &Matrix) -> Option<(Tile, usize)> {
    let (tile, lanes) = (engine.aligned_dot?, engine.dot.first()?.lanes);
    let (size, stride) = (engine.element_bytes as usize, a.row_stride as usize);
    let period = (lanes * size) >> (stride | (lanes * size)).trailing_zeros();
    let tiles = (a.rows / MOST) & !(period - 1);
    let suits = match lanes * size {
        32 => suits_shifted_loads(a.ptr, a.row_stride, a.cols * size),
        _ => a.cols >= lanes && (a.ptr.addr() | stride) & (size - 1) == 0,
    };
    (tiles > 0 && suits).then_some((tile, tiles))
}

/// Has each row of a tile go on where that of the last tile ended: see `sweep::columns`.
#[inline(always)]
fn interleave(run: &mut Run) {
    for cursor in [&mut run.a, &mut run.c] {
        (cursor.next, cursor.row) = (cursor.row, run.tiles as isize * cursor.row);
    }
}

#[inline(always)]
unsafe fn with_any_loads(engine: Engine, block: &Product, epilogue: &Epilogue, prefetch: bool) {
    let (m, k, n) = block.shape();
    let Some(family) = engine.dot_for(k) else {
        return scattered(engine, block, epilogue);
    };
    // With one column, a tile of any height waits for its sums, so few rows take as few tiles as they can.
    let height = match m {
        _ if n > 1 => m.min(family.height),
        _ if m <= family.tall => m,
        _ if m <= 2 * family.tall => m.div_ceil(2),
        _ => family.tall.min(engine.tuning.streamed_rows),
    };
    let mut run = run_over(engine, block, epilogue);
    if n > family.width(height) {
        return strips(family, 1, &mut Run { prefetch, ..run }, n);
    }
    run.prefetch = prefetch && n == 1;
    run.tiles = if m == height { 1 } else { m / height };
    interleave(&mut run);
    // The tiles cover the first `tiles * height` rows.
    family.tile(height, n)(&run);
    let done = run.tiles * height;
    if done < m {
        for cursor in [&mut run.a, &mut run.c] {
            cursor.row = cursor.next;
            cursor.ptr = cursor.ptr.wrapping_offset(done as isize * cursor.row);
        }
        run.tiles = 1;
        // One tile, of the last rows. A lower tile is never narrower.
        family.tile(m - done, n)(&run);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::Kind::*;
    use crate::tuning::{Cpu, CpuFamily};
    use fmatmul_kernels::simd::Isa;

    #[test]
    fn the_rows_of_an_aligned_tile_are_whole_cache_lines_apart() {
        for (kind, rows, stride, address, [in_512_bits, in_256_bits]) in [
            (Real8, 67, 640, 16, [Some(8), Some(8)]),
            (Real8, 67, -672, 8, [Some(8), None]),
            (Real8, 60, 656, 16, [Some(4), None]),
            (Real8, 63, 648, 0, [None, None]),
            (Real4, 300, 1200, 4, [Some(36), None]),
            (Real4, 16, 320, 48, [Some(2), Some(2)]),
            (Complex8, 8, 640, 48, [Some(1), None]),
            (Complex8, 8, 640, 8, [None, None]),
            (Integer4, 64, 640, 16, [None, None]),
        ] {
            let place = std::ptr::without_provenance_mut(address);
            // SAFETY: choosing reads no element.
            let matrix =
                |shape| unsafe { Matrix::new(place, kind, shape, [stride, kind.size() as isize]) };
            let product = Product::new(matrix([rows, 1]), matrix([rows, 40]), matrix([40, 1]));
            for isa in Isa::available() {
                let engine = Engine::for_product(&product, isa.into());
                let tiles = aligned_tiles(engine, &product.a).map(|(_, tiles)| tiles);
                let expected = match isa.to_string().as_str() {
                    "avx2" => in_256_bits,
                    name => in_512_bits.filter(|_| name.starts_with("avx512")),
                };
                assert_eq!(
                    tiles, expected,
                    "{kind} {rows} rows, {stride} apart, on {isa}"
                );
            }
        }
    }

    /// Both kinds of tile give the same bits, so a stand-in shows which one ran.
    #[test]
    fn long_rows_go_to_the_aligned_tile() {
        unsafe fn mark(run: &Run) {
            // SAFETY: the first element of the result.
            unsafe { run.c.ptr.cast::<f64>().write(-1.0) };
        }
        let cpu = Cpu {
            isa: Isa::best(),
            tuning: CpuFamily::IntelAvx512.tuning(),
        };
        for (k, first) in [(56, 56.0), (64, -1.0)] {
            let (mut ones, mut sums) = ([1.0f64; 9 * 64 + 5], [0.0f64; 9]);
            let half_off = ones.as_ptr().align_offset(32) + 2;
            let (from, to) = (
                ones[half_off..].as_mut_ptr().cast(),
                sums.as_mut_ptr().cast(),
            );
            // SAFETY: the views lie inside the arrays, in the layout of dot tiles. Kernels own nothing.
            unsafe {
                let product = Product::new(
                    Matrix::dense(to, Real8, 9, 1),
                    Matrix::dense(from, Real8, k, 9).transposed(),
                    Matrix::dense(from, Real8, k, 1),
                );
                let engine = Engine::for_product(&product, cpu);
                let kernels = Box::leak(Box::new(std::ptr::read(engine.kernels)));
                kernels.aligned_dot = Some(mark);
                multiply(
                    Engine { kernels, ..engine },
                    &product,
                    &Epilogue::OVERWRITE,
                    false,
                );
            }
            assert_eq!([sums[0], sums[8]], [first, k as f64]);
        }
    }
}
