//! What the module calls: Fortran procedures without BIND(C), so every argument comes by reference,
//! a string's length comes last, and the names end in an underscore.

use super::array::HostArray;
use super::device::Holder;
use super::ranks::{Arranged, require_rank};
use super::terms::Terms;
use crate::dispatch::resident::Resident;
use crate::door::c::handles::Held;
use crate::door::c::site::{User, site_of};
use crate::door::c::status::{Status, last_message, status_of};
use crate::door::c::types::{Op, storage_of};
use crate::door::c::update::update_on_host;
use crate::update::BatchError;
use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::slice;

/// An argument with `intent(out)`.
type Out<T> = MaybeUninit<T>;

#[repr(C)]
struct Description {
    extents: [i64; 3],
    rank: c_int,
    is_on_gpu: c_int,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_module_update_(
    c: *const c_void,
    a: *const c_void,
    b: *const c_void,
    terms: &Terms,
    element: &c_int,
    compiler: &c_int,
    status: &mut Out<c_int>,
) {
    let site = site_of(User::CallsThroughModule);
    status.write(status_of(|| {
        // SAFETY: the module passes descriptors of this type.
        let array = |descriptor| unsafe { HostArray::new(descriptor, *element, *compiler) };
        let (c, a, b) = (array(c)?, array(a)?, array(b)?);
        let arranged = Arranged::new([a, b], [a.rank, b.rank], terms.ops()?)?;
        let wanted = c.count.unwrap_or(1);
        let mut counts = [a.count, b.count].into_iter().flatten();
        if let Some(found) = counts.find(|&count| count != wanted) {
            return Err(BatchError::Count { found, wanted }.into());
        }
        let operands = arranged.operands.map(|(array, op)| (array.series, op));
        update_on_host(wanted, c.series, operands, terms.factors()?, site)
    }));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_module_to_device_(
    result: &Holder,
    source: *const c_void,
    storage: Option<&c_int>,
    element: &c_int,
    compiler: &c_int,
    status: &mut Out<c_int>,
) {
    status.write(status_of(|| {
        // SAFETY: the module passes a descriptor of this type.
        let source = unsafe { HostArray::new(source, *element, *compiler) }?;
        let storage = storage_of(storage.copied().unwrap_or(0))?;
        let matrix = Resident::new(&source.series, source.count, storage)?;
        result.set(matrix, source.rank)
    }));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_module_to_host_(
    source: &Holder,
    target: *const c_void,
    element: &c_int,
    compiler: &c_int,
    status: &mut Out<c_int>,
) {
    status.write(status_of(|| {
        let Held { matrix, rank, .. } = source.get()?;
        // SAFETY: the module passes a descriptor of this type.
        let target = unsafe { HostArray::new(target, *element, *compiler) }?;
        require_rank(target.rank, rank)?;
        Ok(matrix.to_host(&target.series, target.count)?)
    }));
}

#[unsafe(no_mangle)]
extern "C" fn fmatmul_module_device_update_(
    c: &Holder,
    a: &Holder,
    b: &Holder,
    terms: &Terms,
    status: &mut Out<c_int>,
) {
    let site = site_of(User::CallsThroughModule);
    status.write(status_of(|| c.update([a, b], terms, site)));
}

#[unsafe(no_mangle)]
extern "C" fn fmatmul_module_derive_(
    result: &Holder,
    source: &Holder,
    change: &u8,
    status: &mut Out<c_int>,
) {
    let op = match change {
        b'T' => Op::TRANSPOSE,
        b'J' => Op::CONJUGATE,
        _ => Op::AS_IS,
    };
    status.write(status_of(|| {
        // A container is copied whole, with the components that were never set.
        if op == Op::AS_IS && source.is_empty() {
            result.release();
            return Ok(());
        }
        let Held { matrix, rank, .. } = source.get()?;
        if op.transposes && rank == 1 {
            return Err(Status::BadShape.because("a vector has no transpose"));
        }
        result.set(op.apply(matrix), rank)
    }));
}

#[unsafe(no_mangle)]
extern "C" fn fmatmul_module_describe_(
    source: &Holder,
    answer: &mut Out<Description>,
    status: &mut Out<c_int>,
) {
    status.write(status_of(|| {
        let Held { matrix, rank, .. } = source.get()?;
        let [rows, cols] = matrix.shape();
        answer.write(Description {
            extents: [rows, cols, matrix.count().unwrap_or(1)].map(|extent| extent as i64),
            rank: rank.into(),
            is_on_gpu: matrix.is_on_gpu().into(),
        });
        Ok(())
    }));
}

#[unsafe(no_mangle)]
extern "C" fn fmatmul_module_release_(holder: &Holder) {
    holder.release();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmatmul_module_last_error_(message: *mut Out<u8>, length: usize) {
    // SAFETY: this thread's C string, and a Fortran string of this length.
    let (text, message) = unsafe {
        let text = CStr::from_ptr(last_message()).to_bytes();
        (text, slice::from_raw_parts_mut(message, length))
    };
    for (index, place) in message.iter_mut().enumerate() {
        place.write(text.get(index).copied().unwrap_or(b' '));
    }
}
