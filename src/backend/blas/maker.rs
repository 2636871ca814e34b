//! Whose BLAS it is, told without running any of its code.

use super::symbols::Symbols;
use crate::host::environment::count_in;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    /// Forwards each call to another BLAS, which the program may change at any time.
    FlexiBlas,
    /// Julia's libblastrampoline, which does the same.
    Trampoline,
    OpenBlas,
    Mkl,
    /// AMD's AOCL too.
    Blis,
    /// Arm Performance Libraries.
    Armpl,
    /// NVIDIA Performance Libraries.
    Nvpl,
    /// Cray LibSci.
    LibSci,
    /// The reference BLAS, for one.
    Unknown,
}

/// How each maker's file names begin, and a function that it exports. Those that forward come
/// first: they export the other makers' functions too, or depend on libraries that do.
#[rustfmt::skip]
const MARKS: [(Maker, &str, Option<&str>); 8] = [
    (Maker::FlexiBlas,  "libflexiblas",       Some("flexiblas_get_num_threads")),
    (Maker::Trampoline, "libblastrampoline",  Some("lbt_get_num_threads")),
    (Maker::OpenBlas,   "libopenblas",        Some("openblas_get_num_threads")),
    (Maker::Mkl,        "libmkl_rt",          Some("MKL_Set_Num_Threads_Local")),
    (Maker::Blis,       "libblis",            Some("bli_thread_get_jc_nt")),
    (Maker::Armpl,      "libarmpl",           Some("armplversion")),
    (Maker::Nvpl,       "libnvpl_blas",       Some("nvpl_blas_get_version")),
    (Maker::LibSci,     "libsci_",            None),
];

impl Maker {
    /// What the name of a file suggests.
    pub fn of_file(file: &OsStr) -> Self {
        let name = Path::new(file).file_name().unwrap_or_default().as_bytes();
        let mut marks = MARKS.into_iter();
        marks
            .find(|(_, start, _)| name.starts_with(start.as_bytes()))
            .map_or(Self::Unknown, |(maker, ..)| maker)
    }

    /// What an open library is. It may have a generic name, such as `libblas.so.3`.
    pub fn of_library(symbols: Symbols, file: &OsStr) -> Self {
        let fits = |&(maker, _, function): &(Self, &str, Option<&str>)| match function {
            Some(function) => symbols.has(function),
            None => Self::of_file(file) == maker,
        };
        (MARKS.into_iter().find(fits)).map_or(Self::Unknown, |(maker, ..)| maker)
    }

    pub fn forwards(self) -> bool {
        matches!(self, Self::FlexiBlas | Self::Trampoline)
    }

    /// The threads that a threaded build would choose for itself, if loaded now with these CPUs.
    pub fn default_threads(self, cpus: usize) -> usize {
        let (variables, otherwise): (&[&CStr], _) = match self {
            Self::OpenBlas => (&[c"OPENBLAS_NUM_THREADS", c"GOTO_NUM_THREADS"], cpus),
            Self::Mkl => (&[c"MKL_NUM_THREADS"], cpus),
            Self::Blis => (&[c"BLIS_NUM_THREADS"], 1),
            _ => (&[], cpus),
        };
        let mut variables = variables.iter().chain([&c"OMP_NUM_THREADS"]);
        (variables
            .find_map(|name| count_in(name))
            .unwrap_or(otherwise))
        .min(cpus)
    }
}
