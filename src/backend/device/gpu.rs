//! The one device that a process uses: taking turns on it, opening it, and giving it up for good
//! when it fails. Whether a product should go there is the dispatcher's question.

use super::batch::BatchSchedule;
use super::blocks::{self, SizedBlock};
use super::cost::{CostModel, Speed};
use super::interface::{
    Device, DeviceBlock, DeviceError, DeviceResult, FindDevice, WorkspaceNeeds,
};
use super::lane::events_needed;
use super::pipeline::{Pipeline, PipelineReport};
use super::product::ProductSchedule;
use super::resident::Residence;
use super::schedule::{Schedule, turned};
use super::staging::{MIN_PINNED, Staging};
use super::tiling::{DeviceTiling, MIN_MEMORY};
use crate::backend::{Block, Outcome};
use crate::element::Kind;
use crate::host::exclusive::{Exclusive, Guard, guard_exit, guard_fork_and_exit};
use crate::host::float_env::{Modes, shielded};
use crate::host::pool::without_signals;
use crate::host::process::{has_spare_heap, is_forked_child, stack_room};
use crate::host::report::{note, warn};
use crate::host::settings::{Backend, MIN_CAP, Settings};
use crate::update::{Batch, Update};
use crate::view::Product;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

const _: () = assert!(MIN_CAP >= MIN_MEMORY && MIN_CAP >= MIN_PINNED);
/// Room for complex(8) at n = 16384 to cross the bus once. Larger products are bound by arithmetic.
const DEFAULT_DEVICE_CAP: usize = 8 << 30;
/// Two buffers of the largest size each way, for as many threads as ever copy.
const DEFAULT_PINNED_CAP: usize = 64 << 20;
/// A device with less to spare than this counts as full.
const CROWDED_DEVICE_CAP: usize = 64 << 20;
/// For the blocks that released matrices leave.
const IDLE_CAP: usize = DEFAULT_DEVICE_CAP;

/// Why the device cannot be used.
type GpuObstacle = &'static str;
const HAS_FAILED: GpuObstacle = "the GPU has failed";
const NOT_FINITE: GpuObstacle = "the product is not finite, and the GPU raises no IEEE flags";

/// One product at a time has the device.
static TURN: Exclusive = Exclusive::new();
/// Locked only during a turn, so nobody ever waits for it.
static GPU: Mutex<Gpu> = Mutex::new(Gpu {
    device: None,
    crowded_cap: None,
    zero: None,
    uses_seen: 0,
    has_failed: false,
});

struct Gpu {
    device: Option<Box<dyn Device>>,
    /// A lower cap than the settings give, because the device was short of free memory.
    crowded_cap: Option<usize>,
    /// See [`Residence`].
    zero: Option<DeviceBlock>,
    /// A bit for each use that has been made of the device.
    uses_seen: u128,
    /// No new work goes to it. It stays open only if the program has matrices there.
    has_failed: bool,
}

/// What the device has not done of a batch, and why.
pub struct BatchLeftovers {
    pub reason: GpuObstacle,
    /// The members from this one on are untouched, except as `block` says.
    pub first: usize,
    /// If the first of them is partly final, the part that is not.
    pub block: Option<Block>,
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
        let turn = Self::take_for_residents(settings)?;
        if turn.has_failed() {
            return Err(HAS_FAILED);
        }
        Ok(turn)
    }

    /// For matrices that have nowhere else to be multiplied: in any modes, and after a failure too.
    pub fn take_for_residents(settings: &'a Settings) -> Result<Self, GpuObstacle> {
        if is_forked_child() {
            return Err("a forked child cannot use the GPU");
        }
        let turn = TURN.lock();
        let turn = turn.ok_or("the process is exiting, or this thread is already using the GPU")?;
        let gpu = GPU.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Self {
            gpu,
            _turn: turn,
            settings,
        })
    }

    pub fn has_failed(&self) -> bool {
        self.gpu.has_failed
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
            let device = gpu.device.insert(find(settings)?);
            guard_fork_and_exit!(TURN);
            if settings.verbose {
                note!("GPU: {}", summary(&**device, settings));
            }
            Ok(())
        })
    }

    /// The nanoseconds that the device would save, if any. Until it is open, this is a guess.
    pub fn saving(&self, product: &Product, threads: usize) -> Option<u128> {
        self.cost_model(threads).saving(product)
    }

    /// The same for a batch that is not empty.
    pub fn batch_saving(&self, batch: &Batch, threads: usize) -> Option<u128> {
        let model = self.cost_model(threads);
        let schedule = BatchSchedule::new(batch, model.device_memory)?;
        model.saving_on(&batch.member(0).product, batch.count, || schedule.effort())
    }

    fn cost_model(&self, threads: usize) -> CostModel {
        let device = self.gpu.device.as_deref();
        CostModel {
            cpu: Speed::of_cpu(threads, self.settings.isa.vector_bytes()),
            device: device.map_or(Speed::OF_UNKNOWN_DEVICE, Device::speed),
            threads,
            device_memory: self.gpu.device_cap(self.settings),
        }
    }

    /// Computes an update that is not empty and has a BLAS type, with up to `threads` host threads.
    ///
    /// # Panics
    /// If no device is open.
    pub fn multiply(&mut self, update: &Update, threads: usize) -> Outcome {
        // The device writes its sums by columns.
        let is_turned = update.product.c.prefers_rows();
        let update = if is_turned {
            update.transposed()
        } else {
            *update
        };
        let ((m, k, n), size) = (update.product.shape(), update.product.c.kind.size());
        let plan = |memory| {
            let tiling = DeviceTiling::new([m, k, n], size, memory);
            Some(ProductSchedule { update, tiling })
        };
        let (progress, reason) = self.stream(plan, false, threads);
        let Some((schedule, delivered)) = progress else {
            return Outcome::Declined(reason.unwrap_or(NOT_FINITE));
        };
        let blocks = schedule.untouched(delivered);
        if blocks.is_empty() && reason.is_none() {
            return Outcome::Done;
        }
        let blocks = blocks.into_iter().map(|block| turned(block, is_turned));
        Outcome::Unfinished(reason.unwrap_or(NOT_FINITE), blocks.collect())
    }

    /// The same for a batch.
    pub fn multiply_batch(&mut self, batch: &Batch, threads: usize) -> Result<(), BatchLeftovers> {
        let plan = |memory| BatchSchedule::new(batch, memory);
        let (progress, reason) = self.stream(plan, true, threads);
        let (first, block) = progress.map_or((0, None), |(schedule, delivered)| {
            schedule.progress(delivered)
        });
        if first == batch.count {
            return Ok(());
        }
        Err(BatchLeftovers {
            reason: reason.unwrap_or(NOT_FINITE),
            first,
            block,
        })
    }

    /// Runs the schedule that `plan` makes for so much device memory. Gives it and the columns that
    /// were delivered, if there are any, and what was in the way, unless that was only their values.
    fn stream<S: Schedule + Send>(
        &mut self,
        plan: impl Fn(usize) -> Option<S> + Send,
        is_batch: bool,
        threads: usize,
    ) -> (Option<(S, usize)>, Option<GpuObstacle>) {
        let (settings, mut run) = (self.settings, None);
        let attempt = self.attempt(|gpu| gpu.run(plan, is_batch, settings, threads, &mut run));
        let progress = run.map(|(schedule, PipelineReport { receipt, panic, .. })| {
            if let Some(payload) = panic {
                resume_unwind(payload);
            }
            receipt.flags.merge();
            (schedule, receipt.columns)
        });
        let progress = progress.filter(|&(_, columns)| columns > 0);
        (progress, attempt.unwrap_or_else(Some))
    }

    /// Lends `work` the open device, ready to move `traffic` bytes with up to `threads` threads, and
    /// to multiply a kind, in batches or not. A failure is the caller's to report, and ends nothing.
    pub fn with_residence<R: Send>(
        &mut self,
        (traffic, threads): (usize, usize),
        products: Option<(Kind, bool)>,
        work: impl FnOnce(&mut Residence) -> DeviceResult<R> + Send,
    ) -> DeviceResult<R> {
        let staging = Staging::new(traffic as u128, threads, pinned_cap(self.settings));
        let needs = WorkspaceNeeds {
            device_bytes: 0,
            pinned_bytes: staging.pinned_bytes(),
            events: events_needed(&staging),
        };
        let cap = self.settings.gpu_memory.unwrap_or(usize::MAX);
        let gpu = &mut *self.gpu;
        let on_device = || {
            let (mut work, mut ended) = (Some(work), None);
            let device = gpu.device.as_mut().expect("a device is open");
            let entered = device.with_workspace(&needs, &mut |workspace| {
                let mut residence = Residence {
                    workspace,
                    staging,
                    cap,
                    zero: &mut gpu.zero,
                    release,
                };
                let work = work.take().expect("one call");
                ended = Some(catch_unwind(AssertUnwindSafe(|| work(&mut residence))));
                if blocks::idle_bytes() > IDLE_CAP {
                    // If the device has failed, the next call says so.
                    let _ = blocks::free_idle(workspace);
                }
            });
            gpu.note_use(products);
            match ended {
                // Work that has been queued will be done, whatever failed afterwards.
                Some(ended) => ended.unwrap_or_else(|panic| resume_unwind(panic)),
                None => Err(entered.expect_err("only a failure skips the work")),
            }
        };
        with_large_stack(|| shielded(on_device))
            .unwrap_or_else(|obstacle| Err(DeviceError::Other(obstacle.into())))
    }

    /// Ends the use of a device that has failed, unless the program has matrices there.
    pub fn give_up_if_unused(&mut self, cause: &DeviceError) -> bool {
        let is_unused = !blocks::any_in_use();
        if is_unused {
            let _ = self.attempt::<()>(|_| Err(cause.clone()));
        }
        is_unused
    }

    /// Runs code that calls the vendor's libraries. If it fails, no new work goes to the device.
    fn attempt<R: Send>(
        &mut self,
        work: impl FnOnce(&mut Gpu) -> DeviceResult<R> + Send,
    ) -> Result<R, GpuObstacle> {
        let (gpu, settings) = (&mut *self.gpu, self.settings);
        let work_or_give_up = || {
            work(gpu).map_err(|cause| {
                // A program that only keeps matrices on a device runs without one too.
                if settings.gpu || settings.backend != Backend::Auto || gpu.device.is_some() {
                    warn!("cannot use the GPU: {cause}; computing on the CPU from now on");
                } else if settings.verbose {
                    note!("GPU: none: {cause}");
                }
                gpu.has_failed = true;
                if !blocks::any_in_use() {
                    gpu.device = None;
                }
                HAS_FAILED
            })
        };
        with_large_stack(|| shielded(work_or_give_up))?
    }
}

/// Takes back the block of a matrix that the program has done with.
fn release(block: SizedBlock) {
    if blocks::give_back(block) > Some(IDLE_CAP)
        && let Ok(mut gpu) = GpuTurn::take_for_residents(Settings::of_process())
        && gpu.is_open()
    {
        // Any use of the device ends by keeping to the cap.
        let _ = gpu.with_residence((0, 1), None, |_| Ok(()));
    }
}

impl Gpu {
    fn device_cap(&self, settings: &Settings) -> usize {
        let by_settings = || device_cap(self.device.as_deref(), settings);
        self.crowded_cap.unwrap_or_else(by_settings)
    }

    /// Fills `run` if the pipeline ran, even when the device fails during or after that. If it did
    /// not, and the device is sound, gives the reason.
    fn run<S: Schedule>(
        &mut self,
        plan: impl Fn(usize) -> Option<S>,
        is_batch: bool,
        settings: &Settings,
        threads: usize,
        run: &mut Option<(S, PipelineReport)>,
    ) -> DeviceResult<Option<GpuObstacle>> {
        let cap_before = self.crowded_cap;
        let mut cap = self.device_cap(settings);
        let (kind, ended) = loop {
            let Some(schedule) = plan(cap) else {
                return Ok(Some("the members are too large to stream together"));
            };
            let pipeline = Pipeline {
                schedule: &schedule,
                staging: Staging::new(schedule.traffic(), threads, pinned_cap(settings)),
            };
            let (device, mut report) = (self.device.as_mut().expect("a device is open"), None);
            let ended = device.with_workspace(&pipeline.needs(), &mut |workspace| {
                // SAFETY: the workspace meets the needs.
                report = Some(unsafe { pipeline.run(workspace) });
            });
            let (kind, bytes) = (schedule.kind(), schedule.device_bytes());
            if let Some(mut report) = report {
                let failure = report.failure.take();
                *run = Some((schedule, report));
                break (kind, failure.map_or(ended, Err));
            }
            if !matches!(ended, Err(DeviceError::Full { .. })) {
                break (kind, ended);
            } else if blocks::idle_bytes() > 0 {
                let mut freed = Ok(());
                let needs = WorkspaceNeeds::default();
                device.with_workspace(&needs, &mut |workspace| {
                    freed = blocks::free_idle(workspace)
                })?;
                freed?;
            } else if bytes > CROWDED_DEVICE_CAP {
                cap = (bytes / 2).max(CROWDED_DEVICE_CAP);
                // The program's matrices may leave again, but its neighbours are there to stay.
                if !blocks::any_in_use() {
                    self.crowded_cap = Some(cap);
                }
            } else if blocks::any_in_use() {
                return Ok(Some("the program's matrices fill the GPU"));
            } else {
                break (kind, ended);
            }
        };
        ended?;
        if let (Some(cap), None) = (self.crowded_cap, cap_before) {
            let mebibytes = cap >> 20;
            warn!("the GPU is short of free memory; streaming products through {mebibytes} MiB");
        }
        self.note_use(Some((kind, is_batch)));
        Ok(None)
    }

    /// A vendor's library sets itself up as it goes, and what it registers for exit must run after
    /// our own handler. A use is for transfers alone, or for a kind's products, in batches or not.
    fn note_use(&mut self, products: Option<(Kind, bool)>) {
        let bit = products.map_or(0, |(kind, is_batch)| {
            1 + 2 * kind as u32 + u32::from(is_batch)
        });
        if self.uses_seen & 1 << bit == 0 {
            self.uses_seen |= 1 << bit;
            guard_exit!(TURN);
        }
    }
}

/// Whether a batch that is not empty is better streamed as a whole than member by member.
pub fn streams_together(batch: &Batch, settings: &Settings) -> bool {
    BatchSchedule::new(batch, device_cap(None, settings)).is_some()
}

/// The device that `find` gives and our caps on it, or why it cannot be used.
pub fn probe(find: FindDevice, settings: &Settings) -> DeviceResult<String> {
    let least = WorkspaceNeeds {
        device_bytes: MIN_MEMORY,
        pinned_bytes: MIN_PINNED,
        events: 0,
    };
    let mut device = find(settings)?;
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
    let largest = device.map_or(usize::MAX, Device::largest_block);
    settings
        .gpu_memory
        .unwrap_or(default)
        .min(largest)
        .max(MIN_CAP)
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
