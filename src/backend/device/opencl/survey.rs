//! The devices of every platform, and what each can do. Nothing here creates a context.

use super::api::{Api, Handle, list, number, text};
use crate::backend::device::cost::Speed;
use crate::backend::device::interface::{DeviceError, DeviceResult};
use crate::backend::loader::printable;
use crate::element::Kind;
use opencl_sys as cl;
use std::{fmt, ptr};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceType {
    #[default]
    Cpu,
    Gpu,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Vendor {
    /// With its compute capability.
    Nvidia(u32, u32),
    Amd,
    Intel,
    #[default]
    Other,
}

/// One device, as it describes itself. Sizes are in bytes.
#[derive(Clone, Debug, Default)]
pub struct DeviceFacts {
    pub platform: Handle,
    pub device: Handle,
    pub name: String,
    pub platform_name: String,
    pub driver_version: String,
    /// All that names the device and its compiler.
    pub identity: String,
    pub device_type: DeviceType,
    pub vendor: Vendor,
    /// What it lacks of a little-endian OpenCL 1.2 with a compiler.
    pub defect: Option<&'static str>,
    /// Whether each precision has denormals, infinities, NaNs and rounding to nearest.
    pub has_single: bool,
    pub has_double: bool,
    pub shares_host_memory: bool,
    pub memory: usize,
    pub largest_buffer: usize,
    pub local_memory: usize,
    pub largest_group: usize,
    pub compute_units: usize,
    pub megahertz: u32,
}

/// In the loader's order, which gives a device its index.
pub fn all_devices(api: &Api) -> DeviceResult<Vec<DeviceResult<DeviceFacts>>> {
    // SAFETY: the call fills at most the room that it is given.
    let platforms = handles(|room, ids, count| unsafe { api.clGetPlatformIDs(room, ids, count) })
        .map_err(|cause| DeviceError::Other(format!("no OpenCL platform ({cause})")))?;
    let mut found = Vec::new();
    for platform in platforms {
        // SAFETY: likewise.
        let devices = handles(|room, ids, count| unsafe {
            api.clGetDeviceIDs(platform, cl::CL_DEVICE_TYPE_ALL, room, ids, count)
        });
        // A driver without its hardware is common, and must not hide the others.
        let devices = devices.unwrap_or_default().into_iter();
        found.extend(devices.map(|device| DeviceFacts::of(api, platform, device)));
    }
    Ok(found)
}

fn handles(
    query: impl Fn(u32, *mut Handle, *mut u32) -> DeviceResult<()>,
) -> DeviceResult<Vec<Handle>> {
    let mut count = 0;
    query(0, ptr::null_mut(), &mut count)?;
    let mut handles = vec![0; count as usize];
    if count > 0 {
        query(count, handles.as_mut_ptr(), ptr::null_mut())?;
    }
    Ok(handles)
}

impl DeviceFacts {
    fn of(api: &Api, platform: Handle, device: Handle) -> DeviceResult<Self> {
        // SAFETY: these calls fill at most the room that they are given.
        let (query, of_platform) = unsafe {
            (
                |what| move |room, to, size| api.clGetDeviceInfo(device, what, room, to, size),
                |what| move |room, to, size| api.clGetPlatformInfo(platform, what, room, to, size),
            )
        };
        let (word, wide) = (
            |what| number::<u32>(query(what)),
            |what| number::<u64>(query(what)),
        );
        let is_ieee = |what| {
            let needed = cl::CL_FP_DENORM | cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST;
            wide(what).is_ok_and(|has| has & needed == needed)
        };
        let texts = [
            text(query(cl::CL_DEVICE_NAME))?,
            text(of_platform(cl::CL_PLATFORM_NAME))?,
            text(query(cl::CL_DRIVER_VERSION))?,
            text(query(cl::CL_DEVICE_VERSION))?,
            text(query(cl::CL_DEVICE_VENDOR))?,
            text(of_platform(cl::CL_PLATFORM_VERSION))?,
        ];
        let is_old = |version| texts[3].starts_with(version);
        let defects = [
            (word(cl::CL_DEVICE_AVAILABLE)? == 0, "it is not available"),
            (
                word(cl::CL_DEVICE_COMPILER_AVAILABLE)? == 0,
                "it has no compiler",
            ),
            (
                is_old("OpenCL 1.0") || is_old("OpenCL 1.1"),
                "it predates OpenCL 1.2",
            ),
            (word(cl::CL_DEVICE_ENDIAN_LITTLE)? == 0, "it is big-endian"),
        ];
        let along_first_axis = list::<usize>(query(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES))?;
        let largest_group = number::<usize>(query(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE))?;
        Ok(Self {
            platform,
            device,
            name: printable(&texts[0]),
            platform_name: printable(&texts[1]),
            driver_version: printable(&texts[2]),
            identity: texts.join("\n"),
            device_type: match wide(cl::CL_DEVICE_TYPE)? {
                // Simulators claim every type.
                types if types & cl::CL_DEVICE_TYPE_CPU != 0 => DeviceType::Cpu,
                types if types & cl::CL_DEVICE_TYPE_GPU != 0 => DeviceType::Gpu,
                _ => DeviceType::Other,
            },
            // These are the vendors' numbers on the PCI bus.
            vendor: match word(cl::CL_DEVICE_VENDOR_ID)? {
                0x10de => Vendor::Nvidia(
                    word(cl::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV).unwrap_or(0),
                    word(cl::CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV).unwrap_or(0),
                ),
                0x1002 => Vendor::Amd,
                0x8086 => Vendor::Intel,
                _ => Vendor::Other,
            },
            defect: defects.iter().find(|(has, _)| *has).map(|&(_, why)| why),
            has_single: is_ieee(cl::CL_DEVICE_SINGLE_FP_CONFIG),
            has_double: is_ieee(cl::CL_DEVICE_DOUBLE_FP_CONFIG),
            shares_host_memory: word(cl::CL_DEVICE_HOST_UNIFIED_MEMORY).is_ok_and(|is| is != 0),
            memory: wide(cl::CL_DEVICE_GLOBAL_MEM_SIZE)? as usize,
            largest_buffer: wide(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)? as usize,
            local_memory: wide(cl::CL_DEVICE_LOCAL_MEM_SIZE)? as usize,
            largest_group: largest_group.min(*along_first_axis.first().unwrap_or(&0)),
            compute_units: word(cl::CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1) as usize,
            megahertz: word(cl::CL_DEVICE_MAX_CLOCK_FREQUENCY)?,
        })
    }

    pub fn multiplies(&self, kind: Kind) -> bool {
        match kind {
            Kind::Real8 | Kind::Complex8 => self.has_double,
            Kind::Real2 | Kind::Real3 | Kind::Real4 | Kind::Complex4 => self.has_single,
            _ => false,
        }
    }

    /// OpenCL tells neither the lanes of a compute unit nor the speed of double precision. So these
    /// come from the vendors' data sheets, and a device that is not known to be fast counts as slow.
    pub fn speed(&self) -> Speed {
        let is_one_of = |names: &[&str]| names.iter().any(|name| self.name.contains(name));
        let (lanes, double_ratio) = match self.vendor {
            Vendor::Nvidia(major, minor) => (
                if (major, minor) > (8, 0) { 128 } else { 64 },
                if minor == 0 && (6..=10).contains(&major) {
                    2
                } else {
                    64
                },
            ),
            Vendor::Amd if is_one_of(&["gfx90a", "gfx94", "gfx95"]) => (64, 1),
            Vendor::Amd if is_one_of(&["gfx906", "gfx908", "Instinct"]) => (64, 2),
            Vendor::Amd => (64, 32),
            Vendor::Intel if is_one_of(&["GPU Max"]) => (16, 1),
            Vendor::Intel | Vendor::Other => (8, 32),
        };
        let peak = 2 * lanes * self.compute_units as u64 * u64::from(self.megahertz) / 1000;
        Speed::of_device(peak, double_ratio)
    }
}

impl fmt::Display for DeviceFacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, platform, driver) = (&self.name, &self.platform_name, &self.driver_version);
        let mebibytes = self.memory >> 20;
        write!(f, "{name}, {mebibytes} MiB, {platform} {driver}")
    }
}
