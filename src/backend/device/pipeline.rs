//! One product on its way through the device.
//!
//! ```text
//! operands ─fill→ pinned buffers ─upload→ tiles ─GEMM→ sums ─download→ pinned buffers ─drain→ result
//! ```
//!
//! All five stages overlap. The calling thread, the *conductor*, makes every call to the device and
//! never blocks in one: it polls, and moves on whatever is ready. The other threads fill and drain.

use super::copies::{CopyJob, CopyQueue, Patience};
use super::delivery::{Delivery, Receipt};
use super::interface::{
    BusDirection, DeviceError, DeviceResult, DeviceWorkspace, StreamId, WorkspaceNeeds,
};
use super::lane::{BufferedPiece, Lane, events_needed};
use super::pieces::{PieceOrder, WhichMatrix};
use super::result_pages::ResultPages;
use super::staging::Staging;
use super::tiling::{DeviceTiling, RING};
use crate::host::pool;
use crate::update::Update;
use crate::view::Matrix;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    /// Its result should lie by columns, as the device's does.
    pub update: &'a Update,
    pub tiling: DeviceTiling,
    pub staging: Staging,
}

pub struct PipelineReport {
    pub receipt: Receipt,
    /// The first call that failed.
    pub failure: Option<DeviceError>,
    /// From any of the threads. It is the caller's to resume, once it has left the device.
    pub panic: Option<Box<dyn Any + Send>>,
}

impl Pipeline<'_> {
    pub fn needs(&self) -> WorkspaceNeeds {
        WorkspaceNeeds {
            device_bytes: self.tiling.device_bytes(),
            pinned_bytes: self.staging.pinned_bytes(),
            events: events_needed(&self.staging),
        }
    }

    /// Computes as much of the update as it can. The device is idle when this returns.
    ///
    /// # Safety
    /// The workspace must meet [`needs`](Self::needs).
    pub unsafe fn run(&self, workspace: &mut dyn DeviceWorkspace) -> PipelineReport {
        let Staging {
            threads, buffers, ..
        } = self.staging;
        let delivery = Delivery::new(self.update, self.tiling.band_rows());
        let pages = ResultPages::of(&self.update.product.c);
        let queue = CopyQueue::new(2 * buffers, &delivery, pages);
        let conductor = Mutex::new(Conductor::new(self, workspace, &queue));
        let panic = Mutex::new(None);
        // Task 0 runs on this thread, ahead of any other that does, and can do all the work alone.
        pool::run(threads, threads, &|task| {
            let ended = catch_unwind(AssertUnwindSafe(|| match task {
                0 => conductor.lock().expect("no other task locks it").conduct(),
                _ => queue.help(),
            }));
            delivery.stop();
            if let Err(payload) = ended {
                *panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(payload);
            }
        });
        let conductor = conductor.into_inner();
        let failure = conductor.unwrap_or_else(PoisonError::into_inner).failure;
        PipelineReport {
            failure: failure.or(workspace.finish().err()),
            receipt: delivery.into_receipt(),
            panic: panic.into_inner().unwrap_or_else(PoisonError::into_inner),
        }
    }
}

struct Conductor<'a> {
    update: &'a Update,
    order: PieceOrder,
    /// It meets the pipeline's needs.
    workspace: &'a mut dyn DeviceWorkspace,
    queue: &'a CopyQueue<'a>,
    up: Lane,
    down: Lane,
    steps_launched: usize,
    steps_per_tile: usize,
    /// The result tiles to download: all of them, until a call fails.
    tiles_wanted: usize,
    failure: Option<DeviceError>,
}

impl<'a> Conductor<'a> {
    fn new(
        pipeline: &Pipeline<'a>,
        workspace: &'a mut dyn DeviceWorkspace,
        queue: &'a CopyQueue<'a>,
    ) -> Self {
        let &Pipeline {
            update,
            tiling,
            staging,
        } = pipeline;
        let order = PieceOrder {
            product: update.product,
            tiling,
            buffer_bytes: staging.buffer_bytes,
        };
        Self {
            update,
            order,
            workspace,
            queue,
            up: Lane::new(BusDirection::Upload, &staging, Box::new(order.uploads())),
            down: Lane::new(
                BusDirection::Download,
                &staging,
                Box::new(order.downloads()),
            ),
            steps_launched: 0,
            steps_per_tile: tiling.steps_per_tile(),
            tiles_wanted: tiling.result_tiles(),
            failure: None,
        }
    }

    /// When a stage fails, what had got past it still goes on to the result. So the failing call
    /// decides what is left for the CPU, and not how far the later stages happened to be.
    fn conduct(&mut self) {
        /// With fewer, another pair of hands is worth more than a prompt answer to the device.
        const ENOUGH_HELPERS: usize = 4;
        let (queue, mut patience) = (self.queue, Patience::default());
        while queue.is_open() && !self.is_over() {
            let uploaded = self.upload();
            let uploaded = self.absorb(uploaded, self.up.loads_sent() / self.steps_per_tile);
            let launched = self.launch_ready_steps();
            self.absorb(launched, self.steps_launched / self.steps_per_tile);
            let downloaded = self.download();
            let downloaded = self.absorb(downloaded, self.down.loads_sent());
            let lend_a_hand = || queue.helpers() < ENOUGH_HELPERS && queue.work_once();
            patience.after(uploaded || downloaded || lend_a_hand());
        }
    }

    fn is_over(&self) -> bool {
        self.down.loads_sent() >= self.tiles_wanted && self.down.is_empty()
    }

    /// Takes a stage's result, and the tiles that are past that stage. The first failure cuts the
    /// product down to those tiles. After a second, we wait for nothing more from the device.
    fn absorb<T: Default>(&mut self, result: DeviceResult<T>, tiles_past: usize) -> T {
        result.unwrap_or_else(|error| {
            if self.failure.is_none() {
                (self.failure, self.tiles_wanted) = (Some(error), tiles_past);
            } else {
                self.tiles_wanted = 0;
                self.down.abandon_crossings();
            }
            T::default()
        })
    }

    /// Moves the operands on by one piece in each stage, and says whether anything moved.
    fn upload(&mut self) -> DeviceResult<bool> {
        if self.failure.is_some() {
            return Ok(false);
        }
        let mut moved = false;
        if let Some(filled) = self.up.take_copied(self.queue, self.steps_launched + RING) {
            // SAFETY: the workspace meets the needs.
            unsafe { self.up.start_crossing(self.workspace, filled) }?;
            moved = true;
        }
        if let Some(crossed) = self.up.take_crossed(self.workspace)? {
            self.up.release(crossed);
            moved = true;
        }
        while let Some(next) = self.up.admit(usize::MAX) {
            let (piece, staged) = (&next.piece, self.staged(&next));
            let (whole, _) = self.order.as_stored(piece.matrix);
            let job = CopyJob::Fill {
                operand: whole.block(piece.rows.clone(), piece.cols.clone()),
                staged,
                conjugates: self.update.conjugates[usize::from(piece.matrix == WhichMatrix::B)],
            };
            self.up.start_copy(self.queue, next, job);
        }
        Ok(moved)
    }

    /// The same for the sums.
    fn download(&mut self) -> DeviceResult<bool> {
        let mut moved = false;
        if let Some(crossed) = self.down.take_crossed(self.workspace)? {
            let job = CopyJob::Drain {
                sums: self.staged(&crossed),
                rows: crossed.piece.rows.clone(),
                first_col: crossed.piece.cols.start,
            };
            self.down.start_copy(self.queue, crossed, job);
            moved = true;
        }
        if let Some(drained) = self.down.take_copied(self.queue, usize::MAX) {
            self.down.release(drained);
            moved = true;
        }
        let tiles_launched = self.steps_launched / self.steps_per_tile;
        if let Some(next) = self.down.admit(tiles_launched.min(self.tiles_wanted)) {
            // SAFETY: the workspace meets the needs.
            unsafe { self.down.start_crossing(self.workspace, next) }?;
            moved = true;
        }
        Ok(moved)
    }

    /// A step is ready when the uploads of its operands have been queued, and so has the download
    /// of the tile that had its slot before. Only then do their events have the right marks.
    fn launch_ready_steps(&mut self) -> DeviceResult<()> {
        let tiles_with_slots = self.tiles_wanted.min(self.down.loads_sent() + RING);
        let ready = (self.up.loads_sent()).min(tiles_with_slots * self.steps_per_tile);
        while self.steps_launched < ready {
            self.launch(self.steps_launched)?;
            self.steps_launched += 1;
        }
        Ok(())
    }

    fn launch(&mut self, index: usize) -> DeviceResult<()> {
        use StreamId::Compute;
        let (step, tile) = (self.order.tiling.step(index), index / self.steps_per_tile);
        let workspace = &mut *self.workspace;
        workspace.wait_for(Compute, self.up.has_crossed(index))?;
        if step.depth.start == 0 {
            // The event still has the mark of the tile that had this slot before.
            workspace.wait_for(Compute, self.down.has_crossed(tile))?;
        }
        // SAFETY: the workspace meets the needs.
        unsafe { workspace.multiply(&self.order.tile_product(&step)) }?;
        workspace.record(Compute, self.up.may_cross(index + RING))?;
        if step.depth.end == self.update.product.a.cols {
            workspace.record(Compute, self.down.may_cross(tile))?;
        }
        Ok(())
    }

    /// A piece as it lies in its buffer.
    fn staged(&self, held: &BufferedPiece) -> Matrix {
        let (piece, kind) = (&held.piece, self.update.product.c.kind);
        let start = self.workspace.pinned().wrapping_add(held.pinned_offset);
        let strides = [kind.size(), piece.column_bytes].map(|bytes| bytes as isize);
        // SAFETY: the piece was cut to fit a buffer, and the buffer is this piece's alone.
        unsafe { Matrix::new(start, kind, [piece.rows.len(), piece.cols.len()], strides) }
    }
}
