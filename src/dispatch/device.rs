//! Whether a product goes to the GPU. No clock is read, so every run takes the same routes.

use super::route::Route;
use crate::backend::Outcome;
use crate::backend::device::{
    self, DeviceError, DeviceResult, FindDevice, GpuTurn, START_UP, cuda, opencl,
};
use crate::element::Kind;
use crate::host::process::on_main_thread;
use crate::host::settings::{Backend, Settings};
use crate::update::Update;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const CPU_IS_FASTER: &str = "the CPU is faster, by the estimate";

/// Nanoseconds that the GPU would have saved so far, had it been open.
static FORGONE: AtomicU64 = AtomicU64::new(0);

/// The device that the settings name. Else a card that cuBLAS serves, or else an OpenCL GPU.
const FIND: FindDevice = |settings| match settings.backend {
    Backend::Cublas => cuda::find(settings),
    Backend::OpenCl => opencl::find(settings),
    _ => cuda_or_else(cuda::find(settings), || opencl::find(settings)),
};

/// If both fail, the error has both causes.
fn cuda_or_else<T>(
    by_cuda: DeviceResult<T>,
    by_opencl: impl FnOnce() -> DeviceResult<T>,
) -> DeviceResult<T> {
    by_cuda.or_else(|first| {
        by_opencl().map_err(|second| DeviceError::Other(format!("{first}, and {second}")))
    })
}

/// Offers the GPU an update that is not empty and has a BLAS type. If all of it is done, gives the route.
pub fn offer(update: &Update, settings: &Settings, threads: usize) -> Result<Route, Outcome> {
    let saving = |gpu: &GpuTurn| gpu.saving(&update.product, threads);
    let mut gpu = gpu_for(update.product.c.kind, saving, settings).map_err(Outcome::Declined)?;
    // A failure after the last column may close the device.
    let route = route_of(&gpu);
    match gpu.multiply(update, threads) {
        Outcome::Done => Ok(route),
        other => Err(other),
    }
}

/// The open GPU, or the reason why this product stays on the CPU.
pub fn gpu_for<'a>(
    kind: Kind,
    saving: impl Fn(&GpuTurn) -> Option<u128>,
    settings: &'a Settings,
) -> Result<GpuTurn<'a>, &'static str> {
    let is_forced = settings.backend.is_device();
    // Were other threads to count towards the start-up, their timing would decide the routes.
    if !is_forced && !on_main_thread() {
        return Err("only the main thread's products move to the GPU");
    }
    let mut gpu = GpuTurn::take(settings)?;
    if !gpu.is_open() {
        if !is_forced {
            let saving = saving(&gpu).ok_or(CPU_IS_FASTER)?;
            count_towards_start_up(&mut gpu, saving)?;
        }
        gpu.open(FIND)?;
    }
    if !gpu.multiplies(kind) {
        return Err("the GPU has no product of this type");
    }
    // The estimate now has the real device's speed and memory.
    if !is_forced && saving(&gpu).is_none() {
        return Err(CPU_IS_FASTER);
    }
    Ok(gpu)
}

/// Succeeds once the GPU would have saved its start-up time. Waiting for that costs at worst twice
/// what perfect foresight would.
fn count_towards_start_up(gpu: &mut GpuTurn, saving: u128) -> Result<(), &'static str> {
    let saving = saving.clamp(1, START_UP) as u64;
    let before = FORGONE.fetch_add(saving, Relaxed);
    if before == 0 {
        // This is quick, and tells a user with no driver at once.
        gpu.require(|| cuda_or_else(cuda::check_driver(), opencl::check_loader))?;
    }
    if u128::from(before + saving) < START_UP {
        return Err("the GPU would not yet have repaid its start-up");
    }
    Ok(())
}

/// How to find the GPU for a program that asks for one by a call, unless the settings forbid it.
pub fn finder(settings: &Settings) -> Option<FindDevice> {
    match settings.backend {
        Backend::Auto if settings.gpu_forbidden => None,
        Backend::Auto | Backend::Cublas | Backend::OpenCl => Some(FIND),
        _ => None,
    }
}

/// The route of products on the open GPU.
pub fn route_of(gpu: &GpuTurn) -> Route {
    match gpu.library() == Some(opencl::LIBRARY) {
        true => Route::OpenCl,
        false => Route::Cublas,
    }
}

/// The GPU's line in `fmatmul info`, and one for each OpenCL device that the settings could allow.
pub fn describe(settings: &Settings) -> Vec<String> {
    let is_on = settings.gpu || settings.backend.is_device();
    let gpu = match is_on {
        true => device::probe(FIND, settings).unwrap_or_else(|cause| format!("none: {cause}")),
        false => "off; FMATMUL_GPU=1 turns it on".into(),
    };
    let mut lines = vec![format!("GPU: {gpu}")];
    let rival = match settings.backend {
        Backend::OpenCl => None,
        Backend::Auto if settings.gpu => cuda::find(settings).ok().map(|_| "cuBLAS is preferred"),
        Backend::Auto if !settings.gpu_forbidden => Some("FMATMUL_GPU is not set"),
        _ => return lines,
    };
    lines.extend(opencl::describe(settings, rival));
    lines
}
