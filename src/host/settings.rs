//! The `FMATMUL_*` variables, read once, at the first product.

use super::once::Once;
use super::report::warn;
use crate::tuning::{Cpu, CpuFamily, Tuning};
use fmatmul_kernels::simd::Isa;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

pub use super::environment::variable;

/// `FMATMUL_BACKEND`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Auto,
    Blas,
    Native,
    Loops,
    Cublas,
    OpenCl,
}

const BACKENDS: &[(&str, Backend)] = &[
    ("auto", Backend::Auto),
    ("blas", Backend::Blas),
    ("native", Backend::Native),
    ("loops", Backend::Loops),
    ("cublas", Backend::Cublas),
    ("opencl", Backend::OpenCl),
];
const SWITCH: &[(&str, bool)] = &[
    ("0", false),
    ("1", true),
    ("false", false),
    ("true", true),
    ("no", false),
    ("yes", true),
    ("off", false),
    ("on", true),
    ("n", false),
    ("y", true),
    ("f", false),
    ("t", true),
    (".false.", false),
    (".true.", true),
];

impl Backend {
    pub fn name(self) -> &'static str {
        BACKENDS
            .iter()
            .find(|(_, backend)| *backend == self)
            .map_or("", |(name, _)| name)
    }

    /// Whether it sends every product that it can to a device.
    #[inline]
    pub fn is_device(self) -> bool {
        matches!(self, Self::Cublas | Self::OpenCl)
    }
}

/// `FMATMUL_BLAS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlasChoice {
    Search,
    None,
    Named(&'static OsStr),
}

/// `FMATMUL_PROFILE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    Off,
    Table,
    Json(&'static OsStr),
}

impl Profile {
    fn from_value(value: &'static OsStr) -> Self {
        match as_switch(value) {
            Some(false) => Self::Off,
            Some(true) => Self::Table,
            None => Self::Json(value),
        }
    }
}

/// `FMATMUL_OPENCL_CACHE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CachePlace {
    #[default]
    Usual,
    Off,
    Folder(&'static OsStr),
}

impl CachePlace {
    fn from_value(value: &'static OsStr) -> Self {
        match as_switch(value) {
            Some(false) => Self::Off,
            Some(true) => Self::Usual,
            None if value.eq_ignore_ascii_case("none") => Self::Off,
            None => Self::Folder(value),
        }
    }
}

/// `FMATMUL_OPENCL_*`. Only a device can tell whether the two texts are valid.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenClSettings {
    pub device: Option<&'static OsStr>,
    pub tiles: Option<&'static OsStr>,
    pub cache: CachePlace,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub backend: Backend,
    pub blas: BlasChoice,
    /// `FMATMUL_NUM_THREADS`; `budget::threads` has the default.
    pub threads: Option<usize>,
    pub verbose: bool,
    pub profile: Profile,
    pub gpu: bool,
    /// `FMATMUL_GPU` is off, and not merely unset.
    pub gpu_forbidden: bool,
    /// `FMATMUL_GPU_MEMORY` and `FMATMUL_GPU_PINNED`, in bytes.
    pub gpu_memory: Option<usize>,
    pub gpu_pinned: Option<usize>,
    pub opencl: OpenClSettings,
    pub isa: Isa,
    pub tuning: &'static Tuning,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            blas: BlasChoice::Search,
            threads: None,
            verbose: false,
            profile: Profile::Off,
            gpu: false,
            gpu_forbidden: false,
            gpu_memory: None,
            gpu_pinned: None,
            opencl: OpenClSettings::default(),
            isa: Isa::best(),
            tuning: CpuFamily::of_this_machine().tuning(),
        }
    }
}

impl Settings {
    #[inline]
    pub fn of_process() -> &'static Self {
        static SETTINGS: Once<Settings> = Once::new();
        SETTINGS.get_or_init(Self::from_environment)
    }

    #[inline]
    pub fn cpu(&self) -> Cpu {
        Cpu {
            isa: self.isa,
            tuning: self.tuning,
        }
    }

    fn from_environment() -> Self {
        let default = Self::default();
        let thread_count = |text: &str| text.parse().ok().filter(|&count| count > 0);
        let gpu = one_of(c"FMATMUL_GPU", SWITCH);
        Self {
            backend: one_of(c"FMATMUL_BACKEND", BACKENDS).unwrap_or(default.backend),
            blas: match kept(c"FMATMUL_BLAS") {
                None => default.blas,
                Some(name) if name.eq_ignore_ascii_case("none") => BlasChoice::None,
                Some(name) => BlasChoice::Named(name),
            },
            threads: parsed(
                c"FMATMUL_NUM_THREADS",
                &"whole numbers from 1",
                thread_count,
            ),
            verbose: one_of(c"FMATMUL_VERBOSE", SWITCH).unwrap_or(default.verbose),
            profile: kept(c"FMATMUL_PROFILE").map_or(default.profile, Profile::from_value),
            gpu: gpu == Some(true),
            gpu_forbidden: gpu == Some(false),
            gpu_memory: memory_cap(c"FMATMUL_GPU_MEMORY"),
            gpu_pinned: memory_cap(c"FMATMUL_GPU_PINNED"),
            opencl: OpenClSettings {
                device: kept(c"FMATMUL_OPENCL_DEVICE"),
                tiles: kept(c"FMATMUL_OPENCL_TILES"),
                cache: (kept(c"FMATMUL_OPENCL_CACHE"))
                    .map_or(default.opencl.cache, CachePlace::from_value),
            },
            ..default
        }
    }
}

/// A copy of a variable that lasts as long as the process.
fn kept(name: &CStr) -> Option<&'static OsStr> {
    let value = variable(name)?.as_bytes();
    let mut copy = Vec::new();
    copy.try_reserve_exact(value.len()).ok()?;
    copy.extend_from_slice(value);
    Some(OsStr::from_bytes(copy.leak()))
}

/// A variable's value, or `None` with a warning if `parse` refuses it.
pub fn parsed<T>(
    name: &CStr,
    valid: &dyn std::fmt::Display,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Option<T> {
    let text = variable(name)?;
    let value = text.to_str().map(str::trim).and_then(parse);
    if value.is_none() {
        let name = OsStr::from_bytes(name.to_bytes()).display();
        warn!("ignoring {name}={text:?}; valid values: {valid}");
    }
    value
}

/// The least that a cap on memory may be.
pub const MIN_CAP: usize = 1 << 20;

fn memory_cap(name: &CStr) -> Option<usize> {
    parsed(name, &"sizes from 1M, such as 512M or 8G", |text| {
        let (number, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
        let power = ["K", "M", "G"]
            .iter()
            .position(|known| known.eq_ignore_ascii_case(unit))?;
        let bytes = number
            .parse::<usize>()
            .ok()?
            .checked_mul(1024 << (10 * power))?;
        (bytes >= MIN_CAP).then_some(bytes)
    })
}

fn one_of<T: Copy>(name: &CStr, choices: &[(&str, T)]) -> Option<T> {
    struct Words<'a, T>(&'a [(&'a str, T)]);
    impl<T> std::fmt::Display for Words<'_, T> {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            let mut words = self.0.iter().map(|(word, _)| word).enumerate();
            words.try_for_each(|(i, word)| write!(f, "{}{word}", if i == 0 { "" } else { ", " }))
        }
    }
    parsed(name, &Words(choices), |text| choice(text, choices))
}

fn as_switch(value: &OsStr) -> Option<bool> {
    choice(value.to_str()?.trim(), SWITCH)
}

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Option<T> {
    let found = choices
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text));
    found.map(|&(_, value)| value)
}
