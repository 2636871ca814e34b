//! CUDA's resources as owning types. Make, use and drop them with their [`PrimaryContext`] entered.
//!
//! A failure to release is not reported. Releases follow a failure that has had its warning, or
//! come just before an allocation, which then reports the same trouble.

use super::api::{CudaDriver, DeviceAddress, Opaque, output};
use super::card::Card;
use crate::backend::device::interface::{DeviceError, DeviceResult};
use crate::host::pages::advise_huge;
use std::ffi::{c_int, c_uint};
use std::{io, ptr};

/// A reference to the card's primary context, which the CUDA runtime uses too. A context of our
/// own would lock the program out of a card in exclusive mode.
pub struct PrimaryContext {
    driver: &'static CudaDriver,
    device: c_int,
    raw: Opaque,
    id: u64,
}

impl PrimaryContext {
    pub fn retain(&Card { driver, device, .. }: &Card) -> DeviceResult<Self> {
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

    fn present_id(&self) -> DeviceResult<u64> {
        // SAFETY: the handle of a primary context stays valid, even through a reset.
        output(|id| unsafe { self.driver.cuCtxGetId(self.raw, id) })
    }

    /// Whether the program has called `cudaDeviceReset`, which destroys all that we made here.
    pub fn was_reset(&self) -> bool {
        self.present_id().ok() != Some(self.id)
    }

    /// Runs `work` in this context, and then gives the thread its own context back.
    pub fn enter<R>(&self, work: impl FnOnce() -> DeviceResult<R>) -> DeviceResult<R> {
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

impl Drop for PrimaryContext {
    fn drop(&mut self) {
        // SAFETY: gives up the reference that `retain` took.
        let _ = unsafe { self.driver.cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

/// A queue of work that neither waits for the program's streams nor holds them up.
pub struct Stream {
    driver: &'static CudaDriver,
    raw: Opaque,
}

impl Stream {
    pub fn new(driver: &'static CudaDriver) -> DeviceResult<Self> {
        const NON_BLOCKING: c_uint = 1;
        // SAFETY: only writes the handle.
        output(|raw| unsafe { driver.cuStreamCreate(raw, NON_BLOCKING) })
            .map(|raw| Self { driver, raw })
    }

    pub fn raw(&self) -> Opaque {
        self.raw
    }

    /// Marks the end of the work queued so far.
    pub fn record(&self, event: &Event) -> DeviceResult<()> {
        // SAFETY: both handles are alive.
        unsafe { self.driver.cuEventRecord(event.raw, self.raw) }
    }

    /// Holds later work back until the event's present mark, if it has one.
    pub fn wait_for(&self, event: &Event) -> DeviceResult<()> {
        // SAFETY: both handles are alive.
        unsafe { self.driver.cuStreamWaitEvent(self.raw, event.raw, 0) }
    }

    /// # Safety
    /// Both ranges must stay allocated, and `from` unchanged, until the stream has done the copy.
    /// If `from` is not pinned, the driver has done with it when this returns.
    pub unsafe fn upload(
        &self,
        from: *const u8,
        to: DeviceAddress,
        bytes: usize,
    ) -> DeviceResult<()> {
        // SAFETY: the caller's promise.
        unsafe { self.driver.cuMemcpyHtoDAsync_v2(to, from, bytes, self.raw) }
    }

    /// # Safety
    /// Both ranges must stay allocated, and `to` unused, until the stream has done the copy.
    pub unsafe fn download(
        &self,
        from: DeviceAddress,
        to: *mut u8,
        bytes: usize,
    ) -> DeviceResult<()> {
        // SAFETY: the caller's promise.
        unsafe { self.driver.cuMemcpyDtoHAsync_v2(to, from, bytes, self.raw) }
    }

    /// # Safety
    /// Both ranges must stay allocated until the stream has done the copy.
    pub unsafe fn copy(
        &self,
        from: DeviceAddress,
        to: DeviceAddress,
        bytes: usize,
    ) -> DeviceResult<()> {
        // SAFETY: the caller's promise.
        unsafe { self.driver.cuMemcpyDtoDAsync_v2(to, from, bytes, self.raw) }
    }

    pub fn finish(&self) -> DeviceResult<()> {
        // SAFETY: the handle is alive.
        unsafe { self.driver.cuStreamSynchronize(self.raw) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        let _ = unsafe { self.driver.cuStreamDestroy_v2(self.raw) };
    }
}

pub struct Event {
    driver: &'static CudaDriver,
    raw: Opaque,
}

impl Event {
    pub fn new(driver: &'static CudaDriver) -> DeviceResult<Self> {
        const DISABLE_TIMING: c_uint = 2;
        // SAFETY: only writes the handle.
        output(|raw| unsafe { driver.cuEventCreate(raw, DISABLE_TIMING) })
            .map(|raw| Self { driver, raw })
    }

    pub fn has_passed(&self) -> DeviceResult<bool> {
        // SAFETY: the handle is alive.
        match unsafe { self.driver.cuEventQuery(self.raw) } {
            Err(DeviceError::Call {
                status: "CUDA_ERROR_NOT_READY",
                ..
            }) => Ok(false),
            other => other.map(|()| true),
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        let _ = unsafe { self.driver.cuEventDestroy_v2(self.raw) };
    }
}

pub struct DeviceMemory {
    driver: &'static CudaDriver,
    pub start: DeviceAddress,
    pub bytes: usize,
}

impl DeviceMemory {
    pub fn new(driver: &'static CudaDriver, bytes: usize) -> DeviceResult<Self> {
        // SAFETY: only writes the address.
        let start = match output(|start| unsafe { driver.cuMemAlloc_v2(start, bytes) }) {
            Err(DeviceError::Call {
                call,
                status: status @ "CUDA_ERROR_OUT_OF_MEMORY",
            }) => return Err(DeviceError::Full { call, status }),
            other => other?,
        };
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
    driver: &'static CudaDriver,
    start: *mut u8,
    pub bytes: usize,
}

// SAFETY: this is only the memory's address; those who use it say why they may.
unsafe impl Send for PinnedMemory {}
// SAFETY: as above.
unsafe impl Sync for PinnedMemory {}

impl PinnedMemory {
    pub fn new(driver: &'static CudaDriver, bytes: usize) -> DeviceResult<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: every call concerns only the fresh mapping.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0);
            if start == libc::MAP_FAILED {
                let cause = io::Error::last_os_error();
                return Err(DeviceError::Other(format!(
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
