//! One BLAS: its routines, its integer size, and its threads.

use super::layout::{Routine, Stored};
use crate::element::Kind;
use libloading::os::unix::Library as Handle;
use std::ffi::{CStr, c_char, c_int};

/// Integers go as 64 bits. On a little-endian CPU, a 32-bit BLAS reads the right half.
type Int<'a> = &'a i64;
type Data = *mut u8;
type Flag<'a> = &'a u8;
/// The last arguments are Fortran's hidden string lengths.
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(Flag, Flag, Int, Int, Int, Data, Data, Int, Data, Int, Data, Data, Int, usize, usize);
type Gemv =
    unsafe extern "C" fn(Flag, Int, Int, Data, Data, Int, Data, Int, Data, Data, Int, usize);
type Isamax = unsafe extern "C" fn(Int, *const f32, Int) -> c_int;

/// Major, minor and patch. A number that the library does not give is zero.
type Version = [u32; 3];

fn parse_version(text: &str) -> Version {
    let mut numbers = text
        .split(|c: char| !c.is_ascii_digit())
        .map(|digits| digits.parse().unwrap_or(0));
    [(); 3].map(|()| numbers.next().unwrap_or(0))
}

/// The makers that we can recognise, and so ask about threads. The reference BLAS is none of them.
#[derive(Clone, Copy)]
pub enum Maker {
    OpenBlas {
        threads: unsafe extern "C" fn() -> c_int,
        vector_bytes: usize,
        version: Version,
    },
    Mkl {
        threads: unsafe extern "C" fn() -> c_int,
        limit_this_thread: unsafe extern "C" fn(c_int) -> c_int,
    },
    /// The whole team, then the ways of each loop, which override it. BLIS's integer has either
    /// size, and its low half is enough.
    Blis {
        threads: [unsafe extern "C" fn() -> c_int; 6],
        version: Version,
    },
    Unknown,
}

pub struct Library {
    pub description: String,
    pub maker: Maker,
    pub largest_integer: usize,
    routines: Routines,
}

enum Routines {
    /// For S, D, C and Z.
    Fortran(Vec<(Gemm, Gemv)>),
    #[cfg(feature = "openblas")]
    Linked,
}

/// A function under its plain name, or with the suffix of some ILP64 builds.
///
/// # Safety
/// `T` must be the function's type.
unsafe fn find<T: Copy>(handle: &Handle, name: &str) -> Option<T> {
    // SAFETY: the caller's promise.
    let get = |name: &str| unsafe { handle.get::<T>(name).ok().map(|symbol| *symbol) };
    get(name).or_else(|| get(&format!("{name}64_")))
}

impl Library {
    /// Examines an open library, which must then stay loaded. The error says why it is no BLAS.
    pub fn probe(handle: &Handle, name: &str) -> Result<Self, String> {
        // SAFETY: these are the types that the BLAS standard gives these names.
        let (routines, isamax) = unsafe {
            let pair = |t: &char| {
                find(handle, &format!("{t}gemm_")).zip(find(handle, &format!("{t}gemv_")))
            };
            let routines: Option<Vec<(Gemm, Gemv)>> =
                ['s', 'd', 'c', 'z'].iter().map(pair).collect();
            routines
                .zip(find::<Isamax>(handle, "isamax_"))
                .ok_or("it is no BLAS: it lacks GEMM, GEMV or ISAMAX")?
        };
        // Names prove nothing. This length is 3 in 32 bits, and negative in 64.
        let length = 0xffff_ffff_0000_0003_u64 as i64;
        // SAFETY: either reading of the length stays within three elements.
        let (model, largest_integer) =
            match unsafe { isamax(&length, [1.0, 2.0, 1.0].as_ptr(), &1) } {
                2 => ("LP64", i32::MAX as usize),
                0 => ("ILP64", i64::MAX as usize),
                _ => return Err("its ISAMAX gives a wrong answer".into()),
            };
        let (maker, version) = identify(handle);
        let description = format!("{name} ({version}, {model})");
        Ok(Self {
            description,
            maker,
            largest_integer,
            routines: Routines::Fortran(routines),
        })
    }

    #[cfg(feature = "openblas")]
    pub fn linked() -> Self {
        use super::linked::{openblas_get_config, openblas_get_corename, openblas_get_num_threads};
        // SAFETY: both give C strings that last.
        let [config, core] = unsafe {
            [openblas_get_config(), openblas_get_corename()]
                .map(|text| CStr::from_ptr(text).to_string_lossy())
        };
        let (maker, version) = openblas(openblas_get_num_threads, &config, &core);
        Self {
            description: format!("linked at build time ({version}, LP64)"),
            maker,
            largest_integer: i32::MAX as usize,
            routines: Routines::Linked,
        }
    }

    /// The threads that a call would use now. A library that cannot say is taken to be serial.
    pub fn threads(&self) -> usize {
        // SAFETY: these queries take no arguments.
        let ask = |query: &unsafe extern "C" fn() -> c_int| unsafe { query() }.max(1) as usize;
        match &self.maker {
            Maker::OpenBlas { threads, .. } | Maker::Mkl { threads, .. } => ask(threads),
            Maker::Blis {
                threads: [team, ways @ ..],
                ..
            } => ask(team).max(ways.iter().map(ask).product()),
            Maker::Unknown => 1,
        }
    }

    /// Whether the call might read past an array, through a known fault of this version.
    pub fn reads_out_of_bounds(&self, kind: Kind, routine: &Routine) -> bool {
        match (self.maker, routine) {
            // In the kernels for unpacked operands, which it uses while some extent is small.
            (
                Maker::Blis {
                    version: [0 | 1, ..],
                    ..
                },
                &Routine::Gemm { m, n, k, .. },
            ) => kind == Kind::Real4 && m.min(n).min(k) <= 512,
            // Built with GCC 12, in the code for two last rows, which any thread's share may have.
            (
                Maker::OpenBlas {
                    version: [0, 3, 20..=29],
                    ..
                },
                &Routine::Gemv { rows, cols, a, .. },
            ) => {
                let is_shared = rows * cols >= 1024 && self.threads() > 1;
                kind.is_complex() && !a.transposed && (rows % 4 == 2 || is_shared)
            }
            _ => false,
        }
    }

    /// Runs `work` with at most `threads`, where the library has a limit for the calling thread alone.
    pub fn limited<T>(&self, threads: usize, work: impl FnOnce() -> T) -> T {
        let Maker::Mkl {
            limit_this_thread, ..
        } = self.maker
        else {
            return work();
        };
        // SAFETY: it returns the former limit, which we put back.
        let before = unsafe { limit_this_thread(threads.min(self.threads()) as c_int) };
        let result = work();
        // SAFETY: as above.
        unsafe { limit_this_thread(before) };
        result
    }

    /// # Safety
    /// The routine must describe valid arrays of `kind`, within `largest_integer`.
    pub unsafe fn call(&self, kind: Kind, routine: &Routine) {
        // Complex one and zero begin with real one and zero.
        let (mut single, mut double) = ([[1f32, 0.0], [0.0; 2]], [[1f64, 0.0], [0.0; 2]]);
        let [one, zero]: [Data; 2] = match kind.part() {
            Kind::Real4 => single.each_mut().map(|x| x.as_mut_ptr().cast()),
            _ => double.each_mut().map(|x| x.as_mut_ptr().cast()),
        };
        #[allow(clippy::infallible_destructuring_match)]
        let routines = match &self.routines {
            Routines::Fortran(routines) => routines,
            // SAFETY: the caller's promise.
            #[cfg(feature = "openblas")]
            Routines::Linked => return unsafe { super::linked::call(kind, routine, one, zero) },
        };
        let (gemm, gemv) =
            routines[usize::from(kind.part() == Kind::Real8) + 2 * usize::from(kind.is_complex())];
        let flag = |matrix: &Stored| if matrix.transposed { &b'T' } else { &b'N' };
        // SAFETY: the caller's promise.
        unsafe {
            match routine {
                Routine::Gemm { m, n, k, a, b, c } => gemm(
                    flag(a),
                    flag(b),
                    m,
                    n,
                    k,
                    one,
                    a.ptr,
                    &a.leading,
                    b.ptr,
                    &b.leading,
                    zero,
                    c.ptr,
                    &c.leading,
                    1,
                    1,
                ),
                Routine::Gemv {
                    rows,
                    cols,
                    a,
                    x,
                    y,
                } => gemv(
                    flag(a),
                    rows,
                    cols,
                    one,
                    a.ptr,
                    &a.leading,
                    x.ptr,
                    &x.increment,
                    zero,
                    y.ptr,
                    &y.increment,
                    1,
                ),
            }
        }
    }
}

/// The maker, and its name and version.
fn identify(handle: &Handle) -> (Maker, String) {
    // SAFETY: each type is the one in that maker's header, and their strings end in NUL.
    unsafe {
        let text = |name| {
            let query = find::<unsafe extern "C" fn() -> *const c_char>(handle, name);
            query.map_or("".into(), |query| CStr::from_ptr(query()).to_string_lossy())
        };
        let blis = ["num_threads", "jc_nt", "pc_nt", "ic_nt", "jr_nt", "ir_nt"]
            .iter()
            .map(|what| find(handle, &format!("bli_thread_get_{what}")))
            .collect::<Option<Vec<_>>>();
        if let Some(threads) = find(handle, "openblas_get_num_threads") {
            openblas(
                threads,
                &text("openblas_get_config"),
                &text("openblas_get_corename"),
            )
        } else if let Some((threads, limit_this_thread)) =
            find(handle, "MKL_Get_Max_Threads").zip(find(handle, "MKL_Set_Num_Threads_Local"))
        {
            (
                Maker::Mkl {
                    threads,
                    limit_this_thread,
                },
                "MKL".into(),
            )
        } else if let Some(Ok(threads)) = blis.map(TryInto::try_into) {
            let name = text("bli_info_get_version_str");
            let version = parse_version(&name);
            (Maker::Blis { threads, version }, format!("BLIS {name}"))
        } else {
            (Maker::Unknown, "maker unknown".into())
        }
    }
}

fn openblas(threads: unsafe extern "C" fn() -> c_int, config: &str, core: &str) -> (Maker, String) {
    let name: Vec<&str> = config.split(' ').take(2).collect();
    let version = parse_version(name.get(1).unwrap_or(&""));
    let vector_bytes = match core.to_ascii_lowercase().as_str() {
        "haswell" | "zen" | "excavator" => 32,
        "prescott" | "core2" | "penryn" | "nehalem" | "barcelona" | "sandybridge" => 16,
        _ => usize::MAX,
    };
    (
        Maker::OpenBlas {
            threads,
            vector_bytes,
            version,
        },
        format!("{}, {core} kernels", name.join(" ")),
    )
}

/// Fits an OpenBLAS with its own threads to the budget. Only for one that we have just opened.
pub fn shrink_openblas(handle: &Handle, threads: usize) {
    /// What `openblas_get_parallel` says of a pthreads build. An OpenMP build's count is the program's.
    const PTHREADS: c_int = 1;
    type Query = unsafe extern "C" fn() -> c_int;
    // SAFETY: the types are those in OpenBLAS's headers, and no product is running in it.
    unsafe {
        let ask = |name| find::<Query>(handle, name).map(|query| query());
        if ask("openblas_get_parallel") == Some(PTHREADS)
            && ask("openblas_get_num_threads") > Some(threads as c_int)
            && let Some(set) =
                find::<unsafe extern "C" fn(c_int)>(handle, "openblas_set_num_threads")
        {
            set(threads as c_int);
            // Its own fork handler: ends the threads that loading started, until a call needs them.
            ask("blas_thread_shutdown_");
        }
    }
}
