//! Any vendor's device, through OpenCL 1.2, which is opened at run time, and a kernel of our own.
//!
//! | file | job |
//! |---|---|
//! | [`api`], [`owned`] | the functions, and the objects that they make |
//! | [`guest`] | undoing what drivers do to the process |
//! | [`survey`], [`choice`] | what each device can do, and which one serves |
//! | `gemm.cl`, [`tiles`], [`launch`] | the kernel, its shapes, and one call of it |
//! | [`program`], [`cache`] | building the kernel, and keeping it on disk |
//! | [`session`], [`streams`] | the device layer's workspace |
//! | [`search`] | timing shapes, for `fmatmul tiles` |

mod api;
mod cache;
mod choice;
mod guest;
mod launch;
mod owned;
mod program;
pub mod search;
mod session;
mod streams;
mod survey;
mod tiles;

use super::cost::Speed;
use super::interface::{Device, DeviceError, DeviceResult, DeviceWorkspace, WorkspaceNeeds};
use crate::element::Kind;
use crate::host::report::warn;
use crate::host::settings::{Backend, Settings};
use api::Api;
use cache::ProgramCache;
use choice::{Verdict, Wishes};
use program::Builder;
use session::Session;
use std::fmt;
use survey::{DeviceFacts, DeviceType};
use tiles::TileSet;

/// [`Device::library`].
pub const LIBRARY: &str = "opencl";

/// Fails if there is no loader. Unlike [`find`], it is quick and starts nothing.
pub fn check_loader() -> DeviceResult<()> {
    Api::open().map(drop)
}

/// The best device that the settings allow.
pub fn find(settings: &Settings) -> DeviceResult<Box<dyn Device>> {
    Ok(Box::new(OpenClDevice {
        facts: chosen(settings)?,
        settings: *settings,
        session: None,
    }))
}

/// The `cl_device_id` that a product would use, and its description, for a benchmark's peer.
pub fn chosen_device(settings: &Settings) -> Result<(usize, String), String> {
    let facts = chosen(settings).map_err(|cause| cause.to_string())?;
    Ok((facts.device, facts.to_string()))
}

/// Each device, and why it is not the one that [`find`] gives.
fn judged(settings: &Settings) -> DeviceResult<Vec<(DeviceResult<DeviceFacts>, Verdict)>> {
    let devices = guest::leaving_no_trace(|| survey::all_devices(Api::open()?))?;
    if devices.is_empty() {
        return Err(DeviceError::Other("no OpenCL platform has a device".into()));
    }
    let named = settings.opencl.device.map(|name| name.to_string_lossy());
    let wishes = Wishes {
        only_gpus: settings.backend != Backend::OpenCl,
        named: named.as_deref().map(str::trim),
    };
    let verdicts = choice::judge(&devices, wishes);
    Ok(devices.into_iter().zip(verdicts).collect())
}

fn chosen(settings: &Settings) -> DeviceResult<DeviceFacts> {
    let mut reasons = Vec::new();
    for (index, (device, verdict)) in judged(settings)?.into_iter().enumerate() {
        match verdict {
            Ok(()) => return device,
            Err(why) => reasons.push(format!("device {index}: {why}")),
        }
    }
    let reasons = reasons.join("; ");
    Err(DeviceError::Other(format!(
        "no OpenCL device will do ({reasons})"
    )))
}

/// The lines of `fmatmul info`. `rival` says why not even the best device is used.
pub fn describe(settings: &Settings, rival: Option<&str>) -> Vec<String> {
    let devices = match judged(settings) {
        Ok(devices) => devices,
        Err(cause) => return vec![format!("OpenCL: {cause}")],
    };
    let line = |(index, (device, verdict)): (usize, (DeviceResult<DeviceFacts>, Verdict))| {
        let about = device.map_or("unknown".into(), |facts| abilities(&facts));
        match verdict.as_ref().err().map(String::as_str).or(rival) {
            None => format!("OpenCL device {index}: {about}; chosen"),
            Some(why) => format!("OpenCL device {index}: {about}; not chosen: {why}"),
        }
    };
    devices.into_iter().enumerate().map(line).collect()
}

fn abilities(facts: &DeviceFacts) -> String {
    let device_type = match facts.device_type {
        DeviceType::Cpu => "a CPU",
        DeviceType::Gpu => "a GPU",
        DeviceType::Other => "an accelerator",
    };
    let precisions = match (facts.has_single, facts.has_double) {
        (true, true) => "single and double precision",
        (true, false) => "no double precision",
        (false, true) => "no single-precision denormals",
        (false, false) => "no IEEE arithmetic",
    };
    let (buffer, group) = (facts.largest_buffer >> 20, facts.largest_group);
    format!(
        "{facts}; {device_type} with {precisions}, buffers to {buffer} MiB, work-groups to {group}"
    )
}

struct OpenClDevice {
    facts: DeviceFacts,
    settings: Settings,
    session: Option<Session>,
}

impl OpenClDevice {
    fn start(&self) -> DeviceResult<Session> {
        let (facts, own) = (&self.facts, self.settings.opencl);
        let asked = own.tiles.map_or(Ok(Vec::new()), |text| {
            tiles::parse_list(&text.to_string_lossy(), facts)
        });
        let asked = asked.inspect_err(|why| warn!("ignoring FMATMUL_OPENCL_TILES for {why}"));
        let builder = Builder {
            cache: ProgramCache::at(own.cache),
            is_verbose: self.settings.verbose,
        };
        let tiles = TileSet::new(facts, &asked.unwrap_or_default());
        Session::start(Api::open()?, facts, builder, tiles)
    }
}

impl Device for OpenClDevice {
    fn library(&self) -> &'static str {
        LIBRARY
    }

    fn memory(&self) -> usize {
        self.facts.memory
    }

    fn largest_block(&self) -> usize {
        self.facts.largest_buffer
    }

    fn speed(&self) -> Speed {
        self.facts.speed()
    }

    fn multiplies(&self, kind: Kind) -> bool {
        self.facts.multiplies(kind)
            && !self
                .session
                .as_ref()
                .is_some_and(|session| session.has_failed_to_build)
    }

    fn with_workspace(
        &mut self,
        needs: &WorkspaceNeeds,
        work: &mut dyn FnMut(&mut dyn DeviceWorkspace),
    ) -> DeviceResult<()> {
        let session = match &mut self.session {
            Some(session) => session,
            None => self.session.insert(self.start()?),
        };
        session.meet(needs)?;
        work(session);
        Ok(())
    }
}

impl fmt::Display for OpenClDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, through OpenCL", self.facts)
    }
}
