//! An array of rank 1 to 3, from either compiler's descriptor.

use crate::door::c::status::{Result, Status};
use crate::door::c::types::kind_of;
use crate::door::{flang, gfortran};
use crate::element::Kind;
use crate::update::{Places, Series};
use crate::view::Matrix;
use std::array;
use std::ffi::{c_int, c_void};

/// The module's constant `compiler`, for flang. Any other value is gfortran's.
const FLANG: c_int = 1;
const MAX_RANK: usize = 3;

/// A vector is one column.
#[derive(Clone, Copy)]
pub struct HostArray {
    pub series: Series<'static>,
    pub rank: u8,
    /// `None` below rank 3.
    pub count: Option<usize>,
}

/// What both descriptors tell.
struct Layout {
    base: *mut u8,
    element_bytes: usize,
    rank: u8,
    /// Extents, and strides in bytes. Beyond the rank they are 1 and 0.
    axes: [(isize, isize); MAX_RANK],
}

impl HostArray {
    /// # Safety
    /// `descriptor` must be this compiler's for an array of the type `element`, which outlives the view.
    pub unsafe fn new(descriptor: *const c_void, element: c_int, compiler: c_int) -> Result<Self> {
        let kind = kind_of(element)?;
        // SAFETY: the caller's promise.
        let Layout {
            base,
            element_bytes,
            rank,
            axes,
        } = unsafe {
            match compiler {
                FLANG => Layout::of_flang(descriptor.cast()),
                _ => Layout::of_gfortran(descriptor.cast(), kind),
            }
        };
        let [rows, cols, count] = axes.map(|(extent, _)| extent.max(0) as usize);
        if base.is_null() && ![rows, cols, count].contains(&0) {
            return Err(Status::BadArgument.because("an array is not allocated"));
        }
        if element_bytes != kind.size() {
            let reason = "the compiler lost the place of a component; copy it to an array first";
            return Err(Status::BadArgument.because(reason));
        }
        let [down, across, onwards] = axes.map(|(_, stride)| stride);
        // SAFETY: the caller's promise.
        let series = unsafe {
            let matrix = Matrix::new(base, kind, [rows, cols], [down, across]);
            Series::new(matrix, Places::Stride(onwards))
        };
        Ok(Self {
            series,
            rank,
            count: (rank == 3).then_some(count),
        })
    }
}

impl Layout {
    /// # Safety
    /// The header must be followed by its dimensions.
    unsafe fn of_flang(header: *const flang::Descriptor) -> Self {
        // SAFETY: the caller's promise.
        let own = unsafe { &*header };
        let axes = axes(own.rank, |axis| {
            // SAFETY: the caller's promise.
            let dimension = unsafe { &*header.add(1).cast::<flang::Dimension>().add(axis) };
            (dimension.extent, dimension.stride)
        });
        Self {
            base: own.base,
            element_bytes: own.element_bytes,
            rank: own.rank,
            axes,
        }
    }

    /// # Safety
    /// As for the above.
    unsafe fn of_gfortran(header: *const gfortran::Descriptor, kind: Kind) -> Self {
        // SAFETY: the caller's promise. Other fields may be unset, so these are read one by one.
        let (base, element_bytes, rank) =
            unsafe { ((*header).base, (*header).element_bytes, (*header).rank) };
        let axes = axes(rank, |axis| {
            // SAFETY: the caller's promise.
            let dimension = unsafe { &*header.add(1).cast::<gfortran::Dimension>().add(axis) };
            let last = dimension.upper_bound.wrapping_sub(dimension.lower_bound);
            let stride = dimension.stride.wrapping_mul(kind.size() as isize);
            (last.wrapping_add(1), stride)
        });
        Self {
            base,
            element_bytes,
            rank,
            axes,
        }
    }
}

fn axes(rank: u8, read: impl Fn(usize) -> (isize, isize)) -> [(isize, isize); MAX_RANK] {
    array::from_fn(|axis| match axis < rank.into() {
        true => read(axis),
        false => (1, 0),
    })
}
