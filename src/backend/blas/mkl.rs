//! `libmkl_rt` is only a front. At its first call it loads the rest of MKL, and ends the program if
//! a part is missing. So we look for those parts first, where it would.

use super::symbols::Symbols;
use crate::backend::loader;
use crate::host::environment::variable;
use libloading::os::unix::Library as Handle;
use std::ffi::CStr;
use std::mem;
use std::path::Path;

/// A file that this MKL would need and not find. One that is linked in parts lacks none.
pub fn missing_part(symbols: Symbols) -> Option<String> {
    let front = loader::file_at(symbols.address("MKL_Set_Num_Threads_Local")?)?;
    let folder = front.parent()?;
    // Parts carry the front's major version, which the link `libmkl_rt.so` does not show.
    let target = front.canonicalize().ok()?;
    let version = target.file_name()?.to_str()?.strip_prefix("libmkl_rt.so")?;
    let major: String = version.split_inclusive('.').take(2).collect();
    let part = |name| format!("libmkl_{name}.so{}", major.trim_end_matches('.'));

    let (threading, runtime) = threading_layer();
    // `def` has the kernels that serve any CPU whose own are absent.
    let parts = ["core", interface_layer(), threading, "def"].map(part);
    let is_beside = |file: &str| folder.join(file).exists();
    (parts.into_iter().find(|file| !is_beside(file))).or(runtime
        .filter(|file| !has_runtime(folder, file))
        .map(String::from))
}

fn choice(name: &CStr) -> String {
    (variable(name).unwrap_or_default().to_string_lossy()).to_ascii_uppercase()
}

fn interface_layer() -> &'static str {
    let choice = choice(c"MKL_INTERFACE_LAYER");
    match (choice.contains("GNU"), choice.contains("ILP64")) {
        (false, false) => "intel_lp64",
        (false, true) => "intel_ilp64",
        (true, false) => "gf_lp64",
        (true, true) => "gf_ilp64",
    }
}

/// The part, and the runtime that it needs.
fn threading_layer() -> (&'static str, Option<&'static str>) {
    const GNU_OPENMP: &str = "libgomp.so.1";
    let gnu = ("gnu_thread", Some(GNU_OPENMP));
    match choice(c"MKL_THREADING_LAYER").as_str() {
        "SEQUENTIAL" => ("sequential", None),
        "TBB" => ("tbb_thread", Some("libtbb.so.12")),
        "GNU" => gnu,
        "" if loader::already_open(GNU_OPENMP.as_ref()).is_some() => gnu,
        _ if Symbols::Shared(&Handle::this()).has("__kmpc_fork_call") => ("intel_thread", None),
        _ => ("intel_thread", Some("libiomp5.so")),
    }
}

fn has_runtime(folder: &Path, file: &str) -> bool {
    let places = [".", "../../../compiler/lib/intel64"];
    places.iter().any(|place| folder.join(place).join(file).exists())
        // SAFETY: MKL is about to load the same library.
        || unsafe { loader::open(file.as_ref()) }.map(mem::forget).is_ok()
}
