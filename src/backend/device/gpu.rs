//! The one device that a process uses: taking turns on it, opening it, and giving it up for good
//! when it fails. Whether a product should go there is the dispatcher's question.

use super::cost::{CostModel, Speed};
use super::interface::{Device, DeviceError, DeviceResult, FindDevice, WorkspaceNeeds};
use super::pipeline::{Pipeline, PipelineReport};
use super::staging::{MIN_PINNED, Staging};
use super::tiling::{DeviceTiling, MIN_MEMORY};
use crate::backend::{Block, Outcome};
use crate::element::Kind;
use crate::host::exclusive::{Exclusive, Guard, guard_exit, guard_fork_and_exit};
use crate::host::float_env::{Modes, shielded};
use crate::host::pool::without_signals;
use crate::host::process::{has_spare_heap, is_forked_child, stack_room};
use crate::host::report::{note, warn};
use crate::host::settings::{MIN_CAP, Settings};
use crate::update::Update;
use crate::view::Product;
use std::panic::resume_unwind;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

const _: () = assert!(MIN_CAP >= MIN_MEMORY && MIN_CAP >= MIN_PINNED);
/// Room for complex(8) at n = 16384 to cross the bus once. Larger products are bound by arithmetic.
const DEFAULT_DEVICE_CAP: usize = 8 << 30;
/// Two buffers of the largest size each way, for as many threads as ever copy.
const DEFAULT_PINNED_CAP: usize = 64 << 20;
/// A device with less to spare than this counts as full.
const CROWDED_DEVICE_CAP: usize = 64 << 20;

/// Why the device cannot be used.
type GpuObstacle = &'static str;
const HAS_FAILED: GpuObstacle = "the GPU has failed";

/// One product at a time has the device.
static TURN: Exclusive = Exclusive::new();
/// Locked only during a turn, so nobody ever waits for it.
static GPU: Mutex<Gpu> = Mutex::new(Gpu {
    device: None,
    crowded_cap: None,
    kinds_run: 0,
    has_failed: false,
});

struct Gpu {
    device: Option<Box<dyn Device>>,
    /// A lower cap than the settings give, because the device was short of free memory.
    crowded_cap: Option<usize>,
    /// A bit for each kind that the device has multiplied.
    kinds_run: u32,
    has_failed: bool,
}

/// The right to use the device. Other threads, `fork` and `exit` wait until it is dropped.
pub struct GpuTurn<'a> {
    /// Before `_turn`, so that it is unlocked first.
    gpu: MutexGuard<'static, Gpu>,
    _turn: Guard<'static>,
    settings: &'a Settings,
}

impl<'a> GpuTurn<'a> {
    /// Waits for the turn, unless no device could serve this caller.
    pub fn take(settings: &'a Settings) -> Result<Self, GpuObstacle> {
        if !Modes::current().are_default() {
            return Err("the GPU has only the default IEEE modes");
        }
        if !has_spare_heap() {
            return Err("the heap is full");
        }
        if is_forked_child() {
            return Err("a forked child cannot use the GPU");
        }
        let turn = TURN.lock();
        let turn = turn.ok_or("the process is exiting, or this thread is already using the GPU")?;
        let gpu = GPU.lock().unwrap_or_else(PoisonError::into_inner);
        if gpu.has_failed {
            return Err(HAS_FAILED);
        }
        Ok(Self {
            gpu,
            _turn: turn,
            settings,
        })
    }

    pub fn is_open(&self) -> bool {
        self.gpu.device.is_some()
    }

    /// What multiplies on the open device.
    pub fn library(&self) -> Option<&'static str> {
        self.gpu.device.as_deref().map(Device::library)
    }

    /// Whether the open device has products of this kind.
    pub fn multiplies(&self, kind: Kind) -> bool {
        (self.gpu.device.as_ref()).is_some_and(|device| device.multiplies(kind))
    }

    /// Gives up on the device at once if `check` fails.
    pub fn require(&mut self, check: fn() -> DeviceResult<()>) -> Result<(), GpuObstacle> {
        self.attempt(|_| check())
    }

    pub fn open(&mut self, find: FindDevice) -> Result<(), GpuObstacle> {
        let settings = self.settings;
        self.attempt(|gpu| {
            guard_exit!(TURN);
            let device = gpu.device.insert(find()?);
            guard_fork_and_exit!(TURN);
            if settings.verbose {
                note!("GPU: {}", summary(&**device, settings));
            }
            Ok(())
        })
    }

    /// The nanoseconds that the device would save, if any. Until it is open, this is a guess.
    pub fn saving(&self, product: &Product, threads: usize) -> Option<u128> {
        let device = self.gpu.device.as_deref();
        let model = CostModel {
            cpu: Speed::of_cpu(threads, self.settings.isa.vector_bytes()),
            device: device.map_or(Speed::OF_UNKNOWN_DEVICE, Device::speed),
            threads,
            device_memory: self.gpu.device_cap(self.settings),
        };
        model.saving(product)
    }

    /// Computes an update that is not empty and has a BLAS type, with up to `threads` host threads.
    ///
    /// # Panics
    /// If no device is open.
    pub fn multiply(&mut self, update: &Update, threads: usize) -> Outcome {
        // The device writes its sums by columns.
        let is_turned = update.product.c.prefers_rows();
        let update = &if is_turned {
            update.transposed()
        } else {
            *update
        };
        let (settings, mut report) = (self.settings, None);
        let attempt = self.attempt(|gpu| gpu.run(update, settings, threads, &mut report));
        let Some(PipelineReport { receipt, panic, .. }) = report else {
            return Outcome::Declined(attempt.err().unwrap_or(HAS_FAILED));
        };
        if let Some(payload) = panic {
            resume_unwind(payload);
        }
        receipt.flags.merge();
        let reason = match attempt {
            Ok(()) if receipt.untouched.is_empty() => return Outcome::Done,
            Ok(()) => "the product is not finite, and the GPU raises no IEEE flags",
            Err(obstacle) => obstacle,
        };
        if !receipt.has_written {
            return Outcome::Declined(reason);
        }
        let turned_back = |Block { rows, cols }| match is_turned {
            true => Block {
                rows: cols,
                cols: rows,
            },
            false => Block { rows, cols },
        };
        let blocks = receipt.untouched.into_iter().map(turned_back);
        Outcome::Unfinished(reason, blocks.collect())
    }

    /// Runs code that calls the vendor's libraries. If it fails, that is the end of the device.
    fn attempt(
        &mut self,
        work: impl FnOnce(&mut Gpu) -> DeviceResult<()> + Send,
    ) -> Result<(), GpuObstacle> {
        let gpu = &mut *self.gpu;
        let work_or_give_up = || {
            work(gpu).map_err(|cause| {
                warn!("cannot use the GPU: {cause}; computing on the CPU from now on");
                (gpu.has_failed, gpu.device) = (true, None);
                HAS_FAILED
            })
        };
        with_large_stack(|| shielded(work_or_give_up))?
    }
}

impl Gpu {
    fn device_cap(&self, settings: &Settings) -> usize {
        let by_settings = || device_cap(self.device.as_deref(), settings);
        self.crowded_cap.unwrap_or_else(by_settings)
    }

    /// Fills `report` if the pipeline ran, even when the device fails during or after that.
    fn run(
        &mut self,
        update: &Update,
        settings: &Settings,
        threads: usize,
        report: &mut Option<PipelineReport>,
    ) -> DeviceResult<()> {
        let ((m, k, n), kind) = (update.product.shape(), update.product.c.kind);
        let was_crowded = self.crowded_cap.is_some();
        let ended = loop {
            let tiling = DeviceTiling::new([m, k, n], kind.size(), self.device_cap(settings));
            let pipeline = Pipeline {
                update,
                tiling,
                staging: Staging::new(tiling.traffic(), threads, pinned_cap(settings)),
            };
            let device = self.device.as_mut().expect("a device is open");
            let ended = device.with_workspace(&pipeline.needs(), &mut |workspace| {
                // SAFETY: the workspace meets the needs.
                *report = Some(unsafe { pipeline.run(workspace) });
            });
            let is_full = report.is_none() && matches!(ended, Err(DeviceError::Full { .. }));
            if !is_full || tiling.device_bytes() <= CROWDED_DEVICE_CAP {
                break ended;
            }
            self.crowded_cap = Some((tiling.device_bytes() / 2).max(CROWDED_DEVICE_CAP));
        };
        let failure = report.as_mut().and_then(|report| report.failure.take());
        failure.map_or(ended, Err)?;
        if let (Some(cap), false) = (self.crowded_cap, was_crowded) {
            let mebibytes = cap >> 20;
            warn!("the GPU is short of free memory; streaming products through {mebibytes} MiB");
        }
        // A vendor's library sets itself up as it goes, and what it registers for exit must run
        // after our own handler.
        if self.kinds_run & 1 << kind as u32 == 0 {
            self.kinds_run |= 1 << kind as u32;
            guard_exit!(TURN);
        }
        Ok(())
    }
}

/// The device that `find` gives and our caps on it, or why it cannot be used.
pub fn probe(find: FindDevice, settings: &Settings) -> DeviceResult<String> {
    let least = WorkspaceNeeds {
        device_bytes: MIN_MEMORY,
        pinned_bytes: MIN_PINNED,
        events: 0,
    };
    let mut device = find()?;
    device.with_workspace(&least, &mut |_| {})?;
    Ok(summary(&*device, settings))
}

fn summary(device: &dyn Device, settings: &Settings) -> String {
    let on_device = device_cap(Some(device), settings) >> 20;
    let pinned = pinned_cap(settings) >> 20;
    format!("{device}; at most {on_device} MiB on the card and {pinned} MiB pinned")
}

fn device_cap(device: Option<&dyn Device>, settings: &Settings) -> usize {
    let memory = device.map_or(usize::MAX, Device::memory);
    let default = DEFAULT_DEVICE_CAP.min(memory / 2);
    settings.gpu_memory.unwrap_or(default).max(MIN_CAP)
}

fn pinned_cap(settings: &Settings) -> usize {
    settings.gpu_pinned.unwrap_or(DEFAULT_PINNED_CAP)
}

/// Runs `work` here, or on a thread of its own if this one's stack is small.
fn with_large_stack<R: Send>(work: impl FnOnce() -> R + Send) -> Result<R, GpuObstacle> {
    /// Vendors state no bound for their libraries, so those get what a default thread would give.
    const LARGE_STACK: usize = 8 << 20;
    if stack_room() >= LARGE_STACK / 8 {
        return Ok(work());
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("fmatmul".into());
        let started = without_signals(|| builder.stack_size(LARGE_STACK).spawn_scoped(scope, work));
        let thread = started.or(Err("the stack is small, and no thread would start"))?;
        Ok(thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
