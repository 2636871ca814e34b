//! The pipeline on a pretend device in host memory, which can fail or panic at any call.

use super::interface::*;
use super::pipeline::{Pipeline, PipelineReport};
use super::product::ProductSchedule;
use super::staging::Staging;
use super::tiling::DeviceTiling;
use crate::backend::Block;
use crate::element::Kind;
use crate::update::{Scale, Update};
use crate::view::{Matrix, Product};

/// Does all work as it is queued, in real(8).
struct PretendWorkspace {
    device: Vec<f64>,
    pinned: Vec<f64>,
    /// `pinned`'s address, taken once because other threads write through it.
    pinned_start: usize,
    /// Transfers and products so far.
    calls: usize,
    mishap: Option<(usize, Mishap)>,
}

type Mishap = fn() -> DeviceResult<()>;

impl PretendWorkspace {
    fn count_call(&mut self) -> DeviceResult<()> {
        self.calls += 1;
        match self.mishap {
            Some((at, mishap)) if at == self.calls => mishap(),
            _ => Ok(()),
        }
    }
}

// SAFETY: `run` sizes the pinned memory, and a transfer is over when its call returns.
unsafe impl DeviceWorkspace for PretendWorkspace {
    fn pinned(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.pinned_start)
    }

    fn allocate(&mut self, _: usize) -> DeviceResult<DeviceBlock> {
        unreachable!("the pipeline stays within its workspace")
    }

    unsafe fn free(&mut self, _: DeviceBlock) {
        unreachable!("the pipeline stays within its workspace")
    }

    unsafe fn copy(&mut self, _: DevicePlace, _: DevicePlace, _: usize) -> DeviceResult<()> {
        unreachable!("the pipeline stays within its workspace")
    }

    unsafe fn transfer(&mut self, transfer: &Transfer) -> DeviceResult<()> {
        self.count_call()?;
        assert!(transfer.pinned_offset + transfer.bytes <= 8 * self.pinned.len());
        let host = self.pinned().wrapping_add(transfer.pinned_offset);
        let device = &mut self.device[transfer.device.offset / 8..][..transfer.bytes / 8];
        let device = device.as_mut_ptr().cast();
        // SAFETY: both ranges were checked above.
        unsafe {
            match transfer.direction {
                BusDirection::Upload => host.copy_to(device, transfer.bytes),
                BusDirection::Download => host.copy_from(device, transfer.bytes),
            }
        }
        Ok(())
    }

    unsafe fn multiply(&mut self, product: &TileProduct) -> DeviceResult<()> {
        self.count_call()?;
        let (&TileProduct { c, a, b, .. }, [m, k, n]) = (product, product.shape);
        assert!(!a.transposed && !b.transposed);
        let at = |tile: DeviceTile, row, col| tile.place.offset / 8 + row + col * tile.leading;
        let memory = &mut self.device;
        for (i, j) in (0..n).flat_map(|j| (0..m).map(move |i| (i, j))) {
            let terms = (0..k).map(|p| memory[at(a, i, p)] * memory[at(b, p, j)]);
            let so_far = (product.beta.re == 1.0).then(|| memory[at(c, i, j)]);
            memory[at(c, i, j)] = terms.chain(so_far).sum();
        }
        Ok(())
    }

    fn record(&mut self, _: StreamId, _: usize) -> DeviceResult<()> {
        Ok(())
    }

    fn wait_for(&mut self, _: StreamId, _: usize) -> DeviceResult<()> {
        Ok(())
    }

    fn has_passed(&mut self, _: usize) -> DeviceResult<bool> {
        Ok(true)
    }

    fn finish(&mut self) -> DeviceResult<()> {
        Ok(())
    }
}

const M: usize = 450;
const K: usize = 2;
const N: usize = 330;
const OLD: f64 = 0.5;

/// Three bands of three tiles.
fn tiling() -> DeviceTiling {
    DeviceTiling::cut([M, K, N], 8, [192, 64, 128], true)
}

/// `c = c - a·b`, where `a(i, :) = i + 1` and `b(:, j) = j + 1`.
#[derive(Clone, Copy)]
struct PipelineTrial {
    threads: usize,
    /// The columns of a tile that one buffer holds.
    buffer_columns: usize,
    /// The element whose sum overflows.
    overflow: Option<(usize, usize)>,
    /// At the transfer or product with this number.
    mishap: Option<(usize, Mishap)>,
    /// Leaves out the addend's last column, so that the thread which delivers it panics.
    has_short_addend: bool,
}

const SOUND: PipelineTrial = PipelineTrial {
    threads: 3,
    buffer_columns: 100,
    overflow: None,
    mishap: None,
    has_short_addend: false,
};

impl PipelineTrial {
    /// Checks that the report says exactly what is untouched, unless it holds a panic.
    fn run(self) -> (PipelineReport, Vec<Block>) {
        let mut a: Vec<f64> = (0..M * K).map(|at| (at % M + 1) as f64).collect();
        let mut b: Vec<f64> = (0..K * N).map(|at| (at / K + 1) as f64).collect();
        let mut c = vec![OLD; M * N];
        if let Some((i, j)) = self.overflow {
            (a[i], b[j * K]) = (1e200, 1e200);
        }
        let [c_view, a_view, b_view] = [(&mut c, M, N), (&mut a, M, K), (&mut b, K, N)]
            // SAFETY: the vectors have these sizes, and are left alone until the pipeline is done.
            .map(|(x, rows, cols)| unsafe {
                Matrix::dense(x.as_mut_ptr().cast(), Kind::Real8, rows, cols)
            });
        let mut update = Update::from(Product::new(c_view, a_view, b_view))
            .scaled(Scale::MinusOne)
            .plus(Scale::One, c_view);
        update.addend.as_mut().unwrap().matrix.cols -= usize::from(self.has_short_addend);
        let tiling = tiling();
        assert!(tiling.band_rows() < M && tiling.step(0).cols.end < N);
        let schedule = ProductSchedule { update, tiling };
        let pipeline = Pipeline {
            schedule: &schedule,
            staging: Staging {
                threads: self.threads,
                buffers: 4,
                buffer_bytes: self.buffer_columns * tiling.band_rows() * 8,
            },
        };
        let mut pinned = vec![f64::NAN; pipeline.needs().pinned_bytes / 8];
        let mut workspace = PretendWorkspace {
            device: vec![f64::NAN; pipeline.needs().device_bytes / 8],
            pinned_start: pinned.as_mut_ptr().expose_provenance(),
            pinned,
            calls: 0,
            mishap: self.mishap,
        };
        // SAFETY: the workspace was made to the needs.
        let report = unsafe { pipeline.run(&mut workspace) };
        let untouched = schedule.untouched(report.receipt.columns);
        if report.panic.is_none() {
            for (at, &found) in c.iter().enumerate() {
                let (i, j) = (at % M, at / M);
                let holds = |block: &&Block| block.rows.contains(&i) && block.cols.contains(&j);
                let expected = match untouched.iter().filter(holds).count() {
                    0 => OLD - (0..K).map(|p| a[i + p * M] * b[p + j * K]).sum::<f64>(),
                    1 => OLD,
                    _ => panic!("blocks overlap"),
                };
                assert_eq!(found, expected, "at {i}, {j}");
            }
            assert_eq!(report.receipt.columns > 0, c[0] != OLD);
        }
        (report, untouched)
    }
}

#[test]
fn a_failure_at_any_call_leaves_exactly_the_blocks_that_it_names() {
    let fail: Mishap = || Err(DeviceError::Other("broken".into()));
    let mut partly_done = 0;
    for call in 1.. {
        let mishap = Some((call, fail));
        let (report, untouched) = PipelineTrial { mishap, ..SOUND }.run();
        assert!(report.panic.is_none());
        assert_eq!(report.failure.is_none(), untouched.is_empty());
        if report.failure.is_none() {
            break;
        }
        partly_done += usize::from(report.receipt.columns > 0);
    }
    assert!(partly_done > 5);
}

#[test]
fn delivery_stops_at_the_first_column_that_is_not_finite_whatever_the_staging() {
    let band_rows = tiling().band_rows();
    for (row, col) in [(0, 0), (3, 1), (M - 1, 0), (band_rows, 201), (M - 1, N - 1)] {
        for (threads, buffer_columns) in [(1, 1000), (2, 1), (6, 7)] {
            let trial = PipelineTrial {
                threads,
                buffer_columns,
                overflow: Some((row, col)),
                ..SOUND
            };
            let (report, untouched) = trial.run();
            assert!(report.failure.is_none() && report.panic.is_none());
            let Block { rows, cols } = &untouched[0];
            assert_eq!((rows.start, cols.start), (row - row % band_rows, col));
        }
    }
}

#[test]
fn a_panic_on_any_thread_ends_the_pipeline_and_is_reported() {
    for threads in [1, 6] {
        let trial = PipelineTrial { threads, ..SOUND };
        let mishap: Option<(usize, Mishap)> = Some((9, || panic!("in the device")));
        let panic = PipelineTrial { mishap, ..trial }.run().0.panic.unwrap();
        assert_eq!(panic.downcast_ref(), Some(&"in the device"));

        let in_a_copy = PipelineTrial {
            has_short_addend: true,
            ..trial
        };
        assert!(in_a_copy.run().0.panic.is_some());
    }
}
