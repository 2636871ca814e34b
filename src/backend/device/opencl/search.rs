//! Timing tile shapes on the chosen device, for `fmatmul tiles`. No product ever comes here.

use super::api::Api;
use super::chosen;
use super::program::Builder;
use super::session::Session;
use super::survey::DeviceFacts;
use super::tiles::{KINDS, TileSet, TileShape, sum_bytes};
use crate::backend::device::interface::{
    BusDirection, DeviceBlock, DeviceError, DevicePlace, DeviceResult, DeviceTile, DeviceWorkspace,
    TileProduct, TileSpacing, Transfer, WorkspaceNeeds,
};
use crate::element::Kind;
use crate::host::settings::{Backend, Settings};
use half::{bf16, f16};
use num_complex::Complex64;
use std::slice;
use std::time::{Duration, Instant};

/// Tries `shapes`, or some dozens, for `types`, or the four BLAS types. It prints the speed of each,
/// and last the setting that applies the best.
pub fn find_tiles(
    types: &[String],
    shapes: &[String],
    print: &mut dyn FnMut(&str),
) -> Result<(), String> {
    let known = |name: &String| {
        let found = KINDS.iter().find(|(known, _)| known == name).copied();
        let names = KINDS.map(|(name, _)| name).join(", ");
        found.ok_or(format!("{name:?} is none of {names}"))
    };
    let parsed = |text: &String| {
        TileShape::parse(text).ok_or(format!("{text:?} does not look like 64x64x8/4x4"))
    };
    let mut kinds: Vec<_> = types.iter().map(known).collect::<Result<_, _>>()?;
    let shapes: Vec<_> = shapes.iter().map(parsed).collect::<Result<_, _>>()?;
    if kinds.is_empty() {
        kinds.extend(KINDS.iter().filter(|(_, kind)| kind.is_blas_type()));
    }
    let settings = Settings {
        backend: Backend::OpenCl,
        ..*Settings::of_process()
    };
    let facts = chosen(&settings).map_err(|cause| cause.to_string())?;
    print(&facts.to_string());
    let mut entries = Vec::new();
    for (name, kind) in kinds {
        if !facts.multiplies(kind) {
            print(&format!("{name}: the device cannot multiply it"));
            continue;
        }
        let best = best_shapes(&facts, (name, kind), &shapes, print);
        let best = best.map_err(|cause| cause.to_string())?;
        entries.extend(best.iter().map(|shape| format!("{name}:{shape}")));
    }
    if entries.is_empty() {
        return Err("no shape ran".into());
    }
    print(&format!("FMATMUL_OPENCL_TILES={}", entries.join(",")));
    Ok(())
}

/// The fastest for each workload, without repeats.
fn best_shapes(
    facts: &DeviceFacts,
    (name, kind): (&str, Kind),
    asked: &[TileShape],
    print: &mut dyn FnMut(&str),
) -> DeviceResult<Vec<TileShape>> {
    let workloads = Workload::all(facts, kind);
    let mut bench = Bench::new(facts, kind, workloads[0].elements())?;
    let titles = workloads.map(|Workload { side, count }| format!("{count} x {side}^3"));
    let row = |label: &str, [x, y, z]: [String; 3]| format!("{label:<20}{x:>15}{y:>15}{z:>15}");
    print(&row(&format!("{name}, GFLOP/s"), titles));
    let shapes = match asked {
        [] => candidates(facts, kind),
        _ => asked.to_vec(),
    };
    let mut best = [(0.0, None); 3];
    for shape in shapes {
        let label = format!("  {shape}");
        let checked = shape.check(kind, facts);
        let checked = checked.map_err(|why| DeviceError::Other(why.into()));
        match checked.and_then(|()| bench.speeds(facts, shape, workloads)) {
            Ok(speeds) => {
                print(&row(&label, speeds.map(|speed| format!("{speed:.1}"))));
                for (best, speed) in best.iter_mut().zip(speeds) {
                    if speed > best.0 {
                        *best = (speed, Some(shape));
                    }
                }
            }
            Err(cause) => print(&format!("{label:<20} {cause}")),
        }
    }
    let mut winners = Vec::new();
    for shape in best.into_iter().filter_map(|(_, shape)| shape) {
        if !winners.contains(&shape) {
            winners.push(shape);
        }
    }
    Ok(winners)
}

/// Nearly square shapes whose sums fit a GPU's registers. Only tiny ones may have under 64 items.
fn candidates(facts: &DeviceFacts, kind: Kind) -> Vec<TileShape> {
    const MOST_ITEM_BYTES: usize = 512;
    let groups = [
        [256, 128],
        [128, 128],
        [128, 64],
        [64, 64],
        [64, 32],
        [32, 32],
        [16, 16],
    ];
    let mut shapes = Vec::new();
    for group in groups {
        for item in [[16, 8], [8, 8], [8, 4], [4, 4], [4, 2], [2, 2]] {
            shapes.extend([8, 16].map(|depth| TileShape { group, depth, item }));
        }
    }
    shapes.retain(|shape| {
        let fewest = if shape.group[0] > 16 { 64 } else { 16 };
        shape.check(kind, facts).is_ok()
            && (fewest..=256).contains(&shape.items())
            && shape.item[0] * shape.item[1] * sum_bytes(kind) <= MOST_ITEM_BYTES
    });
    shapes
}

/// A batch of square products.
#[derive(Clone, Copy)]
struct Workload {
    side: usize,
    count: usize,
}

impl Workload {
    /// One that fills the device with large tiles several times, one that cannot fill it with them,
    /// and a batch of tiny products.
    fn all(facts: &DeviceFacts, kind: Kind) -> [Self; 3] {
        const TINY: usize = 16;
        let filling = ((8 * facts.compute_units).isqrt() * 128).next_power_of_two();
        let room = (facts.memory / 4).min(facts.largest_buffer) / (3 * kind.size());
        let side = filling.min(1 << room.isqrt().ilog2());
        let tiny_count = (side / TINY).pow(2);
        [(side, 1), (side / 4, 1), (TINY, tiny_count)].map(|(side, count)| Self { side, count })
    }

    fn elements(self) -> usize {
        self.side * self.side * self.count
    }
}

/// `c`, `a` and `b`, one after another, both on the device and in pinned memory.
struct Bench {
    session: Session,
    kind: Kind,
    matrix_bytes: usize,
}

/// The operands' parts are pseudo-random whole numbers from -8 to 7, so that every sum is exact.
fn operand_part(index: usize) -> f64 {
    ((index as u64).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) as i64 >> 60) as f64
}

/// Writes one part of an element, rounded as the kernel rounds it.
fn encode(value: f64, kind: Kind, to: &mut [u8]) {
    match kind.part() {
        Kind::Real2 => to.copy_from_slice(&f16::from_f64(value).to_ne_bytes()),
        Kind::Real3 => to.copy_from_slice(&bf16::from_f64(value).to_ne_bytes()),
        Kind::Real4 => to.copy_from_slice(&(value as f32).to_ne_bytes()),
        _ => to.copy_from_slice(&value.to_ne_bytes()),
    }
}

impl Bench {
    fn new(facts: &DeviceFacts, kind: Kind, elements: usize) -> DeviceResult<Self> {
        // What is only tried should not crowd the cache.
        let builder = Builder {
            cache: None,
            is_verbose: false,
        };
        let mut bench = Self {
            session: Session::start(Api::open()?, facts, builder, TileSet::new(facts, &[]))?,
            kind,
            matrix_bytes: elements * kind.size(),
        };
        bench.session.meet(&WorkspaceNeeds {
            device_bytes: 3 * bench.matrix_bytes,
            pinned_bytes: 3 * bench.matrix_bytes,
            events: 0,
        })?;
        for (index, part) in bench.host().chunks_mut(kind.part().size()).enumerate() {
            encode(operand_part(index), kind, part);
        }
        bench.transfer(BusDirection::Upload, 0, 3 * bench.matrix_bytes)?;
        Ok(bench)
    }

    fn host(&mut self) -> &mut [u8] {
        // SAFETY: the pinned memory has this size, and every transfer has been waited for.
        unsafe { slice::from_raw_parts_mut(self.session.pinned(), 3 * self.matrix_bytes) }
    }

    fn transfer(&mut self, direction: BusDirection, at: usize, bytes: usize) -> DeviceResult<()> {
        let transfer = Transfer {
            direction,
            pinned_offset: at,
            device: place(at),
            bytes,
        };
        assert!(at + bytes <= 3 * self.matrix_bytes);
        // SAFETY: the range lies in both blocks, and we wait for the copy.
        let queued = unsafe { self.session.transfer(&transfer) };
        queued.and(self.session.finish())
    }

    fn speeds(
        &mut self,
        facts: &DeviceFacts,
        shape: TileShape,
        workloads: [Workload; 3],
    ) -> DeviceResult<[f64; 3]> {
        self.session.tiles = TileSet::new(facts, &[(self.kind, shape)]);
        let [large, medium, tiny] = workloads.map(|workload| self.speed(workload));
        Ok([large?, medium?, tiny?])
    }

    /// In GFLOP/s: the best of three turns that are long enough to hide a launch.
    fn speed(&mut self, workload: Workload) -> DeviceResult<f64> {
        const TURN: Duration = Duration::from_millis(5);
        self.time(workload, 1)?;
        self.verify(workload)?;
        let once = self.time(workload, 1)?;
        let repeats = TURN.div_duration_f64(once).clamp(1.0, 1000.0) as u32;
        let mut least = once;
        for _ in 0..3 {
            least = least.min(self.time(workload, repeats)? / repeats);
        }
        let per_term = if self.kind.is_complex() { 8 } else { 2 };
        Ok((per_term * workload.elements() * workload.side) as f64 / least.as_nanos() as f64)
    }

    fn time(&mut self, workload: Workload, repeats: u32) -> DeviceResult<Duration> {
        let Workload { side, count } = workload;
        assert!(workload.elements() * self.kind.size() <= self.matrix_bytes);
        let [c, a, b] = [0, 1, 2].map(|which| DeviceTile {
            place: place(which * self.matrix_bytes),
            leading: side,
            transposed: false,
            conjugated: false,
            spacing: TileSpacing::Stride(side * side),
        });
        let product = TileProduct {
            kind: self.kind,
            shape: [side; 3],
            count,
            c,
            a,
            b,
            alpha: Complex64::ONE,
            beta: Complex64::ZERO,
        };
        let start = Instant::now();
        for _ in 0..repeats {
            // SAFETY: each matrix has a third of the block to itself.
            unsafe { self.session.multiply(&product) }?;
        }
        self.session.finish().map(|()| start.elapsed())
    }

    /// A shape that a driver miscompiles must not win. This checks the very last column.
    fn verify(&mut self, workload: Workload) -> DeviceResult<()> {
        let (kind, side, end) = (self.kind, workload.side, workload.elements());
        let (parts, matrix) = (
            kind.size() / kind.part().size(),
            self.matrix_bytes / kind.size(),
        );
        let element = |index: usize| match parts {
            1 => Complex64::from(operand_part(index)),
            _ => Complex64::new(operand_part(2 * index), operand_part(2 * index + 1)),
        };
        let (a, b) = (matrix + end - side * side, 2 * matrix + end - side);
        let mut wanted = vec![0; side * kind.size()];
        for (row, to) in wanted.chunks_mut(kind.size()).enumerate() {
            let term = |at: usize| element(a + row + at * side) * element(b + at);
            let sum: Complex64 = (0..side).map(term).sum();
            for (part, to) in [sum.re, sum.im]
                .iter()
                .zip(to.chunks_mut(kind.part().size()))
            {
                encode(*part, kind, to);
            }
        }
        let start = (end - side) * kind.size();
        self.transfer(BusDirection::Download, start, wanted.len())?;
        match self.host()[start..].starts_with(&wanted) {
            true => Ok(()),
            false => Err(DeviceError::Other("its sums are wrong".into())),
        }
    }
}

fn place(offset: usize) -> DevicePlace {
    DevicePlace {
        block: DeviceBlock::Workspace,
        offset,
    }
}
