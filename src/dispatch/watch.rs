//! The way of a product while the profile or verbose output is on.

use super::profile::{self, Class, ProfiledCall, Recorder, Ticket};
use super::route::{Decision, by_shape, first_choice};
use super::run::{Request, execute_with};
use super::shortcut::{Caller, RunProfiled};
use super::site::Site;
use super::verbose;
use crate::backend::native::{Engine, small};
use crate::host::settings::{Profile, Settings};
use crate::view::Product;
use fmatmul_kernels::Epilogue;

/// Products of up to this many multiply-adds are sampled, like all that a shortcut takes. Larger ones
/// take over 1 µs on Ice Lake, where timing one adds 0.1 µs.
const SAMPLED_WORK: usize = 32 * 32 * 32;

#[inline]
pub fn is_on(settings: &Settings) -> bool {
    settings.verbose || settings.profile != Profile::Off
}

/// How shortcuts are to run their products, if there is a profile and nothing else to watch.
pub fn for_shortcuts(settings: &Settings) -> Option<RunProfiled> {
    (settings.profile != Profile::Off && !settings.verbose).then_some(run_shortcut)
}

/// # Safety
/// As for [`small::multiply`].
unsafe extern "C" fn run_shortcut(
    caller: &Caller,
    engine: &Engine,
    product: &Product,
    epilogue: &Epilogue,
) {
    let class = class(product, by_shape(product.shape()));
    let counted =
        profile::recorder().map(|recorder| (recorder, recorder.count(&caller.site, class)));
    // SAFETY: the caller's promise.
    let run = move || unsafe { multiply_small(engine, product, epilogue) };
    match counted {
        Some((recorder, ticket)) if ticket.is_timed() => {
            time_shortcut(recorder, ticket, caller, product, &run)
        }
        _ => run(),
    }
}

/// Out of line, like the next, so that the counting keeps its values in registers.
#[inline(never)]
unsafe fn multiply_small(engine: &Engine, product: &Product, epilogue: &Epilogue) {
    // SAFETY: the caller's promise.
    unsafe { small::multiply(*engine, product, epilogue) }
}

#[cold]
#[inline(never)]
fn time_shortcut(
    recorder: &Recorder,
    ticket: Ticket,
    caller: &Caller,
    product: &Product,
    run: &dyn Fn(),
) {
    let call = ProfiledCall {
        site: &caller.site,
        product,
        members: 1,
        is_transposed: caller.is_transposed,
        class: class(product, by_shape(product.shape())),
    };
    recorder.sample(call, ticket, || {
        run();
        None
    });
}

#[inline(never)]
pub fn execute(request: &Request, settings: &Settings) {
    if settings.verbose {
        verbose::announce(settings);
    }
    let decision = match settings.profile {
        Profile::Off => execute_with(request, settings),
        _ => execute_profiled(request, settings),
    };
    if settings.verbose {
        verbose::announce_decision(decision, &request.update.product, 1);
    }
}

/// Has `run` compute `members` products like this one, and reports them as one call. No element of
/// `product` is read.
pub fn batch(
    site: &Site,
    product: &Product,
    members: usize,
    settings: &Settings,
    run: impl FnOnce() -> Decision,
) {
    if settings.verbose {
        verbose::announce(settings);
    }
    let run = || {
        let decision = run();
        if settings.verbose {
            verbose::announce_decision(decision, product, members);
        }
        Some(class(product, decision))
    };
    let call = ProfiledCall {
        site,
        product,
        members,
        is_transposed: false,
        class: class(product, by_shape(product.shape())),
    };
    match (settings.profile != Profile::Off)
        .then(profile::recorder)
        .flatten()
    {
        Some(recorder) => recorder.time(call, run),
        None => drop(run()),
    }
}

#[inline]
fn execute_profiled(request: &Request, settings: &Settings) -> Decision {
    let Some(recorder) = profile::recorder() else {
        return execute_with(request, settings);
    };
    let product = &request.update.product;
    let expected = first_choice(&request.update, settings);
    let mut taken = expected;
    let call = ProfiledCall {
        site: &request.site,
        product,
        members: 1,
        is_transposed: false,
        class: class(product, expected),
    };
    let run = || {
        taken = execute_with(request, settings);
        (taken != expected).then(|| class(product, taken))
    };
    match product.work() {
        ..=SAMPLED_WORK => recorder.sample(call, recorder.count(call.site, call.class), run),
        _ => recorder.time(call, run),
    }
    taken
}

#[inline]
fn class(product: &Product, decision: Decision) -> Class {
    Class {
        kinds: [product.a.kind, product.b.kind],
        route: decision.route.name(),
        reason: decision.reason,
    }
}
