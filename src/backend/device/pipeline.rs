//! One product on its way through the card.
//!
//! ```text
//! operands ─copy→ pinned buffers ─upload→ tiles ─GEMM→ tile ─download→ pinned buffers ─copy→ result
//! ```
//!
//! All five stages overlap. The calling thread makes every CUDA call and never blocks in one: it
//! polls, and moves on whatever is ready. The other threads only copy.

use super::api::{DeviceAddress, Driver, Result};
use super::card::Card;
use super::owned::{Blas, DeviceMatrix, DeviceMemory, Event, PinnedMemory, Stream};
use super::staging::{Job, Patience, Queue, Staging};
use super::tiling::{RING, Step, Tiling, leading};
use crate::element::Kind;
use crate::host::pool;
use crate::view::{Matrix, Product, chunks};
use std::collections::VecDeque;
use std::sync::OnceLock;

/// The streams and events of the pipeline, which serve one product after another.
pub struct Streams {
    /// Before `compute`, so that it is dropped first.
    blas: Blas,
    compute: Stream,
    up: Lane,
    down: Lane,
}

/// One direction of the bus. It carries loads: the operands of one step, or one tile of the result.
struct Lane {
    stream: Stream,
    /// By load, modulo `RING`: recorded by the compute stream when the load may cross.
    cleared: Vec<Event>,
    /// By load, modulo `RING`: the load has crossed.
    arrived: Vec<Event>,
    /// By buffer: its piece has crossed.
    crossed: Vec<Event>,
}

impl Lane {
    fn new(driver: &'static Driver) -> Result<Self> {
        let ring = || (0..RING).map(|_| Event::new(driver)).collect::<Result<_>>();
        Ok(Self {
            stream: Stream::new(driver)?,
            cleared: ring()?,
            arrived: ring()?,
            crossed: vec![],
        })
    }
}

impl Streams {
    pub fn new(card: &Card) -> Result<Self> {
        let (up, down) = (Lane::new(card.driver)?, Lane::new(card.driver)?);
        let compute = Stream::new(card.driver)?;
        // SAFETY: the order of the fields keeps the stream alive.
        let blas = unsafe { Blas::new(card.cublas, &compute) }?;
        Ok(Self {
            blas,
            compute,
            up,
            down,
        })
    }

    /// Makes sure of an event for each buffer.
    pub fn prepare(&mut self, driver: &'static Driver, staging: &Staging) -> Result<()> {
        for lane in [&mut self.up, &mut self.down] {
            while lane.crossed.len() < staging.buffers {
                lane.crossed.push(Event::new(driver)?);
            }
        }
        Ok(())
    }

    /// Waits for all three streams, even if one has failed.
    fn finish(&self) -> Result<()> {
        [&self.up.stream, &self.compute, &self.down.stream]
            .map(Stream::finish)
            .into_iter()
            .collect()
    }
}

/// A product, and all that it needs to run.
pub struct Pipeline<'a> {
    pub product: Product,
    pub tiling: Tiling,
    pub staging: Staging,
    pub streams: &'a Streams,
    pub device: &'a DeviceMemory,
    pub pinned: &'a PinnedMemory,
}

/// Part of a matrix, turned so that its columns are those of its copy on the card.
#[derive(Clone, Copy)]
struct Piece {
    host: Matrix,
    device: DeviceMatrix,
    load: usize,
    opens_load: bool,
    closes_load: bool,
}

impl Pipeline<'_> {
    /// Computes the product, or gives up with `false` at a value that is not finite.
    /// The card is idle when this returns.
    pub fn run(&self) -> Result<bool> {
        assert!(self.tiling.device_bytes() <= self.device.bytes);
        assert!(self.staging.pinned_bytes() <= self.pinned.bytes);
        let queue = Queue::new(&self.staging, &self.product.c);
        let outcome = OnceLock::new();
        // Task 0 runs on this thread, ahead of any other that does, and can do all the work alone.
        pool::run(
            self.staging.threads,
            self.staging.threads,
            &|task| match task {
                0 => {
                    outcome.get_or_init(|| self.conduct(&queue));
                    queue.close();
                }
                _ => queue.help(),
            },
        );
        let finished = self.streams.finish();
        outcome
            .into_inner()
            .expect("task 0 has run")
            .and(finished)?;
        Ok(!queue.met_non_finite())
    }

    fn conduct(&self, queue: &Queue) -> Result<()> {
        /// With fewer, another pair of hands is worth more than a prompt answer to the card.
        const ENOUGH_HELPERS: usize = 4;
        let mut up = Flow::new(self, &self.streams.up, 0, self.uploads());
        let mut down = Flow::new(
            self,
            &self.streams.down,
            self.staging.buffers,
            self.downloads(),
        );
        let (mut launched, mut patience) = (0, Patience::default());
        let per_tile = self.tiling.steps_per_tile();
        while !down.is_over() && !queue.met_non_finite() {
            let mut progress = up.upload(queue, launched + RING)?;
            while launched < up.loads_sent && launched / per_tile < down.loads_sent + RING {
                self.launch(launched)?;
                launched += 1;
            }
            progress |= down.download(queue, launched / per_tile)?;
            patience.after(progress || (queue.helpers() < ENOUGH_HELPERS && queue.work_once()));
        }
        Ok(())
    }

    fn launch(&self, index: usize) -> Result<()> {
        let Streams {
            blas,
            compute,
            up,
            down,
        } = self.streams;
        let step = self.tiling.step(index);
        let result_slot = index / self.tiling.steps_per_tile() % RING;
        compute.wait_for(&up.arrived[index % RING])?;
        if step.depth.start == 0 {
            compute.wait_for(&down.arrived[result_slot])?;
        }
        let shape = [step.rows.len(), step.depth.len(), step.cols.len()];
        let matrices = self.tiles(&step).map(|(_, device)| device);
        // SAFETY: the tiles lie in the device memory, which outlives the work that `run` queues.
        unsafe { blas.gemm(self.kind(), shape, matrices, step.depth.start > 0) }?;
        compute.record(&up.cleared[index % RING])?;
        if step.depth.end == self.product.a.cols {
            compute.record(&down.cleared[result_slot])?;
        }
        Ok(())
    }

    fn kind(&self) -> Kind {
        self.product.c.kind
    }

    /// A step's tiles of `c`, `a` and `b`. An operand that lies by rows is sent as it lies, since
    /// cuBLAS transposes at no cost.
    fn tiles(&self, step: &Step) -> [(Matrix, DeviceMatrix); 3] {
        let (
            Product { c, a, b },
            Step {
                rows,
                depth,
                cols,
                offsets,
                ..
            },
        ) = (&self.product, step);
        [(0, c, rows, cols), (1, a, rows, depth), (2, b, depth, cols)].map(
            |(which, whole, down, across)| {
                let (tile, transposed) = (
                    whole.block(down.clone(), across.clone()),
                    which > 0 && lies_by_rows(whole),
                );
                let host = if transposed { tile.transposed() } else { tile };
                let start = self.device.start + offsets[which] as DeviceAddress;
                (
                    host,
                    DeviceMatrix {
                        start,
                        leading: leading(host.rows, self.kind().size()),
                        transposed,
                    },
                )
            },
        )
    }

    fn uploads(&self) -> impl Iterator<Item = Piece> {
        (0..self.tiling.steps()).flat_map(move |index| {
            let step = self.tiling.step(index);
            let [_, a, b] = self.tiles(&step);
            let of_a = step.uploads_a.then(|| self.pieces(a, index, [true, false]));
            of_a.into_iter()
                .flatten()
                .chain(self.pieces(b, index, [!step.uploads_a, true]))
        })
    }

    fn downloads(&self) -> impl Iterator<Item = Piece> {
        (0..self.tiling.result_tiles()).flat_map(move |tile| {
            let [c, ..] = self.tiles(&self.tiling.step(tile * self.tiling.steps_per_tile()));
            self.pieces(c, tile, [true, true])
        })
    }

    /// A tile, in as many columns at a time as a buffer holds.
    fn pieces(
        &self,
        (host, device): (Matrix, DeviceMatrix),
        load: usize,
        [opens, closes]: [bool; 2],
    ) -> impl Iterator<Item = Piece> + use<> {
        let column_bytes = device.leading * self.kind().size();
        chunks(host.cols, self.staging.buffer_bytes / column_bytes).map(move |cols| Piece {
            device: DeviceMatrix {
                start: device.start + (cols.start * column_bytes) as u64,
                ..device
            },
            load,
            opens_load: opens && cols.start == 0,
            closes_load: closes && cols.end == host.cols,
            host: host.block(0..host.rows, cols),
        })
    }
}

/// Whether the elements of a row are closer together than those of a column.
pub fn lies_by_rows(matrix: &Matrix) -> bool {
    matrix.cols > 1 && (matrix.rows == 1 || matrix.col_stride.abs() < matrix.row_stride.abs())
}

/// The pieces that pass through one lane's buffers. Each has two stages, a copy and a crossing in
/// either order, and the pieces keep their order through both.
struct Flow<'a, I: Iterator<Item = Piece>> {
    pipeline: &'a Pipeline<'a>,
    lane: &'a Lane,
    first_buffer: usize,
    waiting: std::iter::Peekable<I>,
    /// Buffers are numbered within the lane.
    free: Vec<usize>,
    copying: VecDeque<(usize, Piece)>,
    crossing: VecDeque<(usize, Piece)>,
    /// Loads whose every piece has been given to the stream.
    loads_sent: usize,
}

impl<'a, I: Iterator<Item = Piece>> Flow<'a, I> {
    fn new(pipeline: &'a Pipeline<'a>, lane: &'a Lane, first_buffer: usize, pieces: I) -> Self {
        let buffers = pipeline.staging.buffers;
        Self {
            pipeline,
            lane,
            first_buffer,
            waiting: pieces.peekable(),
            free: (0..buffers).rev().collect(),
            copying: VecDeque::with_capacity(buffers),
            crossing: VecDeque::with_capacity(buffers),
            loads_sent: 0,
        }
    }

    fn is_over(&mut self) -> bool {
        self.waiting.peek().is_none() && self.copying.is_empty() && self.crossing.is_empty()
    }

    /// Moves operands on by one piece in each stage, sending only loads below `cleared`.
    /// Says whether anything moved.
    fn upload(&mut self, queue: &Queue, cleared: usize) -> Result<bool> {
        let copied = self.next_copied(queue, cleared);
        if let Some((buffer, piece)) = copied {
            // SAFETY: the buffer is not reused until its event has passed.
            self.send(buffer, piece, |stream, pinned, device, bytes| unsafe {
                stream.upload(pinned, device, bytes)
            })?;
        }
        let crossed = self.next_crossed()?;
        self.free.extend(crossed.map(|(buffer, _)| buffer));
        while let Some((buffer, piece)) = self.next_waiting(usize::MAX) {
            self.copy(queue, buffer, piece, false);
        }
        Ok(copied.is_some() || crossed.is_some())
    }

    /// The same for the result.
    fn download(&mut self, queue: &Queue, cleared: usize) -> Result<bool> {
        let crossed = self.next_crossed()?;
        if let Some((buffer, piece)) = crossed {
            self.copy(queue, buffer, piece, true);
        }
        let copied = self.next_copied(queue, usize::MAX);
        self.free.extend(copied.map(|(buffer, _)| buffer));
        let sent = self.next_waiting(cleared);
        if let Some((buffer, piece)) = sent {
            // SAFETY: the buffer is not read until its event has passed.
            self.send(buffer, piece, |stream, pinned, device, bytes| unsafe {
                stream.download(device, pinned, bytes)
            })?;
        }
        Ok(crossed.is_some() || copied.is_some() || sent.is_some())
    }

    fn next_waiting(&mut self, load_limit: usize) -> Option<(usize, Piece)> {
        let piece = self
            .waiting
            .next_if(|piece| piece.load < load_limit && !self.free.is_empty())?;
        Some((self.free.pop()?, piece))
    }

    fn next_copied(&mut self, queue: &Queue, load_limit: usize) -> Option<(usize, Piece)> {
        let (buffer, piece) = self.copying.front()?;
        let ready = piece.load < load_limit && queue.is_done(self.first_buffer + buffer);
        ready.then(|| self.copying.pop_front())?
    }

    fn next_crossed(&mut self) -> Result<Option<(usize, Piece)>> {
        Ok(match self.crossing.front() {
            Some(&(buffer, _)) if self.lane.crossed[buffer].has_passed()? => {
                self.crossing.pop_front()
            }
            _ => None,
        })
    }

    /// A piece as it lies in a buffer.
    fn staged(&self, buffer: usize, Piece { host, device, .. }: &Piece) -> Matrix {
        let Pipeline {
            staging, pinned, ..
        } = self.pipeline;
        let kind = self.pipeline.kind();
        let start = pinned
            .start()
            .wrapping_add((self.first_buffer + buffer) * staging.buffer_bytes);
        let strides = [1, device.leading].map(|elements| (elements * kind.size()) as isize);
        // SAFETY: `pieces` cut the piece to fit a buffer, and the buffer is this piece's alone.
        unsafe { Matrix::new(start, kind, [host.rows, host.cols], strides) }
    }

    fn copy(&mut self, queue: &Queue, buffer: usize, piece: Piece, is_result: bool) {
        let staged = self.staged(buffer, &piece);
        let (from, to) = if is_result {
            (staged, piece.host)
        } else {
            (piece.host, staged)
        };
        queue.post(Job {
            from,
            to,
            buffer: self.first_buffer + buffer,
            is_result,
        });
        self.copying.push_back((buffer, piece));
    }

    fn send(
        &mut self,
        buffer: usize,
        piece: Piece,
        transfer: impl FnOnce(&Stream, *mut u8, DeviceAddress, usize) -> Result<()>,
    ) -> Result<()> {
        let (
            Lane {
                stream,
                cleared,
                arrived,
                crossed,
            },
            staged,
        ) = (self.lane, self.staged(buffer, &piece));
        if piece.opens_load {
            stream.wait_for(&cleared[piece.load % RING])?;
        }
        transfer(
            stream,
            staged.ptr,
            piece.device.start,
            staged.cols * staged.col_stride as usize,
        )?;
        stream.record(&crossed[buffer])?;
        if piece.closes_load {
            stream.record(&arrived[piece.load % RING])?;
            self.loads_sent += 1;
        }
        self.crossing.push_back((buffer, piece));
        Ok(())
    }
}
