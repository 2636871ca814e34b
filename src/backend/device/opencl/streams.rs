//! The device layer's streams and reusable events, on OpenCL's queues and one-shot events.
//!
//! Every command's event is kept until it is seen to have gone well, because `clFinish` need not
//! report a command that failed. An event of the layer is then only a place in one of these lines.

use super::api::{Api, Handle};
use super::owned::{Context, Event, Ordering, Queue};
use crate::backend::device::interface::{BusDirection, DeviceError, DeviceResult, StreamId};
use std::collections::VecDeque;

pub struct Streams {
    streams: [Stream; 3],
    /// For each event of the layer.
    marks: Vec<Option<Mark>>,
    /// See [`Self::spoil`].
    spoilt_by: Option<DeviceError>,
}

struct Stream {
    /// Oldest first. Before `queue`, so that they are dropped first.
    running: VecDeque<Event>,
    /// The commands that came before those.
    passed: u64,
    /// What the next command must wait for.
    waits: Vec<Mark>,
    queue: Queue,
}

/// The end of a stream's first `commands`.
#[derive(Clone, Copy)]
struct Mark {
    stream: usize,
    commands: u64,
}

fn position(id: StreamId) -> usize {
    match id {
        StreamId::Transfer(BusDirection::Upload) => 0,
        StreamId::Compute => 1,
        StreamId::Transfer(BusDirection::Download) => 2,
    }
}

impl Stream {
    fn new(queue: Queue) -> Self {
        Self {
            running: VecDeque::new(),
            passed: 0,
            waits: Vec::new(),
            queue,
        }
    }

    fn forget_passed(&mut self) -> DeviceResult<()> {
        while self.running.front().map_or(Ok(false), Event::has_passed)? {
            self.running.pop_front();
            self.passed += 1;
        }
        Ok(())
    }
}

impl Streams {
    pub fn new(context: &Context, device: Handle) -> DeviceResult<Self> {
        let stream = || context.queue(device).map(Stream::new);
        Ok(Self {
            streams: [stream()?, stream()?, stream()?],
            marks: Vec::new(),
            spoilt_by: None,
        })
    }

    /// For calls that block.
    pub fn queue(&self, id: StreamId) -> &Queue {
        &self.streams[position(id)].queue
    }

    /// # Safety
    /// As for [`Queue::submit`].
    pub unsafe fn submit(
        &mut self,
        id: StreamId,
        enqueue: impl FnOnce(&Api, Handle, Ordering) -> DeviceResult<()>,
    ) -> DeviceResult<()> {
        /// A chain of resident products polls nothing, and must not collect events without end.
        const MOST_UNSEEN: usize = 64;
        self.spoilt_by.clone().map_or(Ok(()), Err)?;
        let own = position(id);
        if self.streams[own].running.len() >= MOST_UNSEEN {
            self.streams[own].forget_passed()?;
        }
        let waits = self.streams[own].waits.iter();
        let after: Vec<_> = waits.filter_map(|&mark| self.unseen(mark)).collect();
        let stream = &mut self.streams[own];
        // SAFETY: the caller's promise.
        let event = unsafe { stream.queue.submit(&after, enqueue) }?;
        stream.running.push_back(event);
        stream.waits.clear();
        let flushed = stream.queue.flush();
        flushed.inspect_err(|error| self.spoil(error))
    }

    /// For a call that fails with some of its work queued. Nobody can then say what the device's
    /// memory holds, so no later command may read it.
    pub fn spoil(&mut self, error: &DeviceError) {
        self.spoilt_by = Some(error.clone());
    }

    /// The event of the last command before the mark, unless that is known to have passed.
    fn unseen(&self, mark: Mark) -> Option<Handle> {
        let stream = &self.streams[mark.stream];
        let index = mark.commands.checked_sub(stream.passed + 1)?;
        Some(stream.running[index as usize].handle())
    }

    fn mark(&self, event: usize) -> Option<Mark> {
        *self.marks.get(event)?
    }

    pub fn record(&mut self, id: StreamId, event: usize) -> DeviceResult<()> {
        let own = position(id);
        let mut waits = self.streams[own].waits.iter();
        // The mark must imply what the stream was told to wait for.
        if waits.any(|&mark| self.unseen(mark).is_some()) {
            // SAFETY: the call gets the ordering.
            unsafe {
                self.submit(id, |api, queue, o| {
                    api.clEnqueueMarkerWithWaitList(queue, o.waits, o.wait_list, o.event)
                })
            }?;
        }
        self.marks.resize(self.marks.len().max(event + 1), None);
        let stream = &self.streams[own];
        self.marks[event] = Some(Mark {
            stream: own,
            commands: stream.passed + stream.running.len() as u64,
        });
        Ok(())
    }

    pub fn wait_for(&mut self, id: StreamId, event: usize) {
        let mark = self.mark(event).filter(|&mark| self.unseen(mark).is_some());
        self.streams[position(id)].waits.extend(mark);
    }

    pub fn has_passed(&mut self, event: usize) -> DeviceResult<bool> {
        let Some(mark) = self.mark(event) else {
            return Ok(true);
        };
        // The others come second: by then, whatever the mark waited for has passed or failed.
        for step in 0..self.streams.len() {
            self.streams[(mark.stream + step) % self.streams.len()].forget_passed()?;
        }
        Ok(self.unseen(mark).is_none())
    }

    pub fn finish(&mut self) -> DeviceResult<()> {
        // An array's `map` is eager, so a failure skips no stream.
        let finish = |stream: &mut Stream| stream.queue.finish().and(stream.forget_passed());
        let finished: DeviceResult<()> = self.streams.each_mut().map(finish).into_iter().collect();
        self.spoilt_by.clone().map_or(finished, Err)
    }
}
