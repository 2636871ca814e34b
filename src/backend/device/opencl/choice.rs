//! Which device serves, and why the others do not: a pure function of what they can do.

use super::survey::{DeviceFacts, DeviceType};
use super::tiles;
use crate::backend::device::interface::DeviceResult;

/// With less, tiles are too small to repay the bus. OpenCL's full profile promises 32 MiB or more.
const LEAST_BUFFER: usize = 32 << 20;

/// What the settings allow.
#[derive(Clone, Copy, Debug)]
pub struct Wishes<'a> {
    pub only_gpus: bool,
    /// An index, or a part of the name of a device or of its platform, in any case.
    pub named: Option<&'a str>,
}

/// A device is chosen, or there is a reason why not.
pub type Verdict = Result<(), String>;

/// What makes one device better than another, weightiest first, and what is said of the worse.
fn merits(device: &DeviceFacts) -> [(usize, &'static str); 7] {
    [
        ((device.device_type == DeviceType::Gpu).into(), "is a GPU"),
        (device.has_double.into(), "has double precision"),
        (device.has_single.into(), "keeps single-precision denormals"),
        ((!device.shares_host_memory).into(), "has memory of its own"),
        // Cards of one model differ by what their drivers have reserved.
        (device.memory >> 28, "has more memory"),
        (device.largest_buffer >> 26, "allows larger buffers"),
        (device.largest_group, "allows larger work-groups"),
    ]
}

fn obstacle(index: usize, device: &DeviceFacts, wishes: Wishes) -> Option<&'static str> {
    let is_named = |wanted: &str| match wanted.parse::<usize>() {
        Ok(number) => number == index,
        Err(_) => [&device.name, &device.platform_name]
            .iter()
            .any(|name| (name.to_ascii_lowercase()).contains(&wanted.to_ascii_lowercase())),
    };
    Some(if !wishes.named.is_none_or(is_named) {
        "FMATMUL_OPENCL_DEVICE does not name it"
    } else if let Some(defect) = device.defect {
        defect
    } else if !device.has_single && !device.has_double {
        "it has neither double precision nor single-precision denormals"
    } else if device.largest_buffer < LEAST_BUFFER {
        "its largest buffer is too small"
    } else if !tiles::can_run_on(device) {
        "its work-groups or its local memory are too small"
    } else if wishes.only_gpus && device.device_type != DeviceType::Gpu {
        "it is not a GPU, so it needs FMATMUL_BACKEND=opencl"
    } else {
        return None;
    })
}

/// One verdict for each device. At most one is chosen.
pub fn judge(devices: &[DeviceResult<DeviceFacts>], wishes: Wishes) -> Vec<Verdict> {
    let admit = |index: usize| match &devices[index] {
        Ok(device) => obstacle(index, device, wishes).map_or(Ok(device), |why| Err(why.into())),
        Err(cause) => Err(cause.to_string()),
    };
    let admitted = (0..devices.len()).filter_map(|index| Some((index, admit(index).ok()?)));
    let best = admitted.rev().max_by_key(|(_, device)| merits(device));
    let verdict = |index| {
        let device = admit(index)?;
        let Some((winner, best)) = best.filter(|&(winner, _)| winner != index) else {
            return Ok(());
        };
        let mut pairs = merits(best).into_iter().zip(merits(device));
        let lead = pairs.find(|(ours, theirs)| ours != theirs);
        let why = lead.map_or("is as good, and comes first", |((_, why), _)| why);
        Err(format!("device {winner} {why}"))
    };
    (0..devices.len()).map(verdict).collect()
}
