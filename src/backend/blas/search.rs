//! Choosing the process's BLAS: the first candidate that is wanted, and that opens.

use super::candidate::{Candidate, Origin, Prospect};
use super::library::Library;
use super::maker::Maker;
use super::symbols::Symbols;
use crate::backend::loader::{self, printable};
use crate::host::budget::allowed_cpus;
use crate::host::report::warn;
use crate::host::thread::without_signals;
use libloading::os::unix::Library as Handle;
use std::ffi::OsStr;
use std::mem::ManuallyDrop;
use std::sync::RwLock;
use std::thread;

/// Which library the caller wants.
pub struct Wish<'a> {
    pub named: Option<&'a OsStr>,
    /// The threads that a product may use, outside OpenMP regions.
    pub budget: usize,
    /// Whether to print what the search finds.
    pub verbose: bool,
    /// Asked of a library before it is opened, and before each call. The error says why not.
    pub accepts: &'a dyn Fn(&Prospect) -> Result<(), &'static str>,
}

impl Wish<'_> {
    /// Whether a search would open anything. A library that was named is the only one that counts.
    pub(super) fn may_be_met_by(&self, candidates: &[Candidate]) -> Result<(), &'static str> {
        let accepts = |candidate: &Candidate| (self.accepts)(&candidate.forecast());
        let (first, others) = candidates.split_first().ok_or(loader::STATIC_PROGRAM)?;
        if first.origin != Origin::Named && others.iter().any(|other| accepts(other).is_ok()) {
            return Ok(());
        }
        accepts(first)
    }
}

pub struct Chosen {
    pub library: Library,
    pub origin: Origin,
    /// Whether we loaded it. The settings of the program's own stay as they are.
    pub is_ours: bool,
}

impl Chosen {
    pub fn prospect(&self) -> Prospect {
        let controls = &self.library.controls;
        Prospect {
            origin: self.origin,
            maker: self.library.maker,
            threads: Some(controls.threads()),
            vector_bytes: controls.vector_bytes,
        }
    }
}

#[derive(Default)]
pub struct Search {
    pub chosen: Option<Chosen>,
    /// The chosen library's, when it was chosen.
    pub threads: usize,
    /// What was passed over, each with its reason.
    passed_over: Vec<String>,
    program_has_openmp: bool,
}

impl Search {
    pub fn run(candidates: &[Candidate], wish: &Wish) -> Self {
        let mut search = Self {
            program_has_openmp: Symbols::Shared(&Handle::this()).has("omp_get_level"),
            ..Self::default()
        };
        let mut passed_over = Vec::new();
        let consider = |candidate: &Candidate| {
            let file = &candidate.file;
            let opened = match (wish.accepts)(&candidate.forecast()) {
                Ok(()) => open(candidate, wish),
                Err(objection) => Err(format!("not tried: {objection}")),
            };
            if let Err(reason) = &opened {
                if candidate.origin == Origin::Named {
                    warn!(
                        "ignoring FMATMUL_BLAS={file:?}: {reason}; valid values: none, or the name or path of a BLAS library"
                    );
                }
                passed_over.push(format!("{}: {reason}", printable(file)));
            }
            opened
                .ok()
                .map(|chosen| (chosen.library.controls.threads(), chosen))
        };
        if let Some((threads, chosen)) = search.unbinding(|| candidates.iter().find_map(consider)) {
            (search.threads, search.chosen) = (threads, Some(chosen));
        }
        Self {
            passed_over,
            ..search
        }
    }

    /// Runs `work`, which calls a library. An OpenMP runtime that came with that library may bind this
    /// thread to a core, and that is undone. The program's own runtime is meant to.
    pub fn unbinding<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.program_has_openmp {
            work()
        } else {
            loader::keeping_affinity(work)
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let chosen = match &self.chosen {
            Some(Chosen { library, .. }) => {
                format!("BLAS: {}, threads {}", library.description, self.threads)
            }
            None => "BLAS: none found; the native engine does its work".into(),
        };
        let others = (self.passed_over.iter()).map(|reason| format!("passed over: {reason}"));
        [chosen].into_iter().chain(others).collect()
    }
}

fn open(candidate: &Candidate, wish: &Wish) -> Result<Chosen, String> {
    let (file, origin) = (&candidate.file, candidate.origin);
    let probe = |symbols: Symbols, is_ours| -> Result<_, String> {
        let maker = Maker::of_library(symbols, file);
        // SAFETY: a library that is chosen is never closed.
        let library = unsafe { Library::probe(symbols, maker, &printable(file)) }?;
        Ok(Chosen {
            library,
            origin,
            is_ours,
        })
    };
    #[cfg(feature = "openblas")]
    if origin == Origin::Linked {
        return probe(Symbols::Linked, false);
    }
    let (handle, is_ours) = match loader::already_open(file) {
        Some(handle) => (handle, false),
        None => (load(candidate)?, true),
    };
    // It may have started threads, or registered handlers.
    let handle = ManuallyDrop::new(handle);
    let chosen = probe(Symbols::Shared(&handle), is_ours)?;
    let controls = &chosen.library.controls;
    if is_ours {
        // SAFETY: we have just loaded it.
        unsafe { controls.shrink(wish.budget) };
    }
    // No name tells whether a build has threads. One that has none leaves no trace when it is closed.
    if controls.is_serial
        && origin == Origin::Installed
        && let Err(objection) = (wish.accepts)(&chosen.prospect())
    {
        drop(ManuallyDrop::into_inner(handle));
        return Err(format!("closed again: {objection}"));
    }
    Ok(chosen)
}

fn load(candidate: &Candidate) -> Result<Handle, String> {
    // OpenBLAS starts its threads as it loads, and an OpenMP runtime at its first call. Either ends
    // the process if it cannot. A library that was named may be any of them.
    let maker = if candidate.origin == Origin::Named {
        Maker::OpenBlas
    } else {
        candidate.maker
    };
    let threads = maker.default_threads(allowed_cpus(0));
    if !can_start_threads(threads - 1) {
        return Err(format!(
            "not tried: this process cannot start {threads} threads"
        ));
    }
    // SAFETY: start-up code is what a BLAS is opened for.
    unsafe { loader::open(&candidate.file) }
}

/// Tries it: process limits come from too many places to add up.
fn can_start_threads(count: usize) -> bool {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let closed = gate.write();
        let start = |_| {
            thread::Builder::new()
                .spawn_scoped(scope, || drop(gate.read()))
                .ok()
        };
        let threads: Vec<_> = without_signals(|| (0..count).map_while(start).collect());
        drop(closed);
        threads
            .into_iter()
            .filter_map(|thread| thread.join().ok())
            .count()
            == count
    })
}
