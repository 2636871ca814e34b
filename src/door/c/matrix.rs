//! `fmatmul_matrix`, and what can be checked of it without knowing the caller's memory.

use super::status::{Failure, Result, Status};
use super::types::kind_of;
use crate::update::{BatchError, Places, Series};
use crate::view::Matrix;
use std::ffi::c_int;
use std::slice;

#[repr(C)]
pub struct HostMatrix {
    element: c_int,
    data: *mut u8,
    rows: usize,
    cols: usize,
    count: usize,
    row_stride: isize,
    col_stride: isize,
    batch_stride: isize,
    offsets: *const isize,
    members: *const *mut u8,
}

/// One matrix is shared, however the caller placed it.
#[derive(Clone, Copy)]
pub struct Checked<'a> {
    pub series: Series<'a>,
    pub count: usize,
}

impl<'a> Checked<'a> {
    /// # Safety
    /// `given` must be null, or describe memory that stays valid for `'a`.
    pub unsafe fn new(given: *const HostMatrix) -> Result<Self> {
        // SAFETY: the caller's promise.
        let given = unsafe { given.as_ref() }.ok_or_else(|| null("a matrix"))?;
        let HostMatrix {
            rows, cols, count, ..
        } = *given;
        let kind = kind_of(given.element)?;
        let has_elements = ![rows, cols, count].contains(&0);
        let mut reach = Reach::new(kind.size());
        let strides = [
            reach.along(rows, given.row_stride)?,
            reach.along(cols, given.col_stride)?,
        ];
        // A list of this many must fit in memory too.
        Reach::new(size_of::<isize>()).along(count, 1)?;

        let places = if !has_elements && given.members.is_null() && given.offsets.is_null() {
            Places::Stride(0)
        } else if !given.members.is_null() {
            // SAFETY: the caller's promise.
            let members = unsafe { slice::from_raw_parts(given.members, count) };
            if has_elements && members.iter().any(|member| member.is_null()) {
                return Err(null("a member of the batch"));
            }
            Places::Addresses(members)
        } else if has_elements && given.data.is_null() {
            return Err(null("the data"));
        } else if !given.offsets.is_null() {
            // SAFETY: the caller's promise.
            let offsets = unsafe { slice::from_raw_parts(given.offsets, count) };
            let farthest = offsets.iter().max_by_key(|offset| offset.unsigned_abs());
            reach.along(2, farthest.copied().unwrap_or(0))?;
            Places::Offsets(offsets)
        } else {
            Places::Stride(reach.along(count, given.batch_stride)?)
        };
        // SAFETY: the caller's promise.
        let mut series =
            unsafe { Series::new(Matrix::new(given.data, kind, [rows, cols], strides), places) };
        if count == 1 {
            series = series.member(0).into();
        }
        Ok(Self { series, count })
    }

    /// As an operand of `count` products.
    pub fn serving(self, count: usize) -> Result<Series<'a>> {
        if self.count != 1 && self.count != count {
            let (found, wanted) = (self.count, count);
            return Err(BatchError::Count { found, wanted }.into());
        }
        Ok(self.series)
    }

    /// As a device matrix counts: `None` for one that serves a whole batch.
    pub fn members(self) -> Option<usize> {
        (self.count != 1).then_some(self.count)
    }
}

/// The bytes that a matrix spans, which must fit an `isize`.
struct Reach {
    element_bytes: isize,
    bytes: isize,
}

impl Reach {
    fn new(element_bytes: usize) -> Self {
        let element_bytes = element_bytes as isize;
        Self {
            element_bytes,
            bytes: element_bytes,
        }
    }

    /// Adds an axis, and gives its stride in bytes.
    fn along(&mut self, extent: usize, stride: isize) -> Result<isize> {
        if extent <= 1 {
            return Ok(0);
        }
        let mut add = || {
            let bytes = stride.checked_mul(self.element_bytes)?;
            let steps = isize::try_from(extent).ok()? - 1;
            self.bytes = self
                .bytes
                .checked_add(bytes.checked_abs()?.checked_mul(steps)?)?;
            Some(bytes)
        };
        add().ok_or_else(|| {
            Status::BadShape.because("the extents and strides reach beyond any memory")
        })
    }
}

pub fn null(what: &str) -> Failure {
    Status::BadArgument.because(format_args!("{what} is a null pointer"))
}
