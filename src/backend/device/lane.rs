//! One direction of the bus, with its buffers and the pieces that are passing through them.
//!
//! A piece takes a free buffer, goes through two stages, and frees the buffer. Going up it is
//! copied and then crosses; coming down it crosses and is then copied. Pieces never overtake.

use super::copies::CopyQueue;
use super::interface::{BusDirection, DeviceResult, DeviceWorkspace, StreamId, Transfer};
use super::schedule::{Piece, Pieces};
use super::staging::Staging;
use super::tiling::RING;
use crate::element::Kind;
use crate::view::Matrix;
use std::collections::VecDeque;
use std::iter::Peekable;

/// A piece, and the buffer that it holds.
struct BufferedPiece {
    piece: Piece,
    /// Buffers are numbered through both lanes.
    buffer: usize,
    /// Where the buffer starts in the pinned memory.
    pinned_offset: usize,
}

pub struct Lane<'a> {
    direction: BusDirection,
    buffer_bytes: usize,
    waiting: Peekable<Pieces<'a>>,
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

impl<'a> Lane<'a> {
    pub fn new(direction: BusDirection, staging: &Staging, pieces: Pieces<'a>) -> Self {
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

    /// Whether every piece has been through both stages.
    pub fn is_over(&mut self) -> bool {
        self.is_empty() && self.waiting.peek().is_none()
    }

    /// Moves pieces of this kind up by one in each stage, and says whether any moved. Only loads
    /// below `load_limit` start to cross.
    ///
    /// # Safety
    /// The workspace must hold the pieces and the buffers.
    pub unsafe fn move_up(
        &mut self,
        workspace: &mut dyn DeviceWorkspace,
        queue: &CopyQueue,
        kind: Kind,
        load_limit: usize,
    ) -> DeviceResult<bool> {
        let mut moved = false;
        if let Some(filled) = self.take_copied(queue, load_limit) {
            // SAFETY: the caller's promise.
            unsafe { self.start_crossing(workspace, filled) }?;
            moved = true;
        }
        if let Some(crossed) = self.take_crossed(workspace)? {
            self.free_buffers.push(crossed.buffer);
            moved = true;
        }
        while let Some(next) = self.admit(usize::MAX) {
            // SAFETY: the caller's promise.
            unsafe { self.start_copy(queue, next, workspace.pinned(), kind) };
        }
        Ok(moved)
    }

    /// The same, down.
    ///
    /// # Safety
    /// As for [`Self::move_up`].
    pub unsafe fn move_down(
        &mut self,
        workspace: &mut dyn DeviceWorkspace,
        queue: &CopyQueue,
        kind: Kind,
        load_limit: usize,
    ) -> DeviceResult<bool> {
        let mut moved = false;
        if let Some(crossed) = self.take_crossed(workspace)? {
            // SAFETY: the caller's promise.
            unsafe { self.start_copy(queue, crossed, workspace.pinned(), kind) };
            moved = true;
        }
        if let Some(drained) = self.take_copied(queue, usize::MAX) {
            self.free_buffers.push(drained.buffer);
            moved = true;
        }
        if let Some(next) = self.admit(load_limit) {
            // SAFETY: the caller's promise.
            unsafe { self.start_crossing(workspace, next) }?;
            moved = true;
        }
        Ok(moved)
    }

    /// The next piece, if a buffer is free and its load is below `load_limit`.
    fn admit(&mut self, load_limit: usize) -> Option<BufferedPiece> {
        let &buffer = self.free_buffers.last()?;
        let piece = self.waiting.next_if(|piece| piece.load < load_limit)?;
        self.free_buffers.pop();
        Some(BufferedPiece {
            piece,
            buffer,
            pinned_offset: buffer * self.buffer_bytes,
        })
    }

    /// # Safety
    /// The pinned memory at `pinned` must hold the lane's buffers until the copy is over.
    unsafe fn start_copy(
        &mut self,
        queue: &CopyQueue,
        held: BufferedPiece,
        pinned: *mut u8,
        kind: Kind,
    ) {
        let (piece, start) = (held.piece.clone(), pinned.wrapping_add(held.pinned_offset));
        let strides = [kind.size(), piece.column_bytes].map(|bytes| bytes as isize);
        // SAFETY: the piece was cut to fit a buffer, and the buffer is this piece's alone.
        let staged =
            unsafe { Matrix::new(start, kind, [piece.rows.len(), piece.cols.len()], strides) };
        queue.post(held.buffer, piece, staged);
        self.copying.push_back(held);
    }

    /// The oldest piece being copied, if that is done and its load is below `load_limit`.
    fn take_copied(&mut self, queue: &CopyQueue, load_limit: usize) -> Option<BufferedPiece> {
        let oldest = self.copying.front()?;
        let is_ready = oldest.piece.load < load_limit && queue.is_done(oldest.buffer);
        is_ready.then(|| self.copying.pop_front())?
    }

    /// # Safety
    /// The workspace must hold the piece's tile and its buffer.
    unsafe fn start_crossing(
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
    fn take_crossed(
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
