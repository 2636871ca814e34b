//! The kernel for one kind and tile: from the cache, or else from the source.

use super::cache::{MOST_BINARY_BYTES, ProgramCache};
use super::owned::{Context, Kernel};
use super::survey::DeviceFacts;
use super::tiles::TileShape;
use crate::backend::device::interface::DeviceResult;
use crate::backend::loader::printable;
use crate::element::Kind;
use crate::host::environment::text_in;
use crate::host::report::note;
use std::ffi::{CStr, CString};

const SOURCE: &str = include_str!("gemm.cl");
const KERNEL: &CStr = c"gemm";

/// Through these, a user gives a driver more options. What they built must not outlast them.
const DRIVERS_OPTIONS: [&CStr; 3] = [
    c"POCL_EXTRA_BUILD_FLAGS",
    c"AMD_OCL_BUILD_OPTIONS",
    c"AMD_OCL_BUILD_OPTIONS_APPEND",
];

pub struct Builder {
    pub cache: Option<ProgramCache>,
    pub is_verbose: bool,
}

impl Builder {
    pub fn kernel(
        &self,
        context: &Context,
        facts: &DeviceFacts,
        kind: Kind,
        tile: TileShape,
    ) -> DeviceResult<Kernel> {
        let options = options(kind, tile);
        let added = DRIVERS_OPTIONS.map(|name| text_in(name).unwrap_or(""));
        let key = [&facts.identity, &options, &added.join("\n"), SOURCE].join("\n");
        let options = CString::new(options).unwrap_or_default();
        let say = |what: std::fmt::Arguments| {
            if self.is_verbose {
                note!("OpenCL program for {kind}, tile {tile}: {what}");
            }
        };

        let cached = self.cache.as_ref().and_then(|cache| cache.load(&key));
        if let Some(binary) = &cached {
            // SAFETY: the key names the driver, and the cache has checked the entry.
            let program = unsafe { context.program_from_binary(facts.device, binary) };
            if let Ok(kernel) = program.and_then(|it| it.build(facts.device, &options, KERNEL)) {
                say(format_args!("found in the cache"));
                return Ok(kernel);
            }
        }

        let program = context.program_from_source(SOURCE)?;
        let kernel = program.build(facts.device, &options, KERNEL)?;
        say(format_args!("compiled"));
        // Of ranks that start together, few need write.
        if let Some(cache) = &self.cache
            && (cached.is_some() || cache.load(&key).is_none())
            && let Some(binary) = program.binary(MOST_BINARY_BYTES)
        {
            let path = printable(cache.path(&key));
            match cache.store(&key, &binary) {
                Ok(()) => say(format_args!("stored as {path}")),
                Err(cause) => say(format_args!("not stored as {path}: {cause}")),
            }
        }
        Ok(kernel)
    }
}

/// None of them relaxes the arithmetic. Without `-w`, some compilers write to standard error.
fn options(kind: Kind, tile: TileShape) -> String {
    let (number, is_complex) = (kind.number(), u8::from(kind.is_complex()));
    let TileShape {
        group: [m, n],
        depth,
        item: [item_m, item_n],
    } = tile;
    format!(
        "-cl-std=CL1.2 -w -DKIND={number} -DIS_COMPLEX={is_complex} \
         -DTILE_M={m} -DTILE_N={n} -DTILE_K={depth} -DITEM_M={item_m} -DITEM_N={item_n}"
    )
}
