//! The libraries that might serve, and what is known of each before any is opened or called.

use super::maker::Maker;
use super::symbols::Symbols;
use crate::backend::loader;
use crate::host::budget::allowed_cpus;
use libloading::os::unix::Library as Handle;
use std::ffi::{OsStr, OsString};

/// In order of preference. Absent are `libblas.so.3` and the libraries that forward, which may be
/// the reference BLAS, and Cray's LibSci, which its compilers link in the one flavour that fits.
const INSTALLED_NAMES: [&str; 15] = [
    // On Fedora and its kin `libopenblas` is serial, so their threaded builds come first.
    "libopenblasp.so.0",
    "libopenblaso.so.0",
    "libopenblas.so.0",
    "libopenblas64.so.0",
    "libopenblas64_.so.0",
    "libmkl_rt.so.3",
    "libmkl_rt.so.2",
    "libmkl_rt.so.1",
    "libmkl_rt.so",
    "libarmpl_lp64_mp.so",
    "libnvpl_blas_lp64_gomp.so.0",
    "libblis-mt.so.5",
    "libblis-mt.so.4",
    "libblis.so.5",
    "libblis.so.4",
];

/// Tried last. Unlike the others, these names tell that the build has no threads.
const SERIAL_NAMES: [&str; 2] = ["libarmpl_lp64.so", "libnvpl_blas_lp64_seq.so.0"];

/// How a library comes to us, in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// By `FMATMUL_BLAS`.
    Named,
    /// By the cargo feature `openblas`.
    #[cfg(feature = "openblas")]
    Linked,
    /// The program has it in memory.
    Loaded,
    /// It has a usual name, and may be on the loader's path.
    Installed,
}

/// What decides whether a library is wanted. Until it is opened, this is a forecast.
#[derive(Clone, Copy, Debug)]
pub struct Prospect {
    pub origin: Origin,
    pub maker: Maker,
    /// Those of one call, or `None` where only the library can tell.
    pub threads: Option<usize>,
    /// The width of the registers that its kernels use, where they are known to be an old CPU's.
    pub vector_bytes: Option<usize>,
}

pub struct Candidate {
    pub file: OsString,
    pub origin: Origin,
    pub maker: Maker,
}

impl Candidate {
    /// Every one, in order of preference. This reads no file.
    pub fn all(named: Option<&OsStr>) -> Vec<Self> {
        let by_name = |file: &OsStr, origin| Self {
            file: file.into(),
            origin,
            maker: Maker::of_file(file),
        };
        let mut all = Vec::from_iter(named.map(|file| by_name(file, Origin::Named)));
        #[cfg(feature = "openblas")]
        all.push(Self {
            file: "linked at build time".into(),
            origin: Origin::Linked,
            maker: Maker::OpenBlas,
        });
        if !loader::is_static_program() {
            all.extend(Self::loaded());
            let names = INSTALLED_NAMES.iter().chain(&SERIAL_NAMES);
            all.extend(names.map(|name| by_name(name.as_ref(), Origin::Installed)));
        }
        all
    }

    /// The library whose DGEMM the program itself would call. Then those that it keeps to itself,
    /// as plug-ins do, and FlexiBLAS and libblastrampoline with what is behind them.
    fn loaded() -> impl Iterator<Item = Self> {
        let dgemm = Symbols::Shared(&Handle::this()).address("dgemm_");
        let called = dgemm.and_then(loader::file_at);
        let mut others = loader::loaded_files();
        others.retain(|file| {
            Maker::of_file(file.as_ref()) != Maker::Unknown && Some(file) != called.as_ref()
        });
        called.into_iter().chain(others).filter_map(|file| {
            let handle = loader::already_open(file.as_ref())?;
            Some(Self {
                maker: Maker::of_library(Symbols::Shared(&handle), file.as_ref()),
                file: file.into(),
                origin: Origin::Loaded,
            })
        })
    }

    pub fn forecast(&self) -> Prospect {
        let threads = || match SERIAL_NAMES.iter().any(|name| self.file == *name) {
            true => 1,
            false => self.maker.default_threads(allowed_cpus(0)),
        };
        Prospect {
            origin: self.origin,
            maker: self.maker,
            threads: (self.origin == Origin::Installed).then(threads),
            vector_bytes: None,
        }
    }
}
