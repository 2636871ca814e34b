//! The arguments of every tile, and the hints for the compiler that the tiles share.

use crate::epilogue::Epilogue;
use crate::simd::Word;

/// # Safety
/// The run must lie inside its matrices, in the layout and shape that the tile was compiled for.
pub type Tile = unsafe fn(&Run);

/// The largest height and width of any tile.
pub const MOST: usize = 8;

/// Against a vector, 512-bit tiles fetch this far along the lines of a matrix. From L3 or memory it gains 3 to 10%
/// on Ice Lake and Skylake. On Skylake 256 is as good, and 1024 is worse.
pub const STREAM_AHEAD: usize = 384;

/// An operand of a [`Run`]. All distances are in bytes.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub ptr: *mut u8,
    pub row: isize,
    pub col: isize,
    /// From one tile of the run to the next.
    pub next: isize,
}

impl Cursor {
    #[inline(always)]
    pub(super) fn at(&self, row: usize, col: usize) -> *mut u8 {
        self.ptr
            .wrapping_offset(row as isize * self.row + col as isize * self.col)
    }
}

/// A line of equal tiles: down or across the result, or for `Columns`, along the inner index.
/// No extent is zero.
pub struct Run {
    pub a: Cursor,
    pub b: Cursor,
    pub c: Cursor,
    /// In each tile.
    pub rows: usize,
    pub depth: usize,
    pub tiles: usize,
    pub epilogue: *const Epilogue,
    /// `a` is in far memory, so ask early: outer tiles for `PREFETCH_BYTES` further down, tiles
    /// of one column for [`STREAM_AHEAD`] further along, and wider dot tiles, which must then run across, for the next strip.
    pub prefetch: bool,
    /// Whether wide outer tiles start with plain multiplications. That changes the sign of a single term which
    /// underflows to zero, so all runs of a product must agree.
    pub starts_unfused: bool,
}

impl Run {
    /// The same run, which the compiler must read from here on. Else it works out a tile's last step before
    /// the first multiply, and spills that: 20 instructions more in a product of 100.
    #[inline(always)]
    pub(super) unsafe fn afresh(&self) -> &Self {
        afresh(self)
    }

    #[inline(always)]
    pub(super) fn after(&self, [a, b, c]: [*mut u8; 3]) -> [*mut u8; 3] {
        [
            a.wrapping_offset(self.a.next),
            b.wrapping_offset(self.b.next),
            c.wrapping_offset(self.c.next),
        ]
    }
}

/// The same value, which the compiler must read from memory again.
#[inline(always)]
pub unsafe fn afresh<T>(value: &T) -> &T {
    let mut address = std::ptr::from_ref(value).expose_provenance();
    std::arch::asm!("/* {} */", inout(reg) address, options(nomem, nostack, preserves_flags));
    &*std::ptr::with_exposed_provenance(address)
}

/// With 16 registers a tile of many `sums` has none to spare, and the compiler, loading factors early,
/// would spill one: a loss of a third. This pins the source's order. Smaller tiles it would slow with moves.
#[inline(always)]
pub unsafe fn in_order<R: Word>(sum: R, sums: usize) -> R {
    if R::COUNT == 16 && sums > 8 {
        sum.opaque()
    } else {
        sum
    }
}

/// The starts of `N` lines, hidden from the compiler so that it steps one index along them all,
/// not a pointer along each.
#[inline(always)]
pub unsafe fn lines<const N: usize>(first: *mut u8, stride: isize) -> [*mut u8; N] {
    let mut lines = [first; N];
    for i in 0..N {
        lines[i] = hidden(first.offset(i as isize * stride));
    }
    lines
}

/// The same address, of which the compiler knows nothing.
#[inline(always)]
pub unsafe fn hidden(pointer: *mut u8) -> *mut u8 {
    let mut address = pointer.addr();
    std::arch::asm!("/* {} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags));
    pointer.with_addr(address)
}
