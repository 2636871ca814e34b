//! All that we hold on the card, kept from one product to the next.

use super::api::DeviceAddress;
use super::card::Card;
use super::gemm::CublasHandle;
use super::owned::{DeviceMemory, Event, PinnedMemory, PrimaryContext, Stream};
use crate::backend::device::interface::{
    BusDirection, DeviceResult, DeviceWorkspace, StreamId, TileProduct, Transfer, WorkspaceNeeds,
};
use std::mem::ManuallyDrop;

pub struct Session {
    /// Dropped by hand, inside the context.
    resources: ManuallyDrop<CardResources>,
    context: PrimaryContext,
}

/// Each is made at first need, and grows to what the largest product so far has needed.
#[derive(Default)]
struct CardResources {
    streams: Option<Streams>,
    events: Vec<Event>,
    device: Option<DeviceMemory>,
    pinned: Option<PinnedMemory>,
}

struct Streams {
    /// Before `compute`, so that it is dropped first.
    cublas: CublasHandle,
    compute: Stream,
    upload: Stream,
    download: Stream,
}

impl Streams {
    fn new(card: &Card) -> DeviceResult<Self> {
        let (upload, download) = (Stream::new(card.driver)?, Stream::new(card.driver)?);
        let compute = Stream::new(card.driver)?;
        Ok(Self {
            // SAFETY: the order of the fields keeps the stream alive.
            cublas: unsafe { CublasHandle::new(card.cublas, &compute) }?,
            compute,
            upload,
            download,
        })
    }

    fn get(&self, id: StreamId) -> &Stream {
        match id {
            StreamId::Transfer(BusDirection::Upload) => &self.upload,
            StreamId::Transfer(BusDirection::Download) => &self.download,
            StreamId::Compute => &self.compute,
        }
    }
}

impl Session {
    pub fn start(card: &Card) -> DeviceResult<Self> {
        Ok(Self {
            resources: Default::default(),
            context: PrimaryContext::retain(card)?,
        })
    }

    pub fn was_reset(&self) -> bool {
        self.context.was_reset()
    }

    pub fn with_workspace(
        &mut self,
        card: &Card,
        needs: &WorkspaceNeeds,
        work: &mut dyn FnMut(&mut dyn DeviceWorkspace),
    ) -> DeviceResult<()> {
        let held = &mut *self.resources;
        self.context.enter(|| {
            let streams = kept_or_made(&mut held.streams, |_| true, || Streams::new(card))?;
            while held.events.len() < needs.events {
                held.events.push(Event::new(card.driver)?);
            }
            let device = kept_or_made(
                &mut held.device,
                |old| old.bytes >= needs.device_bytes,
                || DeviceMemory::new(card.driver, needs.device_bytes),
            )?;
            let pinned = kept_or_made(
                &mut held.pinned,
                |old| old.bytes >= needs.pinned_bytes,
                || PinnedMemory::new(card.driver, needs.pinned_bytes),
            )?;
            work(&mut CudaWorkspace {
                streams,
                events: &held.events,
                device,
                pinned,
            });
            Ok(())
        })
    }
}

/// The old value goes before the new one comes, so that the two never exceed a cap together.
fn kept_or_made<T>(
    place: &mut Option<T>,
    suffices: impl FnOnce(&T) -> bool,
    make: impl FnOnce() -> DeviceResult<T>,
) -> DeviceResult<&T> {
    let kept = place.take().filter(suffices);
    Ok(place.insert(kept.map_or_else(make, Ok)?))
}

impl Drop for Session {
    fn drop(&mut self) {
        let resources = &mut self.resources;
        if !self.context.was_reset() {
            let _ = self.context.enter(|| {
                **resources = CardResources::default();
                Ok(())
            });
        } else if let Some(pinned) = resources.pinned.take() {
            // The other handles dangle, and their addresses may be the program's by now.
            pinned.abandon();
        }
    }
}

/// A session's resources, while its context is entered.
struct CudaWorkspace<'a> {
    streams: &'a Streams,
    events: &'a [Event],
    device: &'a DeviceMemory,
    pinned: &'a PinnedMemory,
}

// SAFETY: the session sized the pinned memory. A stream that has failed runs nothing more.
unsafe impl DeviceWorkspace for CudaWorkspace<'_> {
    fn pinned(&self) -> *mut u8 {
        self.pinned.start()
    }

    unsafe fn transfer(&mut self, transfer: &Transfer) -> DeviceResult<()> {
        let host = self.pinned.start().wrapping_add(transfer.pinned_offset);
        let device = self.device.start + transfer.device_offset as DeviceAddress;
        let stream = self.streams.get(StreamId::Transfer(transfer.direction));
        // SAFETY: the caller's promise.
        unsafe {
            match transfer.direction {
                BusDirection::Upload => stream.upload(host, device, transfer.bytes),
                BusDirection::Download => stream.download(device, host, transfer.bytes),
            }
        }
    }

    unsafe fn multiply(&mut self, product: &TileProduct) -> DeviceResult<()> {
        // SAFETY: the caller's promise.
        unsafe { self.streams.cublas.gemm(self.device.start, product) }
    }

    fn record(&mut self, stream: StreamId, event: usize) -> DeviceResult<()> {
        self.streams.get(stream).record(&self.events[event])
    }

    fn wait_for(&mut self, stream: StreamId, event: usize) -> DeviceResult<()> {
        self.streams.get(stream).wait_for(&self.events[event])
    }

    fn has_passed(&mut self, event: usize) -> DeviceResult<bool> {
        self.events[event].has_passed()
    }

    fn finish(&mut self) -> DeviceResult<()> {
        let streams = self.streams;
        // An array's `map` is eager, so a failure skips no stream.
        let results = [&streams.upload, &streams.compute, &streams.download].map(Stream::finish);
        results.into_iter().collect()
    }
}
