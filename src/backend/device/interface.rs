//! What the device layer asks of a kind of device.

use super::cost::Speed;
use crate::element::Kind;
use std::fmt;

/// A device that has been found. Its `Display` is its name, memory and software versions, on one
/// line. Dropping it frees all that it holds.
///
/// One thread at a time calls it, with a large stack, in the default IEEE modes. The flags that it
/// raises are discarded.
pub trait Device: fmt::Display + Send {
    /// All of its memory, in bytes.
    fn memory(&self) -> usize;

    fn speed(&self) -> Speed;

    /// Calls `work` once, with a workspace that meets `needs`. What it allocates for that it should
    /// keep for the next call. An error may come before `work` or after it.
    fn with_workspace(
        &mut self,
        needs: &WorkspaceNeeds,
        work: &mut dyn FnMut(&mut dyn DeviceWorkspace),
    ) -> DeviceResult<()>;
}

/// Looks for a device of one kind. It should allocate nothing on the device yet.
pub type FindDevice = fn() -> DeviceResult<Box<dyn Device>>;

#[derive(Clone, Copy, Debug)]
pub struct WorkspaceNeeds {
    pub device_bytes: usize,
    pub pinned_bytes: usize,
    /// Events are numbered from zero.
    pub events: usize,
}

/// A block of device memory, a block of pinned host memory, three streams and some events.
///
/// Every call but [`finish`](Self::finish) returns at once, without waiting for the device.
///
/// # Safety
/// [`pinned`](Self::pinned) must give as much memory as was asked for, which only the transfers
/// that were queued may touch. No transfer may run on after `finish`, even if that fails.
pub unsafe trait DeviceWorkspace: Send {
    /// The start of the pinned memory.
    fn pinned(&self) -> *mut u8;

    /// Queues a copy, on the stream of its direction.
    ///
    /// # Safety
    /// Both ranges must lie within the workspace. The host must leave the pinned range alone until
    /// an event says that the copy is over.
    unsafe fn transfer(&mut self, transfer: &Transfer) -> DeviceResult<()>;

    /// Queues a product on the compute stream, in the full precision of its kind.
    ///
    /// # Safety
    /// The tiles must lie within the workspace.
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

/// A copy between a workspace's two blocks of memory. Offsets are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub direction: BusDirection,
    pub pinned_offset: usize,
    pub device_offset: usize,
    pub bytes: usize,
}

/// `c = a · b`, or with `accumulates`, `c += a · b`. Every extent fits a C `int`.
#[derive(Clone, Copy, Debug)]
pub struct TileProduct {
    /// Real or complex, of kind 4 or 8. All three tiles have it.
    pub kind: Kind,
    /// m, k and n.
    pub shape: [usize; 3],
    /// Never transposed.
    pub c: DeviceTile,
    pub a: DeviceTile,
    pub b: DeviceTile,
    pub accumulates: bool,
}

/// A matrix in a workspace's device memory, stored by columns, or with `transposed`, by rows.
#[derive(Clone, Copy, Debug)]
pub struct DeviceTile {
    /// In bytes.
    pub offset: usize,
    /// Elements from one stored column to the next.
    pub leading: usize,
    pub transposed: bool,
}

pub type DeviceResult<T> = Result<T, DeviceError>;

/// Calls and statuses go by the vendor's names for them.
#[derive(Clone, Debug)]
pub enum DeviceError {
    Call {
        call: &'static str,
        status: &'static str,
    },
    /// The device memory of a workspace could not be had. A smaller workspace may still fit.
    Full {
        call: &'static str,
        status: &'static str,
    },
    Other(String),
}

impl fmt::Display for DeviceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { call, status } | Self::Full { call, status } => {
                write!(f, "{call} gave {status}")
            }
            Self::Other(text) => f.write_str(text),
        }
    }
}
