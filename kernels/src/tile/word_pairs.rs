//! A packed tile of integer(4) with AVX-512 VNNI, for CPUs on which a multiplication and its addition take three turns.
//!
//! Modulo 2³², `a·b` is `low(a)·low(b) + 2¹⁶·(high(a)·low(b) + low(a)·high(b))`, and one instruction adds two such
//! terms to a sum. It reads words as signed. So `high(b)` is rounded to suit a signed `low(b)`, and where all 32 bits
//! count, `low(a)` is offset by 2¹⁵.

// The contract of `Tile`. The register is a transparent wrapper of `__m512i`.
#![allow(unsafe_op_in_unsafe_fn)]

use super::{Outer, PACKED, Run};
use crate::arithmetic::{Arithmetic, Integer};
use crate::simd::x86::Avx512;
use crate::simd::{Word, prefetch};
use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute};

const TILE: (usize, usize) = <Integer<4> as Arithmetic<Avx512>>::TILES[1];
const HEIGHT: usize = TILE.0;
const WIDTH: usize = TILE.1;
const LANES: usize = Avx512::BYTES / 4;
const COLUMN_BYTES: usize = HEIGHT * Avx512::BYTES;
/// So many columns of the panel are read twice, and take a third of L1.
const BLOCK_DEPTH: usize = 64;
/// As far as a real tile asks ahead.
const AHEAD_BYTES: usize = 8 * COLUMN_BYTES;

type Plain = Outer<Integer<4>, Avx512, PACKED, HEIGHT, WIDTH>;
type Sums = [[__m512i; HEIGHT]; WIDTH];

/// A block of `b`, by columns.
#[repr(C, align(64))]
struct Factors {
    /// The rounded high word of each element, and then its low one.
    crossed: [[MaybeUninit<i32>; BLOCK_DEPTH]; WIDTH],
    /// The low words of two neighbours.
    low: [[MaybeUninit<i32>; BLOCK_DEPTH / 2]; WIDTH],
}

pub unsafe fn packed(run: &Run) {
    match is_x86_feature_detected!("avx512vnni") {
        true => by_words(run),
        false => Avx512::enter::<Plain>(run),
    }
}

#[target_feature(enable = "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
unsafe fn by_words(run: &Run) {
    let mut factors = Factors {
        crossed: [[MaybeUninit::uninit(); _]; _],
        low: [[MaybeUninit::uninit(); _]; _],
    };
    let mut tile = [run.a.ptr, run.b.ptr, run.c.ptr];
    for _ in 0..run.tiles {
        let [mut a, mut b, c] = tile;
        let mut totals: Sums = [[_mm512_setzero_si512(); HEIGHT]; WIDTH];
        let mut offsets = [_mm512_setzero_si512(); WIDTH];
        let mut left = run.depth;
        while left >= LANES {
            let depth = BLOCK_DEPTH.min(left - left % LANES);
            factors.fill(b, run.b.col, depth, &mut offsets);
            add_cross_terms(&mut totals, a, &factors, depth);
            add_low_terms(&mut totals, a, &factors, depth);
            (a, b, left) = (a.add(depth * COLUMN_BYTES), b.add(4 * depth), left - depth);
        }
        let mut sums = [[[Avx512::zero(); 2]; HEIGHT]; WIDTH];
        for j in 0..WIDTH {
            let offset = _mm512_set1_epi32(_mm512_reduce_add_epi32(offsets[j]));
            for i in 0..HEIGHT {
                sums[j][i][0] =
                    transmute::<__m512i, Avx512>(_mm512_sub_epi32(totals[j][i], offset));
            }
        }
        for _ in 0..left {
            Plain::step::<false>(run, &mut sums, &mut a, &mut b);
        }
        Plain::write(run, sums, c);
        tile = run.after(tile);
    }
}

impl Factors {
    /// Also adds to `offsets` what the offset of `low(a)` adds to each sum of a column.
    #[inline(always)]
    unsafe fn fill(
        &mut self,
        b: *const u8,
        b_col: isize,
        depth: usize,
        offsets: &mut [__m512i; WIDTH],
    ) {
        let half = _mm512_set1_epi32(1 << 15);
        for l in (0..depth).step_by(LANES) {
            for j in 0..WIDTH {
                let x = _mm512_loadu_si512(b.add(4 * l).offset(j as isize * b_col).cast());
                let high = _mm512_srli_epi32::<16>(_mm512_add_epi32(x, half));
                let crossed = _mm512_or_si512(high, _mm512_slli_epi32::<16>(x));
                _mm512_store_si512(self.crossed[j].as_mut_ptr().add(l).cast(), crossed);
                let low = _mm512_cvtepi32_epi16(x);
                _mm256_store_si256(self.low[j].as_mut_ptr().add(l / 2).cast(), low);
                offsets[j] = _mm512_dpwssd_epi32(offsets[j], x, half);
            }
        }
    }
}

#[inline(always)]
unsafe fn add_cross_terms(totals: &mut Sums, a: *const u8, factors: &Factors, depth: usize) {
    let mut sums: Sums = [[_mm512_setzero_si512(); HEIGHT]; WIDTH];
    for l in 0..depth {
        let mut column = [_mm512_setzero_si512(); HEIGHT];
        for i in 0..HEIGHT {
            let top = a.add(l * COLUMN_BYTES + i * Avx512::BYTES);
            prefetch(top.wrapping_add(AHEAD_BYTES));
            column[i] = _mm512_loadu_si512(top.cast());
        }
        add_step(&mut sums, column, |j| factors.crossed[j].as_ptr().add(l));
    }
    for j in 0..WIDTH {
        for i in 0..HEIGHT {
            totals[j][i] = _mm512_add_epi32(totals[j][i], _mm512_slli_epi32::<16>(sums[j][i]));
        }
    }
}

#[inline(always)]
unsafe fn add_low_terms(totals: &mut Sums, a: *const u8, factors: &Factors, depth: usize) {
    for pair in 0..depth / 2 {
        let mut column = [_mm512_setzero_si512(); HEIGHT];
        for i in 0..HEIGHT {
            let top = a.add(2 * pair * COLUMN_BYTES + i * Avx512::BYTES);
            // From a word before the next column, its low words fall into the odd lanes.
            let next = _mm512_loadu_si512(top.add(COLUMN_BYTES - 2).cast());
            let both = _mm512_mask_blend_epi16(0xaaaa_aaaa, _mm512_loadu_si512(top.cast()), next);
            column[i] = _mm512_xor_si512(both, _mm512_set1_epi16(i16::MIN));
        }
        add_step(totals, column, |j| factors.low[j].as_ptr().add(pair));
    }
}

#[inline(always)]
unsafe fn add_step(
    sums: &mut Sums,
    column: [__m512i; HEIGHT],
    factor_of: impl Fn(usize) -> *const MaybeUninit<i32>,
) {
    for j in 0..WIDTH {
        let factor = _mm512_set1_epi32((*factor_of(j)).assume_init());
        for i in 0..HEIGHT {
            sums[j][i] = _mm512_dpwssd_epi32(sums[j][i], column[i], factor);
        }
    }
}
