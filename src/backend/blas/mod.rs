//! GEMM and GEMV of a BLAS, called only where that is as harmless as our own code.

mod layout;
mod library;
#[cfg(feature = "openblas")]
mod linked;
mod rivalry;
mod search;

use super::finite::all_finite;
use crate::copy::clear;
use crate::host::exclusive::{Exclusive, guard_fork_and_exit};
use crate::host::float_env::{Flags, Modes, shielded};
use crate::host::once::Once;
use crate::host::report::note;
use crate::host::settings::{Backend, BlasChoice, Settings};
use crate::host::{budget, process};
use crate::view::{Matrix, Product};
use layout::{Layout, Routine};
use rivalry::Contest;
use search::Search;
use std::{thread, time::Duration};

/// OpenBLAS's threaded driver and the dynamic loader both have frames of tens of KiB.
const STACK_FOR_BLAS: usize = 512 << 10;

/// One thread checks a BLAS's result, at the cost of about twelve multiply-adds an element on Zen 3.
/// With this inner extent for each thread, that is 3% of the product.
const DEPTH_PER_THREAD: usize = 400;

/// One call at a time: serial builds need not be thread-safe, and threaded ones use the whole budget.
static LOCK: Exclusive = Exclusive::new();
static SEARCH: Once<Search> = Once::new();

/// Whether a BLAS could compute this product without a copy.
pub fn can_take(product: &Product) -> bool {
    Layout::of(product).is_some()
}

/// Returns false if another back end must compute the product; the result may then hold anything.
pub fn multiply(product: &Product, settings: &Settings) -> bool {
    let insisted = settings.backend == Backend::Blas;
    // `auto` must neither queue callers nor let a race pick their route, so only one thread qualifies.
    if !(insisted || process::on_main_thread()) || obstacle().is_some() {
        return false;
    }
    let threads = budget::threads(settings.threads);
    if !insisted && product.a.cols < DEPTH_PER_THREAD * threads {
        return false;
    }
    // A library that will not be used is opened only to tell the user about it.
    let contest = Contest::new(settings.isa, product.shape());
    if !insisted && contest.beats_any() && settings.blas == BlasChoice::Search && !settings.verbose
    {
        return false;
    }
    // Loading a BLAS starts threads, which have no place inside an OpenMP region.
    if threads < budget::outside_openmp(settings.threads) && SEARCH.get().is_none() {
        return false;
    }
    let (Some(library), Some(layout)) = (&search(settings).found, Layout::of(product)) else {
        return false;
    };
    if layout.largest > library.largest_integer
        || library.reads_out_of_bounds(product.c.kind, &layout.routine)
        || hides_invalid(&layout)
    {
        return false;
    }
    let Some(_turn) = LOCK.lock() else {
        return false;
    };
    library.limited(threads, || {
        let is_slower = library.threads() < threads || contest.beats(&library.maker);
        if library.threads() > threads || (is_slower && !insisted) {
            return false;
        }
        if let Routine::Gemv { .. } = layout.routine {
            // Some GEMVs scale the old result by zero, which keeps a stale NaN.
            clear(&product.c);
        }
        let before = Flags::current();
        // SAFETY: the layout describes the product's own views, within the library's integers.
        unsafe { library.call(product.c.kind, &layout.routine) };
        let (finite, raised) = (all_finite(&product.c), Flags::current());
        before.install();
        if finite {
            raised.without_overflow_and_invalid().merge();
        }
        finite
    })
}

/// What forbids any BLAS on this thread now.
fn obstacle() -> Option<&'static str> {
    if !Modes::current().are_default() {
        Some("the IEEE modes are not the default, and its threads would ignore them")
    } else if process::has_address_space_limit() || !process::has_spare_heap() {
        Some("memory is limited, and a BLAS hangs or exits when it runs out")
    } else if process::is_forked_child() {
        Some("this process is a forked child")
    } else if process::stack_room() < STACK_FOR_BLAS {
        Some("the stack is too small")
    } else {
        None
    }
}

/// Whether a GEMV that skips the zeros of its vector would miss a 0 × Inf.
fn hides_invalid(layout: &Layout) -> bool {
    let Product { a, b, .. } = &layout.product;
    let is_zero = |x: &Matrix| {
        // SAFETY: one element, which is made of whole 32-bit words.
        let word = |at: usize| unsafe { x.ptr.add(at).cast::<u32>().read() };
        (0..x.kind.size()).step_by(4).all(|at| word(at) << 1 == 0)
    };
    matches!(layout.routine, Routine::Gemv { .. })
        && (0..b.rows).any(|l| {
            is_zero(&b.block(l..l + 1, 0..1)) && !all_finite(&a.block(0..a.rows, l..l + 1))
        })
}

/// The search is made once, with the settings of its first caller.
fn search(settings: &Settings) -> &'static Search {
    SEARCH.get_or_init(|| {
        let others_may_fork = process::has_other_threads();
        // A fork or an exit during the search must wait too, for the loader's sake.
        guard_fork_and_exit!(LOCK);
        let Some(_turn) = LOCK.lock() else {
            return Search::default();
        };
        let search = shielded(|| Search::run(settings, budget::outside_openmp(settings.threads)));
        guard_fork_and_exit!(LOCK);
        let is_threaded = search.found.as_ref().is_some_and(|blas| blas.threads() > 1);
        if others_may_fork && is_threaded {
            let_forks_arrive();
        }
        if settings.verbose {
            lines(&search).iter().for_each(|line| note!("{line}"));
        }
        search
    })
}

/// A fork that began before our handlers were registered is stopping OpenBLAS's threads unseen, and
/// a product started now would wait for them for ever. Nothing reports such a fork, so give it time:
/// in many short sleeps, which a loaded machine stretches as it does the fork.
fn let_forks_arrive() {
    for _ in 0..40 {
        thread::sleep(Duration::from_micros(500));
    }
}

fn lines(search: &Search) -> Vec<String> {
    let chosen = match &search.found {
        Some(library) => format!(
            "BLAS: {}, threads {}",
            library.description,
            library.threads()
        ),
        None => "BLAS: none found; the native engine does its work".into(),
    };
    let others = search
        .passed_over
        .iter()
        .map(|reason| format!("passed over: {reason}"));
    [chosen].into_iter().chain(others).collect()
}

/// The BLAS that a large product would get, and why others were passed over.
pub fn describe(settings: &Settings) -> Vec<String> {
    match obstacle() {
        _ if settings.blas == BlasChoice::None => vec!["BLAS: none, as FMATMUL_BLAS asks".into()],
        Some(obstacle) => vec![format!("BLAS: none, because {obstacle}")],
        None => lines(search(settings)),
    }
}
