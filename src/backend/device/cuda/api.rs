//! The functions that we call in the CUDA driver and in cuBLAS, with their statuses as errors.
//!
//! Each name is the symbol that the headers of both CUDA 12 and CUDA 13 bind a call to. The driver
//! keeps every such symbol, with its signature, in later versions.

#![allow(non_snake_case, clippy::too_many_arguments)]

use crate::backend::device::interface::{DeviceError, DeviceResult};
use crate::backend::loader;
use std::error::Error as _;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

/// A context, stream, event or cuBLAS handle: a pointer that we never follow.
pub type Opaque = usize;
pub type DeviceAddress = u64;

impl From<libloading::Error> for DeviceError {
    fn from(error: libloading::Error) -> Self {
        // The source holds the loader's own message, which names the file or symbol.
        Self::Other(error.source().unwrap_or(&error).to_string())
    }
}

/// A table of C functions that return a status, and for each an unsafe method that checks it.
macro_rules! functions {
    ($table:ident, $namer:ident: $namer_type:ty;
     $(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        pub struct $table {
            $namer: $namer_type,
            $($name: unsafe extern "C" fn($($type),*) -> c_int,)*
        }

        impl $table {
            /// The library is never closed: its threads and exit handlers outlive any owner.
            pub fn open(file: &str) -> DeviceResult<&'static Self> {
                // SAFETY: NVIDIA's library of this name has these functions, with these types.
                unsafe {
                    let library = loader::open(file.as_ref()).map_err(DeviceError::Other)?;
                    let library = std::mem::ManuallyDrop::new(library);
                    Ok(Box::leak(Box::new(Self {
                        $namer: *library.get(stringify!($namer))?,
                        $($name: *library.get(stringify!($name))?,)*
                    })))
                }
            }

            $(
                /// # Safety
                /// As NVIDIA documents for this function.
                pub unsafe fn $name(&self, $($argument: $type),*) -> DeviceResult<()> {
                    // SAFETY: the caller's promise.
                    match unsafe { (self.$name)($($argument),*) } {
                        0 => Ok(()),
                        status => Err(error(stringify!($name), status, self.status_name(status))),
                    }
                }
            )*
        }
    };
}

fn error(call: &'static str, status: c_int, name: *const c_char) -> DeviceError {
    // SAFETY: the name is null, or a constant in a library that stays loaded.
    match (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_str()) {
        Some(Ok(status)) => DeviceError::Call { call, status },
        _ => DeviceError::Other(format!("{call} gave status {status}")),
    }
}

functions! {
    CudaDriver, cuGetErrorName: unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(version: *mut c_int);
    fn cuDeviceGet(device: *mut c_int, ordinal: c_int);
    fn cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
    fn cuDevicePrimaryCtxRetain(context: *mut Opaque, device: c_int);
    fn cuDevicePrimaryCtxRelease_v2(device: c_int);
    fn cuCtxGetId(context: Opaque, id: *mut u64);
    fn cuCtxPushCurrent_v2(context: Opaque);
    fn cuCtxPopCurrent_v2(context: *mut Opaque);
    fn cuThreadExchangeStreamCaptureMode(mode: *mut c_int);
    fn cuMemAlloc_v2(address: *mut DeviceAddress, bytes: usize);
    fn cuMemFree_v2(address: DeviceAddress);
    fn cuMemHostRegister_v2(start: *mut u8, bytes: usize, flags: c_uint);
    fn cuMemHostUnregister(start: *mut u8);
    fn cuMemcpyHtoDAsync_v2(to: DeviceAddress, from: *const u8, bytes: usize, stream: Opaque);
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: DeviceAddress, bytes: usize, stream: Opaque);
    fn cuMemcpyDtoDAsync_v2(to: DeviceAddress, from: DeviceAddress, bytes: usize, stream: Opaque);
    fn cuStreamCreate(stream: *mut Opaque, flags: c_uint);
    fn cuStreamDestroy_v2(stream: Opaque);
    fn cuStreamSynchronize(stream: Opaque);
    fn cuStreamWaitEvent(stream: Opaque, event: Opaque, flags: c_uint);
    fn cuEventCreate(event: *mut Opaque, flags: c_uint);
    fn cuEventDestroy_v2(event: Opaque);
    fn cuEventRecord(event: Opaque, stream: Opaque);
    fn cuEventQuery(event: Opaque);
}

impl CudaDriver {
    fn status_name(&self, status: c_int) -> *const c_char {
        let mut name = ptr::null();
        // SAFETY: sets `name`, to null if the status is unknown.
        unsafe { (self.cuGetErrorName)(status, &mut name) };
        name
    }
}

functions! {
    Cublas, cublasGetStatusName: unsafe extern "C" fn(c_int) -> *const c_char;
    fn cublasGetProperty(property: c_int, value: *mut c_int);
    fn cublasCreate_v2(handle: *mut Opaque);
    fn cublasDestroy_v2(handle: Opaque);
    fn cublasSetStream_v2(handle: Opaque, stream: Opaque);
    fn cublasSetMathMode(handle: Opaque, mode: c_int);
    fn cublasGemmEx(
        handle: Opaque, a_operation: c_int, b_operation: c_int, m: c_int, n: c_int, k: c_int,
        alpha: *const c_void, a: DeviceAddress, a_type: c_int, lda: c_int,
        b: DeviceAddress, b_type: c_int, ldb: c_int,
        beta: *const c_void, c: DeviceAddress, c_type: c_int, ldc: c_int,
        compute_type: c_int, algorithm: c_int
    );
    fn cublasGemmStridedBatchedEx(
        handle: Opaque, a_operation: c_int, b_operation: c_int, m: c_int, n: c_int, k: c_int,
        alpha: *const c_void, a: DeviceAddress, a_type: c_int, lda: c_int, a_stride: i64,
        b: DeviceAddress, b_type: c_int, ldb: c_int, b_stride: i64,
        beta: *const c_void, c: DeviceAddress, c_type: c_int, ldc: c_int, c_stride: i64,
        count: c_int, compute_type: c_int, algorithm: c_int
    );
    fn cublasGemmBatchedEx(
        handle: Opaque, a_operation: c_int, b_operation: c_int, m: c_int, n: c_int, k: c_int,
        alpha: *const c_void, a_list: DeviceAddress, a_type: c_int, lda: c_int,
        b_list: DeviceAddress, b_type: c_int, ldb: c_int,
        beta: *const c_void, c_list: DeviceAddress, c_type: c_int, ldc: c_int,
        count: c_int, compute_type: c_int, algorithm: c_int
    );
    fn cublasScalEx(
        handle: Opaque, n: c_int, alpha: *const c_void, alpha_type: c_int,
        x: DeviceAddress, x_type: c_int, step: c_int, execution_type: c_int
    );
}

impl Cublas {
    fn status_name(&self, status: c_int) -> *const c_char {
        // SAFETY: accepts any status.
        unsafe { (self.cublasGetStatusName)(status) }
    }
}

/// The value that a call writes through a pointer.
pub fn output<T: Default>(call: impl FnOnce(*mut T) -> DeviceResult<()>) -> DeviceResult<T> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}
