//! What each maker offers beyond the BLAS standard: its version, its kernels and its threads.

use super::maker::Maker;
use super::symbols::{Query, Symbols};
use std::ffi::{CStr, c_char, c_int};

/// Major, minor and patch. A number that the library does not give is zero.
pub type Version = [u32; 3];

/// Sets a limit for the calling thread alone, and returns the former one.
type LocalLimit = unsafe extern "C" fn(c_int) -> c_int;

/// What `openblas_get_parallel` says of a build without threads, and of one with its own.
const OPENBLAS_SERIAL: c_int = 0;
const OPENBLAS_PTHREADS: c_int = 1;

#[derive(Default)]
pub struct Controls {
    /// The maker, and the version where it is known.
    pub title: String,
    pub version: Version,
    /// The width of the registers that its kernels use, where they are known to be an old CPU's.
    pub vector_bytes: Option<usize>,
    /// Known to be built without threads.
    pub is_serial: bool,
    team: Option<Query>,
    /// The threads of each of BLIS's loops, which override its team.
    ways: Vec<Query>,
    local_limit: Option<LocalLimit>,
    /// For an OpenBLAS with threads of its own. An OpenMP build's are the program's business.
    own_threads: Option<OwnThreads>,
}

struct OwnThreads {
    set_count: unsafe extern "C" fn(c_int),
    /// Its fork handler: ends its threads, until a call needs them.
    end: Option<Query>,
}

impl Controls {
    /// # Safety
    /// The library must be this maker's, and stay loaded.
    pub unsafe fn of(maker: Maker, symbols: Symbols) -> Self {
        // SAFETY: each type is the one in that maker's header.
        unsafe {
            let counted_by = |title: &str, team| Self {
                title: title.into(),
                team: symbols.function(team),
                ..Self::default()
            };
            let with_openmp = |title| counted_by(title, "omp_get_max_threads");
            match maker {
                Maker::OpenBlas => Self::of_openblas(symbols),
                Maker::Blis => Self::of_blis(symbols),
                Maker::Mkl => Self {
                    local_limit: symbols.function("MKL_Set_Num_Threads_Local"),
                    ..counted_by("MKL", "MKL_Get_Max_Threads")
                },
                Maker::Nvpl => Self {
                    local_limit: symbols.function("nvpl_blas_set_num_threads_local"),
                    ..counted_by("NVPL", "nvpl_blas_get_max_threads")
                },
                Maker::FlexiBlas => counted_by("FlexiBLAS", "flexiblas_get_num_threads"),
                Maker::Trampoline => counted_by("libblastrampoline", "lbt_get_num_threads"),
                Maker::Armpl => with_openmp("Arm Performance Libraries"),
                Maker::LibSci => with_openmp("Cray LibSci"),
                Maker::Unknown => with_openmp("maker unknown"),
            }
        }
    }

    /// # Safety
    /// As for [`Controls::of`].
    unsafe fn of_openblas(symbols: Symbols) -> Self {
        // SAFETY: the types are those in OpenBLAS's headers.
        let (config, core, team, parallel) = unsafe {
            (
                symbols.text("openblas_get_config"),
                symbols.text("openblas_get_corename"),
                symbols.function("openblas_get_num_threads"),
                ask(symbols, "openblas_get_parallel"),
            )
        };
        // SAFETY: as above.
        let own_threads = || unsafe {
            Some(OwnThreads {
                set_count: symbols.function("openblas_set_num_threads")?,
                end: symbols.function("blas_thread_shutdown_"),
            })
        };
        let name: Vec<&str> = config.split(' ').take(2).collect();
        Self {
            title: format!("{}, {core} kernels", name.join(" ")),
            version: parse_version(name.get(1).unwrap_or(&"")),
            vector_bytes: vector_bytes(&core),
            is_serial: parallel == Some(OPENBLAS_SERIAL),
            team,
            own_threads: own_threads().filter(|_| parallel == Some(OPENBLAS_PTHREADS)),
            ..Self::default()
        }
    }

    /// # Safety
    /// As for [`Controls::of`].
    unsafe fn of_blis(symbols: Symbols) -> Self {
        // SAFETY: the types are those in BLIS's headers.
        unsafe {
            let name = symbols.text("bli_info_get_version_str");
            let count = |what| symbols.function(&format!("bli_thread_get_{what}"));
            let loops = ["jc_nt", "pc_nt", "ic_nt", "jr_nt", "ir_nt"];
            let core = symbols
                .function::<unsafe extern "C" fn(c_int) -> *const c_char>("bli_arch_string")
                .zip(ask(symbols, "bli_arch_query_id"))
                .map(|(name, id)| CStr::from_ptr(name(id)).to_string_lossy());
            Self {
                title: format!("BLIS {name}"),
                vector_bytes: core.and_then(|core| vector_bytes(&core)),
                version: parse_version(&name),
                is_serial: ask(symbols, "bli_info_get_enable_threading") == Some(0),
                team: count("num_threads"),
                ways: loops.into_iter().filter_map(count).collect(),
                ..Self::default()
            }
        }
    }

    /// The threads that a call would use now. A library that cannot say is taken to be serial.
    pub fn threads(&self) -> usize {
        // SAFETY: these queries take no arguments.
        let ask = |query: &Query| unsafe { query() }.max(1) as usize;
        match &self.team {
            Some(team) if !self.is_serial => ask(team).max(self.ways.iter().map(ask).product()),
            _ => 1,
        }
    }

    /// Runs `work` with at most `threads`, where the library has a limit for the calling thread alone.
    pub fn limited<T>(&self, threads: usize, work: impl FnOnce() -> T) -> T {
        let Some(limit) = self.local_limit else {
            return work();
        };
        // SAFETY: it takes any count, and returns the former limit.
        let before = unsafe { limit(threads.min(self.threads()) as c_int) };
        let result = work();
        // SAFETY: as above.
        unsafe { limit(before) };
        result
    }

    /// Fits an OpenBLAS to the budget.
    ///
    /// # Safety
    /// We must have loaded the library, and nobody may be using it.
    pub unsafe fn shrink(&self, budget: usize) {
        if let Some(own) = self
            .own_threads
            .as_ref()
            .filter(|_| self.threads() > budget)
        {
            // SAFETY: the caller's promise.
            unsafe {
                (own.set_count)(budget as c_int);
                self.end_threads();
            }
        }
    }

    /// # Safety
    /// As for [`Controls::shrink`].
    pub unsafe fn end_threads(&self) {
        if let Some(end) = self.own_threads.as_ref().and_then(|own| own.end) {
            // SAFETY: the caller's promise.
            unsafe { end() };
        }
    }
}

/// # Safety
/// The function, if there is one, must be a [`Query`].
unsafe fn ask(symbols: Symbols, name: &str) -> Option<c_int> {
    // SAFETY: the caller's promise.
    unsafe { symbols.function::<Query>(name).map(|query| query()) }
}

/// The registers of the older x86 CPUs, after which OpenBLAS and BLIS name their kernels.
fn vector_bytes(core: &str) -> Option<usize> {
    match core.to_ascii_lowercase().as_str() {
        "haswell" | "excavator" | "zen" | "zen2" | "zen3" => Some(32),
        "prescott" | "core2" | "penryn" | "nehalem" | "barcelona" | "sandybridge" => Some(16),
        _ => None,
    }
}

/// AOCL's begins with a word, and so counts as zero: its numbers are not BLIS's.
fn parse_version(text: &str) -> Version {
    let mut numbers = text
        .split(|c: char| !c.is_ascii_digit())
        .map(|digits| digits.parse().unwrap_or(0));
    [(); 3].map(|()| numbers.next().unwrap_or(0))
}
