//! flang's array descriptor, `CFI_cdesc_t`, as laid out by versions 16 to 22.

use crate::element::Kind;
use crate::view::Matrix;
use std::ffi::c_int;
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Dimension {
    pub lower_bound: isize,
    pub extent: isize,
    /// In bytes.
    pub stride: isize,
}

/// The header. `rank` dimensions follow it in memory, so it is only ever reached by pointer.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Descriptor {
    pub base: *mut u8,
    pub element_bytes: usize,
    pub version: c_int,
    pub rank: u8,
    pub type_code: u8,
    pub attribute: u8,
    /// Whether an addendum follows, and from flang 20 on, which allocator owns the data.
    pub extra: u8,
}

const ALLOCATABLE: u8 = 2;

/// The code that flang gives each kind. Logical 2, 4 and 8 borrow those of `int_leastN_t`.
const fn type_code(kind: Kind) -> u8 {
    use Kind::*;
    match kind {
        Integer1 => 7,
        Integer2 => 8,
        Integer4 => 9,
        Integer8 => 10,
        Integer16 => 11,
        Unsigned1 => 45,
        Unsigned2 => 46,
        Unsigned4 => 47,
        Unsigned8 => 48,
        Unsigned16 => 49,
        Real2 => 25,
        Real3 => 26,
        Real4 => 27,
        Real8 => 28,
        Real10 => 29,
        Real16 => 31,
        Complex2 => 32,
        Complex3 => 33,
        Complex4 => 34,
        Complex8 => 35,
        Complex10 => 36,
        Complex16 => 38,
        Logical1 => 39,
        Logical2 => 13,
        Logical4 => 14,
        Logical8 => 15,
    }
}

/// By type code, with the names that C programs use for the same types.
static KINDS: [Option<Kind>; 256] = {
    use Kind::*;
    let x87 = cfg!(target_arch = "x86_64");
    let mut kinds = [None; 256];
    let mut i = 0;
    while i < Kind::ALL.len() {
        kinds[type_code(Kind::ALL[i]) as usize] = Some(Kind::ALL[i]);
        i += 1;
    }
    let aliases = [
        (1, Integer1),
        (2, Integer2),
        (3, Integer4),
        (4, Integer8),
        (5, Integer8),
        (6, Integer8),
        (12, Logical1),
        (16, Integer16),
        (17, Integer1),
        (18, Integer8),
        (19, Integer8),
        (20, Integer8),
        (21, Integer16),
        (22, Integer8),
        (23, Integer8),
        (24, Integer8),
        (30, if x87 { Real10 } else { Real16 }),
        (37, if x87 { Complex10 } else { Complex16 }),
    ];
    i = 0;
    while i < aliases.len() {
        kinds[aliases[i].0] = Some(aliases[i].1);
        i += 1;
    }
    kinds
};

/// A pointer to a whole descriptor.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Array(*mut Descriptor);

impl Array {
    /// # Safety
    /// `descriptor` must be followed by its dimensions, and describe valid memory, as long as this
    /// is in use. If it is for an allocated result, it must have room for that result's rank.
    #[inline(always)]
    pub unsafe fn new(descriptor: *mut Descriptor) -> Self {
        Self(descriptor)
    }

    #[inline(always)]
    pub fn header(self) -> Descriptor {
        // SAFETY: the promise of `new`.
        unsafe { self.0.read() }
    }

    #[inline(always)]
    pub fn rank(self) -> u8 {
        self.header().rank
    }

    #[inline(always)]
    pub fn kind(self) -> Option<Kind> {
        KINDS[usize::from(self.header().type_code)]
    }

    #[inline(always)]
    fn dimensions(self) -> *mut Dimension {
        self.0.wrapping_add(1).cast()
    }

    /// The array, whose `rank` is 1 or 2, as a matrix; a vector is one column. Extents stay as they are, so
    /// a negative one, which flang can leave in an empty array, is huge: see [`Array::matrix`].
    #[inline(always)]
    pub fn unchecked_matrix(self, kind: Kind, rank: u8) -> Matrix {
        // SAFETY: the promise of `new`; the second dimension is read only if it exists.
        unsafe {
            let down = self.dimensions().read();
            let across = match rank {
                2 => self.dimensions().add(1).read(),
                _ => Dimension {
                    lower_bound: 1,
                    extent: 1,
                    stride: 0,
                },
            };
            let shape = [down.extent as usize, across.extent as usize];
            Matrix::new(
                self.header().base,
                kind,
                shape,
                [down.stride, across.stride],
            )
        }
    }

    pub fn matrix(self, kind: Kind) -> Matrix {
        let matrix = self.unchecked_matrix(kind, self.rank());
        let extent = |raw: usize| (raw as isize).max(0) as usize;
        Matrix {
            rows: extent(matrix.rows),
            cols: extent(matrix.cols),
            ..matrix
        }
    }

    /// Whether this array's range of addresses meets that of `x` or `y`. None may be empty.
    #[inline(never)]
    pub fn may_overlap(self, x: Array, y: Array) -> bool {
        let (own, x, y) = (self.addresses(), x.addresses(), y.addresses());
        (own.start < x.end && x.start < own.end) || (own.start < y.end && y.start < own.end)
    }

    #[inline(always)]
    fn addresses(self) -> Range<usize> {
        let header = self.header();
        let reach = |axis: usize| {
            // SAFETY: the promise of `new`.
            let Dimension { extent, stride, .. } = unsafe { self.dimensions().add(axis).read() };
            (extent - 1) * stride
        };
        let (down, across) = (reach(0), if header.rank == 2 { reach(1) } else { 0 });
        let (first, back) = (header.base.addr(), down.min(0) + across.min(0));
        first.wrapping_add_signed(back)
            ..first.wrapping_add_signed(down + across - back) + header.element_bytes
    }

    /// Describes `data`, fresh from `malloc`, as an allocatable array of `rank`.
    #[inline(always)]
    pub fn establish(self, data: &Matrix, rank: u8) {
        let dimension = |extent: usize, stride| Dimension {
            lower_bound: 1,
            extent: extent as isize,
            stride,
        };
        // SAFETY: the promise of `new` for an allocated result.
        unsafe {
            self.0.write(Descriptor {
                base: data.ptr,
                element_bytes: data.kind.size(),
                version: (*self.0).version,
                rank,
                type_code: type_code(data.kind),
                attribute: ALLOCATABLE,
                extra: 0,
            });
            if rank == 2 {
                self.dimensions()
                    .write(dimension(data.rows, data.row_stride));
                self.dimensions()
                    .add(1)
                    .write(dimension(data.cols, data.col_stride));
            } else {
                self.dimensions()
                    .write(dimension(data.rows * data.cols, data.row_stride));
            }
        }
    }
}
