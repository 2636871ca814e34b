//! All that we hold on a device, kept from one product to the next.

use super::api::{Api, Handle};
use super::guest::leaving_no_trace;
use super::launch::Launch;
use super::owned::{Buffer, Context, Kernel};
use super::program::Builder;
use super::streams::Streams;
use super::survey::{DeviceFacts, DeviceType};
use super::tiles::{TileSet, TileShape};
use crate::backend::device::interface::{
    BusDirection, DeviceBlock, DeviceError, DevicePlace, DeviceResult, DeviceWorkspace, StreamId,
    TileProduct, Transfer, WorkspaceNeeds,
};
use crate::element::Kind;
use opencl_sys as cl;
use std::collections::BTreeMap;

const UPLOAD: StreamId = StreamId::Transfer(BusDirection::Upload);

/// The fields are dropped in this order.
pub struct Session {
    kernels: Vec<(Kind, TileShape, Kernel)>,
    resident: BTreeMap<u64, Buffer>,
    blocks_made: u64,
    /// With its bytes. It and `pinned` grow to what the largest product so far has needed.
    workspace: Option<(Buffer, usize)>,
    pinned: Option<Pinned>,
    streams: Streams,
    context: Context,
    facts: DeviceFacts,
    builder: Builder,
    pub tiles: TileSet,
    pub has_failed_to_build: bool,
}

/// OpenCL has no call to pin memory. But drivers pin what they allocate for the host, and copy from
/// its mapped address without staging.
struct Pinned {
    buffer: Buffer,
    start: *mut u8,
    bytes: usize,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Pinned {}

impl Session {
    pub fn start(
        api: &'static Api,
        facts: &DeviceFacts,
        builder: Builder,
        tiles: TileSet,
    ) -> DeviceResult<Self> {
        leaving_no_trace(|| {
            let context = Context::new(api, facts)?;
            Ok(Self {
                kernels: Vec::new(),
                resident: BTreeMap::new(),
                blocks_made: 0,
                workspace: None,
                pinned: None,
                streams: Streams::new(&context, facts.device)?,
                context,
                facts: facts.clone(),
                builder,
                tiles,
                has_failed_to_build: false,
            })
        })
    }

    /// Old memory goes before new comes, so that the two never exceed a cap together.
    pub fn meet(&mut self, needs: &WorkspaceNeeds) -> DeviceResult<()> {
        if needs.device_bytes > self.workspace.as_ref().map_or(0, |&(_, bytes)| bytes) {
            self.workspace = None;
            let buffer = self.device_buffer(needs.device_bytes)?;
            self.workspace = Some((buffer, needs.device_bytes));
        }
        let bytes = needs.pinned_bytes;
        if bytes > self.pinned.as_ref().map_or(0, |pinned| pinned.bytes) {
            self.free_pinned()?;
            let buffer = self.context.buffer(cl::CL_MEM_ALLOC_HOST_PTR, bytes)?;
            let start = self.streams.queue(UPLOAD).map(&buffer, bytes)?;
            self.pinned = Some(Pinned {
                buffer,
                start,
                bytes,
            });
        }
        Ok(())
    }

    fn free_pinned(&mut self) -> DeviceResult<()> {
        let Some(Pinned { buffer, start, .. }) = self.pinned.take() else {
            return Ok(());
        };
        let finished = self.streams.finish();
        // SAFETY: no transfer is running, and the address is forgotten.
        finished.and(unsafe { self.streams.queue(UPLOAD).unmap(&buffer, start) })
    }

    fn device_buffer(&self, bytes: usize) -> DeviceResult<Buffer> {
        let buffer = self.context.buffer(cl::CL_MEM_READ_WRITE, bytes);
        let touched = |buffer| self.streams.queue(UPLOAD).touch(&buffer).map(|()| buffer);
        buffer.and_then(touched).map_err(|error| match error {
            DeviceError::Call {
                call,
                status:
                    status @ ("CL_MEM_OBJECT_ALLOCATION_FAILURE"
                    | "CL_OUT_OF_RESOURCES"
                    | "CL_OUT_OF_HOST_MEMORY"
                    | "CL_INVALID_BUFFER_SIZE"),
            } => DeviceError::Full { call, status },
            other => other,
        })
    }

    fn buffer(&self, place: DevicePlace) -> DeviceResult<Handle> {
        let buffer = match place.block {
            DeviceBlock::Workspace => self.workspace.as_ref().map(|(buffer, _)| buffer),
            DeviceBlock::Resident(number) => self.resident.get(&number),
        };
        buffer.map(Buffer::handle).ok_or(DeviceError::Lost)
    }

    /// # Safety
    /// As for [`DeviceWorkspace::multiply`].
    unsafe fn launch(&mut self, product: &TileProduct, kernel: usize) -> DeviceResult<()> {
        let [c, a, b] = [product.c, product.a, product.b].map(|tile| self.buffer(tile.place));
        let (_, tile, kernel) = &self.kernels[kernel];
        let launch = Launch {
            product,
            buffers: [c?, a?, b?],
            kernel,
            tile: *tile,
            most_items: match self.facts.device_type {
                // From 65,535, PoCL compiles the kernel again, on a thread that `exit` does not wait for.
                DeviceType::Cpu => 1 << 15,
                // Some drivers count items in 32 bits.
                _ => 1 << 30,
            },
        };
        // SAFETY: the caller's promise.
        unsafe { launch.submit(&self.context, &mut self.streams) }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.streams.finish();
        let _ = self.free_pinned();
    }
}

// SAFETY: `meet` sized the pinned memory. A queue that has failed runs nothing more.
unsafe impl DeviceWorkspace for Session {
    fn pinned(&self) -> *mut u8 {
        (self.pinned.as_ref()).map_or(std::ptr::null_mut(), |pinned| pinned.start)
    }

    fn allocate(&mut self, bytes: usize) -> DeviceResult<DeviceBlock> {
        let buffer = self.device_buffer(bytes)?;
        self.blocks_made += 1;
        self.resident.insert(self.blocks_made, buffer);
        Ok(DeviceBlock::Resident(self.blocks_made))
    }

    unsafe fn free(&mut self, block: DeviceBlock) {
        if let DeviceBlock::Resident(number) = block {
            self.resident.remove(&number);
        }
    }

    unsafe fn copy(
        &mut self,
        from: DevicePlace,
        to: DevicePlace,
        bytes: usize,
    ) -> DeviceResult<()> {
        let (source, target) = (self.buffer(from)?, self.buffer(to)?);
        let (from, to) = (from.offset, to.offset);
        // SAFETY: the caller's promise, and the call gets the ordering.
        unsafe {
            self.streams.submit(StreamId::Compute, |api, queue, o| {
                let (waits, list, event) = (o.waits, o.wait_list, o.event);
                api.clEnqueueCopyBuffer(queue, source, target, from, to, bytes, waits, list, event)
            })
        }
    }

    unsafe fn transfer(&mut self, transfer: &Transfer) -> DeviceResult<()> {
        let host = self.pinned().wrapping_add(transfer.pinned_offset);
        let (buffer, at) = (self.buffer(transfer.device)?, transfer.device.offset);
        let (stream, bytes) = (StreamId::Transfer(transfer.direction), transfer.bytes);
        // SAFETY: the caller's promise, and the call gets the ordering.
        unsafe {
            self.streams.submit(stream, |api, queue, o| {
                let (waits, list, end) = (o.waits, o.wait_list, o.event);
                match transfer.direction {
                    BusDirection::Upload => api
                        .clEnqueueWriteBuffer(queue, buffer, 0, at, bytes, host, waits, list, end),
                    BusDirection::Download => {
                        api.clEnqueueReadBuffer(queue, buffer, 0, at, bytes, host, waits, list, end)
                    }
                }
            })
        }
    }

    unsafe fn multiply(&mut self, product: &TileProduct) -> DeviceResult<()> {
        let (kind, [m, _, n]) = (product.kind, product.shape);
        let tile = self.tiles.best(kind, [m, n], product.count);
        let mut built = self.kernels.iter();
        if let Some(known) = built.position(|built| (built.0, built.1) == (kind, tile)) {
            // SAFETY: the caller's promise.
            return unsafe { self.launch(product, known) };
        }
        leaving_no_trace(|| {
            let kernel = (self.builder).kernel(&self.context, &self.facts, kind, tile);
            self.has_failed_to_build |= kernel.is_err();
            self.kernels.push((kind, tile, kernel?));
            // SAFETY: the caller's promise.
            unsafe { self.launch(product, self.kernels.len() - 1) }?;
            // A driver may go on compiling when a kernel first runs.
            let finished = self.streams.queue(StreamId::Compute).finish();
            finished.inspect_err(|error| self.streams.spoil(error))
        })
    }

    fn record(&mut self, stream: StreamId, event: usize) -> DeviceResult<()> {
        self.streams.record(stream, event)
    }

    fn wait_for(&mut self, stream: StreamId, event: usize) -> DeviceResult<()> {
        self.streams.wait_for(stream, event);
        Ok(())
    }

    fn has_passed(&mut self, event: usize) -> DeviceResult<bool> {
        self.streams.has_passed(event)
    }

    fn finish(&mut self) -> DeviceResult<()> {
        self.streams.finish()
    }
}
