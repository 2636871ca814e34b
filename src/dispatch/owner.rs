//! One pool, profile, BLAS lock and GPU session for each process, however many copies of fmatmul it has.
//!
//! Every executable or library that was linked with the archive holds a copy, with variables of its
//! own. So the copy that was loaded first is the owner, and the others hand their products to it.
//! They find it by an ELF note, since symbols may be private or stripped, and keep it loaded.

use super::batch::{self, BatchRequest};
use super::residency::{self, Call};
use super::route::{Route, first_choice};
use super::run::{Request, execute_with};
use super::shortcut::{RunProfiled, Shortcuts};
use super::watch;
use crate::host::loaded::{self, LoadedFile};
use crate::host::openmp::OpenMp;
use crate::host::settings::Settings;
use crate::tiles::{TILES, Tiles};
use std::ffi::CString;
use std::sync::atomic::{AtomicUsize, Ordering::*};

/// Only copies of one build agree on the layout of a [`Job`]. The build script computes this.
const BUILD: u64 = match u64::from_str_radix(env!("FMATMUL_BUILD_ID"), 16) {
    Ok(id) => id,
    Err(_) => panic!("not a hexadecimal number"),
};
/// The note of this type holds `BUILD`, then the distances from there to `serve` and to `TILES`, in 8 bytes each.
const NOTE_TYPE: u32 = 1;

/// What one copy hands to another.
pub enum Job<'a> {
    Product(&'a Request<'a>),
    Batch(&'a BatchRequest<'a>),
    Resident(&'a Call<'a>),
}

type Serve = unsafe extern "C" fn(&Job, &OpenMp) -> Option<RunProfiled>;

/// The address of the owner's `serve`, or one of the next two. A `Once` could deadlock: its holder
/// may wait for the loader, while a constructor that has the loader's lock multiplies too.
static OWNER: AtomicUsize = AtomicUsize::new(UNKNOWN);
const UNKNOWN: usize = 0;
const THIS_COPY: usize = 1;

#[inline]
pub fn execute(job: &Job, settings: &Settings) {
    let owner = match OWNER.load(Acquire) {
        UNKNOWN => choose(job, settings),
        known => known,
    };
    let for_shortcuts = if owner == THIS_COPY {
        execute_here(job, settings);
        watch::for_shortcuts(settings)
    } else {
        // SAFETY: a note of this build gave the address.
        unsafe { std::mem::transmute::<usize, Serve>(owner)(job, &OpenMp::linked()) }
    };
    // An owner that is on record stays loaded.
    if let Some(run) = for_shortcuts
        && OWNER.load(Relaxed) == owner
    {
        Shortcuts::open_profiled(run);
    }
}

#[inline]
fn execute_here(job: &Job, settings: &Settings) {
    match job {
        Job::Product(request) if watch::is_on(settings) => watch::execute(request, settings),
        Job::Product(request) => drop(execute_with(request, settings)),
        Job::Batch(request) => batch::execute(request, settings),
        Job::Resident(call) => residency::execute(call, settings),
    }
}

extern "C" fn serve(job: &Job, openmp: &OpenMp) -> Option<RunProfiled> {
    let settings = Settings::of_process();
    openmp.on_behalf(|| execute_here(job, settings));
    watch::for_shortcuts(settings)
}

#[inline(never)]
fn choose(job: &Job, settings: &Settings) -> usize {
    let own = serve_with_note();
    if loaded::is_in_executable() {
        OWNER.store(THIS_COPY, Release);
        return THIS_COPY;
    }
    // A library that shares nothing can still be unloaded.
    if let Job::Product(request) = job
        && matches!(
            first_choice(&request.update, settings).route,
            Route::Small | Route::Empty
        )
        && !watch::is_on(settings)
    {
        return THIS_COPY;
    }
    let is_other = |first: &Candidate| first.serve != own;
    // Its team may be at work for a constructor, whose thread has the lock that `pin` would wait for.
    if OpenMp::linked().is_team_worker() {
        let first = loaded::find_loaded(Candidate::in_file);
        let other = first.filter(|first| is_other(first) && !first.lacks_our_tiles());
        return other.map_or(THIS_COPY, |other| other.serve);
    }
    let other = pin_first_copy().filter(|first| is_other(first) && first.gets_our_tiles(own));
    let owner = other.map_or(THIS_COPY, |other| other.serve);
    OWNER.store(owner, Release);
    owner
}

/// A copy of this build.
#[derive(PartialEq)]
struct Candidate {
    /// Empty for the executable.
    path: CString,
    serve: usize,
    tiles: usize,
}

impl Candidate {
    fn in_file(file: &LoadedFile) -> Option<Self> {
        let note = file.note(c"fmatmul", NOTE_TYPE)?;
        let distances = note.strip_prefix(&BUILD.to_ne_bytes())?;
        let address = |index: usize| {
            let distance = distances.chunks(8).nth(index)?;
            let offset = isize::from_ne_bytes(distance.try_into().ok()?);
            Some((distance.as_ptr().expose_provenance()).wrapping_add_signed(offset))
        };
        Some(Self {
            path: file.kept_path()?,
            serve: address(0)?,
            tiles: address(1)?,
        })
    }

    fn tiles(&self) -> &Tiles {
        // SAFETY: a note of this build gave the address.
        unsafe { &*std::ptr::with_exposed_provenance(self.tiles) }
    }

    fn lacks_our_tiles(&self) -> bool {
        TILES.has_every_type() && !self.tiles().has_every_type()
    }

    /// Whether it has them, or can borrow them. `own` is the address of our `serve`.
    fn gets_our_tiles(&self, own: usize) -> bool {
        if !self.lacks_our_tiles() {
            return true;
        }
        let this = loaded::find_loaded(|file| Self::in_file(file).filter(|copy| copy.serve == own));
        let stays = this.is_some_and(|this| loaded::pin(&this.path).is_some());
        if stays {
            // SAFETY: the note is of this build, and we are pinned.
            unsafe { self.tiles().borrow_from(&TILES) };
        }
        stays
    }
}

/// New libraries join the end of the loader's list, so one that is first and pinned stays first.
fn pin_first_copy() -> Option<Candidate> {
    let mut first = loaded::find_loaded(Candidate::in_file)?;
    loop {
        let stays = first.path.is_empty() || loaded::pin(&first.path).is_some();
        // Another thread may have closed it before the pin.
        let now = loaded::find_loaded(Candidate::in_file)?;
        if now == first {
            return stays.then_some(now);
        }
        first = now;
    }
}

/// The address of `serve`. The note is written here so that whatever links this code has it.
#[inline(never)]
fn serve_with_note() -> usize {
    // SAFETY: no instruction, only data in a section of its own.
    unsafe {
        std::arch::asm!(
            ".pushsection .note.fmatmul,\"a\",%note",
            ".balign 4",
            ".long 8, 24, {note_type}",
            ".asciz \"fmatmul\"",
            ".quad {build}",
            ".hidden {serve}",
            ".quad {serve} - .",
            ".hidden {tiles}",
            ".quad {tiles} - .",
            ".popsection",
            note_type = const NOTE_TYPE,
            build = const BUILD,
            serve = sym serve,
            tiles = sym TILES,
            options(nomem, nostack, preserves_flags),
        );
    }
    serve as Serve as usize
}
