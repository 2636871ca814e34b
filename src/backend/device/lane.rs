//! One direction of the bus, with its buffers and the pieces that are passing through them.
//!
//! A piece takes a free buffer, goes through two stages, and frees the buffer. Going up it is
//! copied and then crosses; coming down it crosses and is then copied. Pieces never overtake.

use super::copies::{CopyJob, CopyQueue};
use super::interface::{BusDirection, DeviceResult, DeviceWorkspace, StreamId, Transfer};
use super::pieces::Piece;
use super::staging::Staging;
use super::tiling::RING;
use std::collections::VecDeque;
use std::iter::Peekable;

/// A piece, and the buffer that it holds.
pub struct BufferedPiece {
    pub piece: Piece,
    /// Buffers are numbered through both lanes.
    buffer: usize,
    /// Where the buffer starts in the pinned memory.
    pub pinned_offset: usize,
}

pub struct Lane {
    direction: BusDirection,
    buffer_bytes: usize,
    waiting: Peekable<Box<dyn Iterator<Item = Piece> + Send>>,
    free_buffers: Vec<usize>,
    copying: VecDeque<BufferedPiece>,
    crossing: VecDeque<BufferedPiece>,
    loads_sent: usize,
}

/// Both lanes' events for loads come first, and then one for each buffer.
const LOAD_EVENTS: usize = 2 * 2 * RING;

pub fn events_needed(staging: &Staging) -> usize {
    LOAD_EVENTS + 2 * staging.buffers
}

/// The event that says that the piece in a buffer has crossed.
fn crossed(buffer: usize) -> usize {
    LOAD_EVENTS + buffer
}

impl Lane {
    pub fn new(
        direction: BusDirection,
        staging: &Staging,
        pieces: Box<dyn Iterator<Item = Piece> + Send>,
    ) -> Self {
        let first = direction as usize * staging.buffers;
        Self {
            direction,
            buffer_bytes: staging.buffer_bytes,
            waiting: pieces.peekable(),
            free_buffers: (first..first + staging.buffers).rev().collect(),
            copying: VecDeque::with_capacity(staging.buffers),
            crossing: VecDeque::with_capacity(staging.buffers),
            loads_sent: 0,
        }
    }

    /// The event by which the compute stream lets a load cross. Going up, it says that the step
    /// `RING` before has done with the slots; coming down, that the tile's sums are complete.
    pub fn may_cross(&self, load: usize) -> usize {
        self.direction as usize * 2 * RING + load % RING
    }

    /// The event that tells the compute stream that a whole load has crossed.
    pub fn has_crossed(&self, load: usize) -> usize {
        self.may_cross(load) + RING
    }

    /// Loads whose every piece has been queued on the stream.
    pub fn loads_sent(&self) -> usize {
        self.loads_sent
    }

    /// Whether no piece is in either stage.
    pub fn is_empty(&self) -> bool {
        self.copying.is_empty() && self.crossing.is_empty()
    }

    /// The next piece, if a buffer is free and its load is below `load_limit`.
    pub fn admit(&mut self, load_limit: usize) -> Option<BufferedPiece> {
        let &buffer = self.free_buffers.last()?;
        let piece = self.waiting.next_if(|piece| piece.load < load_limit)?;
        self.free_buffers.pop();
        Some(BufferedPiece {
            piece,
            buffer,
            pinned_offset: buffer * self.buffer_bytes,
        })
    }

    pub fn release(&mut self, done: BufferedPiece) {
        self.free_buffers.push(done.buffer);
    }

    pub fn start_copy(&mut self, queue: &CopyQueue, held: BufferedPiece, job: CopyJob) {
        queue.post(held.buffer, job);
        self.copying.push_back(held);
    }

    /// The oldest piece being copied, if that is done and its load is below `load_limit`.
    pub fn take_copied(&mut self, queue: &CopyQueue, load_limit: usize) -> Option<BufferedPiece> {
        let oldest = self.copying.front()?;
        let is_ready = oldest.piece.load < load_limit && queue.is_done(oldest.buffer);
        is_ready.then(|| self.copying.pop_front())?
    }

    /// # Safety
    /// The workspace must hold the piece's tile and its buffer.
    pub unsafe fn start_crossing(
        &mut self,
        workspace: &mut dyn DeviceWorkspace,
        held: BufferedPiece,
    ) -> DeviceResult<()> {
        let (stream, piece) = (StreamId::Transfer(self.direction), &held.piece);
        if piece.opens_load {
            workspace.wait_for(stream, self.may_cross(piece.load))?;
        }
        let transfer = Transfer {
            direction: self.direction,
            pinned_offset: held.pinned_offset,
            device: piece.device,
            bytes: piece.cols.len() * piece.column_bytes,
        };
        // SAFETY: the caller's promise. The buffer is not handed on until its event has passed.
        unsafe { workspace.transfer(&transfer) }?;
        workspace.record(stream, crossed(held.buffer))?;
        if piece.closes_load {
            workspace.record(stream, self.has_crossed(piece.load))?;
            self.loads_sent += 1;
        }
        self.crossing.push_back(held);
        Ok(())
    }

    /// Forgets the pieces on the bus. Their buffers are never free again.
    pub fn abandon_crossings(&mut self) {
        self.crossing.clear();
    }

    /// The oldest piece on the bus, if it has crossed.
    pub fn take_crossed(
        &mut self,
        workspace: &mut dyn DeviceWorkspace,
    ) -> DeviceResult<Option<BufferedPiece>> {
        Ok(match self.crossing.front() {
            Some(oldest) if workspace.has_passed(crossed(oldest.buffer))? => {
                self.crossing.pop_front()
            }
            _ => None,
        })
    }
}
