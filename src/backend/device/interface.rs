//! What the device layer asks of a kind of device.

use super::cost::Speed;
use crate::element::Kind;
use crate::host::settings::Settings;
use num_complex::Complex64;
use std::fmt;

/// A device that has been found. Its `Display` is its name, memory and software versions, on one
/// line. Dropping it frees all that it holds.
///
/// One thread at a time calls it, with a large stack, in the default IEEE modes. The flags that it
/// raises are discarded.
pub trait Device: fmt::Display + Send {
    /// What multiplies on it, as the profile's route names it.
    fn library(&self) -> &'static str;

    /// All of its memory, in bytes.
    fn memory(&self) -> usize;

    /// The most bytes that one block can have.
    fn largest_block(&self) -> usize {
        self.memory()
    }

    fn speed(&self) -> Speed;

    /// Whether it has a [`TileProduct`] of this kind.
    fn multiplies(&self, kind: Kind) -> bool;

    /// Calls `work` once, with a workspace that meets `needs`. What it allocates for that it should
    /// keep for the next call. An error may come before `work` or after it.
    ///
    /// Every resident product comes through here, so this must be quick and wait for nothing: queued
    /// work goes on after it returns.
    fn with_workspace(
        &mut self,
        needs: &WorkspaceNeeds,
        work: &mut dyn FnMut(&mut dyn DeviceWorkspace),
    ) -> DeviceResult<()>;
}

/// Looks for a device of one kind. It should allocate nothing on the device yet.
pub type FindDevice = fn(&Settings) -> DeviceResult<Box<dyn Device>>;

/// Any of these may be zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkspaceNeeds {
    pub device_bytes: usize,
    pub pinned_bytes: usize,
    /// Events are numbered from zero.
    pub events: usize,
}

/// A block of device memory, a block of pinned host memory, three streams and some events, and the
/// way to the device's resident blocks.
///
/// Only [`finish`](Self::finish), [`allocate`](Self::allocate) and [`free`](Self::free) may wait for
/// the device. Whatever is queued starts without a further call.
///
/// # Safety
/// [`pinned`](Self::pinned) must give as much memory as was asked for, which only the transfers
/// that were queued may touch. No transfer may run on after `finish`, even if that fails.
pub unsafe trait DeviceWorkspace: Send {
    /// The start of the pinned memory.
    fn pinned(&self) -> *mut u8;

    /// A block of `bytes > 0`, which lasts until it is freed or the device is dropped. The caller
    /// caches blocks. Gives [`DeviceError::Full`] if there is no room, and stays usable.
    fn allocate(&mut self, bytes: usize) -> DeviceResult<DeviceBlock>;

    /// Whether a block that has not been freed is still there. Some devices can be reset.
    fn holds(&self, _: DeviceBlock) -> bool {
        true
    }

    /// # Safety
    /// No queued work may use the block.
    unsafe fn free(&mut self, block: DeviceBlock);

    /// Queues a copy within the device, on the compute stream.
    ///
    /// # Safety
    /// Both ranges must lie within their blocks, which differ.
    unsafe fn copy(&mut self, from: DevicePlace, to: DevicePlace, bytes: usize)
    -> DeviceResult<()>;

    /// Queues a copy, on the stream of its direction.
    ///
    /// # Safety
    /// Both ranges must lie within their blocks. The host must leave the pinned range alone until
    /// an event says that the copy is over.
    unsafe fn transfer(&mut self, transfer: &Transfer) -> DeviceResult<()>;

    /// Queues products on the compute stream. Gives [`DeviceError::Full`] only before it writes.
    ///
    /// # Safety
    /// The tiles must lie within their blocks, and each `c` must overlap no other tile.
    unsafe fn multiply(&mut self, product: &TileProduct) -> DeviceResult<()>;

    /// Makes `event` mark the end of what has been queued on `stream` so far.
    fn record(&mut self, stream: StreamId, event: usize) -> DeviceResult<()>;

    /// Holds later work on `stream` back until the event's present mark, if it has one.
    fn wait_for(&mut self, stream: StreamId, event: usize) -> DeviceResult<()>;

    /// Whether all the work before the event's mark is over, and went well.
    fn has_passed(&mut self, event: usize) -> DeviceResult<bool>;

    /// Waits for all three streams, even if one has failed.
    fn finish(&mut self) -> DeviceResult<()>;
}

/// A queue of work that the device does in order. Only events order one stream against another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamId {
    Transfer(BusDirection),
    Compute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BusDirection {
    Upload,
    Download,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceBlock {
    /// The one that [`WorkspaceNeeds::device_bytes`] asks for.
    Workspace,
    /// From [`DeviceWorkspace::allocate`]. A device never gives a number twice, and answers one that
    /// it no longer knows with [`DeviceError::Lost`].
    Resident(u64),
}

/// A place in device memory, aligned for its elements.
#[derive(Clone, Copy, Debug)]
pub struct DevicePlace {
    pub block: DeviceBlock,
    /// In bytes.
    pub offset: usize,
}

impl DeviceBlock {
    pub fn at(self, offset: usize) -> DevicePlace {
        DevicePlace {
            block: self,
            offset,
        }
    }
}

/// A copy between the pinned memory and the device.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub direction: BusDirection,
    /// In bytes.
    pub pinned_offset: usize,
    pub device: DevicePlace,
    pub bytes: usize,
}

/// What fits a C `int`.
pub const MAX_EXTENT: usize = i32::MAX as usize;

/// `c ← α·a·b + β·c`, `count` times. The extents, the count and the leading dimensions are from one
/// to [`MAX_EXTENT`].
#[derive(Clone, Copy, Debug)]
pub struct TileProduct<'a> {
    /// Of all three tiles. Real and complex kinds 4 and 8 are multiplied in their full precision.
    /// Real kinds 2 and 3 are summed and scaled in single precision, and rounded once, to nearest.
    pub kind: Kind,
    /// m, k and n.
    pub shape: [usize; 3],
    pub count: usize,
    /// Never transposed, conjugated or listed.
    pub c: DeviceTile<'a>,
    pub a: DeviceTile<'a>,
    pub b: DeviceTile<'a>,
    /// Exact in the precision of the sums, real for a real kind, and never zero.
    pub alpha: Complex64,
    /// Like α, but if it is zero, `c` is not read.
    pub beta: Complex64,
}

impl TileProduct<'_> {
    /// As one wide product, if `a` is shared and the other matrices lie side by side. Small members
    /// then fill the device's blocks.
    pub fn joined(self) -> Self {
        let [m, k, n] = self.shape;
        let has_stride = |tile: &DeviceTile, wanted: usize| matches!(tile.spacing, TileSpacing::Stride(stride) if stride == wanted);
        let abuts = |tile: &DeviceTile| !tile.transposed && has_stride(tile, tile.leading * n);
        let joins = has_stride(&self.a, 0) && abuts(&self.b) && abuts(&self.c);
        match n * self.count {
            width @ ..=MAX_EXTENT if joins => Self {
                shape: [m, k, width],
                count: 1,
                ..self
            },
            _ => self,
        }
    }
}

/// A matrix in device memory for each product, stored by columns, or with `transposed`, by rows.
#[derive(Clone, Copy, Debug)]
pub struct DeviceTile<'a> {
    pub place: DevicePlace,
    /// Elements from one stored column to the next.
    pub leading: usize,
    pub transposed: bool,
    /// With or without `transposed`. Never set for a real kind.
    pub conjugated: bool,
    pub spacing: TileSpacing<'a>,
}

/// Where each product's matrix starts, in elements from its tile's place.
#[derive(Clone, Copy, Debug)]
pub enum TileSpacing<'a> {
    /// From one to the next. With zero, all products share one operand.
    Stride(usize),
    /// One for each product. The list is borrowed only for the call.
    Offsets(&'a [usize]),
}

pub type DeviceResult<T> = Result<T, DeviceError>;

/// Calls and statuses go by the vendor's names for them.
#[derive(Clone, Debug)]
pub enum DeviceError {
    Call {
        call: &'static str,
        status: &'static str,
    },
    /// Device memory could not be had. Less may still fit.
    Full {
        call: &'static str,
        status: &'static str,
    },
    /// The program has reset the device, which destroyed a resident block. The device is usable.
    Lost,
    Other(String),
}

impl fmt::Display for DeviceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { call, status } | Self::Full { call, status } => {
                write!(f, "{call} gave {status}")
            }
            Self::Lost => f.write_str("the program has reset the device"),
            Self::Other(text) => f.write_str(text),
        }
    }
}
