//! The packed tile of integer(1) with AVX-512 VNNI, where one instruction adds four terms to each of 16 sums.
//!
//! It reads the usual panel, and interleaves four columns in registers.

// The contract of `Tile`. The register is a transparent wrapper of `__m512i`.
#![allow(unsafe_op_in_unsafe_fn)]

use super::{Outer, PACKED, Run};
use crate::arithmetic::{Arithmetic, Integer};
use crate::simd::x86::Avx512;
use crate::simd::{Register, Word};
use std::arch::x86_64::*;
use std::mem::transmute;

const TILE: (usize, usize) = <Integer<1> as Arithmetic<Avx512>>::TILES[1];
const HEIGHT: usize = TILE.0;
const WIDTH: usize = TILE.1;
const COLUMN_BYTES: usize = HEIGHT * Avx512::BYTES;
type Plain = Outer<Integer<1>, Avx512, PACKED, HEIGHT, WIDTH>;

pub unsafe fn packed(run: &Run) {
    match is_x86_feature_detected!("avx512vnni") {
        true => by_fours(run),
        false => Avx512::enter::<Plain>(run),
    }
}

#[target_feature(enable = "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
unsafe fn by_fours(run: &Run) {
    let whole = run.depth - run.depth % 4;
    let mut tile = [run.a.ptr, run.b.ptr, run.c.ptr];
    for _ in 0..run.tiles {
        let [a, b, c] = tile;
        let mut sums = [[[Avx512::zero(); 2]; HEIGHT]; WIDTH];
        for i in 0..HEIGHT {
            let strip = strip(a.add(i * Avx512::BYTES), b, run.b.col, whole);
            for j in 0..WIDTH {
                // The even bytes of the first sum count, and the odd ones of the second.
                sums[j][i] = [strip[j]; 2];
            }
        }
        let (mut a, mut b) = (a.add(whole * COLUMN_BYTES), b.add(whole));
        for _ in whole..run.depth {
            Plain::step::<false>(run, &mut sums, &mut a, &mut b);
        }
        Plain::write(run, sums, c);
        tile = run.after(tile);
    }
}

/// One register of rows, over a multiple of four terms. Signs do not matter to the low byte of a sum.
#[inline(always)]
unsafe fn strip(a: *const u8, b: *const u8, b_col: isize, depth: usize) -> [Avx512; WIDTH] {
    let mut sums = [[_mm512_setzero_si512(); 4]; WIDTH];
    for l in (0..depth).step_by(4) {
        let column = |x: usize| Avx512::load(a.add((l + x) * COLUMN_BYTES), Avx512::BYTES);
        let [early, late] = [
            column(0).unpack(column(1), 1),
            column(2).unpack(column(3), 1),
        ];
        let quads = [early[0].unpack(late[0], 2), early[1].unpack(late[1], 2)];
        let quads: [__m512i; 4] = transmute(quads);
        for j in 0..WIDTH {
            let factors = b.add(l).offset(j as isize * b_col).cast::<i32>();
            let factors = _mm512_set1_epi32(factors.read_unaligned());
            for q in 0..4 {
                sums[j][q] = _mm512_dpbusd_epi32(sums[j][q], quads[q], factors);
            }
        }
    }
    let mut bytes = [Avx512::zero(); WIDTH];
    for j in 0..WIDTH {
        for q in 0..4 {
            sums[j][q] = _mm512_and_si512(sums[j][q], _mm512_set1_epi32(0xff));
        }
        // Packing undoes the unpacking.
        let first = _mm512_packus_epi32(sums[j][0], sums[j][1]);
        let second = _mm512_packus_epi32(sums[j][2], sums[j][3]);
        bytes[j] = transmute::<__m512i, Avx512>(_mm512_packus_epi16(first, second));
    }
    bytes
}
