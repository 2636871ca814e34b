//! The program's OpenMP runtime, if it has one. We never load it, and never start its threads.

use super::cpus::CpuSet;
use super::environment::{text_in, variable};
use super::linker::weak_function;
use super::loaded;
use super::once::Once;
use super::process::{has_spare_heap, is_forked_child};
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::os::unix::process::parent_id;

type Query = unsafe extern "C" fn() -> c_int;
type PlaceSize = unsafe extern "C" fn(place: c_int) -> c_int;
type PlaceCpus = unsafe extern "C" fn(place: c_int, cpus: *mut c_int);

/// Functions of one runtime.
#[derive(Clone, Copy)]
pub struct OpenMp {
    level: Option<Query>,
    thread_number: Option<Query>,
    places: Option<Query>,
    place_size: Option<PlaceSize>,
    place_cpus: Option<PlaceCpus>,
}

thread_local! {
    /// The runtime of the library whose product this thread is computing.
    static CALLERS: Cell<Option<OpenMp>> = const { Cell::new(None) };
}

impl OpenMp {
    /// The runtime that the file with this code was linked to, statically or not.
    pub fn linked() -> Self {
        weak_function!(fn level() -> Query = "omp_get_level");
        weak_function!(fn thread_number() -> Query = "omp_get_thread_num");
        weak_function!(fn places() -> Query = "omp_get_num_places");
        weak_function!(fn place_size() -> PlaceSize = "omp_get_place_num_procs");
        weak_function!(fn place_cpus() -> PlaceCpus = "omp_get_place_proc_ids");
        Self {
            level: level(),
            thread_number: thread_number(),
            places: places(),
            place_size: place_size(),
            place_cpus: place_cpus(),
        }
    }

    /// Runs `work` for a library that has this runtime, which we may have no other way to see.
    pub fn on_behalf(self, work: impl FnOnce()) {
        let before = CALLERS.replace(self.if_present());
        work();
        CALLERS.set(before);
    }

    /// Whether this thread was started by the runtime, for another that is waiting for it.
    pub fn is_team_worker(self) -> bool {
        ask(self.thread_number) > 0
    }

    fn current() -> Option<Self> {
        static LOADED: Once<Option<OpenMp>> = Once::new();
        (CALLERS.get())
            .or_else(|| Self::linked().if_present())
            .or_else(|| *LOADED.get_or_init(Self::loaded))
    }

    /// A runtime that came with another library, as with a Python module under `LD_PRELOAD`.
    fn loaded() -> Option<Self> {
        let is_runtime = |path: &CStr| {
            let name = path.to_bytes().rsplit(|&byte| byte == b'/').next();
            let stem = name.and_then(|name| name.split(|byte| b".-".contains(byte)).next());
            matches!(stem, Some(b"libgomp" | b"libomp" | b"libiomp5"))
        };
        let private = || {
            // A child may have inherited the loader's lock from a thread that it does not have.
            (!loaded::is_in_executable() && has_spare_heap() && !is_forked_child()).then_some(())?;
            let path =
                loaded::find_loaded(|file| is_runtime(file.path).then(|| file.kept_path())?);
            Self::in_library(loaded::pin(&path?)?.as_ptr())
        };
        Self::in_library(libc::RTLD_DEFAULT).or_else(private)
    }

    fn in_library(handle: *mut c_void) -> Option<Self> {
        type Address = *mut c_void;
        // SAFETY: a null result is `None`, and any other is OpenMP's function of that name.
        unsafe {
            let find = |name: &CStr| libc::dlsym(handle, name.as_ptr());
            let query = |name| transmute::<Address, Option<Query>>(find(name));
            let found = Self {
                level: query(c"omp_get_level"),
                thread_number: query(c"omp_get_thread_num"),
                places: query(c"omp_get_num_places"),
                place_size: transmute::<Address, Option<PlaceSize>>(find(
                    c"omp_get_place_num_procs",
                )),
                place_cpus: transmute::<Address, Option<PlaceCpus>>(find(
                    c"omp_get_place_proc_ids",
                )),
            };
            libc::dlerror();
            found.if_present()
        }
    }

    fn if_present(self) -> Option<Self> {
        self.level.and(Some(self))
    }

    fn cpus_of_all_places(self) -> Option<CpuSet> {
        let (size, list) = (self.place_size?, self.place_cpus?);
        let mut all = CpuSet::default();
        for place in 0..ask(self.places) {
            // SAFETY: the place exists.
            let mut cpus = vec![0; unsafe { size(place) }.max(0) as usize];
            // SAFETY: as above, and there is room for its CPUs.
            unsafe { list(place, cpus.as_mut_ptr()) };
            cpus.into_iter().for_each(|cpu| all.insert(cpu as usize));
        }
        Some(all)
    }
}

fn ask(query: Option<Query>) -> c_int {
    // SAFETY: OpenMP allows these calls from any thread.
    query.map_or(0, |query| unsafe { query() })
}

pub fn inside_region() -> bool {
    OpenMp::current().is_some_and(|runtime| ask(runtime.level) > 0)
}

/// The CPUs of all places, if the runtime has bound the calling thread to `mask`, one of them.
/// Runtimes make their places from the mask that the process started with.
pub fn cpus_around(mask: &CpuSet) -> Option<&'static CpuSet> {
    static BINDS: Once<bool> = Once::new();
    static PLACES: Once<Option<CpuSet>> = Once::new();
    let ask_runtime = || {
        // LLVM's runtime binds a thread that asks, so do not ask before it seems to have done so.
        let seems_bound = mask.count() == 1 || *mask != CpuSet::of_process(parent_id());
        let runtime = OpenMp::current().filter(|_| seems_bound && has_spare_heap())?;
        Some(PLACES.get_or_init(|| runtime.cpus_of_all_places()))
    };
    BINDS.get_or_init(binding_is_asked_for).then_some(())?;
    let places = PLACES.get().or_else(ask_runtime)?.as_ref()?;
    places.includes(mask).then_some(places)
}

fn binding_is_asked_for() -> bool {
    let policy = text_in(c"OMP_PROC_BIND");
    policy.is_some_and(|policy| !policy.trim().eq_ignore_ascii_case("false"))
        || [c"OMP_PLACES", c"GOMP_CPU_AFFINITY", c"KMP_AFFINITY"]
            .into_iter()
            .any(|name| variable(name).is_some())
}
