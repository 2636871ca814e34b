//! The functions of `fmatmul.h`, which states what their callers promise. A panic cannot leave them:
//! `extern "C"` turns it into an abort.

use super::handles::{self, Handle, Held};
use super::matrix::{Checked, HostMatrix, null};
use super::site::{User, site_of};
use super::status::{Result, Status, last_message, status_of};
use super::types::{Op, code_of, storage_of};
use super::update::{read_factors, update_on_host};
use crate::dispatch::resident::Resident;
use std::ffi::{c_char, c_int, c_void};
use std::slice;

#[derive(Clone, Copy)]
#[repr(C)]
struct DeviceMatrix(Handle);

impl DeviceMatrix {
    fn get(self) -> Result<Resident> {
        Ok(handles::get(self.0)?.matrix)
    }

    fn take(self) -> Result<Held> {
        handles::remove(self.0, 0).ok_or_else(handles::no_matrix)
    }

    fn operand(self, op: c_int) -> Result<Resident> {
        Ok(Op::of(op)?.apply(self.get()?))
    }
}

#[repr(C)]
struct DeviceInfo {
    element: c_int,
    is_on_gpu: c_int,
    rows: usize,
    cols: usize,
    count: usize,
}

/// Gives the caller a new matrix, or leaves `result` alone.
///
/// # Safety
/// `result` must be null or writable.
#[inline(always)]
unsafe fn create(result: *mut DeviceMatrix, make: impl FnOnce() -> Result<Resident>) -> c_int {
    status_of(|| {
        if result.is_null() {
            return Err(null("the result"));
        }
        let handle = handles::insert(make()?.into())?;
        // SAFETY: the caller's promise.
        unsafe { result.write(DeviceMatrix(handle)) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn fmatmul_last_error() -> *const c_char {
    last_message()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_host_update(
    c: *const HostMatrix,
    alpha: *const c_void,
    a: *const HostMatrix,
    op_a: c_int,
    b: *const HostMatrix,
    op_b: c_int,
    beta: *const c_void,
) -> c_int {
    let site = site_of(User::CallsDirectly);
    status_of(|| {
        // SAFETY: the caller's promise.
        let (c, a, b) = unsafe { (Checked::new(c)?, Checked::new(a)?, Checked::new(b)?) };
        let kinds = [c, a, b].map(|checked| checked.series.matrix.kind);
        if !kinds.iter().all(|kind| kind.is_blas_type()) {
            let reason = "only device matrices are multiplied in half precision";
            return Err(Status::BadType.because(reason));
        }
        let a = (a.serving(c.count)?, Op::of(op_a)?);
        let b = (b.serving(c.count)?, Op::of(op_b)?);
        // SAFETY: the caller's promise.
        let factors = unsafe { read_factors([alpha, beta], kinds[0]) };
        update_on_host(c.count, c.series, [a, b], factors, site)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_device_from_host(
    result: *mut DeviceMatrix,
    source: *const HostMatrix,
    storage: c_int,
) -> c_int {
    // SAFETY: the caller's promise, for both pointers.
    unsafe {
        create(result, || {
            let (source, storage) = (Checked::new(source)?, storage_of(storage)?);
            Ok(Resident::new(&source.series, source.members(), storage)?)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_device_to_host(
    source: DeviceMatrix,
    target: *const HostMatrix,
) -> c_int {
    status_of(|| {
        // SAFETY: the caller's promise.
        let target = unsafe { Checked::new(target) }?;
        Ok(source.get()?.to_host(&target.series, target.members())?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_device_multiply(
    result: *mut DeviceMatrix,
    a: DeviceMatrix,
    op_a: c_int,
    b: DeviceMatrix,
    op_b: c_int,
) -> c_int {
    let site = site_of(User::CallsDirectly);
    let multiply = || {
        let (a, b) = (a.operand(op_a)?, b.operand(op_b)?);
        Ok(Resident::product(&a, &b, site)?)
    };
    // SAFETY: the caller's promise.
    unsafe { create(result, multiply) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_device_update(
    c: DeviceMatrix,
    alpha: *const c_void,
    a: DeviceMatrix,
    op_a: c_int,
    b: DeviceMatrix,
    op_b: c_int,
    beta: *const c_void,
) -> c_int {
    let site = site_of(User::CallsDirectly);
    status_of(|| {
        let (a, b) = (a.operand(op_a)?, b.operand(op_b)?);
        // A copy would share its memory, which could then not be updated in place.
        let mut held = c.take()?;
        // SAFETY: the caller's promise.
        let factors = unsafe { read_factors([alpha, beta], held.matrix.kind()) };
        let outcome = held.matrix.update(factors, &a, &b, site);
        handles::restore(c.0, held);
        Ok(outcome?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_device_transpose(
    result: *mut DeviceMatrix,
    source: DeviceMatrix,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { create(result, || Ok(source.get()?.transposed())) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_device_select(
    result: *mut DeviceMatrix,
    source: DeviceMatrix,
    members: *const usize,
    count: usize,
) -> c_int {
    let select = || {
        let members = match count {
            0 => &[],
            _ if members.is_null() => return Err(null("the list of members")),
            _ if count > isize::MAX as usize / size_of::<usize>() => {
                return Err(Status::BadCount.because("the list is longer than any memory"));
            }
            // SAFETY: the caller's promise.
            _ => unsafe { slice::from_raw_parts(members, count) },
        };
        Ok(source.get()?.select(members)?)
    };
    // SAFETY: the caller's promise.
    unsafe { create(result, select) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_device_describe(matrix: DeviceMatrix, info: *mut DeviceInfo) -> c_int {
    status_of(|| {
        if info.is_null() {
            return Err(null("the info"));
        }
        let matrix = matrix.get()?;
        let [rows, cols] = matrix.shape();
        let answer = DeviceInfo {
            element: code_of(matrix.kind()),
            is_on_gpu: matrix.is_on_gpu().into(),
            rows,
            cols,
            count: matrix.count().unwrap_or(1),
        };
        // SAFETY: the caller's promise.
        unsafe { info.write(answer) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn fmatmul_device_release(matrix: DeviceMatrix) -> c_int {
    status_of(|| matrix.take().map(drop))
}
