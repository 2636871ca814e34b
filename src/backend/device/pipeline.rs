//! A product or a batch on its way through the device.
//!
//! ```text
//! operands ─fill→ pinned buffers ─upload→ tiles ─GEMM→ sums ─download→ pinned buffers ─drain→ result
//! ```
//!
//! All five stages overlap. The calling thread, the *conductor*, makes every call to the device and
//! never blocks in one: it polls, and moves on whatever is ready. The other threads fill and drain.

use super::copies::{CopyQueue, Panic, Patience};
use super::delivery::{Delivery, Receipt};
use super::interface::{
    BusDirection, DeviceError, DeviceResult, DeviceWorkspace, StreamId, WorkspaceNeeds,
};
use super::lane::{Lane, events_needed};
use super::schedule::{Piece, Schedule, WhichMatrix};
use super::staging::Staging;
use super::tiling::RING;
use crate::view::Matrix;

#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub schedule: &'a dyn Schedule,
    pub staging: Staging,
}

pub struct PipelineReport {
    pub receipt: Receipt,
    /// The first call that failed.
    pub failure: Option<DeviceError>,
    /// From any of the threads. It is the caller's to resume, once it has left the device.
    pub panic: Option<Panic>,
}

impl Pipeline<'_> {
    pub fn needs(&self) -> WorkspaceNeeds {
        WorkspaceNeeds {
            device_bytes: self.schedule.device_bytes(),
            pinned_bytes: self.staging.pinned_bytes(),
            events: events_needed(&self.staging),
        }
    }

    /// Computes as much of the schedule as it can. The device is idle when this returns.
    ///
    /// # Safety
    /// The workspace must meet [`needs`](Self::needs).
    pub unsafe fn run(&self, workspace: &mut dyn DeviceWorkspace) -> PipelineReport {
        let (schedule, delivery) = (self.schedule, Delivery::default());
        let is_unscaled = schedule.is_unscaled();
        let job = |piece: &Piece, staged: &Matrix| {
            if piece.matrix != WhichMatrix::C {
                return schedule.fill(piece, staged);
            }
            let position = schedule.columns_before(piece);
            let finish = |skipped, sums: &Matrix| schedule.finish(piece, skipped, sums);
            match is_unscaled {
                true => delivery.overwrite(staged, position, finish),
                false => delivery.deliver(staged, position, |sums| finish(0, sums)),
            }
        };
        let queue = CopyQueue::new(
            2 * self.staging.buffers,
            &job,
            &delivery,
            schedule.result_pages(),
        );
        let mut conductor = Conductor::new(self, workspace, &queue);
        let panic = queue.serve(self.staging.threads, || conductor.conduct());
        let failure = conductor.failure.take();
        drop(conductor);
        PipelineReport {
            failure: failure.or(workspace.finish().err()),
            receipt: delivery.into_receipt(),
            panic,
        }
    }
}

struct Conductor<'a> {
    schedule: &'a dyn Schedule,
    /// It meets the pipeline's needs.
    workspace: &'a mut dyn DeviceWorkspace,
    queue: &'a CopyQueue<'a>,
    up: Lane<'a>,
    down: Lane<'a>,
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
        let &Pipeline { schedule, staging } = pipeline;
        let bytes = staging.buffer_bytes;
        Self {
            schedule,
            workspace,
            queue,
            up: Lane::new(BusDirection::Upload, &staging, schedule.uploads(bytes)),
            down: Lane::new(BusDirection::Download, &staging, schedule.downloads(bytes)),
            steps_launched: 0,
            steps_per_tile: schedule.steps_per_tile(),
            tiles_wanted: schedule.result_tiles(),
            failure: None,
        }
    }

    /// When a stage fails, what had got past it still goes on to the result. So the failing call
    /// decides what is left for the CPU, and not how far the later stages happened to be.
    fn conduct(&mut self) {
        let (queue, mut patience) = (self.queue, Patience::default());
        while queue.is_open() && !self.is_over() {
            let uploaded = self.upload();
            let uploaded = self.absorb(uploaded, self.up.loads_sent() / self.steps_per_tile);
            let launched = self.launch_ready_steps();
            self.absorb(launched, self.steps_launched / self.steps_per_tile);
            let downloaded = self.download();
            let downloaded = self.absorb(downloaded, self.down.loads_sent());
            patience.after(uploaded || downloaded || queue.lend_a_hand());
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
        let (kind, limit) = (self.schedule.kind(), self.steps_launched + RING);
        // SAFETY: the workspace meets the needs.
        unsafe { self.up.move_up(self.workspace, self.queue, kind, limit) }
    }

    /// The same for the sums.
    fn download(&mut self) -> DeviceResult<bool> {
        let tiles_launched = self.steps_launched / self.steps_per_tile;
        let (kind, limit) = (self.schedule.kind(), tiles_launched.min(self.tiles_wanted));
        // SAFETY: the workspace meets the needs.
        unsafe { self.down.move_down(self.workspace, self.queue, kind, limit) }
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
        let (tile, slice) = (index / self.steps_per_tile, index % self.steps_per_tile);
        let workspace = &mut *self.workspace;
        workspace.wait_for(Compute, self.up.has_crossed(index))?;
        if slice == 0 {
            // The event still has the mark of the tile that had this slot before.
            workspace.wait_for(Compute, self.down.has_crossed(tile))?;
        }
        // SAFETY: the workspace meets the needs.
        unsafe { workspace.multiply(&self.schedule.tile_product(index)) }?;
        workspace.record(Compute, self.up.may_cross(index + RING))?;
        if slice + 1 == self.steps_per_tile {
            workspace.record(Compute, self.down.may_cross(tile))?;
        }
        Ok(())
    }
}
