//! The device's resident blocks that no matrix is using. They are kept for the next matrices, since
//! allocating and freeing wait for the device, and take longer than many products.
//!
//! A block may come back while queued work still reads it. Whatever writes it next runs later on
//! the compute stream, or waits for that stream.

use super::interface::{DeviceBlock, DeviceError, DeviceResult, DeviceWorkspace};
use crate::host::process::is_forked_child;
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Sizes are multiples of this, so that small matrices of different shapes share blocks.
const SIZE_UNIT: usize = 512;
/// A block serves a matrix that leaves at most this share of it unused.
const WASTE_DIVISOR: usize = 8;

/// Never waited for in a forked child, or locked during a call to the device.
static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks {
    idle: BTreeSet::new(),
    idle_bytes: 0,
    used_bytes: 0,
});

struct Blocks {
    idle: BTreeSet<SizedBlock>,
    idle_bytes: usize,
    used_bytes: usize,
}

/// Ordered by size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SizedBlock {
    bytes: usize,
    pub block: DeviceBlock,
}

fn blocks() -> MutexGuard<'static, Blocks> {
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An idle block that suits, or else a new one, for which the idle ones make room if need be. All
/// blocks together stay within `cap` bytes.
pub fn take(
    workspace: &mut dyn DeviceWorkspace,
    bytes: usize,
    cap: usize,
) -> DeviceResult<SizedBlock> {
    let bytes = bytes.max(1).next_multiple_of(SIZE_UNIT);
    let kept = std::iter::from_fn(|| take_idle(bytes)).find(|idle| workspace.holds(idle.block));
    let allocate = |workspace: &mut dyn DeviceWorkspace| match held_bytes() + bytes <= cap {
        true => workspace.allocate(bytes),
        false => Err(DeviceError::Full {
            call: "FMATMUL_GPU_MEMORY",
            status: "no more room",
        }),
    };
    let taken = match kept {
        Some(idle) => idle,
        None => SizedBlock {
            bytes,
            block: making_room(workspace, allocate)?,
        },
    };
    blocks().used_bytes += taken.bytes;
    Ok(taken)
}

fn take_idle(bytes: usize) -> Option<SizedBlock> {
    let (mut blocks, block) = (blocks(), DeviceBlock::Workspace);
    let smallest = *blocks.idle.range(SizedBlock { bytes, block }..).next()?;
    (smallest.bytes - bytes <= smallest.bytes / WASTE_DIVISOR).then(|| {
        blocks.idle.remove(&smallest);
        blocks.idle_bytes -= smallest.bytes;
        smallest
    })
}

/// Returns the idle bytes, unless this is a forked child and the lock was taken at the fork.
pub fn give_back(block: SizedBlock) -> Option<usize> {
    // Asking about a fork takes a system call, which a chain of small products would notice.
    let mut blocks = (BLOCKS.try_lock().ok()).or_else(|| (!is_forked_child()).then(blocks))?;
    blocks.idle.insert(block);
    blocks.idle_bytes += block.bytes;
    blocks.used_bytes -= block.bytes;
    Some(blocks.idle_bytes)
}

pub fn idle_bytes() -> usize {
    blocks().idle_bytes
}

fn held_bytes() -> usize {
    let blocks = blocks();
    blocks.used_bytes + blocks.idle_bytes
}

/// Whether the program has matrices on the device.
pub fn any_in_use() -> bool {
    blocks().used_bytes > 0
}

/// Makes a call, and if the device is full, frees the idle blocks and makes it again.
pub fn making_room<T>(
    workspace: &mut dyn DeviceWorkspace,
    mut call: impl FnMut(&mut dyn DeviceWorkspace) -> DeviceResult<T>,
) -> DeviceResult<T> {
    match call(workspace) {
        Err(DeviceError::Full { .. }) if idle_bytes() > 0 => {
            free_idle(workspace)?;
            call(workspace)
        }
        other => other,
    }
}

pub fn free_idle(workspace: &mut dyn DeviceWorkspace) -> DeviceResult<()> {
    workspace.finish()?;
    let idle = {
        let mut blocks = blocks();
        blocks.idle_bytes = 0;
        std::mem::take(&mut blocks.idle)
    };
    for SizedBlock { block, .. } in idle {
        // SAFETY: no work is queued, and only the thread that has the workspace can queue any.
        unsafe { workspace.free(block) };
    }
    Ok(())
}
