//! CUDA's resources as owning types. Make, use and drop them with their [`Context`] entered.
//!
//! A failure to release is not reported. Releases follow a failure that has had its warning, or
//! come just before an allocation, which then reports the same trouble.

use super::api::{Cublas, DeviceAddress, Driver, Error, Opaque, Result, output};
use super::card::Card;
use crate::element::Kind;
use crate::host::pages::advise_huge;
use std::ffi::{c_int, c_uint, c_void};
use std::{io, ptr};

/// A reference to the card's primary context, which the CUDA runtime uses too. A context of our
/// own would lock the program out of a card in exclusive mode.
pub struct Context {
    driver: &'static Driver,
    device: c_int,
    raw: Opaque,
    id: u64,
}

impl Context {
    pub fn retain(&Card { driver, device, .. }: &Card) -> Result<Self> {
        // SAFETY: the driver is initialised, and the device is one of its own.
        let raw = output(|raw| unsafe { driver.cuDevicePrimaryCtxRetain(raw, device) })?;
        let mut context = Self {
            driver,
            device,
            raw,
            id: 0,
        };
        context.id = context.present_id()?;
        Ok(context)
    }

    fn present_id(&self) -> Result<u64> {
        // SAFETY: the handle of a primary context stays valid, even through a reset.
        output(|id| unsafe { self.driver.cuCtxGetId(self.raw, id) })
    }

    /// Whether the program has called `cudaDeviceReset`, which destroys all that we made here.
    pub fn was_reset(&self) -> bool {
        self.present_id().ok() != Some(self.id)
    }

    /// Runs `work` in this context, and then gives the thread its own context back.
    pub fn enter<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        /// In any other mode, our calls would spoil a graph that the program is capturing.
        const CAPTURE_MODE_RELAXED: c_int = 2;
        let (driver, mut mode) = (self.driver, CAPTURE_MODE_RELAXED);
        // SAFETY: changes only this thread's state, and undoes each change that succeeded.
        unsafe {
            driver.cuThreadExchangeStreamCaptureMode(&mut mode)?;
            let result = driver.cuCtxPushCurrent_v2(self.raw).and_then(|()| {
                let result = work();
                let popped = output(|raw| driver.cuCtxPopCurrent_v2(raw));
                result.and_then(|value| popped.map(|_| value))
            });
            let restored = driver.cuThreadExchangeStreamCaptureMode(&mut mode);
            result.and_then(|value| restored.map(|()| value))
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: gives up the reference that `retain` took.
        let _ = unsafe { self.driver.cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

/// A queue of work that neither waits for the program's streams nor holds them up.
pub struct Stream(&'static Driver, Opaque);

impl Stream {
    pub fn new(driver: &'static Driver) -> Result<Self> {
        const NON_BLOCKING: c_uint = 1;
        // SAFETY: only writes the handle.
        output(|raw| unsafe { driver.cuStreamCreate(raw, NON_BLOCKING) })
            .map(|raw| Self(driver, raw))
    }

    /// Marks the end of the work queued so far.
    pub fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are alive.
        unsafe { self.0.cuEventRecord(event.1, self.1) }
    }

    /// Holds later work back until the event's present mark, if it has one.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are alive.
        unsafe { self.0.cuStreamWaitEvent(self.1, event.1, 0) }
    }

    /// # Safety
    /// Both ranges must stay allocated, and `from` unchanged, until the stream has done the copy.
    pub unsafe fn upload(&self, from: *const u8, to: DeviceAddress, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.cuMemcpyHtoDAsync_v2(to, from, bytes, self.1) }
    }

    /// # Safety
    /// Both ranges must stay allocated, and `to` unused, until the stream has done the copy.
    pub unsafe fn download(&self, from: DeviceAddress, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.cuMemcpyDtoHAsync_v2(to, from, bytes, self.1) }
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the handle is alive.
        unsafe { self.0.cuStreamSynchronize(self.1) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        let _ = unsafe { self.0.cuStreamDestroy_v2(self.1) };
    }
}

pub struct Event(&'static Driver, Opaque);

impl Event {
    pub fn new(driver: &'static Driver) -> Result<Self> {
        const DISABLE_TIMING: c_uint = 2;
        // SAFETY: only writes the handle.
        output(|raw| unsafe { driver.cuEventCreate(raw, DISABLE_TIMING) })
            .map(|raw| Self(driver, raw))
    }

    pub fn has_passed(&self) -> Result<bool> {
        // SAFETY: the handle is alive.
        match unsafe { self.0.cuEventQuery(self.1) } {
            Err(error) if error.is_not_ready() => Ok(false),
            other => other.map(|()| true),
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        let _ = unsafe { self.0.cuEventDestroy_v2(self.1) };
    }
}

pub struct DeviceMemory {
    driver: &'static Driver,
    pub start: DeviceAddress,
    pub bytes: usize,
}

impl DeviceMemory {
    pub fn new(driver: &'static Driver, bytes: usize) -> Result<Self> {
        // SAFETY: only writes the address.
        let start = output(|start| unsafe { driver.cuMemAlloc_v2(start, bytes) })?;
        Ok(Self {
            driver,
            start,
            bytes,
        })
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours.
        let _ = unsafe { self.driver.cuMemFree_v2(self.start) };
    }
}

/// Host memory that the card can copy to and from by itself. We map it and the driver only pins
/// it, so that it can have huge pages, and stays mapped if the program resets the context.
pub struct PinnedMemory {
    driver: &'static Driver,
    start: *mut u8,
    pub bytes: usize,
}

// SAFETY: this is only the memory's address; those who use it say why they may.
unsafe impl Send for PinnedMemory {}
// SAFETY: as above.
unsafe impl Sync for PinnedMemory {}

impl PinnedMemory {
    pub fn new(driver: &'static Driver, bytes: usize) -> Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: every call concerns only the fresh mapping.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0);
            if start == libc::MAP_FAILED {
                let cause = io::Error::last_os_error();
                return Err(Error::Other(format!(
                    "no memory for pinned buffers ({cause})"
                )));
            }
            advise_huge(start.cast(), bytes);
            // After `fork`, copy-on-write could leave the card with pages that are no longer ours.
            libc::madvise(start, bytes, libc::MADV_DONTFORK);
            if let Err(error) = driver.cuMemHostRegister_v2(start.cast(), bytes, 0) {
                libc::munmap(start, bytes);
                return Err(error);
            }
            Ok(Self {
                driver,
                start: start.cast(),
                bytes,
            })
        }
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// Frees the memory after a reset has unpinned it.
    pub fn abandon(self) {
        // SAFETY: the mapping is ours, and the card has forgotten it.
        unsafe { libc::munmap(self.start.cast(), self.bytes) };
        std::mem::forget(self);
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours. If the driver will not let go of it, its addresses stay taken.
        unsafe {
            if self.driver.cuMemHostUnregister(self.start).is_ok() {
                libc::munmap(self.start.cast(), self.bytes);
            }
        }
    }
}

/// A matrix on the card, stored by columns, or with `transposed`, by rows.
#[derive(Clone, Copy, Debug)]
pub struct DeviceMatrix {
    pub start: DeviceAddress,
    pub leading: usize,
    pub transposed: bool,
}

/// A cuBLAS handle that computes in full precision, on one stream.
pub struct Blas(&'static Cublas, Opaque);

impl Blas {
    /// # Safety
    /// The stream must outlive the result.
    pub unsafe fn new(cublas: &'static Cublas, stream: &Stream) -> Result<Self> {
        const PEDANTIC_MATH: c_int = 2;
        // SAFETY: the handles are alive.
        unsafe {
            let blas = Self(cublas, output(|raw| cublas.cublasCreate_v2(raw))?);
            cublas.cublasSetStream_v2(blas.1, stream.1)?;
            cublas.cublasSetMathMode(blas.1, PEDANTIC_MATH)?;
            Ok(blas)
        }
    }

    /// Queues `c = a · b`, or with `adds`, `c += a · b`. Extents must fit a C `int`.
    ///
    /// # Safety
    /// The matrices must stay allocated until the stream has done the product.
    pub unsafe fn gemm(
        &self,
        kind: Kind,
        shape: [usize; 3],
        [c, a, b]: [DeviceMatrix; 3],
        adds: bool,
    ) -> Result<()> {
        /// These compute types rule out TF32, emulation and the three-product complex method,
        /// whatever the environment asks for.
        const COMPUTE_32F_PEDANTIC: c_int = 69;
        const COMPUTE_64F_PEDANTIC: c_int = 71;
        const DEFAULT_ALGORITHM: c_int = -1;
        /// Zero and one. The real types read only the first part.
        static SINGLES: [Scalar<f32>; 2] = [Scalar([0.0, 0.0]), Scalar([1.0, 0.0])];
        static DOUBLES: [Scalar<f64>; 2] = [Scalar([0.0, 0.0]), Scalar([1.0, 0.0])];
        #[repr(C, align(16))]
        struct Scalar<T>([T; 2]);

        let scalar = |index: usize| -> *const c_void {
            match kind.part() {
                Kind::Real4 => (&raw const SINGLES[index]).cast(),
                _ => (&raw const DOUBLES[index]).cast(),
            }
        };
        // The first of each pair is a `cudaDataType`.
        let (data, compute) = match kind {
            Kind::Real4 => (0, COMPUTE_32F_PEDANTIC),
            Kind::Real8 => (1, COMPUTE_64F_PEDANTIC),
            Kind::Complex4 => (4, COMPUTE_32F_PEDANTIC),
            Kind::Complex8 => (5, COMPUTE_64F_PEDANTIC),
            _ => unreachable!("cuBLAS has no {kind} product"),
        };
        let [m, k, n] = shape.map(|extent| extent as c_int);
        let [ldc, lda, ldb] = [c, a, b].map(|matrix| matrix.leading as c_int);
        let (alpha, beta) = (scalar(1), scalar(adds.into()));
        // SAFETY: the caller's promise.
        unsafe {
            self.0.cublasGemmEx(
                self.1,
                a.transposed.into(),
                b.transposed.into(),
                m,
                n,
                k,
                alpha,
                a.start,
                data,
                lda,
                b.start,
                data,
                ldb,
                beta,
                c.start,
                data,
                ldc,
                compute,
                DEFAULT_ALGORITHM,
            )
        }
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        let _ = unsafe { self.0.cublasDestroy_v2(self.1) };
    }
}
