//! Moving resident matrices across the bus: one [`Lane`] of the pipeline, with no product.

use super::copies::{CopyJob, CopyQueue, Patience};
use super::delivery::Delivery;
use super::interface::{BusDirection, DeviceResult, DeviceWorkspace, StreamId};
use super::lane::Lane;
use super::result_pages::ResultPages;
use super::schedule::Pieces;
use super::staging::Staging;
use crate::element::Kind;
use std::panic::resume_unwind;

pub struct Haul<'a> {
    pub direction: BusDirection,
    /// On the device.
    pub kind: Kind,
    pub staging: Staging,
    /// Of load zero, which the first of them opens.
    pub pieces: Pieces<'a>,
    pub job: CopyJob<'a>,
    pub result_pages: ResultPages,
}

impl Haul<'_> {
    /// The pieces cross after all that is queued on the compute stream. They have when this returns.
    ///
    /// # Safety
    /// The workspace must hold the pieces, and the staging's buffers and events.
    pub unsafe fn run(self, workspace: &mut dyn DeviceWorkspace) -> DeviceResult<()> {
        let (direction, kind, staging) = (self.direction, self.kind, self.staging);
        let delivery = Delivery::default();
        let queue = CopyQueue::new(2 * staging.buffers, self.job, &delivery, self.result_pages);
        let mut lane = Lane::new(direction, &staging, self.pieces);
        let mut ended = workspace.record(StreamId::Compute, lane.may_cross(0));
        let panic = queue.serve(staging.threads, || {
            let mut patience = Patience::default();
            while ended.is_ok() && queue.is_open() && !lane.is_over() {
                // SAFETY: the caller's promise.
                let moved = unsafe {
                    match direction {
                        BusDirection::Upload => lane.move_up(workspace, &queue, kind, usize::MAX),
                        BusDirection::Download => {
                            lane.move_down(workspace, &queue, kind, usize::MAX)
                        }
                    }
                };
                ended = moved.map(|moved| patience.after(moved || queue.lend_a_hand()));
            }
        });
        if ended.is_err() || panic.is_some() {
            // The first failure is the one to report.
            let _ = workspace.finish();
        }
        panic.map_or(ended, |payload| resume_unwind(payload))
    }
}
