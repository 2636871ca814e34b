//! Resident matrices on the GPU.

use super::error::{ResidentError, Result};
use super::value::{
    Destination, Factors, Members, Stored, Turn, Value, collect, operands_as_stored, turned_shape,
};
use crate::backend::device::{
    ArrayLayout, DeviceArray, DeviceError, DeviceTile, GpuTurn, Residence, TileProduct, TileSpacing,
};
use crate::dispatch::site::Site;
use crate::dispatch::{device, watch};
use crate::element::Kind;
use crate::host::budget;
use crate::host::process::has_spare_heap;
use crate::host::report::warn;
use crate::host::settings::{Profile, Settings};
use crate::update::Series;
use crate::view::{Matrix, Product};
use num_complex::Complex64;

/// No transfer, but of a few zeros.
const NO_TRAFFIC: (usize, usize) = (0, 1);

/// A copy of a series that has the layout's shape and members. `None` if there is no GPU for it.
pub fn store(source: &Series, layout: ArrayLayout, settings: &Settings) -> Result<Option<Stored>> {
    let Some(mut gpu) = open(layout.kind, settings) else {
        return Ok(None);
    };
    let upload = |device: &mut Residence| device.upload(source, layout.members, layout.kind);
    match gpu.with_residence(traffic(layout, settings), None, upload) {
        Ok(array) => Ok(Some(Stored::Gpu(array))),
        Err(DeviceError::Full { .. }) => Err(ResidentError::DeviceFull),
        Err(cause) if gpu.give_up_if_unused(&cause) => Ok(None),
        Err(cause) => Err(cause.into()),
    }
}

fn open(kind: Kind, settings: &Settings) -> Option<GpuTurn<'_>> {
    let find = device::finder(settings)?;
    let mut gpu = GpuTurn::take_for_residents(settings).ok()?;
    let is_open =
        !gpu.has_failed() && (gpu.is_open() || (has_spare_heap() && gpu.open(find).is_ok()));
    (is_open && gpu.multiplies(kind)).then_some(gpu)
}

fn turn_on_gpu(settings: &Settings) -> Result<GpuTurn<'_>> {
    GpuTurn::take_for_residents(settings).map_err(ResidentError::Unavailable)
}

/// The bytes to move, and the threads that may copy them.
fn traffic(layout: ArrayLayout, settings: &Settings) -> (usize, usize) {
    /// Asking for the budget takes a system call, and less than this has no use for a second thread.
    const SHARED_FROM: usize = 512 << 10;
    match layout.bytes().unwrap_or(usize::MAX) {
        bytes @ ..SHARED_FROM => (bytes, 1),
        bytes => (bytes, budget::threads(settings.threads)),
    }
}

fn array(value: &Value) -> &DeviceArray {
    match &*value.stored {
        Stored::Gpu(array) => array,
        Stored::Host(..) => unreachable!("the matrix is on the GPU"),
    }
}

/// `target` has the stored shape.
pub fn fetch(value: &Value, target: &Series, settings: &Settings) -> Result<()> {
    let (mut gpu, runs) = (turn_on_gpu(settings)?, value.runs()?);
    let layout = ArrayLayout {
        members: value.members(),
        ..value.layout()
    };
    let download =
        |device: &mut Residence| device.download(array(value), &runs, value.turn[1], target);
    Ok(gpu.with_residence(traffic(layout, settings), None, download)?)
}

pub fn wait(settings: &Settings) -> Result<()> {
    let mut gpu = turn_on_gpu(settings)?;
    Ok(gpu.with_residence(NO_TRAFFIC, None, |device| device.wait())?)
}

/// Queues `c ← α·a·b + β·c`, and gives `c` unless it is in place. `None` if the GPU has turned out
/// to have no kernel for it. The matrices can then still be fetched.
pub fn multiply(
    destination: Destination,
    factors: Factors,
    operands @ [a, _]: [&Value; 2],
    site: Site,
    settings: &Settings,
) -> Option<Result<Option<Value>>> {
    let mut gpu = match turn_on_gpu(settings) {
        Ok(gpu) => gpu.multiplies(a.kind()).then_some(gpu)?,
        Err(error) => return Some(Err(error)),
    };
    match multiply_on(&mut gpu, destination, factors, operands, site, settings) {
        Err(ResidentError::Unavailable(cause)) if !gpu.multiplies(a.kind()) => {
            warn!("cannot use the GPU: {cause}; computing on the CPU from now on");
            None
        }
        answer => Some(answer),
    }
}

fn multiply_on(
    gpu: &mut GpuTurn,
    destination: Destination,
    factors: Factors,
    operands @ [a, b]: [&Value; 2],
    site: Site,
    settings: &Settings,
) -> Result<Option<Value>> {
    let members = match destination {
        Destination::New(count) => count.unwrap_or(1),
        Destination::CopyOf(c) | Destination::InPlace(c) => c.members(),
    };
    let route = device::route_of(gpu);
    let mut run = || {
        // The profile is to show the product's time, and not that of its launch.
        let waits = settings.profile != Profile::Off;
        let work = |device: &mut Residence| {
            let queued = queue(device, destination, factors, operands);
            if waits {
                // A failure stays, for the next call that waits.
                let _ = device.wait();
            }
            Ok(queued)
        };
        gpu.with_residence(NO_TRAFFIC, Some((a.kind(), members > 1)), work)?
    };
    if !watch::is_on(settings) {
        return run();
    }
    // SAFETY: the profile reads no element.
    let outline = |[rows, cols]: [usize; 2]| unsafe {
        Matrix::dense(std::ptr::null_mut(), a.kind(), rows, cols)
    };
    let [c, a, b] = [[a.shape()[0], b.shape()[1]], a.shape(), b.shape()].map(outline);
    let mut answer = Ok(None);
    watch::batch(&site, &Product { c, a, b }, members, settings, || {
        answer = run();
        route.because(match answer {
            Ok(_) => "the matrices are on the GPU",
            Err(_) => "the matrices are on the GPU, but the call gave an error",
        })
    });
    answer
}

/// Only its very last call writes to a result that is in place, so a failure loses nothing.
fn queue(
    device: &mut Residence,
    destination: Destination,
    mut factors: Factors,
    [a, b]: [&Value; 2],
) -> Result<Option<Value>> {
    let ([m, k], [_, n]) = (a.shape(), b.shape());
    // No device is asked for an empty sum or a factor of zero, whose terms it might skip.
    let (mut a, mut b) = (a.clone(), b.clone());
    if k == 0 {
        (a, b) = (zeros(device, &a, [m, 1])?, zeros(device, &b, [1, n])?);
    }
    if factors.alpha == Complex64::ZERO {
        a.stored = Stored::Gpu(device.times_zero(array(&a))?).into();
        factors.alpha = Complex64::ONE;
    }
    let operands = [&a, &b];
    let made = match destination {
        Destination::New(count) => {
            let turn = best_turn(operands);
            let layout = ArrayLayout {
                kind: a.kind(),
                shape: turned_shape([m, n], turn),
                members: count.unwrap_or(1),
            };
            Value::new(Stored::Gpu(device.allocate(layout)?), turn, count.is_some())
        }
        Destination::CopyOf(c) | Destination::InPlace(c)
            if factors.beta == Some(Complex64::ZERO) =>
        {
            factors.beta = Some(Complex64::ONE);
            let whole = c.list().map(|_| duplicate(device, c)).transpose()?;
            c.moved_to(Stored::Gpu(
                device.times_zero(array(whole.as_ref().unwrap_or(c)))?,
            ))
        }
        Destination::CopyOf(c) => duplicate(device, c)?,
        Destination::InPlace(c) => return gemm(device, c, factors, operands).map(|()| None),
    };
    gemm(device, &made, factors, operands).map(|()| Some(made))
}

fn duplicate(device: &mut Residence, value: &Value) -> Result<Value> {
    Ok(value.moved_to(Stored::Gpu(device.duplicate(array(value), &value.runs()?)?)))
}

/// One matrix, of the kind of `like`.
fn zeros(device: &mut Residence, like: &Value, [rows, cols]: [usize; 2]) -> Result<Value> {
    // SAFETY: only its shape and kind are used.
    let outline = unsafe { Matrix::dense(std::ptr::null_mut(), like.kind(), rows, cols) };
    let array = device.upload(&Matrix::zeros_like(&outline).into(), 1, like.kind())?;
    Ok(Value::new(Stored::Gpu(array), [false; 2], false))
}

/// How to store a new product. One of the four ways always spares the device a conjugate without a
/// transpose, which no BLAS has. A single row is better stored as a column, which needs no padding.
fn best_turn(operands @ [a, b]: [&Value; 2]) -> Turn {
    let first = a.shape()[0] == 1 && b.shape()[1] > 1;
    let turns = [
        [first, false],
        [first, true],
        [!first, false],
        [!first, true],
    ];
    let is_plain = |[transposes, conjugates]: &Turn| {
        let has_blas_form = |x: &Value| (x.turn[0] ^ transposes) || !(x.turn[1] ^ conjugates);
        operands.into_iter().all(has_blas_form)
    };
    turns.into_iter().find(is_plain).unwrap_or(turns[0])
}

fn gemm(device: &mut Residence, c: &Value, factors: Factors, operands: [&Value; 2]) -> Result<()> {
    if c.is_empty() {
        return Ok(());
    }
    let [a, b] = operands_as_stored(operands, c.turn);
    let offsets = |operand: &Value| {
        let stride = operand.layout().stride();
        let offsets = |list: &[usize]| collect(list.iter().map(|index| index * stride));
        operand.list().map(offsets).transpose()
    };
    let (a_offsets, b_offsets) = (offsets(&a)?, offsets(&b)?);
    let Factors { alpha, beta } = factors.turned(c.turn);
    let product = TileProduct {
        kind: c.kind(),
        shape: [a.shape()[0], a.shape()[1], b.shape()[1]],
        count: c.members(),
        c: array(c).tile(),
        a: tile(&a, a_offsets.as_deref()),
        b: tile(&b, b_offsets.as_deref()),
        alpha,
        beta: beta.unwrap_or_default(),
    };
    // SAFETY: the three conform, each member is stored, and `c` shares its elements with neither.
    Ok(unsafe { device.multiply(&product) }?)
}

fn tile<'a>(operand: &Value, offsets: Option<&'a [usize]>) -> DeviceTile<'a> {
    let stored = array(operand).tile();
    let (first, spacing) = match (offsets, &operand.members) {
        (Some(offsets), _) => {
            as_evenly_spaced(offsets).unwrap_or((0, TileSpacing::Offsets(offsets)))
        }
        (None, Members::Single) => (0, TileSpacing::Stride(0)),
        (None, _) => (0, stored.spacing),
    };
    DeviceTile {
        place: stored.place.block.at(first * operand.kind().size()),
        transposed: operand.turn[0],
        conjugated: operand.turn[1],
        spacing,
        ..stored
    }
}

/// The first offset and a stride, which spare the device a list.
fn as_evenly_spaced(offsets: &[usize]) -> Option<(usize, TileSpacing<'static>)> {
    let first = *offsets.first()?;
    let stride = offsets.get(1).unwrap_or(&first).checked_sub(first)?;
    let is_even = offsets.windows(2).all(|pair| pair[0] + stride == pair[1]);
    is_even.then_some((first, TileSpacing::Stride(stride)))
}
