//! Copying by whole registers into dense columns, which may be cut into panels.

// The two kernels are loops over raw strides, under one contract: the `Bands` lie inside their matrices.
// Indexed loops over constants are what the compiler unrolls; closures would lose the target features.
#![allow(unsafe_op_in_unsafe_fn, clippy::needless_range_loop)]

use crate::simd::{Kernel, Register, prefetch_far, transposed_patch};
use std::marker::PhantomData;

/// How far a straight copy fetches ahead: its runs are too short for the hardware. Large products gain 1 to 4% on Zen 3.
const COLUMNS_AHEAD: isize = 8;
/// The same for a transposing one, in 512 bits. With the packed tile's hints it gains 3% on Skylake; on Zen 3 it loses 1%.
const BYTES_ALONG_ROWS: usize = 256;

/// The copies for one register and one size of element. Only a register that this CPU has is ever
/// given one that runs: see `KernelSet::of`.
pub struct Packer {
    pub size: usize,
    pub lanes: usize,
    pub straight: unsafe fn(&Bands),
    pub transposing: unsafe fn(&Bands),
}

/// Equal bands of rows, each filling a register, and at least one column. Distances are in bytes.
pub struct Bands {
    pub from: *const u8,
    /// Between the source's columns, or for a transposing copy, its rows.
    pub from_stride: isize,
    pub to: *mut u8,
    pub to_stride: isize,
    /// From one band's target to the next.
    pub next: isize,
    /// The length of a band's column.
    pub bytes: usize,
    pub cols: usize,
    pub count: usize,
}

impl Packer {
    pub const fn of<R: Register>(size: usize) -> Self {
        Self {
            size,
            lanes: R::BYTES / size,
            straight: R::enter::<Straight<R>>,
            transposing: match size {
                1 => R::enter::<Transposing<R, 1>>,
                2 => R::enter::<Transposing<R, 2>>,
                4 => R::enter::<Transposing<R, 4>>,
                8 => R::enter::<Transposing<R, 8>>,
                _ => R::enter::<Transposing<R, 16>>,
            },
        }
    }
}

/// From dense columns. The last register of a band overlaps the one before.
struct Straight<R>(PhantomData<R>);

impl<R: Register> Straight<R> {
    #[inline(always)]
    fn fetch_ahead(bands: &Bands, place: *const u8) {
        if R::BYTES >= 32 {
            prefetch_far(place.wrapping_offset(bands.from_stride.wrapping_mul(COLUMNS_AHEAD)));
        }
    }
}

impl<R: Register> Kernel for Straight<R> {
    type Arguments = Bands;

    #[inline(always)]
    unsafe fn run(bands: &Bands) {
        let last = bands.bytes - R::BYTES;
        for band in 0..bands.count {
            let (mut source, mut target) = (
                bands.from.add(band * bands.bytes),
                bands.to.offset(band as isize * bands.next),
            );
            for _ in 0..bands.cols {
                let mut at = 0;
                while at < last {
                    Self::fetch_ahead(bands, source.add(at));
                    // Opaque, or the compiler would call `memcpy` for a few registers.
                    R::load(source.add(at), R::BYTES)
                        .opaque()
                        .store(target.add(at), R::BYTES);
                    at += R::BYTES;
                }
                Self::fetch_ahead(bands, source.add(last));
                R::load(source.add(last), R::BYTES).store(target.add(last), R::BYTES);
                source = source.wrapping_offset(bands.from_stride);
                target = target.wrapping_offset(bands.to_stride);
            }
        }
    }
}

/// From dense rows, by patches of one register down and 16 bytes across. Edge patches overlap.
struct Transposing<R, const SIZE: usize>(PhantomData<R>);

impl<R: Register, const SIZE: usize> Transposing<R, SIZE> {
    const SIDE: usize = 16 / SIZE;

    /// `PATCHES` patches side by side from column `col`, all down one band.
    #[inline(always)]
    unsafe fn strip<const PATCHES: usize>(
        bands: &Bands,
        (from, to): (*const u8, *mut u8),
        col: usize,
    ) {
        let (stride, side) = (bands.from_stride, Self::SIDE);
        let mut down = 0;
        while down < bands.bytes {
            let top = down.min(bands.bytes - R::BYTES);
            let source = from.offset((top / SIZE) as isize * stride).add(col * SIZE);
            let mut target = to.offset(col as isize * bands.to_stride).add(top);
            if R::BYTES == 64 && PATCHES > 1 {
                for row in 0..R::BYTES / SIZE {
                    prefetch_far(
                        source
                            .offset(row as isize * stride)
                            .wrapping_add(BYTES_ALONG_ROWS),
                    );
                }
            }
            for patch in 0..PATCHES {
                let lines = transposed_patch::<R>(source.add(16 * patch), stride, SIZE);
                for j in 0..side {
                    lines[j].store(target, R::BYTES);
                    target = target.wrapping_offset(bands.to_stride);
                }
            }
            down += R::BYTES;
        }
    }
}

impl<R: Register, const SIZE: usize> Kernel for Transposing<R, SIZE> {
    type Arguments = Bands;

    #[inline(always)]
    unsafe fn run(bands: &Bands) {
        let (mut band, side) = ((bands.from, bands.to), Self::SIDE);
        for _ in 0..bands.count {
            // A cache line of each source row at a time, so that none is fetched twice.
            let mut col = 0;
            while col + 4 * side <= bands.cols {
                Self::strip::<4>(bands, band, col);
                col += 4 * side;
            }
            while col < bands.cols {
                Self::strip::<1>(bands, band, col.min(bands.cols - side));
                col += side;
            }
            band = (
                band.0
                    .wrapping_offset((bands.bytes / SIZE) as isize * bands.from_stride),
                band.1.wrapping_offset(bands.next),
            );
        }
    }
}
