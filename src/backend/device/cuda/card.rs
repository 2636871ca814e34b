//! Finding the card and a cuBLAS that suits it. Nothing here creates a context.

use super::api::{Cublas, CudaDriver, output};
use crate::backend::device::cost::Speed;
use crate::backend::device::interface::{DeviceError, DeviceResult};
use std::ffi::{CStr, c_int};
use std::fmt;

/// Values of `CUdevice_attribute`.
const CLOCK_KILOHERTZ: c_int = 13;
const MULTIPROCESSORS: c_int = 16;
const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;
const SINGLE_TO_DOUBLE_RATIO: c_int = 87;

pub struct Card {
    pub driver: &'static CudaDriver,
    pub cublas: &'static Cublas,
    pub device: c_int,
    pub memory: usize,
    pub speed: Speed,
    pub has_bfloat16: bool,
    name: String,
    driver_version: c_int,
    cublas_version: [c_int; 2],
}

impl Card {
    pub fn find() -> DeviceResult<Self> {
        let driver = open_driver()?;
        // SAFETY: these calls only write to the outputs that they are given, within their sizes.
        unsafe {
            driver.cuInit(0)?;
            let driver_version = output(|version| driver.cuDriverGetVersion(version))?;
            let device = output(|device| driver.cuDeviceGet(device, 0))?;
            let attribute = |which| {
                output(|value| driver.cuDeviceGetAttribute(value, which, device))
                    .map(|value| value.max(0) as u64)
            };
            let capability = (attribute(CAPABILITY_MAJOR)?, attribute(CAPABILITY_MINOR)?);
            let cublas = open_cublas(driver_version, capability)?;
            let property = |which| output(|value| cublas.cublasGetProperty(which, value));
            // Each lane of a multiprocessor does one single-precision multiply-add a cycle.
            let lanes = if capability > (8, 0) { 128 } else { 64 };
            let peak =
                2 * lanes * attribute(MULTIPROCESSORS)? * attribute(CLOCK_KILOHERTZ)? / 1_000_000;
            let mut name = [0u8; 128];
            driver.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int - 1, device)?;
            Ok(Self {
                driver,
                cublas,
                device,
                memory: output(|bytes| driver.cuDeviceTotalMem_v2(bytes, device))?,
                speed: Speed::of_device(peak, attribute(SINGLE_TO_DOUBLE_RATIO)?),
                has_bfloat16: capability >= (8, 0),
                name: CStr::from_bytes_until_nul(&name)
                    .unwrap_or(c"")
                    .to_string_lossy()
                    .into(),
                driver_version,
                cublas_version: [property(0)?, property(1)?],
            })
        }
    }
}

pub fn open_driver() -> DeviceResult<&'static CudaDriver> {
    CudaDriver::open("libcuda.so.1").map_err(|cause| {
        DeviceError::Other(format!("no NVIDIA driver for CUDA 12 or later ({cause})"))
    })
}

/// cuBLAS 13 needs a driver of its own generation, and has no code for cards before Turing.
fn open_cublas(driver_version: c_int, capability: (u64, u64)) -> DeviceResult<&'static Cublas> {
    if driver_version >= 13_000 && capability >= (7, 5) {
        Cublas::open("libcublas.so.13").or_else(|newer| {
            Cublas::open("libcublas.so.12").map_err(|older| format!("{newer}; {older}"))
        })
    } else {
        Cublas::open("libcublas.so.12").map_err(|cause| cause.to_string())
    }
    .map_err(|cause| DeviceError::Other(format!("no cuBLAS for this card and driver ({cause})")))
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            name,
            memory,
            driver_version: cuda,
            cublas_version: [major, minor],
            ..
        } = self;
        write!(f, "{name}, {} MiB, ", memory >> 20)?;
        write!(
            f,
            "driver for CUDA {}.{}, cuBLAS {major}.{minor}",
            cuda / 1000,
            cuda % 1000 / 10
        )
    }
}
