//! Our streams and memory on the card. Make, use and drop them with their context entered.

use super::api::{CudaDriver, DeviceAddress};
use super::card::Card;
use super::gemm::{CublasHandle, Operands};
use super::owned::{DeviceMemory, Event, PinnedMemory, Stream};
use crate::backend::device::interface::{
    BusDirection, DeviceBlock, DeviceError, DevicePlace, DeviceResult, DeviceTile, DeviceWorkspace,
    StreamId, TileProduct, TileSpacing, Transfer, WorkspaceNeeds,
};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{mem, ptr};

/// The tiles, the scratch and the pinned memory grow to what the largest product so far has needed.
pub struct CudaWorkspace {
    driver: &'static CudaDriver,
    /// Before `compute`, so that it is dropped first.
    cublas: CublasHandle,
    compute: Stream,
    upload: Stream,
    download: Stream,
    events: Vec<Event>,
    tiles: Option<DeviceMemory>,
    /// Whether the present work has asked for the tiles.
    needs_tiles: bool,
    /// For lists of addresses and conjugated copies. Only the compute stream uses it.
    scratch: Option<DeviceMemory>,
    residents: BTreeMap<u64, DeviceMemory>,
    pinned: Option<PinnedMemory>,
}

impl CudaWorkspace {
    pub fn new(card: &Card) -> DeviceResult<Self> {
        let (upload, download) = (Stream::new(card.driver)?, Stream::new(card.driver)?);
        let compute = Stream::new(card.driver)?;
        Ok(Self {
            driver: card.driver,
            // SAFETY: the order of the fields keeps the stream alive.
            cublas: unsafe { CublasHandle::new(card.cublas, &compute) }?,
            compute,
            upload,
            download,
            events: vec![],
            tiles: None,
            needs_tiles: false,
            scratch: None,
            residents: BTreeMap::new(),
            pinned: None,
        })
    }

    /// Old memory goes before new comes, so that the two never exceed a cap together.
    pub fn meet(&mut self, needs: &WorkspaceNeeds) -> DeviceResult<()> {
        while self.events.len() < needs.events {
            self.events.push(Event::new(self.driver)?);
        }
        self.needs_tiles = needs.device_bytes > 0;
        if bytes_of(&self.tiles) < needs.device_bytes {
            self.discard(|held| &mut held.tiles)?;
            self.tiles = Some(self.device_memory(needs.device_bytes)?);
        }
        if self.pinned.as_ref().map_or(0, |pinned| pinned.bytes) < needs.pinned_bytes {
            self.discard(|held| &mut held.pinned)?;
            self.pinned = Some(PinnedMemory::new(self.driver, needs.pinned_bytes)?);
        }
        Ok(())
    }

    /// After a reset, the handles dangle, and their addresses may be the program's by now.
    pub fn abandon(mut self) {
        if let Some(pinned) = self.pinned.take() {
            pinned.abandon();
        }
        mem::forget(self);
    }

    /// Frees some memory, once no queued work can use it.
    fn discard<T>(&mut self, part: fn(&mut Self) -> &mut Option<T>) -> DeviceResult<()> {
        if part(self).is_some() {
            self.finish()?;
            *part(self) = None;
        }
        Ok(())
    }

    /// If the card is full, what we keep only for later products makes room.
    fn device_memory(&mut self, bytes: usize) -> DeviceResult<DeviceMemory> {
        let has_idle = self.scratch.is_some() || (self.tiles.is_some() && !self.needs_tiles);
        match DeviceMemory::new(self.driver, bytes) {
            Err(DeviceError::Full { .. }) if has_idle => {
                self.discard(|held| &mut held.scratch)?;
                if !self.needs_tiles {
                    self.discard(|held| &mut held.tiles)?;
                }
                DeviceMemory::new(self.driver, bytes)
            }
            other => other,
        }
    }

    fn address(&self, place: DevicePlace) -> DeviceResult<DeviceAddress> {
        let memory = match place.block {
            DeviceBlock::Workspace => self.tiles.as_ref(),
            DeviceBlock::Resident(number) => self.residents.get(&number),
        };
        Ok(memory.ok_or(DeviceError::Lost)?.start + place.offset as DeviceAddress)
    }

    fn stream(&self, id: StreamId) -> &Stream {
        match id {
            StreamId::Transfer(BusDirection::Upload) => &self.upload,
            StreamId::Transfer(BusDirection::Download) => &self.download,
            StreamId::Compute => &self.compute,
        }
    }

    /// Puts in the scratch what cuBLAS needs besides the tiles: a copy of an operand that is
    /// conjugated but not transposed, and lists of addresses if any operand is listed.
    ///
    /// # Safety
    /// The tiles must lie within their blocks.
    unsafe fn operands(&mut self, product: &TileProduct) -> DeviceResult<Operands> {
        let &TileProduct { kind, count, .. } = product;
        let [c, a, b] = [&product.c, &product.a, &product.b];
        let [_, k, n] = product.shape;
        let mut starts = [
            self.address(c.place)?,
            self.address(a.place)?,
            self.address(b.place)?,
        ];
        // Elements to copy.
        let copies = [(c, n), (a, k), (b, n)].map(|(tile, cols)| {
            let last = || (0..count).map(|index| offset(tile, index)).max();
            match tile.conjugated && !tile.transposed {
                true => last().unwrap_or(0) + tile.leading * cols,
                false => 0,
            }
        });
        let room = |elements: usize| (elements * kind.size()).next_multiple_of(256);
        let is_listed = |tile: &DeviceTile| matches!(tile.spacing, TileSpacing::Offsets(_));
        let list_bytes = match is_listed(a) || is_listed(b) {
            true => count * size_of::<DeviceAddress>(),
            false => 0,
        };
        let bytes = copies.map(room).iter().sum::<usize>() + 3 * list_bytes;
        if bytes_of(&self.scratch) < bytes {
            self.discard(|held| &mut held.scratch)?;
            self.scratch = Some(self.device_memory(bytes)?);
        }
        let mut free = self.scratch.as_ref().map_or(0, |scratch| scratch.start);
        for (start, len) in starts.iter_mut().zip(copies).filter(|(_, len)| *len > 0) {
            // SAFETY: the caller's promise, and the scratch has room.
            unsafe {
                self.compute.copy(*start, free, len * kind.size())?;
                self.cublas.conjugate(free, kind, len)?;
            }
            *start = free;
            free += room(len) as DeviceAddress;
        }
        if list_bytes == 0 {
            return Ok(Operands::Strided(starts));
        }
        let mut lists = Vec::<DeviceAddress>::new();
        let no_memory = |_| DeviceError::Other("no memory for a list of matrices".into());
        lists.try_reserve_exact(3 * count).map_err(no_memory)?;
        for (tile, start) in [c, a, b].into_iter().zip(starts) {
            let address = |index| start + (offset(tile, index) * kind.size()) as DeviceAddress;
            lists.extend((0..count).map(address));
        }
        // SAFETY: the scratch has room, and the vector is not pinned.
        unsafe { (self.compute).upload(lists.as_ptr().cast(), free, 3 * list_bytes) }?;
        Ok(Operands::Listed(
            [0, 1, 2].map(|list| free + (list * list_bytes) as DeviceAddress),
        ))
    }
}

fn bytes_of(memory: &Option<DeviceMemory>) -> usize {
    memory.as_ref().map_or(0, |memory| memory.bytes)
}

/// Of one product's matrix, in elements.
fn offset(tile: &DeviceTile, index: usize) -> usize {
    match tile.spacing {
        TileSpacing::Stride(elements) => index * elements,
        TileSpacing::Offsets(offsets) => offsets[index],
    }
}

// SAFETY: `meet` sized the pinned memory. A stream that has failed runs nothing more.
unsafe impl DeviceWorkspace for CudaWorkspace {
    fn pinned(&self) -> *mut u8 {
        (self.pinned.as_ref()).map_or(ptr::null_mut(), PinnedMemory::start)
    }

    fn allocate(&mut self, bytes: usize) -> DeviceResult<DeviceBlock> {
        /// Counts on through a reset of the card.
        static BLOCKS: AtomicU64 = AtomicU64::new(0);
        let (memory, number) = (self.device_memory(bytes)?, BLOCKS.fetch_add(1, Relaxed));
        self.residents.insert(number, memory);
        Ok(DeviceBlock::Resident(number))
    }

    fn holds(&self, block: DeviceBlock) -> bool {
        self.address(block.at(0)).is_ok()
    }

    unsafe fn free(&mut self, block: DeviceBlock) {
        if let DeviceBlock::Resident(number) = block {
            self.residents.remove(&number);
        }
    }

    unsafe fn copy(
        &mut self,
        from: DevicePlace,
        to: DevicePlace,
        bytes: usize,
    ) -> DeviceResult<()> {
        // SAFETY: the caller's promise.
        unsafe { (self.compute).copy(self.address(from)?, self.address(to)?, bytes) }
    }

    unsafe fn transfer(&mut self, transfer: &Transfer) -> DeviceResult<()> {
        let host = self.pinned().wrapping_add(transfer.pinned_offset);
        let device = self.address(transfer.device)?;
        // SAFETY: the caller's promise.
        unsafe {
            match transfer.direction {
                BusDirection::Upload => self.upload.upload(host, device, transfer.bytes),
                BusDirection::Download => self.download.download(device, host, transfer.bytes),
            }
        }
    }

    unsafe fn multiply(&mut self, product: &TileProduct) -> DeviceResult<()> {
        // SAFETY: the caller's promise.
        match unsafe {
            self.operands(product)
                .and_then(|operands| self.cublas.gemm(product, operands))
        } {
            Err(DeviceError::Call {
                call,
                status: status @ "CUBLAS_STATUS_ALLOC_FAILED",
            }) => Err(DeviceError::Full { call, status }),
            other => other,
        }
    }

    fn record(&mut self, stream: StreamId, event: usize) -> DeviceResult<()> {
        self.stream(stream).record(&self.events[event])
    }

    fn wait_for(&mut self, stream: StreamId, event: usize) -> DeviceResult<()> {
        self.stream(stream).wait_for(&self.events[event])
    }

    fn has_passed(&mut self, event: usize) -> DeviceResult<bool> {
        self.events[event].has_passed()
    }

    fn finish(&mut self) -> DeviceResult<()> {
        // An array's `map` is eager, so a failure skips no stream.
        let results = [&self.upload, &self.compute, &self.download].map(Stream::finish);
        results.into_iter().collect()
    }
}
